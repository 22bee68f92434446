"""Stands between a client and a server on loopback, to lose replies and to cut connections."""

import contextlib
import socket
import threading


class Relay(contextlib.ExitStack):
    def __init__(self, port):
        super().__init__()
        self._port = port
        self._lock = threading.Lock()
        self._sockets = set()
        self._muted = set()
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        # While this is set, new connections are closed at once.
        self.refusing = False
        self.callback(self.cut)
        self.callback(self._listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self._accept, daemon=True).start()

    def lose_replies(self):
        """On the connections that are open now, requests still arrive, but nothing comes back."""
        with self._lock:
            self._muted = set(self._sockets)

    def cut(self):
        with self._lock:
            for end in self._sockets:
                with contextlib.suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if self.refusing:
                    near.close()
                else:
                    threading.Thread(target=self._link, args=[near], daemon=True).start()

    def _link(self, near):
        with contextlib.suppress(OSError), near, socket.create_connection(
                ("127.0.0.1", self._port)) as far:
            with self._lock:
                self._sockets.add(near)
            back = threading.Thread(target=self._pass, args=[far, near], daemon=True)
            back.start()
            self._pass(near, far)
            back.join()
            with self._lock:
                self._sockets.remove(near)

    def _pass(self, source, target):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if target not in self._muted:
                    target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

"""Stands between a client and a server on loopback, to lose replies and to cut connections."""

import contextlib
import socket
import threading
import time

_PREFACE_BYTES, _HEADER_BYTES, _DATA = 24, 9, 0  # Of HTTP/2.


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
        # Of the frames that carried a client's messages: how many came, and when the last did.
        self.request_messages, self.last_request_at = 0, 0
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

    def greet(self, near):
        """For what passes on a new connection before the relaying starts."""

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
            self.greet(near)
            with self._lock:
                self._sockets.add(near)
            back = threading.Thread(target=self._pass, args=[far, near], daemon=True)
            back.start()
            self._pass(near, far, self._counter())
            back.join()
            with self._lock:
                self._sockets.remove(near)

    def _counter(self):
        unread, next_frame = bytearray(), _PREFACE_BYTES

        def count(data):
            nonlocal next_frame
            unread.extend(data)
            while len(unread) >= next_frame + _HEADER_BYTES:
                del unread[:next_frame]
                next_frame = _HEADER_BYTES + int.from_bytes(unread[:3], "big")
                if unread[3] == _DATA:
                    self.request_messages += 1
                    self.last_request_at = time.monotonic()

        return count

    def _pass(self, source, target, observe=lambda data: None):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                observe(data)
                if target not in self._muted:
                    target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

"""Stands between a client and a server on loopback, and can hold up all that passes.

Unlike a closed port, a closed gate gives neither side any sign, as when a network fails.
"""

import contextlib
import socket
import threading


class Gate(contextlib.ExitStack):
    def __init__(self, port):
        super().__init__()
        self._port = port
        self._open = threading.Event()
        self.open()
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.callback(self._listener.shutdown, socket.SHUT_RDWR)
        self.callback(self.open)
        threading.Thread(target=self._accept, daemon=True).start()

    def open(self):
        self._open.set()

    def shut(self):
        self._open.clear()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._link, args=[near], daemon=True).start()

    def _link(self, near):
        with near, contextlib.suppress(OSError):
            with socket.create_connection(("127.0.0.1", self._port)) as far:
                back = threading.Thread(target=self._pass, args=[far, near], daemon=True)
                back.start()
                self._pass(near, far)
                back.join()

    def _pass(self, source, target):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self._open.wait()
                target.sendall(data)
        self._open.wait()
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

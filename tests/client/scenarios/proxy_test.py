"""Which connections go through the proxy that the environment names."""

import socket

from relay import Relay
from scenario import Failure, Scenario


class Proxy(Relay):
    """Tunnels to its one server, whatever host it is asked for, and notes that host."""

    def __init__(self, port):
        self.asked_for = []
        super().__init__(port)

    def greet(self, near):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (byte := near.recv(1)):
            head += byte
        self.asked_for.append(head.split()[1].decode())
        near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")


class Proxies(Scenario):
    def setUp(self):
        super().setUp()
        self.proxy = self.enterContext(Proxy(self.server.port))
        self.other = self.elsewhere(self.create(), http_proxy=f"http://{self.proxy.address}")

    def test_this_machine_is_reached_directly(self):
        for host in "127.0.0.1", "localhost", "LocalHost", "[::ffff:127.0.0.1]":
            self.other.connect(address=f"{host}:{self.server.port}")
            self.other.health()
        # A port that is taken, and where nothing listens.
        with socket.socket() as closed:
            closed.bind(("127.0.0.2", 0))
            self.other.connect(address=f"127.0.0.2:{closed.getsockname()[1]}")
            self.assertRaises(Failure, self.other.health)
        self.assertEqual(self.proxy.asked_for, [])

    def test_other_hosts_are_reached_through_it(self):
        addresses = ["worlds.invalid:7420", "localhost.invalid:7420", "127.0.0.1.invalid:7420"]
        for address in addresses:
            self.other.connect(address=address)
            self.other.health()
        self.assertEqual(self.proxy.asked_for, addresses)

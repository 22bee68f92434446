"""Nodes with TLS and passwords to etcd and PostgreSQL, and TLS and tokens between them."""

import pathlib
import tempfile
import unittest

from certificates import Authority
from cluster_harness import LONG_LEASE, PROGRAMS
from harness import PROGRAM, wait_until
from local_cluster import Etcd, Node, Postgres, Tls, output_of, run, start_together

TOKEN = "token-0123456789abcdef"
ETCD_PASSWORD = "open sesame"


class Credentials(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        authority = Authority(folder, "ours")
        cls.ca, cls.other_ca = authority.cert, Authority(folder, "theirs").cert
        cls.cert, cls.key = authority.sign("node")
        tls = Tls(cls.ca, *authority.sign("service"))
        cls.etcd = cls.enterClassContext(Etcd(tls))
        cls.postgres = cls.enterClassContext(Postgres(tls))
        start_together([cls.etcd, cls.postgres])
        # The nodes' user has the least that they need.
        for words in (["user", "add", "root:root"], ["user", "grant-role", "root", "root"],
                      ["user", "add", f"nodes:{ETCD_PASSWORD}"], ["role", "add", "nodes"],
                      ["role", "grant-permission", "nodes", "--prefix", "readwrite", "/nearfield/"],
                      ["user", "grant-role", "nodes", "nodes"], ["auth", "enable"]):
            cls.etcd.control(*words)
        cls.postgres.sql(f"CREATE USER nodes PASSWORD '{cls.postgres.password}'")
        cls.postgres.sql("CREATE DATABASE worlds OWNER nodes")
        (folder / "tokens").write_text(f"{TOKEN} admin *\n")
        cls.flags = {
            "--etcd": cls.etcd.address, "--etcd-ca": cls.ca, "--etcd-cert": cls.cert,
            "--etcd-key": cls.key, "--etcd-user": "nodes", "--etcd-password": ETCD_PASSWORD,
            "--postgres": cls.url(cls.postgres.password, cls.ca), "--tokens": folder / "tokens",
            "--tls-cert": cls.cert, "--tls-key": cls.key, "--tls-client-ca": cls.ca,
            "--node-lease": str(LONG_LEASE)}

    @classmethod
    def url(cls, password, ca):
        return (f"postgresql://nodes:{password}@{cls.postgres.address}/worlds"
                f"?sslmode=verify-full&sslrootcert={ca}")

    def node(self, changes=()):
        flags = [word for pair in (self.flags | dict(changes)).items() for word in pair]
        node = self.enterContext(Node(PROGRAM, flags))
        self.addCleanup(self.check_log, node)
        return node

    def check_log(self, node):
        print(node.log())
        for secret in TOKEN, ETCD_PASSWORD, self.postgres.password:
            self.assertNotIn(secret, node.log())

    def command(self, server, *words):
        return output_of(run([PROGRAMS / "nearfield", "--server", server, "--token", TOKEN,
                              "--tls-ca", self.ca, "--tls-client-cert", self.cert,
                              "--tls-client-key", self.key, *words]))

    def test_the_right_ones_work_everywhere_and_after_etcd_restarts(self):
        nodes = [self.node(), self.node()]
        start_together(nodes)
        both = ",".join(node.address for node in nodes)
        self.command(both, "world", "create", "arena")
        self.command(both, "put", "arena", "7", "1,2")
        # It forgets the tokens that it has given out.
        self.etcd.stop()
        self.etcd.start()
        for holder in nodes:
            wait_until(lambda: self.moves(both, holder), "the world moves")
            for server in both, nodes[0].address, nodes[1].address:
                self.assertEqual(self.command(server, "get", "arena", "7", "--format", "ids"), "7")

    def test_a_node_forwards_nothing_to_one_that_it_does_not_trust(self):
        own = {"--etcd-prefix": "/nearfield/wary/",
               "--postgres": self.flags["--postgres"].replace("/worlds", "/wary")}
        self.postgres.sql("CREATE DATABASE wary OWNER nodes")
        holder, wary = self.node(own), self.node(own | {"--tls-peer-ca": self.other_ca})
        holder.start()
        self.command(holder.address, "world", "create", "arena")
        wary.start()
        with self.assertRaisesRegex(RuntimeError, f"forwarding to the node at {holder.address}"):
            self.command(wary.address, "world", "show", "arena")

    def moves(self, server, holder):
        try:
            return self.command(server, "cluster", "move", "arena", "--to", holder.address)
        except RuntimeError as error:
            self.assertIn("is unavailable", str(error))

    def test_wrong_ones_keep_a_node_out_and_it_says_why(self):
        password = self.postgres.password
        for flag, value, phrase in [
                ("--postgres", self.url(password + "x", self.ca), "password authentication failed"),
                ("--postgres", self.url(password, self.other_ca), "certificate verify failed"),
                ("--postgres", self.url(password + "%", self.ca), "percent-encoded"),
                ("--etcd-password", ETCD_PASSWORD + "x", "authentication failed"),
                ("--etcd-ca", self.other_ca, "handshake failed")]:
            with self.subTest(phrase):
                node = self.node({flag: value})
                node.launch()
                wait_until(lambda: phrase in node.log().lower(), f"the log says {phrase}")
                self.assertFalse(node.ready())
                node.kill()

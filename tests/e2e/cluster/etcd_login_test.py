"""A node with --etcd-user, when its token is of no use or none is needed."""

import time

from cluster_harness import ClusterTest
from harness import PATIENCE, wait_until
from local_cluster import Etcd
from nearfield.v1.worlds_pb2 import CreateWorldRequest

ROOT = "root:open sesame"


class Logins(ClusterTest):
    def start_etcd(self, *flags):
        self.etcd = self.cluster.etcd = self.enterContext(Etcd(flags=flags))
        self.etcd.start()

    def start_nodes(self, count):
        user, password = ROOT.split(":")
        self.cluster.start(count, ["--etcd-user", user, "--etcd-password", password])

    def require_logins(self):
        for words in (["user", "add", ROOT], ["user", "grant-role", "root", "root"],
                      ["auth", "enable"]):
            self.etcd.control(*words)

    def create_at_first_try(self, world):
        self.nodes[0].stub.CreateWorld(CreateWorldRequest(world=world), PATIENCE)

    def test_authentication_may_be_off_and_be_turned_on_and_off(self):
        self.start_etcd()
        self.start_nodes(1)
        self.create_at_first_try("before")
        self.require_logins()
        self.create_at_first_try("during")
        self.etcd.control("--user", ROOT, "auth", "disable")
        self.create_at_first_try("after")

    def test_a_token_that_has_expired_fails_no_write_and_no_drain(self):
        key = self.cluster.postgres.folder / "signing-key"
        key.write_text("0123456789abcdef")
        self.start_etcd("--auth-token", f"jwt,sign-method=HS256,priv-key={key},ttl=1s")
        self.require_logins()
        self.start_nodes(2)
        time.sleep(2.5)
        self.create_at_first_try("arena")
        holder = self.cluster.holder("arena")
        time.sleep(2.5)
        self.assertEqual(holder.stop(), 0)
        self.assertIn("handed over 1 worlds", holder.log())

    def test_a_node_comes_back_to_an_etcd_that_was_wiped(self):
        self.cluster.lease = 2
        self.start_etcd()
        # A token holds its place in etcd's log, which the new etcd will be far from reaching.
        for number in range(30):
            self.etcd.control("put", "filler", str(number))
        self.require_logins()
        self.start_nodes(1)
        incarnation = self.cluster.create("arena").incarnation
        node, = self.nodes
        with node.frozen():
            self.etcd.kill()
            self.etcd.erase()
            self.etcd.start()
            self.require_logins()
        wait_until(lambda: node.log().count("joined the cluster") > 1, "it joins again")
        self.assertEqual(self.cluster.info("arena").incarnation, incarnation)

"""One node as its operator sees it: flags, health, metrics and refusals."""

import unittest

import access_test
import bad_input_test
import harness
import scrape
from cluster_harness import Cluster, ClusterTest
from gate import Gate
from harness import PATIENCE, PROGRAM, Code, points, wait_until
from local_cluster import free_port, run
from nearfield.v1.updates_pb2 import UpdateRequest
from nearfield.v1.worlds_pb2 import DropWorldRequest, GetWorldRequest


class Flags(unittest.TestCase):
    def test_a_wrong_mix_is_named(self):
        etcd = ["--etcd", f"127.0.0.1:{free_port()}"]
        postgres = ["--postgres", f"postgresql://me:secret@127.0.0.1:{free_port()}/worlds"]
        both = etcd + postgres
        for flags, phrase in [
                (etcd, "--postgres"), (postgres, "--etcd"),
                (["--etcd", "127.0.0.1", *postgres], "HOST:PORT"),
                ([*both, "--in-memory"], "--in-memory"), ([*both, "--data-dir", "d"], "--data-dir"),
                ([*both, "--node-lease", "1"], "--node-lease"),
                ([*both, "--advertise", "0.0.0.0:7420"], "--advertise"),
                ([*both, "--advertise", "127.0.0.1:0"], "--advertise"),
                ([*both, "--listen", "0.0.0.0:0", "--allow-anonymous"], "--advertise"),
                ([*both, "--etcd-password", "secret"], "--etcd-user"),
                ([*both, "--etcd-cert", "c", "--etcd-key", "k"], "--etcd-ca"),
                (["--import-from", "d"], "--postgres")]:
            with self.subTest(flags):
                refused = run([PROGRAM, *flags])
                self.assertEqual(refused.returncode, 2, refused.stderr)
                self.assertIn(phrase, refused.stderr)
                self.assertNotIn("secret", refused.stderr)


class OnANode(harness.ServerTest):
    """Runs a single server's tests of every call, with the cluster's calls among them."""

    methods = list(harness.METHODS.values())

    @classmethod
    def setUpClass(cls):
        cluster = cls.enterClassContext(Cluster())
        cluster.start(1, cls.flags)
        cls.server = cluster.nodes[0]
        cls.stub = cls.server.stub


class Tokens(access_test.Tokens, OnANode):
    pass


class BadRequests(bad_input_test.EveryCall, OnANode):
    def request_of(self, method):
        # To find the holder, a node reads only the world's name, whatever the request's type.
        routed = "world" in method.input_type.fields_by_name and method.name != "MoveWorld"
        return "a valid protocol buffer" if routed else super().request_of(method)


class Running(ClusterTest):
    def healthy(self, node):
        return self.cluster.command("health", server=node.address).returncode == 0

    def test_health_follows_the_lease_and_any_member_of_etcd_will_do(self):
        self.cluster.lease = 2
        gates = [self.enterContext(Gate(self.cluster.etcd.port)) for _ in range(2)]
        node = self.cluster.add(*scrape.FLAGS, etcd=",".join(gate.address for gate in gates))
        self.cluster.start()
        wait_until(lambda: self.healthy(node), "the node is healthy")
        for gate in gates:
            gate.shut()
        wait_until(lambda: not self.healthy(node), "the node says that it is not serving")
        self.assertEqual(scrape.value(node, "nearfield_node_lease_seconds"), 0)
        gates[1].open()
        wait_until(lambda: self.healthy(node), "the node is healthy again")
        self.cluster.create("arena")

    def test_it_stops_when_told_even_before_it_has_joined(self):
        nobody = f"127.0.0.1:{free_port()}"
        for node in (self.cluster.add(etcd=nobody),
                     self.cluster.add(postgres=self.cluster.postgres.url(address=nobody))):
            node.launch()
            wait_until(lambda: f"at {nobody}" in node.log(), "the log names what is missing")
            self.assertEqual(node.stop(), 0)
            self.assertFalse(node.ready())

    def test_forwarding_is_counted_and_bad_requests_stop_at_the_first_node(self):
        self.cluster.start(2, [*scrape.FLAGS, "--max-request-size", "1KiB"])
        holder = next(node for node in self.nodes
                      if node.address == self.cluster.create("arena").node)
        entry = self.cluster.other_than(holder)
        before = scrape.value(entry, "nearfield_forwarded_calls_total")
        with self.assertFails(Code.RESOURCE_EXHAUSTED, "--max-request-size"):
            entry.stub.Update(UpdateRequest(world="arena", groups=[points(range(99))]), PATIENCE)
        request = UpdateRequest(world="arena", groups=[points([1])])
        with self.assertFails(Code.INVALID_ARGUMENT):
            entry.connect().unary_unary("/nearfield.v1.NearfieldService/Update")(
                request.SerializeToString()[:-1], PATIENCE)
        entry.stub.Update(request, PATIENCE)
        self.assertEqual(scrape.value(entry, "nearfield_forwarded_calls_total"), before + 1)
        self.assertEqual(scrape.value(entry, "nearfield_cluster_nodes"), 2)

    def test_a_damaged_world_is_reported_at_every_node_until_it_is_dropped(self):
        self.cluster.start(2)
        for world in "damaged", "whole":
            self.cluster.create(world)
        self.cluster.postgres.sql("UPDATE nearfield_pieces SET bytes = bytes || 'x' "
                                  "WHERE world = 'damaged'", self.cluster.database)
        self.cluster.move("damaged", self.cluster.other_than(self.cluster.holder("damaged")))
        for node in self.nodes:
            with self.assertFails(Code.DATA_LOSS, '"damaged"'):
                node.stub.GetWorld(GetWorldRequest(world="damaged"), PATIENCE)
        self.assertEqual(self.cluster.command("world", "list").returncode, 0)
        self.nodes[0].stub.DropWorld(DropWorldRequest(world="damaged"), PATIENCE)
        self.assertEqual(self.cluster.create("damaged").entity_count, 0)

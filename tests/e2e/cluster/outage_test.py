"""etcd or PostgreSQL goes down under load, or etcd loses its data or is restored."""

import contextlib

import grpc
from cluster_harness import patiently
from gate import Gate
from harness import PATIENCE, Code, points, wait_until
from nearfield.v1.reads_pb2 import ScanRequest
from nearfield.v1.updates_pb2 import UpdateRequest
from nearfield.v1.worlds_pb2 import CreateWorldRequest, GetWorldRequest
from under_load import LoadedTest


class Outages(LoadedTest):
    def refusal(self, call):
        """The first error of `call`, other than running out of time."""
        errors = []

        def fails():
            try:
                call()
            except grpc.RpcError as error:
                errors.append(error)
            return errors and errors[-1].code() != Code.DEADLINE_EXCEEDED

        wait_until(fails, "the call fails")
        self.assertEqual(errors[-1].code(), Code.UNAVAILABLE, errors[-1].details())
        return errors[-1].details()

    @contextlib.contextmanager
    def down(self, service):
        service.kill()
        try:
            yield
        finally:
            service.start()

    def test_without_etcd_calls_are_refused_until_it_returns(self):
        self.cluster.start(3)
        with self.load(), self.down(self.cluster.etcd):
            for node in self.nodes:
                wait_until(lambda: "etcd" in self.refusal(
                    lambda: list(node.stub.Scan(ScanRequest(world="recorded"), 10))),
                    "the error names etcd")

    def test_without_postgres_reads_go_on_and_writes_are_stored_when_it_returns(self):
        self.cluster.lease = 20
        self.cluster.start(3)
        self.cluster.create("quiet")
        with self.load(), self.down(self.cluster.postgres):
            stub = self.nodes[0].stub
            update = UpdateRequest(world="quiet", groups=[points([1])])
            self.assertIn("PostgreSQL", self.refusal(lambda: stub.Update(update, 10)))
            self.assertIn("PostgreSQL", self.cluster.info("quiet").store_error)
            self.assertEqual(self.cluster.positions("quiet"), {1: (0, 0)})
            self.assertIn("PostgreSQL", self.refusal(
                lambda: stub.CreateWorld(CreateWorldRequest(world="new"), 10)))
            listed = self.cluster.command("world", "list").stderr
            self.assertIn("PostgreSQL", listed)
            self.assertNotIn("start nearfield-server", listed)
        self.cluster.create("new")

    def test_a_node_dies_while_postgres_is_down(self):
        self.cluster.start(3)
        victim = self.nodes[0]
        with self.load(victim):
            with self.down(self.cluster.postgres):
                victim.kill()
                wait_until(lambda: victim.address not in self.nodes[1].members(), "its lease ends")
                victim.launch()
            victim.wait_until_ready()

    def test_the_worlds_outlive_all_that_etcd_knows(self):
        self.cluster.start(3)
        with self.load():
            self.cluster.etcd.kill()
            self.cluster.etcd.erase()
            self.cluster.etcd.start()

    def test_a_new_node_waits_out_the_leases_that_etcd_has_forgotten(self):
        self.check_forgotten_holder(self.cluster.etcd.erase)

    def test_and_those_that_a_restored_etcd_never_knew(self):
        earlier = self.cluster.add()
        self.cluster.start()
        self.cluster.create("other")
        self.assertEqual(earlier.stop(), 0)
        snapshot = earlier.folder / "snapshot"
        self.cluster.etcd.control("snapshot", "save", snapshot)
        self.nodes.remove(earlier)
        self.check_forgotten_holder(lambda: self.cluster.etcd.restore(snapshot))

    def check_forgotten_holder(self, forget):
        self.cluster.lease = 6
        gate = self.enterContext(Gate(self.cluster.etcd.port))
        former = self.cluster.add(etcd=gate.address)
        self.cluster.start()
        self.cluster.create("arena")
        gate.shut()
        with self.down(self.cluster.etcd):
            forget()
        fresh = self.cluster.add()
        fresh.start()
        update = UpdateRequest(world="arena", groups=[points([1])])
        patiently(lambda: fresh.stub.Update(update, PATIENCE))
        with self.assertFails(Code.UNAVAILABLE, "no lease"):
            former.stub.GetWorld(GetWorldRequest(world="arena"), PATIENCE)

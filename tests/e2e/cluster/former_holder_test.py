"""A node has lost its worlds under load, and may not know it."""

import signal
import time

from cluster_harness import LONG_LEASE, patiently
from gate import Gate
from harness import PATIENCE, Code, points, wait_until
from load import DIRECT
from nearfield.v1.updates_pb2 import UpdateRequest
from under_load import LoadedTest


class FormerHolders(LoadedTest):
    def start_the_others(self):
        """They keep their leases, or the worlds could go back to the former holder."""
        self.cluster.lease = LONG_LEASE
        self.cluster.start(2)

    def check(self, former, cut_off, let_back):
        self.cluster.create("quiet")
        self.cluster.move("quiet", former)
        with self.load(former):
            # The node has this in memory only, and will want to save it.
            unstored = UpdateRequest(world="quiet", groups=[points([1])], skip_store_wait=True)
            patiently(lambda: former.stub.Update(unstored, PATIENCE))
            cut_off()
            self.wait_until_left(former, ["quiet", *self.worlds])
            self.wait_for_writes()
            other = self.cluster.other_than(former)
            loaded = self.cluster.info("quiet", other).entity_count
            saved = self.saved("quiet")

            # A frozen node finds these waiting when it wakes.
            sent = time.monotonic()
            reads = [self.recorder.ask(former) for _ in range(20)]
            late = former.stub.Update.future(UpdateRequest(world="quiet", groups=[points([2])]),
                                             PATIENCE, DIRECT)
            self.wait_for_writes()
            let_back()
            for call in reads:
                self.recorder.read(former, sent, call)
            self.assertEqual(late.code(), Code.UNAVAILABLE)

            # A node that stops stores whatever it thinks it holds.
            self.cluster.wait_until_whole()
            self.assertEqual(former.stop(), 0)
            self.assertEqual(self.saved("quiet"), saved)
            self.assertEqual(len(self.cluster.positions("quiet")), loaded)
            former.start()

    def saved(self, world):
        return self.cluster.postgres.sql(
            f"SELECT pieces, checksum FROM nearfield_worlds WHERE name = '{world}'",
            self.cluster.database)

    def test_a_node_that_was_frozen_stores_nothing_and_answers_nothing_stale(self):
        former = self.cluster.add("--save-interval", "3")
        self.start_the_others()
        self.check(former, lambda: former.send(signal.SIGSTOP), lambda: former.send(signal.SIGCONT))

    def test_nor_does_one_that_is_cut_off_from_etcd(self):
        gate = self.enterContext(Gate(self.cluster.etcd.port))
        former = self.cluster.add("--save-interval", "3", etcd=gate.address)
        self.start_the_others()
        self.check(former, gate.shut, gate.open)

    def test_clients_leave_a_node_that_never_wakes(self):
        self.cluster.start(3)
        frozen = self.nodes[0]
        with self.load(frozen):
            frozen.send(signal.SIGSTOP)
            self.wait_until_left(frozen, self.worlds)
            for world in self.worlds:
                count = self.cluster.info(world, self.nodes[1]).entity_count
                wait_until(lambda: self.cluster.info(world, self.nodes[1]).entity_count > count,
                           f"the writer of {world} has followed it")
            frozen.kill()
            frozen.start()

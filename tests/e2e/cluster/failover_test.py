"""Nodes, etcd and PostgreSQL fail under load, and no client sees anything stale or loses anything.

CTest gives the commands of the client libraries' drivers in DRIVERS, with commas between them.
"""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import time

import grpc
import harness
from cluster_harness import PROGRAMS, ClusterTest, patiently
from gate import Gate
from harness import PATIENCE, Code, points, wait_until
from load import DIRECT, Player, Recorder
from nearfield.v1.reads_pb2 import ScanRequest
from nearfield.v1.updates_pb2 import UpdateRequest
from nearfield.v1.worlds_pb2 import CreateWorldRequest, GetWorldRequest

DRIVERS = [shlex.split(command) for command in os.environ["DRIVERS"].split(",")]


class LoadedTest(ClusterTest):
    lease = 2

    @contextlib.contextmanager
    def load(self, node=None):
        """Puts a recorder and each client library to work on worlds, which start out on `node`."""
        # The last has one address, so its calls are forwarded.
        clients = [*((driver, self.cluster.addresses) for driver in DRIVERS),
                   (DRIVERS[0], self.nodes[-1].address)]
        self.worlds = ["recorded", *(f"played-{number}" for number in range(len(clients)))]
        incarnations = [self.cluster.create(world).incarnation for world in self.worlds]
        for world in self.worlds if node else ():
            self.cluster.move(world, node)
        with contextlib.ExitStack() as running:
            self.recorder = running.enter_context(Recorder("recorded", self.nodes, self.nodes))
            players = [running.enter_context(Player(*client, world))
                       for client, world in zip(clients, self.worlds[1:])]
            self.wait_for_writes()
            yield
            self.cluster.wait_until_whole()
            self.wait_for_writes()
            history, since = self.recorder.history, time.monotonic()
            wait_until(lambda: len({read.node for read in history.reads if read.sent > since})
                       == len(self.nodes), "every node answers")

        # Each is read from PostgreSQL afresh.
        for world in self.worlds:
            self.cluster.move(world, self.cluster.other_than(self.cluster.holder(world)))
        self.assertEqual(history.faults(list(self.cluster.positions("recorded"))), [])
        for player in players:
            stored = {str(id): at for id, at in self.cluster.positions(player.world).items()}
            self.assertEqual(stored, player.positions, player.world)
            self.assertEqual(player.seen, player.in_range, player.world)
        self.assertEqual([self.cluster.info(world).incarnation for world in self.worlds],
                         incarnations)

    def wait_for_writes(self):
        history, since = self.recorder.history, time.monotonic()
        wait_until(lambda: len(history.stored_since(since)) >= 3, "writes are stored")

    def wait_until_left(self, node, worlds):
        other = self.cluster.other_than(node)
        for world in worlds:
            wait_until(lambda: self.cluster.holder(world, other) is not node, f"{world} has moved")


class Crashes(LoadedTest):
    def test_a_killed_nodes_worlds_open_elsewhere(self):
        self.cluster.start(3)
        victim = self.nodes[0]
        with self.load(victim):
            victim.kill()
            killed = time.monotonic()
            self.wait_until_left(victim, self.worlds)
            print(f"failover took {time.monotonic() - killed:.2f} s, with a lease of "
                  f"{self.lease} s", file=sys.__stderr__)
            self.wait_for_writes()
            victim.start()

    def test_a_node_that_is_back_within_its_lease_loses_nothing(self):
        self.cluster.start(3)
        with self.load(self.nodes[0]):
            self.nodes[0].kill()
            self.nodes[0].start()

    def test_a_rolling_restart_loses_nothing(self):
        self.cluster.start(3)
        with self.load():
            for node in self.nodes:
                self.assertEqual(node.stop(), 0)
                self.wait_for_writes()
                node.start()

    def test_nor_do_worlds_that_keep_moving(self):
        self.cluster.start(3)
        with self.load():
            for node in 3 * self.nodes:
                for world in self.worlds:
                    self.cluster.move(world, node)
                self.wait_for_writes()

    def test_the_bugs_end_on_their_usual_checksum(self):
        command = [PROGRAMS / "nearfield-bugs", "--bugs", "300", "--ticks", "1500", "--server"]
        self.start()
        usual = subprocess.check_output([*command, self.server.address], text=True,
                                        timeout=PATIENCE, env=harness.environment())
        self.cluster.start(3)
        demo = self.enterContext(subprocess.Popen(
            [*command, self.cluster.addresses], stdout=subprocess.PIPE, text=True,
            env=harness.environment()))
        self.addCleanup(demo.kill)
        world = re.search(r"bugs-\w+", demo.stdout.readline())[0]
        for tick, end in (20, signal.SIGKILL), (80, signal.SIGTERM):
            wait_until(lambda: self.cluster.info(world).stepping.published.number >= tick,
                       f"tick {tick} is published")
            holder = self.cluster.holder(world)
            self.assertIsNone(demo.poll(), "the demo has ended too soon")
            holder.send(end)
            holder.wait()
        self.assertEqual(demo.communicate(timeout=2 * PATIENCE)[0].splitlines()[-1],
                         usual.splitlines()[-1])
        self.assertEqual(demo.returncode, 0)


class FormerHolders(LoadedTest):
    """A node that has lost its worlds, and may not know it."""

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
        self.cluster.start(2)
        self.check(former, lambda: former.send(signal.SIGSTOP), lambda: former.send(signal.SIGCONT))

    def test_nor_does_one_that_is_cut_off_from_etcd(self):
        gate = self.enterContext(Gate(self.cluster.etcd.port))
        former = self.cluster.add("--save-interval", "3", etcd=gate.address)
        self.cluster.start(2)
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
        self.cluster.lease = 4
        gate = self.enterContext(Gate(self.cluster.etcd.port))
        former = self.cluster.add(etcd=gate.address)
        self.cluster.start()
        self.cluster.create("arena")
        gate.shut()
        with self.down(self.cluster.etcd):
            self.cluster.etcd.erase()
        fresh = self.cluster.add()
        fresh.start()
        update = UpdateRequest(world="arena", groups=[points([1])])
        patiently(lambda: fresh.stub.Update(update, PATIENCE))
        with self.assertFails(Code.UNAVAILABLE, "no lease"):
            former.stub.GetWorld(GetWorldRequest(world="arena"), PATIENCE)

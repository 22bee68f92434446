"""Saved worlds across clean stops, kill -9 and a disk that takes no more.

KILL_ROUNDS sets how often the server is killed under load.
"""

import itertools
import os
import random
import resource
import stat
import subprocess
import tempfile
import threading
import time
import unittest

import grpc
import harness
from harness import Code, points, put, remove
from nearfield.v1.reads_pb2 import ScanRequest
from nearfield.v1.updates_pb2 import StreamUpdatesRequest, UpdateRequest
from nearfield.v1.worlds_pb2 import (ClearWorldRequest, CreateWorldRequest, DropWorldRequest,
                                     GetWorldRequest, ListWorldsRequest, SetWorkersRequest,
                                     WorldSettings)
from nearfield.v1.writers_pb2 import OpenWriter

ROWS = 1500  # Several slices of work, so that a save can fall within a batch.
BLOCKS = 8


def block(writer, batch):
    first = (writer * BLOCKS + batch % BLOCKS) * ROWS
    return range(first, first + ROWS)


def groups(writer, batch):
    """Fills one block with the batch's number, and empties the next."""
    return [put(own=True, ids=block(writer, batch), x=[batch] * ROWS, y=range(ROWS)),
            remove(ids=block(writer, batch + 1))]


def expected(applied):
    """Each entity's x once each writer's first batches are applied."""
    return {entity: batch for writer, last in enumerate(applied)
            for batch in range(max(1, last - BLOCKS + 2), last + 1)
            for entity in block(writer, batch)}


class Load(threading.Thread):
    """One writer, which carries on from where the server says that it is until the server dies."""

    def __init__(self, world, index):
        super().__init__()
        self.world, self.index = world, index
        self.generation = self.stored = 0
        self.failure = None

    def again(self, server):
        load = Load(self.world, self.index)
        load.generation, load.stored = self.generation, self.stored
        load.stream = harness.Stream(server.stub.StreamUpdates, StreamUpdatesRequest)
        stepped = self.world == "stepped"
        load.stream.send(world=self.world, writer=OpenWriter(
            name=str(self.index), generation=self.generation, worker=stepped))
        ack = load.stream.until(lambda ack: ack.HasField("opened"))
        load.generation, load.first = ack.opened.generation, ack.stored + 1
        load.start()
        return load

    def run(self):
        try:
            for batch in itertools.count(self.first):
                self.stream.send(sequence=batch, groups=groups(self.index, batch),
                                 commit_tick=batch if self.world == "stepped" else 0)
                for ack in self.stream:
                    self.stored = ack.stored
                    if ack.received >= batch - 1:
                        break
        except grpc.RpcError as error:
            self.failure = error.code()
        self.stream.cancel()


class Storage(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        self.data = os.path.join(self.folder, "data")
        self.server = None
        self.restart()
        self.addCleanup(lambda: self.server.close())

    def restart(self, *flags, data=None):
        if self.server:
            self.server.process.kill()
            self.server.close()
        self.server = harness.Server("--data-dir", data or self.data, *flags)
        self.stub = self.server.stub

    def create(self, world, **settings):
        request = CreateWorldRequest(world=world, settings=WorldSettings(**settings))
        return self.stub.CreateWorld(request).info

    def info(self, world):
        return self.stub.GetWorld(GetWorldRequest(world=world)).info

    def update(self, world, ids, **options):
        self.stub.Update(UpdateRequest(world=world, groups=[points(ids)], **options))

    def contents(self, world):
        return {entity: x for chunk in self.stub.Scan(ScanRequest(world=world))
                for entity, x in zip(chunk.entities.ids, chunk.entities.x)}

    def program(self, *flags):
        return subprocess.run([harness.PROGRAM, "--data-dir", self.data, *flags], text=True,
                              capture_output=True, env=harness.environment(),
                              timeout=harness.PATIENCE)

    def fill_the_disk(self):
        """Returns what makes room again."""
        pid = self.server.process.pid
        before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1 << 12, before[1]))
        return lambda: resource.prlimit(pid, resource.RLIMIT_FSIZE, before)

    def writer(self, world, **opening):
        stream = harness.Stream(self.stub.StreamUpdates, StreamUpdatesRequest)
        self.addCleanup(stream.cancel)
        stream.send(world=world, writer=opening)
        stream.generation = stream.until(lambda ack: ack.HasField("opened")).opened.generation
        return stream

    def test_kills_under_load_lose_nothing_stored_and_show_no_half_batch_or_tick(self):
        chance = random.Random(1)
        self.create("live")
        self.create("stepped", workers=2)
        loads = [Load(world, index) for world in ("live", "stepped") for index in range(2)]
        self.restart("--save-interval", "0.005")
        rounds = int(os.environ.get("KILL_ROUNDS", 15))
        for number in itertools.count():
            if number >= rounds and all(load.stored > BLOCKS for load in loads):
                break
            loads = [load.again(self.server) for load in loads]
            time.sleep(chance.uniform(0, 0.1))
            self.server.process.kill()
            for load in loads:
                load.join()
                # gRPC says UNKNOWN of some cut connections.
                self.assertIn(load.failure, [Code.UNAVAILABLE, Code.UNKNOWN])
            self.restart("--save-interval", "0.005")
            for world, pair in (("live", loads[:2]), ("stepped", loads[2:])):
                info = self.info(world)
                applied = [writer.applied for writer in info.writers]
                for load, last in zip(pair, applied):
                    self.assertGreaterEqual(last, load.stored)
                self.assertTrue(self.contents(world) == expected(applied), (number, world, applied))
                self.assertEqual(sum(writer.owned for writer in info.writers), info.entity_count)
                if world == "stepped":
                    self.assertEqual(applied, [info.stepping.published.number] * 2)

    def test_what_has_returned_survives_a_kill(self):
        self.restart("--save-interval", "1000")
        kept = self.create("kept", cell_size=3)
        passing = self.create("passing", ephemeral=True)
        for world in ("cleared", "dropped"):
            self.create(world)
        for world in ("kept", "passing", "cleared", "dropped"):
            self.update(world, [1])
        self.update("kept", [2], skip_store_wait=True)
        cleared = self.stub.ClearWorld(ClearWorldRequest(world="cleared")).info
        self.stub.DropWorld(DropWorldRequest(world="dropped"))
        self.restart()

        worlds = {info.name: info for info in self.stub.ListWorlds(ListWorldsRequest()).worlds}
        self.assertEqual(list(worlds), ["cleared", "kept", "passing"])
        self.assertEqual(self.contents("kept"), {1: 0})
        self.assertEqual(worlds["kept"].settings, kept.settings)
        self.assertEqual(worlds["kept"].incarnation, kept.incarnation)
        self.assertEqual(worlds["cleared"], cleared)
        self.assertEqual(worlds["passing"].entity_count, 0)
        self.assertNotEqual(worlds["passing"].incarnation, passing.incarnation)

    def test_a_clean_stop_stores_everything(self):
        self.restart("--save-interval", "1000")
        self.create("a")
        self.update("a", [1], skip_store_wait=True)
        self.server.process.terminate()
        self.assertEqual(self.server.process.wait(), 0)
        self.restart()
        self.assertEqual(self.contents("a"), {1: 0})

    def test_a_stream_that_ends_has_its_batches_stored(self):
        self.restart("--save-interval", "1000")
        self.create("a")
        request = StreamUpdatesRequest(world="a", sequence=1, groups=[points([1])])
        acks = list(self.stub.StreamUpdates(iter([request]), timeout=harness.PATIENCE))
        self.assertEqual([(ack.applied, ack.stored) for ack in acks][::len(acks) - 1],
                         [(1, 0), (1, 1)])

    def test_a_disk_that_takes_no_more_gives_errors_and_then_recovers(self):
        self.create("a")
        self.create("c")
        make_room = self.fill_the_disk()
        for call in (lambda: self.update("a", [1]), lambda: self.create("b"),
                     # The second finds no world, whose drop a crash would still undo.
                     *[lambda: self.stub.DropWorld(DropWorldRequest(world="c"))] * 2):
            with self.assertRaises(grpc.RpcError) as refusal:
                call()
            self.assertIn("applied but not stored", refusal.exception.details())
        self.assertEqual(self.contents("a"), {1: 0})
        self.assertIn("not stored", self.info("a").store_error)

        make_room()
        harness.wait_until(lambda: not self.info("a").store_error, "saving resumes")
        # Each world is tried again at its own time.
        harness.wait_until(lambda: "saving works again" in self.server.log(), "all are stored")
        self.restart()
        self.assertEqual((self.contents("a"), self.contents("b")), ({1: 0}, {}))

    def test_one_writer_is_told_of_a_pickup_across_a_kill(self):
        self.restart("--save-interval", "1000")
        self.create("a")
        self.update("a", [1])
        grab = {"sequence": 1, "groups": [remove(ids=[1], report_removed=True)]}
        first = self.writer("a", name="first")
        self.fill_the_disk()
        first.send(**grab)
        told = list(next(first).outcome.removed.ids)
        self.assertEqual(self.contents("a"), {})
        self.restart("--save-interval", "1000")

        for stream in (self.writer("a", name="second"),
                       self.writer("a", name="first", generation=first.generation)):
            stream.send(**grab)
            told += stream.until(lambda ack: ack.applied == 1).outcome.removed.ids
        self.assertEqual(told, [1])

    def test_changes_of_workers_return_once_stored(self):
        self.create("a", workers=1)
        worker = self.writer("a", name="w", worker=True)
        make_room = self.fill_the_disk()
        worker.send(close=True)
        request = SetWorkersRequest(world="a", workers=3)
        for call in (lambda: list(worker), lambda: self.stub.SetWorkers(request)):
            with self.assertRaises(grpc.RpcError) as refusal:
                call()
            self.assertIn("applied but not stored", refusal.exception.details())
        make_room()
        harness.wait_until(lambda: not self.info("a").store_error, "saving resumes")
        self.stub.SetWorkers(SetWorkersRequest(world="a", workers=5))
        self.restart()
        self.assertEqual(self.info("a").stepping.vacancies, 5)

    def test_a_backup_of_a_running_server_restores(self):
        self.create("a")
        self.update("a", [1])
        copy = os.path.join(self.folder, "it's a copy")
        self.assertEqual(self.program("--backup-to", copy).returncode, 0)
        for made in (self.data, copy):
            self.assertEqual(os.stat(made).st_mode & stat.S_IRWXO, 0, "others may not read it")
        self.update("a", [2])
        again = self.program("--backup-to", copy)
        self.assertEqual(again.returncode, 1)
        self.assertIn("is not empty", again.stderr)
        self.restart(data=copy)
        self.assertEqual(self.contents("a"), {1: 0})
        self.update("a", [3])

    def test_a_directory_serves_one_server(self):
        second = self.program("--listen", "127.0.0.1:0")
        self.assertEqual(second.returncode, 1)
        self.assertIn("another server has it open", second.stderr)
        self.assertEqual(self.program("--in-memory").returncode, 2)

    def test_a_backup_to_nowhere_is_not_taken_for_serving(self):
        self.assertIn("--backup-to: is empty", self.program("--backup-to", "").stderr)

"""A data directory that has lost what was acknowledged is refused, and no other is.

KILL_ROUNDS sets how many places are damaged, and how often the server is killed.
"""

import collections
import contextlib
import itertools
import os
import pathlib
import random
import shutil
import subprocess
import tempfile
import threading
import time
import unittest

import grpc
import harness
from harness import PATIENCE, Code, put
from nearfield.v1.reads_pb2 import ScanRequest
from nearfield.v1.updates_pb2 import UpdateRequest
from nearfield.v1.worlds_pb2 import (CreateWorldRequest, DropWorldRequest, GetWorldRequest,
                                     ListWorldsRequest)

ROUNDS = int(os.environ.get("KILL_ROUNDS", 30))
DATABASE, LOG, MARK = "worlds.sqlite", "worlds.sqlite-wal", "acknowledged"
REFUSAL = "has lost data: .*--accept-data-loss"
# Root may write anywhere, until it gives up its capabilities.
POWERLESS = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []

World = collections.namedtuple("World", "incarnation entities")


def serve(data, *flags):
    """The server is killed on leaving."""
    return contextlib.closing(harness.Server("--data-dir", data, "--cores", "1", *flags))


def create(server, name):
    return server.stub.CreateWorld(CreateWorldRequest(world=name), PATIENCE).info.incarnation


def place(server, name, ids, x):
    group = put(ids=ids, x=[x] * len(ids), y=[0] * len(ids))
    server.stub.Update(UpdateRequest(world=name, groups=[group]), PATIENCE)


def world_of(server, name):
    info = server.stub.GetWorld(GetWorldRequest(world=name), PATIENCE).info
    chunks = server.stub.Scan(ScanRequest(world=name), PATIENCE)
    return World(info.incarnation, {entity: x for chunk in chunks
                                    for entity, x in zip(chunk.entities.ids, chunk.entities.x)})


def names_of(server):
    return [info.name for info in server.stub.ListWorlds(ListWorldsRequest(), PATIENCE).worlds]


def worlds_of(server):
    return {name: world_of(server, name) for name in names_of(server)}


def files_of(data):
    """Without the log's index, which holds nothing of its own."""
    return {file.name: file.read_bytes() for file in data.iterdir()
            if file.stat().st_size and not file.name.endswith("-shm")}


def fill(data, chance, steps=40):
    """Makes random changes, and kills the server. Returns the worlds after each."""
    history = [{}]
    with serve(data) as server:
        for step in range(steps):
            worlds, name = dict(history[-1]), chance.choice("abcd")
            if name not in worlds:
                worlds[name] = World(create(server, name), {})
            elif chance.random() < 0.05:
                server.stub.DropWorld(DropWorldRequest(world=name), PATIENCE)
                del worlds[name]
            else:
                ids = chance.sample(range(3000), chance.choice([1, 10, 1000]))
                place(server, name, ids, step)
                worlds[name] = World(worlds[name].incarnation,
                                     worlds[name].entities | dict.fromkeys(ids, step))
            history.append(worlds)
    return history


def damage(file, chance):
    """Returns what it did."""
    text = bytearray(file.read_bytes())
    at = chance.randrange(len(text))
    # Most of a page is unused.
    while not text[at] and chance.random() < 0.95:
        at = chance.randrange(len(text))
    kind = chance.choice(["flip", "flip", "flip", "zeros", "noise", "cut"])
    if kind == "flip":
        text[at] ^= 1 << chance.randrange(8)
    elif kind == "cut":
        del text[at:]
    else:
        at -= at % 512
        text[at:at + 512] = bytes(512) if kind == "zeros" else chance.randbytes(512)
    file.write_bytes(text)
    return f"{kind} at {at} of {file.name}"


class DataLoss(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.data, self.backup = self.folder / "data?#%20", self.folder / "backup"
        self.chance = random.Random(1)

    def copy_of(self, data):
        copy = self.folder / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        return shutil.copytree(data, copy)

    def back_up(self, data, wrapper=()):
        shutil.rmtree(self.backup, ignore_errors=True)
        return subprocess.run(
            [*wrapper, harness.PROGRAM, "--data-dir", data, "--backup-to", self.backup],
            text=True, capture_output=True, env=harness.environment(), timeout=PATIENCE)

    def assertHolds(self, data, worlds, *flags):
        with serve(data, *flags) as server:
            self.assertTrue(worlds_of(server) == worlds)

    def assertRefused(self, data):
        before = files_of(data)
        with self.assertRaisesRegex(AssertionError, REFUSAL):
            serve(data).thing.close()
        backup = self.back_up(data)
        self.assertEqual(backup.returncode, 1)
        self.assertRegex(backup.stderr, REFUSAL)
        self.assertTrue(files_of(data) == before)

    def assertPast(self, worlds, history):
        """That each is as it once was, under an incarnation that none has had."""
        for name, world in worlds.items():
            past = [then[name] for then in history if name in then]
            self.assertTrue(world.entities in [each.entities for each in past], name)
            self.assertNotIn(world.incarnation, [each.incarnation for each in past])

    def assertAccepts(self, data, history):
        before = files_of(data)
        with serve(data, "--accept-data-loss") as server:
            worlds = worlds_of(server)
            self.assertIn("accepted the loss", server.log())
        self.assertPast(worlds, history)
        self.assertTrue(files_of(data / "damaged-1") == before)
        self.assertHolds(data, worlds)
        return worlds

    def test_damage_gives_all_that_was_acknowledged_or_names_the_loss(self):
        outcomes = collections.Counter()
        for number in range(ROUNDS):
            if number % 10 == 0:
                shutil.rmtree(self.data, ignore_errors=True)
                history = fill(self.data, self.chance, self.chance.randrange(20, 60))
            data = self.copy_of(self.data)
            with self.subTest(damage(data / (LOG if number % 2 else DATABASE), self.chance)):
                outcomes[self.outcome_of(data, history)] += 1
        print(outcomes)
        self.assertLessEqual({"refused", "whole"}, outcomes.keys())

    def outcome_of(self, data, history):
        try:
            serving = serve(data)
        except AssertionError:
            self.assertRefused(data)
            self.assertAccepts(data, history)
            return "refused"
        outcome = "whole"
        with serving as server:
            self.assertLessEqual(set(names_of(server)), history[-1].keys())
            for name, world in history[-1].items():
                try:
                    self.assertTrue(world_of(server, name) == world, name)
                except grpc.RpcError as error:
                    self.assertEqual(error.code(), Code.DATA_LOSS)
                    self.assertIn(f'world "{name}" is damaged', server.log())
                    outcome = "a world is named as damaged"
        return outcome

    def test_plain_kills_are_never_refused_and_lose_nothing(self):
        acknowledged = dict.fromkeys("ab", 0)

        def load(server, name):
            with contextlib.suppress(grpc.RpcError):
                for x in itertools.count(acknowledged[name] + 1):
                    place(server, name, range(3000 if x % 4 == 0 else 1), x)
                    acknowledged[name] = x

        for _ in range(ROUNDS):
            with serve(self.data) as server:
                for name, x in acknowledged.items():
                    create(server, name)
                    self.assertIn(world_of(server, name).entities.get(0, 0), [x, x + 1])
                loads = [threading.Thread(target=load, args=[server, name]) for name in "ab"]
                for thread in loads:
                    thread.start()
                # On a slow disk, every round could be over before its first save.
                harness.wait_until(lambda: all(acknowledged.values()), "each has stored something")
                time.sleep(self.chance.uniform(0, 0.05))
                server.process.kill()
                for thread in loads:
                    thread.join()
        self.assertGreater(min(acknowledged.values()), 0)

    def test_a_file_that_is_gone_or_empty_is_refused(self):
        history = fill(self.data, self.chance, steps=5)
        for gone, spoil in itertools.product(
                [[LOG], [DATABASE], [DATABASE, LOG], [DATABASE, MARK]],
                [os.unlink, lambda file: os.truncate(file, 0)]):
            with self.subTest(gone=gone):
                data = self.copy_of(self.data)
                for name in gone:
                    spoil(data / name)
                self.assertRefused(data)
                self.assertAccepts(data, history)

    def test_a_backup_that_has_lost_its_database_is_refused(self):
        fill(self.data, self.chance, steps=5)
        self.assertEqual(self.back_up(self.data).returncode, 0)
        os.truncate(self.backup / DATABASE, 0)
        self.assertRefused(self.copy_of(self.backup))

    def test_a_mark_that_is_damaged_or_gone_is_no_loss_and_is_made_anew(self):
        history = fill(self.data, self.chance, steps=5)
        whole = (self.data / MARK).read_bytes()
        for mark in [None, b"", b"\x7f" * 1024, whole[:7]]:
            data = self.copy_of(self.data)
            (data / MARK).unlink() if mark is None else (data / MARK).write_bytes(mark)
            self.assertHolds(data, history[-1])
            (data / LOG).unlink()
            self.assertRefused(data)

    def test_a_torn_mark_still_shows_a_loss(self):
        fill(self.data, self.chance, steps=5)
        whole = (self.data / MARK).read_bytes()
        (self.data / LOG).unlink()
        for mark in [b"\x7f" * 512 + whole[512:], whole[:512] + bytes(512)]:
            (self.data / MARK).write_bytes(mark)
            self.assertRefused(self.data)

    def test_the_flag_changes_nothing_where_nothing_is_lost(self):
        self.assertHolds(self.data, fill(self.data, self.chance, steps=5)[-1], "--accept-data-loss")

    def test_a_kill_while_a_loss_is_accepted_leaves_it_wholly_accepted_or_not_at_all(self):
        history = fill(self.data, self.chance)
        # A clean stop empties the log, so that the next commit is only there.
        with serve(self.data) as server:
            server.process.terminate()
            server.process.wait(PATIENCE)
        with serve(self.data) as server:
            create(server, "lost")
        (self.data / LOG).unlink()
        expected = self.assertAccepts(self.copy_of(self.data), history).keys()
        self.assertGreater(len(expected), 1)
        for _ in range(ROUNDS // 3):
            data = self.copy_of(self.data)
            with subprocess.Popen(
                    [harness.PROGRAM, "--data-dir", data, "--listen", "127.0.0.1:0",
                     "--accept-data-loss"], stderr=subprocess.PIPE,
                    env=harness.environment()) as accepting:
                next(line for line in accepting.stderr if b"has lost data" in line)
                time.sleep(self.chance.uniform(0, 0.02))
                accepting.kill()
            with serve(data, "--accept-data-loss") as server:
                worlds = worlds_of(server)
            self.assertEqual(worlds.keys(), expected)
            self.assertPast(worlds, history)

    def test_a_backup_may_be_copied_over_a_directory_with_a_later_log_and_mark(self):
        worlds = fill(self.data, self.chance, steps=10)[-1]
        self.assertEqual(self.back_up(self.data).returncode, 0)
        backup = self.backup.rename(self.folder / "monday")
        with serve(self.data) as server:
            create(server, "later")
        for files in [os.listdir(backup), [DATABASE]]:
            data = self.copy_of(self.data)
            for name in files:
                shutil.copy(backup / name, data)
            self.assertEqual(self.back_up(data).returncode, 0)
            for restored in (self.backup, data, data):
                self.assertHolds(restored, worlds)

    def test_a_backup_changes_nothing_and_needs_no_right_to_write(self):
        worlds = fill(self.data, self.chance, steps=10)[-1]
        killed = self.data.rename(self.folder / "killed")
        unindexed = shutil.copytree(killed, self.folder / "unindexed")
        (unindexed / f"{DATABASE}-shm").unlink()
        stopped = shutil.copytree(killed, self.data)
        with serve(stopped) as server:
            server.process.terminate()
            server.process.wait()
        for data, access in itertools.product([killed, unindexed, stopped], ["u+w", "a-w"]):
            with self.subTest(data=data.name, access=access):
                before = {file: file.read_bytes() for file in data.iterdir()}
                subprocess.run(["chmod", "-R", access, data], check=True)
                backup = self.back_up(data, POWERLESS)
                self.assertEqual(backup.returncode, 0, backup.stderr)
                self.assertTrue({file: file.read_bytes() for file in data.iterdir()} == before)
                self.assertHolds(self.backup, worlds)

    def test_a_running_server_is_backed_up_with_no_right_to_write(self):
        worlds = fill(self.data, self.chance, steps=10)[-1]
        with serve(self.data) as server:
            worlds["later"] = World(create(server, "later"), {})
            subprocess.run(["chmod", "-R", "a-w", self.data], check=True)
            backup = self.back_up(self.data, POWERLESS)
        self.assertEqual(backup.returncode, 0, backup.stderr)
        self.assertHolds(self.backup, worlds)

    def test_others_cannot_read_the_worlds_in_a_directory_that_was_there(self):
        self.data.mkdir(0o755)
        fill(self.data, self.chance, steps=1)
        for name in (DATABASE, LOG):
            self.assertEqual((self.data / name).stat().st_mode & 0o007, 0)

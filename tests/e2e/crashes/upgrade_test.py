"""A store of version 0.1.0 opens whole, on one server and in a cluster, though the server is killed
while it raises the format.

A server of 0.1.0 was given `fill` and then killed, which left version-1-killed with saves
still in SQLite's log. Never write that anew.
"""

import contextlib
import os
import pathlib
import random
import shutil
import sqlite3
import tempfile
import threading
import time
import unittest

import local_cluster
import nearfield
from nearfield import Batch

PROGRAM = os.environ["SERVER_PROGRAM"]
RELEASED = pathlib.Path(__file__).parents[2] / "server/store/version-1-killed.tar.gz"
FLEETING_EXPIRED_AT = 1798628627  # Entity 1000 of the torus.
WORLDS = ("boxes", "stepped", "torus")
PIECES = "SELECT world, number, last, bytes FROM pieces"

# As 0.1.0 made them.
TABLES = """
    CREATE TABLE nearfield_format AS SELECT 1::bigint AS version;
    CREATE SEQUENCE nearfield_epochs START 8;
    CREATE TABLE nearfield_worlds (name text COLLATE "C" PRIMARY KEY, epoch bigint NOT NULL,
        pieces bigint NOT NULL DEFAULT 0, checksum bigint NOT NULL DEFAULT 0);
    CREATE TABLE nearfield_pieces (world text COLLATE "C", number bigint, last boolean NOT NULL,
        bytes bytea NOT NULL, PRIMARY KEY (world, number))"""


def fill(client):
    """Each world gets a base, and then smaller saves that remove, clear and replace."""
    boxes = client.create_world("boxes", id_type="string")
    names = [f"é-{number}" for number in range(200)]
    low = [number * 1.5 for number in range(200)]
    with boxes.open_writer("keeper") as keeper:
        keeper.put(names, low, low, max_x=[x + x % 2 for x in low], max_y=low, tags=range(200),
                   data=[b"d" * (number % 30) for number in range(200)], ttl_seconds=1e9)
        keeper.put(names[:50], low[:50], 0, own=True)
    boxes.update(Batch().remove(names[60:63]).put(names[61], 7, 7)
                 .set(names[70], tags=0, data=b"", ttl_seconds=0))

    torus = client.create_world("torus", bounds=(0, 0, 50, 50), wrap=True)
    torus.update(Batch().put(range(100), range(100), -1))
    torus.update(Batch().put(1000, 0, 0, ttl_seconds=60))

    stepped = client.create_world("stepped", workers=1)
    worker = stepped.open_writer("west", worker=True)
    worker.await_tick()
    worker.put(range(100), range(100), 0, data=b"more than fifteen bytes", own=True)
    for tick in range(1, 4):
        worker.move(tick, 0, tick)
        worker.remove(50 + tick)
        worker.commit()
    worker.cancel()
    client.create_world("doomed").update(Batch().put(1, 0, 0))
    torus.update(Batch().move(5, 75.25, 3).remove(6))
    boxes.update(Batch().move(names[80], 1, 2).set(names[81], tags=5))


def owned_by(world, name):
    near = world.neighbors(0, owner=name)
    return near.entities[near.subjects].ids


def look(client, name):
    world = client.world(name)
    info = world.show()
    rows = {row.id: repr(row) for row in world.scan()}
    fleeting = rows.pop(1000, None) is not None
    owners = {writer.name: sorted(owned_by(world, writer.name)) for writer in info.writers}
    writers = [(writer.name, writer.worker, writer.owned) for writer in info.writers]
    return (info.settings, info.stepping, writers, owners, rows), fleeting


def save_each(client):
    """With no change that `look` could see."""
    client.world("boxes").update(Batch().remove("nobody"))
    client.world("torus").update(Batch().remove(2000))
    client.world("stepped").set_workers(1)


class Upgrade(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with local_cluster.Node(PROGRAM, ["--in-memory"]) as server:
            server.start()
            with nearfield.Client(server.address) as client:
                fill(client)
                cls.expected = {name: look(client, name)[0] for name in WORLDS}

    def released_copy(self):
        data = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory())) / "data"
        shutil.unpack_archive(RELEASED, data)
        return data

    def sql(self, data, statement):
        with contextlib.closing(sqlite3.connect(data / "worlds.sqlite")) as database, database:
            return database.execute(statement).fetchall()

    def kill_while_saving(self, server, seconds):
        def save():
            with contextlib.suppress(nearfield.NearfieldError):
                save_each(client)

        with nearfield.Client(server.address) as client:
            client.world("torus").show()
            saving = threading.Thread(target=save)
            saving.start()
            time.sleep(seconds)
            server.kill()
        saving.join()

    def check_whole_and_save(self, server):
        with nearfield.Client(server.address) as client:
            for name in WORLDS:
                contents, has_fleeting = look(client, name)
                self.assertEqual(contents, self.expected[name])
                self.assertEqual(has_fleeting,
                                 name == "torus" and time.time() < FLEETING_EXPIRED_AT)
            save_each(client)

    def test_one_server(self):
        chance = random.Random(1)
        for round in range(int(os.environ.get("KILL_ROUNDS", 10))):
            data = self.released_copy()
            with local_cluster.Node(PROGRAM, ["--data-dir", data]) as server:
                server.launch()
                time.sleep(chance.random() / 20)
                server.kill()
                server.start()
                self.kill_while_saving(server, chance.random() / 100)
                for _ in range(2):
                    server.start()
                    self.check_whole_and_save(server)
                    server.kill()
            self.assertEqual({row[0] for row in self.sql(data, f"{PIECES} WHERE number = 1")},
                             {"doomed"}, f"round {round}")

    def test_a_damaged_world_is_left_as_it_is(self):
        data = self.released_copy()
        self.sql(data, "UPDATE pieces SET bytes = zeroblob(99) WHERE world = 'doomed'")
        damaged = self.sql(data, f"{PIECES} WHERE world = 'doomed'")
        with local_cluster.Node(PROGRAM, ["--data-dir", data]) as server:
            server.start()
            self.check_whole_and_save(server)
            self.assertIn('world "doomed" is damaged', server.log())
        self.assertEqual(self.sql(data, f"{PIECES} WHERE world = 'doomed'"), damaged)

    def test_a_cluster_whose_old_nodes_have_all_stopped(self):
        postgres = self.enterContext(local_cluster.Postgres())
        etcd = self.enterContext(local_cluster.Etcd())
        local_cluster.start_together([postgres, etcd])
        postgres.sql(TABLES)
        data = self.released_copy()
        for name, pieces, checksum in self.sql(data, "SELECT * FROM worlds"):
            postgres.sql(f"INSERT INTO nearfield_worlds VALUES ('{name}', 7, {pieces}, {checksum})")
        for world, number, last, piece in self.sql(data, PIECES):
            postgres.sql("INSERT INTO nearfield_pieces "
                         f"VALUES ('{world}', {number}, {last} = 1, '\\x{piece.hex()}')")

        flags = ["--postgres", postgres.url(), "--etcd", etcd.address, "--node-lease", "3"]
        node = self.enterContext(local_cluster.Node(PROGRAM, flags))
        node.start()
        self.assertEqual(postgres.sql("SELECT version FROM nearfield_format"), "2")
        self.kill_while_saving(node, 0.005)
        for _ in range(2):
            node.start()
            self.check_whole_and_save(node)
            node.stop()
        self.assertEqual(
            postgres.sql("SELECT DISTINCT world FROM nearfield_pieces WHERE number = 1"), "doomed")

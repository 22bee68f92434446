"""Writers take turns at shared entities while their server is killed. The world must always equal
a model that applied their batches in the order in which they were acked."""

import os
import random
import time
import unittest

import local_cluster
import nearfield

PROGRAM = os.environ["SERVER_PROGRAM"]
NAMES = ("ann", "bob", "cy", "dee")
IDS = range(12)


class Turns:
    def __init__(self, world, writers):
        self.world = world
        self.writers = writers
        self.random = random.Random(1)
        self.model = {}  # By id: x and tags.
        self.turns = 0

    def begin(self):
        """Sends a batch of some writer's, and returns that writer."""
        self.turns += 1
        writer = self.random.choice(self.writers)
        for id in self.random.sample(IDS, 3):
            x, tags = self.model.get(id, (None, 0))
            action = self.random.choice(("put", "put", "move", "tag", "remove"))
            if action == "put":
                writer.put(id, self.turns, 0)
                self.model[id] = (self.turns, tags)
            elif action == "remove":
                writer.remove(id)
                self.model.pop(id, None)
            elif action == "move":
                writer.move(id, self.turns, 0)
                self.model |= {} if x is None else {id: (self.turns, tags)}
            else:
                writer.set(id, tags=self.turns)
                self.model |= {} if x is None else {id: (x, self.turns)}
        writer.end_batch()
        return writer

    def take(self, count):
        for _ in range(count):
            self.begin().flush()

    def actual(self):
        rows = self.world.scan(columns=["position", "tags"])
        return {row.id: (row.x, row.tags) for row in rows}


class OrderTest(unittest.TestCase):
    def check(self, addresses, rounds, crash):
        client = self.enterContext(nearfield.Client(addresses))
        world = client.create_world("arena")
        turns = Turns(world, [world.open_writer(name) for name in NAMES])
        for round in range(int(os.environ.get("KILL_ROUNDS", rounds))):
            turns.take(turns.random.randrange(2, 20))
            unacked = turns.begin()
            time.sleep(turns.random.random() / 500)
            crash(world, turns.random)
            unacked.flush()
            # A new batch comes after all that is resent.
            turns.take(1)
            self.assertEqual(turns.actual(), turns.model, f"after crash {round + 1}")
        for writer in turns.writers:
            self.assertEqual(len(writer.take_outcome().superseded), 0)
            writer.close()


class OneServer(OrderTest):
    def test_a_crash_never_reorders_writers(self):
        server = self.enterContext(local_cluster.Node(PROGRAM, ["--data-dir", "data"]))
        server.start()

        def crash(world, random):
            server.kill()
            server.start()
            if random.randrange(4) == 0:  # Again, while the writers return.
                time.sleep(random.random() / 5)
                server.kill()
                server.start()

        self.check(server.address, 100, crash)


class Failover(OrderTest):
    def test_a_failover_never_reorders_writers(self):
        cluster = self.enterContext(local_cluster.Cluster(PROGRAM, ["--node-lease", "3"]))

        def crash(world, random):
            address = world.show().node
            holder = next(node for node in cluster.nodes if node.address == address)
            holder.kill()
            holder.start()

        self.check(cluster.addresses, 8, crash)

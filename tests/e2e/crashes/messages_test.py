"""Writers send messages and hand entities over while their server is killed. Each message must
arrive once, in its sender's order, at whoever owned its entity when the send was applied."""

import os
import random
import time
import unittest

import local_cluster
import nearfield

PROGRAM = os.environ["SERVER_PROGRAM"]
NAMES = ("ann", "bob", "cy")
IDS = range(6)
PATIENCE = 60  # Seconds.


class Zones:
    """The owners take turns, so a model knows who gets their messages. A stranger waits for
    nobody, so each of its messages may go to the giver or to the taker."""

    def __init__(self, world):
        self.random = random.Random(1)
        self.writers = {name: world.open_writer(name) for name in (*NAMES, "stranger")}
        for writer in self.writers.values():
            writer.await_open()
        self.writers["ann"].put(IDS, 0, 0, own=True).flush()
        self.owners = dict.fromkeys(IDS, "ann")
        # Each message is its id, its number and its sender.
        self.sent = []
        self.expected = {name: [] for name in NAMES}
        self.arrived = {name: [] for name in self.writers}
        self.failures = []

    def send(self, sender):
        message = id, number, _ = self.random.choice(IDS), len(self.sent), sender
        self.writers[sender].send(id, str(number).encode())
        self.sent.append(message)
        if sender in NAMES:
            self.expected[self.owners[id]].append(message)

    def begin(self):
        """Sends a batch of some owner's, and returns that writer."""
        name = self.random.choice(NAMES)
        for id in self.random.sample(IDS, 3):
            self.send(name)
            self.send("stranger")
            if self.owners[id] == name:
                self.owners[id] = self.random.choice([other for other in NAMES if other != name])
                self.writers[name].hand_over(id, self.owners[id])
        self.writers[name].end_batch()
        return self.writers[name]

    def collect(self):
        """Whether everything that was sent is accounted for."""
        for name, writer in self.writers.items():
            outcome = writer.take_outcome()
            self.arrived[name] += [(id, int(data), sender) for id, data, sender in outcome.messages]
            self.failures += [(name, kind, id) for kind in ("undelivered", "refused", "superseded")
                              for id in getattr(outcome, kind)]
        return bool(self.failures) or sum(map(len, self.arrived.values())) >= len(self.sent)


class Messages(unittest.TestCase):
    def test_each_arrives_once_and_in_order_through_handovers_and_crashes(self):
        server = self.enterContext(local_cluster.Node(PROGRAM, ["--data-dir", "data"]))
        server.start()
        world = self.enterContext(nearfield.Client(server.address)).create_world("arena")
        zones = Zones(world)
        for _ in range(int(os.environ.get("KILL_ROUNDS", 100))):
            for _ in range(zones.random.randrange(1, 8)):
                zones.begin().flush()
            unacked = zones.begin()
            # Before the save that a message asks for, during it, or after it.
            time.sleep(zones.random.random()**2 / 50)
            server.kill()
            server.start()
            unacked.flush()
            zones.collect()

        deadline = time.monotonic() + PATIENCE
        while not zones.collect() and time.monotonic() < deadline:
            time.sleep(0.01)
        for writer in zones.writers.values():
            writer.close()
        zones.collect()
        self.assertEqual(zones.failures, [])
        self.assertCountEqual(sum(zones.arrived.values(), []), zones.sent)
        for name in NAMES:
            strangers = [number for _, number, sender in zones.arrived[name] if sender not in NAMES]
            self.assertEqual(strangers, sorted(strangers), name)
            self.assertEqual([message for message in zones.arrived[name] if message[2] in NAMES],
                             zones.expected[name], name)
        self.assertEqual({row.id: row.owner for row in world.scan(columns="owner")}, zones.owners)

"""A test case that checks that no client sees anything stale or loses anything.

CTest gives the commands of the client libraries' drivers in DRIVERS, with commas between them.
"""

import contextlib
import os
import shlex
import time

from cluster_harness import ClusterTest
from harness import wait_until
from load import Player, Recorder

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

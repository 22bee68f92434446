"""Nodes die and stop, and worlds move, under load."""

import re
import signal
import subprocess
import sys
import time

import harness
from cluster_harness import PROGRAMS
from harness import PATIENCE, wait_until
from under_load import LoadedTest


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

"""A client that is given a cluster's nodes goes to a world's holder, and follows the world."""

import atexit
import functools
import pathlib
from random import Random

from model import Model, put, random_change
from relay import Relay
from scenario import PROGRAM, Scenario, World, local_cluster, patiently, wait_until
from views_test import Watcher

IDS = list(range(80))


@functools.cache
def shared_cluster():
    # With no saves, a writer's buffer is all that has its changes when their node dies.
    cluster = local_cluster.Cluster(PROGRAM, ["--save-interval", "3600"])
    atexit.register(cluster.close)
    # Only the first is ever killed. The others must not lose their leases on a busy machine.
    for node, lease in zip(cluster.nodes, ("3", "60", "60")):
        node.command += ["--node-lease", lease]
    return cluster.__enter__()


class Cluster(Scenario):
    def setUp(self):
        self.cluster = shared_cluster()
        self.nodes = self.cluster.nodes
        local_cluster.start_together([node for node in self.nodes if not node.running()])
        self.connect(self.cluster.addresses)
        self.addCleanup(self.connect, self.cluster.addresses)
        self.model, self.random = Model(), Random(8)

    def changes(self):
        return [self.model.apply(random_change(self.random, IDS)) for _ in range(5)]

    def move(self, world, node):
        command = [pathlib.Path(PROGRAM).with_name("nearfield"), "--server", node.address,
                   "cluster", "move", world.fields["world"], "--to", node.address]
        # A node that has just come back may not be known to the holder yet.
        wait_until(lambda: local_cluster.run(command).returncode == 0, "the world has moved")

    def test_calls_go_straight_to_the_holder(self):
        # It need not be listed. A forwarded call would need the way in, which is then cut.
        world = self.create()
        self.move(world, self.nodes[2])
        relays = [self.enterContext(Relay(node.port)) for node in self.nodes[:2]]
        self.connect(",".join(relay.address for relay in relays))
        world.apply(put([1]))
        for relay in relays:
            relay.refusing = True
            relay.cut()
        world.apply(put([2]))
        world.writer().apply(put([3]))
        self.assertEqual(world.ids(), ["1", "2", "3"])

    def test_a_listed_node_that_is_down_is_passed_over(self):
        with local_cluster.Service() as absent:
            self.connect(f"{absent.address},{self.cluster.addresses}")
            self.assertEqual(self.create().apply(put([1])), {})

    def test_writers_views_and_calls_follow_a_move(self):
        world = self.create()
        writer, watcher = world.writer(), Watcher(self, world, self.model, IDS)
        for node in self.nodes[1:] * 3:
            writer.send(*self.changes())
            self.move(world, node)
            writer.apply(*self.changes())
            world.apply(*self.changes())
            watcher.check()
        self.assertSame(world.rows(), self.model.rows())

    def test_a_copy_is_made_from_any_node_and_found_from_every_other(self):
        world = self.create(history=3600)
        self.move(world, self.nodes[1])
        for frame, node in enumerate(self.nodes, 1):
            self.connect(node.address)
            world.update(changes=self.changes(), frame=frame)
            copy = World(world=f"{world.fields['world']}-at-{frame}")
            world.copy_world(to=copy.fields["world"])
            for other in self.nodes:
                self.connect(other.address)
                self.assertSame(copy.rows(at={"frame": frame}), self.model.rows())
                with self.assertFails("ALREADY_EXISTS"):
                    world.copy_world(to=copy.fields["world"])

    def test_nothing_is_lost_when_the_holder_dies(self):
        world, stepped = self.create(), self.create(workers=1)
        for each in (world, stepped):
            self.move(each, self.nodes[0])
        writer, watcher = world.writer(), Watcher(self, world, self.model, IDS)
        writer.apply(*self.changes())
        watcher.check()
        worker = stepped.writer(worker=True)
        worker.await_tick()
        worker.send(put([1]))
        worker.commit()
        worker.send(put([2]))
        progress = writer.progress()
        self.assertLess(progress["stored"], progress["applied"])

        self.nodes[0].kill()
        self.assertEqual(patiently(stepped.ids), ["1"])
        self.assertEqual((worker.commit()["tick"], stepped.ids()), (2, ["1", "2"]))
        writer.apply(*self.changes())
        watcher.check()
        self.assertSame(world.rows(), self.model.rows())

    def test_a_call_waits_for_the_new_holder(self):
        world = self.create()
        self.move(world, self.nodes[0])
        world.apply(put([1]))
        world.copy_world(to="survivor")
        self.nodes[0].kill()
        # On a connection that has died unnoticed, an update may fail.
        self.connect(self.cluster.addresses)
        world.apply(put([2]))
        self.assertEqual((world.ids(), World(world="survivor").ids()), (["1", "2"], ["1"]))

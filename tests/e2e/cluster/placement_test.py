"""Where worlds go, and the commands that move them."""

import concurrent.futures
import json
import subprocess
import tempfile

import harness
from cluster_harness import PROGRAMS, ClusterTest
from harness import PATIENCE, PROGRAM, Code, points, wait_until
from local_cluster import free_port, output_of, run
from nearfield.v1.worlds_pb2 import CreateWorldRequest, DropWorldRequest, ListWorldsRequest


class Placement(ClusterTest):
    def succeeds(self, *words):
        return output_of(self.cluster.command(*words))

    def loads(self):
        return sorted(node["worlds"] for node in self.cluster.json("cluster", "status")["nodes"])

    def fill(self, count):
        worlds = [f"world-{number:02}" for number in range(count)]
        self.stub = self.nodes[0].stub
        for number, world in enumerate(worlds):
            self.cluster.create(world)
            self.update(world, points([number]))
        return worlds

    def assertFilled(self, worlds):
        self.assertEqual([list(self.cluster.positions(world)) for world in worlds],
                         [[number] for number in range(len(worlds))])

    def test_new_worlds_go_to_the_least_loaded_node_and_any_node_lists_them_all(self):
        self.cluster.start(3)
        worlds = self.fill(9)
        wait_until(lambda: self.loads() == [3, 3, 3], "the worlds are spread evenly")
        for node in self.nodes:
            names, token = [], ""
            while not names or token:
                page = node.stub.ListWorlds(ListWorldsRequest(page_size=4, page_token=token),
                                            PATIENCE)
                names += [world.name for world in page.worlds]
                token = page.next_page_token
            self.assertEqual(names, worlds)

    def test_of_nodes_that_race_to_create_a_world_one_does(self):
        self.cluster.start(3)
        with concurrent.futures.ThreadPoolExecutor(6) as threads:
            for number in range(10):
                request = CreateWorldRequest(world=f"world-{number}")
                replies = list(threads.map(lambda node: node.stub.CreateWorld(request, PATIENCE),
                                           2 * self.nodes))
                self.assertEqual(sum(not reply.existed for reply in replies), 1)
                self.assertEqual(len({reply.info.incarnation for reply in replies}), 1)

    def test_a_dropped_world_leaves_nothing_behind_and_its_name_is_free(self):
        self.cluster.start(3)
        for world in self.fill(3):
            self.stub.DropWorld(DropWorldRequest(world=world), PATIENCE)
            self.assertEqual(self.cluster.create(world, cell_size=2).entity_count, 0)
            self.nodes[1].stub.DropWorld(DropWorldRequest(world=world), PATIENCE)
        rows = "SELECT name FROM nearfield_worlds UNION SELECT world FROM nearfield_pieces"
        wait_until(lambda: self.loads() == [0, 0, 0], "etcd has forgotten them")
        wait_until(lambda: not self.cluster.postgres.sql(rows, self.cluster.database),
                   "PostgreSQL has forgotten them")

    def test_a_move_keeps_what_was_not_yet_stored_and_a_watch_follows(self):
        self.cluster.start(3, ["--save-interval", "600"])
        incarnation = self.cluster.create("arena").incarnation
        watch = self.enterContext(subprocess.Popen(
            [PROGRAMS / "nearfield", "--server", self.cluster.addresses, "watch", "arena",
             "--circle", "0,0,1"], stdout=subprocess.PIPE, text=True, env=harness.environment()))
        self.addCleanup(watch.kill)
        events = map(json.loads, watch.stdout)
        self.stub = self.nodes[0].stub
        for number, node in enumerate(self.nodes + self.nodes[:1]):
            stream = self.updates(world="arena", sequence=1, groups=[points([number])])
            stream.until(lambda ack: ack.applied == 1)
            self.assertEqual(self.succeeds("cluster", "move", "arena", "--to", node.address),
                             f'world "arena" is now on {node.address}')
            shown = self.cluster.json("world", "show", "arena")
            self.assertEqual((shown["node"], shown["entities"], int(shown["incarnation"])),
                             (node.address, number + 1, incarnation))
            next(event for event in events if event.get("id") == str(number))

        self.assertNotIn(self.nodes[0].address, self.succeeds("cluster", "move", "arena"))
        for words, phrase in [(["arena", "--to", "127.0.0.1:1"], "127.0.0.1:1"),
                              (["nowhere"], '"nowhere"')]:
            refused = self.cluster.command("cluster", "move", *words)
            self.assertEqual(refused.returncode, 1)
            self.assertIn(phrase, refused.stderr)

    def test_an_ephemeral_world_arrives_empty_under_a_new_incarnation(self):
        self.cluster.start(2)
        before = self.cluster.create("match", ephemeral=True, cell_size=3)
        self.stub = self.nodes[0].stub
        self.update("match", points([1]))
        self.succeeds("cluster", "move", "match")
        after = self.cluster.info("match")
        self.assertEqual((after.settings, after.entity_count), (before.settings, 0))
        with self.assertFails(Code.FAILED_PRECONDITION):
            next(self.updates(world="match", incarnation=before.incarnation))

    def test_rebalancing_fills_new_nodes_and_draining_empties_one(self):
        self.cluster.start(1)
        worlds = self.fill(12)
        self.cluster.start(2)
        self.assertEqual(self.succeeds("cluster", "rebalance"), "moved 8 worlds")
        self.assertEqual(self.loads(), [4, 4, 4])
        self.assertEqual(self.succeeds("cluster", "rebalance"), "moved 0 worlds")

        # The lease is longer than any wait here, so the worlds were handed over.
        self.assertEqual(self.nodes[0].stop(), 0)
        self.assertFilled(worlds)
        wait_until(lambda: self.loads() == [6, 6], "the node has left")

        for node in self.nodes[1:]:
            self.assertEqual(node.stop(), 0)
        self.cluster.start()
        self.assertFilled(worlds)

    def test_a_client_passes_over_nodes_that_it_cannot_reach(self):
        self.cluster.start(2)
        nobody = [f"127.0.0.1:{free_port()}" for _ in range(2)]
        for world in self.fill(2):
            server = ",".join([*nobody, self.nodes[0].address])
            output_of(self.cluster.command("put", world, "7", "1,2", server=server))
            self.assertIn("7,1,2", output_of(self.cluster.command("export", world, server=server)))
        refused = self.cluster.command("world", "list", server=",".join(nobody))
        self.assertEqual(refused.returncode, 1)
        self.assertIn("is unavailable", refused.stderr)

    def test_a_single_servers_worlds_come_in_and_go_out_again(self):
        single, backup = (self.enterContext(tempfile.TemporaryDirectory()) for _ in range(2))
        self.start("--data-dir", single)
        world = self.create()
        self.update(world, points([1, 2]))
        incarnation = self.info(world).incarnation
        self.assertIn("not in a cluster",
                      self.cluster.command("cluster", "status", server=self.server.address).stderr)

        self.cluster.lease = 2
        self.cluster.start(2)
        copy_in = [PROGRAM, "--postgres", self.cluster.url, "--import-from", single]
        output_of(run(copy_in))
        wait_until(lambda: sum(self.nodes[0].members().values()) == 1, "the world is placed")
        self.assertEqual(self.cluster.info(world).incarnation, incarnation)
        self.succeeds("put", world, "3", "0,0")
        again = run(copy_in)
        self.assertEqual(again.returncode, 1)
        self.assertIn(f'"{world}" (its name is in use)', again.stderr)

        output_of(run([PROGRAM, "--postgres", self.cluster.url, "--backup-to", backup]))
        self.start("--data-dir", backup)
        self.assertEqual(self.ids_in(world), [1, 2, 3])

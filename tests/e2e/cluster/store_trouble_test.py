"""PostgreSQL fails for only one world or one node, turns read-only, goes back, or is shared."""

from cluster_harness import ClusterTest, Node, patiently
from harness import PATIENCE, PROGRAM, Code, points, wait_until
from local_cluster import Postgres, output_of, run
from nearfield.v1.cluster_pb2 import MoveWorldRequest, RebalanceRequest
from nearfield.v1.updates_pb2 import UpdateRequest
from nearfield.v1.worlds_pb2 import CreateWorldRequest, GetWorldRequest, ListWorldsRequest

# Reading a world that is in `faults` fails with the SQLSTATE given there.
FAULTS = """
    CREATE TABLE faults (name text, state text);
    CREATE FUNCTION readable(world text) RETURNS boolean LANGUAGE plpgsql AS $$
      DECLARE fault text := (SELECT state FROM faults WHERE name = world);
      BEGIN
        IF fault IS NULL OR current_query() NOT LIKE 'SELECT%' THEN RETURN true; END IF;
        RAISE 'fault %', fault USING ERRCODE = fault;
      END $$;
    ALTER TABLE nearfield_pieces RENAME TO pieces;
    CREATE VIEW nearfield_pieces AS SELECT * FROM pieces WHERE readable(world)"""


class StoreTest(ClusterTest):
    def sql(self, statement):
        return self.cluster.postgres.sql(statement, self.cluster.database)

    def fill(self, world, node):
        self.cluster.create(world)
        self.cluster.move(world, node)
        node.stub.Update(UpdateRequest(world=world, groups=[points([1])]), PATIENCE)


class OneWorld(StoreTest):
    def break_worlds(self, faults, *others):
        """The last node is left with all the worlds, and cannot read those in `faults`."""
        self.cluster.start(2)
        for world in *faults, *others:
            self.fill(world, self.nodes[0])
        self.sql(FAULTS)
        for world, state in faults.items():
            self.sql(f"INSERT INTO faults VALUES ('{world}', '{state}')")
        self.assertEqual(self.nodes[0].stop(), 0)

    def test_that_cannot_be_read_holds_up_no_other(self):
        self.break_worlds({"a": "58030"}, "b")
        self.assertEqual(self.cluster.positions("b"), {1: (0, 0)})
        self.cluster.create("c")
        self.cluster.start()
        self.cluster.move("b", self.nodes[0])
        self.assertIn("cannot open world a: PostgreSQL", self.nodes[1].log())

    def test_is_not_called_damaged_for_want_of_a_right_or_of_room(self):
        self.break_worlds({"denied": "42501", "full": "53100"})
        calls = {cause: self.nodes[1].stub.GetWorld.future(GetWorldRequest(world=world), PATIENCE)
                 for world, cause in [("denied", "fault 42501"), ("full", "the disk is full")]}
        for cause, call in calls.items():
            with self.assertFails(Code.UNAVAILABLE, cause):
                call.result()
        self.sql("DELETE FROM faults")
        for world in "denied", "full":
            self.assertEqual(self.cluster.positions(world), {1: (0, 0)})


class OneNode(StoreTest):
    def set_password(self, password):
        user = self.cluster.database
        self.sql(f"ALTER USER {user} PASSWORD '{password}'")
        self.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{user}'")

    def states(self):
        nodes = self.cluster.json("cluster", "status")["nodes"]
        return {node["node"]: node["state"] for node in nodes}

    def test_that_loses_postgres_takes_no_worlds_until_it_is_back(self):
        user = self.cluster.database
        self.sql(f"CREATE USER {user} SUPERUSER PASSWORD 'right'")
        well = self.cluster.add()
        ailing = self.cluster.add(
            postgres=f"postgresql://{user}:right@{self.cluster.postgres.address}/{user}")
        self.cluster.start()
        for world, node in ("kept", ailing), ("a", well), ("b", well), ("c", well):
            self.fill(world, node)

        self.set_password("changed")
        # The first is most likely placed on it before it knows.
        for world, entry in ("d", well), ("e", ailing):
            created = entry.stub.CreateWorld(CreateWorldRequest(world=world), PATIENCE)
            self.assertEqual(created.info.node, well.address)
        for world, to in ("kept", well.address), ("a", ailing.address), ("a", ""):
            with self.assertFails(Code.UNAVAILABLE, ailing.address, "authentication failed"):
                well.cluster.MoveWorld(MoveWorldRequest(world=world, node=to), PATIENCE)
        with self.assertFails(Code.UNAVAILABLE, "authentication failed"):
            ailing.stub.ListWorlds(ListWorldsRequest(), PATIENCE)
        with self.assertFails(Code.UNAVAILABLE, "authentication failed"):
            ailing.cluster.Rebalance(RebalanceRequest(), PATIENCE)
        self.assertEqual(self.cluster.positions("kept"), {1: (0, 0)})
        self.assertEqual(self.states(), {well.address: "serving", ailing.address: "ailing"})
        self.assertRegex(self.cluster.command("cluster", "status").stderr,
                         f"{ailing.address} cannot use PostgreSQL.*authentication failed")

        self.set_password("right")
        self.cluster.move("a", ailing)
        wait_until(lambda: self.states()[ailing.address] == "serving", "it is well again")
        self.assertEqual(self.cluster.positions("a"), {1: (0, 0)})


class WholeDatabase(StoreTest):
    def put(self, node, id):
        request = UpdateRequest(world="arena", groups=[points([id])])
        patiently(lambda: node.stub.Update(request, PATIENCE))

    def test_a_node_leaves_a_primary_that_has_turned_read_only(self):
        first, database = self.cluster.postgres, self.cluster.database
        second = self.enterContext(Postgres())
        second.start()
        second.sql(f"CREATE DATABASE {database}")
        second.sql(f"ALTER USER nearfield PASSWORD '{first.password}'")
        second.password = first.password
        node = self.cluster.add(postgres=first.url(database, f"{first.address},{second.address}"))
        self.cluster.start()
        self.fill("arena", node)

        first.copy_to(second, database)
        self.addCleanup(self.sql, "SELECT pg_reload_conf()")
        self.addCleanup(self.sql, "ALTER SYSTEM RESET ALL")
        self.sql("ALTER SYSTEM SET default_transaction_read_only = on")
        self.sql("SELECT pg_reload_conf()")
        wait_until(lambda: self.sql("SHOW transaction_read_only") == "on", "it is read-only")
        self.put(node, 2)
        self.cluster.create("new")

        self.assertEqual(node.stop(), 0)
        self.nodes.remove(node)
        self.cluster.add(postgres=second.url(database))
        self.cluster.start()
        self.assertEqual(self.cluster.positions("arena").keys(), {1, 2})
        self.assertEqual(self.cluster.positions("new"), {})

    def test_no_save_is_put_on_top_of_saves_that_it_has_lost(self):
        self.cluster.start(1)
        node, = self.nodes
        self.cluster.create("arena")
        # So many that the next saves hold only what has changed.
        many = set(range(100, 1100))
        node.stub.Update(UpdateRequest(world="arena", groups=[points(sorted(many))]), PATIENCE)
        self.sql("CREATE TABLE worlds AS TABLE nearfield_worlds;"
                 "CREATE TABLE pieces AS TABLE nearfield_pieces")
        self.put(node, 1)
        self.sql("DELETE FROM nearfield_worlds; INSERT INTO nearfield_worlds TABLE worlds;"
                 "DELETE FROM nearfield_pieces; INSERT INTO nearfield_pieces TABLE pieces")
        self.put(node, 2)

        answered = self.cluster.positions("arena").keys() - many
        self.assertIn('has lost saves of world "arena"', node.log())
        self.assertEqual(node.stop(), 0)
        node.start()
        self.assertEqual(self.cluster.positions("arena").keys() - many, answered)

    def test_one_that_no_cluster_has_marked_can_be_backed_up_as_it_is_and_served(self):
        self.cluster.start(1)
        node, = self.nodes
        self.fill("arena", node)
        self.assertEqual(node.stop(), 0)
        self.sql("DROP TABLE nearfield_cluster")
        output_of(run([PROGRAM, "--postgres", self.cluster.url, "--backup-to", node.folder / "b"]))
        self.assertEqual(self.sql("SELECT to_regclass('nearfield_cluster') IS NULL"), "t")
        self.nodes.remove(node)
        self.cluster.lease = 2  # The next node waits out one lease.
        self.cluster.start(1)
        self.assertEqual(self.cluster.positions("arena").keys(), {1})

    def test_a_second_cluster_takes_no_world_until_the_first_has_stopped(self):
        self.cluster.start(1)
        first, = self.nodes
        self.fill("arena", first)
        second = self.enterContext(Node(
            "--etcd", self.cluster.etcd.address, "--etcd-prefix", f"/{self.cluster.database}-b/",
            "--postgres", self.cluster.url, "--node-lease", "4"))
        second.start()
        # The call waits for longer than the lease.
        with self.assertFails(Code.UNAVAILABLE, "in use by a cluster with another etcd"):
            second.stub.Update(UpdateRequest(world="arena", groups=[points([2])]), PATIENCE)
        self.assertIn("give each cluster a database of its own", second.log())
        self.put(first, 3)

        self.assertEqual(first.stop(), 0)
        self.nodes.append(second)
        self.assertEqual(self.cluster.positions("arena").keys(), {1, 3})

"""PostgreSQL fails for only one world, or for only one node."""

import harness
from cluster_harness import ClusterTest
from harness import PATIENCE, Code, points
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
        harness.wait_until(lambda: self.states()[ailing.address] == "serving", "it is well again")
        self.assertEqual(self.cluster.positions("a"), {1: (0, 0)})

"""Segments, cones, polygons, overlaps and sums, through the command line."""

import json
import subprocess

import harness
from command_line import FilesTest

HOLED = "POLYGON ((0 0, 10 0, 10 10, 0 10, 0 0), (3 3, 7 3, 7 7, 3 7, 3 3))"
DIAMOND = "POLYGON ((-6 0, 0 -6, 6 0, 0 6, -6 0))"


class Ranges(FilesTest):
    def world(self, *flags, **positions):
        world = self.new_name()
        self.ok("world", "create", world, "--ids", "string", *flags)
        for id, position in positions.items():
            self.ok("put", world, id, position)
        return world

    def found(self, world, *range):
        return " ".join(self.ok("query", world, *range, "--format", "ids").split())

    def json(self, *words):
        return json.loads(self.ok(*words, "--format", "json"))

    def hits(self, world, *segment):
        entities = self.json("query", world, "--segment", *segment)["entities"]
        return [(each["id"], each["fraction"]) for each in entities]

    def assertHolds(self, polygon, points):
        """Both as a range and as an outline."""
        outline = self.world(zone=polygon)
        for point, inside in points.items():
            with self.subTest(point):
                self.assertEqual(self.found(self.world(A=point), "--polygon", polygon),
                                 "A" if inside else "")
                self.assertEqual(self.found(outline, "--circle", point + ",0"),
                                 "zone" if inside else "")

    def test_a_hole_is_outside_but_its_edge_is_inside(self):
        self.assertHolds(HOLED, {"1,1": True, "5,5": False, "3,5": True})

    def test_the_boundary_is_inside(self):
        self.assertHolds(DIAMOND, {"-6,0": True, "3,3": True, "4,4": False, "-5,6": False})

    def test_a_segment_hits_along_an_edge_and_through_a_corner_but_not_beside(self):
        world = self.world(A="2,2,6,6")
        self.assertEqual(self.hits(world, "0,2,8,2"), [("A", 0.25)])
        self.assertEqual(self.hits(world, "1,0,1,8"), [])
        self.assertEqual(self.hits(world, "0,4,4,0"), [("A", 0.5)])

    def test_a_hit_has_a_point_and_a_normal_on_request(self):
        for flags, more, ending in [([], "", "0.4,4,0,-1,0"), (["--3d"], ",0", "0.4,4,0,0,-1,0,0")]:
            world = self.new_name()
            self.ok("world", "create", world, *flags)
            self.ok("put", world, "1", "5,0" + more, "--radius", "1")
            self.assertRegex(
                self.ok("query", world, "--segment", f"0,0{more},10,0{more}", "--with-touch",
                        "--format", "csv"), f"fraction,touch_x,touch_y,.*normal_.\n.*,{ending}\n")

    def test_a_segment_from_inside_hits_at_0_and_one_of_no_length_is_a_point(self):
        world = self.world(A="2,2,6,6")
        self.assertEqual(self.hits(world, "3,3,9,3"), [("A", 0)])
        self.assertEqual(self.hits(world, "3,3,3,3"), [("A", 0)])
        self.assertEqual(self.hits(world, "0,0,0,0"), [])

    def test_a_cone_may_be_wider_than_a_half_circle(self):
        world = self.world(A="5,0", B="-1,5", C="-5,1", D="0,0", E="-5,0")
        for angle, ids in {"90": "A D", "270": "A B D", "360": "A B C D E"}.items():
            self.assertEqual(
                self.found(world, "--cone", "0,0,10", "--toward", "1,0", "--angle", angle), ids)

    def test_hits_come_in_order_and_may_have_a_radius_and_a_k(self):
        world = self.world(A="6,0", B="2,0", C="4,1")
        self.assertEqual(self.hits(world, "0,0,8,0"), [("B", 0.25), ("A", 0.75)])
        self.assertEqual(self.hits(world, "0,0,8,0", "--radius", "1", "--k", "2"),
                         [("B", 0.125), ("C", 0.5)])

    def test_each_range_may_stand_on_an_entity(self):
        world = self.world(me="100,100", A="POINT (104 100)", B="100,95", C="4,0")
        self.assertEqual(self.hits(world, "0,0,8,0", "--around", "me"), [("A", 0.5)])
        self.assertEqual(self.found(world, "--cone", "0,0,9", "--toward", "0,-1", "--angle", "90",
                                    "--around", "me"), "B")
        self.assertEqual(self.found(world, "--polygon", DIAMOND, "--around", "me"), "A B")

    def test_each_range_works_in_a_volume(self):
        world = self.world("--3d", A="1,1,4", B="1,1,30")
        self.assertEqual(self.hits(world, "1,1,0,1,1,8"), [("A", 0.5)])
        self.assertEqual(self.found(world, "--cone", "1,1,9,50", "--toward", "0,0,1",
                                    "--angle", "10"), "B")
        self.assertEqual(self.found(world, "--polygon", DIAMOND, "--z", "0,5"), "A")

    def test_an_outline_is_printed_closed_until_a_move_makes_it_a_point(self):
        world = self.world(A="polygon((0 0,4 0,0 3))")
        self.assertEqual(self.json("get", world, "A")["entities"], [{
            "id": "A", "min_x": 0, "min_y": 0, "max_x": 4, "max_y": 3,
            "outline": "POLYGON ((0 0, 4 0, 0 3, 0 0))"}])
        self.assertIn("4 points", self.ok("get", world, "A"))
        self.ok("put", world, "A", "1,2")
        self.assertEqual(self.json("get", world, "A")["entities"], [{"id": "A", "x": 1, "y": 2}])

    def test_a_bad_range_or_outline_is_named(self):
        world = self.world()
        for words, cause in [
                (["put", world, "A", "POLYGON ((0 0, 1 1, 0 0))"], "ring 0: it has 2 points"),
                (["query", world, "--polygon", "POLYGON ((0 0, 1 nan, 2 0))"], "point 1: y is NaN"),
                (["query", world, "--cone", "0,0,1", "--toward", "0,0", "--angle", "9"],
                 "direction")]:
            run = self.nearfield(*words)
            self.assertEqual(run.returncode, 1)
            self.assertIn(cause, run.stderr)

    def test_overlaps_come_once_with_the_lower_id_first(self):
        world = self.world(D=HOLED, C="1,1", B="5,5", A="10,10,12,12")
        self.assertEqual(self.ok("overlaps", world, "--format", "json"),
                         '{"overlaps": [["A", "D"], ["C", "D"]]}\n')
        self.assertEqual(self.ok("overlaps", world, "--margin", "2", "--format", "csv"),
                         "id,other\nA,D\nB,D\nC,D\n")

    def test_neighbors_are_summed(self):
        world = self.world("--fields", "hp", D="50,50")
        for id, position, hp in ("A", "0,0", 1), ("B", "2,0", 2), ("C", "-4,0", 3):
            self.ok("put", world, id, position, "--set", f"hp={hp}")
        self.assertEqual(self.json("neighbors", world, "--radius", "4", "--sum", "hp,dx,hp/d2"), {
            "sums": {"A": {"count": 2, "hp": 5, "dx": -2, "hp/d2": 2 / 4 + 3 / 16},
                     "B": {"count": 1, "hp": 1, "dx": -2, "hp/d2": 1 / 4},
                     "C": {"count": 1, "hp": 1, "dx": 4, "hp/d2": 1 / 16},
                     "D": {"count": 0, "hp": 0, "dx": 0, "hp/d2": 0}}})

    def test_a_watched_range_follows_an_outline_as_it_changes(self):
        for range in (["--segment", "-9,1,9,1", "--k", "1"], ["--polygon", DIAMOND],
                      ["--cone", "-9,0,30", "--toward", "1,0", "--angle", "90"]):
            world = self.world(A=DIAMOND, far="99,99")
            watch = self.enterContext(subprocess.Popen(
                self.command("watch", world, *range), stdout=subprocess.PIPE,
                env=harness.environment({})))
            self.addCleanup(watch.kill)

            def next_event():
                event = json.loads(watch.stdout.readline())
                return event["event"], event.get("outline")

            self.assertEqual([next_event(), next_event()], [("enter", DIAMOND), ("synced", None)])
            for change, outline in [([DIAMOND, "--tags", "1"], DIAMOND), ([HOLED], HOLED),
                                    (["1,1"], None)]:
                self.ok("put", world, "A", *change)
                self.assertEqual(next_event(), ("move", outline))

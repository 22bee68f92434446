"""Answers found by brute force in public files, which are read from NEARFIELD_REAL_DATA."""

import json
import os
import pathlib
import random
import unittest

from command_line import FilesTest, lines

FOLDER = pathlib.Path(os.environ.get("NEARFIELD_REAL_DATA", ""))


@unittest.skipUnless(os.environ.get("NEARFIELD_REAL_DATA"), "NEARFIELD_REAL_DATA is not set")
class RealData(FilesTest):
    def worlds(self, name, variants, *flags, command="import"):
        """A world of the file as it is, and one of each variant that is made from its text."""
        path = FOLDER / name
        world = self.new_name()
        self.ok(command, world, path, *flags)
        yield world
        for variant in variants:
            world = self.new_name()
            self.ok(command, world, "-", *flags, file=variant(path.read_text(encoding="utf-8")))
            yield world

    def ids(self, world, *range):
        return [int(id) for id in self.ok("query", world, *range, "--format", "ids").split()]

    def count(self, world, *range):
        return int(self.ok("query", world, *range, "--count"))

    def campuses(self, until):
        def shuffled(text):
            rows = text.splitlines()
            random.Random(1).shuffle(rows)
            return "\n".join(rows)

        variants = [shuffled, lambda text: text.replace("\t", "  "),
                    lambda text: "Campus\n" + text.replace("\t", ";").replace(".", ",")]
        return self.worlds("ucy_students003.txt", variants, "--columns", "frame,id,x,y",
                           "--until", until, command="replay")

    def test_pedestrians_are_where_frame_1000_has_them(self):
        for world in self.campuses("1000"):
            self.assertEqual(len(self.ids_in(world)), 50)
            self.assertEqual(self.ids(world, "--box", "5,5,10,10"),
                             [45, 46, 47, 89, 90, 221, 227, 300, 318])

    def test_pedestrians_in_frame_2520_make_248_pairs_within_two_meters(self):
        for world in self.campuses("2520"):
            pairs = self.ok("neighbors", world, "--radius", "2", "--format", "csv")
            self.assertEqual(pairs.count("\n") - 1, 248)

    def test_towns_are_found_by_box_circle_and_nearest(self):
        variants = [
            lambda text: ("Towns\n\n" + text.replace(",", ";").replace(".", ",")).encode("utf-16"),
            lambda text: text.encode("windows-1252", errors="replace")]
        for world in self.worlds("world_cities_5000.csv", variants):
            self.assertEqual(self.count(world, "--box", "-inf,-inf,inf,inf"), 68_729)
            self.assertEqual(self.count(world, "--box", "-10,35,30,60"), 18_512)
            self.assertEqual(len(self.ids(world, "--box", "-10,35,30,60")), 18_512)
            self.assertEqual(self.count(world, "--circle", "139.7,35.7,1"), 475)
            self.assertEqual(self.ids(world, "--nearest", "-74,40.7", "--k", "4"),
                             [64000, 66874, 66875, 64249])

    GEOJSON_VARIANTS = [lambda text: lines(*json.loads(text)["features"]),
                        lambda text: json.dumps(json.loads(text), sort_keys=True).encode("utf-16")]

    def test_earthquakes_keep_their_string_ids(self):
        features = json.loads((FOLDER / "usgs_earthquakes.geojson").read_bytes())["features"]
        for world in self.worlds("usgs_earthquakes.geojson", self.GEOJSON_VARIANTS):
            self.assertEqual(self.ids_in(world), sorted(each["id"] for each in features))
            self.assertEqual(self.count(world, "--box", "-125,32,-114,42"), 1014)

    def test_land_becomes_boxes(self):
        for world in self.worlds("ne_50m_land.geojson", self.GEOJSON_VARIANTS):
            self.assertEqual(len(self.ids_in(world)), 1420)
            self.assertEqual(self.count(world, "--box", "129,31,146,46"), 28)

    def test_towns_survive_export_and_import(self):
        self.assertIn("imported 68729 entities", self.ok(
            "import", "towns", FOLDER / "world_cities_5000.csv", "--x", "lng", "--y", "lat"))
        exported = self.ok("export", "towns")
        self.assertIn("imported 68729 entities", self.ok("import", "copy", "-", file=exported))
        self.assertTrue(self.ok("export", "copy") == exported)

"""Answers found by brute force in public files, which are read from NEARFIELD_REAL_DATA."""

import collections
import csv
import datetime
import json
import os
import pathlib
import random
import re
import unittest

import harness
from command_line import FilesTest, lines
from nearfield.v1.neighbors_pb2 import NeighborsRequest

FOLDER = pathlib.Path(os.environ.get("NEARFIELD_REAL_DATA", ""))


@unittest.skipUnless(os.environ.get("NEARFIELD_REAL_DATA"), "NEARFIELD_REAL_DATA is not set")
class RealData(FilesTest):
    def succeed(self, *words, file=b""):
        """Some ships report twice in a second, which gets a warning."""
        run = self.nearfield(*words, file=file)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertRegex(run.stderr, "^(.* an earlier id; .*\n)?$")

    def worlds(self, name, variants, *flags, command="import"):
        """A world of the file as it is, and one of each variant that is made from its text."""
        path = FOLDER / name
        world = self.new_name()
        self.succeed(command, world, path, *flags)
        yield world
        for variant in variants:
            world = self.new_name()
            self.succeed(command, world, "-", *flags, file=variant(path.read_text("utf-8")))
            yield world

    def ids(self, world, *range):
        return [int(id) for id in self.ok("query", world, *range, "--format", "ids").split()]

    def count(self, world, *range):
        return int(self.ok("query", world, *range, "--count"))

    def pairs(self, world, radius):
        chunks = self.stub.Neighbors(NeighborsRequest(world=world, radius=radius), harness.PATIENCE)
        return sum(sum(chunk.counts) for chunk in chunks)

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
            self.assertEqual(self.pairs(world, 2), 248)

    def swarms(self, *flags):
        return self.worlds("mosquito_swarm.csv", [lambda text: text.replace(".", ",").upper()],
                           "--id", "object", "--x", "XSplined", "--y", "YSplined",
                           "--absent", "remove", "--until", "41.266", *flags, command="replay")

    def test_mosquitoes_have_fewer_neighbors_in_a_volume(self):
        for flags, pairs in (["--z", "ZSplined"], 20), (["--flat"], 26):
            for world in self.swarms(*flags):
                self.assertEqual((len(self.ids_in(world)), self.pairs(world, 0.15)), (14, pairs))

    def test_mosquitoes_make_10472_pairs_over_all_times(self):
        """In one world, where each time is moved far from the others."""
        with open(FOLDER / "mosquito_swarm.csv", encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter=";"))
        shifts = collections.defaultdict(lambda: 16 * len(shifts))
        file = "x;y;z\n" + "".join(
            f"{float(row['XSplined']) + shifts[row['time']]};{row['YSplined']};{row['ZSplined']}\n"
            for row in rows)
        world = self.new_name()
        self.ok("import", world, "-", file=file)
        self.assertEqual(self.pairs(world, 0.1005), 10_472)

    def harbors(self, *flags):
        def spelled(spelling):
            return lambda text: re.sub(r"(?m)^2020[^,]*", lambda found: format(
                datetime.datetime.fromisoformat(found[0]), spelling), text)

        variants = [spelled("%-m/%-d/%Y %-I:%M:%S %p"), lambda text: "Ships\n\n" + spelled(
            "%d/%m/%Y %H:%M:%S")(text).replace(",", ";").replace(".", ",").lower()]
        if not flags:
            variants.append(spelled("%s"))
        return self.worlds("ships_new_york.csv", variants, "--id", "MMSI", "--fields", "SOG",
                           *flags, command="replay")

    def test_ships_stay_where_they_last_reported(self):
        for world in self.harbors():
            self.assertEqual((len(self.ids_in(world)), self.pairs(world, 500)), (295, 1038))
            near = ["--circle", "-74.0445,40.6892,3000"]
            self.assertEqual(self.count(world, *near), 28)
            self.assertCountEqual(self.ids(world, *near, "--where", "SOG=5,inf"),
                                  [367782880, 896876500])

    def test_ships_until_half_past(self):
        for world in self.harbors("--until", "2020-06-30T00:30:00"):
            self.assertEqual((len(self.ids_in(world)), self.pairs(world, 500)), (284, 896))

    def test_towns_are_found_by_box_circle_and_nearest(self):
        variants = [
            lambda text: ("Towns\n\n" + text.replace(",", ";").replace(".", ",")).encode("utf-16"),
            lambda text: text.encode("windows-1252", errors="replace")]
        for world in self.worlds("world_cities_5000.csv", variants):
            self.assertEqual(self.count(world, "--box", "-inf,-inf,inf,inf"), 68_729)
            self.assertEqual(self.count(world, "--box", "-10,35,30,60"), 18_512)
            self.assertEqual(len(self.ids(world, "--box", "-10,35,30,60")), 18_512)
            self.assertEqual(self.count(world, "--circle", "10.75,59.91,50000"), 20)
            self.assertEqual(self.count(world, "--circle", "180,-17,900000"), 25)
            self.assertEqual(self.count(world, "--box", "170,-25,-170,-10"), 37)
            self.assertEqual(self.ids(world, "--nearest", "-74,40.7", "--k", "4"),
                             [64000, 66874, 66875, 64249])

    def test_towns_may_lie_flat(self):
        for world in self.worlds("world_cities_5000.csv", [], "--flat"):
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

    def test_land_becomes_outlines(self):
        for world in self.worlds("ne_50m_land.geojson", self.GEOJSON_VARIANTS):
            self.assertEqual(["outline" in each for each in self.entities(world)], [True] * 1420)
            self.assertEqual(self.count(world, "--box", "129,31,146,46"), 28)

    def test_a_place_is_in_its_own_country_alone(self):
        countries = {"28.2,-29.5": ["LSO"], "-30,55": [], "179,-16.7": ["FJI"],
                     "-179.9,-16.3": ["FJI"], "0,-16.5": [], "30,15": ["SDN"]}
        for flags in [], ["--flat"]:
            for world in self.worlds("ne_110m_countries.geojson", [], "--id", "ADM0_A3", *flags):
                for where, ids in countries.items():
                    found = self.ok("query", world, "--circle", where + ",0", "--format", "ids")
                    self.assertEqual(found.split(), ids)

    def test_countries_hold_their_towns(self):
        [towns] = self.worlds("world_cities_5000.csv", [])
        [countries] = self.worlds("ne_110m_countries.geojson", [], "--id", "ADM0_A3")
        outlines = {each["id"]: each["outline"] for each in self.entities(countries)}
        for country, count in {"ZAF": 543, "LSO": 23, "CHE": 362}.items():
            self.assertEqual(self.count(towns, "--polygon", outlines[country]), count)

    def test_countries_survive_export_and_import(self):
        [world] = self.worlds("ne_110m_countries.geojson", [], "--id", "ADM0_A3")
        for format in "csv", "tsv", "json", "jsonl", "geojson":
            copy = self.imported(self.ok("export", world, "--format", format))
            self.assertTrue(copy == self.entities(world), format)

    def test_towns_survive_export_and_import(self):
        self.assertIn("imported 68729 entities", self.ok(
            "import", "towns", FOLDER / "world_cities_5000.csv", "--x", "lng", "--y", "lat"))
        exported = self.ok("export", "towns")
        self.assertIn("imported 68729 entities", self.ok("import", "copy", "-", file=exported))
        self.assertTrue(self.ok("export", "copy") == exported)

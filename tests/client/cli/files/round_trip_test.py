"""What export prints, import reads back exactly. Worlds are filled and compared over gRPC."""

import csv
import io
import json
import random
import struct

import harness
from command_line import FilesTest
from nearfield.v1.reads_pb2 import ScanRequest

FORMATS = ["csv", "tsv", "json", "jsonl", "geojson"]
TEXTS = ["7", "007", "7.0", "'7", "'", "=1+1", "'=1", " =1", "-", "@a", "base64:", "base64:AA==",
         "a,b", "a;b", "a|b", '"', ' "a" ', "a\tb", "a\r\nb", "\0", "\x1a", "\ufeffid", "id",
         "# a", "```", "sep=;", "Total", "NaN", "null", "{}", "é\u00a0", "😀", "\u202e", "\\n"]
SPACES = ["SPACE_PLANE", "SPACE_VOLUME", "SPACE_EARTH"]
FIELDS = ["hp", "HP", "+1", "@a", "-b", 'a "b"; c', "a|b", "X", "Radius", "fields.hp", "altitude",
          "longitude", "type", "crs", "é\\", "f" * 64]
DOUBLES = [0.0, -0.0, 1.234, 5e-324, -2.2250738585072014e-308, 0.1, 1e15, -1e15, 1e-7, 100000.0]


class RoundTrip(FilesTest):
    def fill(self, ids, space="SPACE_PLANE", fields=(), balls=False):
        chance = random.Random(1)
        strings = isinstance(ids[0], str)
        world = self.create(space=space, fields=fields,
                            **({"id_type": "ID_TYPE_STRING"} if strings else {}))

        def double():
            return chance.choice([*DOUBLES, chance.uniform(-1e3, 1e3), chance.uniform(-1e15, 1e15)])

        def span(axis):
            if space != "SPACE_EARTH":
                return sorted([double(), 0.5])
            edge = 180.0 if axis == "x" else 90.0
            ends = [chance.choice([edge, -edge, -0.0, *(chance.uniform(-edge, edge),) * 3])
                    for _ in range(2)]
            return ends if axis == "x" else sorted(ends)

        def put(index, id):
            data = [b"", TEXTS[index // 3 % len(TEXTS)].encode(),
                    chance.randbytes(chance.choice([1, 2, 4096]))][index % 3]
            spans = {axis: span(axis) for axis in ("xyz" if space == "SPACE_VOLUME" else "xy")}
            columns = {axis: [low] for axis, (low, _) in spans.items()}
            if chance.random() < 0.4:
                columns.update({f"max_{axis}": [high] for axis, (_, high) in spans.items()})
            elif balls:
                columns.update(radius=[chance.choice([0, 1e15, 0.1])],
                               lifetime_seconds=[chance.choice([0, 86400.5])])
            return harness.put(
                **{"string_ids" if strings else "ids": [id]}, **columns,
                tags=[chance.choice([0, 1, 2**64 - 1])], data=data, data_lengths=[len(data)],
                ttl_seconds=[chance.choice([0, 1e9, 86400.25])],
                fields=[{"name": name, "values": [chance.choice([double(), -1.7e308])]}
                        for name in fields])

        self.update(world, *(put(index, id) for index, id in enumerate(ids)))
        return world

    def contents(self, world):
        """Every column, with doubles as their bits."""
        request = ScanRequest(world=world, order="ORDER_ID", columns={
            "position": True, "tags": True, "data": True, "ttl": True, "all_fields": True})
        return [{field.name: [struct.pack("d", each) for each in value]
                 if field.type == field.TYPE_DOUBLE else
                 [each.SerializeToString() for each in value] if field.name == "fields" else value
                 for field, value in chunk.entities.ListFields()}
                for chunk in self.stub.Scan(request, harness.PATIENCE)]

    def assertCopies(self, world, formats=FORMATS):
        for format in formats:
            with self.subTest(format):
                copy = self.new_name()
                self.ok("import", copy, "-", file=self.ok("export", world, "--format", format))
                self.assertEqual(self.info(copy).settings, self.info(world).settings)
                self.assertEqual(self.contents(copy), self.contents(world))

    def assertSurvives(self, ids, columns=(), **settings):
        world = self.fill(ids, **settings)
        self.assertLessEqual({"x", "y", "tags", "data", "ttl_seconds", *columns},
                             self.contents(world)[0].keys())
        self.assertCopies(world)

    def test_every_space_with_balls_lifetimes_and_fields(self):
        for space in SPACES:
            with self.subTest(space):
                self.assertSurvives(range(300), ["max_x", "radius", "lifetime_seconds", "fields"],
                                    space=space, fields=FIELDS, balls=True)

    def test_an_empty_world_keeps_its_space_and_fields(self):
        for space in SPACES:
            for fields in [], FIELDS:
                self.assertCopies(self.create(space=space, fields=fields),
                                  ["csv", "tsv", "json", "geojson"])

    def test_an_empty_world_keeps_its_string_ids_in_json(self):
        for space in SPACES:
            self.assertCopies(self.create(space=space, id_type="ID_TYPE_STRING"),
                              ["json", "geojson"])

    def test_what_query_and_get_print_of_the_earth_is_of_the_earth(self):
        world = self.create(space="SPACE_EARTH")
        self.ok("put", world, "1", "10,20")
        self.ok("put", world, "2", "170,0,-170,5")
        for words in ["get", world, "1", "2"], ["query", world, "--box", "-180,-90,180,90"]:
            self.assertAllGive(self.entities(world),
                               [self.ok(*words, "--format", each) for each in ("csv", "json")])

    def test_the_only_ball_may_come_after_many_chunks(self):
        world = self.create()
        for id in range(0, 3000, 500):
            self.update(world, harness.put(ids=range(id, id + 500), x=[1] * 500, y=[2] * 500,
                                           data=b"d" * 4000 * 500, data_lengths=[4000] * 500))
        self.assertEqual({line.count(",") for line in self.ok("export", world).splitlines()}, {9})
        self.ok("put", world, "2500", "1,2", "--radius", "3")
        rows = list(csv.DictReader(io.StringIO(self.ok("export", world))))
        self.assertEqual([(row["id"], row["radius"]) for row in rows],
                         [(str(id), "3" if id == 2500 else "") for id in range(3000)])

    def test_integer_ids(self):
        self.assertSurvives([*range(150), 2**53 + 1, 2**64 - 1])

    def test_string_ids(self):
        self.assertSurvives([*TEXTS, "x" * 128, *(f"e{number}" for number in range(100))])

    def test_string_ids_that_all_look_like_integers(self):
        self.assertSurvives([str(number) for number in range(20)])

    def test_json_has_the_entities_just_as_a_query_prints_them(self):
        world = self.fill(TEXTS)
        self.assertEqual(self.ok("export", world, "--format", "json"),
                         self.ok("query", world, "--box", "-inf,-inf,inf,inf", "--format", "json"))

    def test_an_empty_world(self):
        world = self.create()
        for format in ["csv", "tsv", "json", "geojson"]:
            self.assertEqual(self.imported(self.ok("export", world, "--format", format)), [])
        self.assertEqual(self.ok("export", world, "--format", "jsonl"), "")

    def test_no_text_becomes_a_formula(self):
        world = self.fill(TEXTS, fields=FIELDS)
        for format, separator in {"csv": ",", "tsv": "\t"}.items():
            text = io.StringIO(self.ok("export", world, "--format", format), newline="")
            rows = list(csv.DictReader(text, delimiter=separator))
            self.assertEqual(len(rows), len(TEXTS))
            for name in rows[0]:
                self.assertNotRegex(name, r"^\s*[=+\-@]")
            for row in rows:
                self.assertNotRegex(row["id"], r"^\s*[=+\-@]")
                self.assertNotRegex(row["data"], r"^\s*[=+\-@]")

    def test_geojson_is_what_other_programs_expect(self):
        world = self.create(space="SPACE_EARTH")
        self.ok("put", world, "1", "3,4", "--data", "hi")
        self.ok("put", world, "2", "0,1,2,3")
        self.ok("put", world, "3", "170,1,-170,3")
        self.assertEqual(json.loads(self.ok("export", world, "--format", "geojson")), {
            "type": "FeatureCollection", "features": [
                {"type": "Feature", "id": "1", "properties": {"data": "hi"},
                 "geometry": {"type": "Point", "coordinates": [3, 4]}},
                {"type": "Feature", "id": "2", "properties": {"entity_kind": "box"},
                 "geometry": {"type": "Polygon",
                              "coordinates": [[[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]]}},
                {"type": "Feature", "id": "3", "properties": {"entity_kind": "box"},
                 "geometry": {"type": "MultiPolygon", "coordinates": [
                     [[[170, 1], [180, 1], [180, 3], [170, 3], [170, 1]]],
                     [[[-180, 1], [-170, 1], [-170, 3], [-180, 3], [-180, 1]]]]}}]})

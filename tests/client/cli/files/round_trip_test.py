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
DOUBLES = [0.0, -0.0, 1.234, 5e-324, -2.2250738585072014e-308, 0.1, 1e15, -1e15, 1e-7, 100000.0]


class RoundTrip(FilesTest):
    def fill(self, ids):
        chance = random.Random(1)
        strings = isinstance(ids[0], str)
        world = self.create(id_type="ID_TYPE_STRING") if strings else self.create()

        def double():
            return chance.choice([*DOUBLES, chance.uniform(-1e3, 1e3), chance.uniform(-1e15, 1e15)])

        def put(index, id):
            (x, max_x), (y, max_y) = sorted([double(), 0.5]), sorted([double(), 0.5])
            data = [b"", TEXTS[index // 3 % len(TEXTS)].encode(),
                    chance.randbytes(chance.choice([1, 2, 4096]))][index % 3]
            return harness.put(
                **{"string_ids" if strings else "ids": [id]}, x=[x], y=[y],
                **({"max_x": [max_x], "max_y": [max_y]} if chance.random() < 0.4 else {}),
                tags=[chance.choice([0, 1, 2**64 - 1])], data=data, data_lengths=[len(data)],
                ttl_seconds=[chance.choice([0, 1e9, 86400.25])])

        self.update(world, *(put(index, id) for index, id in enumerate(ids)))
        return world

    def contents(self, world):
        """Every column, with doubles as their bits."""
        request = ScanRequest(world=world, order="ORDER_ID", columns={
            "position": True, "tags": True, "data": True, "ttl": True})
        return [{field.name: [struct.pack("d", each) for each in value]
                 if field.type == field.TYPE_DOUBLE else value
                 for field, value in chunk.entities.ListFields()}
                for chunk in self.stub.Scan(request, harness.PATIENCE)]

    def assertSurvives(self, ids):
        world = self.fill(ids)
        original = self.contents(world)
        self.assertLessEqual({"x", "y", "tags", "data", "ttl_seconds"}, original[0].keys())
        for format in FORMATS:
            with self.subTest(format):
                copy = self.new_name()
                self.ok("import", copy, "-", file=self.ok("export", world, "--format", format))
                self.assertEqual(self.contents(copy), original)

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
        world = self.fill(TEXTS)
        for format, separator in {"csv": ",", "tsv": "\t"}.items():
            text = io.StringIO(self.ok("export", world, "--format", format), newline="")
            rows = list(csv.DictReader(text, delimiter=separator))
            self.assertEqual(len(rows), len(TEXTS))
            for row in rows:
                self.assertNotRegex(row["id"], r"^\s*[=+\-@]")
                self.assertNotRegex(row["data"], r"^\s*[=+\-@]")

    def test_geojson_is_what_other_programs_expect(self):
        world = self.create()
        self.ok("put", world, "1", "3,4", "--data", "hi")
        self.ok("put", world, "2", "0,1,2,3")
        self.assertEqual(json.loads(self.ok("export", world, "--format", "geojson")), {
            "type": "FeatureCollection", "features": [
                {"type": "Feature", "id": "1", "properties": {"data": "hi"},
                 "geometry": {"type": "Point", "coordinates": [3, 4]}},
                {"type": "Feature", "id": "2", "properties": {},
                 "geometry": {"type": "Polygon",
                              "coordinates": [[[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]]}}]})

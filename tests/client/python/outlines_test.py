"""The forms that polygons take in Python, and what only its ranges and tables have."""

import json
import re
import types
import unittest
from random import Random

import numpy as np
from served import Served

from nearfield import (
    Batch, Client, InvalidArgumentError, Outline, Polygon, Segment, ServerLimits, Sum, TagFilter)

RING = [[0, 0], [4, 0], [0, 3], [0, 0]]
GEOJSON = {"type": "Polygon", "coordinates": [RING]}


class Forms(unittest.TestCase):
    def test_every_form_gives_the_same_outline(self):
        for form in (RING, RING[:3], [RING], [[RING]], np.array(RING), np.array([RING], "f4"),
                     GEOJSON, {"type": "Feature", "geometry": GEOJSON}, Outline(RING),
                     {"type": "MultiPolygon", "coordinates": [[[(*at, 7) for at in RING]]]},
                     types.SimpleNamespace(__geo_interface__=GEOJSON),
                     "polygon((0 0,4. 0,.0 +30e-1))", "POLYGON Z ((0 0 1, 4 0 1, 0 3 1))\n",
                     "MULTIPOLYGON ZM (((0 0 1 2, 4 0 1 2, 0 3 1 2, 0 0 1 2)))"):
            self.assertEqual(Outline(form).__geo_interface__, GEOJSON, form)

    def test_what_is_no_polygon_is_named(self):
        for form, phrase in (
                ([], "no parts"), ([[RING], []], "part 1 has no rings"), (7, "must be WKT"),
                ([RING, []], "ring 1: it has 0 points"), (np.array(RING).T, "an x and a y"),
                ([[0, 0], [1], [2, 2]], "an x and a y"), ([["0", "1"]] * 4, "numbers"),
                ([0, 0, 4, 0, 0, 3], "an x and a y"), ({"type": "Point"}, "'Point'"),
                ({"type": "Polygon"}, "coordinates"), ("POLYGON EMPTY", "EMPTY"),
                ("POLYGON ((0 0, 1 NaN, 2 2))", "point 1: y is NaN"),
                ("POLYGON ((0 0, 1e999 1, 2 2))", "x is inf"),
                ("POLYGON ((0 0 1 1, 2 2, 3 0))", "character 13")):
            with self.subTest(form), self.assertRaisesRegex(InvalidArgumentError, phrase):
                Outline(form)

    def test_mangled_wkt_is_refused_or_read_as_json_would_read_it(self):
        random, taken = Random(16), 0
        for _ in range(5000):
            text = list("MULTIPOLYGON (((0 0, 14 0, 0 -3.5, 0 0), (1 1, 2 1, 1 2)), "
                        "((7 7, 8 7, 7 8, 6 9)))")
            for _ in range(random.randint(1, 3)):
                at = random.randrange(len(text))
                text[at:at + random.randint(0, 2)] = random.choice([*"(), -.e19\0٣", "", "(" * 999])
            text = "".join(text)
            try:
                parts = Outline(text).parts
            except InvalidArgumentError:
                continue
            taken += 1
            points = re.sub(r"([^\s(),]+) +([^\s(),]+)",
                            lambda pair: str([float(pair[1]), float(pair[2])]),
                            text.strip().removeprefix("MULTIPOLYGON"))
            expected = json.loads(points.replace("(", "[").replace(")", "]"))
            self.assertEqual([[ring.tolist() for ring in part] for part in parts],
                             [[ring + ring[:1] * (ring[0] != ring[-1]) for ring in part]
                              for part in expected], text)
        self.assertGreater(taken, 200)


class Tables(Served):
    def test_a_table_of_mixed_shapes_goes_back_into_a_put(self):
        world, copy = map(self.client.create_world, ("zones", "copy"))
        world.update(Batch().put(1, 5, 5, radius=2))
        self.assertNotIn("outline", world.scan().to_dict())
        self.assertEqual((list(world.scan().outline), world.scan()[0].outline), ([None], None))
        with self.assertRaisesRegex(AttributeError, "not asked for"):
            world.scan(columns="position").outline
        world.update(Batch().put(2, outline=RING).put([3, 4], outline=GEOJSON))
        copy.update(Batch().put(**world.scan().to_dict()))
        self.assertEqual([(row.radius, row.outline) for row in copy.scan(order="id")],
                         [(2, None)] + 3 * [(0, Outline(RING))])

    def test_a_writer_takes_the_good_rows_of_a_call(self):
        world = self.client.create_world("zones")
        large = [(x, x % 2) for x in range(300)]
        with Client(self.server.address, limits=ServerLimits(max_request_size=4096)) as small:
            with small.world("zones").open_writer() as writer, self.assertRaisesRegex(
                    InvalidArgumentError, "row 1: .*max-request-size.*3 bad rows"):
                writer.put(range(5), outline=[RING, large, "POINT (1 1)", None, GEOJSON])
        self.assertEqual(world.scan(order="id").ids.tolist(), [0, 4])

    def test_one_value_stands_for_every_query(self):
        world = self.client.create_world("zones")
        world.update(Batch().put([1, 2], [0, 1], [0, 1], tags=[1, 2]))
        for ranges, filter, counts in (
                (Polygon(GEOJSON, around=[1, 2]), None, [1, 0]),
                (Polygon(GEOJSON), TagFilter([1, 3, 4]), [1, 2, 0]),
                (Polygon([RING, GEOJSON], around=1), None, [1, 1]),
                (Segment(0, 0, [2, 2], [0, 2], around=1), None, [0, 1]),
                (Polygon(GEOJSON, around=[]), None, []), (Polygon([]), None, []),
                (Segment(0, 0, [], []), None, [])):
            self.assertEqual(world.query_batch(ranges, filter=filter).counts.tolist(), counts)
        with self.assertRaisesRegex(InvalidArgumentError, 'weight of sum "a"'):
            world.neighbor_sums(1, {"a": Sum("dx", "cube")})

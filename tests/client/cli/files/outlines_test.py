"""Polygons in files become outlines."""

import json
import math

from command_line import FilesTest, box, collection, feature, lines, point

RING = [[1, 2], [5, 2], [3, 7], [1, 2]]
HOLE = [[2, 3], [3, 3], [3, 4], [2, 3]]
WKT = "POLYGON ((1 2, 5 2, 3 7, 1 2), (2 3, 3 3, 3 4, 2 3))"
OUTLINE = box(1, 1, 2, 5, 7, outline=WKT)


def polygon(*rings):
    return {"type": "Polygon", "coordinates": rings}


def circle(points):
    return [[math.cos(math.tau * i / points), math.sin(math.tau * i / points)]
            for i in range(points)]


class Outlines(FilesTest):
    def test_geojson_polygons_keep_their_holes(self):
        self.assertAllGive([OUTLINE], [
            collection(feature(polygon(RING, HOLE))),
            collection(feature(polygon(RING, HOLE), {"radius": 5})),
            collection(feature(polygon(RING[:3], HOLE[:3])), sort_keys=True),
            lines({"coordinates": [[RING, HOLE]], "type": "MultiPolygon"}),
            lines({"type": "GeometryCollection", "geometries": [polygon(RING, HOLE)]}),
        ], "--flat")

    def test_wkt_is_found_in_tables_and_json(self):
        self.assertAllGive([OUTLINE], [
            f'id,WKT\n1,"{WKT}"\n', f"geometry\tid\n{WKT.lower()}\t1\n", f'WKT,\n"{WKT}",\n',
            f"Geometry\n\nid;the_geom\n1;{WKT}\n", f'x,y,outline\n3,3,"{WKT}"\n',
            lines({"id": 1, "wkt": WKT}), lines({"geometry": WKT.replace(" (", "(")}),
            lines({"wkt": "MULTIPOLYGON Z (((1 2 9, 5 2 9, 3 7 9), (2 3 9, 3 3 9, 3 4 9)))"})])
        self.assertAllGive([OUTLINE], [f'x,y,border\n3,3,"{WKT}"\n'], "--outline", "border")
        self.assertAllGive([OUTLINE, point(2, 3, 4)], [f'wkt\n"{WKT}"\nPOINT (3 4)\n'])

    def test_a_strangers_column_is_no_outline(self):
        self.assertAllGive([point(1, 3, 4)], ["x,y,outline\n3,4,red\n", "x,y,shape\n3,4,disc\n",
                                              "Shape\nx,y\n3,4\n"])

    def test_a_line_is_said_to_become_its_bounding_box(self):
        file = lines({"type": "LineString", "coordinates": RING})
        self.assertIn("as their bounding boxes", self.ok("import", self.new_name(), "-", file=file))

    def test_a_bad_ring_is_a_bad_row(self):
        self.assertRefused({
            lines(polygon(RING, RING[:2])): "ring 1: it has 2 points",
            lines(polygon(*RING)): "must be an array of rings",
            lines(polygon([[0, 0], [1, 95], [2, 0]])): "the latitude is 95",
            lines(polygon(circle(200_000))): "has 200001 points",
            lines(polygon(circle(200_005))): "has 200005 points",
            'id,wkt\n1,"POLYGON ((0 0, 1 NaN, 2 0))"\n': 'column 2 ("wkt"): ring 0: point 1',
            'id,wkt\n1,"POLYGON ((0 0, 1 1, 2 0)"\n': "needs a comma or a ) at its end",
            'id,wkt\n1,"LINESTRING (0 0, 1 1)"\n': "needs POLYGON or MULTIPOLYGON"})

    def test_a_volume_holds_no_outlines(self):
        run = self.nearfield("import", self.create(space="SPACE_VOLUME"), "-",
                             file=lines({"wkt": WKT}))
        self.assertIn("holds no outlines", run.stderr)

    def test_outlines_and_boxes_survive_every_format(self):
        large = ", ".join(f"{x!r} {y!r}" for x, y in circle(199_999))
        for space, first in ("SPACE_PLANE", f"POLYGON (({large}))"), ("SPACE_EARTH", WKT):
            world = self.create(space=space)
            self.ok("import", world, "-", file=lines(*({"wkt": wkt} for wkt in [
                first, "POLYGON ((0 1, 2 1, 2 3, 0 3))", "POLYGON ((170 1, 190 1, 180 9))",
                "MULTIPOLYGON (((-0 5e-324, 0.1 1, 1 0)), ((-180 -90, 180 -90, 0 -80)))"])))
            self.ok("put", world, "5", "0,1,2,3")
            self.ok("put", world, "6", "0,1", "--radius", "2")
            original = self.ok("export", world, "--format", "json")
            self.assertEqual(["outline" in each for each in json.loads(original)["entities"]],
                             [True] * 4 + [False] * 2)
            for format in "csv", "tsv", "json", "jsonl", "geojson":
                with self.subTest(space=space, format=format):
                    copy = self.new_name()
                    self.ok("import", copy, "-", file=self.ok("export", world, "--format", format))
                    self.assertTrue(self.ok("export", copy, "--format", "json") == original)

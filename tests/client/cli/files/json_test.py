"""JSON Lines, arrays of objects and GeoJSON."""

import json

from command_line import FilesTest, box, collection, feature, lines, place, point

A, B = {"id": 1, "x": 1.5, "y": -2}, {"id": 2, "x": 30, "y": 4}
TWO = [point(1, 1.5, -2), point(2, 30, 4)]


def at(*coordinates):
    return {"type": "Point", "coordinates": coordinates}


class Objects(FilesTest):
    def test_objects_are_found_however_they_are_strung_together(self):
        self.assertAllGive(TWO, [
            lines(A, B),
            lines(A, B).replace("\n", "\r"),
            lines(A, B).replace("\n", ",\r\n \n"),
            lines(A, B).encode("utf-16"),
            "// walkers\n" + lines(A, B),
            "```json\n" + lines(A, B) + "```",
            json.dumps(A, indent=2) + json.dumps(B, indent=2),
            json.dumps([A, B]),
            json.dumps({"entities": [A, B], "count": 2}, indent=1),
        ])

    def test_columns_are_found_however_they_are_spelled(self):
        self.assertAllGive(TWO[:1], [
            '{"Lat": "-2", "LON": "1,5", "ID": "1"}',
            '{"id": 1.0, "pos": {"x": 15e-1, "y": -2}, "path": [{"x": 7, "y": 8}]}',
            '{"id": 1, "position": [1.5, -2, 9]}',
            '{"id": 1, "x": 1.5, "y": -2, "speed": NaN, "limit": -Infinity, "tags": null}',
            '{"id": 1, "x": 1.5, "y": -2, "features": [], "type": "Point", "geometry": {"w": 3}}',
            '{"id": 1, "x": 1.5, "y": -2, "features": [0.1, 0.2]}',
        ], "--flat")
        self.assertAllGive(TWO[:1], ['{"n": 1, "at": {"ll": [-2, 1.5]}}'],
                           "--id", "n", "--x", "at.ll.1", "--y", "at.ll.0")

    def test_any_array_may_hold_the_rows(self):
        self.assertAllGive(TWO, [
            json.dumps({"data": {"items": [A, B], "more": [A]}, "features": [A]}),
            lines({"data": {"items": [A]}}, {"n": 0, "data": {"items": []}},
                  {"data": {"items": [{**B, "data": None, "entities": [A]}]}}),
        ], "--rows", "data.items")
        self.assertAllGive(TWO, [json.dumps([{"rows": [{**A, "rows": [B]}]}, {"rows": [B]}])],
                           "--rows", "rows")
        self.assertRefused({json.dumps({"results": [A, B]}): "choose the objects with --rows"})
        self.assertRefused({json.dumps({**A, "results": [B]}): 'is called "result"; give --rows',
                            "x,y\n1,2\n": "read as a table"}, "--rows", "result")

    def test_an_object_with_both_a_position_and_a_list_of_entities_needs_a_flag(self):
        outer = {"id": 9, "x": 0, "y": 0}
        for name in "results", "features":
            files = [json.dumps({**outer, name: [A, B]}, sort_keys=s) for s in (False, True)]
            self.assertRefused(dict.fromkeys(files, f'give --rows "{name}" for those, or --ignore'))
            self.assertAllGive(TWO, files, "--rows", name)
            self.assertAllGive([point(9, 0, 0)], files, "--ignore", name)
        self.assertRefused({lines(file): f'give --rows "{name}"' for name, file in [
            ("near", {**outer, "near": [{"location": {"lat": 1, "lon": 2}}] * 2}),
            ("near", {"location": {"lat": 5, "lon": 6}, "near": [A, B]}),
            ("near", {**outer, "near": [{**A, "lat": 1, "lon": 2}] * 2}),
            ("near", {**outer, "near": [feature(at(1, 2))] * 2}),
            ("reply.items", {**outer, "reply": {"items": [A, B]}}),
            ("entities", {"pos": [5, 6], "entities": [A]})]})
        self.assertAllGive([point(9, 0, 0)], [lines({**outer, "Near": [A, B]})], "--ignore", "near")
        self.assertAllGive([place(1, 1.5, -2)], [
            lines({"type": "FeatureCollection", **outer, "features": [feature(at(1.5, -2))]})])
        self.assertRefused({lines({**A, "features": [{"wifi": True}]}): '--ignore "features"'})
        self.assertAllGive(TWO, [lines({**A, "path": [A, B]}, {**B, "path": [A, B]})])
        self.assertAllGive(TWO[:1], [lines({**A, "bag": [{"coins": 3}, {"keys": 1}]})])

    def test_ids_and_text_stay_as_written(self):
        self.assertEqual(self.imported(lines({**A, "id": 2**64 - 1, "tags": 2**63 + 1})),
                         [point(2**64 - 1, 1.5, -2, tags=str(2**63 + 1))])
        file = lines({**A, "id": "007", "data": "base64:AA=="}, {**B, "id": 2**64, "data": "'=1"})
        self.assertEqual(self.imported(file),
                         [point("007", 1.5, -2, data="base64:AA=="),
                          point(2**64, 30, 4, data="'=1")])

    def test_a_member_that_is_left_out_keeps_its_value_and_null_clears_it(self):
        world = self.new_name()
        self.ok("import", world, "-", file=lines({**A, "tags": 5}, {**B, "tags": 5}))
        self.ok("import", world, "-", "--tags", "kind", file=lines(A, {**B, "kind": None}))
        self.assertEqual(self.entities(world), [point(1, 1.5, -2, tags="5"), point(2, 30, 4)])
        self.assertRefused({lines(A, B): 'no row has the column "kind"'}, "--tags", "kind")

    def test_a_fault_is_named_by_line_and_character(self):
        self.assertRefused({
            lines(A) + '{"é": 1, "x": "far", "y": 2}': 'line 2, column 15 ("x"): "far" is not',
            '{"x": 1,\n "y":  NaN}': 'line 2, column 8 ("y"): the value is null, NaN or empty',
            '{"x": [1], "y": 2}': 'line 1, column 7 ("x"): the value is an object or an array',
            '{"x": 1e999, "y": 2}': "line 1, column 7: the number is too large",
            '{"x": 2e308, "y": 2}': 'line 1, column 7 ("x"): "2e308" is too large',
            '{"x": 1, "y": 2,}': "line 1, column 17: this is not JSON",
            "{'x': 1, 'y': 2}": "double quotes",
            '[{"x": 1, "y": 2},\n': "ends too soon",
            lines({"entities": [None, A]}): "line 1, column 14: an entity must be an object",
            "[[1, 2]]": "line 1, column 2: an entity must be an object",
            '{"a": 1}': 'no x and y among the columns "a"; name them with --x and --y',
            lines(A, {"x": 1, "y": 2}): "line 2, column 1: some rows have an id",
            b'{"id": "caf\xe9", "x": 1, "y": 2}': "--encoding",
            '{"x": 1, "y": 2, "data": "\\udc00"}': "half of a surrogate pair",
            '{"a":' * 100_000: "nested too deeply",
        })

    def test_frames_replay_in_order(self):
        file = lines({**A, "frame": 10}, {**B, "frame": 9}, {**B, "frame": 11})
        self.assertEqual(self.imported(file, "--until", "10", command="replay"), TWO[:1])


class GeoJson(FilesTest):
    def test_a_shape_that_is_no_polygon_becomes_its_bounding_box(self):
        ring = [[1, 2], [5, 2, 99], [3, 7], [1, 2]]
        geometries = [
            {"type": "MultiPoint", "coordinates": ring},
            {"type": "LineString", "coordinates": ring, "bbox": [0, 0, 9, 9]},
            {"type": "MultiLineString", "coordinates": [ring[:2], [], ring[2:]]},
            {"type": "GeometryCollection", "geometries": [
                {"type": "Polygon", "coordinates": [ring]}, at(2, 3)]},
            {"type": "GeometryCollection", "geometries": [
                at(1, 7), {"type": "GeometryCollection", "geometries": [at(5, 2)]}]},
        ]
        expected = [box(number + 1, 1, 2, 5, 7) for number in range(len(geometries))]
        self.assertAllGive(expected, [collection(*map(feature, geometries)), lines(*geometries)],
                           "--flat")

    def test_features_are_found_however_they_are_strung_together(self):
        features = [feature(at(1.5, -2, None), id=1), feature(at(30, 4, 1e300), id="2")]
        self.assertAllGive(TWO, [
            collection(*features),
            collection(*features, indent=2, sort_keys=True).encode("utf-8-sig"),
            collection(features[0]) + "\n" + collection() + collection(features[1], indent=1),
            json.dumps(features),
            lines(*features),
            "".join("\x1e" + lines(each) for each in features),
        ], "--flat")
        self.assertAllGive([], [collection(), "[]", '{"entities": []}'])

    def test_properties_are_columns_but_the_features_id_and_geometry_come_first(self):
        properties = {"id": 8, "name": "Oslo", "tags": 3, "lon": 6, "lat": 7, "x": 9,
                      "type": "city", "coordinates": [50, 50], "geometry": at(60, 60)}
        with_id = collection(feature(at(1, 2), properties, id=5))
        self.assertEqual(self.imported(with_id), [place(5, 1, 2, tags="3")])
        self.assertAllGive([place(8, 1, 2, tags="3")], [
            collection(feature(at(1, 2), properties)),
            collection(feature(at(1, 2), properties, id=None))])
        self.assertEqual(self.imported(with_id, "--id", "properties.id", "--data", "type"),
                         [place(8, 1, 2, tags="3", data="city")])
        self.assertEqual(self.imported(with_id, "--id", "name", "--x", "lon", "--y", "lat"),
                         [place("Oslo", 6, 7, tags="3")])

    def test_a_bad_geometry_is_a_bad_row(self):
        causes = [
            (None, "the geometry is missing"),
            (at(), "has no coordinates"),
            (at(1), "a position must be"),
            (at(1, [2, 3]), "a position must be"),
            (at([1, 2], 3, 4), "a position must be"),
            (at(1, None), "the coordinate is null"),
            (at(1, "n/a"), '"n/a" is not a finite number'),
            (at({"x": 1}, 2), "is not a finite number"),
            (at(1, -2e15), "out of range"),
            ({"type": "Circle", "coordinates": [1, 2], "radius": 3}, '"Circle" is no GeoJSON'),
        ]
        self.assertRefused({collection(feature(bad)): cause for bad, cause in causes})
        world = self.new_name()
        file = collection(*(feature(bad) for bad, _ in causes), feature(at(1, 2)))
        self.assertIn("skipped 10",
                      self.nearfield("import", world, "-", "--skip-bad-rows", file=file).stdout)
        self.assertEqual(self.entities(world), [place(11, 1, 2)])

    def test_a_wrapping_world_refuses_shapes(self):
        world = self.new_name()
        self.ok("world", "create", world, "--bounds", "0,0,9,9", "--wrap")
        line = {"type": "LineString", "coordinates": [[1, 1], [2, 2]]}
        self.assertIn("only points", self.nearfield("import", world, "-", file=lines(line)).stderr)

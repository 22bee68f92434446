"""Segments, cones, polygons, outlines, overlaps and sums."""

import itertools
import math
from random import Random

from model import change, id_field, ids_field, move, put, remove
from scenario import Scenario, ids_of
from shapes import closed, first_touch, in_cone, in_polygon, saw, square, wkt

FRAME = [[square(0, 0, 9), square(3, 3, 3)], [square(20, 0, 1)]]
TRIANGLE = [[[[0, 0], [4, 0], [0, 3]]]]
SMALL = ["--in-memory", "--max-request-size", "4096"]


def put_outlines(ids, polygons, **fields):
    return change("put", ids, outlines=polygons, **fields)


def outlines_of(rows):
    return [row.get("outline") for row in rows]


class Scene:
    """Points, or balls, on whole numbers, so that many lie on edges and corners."""

    def __init__(self, test, axes, radii=(0,), id_type="int"):
        self.random, self.axes = Random(16), axes
        ids = [f"e{id:02}" if id_type == "string" else id for id in range(80)]
        self.places = {id: self.point() for id in ids}
        self.radii = {id: self.random.choice(radii) for id in ids}
        self.mass = {id: self.random.randint(1, 9) for id in ids}
        self.world = test.create(space="volume" if axes == 3 else "plane", id_type=id_type,
                                 fields=["mass"])
        self.world.apply(put(
            ids, **dict(zip("xyz", map(list, zip(*self.places.values())))),
            radius=list(self.radii.values()), tags=[1 + mass % 2 for mass in self.mass.values()],
            fields={"mass": list(self.mass.values())}))

    def point(self):
        return [self.random.randint(-6, 6) for _ in range(self.axes)]

    def segment(self):
        return {"segment": self.point(), "end": self.point(), "radius": self.random.randint(0, 2)}

    def cone(self):
        return {"cone": self.point(), "toward": [self.random.choice([-1, 2]), *self.point()[1:]],
                "radius": self.random.randint(0, 12),
                "angle_degrees": self.random.choice([60, 90, 180, 270, 360])}

    def polygon(self):
        def ring():
            return [self.point()[:2] for _ in range(5)]

        heights = {"heights": sorted(self.point()[:2])} if self.axes == 3 else {}
        return {"polygon": [[ring(), ring()], [ring()]][:self.random.randint(1, 2)]} | heights

    def others(self, range):
        """Where they are in the range's own coordinates."""
        center = range.get("string_id", int(range.get("id", -1)))
        origin = self.places.get(center, [0] * self.axes)
        return {id: [a - b for a, b in zip(place, origin)]
                for id, place in self.places.items() if id != center}

    def holds(self, range, id, place):
        if "segment" in range:
            reach = range["radius"] + self.radii[id]
            return first_touch(range["segment"], range["end"], place, reach) is not None
        if "cone" in range:
            return in_cone(range["cone"], range["toward"], range["radius"], range["angle_degrees"],
                           place)
        low, high = range.get("heights", (0, 0))
        return low <= sum(place[2:]) <= high and in_polygon(range["polygon"], place)

    def ids_in(self, range):
        return [str(id) for id, place in self.others(range).items() if self.holds(range, id, place)]


class Ranges(Scenario):
    def test_queries_batches_and_views_match_brute_force(self):
        for (axes, id_type), kind, on_entity in itertools.product(
                [(2, "int"), (3, "string")], ["segment", "cone", "polygon"], [False, True]):
            with self.subTest(kind, axes=axes, on_entity=on_entity):
                scene = Scene(self, axes, id_type=id_type)
                ranges = [getattr(scene, kind)() | (id_field(id) if on_entity else {})
                          for id in list(scene.places)[:8]]
                expected = list(map(scene.ids_in, ranges))
                self.assertTrue(any(expected))
                asked = {"columns": [], "order": "id"}
                answers = scene.world.query_batch(ranges=ranges, **asked)["answers"]
                self.assertEqual(list(map(ids_of, answers)), expected)
                views = scene.world.views(on_request=True)
                for view, range in enumerate(ranges):
                    self.assertEqual(ids_of(scene.world.query(range=range, **asked)["rows"]),
                                     expected[view])
                    views.put_view(view=str(view), range=range)
                views.catch_up()
                for view, ids in enumerate(expected):
                    self.assertEqual(ids_of(views.contents(view=str(view))["rows"]), ids)

    def test_hits_come_in_order_with_their_points_and_normals(self):
        for axes in 2, 3:
            scene = Scene(self, axes, radii=(1, 2))
            for _ in range(10):
                segment = scene.segment()
                start, end = segment["segment"], segment["end"]
                rows = scene.world.query(range=segment, columns=["fraction", "touch"])["rows"]
                self.assertCountEqual(ids_of(rows), scene.ids_in(segment))
                self.assertEqual(rows, sorted(rows, key=lambda r: (r["fraction"], int(r["id"]))))
                first = scene.world.query(range=segment | {"k": 2}, columns=["fraction", "touch"])
                self.assertEqual(first["rows"], rows[:2])
                for row in rows:
                    center, radius = scene.places[int(row["id"])], scene.radii[int(row["id"])]
                    reach = radius + segment["radius"]
                    fraction = first_touch(start, end, center, reach)
                    normal = [(a + fraction * (b - a) - c) / reach * (fraction > 0)
                              for a, b, c in zip(start, end, center)]
                    point = [c + radius * n for c, n in zip(center, normal)] if fraction else start
                    self.assertLess(math.dist([row["fraction"], *row["point"], *row["normal"]],
                                              [fraction, *point, *normal]), 1e-6)

    def test_a_view_of_the_first_hit_follows_its_entity(self):
        world = self.create()
        world.apply(put([1, 2, 3], x=[0, 5, 8]))
        views = world.views(on_request=True)
        views.put_view(view="1", range={"segment": [0, 0], "end": [9, 0], "id": "1"}, k=1)
        for x, ids in (0, ["2"]), (6, ["3"]), (9, []):
            world.apply(move([1], x, 0))
            views.catch_up()
            self.assertEqual(ids_of(views.contents(view="1")["rows"]), ids)

    def test_a_batch_of_polygons_is_split_by_their_size(self):
        self.start(*SMALL)
        world = self.create()
        world.apply(put(range(30), x=list(range(0, 30_000, 1000))))
        ranges = [{"polygon": saw(10 + 7 * id, 1000 * id)} for id in range(30)]
        self.assertEqual(world.query_batch(ranges=ranges, columns=[])["answers"],
                         [[{"id": str(id)}] for id in range(30)])


class Outlines(Scenario):
    def test_they_come_back_as_they_were_put(self):
        for space in "plane", "earth":
            world = self.create(space=space)
            world.apply(put_outlines([1, 2], [FRAME, wkt(TRIANGLE)]), put([3], 4, 4))
            rows = [{"id": "1", "box": [0, 0, 21, 9], "outline": closed(FRAME)},
                    {"id": "2", "box": [0, 0, 4, 3], "outline": closed(TRIANGLE)},
                    {"id": "3", "box": [4, 4, 4, 4]}]
            columns = ["position", "outline"]
            self.assertEqual(world.rows(columns), rows)
            self.assertEqual(world.get(**ids_field([3, 1]), columns=columns)["rows"], rows[::-2])
            # In the hole, and in the second part.
            for x, y, found in (4, 4, rows[2:]), (20.5, 0.5, rows[:1]):
                answer = world.query(range={"polygon": wkt([[square(x, y, 0.25)]])},
                                     columns=columns)
                self.assertEqual(answer["rows"], found)

    def test_a_move_makes_a_point_of_one_even_in_the_same_batch(self):
        world = self.create()
        steps = [put_outlines([1, 2, 3], 3 * [FRAME]), move([1], 7, 8), put([2], 1, 1),
                 put_outlines([2], [TRIANGLE]), change("set", [3], tags=1)]
        for apply in world.apply, world.writer().apply:
            apply(*steps)
            rows = world.rows(["position", "outline"])
            self.assertEqual(outlines_of(rows), [None, closed(TRIANGLE), closed(FRAME)])
            self.assertEqual(rows[0]["box"], [7, 8, 7, 8])

    def test_a_view_keeps_them_through_other_changes_and_a_crash(self):
        self.start()
        world = self.create()
        world.apply(put_outlines([2], [FRAME]), put([1]))
        views = world.views(["position", "outline", "tags"], on_request=True)
        views.put_view(view="1", range={"circle": [0, 0, 99]})
        frame, triangle = closed(FRAME), closed(TRIANGLE)

        def check(events, contents):
            rows = [event["row"] for round in views.catch_up() for event in round["events"]]
            self.assertEqual({row["id"]: row.get("outline") for row in rows}, events)
            self.assertEqual(outlines_of(views.contents(view="1")["rows"]), contents)

        check({"1": None, "2": frame}, [None, frame])
        for step, events, contents in (
                (change("set", [2], tags=1), {"2": frame}, [None, frame]),
                (put_outlines([1], [FRAME]), {"1": frame}, [frame, frame]),
                (put_outlines([2], [TRIANGLE]), {"2": triangle}, [frame, triangle]),
                (move([1], 1, 1), {"1": None}, [None, triangle])):
            world.apply(step)
            check(events, contents)
        self.server.kill()
        self.server.start()
        check({}, [None, triangle])
        world.apply(remove([2]))
        check({"2": triangle}, [None])

    def test_a_bad_polygon_is_refused_at_once_and_nothing_else_is_lost(self):
        world = self.create()
        writer = world.writer()
        bad = [([[[[0, 0], [1, 1], [0, 0]]]], "at least 3"),
               ([[[[0, 0], [1, "nan"], [2, 0]]]], "NaN"),
               (saw(200_000), "200000"),
               ("POLYGON ((0 0, 1 1, 2 0)", "WKT")]
        for id, (polygon, phrase) in enumerate(bad):
            with self.subTest(phrase):
                writer.send(put([id]))
                with self.assertFails("INVALID_ARGUMENT", phrase):
                    writer.send(put_outlines([99], [polygon]))
                with self.assertFails("INVALID_ARGUMENT", phrase):
                    world.query(range={"polygon": polygon}, columns=[])
        writer.close()
        self.assertEqual(world.ids(), ["0", "1", "2", "3"])

    def test_a_writer_outlives_an_outline_that_its_world_cannot_hold(self):
        for settings, polygon, phrase in (
                ({"space": "volume"}, TRIANGLE, "volume"),
                ({"bounds": [0, 0, 9, 9], "wrap": True}, TRIANGLE, "wrapping"),
                ({"space": "earth"}, [[square(0, 89, 2)]], "latitude")):
            writer = self.create(**settings).writer()
            with self.assertFails("INVALID_ARGUMENT", phrase):
                writer.send(put_outlines([1], [polygon]))
            writer.close()

    def test_a_writer_sizes_its_batches_by_them_even_when_the_limit_falls(self):
        self.start("--save-interval", "3600")
        world = self.create()
        polygons = [saw(3 + 5 * id) for id in range(40)]
        writer = world.writer()
        writer.apply(put_outlines(range(20), polygons[:20]))
        self.server.kill()
        self.server.command += SMALL[1:]
        self.server.start()
        writer.apply(put_outlines(range(20, 40), polygons[20:]))
        writer.close()
        self.assertSame(outlines_of(world.rows(["outline"])), list(map(closed, polygons)))

    def test_an_answer_in_which_only_some_chunks_have_one(self):
        world = self.create()
        large = saw(70_000)
        world.apply(put_outlines([0], [large]), put(range(1, 600), data=bytes(4096)),
                    put_outlines([600], [FRAME]))
        self.assertSame(outlines_of(world.rows(["outline", "data"])),
                        [closed(large), *[None] * 599, closed(FRAME)])


class Overlaps(Scenario):
    def test_pairs_match_brute_force(self):
        for axes, id_type in (2, "int"), (3, "string"):
            scene = Scene(self, axes, (0, 1, 2), id_type)
            places, radii, mass = scene.places, scene.radii, scene.mass
            for margin, sides, passes in (
                    (0, {}, lambda a, b: True),
                    (1, {"first_filter": {"any_tags": "2"},
                         "second_where": [{"field": "mass", "min": 6}]},
                     lambda a, b: mass[a] % 2 and mass[b] >= 6),
                    (2, {"second_filter": {"no_tags": "2"},
                         "first_where": [{"field": "mass", "max": 3}]},
                     lambda a, b: mass[a] <= 3 and not mass[b] % 2)):
                answer = scene.world.overlaps(margin=margin, **sides, columns=["fields"],
                                              order="id")
                self.assertSame(answer["pairs"], [
                    [{"id": str(id), "fields": {"mass": mass[id]}} for id in (a, b)]
                    for a, b in itertools.combinations(places, 2)
                    if math.dist(places[a], places[b]) <= radii[a] + radii[b] + margin
                    and (passes(a, b) or passes(b, a))])

    def test_who_is_in_which_zone(self):
        world = self.create()
        self.assertEqual(world.overlaps(columns=[])["pairs"], [])
        world.apply(put_outlines([9], [FRAME]), put([1, 2, 3], x=[1, 4, 21], y=[1, 4, 1]))
        zone = {"id": "9", "outline": closed(FRAME)}
        self.assertEqual(world.overlaps(columns=["outline"], order="id")["pairs"],
                         [[{"id": "1"}, zone], [{"id": "3"}, zone]])


class Sums(Scenario):
    def test_they_match_brute_force(self):
        for axes in 2, 3:
            scene = Scene(self, axes)
            last = f"d{'xyz'[axes - 1]}"
            sums = [{"of": "mass"}, {"of": "dx", "weight": "inverse"},
                    {"of": last, "weight": "inverse_square"}]
            asked = {"radius": 4, "subject_filter": {"any_tags": "2"}, "columns": [], "order": "id"}
            answer = scene.world.sums(sums=sums, **asked)
            self.assertEqual(ids_of(answer["subjects"]),
                             [str(id) for id, mass in scene.mass.items() if mass % 2])
            for subject, count, *values in zip(answer["subjects"], answer["counts"],
                                               *answer["sums"], strict=True):
                near = [(scene.mass[id], way, math.hypot(*way))
                        for id, way in scene.others(subject).items() if math.hypot(*way) <= 4]
                self.assertEqual(count, len(near))
                self.assertLess(math.dist(values, [
                    sum(mass for mass, _, _ in near), sum(way[0] / d for _, way, d in near if d),
                    sum(way[-1] / d**2 for _, way, d in near if d)]), 1e-9)
            counted = scene.world.sums(sums=[], **asked)
            self.assertEqual((counted["counts"], counted["sums"]), (answer["counts"], []))

    def test_an_answer_of_no_subjects_and_one_of_many_chunks(self):
        world = self.create(fields=["mass"])
        asked = {"radius": 1, "sums": 64 * [{"of": "mass"}], "columns": [], "order": "id"}
        self.assertEqual(world.sums(**asked)["sums"], 64 * [[]])
        ids = list(range(4000))
        world.apply(put(ids, x=[id // 2 * 9 for id in ids], fields={"mass": ids}))
        self.assertSame(world.sums(**asked)["sums"], 64 * [[id ^ 1 for id in ids]])

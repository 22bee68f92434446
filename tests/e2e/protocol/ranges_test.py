"""Outlines, the ranges and sums: the server's own refusals, its largest outline, and kill -9."""

import math
import struct
import tempfile
from random import Random

import harness
from harness import PATIENCE, Code, put
from nearfield.v1.entities_pb2 import Polygons
from nearfield.v1.neighbors_pb2 import NeighborsRequest
from nearfield.v1.queries_pb2 import QueryRequest
from nearfield.v1.reads_pb2 import GetRequest, ScanRequest
from nearfield.v1.views_pb2 import StreamViewsRequest

VOLUME, EARTH = ({"space": f"SPACE_{name}"} for name in ("VOLUME", "EARTH"))
TORUS = {"bounds": {"min_x": 0, "min_y": 0, "max_x": 9, "max_y": 9}, "wrap": True}
RING = [(0, 0), (4, 0), (0, 3)]
FRAME = [[[(-1, -2), (9, 0), (9, 9), (0, 9)], [(3, 3), (6, 3), (3, 6.5)]], [RING]]
COLUMNS = {"position": True, "outline": True, "tags": True}
EVERYWHERE = {"id": 1, "circle": {"radius": math.inf}}


def polygons(*rows):
    parts = [part for row in rows for part in row]
    rings = [ring for part in parts for ring in part]
    return Polygons(part_counts=map(len, rows), ring_counts=map(len, parts),
                    point_counts=map(len, rings), x=[x for ring in rings for x, _ in ring],
                    y=[y for ring in rings for _, y in ring])


def closed(parts):
    return [[ring + ring[:1] for ring in part] for part in parts]


def bits(number):
    return struct.unpack("<Q", struct.pack("<d", number))[0]


def hash_of(id, parts):
    """As docs/api.md defines it, for an outline with no tags or data."""
    flat = polygons(closed(parts))
    box = min(flat.x), min(flat.y), max(flat.x), max(flat.y)
    h = 0
    for word in (id, *map(bits, box), 0, 0, ord("O"), len(parts), *flat.ring_counts,
                 *flat.point_counts, *(bits(n) for point in zip(flat.x, flat.y) for n in point)):
        z = (h + word + 0x9e3779b97f4a7c15) % 2**64
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9 % 2**64
        z = (z ^ z >> 27) * 0x94d049bb133111eb % 2**64
        h = z ^ z >> 31
    return h


class Steps:
    def scan(self, world):
        return [chunk.entities for chunk in self.stub.Scan(
            ScanRequest(world=world, order="ORDER_ID"), PATIENCE)]

    def first_tick(self, world, shares):
        """Each share is the groups of one worker."""
        workers = [self.writer(world, f"w{index}", worker=True) for index in range(len(shares))]
        for worker, groups in zip(workers, shares):
            worker.send(sequence=1, groups=groups, commit_tick=1)
        return workers[0].until(lambda ack: ack.published.number == 1).published

    def rounds(self, world):
        """Each is asked for when it is taken, and is a list of its chunks."""
        views = self.stream(self.stub.StreamViews, StreamViewsRequest)
        views.send(world=world, options={"columns": COLUMNS, "on_request": True}, put=[EVERYWHERE])
        for number in range(1, 100):
            views.send(round_request=number)
            chunks = [next(views)]
            while not (chunks[-1].ends_round and chunks[-1].round_request == number):
                chunks.append(next(views))
            yield chunks


class Refusals(Steps, harness.ServerTest):
    def test_a_bad_outline_is_named_and_changes_nothing(self):
        for settings, ring, phrases in (
                ({}, RING[:2], ["row 1", "ring 0", "2 points", "at least 3"]),
                ({}, [*RING[:2], RING[0]], ["row 1", "2 points"]),
                ({}, [*RING, (1, math.nan)], ["row 1", "point 3", "y is NaN"]),
                (EARTH, [*RING, (1, 91)], ["row 1", "latitude"]),
                (VOLUME, RING, ["outline", "volume"]),
                (TORUS, RING, ["outline", "wrap"])):
            with self.subTest(phrases):
                world = self.create(**settings)
                z = {"z": [0]} if settings is VOLUME else {}
                self.update(world, put(ids=[1], x=[1], y=[1], **z))
                before = self.scan(world)
                groups = [put(ids=[1], x=[2], y=[2], **z),
                          put(ids=[2, 3], outlines=polygons([[RING]], [[ring]]))]
                with self.assertFails(Code.INVALID_ARGUMENT, *phrases):
                    self.update(world, *groups)
                with self.assertFails(Code.INVALID_ARGUMENT, *phrases):
                    list(self.updates(world=world, sequence=1, groups=groups))
                self.assertEqual(self.scan(world), before)

    def test_a_bad_range_is_named_in_a_query_and_in_a_view(self):
        segment = {"x": 0, "y": 0, "end_x": 1, "end_y": 1}
        cone = {"x": 0, "y": 0, "toward_x": 1, "toward_y": 0, "radius": 1, "angle_degrees": 90}
        for settings, kind, fields, phrase in (
                ({}, "segment", segment | {"end_y": math.nan}, "end_y is NaN"),
                ({}, "cone", cone | {"toward_x": 0}, "direction"),
                ({}, "cone", cone | {"angle_degrees": math.nan}, "angle_degrees is NaN"),
                ({}, "polygon", polygons([[RING[:2]]]), "at least 3"),
                ({}, "polygon", polygons([[[*RING, (math.nan, 0)]]]), "x is NaN"),
                (EARTH, "segment", segment, "Earth"),
                (EARTH, "cone", cone, "Earth"),
                (TORUS, "segment", segment | {"end_x": 9.5}, "length in x is 9.5")):
            with self.subTest(kind, phrase=phrase):
                world = self.create(**settings)
                if kind == "polygon":
                    batch, view = {"polygons": fields}, {"polygon": fields}
                else:
                    batch, view = {name: [value] for name, value in fields.items()}, fields
                with self.assertFails(Code.INVALID_ARGUMENT, "row 0", phrase):
                    self.stub.Query(QueryRequest(world=world, **{f"{kind}s": batch}), PATIENCE)
                views = self.stream(self.stub.StreamViews, StreamViewsRequest)
                views.send(world=world, put=[{"id": 1, kind: view}])
                refusal, = views.until(lambda chunk: chunk.refused).refused
                self.assertIn(phrase, refusal.message)


class Outlines(Steps, harness.ServerTest):
    def test_a_view_is_sent_one_only_when_it_enters_or_changes(self):
        world = self.create()
        rounds = self.rounds(world)
        for group, moves, sent in (
                (put(ids=[1], outlines=polygons(FRAME)), 0, [closed(FRAME)]),
                (put(ids=[1], tags=[1]), 1, []),
                (put(ids=[1], tags=[2], outlines=polygons(FRAME)), 1, []),
                (put(ids=[1], outlines=polygons(FRAME)), 0, []),
                (put(ids=[1], outlines=polygons(FRAME[:1])), 1, [closed(FRAME[:1])]),
                (put(ids=[1], x=[0], y=[0]), 1, [[]])):
            self.update(world, group)
            chunks = next(rounds)
            self.assertEqual(sum(len(chunk.moved.ids) for chunk in chunks), moves)
            self.assertEqual(
                [each for chunk in chunks
                 for each in (chunk.entered.outlines, chunk.moved.outlines, chunk.outlines)
                 if each.part_counts], list(map(polygons, sent)))

    def test_the_largest_fits_a_stock_client_and_one_more_point_is_refused(self):
        world = self.create()
        ring = [(x, x % 2) for x in range(199_998)] + [(0, -1)]
        largest = polygons(closed([[ring]]))
        self.assertEqual(len(largest.x), 200_000)
        # Two cannot share a message.
        for id in 1, 2:
            self.update(world, put(ids=[id], outlines=largest, data=bytes(4096)))
        for too_many in [[[*ring, (-1, -1)]]], closed([[[*ring, (-1, -1)]]]):
            with self.assertFails(Code.INVALID_ARGUMENT, "200001 points", "200000"):
                self.update(world, put(ids=[1], outlines=polygons(too_many)))

        query = QueryRequest(world=world, polygons={"polygons": polygons([[RING]])},
                             columns=COLUMNS)
        get = GetRequest(world=world, ids=[1, 2])
        for name, tables in (
                ("scan", self.scan(world)),
                ("get", [self.stub.Get(GetRequest(world=world, ids=[id]), PATIENCE).entities
                         for id in (1, 2)]),
                ("streamed get", [chunk.entities for chunk in self.stub.StreamGet(get, PATIENCE)]),
                ("query", [chunk.entities for chunk in self.stub.StreamQuery(query, PATIENCE)]),
                ("view", [chunk.entered for chunk in next(self.rounds(world))])):
            self.assertEqual([table.outlines == largest for table in tables if table.ids],
                             [True, True], name)

    def test_they_are_in_the_checksum(self):
        tick = self.first_tick(self.create(workers=1),
                               [[put(ids=[1, 2], outlines=polygons(FRAME, [[RING]]))]])
        self.assertEqual(tick.checksum, (hash_of(1, FRAME) + hash_of(2, [[RING]])) % 2**64)


class Sums(Steps, harness.ServerTest):
    def test_the_bits_are_the_same_for_any_workers_and_cell_size(self):
        random = Random(16)
        rows = [(id, random.uniform(0, 20), random.uniform(0, 20), random.lognormvariate(0, 9))
                for id in range(400)]
        sums = [{"of": "mass"}, {"of": "dx", "weight": "WEIGHT_INVERSE"},
                {"of": "mass", "weight": "WEIGHT_INVERSE_SQUARE"}]
        answers = []
        for workers, cell_size in (1, 1), (3, 1), (1, 16), (3, 16):
            world = self.create(workers=workers, cell_size=cell_size, fields=["mass"])
            shuffled = random.sample(rows, len(rows))
            shares = [zip(*shuffled[first::workers]) for first in range(workers)]
            self.first_tick(world, [
                [put(ids=ids, x=x, y=y, fields=[{"name": "mass", "values": mass}])]
                for ids, x, y, mass in shares])
            chunks = self.stub.Neighbors(
                NeighborsRequest(world=world, radius=5, sums={"sums": sums}), PATIENCE)
            columns = zip(*(chunk.sums for chunk in chunks if chunk.sums))
            answers.append([[bits(value) for part in parts for value in part.values]
                            for parts in columns])
        self.assertTrue(all(answer == answers[0] for answer in answers))

        for (id, *place, _), got in zip(rows, answers[0][0], strict=True):
            total = 0.0
            for other, *there, mass in rows:
                if other != id and math.dist(place, there) <= 5:
                    total += mass
            self.assertEqual(got, bits(total), id)


class Crashes(Steps, harness.OwnServerTest):
    def test_outlines_survive_and_so_does_their_end(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.start("--data-dir", folder)
        worlds = [self.create(), self.create(**EARTH)]
        ring, frame = closed([[RING]]), closed(FRAME)
        # The last list is who has the point (4, 4), which is in a hole of the frame.
        for groups, expected, holders in (
                ([put(ids=[1, 2, 3], outlines=polygons(FRAME, FRAME, [[RING]]))],
                 [frame, frame, ring], []),
                ([put(ids=[1], tags=[1]), put(ids=[2], x=[4], y=[4])], [frame, [], ring], [2]),
                ([put(ids=[2, 3], outlines=polygons([[RING]], FRAME))], [frame, ring, frame], [])):
            for world in worlds:
                self.update(world, *groups)
            self.server.process.kill()
            self.server.process.wait()
            self.start("--data-dir", folder)
            for world in worlds:
                table, = self.scan(world)
                self.assertEqual(table.outlines, polygons(*expected))
                answer = self.stub.Query(QueryRequest(
                    world=world, circles={"x": [4, 8], "y": [4, 8], "radius": [0]},
                    order="ORDER_ID"), PATIENCE)
                framed = [id for id, parts in enumerate(expected, 1) if parts is frame]
                self.assertEqual(answer.entities.ids, holders + framed)

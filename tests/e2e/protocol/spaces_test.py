"""Spaces, balls and fields: the server's own refusals, the widest rows, and kill -9."""

import math
import tempfile

import harness
from every_column import EveryColumn
from harness import MIB, PATIENCE, Code, long_ids, put
from nearfield.v1.neighbors_pb2 import NeighborsRequest
from nearfield.v1.queries_pb2 import QueryRequest
from nearfield.v1.reads_pb2 import GetRequest, ScanRequest
from nearfield.v1.views_pb2 import StreamViewsRequest
from nearfield.v1.worlds_pb2 import CreateWorldRequest, GetWorldRequest

PLANE, VOLUME, EARTH = ({"space": f"SPACE_{name}"} for name in ("PLANE", "VOLUME", "EARTH"))
SQUARE = {"min_x": 0, "min_y": 0, "max_x": 9, "max_y": 9}
NAN = math.nan


def hp(*values):
    return [{"name": "hp", "values": values}]


class Refusals(harness.ServerTest):
    def test_a_bad_put_names_its_row_and_cause_and_changes_nothing(self):
        flat, deep = {"x": [1, 1], "y": [1, 1]}, {"x": [1, 1], "y": [1, 1], "z": [1, 1]}
        box = {"max_x": [1, 2], "max_y": [1, 2]}
        for settings, columns, phrases in (
                (PLANE, deep, ["row 0", "is a plane, but got z"]),
                (EARTH, deep, ["row 0", "on the Earth, but got z"]),
                (VOLUME, flat, ["row 0", "is a volume, but got no z"]),
                (VOLUME, {"z": [1, 1]}, ["x has 0 values"]),
                (VOLUME, deep | {"z": [1]}, ["z has 1 value"]),
                (VOLUME, deep | box, ["max_z has 0 values"]),
                (VOLUME, deep | {"z": [1, NAN]}, ["row 1", "z is NaN"]),
                (VOLUME, deep | box | {"max_z": [1, 0]}, ["row 1", "max_z is 0"]),
                (EARTH, flat | {"y": [90, 91]}, ["row 1", "y is 91", "latitude", "swapped"]),
                (EARTH, flat | {"x": [360, -181]}, ["row 1", "x is -181", "longitude"]),
                (EARTH, flat | box | {"max_y": [90, 91]}, ["row 1", "max_y is 91"]),
                (PLANE, flat | {"radius": [0, -1]}, ["row 1", "radius is -1"]),
                (PLANE, {"radius": [0, NAN]}, ["row 1", "radius is NaN"]),
                (PLANE, flat | box | {"radius": [1, 1]}, ["row 1", "a box cannot have one"]),
                (PLANE, {"lifetime_seconds": [0, -1]}, ["row 1", "lifetime_seconds is -1"]),
                (PLANE, {"fields": hp(1, NAN)}, ["row 1", 'field "hp" is NaN']),
                (PLANE, {"fields": hp(1, math.inf)}, ["row 1", 'field "hp"', "finite"]),
                (PLANE, {"fields": hp(1)}, ['field "hp" has 1 value']),
                (PLANE, {"fields": 2 * hp(1, 2)}, ['field "hp"', "twice"]),
                (PLANE, {"fields": [{"name": "mana", "values": [1, 2]}]}, ['no field "mana"']),
                (PLANE, {"owners": ["ann", "ann"]}, ["owners"]),
                ({"bounds": SQUARE, "wrap_axes": "y"}, flat | box, ["row 1", "wrapping world"])):
            with self.subTest(phrases):
                world = self.create(**settings, fields=["hp"])
                good = deep if settings is VOLUME else flat
                self.update(world, put(ids=[1, 2], **good, fields=hp(5, 6)))
                before = list(self.stub.Scan(ScanRequest(world=world, order="ORDER_ID"), PATIENCE))
                groups = [put(ids=[1, 3], **good, fields=hp(7, 8)), put(ids=[1, 2], **columns)]
                with self.assertFails(Code.INVALID_ARGUMENT, *phrases):
                    self.update(world, *groups)
                with self.assertFails(Code.INVALID_ARGUMENT, *phrases):
                    list(self.updates(world=world, sequence=1, groups=groups))
                self.assertEqual(
                    list(self.stub.Scan(ScanRequest(world=world, order="ORDER_ID"), PATIENCE)),
                    before)

    def test_a_bad_query_names_its_row_and_cause(self):
        two = {"x": [0, 0], "y": [0, 0], "radius": [1]}
        boxes = {"min_x": [0], "min_y": [0], "max_x": [1], "max_y": [1]}
        for settings, fields, phrases in (
                (PLANE, {"circles": two | {"z": [0, 0]}}, ["is a plane, but got z"]),
                (PLANE, {"boxes": boxes | {"max_z": [1]}}, ["is a plane, but got max_z"]),
                (VOLUME, {"circles": two}, ["is a volume, but got no z"]),
                (VOLUME, {"boxes": boxes | {"min_z": [0]}}, ["got no max_z"]),
                (VOLUME, {"circles": two | {"z": [0]}}, ["z has 1 value"]),
                (VOLUME, {"circles": two | {"z": [0, NAN]}}, ["row 1", "z is NaN"]),
                (EARTH, {"circles": two | {"y": [0, 91]}}, ["row 1", "latitude", "swapped"]),
                (PLANE, {"circles": two, "columns": {"fields": ["mana"]}}, ['no field "mana"']),
                (PLANE, {"circles": two, "where": [{"field": "mana"}]}, ['no field "mana"']),
                (PLANE, {"circles": two, "where": [{"field": "hp", "max": [0, NAN]}]},
                 ["row 1", 'field "hp" is NaN']),
                (PLANE, {"circles": two, "where": [{"field": "hp", "min": [1, 2, 3]}]},
                 ["3 values for 2 queries"]),
                (PLANE, {"circles": two, "where": 65 * [{"field": "hp"}]}, ["at most 64"]),
                (PLANE, {"circles": two, "excluded": {"string_ids": ["bob"]}},
                 ["excluded", "integer ids"]),
                (PLANE, {"circles": two, "excluded": {"ids": [1]}, "excluded_counts": [1]},
                 ["excluded_counts"]),
                (PLANE, {"circles": two, "excluded": {"ids": [1]},
                         "excluded_counts": [2**32 - 1, 2]}, ["excluded_counts"])):
            with self.subTest(phrases), self.assertFails(Code.INVALID_ARGUMENT, *phrases):
                world = self.create(**settings, fields=["hp"])
                self.stub.Query(QueryRequest(world=world, **fields), PATIENCE)

    def test_bad_settings_create_nothing(self):
        for settings, phrase in (
                ({"space": 9}, "space is 9"),
                (EARTH | {"bounds": SQUARE, "wrap": True}, "Earth"),
                (VOLUME | {"bounds": SQUARE}, "min_z and max_z"),
                (VOLUME | {"bounds": SQUARE | {"min_z": 1, "max_z": 1}}, "min_z < max_z"),
                (VOLUME | {"bounds": SQUARE | {"min_z": 0, "max_z": NAN}}, "bounds"),
                ({"bounds": SQUARE | {"min_z": 0, "max_z": 1}}, "not a volume"),
                ({"bounds": SQUARE, "wrap_axes": "z"}, "no z"),
                ({"bounds": SQUARE, "wrap_axes": "x,y"}, "wrap_axes"),
                ({"bounds": SQUARE, "wrap_axes": "x", "wrap": True}, "wrap_axes"),
                ({"wrap_axes": "x"}, "needs bounds"),
                ({"fields": list("abcdefghijklmnopq")}, "at most 16"),
                ({"fields": ["hp", "hp"]}, "twice"),
                ({"fields": ["max_z"]}, "another column"),
                *(({"fields": [name]}, "not a field name")
                  for name in ("", "a,b", "a=b", " a", "a\n", "a" * 65))):
            with self.subTest(settings), self.assertFails(Code.INVALID_ARGUMENT, phrase):
                self.stub.CreateWorld(CreateWorldRequest(world="no", settings=settings), PATIENCE)
        with self.assertFails(Code.NOT_FOUND):
            self.stub.GetWorld(GetWorldRequest(world="no"), PATIENCE)


class WideRows(harness.ServerTest):
    """Every column, with the longest names. With no data, the new columns are most of a row."""

    FIELDS = [f"{number:064}" for number in range(16)]
    VIEWED = {"position": True, "tags": True, "data": True, "all_fields": True}
    STORED = VIEWED | {"ttl": True, "owner": True}
    MEASURED = STORED | {"distance": True, "offset": True}

    def each_world(self):
        for ids, data, sparse in ((long_ids(600), 4096, False), (range(14_000), 0, False),
                                  (range(14_000), 0, True)):
            strings = isinstance(ids[0], str)
            world = self.create(**VOLUME, fields=self.FIELDS,
                                id_type="ID_TYPE_STRING" if strings else "ID_TYPE_INT")
            named = {"string_ids" if strings else "ids": ids}
            owner = self.writer(world, "w" * 64)

            def place(z):
                owner.send(sequence=z + 1, groups=[self.rows(named, data, sparse, z)])
                owner.until(lambda ack: ack.applied == z + 1)

            place(0)
            yield world, named, len(ids), place

    def rows(self, named, data, sparse, z):
        """If `sparse`, a rare ball, box or lifetime widens all the rows of its chunk."""
        count = len(*named.values())
        rare = [[float(row % (997 if sparse else 3) == kind) for row in range(count)]
                for kind in range(3)]
        same = [z] * count
        return put(own=True, **named, x=range(count), y=same, z=same, max_x=range(count),
                   max_y=same, max_z=[z + box for box in rare[0]], radius=rare[1],
                   lifetime_seconds=[900 * each for each in rare[2]], ttl_seconds=[900] * count,
                   tags=[2**63 + z] * count, data=bytes([z]) * data * count,
                   fields=[{"name": name, "values": same} for name in self.FIELDS])

    def check(self, chunks, part, count):
        self.assertGreater(len(chunks), 1)
        self.assertLess(max(chunk.ByteSize() for chunk in chunks), MIB)
        tables = [getattr(chunk, part) for chunk in chunks]
        self.assertEqual([x for table in tables for x in table.x], list(range(count)))
        self.assertEqual(sum(len(field.values) for table in tables for field in table.fields),
                         count * len(self.FIELDS))

    def test_reads(self):
        for world, named, count, _ in self.each_world():
            everything = {"x": [0], "y": [0], "z": [0], "radius": [math.inf]}
            stored, measured = ({"world": world, "columns": columns, "order": "ORDER_ID"}
                                for columns in (self.STORED, self.MEASURED))
            for call, request in (
                    (self.stub.Scan, ScanRequest(**stored)),
                    (self.stub.StreamGet, GetRequest(world=world, columns=self.STORED, **named)),
                    (self.stub.StreamQuery, QueryRequest(**measured, circles=everything)),
                    (self.stub.Neighbors, NeighborsRequest(**measured, k=6))):
                with self.subTest(type(request).__name__, rows=count):
                    chunks = list(call(request, PATIENCE))
                    self.check(chunks, "entities", count)
                    self.assertEqual(sum(len(chunk.entities.owners) for chunk in chunks), count)

    def test_views(self):
        for world, _, count, place in self.each_world():
            views = self.stream(self.stub.StreamViews, StreamViewsRequest)
            views.send(world=world, options={"columns": self.VIEWED, "on_request": True},
                       put=[{"id": 1, "circle": {"z": 0, "radius": math.inf}}], round_request=1)
            self.check(round_of(views), "entered", count)
            place(1)
            views.send(round_request=2)
            self.check(round_of(views), "moved", count)


def round_of(views):
    chunks = [next(views)]
    while not chunks[-1].ends_round:
        chunks.append(next(views))
    return chunks


class Crashes(EveryColumn, harness.OwnServerTest):
    def crash(self):
        self.server.process.kill()
        self.server.process.wait()
        self.start("--data-dir", self.folder)

    def test_every_column_and_setting_survives(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        self.start("--data-dir", self.folder)
        self.fill()
        self.crash()
        self.check()
        self.change_one_column_at_a_time()
        self.start_a_lifetime()
        self.crash()
        self.check_that_the_lifetime_ends()
        self.check()

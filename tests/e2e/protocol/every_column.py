"""Worlds that use every setting of a space and every column, and must come back from a crash."""

import time

from harness import PATIENCE, put, wait_until
from nearfield.v1.queries_pb2 import QueryRequest
from nearfield.v1.reads_pb2 import ScanRequest
from nearfield.v1.updates_pb2 import StreamUpdatesRequest, UpdateRequest
from nearfield.v1.worlds_pb2 import CreateWorldRequest, GetWorldRequest, WorldSettings

FIELDS = [f"field {15 - number}" for number in range(16)]
COLUMNS = {"position": True, "ttl": True, "all_fields": True, "owner": True}
BALL = {"radius": 2.5, "lifetime_seconds": 900, FIELDS[0]: -1e300, FIELDS[15]: 0.1}

# For each world its settings, its entities' columns that are not 0, and a range with its answer.
WORLDS = {
    "volume": ({"space": "SPACE_VOLUME"},
               [{"x": 1, "y": 2, "z": 3} | BALL, {"z": -4, "max_x": 1, "max_y": 2, "max_z": 9}],
               {"x": [1], "y": [2], "z": [8], "radius": [2.5]}, [0, 1]),
    "tube": ({"space": "SPACE_VOLUME", "wrap_axes": "xz", "bounds": {
                 "min_x": 0, "min_y": 0, "min_z": -5, "max_x": 20, "max_y": 20, "max_z": 15}},
             [{"x": 1, "y": 2, "z": 14} | BALL, {"x": 1, "y": 19, "z": -4}],
             {"x": [19], "y": [1], "z": [-5], "radius": [3]}, [0]),
    "earth": ({"space": "SPACE_EARTH"},
              [{"x": -179.5, "y": 0.1} | BALL, {"x": 170, "y": -1, "max_x": -170, "max_y": 1}],
              {"x": [179.9], "y": [0], "radius": [70_000]}, [0, 1]),
}


def put_of(id, row, in_volume, **options):
    corner = dict.fromkeys("xyz" if in_volume else "xy", 0) if row.keys() & set("xyz") else {}
    return put(ids=[id], **options,
               **{name: [value] for name, value in (corner | row).items() if name not in FIELDS},
               fields=[{"name": name, "values": [row[name]]} for name in FIELDS if name in row])


def rows_in(entities):
    """Each entity's columns that are not 0, and that a point would not have."""
    columns = {field.name: values for field, values in entities.ListFields()
               if field.name not in ("ids", "fields")}
    columns |= {field.name: field.values for field in entities.fields}
    rows = [{name: values[row] for name, values in columns.items()}
            for row in range(len(entities.ids))]
    for row in rows:
        if all(row.get(f"max_{axis}") == row.get(axis) for axis in "xyz"):
            row.update(max_x=0, max_y=0, max_z=0)
    return [{name: value for name, value in row.items() if value} for row in rows]


class EveryColumn:
    """For a ServerTest whose `stub` is set. Each change is stored by a save of its own."""

    def fill(self):
        self.expected = {}
        for world, (settings, rows, _, _) in WORLDS.items():
            self.stub.CreateWorld(
                CreateWorldRequest(world=world, settings=settings | {"fields": FIELDS}), PATIENCE)
            self.expected[world] = [{} for _ in rows]
            for id, row in enumerate(rows):
                self.change(world, id, row)
            owner = self.stream(self.stub.StreamUpdates, StreamUpdatesRequest)
            owner.send(world=world, writer={"name": "ann"})
            owner.send(sequence=1, groups=[put(ids=[1], own=True)], store_now=True)
            owner.until(lambda ack: ack.stored == 1)
            self.expected[world][1]["owners"] = "ann"

    def change(self, world, id, row):
        group = put_of(id, row, WORLDS[world][0]["space"] == "SPACE_VOLUME")
        self.stub.Update(UpdateRequest(world=world, groups=[group]), PATIENCE)
        self.expected[world][id] |= row

    def change_one_column_at_a_time(self):
        for world in WORLDS:
            for row in ({"radius": 3}, {FIELDS[7]: 7}, {FIELDS[0]: 0}, {"lifetime_seconds": 800}):
                self.change(world, 0, row)

    def check(self):
        for world, (settings, _, circle, found) in WORLDS.items():
            info = self.stub.GetWorld(GetWorldRequest(world=world), PATIENCE).info
            self.assertEqual(info.settings,
                             WorldSettings(**settings, fields=FIELDS, id_type="ID_TYPE_INT"))
            chunk, = self.stub.Scan(ScanRequest(world=world, columns=COLUMNS, order="ORDER_ID"),
                                    PATIENCE)
            self.assertEqual(rows_in(chunk.entities),
                             [{name: value for name, value in row.items() if value}
                              for row in self.expected[world]], world)
            answer = self.stub.Query(QueryRequest(world=world, circles=circle, order="ORDER_ID"),
                                     PATIENCE)
            self.assertEqual(answer.entities.ids, found, world)

    def start_a_lifetime(self):
        self.born = time.monotonic()
        self.stub.Update(UpdateRequest(world="volume", groups=[
            put_of(7, {"x": 99, "lifetime_seconds": 3}, in_volume=True)]), PATIENCE)

    def check_that_the_lifetime_ends(self):
        """However often the entity moves, and not too soon."""
        move = UpdateRequest(world="volume", groups=[put_of(7, {"x": 98}, True, update_only=True)])
        wait_until(lambda: self.stub.Update(move, PATIENCE).outcome.absent.ids, "it has expired")
        self.assertGreater(time.monotonic() - self.born, 2.9)

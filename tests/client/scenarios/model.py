"""Changes in the drivers' JSON, and a world that answers by looking at every entity.

    model = Model()
    world.apply(model.apply(put([1, 2], x=[0, 5], y=[0, 5])))
    assert world.rows() == model.rows()

Coordinates are eighths, so that all arithmetic on them is exact, and edges and ties are common.
"""

import dataclasses
import math
import struct

from spaces import Flat, corners_of

# Ids that a double, a signed integer or a sort of UTF-16 would get wrong.
HARD_INTS = [0, 2**31, 2**32, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 2, 2**64 - 1]
HARD_STRINGS = ["007", "7", " 7", "1e3", "__proto__", "a\0b", 'a,"b"\n', "Z", "é", "e\u0301",
                "\ufeffmark", "\uff5e", "\U0001f41b", "x" * 127, "x" * 128, "é" * 64]
TAG_BITS = [1, 2, 2**53, 2**63]


def ids_field(ids):
    ids = list(ids)
    return {"string_ids": ids} if ids and isinstance(ids[0], str) else {"ids": list(map(str, ids))}


def ids_in(request):
    return request.get("string_ids") or list(map(int, request.get("ids", [])))


def id_field(id):
    return {"string_id": id} if isinstance(id, str) else {"id": str(id)}


def change(verb, ids, **fields):
    """A column may be given as one value for all the ids."""
    ids = list(ids)

    def column_of(given):
        return given if isinstance(given, list) else [given] * len(ids)

    for name in fields.keys() & {"x", "y", "z", "max_x", "max_y", "max_z", "radius", "tags", "data",
                                 "ttl_seconds", "lifetime_seconds", "priorities"}:
        written = {"tags": str, "priorities": str, "data": bytes.hex}.get(name)
        column = column_of(fields[name])
        fields[name] = list(map(written, column)) if written else column
    if "fields" in fields:
        fields["fields"] = {name: column_of(given) for name, given in fields["fields"].items()}
    return {"verb": verb} | ids_field(ids) | fields


def put(ids, x=0, y=0, **fields):
    return change("put", ids, x=x, y=y, **fields)


def move(ids, x, y, **fields):
    return change("move", ids, x=x, y=y, **fields)


def remove(ids, **fields):
    return change("remove", ids, **fields)


def eighths(random, low, high):
    return random.randint(int(8 * low), int(8 * high)) / 8


def random_tags(random):
    return sum(bit for bit in TAG_BITS if random.random() < 0.5)


def random_filter(random):
    return {name: str(sum(random.sample(TAG_BITS, random.choice([1, 2]))))
            for name in ("any_tags", "all_tags", "no_tags") if random.random() < 0.25}


def random_rows(random, verb, ids, boxes=False):
    """A change to places in a square of side 40, with tags and data for some changes only."""
    fields = {axis: [eighths(random, 0, 40) for _ in ids] for axis in "xy"}
    if boxes:
        fields |= {f"max_{axis}": [low + random.choice([0, 0.25, 3, 12]) for low in fields[axis]]
                   for axis in "xy"}
    if random.random() < 0.7:
        fields["tags"] = [random_tags(random) for _ in ids]
    if random.random() < 0.7:
        sizes = random.choice([[4], [0, 1, 9, 200]])
        fields["data"] = [random.randbytes(random.choice(sizes)) for _ in ids]
    return change(verb, ids, **fields)


def random_change(random, all_ids):
    ids = random.sample(all_ids, random.randint(1, min(30, len(all_ids))))
    verb = random.choice(["put", "put", "move", "move", "set", "remove"])
    if verb == "remove":
        return remove(ids)
    if verb == "set":
        return change("set", ids, tags=[random_tags(random) for _ in ids])
    return random_rows(random, verb, ids, boxes=random.random() < 0.2)


@dataclasses.dataclass
class Entity:
    id: int | str
    box: list
    fields: dict
    radius: float = 0
    tags: int = 0
    data: str = ""
    ttl_seconds: float = 0
    lifetime_seconds: float = 0
    owner: str = ""

    def passes(self, filter, where=()):
        any_tags, all_tags, no_tags = (
            int((filter or {}).get(f"{name}_tags", 0)) for name in ("any", "all", "no"))
        return bool((not any_tags or self.tags & any_tags)
                    and self.tags & all_tags == all_tags and not self.tags & no_tags
                    and all(each.get("min", -math.inf) <= self.fields[each["field"]]
                            <= each.get("max", math.inf) for each in where))

    def row(self, columns, way=None, field_names=()):
        fields = {name: value for name, value in self.fields.items()
                  if "fields" in columns or name in field_names}
        cells = {"position": {"box": self.box, "radius": self.radius},
                 "tags": {"tags": str(self.tags)}, "data": {"data": self.data},
                 "ttl": {"ttl_seconds": self.ttl_seconds,
                         "lifetime_seconds": self.lifetime_seconds},
                 "owner": {"owner": self.owner}}
        if way:
            cells |= {"distance": {"distance": way.distance}, "offset": {"offset": way.offset}}
        row = {"id": str(self.id), "fields": fields}
        for name in columns:
            row |= cells.get(name, {})
        return {name: value for name, value in row.items()
                if value or name not in ("radius", "lifetime_seconds", "fields")}

    def hash(self):
        def words_of(data):
            return [len(data), *(int.from_bytes(data[at:at + 8], "little")
                                 for at in range(0, len(data), 8))]

        def word_of(number):
            return struct.unpack("<Q", struct.pack("<d", number + 0.0))[0]

        low, high = corners_of(self.box)
        words = [*(words_of(self.id.encode()) if isinstance(self.id, str) else [self.id]),
                 *map(word_of, low[:2] + high[:2]), self.tags, *words_of(bytes.fromhex(self.data))]
        for tag, value in (*zip("zZ", low[2:] + high[2:]), ("r", self.radius),
                           *zip("0123456789abcdef", self.fields.values())):
            words += [ord(tag), word_of(value)] if value else []
        h = 0
        for word in words:
            z = (h + word + 0x9e3779b97f4a7c15) % 2**64
            z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9 % 2**64
            z = (z ^ z >> 27) * 0x94d049bb133111eb % 2**64
            h = z ^ z >> 31
        return h


class Model:
    def __init__(self, space=Flat(), fields=()):
        self.space, self.fields = space, fields
        self.entities = {}

    def apply(self, change):
        """Returns the change, to be given to a client too."""
        for row, id in enumerate(ids_in(change)):
            if change["verb"] == "remove":
                self.entities.pop(id, None)
            elif change["verb"] == "put" or id in self.entities:
                blank = Entity(id, [], dict.fromkeys(self.fields, 0))
                self._write(self.entities.setdefault(id, blank), change, row)
        return change

    def sorted(self, filter=None, where=()):
        # Python orders strings by code point, which is the order of their bytes in UTF-8.
        return [entity for _, entity in sorted(self.entities.items())
                if entity.passes(filter, where)]

    def rows(self, columns=("position", "tags", "data", "ttl"), filter=None, where=(),
             field_names=()):
        return [entity.row(columns, None, field_names) for entity in self.sorted(filter, where)]

    def checksum(self):
        return str(sum(entity.hash() for entity in self.entities.values()) % 2**64)

    def query(self, range, columns=(), filter=None, order="id", where=(), excluded=None,
              field_names=()):
        """The rows, or None around an unknown id."""
        id = int(range["id"]) if "id" in range else range.get("string_id")
        if id is not None and id not in self.entities:
            return None
        if "box" in range:
            center, reach = self.space.middle(range["box"]), self.space.reach(range["box"])
        else:
            center = (range["circle"][:-1] if "circle" in range
                      else range.get("nearest") or self.space.middle(self.entities[id].box))
            reach = range.get("box_around")
        radius = range["circle"][-1] if "circle" in range else range.get(
            "circle_around", range.get("max_distance", math.inf))

        found, left_out = [], {id, *ids_in(excluded or {})}
        for entity in self.sorted(filter, where):
            if entity.id in left_out or reach and not self.space.touches(center, reach, entity):
                continue
            way = self.space.way(center, entity)
            if way.distance <= radius:
                found.append((float(way.distance), entity.id, entity, way))
        found = sorted(found)[:range.get("k", range.get("nearest_around"))]
        if order == "id":
            found.sort(key=lambda match: match[1])
        return [entity.row(columns, way, field_names) for _, _, entity, way in found]

    def _write(self, entity, change, row):
        if "x" in change:
            axes = [axis for axis in "xyz" if axis in change]
            low, high = ([change.get(prefix + axis, change[axis])[row] for axis in axes]
                         for prefix in ("", "max_"))
            entity.box = self.space.stored(low) + self.space.stored(high)
            entity.radius *= low == high
        for name, read in (("radius", float), ("tags", int), ("data", str), ("ttl_seconds", float),
                           ("lifetime_seconds", float)):
            if name in change:
                setattr(entity, name, read(change[name][row]))
        if entity.radius:
            entity.box = 2 * self.space.middle(entity.box)
        entity.fields |= {name: values[row] for name, values in change.get("fields", {}).items()}

"""Changes in the drivers' JSON, and a world that answers by looking at every entity.

    model = Model()
    world.apply(model.apply(put([1, 2], x=[0, 5], y=[0, 5])))
    assert world.rows() == model.rows()

Coordinates are eighths, so that all arithmetic on them is exact, and edges and ties are common.
"""

import dataclasses
import math
import struct

# Ids that a double, a signed integer or a sort of UTF-16 would get wrong.
HARD_INTS = [0, 2**31, 2**32, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 2, 2**64 - 1]
HARD_STRINGS = ["007", "7", " 7", "1e3", "__proto__", "a\0b", 'a,"b"\n', "Z", "é", "e\u0301",
                "\ufeffmark", "\uff5e", "\U0001f41b", "x" * 127, "x" * 128, "é" * 64]
TAG_BITS = [1, 2, 2**53, 2**63]


def ids_field(ids):
    ids = list(ids)
    return {"string_ids": ids} if isinstance(ids[0], str) else {"ids": list(map(str, ids))}


def id_field(id):
    return {"string_id": id} if isinstance(id, str) else {"id": str(id)}


def change(verb, ids, **fields):
    """A column may be given as one value for all the ids."""
    ids = list(ids)
    for name in fields.keys() & {"x", "y", "max_x", "max_y", "tags", "data", "ttl_seconds",
                                 "priorities"}:
        column = fields[name] if isinstance(fields[name], list) else [fields[name]] * len(ids)
        written = {"tags": str, "priorities": str, "data": bytes.hex}.get(name)
        fields[name] = list(map(written, column)) if written else column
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
    tags: int = 0
    data: str = ""
    ttl_seconds: float = 0

    @property
    def middle(self):
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    def passes(self, filter):
        any_tags, all_tags, no_tags = (
            int((filter or {}).get(f"{name}_tags", 0)) for name in ("any", "all", "no"))
        return bool((not any_tags or self.tags & any_tags)
                    and self.tags & all_tags == all_tags and not self.tags & no_tags)

    def row(self, columns, offset=None):
        cells = {"position": ("box", self.box), "tags": ("tags", str(self.tags)),
                 "data": ("data", self.data), "ttl": ("ttl_seconds", self.ttl_seconds)}
        if offset:
            cells |= {"offset": ("offset", offset),
                      "distance": ("distance", length(offset))}
        return {"id": str(self.id)} | dict(cells[name] for name in columns if name in cells)

    def hash(self):
        def words_of(data):
            return [len(data), *(int.from_bytes(data[at:at + 8], "little")
                                 for at in range(0, len(data), 8))]

        h = 0
        for word in (*(words_of(self.id.encode()) if isinstance(self.id, str) else [self.id]),
                     *struct.unpack("<4Q", struct.pack("<4d", *(v + 0.0 for v in self.box))),
                     self.tags, *words_of(bytes.fromhex(self.data))):
            z = (h + word + 0x9e3779b97f4a7c15) % 2**64
            z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9 % 2**64
            z = (z ^ z >> 27) * 0x94d049bb133111eb % 2**64
            h = z ^ z >> 31
        return h


def length(offset):
    return math.sqrt(offset[0] * offset[0] + offset[1] * offset[1])


class Model:
    def __init__(self, side=None):
        """With `side` it wraps. An odd number of eighths leaves one shortest way round."""
        self.side = side
        self.entities = {}

    def apply(self, change):
        """Returns the change, to be given to a client too."""
        for row, id in enumerate(change.get("string_ids") or map(int, change["ids"])):
            if change["verb"] == "remove":
                self.entities.pop(id, None)
            elif change["verb"] == "put" or id in self.entities:
                self._write(self.entities.setdefault(id, Entity(id, [])), change, row)
        return change

    def sorted(self, filter=None):
        # Python orders strings by code point, which is the order of their bytes in UTF-8.
        return [entity for _, entity in sorted(self.entities.items()) if entity.passes(filter)]

    def rows(self, columns=("position", "tags", "data", "ttl"), filter=None):
        return [entity.row(columns) for entity in self.sorted(filter)]

    def checksum(self):
        return str(sum(entity.hash() for entity in self.entities.values()) % 2**64)

    def query(self, range, columns=(), filter=None, order="id"):
        """The rows, or None around an unknown id."""
        id = int(range["id"]) if "id" in range else range.get("string_id")
        if id is not None and id not in self.entities:
            return None
        if "box" in range:
            center = Entity(0, range["box"]).middle
            reach = [range["box"][2] - center[0], range["box"][3] - center[1]]
        else:
            fixed = range.get("circle") or range.get("nearest")
            center = fixed[:2] if fixed else self.entities[id].middle
            reach = range.get("box_around")
        radius = range["circle"][2] if "circle" in range else range.get(
            "circle_around", range.get("max_distance", math.inf))

        found = []
        for entity in self.sorted(filter):
            offset = [self._offset(center[axis], entity.box[axis], entity.box[axis + 2])
                      for axis in (0, 1)]
            inside = (abs(offset[0]) <= reach[0] and abs(offset[1]) <= reach[1] if reach
                      else length(offset) <= radius)
            if inside and entity.id != id:
                found.append((length(offset), entity.id, entity, offset))
        found = sorted(found)[:range.get("k", range.get("nearest_around"))]
        if order == "id":
            found.sort(key=lambda match: match[1])
        return [entity.row(columns, offset) for _, _, entity, offset in found]

    def _offset(self, center, low, high):
        offset = min(max(center, low), high) - center
        return math.remainder(offset, self.side) if self.side else offset

    def _write(self, entity, change, row):
        if "x" in change:
            corners = [change.get(name, change[name[-1]])[row]
                       for name in ("x", "y", "max_x", "max_y")]
            entity.box = [value % self.side for value in corners] if self.side else corners
        for name, read in (("tags", int), ("data", str), ("ttl_seconds", float)):
            if name in change:
                setattr(entity, name, read(change[name][row]))

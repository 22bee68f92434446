"""Every space, with balls, fields and excluded ids, against a look at every entity."""

from random import Random

from model import Model, change, eighths, id_field, ids_field, put, random_filter, remove
from queries_test import KINDS
from relay import Relay
from scenario import STORED, Scenario, ids_of, patiently
from spaces import About, Earth, Flat
from views_test import Watcher

FIELDS = ["hp", "top speed", "__proto__"]
COLUMNS = [*STORED, "fields", "distance", "offset"]


class Scene:
    """Random changes and ranges, in a space that a subclass gives."""

    settings = {}
    ids = list(range(1, 100))
    unknown_id = 2**63
    axes = "xy"
    boxes = True

    def setUp(self):
        super().setUp()
        self.random = Random(self.id())
        self.world = self.create(**self.settings, fields=FIELDS)
        self.model = Model(self.space, FIELDS)
        self.world.apply(self.model.apply(self.placed("put", self.ids)), *self.changes(12))

    def point(self):
        return [eighths(self.random, -2, 22) for _ in self.axes]

    def extent(self):
        return [eighths(self.random, 0, 7) for _ in self.axes]

    def length(self):
        return eighths(self.random, 0, 9)

    def high_corner(self, low):
        return [at + size for at, size in zip(low, self.extent())]

    def placed(self, verb, ids, boxes=False, **columns):
        lows = [self.point() for _ in ids]
        columns |= dict(zip(self.axes, map(list, zip(*lows))))
        if boxes:
            highs = [self.random.choice([low, self.high_corner(low)]) for low in lows]
            columns |= {f"max_{axis}": list(high) for axis, high in zip(self.axes, zip(*highs))}
        return change(verb, ids, **columns)

    def changes(self, count):
        return [self.model.apply(self.change()) for _ in range(count)]

    def change(self):
        random = self.random
        ids = random.sample(self.ids, random.choice([1, 1, 5, 20]))
        verb = random.choice(["put", "put", "move", "move", "set", "set", "remove"])
        if verb == "remove":
            return remove(ids[:3])
        boxes = self.boxes and verb != "set" and random.random() < 0.3
        columns = {"fields": {name: [random.randint(-2, 5) for _ in ids]
                              for name in random.sample(FIELDS, random.randint(0, 3))}}
        for name, values in (("radius", [0] if boxes else [0, self.length() / 4, self.length()]),
                             ("tags", [0, 1, 2**63 + 2]), ("lifetime_seconds", [0, 900])):
            if random.random() < 0.4:
                columns[name] = random.choices(values, k=len(ids))
        return change(verb, ids, **columns) if verb == "set" else self.placed(
            verb, ids, boxes, **columns)

    def range(self, kind):
        random, at, k = self.random, self.point(), self.random.randint(1, 9)
        limit = random.choice([{}, {"max_distance": self.length()}])
        center = id_field(random.choice(self.ids))
        return {"box": {"box": at + self.high_corner(at)},
                "circle": {"circle": [*at, self.length()]},
                "nearest": {"nearest": at, "k": k} | limit,
                "box_around": {"box_around": self.extent()} | center,
                "circle_around": {"circle_around": self.length()} | center,
                "nearest_around": {"nearest_around": k} | center | limit}[kind]

    def some_fields(self):
        return self.random.sample(FIELDS, self.random.choice([0, 1, 1, 2]))

    def where(self, fields=None):
        return [{"field": name} | {end: self.random.randint(*values)
                                   for end, values in (("min", (-2, 0)), ("max", (0, 4)))
                                   if self.random.random() < 0.7}
                for name in (self.some_fields() if fields is None else fields)]

    def excluded(self):
        return ids_field(self.random.sample([*self.ids, self.unknown_id],
                                            self.random.choice([0, 1, 3, 20])))

    def wanted(self, columns):
        columns = [name for name in columns if self.random.random() < 0.6]
        return {"columns": columns} | (
            {} if "fields" in columns else {"field_names": self.some_fields()})

    def views(self):
        views = {str(view): {"range": self.range(kind), "where": self.where(),
                             "excluded": self.excluded()}
                 for view, kind in enumerate(["box", "circle", "box_around", "circle_around"] * 2)}
        views["1"]["k"] = 4
        return views

    def check_batches(self, size):
        for kind in KINDS:
            ranges, fields = [self.range(kind) for _ in range(size)], self.some_fields() or FIELDS
            wheres = [self.where(fields) for _ in ranges]
            each = [self.excluded() for _ in ranges]
            for asked, filters in (
                    ({"wheres": wheres, "excluded_each": each}, zip(wheres, each)),
                    ({"where": wheres[0], "excluded": each[0]}, [(wheres[0], each[0])] * size)):
                answer = self.world.query_batch(ranges=ranges, **asked, columns=COLUMNS, order="id")
                self.assertSame(answer["answers"], [
                    self.model.query(range, COLUMNS, where=where, excluded=excluded) or []
                    for range, (where, excluded) in zip(ranges, filters)])


class InASpace(Scene):
    def test_single_queries(self):
        found = 0
        for kind in KINDS * 8:
            asked = {"range": self.range(kind), "filter": random_filter(self.random),
                     "where": self.where(), "excluded": self.excluded(), **self.wanted(COLUMNS),
                     "order": self.random.choice(["id", "distance"])}
            rows = self.world.query(**asked)["rows"]
            self.assertEqual(rows, self.model.query(**asked) or [], asked)
            found += len(rows)
        self.assertGreater(found, 20)

    def test_batches(self):
        self.check_batches(8)

    def test_neighbors(self):
        for reach, order in (({"radius": self.length()}, "id"), ({"k": 3}, "distance")):
            subjects, others = self.where(["hp"]), self.where(["top speed"])
            range = {"circle_around": reach.get("radius", 1e9), "k": reach.get("k")}
            answer = self.world.neighbors(**reach, order=order, columns=COLUMNS,
                                          subject_where=subjects, neighbor_where=others)
            self.assertSame(answer["neighborhoods"], [
                {"subject": entity.row(COLUMNS), "neighbors": self.model.query(
                    range | id_field(entity.id), COLUMNS, order=order, where=others)}
                for entity in self.model.sorted(where=subjects)])

    def test_a_writers_changes_in_scans_and_gets(self):
        writer = self.world.writer()
        for _ in range(6):
            writer.apply(*self.changes(15))
            self.assertSame(self.world.rows([*STORED, "fields"]),
                            self.model.rows([*STORED, "fields"]))
            wanted, where = self.wanted([*STORED, "fields"]), self.where()
            self.assertSame(self.world.rows(**wanted, where=where),
                            self.model.rows(**wanted, where=where))
            self.assertSame(self.world.get(**ids_field(sorted(self.ids)), **wanted)["rows"],
                            self.model.rows(**wanted))

    def test_views(self):
        watchers = [Watcher(self, self.world, self.model, self.ids, self.views(), **wanted)
                    for wanted in ({"columns": ["position", "tags", "fields"]},
                                   {"columns": [], "field_names": FIELDS[1:]})]
        for _ in range(8):
            for watcher in watchers:
                watcher.check()
            self.world.apply(*self.changes(3))


class Plane(InASpace, Scenario):
    settings = {"id_type": "string"}
    ids = [f"bug-{number}" for number in range(100)]
    unknown_id = "nobody"
    space = Flat()


class InAVolume(Scene):
    settings = {"space": "volume"}
    axes = "xyz"
    space = Flat()


class Volume(InASpace, InAVolume, Scenario):
    pass


class PlaneThatWrapsOnX(InASpace, Scenario):
    settings = {"bounds": [0, 0, 19.125, 5], "wrap_axes": "x"}
    boxes = False
    space = Flat(19.125)


class VolumeThatWrapsOnYAndZ(InASpace, Scenario):
    settings = {"space": "volume", "bounds": [0, 0, 0, 5, 19.125, 17.375], "wrap_axes": "yz"}
    axes = "xyz"
    boxes = False
    space = Flat(None, 19.125, 17.375)


class OnTheEarth(InASpace, Scenario):
    settings = {"space": "earth"}
    ids = list(range(1, 60))
    space = Earth()

    def degrees(self, low, high):
        return self.random.randint(1024 * low + 1, 1024 * high - 1) / 1024

    def point(self):
        """Beside the antimeridian, or the north pole."""
        if self.random.random() < 0.6:
            east = self.degrees(177, 183)
            return [self.random.choice([east, east - 360 * (east > 180)]), self.degrees(-43, -37)]
        return [self.degrees(-180, 180), self.degrees(86, 90)]

    def extent(self):
        return [self.degrees(0, 5), self.degrees(0, 3)]

    def length(self):
        return self.random.uniform(0, 400_000)

    def high_corner(self, low):
        east, north = super().high_corner(low)
        return self.space.stored([east, min(north, 90 - 1 / 1024)])

    def test_known_distances(self):
        world, quarter = self.create(space="earth"), 10_007_557.221
        world.apply(put([1, 2, 3, 4], x=[77, 90, 359, -180], y=[90, 0, 0, 0]))
        rows = world.query(range={"circle": [0, 0, "inf"]}, order="id",
                           columns=["position", "distance", "offset"])["rows"]
        self.assertEqual([row["box"][0] for row in rows[:3]], [77, 90, -1])
        self.assertEqual([row["distance"] for row in rows],
                         [About(quarter * part, 2e-3) for part in (1, 1, 1 / 90, 2)])
        self.assertEqual([row["offset"] for row in rows[:3]],
                         [[About(quarter * part, 2e-3) for part in offset]
                          for offset in ((0, 1), (1, 0), (-1 / 90, 0))])


class SmallLimits(InAVolume, Scenario):
    """Each request is cut to fit, by a client that has not been told the limits."""

    settings = {"space": "volume", "id_type": "string"}
    ids = [f"{number:0100}" for number in range(100)]
    unknown_id = "nobody"

    def setUp(self):
        super().setUp()
        self.start("--save-interval", "3600")
        self.world = self.create(**self.settings, fields=FIELDS)
        self.model = Model(self.space, FIELDS)
        self.writer = self.world.writer()
        self.writer.apply(self.model.apply(self.placed("put", self.ids)), *self.changes(40))
        self.server.kill()
        self.server.command += ["--max-request-size", "4096"]

    def test_unstored_changes_and_batches_of_queries(self):
        self.server.start()
        self.writer.apply(*self.changes(40))
        self.assertSame(patiently(lambda: self.world.rows([*STORED, "fields"])),
                        self.model.rows([*STORED, "fields"]))
        self.check_batches(25)

    def test_views(self):
        # With no server to send them to, they gather for one request.
        views = {view: fields | {"excluded": ids_field(self.random.sample(self.ids, 12))}
                 for view, fields in self.views().items()}
        watcher = Watcher(self, self.world, self.model, self.ids, views, ["position", "fields"])
        self.server.start()
        self.writer.apply(*self.changes(1))
        watcher.check()

    def test_a_view_or_a_query_that_no_request_can_hold(self):
        self.server.start()
        asked = {"range": self.range("circle"), "excluded": ids_field(self.ids)}
        with self.assertFails("RESOURCE_EXHAUSTED", "--max-request-size"):
            patiently(lambda: self.world.query(**asked, columns=[]))
        views = self.world.views(on_request=True)
        views.put_view(view="1", **asked)
        with self.assertFails("RESOURCE_EXHAUSTED", "--max-request-size"):
            views.catch_up()


class Interruptions(InAVolume, Scenario):
    def test_a_round_after_a_cut_has_what_changed_in_any_column(self):
        relay = self.enterContext(Relay(self.server.port))
        direct = self.elsewhere(self.world)
        self.connect(relay.address)
        self.addCleanup(self.connect)
        everything = {"9": {"range": {"circle": [0, 0, 0, 1000]}}}
        watcher = Watcher(self, self.world, self.model, self.ids, self.views() | everything,
                          ["position", "fields"])
        watcher.check()
        id = min(self.model.entities)
        for step in (put([id], z=1, radius=0), put([id], z=2), change("set", [id], radius=3),
                     change("set", [id], fields={"hp": 77}), put([id], z=2, max_x=0, max_y=0,
                                                                 max_z=3)):
            relay.refusing = True
            relay.cut()
            direct.apply(self.model.apply(step))
            relay.refusing = False
            watcher.check()
        self.assertIn(str(id), ids_of(watcher.views.contents(view="9")["rows"]))

"""Balls, fields, owners and lifetimes: how they change, how they come in chunks, and bad input."""

from random import Random

from model import Model, change, id_field, ids_field, move, put
from scenario import STORED, Scenario, World, wait_until

ALL = [*STORED, "fields", "owner"]
BOUNDS = [0, 0, 9, 9]


class Balls(Scenario):
    def test_changes_to_one_entity_apply_in_order(self):
        world = self.create()
        writer = world.writer()
        for steps, box, radius in (
                ([put([1], radius=2), move([1], 3, 4)], [3, 4, 3, 4], 2),
                ([put([2], max_x=1, max_y=1), put([1], 5, 6)], [5, 6, 5, 6], 2),
                ([move([1], 0, 0, max_x=2, max_y=4), move([1], 7, 8)], [7, 8, 7, 8], 0),
                ([move([1], 0, 0, max_x=2, max_y=4), change("set", [1], radius=3)],
                 [1, 2, 1, 2], 3),
                ([change("set", [1], radius=0), move([1], 1, 1)], [1, 1, 1, 1], 0)):
            writer.apply(*steps)
            row = world.rows(["position"])[0]
            self.assertEqual((row["box"], row.get("radius", 0)), (box, radius))

    def test_a_distance_is_to_the_surface(self):
        world = self.create(space="volume")
        world.apply(put([1, 2], x=[2, 0], y=[3, 0], z=[6, 1], radius=3.5))
        self.assertEqual(
            world.query(range={"circle": [0, 0, 0, 3.5]}, columns=["distance", "offset"],
                        order="distance")["rows"],
            [{"id": "2", "distance": 0, "offset": [0, 0, 0]},
             {"id": "1", "distance": 3.5, "offset": [1, 1.5, 3]}])


class Lifetimes(Scenario):
    def test_moves_restart_a_time_to_live_but_not_a_lifetime(self):
        world = self.create()
        writer = world.writer()
        writer.apply(put([1, 2], ttl_seconds=600, lifetime_seconds=[0.3, 0]))

        def one_is_left():
            writer.apply(move([1, 2], 1, 1))
            return world.ids() == ["2"]

        wait_until(one_is_left, "the lifetime is over")

    def test_a_later_lifetime_takes_the_place_of_the_first(self):
        world = self.create()
        world.apply(put([1, 2, 3], lifetime_seconds=[1, 1, 600]),
                    change("set", [1, 2], lifetime_seconds=[600, 0]),
                    change("set", [3], lifetime_seconds=1.01))
        wait_until(lambda: "3" not in world.ids(), "the short lifetime is over")
        self.assertEqual(world.rows(["ttl"]), [
            {"id": "1", "ttl_seconds": 0, "lifetime_seconds": 600}, {"id": "2", "ttl_seconds": 0}])


class Owners(Scenario):
    def test_as_a_column_and_as_a_filter(self):
        world = self.create(fields=["hp"])
        ann, bob = world.writer("ann"), world.writer("bob")
        ann.apply(put([1, 2, 3], own=True, fields={"hp": [1, 2, 3]}), put([4]),
                  change("hand_over", [2], to="bob"))
        rows = [{"id": str(id), "owner": owner}
                for id, owner in enumerate(["ann", "bob", "ann", ""], 1)]
        asked = {"columns": ["owner"], "order": "id"}
        self.assertEqual(world.rows(["owner"]), rows)
        self.assertEqual(world.get(**ids_field([4]), columns=["owner"])["rows"], rows[3:])
        self.assertEqual(world.query(range={"circle": [0, 0, 1]}, **asked)["rows"], rows)
        self.assertEqual(world.neighbors(radius=1, owner="bob", **asked)["neighborhoods"],
                         [{"subject": rows[1], "neighbors": [rows[0], *rows[2:]]}])
        self.assertEqual(world.ids(owner="ann"), ["1", "3"])
        self.assertEqual(world.ids(owner="ann", where=[{"field": "hp", "min": 2}]), ["3"])
        bob.apply(change("release", [2]))
        self.assertEqual(world.rows(ALL, owner="bob"), [])
        with self.assertFails("NOT_FOUND", "cy"):
            world.ids(owner="cy")
        with self.assertFails("INVALID_ARGUMENT"):
            world.views(["owner"]).catch_up()


class Chunks(Scenario):
    def test_each_has_only_the_columns_that_its_rows_need(self):
        fields, random, count = ["b", "a"], Random(3), 1100
        world, model = self.create(space="volume", fields=fields), Model(fields=fields)
        views, ids = world.views(["position", "data", "fields"], on_request=True), range(count)
        views.put_view(view="1", range={"circle": [0, 0, 0, "inf"]})
        # Over 4 MiB, with a ball, a lifetime and a box each in a chunk of its own.
        writer = world.writer("ann")
        writer.apply(*map(model.apply, [
            put(ids, x=list(ids), z=1, data=[random.randbytes(4096) for _ in ids],
                fields={"a": list(ids)}),
            change("set", [3], radius=0.5), change("set", [600], lifetime_seconds=900),
            put([count - 1], x=count, z=1, max_x=count, max_y=0, max_z=2),
            change("set", [700], own=True, fields={"b": -1})]))
        model.entities[700].owner = "ann"
        self.assertSame(world.rows(ALL), model.rows(ALL))
        self.assertSame(world.get(**ids_field(ids), columns=ALL)["rows"], model.rows(ALL))

        columns = [*ALL, "offset"]
        ranges = [{"circle": [x, 0, 0, radius]} for x, radius in ((-9, 1), (0, 2000), (7, 2))]
        answers = world.query_batch(ranges=ranges, columns=columns, order="id")["answers"]
        for rows, asked in zip(answers, ranges, strict=True):
            self.assertSame(rows, model.query(asked, columns))
        around, = world.neighbors(radius=2000, subject_where=[{"field": "b", "max": -1}],
                                  columns=columns, order="id")["neighborhoods"]
        self.assertSame(around["neighbors"],
                        model.query({"circle_around": 2000} | id_field(700), columns))

        for step in (change("set", [500], radius=2),
                     change("set", ids, data=[random.randbytes(4096) for _ in ids])):
            writer.apply(model.apply(step))
            views.catch_up()
            self.assertSame(views.contents(view="1")["rows"],
                            model.rows(["position", "data", "fields"]))


class BadInput(Scenario):
    def test_a_bad_row_is_named_and_a_writer_goes_on_without_it(self):
        volume, earth = {"space": "volume"}, {"space": "earth"}
        for settings, columns, phrases in (
                ({}, {"radius": [1, -1]}, ["radius is -1"]),
                ({}, {"radius": [1, "nan"]}, ["radius is NaN"]),
                ({}, {"radius": 1, "max_x": [0, 1], "max_y": 0}, ["radius", "box"]),
                ({}, {"lifetime_seconds": [0, -1]}, ["lifetime_seconds"]),
                ({}, {"fields": {"hp": [1, "nan"]}}, ["hp", "NaN"]),
                ({}, {"fields": {"hp": [1, "inf"]}}, ["hp", "finite"]),
                ({}, {"max_x": [1, -1], "max_y": 1}, ["max_x"]),
                (volume, {"z": [0, "nan"]}, ["z is NaN"]),
                (volume, {"z": 0, "max_x": 1, "max_y": 1, "max_z": [1, -1]}, ["max_z"]),
                (volume, {"z": 0, "max_x": 0, "max_y": 0, "max_z": [0, 1], "radius": 1}, ["box"]),
                (earth, {"y": [90, 91]}, ["latitude", "swapped"]),
                (earth, {"x": [360, 361]}, ["longitude"]),
                (earth, {"max_x": -1, "max_y": [1, -1]}, ["max_y"]),
                ({"bounds": BOUNDS, "wrap_axes": "x"}, {"max_x": 0, "max_y": [0, 1]}, ["box"])):
            with self.subTest(columns):
                world = self.create(**settings, fields=["hp"])
                with self.assertFails("INVALID_ARGUMENT", "row 1", *phrases):
                    world.apply(put([1, 2], **columns))
                self.assertEqual(world.ids(), [])
                writer = world.writer()
                with self.assertFails("INVALID_ARGUMENT", "row 1", *phrases):
                    writer.send(put([1, 2], **columns))
                writer.flush()
                self.assertEqual(world.ids(), ["1"])

    def test_columns_that_do_not_suit_the_world(self):
        for space, good, columns, phrases in (
                ("plane", {}, {"z": 1}, ["plane", "z"]),
                ("earth", {}, {"z": 1}, ["Earth", "z"]),
                ("volume", {"z": 1}, {}, ["volume", "no z"]),
                ("volume", {"z": 1}, {"z": 1, "max_x": 1, "max_y": 1}, ["max_z"]),
                ("plane", {}, {"fields": {"mana": 1}}, ['no field "mana"'])):
            with self.subTest(phrases):
                world = self.create(space=space, fields=["hp"])
                with self.assertFails("INVALID_ARGUMENT", *phrases):
                    world.apply(put([1], **good), put([2], **columns))
                writer = world.writer()
                with self.assertFails("INVALID_ARGUMENT", *phrases):
                    writer.send(put([2], **columns))
                writer.apply(put([3], **good))
                self.assertEqual(world.ids(), ["3"])

    def test_a_handle_that_has_not_asked_the_server(self):
        volume, plane = self.create(space="volume", fields=["hp"]), self.create()
        self.connect()
        volume.apply(put([1], z=1))
        volume.writer().apply(put([2], z=2, fields={"hp": 3}))
        self.assertEqual(volume.rows(["position", "fields"]), [
            {"id": "1", "box": [0, 0, 1] * 2, "fields": {"hp": 0}},
            {"id": "2", "box": [0, 0, 2] * 2, "fields": {"hp": 3}}])
        with self.assertFails("INVALID_ARGUMENT", "plane", "z"):
            plane.writer().apply(put([1], z=1))
        # It could be a box across the antimeridian, but must not cost a plane its writer.
        writer = plane.writer()
        with self.assertFails("INVALID_ARGUMENT", "row 1", "max_x"):
            writer.send(put([1, 2], x=5, max_x=[6, 4], max_y=1))
        writer.flush()
        self.assertEqual(plane.ids(), ["1"])

    def test_bad_reads(self):
        plane, volume, earth = (self.create(space=space, fields=["hp"])
                                for space in ("plane", "volume", "earth"))
        near = {"range": {"circle": [0, 0, 1]}}
        for world, asked, phrases in (
                (plane, {"range": {"circle": [0, 0, 0, 1]}}, ["plane", "z"]),
                (plane, {"range": {"box": [0, 0, 0, 1, 1, 1]}}, ["plane", "z"]),
                (volume, near, ["volume", "no z"]),
                (volume, {"range": {"box_around": [1, 1], "id": "1"}}, ["volume", "half_depth"]),
                (volume, {"range": {"circle": [0, 0, "nan", 1]}}, ["z is NaN"]),
                (earth, {"range": {"circle": [0, 91, 1]}}, ["latitude"]),
                (plane, near | {"where": [{"field": "mana"}]}, ['no field "mana"']),
                (plane, near | {"where": [{"field": "hp", "min": "nan"}]}, ["hp", "NaN"]),
                (plane, near | {"where": [{"field": "hp", "min": 2, "max": 1}]}, ["hp", "min"])):
            with self.subTest(asked):
                with self.assertFails("INVALID_ARGUMENT", *phrases):
                    world.query(**asked, columns=[])
                views = world.views(on_request=True)
                views.put_view(view="1", **asked)
                self.assertEqual([each["code"] for round in views.catch_up()
                                  for each in round["refused"]], ["INVALID_ARGUMENT"])
        for read in (lambda: plane.rows([], field_names=["mana"]),
                     lambda: plane.ids(where=[{"field": "mana", "max": 1}]),
                     lambda: plane.neighbors(k=1, columns=[], neighbor_where=[{"field": "mana"}]),
                     lambda: plane.views([], field_names=["mana"]).catch_up()):
            with self.assertFails("INVALID_ARGUMENT", 'no field "mana"'):
                read()
        with self.assertFails("INVALID_ARGUMENT", "integer ids"):
            plane.query(**near, columns=[], excluded=ids_field(["bob"]))

    def test_bad_settings(self):
        world = World(world="never")
        for settings, phrase in (
                ({"space": "earth", "bounds": BOUNDS, "wrap": True}, "Earth"),
                ({"space": "volume", "bounds": BOUNDS}, "min_z"),
                ({"bounds": [0, 0, 0, 9, 9, 9]}, "volume"),
                ({"bounds": BOUNDS, "wrap_axes": "z"}, "no z"),
                ({"wrap_axes": "x"}, "bounds"),
                ({"fields": ["hp", "hp"]}, "twice"),
                ({"fields": ["radius"]}, "radius")):
            with self.subTest(settings), self.assertFails("INVALID_ARGUMENT", phrase):
                world.create_world(settings=settings)
        self.assertNotIn("never", [info["name"] for info in self.client.list_worlds()["worlds"]])

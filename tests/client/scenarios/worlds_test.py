"""Worlds, single updates, exact ids, and errors."""

import os
import signal

from model import HARD_INTS, HARD_STRINGS, Model, change, id_field, ids_field, move, put, remove
from scenario import STORED, Scenario, World, ids_of, patiently, wait_until

DEFAULTS = {"bounds": None, "wrap": False, "cell_size": 0, "id_type": "int", "workers": 0,
            "idle_timeout_seconds": 0, "tick_deadline_seconds": 0, "ephemeral": False,
            "space": "plane", "wrap_axes": "", "fields": [], "history": 0}


class Worlds(Scenario):
    def test_settings_come_back_as_given(self):
        self.assertEqual(self.create().info()["settings"], DEFAULTS)
        settings = {"bounds": [-1.5, 2, 30, 40], "wrap": True, "cell_size": 2.5, "workers": 3,
                    "id_type": "string", "idle_timeout_seconds": 600, "tick_deadline_seconds": 1.5,
                    "ephemeral": True, "space": "plane", "wrap_axes": "", "fields": ["b", "a"],
                    "history": 2.5}
        self.assertEqual(self.create(**settings).info()["settings"], settings)
        for settings in ({"space": "earth"}, {"space": "volume"},
                         {"space": "volume", "bounds": [1, 2, 0, 4, 5, 6], "wrap_axes": "xz"}):
            self.assertEqual(self.create(**settings).info()["settings"], DEFAULTS | settings)

    def test_creating_again_takes_the_same_settings(self):
        world = World(world="twice")
        first, second = (world.create_world(settings={"cell_size": 4}) for _ in range(2))
        self.assertEqual((first["existed"], second["existed"]), (False, True))
        self.assertEqual(first["info"]["incarnation"], second["info"]["incarnation"])
        self.assertEqual(world.open_world()["info"]["name"], "twice")
        with self.assertFails("ALREADY_EXISTS", "twice"):
            world.create_world(settings={})

    def test_clearing_gives_a_new_incarnation(self):
        world = self.create()
        before = world.info()["incarnation"]
        world.update(changes=[put([1, 2])], incarnation=before)
        self.assertEqual(world.info()["entity_count"], 2)
        after = world.clear()["info"]
        self.assertNotEqual(after["incarnation"], before)
        self.assertEqual(after["entity_count"], 0)
        with self.assertMustPutAgain():
            world.update(changes=[put([3])], incarnation=before)
        self.assertEqual(world.ids(), [])

    def test_a_dropped_world_is_not_found(self):
        world = self.create()
        world.drop()
        for call in (world.show, world.open_world, world.clear, world.drop, world.ids,
                     lambda: world.apply(put([1])), world.writer, lambda: world.views().catch_up()):
            with self.assertFails("NOT_FOUND", world.fields["world"]):
                call()

    def test_the_list_goes_past_one_page(self):
        self.start("--in-memory")
        names = [f"w{number}" for number in range(1010)]
        for name in names:
            World(world=name).create_world(settings={})
        self.assertSame([info["name"] for info in self.client.list_worlds()["worlds"]],
                        sorted(names))


class Updates(Scenario):
    def test_rows_apply_in_order_and_skipped_ones_are_listed(self):
        world, model = self.create(), Model()
        outcome = world.apply(*map(model.apply, [
            put([1, 2, 3], x=[1, 2, 3], tags=5, data=[b"a", b"", b"\0\xff"], ttl_seconds=500),
            put([4], x=-1, y=-2, max_x=1, max_y=2),
            move([1, 9], 0.1, -1e15),
            change("set", [3, 8], data=b""),
            remove([2, 7], report_removed=True),
            put([5]), remove([5])]))
        self.assertEqual(outcome, {"absent": ["9", "8"], "removed": ["2"]})
        self.assertEqual(world.rows(), model.rows())

    def test_an_entity_expires(self):
        world = self.create()
        world.apply(put([1, 2], ttl_seconds=[0.05, 0]))
        wait_until(lambda: world.ids() == ["2"], "it has expired")

    def test_ids_and_tags_are_exact_everywhere(self):
        for id_type, ids in (("int", HARD_INTS), ("string", HARD_STRINGS)):
            with self.subTest(id_type):
                world, model = self.create(id_type=id_type), Model()
                texts, places = list(map(str, ids)), list(range(len(ids)))
                tags = [2**64 - 1 - place for place in places]
                world.apply(model.apply(put(ids, x=places, tags=tags)))
                self.assertEqual(world.rows(), model.rows())
                self.assertEqual(ids_of(world.get(**ids_field(ids), columns=[])["rows"]), texts)
                for id in ids:
                    around = {"circle_around": 1} | id_field(id)
                    self.assertEqual(world.query(range=around, columns=[], order="id")["rows"],
                                     model.query(around))
                world.writer("owner").apply(put(ids, own=True))
                again = world.writer("owner")
                self.assertCountEqual(again.owned, texts)
                again.apply(remove(ids, report_removed=True), move(ids, 0, 0))
                self.assertEqual(again.outcome(), {"removed": texts, "absent": texts})

    def test_doubles_are_exact(self):
        world, model = self.create(), Model()
        xs = [0.1, 1 / 3, 5e-324, -1e15, 1e15, 123456789.123456789]
        world.apply(model.apply(put(range(len(xs)), x=xs, y=xs[::-1])))
        self.assertEqual(world.rows(), model.rows())


class Errors(Scenario):
    def test_a_bad_row_is_named_and_nothing_of_its_batch_applies(self):
        world = self.create()
        for bad, phrases in (
                (put([2, 3], x=[0, "nan"]), ["row 1", "x is NaN"]),
                (put([2, 3], y=[0, 2e15]), ["row 1", "y"]),
                (put([2, 3], y=["-inf", 0]), ["row 0", "y"]),
                (put([2, 3], max_x=[1, -1], max_y=1), ["row 1", "max_x"]),
                (put([2, 3], data=[b"", bytes(4097)]), ["row 1", "data"]),
                (put([2, 3], ttl_seconds=[0, -1]), ["row 1", "ttl"]),
                (put([2, 3], x=[0, 0, 0]), ["x"]),
                (put(["bob"]), ["integer ids"])):
            with self.subTest(phrases), self.assertFails("INVALID_ARGUMENT", *phrases):
                world.apply(bad, put([1]))
        self.assertEqual(world.ids(), [])

    def test_bad_string_ids(self):
        world = self.create(id_type="string")
        for ids in (["a", ""], ["a", "x" * 129], ["a", "é" * 65], [7]):
            with self.subTest(ids), self.assertFails("INVALID_ARGUMENT"):
                world.apply(put(ids))
        self.assertEqual(world.ids(), [])

    def test_bad_queries(self):
        world = self.create()
        for range, phrase in (({"circle": [0, 0, -1]}, "radius"), ({"box": [1, 0, 0, 0]}, "x"),
                              ({"circle": ["nan", 0, 1]}, "NaN"),
                              ({"nearest": [0, 0], "k": 0}, "k"),
                              ({"circle_around": 1, "string_id": "bob"}, "integer ids")):
            with self.subTest(range), self.assertFails("INVALID_ARGUMENT", phrase):
                world.query(range=range, columns=[])
        with self.assertFails("INVALID_ARGUMENT", "radius"):
            world.neighbors(columns=[])
        with self.assertFails("INVALID_ARGUMENT"):
            world.scan(columns=[], tick={"at_least": 1})

    def test_bad_worlds(self):
        with self.assertFails("INVALID_ARGUMENT"):
            World(world="../up").create_world(settings={})
        with self.assertFails("INVALID_ARGUMENT", "bounds"):
            self.create(wrap=True)

    def test_a_limit_is_named_and_batches_are_split_to_stay_under_it(self):
        self.start("--in-memory", "--max-request-size", "65536", "--max-queries", "7",
                   "--max-groups", "3")
        world, model = self.create(), Model()
        circles = [{"circle": [x, 0, 2]} for x in range(30)]
        self.connect(limits={"max_request_size": 65536, "max_queries": 7, "max_groups": 3})
        many = model.apply(put(range(9000), x=list(range(9000))))
        with self.assertFails("RESOURCE_EXHAUSTED", "--max-request-size"):
            world.apply(many)
        world.writer().apply(many, *(model.apply(remove([id]) if id % 2 else move([id], 3, 1))
                                     for id in range(20)))
        self.assertEqual(world.query_batch(ranges=circles, columns=[], order="id")["answers"],
                         list(map(model.query, circles)))
        found = world.get(**ids_field(range(9000)), columns=STORED)
        self.assertSame(found["rows"], model.rows())
        self.assertEqual(found["missing"], list(range(1, 20, 2)))

    def test_a_server_that_is_down_is_unavailable_until_it_is_back(self):
        self.start("--in-memory")
        self.client.health()
        self.server.kill()
        for call in (self.client.health, self.create):
            with self.assertFails("UNAVAILABLE", self.server.address):
                call()
        self.server.start()
        patiently(self.client.health)

    def test_a_frozen_server_runs_out_the_timeout(self):
        self.start("--in-memory")
        world = self.create()
        self.server.send(signal.SIGSTOP)
        # Its threads do not all stop at once.
        os.waitid(os.P_PID, self.server.process.pid, os.WSTOPPED)
        with self.assertFails("DEADLINE_EXCEEDED"):
            world.show(timeout=0.1)
        self.server.send(signal.SIGCONT)
        self.assertEqual(world.ids(), [])

"""Views: after every round, the client's copy and its events both give the query's matches."""

from random import Random

from model import (
    HARD_INTS, HARD_STRINGS, Model, change, id_field, move, put, random_change, random_rows, remove)
from relay import Relay
from scenario import Scenario, ids_of, patiently

COLUMNS = ["position", "tags", "data"]
NEAR = {"circle": [0, 0, 10]}


def events_of(*rounds):
    return sorted((event["view"], event["kind"], event["row"]["id"])
                  for round in rounds for event in round["events"])


def views_in_a_plane(ids):
    return {
        "0": {"range": {"box": [5, 5, 25, 30]}},
        "300": {"range": {"circle": [20, 20, 15]}, "k": 5},
        str(2**53 + 1): {"range": {"circle": [10, 30, 14]}, "filter": {"no_tags": str(2**63)}},
        str(2**63): {"range": {"box_around": [9, 14]} | id_field(ids[0])},
        str(2**64 - 1): {"range": {"circle_around": 12} | id_field(ids[-1])}}


class Watcher:
    """Views of every kind, and copies of them that are built from events alone."""

    def __init__(self, test, world, model, ids, wanted=None, columns=COLUMNS, **field_names):
        self._test, self._model, self._columns = test, model, {"columns": columns} | field_names
        self.views = world.views(**self._columns, on_request=True)
        self._wanted = wanted or views_in_a_plane(ids)
        self._copies = {view: {} for view in self._wanted}
        for view, fields in self._wanted.items():
            self.views.put_view(view=view, **fields)

    def check(self):
        for round in self.views.catch_up():
            self._test.assertEqual(round["refused"], [])
            for event in round["events"]:
                self._follow(event)
        for view, fields in self._wanted.items():
            expected = self._model.query(
                fields["range"] | {"k": fields.get("k")}, filter=fields.get("filter"),
                where=fields.get("where", ()), excluded=fields.get("excluded"),
                **self._columns) or []
            self._test.assertSame(self.views.contents(view=view)["rows"], expected)
            self._test.assertEqual(self._copies[view], {row["id"]: row for row in expected})

    def _follow(self, event):
        test, copy, row = self._test, self._copies[event["view"]], event["row"]
        before = copy.pop(row["id"], None)
        test.assertEqual(before is None, event["kind"] == "enter", event)
        if event["kind"] == "leave":
            test.assertEqual(row, before)
            return
        copy[row["id"]] = row
        for name in row.keys() & {"tags", "data"} if before else ():
            test.assertEqual(event[f"{name}_changed"], row[name] != before[name], event)


class Views(Scenario):
    def test_random_changes(self):
        for id_type, ids in (("int", [*range(1, 60), *HARD_INTS]),
                             ("string", [*map("e{}".format, range(60)), *HARD_STRINGS])):
            world, model, random = self.create(id_type=id_type), Model(), Random(5)
            watcher = Watcher(self, world, model, ids)
            for _ in range(20):
                world.apply(*(model.apply(random_change(random, ids)) for _ in range(3)))
                watcher.check()

    def test_rounds_come_unasked_and_only_with_a_change(self):
        world = self.create()
        world.apply(put([1]))
        views = world.views(interval_seconds=0.005)
        views.put_view(view="7", range=NEAR)
        # A stream that opened before the view was put starts with an empty round.
        first = next(round for round in iter(views.next, None) if round["synced"])
        self.assertEqual((first["synced"], events_of(first), first["tick"]),
                         (["7"], [("7", "enter", "1")], None))
        self.assertIsNone(views.next_round(timeout=0.1)["round"])
        # More rounds than the server sends before it must be told that they were read.
        for x in range(1, 25):
            world.apply(move([1], x / 8, 0))
            self.assertEqual([event["row"]["box"][0] for event in views.next()["events"]], [x / 8])

    def test_a_reader_that_stalls_gets_merged_rounds(self):
        world = self.create(workers=1)
        views, worker = world.views(), world.writer(worker=True)
        views.put_view(view="1", range={"circle": [0, 0, 100]})
        views.catch_up()
        worker.await_tick()
        for tick in range(1, 61):
            worker.send(put([1], x=tick))
            worker.commit()
        rounds = views.catch_up()
        self.assertLess(len(rounds), 20)
        self.assertEqual(rounds[-1]["tick"], 60)
        for round in rounds:
            for event in round["events"]:
                self.assertEqual(event["row"]["box"][0], round["tick"])

    def test_leave_radius_and_margin_trigger_zones_and_gone(self):
        world = self.create()
        views = world.views(on_request=True)
        views.put_view(view="1", range=NEAR, leave_radius=12)
        views.put_view(view="2", range={"box": [0, 0, 10, 10]}, leave_margin=4, no_moves=True)
        for step, expected, gone in (
                (put([5], x=11), [], []),
                (put([5], x=10), [("1", "enter", "5"), ("2", "enter", "5")], []),
                (put([5], x=12), [("1", "move", "5")], []),
                (put([5], x=14), [("1", "leave", "5")], [False]),
                (remove([5]), [("2", "leave", "5")], [True])):
            world.apply(step)
            round = views.catch_up()[-1]
            self.assertEqual(events_of(round), expected)
            self.assertEqual([event["gone"] for event in round["events"]
                              if event["kind"] == "leave"], gone)

    def test_a_view_whose_entity_goes_and_returns(self):
        world = self.create()
        world.apply(put([1, 2]))
        views = world.views(on_request=True)
        views.put_view(view="9", range={"circle_around": 5, "id": "1"})
        views.catch_up()
        for step, kind, gone, back in ((remove([1]), "leave", ["9"], []),
                                       (put([1]), "enter", [], ["9"])):
            world.apply(step)
            round, = views.catch_up()
            self.assertEqual((events_of(round), round["center_gone"], round["center_back"]),
                             ([("9", kind, "2")], gone, back))

    def test_changing_dropping_and_reusing_a_view(self):
        world = self.create()
        world.apply(put([1, 2, 3], x=[0, 10, 20]))
        views = world.views(on_request=True)
        views.put_view(view="1", range=NEAR)
        views.catch_up()
        views.put_view(view="1", range={"circle": [20, 0, 10]})
        self.assertEqual(events_of(*views.catch_up()), [("1", "enter", "3"), ("1", "leave", "1")])

        world.apply(move([2], 11, 0))
        views.request_round()
        views.drop_view(view="1")
        self.assertEqual(views.contents(view="1")["rows"], [])
        views.put_view(view="1", range={"circle": [11, 0, 1]})
        self.assertEqual(events_of(*views.catch_up()), [("1", "enter", "2")])
        self.assertEqual(ids_of(views.contents(view="1")["rows"]), ["2"])

    def test_a_view_that_grows_too_large_ends_alone(self):
        self.start("--in-memory", "--max-answer-size", "65536")
        world = self.create()
        world.apply(put([0]))
        views = world.views(on_request=True)
        views.put_view(view="1", range=NEAR)
        views.put_view(view="2", range={"circle": [0, 0, 1]})
        views.catch_up()
        world.apply(put(range(1, 20_000), x=5))
        round, = views.catch_up()
        self.assertEqual([(each["view"], each["code"], each["ended"]) for each in round["refused"]],
                         [("1", "RESOURCE_EXHAUSTED", True)])
        self.assertEqual(events_of(round), [("1", "leave", "0")])
        self.assertEqual(ids_of(views.contents(view="2")["rows"]), ["0"])

    def test_a_round_of_several_chunks(self):
        world, model, random = self.create(), Model(), Random(6)
        views, ids = world.views(COLUMNS, on_request=True), range(700)
        views.put_view(view="1", range=NEAR)
        for step in (put(ids, data=[random.randbytes(4000) for _ in ids]),
                     change("set", ids[1:], data=[random.randbytes(3000) for _ in ids[1:]],
                            tags=list(ids[1:]))):
            world.apply(model.apply(step))
            round, = views.catch_up()
            self.assertEqual(len(round["events"]), len(step["ids"]))
            self.assertSame(views.contents(view="1")["rows"], model.rows(COLUMNS))

    def test_a_clear_ends_the_stream(self):
        world = self.create()
        views = world.views(on_request=True)
        views.put_view(view="1", range=NEAR)
        views.catch_up()
        world.clear()
        with self.assertMustPutAgain():
            views.next()


class Interruptions(Scenario):
    def test_after_cuts_and_crashes_a_round_has_the_difference(self):
        self.start()
        relay = self.enterContext(Relay(self.server.port))
        self.connect(relay.address)
        world, model, random, ids = self.create(), Model(), Random(7), list(range(80))
        world.apply(model.apply(random_rows(random, "put", ids)))
        writer, watcher = world.writer(), Watcher(self, world, model, ids)
        watcher.check()
        for step in range(6):
            if step % 3 == 2:
                self.server.kill()
                self.server.start()
            else:
                relay.cut()
            patiently(world.info)
            writer.apply(*(model.apply(random_change(random, ids)) for _ in range(3)))
            watcher.check()

    def test_a_trigger_zone_that_gains_moves_while_cut_off_reports_those_it_held_back(self):
        self.start()
        relay = self.enterContext(Relay(self.server.port))
        self.connect(relay.address)
        world = self.create()
        world.apply(put([5], x=1))
        views = world.views(on_request=True)
        views.put_view(view="1", range=NEAR, no_moves=True)
        self.assertEqual(events_of(*views.catch_up()), [("1", "enter", "5")])
        world.apply(put([5], x=2))
        relay.cut()
        self.assertEqual(events_of(*views.catch_up()), [])

        relay.refusing = True
        relay.cut()
        views.put_view(view="1", range=NEAR)
        relay.refusing = False
        self.assertEqual(events_of(*views.catch_up()), [("1", "move", "5")])
        self.assertEqual(views.contents(view="1")["rows"][0]["box"][0], 2)

"""Trigger zones, and views with every option against their definitions in views.proto."""

import math
from collections import Counter
from itertools import product
from random import Random
from typing import NamedTuple

import cluster_test
from model import eighths, ids_field, ids_in, move, put, remove
from relay import Relay
from scenario import Failure, Scenario, ids_of
from shapes import first_touch
from views_test import NEAR, events_of


def crossed_in(*rounds):
    return sorted((each["view"], each["id"]) for round in rounds for each in round["crossed"])


class Options(Scenario):
    def zones(self, world):
        views = world.views(on_request=True)
        views.put_view(view="1", range=NEAR, no_moves=True)
        views.put_view(view="2", range=NEAR, no_moves=True, paths=True)
        views.put_view(view="3", range=NEAR)
        views.catch_up()
        return views

    def test_through_a_zone(self):
        for id_type, id in ("int", 2**64 - 1), ("string", "é"):
            world = self.create(id_type=id_type)
            views = self.zones(world)
            for x in 0, 50, 0, 50:
                world.apply(put([id], x=x))
            round, = views.catch_up()
            self.assertEqual(crossed_in(round), [("1", str(id)), ("2", str(id))])
            self.assertEqual((round["events"], round["gaps"], views.contents(view="1")["rows"]),
                             ([], [], []))
            self.assertEqual(crossed_in(*views.catch_up()), [])

    def test_a_path_crosses_unless_it_is_a_teleport(self):
        world = self.create()
        world.apply(put([1, 2, 3], x=-50, y=[0, 9, 12]))
        views, writer, x = self.zones(world), world.writer(), -50
        for target, verb, teleport in product((world, writer), (put, move), (True, False)):
            x = -x
            target.apply(verb([1, 2, 3], x, [0, 9, 12], teleport=teleport))
            self.assertEqual(crossed_in(*views.catch_up()),
                             [] if teleport else [("2", "1"), ("2", "2")])
        # Rows that differ only in the flag must not share a group.
        writer.apply(move([1], -x, 0, teleport=True), move([2], -x, 9))
        self.assertEqual(crossed_in(*views.catch_up()), [("2", "2")])

    def test_the_path_of_a_ball_is_as_wide_as_the_ball(self):
        world = self.create()
        world.apply(put([1, 2], x=-50, y=12, radius=[3, 1]))
        views = self.zones(world)
        world.apply(move([1, 2], 50, 12))
        self.assertEqual(crossed_in(*views.catch_up()), [("2", "1")])

    def test_a_reader_that_stalls_misses_nothing(self):
        world, ids = self.create(), range(60)
        views = world.views(interval_seconds=0.001)
        views.put_view(view="1", range=NEAR, no_moves=True)
        views.catch_up()
        for id in ids:
            world.apply(put([id]))
            world.apply(move([id], 50, 0))
        rounds = views.catch_up()
        entered, left = ([(view, id) for view, kind, id in events_of(*rounds) if kind == wanted]
                         for wanted in ("enter", "leave"))
        self.assertEqual(entered, left)
        self.assertCountEqual(entered + crossed_in(*rounds), [("1", str(id)) for id in ids])

    def test_a_lost_connection_is_a_gap_in_the_zones_that_were_synced(self):
        world, relay = self.create(), self.enterContext(Relay(self.server.port))
        self.connect(relay.address)
        self.addCleanup(self.connect)
        views = self.zones(world)
        views.put_view(view="4", range=NEAR, no_moves=True)
        views.catch_up()
        relay.refusing = True
        relay.cut()
        views.drop_view(view="4")
        views.put_view(view="5", range=NEAR, no_moves=True)
        relay.refusing = False
        first, *others = views.catch_up() + views.catch_up()
        self.assertCountEqual(first["gaps"], ["1", "2"])
        self.assertEqual([round for round in others if round["gaps"]], [])

    def test_pinned_string_ids(self):
        world = self.create(id_type="string")
        world.apply(put(["near", "far", "other"], x=[0, 500, 500]))
        views = world.views(on_request=True)
        views.put_view(view="1", range=NEAR, pinned=ids_field(["far", "absent"]))
        views.catch_up()
        self.assertEqual(ids_of(views.contents(view="1")["rows"]), ["far", "near"])

    def test_a_bad_option_is_refused_at_once_or_by_the_server(self):
        views = self.create().views(on_request=True)

        def ring(beyond, every=2):
            return {"beyond": beyond, "every": every}

        for options in ({"k": 5, "leave_k": 4}, {"leave_k": 4}, {"rings": [ring(5), ring(5)]},
                        {"rings": [ring(5, 0)]}, {"rings": [ring("nan")]},
                        {"rings": list(map(ring, range(1, 18)))}, {"paths": True},
                        {"paths": True, "no_moves": True,
                         "range": {"segment": [0, 0], "end": [1, 1]}},
                        {"pinned": ids_field(["bob"])}):
            with self.subTest(options):
                try:
                    views.put_view(view="1", **{"range": NEAR} | options)
                    codes = [each["code"] for round in views.catch_up()
                             for each in round["refused"]]
                except Failure as failure:
                    codes = [failure.code]
                self.assertEqual(codes, ["INVALID_ARGUMENT"])
        views.put_view(view="1", range=NEAR, k=4, leave_k=4)
        self.assertEqual(views.catch_up()[-1]["synced"], ["1"])


# The model. Each writer has entities of its own, and begins and ends each batch by stamping one of
# two clocks with its number. So a round says which batches it has, and shows if it has half of one.

WRITERS = range(3)
RINGS = [{"beyond": 5, "every": 2}, {"beyond": 11, "every": 4}]
# No path between two places, which are eighths, only grazes these.
ZONE_BOX = [11.0137, 14.0291, 17.0413, 19.0779]
ZONE_TRIANGLE = [[22.0171, 5.0313], [33.0457, 8.0119], [25.0631, 14.0873]]
CLOCKS = "0"
VIEWS = {
    CLOCKS: {"range": {"circle": [-1000, 0, 1]}},
    "1": {"range": {"circle": [20, 20, 10]}, "leave_radius": 14},
    "2": {"range": {"circle_around": 15, "id": "2"}, "k": 6},
    "3": {"range": {"circle_around": 12, "id": "102"}, "k": 5, "leave_k": 9, "leave_radius": 15},
    "4": {"range": {"box": [5, 5, 25, 25]}, "k": 4, "leave_k": 6, "leave_margin": 2,
          "filter": {"all_tags": "1"}, "pinned": ids_field([5, 105, 205, 999])},
    "5": {"range": {"circle": [20, 20, 18]}, "rings": RINGS},
    "6": {"range": {"circle_around": 16, "id": "202"}, "max_moves": 4},
    "7": {"range": {"circle_around": 14, "id": "2"}, "k": 12, "leave_k": 16, "leave_radius": 17,
          "pinned": ids_field([7, 107]), "rings": RINGS, "max_moves": 3},
    "8": {"range": {"box": ZONE_BOX}, "no_moves": True, "filter": {"all_tags": "1"}},
    "9": {"range": {"box": ZONE_BOX}, "no_moves": True, "paths": True},
    "10": {"range": {"circle": [28, 28, 4.0137]}, "no_moves": True, "paths": True},
    "11": {"range": {"polygon": [[ZONE_TRIANGLE]]}, "no_moves": True, "paths": True}}
ZONES = [view for view, fields in VIEWS.items() if fields.get("no_moves")]


class State(NamedTuple):
    x: float
    y: float
    # Twice the number of the batch that wrote it, plus a bit to filter by. So no change is undone.
    tags: int

    @property
    def place(self):
        return self.x, self.y


class Author:
    """Makes up one writer's batches, and remembers its entities as each batch left them."""

    def __init__(self, number, random):
        self.clocks, self.frames = (100 * number, 100 * number + 1), number > 0
        # Views follow the first, so it is never removed.
        self._ids = range(100 * number + 2, 100 * number + 42)
        self._random = random
        self.history, self.teleported = [{}], [set()]

    def batch(self):
        """Its calls. Without `frames`, only one call is sure to be one batch."""
        random, before, stamp = self._random, self.history[-1], 2 * len(self.history)
        ids = random.sample(self._ids, random.randint(1, 40) if before else 40)
        removed = [id for id in ids[:2] if self.frames and before and id != self._ids[0]]
        rows = {self.clocks[0]: State(-1000, 0, stamp)}
        for id in ids:
            place = [eighths(random, 0, 40) for _ in "xy"]
            if id in before and random.random() < 0.85:
                place = [old + eighths(random, -2, 2) for old in before[id].place]
            if id not in removed:
                rows[id] = State(*place, stamp + random.randrange(2))
        rows[self.clocks[1]] = State(-1000, 0, stamp)

        order, calls, teleported = list(rows), [], set()
        middle = len(order) // 2
        for part in (order[:middle], order[middle:]) if self.frames else (order,):
            x, y, tags = map(list, zip(*map(rows.get, part)))
            calls.append(put(part, x, y, tags=tags, teleport=random.random() < 0.3))
            teleported |= set(part) if calls[-1]["teleport"] else set()
        if removed:
            calls.insert(1, remove(removed))
        self.history.append({id: state for id, state in (before | rows).items()
                             if id not in removed})
        self.teleported.append(teleported)
        return calls


def meets(range, start, end):
    """Whether a straight way touches a zone."""
    if "circle" in range:
        *center, radius = range["circle"]
        return (math.dist(start, center) <= radius + math.dist(start, end)
                and first_touch(start, end, center, radius) is not None)
    if "box" in range:
        left, low, right, high = range["box"]
        corners = [(left, low), (right, low), (right, high), (left, high)]
    else:
        corners = range["polygon"][0][0]
    first, last = 0, 1
    for (ax, ay), (bx, by) in zip(corners, corners[1:] + corners[:1]):
        before, after = ((bx - ax) * (y - ay) - (by - ay) * (x - ax) for x, y in (start, end))
        if before < 0 and after < 0:
            return False
        if before < 0:
            first = max(first, before / (before - after))
        elif after < 0:
            last = min(last, before / (before - after))
    return first <= last


class Definition:
    """What one view must hold, round by round."""

    def __init__(self, fields):
        self._fields, self._range = fields, fields["range"]
        self._all_tags = int(fields.get("filter", {}).get("all_tags", 0))
        self.restart()

    def restart(self):
        # By id: each member as it was last sent, and the rounds that its change has waited.
        self.sent, self._waited = {}, Counter()

    def advance(self, world):
        if self._fields.get("no_moves"):
            self.sent = {id: None for id, state in world.items() if self._is_in_zone(state)}
            return
        followed = int(self._range.get("id", -1))
        box = self._range.get("box")
        x, y = (world[followed].place if followed >= 0 else self._range["circle"][:2] if not box
                else ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2))
        distances = {id: math.sqrt((state.x - x)**2 + (state.y - y)**2)
                     for id, state in world.items() if id != followed}
        members = self._members(world, distances)
        self._waited = Counter({id: self._waited[id] + 1 for id in members
                                if id in self.sent and self.sent[id] != world[id]})
        self.sent = {id: self.sent.get(id, world[id]) for id in members}
        for id in self._moves(distances):
            self.sent[id] = world[id]
            del self._waited[id]

    def passed_through(self, author, first, last):
        """The ids that were in the zone with the author's batches after `first`, up to `last`."""
        for number in range(first + 1, last + 1):
            before = author.history[number - 1]
            for id, state in author.history[number].items():
                walked = (self._fields.get("paths") and id in before
                          and id not in author.teleported[number])
                if self._is_in_zone(state) or walked and meets(
                        self._range, before[id].place, state.place):
                    yield id

    def _passes(self, state):
        return state.tags & self._all_tags == self._all_tags

    def _is_in_zone(self, state):
        return self._passes(state) and meets(self._range, state.place, state.place)

    def _members(self, world, distances):
        fields, range = self._fields, self._range

        def is_in_reach(id):
            stays = id in self.sent
            if box := range.get("box"):
                margin = stays * fields.get("leave_margin", 0)
                return all(low - margin <= at <= high + margin
                           for low, at, high in zip(box, world[id].place, box[2:]))
            radius = range.get("circle_around") or range["circle"][2]
            return distances[id] <= (fields.get("leave_radius", radius) if stays else radius)

        pinned = world.keys() & ids_in(fields.get("pinned", {}))
        ranked = sorted((distances[id], id) for id in distances.keys() - pinned
                        if self._passes(world[id]) and is_in_reach(id))
        k = fields.get("k", math.inf)
        return pinned | {id for rank, (_, id) in enumerate(ranked, 1)
                         if rank <= (fields.get("leave_k", k) if id in self.sent else k)}

    def _moves(self, distances):
        def every(id):
            return [1, *(ring["every"] for ring in self._fields.get("rings", ())
                         if distances[id] > ring["beyond"])][-1]

        due = [id for id, waited in self._waited.items() if waited >= every(id)]
        least = max((distances[id] for id in due), default=0) / 1024 or 1
        due.sort(key=lambda id: (-self._waited[id] / max(distances[id], least), id))
        return due[:self._fields.get("max_moves")]


class Reader:
    """Holds every round of a stream against the definitions, by its events and its contents."""

    def __init__(self, test, world, authors):
        self._test, self._authors = test, authors
        self._views = world.views(["position", "tags"], on_request=True)
        for view, fields in VIEWS.items():
            self._views.put_view(view=view, **fields)
        self.definitions = {view: Definition(fields) for view, fields in VIEWS.items()}
        self._copies = {view: {} for view in VIEWS}
        # For each author, the last batch that the last round had.
        self._moment = None
        self._asked = self._answered = 0
        # By request: how many of the last author's batches its round must have.
        self._owed = {}
        self.seen = Counter()

    def ask(self, **after):
        self._asked = self._views.request_round(**after)["request"]
        if after:
            self._owed[self._asked] = len(self._authors[-1].history) - 1

    def catch_up(self):
        while self._answered < self._asked:
            self._check(self._views.next())

    def _check(self, round):
        test = self._test
        test.assertEqual(round["refused"], [])
        for event in round["events"]:
            self._follow(event)
        clocks = self._copies[CLOCKS]
        for author in self._authors:
            test.assertEqual(*(clocks[id] for id in author.clocks), "it has half a batch")
        moment = [clocks[author.clocks[0]].tags // 2 for author in self._authors]
        self._answered = round["request"]
        for request in [request for request in self._owed if request <= self._answered]:
            test.assertGreaterEqual(moment[-1], self._owed.pop(request), "it came too early")

        # A new stream begins each view afresh.
        is_new = bool(round["synced"])
        test.assertCountEqual(round["synced"], VIEWS if is_new else [])
        test.assertCountEqual(round["gaps"], ZONES if is_new and self._moment else [])
        world = {id: state for author, number in zip(self._authors, moment)
                 for id, state in author.history[number].items()}
        crossed = []
        for view, definition in self.definitions.items():
            before = set(definition.sent)
            if is_new:
                definition.restart()
            definition.advance(world)
            test.assertEqual(self._copies[view], definition.sent, f"view {view} at {moment}")
            test.assertEqual({int(row["id"]): self._state_of(view, row) for row in
                              self._views.contents(view=view)["rows"]}, definition.sent)
            if view in ZONES and not is_new:
                passed = {id for span in zip(self._authors, self._moment, moment)
                          for id in definition.passed_through(*span)}
                crossed += [(view, str(id)) for id in passed - before - definition.sent.keys()]
        test.assertEqual(crossed_in(round), sorted(crossed), f"from {self._moment} to {moment}")
        self.seen.update(rounds=1, streams=is_new, crossed=len(crossed))
        self._moment = moment

    def _state_of(self, view, row):
        return None if view in ZONES else State(*row["box"][:2], int(row["tags"]))

    def _follow(self, event):
        view, id = event["view"], int(event["row"]["id"])
        copy, state = self._copies[view], self._state_of(view, event["row"])
        self._test.assertEqual(id not in copy, event["kind"] == "enter", event)
        if event["kind"] == "leave":
            del copy[id]
        else:
            self._test.assertFalse(id in copy and copy[id] == state, event)
            copy[id] = state


class AgainstTheirDefinitions(Scenario):
    def run_model(self, world, address, seed, steps, interruptions):
        """`interruptions` has what to call at some of the steps."""
        random = Random(seed)
        authors = [Author(number, random) for number in WRITERS]
        # The first batches are stored, so that no crash takes away the views' centers.
        world.apply(*(call for author in authors for call in author.batch()))
        # With this limit, a batch takes several messages.
        self.connect(address, limits={"max_request_size": 1024})
        writers = [world.writer(frames=author.frames) for author in authors]
        quick, slow = Reader(self, world, authors), Reader(self, world, authors)
        for reader in quick, slow:
            reader.ask()
            reader.catch_up()

        calls = [[] for _ in WRITERS]
        for step in range(steps):
            for number in random.choices(WRITERS, k=6):
                calls[number] = calls[number] or authors[number].batch()
                writers[number].send(calls[number].pop(0))
                if not calls[number]:
                    writers[number].end_batch()
            slow.ask()
            quick.ask(**{} if calls[-1] else {"after": writers[-1].label})
            interruptions.get(step, lambda: None)()
            quick.catch_up()
            if step % 15 == 14:
                slow.catch_up()

        for writer, rest in zip(writers, calls):
            writer.apply(*rest)
        at_rest = {id: state for author in authors for id, state in author.history[-1].items()}

        def is_exact(reader):
            reader.ask()
            reader.catch_up()
            return all(state in (None, at_rest[id]) for each in reader.definitions.values()
                       for id, state in each.sent.items())

        for reader in quick, slow:
            self.assertTrue(any(is_exact(reader) for _ in range(40)))
            self.assertGreater(reader.seen["streams"], 1)
        self.assertGreater(quick.seen["crossed"], 0)


class OneServer(AgainstTheirDefinitions):
    def test_through_concurrent_batches_a_slow_reader_and_cuts(self):
        world, relay = self.create(), self.enterContext(Relay(self.server.port))
        self.addCleanup(self.connect)
        self.run_model(world, relay.address, seed=1, steps=60,
                       interruptions={20: relay.cut, 47: relay.cut})


class Failover(AgainstTheirDefinitions):
    setUp, move = cluster_test.Cluster.setUp, cluster_test.Cluster.move

    def test_through_the_death_of_the_holder(self):
        world = self.create()
        self.move(world, self.nodes[0])
        self.run_model(world, self.cluster.addresses, seed=2, steps=24,
                       interruptions={10: self.nodes[0].kill})

"""Reads of the past, against a model that keeps every frame whole."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

from limits_test import SMALL
from model import Model, change, id_field, ids_field, move, put, remove
from past import Past
from queries_test import KINDS
from relay import Relay
from scenario import Failure, Scenario, World, ids_of, patiently, wait_until
from spaces import About, Flat
from spaces_test import FIELDS, Scene

LONG = 3600
COLUMNS = ["position", "tags", "data", "fields"]
MEASURED = [*COLUMNS, "distance", "offset"]
EVERYWHERE = {"circle": [0, 0, 1e9]}


def moment(*numbers):
    return dict(zip(("frame", "to_frame", "fraction"), numbers))


def places(world, **when):
    return {row["id"]: row["box"][:2] for row in world.rows(["position"], **when)}


def every_read(world, **when):
    """Calls that each give the ids which one kind of read finds, of those under 10."""
    asked = {"columns": [], "order": "id"} | when
    batch = asked | {"ranges": [EVERYWHERE]}
    return [
        lambda: world.ids(**when),
        lambda: ids_of(world.get(**ids_field(range(10)), columns=[], **when)["rows"]),
        lambda: ids_of(world.query(range=EVERYWHERE, **asked)["rows"]),
        lambda: ids_of(world.query_batch(**batch)["answers"][0]),
        lambda: ids_of(world.query_all(batches=[batch])["results"][0]["answers"][0]),
        lambda: [each["subject"]["id"]
                 for each in world.neighbors(radius=1, **asked)["neighborhoods"]],
        lambda: ids_of(world.sums(radius=1, sums=[], **asked)["subjects"]),
        lambda: sorted({row["id"] for pair in world.overlaps(margin=99, **asked)["pairs"]
                        for row in pair})]


class Frames(Scenario):
    def setUp(self):
        super().setUp()
        self.world = self.create(history=LONG)

    def play(self, *frames):
        """Each is a list of changes. They are numbered from 1."""
        for frame, changes in enumerate(frames, 1):
            self.world.update(changes=changes, frame=frame)

    def xs(self, *moments):
        return [places(self.world, at=moment(*each)).get("1", [None])[0] for each in moments]

    def span(self):
        history = self.world.info()["history"]
        return history["oldest_frame"], history["newest_frame"]

    def test_no_answer_is_a_frame_off(self):
        self.play([put([1], x=0)], [put([1], x=10)], [put([1], x=20)])
        self.assertEqual(self.xs([1], [2], [3]), [0, 10, 20])
        self.assertEqual(self.xs([1, 2, 0], [1, 2, 0.25], [1, 2, 1]), [0, 2.5, 10])
        self.assertEqual(self.xs([3, 3, 0.5], [1, 3, 0.75]), [20, 15])
        self.assertEqual(self.span(), (1, 3))

    def test_a_teleport_stays_at_its_old_place_until_the_fraction_is_1(self):
        self.play([put([1], x=0)], [move([1], 10, 0, teleport=True)], [move([1], 20, 0)])
        self.assertEqual(self.xs([1, 2, 0.99], [1, 2, 1], [1, 3, 0.5], [2, 3, 0.5]), [0, 10, 0, 15])

    def test_a_removed_entity_does_not_slide_to_where_it_is_put_again(self):
        self.play([put([1], x=0)], [remove([1])], [put([1], x=10)], [remove([1]), put([1], x=20)])
        self.assertEqual(self.xs([1, 2, 0.5], [2], [2, 3, 0.5], [1, 3, 0.5], [3, 4, 0.5]),
                         [0, None, None, 0, 10])

    def test_every_read_finds_what_was_there_then(self):
        self.play([put([1, 2])], [remove([1]), put([3])], [remove([2]), put([4])])
        for at, ids in ([1], "12"), ([2], "23"), ([1, 3, 0.5], "12"), ([1, 3, 1], "34"):
            for read in every_read(self.world, at=moment(*at)):
                self.assertEqual(read(), list(ids))
        for read in every_read(self.world, ago=0):
            wait_until(lambda: read() == ["3", "4"], "the last change is in the past")

    def test_segments_cones_and_polygons_look_back_too(self):
        self.play([put([1], x=5, y=-4, radius=1)], [move([1], 5, 4)])
        for range in ({"segment": [0, 0], "end": [8, 0]},
                      {"cone": [0, 0], "toward": [1, 0], "radius": 9, "angle_degrees": 10},
                      {"polygon": "POLYGON ((4 -1, 6 -1, 6 1, 4 1))"}):
            answer = self.world.query_batch(ranges=[range] * 3, columns=[],
                                            at=moment(1, 2, [0, 0.5, 1]))
            self.assertEqual(answer["counts"], [0, 1, 0], range)

    def test_three_frames_for_three_queries_are_not_a_moment_between_two(self):
        for frame in 0, 1:
            self.world.update(changes=[put([frame])], frame=frame)
        answer = self.world.query_batch(ranges=[EVERYWHERE] * 3, columns=[], at=moment([0, 1, 0]))
        self.assertEqual(answer["counts"], [1, 2, 1])

    def test_a_frame_in_which_nothing_changes_counts(self):
        writer = self.world.writer()
        for frame in 4, 5:
            writer.set_frame(frame=frame)
        writer.send(put([1]))
        writer.set_frame(frame=2**53 - 1)
        self.assertEqual(self.world.ids(at=moment(2**53 - 1), after=writer.label), ["1"])
        self.world.update(changes=[], frame=2**53)
        self.assertEqual((self.span(), self.xs([4], [5], [2**53])), ((4, 2**53), [None, 0, 0]))

    def test_a_stamp_never_falls_and_a_change_without_one_is_of_the_newest_frame(self):
        self.play([put([1], x=1)], [], [put([1], x=3)], [])
        self.world.update(changes=[put([1], x=2)], frame=2)
        self.assertEqual(self.xs([2], [3]), [1, 2])
        self.world.apply(put([1], x=4))
        self.assertEqual(self.xs([3], [4]), [2, 4])

    def test_info_tells_which_frames_are_finished_and_what_came_late(self):
        self.assertIsNone(self.create().info()["history"])
        self.play([put([1])], [], [])
        wait_until(lambda: self.world.info()["history"]["open_frame"] == 3, "two are finished")
        self.assertEqual(self.world.info()["history"]["late_groups"], 0)
        self.world.update(changes=[put([2])], frame=1)
        history = self.world.info()["history"]
        self.assertGreater(history["late_groups"], 0)
        self.assertEqual(history["seconds"], LONG)
        self.assertEqual(self.world.ids(at=moment(1)), ["1", "2"])

    def test_ago_goes_by_when_changes_were_applied(self):
        for gap in itertools.count(0.1, 0.2):
            self.world.apply(put([1], x=1))
            time.sleep(0.01)
            then = time.monotonic()
            time.sleep(gap)
            self.world.apply(put([1], x=2))
            time.sleep(0.01)
            began = time.monotonic()
            answers = self.world.query_batch(ranges=[EVERYWHERE] * 2, columns=["position"],
                                             ago=[began - then, 0])["answers"]
            # A read that began any later would rightly see the second change.
            if time.monotonic() - began < gap:
                break
        self.assertEqual([rows[0]["box"][0] for rows in answers], [1, 2])

    def test_on_the_earth_the_way_is_a_great_circle(self):
        self.world = self.create(space="earth", history=LONG)
        self.play([put([1, 2], x=[178, 10], y=[0, 80])], [move([1, 2], [-174, -170], [0, 80])])
        self.assertEqual(places(self.world, at=moment(1, 2, 0.75)), {
            id: [About(degrees, 1e-9) for degrees in place]
            for id, place in (("1", [-176, 0]), ("2", [-170, 85]))})

    def test_a_moment_outside_the_span_is_refused_in_the_servers_words(self):
        for frame in 71, 73:
            self.world.update(changes=[put([1, 2])], frame=frame)
        for at in [74], [73, 74, 0.5]:
            for read in every_read(self.world, at=moment(*at)):
                with self.assertFails("OUT_OF_RANGE", "71", "73"):
                    read()
        for read in every_read(self.world, ago=LONG + 1):
            with self.assertFails("OUT_OF_RANGE"):
                read()
        # A new world is known to have been empty.
        self.assertEqual(self.xs([70], [72]), [None, 0])

    def test_an_old_frame_is_forgotten(self):
        self.world, frames = self.create(history=0.1), itertools.count(1)

        def forgotten():
            frame = next(frames)
            self.world.update(changes=[put([1], x=frame)], frame=frame)
            try:
                self.assertEqual(self.xs([1]), [1])
            except Failure as failure:
                self.assertEqual(failure.code, "OUT_OF_RANGE")
                return True

        wait_until(forgotten, "frame 1 is gone")
        self.assertGreater(self.span()[0], 1)

    def test_a_bad_moment_is_refused(self):
        self.play([put([1])], [])
        for when in ({"at": moment(2, 1, 0.5)}, {"at": moment(1, 2, 1.5)},
                     {"at": moment(1, 2, "nan")}, {"ago": -1}):
            for read in every_read(self.world, **when):
                with self.assertFails("INVALID_ARGUMENT"):
                    read()
        with self.assertFails("INVALID_ARGUMENT"):
            self.world.query_batch(ranges=[EVERYWHERE] * 3, columns=[], at=moment([1, 2]))
        for read in every_read(self.create(), at=moment(0)):
            with self.assertFails("INVALID_ARGUMENT", "history"):
                read()

    def test_a_bad_stamp_is_refused_and_the_writer_goes_on(self):
        for world, frame, phrase in ((self.world, 2**53 + 2, "53"), (self.create(), 1, "history"),
                                     (self.create(history=LONG, workers=1), 1, "stepped")):
            with self.assertFails("INVALID_ARGUMENT", phrase):
                world.update(changes=[put([1])], frame=frame)
            writer = world.writer()
            with self.assertFails("INVALID_ARGUMENT", phrase):
                writer.set_frame(frame=frame)
                writer.flush()
            writer.apply(put([2]))
            self.assertEqual(world.ids(), ["2"])

    def test_a_writer_that_has_not_asked_for_its_world_stamps_only_if_it_may(self):
        plain = self.create()
        self.connect()
        writer = self.world.unopened_writer()
        for frame in 1, 2:
            writer.set_frame(frame=frame)
            writer.send(put([1], x=frame))
        writer.flush()
        self.assertEqual(self.xs([1], [2]), [1, 2])

        writer = plain.unopened_writer()
        with self.assertFails("INVALID_ARGUMENT", "history"):
            writer.set_frame(frame=1)
            writer.flush()
        writer.apply(put([1]))
        self.assertEqual(plain.ids(), ["1"])


class Story(Scene):
    """Random frames, in a space that a subclass gives. An entity is always a box, or never."""

    ids = list(range(1, 61))
    space = Flat()
    fractions = [0, 0.25, 0.5, 0.75, 1]

    def setUp(self):
        Scenario.setUp(self)
        self.random = Random(self.id())

    def begin(self, **settings):
        self.world = self.create(**self.settings, **settings, fields=FIELDS, history=LONG)
        self.past = Past(Model(self.space, FIELDS))

    def frame(self, number, ids):
        """Some changes to these entities. In frame 1 they are all put."""
        random, changes = self.random, []
        for group, boxes in (ids[::2], False), (ids[1::2], self.boxes):
            verbs = ["put", "move", "move", "set", "remove"]
            for verb in ["put"] if number == 1 else random.sample(verbs, random.randint(0, 4)):
                some = group if number == 1 else random.sample(group, len(group) // 3)
                columns = {"tags": random.randrange(4), "data": random.randbytes(2),
                           "fields": {random.choice(FIELDS): random.randint(-2, 5)}}
                columns |= {} if boxes else {"radius": random.choice([0, 0, 0.5, 2])}
                columns = {name: value for name, value in columns.items() if random.random() < 0.5}
                changes.append(
                    remove(some[:2]) if verb == "remove" else
                    change(verb, some, **columns) if verb == "set" else
                    self.placed(verb, some, boxes, teleport=random.random() < 0.2, **columns))
        self.past.reach(number)
        return [self.past.apply(each, number) for each in changes]

    def write(self, writer, number, ids=None):
        writer.set_frame(frame=number)
        writer.send(*self.frame(number, ids or self.ids))

    def moment(self, newest):
        return moment(*sorted(self.random.choices(range(1, newest + 1), k=2)),
                      self.random.choice(self.fractions))

    def check_frames(self, newest):
        for frame in range(1, newest + 1):
            self.assertSame(patiently(lambda: self.world.rows(COLUMNS, at=moment(frame))),
                            self.past.at(frame).rows(COLUMNS))

    def batch(self, kind, size, newest):
        """One with a moment for each query, and its answers."""
        ranges = [self.range(kind) for _ in range(size)]
        moments, where = [self.moment(newest) for _ in ranges], self.where()
        asked = {"ranges": ranges, "columns": MEASURED, "order": "id", "where": where,
                 "at": {name: [each[name] for each in moments] for name in moments[0]}}
        return asked, [self.past.at(**at).query(range, MEASURED, where=where) or []
                       for range, at in zip(ranges, moments)]

    def check_queries(self, size, newest):
        batches, expected = zip(*(self.batch(kind, size, newest) for kind in KINDS))
        for result, answers in zip(self.world.query_all(batches=batches)["results"], expected):
            self.assertSame(result["answers"], answers)


class InASpace(Story):
    def test_writers_that_are_at_different_frames(self):
        self.begin()
        ahead, behind = self.world.writer(frames=True), self.world.writer()
        for frame in range(1, 11):
            self.write(ahead, frame, self.ids[:20])
            ahead.flush()
            self.world.update(changes=self.frame(frame, self.ids[20:40]), frame=frame)
            if frame > 3:
                self.write(behind, frame - 3, self.ids[40:])
                behind.flush()
        self.check_frames(10)
        self.check_queries(5, 10)
        for at in (self.moment(10) for _ in range(4)):
            model = self.past.at(**at)
            self.assertSame(self.world.rows(COLUMNS, at=at), model.rows(COLUMNS))
            found = self.world.get(**ids_field(sorted(self.ids)), columns=COLUMNS, at=at)
            self.assertSame(found["rows"], model.rows(COLUMNS))
            near = self.world.neighbors(radius=3, columns=MEASURED, order="id", at=at)
            self.assertSame(near["neighborhoods"], [
                {"subject": entity.row(COLUMNS),
                 "neighbors": model.query({"circle_around": 3} | id_field(entity.id), MEASURED)}
                for entity in model.sorted()])


class Plane(InASpace, Scenario):
    settings = {"id_type": "string"}
    ids = [f"bug-{number}" for number in range(60)]


class Volume(InASpace, Scenario):
    settings = {"space": "volume"}
    axes = "xyz"


class Torus(InASpace, Scenario):
    settings = {"bounds": [0, 0, 19.125, 21.125], "wrap": True}
    boxes = False
    space = Flat(19.125, 21.125)
    # With quarters, the two ways round to an entity would often be equally short.
    fractions = [0, 1 / 1024, 511 / 1024, 1023 / 1024, 1]


class Splitting(Story, Scenario):
    def test_each_moment_stays_with_its_query_and_each_stamp_with_its_rows(self):
        self.start("--in-memory", *SMALL)
        self.begin()
        writer = self.world.writer(frames=True)
        for frame in range(1, 9):
            self.write(writer, frame)
        writer.flush()
        self.check_frames(8)
        self.check_queries(10, 8)
        found = self.world.get(**ids_field(range(2000)[::-1]), columns=COLUMNS, at=moment(2))
        self.assertSame(found["rows"][::-1], self.past.at(2).rows(COLUMNS))
        with self.assertFails("OUT_OF_RANGE", "99"):
            self.world.query_batch(ranges=[EVERYWHERE] * 20, columns=[], at=moment([1] * 19 + [99]))

    def test_in_a_stepped_world_the_tick_is_the_frame(self):
        self.connect(limits={"max_queries": 3})
        self.begin(workers=1)
        worker = self.world.writer(worker=True)
        worker.await_tick()
        for tick in range(1, 7):
            worker.send(*self.frame(tick, self.ids))
            worker.commit()
        self.assertEqual(self.world.info()["history"]["newest_frame"], 6)
        self.check_frames(6)
        self.check_queries(4, 6)

        now = {"ranges": [EVERYWHERE] * 4, "columns": []}
        results = self.world.query_all(batches=[now | {"at": moment(1)}, now] * 2)["results"]
        self.assertEqual([each["counts"] for each in results],
                         [[len(self.past.at(tick).entities)] * 4 for tick in (1, 6)] * 2)
        # Neither is for want of the tick that the first request was answered from.
        for batches in [now | {"at": moment([1, 1, 1, 99])}], [now, now | {"at": moment(99)}]:
            with self.assertFails("OUT_OF_RANGE", "99"):
                self.world.query_all(batches=batches)


class Resuming(Story, Scenario):
    def test_stamps_survive_cut_connections(self):
        relay = self.enterContext(Relay(self.server.port))
        self.connect(relay.address)
        self.addCleanup(self.connect)
        self.begin()
        writer = self.world.writer()
        for frame in range(1, 11):
            if frame % 5 == 2:
                writer.flush()
                relay.lose_replies()
            self.write(writer, frame)
            if frame % 5 == 3:
                relay.cut()
        writer.flush()
        self.check_frames(10)

    def test_stamps_survive_a_crash_and_lower_limits(self):
        self.start("--save-interval", "3600")
        self.begin()
        writer = self.world.writer(frames=True)
        for frame in range(1, 7):
            self.write(writer, frame)
            if frame % 3 == 2:
                writer.flush()
        self.assertEqual(writer.progress()["stored"], 0)
        self.server.kill()
        self.server.command += SMALL
        self.server.start()
        writer.flush()
        self.write(writer, 7)
        writer.flush()
        self.check_frames(7)


class Copies(Scenario):
    def copy(self, world):
        copy = World(world=f"{world.fields['world']}-copy")
        reply = world.copy_world(to=copy.fields["world"])
        self.assertEqual((reply["existed"], reply["info"]["name"]), (False, copy.fields["world"]))
        return copy

    def test_a_copy_has_the_present_and_its_owners_and_then_goes_its_own_way(self):
        world = self.create(history=LONG, id_type="string", fields=["hp"])
        writer = world.writer("keeper")
        for frame, id in enumerate("ab", 1):
            writer.set_frame(frame=frame)
            writer.apply(put([id], x=frame, tags=3, data=b"!", fields={"hp": 7}, own=id == "a"))
        copy = self.copy(world)
        self.assertEqual(copy.info()["settings"], world.info()["settings"])
        self.assertEqual(copy.rows([*COLUMNS, "owner"]), world.rows([*COLUMNS, "owner"]))
        self.assertEqual(copy.ids(at=moment(2)), ["a", "b"])
        for when in {"at": moment(1)}, {"ago": LONG - 1}:
            with self.assertFails("OUT_OF_RANGE", "kept"):
                copy.ids(**when)

        twin = copy.writer("keeper")
        self.assertEqual(twin.owned, ["a"])
        twin.apply(remove(["a"]))
        writer.apply(remove(["b"]))
        self.assertEqual((world.ids(), copy.ids()), (["a"], ["b"]))

    def test_a_copy_of_a_stepped_world_is_stored_and_runs_on_to_the_same_checksum(self):
        self.start("--save-interval", "3600")
        world, loose = self.create(workers=1), self.create()

        def run(world):
            worker = world.writer("only", worker=True)
            tick = worker.await_tick()["tick"]
            worker.send(put([tick, 9], x=tick, own=True))
            report = worker.commit()
            worker.close()
            return report["tick"], report["checksum"]

        run(world)
        run(world)
        loose.writer().apply(put([1]))
        copy, loose_copy = self.copy(world), self.copy(loose)
        self.server.kill()
        self.server.start()
        self.assertEqual(patiently(loose_copy.ids), ["1"])
        self.assertEqual(patiently(copy.info)["stepping"], world.info()["stepping"])
        self.assertEqual(run(copy), run(world))
        self.assertEqual(copy.rows(), world.rows())

    def test_a_copy_replaces_nothing(self):
        world, other = self.create(), self.create()
        other.apply(put([1]))
        for taken in world, other:
            with self.assertFails("ALREADY_EXISTS", taken.fields["world"]):
                world.copy_world(to=taken.fields["world"])
        with self.assertFails("INVALID_ARGUMENT"):
            world.copy_world(to="../up")
        with self.assertFails("NOT_FOUND", "nowhere"):
            World(world="nowhere").copy_world(to="unmade")
        with self.assertFails("NOT_FOUND"):
            World(world="unmade").show()
        self.assertEqual(other.ids(), ["1"])

    def test_a_copy_whose_answer_was_lost_is_not_made_again(self):
        self.start("--in-memory")
        relay = self.enterContext(Relay(self.server.port))
        self.connect(relay.address)
        world = self.create()
        onlooker = self.elsewhere(world)
        relay.lose_replies()
        with ThreadPoolExecutor() as pool:
            call = pool.submit(world.copy_world, to="copy")
            wait_until(lambda: len(onlooker.list_worlds()["worlds"]) == 2, "the copy is made")
            relay.cut()
            with self.assertFails("UNAVAILABLE"):
                call.result()

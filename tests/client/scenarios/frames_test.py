"""A game's frame: reads on a kept stream, mixed batches, reads after a writer, whole batches."""

import contextlib
import pathlib
import secrets
import signal
import tempfile
import time
from random import Random

import cluster_test
from model import Model, ids_field, move, put, random_rows
from relay import Relay
from scenario import Failure, Scenario, ids_of, patiently, wait_until
from views_test import NEAR, events_of

NEVER = "3600"
SMALL = ["--max-request-size", "4096", "--max-queries", "7", "--max-groups", "3"]
ANYWHERE = {"circle": [0, 0, "inf"]}


def near(world, **options):
    return ids_of(world.query(range=NEAR, columns=[], order="id", **options)["rows"])


def count(world, **options):
    return world.query(range=ANYWHERE, columns=[], count_only=True, **options)["count"]


def succeeds(call, unless):
    """Whether it does. It may fail only with the code `unless`."""
    try:
        call()
    except Failure as failure:
        if failure.code != unless:
            raise
        return False
    return True


class Tap(Relay):
    """Counts the calls on its one connection."""

    def __init__(self, port):
        self._sent = bytearray()
        super().__init__(port)

    def _counter(self):
        count_messages = super()._counter()
        return lambda data: (self._sent.extend(data), count_messages(data))

    def calls(self):
        # After HTTP/2's preface, a frame has a header of 9 bytes. One of type 1 begins a call.
        calls, at = 0, 24
        while at + 9 <= len(self._sent):
            calls += self._sent[at + 3] == 1
            at += 9 + int.from_bytes(self._sent[at:at + 3], "big")
        return calls


class ReadStreams(Scenario):
    def test_reads_share_one_call_and_take_one_message_each(self):
        world, tap = self.create(), self.enterContext(Tap(self.server.port))
        world.apply(put([1]))
        self.connect(tap.address)
        self.addCleanup(self.connect)
        near(world)
        calls, messages = tap.calls(), tap.request_messages
        near(world)
        world.query_batch(ranges=[NEAR, NEAR], columns=[])
        world.get(ids=["1"], columns=[])
        world.query_all(batches=[{"ranges": [range], "columns": []}
                                 for range in (NEAR, {"box": [0, 0, 1, 1]}, {"nearest": [0, 0]})])
        self.assertEqual((tap.calls() - calls, tap.request_messages - messages), (0, 4))

    def test_more_worlds_than_streams_are_kept_for(self):
        worlds = [self.create() for _ in range(20)]
        for id, world in enumerate(worlds):
            world.apply(put([id]))
        for _ in range(2):
            self.assertEqual(list(map(near, worlds)), [[str(id)] for id in range(20)])

    def test_a_restart_goes_unnoticed_but_an_outage_does_not(self):
        self.start()
        world = self.create()
        world.apply(put([1]))
        for end in self.server.kill, lambda: self.assertEqual(self.server.stop(), 0):
            self.assertEqual(near(world), ["1"])
            end()
            self.server.start()
        self.assertEqual(near(world), ["1"])
        self.server.kill()
        with self.assertFails("UNAVAILABLE"):
            near(world)
        self.server.start()
        self.assertEqual(patiently(lambda: near(world)), ["1"])

    def test_a_world_that_is_cleared_dropped_and_made_again(self):
        world = self.create()
        world.apply(put([1]))
        self.assertEqual(near(world), ["1"])
        world.clear()
        self.assertEqual(near(world), [])
        world.drop()
        world.create_world(settings={"id_type": "string"})
        world.apply(put(["ann"]))
        self.assertEqual(near(world), ["ann"])
        world.drop()
        with self.assertFails("NOT_FOUND", world.fields["world"]):
            near(world)

    def test_a_read_that_failed_leaves_nothing_for_the_next(self):
        world = self.create(workers=1)
        worker = world.writer(worker=True)
        worker.await_tick()
        self.assertEqual(near(world), [])
        with self.assertFails("DEADLINE_EXCEEDED"):
            near(world, tick={"at_least": 1}, timeout=0.1)
        worker.send(put([1, 2], x=[0, 50]))
        worker.commit()
        self.assertEqual(count(world), 2)
        with self.assertFails("OUT_OF_RANGE"):
            near(world, tick={"exactly": 0})
        with self.assertFails("INVALID_ARGUMENT", "mana"):
            near(world, where=[{"field": "mana", "min": 1}])
        self.assertEqual(near(world), ["1"])

    def test_a_revoked_token_reads_no_more(self):
        tokens = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()), "tokens")
        token = secrets.token_hex(16)
        tokens.write_text(f"{token} admin *\n")
        self.start("--in-memory", "--tokens", tokens)
        self.connect(token=token)
        world = self.create()
        near(world)
        tokens.write_text("# Nobody.\n")
        wait_until(lambda: not succeeds(world.info, unless="UNAUTHENTICATED"), "it is revoked")
        with self.assertFails("UNAUTHENTICATED"):
            near(world)

    def test_reads_keep_a_world_alive_and_their_idle_stream_does_not(self):
        began = last = time.monotonic()
        world = self.create(idle_timeout_seconds=0.4)
        while (now := time.monotonic()) < began + 1:
            if not succeeds(lambda: near(world), unless="NOT_FOUND"):
                self.assertGreater(time.monotonic() - last, 0.4, "it was dropped while in use")
                break
            last = now
            time.sleep(0.02)
        wait_until(lambda: world.fields["world"] not in [
            info["name"] for info in self.client.list_worlds()["worlds"]], "it is dropped")
        # Otherwise it lived until the server ended the stream, which takes 10 seconds.
        self.assertLess(time.monotonic() - now, 9)
        with self.assertFails("NOT_FOUND"):
            near(world)


class ReadStreamsInACluster(Scenario):
    setUp, move = cluster_test.Cluster.setUp, cluster_test.Cluster.move

    def test_they_follow_a_move_directly_or_forwarded(self):
        for address in self.cluster.addresses, self.nodes[1].address:
            self.connect(address)
            world = self.create()
            writer = world.writer(frames=True)
            for id, node in enumerate((self.nodes[2], self.nodes[1], self.nodes[2])):
                self.move(world, node)
                writer.send(put([id]))
                for _ in range(2):
                    self.assertEqual(patiently(lambda: count(world, after=writer.label)), id + 1)
            world.drop()
            with self.assertFails("NOT_FOUND"):
                count(world)


class MixedBatches(Scenario):
    def fill(self):
        world, model = self.create(), Model()
        world.writer().apply(model.apply(random_rows(Random(1), "put", range(60))))
        return world, model

    def test_each_is_answered_as_if_alone_whatever_the_limits(self):
        batches = [
            {"ranges": [{"circle": [x, 20, 6]} for x in range(30)], "columns": ["position"]},
            {"ranges": [{"box": [0, 0, 20, 20]}], "columns": [], "count_only": True},
            {"ranges": [{"nearest_around": 3, "id": id} for id in ("1", "999", "2")],
             "columns": ["distance", "tags"], "filter": {"no_tags": "1"}},
            {"ranges": [{"segment": [0, y], "end": [40, y], "radius": 2} for y in range(9)],
             "columns": ["fraction"], "excluded": ids_field(range(20))},
            {"ranges": [{"cone": [0, 0], "toward": [1, 1], "radius": 30, "angle_degrees": 60}],
             "columns": ["data"]},
            {"ranges": [{"polygon": "POLYGON ((0 0, 40 0, 0 40, 0 0))"}], "columns": []},
            # Together these take more bytes than a small request has.
            *({"ranges": [NEAR], "columns": [], "excluded": ids_field(range(id, id + 300))}
              for id in range(4))]
        batches = [batch | {"order": "id"} for batch in batches]
        for flags in [], SMALL:
            self.start("--in-memory", *flags)
            world, model = self.fill()
            self.connect()
            results = world.query_all(batches=batches)["results"]
            self.assertEqual(results, [world.query_batch(**batch) for batch in batches])
            self.assertEqual(results[0]["answers"],
                             [model.query(range, ["position"]) for range in batches[0]["ranges"]])
            self.assertEqual(results[2]["unknown_centers"], [1])

    def test_no_batches_and_more_than_a_request_holds(self):
        world = self.create()
        world.apply(put(range(1100), x=list(range(1100))))
        self.assertEqual(world.query_all(batches=[])["results"], [])
        results = world.query_all(batches=[{"ranges": [{"circle": [x, 0, 0.5]}], "columns": []}
                                           for x in range(1100)])["results"]
        self.assertSame([result["answers"] for result in results],
                        [[[{"id": str(id)}]] for id in range(1100)])

    def test_an_answer_of_several_chunks_between_two_others(self):
        world = self.create()
        world.apply(put(range(600), x=list(range(600)), data=bytes(4000)))
        results = world.query_all(batches=[
            {"ranges": [range], "columns": ["data"], "order": "id"}
            for range in (NEAR, ANYWHERE, {"box": [7, 0, 8, 0]})])["results"]
        self.assertEqual([list(map(int, ids_of(*result["answers"]))) for result in results],
                         [list(range(11)), list(range(600)), [7, 8]])

    def test_a_bad_batch_fails_them_all(self):
        world, _ = self.fill()
        good = {"ranges": [NEAR], "columns": []}
        for bad, phrase in (({"ranges": [{"circle": ["nan", 0, 1]}]}, "NaN"),
                            ({"where": [{"field": "mana", "min": 1}]}, "mana")):
            with self.assertFails("INVALID_ARGUMENT", phrase):
                world.query_all(batches=[good, good | bad])
        self.assertEqual(len(world.query_all(batches=[good, good])["results"]), 2)


class After(Scenario):
    def test_every_read_sees_the_writers_changes_with_no_flush(self):
        world = self.create()
        views = world.views(on_request=True)
        views.put_view(view="1", range=NEAR)
        batch = {"ranges": [NEAR], "columns": []}

        def in_view(after):
            views.catch_up(after=after)
            return views.contents(view="1")["rows"]

        def in_pairs(after):
            pairs = world.overlaps(columns=[], after=after)["pairs"]
            return {row["id"] for pair in pairs for row in pair}

        reads = [
            lambda after: near(world, after=after),
            lambda after: world.query_batch(**batch, after=after)["answers"][0],
            lambda after: world.query_all(batches=[batch], after=after)["results"][0]["answers"][0],
            lambda after: world.get(**ids_field(range(99)), columns=[], after=after)["rows"],
            lambda after: world.ids(after=after),
            lambda after: world.neighbors(radius=1, columns=[], after=after)["neighborhoods"],
            lambda after: world.sums(radius=1, sums=[], columns=[], after=after)["subjects"],
            in_pairs, in_view]
        total = 0
        for frames in False, True:
            for read in reads:
                writer = world.unopened_writer(frames=frames)
                for _ in range(2):
                    writer.send(put([total, total + 1]))
                    total += 2
                    self.assertEqual(len(read(writer.label)), total)

    def test_a_writer_that_has_sent_nothing_is_closed_or_has_failed(self):
        world = self.create()
        writer = world.unopened_writer()
        self.assertEqual(near(world, after=writer.label), [])
        writer.send(put([1]))
        writer.close()
        self.assertEqual(near(world, after=writer.label), ["1"])

        fenced, canceled = world.writer("zone"), world.writer()
        for writer in fenced, canceled:
            writer.apply(put([2]))
        world.writer("zone")
        canceled.cancel()
        for writer, code in (fenced, "ABORTED"), (canceled, "CANCELLED"):
            with self.assertFails(code):
                near(world, after=writer.label)

    def test_a_writer_of_another_world(self):
        world, stranger = self.create(), self.create().writer()
        views = world.views(on_request=True)
        with self.assertFails("INVALID_ARGUMENT", "world"):
            near(world, after=stranger.label)
        with self.assertFails("INVALID_ARGUMENT", "world"):
            views.request_round(after=stranger.label)
        views.catch_up()

    def test_a_worker_must_have_committed_and_the_read_waits_for_the_tick(self):
        world = self.create(workers=2)
        first, second = world.writer(worker=True), world.writer(worker=True)
        views = world.views(on_request=True)
        views.put_view(view="1", range=NEAR)
        views.catch_up()
        for worker in first, second:
            worker.await_tick()
        first.send(put([1]))
        with self.assertFails("FAILED_PRECONDITION", "commit"):
            near(world, after=first.label)
        with self.assertFails("FAILED_PRECONDITION", "commit"):
            views.request_round(after=first.label)
        first.end_tick()
        views.request_round(after=first.label)
        with self.assertFails("DEADLINE_EXCEEDED"):
            near(world, after=first.label, timeout=0.1)
        self.assertIsNone(views.next_round(timeout=0)["round"])
        second.end_tick()
        self.assertEqual(near(world, after=first.label), ["1"])
        self.assertEqual(events_of(views.next()), [("1", "enter", "1")])

    def test_a_round_is_asked_for_while_the_writer_cannot_open(self):
        world, relay = self.create(), self.enterContext(Relay(self.server.port))
        self.connect(relay.address)
        self.addCleanup(self.connect)
        world.open_world()
        relay.refusing = True
        relay.cut()
        writer, views = world.unopened_writer(), world.views(on_request=True)
        views.put_view(view="1", range=NEAR)
        writer.send(put([1]))
        request = views.request_round(after=writer.label)["request"]
        with self.assertFails("DEADLINE_EXCEEDED"):
            near(world, after=writer.label, timeout=0.1)
        relay.refusing = False
        self.assertEqual(events_of(*views.until(request)), [("1", "enter", "1")])

    def test_it_waits_for_what_a_crash_lost(self):
        self.start("--save-interval", NEVER)
        world = self.create()
        writer = world.writer()
        writer.apply(put([1]))
        self.server.kill()
        writer.send(put([2]))
        self.server.start()
        self.assertEqual(patiently(lambda: near(world, after=writer.label)), ["1", "2"])

    def test_it_holds_when_lower_limits_give_the_batches_other_numbers(self):
        self.start("--in-memory", *SMALL)
        for by_view in False, True:
            self.connect()
            world = self.create()
            writer, views = world.writer(), world.views([], on_request=True)
            views.put_view(view="1", range=NEAR)
            writer.send(put(range(1000), x=50))
            writer.end_batch()
            writer.send(put(range(1000, 3000), x=50), put([3000]))
            if by_view:
                self.assertEqual(events_of(*views.catch_up(after=writer.label)),
                                 [("1", "enter", "3000")])
            else:
                self.assertEqual(count(world, after=writer.label), 3001)


class WholeBatches(Scenario):
    def watch(self, world, ids):
        """A view on the first of a row of entities, which holds those at the far end of `ids`."""
        views = world.views(interval_seconds=0.001)
        views.put_view(view="1", range={"circle_around": 20, "id": str(ids[0])})
        views.catch_up()
        self.assertEqual(ids_of(views.contents(view="1")["rows"]), list(map(str, ids[-20:])))
        return views

    def row_at(self, x, ids):
        return put(ids, x=x, y=[0, *range(len(ids) - 1, 0, -1)])

    def check_moved_as_one(self, views, x):
        for round in views.catch_up():
            self.assertEqual({event["kind"] for event in round["events"]} - {"move"}, set())
            self.assertIn(len(round["events"]), (0, 20))
        self.assertEqual({row["box"][0] for row in views.contents(view="1")["rows"]}, {x})

    def test_a_scene_that_moves_as_one(self):
        world, ids = self.create(), range(100_000)
        writer = world.writer()
        writer.apply(self.row_at(0, ids))
        views = self.watch(world, ids)
        writer.apply(self.row_at(1000, ids), self.row_at(2000, ids))
        self.check_moved_as_one(views, 2000)

    def test_calls_and_frames_stay_whole_under_lower_limits_and_through_cuts(self):
        self.start("--in-memory", *SMALL)
        relay, ids = self.enterContext(Relay(self.server.port)), range(2000)
        for frames in False, True:
            self.connect()
            world = self.create()
            world.writer().apply(self.row_at(0, ids))
            views = self.watch(world, ids)
            # This client has yet to learn the limits.
            writer = self.elsewhere(world, relay.address).writer(frames=frames)
            for x in range(1000, 7000, 1000):
                halves = move(ids[:1], x, 0), move(ids[1:], x, list(reversed(ids[1:])))
                writer.send(*halves if frames else [self.row_at(x, ids)])
                if x % 3000 == 0:
                    relay.cut()
                writer.end_batch()
            writer.flush()
            self.check_moved_as_one(views, x)

    def test_a_frame_shows_only_once_it_is_ended(self):
        world = self.create()
        self.connect(limits={"max_groups": 1})
        writer, views = world.writer(frames=True), world.views(on_request=True)
        views.put_view(view="1", range=NEAR)
        for id, end in enumerate((writer.end_batch, writer.flush, writer.close)):
            writer.send(put([id]), put([10 + id], tags=1), put([20 + id]))
            self.assertEqual((events_of(*views.catch_up()), count(world)), ([], 3 * id))
            end()
            wait_until(lambda: count(world) == 3 * id + 3, "the frame is applied")
            self.assertEqual(len(events_of(*views.catch_up())), 3)

    def test_a_call_or_a_frame_that_is_larger_than_the_buffer_goes_through(self):
        ids = range(5000)
        parts = [put(ids[first:first + 100]) for first in ids[::100]]
        for frames, when_full, changes in ((False, "wait", [put(ids)]), (True, "wait", parts),
                                           (True, "refuse", parts)):
            world = self.create()
            writer = world.writer(frames=frames, max_buffered_bytes=20_000, when_full=when_full)
            for change in changes:
                wait_until(lambda: succeeds(lambda: writer.send(change), "RESOURCE_EXHAUSTED"),
                           "there is room")
            if frames:
                writer.end_batch()
            wait_until(lambda: count(world) == len(ids), "all is applied")

    def test_a_writer_that_is_killed_in_mid_frame_holds_nobody_up(self):
        world = self.create()
        other = self.elsewhere(world)
        other.connect(address=self.server.address, limits={"max_request_size": 2048})
        doomed, views = other.writer("doomed", frames=True), world.views(on_request=True)
        views.put_view(view="1", range=NEAR)
        doomed.apply(put([0], own=True))
        doomed.send(put(range(10, 2000)))
        with contextlib.closing(world.writer()) as writer:
            writer.apply(put([1]))
            self.assertEqual(events_of(*views.catch_up()), [("1", "enter", id) for id in "01"])
            other.via().send(signal.SIGKILL)
            wait_until(lambda: not any(each["connected"] for each in world.info()["writers"]
                                       if each["name"] == "doomed"), "the server notices")
            writer.apply(put([2]))
        world.writer("doomed", frames=True).apply(put([3]))
        self.assertEqual(events_of(*views.catch_up()), [("1", "enter", id) for id in "23"])
        self.assertEqual(world.ids(), list("0123"))

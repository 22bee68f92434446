"""Watch and StreamViews, message by message."""

import harness
from harness import PATIENCE, Code, points, put, remove
from nearfield.v1.views_pb2 import StreamViewsRequest, WatchRequest
from nearfield.v1.worlds_pb2 import ClearWorldRequest, DropWorldRequest

NEAR = {"id": 1, "circle": {"radius": 10}}
BAD = {"id": 1, "circle": {"radius": -1}}


def move(id, x):
    return put(ids=[id], x=[x], y=[0])


class Watch(harness.ServerTest):
    def watch(self, world, *views, stub=None, **fields):
        request = WatchRequest(world=world, views=views, **fields)
        call = (stub or self.stub).Watch(request, PATIENCE)
        self.addCleanup(call.cancel)
        return call

    def test_a_snapshot_and_then_a_round_for_each_change(self):
        world = self.create()
        self.update(world, move(1, 3), move(2, 50))
        call = self.watch(world, NEAR)
        rounds = [next(call)]
        for change in [move(2, 10), move(1, 4), move(1, 11), remove(ids=[2])]:
            self.update(world, change)
            rounds.append(next(call))
        self.assertEqual(
            [(got.entered.ids, got.moved.ids, got.left.ids, got.gone, got.synced)
             for got in rounds],
            [([1], [], [], [], [1]), ([2], [], [], [], []), ([], [1], [], [], []),
             ([], [], [1], [False], []), ([], [], [2], [True], [])])
        self.assertEqual([(got.round, got.ends_round) for got in rounds],
                         [(number, True) for number in range(1, 6)])
        self.assertEqual({got.incarnation for got in rounds}, {self.info(world).incarnation})

    def test_a_stepped_world_has_a_round_for_each_tick(self):
        world = self.create(workers=1)
        worker = self.writer(world, "a", worker=True)
        call = self.watch(world, NEAR)
        self.assertEqual(next(call).synced, [1])
        for tick in (1, 2, 3):
            worker.send(sequence=tick, commit_tick=tick, groups=[points([tick])])
            got = next(call)
            self.assertEqual((got.tick, got.entered.ids), (tick, [tick]))

    def test_a_bad_view_is_refused_by_its_id(self):
        first = next(self.watch(self.create(), BAD, {**NEAR, "id": 2}, {"id": 3}))
        self.assertEqual([(refusal.view, refusal.code, refusal.ended) for refusal in first.refused],
                         [(view, Code.INVALID_ARGUMENT.value[0], True) for view in (1, 3)])
        self.assertIn("radius is -1", first.refused[0].message)
        self.assertEqual(first.synced, [2])

    def test_bad_options_end_the_call(self):
        world = self.create()
        for options, phrase in [({"on_request": True}, "use StreamViews"),
                                ({"interval_seconds": -1}, "interval_seconds"),
                                ({"columns": {"distance": True}}, "distance")]:
            with self.subTest(phrase), self.assertFails(Code.INVALID_ARGUMENT, phrase):
                next(self.watch(world, NEAR, options=options))

    def test_it_ends_with_its_incarnation(self):
        world = self.create()
        call = self.watch(world, NEAR)
        incarnation = next(call).incarnation
        self.stub.ClearWorld(ClearWorldRequest(world=world), PATIENCE)
        with self.assertFails(Code.FAILED_PRECONDITION, "cleared"):
            next(call)
        with self.assertFails(Code.FAILED_PRECONDITION, "incarnation"):
            next(self.watch(world, NEAR, incarnation=incarnation))

        call = self.watch(world, NEAR)
        next(call)
        self.stub.DropWorld(DropWorldRequest(world=world), PATIENCE)
        with self.assertFails(Code.NOT_FOUND, "dropped"):
            next(call)

    def test_a_slow_reader_delays_no_tick_and_gets_merged_rounds(self):
        count, ticks = 100, 40
        world = self.create(workers=1)
        worker = self.writer(world, "a", worker=True)
        call = self.watch(world, NEAR, stub=self.server.narrow_stub(),
                          options={"columns": {"data": True}})
        next(call)
        for tick in range(1, ticks + 1):
            worker.send(sequence=tick, commit_tick=tick,
                        groups=[points(range(count), data=bytes([tick]) * 4096 * count)])
            worker.until(lambda ack: ack.published.number == tick)
        last = next(got for got in call if got.tick == ticks)
        self.assertLess(last.round, ticks // 2)
        self.assertEqual((len(last.data), set(last.data)), (count, {bytes([ticks]) * 4096}))


class StreamViews(harness.ServerTest):
    def open(self, world, **fields):
        stream = self.stream(self.stub.StreamViews, StreamViewsRequest)
        stream.send(world=world, **fields)
        return stream

    def test_a_round_on_request_is_sent_even_if_empty(self):
        world = self.create()
        stream = self.open(world, options={"on_request": True}, put=[NEAR])
        self.update(world, points([1]))
        for number, entered in [(1, [1]), (2, [])]:
            stream.send(round_request=10 * number)
            got = next(stream)
            self.assertEqual((got.round, got.round_request, got.requests, got.entered.ids),
                             (number, 10 * number, number + 1, entered))
        stream.half_close()
        self.assertEqual(list(stream), [])

    def test_timed_rounds_go_on_after_a_half_close(self):
        world = self.create()
        stream = self.open(world, put=[NEAR])
        stream.half_close()
        next(stream)
        for id in (1, 2):
            self.update(world, points([id]))
            self.assertEqual(next(stream).entered.ids, [id])

    def test_a_view_that_is_dropped_and_put_again_starts_afresh(self):
        world = self.create()
        self.update(world, points([1]))
        stream = self.open(world, put=[NEAR])
        next(stream)
        stream.send(drop=[1, 99], put=[NEAR])
        got = next(stream)
        self.assertEqual((got.dropped, got.entered.ids, got.synced), ([1], [1], [1]))

    def test_a_refusal_tells_whether_the_view_exists_when_it_is_sent(self):
        stream = self.open(self.create(), options={"on_request": True}, put=[BAD])
        stream.send(put=[NEAR], round_request=1)
        got = next(stream)
        self.assertEqual(got.synced, [1])
        self.assertNotIn(True, [refusal.ended for refusal in got.refused])

        stream.send(put=[BAD])
        stream.send(drop=[1], round_request=2)
        got = next(stream)
        self.assertEqual(got.dropped, [1])
        self.assertNotIn(False, [refusal.ended for refusal in got.refused])

"""The rules of StreamReads and of `after` that the client libraries never put to the test."""

import harness
from harness import MIB, PATIENCE, Code, points
from nearfield.v1.reads_pb2 import StreamReadsRequest
from nearfield.v1.views_pb2 import StreamViewsRequest
from nearfield.v1.worlds_pb2 import ClearWorldRequest


def everything(**fields):
    return {"query": {"circles": {"x": [0], "y": [0], "radius": [1]}, **fields}}


def get(*ids, **fields):
    return {"get": {"ids": ids, **fields}}


class Reads(harness.ServerTest):
    flags = ("--max-streams", "3")

    def reads(self, world, *reads):
        stream = self.stream(self.stub.StreamReads, StreamReadsRequest)
        stream.send(world=world, reads=reads)
        return stream

    def test_small_answers_share_a_message_and_large_ones_come_in_chunks(self):
        world = self.create()
        self.update(world, points(range(200_000)))
        stream = self.reads(world, get(1), get(2, 200_000), everything(), get(3))
        stream.half_close()
        messages = list(stream)
        self.assertLess(max(message.ByteSize() for message in messages), MIB)
        self.assertEqual([chunk.get.missing for chunk in messages[0].chunks[:2]], [[], [1]])
        answers = [[]]
        for chunk in (chunk for message in messages for chunk in message.chunks):
            answers[-1] += getattr(chunk, chunk.WhichOneof("kind")).entities.ids
            answers += [[]] if chunk.last else []
        self.assertEqual([len(ids) for ids in answers], [1, 1, 200_000, 1, 0])

    def test_requests_that_are_sent_ahead_are_answered_in_order(self):
        world = self.create()
        self.update(world, points(range(50)))
        stream = self.reads(world, get(0))
        for id in range(1, 50):
            stream.send(world=world, reads=[get(id)])
        stream.half_close()
        self.assertEqual([message.chunks[0].get.entities.ids[0] for message in stream],
                         list(range(50)))

    def test_a_bad_request_is_named_and_none_of_it_is_answered(self):
        world = self.create()
        bad = {"query": {"circles": {"x": [0], "y": [0], "radius": [-1]}}}
        for reads, phrase in [([get(1), bad], "read 1: row 0: radius"), ([], "0 reads"),
                              ([{}], "no kind"), ([get(1)] * 1001, "from 1 to 1000")]:
            with self.assertFails(Code.INVALID_ARGUMENT, phrase):
                next(self.reads(world, *reads))

    def test_a_stream_serves_one_world_and_ends_with_it(self):
        world = self.create()
        strays, stays = self.reads(world, get(1)), self.reads(world, get(1))
        next(strays), next(stays)
        strays.send(world=self.create(), reads=[get(1)])
        with self.assertFails(Code.INVALID_ARGUMENT, "this stream serves world"):
            next(strays)
        self.stub.ClearWorld(ClearWorldRequest(world=world), PATIENCE)
        self.assertEqual(list(stays), [])

    def test_they_do_not_count_as_streams(self):
        world = self.create()
        for stream in [self.reads(world, get(1)) for _ in range(5)]:
            self.assertEqual(next(stream).chunks[0].get.missing, [0])
        writer = self.writer(world, "a")
        writer.send(close=True)
        list(writer)

    def test_any_number_of_rounds_may_wait_for_two_writers_in_turn(self):
        world = self.create()
        writers = {name: self.writer(world, name) for name in "ab"}
        views = self.stream(self.stub.StreamViews, StreamViewsRequest)
        for number, name in enumerate("ab" * 200, 1):
            after = {"writer": name, "generation": writers[name].opened.generation, "sequence": 1}
            views.send(world=world, round_request=number, after=after)
        views.send(put=[{"id": 1, "circle": {"radius": 1}}])
        self.assertEqual(views.until(lambda chunk: chunk.synced).round_request, 0)
        for id, writer in enumerate(writers.values()):
            writer.send(sequence=1, groups=[points([id])], close=True)
        entered = []
        for chunk in views:
            entered += chunk.entered.ids
            if chunk.round_request == 400:
                break
        self.assertCountEqual(entered, [0, 1])
        for writer in writers.values():
            list(writer)

    def test_a_read_waits_for_its_batch_until_that_can_never_come(self):
        for settings in [{}, {"workers": 1}]:
            world = self.create(**settings)
            writer = self.writer(world, "a", worker=bool(settings))
            after = {"writer": "a", "generation": writer.opened.generation}
            stream = self.reads(world, get(7), everything(after=after | {"sequence": 2}),
                                get(7, after=after | {"sequence": 3}))
            self.assertEqual(next(stream).chunks[0].get.missing, [0])
            writer.send(sequence=1, groups=[points([7])], continues=True)
            writer.send(sequence=2, groups=[points([8])], commit_tick=len(settings))
            self.assertCountEqual(next(stream).chunks[0].query.entities.ids, [7, 8])
            writer.send(close=True)
            with self.assertFails(Code.ABORTED, "batch 3", '"a"'):
                next(stream)
            list(writer)

"""The update stream, message by message: numbers, resuming, notices and closing."""

import math

import grpc
import harness
from harness import PATIENCE, Code, handover, points, put, remove, wait_until
from nearfield.v1.worlds_pb2 import ClearWorldRequest, DropWorldRequest


def marks(ack):
    return ack.received, ack.applied, ack.stored


def grab(id):
    """A batch that always has an outcome, and so makes a notice."""
    return [points([id]), remove(ids=[id], report_removed=True)]


class Sequences(harness.ServerTest):
    def test_every_request_is_acked_in_order(self):
        world = self.create()
        stream = self.updates(world=world)
        stream.send(sequence=1, groups=[points([1])])
        stream.send()
        stream.send(sequence=2)
        stream.half_close()
        acks = list(stream)
        self.assertEqual(list(map(marks, acks)), [(0, 0, 0), (1, 1, 1), (1, 1, 1), (2, 2, 2)])
        self.assertEqual({ack.incarnation for ack in acks}, {self.info(world).incarnation})

    def test_a_batch_out_of_sequence_changes_nothing(self):
        for sequence in (0, 1, 3):
            with self.subTest(sequence):
                world = self.create()
                stream = self.updates(world=world, sequence=1, groups=[points([1])])
                stream.send(sequence=sequence, groups=[points([2])])
                self.assertEqual(next(stream).applied, 1)
                with self.assertFails(Code.INVALID_ARGUMENT, "expected batch 2", f"got {sequence}"):
                    next(stream)
                self.assertEqual(self.ids_in(world), [1])

    def test_a_stream_keeps_to_its_world(self):
        world, other = self.create(), self.create()
        stream = self.updates(world=world)
        stream.send(world=other, sequence=1, groups=[points([1])])
        with self.assertFails(Code.INVALID_ARGUMENT, world, other):
            list(stream)
        self.assertEqual(self.ids_in(world) + self.ids_in(other), [])

    def test_a_stream_ends_with_its_incarnation(self):
        world = self.create()
        stream = self.updates(world=world)
        incarnation = next(stream).incarnation
        self.stub.ClearWorld(ClearWorldRequest(world=world), PATIENCE)
        with self.assertFails(Code.FAILED_PRECONDITION, "put everything again"):
            next(stream)
        with self.assertFails(Code.FAILED_PRECONDITION, "put everything again"):
            next(self.updates(world=world, incarnation=incarnation))

        stream = self.writer(world, "a")
        self.stub.DropWorld(DropWorldRequest(world=world), PATIENCE)
        with self.assertFails(Code.NOT_FOUND, "dropped"):
            next(stream)


class Names(harness.ServerTest):
    def setUp(self):
        self.world = self.create()
        self.first = self.writer(self.world, "a")

    def resume(self, **fields):
        writer = {"name": "a", "generation": self.first.opened.generation}
        return self.updates(world=self.world, writer=writer, **fields)

    def notices_on_resuming(self, **fields):
        notices = []
        for ack in self.resume(**fields):
            if ack.opened.generation:
                return notices
            notices.append((ack.notice, ack.outcome_sequence, *ack.outcome.removed.ids))

    def test_a_resume_applies_nothing_twice(self):
        self.first.send(sequence=1, groups=[points([1])])
        next(self.first)
        self.disconnect(self.world, "a", self.first)
        self.update(self.world, remove(ids=[1]))

        stream = self.resume()
        opened = next(stream)
        self.assertEqual(opened.opened.generation, self.first.opened.generation)
        self.assertEqual(marks(opened), (1, 1, 1))
        stream.send(sequence=1, groups=[points([1])])
        stream.send(sequence=2, groups=[points([2])])
        self.assertEqual([next(stream).applied, next(stream).applied], [1, 2])
        self.assertEqual(self.ids_in(self.world), [2])

    def test_a_resume_cannot_skip_a_batch(self):
        with self.assertFails(Code.INVALID_ARGUMENT, "expected batch 1"):
            list(self.resume(sequence=2, groups=[points([2])]))
        self.assertEqual(self.ids_in(self.world), [])

    def test_a_resume_takes_over_from_a_stream_that_is_still_open(self):
        next(self.resume())
        with self.assertFails(Code.UNAVAILABLE, "resumed"):
            next(self.first)

    def test_a_fresh_open_ends_the_generation_before(self):
        self.first.send(sequence=1, groups=[points([1], own=True), points([2])])
        next(self.first)
        second = self.writer(self.world, "a")
        self.assertEqual(second.opened.owned.ids, [1])
        with self.assertFails(Code.ABORTED, "opened again"):
            next(self.first)
        with self.assertFails(Code.ABORTED, "cannot resume"):
            next(self.resume())
        second.send(sequence=1, groups=[points([3])])
        self.assertEqual(marks(next(second)), (1, 1, 1))

    def test_an_open_waits_out_the_running_batch_and_is_answered(self):
        count = 300_000
        self.first.send(sequence=1,
                        groups=[put(ids=range(count), x=range(count), y=range(count))])
        wait_until(lambda: self.info(self.world).entity_count, "the batch has begun")
        stream = self.resume()
        stream.half_close()
        self.assertEqual(list(map(marks, stream)), [(1, 1, 1)])

    def test_an_open_with_a_bad_batch_fences_nobody(self):
        bad = put(ids=[1], x=[math.nan], y=[0])
        with self.assertFails(Code.INVALID_ARGUMENT, "x is NaN"):
            list(self.updates(world=self.world, writer={"name": "a"}, sequence=1, groups=[bad]))
        self.first.send(sequence=1)
        self.assertEqual(next(self.first).applied, 1)

    def test_notices_come_again_until_they_are_heard(self):
        for sequence in (1, 2, 3):
            self.first.send(sequence=sequence, groups=grab(10 * sequence))
            self.assertEqual(next(self.first).notice, sequence)
        self.first.send(heard=1)
        next(self.first)
        self.assertEqual(self.notices_on_resuming(), [(2, 2, 20), (3, 3, 30)])
        self.assertEqual(self.notices_on_resuming(heard=2), [(3, 3, 30)])
        self.assertEqual(self.notices_on_resuming(heard=3), [])

    def test_hearing_a_notice_before_it_is_made_loses_no_outcome(self):
        stream = self.resume(heard=5, sequence=1, groups=grab(7))
        try:
            removed = stream.until(lambda ack: ack.applied).outcome.removed.ids
        except grpc.RpcError as refusal:
            self.assertEqual(refusal.code(), Code.INVALID_ARGUMENT)
            self.assertEqual(self.info(self.world).writers[0].applied, 0)
        else:
            self.assertEqual(removed, [7])

    def test_a_writer_that_was_away_is_told_what_it_gained(self):
        self.disconnect(self.world, "a", self.first)
        giver = self.writer(self.world, "b")
        giver.send(sequence=1, groups=[points([1, 2], own=True), handover(ids=[2], to="a")])
        next(giver)
        notice = next(self.resume())
        self.assertEqual((notice.notice, notice.gained.ids), (1, [2]))

    def test_close_applies_its_batch_and_ends_the_generation(self):
        self.first.send(sequence=1, groups=[points([1])], close=True)
        self.first.send(sequence=2, groups=[points([2])])
        self.assertEqual({ack.applied for ack in self.first}, {1})
        self.assertEqual(self.ids_in(self.world), [1])
        with self.assertFails(Code.ABORTED, "closed"):
            next(self.resume())
        wait_until(lambda: self.info(self.world).writer_count == 0, "the name is forgotten")

    def test_a_name_that_owns_something_outlasts_its_close(self):
        self.first.send(sequence=1, groups=[points([1], own=True)], close=True)
        list(self.first)
        self.assertEqual(self.update(self.world, remove(ids=[1])).outcome.refused.ids, [1])
        self.assertEqual(self.writer(self.world, "a").opened.owned.ids, [1])

    def test_a_half_close_keeps_the_generation(self):
        self.first.send(sequence=1)
        self.first.half_close()
        list(self.first)
        self.assertEqual(marks(next(self.resume())), (1, 1, 1))

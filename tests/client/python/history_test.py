"""What is particular to Python in history: tuples, arrays and loose types."""

import numpy as np
from served import Served

from nearfield import Batch, Circle, InvalidArgumentError, QueryBatch


class History(Served):
    def setUp(self):
        super().setUp()
        self.world = self.client.create_world("w", history_seconds=3600)
        batch = Batch()
        # One point at a time, which takes a short cut into the last group.
        for frame in np.arange(3):
            batch.set_frame(frame).put(1, 8 * int(frame), 0).put(2, 0, 99)
        self.world.update(batch)

    def xs(self, **when):
        answers = self.world.query_batch(Circle([0, 0, 0], 0, 50), columns="position", **when)
        return answers.entities.x.tolist()

    def test_only_a_tuple_is_a_moment_between_two_frames(self):
        self.assertEqual(self.xs(at=(0, 2, 1)), [16, 16, 16])
        for frames in [0, 2, 1], np.array([0, 2, 1], np.int8):
            self.assertEqual(self.xs(at=frames), [0, 16, 8])
        self.assertEqual(self.xs(at=(0, range(3), [1, 0.5, 0.25])), [0, 4, 4])

    def test_a_batch_may_mix_frames_and_seconds(self):
        while self.world.get(1, ago=0).x.tolist() != [16]:
            pass
        self.assertEqual(self.xs(at=[0, 0, 1], ago=[np.nan, 0, np.nan]), [0, 16, 8])

    def test_what_is_not_a_frame_is_refused_by_name(self):
        world, writer, here = self.world, self.world.open_writer(), Circle(0, 0, 1)
        for bad in -1, 1.5, 1.0, True, "1", 2**53 + 1, 2**64, np.array([0.5]):
            for name, use in (
                    ("frame", writer.set_frame), ("frame", Batch().set_frame),
                    ("at", lambda at: world.scan(at=at)), ("at", lambda at: world.get(1, at=at)),
                    ("at", lambda to: world.query(here, at=(0, to, 0))),
                    ("at", lambda at: world.query_all([QueryBatch(here, at=[0, at])]))):
                with self.subTest(bad), self.assertRaisesRegex(InvalidArgumentError, f"{name} "):
                    use(bad)
        for phrase, mistake in (
                ("one integer", lambda: writer.set_frame([1])),
                ("goes in a list", lambda: self.xs(at=(0, 1))),
                ("at has 2 values", lambda: self.xs(at=[0, 1])),
                ("not both", lambda: self.xs(at=1, ago=0)),
                ("ago must hold numbers", lambda: world.scan(ago="1")),
                ("only in a batch", lambda: world.overlaps(at=[1]))):
            with self.assertRaisesRegex(InvalidArgumentError, phrase):
                mistake()
        writer.put(3, 0, 0).flush()
        self.assertEqual(world.show().history.newest_frame, 2)

    def test_a_scan_follows_every_tick(self):
        world = self.client.create_world("stepped", workers=1)
        worker, chunks = world.open_writer(worker=True), world.scan_chunks(follow=True)
        worker.await_tick()
        self.assertEqual(next(chunks).tick, 0)
        for ids in [1], [], [2]:
            worker.put(ids, 0, 0).commit()
        self.assertEqual([(chunk.tick, len(chunk)) for _, chunk in zip(range(3), chunks)],
                         [(1, 1), (2, 1), (3, 2)])
        chunks.close()

"""Arrays in and out, in the forms that callers really have them."""

import sys

import numpy as np
from served import Served

import nearfield
from nearfield import Batch, Circle, CircleAround, InvalidArgumentError

BODY = np.dtype([("energy", "<f4"), ("age", "<u2")])


def lines_run(call):
    """How many lines of Python the call runs on this thread."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(before)
    return count


class Arrays(Served):
    def setUp(self):
        super().setUp()
        self.world = self.client.create_world("arrays")

    def contents(self):
        rows = self.world.scan(order="id")
        return list(zip(rows.ids.tolist(), rows.x.tolist(), rows.y.tolist()))

    def test_any_form_of_column_is_taken(self):
        xy = np.array([[1, 2], [3, 4], [5, 6]])
        for ids, x, y in (([0, 1, 2], [1, 3, 5], (2, 4, 6)),
                          (range(3), xy[:, 0], xy[:, 1]),
                          (np.arange(3, dtype="i1"), *xy.T.astype("f4")),
                          (np.arange(3, dtype=">u8"), *xy.T.astype(">f8")),
                          (np.arange(3).astype(object), *xy.T.astype(object)),
                          (np.arange(3, dtype="u8")[::-1], *xy[::-1].T.astype("f8")),
                          (iter(range(3)), *np.asfortranarray(xy).T)):
            self.world.clear()
            self.world.update(Batch().put(ids, x, y))
            self.assertEqual(self.contents(), [(0, 1, 2), (1, 3, 4), (2, 5, 6)])

    def test_single_entities_can_be_mixed_with_columns(self):
        with self.world.open_writer() as writer:
            writer.put(1, 1, 1).put(np.uint64(2**64 - 1), 2.5, 2).put([3, 4], 3, [3, 4])
            writer.put(5, np.float32(0.5), 5).move(3, 7, 7).move(9, 9, 9).remove(4).move(4, 0, 0)
            with self.assertRaisesRegex(InvalidArgumentError, "x is NaN"):
                writer.move(1, float("nan"), 0)
        self.assertEqual(self.contents(), [(1, 1, 1), (3, 7, 7), (5, 0.5, 5), (2**64 - 1, 2.5, 2)])
        self.assertEqual(writer.take_outcome().absent.tolist(), [9, 4])

    def test_a_url_is_no_address_and_a_list_is_no_batch(self):
        for address in ("http://127.0.0.1:7420", "127.0.0.1", "127.0.0.1:7420x", "a:1,b"):
            with self.assertRaisesRegex(InvalidArgumentError, "HOST:PORT"):
                nearfield.Client(address)
        self.assertEqual(nearfield.Client("[::1]:1, dns:///a:2").address, "[::1]:1,dns:///a:2")
        with self.assertRaisesRegex(InvalidArgumentError, "takes a Batch"):
            self.world.update([1])

    def test_what_would_change_a_value_is_refused(self):
        for fields, phrase in (
                ({"ids": np.array([1.0, 2.0])}, "ids must hold integers"),
                ({"ids": [1, 2.5]}, "row 1: ids holds 2.5"),
                ({"ids": np.array([1, -1])}, "row 1: ids holds -1"),
                ({"ids": [1, 2**64]}, "row 1: ids"),
                ({"ids": ["a", 1]}, "row 1: the ids must be all integers or all strings"),
                ({"ids": ["a", "\ud800"]}, "row 1: the id is not UTF-8"),
                ({"ids": np.array([True, False])}, "ids must hold integers"),
                ({"x": ["1", "2"]}, "x must hold numbers"),
                ({"x": [1, None]}, "row 1: x is NaN"),
                ({"x": np.ma.array([1, 2], mask=[0, 1])}, "row 1: x is masked"),
                ({"ids": np.ma.array([1, 2], mask=[0, 1])}, "row 1: ids is masked"),
                ({"data": np.ma.array(np.zeros(2, BODY), mask=[0, 1])}, "row 1: data is masked"),
                ({"x": np.zeros((2, 2))}, "x must be one column"),
                ({"y": [1, 2, 3]}, "y has 3 values, but ids has 2"),
                ({"tags": -1}, "tags holds -1"),
                ({"max_x": 1}, "both max_x and max_y"),
                ({"data": "text"}, "data must be bytes"),
                ({"data": np.zeros((3, 2))}, "data has 3 values")):
            with self.subTest(phrase), self.assertRaisesRegex(InvalidArgumentError, phrase):
                Batch().put(**{"ids": [1, 2], "x": 0, "y": 0} | fields)

    def test_a_call_copies_its_arguments_and_an_answer_is_the_callers_own(self):
        world = self.client.create_world("stepped", workers=1)
        x, data = np.array([1.0, 2.0]), np.array([7, 8], "u1")
        with world.open_writer(worker=True) as worker:
            worker.await_tick()
            worker.put([1, 2], x, 0, data=data)
            x[:] = data[:] = 0
            worker.commit()
        near = world.neighbors(5, columns=["position", "tags", "data", "distance"])
        found = world.get([1, 2])
        self.assertEqual((found.x.tolist(), list(found.data)), ([1, 2], [b"\7", b"\10"]))
        for column in (found.ids, found.x, found.tags, near.entities.y, near.subjects,
                       near.neighbors, near.distance):
            self.assertTrue(column.flags.writeable and column.flags.aligned)

    def test_records_go_through_data(self):
        bodies = np.array([(1.5, 7), (2.5, 8)], BODY)
        self.world.update(Batch().put([1, 2], 0, 0, data=bodies).put(3, 0, 0))
        data = self.world.get([2, 3, 1]).data
        self.assertEqual(data.as_array(BODY, default=(9, 9)).tolist(), [(2.5, 8), (9, 9), (1.5, 7)])
        with self.assertRaisesRegex(InvalidArgumentError, "6 bytes, but the type has 8"):
            data.as_array("f8")
        vectors = np.arange(6, dtype="f4").reshape(3, 2).T
        self.world.update(Batch().set([1, 2], data=vectors))
        np.testing.assert_array_equal(self.world.get([1, 2]).data.as_array("3f4"), vectors)

    def test_neighbors_index_into_the_entities_columns(self):
        random = np.random.default_rng(1)
        xy, mass = random.uniform(0, 100, (300, 2)), random.uniform(1, 2, 300)
        self.world.update(Batch().put(range(300), *xy.T, data=mass))
        near = self.world.neighbors(6, columns="data", order="id")
        within = (((xy[:, None] - xy)**2).sum(axis=2) <= 36) & ~np.eye(300, dtype=bool)
        ids = near.entities.ids
        np.testing.assert_array_equal(
            [ids[near.subjects][near.subject_index], ids[near.neighbors]], np.nonzero(within))
        self.assertIn(0, near.counts)
        np.testing.assert_allclose(near.sum(near.entities.data.as_array("f8")[near.neighbors]),
                                   within @ mass)

    def test_one_value_stands_for_every_query(self):
        self.world.update(Batch().put([1, 2, 3], [0, 1, 2], 0))
        for ranges, counts in ((Circle([0, 1, 9], 0, 1), [2, 3, 0]),
                               (Circle(0, 0, [0, 1, 2]), [1, 2, 3]),
                               (CircleAround(1, [0, 1, 2]), [0, 1, 2])):
            answers = self.world.query_batch(ranges)
            self.assertEqual(answers.counts.tolist(), counts)
            self.assertEqual(np.bincount(answers.query_index, minlength=3).tolist(), counts)
        with self.assertRaisesRegex(InvalidArgumentError, "use query_batch"):
            self.world.query(Circle([0, 1], 0, 1))

    def test_nothing_at_all_is_no_error(self):
        self.world.update(Batch().put([], [], [], data=np.zeros(0, BODY)).remove([]))
        self.assertEqual(len(self.world.query_batch(Circle([], [], 1))), 0)
        self.assertEqual(self.world.get([]).data.as_array(BODY).shape, (0,))
        self.assertEqual(self.world.neighbors(1).sum([]).shape, (0,))
        self.assertEqual([len(chunk) for chunk in self.world.scan_chunks()], [0])

    def test_a_column_that_was_not_asked_for_says_how_to_get_it(self):
        with self.assertRaisesRegex(AttributeError, 'add "position" to columns'):
            self.world.query(Circle(0, 0, 1)).x

    def test_no_python_runs_for_each_entity(self):
        def work(world, ids):
            x = np.arange(len(ids))
            with world.open_writer() as writer, world.open_views(
                    columns=["position", "data"], on_request=True) as views:
                views.put(1, nearfield.Box(-1, -1, len(ids), 9))
                for y in (0, 1):
                    writer.put(ids, x, y, tags=x, data=x + y).flush()
                    views.request_round()
                    round = views.wait()
                self.assertEqual(len(round.moved), len(ids))
            world.get(ids)
            world.query_batch(CircleAround(ids, 1), columns="distance")
            world.neighbors(1, columns=["position", "data", "offset"])

        count = 100_000
        for id_type, ids in (("int", np.arange(count)), ("string", np.arange(count).astype(str))):
            world = self.client.create_world(id_type, id_type=id_type)
            self.assertLess(lines_run(lambda: work(world, ids)), count)

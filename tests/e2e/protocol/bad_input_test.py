"""Requests that no library would send, and requests that pass a limit."""

import math

import harness
from harness import METHODS, PATIENCE, Code, long_ids, points, put, remove
from nearfield.v1.neighbors_pb2 import NeighborsRequest
from nearfield.v1.queries_pb2 import NearestQueries, QueryRequest
from nearfield.v1.reads_pb2 import GetRequest, ScanRequest
from nearfield.v1.updates_pb2 import StreamUpdatesRequest, UpdateRequest
from nearfield.v1.views_pb2 import StreamViewsRequest, WatchRequest
from nearfield.v1.worlds_pb2 import CreateWorldRequest, DropWorldRequest

# Field 1, which promises 100 bytes and has one.
TRUNCATED = b"\x0a\x64x"
AT_ORIGIN = {"x": [0], "y": [0], "radius": [1]}


class RawTest(harness.ServerTest):
    def raw(self, name):
        """On the wire, every kind of call is a stream of bytes each way."""
        return self.server.channel.stream_stream(harness.path_of(METHODS[name]))

    def call(self, name, *messages):
        return list(self.raw(name)(iter(messages), timeout=PATIENCE))


class EveryCall(RawTest):
    flags = ["--max-request-size", "64KiB"]

    def request_of(self, method):
        """What errors call it."""
        return method.input_type.full_name

    def test_every_call_refuses_unparsable_bytes(self):
        for method in self.methods:
            with self.subTest(method.name):
                with self.assertFails(Code.INVALID_ARGUMENT, self.request_of(method)):
                    self.call(method.name, TRUNCATED)

    def test_every_call_refuses_a_world_name_that_is_not_utf8(self):
        for method in self.methods:
            if "world" in method.input_type.fields_by_name:
                with self.subTest(method.name), self.assertFails(Code.INVALID_ARGUMENT, "UTF-8"):
                    self.call(method.name, b"\x0a\x02\xc3\x28")

    def test_every_call_refuses_a_request_that_names_no_world(self):
        for method in self.methods:
            if "world" in method.input_type.fields_by_name:
                with self.subTest(method.name):
                    with self.assertFails(Code.INVALID_ARGUMENT, "not a world name"):
                        self.call(method.name, b"")

    def test_every_call_refuses_a_request_that_is_too_large(self):
        for method in self.methods:
            with self.subTest(method.name):
                with self.assertFails(Code.RESOURCE_EXHAUSTED, "64 KiB", "--max-request-size"):
                    self.call(method.name, bytes(64 * 1024 + 1))


class BadRequests(RawTest):
    def test_a_single_server_has_none_of_the_clusters_calls(self):
        for name in METHODS.keys() - {method.name for method in self.methods}:
            with self.subTest(name), self.assertFails(Code.UNIMPLEMENTED):
                self.call(name, b"")

    def test_a_stream_with_no_message_ends_cleanly(self):
        self.assertEqual(self.call("StreamUpdates"), [])
        self.assertEqual(self.call("StreamViews"), [])

    def test_an_id_that_is_not_utf8_spoils_its_whole_batch(self):
        world = self.create(id_type="ID_TYPE_STRING")
        good = UpdateRequest(world=world, groups=[points(["fine", "@@@"])]).SerializeToString()
        for name, bad in [("stray", b"\xff\xfe\xfd"), ("surrogate", b"\xed\xa0\x80"),
                          ("overlong", b"\xe0\x80\xaf")]:
            with self.subTest(name), self.assertFails(Code.INVALID_ARGUMENT, "UTF-8"):
                self.call("Update", good.replace(b"@@@", bad))
        self.assertEqual(self.ids_in(world), [])

    def test_bad_bytes_end_an_update_stream_after_the_batches_before(self):
        world = self.create()
        first = StreamUpdatesRequest(world=world, sequence=1, groups=[points([1])])
        last = StreamUpdatesRequest(sequence=2, groups=[points([2])])
        with self.assertFails(Code.INVALID_ARGUMENT, "StreamUpdatesRequest"):
            self.call("StreamUpdates", first.SerializeToString(), TRUNCATED,
                      last.SerializeToString())
        self.assertEqual(self.ids_in(world), [1])

    def test_bad_bytes_end_a_stream_of_views(self):
        first = StreamViewsRequest(world=self.create())
        with self.assertFails(Code.INVALID_ARGUMENT, "StreamViewsRequest"):
            self.call("StreamViews", first.SerializeToString(), TRUNCATED)

    def test_a_field_from_a_later_version_is_ignored(self):
        world = self.create()
        request = UpdateRequest(world=world, groups=[points([1])])
        self.call("Update", request.SerializeToString() + b"\xf8\x7f\x01")
        self.assertEqual(self.ids_in(world), [1])

    def test_a_choice_from_a_later_version_is_refused(self):
        world = self.create()
        with self.assertFails(Code.INVALID_ARGUMENT, "id_type is 9"):
            self.create(id_type=9)
        with self.assertFails(Code.INVALID_ARGUMENT, "order is 9"):
            self.stub.Query(QueryRequest(world=world, circles=AT_ORIGIN, order=9), PATIENCE)
        with self.assertFails(Code.INVALID_ARGUMENT, "on_lapse is 9"):
            self.writer(world, "a", on_lapse=9)
        with self.assertFails(Code.INVALID_ARGUMENT, "group 1"):
            self.update(world, points([1]), {})
        self.assertEqual(self.ids_in(world), [])

    def test_columns_that_do_not_line_up_are_refused_by_name(self):
        world = self.create()
        for field, columns in [("y", {"x": [0, 0], "y": [0]}),
                               ("max_y", {"x": [0, 0], "y": [0, 0], "max_x": [1, 1]}),
                               ("tags", {"tags": [1]}),
                               ("ttl_seconds", {"ttl_seconds": [1, 2, 3]}),
                               ("data", {"data": b"odd"}),
                               ("data_lengths", {"data": b"a", "data_lengths": [2**32 - 1, 2]})]:
            with self.subTest(field), self.assertFails(Code.INVALID_ARGUMENT, f", {field} "):
                self.update(world, points([7]), put(ids=[1, 2], **columns))
        self.assertEqual(self.ids_in(world), [])

    def test_a_read_with_no_center_has_no_distances(self):
        world = self.create()
        with self.assertFails(Code.INVALID_ARGUMENT, "center"):
            self.stub.Get(GetRequest(world=world, columns={"distance": True}), PATIENCE)
        with self.assertFails(Code.INVALID_ARGUMENT, "center"):
            list(self.stub.Scan(ScanRequest(world=world, order="ORDER_DISTANCE"), PATIENCE))
        everywhere = {"min_x": [-math.inf], "min_y": [0], "max_x": [math.inf], "max_y": [0]}
        with self.assertFails(Code.INVALID_ARGUMENT, "middle"):
            self.stub.Query(
                QueryRequest(world=world, boxes=everywhere, order="ORDER_DISTANCE"), PATIENCE)


class Limits(RawTest):
    flags = ["--max-request-size", "64KiB", "--max-answer-size", "4KiB", "--max-tick-size", "16KiB",
             "--max-views", "2", "--max-queries", "3", "--max-groups", "4"]

    def crowd(self):
        world = self.create()
        self.update(world, points(range(1000)))
        return world

    def test_request_size_later_in_a_stream(self):
        world = self.create()
        stream = self.updates(world=world, sequence=1, groups=[points([1])])
        stream.send(sequence=2, groups=[points(range(3000))])
        self.assertEqual(next(stream).applied, 1)
        with self.assertFails(Code.RESOURCE_EXHAUSTED, "--max-request-size"):
            next(stream)
        self.assertEqual(self.ids_in(world), [1])

    def test_groups(self):
        world = self.create()
        with self.assertFails(Code.RESOURCE_EXHAUSTED, "5 groups", "--max-groups"):
            self.update(world, *[points([id]) for id in range(10, 15)])
        self.update(world, *[points([id]) for id in range(4)])
        self.assertEqual(self.ids_in(world), [0, 1, 2, 3])

    def test_queries(self):
        world = self.create()

        def ask(count):
            circles = {"x": [0] * count, "y": [0] * count, "radius": [1]}
            return self.stub.Query(QueryRequest(world=world, circles=circles), PATIENCE)

        self.assertEqual(ask(3).counts, [0, 0, 0])
        with self.assertFails(Code.RESOURCE_EXHAUSTED, "4 queries", "--max-queries"):
            ask(4)

    def test_answer_size(self):
        request = QueryRequest(world=self.crowd(), circles=AT_ORIGIN)
        with self.assertFails(Code.RESOURCE_EXHAUSTED, "4 KiB", "--max-answer-size"):
            list(self.stub.StreamQuery(request, PATIENCE))
        with self.assertFails(Code.RESOURCE_EXHAUSTED, "--max-answer-size"):
            list(self.stub.Neighbors(NeighborsRequest(world=request.world, radius=1), PATIENCE))
        request.count_only = True
        self.assertEqual(self.stub.Query(request, PATIENCE).counts, [1000])

    def test_answer_size_counts_the_high_corners_of_boxes(self):
        def ask(**corners):
            world = self.create()
            self.update(world, points(range(150), **corners))
            request = QueryRequest(world=world, circles=AT_ORIGIN, columns={"position": True})
            return self.stub.Query(request, PATIENCE).counts

        self.assertEqual(ask(), [150])  # 3,600 bytes, and as boxes 6,000.
        with self.assertFails(Code.RESOURCE_EXHAUSTED, "5.859 KiB", "--max-answer-size"):
            ask(max_x=[1] * 150, max_y=[1] * 150)

    def test_only_a_message_that_just_resumes_may_pass_the_request_size(self):
        world = self.create()
        generation = self.writer(world, "a").opened.generation
        resume = {"name": "a", "generation": generation, "batch_orders": [1 << 40] * 20_000}
        for first in [{"writer": resume | {"generation": 0}},
                      {"writer": resume, "sequence": 1, "groups": [points([1])]},
                      {"writer": resume | {"batch_orders": [1 << 40] * 200_000}}]:
            with self.assertFails(Code.RESOURCE_EXHAUSTED, "--max-request-size"):
                list(self.updates(world=world, **first))
        self.assertEqual(self.writer(world, **resume).opened.generation, generation)

    def test_a_view_past_a_limit_is_refused_and_the_others_go_on(self):
        views = [{"id": 1, "circle": {"radius": 1}}, {"id": 2, "circle": {"radius": 1}, "k": 2},
                 {"id": 3, "circle": {"radius": 1}, "k": 1}]
        call = self.stub.Watch(WatchRequest(world=self.crowd(), views=views), PATIENCE)
        self.addCleanup(call.cancel)
        first = next(call)
        refused = {refusal.view: refusal for refusal in first.refused}
        self.assertEqual({view: (refusal.code, refusal.ended) for view, refusal in refused.items()},
                         dict.fromkeys([1, 3], (Code.RESOURCE_EXHAUSTED.value[0], True)))
        self.assertIn("--max-answer-size", refused[1].message)
        self.assertIn("--max-views", refused[3].message)
        self.assertEqual((first.synced, first.entered.ids), ([2], [0, 1]))

    def test_tick_size(self):
        worker = self.writer(self.create(workers=1), "a", worker=True)
        worker.send(sequence=1, groups=[points(range(400))])
        worker.send(sequence=2, groups=[points(range(400))])
        self.assertEqual(next(worker).received, 1)
        with self.assertFails(Code.RESOURCE_EXHAUSTED, "16 KiB", "--max-tick-size"):
            next(worker)

    def test_worlds(self):
        server = harness.Server("--max-worlds", "1")
        self.addCleanup(server.close)
        server.stub.CreateWorld(CreateWorldRequest(world="a"), PATIENCE)
        with self.assertFails(Code.RESOURCE_EXHAUSTED, "--max-worlds"):
            server.stub.CreateWorld(CreateWorldRequest(world="b"), PATIENCE)
        self.assertTrue(server.stub.CreateWorld(CreateWorldRequest(world="a"), PATIENCE).existed)
        server.stub.DropWorld(DropWorldRequest(world="a"), PATIENCE)
        self.assertFalse(server.stub.CreateWorld(CreateWorldRequest(world="b"), PATIENCE).existed)


class UnaryAnswers(harness.ServerTest):
    def filled(self, count):
        """A world whose entities have 4 KiB of data each: 1,000 fit in 4 MiB, and 1,024 do not."""
        world = self.create()
        self.update(world, points(range(count), data=bytes(4096 * count)))
        return world

    def test_query(self):
        request = QueryRequest(world=self.filled(1024), columns={"data": True},
                               nearest={"x": [0], "y": [0], "k": [1000]})
        self.assertEqual(self.stub.Query(request, PATIENCE).counts, [1000])
        for k, queries in [(1024, 1), (1000, 100)]:
            request.nearest.CopyFrom(NearestQueries(x=[0] * queries, y=[0] * queries, k=[k]))
            with self.assertFails(Code.RESOURCE_EXHAUSTED, "use StreamQuery"):
                self.stub.Query(request, PATIENCE)

    def test_get(self):
        world = self.filled(1024)
        fits = self.stub.Get(GetRequest(world=world, ids=range(1000)), PATIENCE)
        self.assertEqual(fits.entities.ids, list(range(1000)))
        for ids in [range(1024), [0] * 100_000]:
            with self.assertFails(Code.RESOURCE_EXHAUSTED, "use StreamGet"):
                self.stub.Get(GetRequest(world=world, ids=ids), PATIENCE)

    def test_update_is_refused_before_it_applies(self):
        world = self.create(id_type="ID_TYPE_STRING")
        ids = long_ids(33_000)
        self.update(world, points(ids[:10]))
        with self.assertFails(Code.RESOURCE_EXHAUSTED, "use StreamUpdates"):
            self.update(world, remove(string_ids=ids, report_removed=True))
        self.assertEqual(self.ids_in(world), ids[:10])

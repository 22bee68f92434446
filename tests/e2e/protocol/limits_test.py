"""The limits on connections, streams, requests in flight and views' contents."""

import contextlib
import socket

import grpc
import harness
import scrape
from harness import MIB, PATIENCE, Code, points
from nearfield.v1.neighbors_pb2 import NeighborsRequest
from nearfield.v1.queries_pb2 import QueryRequest
from nearfield.v1.reads_pb2 import GetRequest, ScanRequest
from nearfield.v1.service_pb2_grpc import NearfieldServiceStub
from nearfield.v1.updates_pb2 import StreamUpdatesRequest, UpdateRequest
from nearfield.v1.views_pb2 import StreamViewsRequest, WatchRequest
from nearfield.v1.worlds_pb2 import DropWorldRequest, ListWorldsRequest

FULL = Code.RESOURCE_EXHAUSTED


def succeeds(call):
    try:
        call()
        return True
    except grpc.RpcError:
        return False


class Connections(harness.OwnServerTest):
    def list_worlds(self, channel):
        NearfieldServiceStub(channel).ListWorlds(ListWorldsRequest(), PATIENCE)

    def test_one_too_many_is_told_so_and_gets_in_once_another_leaves(self):
        self.start("--max-connections", "2", *scrape.FLAGS)
        first, second, third = (self.server.connect() for _ in range(3))
        self.list_worlds(first)
        self.list_worlds(second)
        with self.assertFails(FULL, "limit of 2 connections (--max-connections)"):
            self.list_worlds(third)
        self.list_worlds(first)
        self.assertEqual(scrape.value(self.server, "nearfield_connections"), 2)
        second.close()
        harness.wait_until(lambda: succeeds(lambda: self.list_worlds(third)), "there is room")

    def test_more_connections_than_files_do_no_lasting_harm(self):
        self.start(wrapper=["prlimit", "--nofile=256"])
        self.assertIn("--max-connections is lowered to 64", self.server.log())
        self.list_worlds(self.server.channel)
        host, port = self.server.address.split(":")
        crowd = [self.enterContext(socket.create_connection((host, port), PATIENCE))
                 for _ in range(400)]
        with contextlib.suppress(ConnectionResetError):
            while crowd[200].recv(4096):  # Until it is closed.
                pass
        self.list_worlds(self.server.channel)
        for connection in crowd:
            connection.close()
        harness.wait_until(lambda: succeeds(lambda: self.list_worlds(self.server.connect())),
                           "a new connection is served")

    def test_a_name_is_listened_on(self):
        self.start(listen="localhost:0")
        self.assertRegex(self.server.address, r"^localhost:\d+$")
        self.create()

    def test_a_stream_too_many_is_refused_while_short_calls_take_turns(self):
        self.start("--max-streams", "2")
        world = self.create()
        writer = self.writer(world, "a")
        watch = self.stub.Watch(WatchRequest(world=world), PATIENCE)
        self.addCleanup(watch.cancel)
        next(watch)
        with self.assertFails(FULL, "limit of 2 streams (--max-streams)"):
            self.writer(world, "b")
        calls = [self.stub.Get.future(GetRequest(world=world), PATIENCE) for _ in range(500)]
        self.assertEqual({call.code() for call in calls}, {Code.OK})
        next(self.server.narrow_stub().Watch(WatchRequest(world=world), PATIENCE))
        writer.half_close()
        list(writer)
        self.writer(world, "b")

    def test_a_compressed_request_is_not_unpacked(self):
        self.start()
        request = UpdateRequest(world=self.create(), groups=[points(range(1000))])
        for compression in (grpc.Compression.Gzip, grpc.Compression.Deflate):
            with self.assertFails(Code.UNIMPLEMENTED, "disabled"):
                self.stub.Update(request, PATIENCE, compression=compression)
        self.assertEqual(self.ids_in(request.world), [])


class InFlight(harness.OwnServerTest):
    def setUp(self):
        self.start("--max-in-flight-memory", "16MiB", *scrape.FLAGS)

    def await_in_flight(self, condition):
        harness.wait_until(
            lambda: condition(scrape.value(self.server, "nearfield_in_flight_bytes")),
            "as much is in flight as expected")

    def tearDown(self):
        super().tearDown()
        self.await_in_flight(lambda size: size == 0)

    def test_large_requests_are_refused_while_others_hold_the_room_but_small_ones_go_on(self):
        stepped, live = self.create(workers=1), self.create()
        ids = range(MIB)  # 8 MiB.
        waiting = self.stub.Get.future(GetRequest(world=stepped, ids=ids, tick={"at_least": 1}))
        self.await_in_flight(lambda size: size > 8 * MIB)
        large = points(range(300_000))
        with self.assertFails(FULL, "requests and answers in flight", "--max-in-flight-memory"):
            self.update(live, large)
        self.update(live, points([1]))
        self.assertEqual(self.ids_in(live), [1])
        waiting.cancel()
        self.await_in_flight(lambda size: size == 0)
        self.update(live, large)

    def test_a_request_is_charged_what_it_takes_once_parsed(self):
        with self.assertFails(FULL, "--max-in-flight-memory"):
            self.stub.Get(GetRequest(world=self.create(), string_ids=[""] * 500_000), PATIENCE)

    def test_a_tick_holds_its_batches_charged(self):
        world = self.create(workers=1)
        worker = self.writer(world, "a", worker=True)
        for sequence in range(1, 6):
            worker.send(sequence=sequence, groups=[points(range(1000), data=bytes(4096_000))])
        with self.assertFails(FULL, "--max-in-flight-memory"):
            list(worker)
        self.stub.DropWorld(DropWorldRequest(world=world), PATIENCE)

    def test_acks_that_wait_to_be_sent_are_charged(self):
        world, ids = self.create(id_type="ID_TYPE_STRING"), harness.long_ids(120_000)
        owner = self.writer(world, "owner")
        for batch in range(12):
            owner.send(sequence=batch + 1, groups=[points(ids[batch::12], own=True)])
            owner.until(lambda ack: ack.applied > batch)
        # To open afresh lists 15 MiB of ids at once.
        stream = self.stream(self.server.narrow_stub().StreamUpdates, StreamUpdatesRequest)
        stream.send(world=world, writer={"name": "owner"})
        harness.wait_until(
            lambda: scrape.value(self.server, "nearfield_sent_bytes_total", call="StreamUpdates")
            > 8 * MIB, "most are waiting")
        self.await_in_flight(lambda size: size < MIB)
        with self.assertFails(FULL, "--max-in-flight-memory"):
            list(stream)

    def test_answers_that_need_too_much_are_refused_and_smaller_ones_are_not(self):
        world = self.create()
        for first in range(0, 5000, 1000):
            self.update(world, points(range(first, first + 1000), data=bytes(4096_000)))
        query = QueryRequest(world=world, circles={"x": [0], "y": [0], "radius": [1]})
        with_data = {"data": True}
        for call, request in [
                (self.stub.StreamQuery, QueryRequest(world=world, circles=query.circles,
                                                     columns=with_data)),
                (self.stub.Neighbors, NeighborsRequest(world=world, k=1, columns=with_data)),
                (self.stub.Neighbors, NeighborsRequest(world=world, radius=1))]:
            with self.subTest(request=request), self.assertFails(FULL, "--max-in-flight-memory"):
                list(call(request, PATIENCE))
            # A call's memory is given back just after its status is sent.
            self.await_in_flight(lambda size: size == 0)
        self.assertEqual(self.stub.Query(query, PATIENCE).counts, [5000])

        # The world itself keeps room for one scan, however little the flag allows.
        scan = ScanRequest(world=world, columns=with_data)
        stalled = self.server.narrow_stub().Scan(scan, PATIENCE)
        count = len(next(stalled).entities.ids)
        with self.assertFails(FULL, "--max-in-flight-memory"):
            list(self.stub.Scan(scan, PATIENCE))
        self.assertEqual(count + sum(len(chunk.entities.ids) for chunk in stalled), 5000)

        # What a scan is charged follows the data that the world now has.
        self.update(world, harness.remove(ids=range(2500)),
                    harness.put(ids=range(2500, 5000), data=bytes(2500)))
        self.assertEqual(len(self.ids_in(world)), 2500)


class Views(harness.OwnServerTest):
    def test_the_view_that_grew_ends_and_the_others_go_on(self):
        self.start("--max-view-memory", "1MiB")
        world = self.create()
        stream = self.stream(self.stub.StreamViews, StreamViewsRequest)
        stream.send(world=world, options={"columns": {"data": True}},
                    put=[{"id": 1, "circle": {"radius": 1}}, {"id": 2, "circle": {"x": 9}}])
        stream.until(lambda message: message.ends_round)
        self.update(world, points(range(300), data=bytes(4096 * 300)))
        [refusal] = stream.until(lambda message: message.refused).refused
        self.assertEqual((refusal.view, refusal.code, refusal.ended), (1, FULL.value[0], True))
        self.assertIn("--max-view-memory", refusal.message)
        self.update(world, harness.put(ids=[1000], x=[9], y=[0]))
        self.assertEqual(stream.until(lambda message: 2 in message.views).entered.ids, [1000])

    def test_empty_views_count_too(self):
        self.start("--max-view-memory", "1MiB")
        views = [{"id": id, "circle": {}} for id in range(2000)]
        watch = self.stub.Watch(WatchRequest(world=self.create(), views=views), PATIENCE)
        self.addCleanup(watch.cancel)
        self.assertIn("--max-view-memory", next(watch).refused[0].message)

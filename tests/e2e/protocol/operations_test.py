"""What an operator sees: health, metrics and the log."""

import fcntl
import json
import os
import shutil
import socket
import subprocess
import tempfile
import unittest

import grpc
import harness
import scrape
from harness import PATIENCE, Code, points, remove
from nearfield.v1.queries_pb2 import QueryRequest
from nearfield.v1.reads_pb2 import GetRequest
from nearfield.v1.service_pb2_grpc import NearfieldServiceStub
from nearfield.v1.views_pb2 import StreamViewsRequest
from nearfield.v1.worlds_pb2 import CreateWorldRequest, GetWorldRequest


class Health(unittest.TestCase):
    def test_it_is_not_serving_until_the_worlds_are_loaded(self):
        # The server logs between listening and loading, so a log that is full holds it there.
        log_out, log_in = os.pipe()
        self.addCleanup(os.close, log_out)
        self.addCleanup(os.close, log_in)
        filled = os.write(log_in, bytes(fcntl.fcntl(log_in, fcntl.F_GETPIPE_SZ)))
        reserved = self.enterContext(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        server = self.enterContext(subprocess.Popen(
            [harness.PROGRAM, "--data-dir", self.enterContext(tempfile.TemporaryDirectory()),
             "--listen", address, "--max-connections", "10"],
            stderr=log_in, env=harness.environment()))
        self.addCleanup(server.kill)
        channel = self.enterContext(grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]))
        watch = channel.unary_stream("/grpc.health.v1.Health/Watch")(
            b"", PATIENCE, wait_for_ready=True)
        self.assertEqual(next(watch), b"\x08\x02")  # NOT_SERVING
        create = NearfieldServiceStub(channel).CreateWorld.future
        self.assertEqual(create(CreateWorldRequest(world="a"), PATIENCE).code(), Code.UNAVAILABLE)

        os.read(log_out, filled)
        self.assertEqual(next(watch), b"\x08\x01")  # SERVING
        self.assertEqual(create(CreateWorldRequest(world="a"), PATIENCE).code(), Code.OK)


class Metrics(harness.OwnServerTest):
    def setUp(self):
        self.start(*scrape.FLAGS, "--max-queries", "3", "--max-views", "1")

    def value(self, name, **labels):
        return scrape.value(self.server, f"nearfield_{name}", **labels)

    def await_value(self, expected, name, **labels):
        harness.wait_until(lambda: self.value(name, **labels) == expected, f"{name} is {expected}")

    def query(self, world, count):
        request = QueryRequest(world=world, circles=dict(x=[0] * count, y=[0] * count, radius=[1]))
        return request, self.stub.Query(request, PATIENCE)

    def test_calls_rows_and_bytes_are_counted(self):
        world, _ = self.create(), self.create()
        self.update(world, points(range(10)), remove(ids=[1, 2]))
        request, response = self.query(world, 3)
        self.assertEqual(self.value("received_bytes_total", call="Query"), request.ByteSize())
        self.assertEqual(self.value("sent_bytes_total", call="Query"), response.ByteSize())
        with self.assertFails(Code.RESOURCE_EXHAUSTED):
            self.query(world, 4)
        for name, expected in [("worlds", 2), ("entities", 8), ("updates_total", 12),
                               ("queries_total", 3), ("connections", 1)]:
            self.assertEqual(self.value(name), expected, name)
        for code in ("OK", "RESOURCE_EXHAUSTED"):
            self.assertEqual(self.value("calls_total", call="Query", code=code), 1)
        self.assertEqual(self.value("refusals_total", limit="max-queries"), 1)
        self.assertEqual(self.value("request_duration_seconds_count", call="Query"), 2)
        self.assertGreater(self.value("request_duration_seconds_sum", call="Query"), 0)
        self.assertGreater(self.value("memory_bytes"), 0)
        self.await_value(0, "in_flight_bytes")

    def test_a_stream_is_open_until_it_ends_and_each_batch_is_timed(self):
        world = self.create()
        stream = self.writer(world, "a")
        for sequence in (1, 2, 3):
            stream.send(sequence=sequence, groups=[points([sequence])])
        self.await_value(3, "request_duration_seconds_count", call="StreamUpdates")
        self.await_value(0, "in_flight_bytes")
        self.assertEqual(self.value("open_calls", call="StreamUpdates"), 1)
        stream.cancel()
        self.await_value(0, "open_calls", call="StreamUpdates")

    def test_views(self):
        stream = self.stream(self.stub.StreamViews, StreamViewsRequest)
        stream.send(world=self.create(), put=[{"id": id, "circle": {}} for id in (1, 2)])
        next(stream)
        self.await_value(1, "view_lag_seconds_count")
        self.assertLess(self.value("view_lag_seconds_sum"), PATIENCE)
        self.assertEqual(self.value("refusals_total", limit="max-views"), 1)
        self.assertGreater(self.value("view_bytes"), 0)
        stream.cancel()
        self.await_value(0, "view_bytes")

    def test_worlds_add_no_series(self):
        before = scrape.samples(self.server).keys()
        for _ in range(20):
            self.update(self.create(), points([1]))
        self.assertEqual(scrape.samples(self.server).keys(), before)

    @unittest.skipUnless(shutil.which("promtool"), "promtool is not installed")
    def test_promtool_finds_no_fault(self):
        with self.assertFails(Code.NOT_FOUND):
            self.query("absent", 1)
        run = subprocess.run(["promtool", "check", "metrics"], input=scrape.text(self.server),
                             capture_output=True, text=True, check=False, timeout=PATIENCE)
        self.assertEqual((run.returncode, run.stdout + run.stderr), (0, ""))

    def test_a_port_in_use(self):
        with self.assertRaisesRegex(AssertionError, "cannot serve metrics on .* change --metrics"):
            harness.Server("--metrics", self.server.address)


class Storage(harness.OwnServerTest):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.start("--data-dir", folder, "--save-interval", "3600", *scrape.FLAGS)

    def test_save_lag_runs_from_a_change_until_it_is_stored(self):
        def lag():
            return scrape.value(self.server, "nearfield_save_lag_seconds")

        world = self.create()
        next(self.updates(world=world, sequence=1, groups=[points([1])]))
        harness.wait_until(lambda: lag() > 0, "a change waits")
        self.update(world, points([2]))
        harness.wait_until(lambda: lag() == 0, "all is stored")


class Log(harness.OwnServerTest):
    def test_every_line_is_json_whatever_it_quotes(self):
        self.start("--log-format", "json", "--log-level", "debug", "--slow-request", "0")
        with self.assertFails(Code.INVALID_ARGUMENT):
            self.stub.GetWorld(GetWorldRequest(world='a"\n\\é'), PATIENCE)
        with self.assertFails(Code.INVALID_ARGUMENT):
            self.server.channel.unary_unary("/nearfield.v1.NearfieldService/GetWorld")(
                b"\x0a\x01\xff", PATIENCE)
        lines = [json.loads(line) for line in self.server.log().splitlines()]
        for line in lines:
            self.assertEqual(list(line), ["time", "level", "message"])
        slow = next(line for line in lines if line["level"] == "warning")
        self.assertIn(r'slow request: GetWorld of world "a\"\n\\é"', slow["message"])

    def test_json_survives_a_path_that_is_not_utf8(self):
        self.start()
        run = subprocess.run(
            [harness.PROGRAM, "--in-memory", "--listen", "127.0.0.1:0", "--log-format", "json",
             "--tokens", os.fsdecode(b"/absent/\xff")], env=harness.environment(),
            capture_output=True, check=False, timeout=PATIENCE)
        self.assertEqual(json.loads(run.stderr.splitlines()[-1])["level"], "error")

    def test_a_slow_request_is_logged(self):
        self.start("--slow-request", "0.5")
        self.stub.CreateWorld(CreateWorldRequest(world="a", settings={"workers": 1}), PATIENCE)
        with self.assertFails(Code.DEADLINE_EXCEEDED):
            self.stub.Get(GetRequest(world="a", tick={"at_least": 1}), timeout=3)
        harness.wait_until(lambda: 'slow request: Get of world "a" from ipv4:127.0.0.1:'
                           in self.server.log(), "it is logged")

    def test_a_quick_one_is_not(self):
        self.start("--slow-request", str(PATIENCE))
        self.create()
        self.assertNotIn("slow request", self.server.log())

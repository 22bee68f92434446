"""What every scenario has: a real server, and the driver of the client under test.

    class Reads(Scenario):
        def test_a_new_world_is_empty(self):
            self.assertEqual(self.create().scan(columns=[])["rows"], [])
"""

import atexit
import contextlib
import functools
import itertools
import json
import os
import pathlib
import queue
import shlex
import signal
import subprocess
import sys
import threading
import time
import unittest

TESTS = pathlib.Path(__file__).resolve().parents[2]
sys.path += [str(TESTS / "support"), str(TESTS / "e2e/protocol")]

import certificates  # noqa: E402, F401
import local_cluster  # noqa: E402

PATIENCE = 90  # Seconds. Only a scenario that fails waits this long.
PROGRAM = os.environ["SERVER_PROGRAM"]
STORED = ["position", "tags", "data", "ttl"]


class Failure(Exception):
    def __init__(self, code, message, must_put_again=False, **_):
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.must_put_again = code, message, must_put_again


class Driver:
    def __init__(self, **variables):
        self._process = subprocess.Popen(
            shlex.split(os.environ["DRIVER"]), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            encoding="utf-8", env=local_cluster.plain_environment() | variables)
        self._replies = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def call(self, request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        try:
            line = self._replies.get(timeout=PATIENCE)
        except queue.Empty:
            self._process.kill()
            line = ""
        if not line:
            driver.cache_clear()
            raise AssertionError(f"the driver hung or died in {str(request):.300}")
        reply = json.loads(line)
        if "error" in reply:
            raise Failure(**reply["error"])
        return reply

    def send(self, number):
        self._process.send_signal(number)

    def close(self):
        self.send(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()
        try:
            self._process.wait(10)
        finally:
            self._process.kill()

    def _listen(self):
        with self._process.stdout as lines:
            for line in lines:
                self._replies.put(line)
        self._replies.put("")


@functools.cache
def driver():
    started = Driver()
    atexit.register(started.close)
    return started


class Handle:
    """Each attribute is an op of the driver, which also gets the fields given here."""

    def __init__(self, via=driver, **fields):
        self.via, self.fields = via, fields

    def __getattr__(self, op):
        return lambda **fields: self.via().call({"op": op} | self.fields | fields)


class Writer(Handle):
    @property
    def label(self):
        return self.fields["writer"]

    def send(self, *changes):
        for change in changes:
            self.write(change=change)

    def apply(self, *changes):
        self.send(*changes)
        self.flush()

    def outcome(self):
        return filled(self.take_outcome()["outcome"])


class Views(Handle):
    def next(self):
        round = self.next_round(timeout=PATIENCE - 10)["round"]
        assert round, "no round came"
        return round

    def catch_up(self, **after):
        """The rounds up to one that shows everything acked so far."""
        return self.until(self.request_round(**after)["request"])

    def until(self, request):
        rounds = [self.next()]
        while rounds[-1]["request"] < request:
            rounds.append(self.next())
        return rounds


class World(Handle):
    _labels = itertools.count()

    def apply(self, *changes):
        return filled(self.update(changes=changes)["outcome"])

    def rows(self, columns=STORED, **fields):
        return self.scan(columns=columns, order="id", **fields)["rows"]

    def ids(self, **fields):
        return ids_of(self.rows([], **fields))

    def info(self):
        return self.show()["info"]

    def owned(self):
        return {writer["name"]: writer["owned"] for writer in self.info()["writers"]}

    def writer(self, name=None, **options):
        """One that the server has opened."""
        writer = self.unopened_writer(**options, **({"name": name} if name else {}))
        writer.owned = writer.await_open()["ids"]
        return writer

    def unopened_writer(self, **options):
        label = f"writer-{next(self._labels)}"
        self.open_writer(writer=label, **options)
        return Writer(self.via, writer=label)

    def views(self, columns=("position",), **options):
        label = f"views-{next(self._labels)}"
        self.open_views(views=label, columns=columns, **options)
        return Views(self.via, views=label)


def filled(outcome):
    return {name: outcome[name] for name in (
        "absent", "removed", "priorities", "refused", "superseded", "gained", "lost",
        "undelivered", "messages") if outcome[name]}


def ids_of(rows):
    return [row["id"] for row in rows]


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.01)


def patiently(call):
    """Makes a read again while the server is out of reach, as the manuals tell callers to."""
    answers = []

    def answered():
        try:
            answers.append(call())
        except Failure as failure:
            if failure.code != "UNAVAILABLE":
                raise
        return answers

    wait_until(answered, "the server answers")
    return answers[0]


def new_server(*flags):
    """Not yet started. It keeps its port and its data when it is killed and started again."""
    return local_cluster.Node(PROGRAM, flags)


@functools.cache
def shared_server():
    server = new_server("--in-memory")
    atexit.register(server.close)
    server.start()
    return server


class Scenario(unittest.TestCase):
    maxDiff = 4000
    client = Handle()
    _numbers = itertools.count()

    def setUp(self):
        self.server = shared_server()
        self.connect()

    def connect(self, address=None, **options):
        self.client.connect(address=address or self.server.address, **options)

    def start(self, *flags):
        """Gives this scenario a server of its own, and connects to that."""
        self.server = self.enterContext(new_server(*flags))
        self.server.start()
        self.connect()
        # Otherwise its writers would go on looking for the server.
        self.addCleanup(self.connect)

    def create(self, **settings):
        world = World(world=f"world-{next(self._numbers)}")
        world.create_world(settings=settings)
        return world

    def elsewhere(self, world, address=None, **variables):
        """The same world, through a client in another process, which has these variables set."""
        other = self.enterContext(contextlib.closing(Driver(**variables)))
        Handle(lambda: other).connect(address=address or self.server.address)
        return World(lambda: other, **world.fields)

    def assertSame(self, got, expected):
        """For long lists, which assertEqual would take minutes to describe."""
        for index, pair in enumerate(zip(got, expected)):
            self.assertEqual(*pair, f"at position {index}")
        self.assertEqual(len(got), len(expected))

    @contextlib.contextmanager
    def assertFails(self, code, *phrases, must_put_again=False):
        with self.assertRaises(Failure) as caught:
            yield
        failure = caught.exception
        self.assertEqual((failure.code, failure.must_put_again), (code, must_put_again), failure)
        for phrase in phrases:
            self.assertIn(phrase, failure.message)

    def assertMustPutAgain(self):
        return self.assertFails("FAILED_PRECONDITION", must_put_again=True)

"""A light, steady load on a world, for as long as a `with` block lasts."""

import concurrent.futures
import contextlib
import itertools
import json
import random
import subprocess
import threading
import time

import grpc
from harness import PATIENCE, Code, environment, points
from history import History, Read
from nearfield.v1.reads_pb2 import ScanRequest
from nearfield.v1.updates_pb2 import UpdateRequest

DIRECT = [("nearfield-direct", "1")]
PAUSE = 0.05  # Between the calls of one caller.
TIMEOUT = 1  # Of a call that is simply made again.


class Load(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self._threads = concurrent.futures.ThreadPoolExecutor(16)
        self._stopping = threading.Event()

    def repeat(self, step, *arguments):
        """On a thread of its own. What it raises comes out at the end of the block."""
        def loop():
            while not self._stopping.wait(PAUSE):
                step(*arguments)

        self.callback(self._threads.submit(loop).result)
        self.callback(self._stopping.set)


class Recorder(Load):
    """Stock gRPC callers that keep a history: a writer, and a reader at each node."""

    def __init__(self, world, write_at, read_at):
        super().__init__()
        self.world = world
        self.history = History()
        self._write = self.history.begin_write()
        self.repeat(self._write_next, itertools.cycle(write_at))
        for node in read_at:
            # Every other read is one that the node must answer itself, or refuse.
            self.repeat(self._read_next, node, itertools.cycle([DIRECT, None]))

    def ask(self, node, metadata=DIRECT, timeout=PATIENCE):
        return node.stub.Scan(ScanRequest(world=self.world, columns={}), timeout, metadata)

    def read(self, node, sent, call):
        with only_retryable():
            ids = [id for chunk in call for id in chunk.entities.ids]
            self.history.reads.append(Read(node.address, sent, time.monotonic(), ids))

    def _read_next(self, node, kinds):
        self.read(node, time.monotonic(), self.ask(node, next(kinds), TIMEOUT))

    def _write_next(self, nodes):
        request = UpdateRequest(world=self.world, groups=[points([self._write.id])])
        with only_retryable():
            next(nodes).stub.Update(request, TIMEOUT)
            self._write.stored = time.monotonic()
            self._write = self.history.begin_write()


@contextlib.contextmanager
def only_retryable():
    try:
        yield
    except grpc.RpcError as error:
        # A server that stops cancels the calls that it has not begun, and gRPC says UNKNOWN of some
        # cut connections.
        if error.code() not in (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED, Code.CANCELLED,
                                Code.UNKNOWN):
            raise


class Player(Load):
    """One of the client libraries, with a writer that never waits for the store, and a view."""

    RADIUS = 30

    def __init__(self, driver, addresses, world):
        super().__init__()
        self.world = world
        self.positions = {}
        self._random = random.Random(1)
        self._driver = subprocess.Popen(driver, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        text=True, env=environment())
        self.enter_context(self._driver)
        self.callback(self._driver.kill)
        self.call("connect", address=addresses)
        self.call("open_writer", writer="w", world=world)
        self.call("await_open", writer="w")
        self.call("open_views", views="v", world=world, columns=["position"])
        self.call("put_view", views="v", view="1", range={"circle": [0, 0, self.RADIUS]})
        self.push(self._finish)
        self.repeat(self._step)

    def call(self, op, **fields):
        print(json.dumps({"op": op, **fields}), file=self._driver.stdin, flush=True)
        reply = json.loads(self._driver.stdout.readline())
        assert "error" not in reply, (self._driver.args, op, reply)
        return reply

    def _step(self):
        """Adds an entity that stays, so that any lost batch shows, and moves or removes others."""
        stays = self._random.randrange(100, 1 << 60)
        gone, *moved = self._random.sample(range(20), 4)
        places = {str(id): (self._random.randrange(-40, 40), self._random.randrange(-40, 40))
                  for id in [stays, *moved]}
        x, y = zip(*places.values())
        self.call("write", writer="w", change={"verb": "put", "ids": [*places], "x": x, "y": y})
        self.call("write", writer="w", change={"verb": "remove", "ids": [str(gone)]})
        self.positions |= places
        self.positions.pop(str(gone), None)
        self.call("next_round", views="v", timeout=0.001)

    def _finish(self, failure, *_):
        if failure:
            return
        self.call("close", writer="w", timeout=PATIENCE)
        request = self.call("request_round", views="v")["request"]
        while self.call("next_round", views="v", timeout=PATIENCE)["round"]["request"] != request:
            pass
        rows = self.call("contents", views="v", view="1")["rows"]
        self.seen = {row["id"]: tuple(row["box"][:2]) for row in rows}
        self.in_range = {id: (x, y) for id, (x, y) in self.positions.items()
                         if x * x + y * y <= self.RADIUS ** 2}

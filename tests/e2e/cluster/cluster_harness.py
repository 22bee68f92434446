"""Test cases with real nodes, on a real etcd and a real PostgreSQL.

The tests of a process share those two, and each cluster has its own prefix and database in them.
"""

import atexit
import contextlib
import functools
import itertools
import json
import pathlib
import subprocess

import grpc
import harness
import local_cluster
from harness import PATIENCE, PROGRAM, wait_until
from load import only_retryable
from nearfield.v1 import service_pb2_grpc
from nearfield.v1.cluster_pb2 import GetClusterRequest, MoveWorldRequest
from nearfield.v1.reads_pb2 import ScanRequest
from nearfield.v1.worlds_pb2 import CreateWorldRequest, GetWorldRequest

PROGRAMS = pathlib.Path(PROGRAM).parent

# No node loses this lease by accident, however busy the machine.
LONG_LEASE = 60


@functools.cache
def shared_services():
    services = local_cluster.Etcd(), local_cluster.Postgres()
    for service in services:
        atexit.register(service.close)
    local_cluster.start_together(services)
    return services


def patiently(call):
    """Makes a call until it gets an answer, or an error that is not worth another try."""
    answers = []

    def answered():
        with only_retryable():
            answers.append(call())
        return answers

    wait_until(answered, "the call is answered")
    return answers[0]


class Node(local_cluster.Node):
    def __init__(self, *flags):
        super().__init__(PROGRAM, flags)
        self.channel = self.connect()
        self.stub = service_pb2_grpc.NearfieldServiceStub(self.channel)
        self.cluster = service_pb2_grpc.ClusterServiceStub(self.channel)

    def connect(self, options=()):
        own = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1),
               ("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 100)]
        return self.enter_context(grpc.insecure_channel(self.address, [*own, *options]))

    def narrow_stub(self):
        return service_pb2_grpc.NearfieldServiceStub(self.connect(harness.NARROW))

    def members(self):
        """How many worlds each node holds, by address."""
        nodes = patiently(lambda: self.cluster.GetCluster(GetClusterRequest(), PATIENCE)).nodes
        return {node.address: node.world_count for node in nodes}


class Cluster(contextlib.ExitStack):
    _numbers = itertools.count()

    def __init__(self, lease=LONG_LEASE):
        super().__init__()
        self.etcd, self.postgres = shared_services()
        self.database = f"test{next(self._numbers)}"
        self.postgres.sql(f"CREATE DATABASE {self.database}")
        self.url = self.postgres.url(self.database)
        self.lease = lease
        self.nodes = []

    def add(self, *flags, etcd=None, postgres=None):
        """A node that has not started."""
        self.nodes.append(self.enter_context(Node(
            "--etcd", etcd or self.etcd.address, "--etcd-prefix", f"/{self.database}/",
            "--postgres", postgres or self.url, "--node-lease", str(self.lease), *flags)))
        return self.nodes[-1]

    def start(self, count=0, flags=()):
        for _ in range(count):
            self.add(*flags)
        local_cluster.start_together([node for node in self.nodes if not node.running()])
        if "--tokens" not in flags:
            self.wait_until_whole()

    def wait_until_whole(self):
        everyone = {node.address for node in self.nodes}
        wait_until(lambda: all(node.members().keys() == everyone for node in self.nodes),
                   "every node knows all the others")

    @property
    def addresses(self):
        return ",".join(node.address for node in self.nodes)

    def other_than(self, node):
        return next(other for other in self.nodes if other is not node and other.running())

    def _entry(self):
        return self.other_than(None)

    def create(self, world, **settings):
        request = CreateWorldRequest(world=world, settings=settings)
        return patiently(lambda: self._entry().stub.CreateWorld(request, PATIENCE)).info

    def info(self, world, at=None):
        stub = (at or self._entry()).stub
        return patiently(lambda: stub.GetWorld(GetWorldRequest(world=world), 1)).info

    def holder(self, world, at=None):
        address = self.info(world, at).node
        return next(node for node in self.nodes if node.address == address)

    def move(self, world, node):
        request = MoveWorldRequest(world=world, node=node.address)

        def moved():
            try:
                return patiently(lambda: self._entry().cluster.MoveWorld(request, PATIENCE))
            except grpc.RpcError as error:
                # A node that has lost a short lease is not listed until it has joined again.
                if "takes worlds" not in error.details():
                    raise

        wait_until(moved, f"the node at {node.address} takes worlds")

    def positions(self, world):
        request = ScanRequest(world=world)
        chunks = patiently(lambda: list(self._entry().stub.Scan(request, PATIENCE)))
        return {id: (x, y) for chunk in chunks
                for id, x, y in zip(chunk.entities.ids, chunk.entities.x, chunk.entities.y)}

    def command(self, *words, server=None):
        """Runs `nearfield`."""
        command = [PROGRAMS / "nearfield", "--server", server or self.addresses, *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE,
                              env=harness.environment())

    def json(self, *words):
        return json.loads(local_cluster.output_of(self.command(*words, "--format", "json")))


class ClusterTest(harness.OwnServerTest):
    """Each test has a cluster of its own. The nodes' logs are shown if it fails."""

    lease = LONG_LEASE

    def setUp(self):
        self.cluster = self.enterContext(Cluster(self.lease))
        self.nodes = self.cluster.nodes

    def tearDown(self):
        # With --buffer, unittest shows this only for a test that fails.
        for node in self.nodes:
            print(f"--- {node.address}\n{node.log()[-4000:]}")

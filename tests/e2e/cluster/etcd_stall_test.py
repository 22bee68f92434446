"""The disk of one of three members of etcd stalls, under load.

That member keeps its connections. It answers no read or write and its watches fall silent, but if
it was the leader it goes on renewing leases, and when it wakes it revokes those that it has not.
"""

import contextlib
import json
import subprocess
import time

from harness import wait_until
from local_cluster import Etcd, free_port, start_together
from under_load import LoadedTest


def status_of(member):
    return json.loads(member.control("endpoint", "status", "--write-out", "json"))[0]["Status"]


def leads(member):
    status = status_of(member)
    return status.get("leader") == status["header"]["member_id"]


class Stalls(LoadedTest):
    lease = 4

    def setUp(self):
        super().setUp()
        peers = [free_port() for _ in range(3)]
        self.members = [self.enterContext(Etcd(peer=peer, peers=peers)) for peer in peers]
        start_together(self.members)
        wait_until(lambda: any(map(leads, self.members)), "etcd has a leader")
        self.members.sort(key=leads, reverse=True)

    def add(self, *members):
        return self.cluster.add(etcd=",".join(member.address for member in members))

    @contextlib.contextmanager
    def stalled(self, member):
        command = ["strace", "--follow-forks", "--output=/dev/null", "--trace=fdatasync,fsync",
                   "--inject=fdatasync,fsync:delay_enter=600s", f"--attach={member.process.pid}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
            try:
                self.assertIn("attached", tracer.stderr.readline())
                # It stalls when it next has something to store.
                with contextlib.suppress(RuntimeError):
                    member.control("--command-timeout=500ms", "put", "anything", "")
                yield
            finally:
                tracer.kill()

    def keep_writing(self, seconds):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            self.wait_for_writes()

    def check_that_worlds_move(self, nodes):
        for node in nodes:
            for world in self.worlds:
                self.cluster.move(world, node)
            self.wait_for_writes()

    def test_a_node_that_reaches_only_the_stalled_leader_answers_nothing_stale(self):
        leader, *others = self.members
        former = self.add(leader)
        for _ in range(2):
            self.add(*others)
        self.cluster.start()
        with self.load(former), self.stalled(leader):
            self.wait_until_left(former, self.worlds)
            self.keep_writing(2)

    def test_nodes_leave_a_stalled_leader_and_lose_no_lease_when_it_wakes(self):
        nodes = [self.add(*self.members) for _ in range(3)]
        self.cluster.start()
        leader = self.members[0]
        with self.load(nodes[0]):
            with self.stalled(leader):
                self.check_that_worlds_move(nodes[1:])
                # Long enough for it to take their leases to be over, and not to have given up.
                self.keep_writing(self.lease + 1)
                before = self.listed()
            wait_until(lambda: not leads(leader), "it knows that it has been replaced")
            self.keep_writing(2)
            self.assertEqual(self.listed(), before)

    def test_nodes_leave_a_stalled_follower(self):
        *others, follower = self.members
        nodes = [self.add(follower, *others) for _ in range(3)]
        self.cluster.start()
        with self.load(nodes[0]), self.stalled(follower):
            self.check_that_worlds_move(nodes[1:])
            nodes[2].kill()
            self.wait_until_left(nodes[2], self.worlds)
            nodes[2].start()

    def listed(self):
        prefix = f"/{self.cluster.database}/nodes/"
        return self.members[-1].control("get", "--prefix", "--keys-only", prefix).split()

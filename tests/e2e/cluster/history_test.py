"""The checker catches each kind of fault, in histories made up and from servers that have them."""

import time
import unittest

import harness
from history import History, Read, Write
from load import Recorder


def kinds(faults):
    return {fault.split(":")[0] for fault in faults}


class MadeUp(unittest.TestCase):
    def kinds(self, sent, answered, ids, final_ids=(1, 2)):
        writes = [Write(1, sent=10, stored=20), Write(2, sent=30, stored=40), Write(3, sent=50)]
        return kinds(History(writes, [Read("a", sent, answered, ids)]).faults(final_ids))

    def test_a_write_that_is_under_way_may_show_or_not(self):
        self.assertEqual(self.kinds(35, 45, [1]), set())
        self.assertEqual(self.kinds(25, 35, [1, 2]), set())
        self.assertEqual(self.kinds(55, 60, [1, 2, 3]), set())
        self.assertEqual(self.kinds(55, 60, [1, 2], final_ids=[1, 2, 3]), set())

    def test_a_stale_read(self):
        self.assertEqual(self.kinds(41, 42, [1]), {"stale read"})

    def test_a_lost_write(self):
        self.assertEqual(self.kinds(0, 1, [], final_ids=[1]), {"lost write"})

    def test_a_state_that_the_world_never_had(self):
        for ids in [2], [1, 1], [1, 2, 3], [1, 99]:
            self.assertEqual(self.kinds(35, 45, ids), {"impossible state"})


class Real(harness.OwnServerTest):
    def test_two_servers_that_both_answer_for_a_world(self):
        servers = []
        for _ in range(2):
            self.start()
            self.stub.CreateWorld(harness.CreateWorldRequest(world="split"), harness.PATIENCE)
            servers.append(self.server)
        with Recorder("split", servers[:1], servers) as recorder:
            harness.wait_until(lambda: recorder.history.stored_since(0), "a write is stored")
            recorder.read(servers[1], time.monotonic(), recorder.ask(servers[1]))
        self.assertEqual(kinds(recorder.history.faults(self.ids_in("split"))),
                         {"stale read", "lost write"})

"""Several writers, when the server crashes or is restored, or one of their processes stops."""

import shutil
import signal
import time

from model import change, move, put, remove
from relay import Relay
from scenario import PROGRAM, Scenario, local_cluster, patiently, wait_until

NEVER = "3600"


class Crashes(Scenario):
    """The far writer has a process of its own, which a relay can keep from the server."""

    def setUp(self):
        self.start("--save-interval", NEVER)
        self.relay = self.enterContext(Relay(self.server.port))
        self.world = self.create()
        self.near = self.world.writer()
        self.far = self.elsewhere(self.world, self.relay.address).writer()

    def crash_and_keep_far_away(self):
        self.relay.refusing = True
        self.server.kill()
        wait_until(lambda: not self.near.progress()["connected"], "the near writer notices")
        self.server.start()
        wait_until(lambda: self.near.progress()["connected"], "the near writer is back")

    def tags(self):
        return {row["id"]: row["tags"] for row in patiently(self.world.rows)}

    def test_writers_are_not_reordered_however_often_it_crashes(self):
        # Either writer going first with all of its batches would give another end.
        self.far.apply(put([1, 2], tags=1))
        self.near.apply(remove([1]), change("set", [2], tags=2), put([3, 4], tags=2))
        self.far.apply(remove([3]), change("set", [4], tags=3))
        self.assertEqual([each.progress()["stored"] for each in (self.near, self.far)], [0, 0])
        for _ in range(2):
            self.crash_and_keep_far_away()
        self.relay.refusing = False
        for writer in self.near, self.far:
            writer.close()
            self.assertEqual(writer.outcome(), {})
        self.assertEqual(self.tags(), {"2": "2", "4": "3"})

    def test_a_late_writer_undoes_nothing_and_is_told(self):
        self.far.apply(put([1, 2], tags=1))
        self.crash_and_keep_far_away()
        self.near.apply(put([1], tags=2))
        self.relay.refusing = False
        self.far.close()
        self.assertEqual(self.far.outcome(), {"superseded": ["1"]})
        self.assertEqual(self.tags(), {"1": "2", "2": "1"})


class Resuming(Scenario):
    def test_more_batches_than_a_request_has_room_to_number_keep_their_order(self):
        self.start("--save-interval", NEVER, "--max-request-size", "1024")
        world = self.create()
        second = world.writer("second")
        self.server.kill()
        self.server.start()  # Numbers take more bytes after a reload.
        second.apply(put([1]))
        first = world.writer("first")
        for _ in range(300):
            first.apply(put([1], tags=1))
        second.apply(put([1], tags=2))
        self.assertEqual(first.progress()["stored"], 0)
        self.server.kill()
        self.server.start()
        first.close()
        second.close()
        self.assertEqual([row["tags"] for row in world.rows()], ["2"])

    def test_a_restored_backup_is_named_as_the_cause(self):
        self.start("--save-interval", "0.05")
        data, backup = self.server.folder / "nearfield-data", self.server.folder / "backup"
        world = self.create()
        writer = world.writer()

        def store(id):
            writer.apply(put([id]))
            wait_until(lambda: writer.progress()["stored"] == id, "it is stored")

        store(1)
        local_cluster.output_of(
            local_cluster.run([PROGRAM, "--data-dir", data, "--backup-to", backup]))
        store(2)
        self.server.kill()
        shutil.rmtree(data)
        backup.rename(data)
        self.server.start()
        with self.assertFails("ABORTED", "backup"):
            writer.apply(put([3]))
        self.assertEqual(patiently(world.ids), ["1"])


class Leases(Scenario):
    def test_a_stopped_process_loses_its_lease_and_an_idle_one_keeps_it(self):
        world, stepped = self.create(), self.create(workers=2)
        idle = world.writer("idle", lease_seconds=2, on_lapse="remove")
        idle.apply(put([1], own=True))
        waiting = stepped.writer("waiting", worker=True, lease_seconds=2)
        waiting.await_tick()
        waiting.end_tick()

        other = self.elsewhere(world)
        stopped = other.writer("stopped", lease_seconds=2, on_lapse="remove")
        stopped.apply(put([2], own=True))
        other.via().send(signal.SIGSTOP)
        since = time.monotonic()
        wait_until(lambda: world.ids() != ["1", "2"], "a lease has lapsed")
        # Otherwise it was the server's pings that found it, which take 30 seconds or more.
        self.assertLess(time.monotonic() - since, 20)
        other.via().send(signal.SIGCONT)
        with self.assertFails("ABORTED", "lease"):
            stopped.apply(put([3]))

        idle.apply(put([4]))
        self.assertEqual(world.ids(), ["1", "4"])
        last = stepped.writer("last", worker=True)
        last.await_tick()
        self.assertEqual((last.commit()["tick"], waiting.await_tick()["tick"]), (1, 1))

    def test_heartbeats_do_not_pile_up_unanswered(self):
        world, relay = self.create(), self.enterContext(Relay(self.server.port))
        self.connect(relay.address)
        self.addCleanup(self.connect)
        world.writer(lease_seconds=2)
        since = time.monotonic()
        relay.lose_replies()
        wait_until(lambda: relay.last_request_at > since + 0.5, "heartbeats come")
        wait_until(lambda: time.monotonic() > relay.last_request_at + 1, "they stop")


class Handovers(Scenario):
    def test_one_to_an_unknown_name_is_refused_and_the_giver_goes_on(self):
        world = self.create()
        giver = world.writer("giver")
        giver.apply(put([1], own=True), change("hand_over", [1], to="nobody"), move([1], 5, 5))
        self.assertEqual(giver.outcome(), {"refused": ["1"]})
        self.assertEqual((world.owned(), world.rows()[0]["box"][0]), ({"giver": 1}, 5))

    def test_what_a_writer_never_heard_of_comes_back_when_it_lapses(self):
        world = self.create()
        giver = world.writer("giver")
        giver.apply(put([1, 2], own=True))
        taker = world.writer("taker", lease_seconds=3, on_lapse="remove")
        taker.apply(put([3], own=True))
        taker.cancel()
        giver.apply(change("hand_over", [1], to="taker"))
        wait_until(lambda: giver.outcome() == {"gained": ["1"]}, "the giver is told")
        wait_until(lambda: world.ids() == ["1", "2"], "the taker's own entity is removed")
        self.assertEqual(world.owned()["giver"], 2)

    def test_a_writer_with_nothing_to_send_confirms_what_it_gained(self):
        world, relay = self.create(), self.enterContext(Relay(self.server.port))
        giver = world.writer("giver")
        giver.apply(put([1], own=True))
        # With no lease it has no heartbeats, which would carry the confirmation.
        taker = self.elsewhere(world, relay.address).writer("taker")
        sent = relay.request_messages
        giver.apply(change("hand_over", [1], to="taker"))
        wait_until(lambda: taker.outcome() == {"gained": ["1"]}, "the taker is told")
        wait_until(lambda: relay.request_messages > sent, "it says that it has heard")

    def test_what_a_writer_heard_of_shares_its_fate(self):
        world = self.create()
        giver = world.writer("giver")
        giver.apply(put([1], own=True))
        taker = world.writer("taker", lease_seconds=2, on_lapse="remove")
        giver.apply(change("hand_over", [1], to="taker"))
        wait_until(lambda: taker.outcome() == {"gained": ["1"]}, "the taker is told")
        taker.apply(move([1], 5, 5))
        taker.cancel()
        wait_until(lambda: world.ids() == [], "it is removed")
        self.assertEqual(giver.outcome(), {})

"""Writers: order, bad rows, ownership, and resuming after cut connections and `kill -9`."""

from random import Random

from model import HARD_INTS, HARD_STRINGS, Model, change, move, put, random_change, remove
from relay import Relay
from scenario import Scenario, World, ids_of, patiently, wait_until

IDS = [*HARD_INTS, *range(1, 200)]
NEVER = "3600"


class Writing(Scenario):
    def test_changes_apply_in_the_order_of_the_calls(self):
        for id_type, ids in (("int", IDS), ("string", HARD_STRINGS)):
            world, model, random = self.create(id_type=id_type), Model(), Random(1)
            writer = world.unopened_writer()
            for _ in range(4):
                writer.apply(*(model.apply(random_change(random, ids)) for _ in range(40)))
                self.assertSame(world.rows(), model.rows())

    def test_changes_are_sent_without_a_flush(self):
        world = self.create()
        world.writer().send(put([1]), put([2]), put([3]))
        wait_until(lambda: world.ids() == ["1", "2", "3"], "they are visible")

    def test_a_bad_row_is_left_out_and_the_stream_goes_on(self):
        world = self.create()
        writer = world.writer()
        with self.assertFails("INVALID_ARGUMENT", "row 1", "x is NaN"):
            writer.send(put([1, 2, 3], x=[0, "nan", 0]))
        with self.assertFails("INVALID_ARGUMENT", "integer ids"):
            writer.send(put(["bob"]))
        writer.apply(put([4]))
        self.assertEqual(world.ids(), ["1", "3", "4"])

    def test_a_closed_writer_has_sent_everything_and_takes_no_more(self):
        world = self.create()
        writer = world.unopened_writer()
        writer.send(put([1]))
        writer.close()
        self.assertEqual((world.ids(), world.owned()), (["1"], {}))
        with self.assertFails("FAILED_PRECONDITION"):
            writer.send(put([2]))

    def test_one_of_two_who_remove_an_entity_gets_it(self):
        world, ids = self.create(), range(300)
        world.apply(put(ids))
        writers = world.writer(), world.writer()
        for id in ids[::10]:
            for writer in writers if id % 20 else writers[::-1]:
                writer.send(remove(range(id, id + 10), report_removed=True))
        for writer in writers:
            writer.flush()
        self.assertCountEqual([id for each in writers for id in each.outcome().get("removed", [])],
                              map(str, ids))

    def test_a_clear_or_a_drop_breaks_it(self):
        world = self.create()
        old, writer = world.info()["incarnation"], world.writer()
        world.clear()
        for _ in range(2):
            with self.assertMustPutAgain():
                writer.apply(put([1]))
        with self.assertMustPutAgain():
            world.writer(incarnation=old)
        writer = world.writer()
        world.drop()
        with self.assertFails("NOT_FOUND"):
            writer.apply(put([1]))


class Ownership(Scenario):
    def test_only_the_owner_writes_and_it_can_hand_over(self):
        world = self.create()
        north, south = world.writer("north"), world.writer("south")
        north.apply(put([1, 2, 3], own=True))
        south.apply(move([1], 9, 9), remove([2]))
        self.assertEqual(south.outcome(), {"refused": ["1", "2"]})
        self.assertEqual(world.apply(move([3], 9, 9)), {"refused": ["3"]})

        north.apply(change("hand_over", [1, 8], to="south"), change("release", [2]))
        self.assertEqual(north.outcome(), {"absent": ["8"]})
        wait_until(lambda: south.outcome() == {"gained": ["1"]}, "south is told")
        south.apply(move([1, 2], 5, 5))
        self.assertEqual([row["box"][0] for row in world.rows()], [5, 5, 0])
        self.assertEqual(world.owned(), {"north": 1, "south": 1})
        mine = world.neighbors(radius=1, owner="south", columns=[])["neighborhoods"]
        self.assertEqual(mine, [{"subject": {"id": "1"}, "neighbors": [{"id": "2"}]}])

        south.apply(remove([3], force=True))
        wait_until(lambda: north.outcome() == {"lost": ["3"]}, "north is told")

    def test_the_same_name_again_fences_the_older_writer(self):
        world = self.create()
        older = world.writer("zone")
        older.apply(put([1], own=True))
        newer = world.writer("zone")
        self.assertEqual(newer.owned, ["1"])
        with self.assertFails("ABORTED"):
            older.apply(put([2]))
        newer.apply(put([3]))
        self.assertEqual(world.ids(), ["1", "3"])

    def test_a_lapsed_lease_releases_or_removes(self):
        world = self.create()
        for id, on_lapse in enumerate(("release", "remove")):
            # So short a lease could lapse before a put, so it comes once the name has its entity.
            older = world.writer(on_lapse)
            older.apply(put([id], own=True))
            writer = world.unopened_writer(name=on_lapse, lease_seconds=0.1, on_lapse=on_lapse)
            wait_until(lambda: not older.progress()["connected"], "the newer one has the name")
            writer.cancel()
        wait_until(lambda: not any(world.owned().values()), "both have lapsed")
        self.assertEqual(world.ids(), ["0"])

    def test_an_owner_must_be_known_but_need_own_nothing(self):
        world = self.create()
        world.apply(put([1]))
        world.writer("north")
        self.assertEqual(world.neighbors(radius=1, owner="north", columns=[])["neighborhoods"], [])
        with self.assertFails("NOT_FOUND", "nroth"):
            world.neighbors(radius=1, owner="nroth", columns=[])


class CutConnections(Scenario):
    def setUp(self):
        super().setUp()
        self.relay = self.enterContext(Relay(self.server.port))
        self.connect(self.relay.address)
        self.addCleanup(self.connect)
        self.world = self.create()

    def cut_off(self, writer):
        self.relay.refusing = True
        self.relay.cut()
        wait_until(lambda: not writer.progress()["connected"], "the writer notices")

    def test_nothing_is_lost_or_applied_twice(self):
        # A batch that was applied twice would report its removed id twice.
        model, random, writer = Model(), Random(2), self.world.writer()
        removed = [str(id) for id in range(1000, 1120)]
        for step, id in enumerate(map(int, removed)):
            if step % 20 == 10:
                writer.flush()
                self.relay.lose_replies()
            writer.send(model.apply(random_change(random, IDS)), put([id]),
                        remove([id], report_removed=True))
            if step % 20 in (3, 15):
                self.relay.cut()
        writer.flush()
        self.assertEqual(writer.outcome()["removed"], removed)
        self.assertSame(patiently(self.world.rows), model.rows())

    def test_a_flush_that_timed_out_is_still_on_its_way(self):
        writer = self.world.writer()
        self.cut_off(writer)
        writer.send(put([1]))
        with self.assertFails("DEADLINE_EXCEEDED"):
            writer.flush(timeout=0.1)
        self.relay.refusing = False
        wait_until(lambda: patiently(self.world.ids) == ["1"], "it has arrived")

    def test_a_full_buffer_refuses_and_takes_nothing(self):
        writer = self.world.writer(max_buffered_bytes=20_000, when_full="refuse")
        self.cut_off(writer)
        taken = 0
        with self.assertFails("RESOURCE_EXHAUSTED"):
            while taken < 5000:
                writer.send(put(range(taken, taken + 100)))
                taken += 100
        self.assertGreater(taken, 0)
        self.relay.refusing = False
        writer.flush()
        self.assertSame(patiently(self.world.ids), list(map(str, range(taken))))

    def test_it_gives_up_after_its_reconnect_timeout(self):
        writer = self.world.writer(reconnect_timeout=0.2)
        self.cut_off(writer)
        with self.assertFails("UNAVAILABLE"):
            writer.apply(put([1]))


class Crashes(Scenario):
    def crash(self):
        self.server.kill()
        self.server.start()

    def test_what_was_not_stored_is_sent_again(self):
        self.start("--save-interval", NEVER)
        world, model, random = self.create(), Model(), Random(3)
        writer = world.writer()
        for _ in range(3):
            writer.apply(*(model.apply(random_change(random, IDS)) for _ in range(20)))
            progress = writer.progress()
            self.assertLess(progress["stored"], progress["applied"])
            self.server.kill()
            writer.send(*(model.apply(random_change(random, IDS)) for _ in range(5)))
            self.server.start()
        writer.close()
        # With the writer gone, only the disk can have it.
        self.crash()
        self.assertSame(patiently(world.rows), model.rows())

    def test_a_full_buffer_asks_for_a_save_and_waits(self):
        self.start("--save-interval", NEVER)
        world, ids = self.create(), range(5000)
        writer = world.writer(max_buffered_bytes=20_000)
        writer.apply(*(put(ids[first:first + 250]) for first in ids[::250]))
        self.assertGreater(writer.progress()["stored"], 0)
        self.assertSame(world.ids(), list(map(str, ids)))

    def test_an_ephemeral_world_must_be_put_again(self):
        self.start()
        world = self.create(ephemeral=True)
        writer = world.writer()
        writer.apply(put([1]))
        self.crash()
        with self.assertMustPutAgain():
            writer.apply(put([2]))
        self.assertEqual(patiently(world.ids), [])

    def test_a_writer_waits_for_a_server_that_is_not_up_yet(self):
        self.start()
        name = self.create().fields["world"]
        self.server.kill()
        self.connect()
        writer = World(world=name).unopened_writer()
        writer.send(put([1]))
        self.server.start()
        writer.flush()
        found = patiently(lambda: World(world=name).get(ids=["1"], columns=[]))
        self.assertEqual(ids_of(found["rows"]), ["1"])

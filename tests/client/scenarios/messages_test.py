"""Messages to an entity's owner, and leases that end in a handover."""

import contextlib

from drivers.python_driver import nearfield
from model import HARD_INTS, HARD_STRINGS, change, put, remove
from relay import Relay
from scenario import Failure, Scenario, wait_until

MIB = 1 << 20


def send(ids, data, **fields):
    return change("send", ids, data=data, **fields)


def message(id, data, sender):
    return {"id": str(id), "data": data.hex(), "sender": sender}


def outcomes(writer, name, count):
    """Its outcomes as one, once the list `name` is at least so long."""
    whole = {}

    def is_enough():
        for key, values in writer.outcome().items():
            whole.setdefault(key, []).extend(values)
        return len(whole.get(name, ())) >= count

    wait_until(is_enough, f"it has {count} of {name}")
    return whole


def gather(writer, name, count):
    return outcomes(writer, name, count)[name]


class Messages(Scenario):
    def test_they_reach_the_owner_in_order(self):
        for id_type, ids in ("int", HARD_INTS), ("string", HARD_STRINGS):
            world = self.create(id_type=id_type)
            owner, sender = world.writer("owner"), world.writer("sender")
            owner.apply(put(ids, own=True))
            data = [b"", bytes(4096), *(bytes([size]) * size for size in range(2, len(ids)))]
            sender.apply(send(ids, data), send(ids[:1], b""), send(ids[:1] * 2, [b"b", b"a"]))
            self.assertEqual(world.apply(send(ids[-1:], b"unnamed")), {})
            owner.apply(send(ids[:1], b"to itself"))
            expected = [*(message(*pair, "sender") for pair in zip(ids, data)),
                        *(message(ids[0], text, "sender") for text in (b"", b"b", b"a")),
                        message(ids[-1], b"unnamed", ""), message(ids[0], b"to itself", "owner")]
            self.assertEqual(gather(owner, "messages", len(expected)), expected)
            self.assertEqual((owner.outcome(), sender.outcome()), ({}, {}))

    def test_they_are_in_order_with_other_changes_and_the_sender_hears_of_failures(self):
        world = self.create()
        north, south = world.writer("north"), world.writer("south")
        north.apply(send([1], b"absent"), put([1]), send([1], b"no owner"), put([1, 2], own=True),
                    send([1], b"mine"), change("hand_over", [1], to="south"), send([1], b"yours"),
                    remove([2]), send([2, 1], b"last"))
        self.assertEqual(gather(south, "messages", 2),
                         [message(1, b"yours", "north"), message(1, b"last", "north")])
        north.apply(put([3], own=True), send([3], b"end"))
        self.assertEqual(outcomes(north, "messages", 2), {
            "messages": [message(1, b"mine", "north"), message(3, b"end", "north")],
            "undelivered": ["1", "1", "2"]})
        self.assertEqual(world.apply(send([1, 9], b"x")), {"undelivered": ["9"]})

    def test_bad_ones_are_named_and_the_writer_goes_on(self):
        world = self.create()
        writer = world.writer("zone")
        writer.apply(put([1], own=True))
        for bad, phrases in ((send([1, 1], [b"good", bytes(4097)]), ["row 1", "4096"]),
                             (send([1], b"x", priorities=1), ["stepped"]),
                             (send(["bob"], b"x"), ["integer ids"]),
                             (send([1, 1, 1], [b"x", b"y"]), ["data"])):
            with self.assertFails("INVALID_ARGUMENT", *phrases):
                writer.send(bad)
            with self.assertFails("INVALID_ARGUMENT"):
                world.apply(bad)
        writer.apply(send([1], b"end"))
        self.assertEqual(gather(writer, "messages", 2),
                         [message(1, b"good", "zone"), message(1, b"end", "zone")])

    def test_in_a_stepped_world_they_come_sorted_with_the_tick(self):
        world = self.create(workers=2)
        east, west = world.writer("east", worker=True), world.writer("west", worker=True)
        for worker in east, west:
            worker.await_tick()
        east.send(put([1, 2], own=True))
        west.end_tick()
        east.commit()
        west.await_tick()
        east.send(send([2, 1], [b"a", b"c"]))
        west.send(send([1, 1, 1, 9], [b"a", b"d", b"b", b"x"], priorities=[2**63, 7, 0, 0]))
        west.end_tick()
        self.assertEqual(east.commit()["outcome"]["messages"], [
            message(1, b"b", "west"), message(1, b"c", "east"), message(1, b"d", "west"),
            message(1, b"a", "west"), message(2, b"a", "east")])
        self.assertEqual(west.await_tick()["outcome"]["undelivered"], ["9"])

    def test_a_call_of_several_requests_and_acks_under_lower_limits(self):
        self.start("--in-memory", "--max-request-size", "65536")
        world, ids = self.create(), range(600)
        owner = world.writer("owner")
        owner.apply(put(ids, own=True))
        data = [bytes([id % 256]) * (4096 - id % 3) for id in ids]
        world.writer("sender").apply(send(ids, data))
        self.assertSame(gather(owner, "messages", len(ids)),
                        [message(*pair, "sender") for pair in zip(ids, data)])


class Interruptions(Scenario):
    def test_cuts_and_crashes_neither_lose_nor_repeat_one(self):
        # A message asks for a save, or it would wait an hour.
        self.start("--save-interval", "3600")
        relay = self.enterContext(Relay(self.server.port))
        self.connect(relay.address)
        world = self.create()
        owner, sender = world.writer("owner"), world.writer("sender")
        owner.apply(put([1], own=True))
        for step in range(60):
            if step % 20 == 10:
                sender.flush()
                relay.lose_replies()
            sender.send(send([1], bytes([step])))
            if step % 20 in (3, 15):
                relay.cut()
            if step in (25, 45):
                self.server.kill()
                self.server.start()
        sender.apply(send([1], b"end"))
        self.assertEqual(gather(owner, "messages", 61),
                         [message(1, data, "sender")
                          for data in (*(bytes([step]) for step in range(60)), b"end")])
        self.assertEqual(sender.outcome(), {})

    def test_senders_are_told_when_an_owner_takes_none(self):
        world, relay = self.create(), self.enterContext(Relay(self.server.port))
        self.connect(relay.address)
        self.addCleanup(self.connect)
        owner, ids = world.writer("owner"), range(256)
        owner.apply(put(ids, own=True))
        # So many bytes would be slow to go through a driver.
        client = self.enterContext(nearfield.Client(self.server.address))
        sender = client.world(world.fields["world"]).open_writer("sender")
        accepted = []
        # The client's 16 MiB, the server's 8, and 8 that were on their way.
        most = 34 * MIB

        def is_refused():
            stamp = len(accepted).to_bytes(4, "big")
            sender.send(ids, stamp.ljust(4096)).flush()
            refused = set(sender.take_outcome().undelivered.tolist())
            accepted.extend((str(id), stamp.hex()) for id in ids if id not in refused)
            self.assertLess(4096 * len(accepted), most)
            return refused

        wait_until(lambda: is_refused() and 4096 * len(accepted) > 16 * MIB, "the owner is full")
        for _ in range(2):
            relay.cut()
            most += 8 * MIB  # A resume confirms what the writer holds.
            owner.apply(put([0]))
            wait_until(is_refused, "it is full again")
        taken = gather(owner, "messages", len(accepted))
        self.assertSame([(each["id"], each["data"][:8]) for each in taken], accepted)

        def is_taken():
            sender.send(0, b"end").flush()
            return not len(sender.take_outcome().undelivered)

        wait_until(is_taken, "the owner has room again")
        self.assertEqual(gather(owner, "messages", 1), [message(0, b"end", "sender")])


class Heirs(Scenario):
    def die(self, world, ids, **options):
        """A writer with these options owned the entities, and its lease is now running out."""
        world.writer("zone").apply(put(ids, own=True))
        doomed = world.unopened_writer(name="zone", lease_seconds=0.2, **options)
        with contextlib.suppress(Failure):  # On a busy machine, it has lapsed already.
            doomed.await_open()
        doomed.cancel()

    def test_the_heir_gets_the_entities_and_the_messages_that_were_not_heard(self):
        for options in {}, {"on_lapse": "hand_over"}:
            world = self.create()
            heir, sender = world.writer("heir"), world.writer("sender")
            self.die(world, [1, 2], heir="heir", **options)
            sender.apply(send([2], b"first"))
            wait_until(lambda: world.owned()["heir"] == 2, "the lease has lapsed")
            sender.apply(send([2], b"second"))
            heard = outcomes(heir, "messages", 2)
            self.assertCountEqual(heard["gained"], ["1", "2"])
            self.assertEqual(heard["messages"],
                             [message(2, data, "sender") for data in (b"first", b"second")])
            self.assertEqual(sender.outcome(), {})

    def test_with_no_such_heir_they_have_no_owner_and_the_sender_is_told(self):
        world = self.create()
        sender = world.writer("sender")
        self.die(world, [1], heir="nobody")
        sender.apply(send([1], b"lost"))
        self.assertEqual(gather(sender, "undelivered", 1), ["1"])
        self.assertEqual(world.rows(["owner"]), [{"id": "1", "owner": ""}])

    def test_bad_options(self):
        world = self.create()
        for options, phrase in (({"on_lapse": "hand_over"}, "heir"),
                                ({"on_lapse": "remove", "heir": "north"}, "heir"),
                                ({"heir": "no spaces"}, "no spaces")):
            with self.subTest(options), self.assertFails("INVALID_ARGUMENT", phrase):
                world.writer(lease_seconds=60, **options)

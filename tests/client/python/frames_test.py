"""Read streams, whole batches and messages, where Python has forms and threads of its own."""

import concurrent.futures
import gc
import threading
import time

import numpy as np
from served import PATIENCE, Served

import nearfield
from nearfield import Batch, Box, Circle, CircleAround, InvalidArgumentError, QueryBatch

HERE = Circle(0, 0, 1)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("it never happened")
        time.sleep(0.01)


class ReadStreams(Served):
    def test_few_are_kept_and_none_outlives_its_client(self):
        names = [self.client.create_world(f"w{number}").name for number in range(40)]
        before = set(threading.enumerate())
        for closes in (True, False):
            client = nearfield.Client(self.server.address)
            for name in names:
                client.world(name).query(HERE)
            self.assertEqual(len(client._streams._idle), 16)
            # A server that is stopped cannot be the one that ends them.
            with self.server.frozen():
                if closes:
                    client.close()
                else:
                    del client
                    gc.collect()
                wait_until(lambda: set(threading.enumerate()) <= before)

    def test_a_program_ends_and_forks_with_one_idle(self):
        printed = self.run_script("""
import nearfield, os, warnings
warnings.simplefilter("ignore", DeprecationWarning)
world = nearfield.Client("127.0.0.1:7420").create_world("w")
world.get(1)
if os.fork() == 0:
    try:
        world.get(1)
    except nearfield.FailedPreconditionError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
print(world.get(1).missing)
""", quiet=False)
        self.assertRegex(printed, r'"spawn"\n\[0\]')

    def test_each_thread_has_its_own_deadline_and_a_close_ends_the_wait(self):
        world, later = self.client.create_world("w", workers=1), nearfield.AtLeast(1)
        world.query(HERE)
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            patient = pool.submit(world.query, HERE, tick=later, timeout=np.inf)
            for timeout in (0.05, 0):
                with self.assertRaises(nearfield.DeadlineExceededError):
                    world.query(HERE, tick=later, timeout=timeout)
            self.assertEqual(world.query(HERE).tick, 0)
            self.client.close()
            self.assertIsInstance(patient.exception(PATIENCE), nearfield.CanceledError)

    def test_a_server_that_is_stopped_runs_out_the_deadline(self):
        world = self.client.create_world("w")
        world.query(HERE)
        with self.server.frozen(), self.assertRaises(nearfield.DeadlineExceededError):
            # The first few may come before the signal has taken effect.
            while True:
                world.get(range(90_000), timeout=0.1)
        self.assertEqual(len(world.query(HERE)), 0)

    def test_query_all_takes_bare_ranges_and_empty_batches_and_names_a_bad_one(self):
        world = self.client.create_world("w")
        world.update(Batch().put([1, 2], [0, 5], 0))
        answers = world.query_all(
            [HERE, Circle([], [], 1), QueryBatch(Box(4, 0, 6, [1, 2]), columns="position")])
        self.assertEqual([each.counts.tolist() for each in answers], [[1], [], [1, 1]])
        self.assertEqual(answers[2].entities.x.tolist(), [5, 5])
        for pattern, mistake in (("batch 1: a range must", lambda: world.query_all([HERE, 7])),
                                 ("batches is", lambda: world.query_all(HERE)),
                                 ("after is", lambda: world.query_all([HERE], after="zone")),
                                 ("rings is", lambda: world.open_views().put(1, HERE, rings=[5]))):
            with self.assertRaisesRegex(InvalidArgumentError, pattern):
                mistake()


class WholeBatches(Served):
    def test_other_threads_do_not_end_a_call_halfway(self):
        limits = nearfield.ServerLimits(max_request_size=2048)
        world = self.enterContext(
            nearfield.Client(self.server.address, limits=limits)).create_world("w")
        ids = np.arange(5000)
        world.open_writer().put(ids, 0, ids[::-1] % 4999).close()
        for frames in (False, True):
            writer, views = world.open_writer(frames=frames), world.open_views(on_request=True)
            views.put(1, CircleAround(0, 3))
            views.request_round()
            self.assertEqual(len(views.wait().entered), 4)

            def shift():
                for step in range(10):
                    writer.move(ids, 100 * step, ids[::-1] % 4999)

            with concurrent.futures.ThreadPoolExecutor(1) as pool:
                shifting = pool.submit(shift)
                while not shifting.done():
                    writer.put(9999, -50, 0)
                    views.request_round(after=writer)
                    round = views.wait()
                    self.assertEqual((len(round.entered), len(round.left)), (0, 0))
                shifting.result()
            writer.close()

    def test_a_round_may_wait_for_several_writers(self):
        world = self.client.create_world("w")
        views = world.open_views(on_request=True)
        views.put(1, HERE)
        with self.server.frozen():
            writers = [world.open_writer(frames=True).put(id, 0, 0) for id in range(3)]
            for writer in writers:
                views.request_round(after=writer)
            last = views.request_round()
        while views.wait().request < last:
            pass
        self.assertEqual(views.contents(1).ids.tolist(), [0, 1, 2])


class Messages(Served):
    def test_every_form_of_data_and_no_cap_on_them(self):
        world = self.client.create_world("w")
        writer = world.open_writer("zone", max_outcome_ids=2).put([1, 2], 0, 0, own=True)
        writer.send(1, b"one").send([1, 2], b"all").send([2, 1], np.array([7, 8], "u1"))
        writer.send([], b"none").send([5, 6, 7], b"").close()
        outcome = writer.take_outcome()
        self.assertEqual(list(outcome.messages), [
            (1, b"one", "zone"), (1, b"all", "zone"), (2, b"all", "zone"), (2, b"\7", "zone"),
            (1, b"\10", "zone")])
        self.assertEqual((outcome.undelivered.tolist(), outcome.undelivered_not_listed),
                         ([5, 6], 1))
        self.assertEqual(len(writer.take_outcome().messages), 0)
        for data in (None, "text", 7):
            with self.assertRaisesRegex(InvalidArgumentError, "data"):
                Batch().send(1, data)

    def test_one_value_for_all_travels_once(self):
        limits = nearfield.ServerLimits(max_request_size=8192)
        world = self.enterContext(
            nearfield.Client(self.server.address, limits=limits)).create_world("w")
        self.assertEqual(len(world.update(Batch().send(range(100), bytes(4096))).undelivered), 100)


class After(Served):
    def test_a_writer_that_breaks_frees_the_round_that_waits_for_it(self):
        world = self.client.create_world("breaks", workers=1)
        # No tick is published while this has not committed.
        world.open_writer("worker", worker=True).await_open()
        writer, views = world.open_writer(), world.open_views(on_request=True)
        writer.await_open()
        writer.put(1, x=0, y=0)
        request = views.request_round(after=writer)
        wait_until(views._feed.ledger.rounds.awaited)
        writer.cancel()
        while views.wait(PATIENCE).request < request:
            pass

    def test_a_flush_waits_for_the_outcome_of_a_batch_that_sends_to_its_own_writer(self):
        writer = self.client.create_world("own").open_writer()
        writer.put(1, x=0, y=0, own=True)
        for _ in range(50):
            writer.send([1, 2], b"x").flush()
            self.assertEqual(writer.take_outcome().undelivered.tolist(), [2])

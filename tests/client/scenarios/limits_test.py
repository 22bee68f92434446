"""A client with no option set keeps to a server's small limits, from its first call on."""

import contextlib
from random import Random

from model import HARD_STRINGS, Model, ids_field, put, random_change, random_rows
from scenario import STORED, Scenario, ids_of

SMALL = ["--max-request-size", "4096", "--max-queries", "7", "--max-groups", "3",
         "--max-views", "200"]
IDS = list(range(1500))


class Limits(Scenario):
    def changes(self, model, ids):
        random = Random(13)
        return list(map(model.apply, [random_rows(random, "put", ids, boxes=True),
                                      *(random_change(random, ids) for _ in range(30))]))

    def test_reads(self):
        self.start("--in-memory", *SMALL)
        world, model = self.create(), Model()
        world.apply(model.apply(put(range(90), x=list(range(90)))))
        circles = [{"circle": [x, 0, 2]} for x in range(30)]
        self.assertEqual(world.query_batch(ranges=circles, columns=[], order="id")["answers"],
                         list(map(model.query, circles)))
        self.connect()
        found = world.get(**ids_field(IDS), columns=STORED)
        self.assertEqual((found["rows"], found["missing"]), (model.rows(), IDS[90:]))

    def test_a_writer(self):
        self.start("--in-memory", *SMALL)
        for id_type, ids in ("int", IDS), ("string", HARD_STRINGS + [f"n{id}" for id in IDS]):
            self.connect()
            world, model = self.create(id_type=id_type), Model()
            writer = world.unopened_writer()
            writer.apply(*self.changes(model, ids))
            self.assertSame(world.rows(), model.rows())
            writer.close()

    def test_a_worker_commits_with_the_last_piece(self):
        self.start("--in-memory", *SMALL)
        world, model = self.create(workers=1), Model()
        worker = world.writer("a", worker=True)
        worker.await_tick()
        worker.send(*self.changes(model, IDS))
        worker.commit()
        self.assertSame(world.rows(), model.rows())

    def test_views(self):
        self.start(*SMALL)
        world = self.create()
        with contextlib.closing(world.writer()) as writer:
            writer.apply(put(range(200), x=list(range(200))))
        self.server.kill()
        # With no server to send them to, they gather for one request.
        views = world.views(on_request=True)
        for id in range(200):
            views.put_view(view=str(id), range={"circle": [id, 0, 0.5]})
        self.server.start()
        views.catch_up()
        for id in range(200):
            self.assertEqual(ids_of(views.contents(view=str(id))["rows"]), [str(id)])

    def test_a_server_that_comes_back_with_lower_limits(self):
        self.start("--save-interval", "3600")
        world, model = self.create(), Model()
        writer = world.writer()
        writer.apply(*self.changes(model, IDS))
        batches = writer.progress()["applied"]
        self.server.kill()
        self.server.command += SMALL
        self.server.start()
        writer.close()
        self.assertEqual(writer.progress()["stored"], batches)
        self.assertSame(world.rows(), model.rows())

    def test_a_crash_keeps_the_order_of_more_batches_than_a_request_has_room_to_name(self):
        self.start("--save-interval", "3600")
        world, model = self.create(), Model()
        first, second = world.writer("first"), world.writer("second")
        many = range(100_000)
        first.apply(model.apply(put(many, x=[1] * len(many))))
        second.apply(model.apply(put(many[-1:], x=[2])))
        self.server.command += ["--max-request-size", "4096"]
        # The first crash cuts the batches into pieces, whose numbers the second needs.
        for _ in range(2):
            self.server.kill()
            self.server.start()
            first.apply(model.apply(put([0], x=[3])))
        second.close()
        self.assertSame(world.rows(), model.rows())

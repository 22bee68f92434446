"""A value of the wrong type is an error that names its option, and does nothing."""

import inspect

import numpy as np
from served import Served

import nearfield
from nearfield import Batch, Circle, InvalidArgumentError

# By an option's annotation, values that could be taken for one of that type, but are not.
IMPOSTORS = {"bool": [(True, False), "false", 1, None], "int": [True, "1", 1.5, -1, [1], None],
             "float": [True, "1", [1.0], None], "str": [0, False, b"a", ["a"], None]}


class Options(Served):
    def setUp(self):
        super().setUp()
        self.world = self.client.create_world("w")

    def assertRefused(self, name):
        return self.assertRaisesRegex(InvalidArgumentError, rf"\b{name}\b")

    def test_every_plain_option_of_every_call(self):
        client, world, here = self.client, self.world, Circle(0, 0, 1)
        writer, views = world.open_writer(), world.open_views()
        calls = [
            (nearfield.Client, self.server.address), (nearfield.ServerLimits,), (client.health,),
            (client.create_world, "new"), (client.open_world, "w"), (client.list_worlds,),
            (world.show,), (world.clear,), (world.drop,), (world.update, Batch()),
            (world.open_writer,), (world.open_views,), (world.query, here),
            (world.query_batch, here), (world.neighbors,), (world.get, 1), (world.scan,),
            (world.scan_chunks,), (writer.put, 1, 0, 0), (writer.move, 1, 0, 0), (writer.set, 1),
            (writer.remove, 1), (writer.await_open,), (writer.flush,), (writer.close,),
            (views.put, 1, here), (views.wait,)]
        tried = set()
        for call, *arguments in calls:
            for name, option in list(inspect.signature(call).parameters.items())[len(arguments):]:
                kind = inspect.formatannotation(option.annotation).strip("'")
                for value in IMPOSTORS.get(kind.removesuffix(" | None"), []):
                    if value is None and option.default is None:
                        continue
                    tried.add(name)
                    with self.subTest(call=call.__name__, **{name: value}):
                        with self.assertRefused(name):
                            call(*arguments, **{name: value})
        self.assertLess({"wrap", "own", "token", "timeout", "max_outcome_ids", "no_moves"}, tried)
        writer.put(2, 0, 0).flush()
        self.assertEqual(world.scan().ids.tolist(), [2])
        self.assertEqual([(each.name, each.writer_count) for each in client.list_worlds()],
                         [("w", 1)])

    def test_the_other_options(self):
        client, world = self.client, self.world
        views = world.open_views()
        for name, mistake in (
                ("address", lambda: nearfield.Client(7420)),
                ("tls", lambda: nearfield.Client(tls="ca.pem")),
                ("limits", lambda: nearfield.Client(limits={"max_queries": 1})),
                ("ca_file", lambda: nearfield.TlsOptions(ca_file=0)),
                ("name", lambda: client.world(None)),
                ("bounds", lambda: client.create_world("a", bounds={0, 1, 2, 3})),
                ("min_y", lambda: client.create_world("a", bounds=(0, None, 9, 9))),
                ("id_type", lambda: client.create_world("a", id_type=str)),
                ("workers", lambda: world.set_workers(None)),
                ("on_lapse", lambda: world.open_writer(on_lapse="delete")),
                ("columns", lambda: world.scan(columns={"position": False})),
                ("order", lambda: world.scan(order=["id"])),
                ("tick", lambda: world.scan(tick=nearfield.Exactly(None))),
                ("no_tags", lambda: world.scan(filter=nearfield.TagFilter(no_tags=None))),
                ("neighbor_filter", lambda: world.neighbors(1, neighbor_filter=1)),
                ("k", lambda: world.query(nearfield.Nearest(0, 0, k=True))),
                ("y", lambda: views.put(1, Circle(0, None, 1))),
                ("ids", lambda: Batch().remove([True, False])),
                ("ids", lambda: Batch().put(1, 0, 0).put(True, 0, 0)),
                ("x", lambda: Batch().put([1, 2], np.array([0, "1"], object), 0))):
            with self.subTest(name), self.assertRefused(name):
                mistake()

    def test_numpy_scalars_serve_as_options(self):
        settings = self.client.create_world(
            "torus", bounds=np.array([0, 0, 9, 9]), wrap=np.True_, cell_size=np.float32(2),
            workers=np.int8(3), timeout=np.int64(60)).info.settings
        self.assertEqual((settings.wrap, settings.cell_size, settings.workers), (True, 2, 3))

"""Volumes, the Earth, balls and fields, in what is particular to arrays and keywords."""

import numpy as np
from served import PATIENCE, Served

import nearfield
from nearfield import Batch, Circle, Nearest

FIELDS = ["hp", "top speed", "self", "views", "a.b"]


def listed(table):
    return {name: column.tolist() for name, column in table.to_dict().items()}


class Spaces(Served):
    def assertRefused(self, pattern):
        return self.assertRaisesRegex(nearfield.InvalidArgumentError, pattern)

    def test_a_table_goes_back_into_a_put(self):
        world, copy = (self.client.create_world(name, space="volume", fields=FIELDS)
                       for name in ("sky", "copy"))
        copy.update(Batch().put(**world.scan().to_dict()))
        world.update(Batch().put(1, 1, 2, 3, radius=4, **dict(zip(FIELDS, range(5, 10))))
                     .put(2, 0, 0, 0, max_x=1, max_y=0, max_z=2, lifetime_seconds=600))
        copy.update(Batch().put(**world.scan().to_dict()))
        table = copy.scan(order="id")
        self.assertEqual(listed(table), {
            "ids": [1, 2], "x": [1, 0], "y": [2, 0], "z": [3, 0], "max_x": [1, 1], "max_y": [2, 0],
            "max_z": [3, 2], "radius": [4, 0], "tags": [0, 0], "data": [b"", b""],
            "ttl_seconds": [0, 0], "lifetime_seconds": [0, 600],
            **{name: [value, 0] for value, name in enumerate(FIELDS, 5)}})
        self.assertEqual(table.xyz.tolist(), [[1, 2, 3], [0, 0, 0]])
        self.assertEqual(repr(copy.get(1, columns="position", fields="a.b")[0]),
                         "Row(id=1, x=1.0, y=2.0, z=3.0, radius=4.0, fields={'a.b': 9.0})")

    def test_an_answer_with_no_rows_has_every_column(self):
        world = self.client.create_world("sky", space="volume", fields="hp")
        columns = ["position", "fields", "offset"]
        self.assertEqual(listed(world.query(Circle(0, 0, 1, z=0), columns=columns)),
                         dict.fromkeys(["ids", "x", "y", "z", "hp", "dx", "dy", "dz"], []))
        near = self.client.world("sky").neighbors(1, columns=columns)
        for column in (near.dz, near.entities.z, near.entities.max_z, near.entities.fields["hp"]):
            self.assertEqual(column.shape, (0,))

    def test_a_plane_of_points_has_no_column_more(self):
        world = self.client.create_world("flat")
        world.update(Batch().put(1, 2, 3))
        table = world.scan()
        self.assertEqual(list(table.to_dict()), ["ids", "x", "y", "tags", "ttl_seconds", "data"])
        self.assertEqual((table[0].radius, table[0].lifetime_seconds, table.fields), (0, 0, {}))
        with self.assertRaisesRegex(AttributeError, "not a volume"):
            table.z
        with self.assertRaisesRegex(AttributeError, 'add "position"'):
            world.scan(columns="tags").radius

    def test_points_given_one_by_one_are_checked_like_columns(self):
        earth = self.client.create_world("earth", space="earth")
        sky = self.client.create_world("sky", space="volume")
        for world, good, others in ((earth, (1, 2), [(0, 91), (361, 0), (0, 0, 0)]),
                                    (sky, (1, 2, 3), [(0, 0), (0, 0, np.nan), (0, 0, True)])):
            with world.open_writer() as writer:
                for id, bad in enumerate(200 * others):
                    writer.put(id, *good)
                    with self.assertRaises(nearfield.InvalidArgumentError):
                        writer.put(id, *bad)
            self.assertEqual(world.show().entity_count, 600)
        sky.update(Batch().put(0, 4, 5, 6).put(1, 7, 8, 9).put(2, 1, 2, 3.5))
        self.assertEqual(sky.get([0, 1, 2]).xyz.tolist(), [[4, 5, 6], [7, 8, 9], [1, 2, 3.5]])

    def test_a_writer_asks_whether_a_box_may_cross_the_antimeridian(self):
        earth = self.client.create_world("earth", space="earth")
        with self.client.world("earth").open_writer() as writer:
            writer.put(1, 170, 0, max_x=-170, max_y=1)
        self.assertEqual(earth.query(Circle(180, 0.5, 0)).ids.tolist(), [1])
        with self.assertRefused("row 0: max_x is 0, less than x, 500"):
            Batch().put(1, 500, 0, max_x=0, max_y=1)

    def test_a_writer_from_a_bare_handle_keeps_its_good_rows(self):
        earth = self.client.create_world("earth", space="earth")
        bare = self.client.world("earth")
        # The writer waits only a second for the settings, which a busy machine may not keep to.
        bare.show = lambda timeout: nearfield.World.show(bare, timeout=timeout * PATIENCE)
        with bare.open_writer() as writer:
            writer.put(40, 0, 0)
            for put, cause in ((lambda: writer.put([41, 42], 0, [91, 0]), "latitude"),
                               (lambda: writer.put(43, 0, 91), "latitude"),
                               (lambda: writer.put(43, 0, 0, 1), "but got z"),
                               (lambda: writer.put(43, 0, 0, hp=1), 'no field "hp"'),
                               (lambda: writer.put("bob", 0, 0), "integer ids")):
                with self.assertRefused(cause):
                    put()
        self.assertEqual(earth.scan(order="id").ids.tolist(), [40, 42])

    def test_a_table_with_owners_goes_back_into_a_put(self):
        world, copy = map(self.client.create_world, ("flat", "copy"))
        with world.open_writer("ann") as writer:
            writer.put(1, 2, 3, own=True).flush()
            copy.update(Batch().put(**world.scan(columns=["position", "owner"]).to_dict()))
        self.assertEqual(listed(copy.scan(columns=["position", "owner"])),
                         {"ids": [1], "x": [2], "y": [3], "owner": [""]})

    def test_each_query_of_a_batch_may_leave_out_an_id_of_its_own(self):
        world = self.client.create_world("flat")
        world.update(Batch().put([1, 2, 3], [0, 1, 3], 0))
        answers = world.query_batch(Nearest([0, 1, 3], 0), excluded=[1, 2, 3], excluded_counts=1)
        self.assertEqual(answers.entities.ids.tolist(), [2, 1, 2])

    def test_wrong_types_and_shapes_are_refused_by_name(self):
        world, two = self.client.create_world("flat", fields="hp"), Circle([0, 1], 0, 1)
        for call, pattern in (
                (lambda: self.client.create_world("w", space="3d"), "space is '3d'"),
                (lambda: self.client.create_world("w", fields=[1]), "a name in fields is 1"),
                (lambda: self.client.create_world("w", bounds=range(5)), "six numbers"),
                (lambda: Batch().put(1, 0, 0, hp="1"), 'field "hp" must hold numbers'),
                (lambda: Batch().put(1, 0, 0, owner="ann"), "give own=True"),
                (lambda: Batch().put([1, 2, 3], outline=[(0, 0), (4, 0), (0, 3)]), "for each id"),
                (lambda: Batch().put([1, 2], outline=np.eye(3)[:, :2]), "for each id"),
                (lambda: Batch().set(1, hp=[1, 2]), 'field "hp" has 2 values'),
                (lambda: Batch().put(1, 0, 0, max_x=1, max_y=1, max_z=1), "has z, max_x"),
                (lambda: world.update(Batch().put(1, 0, 0, ttl=5)), 'no field "ttl"'),
                (lambda: world.scan(fields=True), "fields is True"),
                (lambda: world.scan(where=[("hp", 0, 1)]), "where is"),
                (lambda: world.scan(where={"hp": 3}), r"\(min, max\)"),
                (lambda: world.scan(where={"hp": ([1], None)}), "only in a batch"),
                (lambda: world.query_batch(two, where={"hp": (0, [1, 2, 3])}), "max of .* has 3"),
                (lambda: world.query_batch(two, excluded=[1.5]), "excluded: row 0"),
                (lambda: world.query_batch(two, excluded=[7], excluded_counts=1), "adds up to 2")):
            with self.subTest(pattern), self.assertRefused(pattern):
                call()

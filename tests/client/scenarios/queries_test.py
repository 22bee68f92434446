"""Every kind of read gives what a look at every entity gives."""

from random import Random

from model import (
    HARD_INTS, HARD_STRINGS, Model, eighths, id_field, ids_field, put, random_filter, random_rows)
from scenario import STORED, Scenario, ids_of
from spaces import Flat

COLUMNS = [*STORED, "distance", "offset"]
KINDS = ["box", "circle", "nearest", "box_around", "circle_around", "nearest_around"]


class Reads:
    settings = {}
    all_ids = [*HARD_INTS, *range(1, 150)]
    unknown_id = 2**63 + 2
    side = None

    def setUp(self):
        super().setUp()
        self.random = Random(self.id())
        self.world, self.model = self.create(**self.settings), Model(Flat(self.side, self.side))
        self.world.apply(*(
            self.model.apply(random_rows(self.random, "put", self.all_ids[part::8],
                                         boxes=part == 3 and not self.side))
            for part in range(8)))

    def some(self, columns):
        return [name for name in columns if self.random.random() < 0.5]

    def random_range(self, kind):
        random = self.random
        x, y = eighths(random, 0, 40), eighths(random, 0, 40)
        size, other_size, k = eighths(random, 0, 9), eighths(random, 0, 9), random.randint(1, 9)
        limit = random.choice([{}, {"max_distance": size}])
        center = id_field(self.unknown_id if random.random() < 0.15
                          else random.choice(self.all_ids))
        return {"box": {"box": [x, y, x + size, y + other_size]},
                "circle": {"circle": [x, y, size]},
                "nearest": {"nearest": [x, y], "k": k} | limit,
                "box_around": {"box_around": [size, other_size]} | center,
                "circle_around": {"circle_around": size} | center,
                "nearest_around": {"nearest_around": k} | center | limit}[kind]

    def test_single_queries(self):
        for kind in KINDS * 12:
            asked = {"range": self.random_range(kind), "columns": self.some(COLUMNS),
                     "filter": random_filter(self.random),
                     "order": self.random.choice(["id", "distance"])}
            expected, answer = self.model.query(**asked), self.world.query(**asked)
            self.assertEqual(
                (answer["rows"], answer["count"], answer["unknown_center"], answer["tick"]),
                (expected or [], len(expected or []), expected is None, None), asked)

    def test_batches_with_a_filter_for_each_query(self):
        for kind in KINDS:
            ranges = [self.random_range(kind) for _ in range(20)]
            filters = [random_filter(self.random) for _ in ranges]
            expected = [self.model.query(range, COLUMNS, filter, "distance")
                        for range, filter in zip(ranges, filters)]
            asked = {"ranges": ranges, "filters": filters, "order": "distance"}
            answer = self.world.query_batch(**asked, columns=COLUMNS)
            self.assertSame(answer["answers"], [rows or [] for rows in expected])
            self.assertEqual(answer["unknown_centers"],
                             [query for query, rows in enumerate(expected) if rows is None])
            self.assertEqual(self.world.query_batch(**asked, columns=[], count_only=True)["counts"],
                             [len(rows or []) for rows in expected])

    def test_default_orders_and_counts(self):
        nearest, circle = {"nearest": [20, 20], "k": 30}, {"circle": [20, 20, 12]}
        self.assertEqual(self.world.query(range=nearest, columns=[])["rows"],
                         self.model.query(nearest, order="distance"))
        filter = {"no_tags": str(2**63)}
        expected = self.model.query(circle, filter=filter)
        answer = self.world.query_batch(ranges=[circle] * 2, filter=filter, columns=[])
        for rows in answer["answers"]:
            self.assertCountEqual(rows, expected)
        counted = self.world.query(range=circle, filter=filter, columns=[], count_only=True)
        self.assertEqual((counted["count"], counted["rows"]), (len(expected), []))

    def test_infinite_ranges(self):
        for range in ({"box": ["-inf", "-inf", "inf", "inf"]}, {"circle": [0, 0, "inf"]}):
            self.assertEqual(self.world.query(range=range, columns=[], order="id")["rows"],
                             self.model.rows([]))

    def test_neighbors(self):
        for reach, order, columns in (({"radius": 4}, "id", COLUMNS), ({"k": 3}, "distance", []),
                                      ({"radius": 3, "k": 2}, "distance", ["offset", "tags"]),
                                      ({"radius": 0}, "id", ["distance"])):
            subjects, others = random_filter(self.random), random_filter(self.random)
            range = {"circle_around": reach.get("radius", 1000), "k": reach.get("k")}
            answer = self.world.neighbors(**reach, order=order, columns=columns,
                                          subject_filter=subjects, neighbor_filter=others)
            self.assertSame(answer["neighborhoods"], [
                {"subject": entity.row(columns),
                 "neighbors": self.model.query(range | id_field(entity.id), columns, others, order)}
                for entity in self.model.sorted(subjects)])

    def test_get_and_scan(self):
        for columns in (STORED, [], *([name] for name in STORED)):
            filter = random_filter(self.random)
            self.assertSame(self.world.rows(columns, filter=filter),
                            self.model.rows(columns, filter))
            ids = self.random.choices(self.all_ids, k=20)
            found = self.world.get(**ids_field([ids[0], self.unknown_id, *ids[1:]]),
                                   columns=columns)
            self.assertEqual((found["rows"], found["missing"]),
                             ([self.model.entities[id].row(columns) for id in ids], [1]))


class IntegerIds(Reads, Scenario):
    pass


class StringIds(Reads, Scenario):
    settings = {"id_type": "string", "cell_size": 3}
    all_ids = [*HARD_STRINGS, *(f"bug-{number}" for number in range(140))]
    unknown_id = "nobody"


class Wrapping(Reads, Scenario):
    side = 37.125
    settings = {"bounds": [0, 0, side, side], "wrap": True}


class LargeAnswers(Scenario):
    def test_chunks_are_put_back_together(self):
        # Over 4 MiB each, with a box in the last chunk only, and data of two sizes.
        world, model, random = self.create(id_type="string"), Model(), Random(1)
        ids = [f"{number:04}" * 25 for number in range(1500)]
        world.writer().apply(
            model.apply(put(ids, x=list(range(1500)),
                            data=[random.randbytes(4096 if x < 1100 else 3) for x in range(1500)])),
            model.apply(put(ids[-1:], x=1499, max_x=1500, max_y=1)))
        self.assertSame(world.rows(), model.rows())
        self.assertSame(world.get(**ids_field(ids), columns=STORED)["rows"], model.rows())
        ranges = [{"circle": [x, 0, radius]} for x, radius in ((5, 1), (-9, 1), (0, 2000), (7, 2))]
        answers = world.query_batch(ranges=ranges, columns=COLUMNS, order="id")["answers"]
        for rows, asked in zip(answers, ranges, strict=True):
            self.assertSame(rows, model.query(asked, COLUMNS))

    def test_neighbors_that_run_on_into_the_next_chunk(self):
        world, count = self.create(), 20_000
        world.apply(put(range(count), x=list(range(count))), put([0, 7, 9], x=[0, 7, 9], tags=1))
        answer = world.neighbors(radius=count, subject_filter={"any_tags": "1"}, order="id",
                                 columns=["distance", "offset"])["neighborhoods"]
        self.assertEqual(ids_of(around["subject"] for around in answer), ["0", "7", "9"])
        for x, around in zip((0, 7, 9), answer):
            self.assertSame(around["neighbors"], [
                {"id": str(id), "distance": abs(id - x), "offset": [id - x, 0]}
                for id in range(count) if id != x])

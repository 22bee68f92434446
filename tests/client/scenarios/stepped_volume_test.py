"""Balls drift in a volume, away from their neighbors, and feed on the weaker ones."""

from random import Random

from model import Model, eighths, id_field, move, put
from scenario import Scenario
from spaces import Flat, corners_of

SIDE, REACH, TICKS = 16.125, 3, 6
FIELDS = ["energy", "age"]
SETTINGS = {"space": "volume", "bounds": [0, 0, 0, SIDE, SIDE, SIDE], "wrap_axes": "xy",
            "fields": FIELDS}
COLUMNS = ["position", "fields", "distance"]


def births():
    random = Random(9)
    return [put([id], **{axis: eighths(random, 0, 16) for axis in "xyz"}, own=True,
                radius=random.choice([0, 0.5, 1]), fields={"energy": random.randint(0, 9)})
            for id in range(60)]


def step(subject, neighbors):
    at, energy = corners_of(subject["box"])[0], subject["fields"]["energy"]
    for other in neighbors:
        push = 1 / (4 + other["distance"])
        at = [mine + (push if mine > theirs else -push) for mine, theirs in zip(at, other["box"])]
        energy += (subject["fields"]["energy"] - other["fields"]["energy"]) * push / 8
    age = subject["fields"]["age"] + 1
    # In the other ticks, a ball keeps its radius.
    growth = {"radius": min(max(energy, 0) / 8, 2)} if age % 2 else {}
    # Inside the bounds, so that no rounding depends on how a position is wrapped.
    return move([int(subject["id"])], at[0] % 16, at[1] % 16, z=at[2], **growth,
                fields={"energy": energy, "age": age})


class SteppedVolume(Scenario):
    def checksums(self, count):
        world = self.create(**SETTINGS, workers=count)
        workers = {name: world.writer(name, worker=True) for name in "abc"[:count]}
        for first, worker in enumerate(workers.values()):
            worker.await_tick()
            worker.send(*births()[first::count])
        for tick in range(1, TICKS + 1):
            for worker in workers.values():
                worker.end_tick()
            checksum, = {worker.await_tick()["checksum"] for worker in workers.values()}
            yield checksum
            for name, worker in workers.items():
                near = world.neighbors(radius=REACH, owner=name, columns=COLUMNS,
                                       tick={"exactly": tick})
                worker.send(*(step(**around) for around in near["neighborhoods"]))

    def test_any_number_of_workers_gives_the_checksums_of_the_model(self):
        model, expected, changes = Model(Flat(SIDE, SIDE), FIELDS), [], births()
        for _ in range(TICKS):
            for change in changes:
                model.apply(change)
            expected.append(model.checksum())
            changes = [step(entity.row(COLUMNS),
                            model.query({"circle_around": REACH} | id_field(entity.id), COLUMNS))
                       for entity in model.sorted()]
        self.assertEqual(list(self.checksums(1)), expected)
        self.assertEqual(list(self.checksums(3)), expected)

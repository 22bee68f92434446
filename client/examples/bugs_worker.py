"""A worker of the bugs demo, in NumPy. It can stand in for any of nearfield-bugs' own.

    nearfield-bugs         --server HOST:PORT --world bugs --workers 2 --worker 0 &
    python3 bugs_worker.py --server HOST:PORT --world bugs --workers 2 --worker 1

Its arithmetic is that of bugs/rules.cc, step for step, so a run ends on the same checksum whichever
language each worker is in. It keeps nothing between ticks, and can be killed and started again.
"""

import argparse
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

import nearfield

Array: TypeAlias = NDArray[Any]
T = TypeVar("T")

BUG, FOOD = 1, 2  # Tags.
# A bug's data, which ends with the food that it has just bitten, or 0. Food has none.
BODY = np.dtype([("energy", "<f4"), ("vx", "<f4"), ("vy", "<f4"), ("bite", "<u4")])
SIGHT, REACH = 20, 2
AREA_PER_BUG = 200
INPUTS = HIDDEN = 8


def squash(values: Array) -> Array:
    """Unlike tanh, it gives the same bits with every math library."""
    return np.asarray(values / (1 + np.abs(values)))


def priorities(ids: Array, bodies: Array) -> Array:
    """The lowest gets the food: that of the strongest. Its low bits say which bug."""
    weakness = ~bodies["energy"].view(np.uint32)
    return np.asarray(weakness.astype(np.uint64) << np.uint64(32) | ids)


def bites_that_won(near: nearfield.Neighborhoods) -> tuple[Array, Array]:
    """The food and the priorities of the outcome, for a tick that the worker took no part in."""
    bodies = near.entities.data.as_array(BODY)
    bite, priority = bodies["bite"], priorities(near.entities.ids, bodies)
    bug, other = near.subjects[near.subject_index], near.neighbors
    beaten = bug[(bite[other] == bite[bug]) & (priority[other] < priority[bug])]
    won = np.setdiff1d(near.subjects[bite[near.subjects] != 0], beaten)
    return bite[won].astype(np.uint64), priority[won]


class Rules:
    """The life of many bugs at once. All of it follows from the seed."""

    def __init__(self, bugs: int, seed: int) -> None:
        # Ids count from 0: first the bugs, then the food.
        self.bugs = bugs
        self.entities = bugs + bugs // 2 + 1
        self.side = max(4 * SIGHT, math.ceil(math.sqrt(AREA_PER_BUG * bugs)))
        self._seed = seed
        # Each hidden unit has a weight for each input, and two for its outputs.
        self._weights = 2 * self._random(np.arange(HIDDEN)[:, None], 0, np.arange(INPUTS + 2)) - 1

    def birthplaces(self, ids: Array, tick: int) -> tuple[Array, Array]:
        x, y = (self._wrap(self.side * self._random(ids, tick, axis)) for axis in (0, 1))
        return x, y

    def act(self, near: nearfield.Neighborhoods, ate: Array) -> tuple[Array, Array, Array]:
        """Each subject's next x, y and body."""
        everyone = near.entities
        bodies = everyone.data.as_array(BODY)
        body = bodies[near.subjects]
        body["energy"] = body["energy"] * np.float32(0.99) + ate.astype(np.float32)

        # These have a value for each pair of a bug and something that it sees.
        is_rival = (everyone.ids < self.bugs)[near.neighbors]
        squared = near.dx * near.dx + near.dy * near.dy
        weight = np.where(is_rival, bodies["energy"][near.neighbors], 10) / (1 + squared)
        food_x, food_y, rivals_x, rivals_y = (
            near.sum(np.where(kind, weight * offset, 0))
            for kind in (~is_rival, is_rival) for offset in (near.dx, near.dy))

        # A bug bites the first food within reach, and then stays where it is.
        bites = np.flatnonzero(~is_rival & (squared <= REACH * REACH))
        biters, first = np.unique(near.subject_index[bites], return_index=True)
        body["bite"] = 0
        body["bite"][biters] = everyone.ids[near.neighbors[bites[first]]]
        moving = body["bite"] == 0

        urge_x, urge_y = self._think(np.array([food_x, food_y, rivals_x, rivals_y, body["vx"],
                                               body["vy"], body["energy"], np.ones(len(near))]))
        x, y = everyone.x[near.subjects], everyone.y[near.subjects]
        for place, speed, pull in ((x, body["vx"], 2 * food_x + urge_x),
                                   (y, body["vy"], 2 * food_y + urge_y)):
            speed[moving] = squash(pull[moving])
            place[moving] = self._wrap(place[moving] + 2 * speed[moving])
        return x, y, body

    def _think(self, senses: Array) -> Array:
        # A product of matrices would add in an order of its own, and so give other bits.
        urge = np.zeros((2, senses.shape[1]))
        for weights in self._weights:
            level = np.zeros(senses.shape[1])
            for weight, sense in zip(weights[:INPUTS], senses):
                level += weight * sense
            urge += weights[INPUTS:, None] * squash(level)
        return urge

    def _random(self, *words: ArrayLike) -> Array:
        """From 0 up to 1, and always the same for the same arguments."""
        u64 = np.uint64
        bits: Array = np.zeros(1, u64)
        for word in (self._seed, *words):
            bits = (bits + np.asarray(word, u64) + u64(1)) * u64(0x9e3779b97f4a7c15)
            bits = (bits ^ bits >> u64(32)) * u64(0xbf58476d1ce4e5b9)
            bits ^= bits >> u64(29)
        return (bits >> u64(11)) * 2.0**-53

    def _wrap(self, values: Array) -> Array:
        values = np.where(values < 0, values + self.side, values)
        return np.where(values < self.side, values, values - self.side)


class Worker:
    """Moves the bugs in its strip of the world, and hands over those that leave."""

    def __init__(self, world: nearfield.World, rules: Rules, index: int, workers: int) -> None:
        self._world, self._rules, self._index, self._workers = world, rules, index, workers
        self._writer = world.open_writer(f"worker-{index}", worker=True)

    def work(self, ticks: int) -> None:
        with self._writer as writer:
            # A tick waits for as long as any worker is missing.
            last = writer.await_tick(timeout=math.inf)
            while last.tick.number < ticks:
                if last.tick.number == 0:
                    self._populate()
                else:
                    self._step(last)
                last = writer.commit(timeout=math.inf)

    def _strips(self, x: Array) -> Array:
        strips = (x / self._rules.side * self._workers).astype(int)
        return np.asarray(np.minimum(strips, self._workers - 1))

    def _populate(self) -> None:
        ids = np.arange(self._rules.entities)
        x, y = self._rules.birthplaces(ids, tick=1)
        mine = self._strips(x) == self._index
        bugs, food = mine & (ids < self._rules.bugs), mine & (ids >= self._rules.bugs)
        newborn = np.array((1, 0, 0, 0), BODY)
        self._writer.put(ids[bugs], x[bugs], y[bugs], tags=BUG, data=newborn, own=True)
        self._writer.put(ids[food], x[food], y[food], tags=FOOD)

    def _step(self, last: nearfield.TickReport) -> None:
        """Reads the last tick, and writes the next."""
        writer = self._writer
        near = patiently(lambda: self._world.neighbors(
            SIGHT, owner=writer.name, columns=["position", "data", "offset"],
            tick=nearfield.Exactly(last.tick.number)))
        ids = near.entities.ids[near.subjects]
        eaten, winners = last.outcome.removed, last.outcome.priorities
        if len(eaten) == 0:
            eaten, winners = bites_that_won(near)
        x, y, bodies = self._rules.act(near, np.isin(ids, winners & np.uint64(0xFFFF_FFFF)))
        writer.move(ids, x, y, data=bodies)

        biters = bodies["bite"] != 0
        writer.remove(bodies["bite"][biters].astype(np.uint64), report_removed=True,
                      priorities=priorities(ids[biters], bodies[biters]))
        writer.put(eaten, *self._rules.birthplaces(eaten, last.tick.number + 1), tags=FOOD)

        strips = self._strips(x)
        for other in range(self._workers):
            if other != self._index:
                writer.hand_over(ids[strips == other], f"worker-{other}")


def patiently(call: Callable[[], T]) -> T:
    """A Writer gets over a lost connection by itself. Any other call is simply made again."""
    limit = time.monotonic() + 30
    while True:
        try:
            return call()
        except nearfield.UnavailableError:
            if time.monotonic() > limit:
                raise
            time.sleep(0.02)


def main() -> None:
    parser = argparse.ArgumentParser(
        description="One worker of the bugs demo. All of a run's must have the same other flags.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--server", help="HOST:PORT",
                        default=os.environ.get("NEARFIELD_SERVER", nearfield.DEFAULT_ADDRESS))
    parser.add_argument("--world", default="bugs", help="the world to join or create")
    for flag, default, meaning in (
            ("--worker", 0, "which one this is, counting from 0"), ("--workers", 1, "how many"),
            ("--bugs", 20_000, "how many"), ("--ticks", 1000, "how long to run"),
            ("--seed", 1, "decides where all start, and how bugs think")):
        parser.add_argument(flag, type=int, default=default, help=meaning)
    run = parser.parse_args()
    if not 0 <= run.worker < run.workers:
        parser.error("--worker must be from 0 up to --workers")
    if run.bugs < 1 or run.ticks < 1 or not 0 <= run.seed < 2**64:
        parser.error("--bugs and --ticks must be at least 1, and --seed from 0 up to 2**64")

    rules = Rules(run.bugs, run.seed)
    try:
        with nearfield.Client(run.server) as client:
            world = patiently(lambda: client.create_world(
                run.world, bounds=(0, 0, rules.side, rules.side), wrap=True, workers=run.workers,
                idle_timeout_seconds=300))
            Worker(world, rules, run.worker, run.workers).work(run.ticks)
            if stepping := patiently(world.show).stepping:
                print(f"checksum {stepping.published.checksum:016x}")
    except nearfield.NearfieldError as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()

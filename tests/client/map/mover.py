"""Keeps every entity of a world moving, for frame_times.js: mover.py SERVER ENTITIES RATE."""

import pathlib
import sys
import time

import numpy as np

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[3] / "client/python"))

import nearfield  # noqa: E402

SIZE = np.array([[3200], [1800]])
SPEED = 20


def main(server: str, entities: int, rate: float) -> None:
    world = nearfield.Client(server).create_world("moving", bounds=(0, 0, *SIZE.flat), wrap=True)
    random = np.random.default_rng(1)
    ids = np.arange(entities)
    start = random.random((2, entities)) * SIZE
    velocity = random.normal(0, SPEED, (2, entities))
    world.update(nearfield.Batch().put(ids, x=start[0], y=start[1], tags=1 << ids % 4))
    began = time.monotonic()
    while True:
        time.sleep(-time.monotonic() % (1 / rate))
        x, y = start + velocity * (time.monotonic() - began)
        world.update(nearfield.Batch().move(ids, x=x, y=y))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))

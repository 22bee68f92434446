"""Times the Python client beside the C++ one: cmake --build build --target python-speed

They take turns at the same world, on a server that saves nothing, so that the server is as small a
part of the time as it can be. A run fails if either leaves wrong positions, or if they disagree.
"""

import argparse
import os
import statistics
import subprocess
import time

import local_cluster
import numpy as np

import nearfield

FRAMES = 10
RADIUS = 100
AREA_PER_ENTITY = 1000
ROUNDS = 5
TASKS = ["moves", "neighbors", "neighbors with positions and offsets"]


class Python:
    def __init__(self, world, ids, frames):
        self._world, self._ids, self._frames = world, ids, frames
        self._writer = world.open_writer()

    def do(self, task):
        start = time.perf_counter()
        if task == "moves":
            for x, y in self._frames:
                self._writer.move(self._ids, x, y)
            self._writer.flush()
            return time.perf_counter() - start, 0
        near = self._world.neighbors(
            RADIUS, columns=[] if task == "neighbors" else ["position", "offset"])
        seconds = time.perf_counter() - start
        ids = near.entities.ids
        subjects = np.repeat(ids[near.subjects] + np.uint64(1), near.counts)
        return seconds, int((subjects * ids[near.neighbors]).sum())


class Cpp:
    def __init__(self, process):
        self._process = process

    def do(self, task):
        print(task, file=self._process.stdin, flush=True)
        seconds, digest = self._process.stdout.readline().split()
        return float(seconds), int(digest)


def swarm(count):
    """Random ids; and x and y for a start and each frame, which moves everyone by up to 5."""
    random = np.random.default_rng(1)
    ids = random.permutation(np.unique(random.integers(2**64, size=count, dtype=np.uint64)))
    start = random.uniform(0, (AREA_PER_ENTITY * count)**0.5, (2, len(ids)))
    return ids, start, start + random.uniform(-5, 5, (FRAMES, *start.shape)).cumsum(axis=0)


def measure(task, clients, world, ids, start, frames):
    """The median seconds of each client, after a round that warms them up."""
    times, digests = {client: [] for client in clients}, set()
    for round in range(1 + ROUNDS):
        for client in clients if round % 2 else clients[::-1]:
            if task == "moves":
                world.update(nearfield.Batch().put(ids, *start))
            seconds, digest = client.do(task)
            times[client].append(seconds)
            digests.add(digest)
            if task == "moves" and not np.array_equal(world.get(ids).xy.T, frames[-1]):
                raise SystemExit(f"{type(client).__name__} left the wrong positions")
    if len(digests) != 1:
        raise SystemExit(f"the answers differ for {task}")
    return [statistics.median(times[client][1:]) for client in clients]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speed_in_cpp")
    parser.add_argument("--entities", type=int, default=100_000)
    options = parser.parse_args()
    ids, start, frames = swarm(options.entities)

    with local_cluster.Node(os.environ["SERVER_PROGRAM"], ["--in-memory"]) as server:
        server.start()
        file = server.folder / "frames"
        file.write_bytes(ids.tobytes() + frames.tobytes())
        with nearfield.Client(server.address) as client:
            world = client.create_world("speed")
            command = [options.speed_in_cpp, server.address, world.name, file,
                       *map(str, (len(ids), FRAMES, RADIUS))]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                  text=True) as process:
                clients = [Cpp(process), Python(world, ids, frames)]
                print(f"{len(ids):,} entities, {FRAMES * len(ids):,} moves, median of {ROUNDS}")
                for task in TASKS:
                    cpp, python = measure(task, clients, world, ids, start, frames)
                    print(f"{task:38} C++ {cpp * 1e3:6.1f} ms   Python {python * 1e3:6.1f} ms   "
                          f"{cpp / python:.2f} of C++'s speed")


if __name__ == "__main__":
    main()

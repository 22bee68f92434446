"""Creates a world, streams updates into it and queries it, with nothing but generated stubs.

From the top of the project, with a server running:

    mkdir -p build/stubs
    protoc -I proto --python_out=build/stubs --grpc_out=build/stubs \\
        --plugin=protoc-gen-grpc="$(command -v grpc_python_plugin)" proto/nearfield/v1/*.proto
    PYTHONPATH=build/stubs /usr/bin/python3 client/examples/stock_grpc.py [HOST:PORT]
"""

import itertools
import sys
from collections.abc import Iterator

import grpc
from nearfield.v1 import entities_pb2, queries_pb2, service_pb2_grpc, updates_pb2, worlds_pb2

WORLD = "stock-grpc"
ENTITIES = range(100)
TICKS = 10


def batches() -> Iterator[updates_pb2.StreamUpdatesRequest]:
    """Marches a row of entities, 10 apart, up the y axis: one numbered batch for each tick."""
    for tick in range(1, TICKS + 1):
        # Send whole columns. A message costs far more than a row.
        entities = entities_pb2.Entities(
            ids=ENTITIES, x=[10 * entity for entity in ENTITIES], y=[tick] * len(ENTITIES))
        group = updates_pb2.UpdateGroup(put=updates_pb2.Put(entities=entities))
        yield updates_pb2.StreamUpdatesRequest(world=WORLD, sequence=tick, groups=[group])


def run(service: service_pb2_grpc.NearfieldServiceStub) -> None:
    service.CreateWorld(worlds_pb2.CreateWorldRequest(world=WORLD))

    # The acks say what was applied; the way the stream ends does not.
    applied = max((ack.applied for ack in service.StreamUpdates(batches())), default=0)
    if applied != TICKS:
        sys.exit(f"only {applied} of {TICKS} batches were applied")
    print(f"applied {applied} batches")

    # Two circles that share one radius. Their rows come end to end, with a count for each.
    circles = queries_pb2.CircleQueries(x=[0, 500], y=[TICKS, TICKS], radius=[15])
    answer = service.Query(
        queries_pb2.QueryRequest(world=WORLD, circles=circles, order=entities_pb2.ORDER_ID))
    ids = iter(answer.entities.ids)
    for x, y, count in zip(circles.x, circles.y, answer.counts):
        print(f"near ({x:g}, {y:g}):", *itertools.islice(ids, count))


def main() -> None:
    address = sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:7420"
    with grpc.insecure_channel(address) as channel:
        try:
            run(service_pb2_grpc.NearfieldServiceStub(channel))
        except grpc.RpcError as error:
            sys.exit(f"{error.code().name}: {error.details()}")


if __name__ == "__main__":
    main()

"""Every streamed message is under 1 MiB, and the chunks add up to the whole answer."""

import collections
import itertools
import math

import harness
from harness import MIB, PATIENCE, handover, long_ids, points, put, remove
from nearfield.v1.neighbors_pb2 import NeighborsRequest
from nearfield.v1.queries_pb2 import QueryRequest
from nearfield.v1.reads_pb2 import GetRequest, ScanRequest
from nearfield.v1.views_pb2 import StreamViewsRequest

Entity = collections.namedtuple("Entity", "id x y max_x max_y tags data")

OWN_COLUMNS = {"position": True, "tags": True, "data": True}


def rows(entities):
    ids = entities.ids or entities.string_ids
    data = entities.data
    lengths = entities.data_lengths or [len(data) // max(len(ids), 1)] * len(ids)
    ends = itertools.accumulate(lengths)
    return list(itertools.starmap(Entity, zip(
        ids, entities.x, entities.y, entities.max_x or entities.x, entities.max_y or entities.y,
        entities.tags or [0] * len(ids),
        [data[end - length:end] for end, length in zip(ends, lengths)], strict=True)))


def put_rows(entities):
    ids, x, y, max_x, max_y, tags, data = zip(*entities)
    column = "string_ids" if isinstance(ids[0], str) else "ids"
    return put(**{column: ids}, x=x, y=y, max_x=max_x, max_y=max_y, tags=tags, data=b"".join(data),
               data_lengths=map(len, data))


def heavy_entities():
    """The largest rows, in a line, with a box and a row of less data now and then."""
    return [Entity(id, row, 0, row + (row % 250 == 249) / 2, 0, row,
                   row.to_bytes(2, "little") * (row % 7 if row % 300 == 0 else 2048))
            for row, id in enumerate(long_ids(700))]


def light_entities():
    """The smallest rows. A box comes just as a chunk is nearly full, and widens all before it."""
    return [Entity(row, row, 0, row + (row % 21_800 == 21_799) / 2, 0, 0, b"")
            for row in range(45_000)]


class ChunkTest(harness.ServerTest):
    def world_of(self, entities):
        strings = isinstance(entities[0].id, str)
        world = self.create(id_type="ID_TYPE_STRING" if strings else "ID_TYPE_INT")
        self.update(world, put_rows(entities))
        return world

    def each_world(self):
        for entities, columns in [(heavy_entities(), OWN_COLUMNS),
                                  (light_entities(), {"position": True})]:
            yield self.world_of(entities), entities, columns

    def chunks(self, messages, last=lambda message: False):
        """The messages up to the last, which must be several and each small enough."""
        chunks = []
        for message in messages:
            self.assertLess(message.ByteSize(), MIB)
            chunks.append(message)
            if last(message):
                break
        self.assertGreater(len(chunks), 1)
        return chunks

    def assertSame(self, actual, expected):
        """As assertEqual, which would take minutes to describe how two long lists differ."""
        for row, (got, wanted) in enumerate(itertools.zip_longest(actual, expected)):
            if got != wanted:
                self.fail(f"row {row} is {got!r:.300}, not {wanted!r:.300}")


class Reads(ChunkTest):
    def test_scan(self):
        for world, entities, columns in self.each_world():
            request = ScanRequest(world=world, columns=columns, order="ORDER_ID")
            chunks = self.chunks(self.stub.Scan(request, PATIENCE))
            self.assertEqual({chunk.total_entities for chunk in chunks}, {len(entities)})
            self.assertSame((row for chunk in chunks for row in rows(chunk.entities)), entities)

    def test_get(self):
        entities = heavy_entities()[::-1]
        ids = [id for entity in entities for id in (entity.id, "absent")]
        request = GetRequest(world=self.world_of(entities), string_ids=ids)
        chunks = self.chunks(self.stub.StreamGet(request, PATIENCE))
        self.assertSame((row for chunk in chunks for row in rows(chunk.entities)), entities)
        self.assertSame((row for chunk in chunks for row in chunk.missing), range(1, len(ids), 2))

    def test_get_of_nothing_but_absent_ids(self):
        request = GetRequest(world=self.create(), ids=range(400_000))
        chunks = self.chunks(self.stub.StreamGet(request, PATIENCE))
        self.assertSame((row for chunk in chunks for row in chunk.missing), range(400_000))

    def test_queries(self):
        for world, entities, columns in self.each_world():
            first, absent = entities[0].id, entities[-1].id * 2
            around = {"ids": [absent, first, first, absent, first, first]}
            if isinstance(first, str):
                around = {"string_ids": ["absent" if id == absent else id for id in around["ids"]]}
            request = QueryRequest(world=world, columns={**columns, "distance": True},
                                   circles_around={**around, "radius": [1, 1e9, 0, 1, 300, 0]},
                                   order="ORDER_ID")
            chunks = self.chunks(self.stub.StreamQuery(request, PATIENCE))

            answers = collections.defaultdict(list)
            next_query = 0
            for chunk in chunks:
                self.assertEqual(chunk.first_query, next_query)
                next_query += len(chunk.counts) - chunk.continues
                self.assertEqual(sum(chunk.counts), len(chunk.distance))
                found = zip(rows(chunk.entities), chunk.distance, strict=True)
                for query, count in enumerate(chunk.counts, chunk.first_query):
                    answers[query] += itertools.islice(found, count)
            self.assertEqual(next_query, 6)
            self.assertTrue(any(chunk.continues for chunk in chunks))
            self.assertEqual([query for chunk in chunks for query in chunk.unknown_centers], [0, 3])
            for query, wanted in enumerate([[], entities[1:], [], [], entities[1:301], []]):
                self.assertSame(answers[query], ((entity, entity.x) for entity in wanted))

    def test_queries_with_no_rows(self):
        request = QueryRequest(world=self.create(),
                               circles_around={"ids": range(100_000), "radius": [1]})
        chunks = self.chunks(self.stub.StreamQuery(request, PATIENCE))
        self.assertSame((count for chunk in chunks for count in chunk.counts), [0] * 100_000)
        self.assertSame((query for chunk in chunks for query in chunk.unknown_centers),
                        range(100_000))

    def test_neighbors(self):
        # Few subjects, each of whose lists is longer than a chunk in the light world.
        for world, entities, columns in self.each_world():
            entities[5] = entities[5]._replace(tags=1 << 63)
            entities[9] = entities[9]._replace(tags=1 << 63)
            self.update(world, put_rows([entities[5], entities[9]]))
            request = NeighborsRequest(
                world=world, radius=math.inf, subject_filter={"all_tags": 1 << 63},
                columns={**columns, "tags": True, "distance": True, "offset": True},
                order="ORDER_ID")
            chunks = self.chunks(self.stub.Neighbors(request, PATIENCE))

            def whole(column):
                return [value for chunk in chunks for value in getattr(chunk, column)]

            size = len(entities)
            pairs = [(subject, row) for subject in (5, 9) for row in range(size) if row != subject]
            self.assertEqual({(chunk.total_entities, chunk.total_subjects, chunk.total_neighbors)
                              for chunk in chunks}, {(size, 2, len(pairs))})
            self.assertSame((row for chunk in chunks for row in rows(chunk.entities)), entities)
            self.assertEqual((whole("subjects"), whole("counts")), ([5, 9], [size - 1] * 2))
            self.assertSame(zip(whole("neighbors"), whole("distance"), whole("dx"), whole("dy")),
                            ((row, abs(row - subject), row - subject, 0) for subject, row in pairs))


class Acks(ChunkTest):
    def long_ack(self, stream):
        return self.chunks(stream, last=lambda ack: not ack.continues)

    def test_an_outcome(self):
        world = self.create(id_type="ID_TYPE_STRING")
        ids = long_ids(27_000)
        absent, removed, refused = ids[:9000], ids[9000:18_000], ids[18_000:]
        owner = self.writer(world, "owner")
        owner.send(sequence=1, groups=[points(removed), points(refused, own=True)])
        next(owner)

        groups = [points(absent, update_only=True),
                  remove(string_ids=removed + refused, report_removed=True)]
        acks = self.long_ack(self.updates(world=world, sequence=1, groups=groups))
        for name, wanted in [("absent", absent), ("removed", removed), ("refused", refused)]:
            self.assertSame((id for ack in acks for id in getattr(ack.outcome, name).string_ids),
                            wanted)
        self.assertEqual({(ack.applied, ack.stored, ack.notice) for ack in acks[:-1]}, {(0, 0, 0)})
        self.assertEqual((acks[-1].applied, acks[-1].stored, acks[-1].outcome_sequence), (1, 1, 1))

    def test_what_is_gained_owned_and_lost(self):
        world = self.create(id_type="ID_TYPE_STRING", workers=1)
        ids = long_ids(9000)
        giver, taker = self.writer(world, "giver", worker=True), self.writer(world, "taker")
        giver.send(sequence=1, commit_tick=1,
                   groups=[points(ids, own=True), handover(string_ids=ids, to="taker")])
        self.assertSame((id for ack in self.long_ack(taker) for id in ack.gained.string_ids), ids)

        taker = self.updates(world=world, writer={"name": "taker"})
        acks = self.long_ack(taker)
        self.assertSame(sorted(id for ack in acks for id in ack.opened.owned.string_ids), ids)
        self.assertNotEqual(acks[-1].opened.generation, 0)

        giver.send(sequence=2, commit_tick=2, groups=[remove(string_ids=ids, force=True)])
        self.assertSame((id for ack in self.long_ack(taker) for id in ack.lost.string_ids), ids)

    def test_a_connected_writer_is_told_of_more_than_is_kept_for_a_resume(self):
        world = self.create(id_type="ID_TYPE_STRING", workers=2)
        ids = long_ids(132_000)
        giver, taker = (self.writer(world, name, worker=True) for name in ("giver", "taker"))
        for sequence, half in enumerate([ids[:66_000], ids[66_000:]]):
            giver.send(sequence=2 * sequence + 1, groups=[points(half, own=True)])
            giver.send(sequence=2 * sequence + 2, groups=[handover(string_ids=half, to="taker")])
        giver.send(sequence=5, commit_tick=1)
        taker.send(sequence=1, commit_tick=1)
        acks = self.chunks(taker, last=lambda ack: ack.published.number)
        self.assertSame((id for ack in acks for id in ack.gained.string_ids), ids)


class Rounds(ChunkTest):
    def round(self, stream, number):
        stream.send(round_request=number)
        chunks = self.chunks(stream, last=lambda chunk: chunk.ends_round)
        self.assertEqual({chunk.round for chunk in chunks}, {number})
        return chunks

    def events(self, chunks, counts, rows_of):
        """For each view, its rows of one kind of event."""
        events = collections.defaultdict(list)
        for chunk in chunks:
            found = rows_of(chunk)
            self.assertEqual(sum(getattr(chunk, counts)), len(found))
            found = iter(found)
            for view, count in zip(chunk.views, getattr(chunk, counts), strict=True):
                events[view] += itertools.islice(found, count)
        return events

    def open(self, world, columns, views):
        stream = self.stream(self.stub.StreamViews, StreamViewsRequest)
        stream.send(world=world, options={"columns": columns, "on_request": True}, put=views)
        return stream

    def test_snapshots(self):
        for world, entities, columns in self.each_world():
            stream = self.open(world, columns, [{"id": 1, "circle": {"radius": math.inf}},
                                                {"id": 2, "circle": {"radius": 299}}])
            chunks = self.round(stream, 1)
            entered = self.events(chunks, "enter_counts", lambda chunk: rows(chunk.entered))
            self.assertSame(entered[1], entities)
            self.assertSame(entered[2], entities[:300])
            self.assertEqual([view for chunk in chunks for view in chunk.synced], [1, 2])

    def test_moves_with_new_tags_and_data(self):
        entities = heavy_entities()
        world = self.world_of(entities)
        stream = self.open(world, OWN_COLUMNS, [{"id": 1, "circle": {"radius": math.inf}}])
        self.round(stream, 1)
        changed = [entity._replace(y=1, max_y=1, tags=entity.tags + row % 2,
                                   data=bytes([row % 251]) * 4095 if row % 3 else entity.data)
                   for row, entity in enumerate(entities)]
        self.update(world, put_rows(changed))

        def moves(chunk):
            tags = dict(zip(chunk.tags_rows, chunk.tags, strict=True))
            data = dict(zip(chunk.data_rows, chunk.data, strict=True))
            return [entity._replace(tags=tags.get(row), data=data.get(row))
                    for row, entity in enumerate(rows(chunk.moved))]

        self.assertSame(self.events(self.round(stream, 2), "move_counts", moves)[1],
                        (entity._replace(tags=entity.tags if row % 2 else None,
                                         data=entity.data if row % 3 else None)
                         for row, entity in enumerate(changed)))

    def test_leaves(self):
        world = self.create(id_type="ID_TYPE_STRING")
        ids = long_ids(9000)
        self.update(world, points(ids))
        stream = self.open(world, {}, [{"id": 1, "circle": {"radius": 1}}])
        self.round(stream, 1)
        self.update(world, remove(string_ids=ids[::2]),
                    put(string_ids=ids[1::2], x=[5] * 4500, y=[5] * 4500))
        left = self.events(self.round(stream, 2), "leave_counts",
                           lambda chunk: list(zip(chunk.left.string_ids, chunk.gone, strict=True)))
        self.assertSame(left[1], zip(ids, itertools.cycle([True, False])))

    def test_refusals(self):
        views = [{"id": id, "circle": {"radius": -1}} for id in range(30_000)]
        chunks = self.round(self.open(self.create(), {}, views), 1)
        self.assertSame((refusal.view for chunk in chunks for refusal in chunk.refused),
                        range(30_000))

// Promises, async iterators, signals, and a writer that cannot block its caller.

import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import {
  Batch, connect, diagonal, EVERYWHERE, failure, ORIGIN, served, waitUntil,
} from "./harness.mjs";

test("a signal or a timeout ends every kind of wait, and harms nothing else", async (t) => {
  const { server, client, world } = await served(t);
  const writer = world.openWriter({ maxBufferedBytes: 1000 });
  const views = world.openViews({ onRequest: true });
  await writer.awaitOpen();
  await server.freeze();
  assert.equal(writer.put(diagonal(50)), false);
  const waits = [
    (options) => client.health(options),
    (options) => world.query(EVERYWHERE, options),
    (options) => world.scanChunks(options).next(),
    (options) => writer.flush(options),
    (options) => writer.awaitRoom(options),
  ];
  for (const wait of waits) {
    await assert.rejects(wait({ timeoutMs: 20 }), failure("DEADLINE_EXCEEDED"), String(wait));
  }
  assert.equal(await views.wait({ timeoutMs: 20 }), undefined);

  waits.push((options) => views.rounds(options).next());
  waits.push((options) => writer.outcomes(options).next());
  for (const wait of waits) {
    const controller = new AbortController();
    const { signal } = controller;
    const canceled = (error) => failure("CANCELLED")(error) && error.cause === "enough";
    const waiting = wait({ signal });
    setImmediate(() => controller.abort("enough"));
    await assert.rejects(waiting, canceled, String(wait));
    await assert.rejects(wait({ signal }), canceled, String(wait));
  }

  server.thaw();
  await writer.flush();
  assert.equal((await world.scan()).length, 50);
});

test("a signal that serves many calls is left with no listeners", async (t) => {
  const { world } = await served(t);
  const { signal } = new AbortController();
  const writer = world.openWriter();
  writer.put(1, ORIGIN);
  await writer.flush({ signal });
  await world.query(EVERYWHERE, { signal });
  await assert.rejects(
    world.query({ ...ORIGIN, radius: -1 }, { signal }), failure("INVALID_ARGUMENT"));
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("a timeout too long for Node's timers does not end a call at once", async (t) => {
  const { world } = await served(t, { workers: 1 });
  const worker = world.openWriter({ worker: true });
  await worker.awaitTick({ timeoutMs: 2 ** 32 });
  const reads = [2 ** 32, 1e18, Infinity].map(
    (timeoutMs) => world.scan({ tick: { atLeast: 1 }, timeoutMs }));
  await world.show();
  await worker.commit({ timeoutMs: 2 ** 32 });
  assert.deepEqual((await Promise.all(reads)).map(({ tick }) => tick), [1, 1, 1]);
});

test("a full writer says so, and refuses a caller who does not listen", async (t) => {
  const { world } = await served(t);
  const writer = world.openWriter({ maxBufferedBytes: 10_000 });
  let id = 0;
  while (writer.put(id++, ORIGIN));
  assert(writer.progress.bufferedBytes >= 10_000 && writer.progress.bufferedBytes < 10_200);
  assert.throws(() => {
    for (; ; id++) writer.put(id, ORIGIN);
  }, failure("RESOURCE_EXHAUSTED", /call awaitRoom/));
  assert(writer.progress.bufferedBytes < 20_200);

  await writer.awaitRoom();
  for (; id < 5000; id++) if (!writer.put(id, ORIGIN)) await writer.awaitRoom();
  await writer.close();
  assert.equal((await world.show()).entityCount, 5000);
});

test("the changes of one turn of the event loop go as one batch, unasked", async (t) => {
  const { world } = await served(t);
  const writer = world.openWriter();
  await writer.awaitOpen();
  for (let id = 0; id < 1000; id++) writer.put(id, ORIGIN);
  await waitUntil(() => writer.progress.applied > 0);
  assert.equal((await world.show()).entityCount, 1000);
  assert.equal(writer.endBatch(), 1);
});

test("a loop over rounds can be left and entered again, and ends at close", async (t) => {
  const { world } = await served(t);
  const views = world.openViews({ intervalMs: 1 });
  views.put(1, { range: EVERYWHERE });
  for await (const round of views) if (round.synced.length > 0) break;
  const before = views.contents(1);

  const seen = [];
  await world.update(new Batch().put(7, ORIGIN));
  for await (const { events } of views) {
    seen.push(...Array.from(events, ({ kind, entity }) => `${kind} ${entity.id}`));
    if (seen.length === 1) await world.update(new Batch().remove(7));
    else setImmediate(() => views.close());
  }
  assert.deepEqual(seen, ["enter 7", "leave 7"]);
  assert.equal(before.length, 0);
});

test("a loop over outcomes gets each, and ends at close", async (t) => {
  const { world } = await served(t);
  const writer = world.openWriter();
  const absent = [];
  let closed;
  writer.move(1, ORIGIN);
  for await (const outcome of writer.outcomes()) {
    if (absent.push(...outcome.absent) > 1) continue;
    writer.move(2, ORIGIN);
    closed = writer.close();
  }
  await closed;
  assert.deepEqual(absent, [1n, 2n]);
});

test("loops over rounds and outcomes throw when their world is cleared", async (t) => {
  const { world } = await served(t);
  const writer = world.openWriter();
  const views = world.openViews({ onRequest: true });
  views.requestRound();
  await Promise.all([writer.awaitOpen(), views.wait()]);
  const ends = [views.rounds(), writer.outcomes()].map((loop) =>
    assert.rejects(loop.next(), { code: "FAILED_PRECONDITION", mustPutAgain: true }));
  await Promise.all([world.clear(), ...ends]);
});

test("a scan's chunks come at the caller's pace, from one moment", async (t) => {
  const { world } = await served(t);
  const { ids, x, y } = diagonal(200_000);
  await world.update(new Batch().put({ ids, x, y }));
  for await (const chunk of world.scanChunks()) if (chunk.length > 0) break;

  let rows = 0;
  for await (const chunk of world.scanChunks({ order: "id" })) {
    assert(chunk.length < chunk.total);
    assert.deepEqual(chunk.x, x.subarray(rows, rows += chunk.length));
    await world.update(new Batch().remove(ids.length - 1));
  }
  assert.equal(rows, ids.length);
});

test("changes that a writer lost unnoticed fail the closing of it or its client", async (t) => {
  const { server, client, world } = await served(t);
  const broken = async (writer) => {
    await waitUntil(() => writer.progress.bufferedBytes === 0 && !writer.progress.connected);
    return writer;
  };
  const doomed = (owner) => {
    const writer = owner.world("typo").openWriter();
    writer.put(1, ORIGIN);
    return broken(writer);
  };
  await assert.rejects((await doomed(client))[Symbol.asyncDispose](), failure("NOT_FOUND"));
  const other = connect(t, server.address);
  await doomed(other);
  await assert.rejects(other.close(), failure("NOT_FOUND", /"typo"/));

  // None of these is news.
  await assert.rejects((await doomed(client)).flush(), failure("NOT_FOUND"));
  (await doomed(client)).cancel();
  const done = world.openWriter();
  done.put(1, ORIGIN);
  await done.flush();
  await world.drop();
  await broken(done);
  await client.close();
});

test("disposing of a client stores its writers' changes, and ends its calls", async (t) => {
  const { server, client, world } = await served(t);
  const stepped = await client.createWorld("stepped", { workers: 1 });
  const waiting = assert.rejects(stepped.scan({ tick: { atLeast: 1 } }), failure("CANCELLED"));
  const round = world.openViews({ onRequest: true }).wait();
  world.openWriter().put(7, ORIGIN);
  await client[Symbol.asyncDispose]();
  await waiting;
  assert.equal(await round, undefined);
  await assert.rejects(world.update(new Batch()), { message: /is closed/, mustPutAgain: false });
  assert.throws(() => world.openWriter(), failure("FAILED_PRECONDITION", /is closed/));
  assert.equal((await connect(t, server.address).world("arena").show()).entityCount, 1);
});

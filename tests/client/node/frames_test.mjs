// What is particular to JavaScript in a frame: calls that cannot block, and loose types.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  connect, diagonal, EVERYWHERE, failure, ORIGIN, served, startServer,
} from "./harness.mjs";

async function roundFor(views, request) {
  for await (const round of views) if (round.request >= request) return round;
  assert.fail("the stream was closed");
}

test("a frame needs no await before it, even from a writer that has not opened", async (t) => {
  const { client } = await served(t);
  const world = client.world("arena");
  const [first, after] = [world.openWriter({ frames: true }), world.openWriter({ frames: true })];
  const views = world.openViews({ onRequest: true });
  views.put(1, { range: EVERYWHERE });
  first.put(1, ORIGIN);
  views.requestRound({ after: first });
  after.put(2, ORIGIN);
  const request = views.requestRound({ after });
  const reads = [world.get([2, 3], { after }), world.scanChunks({ after }).next()];
  // This belongs to the next frame, which nothing ends.
  after.put(3, ORIGIN);

  const [found, { value: chunk }] = await Promise.all(reads);
  assert.deepEqual([...found.ids], [2n]);
  assert(chunk.ids.includes(2n));
  await roundFor(views, request);
  assert.deepEqual([...views.contents(1).ids], [1n, 2n]);
});

test("a read and a round wait for all of a batch that is cut up meanwhile", async (t) => {
  const server = await startServer(t, "--max-request-size", "4096");
  const world = await connect(t, server.address).createWorld("arena");
  const after = world.openWriter();
  const views = world.openViews({ onRequest: true });
  views.put(1, { range: EVERYWHERE });
  await after.awaitOpen();
  after.put(diagonal(20_000));
  after.endBatch();
  after.put(20_000, ORIGIN);
  const request = views.requestRound({ after });
  assert.equal((await world.query(EVERYWHERE, { after, countOnly: true })).count, 20_001);
  await roundFor(views, request);
  assert.equal(views.contents(1).length, 20_001);
});

test("a writer that breaks fails the read that waits for it, and frees the round", async (t) => {
  const { world } = await served(t, { workers: 1 });
  // It never commits, so no tick is published. Before it has joined, a put would apply at once.
  const worker = world.openWriter({ worker: true });
  await worker.awaitOpen();
  const after = world.openWriter();
  const views = world.openViews({ onRequest: true });
  await after.awaitOpen();
  after.put(1, ORIGIN);
  const request = views.requestRound({ after });
  const read = assert.rejects(world.get([1], { after }), failure("CANCELLED", /the writer/));
  await world.show();
  after.cancel();
  await read;
  await roundFor(views, request);
  assert.throws(() => views.requestRound({ after }), failure("CANCELLED", /the writer/));
  worker.cancel();
});

test("a read may be overtaken by the close of its writer", async (t) => {
  const { world } = await served(t);
  for (let id = 0; id < 20; id++) {
    const after = world.openWriter();
    after.put(id, ORIGIN);
    const [found] = await Promise.all([world.get([id], { after }), after.close()]);
    assert.equal(found.length, 1);
  }
});

test("a message is a string or bytes, for one id or for many, and is copied", async (t) => {
  const { world } = await served(t, { idType: "string" });
  const writer = world.openWriter({ name: "zone" });
  writer.put({ ids: ["ann", "bob"], x: [0, 0], y: [0, 0], own: true });
  const bytes = Buffer.from("all");
  writer.send("ann", "é");
  writer.send(["ann", "nobody", "bob"], bytes);
  writer.send(["bob", "ann"], ["", bytes]);
  bytes.fill(0);
  assert.throws(() => writer.send(["ann", "bob"], ["one"]), failure("INVALID_ARGUMENT", /has 1/));
  assert.throws(
    () => writer.send(["ann", "bob"], "x".repeat(4097)), failure("INVALID_ARGUMENT", /4097/));

  const [got, undelivered] = [[], []];
  for await (const outcome of writer.outcomes()) {
    got.push(...outcome.messages.map(({ id, data }) => `${id} ${Buffer.from(data)}`));
    undelivered.push(...outcome.undelivered);
    if (got.length + undelivered.length === 6) break;
  }
  assert.deepEqual(got, ["ann é", "ann all", "bob all", "bob ", "ann all"]);
  assert.deepEqual(undelivered, ["nobody"]);
});

test("a call with a mistake names it, and leaves the frame open", async (t) => {
  const { world } = await served(t);
  const after = world.openWriter({ frames: true });
  const views = world.openViews();
  const ranges = [EVERYWHERE];
  after.put(1, ORIGIN);
  for (const [call, cause] of [
    [() => world.queryAll([{ ranges }, { ranges, after }]), /batch 1: there is no "after"/],
    [() => world.queryAll([ranges], { after }), /batch 0: a batch is .* must be an object/],
    [() => world.queryAll({ ranges }, { after }), /must be an array/],
    [() => world.queryAll([{ ranges }], { after, order: "id" }), /no "order"/],
    [() => world.get([1], { after, tick: {} }), /tick/],
    [() => world.scan({ after: after.name }), /must be a Writer/],
    [() => views.requestRound(after), /give \{ after: writer \}/],
    [() => views.put(1, { range: EVERYWHERE, rings: [{ beyond: 1 }] }), /"every" in ring 0/],
    [() => views.put(1, { range: EVERYWHERE, pinned: ["ann"] }), /pinned: .*integer ids/],
    [() => world.openWriter({ onLapse: "handOver" }), /give an heir/],
    [() => world.openWriter({ onLapse: "remove", heir: "east" }), /give only one/],
  ]) await assert.rejects(async () => call(), failure("INVALID_ARGUMENT", cause), String(call));
  after.put(2, ORIGIN);
  assert.equal(after.endBatch(), 1);
  assert.deepEqual(await world.queryAll([]), []);
});

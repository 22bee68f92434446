// What is particular to JavaScript in history: loose types, and writers that check late.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Batch, EVERYWHERE, failure, ORIGIN, served, waitUntil } from "./harness.mjs";

const LONG = { historySeconds: 3600 };
const invalid = (pattern) => failure("INVALID_ARGUMENT", pattern);

test("a batch may mix frames and seconds, and its moments are copied", async (t) => {
  const { client } = await served(t);
  const world = await client.createWorld("past", LONG);
  const batch = new Batch();
  // A position's z has a group made in two forms, and each needs the stamp.
  for (const frame of [0, 1, 2]) batch.setFrame(frame).put(1, { x: 8 * frame, y: 0, z: 0 });
  assert.equal(batch.length, 3);
  await world.update(batch);
  await waitUntil(async () => (await world.get([1], { ago: 0 })).x[0] === 16);

  const [at, ago] = [Uint32Array.of(0, 0, 1), Float64Array.of(NaN, 0, NaN)];
  const asked = world.queryBatch(
    Array(3).fill(EVERYWHERE), { at, ago, columns: { position: true } });
  at.fill(9), ago.fill(9);
  assert.deepEqual([...(await asked).entities.x], [0, 16, 8]);
});

test("what is not a frame is refused, wherever a frame goes", async (t) => {
  const { world } = await served(t, LONG);
  const writer = world.openWriter();
  for (const use of [
    (frame) => writer.setFrame(frame),
    (frame) => new Batch().setFrame(frame),
    (at) => world.scan({ at }),
    (at) => world.get([1], { at }),
    (to) => world.query(EVERYWHERE, { at: { from: 0, to, fraction: 0 } }),
    (frame) => world.queryAll([{ ranges: [EVERYWHERE], at: [frame] }]),
  ]) {
    for (const bad of [-1, 1.5, NaN, "1", true, 2 ** 53 + 2]) {
      await assert.rejects(async () => use(bad), invalid(/a whole number from 0 to 2\^53/));
    }
  }
  for (const [options, pattern] of [
    [{ at: 1, ago: 0 }, /not both/], [{ at: [1] }, /must be a frame/], [{ ago: "1" }, /^ago is/],
    [{ at: { from: 1, to: 2 } }, /at.fraction/], [{ at: { frame: 1 } }, /no "frame" in at/],
    [{ at: null }, /at is null/], [{ follow: true }, /no "follow"/],
  ]) {
    await assert.rejects(world.scan(options), invalid(pattern));
  }
  await assert.rejects(world.queryAll([], { at: 1 }), invalid(/no "at"/));
});

test("rows that were stamped for a world that turns out to have no history are kept", async (t) => {
  const { client, world } = await served(t);
  const writer = client.world("arena").openWriter();
  writer.setFrame(1);
  writer.put(1, ORIGIN);
  await assert.rejects(writer.flush(), invalid(/the frame was left out: .* no history/));
  writer.put(2, ORIGIN);
  assert.deepEqual([...(await world.scan({ after: writer, order: "id" })).ids], [1n, 2n]);
});

test("a scan follows every tick", async (t) => {
  const { world } = await served(t, { workers: 1 });
  const worker = world.openWriter({ worker: true });
  await worker.awaitTick();
  const seen = [];
  for await (const { tick, length } of world.scanChunks({ follow: true })) {
    if (seen.push([tick, length]) === 4) break;
    for (const ids of tick === 0 ? [[1], [], [2]] : []) {
      for (const id of ids) worker.put(id, ORIGIN);
      await worker.commit();
    }
  }
  assert.deepEqual(seen, [[0, 0], [1, 1], [2, 1], [3, 2]]);
});

// Whole programs: that they end when their work does, and say who called.

import assert from "node:assert/strict";
import { test } from "node:test";
import { deadAddress, runNode, startServer } from "./harness.mjs";

function runModule(server, body) {
  return runNode("--input-type=module", "--eval", `
    import { Client } from "nearfield";
    const client = new Client("${server.address}");
    ${body}`);
}

test("a client that is never closed lets its program end", async (t) => {
  const run = await runModule(await startServer(t), `
    const world = await client.createWorld("arena");
    const views = world.openViews();
    views.requestRound();
    await views.wait({ timeoutMs: 1e6 });
    views.close();
    const writer = world.openWriter();
    writer.put(7, { x: 3, y: 4 });
    await writer.close();
    for await (const chunk of world.scanChunks()) console.log(chunk.ids[0]);`);
  assert.deepEqual(run, { status: 0, out: "7n\n", err: "" });
});

test("streams that are kept for reads hold a program only while they are in use", async (t) => {
  const server = await startServer(t);
  // A server that is stopped cannot end an idle stream, so the program must end by itself.
  const run = await runModule(server, `
    const world = await client.createWorld("arena");
    await Promise.all([world.get([1]), world.get([2])]);
    for (const id of [3, 4]) console.log(...(await world.get([id])).missing);
    process.kill(${server.pid}, "SIGSTOP");
    const started = performance.now();
    process.on("exit", () => console.log(performance.now() - started < 15_000));`);
  assert.deepEqual(run, { status: 0, out: "0\n0\ntrue\n", err: "" });
});

test("a program with no server ends too, and a writer may break unheard", async (t) => {
  const run = await runModule({ address: await deadAddress(t) }, `
    client.world("arena").openWriter({ reconnectTimeoutMs: 50 }).put(7, { x: 3, y: 4 });
    await client.health().catch((error) => console.log(error.code));`);
  assert.deepEqual(run, { status: 0, out: "UNAVAILABLE\n", err: "" });
});

test("an error's stack shows who called", async (t) => {
  const run = await runModule(await startServer(t), `
    async function joinTheMatch() { await client.openWorld("missing"); }
    await joinTheMatch();`);
  assert.equal(run.status, 1);
  assert.match(run.err, /NearfieldError: .*"missing"[^]*joinTheMatch[^]*code: 'NOT_FOUND'/);
});

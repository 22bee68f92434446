// Whole programs: that they end when their work does, and the example game server.

import assert from "node:assert/strict";
import { test } from "node:test";
import { connect, deadAddress, runNode, startServer } from "./harness.mjs";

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

test("so does one with no server, and a writer that breaks unheard crashes nothing", async (t) => {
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

test("the example's bots find coins through their views, shoot and take shelter", async (t) => {
  const { address } = await startServer(t);
  const run = await runNode(
    "build/game_server.mjs", "--server", address, "--players", "200", "--seconds", "3");
  assert.equal(run.status, 0, run.err);
  assert.match(
    run.out, /[1-9]\d* enters, [1-9]\d* moves, [1-9]\d* leaves, [1-9]\d* coins taken\n$/);
  assert.match(run.out, /[1-9]\d* hits, [1-9]\d* in the sanctuary/);
  assert.deepEqual(await connect(t, address).listWorlds(), []);
});

test("the example says what is wrong, in one line", async (t) => {
  const address = await deadAddress(t);
  const play = (...flags) => runNode("build/game_server.mjs", "--server", address, ...flags);
  const [unserved, misused] = [await play(), await play("--players", "many")];
  assert.deepEqual([unserved.status, misused.status], [1, 2]);
  assert.match(unserved.err, new RegExp(`^game_server: the server at ${address} is unav.*\n$`));
  assert.equal(misused.err, 'game_server: --players is "many", but must be from 1 to 100000\n');
});

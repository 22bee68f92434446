// The example game server, as two processes of which one is killed.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { connect, deadAddress, PACKAGE, runNode, startServer, waitUntil } from "./harness.mjs";

const PROGRAM = "build/game_server.mjs";
const PLAYERS = 1000;
const FRAME_MS = 1000 / 60;

/** Its `count` gives a number from the last line that it printed. */
function startZone(t, address, side) {
  const child = spawn(process.execPath, [PROGRAM, "--server", address, "--zone", side],
    { cwd: PACKAGE, stdio: ["ignore", "pipe", "inherit"] });
  const kill = () => child.kill("SIGKILL");
  t.after(kill);
  let last = "";
  createInterface({ input: child.stdout }).on("line", (line) => last = line);
  const count = (name) => {
    assert.equal(child.exitCode, null, `${side} has ended`);
    return Number(new RegExp(`(\\d+) ${name}`).exec(last)?.[1] ?? 0);
  };
  return { kill, count };
}

test("players and shots cross the border, and a killed zone's players play on", async (t) => {
  const { address } = await startServer(t);
  const [west, east] = ["west", "east"].map((side) => startZone(t, address, side));
  const world = connect(t, address).world("two-zones");
  const everyone = () => world.scan({ order: "id", columns: { position: true, owner: true } });

  await waitUntil(() => [west, east].every((zone) => ["events", "handed over", "from across"]
    .every((name) => zone.count(name) > 0)));
  await waitUntil(() => west.count("sent on") + east.count("sent on") > 0);
  // Even ids start in the west.
  await waitUntil(async () => {
    const rows = [...await everyone()];
    return rows.some(({ id, x, owner }) => id % 2n === 0n && x > 0 && owner === "east")
      && rows.some(({ id, x, owner }) => id % 2n === 1n && x < 0 && owner === "west");
  });

  east.kill();
  await waitUntil(async () => (await everyone()).owners.every((owner) => owner === "west"));
  const inherited = await everyone();
  assert.equal(inherited.length, PLAYERS);
  await waitUntil(async () => [...await everyone()].every(
    ({ x, y, index }) => x !== inherited.x[index] || y !== inherited.y[index]));
  assert(west.count("players") > 0);
});

test("a shot hits what its shooter saw, though asked about the present it misses", async (t) => {
  const { address } = await startServer(t);
  const client = connect(t, address);
  startZone(t, address, "west");
  await waitUntil(async () => (await client.listWorlds()).length > 0);
  const world = await client.openWorld("two-zones");
  const writer = world.openWriter({ frames: true });
  const decoy = BigInt(PLAYERS);

  // Each batch has the decoy fill the arena for one frame, and leaves it far away.
  let hit;
  await waitUntil(async () => {
    const frame = Math.floor(Date.now() / FRAME_MS);
    writer.setFrame(frame);
    writer.put(decoy, { x: 0, y: 0 }, { radius: 1e4, own: true });
    writer.setFrame(frame + 1);
    writer.put(decoy, { x: 1e6, y: 0 }, { teleport: true });
    await writer.flush();
    [hit] = writer.takeOutcome().messages;
    return hit !== undefined;
  });
  assert.equal(hit.id, decoy);
  const { shot } = JSON.parse(Buffer.from(hit.data));
  assert(!(await world.query({ ...shot, k: 0 })).ids.includes(decoy));
});

test("the example says what is wrong, in one line", async (t) => {
  const address = await deadAddress(t);
  const play = (...flags) => runNode(PROGRAM, "--server", address, ...flags);
  const [unserved, misused] = await Promise.all([play(), play("--players", "many")]);
  assert.deepEqual([unserved.status, misused.status], [1, 2]);
  assert.match(
    unserved.err, new RegExp(`^(game_server: the server at ${address} is unav.*\n){2}$`));
  assert.equal(misused.err, 'game_server: --players is "many", but must be from 1 to 99999\n');
});

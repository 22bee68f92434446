// The demo, which starts a map, is still what scripts know.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test as it } from "node:test";
import { makeCredentials, pathOf, start, startServer } from "./programs.js";

const ADDRESS = /Watch them at (\S+)\n/;
const demo = (test, ...words) => start(test, pathOf("nearfield"), ["demo", ...words]);

async function checksumOf(run) {
  assert.equal(await run.ended, 0, run.err);
  return /\nchecksum ([0-9a-f]{16})\n$/.exec(run.out)[1];
}

it("is paced unless given --ticks or --seed, and lasts longer only at a terminal", async (test) => {
  const PLAN = /^(\d+ ticks at \d+) a second/m;
  assert.equal(await demo(test, "--bugs", 10).printed(PLAN), "1000 ticks at 20");
  const command = `exec '${pathOf("nearfield")}' demo --bugs 10`;
  const atTerminal = start(test, "script", ["--quiet", "--command", command, "/dev/null"]);
  assert.equal(await atTerminal.printed(PLAN), "12000 ticks at 20");

  const flatOut = demo(test, "--bugs", 10, "--ticks", 1000);
  const paced = demo(test, "--bugs", 10, "--rate", 1000);
  assert.equal(await checksumOf(paced), await checksumOf(flatOut));
  assert.doesNotMatch(flatOut.out, PLAN);

  const seeded = demo(test, "--bugs", 10, "--seed", 2);
  await checksumOf(seeded);
  assert.doesNotMatch(seeded.out, PLAN);
});

it("runs no faster than its --rate", async (test) => {
  const began = performance.now();
  await checksumOf(demo(test, "--bugs", 10, "--ticks", 11, "--rate", 10));
  assert.ok(performance.now() - began >= 1000);
});

it("hands the token and TLS flags to its workers and its map, out of sight", async (test) => {
  const { serverFlags, tlsFlags: tls, token } = makeCredentials(test);
  const server = await startServer(test, ["--in-memory", ...serverFlags]);
  const small = ["--bugs", 50, "--ticks", 20];
  const there = ["--server", server.address, ...tls];
  assert.equal(await demo(test, ...small, ...there).ended, 1);
  assert.equal(
    await checksumOf(demo(test, ...small, ...there, "--token", token)),
    await checksumOf(demo(test, ...small, ...tls, "--token", token)));

  const run = demo(test, "--bugs", 50, ...there, "--token", token);
  const url = new URL(await run.printed(ADDRESS));
  const worlds = await (await fetch(new URL("api/worlds", url))).json();
  assert.deepEqual(worlds, [url.hash.split("=")[1]]);
  for (const pid of [run.pid, await run.printed(/worker-0 is process (\d+)/)]) {
    assert.doesNotMatch(readFileSync(`/proc/${pid}/cmdline`, "utf8"), /s3cret/);
  }
});

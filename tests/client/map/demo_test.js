// The demo leads to moving bugs in a browser, and is still what scripts know.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { test as it } from "node:test";
import { launch, open } from "./browser.js";
import { eventually, pathOf, scratchFolder, start, startServer } from "./programs.js";

const ADDRESS = /Watch them at (\S+)\n/;
const demo = (test, ...words) => start(test, pathOf("nearfield"), ["demo", ...words]);

async function checksumOf(run) {
  assert.equal(await run.ended, 0, run.err);
  return /\nchecksum ([0-9a-f]{16})\n$/.exec(run.out)[1];
}

it("prints an address at which bugs move, and takes the map with it", async (test) => {
  const browser = await launch();
  const run = demo(test, "--bugs", 2000, "--rate", 20, "--ticks", 1e6);
  const page = await open(test, browser, await run.printed(ADDRESS));
  test.after(() => browser.close());
  await page.shows("#groups span", "bug", "food");
  await page.shows("#groups data", "2,000", /\d/);
  await page.shows("#moving", /^[1-9]\d%$/);
  await page.shows("#tick-rate", /[1-9]/);
  const picture = () => page.locator("#map").evaluate((canvas) => canvas.toDataURL());
  const first = await picture();
  await eventually(async () => assert.ok(await picture() !== first));
  await run.kill();
  await page.shows("#notice-title", "The map has stopped");
});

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
  const folder = scratchFolder(test);
  const [tokens, cert, key] = ["tokens", "cert", "key"].map((name) => `${folder}/${name}`);
  const token = "s3cret-0123456789";
  writeFileSync(tokens, `${token} admin *\n`);
  execFileSync("openssl", [
    "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-out", cert,
    "-keyout", key, "-subj", "/CN=server.test", "-addext", "subjectAltName=DNS:server.test",
  ], { stdio: "pipe" });
  const server = await startServer(test, [
    "--in-memory", "--tokens", tokens, "--tls-cert", cert, "--tls-key", key,
    "--tls-client-ca", cert,
  ]);
  const tls = ["--tls-ca", cert, "--tls-server-name", "server.test", "--tls-client-cert", cert,
    "--tls-client-key", key];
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

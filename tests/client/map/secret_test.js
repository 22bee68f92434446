// The secret in the map's address: who is let in, and where it is kept.

import assert from "node:assert/strict";
import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { test as it } from "node:test";
import { eventually, scratchFolder, startMap, startServer } from "./programs.js";

const secretOf = (map) => new URL(map.url).pathname.slice(1, -1);
const modeOf = (path) => statSync(path).mode & 0o777;

async function setUp(test) {
  const server = await startServer(test);
  server.fill("arena", "x,y", ["1,1"]);
  const state = scratchFolder(test);
  const another = (variables = { XDG_STATE_HOME: state }) =>
    startMap(test, server, ["--port", 0], variables);
  return { another, folder: `${state}/nearfield`, file: `${state}/nearfield/map-secret` };
}

it("refuses every request without the whole secret, and says what to do", async (test) => {
  const map = await (await setUp(test)).another();
  const secret = secretOf(map);
  const changed = (at) => secret.slice(0, at) + (secret[at] === "0" ? 1 : 0) + secret.slice(at + 1);
  const wrong = [changed(0), changed(31), secret.slice(0, -1), `${secret}0`, `x/${secret}`];
  for (const path of ["", "main.js", "api/worlds", "api/query?world=arena&--circle=0,0,9"]) {
    assert.equal((await fetch(map.url + path)).status, 200, path);
    for (const start of ["/", ...wrong.map((one) => `/${one}/`)]) {
      const reply = await fetch(new URL(start + path, map.url));
      assert.equal(reply.status, 401, start + path);
      const text = await reply.text();
      assert.match(text, /Open the whole address that `nearfield map`/);
      assert.ok(!JSON.stringify([text, ...reply.headers]).includes(secret));
    }
  }
  assert.equal((await fetch(map.url.slice(0, -1))).url, map.url);
});

it("keeps it where only the user can read, and maps that start at once agree", async (test) => {
  const { another, folder, file } = await setUp(test);
  const maps = await Promise.all(Array.from({ length: 8 }, () => another()));
  for (const map of maps) assert.equal(`${secretOf(map)}\n`, readFileSync(file, "utf8"));
  assert.deepEqual([modeOf(folder), modeOf(file)], [0o700, 0o600]);
  assert.deepEqual(readdirSync(folder), ["map-secret"]);

  const home = scratchFolder(test);
  const other = secretOf(await another({ XDG_STATE_HOME: "", HOME: home }));
  assert.equal(`${other}\n`, readFileSync(`${home}/.local/state/nearfield/map-secret`, "utf8"));
  assert.notEqual(other, secretOf(maps[0]));
});

it("replaces one that is damaged, or that others could have read", async (test) => {
  const { another, folder, file } = await setUp(test);
  const seen = new Set([secretOf(await another())]);
  for (const spoil of [
    () => writeFileSync(file, ""),
    () => writeFileSync(file, "abc\n"),
    () => [folder, file].forEach((path) => chmodSync(path, 0o755)),
  ]) {
    spoil();
    seen.add(secretOf(await another()));
    assert.deepEqual([modeOf(folder), modeOf(file)], [0o700, 0o600]);
  }
  assert.equal(seen.size, 4);
});

it("has one for this run alone if there is nowhere to keep it", async (test) => {
  const { another, folder } = await setUp(test);
  writeFileSync(folder, "");
  const [first, second] = [await another(), await another()];
  assert.notEqual(secretOf(first), secretOf(second));
  assert.equal((await fetch(`${first.url}api/worlds`)).status, 200);
  await eventually(() => assert.match(first.err, /only until the map stops.*Not a directory/));
});

// Whom `nearfield map` answers, what it refuses, and where it listens.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { test as it } from "node:test";
import { eventually, pathOf, start, startMap, startServer } from "./programs.js";

const portOf = (map) => Number(new URL(map.url).port);
const lineFor = (map, method, target) =>
  `${method} ${new URL(map.url).pathname}${target.slice(1)} HTTP/1.1`;

/** Sends exactly these lines, and returns all that comes back. */
async function send(map, ...lines) {
  const socket = connect(portOf(map), "127.0.0.1");
  let reply = "";
  socket.on("data", (text) => reply += text);
  // A reset follows the reply to a request whose body was not read.
  socket.on("error", () => {});
  socket.write([...lines, "", ""].join("\r\n"));
  await new Promise((resolve) => socket.on("close", resolve));
  return reply;
}

async function setUp(test) {
  const server = await startServer(test);
  server.fill("arena", "x,y", ["1,1"]);
  const map = await startMap(test, server);
  const host = `Host: ${new URL(map.url).host}`;
  const status = async (target, ...headers) =>
    Number((await send(map, lineFor(map, "GET", target), ...headers)).split(" ")[1]);
  return { server, map, host, status };
}

it("answers only to loopback names", async (test) => {
  const { host, status } = await setUp(test);
  for (const target of ["/", "/main.js", "/api/worlds"]) {
    for (const good of [host, "Host: localhost:9000", "Host: LOCALHOST", "Host: [::1]:80"]) {
      assert.equal(await status(target, good), 200, good);
    }
    for (const name of ["other.test", "localhost.other.test:80", "127.0.0.1.other.test", "",
      "localhost:80@other.test", "127.0.0.12"]) {
      assert.equal(await status(target, `Host: ${name}`), 403, name);
    }
    assert.equal(await status(target), 403);
    assert.equal(await status(target, host, "Host: other.test"), 403);
  }
});

it("answers only its own page", async (test) => {
  const { map, host, status } = await setUp(test);
  const { origin } = new URL(map.url);
  assert.equal(await status("/api/worlds", host, `Origin: ${origin}`), 200);
  for (const other of ["http://other.test", "null", "http://127.0.0.1:1", `${origin}.other.test`]) {
    assert.equal(await status("/api/worlds", host, `Origin: ${other}`), 403, other);
  }
  for (const site of ["cross-site", "same-site"]) {
    assert.equal(await status("/api/worlds", host, `Sec-Fetch-Site: ${site}`), 403);
    assert.equal(await status("/", host, `Sec-Fetch-Site: ${site}`), 200);
  }
});

it("sends its policy with every reply", async (test) => {
  const { map, host } = await setUp(test);
  for (const target of ["/", "/icon.svg", "/api/worlds", "/absent"]) {
    const reply = await send(map, lineFor(map, "GET", target), host);
    assert.match(reply, /^Content-Security-Policy: default-src 'none'; script-src 'self';/m);
    assert.match(reply, /^X-Content-Type-Options: nosniff/m);
    assert.match(reply, /^Referrer-Policy: no-referrer/m);
    assert.doesNotMatch(reply, /unsafe-|Access-Control-Allow/);
  }
});

it("is read-only, and never takes a body for a request", async (test) => {
  const { map, host } = await setUp(test);
  for (const method of ["POST", "PUT", "DELETE", "PATCH", "OPTIONS"]) {
    assert.match(await send(map, lineFor(map, method, "/api/worlds"), host), /^HTTP\/1.1 405/);
  }
  const body = `${lineFor(map, "GET", "/api/worlds")}\r\n${host}`;
  assert.match(await send(map, body), /arena/);
  const length = `Content-Length: ${body.length + 4}`;
  const reply = await send(map, lineFor(map, "POST", "/"), "Host: other.test", length, "", body);
  assert.doesNotMatch(reply, /arena/);
});

it("refuses bad questions and goes on", async (test) => {
  const { host, status } = await setUp(test);
  const frame = "/api/frame?world=arena&crowd=1";
  for (const bad of ["", "&box=0,0,9,9&grid=0,1", "&box=0,0,9,9&grid=1e9,1e9",
    "&box=0,0,0,9&grid=1,1", "&box=nan,0,9,9&grid=1,1", "&box=-1e308,0,1e308,9&grid=1,1"]) {
    assert.equal(await status(frame + bad, host), 400, bad);
  }
  for (const bad of ["", "--circle=0,0,-1", "--circle=0", "--help=1", "--version=", "--token=x"]) {
    assert.equal(await status(`/api/query?world=arena&${bad}`, host), 400, bad);
  }
  for (const bad of ["frame=-1", "frame=1", "ago=x"]) {
    assert.equal(await status(`/api/pause?world=arena&box=0,0,9,9&${bad}`, host), 400, bad);
  }
  assert.equal(await status("/api/world?world=%ff", host), 400);
  for (const absent of ["/api/world?world=absent", "/api/drop?world=arena", "/../api.cc"]) {
    assert.equal(await status(absent, host), 404, absent);
  }
  assert.equal(await status(`${frame}&box=0,0,9,9&grid=1,1`, host), 200);
});

it("takes a still and a query's answer from one tick, however fast ticks come", async (test) => {
  const server = await startServer(test);
  const map = await startMap(test, server);
  start(test, pathOf("nearfield-bugs"), [
    "--server", server.address, "--world", "bugs", "--worker", 0, "--workers", 1,
    "--bugs", 200, "--ticks", 1e9,
  ]);
  const get = (question) => fetch(`${map.url}api/${question}&world=bugs&box=0,0,90,90`);
  await eventually(async () => assert.ok((await (await get("world?")).json()).stepping.tick > 1));
  let name = "";
  for (let i = 0; i < 30; i++) {
    const still = await (await get(`pause?--box=0,0,90,90&replaces=${name}`)).json();
    assert.equal((await get(`entity?id=1&still=${name || "unknown"}`)).status, 410);
    name = still.name;
    const density = await get(`frame?still=${name}&grid=1,1&crowd=0`);
    const frame = Buffer.from(await density.arrayBuffer());
    assert.equal(frame.readUInt32LE(frame.indexOf("\n") + 1), still.matches.count);
  }
});

it("copies only what is in view of a world that is too large to copy", async (test) => {
  const { server, map } = await setUp(test);
  server.fill("large", "id,x,y", Array.from({ length: 400_001 }, (_, id) => `${id},${id},0`));
  const get = async (question) => (await fetch(`${map.url}api/${question}&world=large`)).json();
  const { name, entities, isWhole } = await get("pause?box=0,-1,9,1");
  assert.deepEqual([entities, isWhole], [400_001, false]);
  assert.deepEqual((await get(`extent?still=${name}`)).all, [[0, 9], [0, 0]]);
});

it("answers while several browsers hold idle connections", async (test) => {
  const { map, host, status } = await setUp(test);
  const idle = Array.from({ length: 24 }, () => connect(portOf(map), "127.0.0.1").resume());
  test.after(() => idle.forEach((socket) => socket.destroy()));
  await Promise.all(idle.map((socket) => once(socket, "connect")));
  assert.equal(await status("/", host), 200);
  assert.ok(idle.every((socket) => socket.readable), "it waited for them to time out");
});

it("moves off its usual port if that is taken, but not off one asked for", async (test) => {
  const server = await startServer(test);
  const words = ["--server", server.address, "map"];
  const another = () => start(test, pathOf("nearfield"), words, {}).printed(/:(\d+)\//);
  const [first, second] = [await another(), await another()];
  assert.notEqual(second, first);

  const third = start(test, pathOf("nearfield"), [...words, "--port", second]);
  assert.equal(await third.ended, 1);
  assert.match(third.err, /Address already in use; choose another --port/);
  assert.equal(await start(test, pathOf("nearfield"), [...words, "--port", 65536]).ended, 2);
});

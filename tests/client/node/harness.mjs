// Real servers on free loopback ports, which end with the test that started them.
//
//   test("...", async (t) => { const { world } = await served(t); ... });
//
// CTest names the server's program in SERVER_PROGRAM.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createConnection, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client, NearfieldError } from "../../../client/node/dist/index.js";

export * from "../../../client/node/dist/index.js";

/** From this folder, programs can import the package by its name. */
export const PACKAGE = fileURLToPath(new URL("../../../client/node/", import.meta.url));
export const ORIGIN = { x: 0, y: 0 };
export const EVERYWHERE = { ...ORIGIN, radius: Infinity };

/** Only a test that fails waits this long. */
const PATIENCE_MS = 60_000;

for (const name of Object.keys(process.env)) {
  if (/^NEARFIELD_|_proxy$/i.test(name)) delete process.env[name];
}

export async function waitUntil(condition) {
  for (const deadline = Date.now() + PATIENCE_MS; !await condition(); await sleep(5)) {
    assert(Date.now() < deadline, `gave up waiting for ${condition}`);
  }
}

export async function startServer(t, ...flags) {
  const folder = mkdtempSync(join(tmpdir(), "nearfield-"));
  const file = join(folder, "address");
  const child = spawn(
    process.env.SERVER_PROGRAM,
    ["--listen", "127.0.0.1:0", "--address-file", file, "--in-memory", ...flags],
    { stdio: "ignore" });
  const exited = once(child, "exit");
  t.after(() => (child.kill("SIGKILL"), exited));
  await waitUntil(() => existsSync(file) && readFileSync(file, "utf8").endsWith("\n"));
  const address = readFileSync(file, "utf8").trim();
  rmSync(folder, { recursive: true });

  // The signal takes a moment to stop every thread, in which the server could still answer.
  const freeze = () => {
    child.kill("SIGSTOP");
    return waitUntil(() => /\) T /.test(readFileSync(`/proc/${child.pid}/stat`, "utf8")));
  };
  return { address, freeze, thaw: () => child.kill("SIGCONT") };
}

/** One that refuses connections. It is the near end of one, so no server can be given its port. */
export async function deadAddress(t) {
  const host = "127.0.0.1";
  const listener = createServer().listen(0, host);
  await once(listener, "listening");
  const near = createConnection({ host, port: listener.address().port, localAddress: host });
  const [[far]] = await Promise.all([once(listener, "connection"), once(near, "connect")]);
  listener.close();
  t.after(() => [near, far].forEach((end) => end.destroy()));
  return `${host}:${near.localPort}`;
}

export function connect(t, address, options) {
  const client = new Client(address, options);
  // With no time to close in, its writers are cancelled.
  t.after(() => client.close({ timeoutMs: 0 }).catch(() => undefined));
  return client;
}

/** A new world on a new server. */
export async function served(t, settings, options) {
  const server = await startServer(t);
  const client = connect(t, server.address, options);
  return { server, client, world: await client.createWorld("arena", settings) };
}

/** For assert.throws and assert.rejects. */
export function failure(code, pattern = /./) {
  return (error) => {
    assert(error instanceof NearfieldError, error);
    assert.equal(error.code, code, error);
    assert.match(error.message, pattern);
    return true;
  };
}

/** Runs Node to its end. `status` is null if it had to be killed. */
export function runNode(...words) {
  return new Promise((resolve) => {
    const options = { cwd: PACKAGE, timeout: PATIENCE_MS };
    execFile(process.execPath, words, options, (error, out, err) => {
      resolve({ status: error === null ? 0 : error.code, out, err });
    });
  });
}

/** Entities 0 to count - 1, each at (id, -id). */
export function diagonal(count) {
  const x = Float64Array.from({ length: count }, (_, id) => id);
  return { ids: Uint32Array.from(x), x, y: x.map((value) => -value) };
}

// Real processes for the map's tests. CTest names the folder of the programs in PROGRAMS.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** Milliseconds. Only a test that fails waits this long. */
export const PATIENCE = Number(process.env.TEST_PATIENCE ?? 60_000);

export const pathOf = (program) =>
  join(process.env.PROGRAMS ?? new URL("../../../build/bin", import.meta.url).pathname, program);

const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("NEARFIELD_")));
// Maps keep their secret here, and not in the user's home.
inherited.XDG_STATE_HOME = mkdtempSync(join(tmpdir(), "nearfield-state-"));
process.on("exit", () => rmSync(inherited.XDG_STATE_HOME, { recursive: true, force: true }));

/** Tries `check` until it stops throwing, and returns what it then gives. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(25);
    }
  }
}

/** Runs a command that the page gave, as it would be if it were pasted into another terminal. */
export const shell = (command, variables = {}) => execFileSync("sh", ["-c", command], {
  env: { ...inherited, PATH: `${pathOf("")}:${inherited.PATH}`, ...variables },
  cwd: inherited.XDG_STATE_HOME,
  encoding: "utf8",
  stdio: "pipe",
});

export function scratchFolder(test) {
  const folder = mkdtempSync(join(tmpdir(), "nearfield-map-"));
  test.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/**
 * For a program that is stopped and started again. It is below the ports that the kernel hands out,
 * so nothing else takes it in between.
 */
export function freePort() {
  return eventually(async () => {
    const port = 20_000 + Math.floor(12_000 * Math.random());
    const listener = createServer().listen(port, "127.0.0.1");
    await once(listener, "listening");
    await once(listener.close(), "close");
    return port;
  });
}

/** The flags of a server that wants TLS both ways and a token, and those of its clients. */
export function makeCredentials(test) {
  const folder = scratchFolder(test);
  const [tokens, cert, key] = ["tokens", "it's a cert", "key"].map((name) => join(folder, name));
  const token = "s3cret-0123456789";
  writeFileSync(tokens, `${token} admin *\n`);
  execFileSync("openssl", [
    "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-out", cert,
    "-keyout", key, "-subj", "/CN=server.test", "-addext", "subjectAltName=DNS:server.test",
  ], { stdio: "pipe" });
  return {
    token,
    serverFlags: [
      "--tokens", tokens, "--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert,
    ],
    tlsFlags: [
      "--tls-ca", relative(".", cert), "--tls-server-name", "server.test",
      "--tls-client-cert", cert, "--tls-client-key", key,
    ],
  };
}

/** Starts a program, which is killed when `test` ends. */
export function start(test, path, words, variables = { NEARFIELD_MAP_PORT: "0" }) {
  const child = spawn(path, words.map(String), { env: { ...inherited, ...variables } });
  const program = {
    out: "",
    err: "",
    pid: child.pid,
    ended: once(child, "close").then(([code]) => code),
    /** The first group of `pattern`, once the output has it. */
    printed: (pattern) => eventually(() => {
      const match = pattern.exec(program.out);
      if (!match) throw new Error(`no ${pattern} in: ${program.out}${program.err}`);
      return match[1];
    }),
    kill() {
      child.kill("SIGKILL");
      return program.ended;
    },
  };
  child.stdout.on("data", (text) => program.out += text);
  child.stderr.on("data", (text) => program.err += text);
  test.after(program.kill);
  return program;
}

export async function startServer(test, flags = ["--in-memory"], listen = "127.0.0.1:0") {
  // Node's pipes are sockets, which cannot be opened by name.
  const file = join(scratchFolder(test), "address");
  const server = start(
    test, pathOf("nearfield-server"), ["--listen", listen, "--address-file", file, ...flags]);
  server.address = await eventually(() => /^(.+)\n/.exec(readFileSync(file, "utf8"))[1]);
  /** Runs `nearfield` against it. */
  server.run = (words, input) => execFileSync(
    pathOf("nearfield"), ["--server", server.address, ...words.map(String)],
    { env: inherited, input, encoding: "utf8", stdio: "pipe" });
  /** Imports rows of CSV. */
  server.fill = (world, header, rows) =>
    server.run(["import", world, "-"], [header, ...rows].join("\n"));
  return server;
}

export async function startMap(test, server, flags = [], variables = undefined) {
  const words = ["--server", server.address, "map", ...flags];
  const map = start(test, pathOf("nearfield"), words, variables);
  map.url = await map.printed(/^(http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/)\n$/);
  return map;
}

/** Numbers from 0 up to 1 that follow from the seed. */
export function randomNumbers(seed) {
  return () => (seed = seed * 48271 % 2147483647) / 2147483647;
}

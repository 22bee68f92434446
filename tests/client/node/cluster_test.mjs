// The calls that manage a cluster, on real etcd, PostgreSQL and nodes.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { connect, failure, served, waitUntil } from "./harness.mjs";

/** Returns the nodes' addresses. */
async function startCluster(t) {
  const script = fileURLToPath(new URL("../../support/local_cluster.py", import.meta.url));
  const child = spawn(
    "python3", [script, "--program", process.env.SERVER_PROGRAM, "--port", "0", "--nodes", "2"],
    { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  t.after(() => (child.kill(), exited));
  let printed = "";
  child.stdout.on("data", (text) => printed += text);
  const addresses = () => /NEARFIELD_SERVER=(.*)\n/.exec(printed)?.[1].split(",");
  await waitUntil(addresses);
  return addresses().sort();
}

test("worlds are moved, counted and spread", async (t) => {
  const [first, second] = await startCluster(t);
  const client = connect(t, [first, second]);
  const holds = (...counts) => waitUntil(async () =>
    String((await client.getCluster()).nodes.map((node) => node.worldCount)) === String(counts));
  await holds(0, 0);
  for (const name of ["a", "b", "c", "d"]) {
    const world = await client.createWorld(name);
    assert.equal(await client.moveWorld(name, second), second);
    assert.equal((await world.show()).node, second);
  }
  await holds(0, 4);
  assert.equal(await client.rebalance(), 2);
  await holds(2, 2);
  assert.deepEqual(await client.getCluster(), {
    nodes: [first, second].map(
      (address) => ({ address, worldCount: 2, draining: false, storeError: "" })),
    unplacedWorldCount: 0,
  });
  const { node } = await client.world("a").show();
  assert.equal(await client.moveWorld("a"), node === first ? second : first);
});

test("a single server says that it is in no cluster", async (t) => {
  const { client } = await served(t);
  await assert.rejects(client.getCluster(), failure("UNIMPLEMENTED", /cluster/));
});

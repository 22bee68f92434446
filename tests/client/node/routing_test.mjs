// Finding a world's holder when grpc-js reports a fault in its own words, or nodes misbehave. The
// holder is a real server, and the nodes that point to it are stand-ins.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { promisify } from "node:util";
import {
  Batch, connect, deadAddress, EVERYWHERE, failure, ORIGIN, PACKAGE, served, startServer, waitUntil,
} from "./harness.mjs";

const grpc = createRequire(PACKAGE)("@grpc/grpc-js");

/** Fails each call with UNAVAILABLE, naming its `holder` if it has one, or else sends `reply`. */
async function startNode(t, fields = {}) {
  const node = { ...fields, direct: [] };
  const server = new grpc.Server();
  const same = (bytes) => bytes;
  for (const name of ["GetWorld", "Update", "StreamUpdates", "StreamViews"]) {
    server.register(`/nearfield.v1.NearfieldService/${name}`, (call) => {
      node.direct.push(call.metadata.get("nearfield-direct").length > 0);
      if (node.reply) return call.write(node.reply);
      const metadata = new grpc.Metadata();
      if (node.holder) metadata.set("nearfield-holder", node.holder);
      return call.emit("error", { code: grpc.status.UNAVAILABLE, details: "not here", metadata });
    }, same, same, "bidi");
  }
  const bind = promisify(server.bindAsync.bind(server));
  node.address = `127.0.0.1:${await bind("127.0.0.1:0", grpc.ServerCredentials.createInsecure())}`;
  t.after(() => server.forceShutdown());
  return node;
}

test("calls, writers and views pass a dead node, and learn the holder once", async (t) => {
  const { server } = await served(t);
  const node = await startNode(t, { holder: server.address });
  const addresses = [await deadAddress(t), node.address];
  const fresh = () => connect(t, addresses).world("arena");

  const world = fresh();
  await world.update(new Batch().put(1, ORIGIN));
  await world.show();
  const writer = fresh().openWriter();
  writer.put(2, ORIGIN);
  await writer.flush();
  const views = fresh().openViews();
  views.put(1, { range: EVERYWHERE });
  assert.deepEqual([...(await views.wait()).events.entities.ids], [1n, 2n]);
  assert.deepEqual(node.direct, [true, true, true]);
});

test("a node that accepts a connection and says nothing is passed too", async (t) => {
  const { server } = await served(t);
  const frozen = await startServer(t);
  await frozen.freeze();
  const world = connect(t, `${frozen.address}, ${server.address}`).world("arena");
  assert.equal((await world.show()).name, "arena");
});

test("a call waits while a dead holder is named, and goes to the next", async (t) => {
  const { server } = await served(t);
  const node = await startNode(t, { holder: await deadAddress(t) });
  const shown = connect(t, node.address, { direct: true }).world("arena").show();
  await waitUntil(() => node.direct.length >= 3);
  node.holder = server.address;
  assert.equal((await shown).name, "arena");
});

test("nodes that name each other are asked less and less often, until the timeout", async (t) => {
  const first = await startNode(t);
  const second = await startNode(t, { holder: first.address });
  first.holder = second.address;
  const world = connect(t, [first.address, second.address]).world("arena");
  await assert.rejects(world.show({ timeoutMs: 500 }), failure("DEADLINE_EXCEEDED"));
  assert(first.direct.length + second.direct.length <= 9);
});

test("an update that may have been applied is not sent again", async (t) => {
  const { server, world } = await served(t);
  const node = await startNode(t);
  const through = connect(t, [node.address, server.address]).world("arena");
  await assert.rejects(
    through.update(new Batch().put(1, ORIGIN)), failure("UNAVAILABLE", /not here/));
  assert.equal((await world.show()).entityCount, 0);
  assert.equal((await through.show()).name, "arena");
});

test("with every node dead, a call fails without waiting for its timeout", async (t) => {
  const client = connect(t, [await deadAddress(t), await deadAddress(t)], { timeoutMs: Infinity });
  await assert.rejects(client.world("arena").show(), failure("UNAVAILABLE", /ECONNREFUSED/));
});

test("one address may be a load balancer's, so it is asked to forward", async (t) => {
  const node = await startNode(t);
  await assert.rejects(connect(t, node.address).world("arena").show(), failure("UNAVAILABLE"));
  assert.deepEqual(node.direct, [false]);
});

test("a message that cannot be parsed fails its call or stream, and not the process", async (t) => {
  const node = await startNode(t, { reply: Buffer.from([0x0a, 0x7f, 0x01]) });
  const world = connect(t, node.address).world("arena");
  const garbled = failure("INTERNAL", /cannot be parsed/);
  await assert.rejects(world.show(), garbled);
  await assert.rejects(world.openWriter().flush(), garbled);
  await assert.rejects(world.openViews().wait(), garbled);
});

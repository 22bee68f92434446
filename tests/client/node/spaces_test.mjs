// Positions as objects, whose z counts only in a volume, and the new columns as typed arrays.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Batch, connect, failure, ORIGIN, served, startServer } from "./harness.mjs";

const POSITION = { columns: { position: true }, order: "id" };
const BOX = { minX: 1, minY: 2, maxX: 4, maxY: 5 };

const plain = (table) => JSON.parse(JSON.stringify(table));

/** Each way for changes to reach a world: the four of them differ in when its space is known. */
function waysInto(client, world) {
  const handles = [world, client.world(world.name)];
  return handles.flatMap((handle) => [
    async (fill) => {
      const batch = new Batch();
      fill(batch);
      await handle.update(batch);
    },
    async (fill) => {
      const writer = handle.openWriter();
      fill(writer);
      await writer.close();
    },
  ]);
}

for (const space of ["plane", "earth"]) {
  test(`a position's z and radius are ignored in the space "${space}"`, async (t) => {
    const { client, world } = await served(t, { space });
    const extras = [{ z: 3 }, {}, { z: NaN }, { z: "top" }, { z: null, radius: 7 }];
    for (const apply of waysInto(client, world)) {
      await world.clear();
      await apply((changes) => {
        // More than a batch may have groups.
        for (let id = 0; id < 30_000; id++) changes.put(id % 5, { x: 1, y: 2, ...extras[id % 5] });
        changes.put(5, { ...BOX, minZ: 9, maxZ: 1 });
      });
      assert.deepEqual(plain(await world.scan(POSITION)), [
        ...extras.map((_, id) => ({ id: String(id), x: 1, y: 2 })), { id: "5", ...BOX },
      ]);
    }
  });
}

test("in a volume it counts, and a position without one is refused", async (t) => {
  const { client, world } = await served(t, { space: "volume" });
  const box = { ...BOX, minZ: 3, maxZ: 6 };
  for (const apply of waysInto(client, world)) {
    await world.clear();
    await apply((changes) => {
      changes.put(1, { x: 1, y: 2, z: 3, radius: 7 });
      changes.put(2, box);
      changes.put(3, { x: 4, y: 5, z: 6 });
      changes.put({ ids: [4], x: [7], y: [8], z: [9] });
    });
    const rows = [
      { id: "1", x: 1, y: 2, z: 3 }, { id: "2", ...box },
      { id: "3", x: 4, y: 5, z: 6 }, { id: "4", x: 7, y: 8, z: 9 },
    ];
    assert.deepEqual(plain(await world.scan(POSITION)), rows);
    for (const position of [ORIGIN, BOX]) {
      await assert.rejects(apply((changes) => changes.put(1, position)),
        failure("INVALID_ARGUMENT", /is a volume, but got no z/));
    }
    await assert.rejects(apply((changes) => {
      changes.put(1, { x: 1, y: 2, z: 3 });
      changes.put(3, ORIGIN);
    }), failure("INVALID_ARGUMENT", /no z|z is NaN/));
    assert.deepEqual(plain(await world.scan(POSITION)), rows);
  }
});

test("one batch suits a plane and a volume, even under one name in turn", async (t) => {
  const { client, world } = await served(t);
  const batch = new Batch().put(1, { x: 1, y: 2, z: 3 });
  const handle = client.world(world.name);
  await handle.update(batch);
  assert.deepEqual(plain(await handle.scan(POSITION)), [{ id: "1", x: 1, y: 2 }]);
  await world.drop();
  await client.createWorld(world.name, { space: "volume" });
  await handle.update(batch);
  assert.deepEqual(plain(await handle.scan(POSITION)), [{ id: "1", x: 1, y: 2, z: 3 }]);
});

test("a writer learns its space and the server's limits together, and at its close", async (t) => {
  const server = await startServer(t, "--max-request-size", "4096");
  await connect(t, server.address).createWorld("sky", { space: "volume" });
  const client = connect(t, server.address);
  const writer = client.world("sky").openWriter();
  const zeros = new Float64Array(1000);
  await writer.awaitOpen();
  writer.put({ ids: zeros.map((_, id) => id), x: zeros, y: zeros, z: zeros });
  writer.endBatch();
  for (let id = 1000; id < 2000; id++) writer.put(id, { x: 0, y: 0, z: id });
  await client.close();
  const { z } = await connect(t, server.address).world("sky").scan(POSITION);
  assert.deepEqual([...z], Array.from({ length: 2000 }, (_, id) => id < 1000 ? 0 : id));
});

test("a writer that does not yet know its world leaves out only what is bad there", async (t) => {
  const { client, world } = await served(t, { space: "earth" });
  const box = { minX: 170, minY: 0, maxX: -170, maxY: 1 };
  const fill = (name) => {
    const writer = client.world(name).openWriter();
    writer.put(1, box);
    writer.put({ ids: [2, 3, 4], x: [0, 0, 0], y: [0, 91, 1] });
    writer.put("bob", ORIGIN);
    writer.put(5, ORIGIN, { fields: { hp: 1 } });
    return writer;
  };
  const writer = fill(world.name);
  await assert.rejects(
    writer.flush(), failure("INVALID_ARGUMENT", /entity 3 was left out: .*latitude.* 3 bad rows/));
  writer.put(6, ORIGIN);
  await writer.close();
  const found = await world.scan(POSITION);
  assert.deepEqual([...found.ids], [1n, 2n, 4n, 6n]);
  assert.deepEqual(found.at(0).box, box);

  const plane = await client.createWorld("plane");
  await assert.rejects(
    fill("plane").close(), failure("INVALID_ARGUMENT", /entity 1 was left out: maxX is -170/));
  assert.deepEqual([...(await plane.scan(POSITION)).ids], [2n, 3n, 4n]);
});

test("a writer from a bare handle knows its world once it has opened", async (t) => {
  const { client, world } = await served(t, { space: "earth" });
  const writer = client.world(world.name).openWriter();
  await writer.awaitOpen();
  const box = { minX: 170, minY: 0, maxX: -170, maxY: 1 };
  writer.put(1, box);
  for (const [put, cause] of [
    [() => writer.put(2, { x: 0, y: 91 }), /latitude/],
    [() => writer.put("bob", ORIGIN), /integer ids/],
    [() => writer.put(2, ORIGIN, { fields: { hp: 1 } }), /no field "hp"/],
    [() => writer.put({ ids: [2], x: [0], y: [0], z: [0] }), /but got z/],
  ]) assert.throws(put, failure("INVALID_ARGUMENT", cause));
  await writer.close();
  assert.deepEqual(plain(await world.scan(POSITION)), [{ id: "1", ...box }]);
});

test("an answer's columns go back into a put, even if it has no rows", async (t) => {
  const settings = { space: "volume", fields: ["hp", "__proto__"] };
  const { client, world } = await served(t, settings);
  const copy = await client.createWorld("copy", settings);
  const empty = await world.scan();
  assert.deepEqual(Object.keys(empty.fields), settings.fields);
  const named = await client.world(world.name).scan({ columns: { fields: ["hp"] } });
  assert.equal(named.fields.hp.length, 0);

  await world.update(new Batch()
    .put(1, { x: 1, y: 2, z: 3 }, { radius: 4, fields: { hp: 5, ["__proto__"]: 6 } })
    .put(2, { ...BOX, minZ: 0, maxZ: 1 }, { lifetimeSeconds: 600 }));
  const full = await world.scan({ order: "id" });
  for (const { ids, x, y, z, maxX, maxY, maxZ, radius, lifetimeSeconds, fields } of [empty, full]) {
    await copy.update(
      new Batch().put({ ids, x, y, z, maxX, maxY, maxZ, radius, lifetimeSeconds, fields }));
  }
  const blank = { tags: "0", data: "", ttlSeconds: 0 };
  assert.deepEqual(plain(await copy.scan({ order: "id" })), [
    { id: "1", x: 1, y: 2, z: 3, radius: 4, ...blank, fields: { hp: 5, ["__proto__"]: 6 } },
    {
      id: "2", ...BOX, minZ: 0, maxZ: 1, ...blank, lifetimeSeconds: 600,
      fields: { hp: 0, ["__proto__"]: 0 },
    },
  ]);
});

test("each query of a batch may leave out an id of its own", async (t) => {
  const { world } = await served(t);
  await world.update(new Batch().put({ ids: [1, 2, 3], x: [0, 1, 3], y: [0, 0, 0] }));
  const answers = await world.queryBatch(
    { x: [0, 1, 3], y: [0, 0, 0], k: 1 }, { excluded: [1, 2, 3], excludedCounts: 1 });
  assert.deepEqual([...answers.entities.ids], [2n, 1n, 2n]);
});

test("wrong types and shapes are refused by name", async (t) => {
  const { client, world } = await served(t, { fields: ["hp"] });
  const near = { x: [0, 1], y: [0, 0], radius: 1 };
  for (const [call, pattern] of [
    [() => client.createWorld("w", { space: "3d" }), /space is "3d"/],
    [() => client.createWorld("w", { fields: "hp" }), /fields is "hp"/],
    [() => client.createWorld("w", { wrapAxes: ["x"] }), /wrapAxes is/],
    [() => client.createWorld("w", { bounds: { ...BOX, minZ: 0 } }), /bounds.maxZ is undefined/],
    [() => new Batch().put(1, ORIGIN, { fields: new Map([["hp", 1]]) }), /plain object/],
    [() => new Batch().put(1, ORIGIN, { fields: { hp: "1" } }), /field "hp" is "1"/],
    [() => new Batch().move({ ids: [1], fields: { hp: [1, 2] } }), /field "hp" has 2 values/],
    [() => world.scan({ columns: { fields: "hp" } }), /columns.fields is "hp"/],
    [() => world.scan({ where: { hp: [0, 1] } }), /where.hp is .* an object/],
    [() => world.scan({ where: { hp: { least: 1 } } }), /no "least" in where.hp/],
    [() => world.scan({ where: { hp: { min: [1] } } }), /min of field "hp" is/],
    [() => world.queryBatch(near, { where: { hp: { max: [1, 2, 3] } } }), /3 values for 2/],
    [() => world.queryBatch(near, { excluded: 7 }), /excluded: it is 7/],
    [() => world.queryBatch(near, { excluded: [7], excludedCounts: 1 }), /adds up to 2/],
    [() => world.queryBatch([{ ...ORIGIN, k: 1 }, { ...ORIGIN, z: 1, k: 1 }]), /row 0: z is/],
  ]) {
    await assert.rejects(async () => call(), failure("INVALID_ARGUMENT", pattern));
  }
});

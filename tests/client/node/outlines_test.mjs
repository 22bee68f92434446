// The forms that polygons take in JavaScript, and what only its ranges and tables have.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Batch, failure, NearfieldError, Outline, served } from "./harness.mjs";

const RING = [[0, 0], [4, 0], [0, 3], [0, 0]];
const GEOJSON = { type: "Polygon", coordinates: [RING] };

test("every form gives the same outline", () => {
  for (const form of [
    RING, RING.slice(0, 3), [RING], [[RING]], RING.map((point) => Float32Array.from(point)),
    GEOJSON, { type: "Feature", geometry: GEOJSON }, Outline.from(RING),
    { type: "MultiPolygon", coordinates: [[RING.map((point) => [...point, 7])]] },
    "polygon((0 0,4. 0,.0 +30e-1))", "POLYGON Z ((0 0 1, 4 0 1, 0 3 1))\n",
    "MULTIPOLYGON ZM (((0 0 1 2, 4 0 1 2, 0 3 1 2, 0 0 1 2)))",
  ]) {
    assert.deepEqual(Outline.from(form).toJSON(), GEOJSON);
  }
});

test("what is no polygon is named", () => {
  for (const [form, pattern] of [
    [[], /no parts/], [[[RING], []], /part 1 has no rings/], [null, /must be WKT/],
    [[RING, []], /ring 1: it has 0 points/], [[[0, 4, 0], [0, 0, 3]], /an x and a y/],
    [[[0, 0], [1], [2, 2]], /point 1: y is undefined/], [{ type: "Point" }, /"Point"/],
    [{ type: "Polygon" }, /coordinates/], ["POLYGON EMPTY", /EMPTY/],
    ["POLYGON ((0 0, 1 NaN, 2 2))", /point 1: y is NaN/],
    ["POLYGON ((0 0, -inf 1, 2 2))", /x is -Infinity/],
    ["POLYGON ((0 0 1 1, 2 2, 3 0))", /character 13/],
  ]) {
    assert.throws(() => Outline.from(form), failure("INVALID_ARGUMENT", pattern));
  }
});

test("mangled WKT is refused, or read as JSON would read it", () => {
  let seed = 16;
  const below = (limit) => (seed = seed * 48271 % 0x7fff_ffff) % limit;
  const pieces = [..."(), -.e19\0٣", "", "(".repeat(999)];
  let taken = 0;
  for (let round = 0; round < 5000; round++) {
    let text = "MULTIPOLYGON (((0 0, 14 0, 0 -3.5, 0 0), (1 1, 2 1, 1 2)), ((7 7, 8 7, 7 8, 6 9)))";
    for (let cuts = below(3); cuts >= 0; cuts--) {
      const at = below(text.length);
      text = text.slice(0, at) + pieces[below(pieces.length)] + text.slice(at + below(3));
    }
    let parts;
    try {
      ({ parts } = Outline.from(text));
    } catch (error) {
      assert(error instanceof NearfieldError, error);
      continue;
    }
    taken++;
    const json = text.replace("MULTIPOLYGON", "")
      .replace(/([^\s(),]+) +([^\s(),]+)/g, (_, x, y) => `[${Number(x)}, ${Number(y)}]`)
      .replaceAll("(", "[").replaceAll(")", "]");
    const expected = JSON.parse(json).map((part) => part.map(
      (ring) => String(ring[0]) === String(ring.at(-1)) ? ring : [...ring, ring[0]]));
    assert.equal(JSON.stringify(parts), JSON.stringify(expected), text);
  }
  assert(taken > 200);
});

test("a position with an x is a point, and a writer takes the good rows of a call", async (t) => {
  const { world } = await served(t, {}, { limits: { maxRequestSize: 4096 } });
  const writer = world.openWriter();
  writer.put(0, { x: 1, y: 1, outline: "red" });
  writer.put(1, { outline: RING });
  writer.put({ ids: [2, 3], x: [5, 0], y: [5, 0], outlines: [undefined, GEOJSON] });
  const large = Array.from({ length: 300 }, (_, x) => [x, x % 2]);
  assert.throws(
    () => writer.put({ ids: [5, 4, 6, 7], outlines: [large, RING, "POINT", undefined] }),
    failure("INVALID_ARGUMENT", /row 0: .*max-request-size.*3 bad rows/));
  await writer.close();
  assert.deepEqual((await world.scan({ order: "id" })).outlines.map((each) => each?.toJSON()),
    [undefined, GEOJSON, undefined, GEOJSON, GEOJSON]);
});

test("one value stands for every query", async (t) => {
  const { world } = await served(t);
  await world.update(new Batch().put({ ids: [1, 2], x: [0, 1], y: [0, 1] }));
  for (const [ranges, counts] of [
    [{ polygon: GEOJSON, around: [1, 2] }, [1, 0]],
    [{ polygon: GEOJSON }, [2]],
    [{ around: [1, 1], endX: 2, endY: [0, 2] }, [0, 1]],
    [[{ around: 1, endX: 2, endY: 0 }, { around: 1, endX: 2, endY: 0, radius: 1 }], [0, 1]],
    [{ polygon: GEOJSON, around: [] }, []],
    [{ polygon: [] }, []],
    [{ x: 0, y: 0, endX: [], endY: [] }, []],
  ]) {
    assert.deepEqual([...(await world.queryBatch(ranges)).counts], counts);
  }
  await assert.rejects(world.query({ endX: 1, endY: 1 }), failure("INVALID_ARGUMENT", /one of/));
});

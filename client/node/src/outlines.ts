// Polygons, from whatever form the caller has them in, and to and from the wire.

import { invalid, malformed, NearfieldError } from "./errors.js";
import type * as v1 from "./generated/v1.js";
import { concat, startsOf } from "./typed_arrays.js";
import { isList, shown, toDouble, toList } from "./values.js";
import { partsInWkt } from "./wkt.js";

const MAX_POINTS = 200_000;
// The most that a count of parts, rings or points takes on the wire.
const COUNT_BYTES = 3;

/**
 * The most that the keys and lengths of a Polygons take.
 * @internal
 */
export const POLYGONS_OVERHEAD = 40;

/** Points, each an x and a y. */
export type Ring = readonly ArrayLike<number>[];

/** A Polygon, a MultiPolygon, or a Feature of one. */
export type GeoJson
  = | { readonly type: string; readonly coordinates: unknown }
    | { readonly type: string; readonly geometry: unknown };

/** WKT, GeoJSON, or arrays: a ring, a list of rings, or a list of those. */
export type OutlineInput
  = Outline | string | GeoJson | Ring | readonly Ring[] | readonly (readonly Ring[])[];

/**
 * A polygon, which has parts, each of an outer ring and then any holes. Calls and tables share it
 * rather than copy it, so its arrays are only for reading.
 *
 * @example
 * const zone = Outline.from("POLYGON ((0 0, 4 0, 0 3, 0 0))");
 */
export class Outline {
  private constructor(
    /** Per part, how many rings it has. */
    readonly ringCounts: Uint32Array,
    /** Per ring, how many points it has, with the one that closes it. */
    readonly pointCounts: Uint32Array,
    /** The points of all rings, end to end. */
    readonly x: Float64Array,
    readonly y: Float64Array,
  ) {}

  /** Closes the rings. Calls do this for you, but then read a polygon again each time. */
  static from(polygon: OutlineInput): Outline {
    if (polygon instanceof Outline) return polygon;
    const { parts, mayHaveZ } = partsOf(polygon);
    if (parts.length === 0) throw invalid("the polygon has no parts");
    const points: Points = { x: [], y: [] };
    const pointCounts: number[] = [];
    const ringCounts = Uint32Array.from(parts, (part, index) => {
      const rings = toList(part, `part ${index}`);
      if (rings.length === 0) throw invalid(`part ${index} has no rings`);
      for (const ring of Array.from(rings)) {
        try {
          pointCounts.push(addRing(toList(ring, "it"), mayHaveZ, points));
        } catch (error) {
          throw within(`ring ${pointCounts.length}`, error);
        }
      }
      return rings.length;
    });
    if (points.x.length > MAX_POINTS) {
      throw invalid(`the polygon has ${points.x.length} points, but may have at most `
        + `${MAX_POINTS}; simplify it, or split it`);
    }
    return new Outline(ringCounts, new Uint32Array(pointCounts), new Float64Array(points.x),
      new Float64Array(points.y));
  }

  /** @internal */
  static allIn(polygons: v1.Polygons | undefined): (Outline | undefined)[] {
    if (polygons === undefined) return [];
    const { partCounts, ringCounts, pointCounts, x, y } = polygons;
    const [parts, rings, points] = [partCounts, ringCounts, pointCounts].map(startsOf);
    if (parts.at(-1) !== ringCounts.length || rings.at(-1) !== pointCounts.length
      || points.at(-1) !== x.length || x.length !== y.length) {
      throw malformed("its polygons' counts do not add up");
    }
    return Array.from(partCounts, (count, row) => {
      if (count === 0) return undefined;
      const itsParts = [parts[row], parts[row + 1]];
      const itsRings = itsParts.map((part) => rings[part]);
      const itsPoints = itsRings.map((ring) => points[ring]);
      return new Outline(ringCounts.slice(...itsParts), pointCounts.slice(...itsRings),
        x.slice(...itsPoints), y.slice(...itsPoints));
    });
  }

  /** New arrays: per part, its rings. */
  get parts(): [x: number, y: number][][][] {
    let [ring, point] = [0, 0];
    return Array.from(this.ringCounts, (rings) => Array.from({ length: rings }, () => Array.from(
      { length: this.pointCounts[ring++] },
      (): [number, number] => [this.x[point], this.y[point++]])));
  }

  equals(other: Outline | undefined): boolean {
    return this === other || (["ringCounts", "pointCounts", "x", "y"] as const).every(
      (name) => this[name].length === other?.[name].length
        && this[name].every((value, at) => value === other[name][at]));
  }

  /** As GeoJSON. */
  toJSON(): { type: "Polygon"; coordinates: number[][][] }
    | { type: "MultiPolygon"; coordinates: number[][][][] } {
    const { parts } = this;
    return parts.length === 1
      ? { type: "Polygon", coordinates: parts[0] }
      : { type: "MultiPolygon", coordinates: parts };
  }
}

interface Points {
  x: number[];
  y: number[];
}

function within(place: string, error: unknown): unknown {
  return error instanceof NearfieldError ? invalid(`${place}: ${error.message}`) : error;
}

function partsOf(polygon: unknown): { parts: ArrayLike<unknown>; mayHaveZ: boolean } {
  if (typeof polygon === "string") return { parts: partsInWkt(polygon), mayHaveZ: false };
  if (isList(polygon)) {
    let depth = 0;
    for (let first: unknown = polygon; depth < 4 && isList(first); first = first[0]) {
      depth = first.length === 0 ? 4 : depth + 1;
    }
    const parts = depth === 4 ? polygon : depth === 3 ? [polygon] : [[polygon]];
    return { parts, mayHaveZ: false };
  }
  if (typeof polygon !== "object" || polygon === null) {
    throw invalid(`the polygon is ${shown(polygon)}, but must be WKT, GeoJSON or arrays of points`);
  }
  const given = polygon as Record<string, unknown>;
  const geometry = given.type === "Feature" ? given.geometry ?? given : given;
  const { type, coordinates } = geometry as Record<string, unknown>;
  if (type !== "Polygon" && type !== "MultiPolygon") {
    throw invalid(`the GeoJSON's type is ${shown(type)}, but must be Polygon or MultiPolygon, or `
      + "a Feature of one");
  }
  const listed = toList(coordinates, "coordinates");
  return { parts: type === "Polygon" ? [listed] : listed, mayHaveZ: true };
}

/** Returns how many points it has once it is closed. */
function addRing(ring: ArrayLike<unknown>, mayHaveZ: boolean, { x, y }: Points): number {
  const first = x.length;
  for (let index = 0; index < ring.length; index++) {
    const point = ring[index];
    try {
      if (!isList(point) || (point.length > 2 && !mayHaveZ)) {
        throw invalid(`it is ${shown(point)}, but must be an x and a y`);
      }
      x.push(toCoordinate(point[0], "x"));
      y.push(toCoordinate(point[1], "y"));
    } catch (error) {
      throw within(`point ${index}`, error);
    }
  }
  const closed = ring.length > 1 && x[first] === x.at(-1) && y[first] === y.at(-1);
  const count = ring.length - Number(closed);
  if (count < 3) {
    throw invalid(`it has ${count} ${count === 1 ? "point" : "points"}, but needs at least 3`);
  }
  x[first + count] = x[first];
  y[first + count] = y[first];
  return count + 1;
}

function toCoordinate(given: unknown, name: string): number {
  const value = toDouble(given, name);
  if (Math.abs(value) <= 1e15) return value;
  throw invalid(`${name} is ${value}${Number.isNaN(value) ? "" : ", beyond ±1e15"}`);
}

/**
 * The outline, or why there is none.
 * @internal
 */
export function outlineOrFault(polygon: unknown): Outline | string {
  try {
    return Outline.from(polygon as OutlineInput);
  } catch (error) {
    if (error instanceof NearfieldError) return error.message;
    throw error;
  }
}

/**
 * At least what a row takes in a Polygons.
 * @internal
 */
export function outlineBytes(outline: Outline | undefined): number {
  if (outline === undefined) return COUNT_BYTES;
  const { ringCounts, pointCounts, x } = outline;
  return 16 * x.length + COUNT_BYTES * (1 + ringCounts.length + pointCounts.length);
}

/** @internal */
export function encodePolygons(rows: readonly (Outline | undefined)[]): v1.Polygons {
  const outlines = rows.filter((row) => row !== undefined);
  return {
    partCounts: Uint32Array.from(rows, (row) => row?.ringCounts.length ?? 0),
    ringCounts: concat<Uint32Array>(Uint32Array, outlines.map(({ ringCounts }) => ringCounts)),
    pointCounts: concat<Uint32Array>(Uint32Array, outlines.map(({ pointCounts }) => pointCounts)),
    x: concat<Float64Array>(Float64Array, outlines.map(({ x }) => x)),
    y: concat<Float64Array>(Float64Array, outlines.map(({ y }) => y)),
  };
}

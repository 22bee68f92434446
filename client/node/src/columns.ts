// The numeric columns of entities. Checks, sizes, encoding, the joining of chunks and the members
// of views all loop over this table. Ids, data and owners are not in it, since their rows differ in
// length. Nor are fields, which each world names for itself.

import type { TypedArrayClass } from "./typed_arrays.js";

export type Numbers = Float64Array | BigUint64Array;

export interface NumericColumn {
  readonly name: "x" | "y" | "z" | "maxX" | "maxY" | "maxZ" | "radius" | "tags" | "ttlSeconds"
    | "lifetimeSeconds";
  readonly Type: TypedArrayClass<Numbers>;
  /** Coordinates are given together. Any other column is an attribute, and may be left out. */
  readonly holds: "coordinates" | "radii" | "seconds" | "bits";
  /** Of a coordinate. Only a volume has z. */
  readonly axis?: "x" | "y" | "z";
  /** Of a high corner: the place here of the low one, which stands in for it where no box is. */
  readonly low?: number;
  /** A table lacks it while it is 0 in every row. */
  readonly sparse?: boolean;
}

export const NUMERIC: readonly NumericColumn[] = [
  { name: "x", Type: Float64Array, holds: "coordinates", axis: "x" },
  { name: "y", Type: Float64Array, holds: "coordinates", axis: "y" },
  { name: "z", Type: Float64Array, holds: "coordinates", axis: "z" },
  { name: "maxX", Type: Float64Array, holds: "coordinates", axis: "x", low: 0 },
  { name: "maxY", Type: Float64Array, holds: "coordinates", axis: "y", low: 1 },
  { name: "maxZ", Type: Float64Array, holds: "coordinates", axis: "z", low: 2 },
  { name: "radius", Type: Float64Array, holds: "radii", sparse: true },
  { name: "tags", Type: BigUint64Array, holds: "bits" },
  { name: "ttlSeconds", Type: Float64Array, holds: "seconds" },
  { name: "lifetimeSeconds", Type: Float64Array, holds: "seconds", sparse: true },
];

/** The places of those that some code treats specially. */
export const [X, Y, Z, MAX_X, MAX_Y, MAX_Z, RADIUS] = NUMERIC.map((_, place) => place);

/** Those that `position` asks for. They come first, so their places are the same in both lists. */
export const POSITION = NUMERIC.slice(X, RADIUS + 1);

/** Whether a set of columns, which has a bit for each place, has this one. */
export function has(columns: number, place: number): boolean {
  return (columns >> place & 1) !== 0;
}

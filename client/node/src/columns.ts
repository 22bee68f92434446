// The numeric columns of entities. Checks, sizes, encoding and the joining of chunks all loop over
// this table. Ids and data are not in it, since their rows differ in length.

import type { TypedArrayClass } from "./typed_arrays.js";

export type Numbers = Float64Array | BigUint64Array;

export interface NumericColumn {
  readonly name: "x" | "y" | "maxX" | "maxY" | "tags" | "ttlSeconds";
  readonly Type: TypedArrayClass<Numbers>;
  /** Coordinates make up the position. Any other column is an attribute, and may be left out. */
  readonly holds: "coordinates" | "seconds" | "bits";
  /** Of a high corner: the place here of the low one, which stands in for it among points. */
  readonly low?: number;
}

export const NUMERIC: readonly NumericColumn[] = [
  { name: "x", Type: Float64Array, holds: "coordinates" },
  { name: "y", Type: Float64Array, holds: "coordinates" },
  { name: "maxX", Type: Float64Array, holds: "coordinates", low: 0 },
  { name: "maxY", Type: Float64Array, holds: "coordinates", low: 1 },
  { name: "tags", Type: BigUint64Array, holds: "bits" },
  { name: "ttlSeconds", Type: Float64Array, holds: "seconds" },
];

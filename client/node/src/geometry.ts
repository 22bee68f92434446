// Spaces, and the points, boxes and circles in them. A position may have other fields too, which
// are ignored, as its z is outside a volume. A range may not.

import type { OutlineInput } from "./outlines.js";

/** On the Earth, x is longitude and y latitude, in degrees, and distances are in metres. */
export type Space = "plane" | "volume" | "earth";

export interface Point {
  readonly x: number;
  readonly y: number;
  /** In a volume. */
  readonly z?: number;
}

/**
 * Axis-aligned, edges included. On the Earth, one whose `maxX` is under its `minX` crosses the
 * antimeridian.
 */
export interface Box {
  readonly minX: number;
  readonly minY: number;
  readonly maxX: number;
  readonly maxY: number;
  /** In a volume. */
  readonly minZ?: number;
  readonly maxZ?: number;
}

/** Edge included. In a volume it is a sphere. */
export interface Circle extends Point {
  readonly radius: number;
}

/** What `put` and `move` take. Outside a volume, a z may be of any type. */
export type Position = Point | Box | Omit<Point, "z"> | Omit<Box, "minZ" | "maxZ">
  | { readonly outline: OutlineInput };

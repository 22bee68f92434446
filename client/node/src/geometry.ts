// Points, boxes and circles in a world's plane. A position may have other fields too, which are
// ignored. A range may not.

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** Axis-aligned, edges included. */
export interface Box {
  readonly minX: number;
  readonly minY: number;
  readonly maxX: number;
  readonly maxY: number;
}

/** Edge included. */
export interface Circle extends Point {
  readonly radius: number;
}

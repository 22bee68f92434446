// How the flat picture stands to a world's space: which two axes it shows, and how deep it looks
// along the third. Axes are numbered 0 for x, 1 for y and 2 for z.

/** @import { WorldInfo } from "../data/api.js" */
/** @import { Box, Place, Span } from "./numbers.js" */

/** @type {Record<string, [across: number, up: number, depth: number]>} */
const VIEWS = { top: [0, 1, 2], front: [0, 2, 1], side: [1, 2, 0] };

export const AXIS_NAMES = "xyz";

export class Sight {
  /** @type {Pick<WorldInfo, "space" | "periods" | "bounds">} */
  world = { space: "plane", periods: [0, 0, 0] };
  /** Of a volume: "top", "front" or "side". */
  view = "top";
  /** @type {Span | null} The depths that are shown of a volume, if not all. */
  slab = null;

  get isEarth() {
    return this.world.space === "earth";
  }

  get isVolume() {
    return this.world.space === "volume";
  }

  get axes() {
    return VIEWS[this.isVolume ? this.view : "top"];
  }

  /** What tells `nearfield map` of it. */
  get parameters() {
    return this.isVolume ? { view: this.view, slab: this.slab?.join() ?? "" } : {};
  }

  /**
   * The bounds across (0) or up (1) the picture, if the world wraps that way.
   * @param {number} way
   */
  seams(way) {
    const axis = this.axes[way];
    return this.world.periods[axis] > 0 ? this.world.bounds?.[axis] ?? null : null;
  }

  /** @type {(coordinate: number, way: number) => number} The same place within the bounds. */
  wrapped(coordinate, way) {
    const [low, high] = this.seams(way) ?? [-Infinity, Infinity];
    if (coordinate >= low && coordinate < high) return coordinate;
    return coordinate - (high - low) * Math.floor((coordinate - low) / (high - low));
  }

  /** @type {(point: number[]) => Place} */
  placeOf(point) {
    return [point[this.axes[0]], point[this.axes[1]]];
  }

  /** @type {(place: Place, depth: number) => number[]} */
  pointOf(place, depth) {
    if (!this.isVolume) return place;
    const values = [...place, depth];
    return [0, 1, 2].map((axis) => values[this.axes.indexOf(axis)]);
  }

  /** @type {(spans: Span[]) => Box} */
  boxOf(spans) {
    const [[minX, maxX], [minY, maxY]] = [spans[this.axes[0]], spans[this.axes[1]]];
    // Only a box that crosses the antimeridian ends before it starts.
    return [minX, minY, maxX < minX ? maxX + 360 : maxX, maxY];
  }
}

// A query's range: made from places in the picture, and spelled as `nearfield query` takes it.

import { METRES_IN_DEGREE, metresBetween } from "./earth.js";
import { rounded } from "./numbers.js";

/** @import { Camera } from "./camera.js" */
/** @import { Place, Span } from "./numbers.js" */
/** @import { Sight } from "./sight.js" */

/**
 * @typedef {"box" | "circle" | "segment" | "cone" | "polygon"} Kind
 *
 * @typedef {object} Range It is never changed, so a new range is a new object.
 * @property {Kind} kind
 * @property {number[][]} points In the world's axes: a box's low and high corner, a center, a start
 *   and an end, an apex, or a polygon's corners. They go on past a seam or the antimeridian.
 * @property {number} [radius]
 * @property {number[]} [toward] Of a cone.
 * @property {number} [angle]
 * @property {Span} [heights] Of a polygon in a volume.
 * @property {number} [depthAxis] In a volume, the axis on which all its points are the same.
 */

/** With no width at all, a segment drawn by hand would never hit a point. */
const SEGMENT_PIXELS = 6;
const CONE_DEGREES = 60;

/** @type {(sight: Sight, kind: string) => boolean} */
export function canDraw({ isEarth, axes }, kind) {
  if (kind === "segment" || kind === "cone") return !isEarth;
  return kind !== "polygon" || axes[2] === 2;
}

/**
 * Moves all the places round by whole turns, until the westmost and lowest are within the bounds.
 * @type {(places: Place[], camera: Camera, leaders: Place[]) => Place[]}
 */
function withinBounds(places, camera, leaders) {
  const [shiftX, shiftY] = [0, 1].map((way) => {
    const least = Math.min(...leaders.map((place) => place[way]));
    return camera.sight.wrapped(least, way) - least;
  });
  return places.map(([x, y]) => [camera.round(x + shiftX), camera.round(y + shiftY)]);
}

/**
 * @param {Kind} kind
 * @param {Place[]} drawn A polygon's corners, or for the others where a drag began and ended.
 * @param {Camera} camera
 * @param {number} depth Where in a volume it lies, unless it is a kind that fills the slab.
 * @returns {Range | null} Null if all is in one place.
 */
export function rangeOf(kind, drawn, camera, depth) {
  const { sight } = camera;
  const fillsSlab = kind === "box" || kind === "polygon";
  const places = withinBounds(drawn, camera, fillsSlab ? drawn : drawn.slice(0, 1));
  const [from, to] = places;
  if (places.every((place) => `${place}` === `${from}`)) return null;
  const slab = sight.slab ?? [-Infinity, Infinity];
  if (kind === "polygon") return { kind, points: places, ...sight.isVolume && { heights: slab } };
  if (kind === "box") {
    const points = [Math.min, Math.max].map((pick, end) =>
      sight.pointOf([pick(from[0], to[0]), pick(from[1], to[1])], slab[end]));
    return { kind, points };
  }

  const [start, end] = places.map((place) => sight.pointOf(place, camera.round(depth)));
  const toward = end.map((value, axis) => camera.round(value - start[axis]));
  const radius = sight.isEarth
    ? rounded(metresBetween(from, to), camera.scale / METRES_IN_DEGREE)
    : camera.round(Math.hypot(...toward));
  const depthAxis = sight.isVolume ? sight.axes[2] : undefined;
  const round = { kind, points: [start], radius, depthAxis };
  if (kind === "circle") return round;
  if (kind === "cone") return { ...round, toward, angle: CONE_DEGREES };
  const width = Number((SEGMENT_PIXELS / camera.scale).toPrecision(1));
  return { ...round, points: [start, end], radius: width };
}

/** @type {(numbers: number[]) => string} */
const spelled = (numbers) => numbers.join().replaceAll("Infinity", "inf");

/** @type {(corners: number[][]) => number[]} One that crosses 180 ends west of its start. */
function earthBox([[west, south], [east, north]]) {
  if (east - west >= 360) return [-180, south, 180, north];
  return [west, south, east > 180 ? Number((east - 360).toFixed(12)) : east, north];
}

/** @type {(range: Range, sight: Sight) => Record<string, string>} */
export function flagsOf({ kind, points, radius = 0, toward = [], angle, heights }, sight) {
  const numbers = points.flat();
  switch (kind) {
    case "box":
      return { "--box": spelled(sight.isEarth ? earthBox(points) : numbers) };
    case "circle":
      return { "--circle": spelled([...numbers, radius]) };
    case "segment":
      return { "--segment": spelled(numbers), "--radius": `${radius}` };
    case "cone":
      return {
        "--cone": spelled([...numbers, radius]), "--toward": spelled(toward), "--angle": `${angle}`,
      };
    case "polygon": {
      const ring = [...points, points[0]].map((corner) => corner.join(" ")).join(", ");
      return { "--polygon": `POLYGON ((${ring}))`, ...heights && { "--z": spelled(heights) } };
    }
  }
}

// What balls, boxes and ranges look like in the picture, as rings of places.

import { DEGREE, easternEdge, METRES_IN_DEGREE } from "./earth.js";
import { clamp, LARGEST_COORDINATE } from "./numbers.js";

/** @import { Camera } from "./camera.js" */
/** @import { Box, Place } from "./numbers.js" */
/** @import { Range } from "./range.js" */

/**
 * @typedef {ArrayLike<number>} Ring The x and y of each corner in turn.
 *
 * @typedef {object} Shape
 * @property {Ring[]} rings
 * @property {Ring[]} [edges] What is stroked, if not the rings.
 * @property {boolean} [hasHoles] Where rings overlap, that is outside.
 */

/** @type {(pixels: number) => number} For half a circle of this radius to look round. */
const stepsFor = (pixels) => clamp(Math.ceil(3 * Math.sqrt(pixels)), 12, 2048);

/** @type {(places: Place[]) => Ring} A line with no inside. */
const thereAndBack = (places) => [...places, ...[...places].reverse()].flat();

/** @type {(at: Place, radius: number, heading: number, angle: number, scale: number) => Place[]} */
function arc([x, y], radius, heading, angle, scale) {
  const steps = 2 * stepsFor(radius * scale);
  return Array.from({ length: steps + 1 }, (_, step) => {
    const turn = heading + angle * (step / steps - 0.5);
    return [x + radius * Math.cos(turn), y + radius * Math.sin(turn)];
  });
}

/** @type {(places: Place[]) => Place[]} The least convex ring around them. */
function hullOf(places) {
  /** @param {Place[]} sorted */
  const half = (sorted) => {
    /** @type {Place[]} */
    const chain = [];
    for (const [x, y] of sorted) {
      while (chain.length > 1) {
        const [[ax, ay], [bx, by]] = chain.slice(-2);
        if ((bx - ax) * (y - ay) > (by - ay) * (x - ax)) break;
        chain.pop();
      }
      chain.push([x, y]);
    }
    return chain;
  };
  places.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [...half(places), ...half(places.reverse())];
}

/** @type {(box: Box) => Shape} */
export function boxShape(box) {
  const [minX, minY, maxX, maxY] = box
    .map((value) => clamp(value, -2 * LARGEST_COORDINATE, 2 * LARGEST_COORDINATE));
  return { rings: [[minX, minY, maxX, minY, maxX, maxY, minX, maxY]] };
}

/** @type {(center: Place, radius: number, camera: Camera) => Shape} */
export function circleShape([x, y], radius, { sight, scale }) {
  if (!sight.isEarth) return { rings: [arc([x, y], radius, 0, 2 * Math.PI, scale).flat()] };
  const degrees = radius / METRES_IN_DEGREE;
  const edge = easternEdge(y, radius, 4 * stepsFor(degrees * scale));
  // Round a pole the circle spans every longitude, and takes in the end of the map.
  /** @type {(pole: number) => Place[]} */
  const cap = (pole) => Math.abs(pole - y) < degrees ? [[180, pole]] : [];
  /** @type {(half: Place[], side: number) => Place[]} */
  const placed = (half, side) => half.map(([east, latitude]) => [x + side * east, latitude]);
  const half = [...cap(90), ...edge, ...cap(-90)];
  return {
    rings: [[...placed(half, 1), ...placed(half, -1).reverse()].flat()],
    edges: [1, -1].map((side) => thereAndBack(placed(edge, side))),
  };
}

/** @type {(range: Range, camera: Camera) => Place[]} */
function coneRing({ points: [apex], radius = 0, toward = [], angle = 0, depthAxis }, camera) {
  const { sight, scale } = camera;
  const [tip, [dx, dy]] = [sight.placeOf(apex), sight.placeOf(toward)];
  if (depthAxis === undefined || depthAxis === sight.axes[2]) {
    return [tip, ...arc(tip, radius, Math.atan2(dy, dx), angle * DEGREE, scale)];
  }
  // It was drawn in another view, so here it is tilted: this is the outline of its round end.
  const [first, second] = [0, 1, 2].filter((axis) => axis !== depthAxis);
  const heading = Math.atan2(toward[second], toward[first]);
  const end = Array.from({ length: 25 * 48 }, (_, i) => {
    const [off, round] = [i % 25 / 24 * angle * DEGREE / 2, Math.floor(i / 25) * Math.PI / 24];
    const [along, aside] = [Math.cos(off), Math.sin(off) * Math.cos(round)];
    const point = [...apex];
    point[first] += radius * (along * Math.cos(heading) - aside * Math.sin(heading));
    point[second] += radius * (along * Math.sin(heading) + aside * Math.cos(heading));
    point[depthAxis] += radius * Math.sin(off) * Math.sin(round);
    return sight.placeOf(point);
  });
  return hullOf([tip, ...end]);
}

/** @type {(range: Range, camera: Camera) => Shape} */
export function rangeShape(range, camera) {
  const { kind, points, radius = 0, heights } = range;
  const { sight, scale } = camera;
  const [from, to] = points.map((point) => sight.placeOf(point));
  if (kind === "box") return boxShape([...from, ...to]);
  if (kind === "circle") return circleShape(from, radius, camera);
  if (kind === "cone") return { rings: [coneRing(range, camera).flat()] };
  if (kind === "segment") {
    const heading = Math.atan2(to[1] - from[1], to[0] - from[0]);
    const ends = [to, from]
      .map((end, i) => arc(end, radius, heading + i * Math.PI, Math.PI, scale));
    return { rings: [ends.flat(2)] };
  }
  if (!heights || sight.axes[2] === 2) return { rings: [points.flat()], hasHoles: true };
  const across = points.map((corner) => corner[sight.axes[0]]);
  return boxShape([Math.min(...across), heights[0], Math.max(...across), heights[1]]);
}

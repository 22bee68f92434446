// The ground under the entities: the world's bounds and seams, and lines at round coordinates.

import { formatCoordinate, formatDegrees } from "../controls/text.js";
import { roundStep } from "../geometry/numbers.js";
import { cssOf, pixelOf } from "./raster.js";

/** @import { Camera } from "../geometry/camera.js" */
/** @import { Box } from "../geometry/numbers.js" */
/** @import { Raster } from "./raster.js" */

const OUTSIDE = pixelOf("#070a0f");
const GROUND = pixelOf("#0c121b");
const LINE = pixelOf("#192332");
const EDGE = pixelOf("#3a4c66");
const LEAST_SPACING = 90;
/** Above five degrees, the steps that divide a right angle. */
const DEGREE_STEPS = [10, 15, 30, 45, 90];

/**
 * The round values that are in view across (0) or up (1) the picture, and their pixels.
 * @type {(camera: Camera, way: number) => {value: number, pixel: number}[]}
 */
function marksOf(camera, way) {
  const { sight, window } = camera;
  const least = LEAST_SPACING / (way === 0 ? camera.scaleX : camera.scale);
  let step = roundStep(least);
  if (sight.isEarth && least > 5) step = DEGREE_STEPS.find((one) => one >= least) ?? 90;
  const low = camera.toWorld([window[0], window[3]])[way];
  const length = camera.toWorld([window[2], window[1]])[way] - low;
  const start = sight.wrapped(low, way);
  const [first, last] = sight.seams(way) ?? [0, Infinity];
  const end = start + length;
  return [[start, Math.min(end, last)], [first, first + (end - last)]].flatMap(([from, to]) => {
    const count = Math.min(Math.ceil(to / step) - Math.ceil(from / step), 200);
    return Array.from({ length: count }, (_, i) => {
      const value = (Math.ceil(from / step) + i) * step;
      return { value: camera.round(value), pixel: camera.toScreen(value, value)[way] };
    });
  });
}

/** @type {(raster: Raster, camera: Camera) => void} */
export function paintGround(raster, camera) {
  const ratio = raster.width / camera.width;
  /** @type {(box: Box, color: number) => void} */
  const fill = ([left, top, right, bottom], color) =>
    raster.fill(left * ratio, top * ratio, right * ratio, bottom * ratio, color);
  /** @type {(way: number, pixel: number, span: Box, color: number) => void} */
  const line = (way, pixel, [left, top, right, bottom], color) =>
    fill(way === 0 ? [pixel, top, pixel + 1, bottom] : [left, pixel, right, pixel + 1], color);

  const { sight, window } = camera;
  const bounds = sight.world.bounds && sight.boxOf(sight.world.bounds);
  /** @type {Box} */
  const edges = bounds
    ? [...camera.toScreen(bounds[0], bounds[3]), ...camera.toScreen(bounds[2], bounds[1])]
    : window;
  const ground = /** @type {Box} */ (
    edges.map((edge, side) => sight.seams(side % 2) ? window[side] : edge));
  if (bounds) fill(window, OUTSIDE);
  fill(ground, GROUND);
  for (const way of [0, 1]) {
    for (const { pixel } of marksOf(camera, way)) line(way, pixel, window, LINE);
  }
  if (bounds) edges.forEach((edge, side) => line(side % 2, edge, ground, EDGE));
}

/**
 * Covers what has spilled out of the camera's window, and frames that.
 * @type {(context: CanvasRenderingContext2D, camera: Camera) => void}
 */
export function drawMargins(context, { window, width, height }) {
  const [left, top, right, bottom] = window.map(Math.round);
  context.fillStyle = cssOf(OUTSIDE);
  context.fillRect(0, 0, left, height);
  context.fillRect(right, 0, width - right, height);
  context.fillRect(0, 0, width, top);
  context.fillRect(0, bottom, width, height - bottom);
  context.lineWidth = 1;
  context.strokeStyle = cssOf(EDGE);
  context.strokeRect(left - 0.5, top - 0.5, right - left + 1, bottom - top + 1);
}

/** @type {(context: CanvasRenderingContext2D, camera: Camera) => void} */
export function drawCoordinates(context, camera) {
  const [left, , , bottom] = camera.window;
  context.font = "10px system-ui, sans-serif";
  context.textBaseline = "middle";
  /** @type {(value: number, way: number, place: (width: number) => number, y: number) => void} */
  const label = (value, way, place, y) => {
    const text = camera.sight.isEarth ? formatDegrees(value, way) : formatCoordinate(value);
    const { width } = context.measureText(text);
    if (place(width) < 0 || place(width) + width > camera.width || y < 6) return;
    context.fillStyle = "#070a0fd8";
    context.fillRect(place(width) - 3, y - 7, width + 6, 14);
    context.fillStyle = "#8496ae";
    context.fillText(text, place(width), y);
  };
  // Close under the world, unless that is where the scale is.
  const baseline = bottom < camera.height - 80 ? bottom + 12 : camera.height - 10;
  for (const { value, pixel } of marksOf(camera, 0)) {
    label(value, 0, (width) => pixel - width / 2, baseline);
  }
  for (const { value, pixel } of marksOf(camera, 1)) {
    if (pixel < baseline - 14) label(value, 1, (width) => Math.max(left - width - 8, 6), pixel);
  }
}

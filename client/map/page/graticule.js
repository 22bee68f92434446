// The ground under the entities: the world's bounds, and lines at round coordinates.

import { pixelOf } from "./raster.js";
import { formatCoordinate } from "./text.js";

/** @import { Box } from "./api.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Raster } from "./raster.js" */

const OUTSIDE = pixelOf("#070a0f");
const GROUND = pixelOf("#0c121b");
const LINE = pixelOf("#161f2c");
const EDGE = pixelOf("#3a4c66");
const LEAST_SPACING = 110;

/**
 * The round values along one axis that are in view, and their pixels.
 * @param {Camera} camera
 * @param {0 | 1} axis
 */
function marksOf(camera, axis) {
  const power = 10 ** Math.floor(Math.log10(LEAST_SPACING / camera.scale));
  const step = power * ([1, 2, 5].find((n) => n * power * camera.scale >= LEAST_SPACING) ?? 10);
  const [middle, pixels] = axis === 0 ? [camera.x, camera.width] : [camera.y, camera.height];
  const period = axis === 0 ? camera.periodX : camera.periodY;
  const reach = Math.min(pixels / camera.scale, period || Infinity) / 2;
  const marks = [];
  for (const turn of camera.torus ? [-period, 0, period] : [0]) {
    const low = Math.max(middle + turn - reach, camera.torus?.[axis] ?? -Infinity);
    const high = Math.min(middle + turn + reach, camera.torus?.[axis + 2] ?? Infinity);
    const first = Math.ceil(low / step);
    for (let i = 0; i < pixels / LEAST_SPACING && (first + i) * step < high; i++) {
      const value = (first + i) * step;
      marks.push({ value: camera.round(value), pixel: camera.toScreen(value, value)[axis] });
    }
  }
  return marks;
}

/** @type {(raster: Raster, camera: Camera, bounds?: Box) => void} */
export function drawGround(raster, camera, bounds) {
  const ratio = raster.width / camera.width;
  /** @type {(box: Box, color: number) => void} */
  const fill = ([left, top, right, bottom], color) =>
    raster.fill(left * ratio, top * ratio, right * ratio, bottom * ratio, color);
  const { window } = camera;
  /** @type {(left: number, color: number, span?: Box) => void} */
  const upright = (left, color, span = window) => fill([left, span[1], left + 1, span[3]], color);
  /** @type {(top: number, color: number, span?: Box) => void} */
  const level = (top, color, span = window) => fill([span[0], top, span[2], top + 1], color);

  let ground = window;
  if (bounds && !camera.torus) {
    ground = [...camera.toScreen(bounds[0], bounds[3]), ...camera.toScreen(bounds[2], bounds[1])];
  }
  if (bounds) fill([0, 0, camera.width, camera.height], OUTSIDE);
  fill(ground, GROUND);
  for (const { pixel } of marksOf(camera, 0)) upright(pixel, LINE);
  for (const { pixel } of marksOf(camera, 1)) level(pixel, LINE);
  if (!bounds) return;

  const [left, top] = camera.toScreen(bounds[0], bounds[1]);
  for (const edge of camera.torus ? [left] : [ground[0], ground[2]]) upright(edge, EDGE, ground);
  for (const edge of camera.torus ? [top] : [ground[1], ground[3]]) level(edge, EDGE, ground);
  if (!camera.torus) return;
  for (const edge of [window[0] - 1, window[2]]) upright(edge, EDGE);
  for (const edge of [window[1] - 1, window[3]]) level(edge, EDGE);
}

/** @type {(context: CanvasRenderingContext2D, camera: Camera) => void} */
export function drawCoordinates(context, camera) {
  const [left, , , bottom] = camera.window;
  context.font = "10px system-ui, sans-serif";
  context.textBaseline = "middle";
  /** @type {(value: number, place: (width: number) => number, y: number) => void} */
  const label = (value, place, y) => {
    const text = formatCoordinate(value);
    const { width } = context.measureText(text);
    context.fillStyle = "#070a0fd8";
    context.fillRect(place(width) - 3, y - 7, width + 6, 14);
    context.fillStyle = "#8496ae";
    context.fillText(text, place(width), y);
  };
  const baseline = Math.min(bottom + 12, camera.height - 10);
  for (const { value, pixel } of marksOf(camera, 0)) {
    label(value, (width) => pixel - width / 2, baseline);
  }
  for (const { value, pixel } of marksOf(camera, 1)) {
    if (pixel < baseline - 10) label(value, (width) => Math.max(left - width - 8, 6), pixel);
  }
}

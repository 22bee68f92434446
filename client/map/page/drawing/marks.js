// What is drawn over the entities to point things out: a query's range, and a ring around one.

import { rangeShape } from "../geometry/shapes.js";
import { Figure } from "./figure.js";

/** @import { Camera } from "../geometry/camera.js" */
/** @import { Box } from "../geometry/numbers.js" */
/** @import { Range } from "../geometry/range.js" */

const RANGE_COLOR = "#b5d9ff";
const HALO = "#070a0fc0";

/** @type {(context: CanvasRenderingContext2D, camera: Camera, range: Range) => void} */
export function drawRange(context, camera, range) {
  const figure = new Figure(rangeShape(range, camera), camera);
  figure.fill(context, "#8ec5ff26");
  figure.stroke(context, RANGE_COLOR, 1.5);
  if (range.kind !== "box" && range.kind !== "polygon") {
    drawPins(context, camera, [camera.sight.placeOf(range.points[0])]);
  }
}

/** @type {(context: CanvasRenderingContext2D, camera: Camera, places: number[][]) => void} */
export function drawPins(context, camera, places) {
  context.fillStyle = RANGE_COLOR;
  for (const [x, y] of places) {
    const [left, top] = camera.toScreen(x, y);
    context.fillRect(left - 2.5, top - 2.5, 5, 5);
  }
}

/**
 * Along a figure's edge, or `gap` pixels outside a box, with corners of that and `radius`.
 * @param {CanvasRenderingContext2D} context
 * @param {Figure | Box} around
 * @param {number} gap
 * @param {number} radius
 * @param {string} color
 */
export function drawRing(context, around, gap, radius, color) {
  /** @type {(style: string, width: number) => void} */
  const stroke = (style, width) => {
    if (around instanceof Figure) return around.stroke(context, style, width);
    const [left, top, right, bottom] = around;
    context.beginPath();
    context.roundRect(
      left - gap, top - gap, right - left + 2 * gap, bottom - top + 2 * gap, gap + radius);
    context.lineWidth = width;
    context.strokeStyle = style;
    context.stroke();
  };
  stroke(HALO, 4);
  stroke(color, 1.5);
}

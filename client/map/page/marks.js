// What is drawn over the entities: a query's range, a ring around one entity, and ids.

import { printable } from "./text.js";

/** @import { Box, Range } from "./api.js" */
/** @import { Camera } from "./camera.js" */
/** @typedef {{text: string, x: number, y: number, width: number}} Label */

const LONGEST_LABEL = 28;
const LABEL_HEIGHT = 11;
const LABEL_FONT = `${LABEL_HEIGHT}px system-ui, sans-serif`;

/** @type {(context: CanvasRenderingContext2D, camera: Camera, range: Range) => void} */
export function drawRange(context, camera, range) {
  const [x, y, radius] = "circle" in range ? range.circle : [0, 0, 0];
  /** @type {Box} */
  const box = "box" in range ? range.box : [x - radius, y - radius, x + radius, y + radius];
  context.beginPath();
  for (const { left, top, width, height } of camera.imagesOf(box)) {
    if ("box" in range) {
      context.rect(left, top, width, height);
    } else {
      context.moveTo(left + width, top + height / 2);
      context.arc(left + width / 2, top + height / 2, width / 2, 0, 2 * Math.PI);
    }
  }
  context.fillStyle = "#8ec5ff1c";
  context.fill();
  context.lineWidth = 1.5;
  context.strokeStyle = "#b5d9ff";
  context.stroke();
}

/** @type {(context: CanvasRenderingContext2D, box: Box, gap: number, color: string) => void} */
export function drawRing(context, [left, top, right, bottom], gap, color) {
  context.beginPath();
  context.roundRect(left - gap, top - gap, right - left + 2 * gap, bottom - top + 2 * gap, gap);
  context.lineWidth = 4;
  context.strokeStyle = "#070a0fc0";
  context.stroke();
  context.lineWidth = 1.5;
  context.strokeStyle = color;
  context.stroke();
}

/**
 * An id's text and its place: beside a point, or in the corner of a box.
 * @type {(context: CanvasRenderingContext2D, box: Box, gap: number, id: string) => Label}
 */
export function layOutLabel(context, [left, top, right, bottom], gap, id) {
  const letters = [...printable(id)];
  const text = letters.slice(0, LONGEST_LABEL).join("") + (letters[LONGEST_LABEL] ? "…" : "");
  context.font = LABEL_FONT;
  const { width } = context.measureText(text);
  const fits = right - left > width + 14 && bottom - top > 24;
  const [x, y] = fits ? [left + 7, top + 13] : [right + gap + 6, (top + bottom) / 2];
  return { text, x, y, width };
}

/** @type {(a: Label, b: Label) => boolean} */
export const overlap = (a, b) =>
  Math.abs(a.y - b.y) < LABEL_HEIGHT && a.x < b.x + b.width && b.x < a.x + a.width;

/** @type {(context: CanvasRenderingContext2D, label: Label, prominent: boolean) => void} */
export function drawLabel(context, { text, x, y, width }, prominent) {
  if (prominent) {
    context.beginPath();
    context.roundRect(x - 4, y - 9, width + 8, 18, 4);
    context.fillStyle = "#e6edf5";
    context.fill();
  }
  context.font = LABEL_FONT;
  context.textBaseline = "middle";
  context.fillStyle = prominent ? "#0b1017" : "#9fb0c6";
  context.fillText(text, x, y + 0.5);
}

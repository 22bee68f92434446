// Entities' ids, written beside them or inside them.

import { printable } from "../controls/text.js";

/** @import { Frame } from "../data/frame.js" */
/** @import { Box } from "../geometry/numbers.js" */
/** @import { EntityLayer } from "./entity_layer.js" */
/** @import { Figure } from "./figure.js" */
/** @typedef {{x: number, y: number, width: number}} Room */
/** @typedef {Room & {text: string, isInside: boolean}} Label */

/** With no more entities in view than this, each is labeled where there is room. */
const MOST_LABELS = 60;
/** With no more figures than this, each is labeled if that fits inside it. */
const MOST_LABELED_FIGURES = 250;
const LONGEST_LABEL = 28;
const LABEL_HEIGHT = 11;
const LABEL_FONT = `${LABEL_HEIGHT}px system-ui, sans-serif`;

/**
 * In the middle of a shape if it fits there, or else `gap` to one side.
 * @param {CanvasRenderingContext2D} context
 * @param {string} id
 * @param {Box} box
 * @param {number} gap
 * @param {Figure} [figure]
 * @returns {Label}
 */
export function layOutLabel(context, id, [left, top, right, bottom], gap, figure) {
  const letters = [...printable(id)];
  const text = letters.slice(0, LONGEST_LABEL).join("") + (letters[LONGEST_LABEL] ? "…" : "");
  context.font = LABEL_FONT;
  const { width } = context.measureText(text);
  const y = (top + bottom) / 2;
  if (right - left > width + 10 && bottom - top > 20) {
    for (const share of [0.5, 0.35, 0.65]) {
      const x = left + share * (right - left) - width / 2;
      const isInside = !figure || [x, x + width / 2, x + width].every((at) => figure.holds(at, y));
      if (isInside) return { text, x, y, width, isInside };
    }
  }
  const hasRoom = right + gap + 6 + width < context.canvas.clientWidth;
  return { text, x: hasRoom ? right + gap + 6 : left - gap - 6 - width, y, width, isInside: false };
}

/** @type {(a: Room, b: Room) => boolean} */
const overlap = (a, b) =>
  Math.abs(a.y - b.y) < LABEL_HEIGHT && a.x < b.x + b.width && b.x < a.x + a.width;

/** @type {(context: CanvasRenderingContext2D, label: Label, prominent: boolean) => void} */
export function drawLabel(context, { text, x, y, width, isInside }, prominent) {
  if (prominent) {
    context.beginPath();
    context.roundRect(x - 4, y - 9, width + 8, 18, 4);
    context.fillStyle = "#e6edf5";
    context.fill();
  }
  context.font = LABEL_FONT;
  context.textBaseline = "middle";
  if (isInside && !prominent) {
    Object.assign(context, { lineWidth: 2.5, lineJoin: "round", strokeStyle: "#070a0f90" });
    context.strokeText(text, x, y + 0.5);
  }
  context.fillStyle = isInside ? "#eef3f9" : "#9fb0c6";
  if (prominent) context.fillStyle = "#0b1017";
  context.fillText(text, x, y + 0.5);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Frame} frame
 * @param {EntityLayer} entities
 * @param {number} except A row that is labeled otherwise.
 */
export function drawLabels(context, frame, { placement, radius }, except) {
  const { shown, figures } = placement;
  const hasFew = shown.length <= MOST_LABELS;
  if (!hasFew && (figures.size === 0 || figures.size > MOST_LABELED_FIGURES)) return;
  const rows = [...shown.filter((row) => row !== except && (hasFew || figures.has(row)))];
  // Rows change order from frame to frame, and of two labels the same one should give way.
  rows.sort((a, b) => frame.keys[a] - frame.keys[b]);
  /** A dot takes up room as a label does. */
  const dots = rows.filter((row) => placement.left[row] === placement.right[row]).map((row) => ({
    x: placement.left[row] - radius, y: placement.top[row], width: 2 * radius,
  }));
  /** @type {Label[]} */
  const labels = [];
  for (const row of rows) {
    const figure = figures.get(row);
    const label = layOutLabel(context, frame.idAt(row), placement.boxOf(row), radius, figure);
    // Beside an outline, a label would seem to be its neighbor's.
    const isClear = label.isInside || (hasFew && !(figure && frame.outlines.has(row)));
    if (isClear && ![...labels, ...dots].some((other) => overlap(label, other))) labels.push(label);
  }
  for (const label of labels) drawLabel(context, label, false);
}

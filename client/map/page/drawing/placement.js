// Where on the screen each of a frame's entities is in one picture, and which is at a pixel.

import { longitudeReach, METRES_IN_DEGREE } from "../geometry/earth.js";
import { shortest } from "../geometry/numbers.js";
import { boxShape, circleShape } from "../geometry/shapes.js";
import { areaOf, Figure } from "./figure.js";
import { LARGEST_DOT } from "./raster.js";

/** @import { Frame } from "../data/frame.js" */
/** @import { Motion } from "../data/motion.js" */
/** @import { Camera } from "../geometry/camera.js" */
/** @import { Box } from "../geometry/numbers.js" */
/** @import { Shape } from "../geometry/shapes.js" */

/** An outline of fewer pixels than this is drawn as its bounding box: always, and among many. */
const [LEAST_OUTLINE, LEAST_AMONG_MANY, MANY] = [3, 8, 5000];

export class Placement {
  /** How many entities of each group are in view, hidden or not. */
  counts = new Uint32Array(256);
  /** The rows that are in view and not hidden. */
  shown = new Uint32Array(0);
  /** By row, the sides of its bounding box. Among points, right is left and top is bottom. */
  left = new Float64Array(0);
  bottom = this.left;
  right = this.left;
  top = this.left;
  /** @type {Map<number, Figure>} By row, those that no dot, disc or rectangle will do for. */
  figures = new Map();
  /** @type {Frame | null} */
  #frame = null;
  #sides = new Float64Array(0);
  #rows = new Uint32Array(0);

  /**
   * @param {Camera} camera
   * @param {Motion} motion
   * @param {Uint8Array} groups By row.
   * @param {Int32Array} colors By group. 0 hides it.
   * @param {number} remaining The share of their way that the entities have yet to go.
   * @param {number} ratio Device pixels to a pixel.
   */
  update(camera, { frame, dx, dy }, groups, colors, remaining, ratio) {
    this.#reserve(frame);
    const { scale, scaleX, width, height, periodX, periodY } = camera;
    const { x, y, size, hasShapes } = frame;
    const cornerX = frame.region.box[0] - camera.x;
    const cornerY = frame.region.box[1] - camera.y;
    const { left, top, right, bottom, counts } = this;
    const rows = this.#rows;
    let shown = 0;
    for (let row = 0; row < size; row++) {
      const offsetX = cornerX - dx[row] * remaining;
      const offsetY = cornerY - dy[row] * remaining;
      if (hasShapes) {
        if (!this.#placeShape(camera, frame, row, offsetX, offsetY, ratio)) continue;
      } else {
        left[row] = width / 2 + shortest(offsetX + x[row], periodX) * scaleX;
        bottom[row] = height / 2 - shortest(offsetY + y[row], periodY) * scale;
        if (right[row] < 0 || left[row] > width || bottom[row] < 0 || top[row] > height) continue;
      }
      counts[groups[row]]++;
      if (colors[groups[row]] !== 0) rows[shown++] = row;
    }
    this.shown = rows.subarray(0, shown);
  }

  /** @type {(row: number) => Box} */
  boxOf(row) {
    return this.figures.get(row)?.box
      ?? [this.left[row], this.top[row], this.right[row], this.bottom[row]];
  }

  /**
   * The row at a pixel, or -1: the nearest point or edge within `reach`, or failing that the
   * smallest shape around it, or failing that a figure whose edge is within reach.
   * @type {(x: number, y: number, reach: number) => number}
   */
  rowAt(x, y, reach) {
    let [nearest, least, smallest, leastArea, beside] = [-1, reach, -1, Infinity, -1];
    const { shown, left, right, figures } = this;
    const hasFigures = figures.size > 0;
    for (let i = 0; i < shown.length; i++) {
      const row = shown[i];
      const figure = hasFigures ? figures.get(row) : undefined;
      if (!figure && (left[row] - x > least || x - right[row] > least)) continue;
      const outside = figure ? Infinity : this.#pixelsOutside(row, x, y);
      if (Math.abs(outside) <= least) [nearest, least] = [row, Math.abs(outside)];
      if (outside < 0 || figure?.holds(x, y)) {
        const area = areaOf(this.boxOf(row));
        if (area < leastArea) [smallest, leastArea] = [row, area];
      } else if (smallest < 0 && beside < 0 && figure?.isNear(x, y, reach)) {
        beside = row;
      }
    }
    return [nearest, smallest, beside].find((row) => row >= 0) ?? -1;
  }

  /** @type {(row: number, x: number, y: number) => number} Negative inside. */
  #pixelsOutside(row, x, y) {
    const { left, top, right, bottom } = this;
    if (this.#frame?.isBall(row)) {
      const radius = (bottom[row] - top[row]) / 2;
      return Math.hypot(x - (left[row] + right[row]) / 2, y - top[row] - radius) - radius;
    }
    const outsideX = Math.max(left[row] - x, x - right[row]);
    const outsideY = Math.max(top[row] - y, y - bottom[row]);
    if (outsideX <= 0 || outsideY <= 0) return Math.max(outsideX, outsideY);
    return Math.sqrt(outsideX * outsideX + outsideY * outsideY);
  }

  /** @param {Frame} frame */
  #reserve(frame) {
    const { size, hasShapes } = this.#frame = frame;
    if (this.#rows.length < size) {
      this.#sides = new Float64Array(8 * size);
      this.#rows = new Uint32Array(2 * size);
    }
    /** @param {number} n */
    const side = (n) => this.#sides.subarray(n * size, (n + 1) * size);
    [this.left, this.bottom] = [side(0), side(1)];
    [this.right, this.top] = hasShapes ? [side(2), side(3)] : [this.left, this.bottom];
    this.counts.fill(0);
    this.figures.clear();
  }

  /**
   * Says whether it is in view. The offsets lead from the camera to the frame's low corner.
   * @param {Camera} camera
   * @param {Frame} frame
   * @param {number} row
   * @param {number} offsetX
   * @param {number} offsetY
   * @param {number} ratio
   */
  #placeShape(camera, frame, row, offsetX, offsetY, ratio) {
    const { scale, scaleX, width, height, periodX, periodY, sight: { isEarth } } = camera;
    const radius = frame.isBall(row) ? frame.radius[row] : 0;
    const lowX = offsetX + frame.x[row];
    const lowY = offsetY + frame.y[row];
    const highX = frame.maxX.length > 0 ? offsetX + frame.maxX[row] : lowX;
    const highY = frame.maxY.length > 0 ? offsetY + frame.maxY[row] : lowY;
    const reachX = isEarth && radius > 0 ? longitudeReach(camera.y + lowY, radius) : radius;
    const reachY = isEarth ? radius / METRES_IN_DEGREE : radius;
    const turnX = shortest((lowX + highX) / 2, periodX) - (lowX + highX) / 2;
    const turnY = shortest((lowY + highY) / 2, periodY) - (lowY + highY) / 2;
    const left = this.left[row] = width / 2 + (lowX + turnX - reachX) * scaleX;
    const right = this.right[row] = width / 2 + (highX + turnX + reachX) * scaleX;
    const top = this.top[row] = height / 2 - (highY + turnY + reachY) * scale;
    const bottom = this.bottom[row] = height / 2 - (lowY + turnY - reachY) * scale;
    if (right < 0 || left > width || bottom < 0 || top > height) return false;

    const size = Math.max(right - left, bottom - top);
    if (size < LEAST_OUTLINE) return true;
    const isSplit = showsTwice(left, right, width, periodX * scaleX)
      || showsTwice(top, bottom, height, periodY * scale);
    const rings = frame.outlines.get(row);
    /** @type {Shape | null} */
    let shape = null;
    if (rings) {
      if (size >= LEAST_AMONG_MANY || frame.outlines.size < MANY) shape = { rings, hasHoles: true };
    } else if (radius > 0) {
      const isRound = Math.abs(right - left - bottom + top) < 1;
      if (isSplit || !isRound || size * ratio > 2 * LARGEST_DOT) {
        shape = circleShape([camera.x + lowX, camera.y + lowY], radius, camera);
      }
    } else if (isSplit) {
      shape = boxShape([camera.x + lowX, camera.y + lowY, camera.x + highX, camera.y + highY]);
    }
    if (!shape) return true;
    const figure = new Figure(shape, camera);
    if (figure.box) this.figures.set(row, figure);
    return figure.box !== null;
  }
}

/**
 * Whether what lies from `low` to `high` on the screen comes round again at its other side.
 * @type {(low: number, high: number, length: number, period: number) => boolean}
 */
function showsTwice(low, high, length, period) {
  const margin = Math.max(0, length - period) / 2;
  return period > 0 && (high - period > margin || low + period < length - margin);
}

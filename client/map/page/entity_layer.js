// Draws a frame's entities one by one, and remembers where, so that they can be pointed at.

import { clamp, shortest } from "./camera.js";

/** @import { Box } from "./api.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Motion } from "./motion.js" */
/** @import { Raster } from "./raster.js" */

/** Moving dots get tails if they are this large, and few enough for that to be quick. */
const TAILED_RADIUS = 2;
const MOST_TAILED = 5000;
const TAIL_DOTS = 5;
/** Boxes are tinted only while that means painting the screen at most so many times over. */
const MOST_TINTED_SCREENS = 4;

export class EntityLayer {
  radius = 1;
  /** How many entities of each group are in view, hidden or not. */
  counts = new Uint32Array(256);
  /** The rows that were drawn. */
  drawn = new Uint32Array(0);
  /** By row, the pixel of a point, or of a box's low corner. */
  #left = new Float64Array(0);
  #bottom = new Float64Array(0);
  #rows = new Uint32Array(0);
  #scale = 1;
  /** @type {Motion | null} */
  #motion = null;

  /**
   * @param {Raster} raster
   * @param {Camera} camera
   * @param {Motion} motion
   * @param {Int32Array} colors By group. 0 hides it.
   * @param {number} now
   */
  draw(raster, camera, motion, colors, now) {
    const { frame } = motion;
    const [minX, minY, maxX, maxY] = frame.region.box;
    const spacing = camera.scale * Math.sqrt((maxX - minX) * (maxY - minY) / frame.size);
    this.radius = clamp(0.55 * spacing ** 0.55, 0.75, 4.5);
    this.#motion = motion;
    this.#scale = camera.scale;
    this.#place(camera, motion, colors, motion.remaining(now));

    const ratio = raster.width / camera.width;
    const tailed = this.radius >= TAILED_RADIUS && this.drawn.length <= MOST_TAILED;
    if (tailed && motion.isUnderWay(now)) this.#drawTails(raster, ratio, motion, colors);
    const dot = raster.dot(this.radius * ratio);
    if (frame.maxX.length > 0) return this.#drawBoxes(raster, ratio, dot, frame.group, colors);
    const [drawn, left, bottom] = [this.drawn, this.#left, this.#bottom];
    for (let i = 0; i < drawn.length; i++) {
      const row = drawn[i];
      raster.stamp(dot, left[row] * ratio, bottom[row] * ratio, colors[frame.group[row]], 240);
    }
  }

  /**
   * Where a row is on the screen: left, top, right and bottom.
   * @param {number} row
   * @returns {Box}
   */
  boxOf(row) {
    const [left, bottom] = [this.#left[row], this.#bottom[row]];
    return [left, bottom - this.#heightOf(row), left + this.#widthOf(row), bottom];
  }

  /**
   * The row at a pixel, or -1: the nearest point or edge within `reach`, or failing that the
   * smallest box around it.
   * @type {(x: number, y: number, reach: number) => number}
   */
  rowAt(x, y, reach) {
    let [nearest, least, smallest, leastArea] = [-1, reach + this.radius, -1, Infinity];
    for (const row of this.drawn) {
      const width = this.#widthOf(row);
      const height = this.#heightOf(row);
      const outsideX = Math.max(this.#left[row] - x, x - this.#left[row] - width);
      const outsideY = Math.max(y - this.#bottom[row], this.#bottom[row] - height - y);
      if (outsideX > least || outsideY > least) continue;
      const inside = outsideX < 0 && outsideY < 0;
      const distance = inside
        ? -Math.max(outsideX, outsideY)
        : Math.hypot(Math.max(outsideX, 0), Math.max(outsideY, 0));
      if (distance <= least) [nearest, least] = [row, distance];
      if (inside && width * height < leastArea) [smallest, leastArea] = [row, width * height];
    }
    return nearest >= 0 ? nearest : smallest;
  }

  /** @param {number} row */
  #widthOf(row) {
    const frame = this.#motion?.frame;
    return frame?.maxX.length ? (frame.maxX[row] - frame.x[row]) * this.#scale : 0;
  }

  /** @param {number} row */
  #heightOf(row) {
    const frame = this.#motion?.frame;
    return frame?.maxY.length ? (frame.maxY[row] - frame.y[row]) * this.#scale : 0;
  }

  /** @type {(camera: Camera, motion: Motion, colors: Int32Array, remaining: number) => void} */
  #place(camera, { frame, dx, dy }, colors, remaining) {
    if (this.#rows.length < frame.size) {
      this.#left = new Float64Array(2 * frame.size);
      this.#bottom = new Float64Array(2 * frame.size);
      this.#rows = new Uint32Array(2 * frame.size);
    }
    const { scale, width, height, periodX, periodY } = camera;
    const { x, y, group, size } = frame;
    const cornerX = frame.region.box[0] - camera.x;
    const cornerY = frame.region.box[1] - camera.y;
    const [lefts, bottoms, rows, counts] = [this.#left, this.#bottom, this.#rows, this.counts];
    let drawn = 0;
    counts.fill(0);
    for (let row = 0; row < size; row++) {
      const left = width / 2 + shortest(cornerX + x[row] - dx[row] * remaining, periodX) * scale;
      const bottom = height / 2 - shortest(cornerY + y[row] - dy[row] * remaining, periodY) * scale;
      lefts[row] = left;
      bottoms[row] = bottom;
      if (left > width || bottom < 0) continue;
      if (left < 0 && left + this.#widthOf(row) < 0) continue;
      if (bottom > height && bottom - this.#heightOf(row) > height) continue;
      counts[group[row]]++;
      if (colors[group[row]] !== 0) rows[drawn++] = row;
    }
    this.drawn = rows.subarray(0, drawn);
  }

  /** @type {(raster: Raster, ratio: number, motion: Motion, colors: Int32Array) => void} */
  #drawTails(raster, ratio, { frame, dx, dy }, colors) {
    for (let n = TAIL_DOTS; n > 0; n--) {
      const fade = 1 - n / (TAIL_DOTS + 1);
      const dot = raster.dot(this.radius * ratio * (0.25 + 0.65 * fade));
      for (const row of this.drawn) {
        const way = Math.sqrt(dx[row] * dx[row] + dy[row] * dy[row]);
        if (way === 0 || this.#widthOf(row) + this.#heightOf(row) > 0) continue;
        const back = n * Math.min(this.#scale * 0.6, 0.8 * this.radius / way);
        const x = this.#left[row] - dx[row] * back;
        const y = this.#bottom[row] + dy[row] * back;
        raster.stamp(dot, x * ratio, y * ratio, colors[frame.group[row]], 30 + 90 * fade | 0);
      }
    }
  }

  /**
   * @param {Raster} raster
   * @param {number} ratio
   * @param {import("./raster.js").Dot} dot
   * @param {Uint8Array} group
   * @param {Int32Array} colors
   */
  #drawBoxes(raster, ratio, dot, group, colors) {
    let screens = 0;
    for (const row of this.drawn) {
      screens += Math.min(this.#widthOf(row) * ratio / raster.width, 1)
        * Math.min(this.#heightOf(row) * ratio / raster.height, 1);
    }
    const line = Math.round(ratio);
    const speck = raster.dot(Math.min(this.radius, 1.25) * ratio);
    for (const row of this.drawn) {
      const color = colors[group[row]];
      const width = this.#widthOf(row) * ratio;
      const height = this.#heightOf(row) * ratio;
      const left = this.#left[row] * ratio;
      const bottom = this.#bottom[row] * ratio;
      if (Math.max(width, height) < 3 * line) {
        const shape = width + height > 0 ? speck : dot;
        raster.stamp(shape, left + width / 2, bottom - height / 2, color, 240);
        continue;
      }
      const right = left + Math.max(width, line);
      const top = bottom - Math.max(height, line);
      if (screens <= MOST_TINTED_SCREENS) raster.fill(left, top, right, bottom, color, 20);
      raster.fill(left, top, right, top + line, color, 190);
      raster.fill(left, bottom - line, right, bottom, color, 190);
      raster.fill(left, top + line, left + line, bottom - line, color, 190);
      raster.fill(right - line, top + line, right, bottom - line, color, 190);
    }
  }
}

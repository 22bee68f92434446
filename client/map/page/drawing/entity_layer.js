// Draws a frame's entities one by one: most into the raster, and the rest as figures over it.

import { clamp } from "../geometry/numbers.js";
import { Placement } from "./placement.js";
import { cssOf } from "./raster.js";

/** @import { Frame } from "../data/frame.js" */
/** @import { Motion } from "../data/motion.js" */
/** @import { Camera } from "../geometry/camera.js" */
/** @import { Raster } from "./raster.js" */

/**
 * @typedef {object} Coloring
 * @property {Uint8Array} groups By row.
 * @property {Int32Array} colors By group. 0 hides it.
 */

/** Moving dots get tails if they are this large, and few enough for that to be quick. */
const TAILED_RADIUS = 2;
const MOST_TAILED = 5000;
const TAIL_DOTS = 5;
/** Shapes are tinted only while that means painting the screen at most so many times over. */
const MOST_TINTED_SCREENS = 4;
/** Opacities, up to 256. Outlines alone, colored by a field, are filled in as on any such map. */
const [TINT, FILL, EDGE, DOT] = [36, 176, 220, 240];

export class EntityLayer {
  /** Of a point's dot. */
  radius = 1;
  placement = new Placement();
  #tint = 0;

  /** @type {(raster: Raster, camera: Camera, motion: Motion, by: Coloring, now: number) => void} */
  paint(raster, camera, motion, coloring, now) {
    const { frame } = motion;
    const { groups, colors } = coloring;
    const [minX, minY, maxX, maxY] = frame.region.box;
    const area = (maxX - minX) * camera.scaleX * (maxY - minY) * camera.scale;
    this.radius = clamp(0.55 * Math.sqrt(area / frame.size) ** 0.55, 0.75, 4.5);
    const ratio = raster.width / camera.width;
    this.placement.update(camera, motion, groups, colors, motion.remaining(now), ratio);

    const { shown, left, bottom } = this.placement;
    const tailed = this.radius >= TAILED_RADIUS && shown.length <= MOST_TAILED;
    if (tailed && motion.isUnderWay(now)) this.#paintTails(raster, camera, motion, coloring);
    if (frame.hasShapes) return this.#paintShapes(raster, camera, frame, coloring);
    const dot = raster.dot(this.radius * ratio);
    for (let i = 0; i < shown.length; i++) {
      const row = shown[i];
      raster.stamp(dot, left[row] * ratio, bottom[row] * ratio, colors[groups[row]], DOT);
    }
  }

  /** @type {(context: CanvasRenderingContext2D, coloring: Coloring) => void} After `paint`. */
  drawFigures(context, { groups, colors }) {
    for (const [row, figure] of this.placement.figures) {
      const color = colors[groups[row]];
      if (color === 0) continue;
      if (this.#tint > 0) figure.fill(context, cssOf(color, this.#tint));
      figure.stroke(context, cssOf(color, EDGE), 1);
    }
  }

  /** @type {(raster: Raster, camera: Camera, motion: Motion, coloring: Coloring) => void} */
  #paintTails(raster, { width, scaleX, scale }, { dx, dy }, { groups, colors }) {
    const { shown, left, top, right, bottom } = this.placement;
    const ratio = raster.width / width;
    for (let n = TAIL_DOTS; n > 0; n--) {
      const fade = 1 - n / (TAIL_DOTS + 1);
      const dot = raster.dot(this.radius * ratio * (0.25 + 0.65 * fade));
      for (const row of shown) {
        const [across, up] = [dx[row] * scaleX, dy[row] * scale];
        const way = Math.sqrt(across * across + up * up);
        if (way === 0 || right[row] > left[row] || bottom[row] > top[row]) continue;
        const back = n * Math.min(0.6, 0.8 * this.radius / way);
        const [x, y] = [left[row] - across * back, bottom[row] + up * back];
        raster.stamp(dot, x * ratio, y * ratio, colors[groups[row]], 30 + 90 * fade | 0);
      }
    }
  }

  /** @type {(raster: Raster, camera: Camera, frame: Frame, coloring: Coloring) => void} */
  #paintShapes(raster, camera, frame, { groups, colors }) {
    const { placement } = this;
    let screens = 0;
    for (const row of placement.shown) {
      const [left, top, right, bottom] = placement.boxOf(row);
      screens += Math.min((right - left) / camera.width, 1)
        * Math.min((bottom - top) / camera.height, 1);
    }
    this.#tint = frame.values.length > 0 && frame.outlines.size === frame.size ? FILL : TINT;
    if (screens > MOST_TINTED_SCREENS) this.#tint = 0;

    const ratio = raster.width / camera.width;
    const line = Math.round(ratio);
    const dot = raster.dot(this.radius * ratio);
    const speck = raster.dot(Math.min(this.radius, 1.25) * ratio);
    for (const row of placement.shown) {
      if (placement.figures.has(row)) continue;
      const color = colors[groups[row]];
      const [left, bottom] = [placement.left[row] * ratio, placement.bottom[row] * ratio];
      const width = placement.right[row] * ratio - left;
      const height = bottom - placement.top[row] * ratio;
      const [x, y] = [left + width / 2, bottom - height / 2];
      if (frame.isBall(row)) {
        const isDot = height / 2 <= this.radius * ratio;
        raster.stamp(isDot ? dot : raster.dot(height / 2, line), x, y, color, DOT);
      } else if (Math.max(width, height) < 3 * line) {
        raster.stamp(width + height > 0 ? speck : dot, x, y, color, DOT);
      } else {
        const right = Math.max(placement.right[row] * ratio, left + line);
        const top = Math.min(placement.top[row] * ratio, bottom - line);
        if (this.#tint > 0) raster.fill(left, top, right, bottom, color, this.#tint);
        raster.fill(left, top, right, top + line, color, EDGE);
        raster.fill(left, bottom - line, right, bottom, color, EDGE);
        raster.fill(left, top + line, left + line, bottom - line, color, EDGE);
        raster.fill(right - line, top + line, right, bottom - line, color, EDGE);
      }
    }
  }
}

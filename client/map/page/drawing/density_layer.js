// Draws a frame's density as a heat map.

import { contextOf } from "../controls/dom.js";
import { shortest } from "../geometry/numbers.js";
import { DENSITY_RAMP } from "./ramp.js";

/** @import { Frame } from "../data/frame.js" */
/** @import { Camera } from "../geometry/camera.js" */

export class DensityLayer {
  /** The count in the most crowded square. */
  most = 0;
  #canvas = document.createElement("canvas");
  /** @type {Frame | null} */
  #painted = null;

  /** @type {(context: CanvasRenderingContext2D, camera: Camera, frame: Frame) => void} */
  draw(context, camera, frame) {
    if (frame !== this.#painted) this.#paint(frame);
    for (const { box } of camera.imagesOf(frame.region.box)) {
      // On whole pixels, or a seam would show where two images meet.
      const [x, y, right, bottom] = box.map(Math.round);
      context.drawImage(this.#canvas, x, y, right - x, bottom - y);
    }
  }

  /**
   * How many entities are in the squares whose middles are in view.
   * @type {(camera: Camera, frame: Frame) => number}
   */
  countInView(camera, { density, region: { box, grid } }) {
    /** @type {(axis: number, middle: number, period: number, length: number) => boolean[]} */
    const inView = (axis, middle, period, length) => Array.from({ length: grid[axis] }, (_, i) => {
      const offset = box[axis] - middle + (i + 0.5) / grid[axis] * (box[axis + 2] - box[axis]);
      return Math.abs(shortest(offset, period)) <= length / 2;
    });
    const columns = inView(0, camera.x, camera.periodX, camera.width / camera.scaleX);
    const rows = inView(1, camera.y, camera.periodY, camera.height / camera.scale);
    let count = 0;
    rows.forEach((seen, row) => {
      for (let i = 0; seen && i < grid[0]; i++) if (columns[i]) count += density[row * grid[0] + i];
    });
    return count;
  }

  /** @param {Frame} frame */
  #paint(frame) {
    const { density, region: { grid: [columns, rows] } } = frame;
    this.#painted = frame;
    this.most = density.reduce((most, count) => Math.max(most, count), 0);
    const image = new ImageData(columns, rows);
    const pixels = new Uint32Array(image.data.buffer);
    const ramp = DENSITY_RAMP.pixels;
    // A logarithm lets both a village and a city show.
    const step = 255 / Math.log(Math.max(this.most, 4));
    for (let row = 0; row < rows; row++) {
      for (let column = 0; column < columns; column++) {
        const count = density[row * columns + column];
        if (count === 0) continue;
        pixels[(rows - 1 - row) * columns + column] = ramp[Math.log(count) * step | 0];
      }
    }
    Object.assign(this.#canvas, { width: columns, height: rows });
    contextOf(this.#canvas).putImageData(image, 0, 0);
  }
}

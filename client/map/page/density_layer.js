// Draws a frame's density as a heat map.

import { shortest } from "./camera.js";
import { contextOf } from "./dom.js";

/** @import { Camera } from "./camera.js" */
/** @import { Frame } from "./frame.js" */

/** From a lone entity to the most crowded square. Each is lighter than the last. */
const RAMP = ["#243a72", "#2b6a9f", "#27999f", "#4cc68f", "#c4df62", "#fff3c4"];

/**
 * Fills a canvas of 256 by 1 with the ramp, and returns its pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function paintRamp(canvas) {
  const context = contextOf(canvas);
  const gradient = context.createLinearGradient(0, 0, 256, 0);
  RAMP.forEach((color, i) => gradient.addColorStop(i / (RAMP.length - 1), color));
  context.fillStyle = gradient;
  context.fillRect(0, 0, 256, 1);
  return new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer);
}

export class DensityLayer {
  /** The count in the most crowded square. */
  most = 0;
  #canvas = document.createElement("canvas");
  #ramp = paintRamp(document.createElement("canvas"));
  /** @type {Frame | null} */
  #painted = null;

  /** @type {(context: CanvasRenderingContext2D, camera: Camera, frame: Frame) => void} */
  draw(context, camera, frame) {
    if (frame !== this.#painted) this.#paint(frame);
    for (const { left, top, width, height } of camera.imagesOf(frame.region.box)) {
      // On whole pixels, or a seam would show where two images meet.
      const [x, y] = [Math.round(left), Math.round(top)];
      const [right, bottom] = [Math.round(left + width), Math.round(top + height)];
      context.drawImage(this.#canvas, x, y, right - x, bottom - y);
    }
  }

  /**
   * How many entities are in the squares whose middles are in view.
   * @type {(camera: Camera, frame: Frame) => number}
   */
  countInView(camera, { density, region: { box, grid } }) {
    /** @type {(axis: number, middle: number, period: number, pixels: number) => boolean[]} */
    const inView = (axis, middle, period, pixels) => Array.from({ length: grid[axis] }, (_, i) => {
      const offset = box[axis] - middle + (i + 0.5) / grid[axis] * (box[axis + 2] - box[axis]);
      return Math.abs(shortest(offset, period)) * camera.scale <= pixels / 2;
    });
    const columns = inView(0, camera.x, camera.periodX, camera.width);
    let count = 0;
    inView(1, camera.y, camera.periodY, camera.height).forEach((seen, row) => {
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
    // A logarithm lets both a village and a city show.
    const step = 255 / Math.log(Math.max(this.most, 4));
    for (let row = 0; row < rows; row++) {
      for (let column = 0; column < columns; column++) {
        const count = density[row * columns + column];
        if (count === 0) continue;
        pixels[(rows - 1 - row) * columns + column] = this.#ramp[Math.log(count) * step | 0];
      }
    }
    Object.assign(this.#canvas, { width: columns, height: rows });
    contextOf(this.#canvas).putImageData(image, 0, 0);
  }
}

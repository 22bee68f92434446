// Paints dots and rectangles straight into an array of pixels. For 100,000 dots that is many times
// faster than a canvas's own calls, and unlike WebGL it is as fast where there is no GPU.

import { clamp } from "../geometry/numbers.js";

/** The greatest radius of a dot. */
export const LARGEST_DOT = 22;
/** Spare pixels on every side, so that a dot at the edge needs no clipping. */
const MARGIN = 48;
/** How opaque a dot with a rim is inside that. */
const INSIDE_RIM = 0.16;
/** A dot is placed to within one part in this many of a pixel. */
const PHASES = 4;

/**
 * @typedef {Int32Array[]} Dot For each phase, pairs of a pixel's offset and its opacity to 256.
 */

/**
 * A color as it lies in the array.
 * @param {string} color As #rrggbb.
 */
export function pixelOf(color) {
  const rgb = parseInt(color.slice(1), 16);
  return 0xff000000 | (rgb & 0xff) << 16 | rgb & 0xff00 | rgb >> 16;
}

/** @type {(pixel: number, opacity?: number) => string} The opacity is up to 256. */
export const cssOf = (pixel, opacity = 256) =>
  `rgb(${pixel & 0xff} ${pixel >> 8 & 0xff} ${pixel >> 16 & 0xff} / ${opacity / 256})`;

/** @type {(under: number, over: number, opacity: number) => number} */
function blend(under, over, opacity) {
  const rest = 256 - opacity;
  const redBlue = Math.imul(over & 0xff00ff, opacity) + Math.imul(under & 0xff00ff, rest);
  const green = Math.imul(over & 0xff00, opacity) + Math.imul(under & 0xff00, rest);
  return 0xff000000 | redBlue >> 8 & 0xff00ff | green >> 8 & 0xff00;
}

export class Raster {
  #stride;
  #image;
  #pixels;
  /** @type {Map<number, Dot>} */
  #dots = new Map();

  /**
   * @param {number} width
   * @param {number} height
   */
  constructor(width, height) {
    this.width = width;
    this.height = height;
    this.#stride = width + 2 * MARGIN;
    this.#image = new ImageData(this.#stride, height + 2 * MARGIN);
    this.#pixels = new Int32Array(this.#image.data.buffer);
  }

  /**
   * @param {number} radius
   * @param {number} rim The width of a rim, inside which it is faint. With 0 it is solid.
   * @returns {Dot}
   */
  dot(radius, rim = 0) {
    const fineness = rim > 0 ? 2 : 8;
    const rounded = Math.round(radius * fineness) / fineness;
    const key = rounded + rim * MARGIN;
    const dot = this.#dots.get(key) ?? Array.from({ length: PHASES ** 2 }, (_, phase) => {
      const [x, y] = [phase % PHASES, Math.floor(phase / PHASES)].map((n) => (n + 0.5) / PHASES);
      const reach = Math.ceil(rounded);
      const pairs = [];
      for (let row = -reach; row <= reach; row++) {
        for (let column = -reach; column <= reach; column++) {
          const cover = rounded + 0.5 - Math.hypot(column + 0.5 - x, row + 0.5 - y);
          const opacity = Math.min(cover, rim > 0 ? clamp(rim + 1 - cover, INSIDE_RIM, 1) : 1);
          if (cover > 0.1) pairs.push(row * this.#stride + column, 256 * opacity);
        }
      }
      return Int32Array.from(pairs);
    });
    this.#dots.set(key, dot);
    return dot;
  }

  /** @type {(dot: Dot, x: number, y: number, color: number, opacity: number) => void} */
  stamp(dot, x, y, color, opacity) {
    const reach = MARGIN / 2;
    if (!(x > -reach && y > -reach && x < this.width + reach && y < this.height + reach)) return;
    const fineX = (x + MARGIN) * PHASES | 0;
    const fineY = (y + MARGIN) * PHASES | 0;
    const pairs = dot[fineY % PHASES * PHASES + fineX % PHASES];
    const middle = (fineY / PHASES | 0) * this.#stride + (fineX / PHASES | 0);
    const pixels = this.#pixels;
    for (let i = 0; i < pairs.length; i += 2) {
      const at = middle + pairs[i];
      pixels[at] = blend(pixels[at], color, pairs[i + 1] * opacity >> 8);
    }
  }

  /**
   * @param {number} left
   * @param {number} top
   * @param {number} right
   * @param {number} bottom
   * @param {number} color
   * @param {number} opacity Up to 256.
   */
  fill(left, top, right, bottom, color, opacity = 256) {
    const first = clamp(Math.round(left), 0, this.width) + MARGIN;
    const length = clamp(Math.round(right), 0, this.width) + MARGIN - first;
    const end = clamp(Math.round(bottom), 0, this.height);
    const pixels = this.#pixels;
    for (let row = clamp(Math.round(top), 0, this.height); row < end && length > 0; row++) {
      const start = (row + MARGIN) * this.#stride + first;
      if (opacity === 256 && length > 16) {
        pixels.fill(color, start, start + length);
      } else {
        for (let i = start; i < start + length; i++) pixels[i] = blend(pixels[i], color, opacity);
      }
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  showOn(context) {
    context.putImageData(this.#image, -MARGIN, -MARGIN);
  }
}

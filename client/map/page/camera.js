// Which part of a world is on the screen. Pixels are CSS pixels from the top left; y in the world
// points up. A wrapping world shows each place once, as near to the middle as it can be.

/** @import { Box } from "./api.js" */

/**
 * @typedef {object} Region What a frame covers.
 * @property {Box} box
 * @property {[columns: number, rows: number]} grid The squares in which density is counted.
 */

const LARGEST_COORDINATE = 1e15;
/** A frame covers this much more than the screen, so that a pan has something to show at once. */
const OVERSCAN = 1.3;
const GLIDE_MILLISECONDS = 60;
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/**
 * The shortest way round that comes to the same as `offset`. A period of 0 does not wrap.
 * @type {(offset: number, period: number) => number}
 */
export const shortest = (offset, period) =>
  period > 0 ? offset - period * Math.floor(offset / period + 0.5) : offset;

export class Camera {
  x = 0;
  y = 0;
  /** Pixels to a unit of the world. */
  scale = 1;
  width = 1;
  height = 1;
  /** @type {Box | null} The bounds, if the world wraps. */
  torus = null;
  /** What is still to come of a smooth move. `zoom` is a logarithm. */
  #glide = { dx: 0, dy: 0, zoom: 0, left: 0, top: 0 };

  get periodX() {
    return this.torus ? this.torus[2] - this.torus[0] : 0;
  }

  get periodY() {
    return this.torus ? this.torus[3] - this.torus[1] : 0;
  }

  /** @returns {Box} The pixels that show the world: left, top, right and bottom. */
  get window() {
    const marginX = this.torus ? Math.max(0, this.width - this.periodX * this.scale) / 2 : 0;
    const marginY = this.torus ? Math.max(0, this.height - this.periodY * this.scale) / 2 : 0;
    return [marginX, marginY, this.width - marginX, this.height - marginY];
  }

  /** @type {(x: number, y: number) => [left: number, top: number]} */
  toScreen(x, y) {
    return [
      this.width / 2 + shortest(x - this.x, this.periodX) * this.scale,
      this.height / 2 - shortest(y - this.y, this.periodY) * this.scale,
    ];
  }

  /** @type {(left: number, top: number) => [x: number, y: number]} */
  toWorld(left, top) {
    return this.#wrapped(
      this.x + (left - this.width / 2) / this.scale,
      this.y - (top - this.height / 2) / this.scale,
    );
  }

  /**
   * Where a box is on the screen, as left, top, width and height: once, or in a wrapping world as
   * often as it takes to fill the window.
   * @param {Box} box
   */
  imagesOf([minX, minY, maxX, maxY]) {
    const [left, top] = this.toScreen(minX / 2 + maxX / 2, minY / 2 + maxY / 2);
    const [width, height] = [(maxX - minX) * this.scale, (maxY - minY) * this.scale];
    const turns = this.torus ? [-this.scale, 0, this.scale] : [0];
    return turns.flatMap((across) => turns.map((down) => ({
      left: left + across * this.periodX - width / 2,
      top: top + down * this.periodY - height / 2,
      width,
      height,
    })));
  }

  /** @type {(x: number, y: number, scale?: number) => void} */
  moveTo(x, y, scale = this.scale) {
    [this.x, this.y] = this.#wrapped(x, y)
      .map((coordinate) => clamp(coordinate, -LARGEST_COORDINATE, LARGEST_COORDINATE));
    this.scale = this.#allowed(scale);
  }

  /** @param {Box} box */
  fit([minX, minY, maxX, maxY]) {
    this.#glide = { dx: 0, dy: 0, zoom: 0, left: 0, top: 0 };
    const scale = 0.92 * Math.min(this.width / (maxX - minX), this.height / (maxY - minY));
    this.moveTo(minX / 2 + maxX / 2, minY / 2 + maxY / 2, Number.isFinite(scale) ? scale : 10);
  }

  /** @type {(dx: number, dy: number) => void} Moves the picture by so many pixels. */
  pan(dx, dy) {
    this.moveTo(this.x - dx / this.scale, this.y + dy / this.scale);
  }

  /** @type {(factor: number, left: number, top: number) => void} Keeps that pixel in place. */
  zoom(factor, left, top) {
    const scale = this.#allowed(this.scale * factor);
    const shrink = 1 / this.scale - 1 / scale;
    this.moveTo(
      this.x + (left - this.width / 2) * shrink, this.y - (top - this.height / 2) * shrink, scale);
  }

  /** @type {(dx: number, dy: number) => void} */
  panSmoothly(dx, dy) {
    this.#glide.dx += dx;
    this.#glide.dy += dy;
  }

  /** @type {(factor: number, left?: number, top?: number) => void} */
  zoomSmoothly(factor, left = this.width / 2, top = this.height / 2) {
    Object.assign(this.#glide, { zoom: this.#glide.zoom + Math.log(factor), left, top });
  }

  /**
   * Goes on with any smooth move, and says whether there was one.
   * @param {number} milliseconds Since the last call.
   */
  glide(milliseconds) {
    const glide = this.#glide;
    const pixels = Math.hypot(glide.dx, glide.dy, glide.zoom * this.width);
    if (pixels === 0) return false;
    const atOnce = pixels < 1 || reducedMotion.matches;
    const share = atOnce ? 1 : 1 - Math.exp(-milliseconds / GLIDE_MILLISECONDS);
    this.pan(glide.dx * share, glide.dy * share);
    this.zoom(Math.exp(glide.zoom * share), glide.left, glide.top);
    glide.dx *= 1 - share;
    glide.dy *= 1 - share;
    glide.zoom *= 1 - share;
    return true;
  }

  /**
   * The squares are a few pixels wide, and keep their places in the world as the camera moves, so
   * that density does not shimmer.
   * @returns {Region}
   */
  region() {
    const pixels = Math.max(3, this.width / 1000, this.height / 1000);
    const side = 2 ** Math.ceil(Math.log2(pixels / this.scale));
    /** @type {(middle: number, length: number, axis: number) => number[]} */
    const span = (middle, length, axis) => {
      const reach = length / 2 * OVERSCAN / this.scale;
      const low = Math.floor((middle - reach) / side) * side;
      const high = Math.ceil((middle + reach) / side) * side;
      const { torus } = this;
      const whole = torus && high - low >= torus[axis + 2] - torus[axis];
      return whole ? [torus[axis], torus[axis + 2]] : [low, high];
    };
    const [minX, maxX] = span(this.x, this.width, 0);
    const [minY, maxY] = span(this.y, this.height, 1);
    return {
      box: [minX, minY, maxX, maxY],
      grid: [Math.ceil((maxX - minX) / side), Math.ceil((maxY - minY) / side)],
    };
  }

  /**
   * Rounds a coordinate to the fewest decimals that tell one pixel from the next.
   * @param {number} value
   */
  round(value) {
    const decimals = Math.ceil(Math.log10(this.scale));
    if (decimals >= 0) return Number(value.toFixed(decimals));
    return Math.round(value / 10 ** -decimals) * 10 ** -decimals;
  }

  /** @param {number} scale */
  #allowed(scale) {
    const least = 100 / (Math.max(this.periodX, this.periodY) || 4 * LARGEST_COORDINATE);
    // Any closer, and doubles could not tell one pixel from the next.
    const most = 2 ** 51 / Math.max(Math.abs(this.x), Math.abs(this.y), 1e-3);
    return clamp(scale, least, most);
  }

  /** @type {(x: number, y: number) => [x: number, y: number]} */
  #wrapped(x, y) {
    if (!this.torus) return [x, y];
    const [minX, minY] = this.torus;
    return [
      x - this.periodX * Math.floor((x - minX) / this.periodX),
      y - this.periodY * Math.floor((y - minY) / this.periodY),
    ];
  }
}

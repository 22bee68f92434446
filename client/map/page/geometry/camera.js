// Which part of a world is on the screen. Up in the picture is up its axis. Along an axis that
// wraps, each place is shown once, as near to the middle as it can be, and the camera's own
// coordinate goes on past the seams.
//
// The Earth's projection is equirectangular, with its standard parallel through the middle of the
// picture. What is there has its true shape, and the poles can be shown. Boxes, and the edges of
// polygons, are straight, as they are for the server.

import { DEGREE } from "./earth.js";
import { clamp, LARGEST_COORDINATE, rounded, shortest } from "./numbers.js";

/** @import { Box, Pixel, Place, Span } from "./numbers.js" */
/** @import { Sight } from "./sight.js" */

/**
 * @typedef {object} Region What a frame covers.
 * @property {Box} box
 * @property {[columns: number, rows: number]} grid The squares in which density is counted.
 */

/** A frame covers this much more than the screen, so that a pan has something to show at once. */
const OVERSCAN = 1.3;
const FIT_SHARE = 0.92;
const GLIDE_MILLISECONDS = 60;
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export class Camera {
  x = 0;
  y = 0;
  /** Pixels to a unit up the picture. */
  scale = 1;
  width = 1;
  height = 1;
  /** What is still to come of a smooth move. `zoom` is a logarithm. */
  #glide = { dx: 0, dy: 0, zoom: 0, left: 0, top: 0 };

  /** @param {Sight} sight */
  constructor(sight) {
    this.sight = sight;
  }

  /** On the Earth, the latitude along which the scale is true. It is 0 if both poles would fit. */
  get parallel() {
    const most = this.sight.isEarth ? Math.max(0, 90 - this.height / 2 / this.scale) : 0;
    return clamp(this.y, -most, most);
  }

  /** Pixels to a unit across the picture. */
  get scaleX() {
    return this.scale * Math.cos(this.parallel * DEGREE);
  }

  get periodX() {
    return this.sight.world.periods[this.sight.axes[0]];
  }

  get periodY() {
    return this.sight.world.periods[this.sight.axes[1]];
  }

  /** @returns {Pixel} */
  get middle() {
    return [this.width / 2, this.height / 2];
  }

  /** @returns {Box} The pixels that show the world: left, top, right and bottom. */
  get window() {
    const { width, height, periodX, periodY } = this;
    const marginX = periodX && Math.max(0, width - periodX * this.scaleX) / 2;
    const marginY = periodY && Math.max(0, height - periodY * this.scale) / 2;
    const [top, bottom] = this.sight.isEarth
      ? [90, -90].map((pole) => clamp(this.toScreen(0, pole)[1], 0, height))
      : [marginY, height - marginY];
    return [marginX, top, width - marginX, bottom];
  }

  /** Where it is, as an address gives it. */
  get position() {
    const middle = [this.x, this.y].map((value, way) => this.round(this.sight.wrapped(value, way)));
    return [...middle, Number(this.scale.toPrecision(4))];
  }

  /** @type {(x: number, y: number) => Pixel} */
  toScreen(x, y) {
    return [
      this.width / 2 + shortest(x - this.x, this.periodX) * this.scaleX,
      this.height / 2 - shortest(y - this.y, this.periodY) * this.scale,
    ];
  }

  /** @type {(pixel: Pixel) => Place} The nearest place that is shown. It may be past a seam. */
  toWorld(pixel) {
    const [left, top, right, bottom] = this.window;
    return [
      this.x + (clamp(pixel[0], left, right) - this.width / 2) / this.scaleX,
      this.y - (clamp(pixel[1], top, bottom) - this.height / 2) / this.scale,
    ];
  }

  /**
   * Where on the screen a box can be seen: nowhere, once, or on both sides of a seam.
   * @type {(box: Box) => {box: Box, project: (x: number, y: number) => Pixel}[]}
   */
  imagesOf([minX, minY, maxX, maxY]) {
    const { scaleX, scale, width, height } = this;
    /** @type {(span: Span, middle: number, length: number, period: number) => number[]} */
    const middles = ([low, high], middle, length, period) => {
      const reach = Math.min(length, period || Infinity) / 2;
      const nearest = period && period * Math.round((low / 2 + high / 2 - middle) / period);
      return (period ? [-period, 0, period] : [0]).map((turn) => middle + (nearest + turn))
        .filter((one) => low <= one + reach && high >= one - reach);
    };
    const ys = middles([minY, maxY], this.y, height / scale, this.periodY);
    return middles([minX, maxX], this.x, width / scaleX, this.periodX).flatMap((middleX) =>
      ys.map((middleY) => {
        /** @type {(x: number, y: number) => Pixel} */
        const project = (x, y) =>
          [width / 2 + (x - middleX) * scaleX, height / 2 - (y - middleY) * scale];
        return { box: [...project(minX, maxY), ...project(maxX, minY)], project };
      }));
  }

  /** @type {(x: number, y: number, scale?: number) => void} */
  moveTo(x, y, scale = this.scale) {
    const mostY = this.sight.isEarth ? 90 : LARGEST_COORDINATE;
    this.x = clamp(x, -LARGEST_COORDINATE, LARGEST_COORDINATE);
    this.y = clamp(y, -mostY, mostY);
    this.scale = this.#allowed(scale);
  }

  /** @type {(x: number, y: number) => void} Goes the shorter way round. */
  centerOn(x, y) {
    this.moveTo(
      this.x + shortest(x - this.x, this.periodX), this.y + shortest(y - this.y, this.periodY));
  }

  /** @param {Box} box */
  fit([minX, minY, maxX, maxY]) {
    this.#glide = { dx: 0, dy: 0, zoom: 0, left: 0, top: 0 };
    // On the Earth the scale across follows from the scale up, so this takes a few rounds.
    for (let round = 0; round < 8; round++) {
      const across = this.width / (maxX - minX) * this.scale / this.scaleX;
      const scale = FIT_SHARE * Math.min(across, this.height / (maxY - minY));
      this.moveTo(minX / 2 + maxX / 2, minY / 2 + maxY / 2, Number.isFinite(scale) ? scale : 10);
    }
    // So that a reload shows the very same picture.
    const [x, y, scale] = this.position;
    this.moveTo(x, y, scale);
  }

  /** @type {(dx: number, dy: number) => void} Moves the picture by so many pixels. */
  pan(dx, dy) {
    this.moveTo(this.x - dx / this.scaleX, this.y + dy / this.scale);
  }

  /** @type {(factor: number, left: number, top: number) => void} Keeps that pixel in place. */
  zoom(factor, left, top) {
    const [right, down] = [left - this.width / 2, top - this.height / 2];
    const { scaleX } = this;
    const scale = this.#allowed(this.scale * factor);
    this.moveTo(this.x, this.y - down * (1 / this.scale - 1 / scale), scale);
    this.moveTo(this.x + right * (1 / scaleX - 1 / this.scaleX), this.y);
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
   * @param {number} milliseconds Since the last call. Infinity ends the move at its goal.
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
    /** @type {(way: number, middle: number, length: number, scale: number) => number[]} */
    const along = (way, middle, length, scale) => {
      const side = 2 ** Math.ceil(Math.log2(pixels / scale));
      const reach = length / 2 * OVERSCAN / scale;
      let low = Math.floor((this.sight.wrapped(middle, way) - reach) / side) * side;
      let high = Math.ceil((this.sight.wrapped(middle, way) + reach) / side) * side;
      const seams = this.sight.seams(way);
      if (seams && high - low >= seams[1] - seams[0]) [low, high] = seams;
      return [low, high, Math.ceil((high - low) / side)];
    };
    const [minX, maxX, columns] = along(0, this.x, this.width, this.scaleX);
    const [minY, maxY, rows] = along(1, this.y, this.height, this.scale);
    return { box: [minX, minY, maxX, maxY], grid: [columns, rows] };
  }

  /**
   * Rounds a coordinate to the fewest decimals that tell one pixel from the next.
   * @param {number} value
   */
  round(value) {
    return rounded(value, this.scale);
  }

  /** @param {number} scale */
  #allowed(scale) {
    const isBounded = this.sight.isEarth || (this.periodX > 0 && this.periodY > 0);
    const least = 100 / (isBounded ? Math.max(this.periodX, this.periodY) : 4 * LARGEST_COORDINATE);
    // Any closer, and doubles could not tell one pixel from the next.
    const most = 2 ** 51 / Math.max(Math.abs(this.x), Math.abs(this.y), this.periodX, 1e-3);
    return clamp(scale, least, most);
  }
}

// Carries entities from where they were drawn to where a new frame has them, so that they glide
// though frames come only a few times a second.

import { shortest } from "../geometry/numbers.js";

/** @import { Camera } from "../geometry/camera.js" */
/** @import { Frame } from "./frame.js" */

const LONGEST_GLIDE = 600;
/** A step this many times the usual one is a jump to somewhere else, and is shown as one. */
const JUMP_FACTOR = 16;

/**
 * For each of `keys`, its place in `among`, or -1.
 * @param {Int32Array} keys
 * @param {Int32Array} among
 */
function placesOf(keys, among) {
  const shift = Math.clz32(2 * among.length + 1);
  const slots = new Int32Array(2 ** (32 - shift)).fill(-1);
  /** @param {number} key */
  const slotOf = (key) => {
    let slot = Math.imul(key, 0x9e3779b1) >>> shift;
    while (slots[slot] >= 0 && among[slots[slot]] !== key) slot = (slot + 1) & (slots.length - 1);
    return slot;
  };
  for (let i = 0; i < among.length; i++) slots[slotOf(among[i])] = i;
  const places = new Int32Array(keys.length);
  for (let i = 0; i < keys.length; i++) places[i] = slots[slotOf(keys[i])];
  return places;
}

/** @param {Frame} frame */
function breadthOf({ region: { box } }) {
  return Math.max(box[2] - box[0], box[3] - box[1]);
}

export class Motion {
  /** How many entities are not where the last frame had them. */
  moved = 0;
  #start;
  #end;
  /** The usual time between frames, in milliseconds. */
  #interval = 60;

  /**
   * @param {Frame} frame
   * @param {Motion | null} last
   * @param {Camera} camera
   * @param {number} now
   */
  constructor(frame, last, camera, now) {
    this.frame = frame;
    /** Each entity's way from where it was drawn to where it is. */
    this.dx = new Float32Array(frame.size);
    this.dy = new Float32Array(frame.size);
    this.#start = now;
    this.#end = now;
    if (!last || frame.size === 0) return;
    this.#interval = 0.7 * last.#interval + 0.3 * Math.min(now - last.#start, LONGEST_GLIDE);
    if (this.#follow(last, camera, last.remaining(now))) this.#end = now + 1.3 * this.#interval;
  }

  /**
   * The share of their way that the entities have yet to go.
   * @param {number} now
   */
  remaining(now) {
    return now >= this.#end ? 0 : Math.min(1, (this.#end - now) / (this.#end - this.#start));
  }

  /**
   * Whether anything is moving. It stays so for a moment, in case the next frame is only late.
   * @param {number} now
   */
  isUnderWay(now) {
    return this.#end > this.#start && now < this.#end + 250;
  }

  /**
   * Fills in the ways, and says whether any entity has one to go.
   * @param {Motion} last
   * @param {Camera} camera
   * @param {number} remaining
   */
  #follow(last, { periodX, periodY }, remaining) {
    const { frame, dx, dy } = this;
    const before = last.frame;
    const shiftX = frame.region.box[0] - before.region.box[0];
    const shiftY = frame.region.box[1] - before.region.box[1];
    // Offsets from two different corners are rounded differently.
    const noise = 3e-7 * Math.max(breadthOf(frame), breadthOf(before));
    const places = placesOf(frame.keys, before.keys);
    const samples = [];
    for (let row = 0; row < frame.size; row++) {
      const place = places[row];
      if (place < 0) continue;
      const stepX = shortest(frame.x[row] + shiftX - before.x[place], periodX);
      const stepY = shortest(frame.y[row] + shiftY - before.y[place], periodY);
      const step = Math.abs(stepX) + Math.abs(stepY);
      dx[row] = last.dx[place] * remaining;
      dy[row] = last.dy[place] * remaining;
      if (step <= noise + 3e-7 * (Math.abs(frame.x[row]) + Math.abs(frame.y[row]))) continue;
      dx[row] += stepX;
      dy[row] += stepY;
      if (this.moved++ % 64 === 0 || samples.length < 64) samples.push(step);
    }
    if (this.moved === 0) return remaining > 0 && last.moved > 0;

    const median = Float32Array.from(samples).sort()[samples.length >> 1];
    const jump = Math.min(JUMP_FACTOR * median, breadthOf(frame) / 3);
    for (let row = 0; row < frame.size; row++) {
      if (Math.abs(dx[row]) + Math.abs(dy[row]) > jump) dx[row] = dy[row] = 0;
    }
    return true;
  }
}

// Gives each value of a field its place on a ramp of colors. The ends of the ramp are round numbers
// that follow the values, but only when they must, so that colors do not flicker.

import { clamp, roundStep } from "../geometry/numbers.js";

/** @import { Frame } from "../data/frame.js" */

/** At each end, so that one wild value does not leave all the rest the same color. */
const SHARE_LEFT_OUT = 0.02;
const MOST_SAMPLES = 2000;
/** Positive values that differ by more than this factor get a logarithmic scale. */
const WIDE_RATIO = 1000;

export class Shades {
  low = NaN;
  high = NaN;
  /** Whether some values lie past the low and past the high end. */
  beyond = [false, false];
  #isLogarithmic = false;
  /** @type {Frame | null} */
  #frame = null;
  #shades = new Uint8Array(0);

  /** The value half way along the ramp. */
  get middle() {
    const { low, high } = this;
    return this.#isLogarithmic ? Math.sqrt(low) * Math.sqrt(high) : low / 2 + high / 2;
  }

  /** @param {Frame} frame It has values. */
  of(frame) {
    if (frame === this.#frame) return this.#shades;
    const { values } = this.#frame = frame;
    this.#adapt(values);
    /** @type {(value: number) => number} Halved, so that no difference overflows. */
    const scaled = this.#isLogarithmic ? (value) => Math.log(value) : (value) => value / 2;
    const { low, high } = this;
    const [start, length] = [scaled(low), scaled(high) - scaled(low)];
    this.#shades = new Uint8Array(values.length);
    for (let row = 0; row < values.length; row++) {
      this.#shades[row] = (scaled(clamp(values[row], low, high)) - start) / length * 255;
    }
    this.beyond = [values.some((value) => value < low), values.some((value) => value > high)];
    return this.#shades;
  }

  /** @param {Float64Array} values */
  #adapt(values) {
    const stride = Math.ceil(values.length / MOST_SAMPLES);
    const samples = values.filter((_, row) => row % stride === 0).sort();
    /** @param {number} skipped */
    const ends = (skipped) => [samples[skipped], samples[samples.length - 1 - skipped]];
    let [low, high] = ends(Math.floor(samples.length * SHARE_LEFT_OUT));
    if (low === high) [low, high] = ends(0);
    const isCramped = low < high && high - low < (this.high - this.low) / 20;
    if (low >= this.low && high <= this.high && !isCramped) return;

    this.#isLogarithmic = low > 0 && high > WIDE_RATIO * low;
    if (this.#isLogarithmic) {
      this.low = 10 ** Math.floor(Math.log10(low));
      this.high = Math.min(10 ** Math.ceil(Math.log10(high)), Number.MAX_VALUE);
    } else {
      const step = roundStep(high / 10 - low / 10 || 1);
      this.low = Math.max(Math.floor(low / step) * step, -Number.MAX_VALUE);
      this.high = clamp(Math.ceil(high / step) * step, this.low + step, Number.MAX_VALUE);
    }
  }
}

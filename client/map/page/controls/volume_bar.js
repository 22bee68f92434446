// For a volume: from where it is seen, and the slab of depth that is shown.

import { clamp, rounded } from "../geometry/numbers.js";
import { AXIS_NAMES } from "../geometry/sight.js";
import { byId, Choice, inputById, setHidden, setText } from "./dom.js";
import { formatCoordinate } from "./text.js";

/** @import { Span } from "../geometry/numbers.js" */
/** @import { Sight } from "../geometry/sight.js" */

/** Of each slider, from one end of the depth to the other. */
const STEPS = 100;
/** The share of the depth in the slab that a key starts with. */
const FIRST_SHARE = 0.2;

export class VolumeBar {
  #sliders = [inputById("slab-low"), inputById("slab-high")];
  /** @type {Span} How deep the entities reach. */
  #depth = [0, 1];
  #choice;
  #sight;
  #changed;

  /**
   * @param {Sight} sight
   * @param {() => void} turned The user chose another view.
   * @param {() => void} changed
   */
  constructor(sight, turned, changed) {
    this.#sight = sight;
    this.#changed = changed;
    this.#choice = new Choice("view", (event) => {
      if (this.#choice.value === sight.view) return;
      [sight.view, sight.slab] = [this.#choice.value, null];
      if (event) turned();
    });
    this.#sliders.forEach((slider, end) => slider.oninput = () => {
      const [low, high] = sight.slab ?? [this.#depthAt(0), this.#depthAt(STEPS)];
      const depth = this.#depthAt(slider.valueAsNumber);
      const isAll = this.#sliders.every((one, i) => one.valueAsNumber === i * STEPS);
      if (isAll) return this.#setSlab(null);
      this.#setSlab(end === 0 ? [depth, Math.max(depth, high)] : [Math.min(low, depth), depth]);
    });
    byId("slab-all").onclick = () => this.#setSlab(null);
  }

  /** @returns {Record<string, (event: KeyboardEvent) => void>} */
  get keys() {
    /** @type {(view: string) => (event: Event) => void} */
    const turn = (view) => (event) => this.#sight.isVolume && this.#choice.choose(view, event);
    return {
      1: turn("top"),
      2: turn("front"),
      3: turn("side"),
      "[": () => this.#slide(-1),
      "]": () => this.#slide(1),
    };
  }

  /** @type {(view: string, slab: Span | null) => void} */
  set(view, slab) {
    this.#choice.choose(view);
    this.#sight.slab = slab;
  }

  /** @param {Span[] | null | undefined} extent */
  show(extent) {
    const { isVolume, slab, axes } = this.#sight;
    setHidden(byId("volume"), !isVolume);
    if (!isVolume) return;
    const [low, high] = extent?.[axes[2]] ?? this.#depth;
    this.#depth = low < high ? [low, high] : [low - 1, high + 1];
    const name = AXIS_NAMES[axes[2]];
    const ends = (slab ?? this.#depth).map((depth, end) => {
      const share = clamp((depth - this.#depth[0]) / (this.#depth[1] - this.#depth[0]), 0, 1);
      this.#sliders[end].value = `${Math.round(share * STEPS)}`;
      this.#sliders[end].setAttribute("aria-valuetext", `${name} ${this.#rounded(depth)}`);
      byId("slab").style.setProperty(end === 0 ? "--from" : "--to", `${share}`);
      return formatCoordinate(depth);
    });
    // Where both are at the far end, the low one must be on top to be taken hold of.
    this.#sliders[0].classList.toggle("on-top", this.#sliders[0].valueAsNumber > STEPS / 2);
    setText(byId("slab-text"), slab ? `${name} from ${ends[0]} to ${ends[1]}` : `every ${name}`);
    byId("slab-all").setAttribute("aria-pressed", `${!slab}`);
  }

  /** @param {number} depth */
  #rounded(depth) {
    return rounded(depth, 2 * STEPS / (this.#depth[1] - this.#depth[0]));
  }

  /** @param {number} step The ends are a little past the furthest entities, despite rounding. */
  #depthAt(step) {
    const [low, high] = this.#depth;
    const outward = (step >= STEPS ? 0.3 : 0) - (step <= 0 ? 0.3 : 0);
    return this.#rounded(low + (step + outward) / STEPS * (high - low));
  }

  /** @param {number} way Moves the slab by half its thickness, or starts one at that end. */
  #slide(way) {
    if (!this.#sight.isVolume) return;
    const [low, high] = this.#sliders.map((slider) => slider.valueAsNumber);
    const thickness = this.#sight.slab ? high - low : FIRST_SHARE * STEPS;
    const moved = this.#sight.slab ? low + way * Math.max(thickness / 2, 1) : -way * STEPS;
    const start = clamp(Math.round(moved), 0, STEPS - thickness);
    this.#setSlab([this.#depthAt(start), this.#depthAt(start + thickness)]);
  }

  /** @param {Span | null} slab */
  #setSlab(slab) {
    this.#sight.slab = slab;
    this.show(null);
    this.#changed();
  }
}

// A range while it is being drawn: place by place, or in one drag.

import { rangeOf } from "../geometry/range.js";
import { distance } from "./gestures.js";

/** @import { Camera } from "../geometry/camera.js" */
/** @import { Pixel, Place } from "../geometry/numbers.js" */
/** @import { Kind, Range } from "../geometry/range.js" */

/** A polygon travels in a URL, which the map's server takes up to 8 KiB of. */
const MOST_CORNERS = 150;

export class Sketch {
  /** @type {Kind} */
  kind = "box";
  /** @type {Place[]} Those that are fixed. */
  places = [];
  #camera;
  #depth;
  #finished;

  /**
   * @param {Camera} camera
   * @param {() => number} depth At which it lies in a volume.
   * @param {(range: Range) => void} finished
   */
  constructor(camera, depth, finished) {
    this.#camera = camera;
    this.#depth = depth;
    this.#finished = finished;
  }

  get canFinish() {
    return this.places.length >= (this.kind === "polygon" ? 3 : 2);
  }

  /** @param {Pixel | null} aim Where its next place would be. */
  rangeWith(aim) {
    if (this.places.length === 0) return null;
    const places = aim ? [...this.places, this.#camera.toWorld(aim)] : this.places;
    return rangeOf(this.kind, places, this.#camera, this.#depth());
  }

  /**
   * A polygon ends at a place within `reach` of its first or last corner.
   * @type {(kind: Kind, pixel: Pixel, reach?: number) => void}
   */
  add(kind, pixel, reach = 0) {
    if (kind !== this.kind) this.cancel();
    this.kind = kind;
    const closes = kind === "polygon" && [...this.places.slice(0, 1), ...this.places.slice(-1)]
      .some((end) => distance(this.#camera.toScreen(...end), pixel) <= reach);
    if (!closes) this.places.push(this.#camera.toWorld(pixel));
    if (closes || this.places.length >= (kind === "polygon" ? MOST_CORNERS : 2)) this.finish();
  }

  finish() {
    if (!this.canFinish) return;
    const range = this.rangeWith(null);
    this.cancel();
    if (range) this.#finished(range);
  }

  cancel() {
    this.places = [];
  }
}

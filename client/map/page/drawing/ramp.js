// Runs of 256 colors, each lighter than the last.

import { contextOf } from "../controls/dom.js";

export class Ramp {
  /** @param {string[]} stops */
  constructor(stops) {
    const context = contextOf(document.createElement("canvas"));
    const gradient = context.createLinearGradient(0, 0, 256, 0);
    stops.forEach((color, i) => gradient.addColorStop(i / (stops.length - 1), color));
    context.fillStyle = gradient;
    context.fillRect(0, 0, 256, 1);
    this.pixels = new Int32Array(context.getImageData(0, 0, 256, 1).data.buffer);
    this.css = `linear-gradient(to right, ${stops})`;
  }
}

/** From a lone entity to the most crowded square. */
export const DENSITY_RAMP = new Ramp([
  "#243a72", "#2b6a9f", "#27999f", "#4cc68f", "#c4df62", "#fff3c4",
]);

/** Even a lone dot of its darkest color stands out. */
export const VALUE_RAMP = new Ramp(["#7a5cf0", "#3f8ef5", "#27c0c8", "#7be06b", "#ffe94d"]);

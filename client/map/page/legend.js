// Gives each group of entities a color, and says which is which. A click hides a group.

import { paintRamp } from "./density_layer.js";
import { byId, element, setChildren, setText } from "./dom.js";
import { pixelOf } from "./raster.js";
import { formatCount, formatTags, printable } from "./text.js";

/** @import { Frame } from "./frame.js" */

const PALETTE = [
  "#ffb454", "#3ddbb4", "#ff7eb6", "#5aa9ff", "#c5e85c", "#b497ff", "#ff6b57", "#7ee7ff", "#f5ecd7",
];
const PLAIN_COLOR = "#9db8d9";
const OTHERS_COLOR = "#5f6b7c";
/** The key of all that have no color of their own. The rest are "=" and a group. */
const OTHERS = "others";
const PLAIN = "=";

const inOrder = new Intl.Collator("en", { numeric: true }).compare;

export class Legend {
  /** @type {Map<string, string>} Colors stay with their keys for as long as there are enough. */
  #colors = new Map();
  /** @type {Set<string>} */
  #hidden = new Set();
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    paintRamp(/** @type {HTMLCanvasElement} */ (byId("ramp-colors")));
  }

  reset() {
    this.#colors.clear();
    this.#hidden.clear();
    this.hide();
  }

  hide() {
    byId("legend").hidden = true;
  }

  /**
   * The pixel for each of a frame's groups, or 0 if it is hidden.
   * @param {Frame} frame
   */
  colorsOf({ groups }) {
    const keys = groups.flatMap((group) => group ? [`=${group}`] : []);
    const taken = keys.map((key) => this.#colors.get(key));
    const given = [...this.#colors.values()];
    const free = PALETTE.filter((color) => !taken.includes(color))
      .sort((a, b) => Number(given.includes(a)) - Number(given.includes(b)));
    const newcomers = keys.filter((key) => !this.#colors.has(key)).slice(0, free.length);
    newcomers.sort(inOrder).forEach((key, i) => {
      for (const [old, color] of this.#colors) if (color === free[i]) this.#colors.delete(old);
      this.#colors.set(key, free[i]);
    });
    return Int32Array.from(groups, (group) => {
      const key = this.#keyOf(group);
      return this.#hidden.has(key) ? 0 : pixelOf(this.#colorOf(key));
    });
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array} counts By group.
   * @param {boolean} byOwner
   * @param {string[]} tagNames
   */
  showGroups({ groups }, counts, byOwner, tagNames) {
    /** @type {Map<string, number>} */
    const totals = new Map();
    groups.forEach((group, i) => {
      const key = this.#keyOf(group);
      if (counts[i] > 0) totals.set(key, (totals.get(key) ?? 0) + counts[i]);
    });
    const named = [...totals.keys()].filter((key) => this.#colors.has(key)).sort(inOrder);
    const keys = [...named, ...[PLAIN, OTHERS].filter((key) => totals.has(key))];
    /** @param {string} key */
    const nameOf = (key) => {
      if (key === OTHERS) return "others";
      if (key === PLAIN) return byOwner ? "no owner" : "no tags";
      return byOwner ? printable(key.slice(1)) : formatTags(key.slice(1), tagNames);
    };
    setChildren(byId("groups"), keys, (key) => this.#makeRow(key)).forEach((row, i) => {
      const [swatch, name, count] = /** @type {Iterable<HTMLElement>} */ (row.children);
      swatch.style.background = this.#colorOf(keys[i]);
      setText(name, nameOf(keys[i]));
      setText(count, formatCount(totals.get(keys[i]) ?? 0));
      row.setAttribute("aria-pressed", `${!this.#hidden.has(keys[i])}`);
    });
    this.#show(byOwner ? "Owners" : "Tags", "in view", false);
    if (keys.length === 0) this.hide();
  }

  /** @type {(frame: Frame, most: number) => void} */
  showDensity({ region: { box, grid } }, most) {
    const side = Number(((box[2] - box[0]) / grid[0]).toPrecision(3));
    setText(byId("ramp-most"), formatCount(Math.max(most, 4)));
    this.#show("Density", `per ${side} × ${side}`, true);
  }

  /** @type {(title: string, unit: string, isDensity: boolean) => void} */
  #show(title, unit, isDensity) {
    setText(byId("legend-title"), title);
    setText(byId("legend-unit"), unit);
    byId("legend").hidden = false;
    byId("groups").hidden = isDensity;
    byId("ramp").hidden = !isDensity;
  }

  /** @param {string} key */
  #makeRow(key) {
    const row = element("button", element("i"), element("span"), element("data"));
    row.title = "Hide or show";
    row.onclick = () => {
      if (!this.#hidden.delete(key)) this.#hidden.add(key);
      this.#changed();
    };
    return row;
  }

  /** @param {string | null} group */
  #keyOf(group) {
    return group === "" || (group && this.#colors.has(`=${group}`)) ? `=${group}` : OTHERS;
  }

  /** @param {string} key */
  #colorOf(key) {
    return this.#colors.get(key) ?? (key === PLAIN ? PLAIN_COLOR : OTHERS_COLOR);
  }
}

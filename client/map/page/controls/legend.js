// Gives entities their colors, and says which is which. A click hides a group.

import { DENSITY_RAMP, VALUE_RAMP } from "../drawing/ramp.js";
import { pixelOf } from "../drawing/raster.js";
import { Shades } from "../drawing/shades.js";
import { byId, element, OneTabStop, setHidden, setText } from "./dom.js";
import { formatCoordinate, formatCount, formatRoughly, formatTags, printable } from "./text.js";

/** @import { Frame } from "../data/frame.js" */
/** @import { Coloring } from "../drawing/entity_layer.js" */
/** @import { Ramp } from "../drawing/ramp.js" */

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
  #shades = new Shades();
  /** What those are the colors of. */
  #by = "";
  #list = new OneTabStop(byId("groups"));
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  reset() {
    this.#colors.clear();
    this.#hidden.clear();
    this.#shades = new Shades();
    this.hide();
  }

  hide() {
    setHidden(byId("legend"), true);
  }

  /** @type {(frame: Frame) => Coloring} */
  coloringOf(frame) {
    if (frame.color !== this.#by) this.reset();
    this.#by = frame.color;
    if (frame.values.length === 0) return { groups: frame.group, colors: this.#colorsOf(frame) };
    return { groups: this.#shades.of(frame), colors: VALUE_RAMP.pixels };
  }

  /** @type {(frame: Frame, counts: Uint32Array, tagNames: string[]) => void} Counts by group. */
  showColors(frame, counts, tagNames) {
    if (frame.values.length === 0) return this.#showGroups(frame, counts, tagNames);
    const { low, middle, high, beyond } = this.#shades;
    const isNarrow = high - low < Math.abs(middle) / 10;
    const [least, between, most] = [low, middle, high].map((value) =>
      isNarrow ? formatCoordinate(Number(value.toPrecision(15))) : formatRoughly(value));
    const marks = [`${beyond[0] ? "≤ " : ""}${least}`, between, `${beyond[1] ? "≥ " : ""}${most}`];
    this.#showRamp(printable(frame.color), "", VALUE_RAMP, marks);
  }

  /** @type {(frame: Frame, most: number, unit: string) => void} */
  showDensity({ region: { box, grid } }, most, unit) {
    const sides = grid.map((count, way) => formatRoughly((box[way + 2] - box[way]) / count) + unit);
    const marks = ["1", "", formatCount(Math.max(most, 4))];
    this.#showRamp("Density", `per ${sides.join(" × ")}`, DENSITY_RAMP, marks);
  }

  /**
   * The pixel for each of a frame's groups, or 0 if it is hidden.
   * @param {Frame} frame
   */
  #colorsOf({ groups }) {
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

  /** @type {(frame: Frame, counts: Uint32Array, tagNames: string[]) => void} */
  #showGroups({ groups, color }, counts, tagNames) {
    const byOwner = color === "owner";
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
    this.#list.setChildren(keys, (key) => this.#makeRow(key)).forEach((row, i) => {
      const [swatch, name, count] = /** @type {Iterable<HTMLElement>} */ (row.children);
      swatch.style.background = this.#colorOf(keys[i]);
      setText(name, nameOf(keys[i]));
      setText(count, formatCount(totals.get(keys[i]) ?? 0));
      row.setAttribute("aria-pressed", `${!this.#hidden.has(keys[i])}`);
    });
    if (keys.length === 0) this.hide();
    else this.#show(byOwner ? "Owners" : "Tags", "in view", false);
  }

  /** @type {(title: string, unit: string, ramp: Ramp, marks: string[]) => void} */
  #showRamp(title, unit, ramp, marks) {
    byId("ramp-colors").style.background = ramp.css;
    ["ramp-least", "ramp-middle", "ramp-most"].forEach((id, i) => setText(byId(id), marks[i]));
    this.#show(title, unit, true);
  }

  /** @type {(title: string, unit: string, isRamp: boolean) => void} */
  #show(title, unit, isRamp) {
    setText(byId("legend-title"), title);
    // Only a field has no unit here, and its name keeps its case.
    byId("legend-title").classList.toggle("name", unit === "");
    setText(byId("legend-unit"), unit);
    setHidden(byId("legend"), false);
    setHidden(byId("groups"), isRamp);
    setHidden(byId("ramp"), !isRamp);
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

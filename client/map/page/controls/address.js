// Keeps what the page shows in its address, so that a reload or a link comes back to the same view.

/** @import { Span } from "../geometry/numbers.js" */

/**
 * @typedef {object} Bookmark
 * @property {string} world
 * @property {number[] | null} at The middle of the picture, and the pixels to a unit.
 * @property {string} color
 * @property {string} layer
 * @property {string} view
 * @property {Span | null} slab
 */

/** These go without saying. */
const USUAL = { world: "", at: "", color: "tags", layer: "auto", view: "top", slab: "" };

/** @type {(text: string, count: number) => number[] | null} */
function numbersOf(text, count) {
  const numbers = text.split(",").map(parseFloat);
  return numbers.length === count && numbers.every(Number.isFinite) ? numbers : null;
}

export class Address {
  /** One that differs from this is the user's, and is about to be read. */
  #knownHash = location.hash;
  #open;

  /** @param {(bookmark: Bookmark) => void} open */
  constructor(open) {
    this.#open = open;
    addEventListener("hashchange", () => this.read());
  }

  read() {
    this.#knownHash = location.hash;
    const texts = { ...USUAL, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
    const [at, slab] = [numbersOf(texts.at, 3), numbersOf(texts.slab, 2)];
    this.#open({
      ...texts,
      at: at && at[2] > 0 ? at : null,
      slab: slab && slab[0] <= slab[1] ? [slab[0], slab[1]] : null,
    });
  }

  /** @param {Bookmark} bookmark */
  write(bookmark) {
    if (location.hash !== this.#knownHash) return;
    const parts = Object.entries(USUAL).flatMap(([name, usual]) => {
      const value = bookmark[/** @type {keyof Bookmark} */ (name)] ?? "";
      if (value === usual) return [];
      if (Array.isArray(value)) return [`${name}=${value.join().replaceAll("+", "")}`];
      return [`${name}=${encodeURIComponent(value)}`];
    });
    const hash = `#${parts.join("&")}`;
    if (hash !== this.#knownHash) history.replaceState(null, "", hash);
    this.#knownHash = location.hash;
  }
}

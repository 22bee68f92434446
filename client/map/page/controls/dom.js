// The page's elements. Text goes in only as text; the Content-Security-Policy forbids markup.

import { printable } from "./text.js";

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @param {HTMLCanvasElement} canvas
 * @param {CanvasRenderingContext2DSettings} options
 */
export function contextOf(canvas, options = {}) {
  const context = canvas.getContext("2d", options);
  if (!context) throw new Error("this browser cannot draw on a canvas");
  return context;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {(string | Node)[]} children
 */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * Leaves the same text alone, so that it can be selected while the page is live.
 * @type {(target: Element, text: string) => void}
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @type {(target: HTMLElement, hidden: boolean) => void} The map takes the focus from it. */
export function setHidden(target, hidden) {
  if (target.hidden === hidden) return;
  if (hidden && target.contains(document.activeElement)) byId("map").focus();
  target.hidden = hidden;
}

/**
 * Gives `parent` one child for each key. A child whose key stays is kept, and so can be clicked or
 * keep the focus while others come and go.
 * @type {(parent: HTMLElement, keys: string[], make: (key: string) => HTMLElement) => Element[]}
 */
export function setChildren(parent, keys, make) {
  const wanted = new Set(keys);
  const kept = new Map();
  for (const child of [...parent.children]) {
    const key = child.getAttribute("data-key") ?? "";
    if (wanted.has(key)) kept.set(key, child);
    else child.remove();
  }
  return keys.map((key, i) => {
    const child = kept.get(key) ?? make(key);
    child.dataset.key = key;
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
    return child;
  });
}

/** A list of buttons that Tab passes in one step, and within which the arrows move. */
export class OneTabStop {
  #list;

  /** @param {HTMLElement} list */
  constructor(list) {
    this.#list = list;
    list.addEventListener("focusin", ({ target }) => this.#stopAt(target));
    list.onkeydown = (event) => {
      const buttons = [...list.querySelectorAll("button")];
      const at = buttons.findIndex((button) => button === event.target);
      const to = {
        ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1,
        Home: 0, End: buttons.length - 1,
      }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      buttons[to]?.focus();
    };
  }

  /** @type {(keys: string[], make: (key: string) => HTMLElement) => Element[]} */
  setChildren(keys, make) {
    const list = this.#list;
    const hadFocus = list.contains(document.activeElement);
    const children = setChildren(list, keys, make);
    const stop = list.querySelector("[tabindex='0']") ?? children[0];
    this.#stopAt(stop);
    if (hadFocus && !list.contains(document.activeElement)) {
      (stop instanceof HTMLElement ? stop : byId("map")).focus();
    }
    return children;
  }

  /** @param {EventTarget | null} stop */
  #stopAt(stop) {
    for (const child of this.#list.children) {
      child.setAttribute("tabindex", child === stop ? "0" : "-1");
    }
  }
}

/** A row of buttons of which one is pressed: at first, the first. */
export class Choice {
  value = "";
  #buttons;
  #changed;

  /**
   * @param {string} id
   * @param {(event?: Event) => void} changed With the event, if the user chose.
   */
  constructor(id, changed) {
    this.#buttons = [...byId(id).querySelectorAll("button")];
    for (const one of this.#buttons) one.onclick = (event) => this.choose(one.value, event);
    this.#press(this.#buttons[0]);
    this.#changed = changed;
  }

  /**
   * A value that is not on offer means the first, unless the user chose it.
   * @type {(value: string, event?: Event) => void}
   */
  choose(value, event) {
    const button = this.#buttons.find((one) => one.value === value && !one.hidden);
    if (event && !button) return;
    this.#press(button ?? this.#buttons[0]);
    this.#changed(event);
  }

  /** @param {(value: string) => boolean} isOffered */
  offer(isOffered) {
    for (const button of this.#buttons) setHidden(button, !isOffered(button.value));
    this.choose(this.value);
  }

  /** @param {HTMLButtonElement} chosen */
  #press(chosen) {
    this.value = chosen.value;
    for (const button of this.#buttons) button.setAttribute("aria-pressed", `${button === chosen}`);
  }
}

/** A menu whose options are their own names. */
export class Menu {
  #select;

  /**
   * @param {string} id
   * @param {() => void} changed By the user.
   */
  constructor(id, changed) {
    this.#select = /** @type {HTMLSelectElement} */ (byId(id));
    this.#select.onchange = changed;
  }

  get value() {
    return this.#select.value;
  }

  /** @type {(names: string[], chosen?: string) => void} One not among them means the first. */
  offer(names, chosen = this.value) {
    setChildren(this.#select, names, (name) => new Option(printable(name), name));
    const value = names.includes(chosen) ? chosen : names[0] ?? "";
    if (this.value !== value) this.#select.value = value;
    setHidden(this.#select, names.length === 0);
  }
}

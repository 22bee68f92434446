// The page's elements. Text goes in only as text; the Content-Security-Policy forbids markup.

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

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

/** A row of buttons of which one is pressed: at first, the first. */
export class Choice {
  value = "";
  #buttons;
  #changed;

  /**
   * @param {string} id
   * @param {() => void} changed
   */
  constructor(id, changed) {
    this.#buttons = [...byId(id).querySelectorAll("button")];
    for (const button of this.#buttons) button.onclick = () => this.choose(button.value);
    this.#press(this.#buttons[0]);
    this.#changed = changed;
  }

  /** @param {string | null} value One that no button has means the first. */
  choose(value) {
    this.#press(this.#buttons.find((button) => button.value === value) ?? this.#buttons[0]);
    this.#changed();
  }

  /** @param {HTMLButtonElement} chosen */
  #press(chosen) {
    this.value = chosen.value;
    for (const button of this.#buttons) button.setAttribute("aria-pressed", `${button === chosen}`);
  }
}

// Shortcuts work wherever the focus is, but for the keys that the focused control itself needs.

import { byId } from "./dom.js";

const MOVES = /^(Arrow.*|Home|End|Page.*)$/;

/** @type {(target: EventTarget | null, key: string) => boolean} */
function needsKey(target, key) {
  if (target instanceof HTMLButtonElement) return key === " " || key === "Enter";
  if (target instanceof HTMLSelectElement) return key === " " || key === "Enter" || MOVES.test(key);
  if (!(target instanceof HTMLInputElement)) return false;
  return MOVES.test(key) || (target.type === "number" && /^([\d.,e+-]|Enter|Backspace)$/.test(key));
}

/** @param {Record<string, (event: KeyboardEvent) => void>} commands By key, in lower case. */
export function listenToKeys(commands) {
  /** Whether the arrows are stepping through a menu's options, each of which is a change. */
  let isStepping = false;
  addEventListener("keydown", (event) => {
    isStepping = MOVES.test(event.key);
    const command = commands[event.key.toLowerCase()];
    // Many keyboards type [ and ] with AltGr, which may count as Ctrl and Alt.
    const isHeld = (event.ctrlKey || event.metaKey || event.altKey)
      && !event.getModifierState("AltGraph");
    if (!command || isHeld || event.defaultPrevented || needsKey(event.target, event.key)) return;
    event.preventDefault();
    command(event);
  });
  for (const type of ["keyup", "pointerdown"]) addEventListener(type, () => isStepping = false);

  // A control that has been clicked or chosen from hands all the keys back to the map.
  addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement && !isStepping) byId("map").focus();
  });
  addEventListener("click", ({ target, detail }) => {
    if (detail > 0 && target instanceof Element && target.closest("button")) byId("map").focus();
  });
}

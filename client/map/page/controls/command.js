// Commands to paste into a shell, which reach the same server as the map.

import { element } from "./dom.js";

/** @import { Setup } from "../data/api.js" */

/** @param {string} word */
const quoted = (word) => /^[\w.,:/=+@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/**
 * The parts of a command, between which a line may break.
 * @param {Setup} setup
 * @param {string} verb
 * @param {string[]} operands
 * @param {Record<string, string>} flags
 */
export function commandOf({ serverFlags }, verb, operands = [], flags = {}) {
  const options = [...Object.entries(flags).flat(), ...serverFlags].map(quoted).join(" ");
  const parts = [operands.map(quoted).join(" "), ...options.split(/ (?=--\w)/)];
  // A name that starts with a dash would be taken for a flag.
  if (operands[0]?.startsWith("-")) parts.push(`-- ${parts.shift()}`);
  return [`nearfield ${verb}`, ...parts].filter((part) => part !== "");
}

/** @type {(code: HTMLElement, parts: string[]) => void} */
export function showCommand(code, parts) {
  if (code.textContent === parts.join(" ")) return;
  code.replaceChildren(...parts.flatMap((part) => [" ", element("span", part)]).slice(1));
}

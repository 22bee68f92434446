// Which address a call goes to: that of the node known to hold its world, or else the one of the
// caller's addresses that has not yet failed. It touches no network.

import { invalid } from "../errors.js";
import { shown } from "../values.js";

// A client may go through any number of worlds. To forget one costs a redirect.
const MAX_HOLDERS = 100_000;

export class Routes {
  readonly addresses: readonly string[];
  readonly #holders = new Map<string, string>();
  #current = 0;

  constructor(given: unknown) {
    const list: unknown[] = Array.isArray(given) ? given : [given];
    this.addresses = list.flatMap((each) => typeof each === "string" ? each.split(",") : [""])
      .map((address) => address.trim());
    if (this.addresses.length === 0 || !this.addresses.every(isAddress)) {
      throw invalid(`an address is HOST:PORT, but got ${shown(given)}`);
    }
  }

  choose(world: string | undefined): string {
    return this.#holders.get(world ?? "") ?? this.addresses[this.#current];
  }

  learn(world: string, holder: string): void {
    if (this.#holders.size >= MAX_HOLDERS) this.#holders.clear();
    this.#holders.set(world, holder);
  }

  forget(world: string | undefined): void {
    this.#holders.delete(world ?? "");
  }

  /** For a node that did not answer. Calls that fail together must not undo newer news. */
  avoid(world: string | undefined, address: string): void {
    if (this.choose(world) === address) this.forget(world);
    if (address !== this.addresses[this.#current]) return;
    this.#current = (this.#current + 1) % this.addresses.length;
  }
}

export function hostOf(address: string): string {
  return address.replace(/^\[|\]?:\d+$/g, "");
}

export function isAddress(text: string): boolean {
  const port = /^(?:\[[^\s\]]+\]|[^\s:/]+):(\d+)$/.exec(text)?.[1];
  return port !== undefined && Number(port) <= 65535;
}

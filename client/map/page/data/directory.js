// Keeps up with which `nearfield map` serves the page, and with its server's worlds.

import { ask } from "./api.js";
import { Poller } from "./poller.js";

/** @import { Setup } from "./api.js" */

export class Directory {
  /** @type {Setup} */
  setup = { server: "", world: "", tagNames: [], serverFlags: [], hasToken: false };
  /** @type {string[] | null} */
  worlds = null;
  /** @type {Setup | null} The one for which a world was last chosen. */
  #settled = null;

  /**
   * @param {() => string | undefined} current The world that is open.
   * @param {(world: string) => void} open
   * @param {() => void} ready Called when `setup` is first known. Commands and names of tags
   *   come from that, so no world is to be shown before.
   */
  constructor(current, open, ready) {
    this.poller = new Poller(async (signal) => {
      const isFirst = this.setup.server === "";
      this.setup = await ask("setup", {}, signal);
      if (isFirst) ready();
      this.worlds = await ask("worlds", {}, signal);
      const usual = this.setup.world || this.worlds[0];
      if (usual === undefined) return 1000;
      if (usual !== current() && this.#shouldLeave(current(), this.worlds)) open(usual);
      this.#settled = this.setup;
      return 1000;
    });
  }

  /**
   * Each run of the demo has a new world, and most often a new server. A page that was left open,
   * or an address that was kept, goes on to that. Otherwise a page waits for the world it names.
   * @type {(world: string | undefined, worlds: string[]) => boolean}
   */
  #shouldLeave(world, worlds) {
    const [now, last] = [this.setup, this.#settled];
    if (world === undefined) return true;
    if (!last) return now.world !== "" && !worlds.includes(world);
    if (now.server === last.server && now.world === last.world) return false;
    return !worlds.includes(world) || (now.world !== "" && world === last.world);
  }
}

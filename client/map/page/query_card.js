// The card that keeps asking the server what is in a range.

import { ask } from "./api.js";
import { byId, element, setChildren, setText } from "./dom.js";
import { Poller } from "./poller.js";
import { counted, printable } from "./text.js";

/** @import { Range, WorldInfo } from "./api.js" */

/** @type {(range: Range, space: WorldInfo["space"]) => string} */
function flagOf(range, space) {
  if ("circle" in range) return `--circle ${range.circle}`;
  const [minX, minY, maxX, maxY] = range.box;
  return `--box ${space === "volume" ? [minX, minY, "-inf", maxX, maxY, "inf"] : range.box}`;
}

export class QueryCard {
  /** @type {Range | null} */
  range = null;
  /** @type {Poller | null} */
  #poller = null;
  #select;
  #isPaused;

  /**
   * @param {(id: string) => void} select
   * @param {() => boolean} isPaused
   */
  constructor(select, isPaused) {
    this.#select = select;
    this.#isPaused = isPaused;
  }

  /** @type {(world: string, space: WorldInfo["space"], range: Range) => void} */
  open(world, space, range) {
    this.close();
    this.range = range;
    const flag = flagOf(range, space);
    const parts = world.startsWith("-") ? [flag, `-- ${world}`] : [world, flag];
    setText(byId("query-title"), "box" in range ? "In the box" : "In the circle");
    // A line may break between the parts, but not after a flag's dashes.
    byId("query-command").replaceChildren(
      "nearfield query", ...parts.flatMap((part) => [" ", element("span", part)]));
    this.#show("…", [], "");
    byId("query").hidden = false;

    let answered = false;
    this.#poller = new Poller(async (signal) => {
      if (answered && this.#isPaused()) return 100;
      const { count, ids } = await ask("query", { world, ...range }, signal).catch((error) => {
        if (!signal.aborted) this.#show("No answer", [], error.message);
        throw error;
      });
      answered = true;
      const remark = ids.length > 0 ? `The first ${ids.length} by id` : "Too many to list";
      this.#show(counted(count, "entity", "entities"), ids, ids.length < count ? remark : "");
      return 500;
    });
  }

  close() {
    this.#poller?.stop();
    this.range = null;
    byId("query").hidden = true;
  }

  /** @type {(headline: string, ids: string[], remark: string) => void} */
  #show(headline, ids, remark) {
    setText(byId("query-count"), headline);
    setText(byId("query-remark"), remark);
    byId("query-ids").hidden = ids.length === 0;
    setChildren(byId("query-ids"), ids, (id) => {
      const button = element("button", printable(id));
      button.onclick = () => this.#select(id);
      return button;
    });
  }
}

// The card that keeps asking the server what is in a range, and gives the same as a command.

import { ask, Failure } from "../data/api.js";
import { secondsSince } from "../data/pause.js";
import { Poller } from "../data/poller.js";
import { flagsOf } from "../geometry/range.js";
import { AXIS_NAMES } from "../geometry/sight.js";
import { commandOf, showCommand } from "./command.js";
import { byId, element, inputById, OneTabStop, setHidden, setText } from "./dom.js";
import { reasonFor } from "./notices.js";
import { counted, printable } from "./text.js";

/** @import { Matches } from "../data/api.js" */
/** @import { Directory } from "../data/directory.js" */
/** @import { Feed } from "../data/feed.js" */
/** @import { Moment } from "../data/pause.js" */
/** @import { Range } from "../geometry/range.js" */
/** @import { Sight } from "../geometry/sight.js" */

/**
 * The numbers of a range that can be typed, by the id of their input.
 * @type {Record<string, {
 *   of: (range: Range) => number | undefined, set: (range: Range, value: number) => Range }>}
 */
const NUMBERS = {
  "query-radius": { of: ({ radius }) => radius, set: (range, radius) => ({ ...range, radius }) },
  "query-angle": { of: ({ angle }) => angle, set: (range, angle) => ({ ...range, angle }) },
  "query-depth": {
    of: ({ points, depthAxis }) => depthAxis === undefined ? undefined : points[0][depthAxis],
    set: (range, depth) => ({
      ...range,
      points: range.points.map((point) =>
        point.map((value, axis) => axis === range.depthAxis ? depth : value)),
    }),
  },
};

/** @type {(range: Range, sight: Sight) => string} */
function titleOf({ kind }, sight) {
  if (kind === "segment") return "Hit by the segment";
  return `In the ${kind === "circle" && sight.isVolume ? "sphere" : kind}`;
}

/** @type {(moment: Moment | null) => Record<string, string>} */
function flagsOfMoment(moment) {
  if (!moment) return {};
  if ("frame" in moment) return { "--at": `${moment.frame}` };
  return { "--ago": secondsSince(moment.time).toFixed(1) };
}

export class QueryCard {
  /** @type {Range | null} */
  range = null;
  /** @type {Feed | null} */
  #feed = null;
  /** @type {Poller | null} */
  #poller = null;
  #list = new OneTabStop(byId("query-ids"));
  #sight;
  #directory;
  #select;
  #changed;

  /**
   * @param {Sight} sight
   * @param {Directory} directory
   * @param {(id: string) => void} select
   * @param {() => void} changed
   */
  constructor(sight, directory, select, changed) {
    this.#sight = sight;
    this.#directory = directory;
    this.#select = select;
    this.#changed = changed;
    for (const [id, number] of Object.entries(NUMBERS)) {
      inputById(id).onchange = () => {
        const [feed, range, value] = [this.#feed, this.range, inputById(id).valueAsNumber];
        if (!feed || !range) return;
        this.open(feed, Number.isFinite(value) ? number.set(range, value) : range);
      };
    }
    byId("query-close").onclick = () => this.close();
    byId("query-copy").onclick = () => {
      getSelection()?.selectAllChildren(byId("query-command"));
      // If the browser refuses, the command is at least selected.
      navigator.clipboard.writeText(byId("query-command").textContent).catch(() => {});
    };
  }

  /** @type {(feed: Feed, range: Range) => void} */
  open(feed, range) {
    this.#poller?.stop();
    [this.#feed, this.range] = [feed, range];
    setText(byId("query-title"), titleOf(range, this.#sight));
    setText(byId("query-radius-name"), this.#sight.isEarth ? "radius, m" : "radius");
    setText(byId("query-depth-name"), AXIS_NAMES[range.depthAxis ?? 2]);
    for (const [id, number] of Object.entries(NUMBERS)) {
      inputById(id).value = `${number.of(range) ?? ""}`;
      inputById(id).hidden = number.of(range) === undefined;
    }
    this.#show(feed, range, null);
    setHidden(byId("query"), false);
    byId("query-count").scrollIntoView({ block: "nearest" });
    this.#changed();

    this.#poller = new Poller(async (signal) => {
      const { pause } = feed;
      if (pause.isOn) {
        const { answer } = pause;
        if (answer?.range === range) this.#show(feed, range, answer.result, answer.movedOn);
        return 50;
      }
      const parameters = { world: feed.world, ...flagsOf(range, this.#sight) };
      const matches = await ask("query", parameters, signal).catch((error) => {
        if (error instanceof Failure && !signal.aborted) this.#show(feed, range, error);
        throw error;
      });
      if (!pause.isOn) this.#show(feed, range, matches);
      return 500;
    });
  }

  close() {
    this.#poller?.stop();
    this.range = null;
    setHidden(byId("query"), true);
    this.#changed();
  }

  /** @type {(feed: Feed, range: Range, got: Matches | Failure | null, moved?: boolean) => void} */
  #show(feed, range, result, movedOn = false) {
    const { setup } = this.#directory;
    const flags = { ...flagsOf(range, this.#sight), ...flagsOfMoment(feed.pause.moment) };
    showCommand(byId("query-command"), commandOf(setup, "query", [feed.world], flags));

    const { count, ids } = result && !(result instanceof Failure) ? result : { count: 0, ids: [] };
    const order = range.kind === "segment" ? "that it hits" : "by id";
    const remarks = [
      result instanceof Failure && reasonFor(result),
      ids.length === 0 && count > 0 && "Too many to list.",
      ids.length > 0 && count > ids.length && `The first ${ids.length} ${order}.`,
      movedOn && "The server no longer had the paused moment, so the picture has moved on.",
      setup.hasToken && "The command needs a token in NEARFIELD_TOKEN.",
    ];
    const headline = result instanceof Failure ? "No answer" : counted(count, "entity", "entities");
    setText(byId("query-count"), result ? headline : "…");
    setText(byId("query-remark"), remarks.filter(Boolean).join(" "));
    this.#list.setChildren(ids, (id) => {
      const button = element("button", printable(id));
      button.onclick = () => this.#select(id);
      return button;
    });
  }
}

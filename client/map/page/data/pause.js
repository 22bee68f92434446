// Holds the page at one moment of a world: the present when it was paused, or one of the past.
// The picture, the cards and the figures then all come from one still, and so agree.

import { flagsOf } from "../geometry/range.js";
import { ask, FAILED, failedWith } from "./api.js";

/** @import { Range } from "../geometry/range.js" */
/** @import { Sight } from "../geometry/sight.js" */
/** @import { Failure, History, Matches, Parameters, Still } from "./api.js" */

/**
 * @typedef {{frame: number} | {time: number}} Moment A time is one of `performance.now()`.
 *
 * @typedef {object} Answer What a range holds in the still.
 * @property {Range} range
 * @property {Matches | Failure} result
 * @property {boolean} movedOn Only the server can answer, and it no longer had the paused moment.
 */

/** @param {number} time */
export const secondsSince = (time) => (performance.now() - time) / 1000;

/** @type {(history: History) => boolean} Otherwise no writer stamps its changes. */
export const hasFrames = (history) => history.newestFrame > history.oldestFrame;

/** @type {(moment: Moment, history?: History) => Moment | null} Null is the present. */
function somewhatLater(moment, history) {
  if (!history) return null;
  if ("time" in moment) {
    const ago = 0.95 * Math.min(secondsSince(moment.time), history.seconds) - 0.01;
    return ago > 0 ? { time: performance.now() - 1000 * ago } : null;
  }
  const frame = Math.max(moment.frame, history.oldestFrame);
  const later = frame + Math.ceil((history.newestFrame - frame) / 20);
  return later < history.newestFrame ? { frame: later } : null;
}

export class Pause {
  isOn = false;
  /** @type {Moment | null} In a world with history. */
  moment = null;
  /** @type {Still | null} It stays until the next has come. */
  still = null;
  /** @type {Answer | null} */
  answer = null;
  /** Counts what the user has asked for. The still is of the request numbered `#met`. */
  #asked = 0;
  #met = 0;
  #lastName = "";

  /** @param {Moment | null} moment Null is the present. */
  start(moment) {
    this.isOn = true;
    this.moment = moment;
    this.#asked++;
  }

  stop() {
    this.isOn = false;
    this.moment = this.still = this.answer = null;
    this.#met = ++this.#asked;
  }

  /** @param {Range | null} range */
  needsStill(range) {
    const isAnswered = range === null || range === this.answer?.range;
    return this.isOn && (this.#met !== this.#asked || !isAnswered);
  }

  /**
   * @param {Parameters} seen The world, and what is in view of it.
   * @param {Range | null} range
   * @param {Sight} sight
   * @param {History | undefined} history
   * @param {AbortSignal} signal
   */
  async takeStill(seen, range, sight, history, signal) {
    const [asked, isAgain] = [this.#asked, this.#met === this.#asked];
    let { moment } = this;
    /** @type {Failure | null} */
    let refusal = null;
    /** @type {Still | null} */
    let still = null;
    while (!still) {
      const at = moment && ("time" in moment ? { ago: secondsSince(moment.time) } : moment);
      const flags = range && !refusal ? flagsOf(range, sight) : {};
      try {
        still = await ask("pause", { ...seen, ...at, ...flags, replaces: this.#lastName }, signal);
      } catch (error) {
        if (moment && failedWith(error, FAILED.momentForgotten)) {
          moment = somewhatLater(moment, history);
        } else if (range && !refusal && failedWith(error, FAILED.badQuestion)) {
          refusal = error;
          if (isAgain) still = this.still;
        } else {
          throw error;
        }
      }
    }
    this.#lastName = still.name;
    if (!this.isOn) return;
    // While the scrubber is dragged, each still is shown although a later one is already wanted.
    const movedOn = isAgain && !refusal && (!moment || moment !== this.moment);
    this.still = still;
    this.answer = range && { range, result: refusal ?? still.matches, movedOn };
    if (asked !== this.#asked) return;
    this.#met = asked;
    if (!history) return;
    const frame = still.frame ?? history.newestFrame;
    this.moment = moment ?? (hasFrames(history) ? { frame } : { time: performance.now() });
  }
}

// The scrubber of a world with history. It goes by frames, or by seconds if no writer stamps any.
// Its right end is the present.

import { hasFrames, secondsSince } from "../data/pause.js";
import { byId, inputById, setHidden, setText } from "./dom.js";
import { formatCount } from "./text.js";

/** @import { Feed } from "../data/feed.js" */

const STEPS_IN_SECOND = 10;

export class TimeBar {
  #slider = inputById("moment");
  #feed;
  #changed;

  /**
   * @param {() => Feed | null} feed
   * @param {() => void} changed
   */
  constructor(feed, changed) {
    this.#feed = feed;
    this.#changed = changed;
    this.#slider.oninput = () => this.#goTo(this.#slider.valueAsNumber);
    byId("earlier").onclick = () => this.#step(-1);
    byId("later").onclick = () => this.#step(1);
  }

  get keys() {
    return { ",": () => this.#step(-1), ".": () => this.#step(1) };
  }

  show() {
    const feed = this.#feed();
    const history = feed?.info?.history;
    setHidden(byId("time"), !history);
    if (!feed || !history) return;
    const { moment } = feed.pause;
    const { oldestFrame, newestFrame, seconds } = history;
    const noun = feed.info?.stepping ? "tick" : "frame";
    const byFrames = moment ? "frame" in moment : hasFrames(history);
    const [least, most] = byFrames
      ? [oldestFrame, newestFrame + 1]
      : [-Math.floor(seconds * STEPS_IN_SECOND), 0];
    let [value, text] = [most, byFrames ? `now, ${noun} ${formatCount(newestFrame)}` : "now"];
    if (moment && "frame" in moment) {
      [value, text] = [moment.frame, `${noun} ${formatCount(moment.frame)}`];
    } else if (moment) {
      const ago = secondsSince(moment.time);
      [value, text] = [-Math.max(Math.round(ago * STEPS_IN_SECOND), 1), `${ago.toFixed(1)} s ago`];
    }
    Object.assign(this.#slider, { min: least, max: most, value });
    this.#slider.dataset.unit = byFrames ? "frames" : "seconds";
    this.#slider.setAttribute("aria-valuetext", text);
    setText(byId("moment-text"), text);
  }

  /** @param {number} way From the present, a step back is to the frame before the newest. */
  #step(way) {
    const { min, valueAsNumber, dataset } = this.#slider;
    const isLive = !this.#feed()?.pause.isOn && dataset.unit === "frames";
    this.#goTo(Math.max(valueAsNumber + (isLive && way < 0 ? -2 : way), Number(min)));
  }

  /** @param {number} value Of the slider. */
  #goTo(value) {
    const feed = this.#feed();
    if (!feed?.info?.history) return;
    if (value >= Number(this.#slider.max)) feed.pause.stop();
    else if (this.#slider.dataset.unit === "frames") feed.pause.start({ frame: value });
    else feed.pause.start({ time: performance.now() + 1000 * value / STEPS_IN_SECOND });
    this.show();
    this.#changed();
  }
}

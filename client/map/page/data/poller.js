// Asks one question over and over, never twice at once. It rests for at least as long as the answer
// took, so that a huge world or a busy server gets fewer questions, and a hidden page asks none.

import { Failure } from "./api.js";

export class Poller {
  /** @type {Failure | null} Why the last round failed. */
  failure = null;
  #stop = new AbortController();
  #askedAt = Infinity;
  #hurried = false;
  #wake = () => {};

  /**
   * @param {(signal: AbortSignal) => Promise<number>} round Returns the milliseconds from its
   *   start to that of the next.
   */
  constructor(round) {
    queueMicrotask(() => this.#run(round));
  }

  /** For how many milliseconds the present question has gone unanswered. */
  get waited() {
    return Math.max(0, performance.now() - this.#askedAt);
  }

  /** Skips the next rest. */
  hurry() {
    this.#hurried = true;
    this.#wake();
  }

  stop() {
    this.#stop.abort();
  }

  /** @param {(signal: AbortSignal) => Promise<number>} round */
  async #run(round) {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      let period = 500;
      this.#hurried = false;
      this.#askedAt = performance.now();
      try {
        period = await round(signal);
        this.failure = null;
      } catch (error) {
        if (error instanceof Failure) this.failure = error;
        else if (!signal.aborted) reportError(error);
      }
      const took = this.waited;
      this.#askedAt = Infinity;
      await new Promise((resolve) => {
        this.#wake = () => resolve(null);
        setTimeout(resolve, this.#hurried ? 0 : Math.max(period - took, Math.min(took, 2000)));
      });
      // A browser draws no frames for a hidden page.
      if (document.hidden) await new Promise(requestAnimationFrame);
    }
  }
}

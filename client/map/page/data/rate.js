// How fast a count has been rising over the last few seconds.

const WINDOW_MILLISECONDS = 3000;

export class Rate {
  /** @type {{time: number, count: number}[]} */
  #samples = [];

  /** @param {number} count */
  record(count) {
    const time = performance.now();
    const samples = this.#samples;
    if (count < (samples.at(-1)?.count ?? 0)) samples.length = 0;
    samples.push({ time, count });
    while (samples.length > 2 && samples[1].time < time - WINDOW_MILLISECONDS) samples.shift();
  }

  /** Null until it can tell. */
  get perSecond() {
    const [first, last] = [this.#samples[0], this.#samples.at(-1)];
    if (!last || last === first) return null;
    return 1000 * (last.count - first.count) / (last.time - first.time);
  }
}

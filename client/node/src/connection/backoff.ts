// When to try again: soon at first, then less and less often, and at random, so that the clients
// of a server that went away do not all return at once.

const FIRST_MS = 20;
// After a crash, the server waits only a few seconds for its writers.
export const LONGEST_BACKOFF_MS = 500;
// Past this many in a row, the nodes disagree on who holds the world.
const PROMPT_REDIRECTS = 2;

export class Backoff {
  #longestMs = FIRST_MS;
  #redirects = 0;

  nextMs(redirected: boolean): number {
    this.#redirects = redirected ? this.#redirects + 1 : 0;
    if (redirected && this.#redirects <= PROMPT_REDIRECTS) return 0;
    const wait = this.#longestMs * (1 + Math.random()) / 2;
    this.#longestMs = Math.min(2 * this.#longestMs, LONGEST_BACKOFF_MS);
    return wait;
  }

  /** For when it has worked. */
  reset(): void {
    this.#longestMs = FIRST_MS;
    this.#redirects = 0;
  }
}

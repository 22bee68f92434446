// Waiting for something to become true, within a call's timeout and until its signal.
//
//   if (!await changed.until(() => queue.length > 0, patience)) throw timedOut();
//   changed.notify();  // Wherever the queue grows.

import { canceled } from "../errors.js";

/** How long a call may wait. */
export interface Patience {
  /** As from Date.now(), or Infinity. */
  readonly deadline: number;
  readonly signal?: AbortSignal;
}

export class Condition {
  readonly #waiters = new Set<() => void>();

  notify(): void {
    for (const wake of this.#waiters) wake();
  }

  /** Calls back at every `notify`, until the result is called. */
  watch(onChange: () => void): () => void {
    this.#waiters.add(onChange);
    return () => this.#waiters.delete(onChange);
  }

  /** False if the deadline came first. Throws CANCELLED if the signal did. */
  async until(reached: () => boolean, { deadline, signal }: Patience): Promise<boolean> {
    for (;;) {
      if (signal?.aborted) throw canceled(signal);
      if (reached()) return true;
      if (Date.now() >= deadline) return false;
      await this.#change(deadline, signal);
    }
  }

  #change(deadline: number, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#waiters.delete(wake);
        clearTimeout(timer);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      const timer = deadline === Infinity
        ? undefined
        : setTimeout(wake, Math.max(0, deadline - Date.now()));
      signal?.addEventListener("abort", wake);
      this.#waiters.add(wake);
    });
  }
}

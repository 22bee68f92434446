// A writer's batch that a read or a round is to wait for on the server, so that the caller need not
// wait for its ack first.
//
//   const after = Writer.after(writer, world);
//   const answer = await after.read(patience, (mark, patience) => ask({ after: mark }, patience));

import { setImmediate } from "node:timers/promises";
import type { Patience } from "../connection/waiting.js";
import { asNearfieldError } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import type { WriterLink } from "./writer_link.js";

export class After {
  readonly #link: WriterLink;
  readonly #batch: number;

  /** `batch` has ended, and is in the caller's numbers. */
  constructor(readonly writer: string, link: WriterLink, batch: number) {
    this.#link = link;
    this.#batch = batch;
  }

  /** Whether `mark` can be asked for. */
  get ready(): boolean {
    return this.#link.opened || this.#link.ended;
  }

  /** For a request. There is none if there is nothing to wait for. */
  get mark(): v1.After | undefined {
    const link = this.#link;
    if (this.#batch === 0 || link.ended || link.closeEverSent) return undefined;
    const sequence = BigInt(link.outbox.lastPieceOf(this.#batch));
    return { writer: this.writer, generation: link.inbox.generation, sequence };
  }

  hasWriterOf(other: After): boolean {
    return this.#link === other.#link;
  }

  /**
   * Whether a request with this mark must be taken back. The server would answer it too soon if the
   * batches have been cut up since, and might never if the writer has failed.
   */
  spoils(sent: v1.After): boolean {
    const { failed, outbox } = this.#link;
    return (failed && outbox.marks.stored < this.#batch)
      || outbox.lastPieceOf(this.#batch) > Number(sent.sequence);
  }

  /** Calls back whenever `ready` or `spoils` may have changed, until the result is called. */
  watch(onChange: () => void): () => void {
    return this.#link.changed.watch(onChange);
  }

  /** Waits for the batch here, for a read that cannot be asked again. */
  async applied(patience: Patience): Promise<void> {
    const link = this.#link;
    const reached = (): boolean => link.opened && link.outbox.marks.applied >= this.#batch;
    await link.until(reached, "applied the changes", patience);
  }

  /** Asks once the writer is open, and again if the mark is spoiled. */
  async read<T>(
    patience: Patience,
    ask: (mark: v1.After | undefined, patience: Patience) => Promise<T>,
  ): Promise<T> {
    const link = this.#link;
    const { deadline, signal } = patience;
    if (!link.opened) await link.until(() => link.opened, "opened the writer", patience);
    // The batch leaves in this turn of the event loop, and is applied while the read is encoded.
    if (link.outbox.marks.received < this.#batch) await setImmediate();
    for (;;) {
      const failure = link.tellFailure();
      if (failure !== undefined) throw failure;
      const { mark } = this;
      if (mark === undefined || signal?.aborted) return ask(mark, patience);
      const stop = new AbortController();
      const abort = (): void => stop.abort(signal?.reason);
      const unwatch = this.watch(() => this.spoils(mark) && abort());
      signal?.addEventListener("abort", abort);
      try {
        return await ask(mark, { deadline, signal: stop.signal });
      } catch (error) {
        // The writer's close ends its generation, and may overtake the read.
        const overtaken = link.closeEverSent && asNearfieldError(error).code === "ABORTED";
        if (!overtaken && !this.spoils(mark)) throw error;
      } finally {
        unwatch();
        signal?.removeEventListener("abort", abort);
      }
    }
  }
}

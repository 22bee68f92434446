// The rounds that the caller has asked for and not yet had, and the batches that they wait for. It
// touches no network.

import type { Init } from "../codec.js";
import type * as v1 from "../generated/v1.js";
import type { After } from "../writing/after.js";

/** Requests in a row that wait for the same writer, or for none, are one. */
interface Wanted {
  number: number;
  sent: boolean;
  after?: After;
  /** Whether what was last sent for it must be taken back. */
  spoiled?: () => boolean;
  unwatch?: () => void;
}

export class RoundRequests {
  readonly #onChange: () => void;
  #wanted: Wanted[] = [];
  #asked = 0;
  #answered = 0;

  /** `onChange` is called when `due` or `spoiled` may have changed by a writer's doing. */
  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  get due(): boolean {
    const next = this.#wanted.find(({ sent }) => !sent);
    return next !== undefined && (next.after?.ready ?? true);
  }

  /** The stream has been told to wait for the wrong thing, and only a new one can be put right. */
  get spoiled(): boolean {
    return this.#wanted.some(({ spoiled }) => spoiled?.());
  }

  add(after: After | undefined): number {
    let last = this.#wanted.at(-1);
    if (last === undefined || (after && last.after && !after.hasWriterOf(last.after))) {
      this.#wanted.push(last = { number: 0, sent: false });
    }
    last.sent = false;
    last.after = after ?? last.after;
    last.unwatch ??= after?.watch(() => this.#onChange());
    return last.number = ++this.#asked;
  }

  /** The fields for the one that is due, which then counts as sent. */
  take(): Init<v1.StreamViewsRequest> {
    const next = this.#wanted.find(({ sent }) => !sent) as Wanted;
    next.sent = true;
    const { after, number } = next;
    const mark = after?.mark;
    if (after && mark) next.spoiled = () => after.spoils(mark);
    return { roundRequest: BigInt(number), after: mark };
  }

  /** Returns the last that has been answered, on this stream or an earlier one. */
  answer(number: number): number {
    while (this.#wanted.length > 0 && this.#wanted[0].number <= number) {
      this.#wanted.shift()?.unwatch?.();
    }
    return this.#answered = Math.max(this.#answered, number);
  }

  /** For a stream that has ended. Another must be asked again. */
  unsend(): void {
    this.#wanted = this.#wanted.map((wanted) => ({ ...wanted, sent: false, spoiled: undefined }));
  }

  /** Lets go of the writers. */
  abandon(): void {
    for (const { unwatch } of this.#wanted.splice(0)) unwatch?.();
  }
}

// Outcomes as they pile up, until the caller takes them as one.

import type * as v1 from "../generated/v1.js";
import { countIds, type Ids, type IdType, joinIds } from "../ids.js";
import { concat } from "../typed_arrays.js";
import type { Outcome } from "./updates.js";

// About what a message takes besides its data.
const MESSAGE_BYTES = 64;

type Notice = Partial<Pick<v1.StreamUpdatesResponse, "outcome" | "gained" | "lost" | "messages">>;

class IdList {
  count = 0;
  readonly #parts: v1.Ids[] = [];

  constructor(readonly most: number) {}

  get notListed(): number {
    return Math.max(0, this.count - this.most);
  }

  /** Returns how many of them it lists. */
  add(more: v1.Ids | undefined): number {
    const listed = Math.min(countIds(more), Math.max(0, this.most - this.count));
    this.count += countIds(more);
    if (more !== undefined && listed > 0) {
      const { ids, stringIds } = more;
      this.#parts.push({ ids: ids.slice(0, listed), stringIds: stringIds.slice(0, listed) });
    }
    return listed;
  }

  join(idType: IdType | undefined): Ids {
    return joinIds(this.#parts, idType);
  }
}

export class Outcomes {
  noticesDropped = 0;
  messageBytes = 0;
  readonly #messages: v1.Messages[] = [];
  readonly #lists: Record<keyof Outcome["notListed"], IdList>;
  readonly #priorities: BigUint64Array[] = [];

  /** Each list holds up to `most` ids, and counts the rest. */
  constructor(most: number) {
    const list = (): IdList => new IdList(most);
    this.#lists = {
      absent: list(), removed: list(), refused: list(), superseded: list(), gained: list(),
      lost: list(), undelivered: list(),
    };
  }

  get empty(): boolean {
    return this.noticesDropped === 0 && this.messageBytes === 0
      && Object.values(this.#lists).every(({ count }) => !count);
  }

  add({ outcome, gained, lost, messages }: Notice): this {
    const removed = this.#lists.removed.add(outcome?.removed);
    if (outcome && removed > 0) this.#priorities.push(outcome.priorities.slice(0, removed));
    this.#lists.absent.add(outcome?.absent);
    this.#lists.refused.add(outcome?.refused);
    this.#lists.superseded.add(outcome?.superseded);
    this.#lists.gained.add(gained);
    this.#lists.lost.add(lost);
    this.#lists.undelivered.add(outcome?.undelivered);
    if (messages) this.#messages.push(messages);
    for (const data of messages?.data ?? []) this.messageBytes += MESSAGE_BYTES + data.length;
    return this;
  }

  /** Adds the messages of others, and nothing else of them. */
  addMessagesOf(others: Outcomes): void {
    for (const messages of others.#messages) this.add({ messages });
  }

  join(incarnation: bigint, idType: IdType | undefined): Outcome {
    const { absent, removed, refused, superseded, gained, lost, undelivered } = this.#lists;
    const ids = joinIds(this.#messages.map((part) => part.ids), idType);
    const senders = this.#messages.flatMap((part) => part.senders);
    return {
      incarnation,
      absent: absent.join(idType),
      removed: removed.join(idType),
      priorities: concat<BigUint64Array>(BigUint64Array, this.#priorities),
      refused: refused.join(idType),
      superseded: superseded.join(idType),
      gained: gained.join(idType),
      lost: lost.join(idType),
      undelivered: undelivered.join(idType),
      messages: this.#messages.flatMap((part) => part.data)
        .map((data, at) => ({ id: ids[at], data, sender: senders[at] })),
      notListed: {
        absent: absent.notListed,
        removed: removed.notListed,
        refused: refused.notListed,
        superseded: superseded.notListed,
        gained: gained.notListed,
        lost: lost.notListed,
        undelivered: undelivered.notListed,
      },
      noticesDropped: this.noticesDropped,
    };
  }
}

// A writer's changes on their way to the server: first gathered, then numbered as a batch, then
// sent, and kept until the server has stored them. It decides what to send and when, but touches
// no network.

import { roomForRows, type ServerLimits } from "../connection/options.js";
import * as v1 from "../generated/v1.js";
import { BatchEncoder } from "./batch_encoder.js";
import { type Change, changeIn } from "./change.js";
import { dependOnSpace, groupsFor } from "./groups.js";

// Small enough that the server applies one batch while the next is on its way.
const MAX_BATCH_BYTES = 512 << 10;
// A batch this large outweighs the cost of a message, so it does not wait for the last one's ack.
const WORTH_SENDING_BYTES = 128 << 10;

/** How far the server has come, as batch numbers: stored <= applied <= received. */
export interface Marks {
  readonly received: number;
  readonly applied: number;
  readonly stored: number;
}

interface EndedBatch {
  request: Uint8Array;
  /** What `request` must be if the world, whose space is not yet known, is a volume. */
  ifVolume?: Uint8Array;
  readonly bytes: number;
  /** Its place in the world's order, which a crash does not change. */
  order?: bigint;
}

export class Outbox {
  /** A batch depends on the world's space, and nothing is sent until `learnSpace`. */
  needsSpace = false;
  #inVolume?: boolean;
  #refitDue = false;
  /** As the server numbers batches, which counts each piece of one that `refit` has cut up. */
  #marks: Marks = { received: 0, applied: 0, stored: 0 };
  readonly capacity: number;
  readonly #worker: boolean;
  #limits: ServerLimits;
  /** Ascending: the pieces that are not the last of their batch. */
  #unfinished: number[] = [];
  readonly #gathering = new BatchEncoder();
  /** The batches that have ended and are not stored, by number. */
  readonly #batches = new Map<number, EndedBatch>();
  #endedBytes = 0;
  #ended = 0;
  #sent = 0;
  #askedToStore = 0;

  constructor(limits: ServerLimits, capacity: number, worker: boolean) {
    this.capacity = capacity;
    this.#worker = worker;
    this.#limits = { ...limits };
  }

  /** In the caller's numbers, where all the pieces of a batch count as one. */
  get marks(): Marks {
    if (this.#unfinished.length === 0) return this.#marks;
    const { received, applied, stored } = this.#marks;
    return {
      received: this.#numberOf(received),
      applied: this.#numberOf(applied),
      stored: this.#numberOf(stored),
    };
  }

  get storedPieces(): number {
    return this.#marks.stored;
  }

  get bytes(): number {
    return this.#endedBytes + this.#gathering.bytes;
  }

  get full(): boolean {
    return this.bytes > 0 && this.bytes >= this.capacity;
  }

  /** Takes the rows from `first` up to `last`, even when it is full. */
  add(change: Change, first: number, last: number): void {
    this.#add(change, first, last, () => this.endBatch());
  }

  /** Ends the batch being gathered, if any, and returns the number of the last batch. */
  endBatch(): number {
    return this.#gathering.bytes === 0 ? this.#numberOf(this.#ended) : this.commit(0);
  }

  /** Ends a batch, even an empty one, that commits `tick` unless that is 0. Returns its number. */
  commit(tick: number): number {
    const bytes = this.#gathering.bytes;
    const groups = this.#gathering.take();
    const sequence = BigInt(++this.#ended);
    const encode = (inVolume = false): Uint8Array => v1.StreamUpdatesRequest.encode(
      { sequence, groups: groupsFor(groups, inVolume), commitTick: BigInt(tick) });
    const undecided = this.#inVolume === undefined && dependOnSpace(groups);
    const ifVolume = undecided ? encode(true) : undefined;
    this.needsSpace ||= undecided;
    this.#batches.set(this.#ended, { request: encode(this.#inVolume), ifVolume, bytes });
    this.#endedBytes += bytes;
    return this.#numberOf(this.#ended);
  }

  learnSpace(inVolume: boolean): void {
    this.#inVolume = inVolume;
    this.needsSpace = false;
    for (const batch of this.#batches.values()) {
      if (inVolume) batch.request = batch.ifVolume ?? batch.request;
      batch.ifVolume = undefined;
    }
    if (this.#refitDue) this.refit(this.#limits);
  }

  /**
   * Keeps to these limits from now on, and says whether that cut up any batch. Only for a stream
   * that had opened: until then the server may have a large one, from when its limits were higher.
   */
  refit(limits: ServerLimits): boolean {
    this.#limits = { ...limits };
    this.endBatch();
    this.#refitDue = this.needsSpace;
    if (this.#refitDue) return true;
    const rest = [];
    for (const [number, batch] of this.#batches) {
      if (number <= this.#marks.received) continue;
      const { groups, commitTick } = v1.StreamUpdatesRequest.decode(batch.request);
      const fits = batch.request.length <= limits.maxRequestSize
        && groups.length <= limits.maxGroups;
      // The server has taken nothing from the first misfit on, so the numbers are free to change.
      if (fits && rest.length === 0) continue;
      rest.push({ ...batch, groups, commitTick, unfinished: this.#unfinished.includes(number) });
      this.#batches.delete(number);
      this.#endedBytes -= batch.bytes;
    }
    const before = this.#ended;
    this.#ended -= rest.length;
    this.#unfinished = this.#unfinished.filter((piece) => piece <= this.#ended);
    for (const { groups, commitTick, order, unfinished } of rest) {
      const endPiece = (last: boolean): void => {
        this.commit(last ? Number(commitTick) : 0);
        this.#batches.set(this.#ended, { ...this.#batches.get(this.#ended) as EndedBatch, order });
        if (!last || unfinished) this.#unfinished.push(this.#ended);
      };
      for (const change of groups.map(changeIn)) {
        this.#add(change, 0, change.ids.length, () => endPiece(false));
      }
      endPiece(true);
    }
    return this.#ended > before;
  }

  /** The next batch, which then counts as sent, unless it is better to gather more. */
  nextToSend(): Uint8Array | undefined {
    // Nobody sees a worker's changes before its commit, so a small batch would gain it nothing.
    const idle = !this.#worker && this.#marks.received === this.#sent;
    if (this.#sent === this.#ended && (idle || this.#gathering.bytes >= WORTH_SENDING_BYTES)) {
      this.endBatch();
    }
    if (this.#sent === this.#ended || this.needsSpace) return undefined;
    return this.#batches.get(++this.#sent)?.request;
  }

  /**
   * Whether to ask the server now to store what was sent, which then counts as asked: when the
   * outbox is half full, or is `closing` and has sent everything.
   */
  askToStore(closing: boolean): boolean {
    // A worker's batches are stored with their tick.
    if (this.#worker || this.#marks.stored === this.#sent) return false;
    const finished = closing && this.#sent === this.#ended && this.#askedToStore < this.#ended;
    const filling = this.bytes >= this.capacity / 2 && this.#marks.stored >= this.#askedToStore;
    if (finished || filling) this.#askedToStore = this.#sent;
    return finished || filling;
  }

  /** False if the marks are for batches that do not exist. */
  acknowledge({ received, applied, stored }: Marks): boolean {
    if (stored > applied || applied > received || received > this.#ended) return false;
    for (let number = this.#marks.stored + 1; number <= stored; number++) {
      this.#endedBytes -= this.#batches.get(number)?.bytes ?? 0;
      this.#batches.delete(number);
    }
    this.#marks = {
      received: Math.max(this.#marks.received, received),
      applied: Math.max(this.#marks.applied, applied),
      stored: Math.max(this.#marks.stored, stored),
    };
    // A batch that an earlier stream sent may arrive after all.
    this.#sent = Math.max(this.#sent, received);
    return true;
  }

  /**
   * The same for a new stream, on which every batch that the server lacks is sent again. After a
   * crash it may lack some that it had applied, but it must lack none that it had stored.
   */
  resume(marks: Marks): boolean {
    if (marks.stored < this.#marks.stored || !this.acknowledge(marks)) return false;
    this.#marks = marks;
    this.#sent = marks.received;
    this.#askedToStore = 0;
    return true;
  }

  /** Keeps the orders of the batches that end with `last`. False if there are not so many. */
  keepOrders(last: number, orders: BigUint64Array): boolean {
    orders.forEach((order, index) => {
      const batch = this.#batches.get(last - orders.length + 1 + index);
      if (batch !== undefined) batch.order = order;
    });
    return orders.length <= last;
  }

  /** Those of the batches after the stored one, as far as they are known. */
  orders(): BigUint64Array {
    const orders = [];
    for (const { order } of this.#batches.values()) {
      if (order === undefined) break;
      orders.push(order);
    }
    return BigUint64Array.from(orders);
  }

  /** Frees what will now never be sent. */
  abandon(): void {
    // Numbered first, so that nobody takes the gathered rows for applied.
    this.endBatch();
    this.#batches.clear();
    this.#endedBytes = 0;
  }

  #add(change: Change, first: number, last: number, onFull: () => void): void {
    const maxBytes = Math.min(MAX_BATCH_BYTES, roomForRows(this.#limits), this.capacity / 4);
    for (let row = first; row < last;) {
      row += this.#gathering.append(change, row, last, maxBytes, this.#limits.maxGroups);
      if (row < last) onFull();
    }
  }

  #numberOf(piece: number): number {
    return piece - this.#unfinished.filter((each) => each <= piece).length;
  }
}

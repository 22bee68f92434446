// A writer's changes on their way to the server: first gathered, then numbered as a batch, then
// sent, and kept until the server has stored them. It decides what to send and when, but touches
// no network.
//
// Batches that the server is to apply as one make a run, in which all but the last say that it
// continues. A run is sent only once it has ended, so the server never waits for the caller.

import type { Init } from "../codec.js";
import { roomForRows, type ServerLimits } from "../connection/options.js";
import * as v1 from "../generated/v1.js";
import { BatchEncoder } from "./batch_encoder.js";
import { type Change, changeIn } from "./change.js";
import type { Group } from "./groups.js";
import type { LateChecks } from "./late_checks.js";
import type { WriterSettings } from "./writer_options.js";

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
  /** Encoded, unless it is held until the world's settings are known. */
  request: Uint8Array | { readonly held: readonly Group[] };
  readonly commitTick: number;
  readonly continues: boolean;
  readonly bytes: number;
  /** Its place in the world's order, which a crash does not change. */
  order?: bigint;
}

export class Outbox {
  /** Nothing is sent until `release`. */
  #holding: boolean;
  /** As the server numbers batches, which counts each piece of one that `refit` has cut up. */
  #marks: Marks = { received: 0, applied: 0, stored: 0 };
  readonly capacity: number;
  readonly #worker: boolean;
  readonly #frames: boolean;
  #limits: ServerLimits;
  /** Ascending: the pieces that are not the last of their batch. */
  #unfinished: number[] = [];
  readonly #gathering = new BatchEncoder();
  /** The batches that have ended and are not stored, by number. */
  readonly #batches = new Map<number, EndedBatch>();
  #endedBytes = 0;
  #ended = 0;
  /** The last batch that ends a run. */
  #sealed = 0;
  /** Some rows of the caller's present call have been added. */
  #inCall = false;
  #sent = 0;
  #askedToStore = 0;

  constructor(limits: ServerLimits, settings: WriterSettings, holding: boolean) {
    this.capacity = settings.worker ? settings.maxTickBytes : settings.maxBufferedBytes;
    this.#worker = settings.worker;
    this.#frames = settings.frames;
    this.#holding = holding;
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

  /** The server's number for the last piece of a batch. */
  lastPieceOf(batch: number): number {
    return this.#unfinished.reduce((piece, each) => each <= piece ? piece + 1 : piece, batch);
  }

  /** Takes the rows from `first` up to `last`, even when it is full. `endCall` must follow. */
  add(change: Change, first: number, last: number): void {
    this.#add(change, first, last, (row) => {
      this.#end(0, this.#frames || this.#inCall || row > first);
    });
    this.#inCall = true;
  }

  endCall(): void {
    this.#inCall = false;
    if (!this.#frames && this.#sealed < this.#ended) this.endBatch();
  }

  /** Ends the batch being gathered and its run, if any. Returns the number of the last batch. */
  endBatch(): number {
    if (this.#gathering.bytes > 0 || this.#sealed < this.#ended) this.#end(0, false);
    return this.#numberOf(this.#ended);
  }

  /** Ends a batch, even an empty one, that commits `tick`. Returns its number. */
  commit(tick: number): number {
    this.#end(tick, false);
    return this.#numberOf(this.#ended);
  }

  /** For when the world's settings have become known. */
  release(checks: LateChecks): void {
    this.#endGathering();
    this.#holding = false;
    for (const [number, batch] of this.#batches) {
      if (batch.request instanceof Uint8Array) continue;
      batch.request = encode(number, checks.pass(batch.request.held), batch.commitTick,
        batch.continues);
    }
  }

  /**
   * Keeps to these limits from now on, and says whether that cut up any batch. Only for a stream
   * that had opened: until then the server may have a large one, from when its limits were higher.
   */
  refit(limits: ServerLimits): boolean {
    this.#limits = { ...limits };
    if (this.#holding) return false;
    this.#endGathering();
    const rest = [];
    for (const [number, batch] of this.#batches) {
      if (number <= this.#marks.received) continue;
      const request = batch.request as Uint8Array;
      const { groups } = v1.StreamUpdatesRequest.decode(request);
      const fits = request.length <= limits.maxRequestSize && groups.length <= limits.maxGroups;
      // The server has taken nothing from the first misfit on, so the numbers are free to change.
      if (fits && rest.length === 0) continue;
      rest.push({ ...batch, groups, unfinished: this.#unfinished.includes(number) });
      this.#batches.delete(number);
      this.#endedBytes -= batch.bytes;
    }
    const before = this.#ended;
    this.#ended -= rest.length;
    this.#unfinished = this.#unfinished.filter((piece) => piece <= this.#ended);
    for (const { groups, commitTick, continues, order, unfinished } of rest) {
      const endPiece = (last: boolean): void => {
        this.#end(last ? commitTick : 0, continues || !last).order = order;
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
    if (this.#holding) return undefined;
    if (this.#sent === this.#sealed && this.#shouldEnd()) this.endBatch();
    if (this.#sent >= this.#sealed) return undefined;
    return this.#batches.get(++this.#sent)?.request as Uint8Array;
  }

  /**
   * Whether to ask the server now to store what was sent, which then counts as asked: when the
   * outbox is half full, or is `closing` and has sent everything.
   */
  askToStore(closing: boolean): boolean {
    // A worker's batches are stored with their tick.
    if (this.#worker || this.#marks.stored === this.#sent) return false;
    // Nor can the server store half a run.
    if (this.#batches.get(this.#sent)?.continues) return false;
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

  /** Whether to end the batch unasked, now that all before it is sent. */
  #shouldEnd(): boolean {
    // Nobody sees a worker's changes before its commit, so a small batch would gain it nothing.
    if (this.#worker) return this.#gathering.bytes >= WORTH_SENDING_BYTES;
    // A frame that fills the outbox by itself would wait for room for ever.
    if (this.#frames) return this.full && this.#marks.stored === this.#sealed;
    return this.#marks.received === this.#sent || this.#gathering.bytes >= WORTH_SENDING_BYTES;
  }

  /** Numbers what has been gathered, but leaves a frame open. */
  #endGathering(): void {
    if (this.#gathering.bytes > 0) this.#end(0, this.#frames);
  }

  #end(commitTick: number, inRun: boolean): EndedBatch {
    const { bytes } = this.#gathering;
    // A worker's tick is whole anyway.
    const continues = inRun && !this.#worker;
    const request = this.#holding
      ? { held: this.#gathering.take() }
      : encode(this.#ended + 1, this.#gathering.lend(), commitTick, continues);
    const batch = { request, commitTick, continues, bytes };
    this.#batches.set(++this.#ended, batch);
    if (!continues) this.#sealed = this.#ended;
    this.#endedBytes += bytes;
    return batch;
  }

  /** `onFull` is told the first row that is left. */
  #add(change: Change, first: number, last: number, onFull: (row: number) => void): void {
    const maxBytes = Math.min(MAX_BATCH_BYTES, roomForRows(this.#limits), this.capacity / 4);
    for (let row = first; row < last;) {
      row += this.#gathering.append(change, row, last, maxBytes, this.#limits.maxGroups);
      if (row < last) onFull(row);
    }
  }

  #numberOf(piece: number): number {
    return piece - this.#unfinished.filter((each) => each <= piece).length;
  }
}

function encode(
  number: number,
  groups: Init<v1.StreamUpdatesRequest>["groups"],
  commitTick: number,
  continues: boolean,
): Uint8Array {
  return v1.StreamUpdatesRequest.encode(
    { sequence: BigInt(number), groups, commitTick: BigInt(commitTick), continues });
}

// The views that the caller wants, and how much of that the server has been told and has accepted.
// From it a new connection can be told everything again. It touches no network.
//
//   ledger.put(id, view);
//   for (let request; (request = ledger.nextRequest());) send(request);
//   ledger.settle(round);

import type { Init } from "../codec.js";
import { roomForRows, type ServerLimits } from "../connection/options.js";
import * as v1 from "../generated/v1.js";
import type { RoundRequests } from "./round_requests.js";
import type { WireRound } from "./wire_round.js";

/** The server holds back, and so merges, what a caller this many rounds behind is due. */
export const MAX_UNREAD_ROUNDS = 8;
// Bounds the memory of a caller who changes a view again and again and takes no round.
const MAX_VERSIONS = 16;
// Requests are measured in slots of this size. A view with no where or excluded ids takes one.
const SLOT_BYTES = 256;
const UNSENT = Infinity;

interface View {
  readonly encoded: Uint8Array;
  readonly noMoves?: boolean;
}

function slotsOf({ encoded }: View): number {
  return Math.ceil((encoded.length + 8) / SLOT_BYTES);
}

interface Entry {
  /** What stands if the later versions are refused. */
  accepted?: View;
  /** Each with the number of the request that carried it. */
  later: { view: View; request: number }[];
  /** Rounds from before this request speak of an earlier view with the same id. */
  firstRequest: number;
}

export class ViewLedger {
  readonly #optionBytes: number;
  readonly #rounds: RoundRequests;
  #slotsPerRequest = 0;
  #mostInRequest = 0;
  readonly #entries = new Map<bigint, Entry>();
  readonly #putsDue = new Map<bigint, Entry>();
  #dropsDue: bigint[] = [];
  /** The number of the last request that had drops. */
  #lastDrop = 0;
  #requestsSent = 0;
  #requestsSettled = 0;
  #roundsRead = 0;
  #roundsReported = 0;

  constructor(limits: Required<ServerLimits>, optionBytes: number, rounds: RoundRequests) {
    this.#optionBytes = optionBytes;
    this.#rounds = rounds;
    this.refit(limits);
  }

  /** Keeps to these limits from now on, and says whether it has made a request that passes them. */
  refit(limits: Required<ServerLimits>): boolean {
    const fitting = Math.floor((roomForRows(limits) - this.#optionBytes) / SLOT_BYTES);
    this.#slotsPerRequest = Math.max(1, Math.min(limits.maxViews, fitting));
    const passed = this.#mostInRequest > this.#slotsPerRequest;
    this.#mostInRequest = 0;
    return passed;
  }

  put(id: bigint, given: Init<v1.View>): void {
    const view = { encoded: v1.View.encode(given), noMoves: given.noMoves };
    const entry = this.#entries.get(id) ?? { later: [], firstRequest: UNSENT };
    if (entry.later.push({ view, request: UNSENT }) > MAX_VERSIONS) entry.later.shift();
    this.#entries.set(id, entry);
    this.#putsDue.set(id, entry);
  }

  drop(id: bigint): void {
    if ((this.#entries.get(id)?.firstRequest ?? UNSENT) !== UNSENT) this.#dropsDue.push(id);
    this.#entries.delete(id);
    this.#putsDue.delete(id);
  }

  isTriggerZone(id: bigint): boolean {
    return Boolean(this.#entries.get(id)?.accepted?.noMoves);
  }

  /** What is due, which must then be sent. A stream's first request always is. */
  nextRequest(): Init<v1.StreamViewsRequest> | undefined {
    const allSent = (): boolean => this.#dropsDue.length === 0 && this.#putsDue.size === 0;
    const roundDue = this.#rounds.due;
    const reportDue = this.#roundsRead - this.#roundsReported >= MAX_UNREAD_ROUNDS / 2;
    if (this.#requestsSent > 0 && allSent() && !roundDue && !reportDue) return undefined;
    this.#requestsSent++;
    this.#roundsReported = this.#roundsRead;

    // An id that was dropped and put again needs its drop to go first.
    const drop = BigUint64Array.from(this.#dropsDue.splice(0, this.#slotsPerRequest));
    if (drop.length > 0) this.#lastDrop = this.#requestsSent;
    const views = this.#takePuts(drop.length);
    // No limit could have made a request for one view any smaller.
    if (drop.length + views.length > 1) {
      const slots = views.reduce((sum, view) => sum + slotsOf(view), drop.length);
      this.#mostInRequest = Math.max(this.#mostInRequest, slots);
    }
    const put = views.map(({ encoded }) => encoded);
    const request = { drop, put, roundsRead: BigInt(this.#roundsRead) };
    return roundDue && allSent() ? { ...request, ...this.#rounds.take() } : request;
  }

  /** Counts the round as read, notes its verdicts, and strikes from it the dropped views. */
  settle(round: WireRound): void {
    const current = (id: bigint): boolean =>
      (this.#entries.get(id)?.firstRequest ?? UNSENT) <= round.requests;
    // This list is long, and can name a dropped view only if the round missed a drop.
    if (this.#dropsDue.length > 0 || this.#lastDrop > round.requests) {
      round.changes = round.changes.filter(({ view }) => current(BigInt(view)));
    }
    round.refused = round.refused.filter(({ view }) => current(view));
    round.crossed = round.crossed.filter(({ view }) => current(view));
    round.gaps = round.gaps.filter(current);
    round.synced = round.synced.filter(current);
    round.centerGone = round.centerGone.filter(current);
    round.centerBack = round.centerBack.filter(current);
    this.#settleVerdicts(round);
    this.#roundsRead++;
    this.#requestsSettled = round.requests;
  }

  /** Makes everything due again, for a new stream. */
  restart(): void {
    for (const [id, entry] of this.#entries) {
      if (entry.accepted) entry.later.unshift({ view: entry.accepted, request: UNSENT });
      entry.accepted = undefined;
      entry.firstRequest = UNSENT;
      for (const version of entry.later) version.request = UNSENT;
      if (entry.later.length > 0) this.#putsDue.set(id, entry);
    }
    this.#dropsDue = [];
    this.#lastDrop = 0;
    this.#requestsSent = this.#requestsSettled = this.#roundsRead = this.#roundsReported = 0;
    this.#rounds.unsend();
  }

  /** Those that fit in a request beside so many drops, and in an empty one at least one. */
  #takePuts(drops: number): View[] {
    const puts = [];
    let used = drops;
    for (const [id, entry] of this.#putsDue) {
      for (const version of entry.later) {
        if (version.request !== UNSENT) continue;
        if (used > 0 && used + slotsOf(version.view) > this.#slotsPerRequest) return puts;
        used += slotsOf(version.view);
        version.request = this.#requestsSent;
        entry.firstRequest = Math.min(entry.firstRequest, this.#requestsSent);
        puts.push(version.view);
      }
      this.#putsDue.delete(id);
    }
    return puts;
  }

  // When a view is both refused and synced, the round does not say which versions were the bad
  // ones. They are all kept then, and a new stream that is told them in order comes to the same.
  #settleVerdicts(round: WireRound): void {
    const synced = new Set(round.synced);
    const refused = new Set<bigint>();
    for (const { view, ended } of round.refused) {
      const entry = this.#entries.get(view);
      if (entry === undefined || refused.has(view)) continue;
      refused.add(view);
      if (ended) entry.accepted = undefined;
      if (synced.has(view)) continue;
      entry.later = entry.later.filter(({ request }) =>
        request > round.requests || (!ended && request <= this.#requestsSettled));
      if (ended && entry.later.length === 0) this.#entries.delete(view);
    }
    for (const id of synced) {
      const entry = this.#entries.get(id);
      if (entry === undefined || refused.has(id)) continue;
      const judged = entry.later.filter(({ request }) => request <= round.requests);
      entry.accepted = judged.at(-1)?.view ?? entry.accepted;
      entry.later.splice(0, judged.length);
    }
  }
}

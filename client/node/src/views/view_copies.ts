// What each view of a stream holds. It turns the server's rounds into the caller's, which go on
// across a lost connection as if there had been none.

import type { EmptyForm, Entities } from "../entities.js";
import * as v1 from "../generated/v1.js";
import { encodeIds, joinIds } from "../ids.js";
import type { Columns } from "../reading/queries.js";
import { concat } from "../typed_arrays.js";
import { Members } from "./members.js";
import { ViewMerge } from "./view_merge.js";
import { Crossings, type Round } from "./views.js";
import { keyOf, noChanges, type ViewChanges, type ViewKey, type WireRound } from "./wire_round.js";

class Copy {
  /** Its members, in id order. */
  readonly slots: number[] = [];
  /** The members as columns, once they have been asked for. */
  table?: Entities;
  awaitsSnapshot = true;
  /** What this stream has said, and what the caller was last told. */
  centerGone = false;
  toldCenterGone = false;
}

export class ViewCopies {
  readonly #copies = new Map<ViewKey, Copy>();
  readonly #members: Members;
  /** The trigger zones that nobody has watched since a connection was lost. */
  readonly #unwatched = new Set<bigint>();
  /** How many members the views have that await a snapshot. */
  #replaced = 0;

  constructor(columns: Columns, readonly form: EmptyForm) {
    this.#members = new Members(columns, form);
  }

  apply(wire: WireRound, isTriggerZone: (view: bigint) => boolean): Round {
    const gaps = [...new Set([...wire.gaps, ...this.#unwatched])];
    const ended = wire.refused.filter((refusal) => refusal.ended).map(({ view }) => view);
    // An ended view may have been put again in time for the same round.
    for (const view of ended) this.#restart(this.#copyOf(view));
    const merge = new ViewMerge(this.#members, wire, this.#replaced);
    const update = (changes: ViewChanges): void => {
      const copy = this.#copyAt(changes.view);
      copy.table = undefined;
      if (copy.awaitsSnapshot) {
        const view = BigInt(changes.view);
        this.#endWait(view, copy);
        merge.replace(changes, copy.slots, isTriggerZone(view));
      } else {
        merge.apply(changes, copy.slots);
      }
    };
    wire.changes.forEach(update);
    // A snapshot with nothing in it has no rows to announce it.
    for (const view of [...wire.synced, ...ended]) {
      if (this.#copyOf(view).awaitsSnapshot) update(noChanges(keyOf(view)));
    }
    const events = merge.finish();
    const synced = new Set(wire.synced);
    for (const view of ended) if (!synced.has(view)) this.drop(view);

    return {
      incarnation: wire.incarnation,
      tick: wire.tick,
      request: wire.roundRequest,
      events,
      crossed: this.#crossingsIn(wire),
      gaps,
      synced: wire.synced,
      ...this.#newsOfCenters(wire),
      refused: wire.refused,
    };
  }

  contents(view: bigint): Entities {
    const copy = this.#copies.get(keyOf(view)) ?? new Copy();
    return copy.table ??= this.#members.table(new Uint32Array(copy.slots));
  }

  drop(view: bigint): void {
    const copy = this.#copies.get(keyOf(view));
    if (copy === undefined) return;
    if (copy.awaitsSnapshot) this.#endWait(view, copy);
    this.#members.free(copy.slots);
    this.#copies.delete(keyOf(view));
  }

  /** For a new stream, which will begin each view with a snapshot. */
  restart(isTriggerZone: (view: bigint) => boolean): void {
    for (const [key, copy] of this.#copies) {
      const view = BigInt(key);
      this.#restart(copy);
      if (isTriggerZone(view)) this.#unwatched.add(view);
    }
  }

  #restart(copy: Copy): void {
    if (!copy.awaitsSnapshot) this.#replaced += copy.slots.length;
    copy.awaitsSnapshot = true;
    copy.centerGone = false;
  }

  #endWait(view: bigint, copy: Copy): void {
    this.#replaced -= copy.slots.length;
    this.#unwatched.delete(view);
    copy.awaitsSnapshot = false;
  }

  #crossingsIn({ crossed, crossedIds: ids }: WireRound): Crossings {
    const views = crossed.map(
      ({ view, first, last }) => new BigUint64Array(last - first).fill(view));
    const parts = crossed.map(({ first, last }) => (
      { ...v1.Ids.initial(), ...encodeIds(ids.slice(first, last)) }));
    return new Crossings(
      concat<BigUint64Array>(BigUint64Array, views), joinIds(parts, this.form.idType));
  }

  #copyOf(view: bigint): Copy {
    return this.#copyAt(keyOf(view));
  }

  #copyAt(key: ViewKey): Copy {
    let copy = this.#copies.get(key);
    if (copy === undefined) this.#copies.set(key, copy = new Copy());
    return copy;
  }

  #newsOfCenters(wire: WireRound): Pick<Round, "centerGone" | "centerBack"> {
    for (const view of wire.centerGone) this.#copyOf(view).centerGone = true;
    for (const view of wire.centerBack) this.#copyOf(view).centerGone = false;
    const news = { centerGone: [] as bigint[], centerBack: [] as bigint[] };
    for (const view of [...wire.centerGone, ...wire.centerBack, ...wire.synced]) {
      const copy = this.#copyOf(view);
      if (copy.toldCenterGone === copy.centerGone) continue;
      copy.toldCenterGone = copy.centerGone;
      (copy.centerGone ? news.centerGone : news.centerBack).push(view);
    }
    return news;
  }
}

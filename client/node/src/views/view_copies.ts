// What each view of a stream holds. It turns the server's rounds into the caller's, which go on
// across a lost connection as if there had been none.

import type { EmptyForm, Entities } from "../entities.js";
import type { Columns } from "../reading/queries.js";
import { type Member, tableOf } from "./members.js";
import { ViewMerge } from "./view_merge.js";
import type { Round } from "./views.js";
import { noChanges, type ViewChanges, type WireRound } from "./wire_round.js";

class Copy {
  members: Member[] = [];
  /** The members as columns, once they have been asked for. */
  table?: Entities;
  awaitsSnapshot = true;
  /** What this stream has said, and what the caller was last told. */
  centerGone = false;
  toldCenterGone = false;

  restart(): void {
    this.awaitsSnapshot = true;
    this.centerGone = false;
  }
}

export class ViewCopies {
  readonly #copies = new Map<bigint, Copy>();

  constructor(readonly columns: Columns, readonly form: EmptyForm) {}

  apply(wire: WireRound, isTriggerZone: (view: bigint) => boolean): Round {
    const merge = new ViewMerge(wire);
    const update = (changes: ViewChanges): void => {
      const copy = this.#copyOf(changes.view);
      const snapshot = copy.awaitsSnapshot ? { noMoves: isTriggerZone(changes.view) } : undefined;
      copy.members = merge.apply(changes, copy.members, snapshot);
      copy.table = undefined;
      copy.awaitsSnapshot = false;
    };
    const ended = wire.refused.filter((refusal) => refusal.ended).map(({ view }) => view);
    // An ended view may have been put again in time for the same round.
    for (const view of ended) this.#copyOf(view).restart();
    wire.changes.forEach(update);
    // A snapshot with nothing in it has no rows to announce it.
    for (const view of [...wire.synced, ...ended]) {
      if (this.#copyOf(view).awaitsSnapshot) update(noChanges(view));
    }
    const synced = new Set(wire.synced);
    for (const view of ended) if (!synced.has(view)) this.drop(view);

    return {
      incarnation: wire.incarnation,
      tick: wire.tick,
      request: wire.roundRequest,
      events: merge.events(this.columns, this.form),
      synced: wire.synced,
      ...this.#newsOfCenters(wire),
      refused: wire.refused,
    };
  }

  contents(view: bigint): Entities {
    const copy = this.#copies.get(view) ?? new Copy();
    return copy.table ??= tableOf(copy.members, this.columns, this.form);
  }

  drop(view: bigint): void {
    this.#copies.delete(view);
  }

  /** For a new stream, which will begin each view with a snapshot. */
  restart(): void {
    for (const copy of this.#copies.values()) copy.restart();
  }

  #copyOf(view: bigint): Copy {
    let copy = this.#copies.get(view);
    if (copy === undefined) this.#copies.set(view, copy = new Copy());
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

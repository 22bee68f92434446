// Brings views' contents up to date with one round, and lists the events on the way. The contents
// and the round's rows are both in id order, so each view takes one pass, with no lookup.

import type { EmptyForm } from "../entities.js";
import { malformed } from "../errors.js";
import { precedes } from "../ids.js";
import type { Columns } from "../reading/queries.js";
import { Column } from "../typed_arrays.js";
import { Member, Source, tableOf } from "./members.js";
import { EventFlags, ViewEvents } from "./views.js";
import type { ViewChanges, WireRound } from "./wire_round.js";

export class ViewMerge {
  readonly #round: WireRound;
  readonly #entered: Source;
  readonly #moved: Source;
  readonly #views = new Column<BigUint64Array>(BigUint64Array);
  readonly #flags = new Column<Uint8Array>(Uint8Array);
  readonly #entities: Member[] = [];

  constructor(round: WireRound) {
    this.#round = round;
    this.#entered = new Source(round.entered);
    this.#moved = new Source(round.moved);
  }

  /**
   * Returns the view's next members. A snapshot is all enters, and replaces the old ones: the
   * events say how it differs from them.
   */
  apply(changes: ViewChanges, members: Member[], snapshot?: { noMoves: boolean }): Member[] {
    const { left, gone, entered, moved } = this.#round;
    const rest = { ...changes };
    const next: Member[] = [];
    const enter = (): void => {
      const member = new Member(this.#entered, rest.entered++);
      next.push(member);
      this.#report(rest.view, EventFlags.enter, member);
    };
    for (const member of members) {
      const { id } = member;
      while (rest.entered < rest.enteredEnd && precedes(entered.ids[rest.entered], id)) enter();
      if (rest.moved < rest.movedEnd && moved.ids[rest.moved] === id) {
        this.#move(rest.view, member, rest.moved++);
        next.push(member);
      } else if (rest.left < rest.leftEnd && left[rest.left] === id) {
        const flags = EventFlags.leave | (gone[rest.left++] ? EventFlags.gone : 0);
        this.#report(rest.view, flags, member);
      } else if (rest.entered < rest.enteredEnd && entered.ids[rest.entered] === id) {
        if (!snapshot) throw misfit();
        const now = new Member(this.#entered, rest.entered++);
        if (!snapshot.noMoves) this.#compare(rest.view, member, now);
        // A trigger zone keeps what its caller was last told, in case it comes to have moves.
        next.push(snapshot.noMoves ? member : now);
      } else if (snapshot) {
        this.#report(rest.view, EventFlags.leave, member);
      } else {
        next.push(member);
      }
    }
    while (rest.entered < rest.enteredEnd) enter();
    if (rest.left < rest.leftEnd || rest.moved < rest.movedEnd) throw misfit();
    return next;
  }

  events(columns: Columns, form: EmptyForm): ViewEvents {
    const entities = tableOf(this.#entities, columns, form);
    return new ViewEvents(this.#views.take(), this.#flags.take(), entities);
  }

  #move(view: bigint, member: Member, row: number): void {
    const tags = this.#round.newTags.get(row);
    const data = this.#round.newData.get(row);
    member.moveTo(this.#moved, row);
    member.tags = tags ?? member.tags;
    member.data = data ?? member.data;
    const { newOutlines } = this.#round;
    if (newOutlines.size > 0 && newOutlines.has(row)) member.outline = newOutlines.get(row);
    this.#report(view, moveFlags(tags !== undefined, data !== undefined), member);
  }

  #compare(view: bigint, old: Member, now: Member): void {
    const flags = moveFlags(old.tags !== now.tags, Buffer.compare(old.data, now.data) !== 0);
    if (flags !== EventFlags.move || !old.hasNumbersOf(now)) this.#report(view, flags, now);
  }

  #report(view: bigint, flags: number, member: Member): void {
    this.#views.push(view);
    this.#flags.push(flags);
    this.#entities.push(member);
  }
}

function moveFlags(tagsChanged: boolean, dataChanged: boolean): number {
  return EventFlags.move | (tagsChanged ? EventFlags.tagsChanged : 0)
    | (dataChanged ? EventFlags.dataChanged : 0);
}

function misfit(): Error {
  return malformed("a view's events do not fit what it holds");
}

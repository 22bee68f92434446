// Brings views' contents up to date with one round, and lists the events on the way. The contents
// and the round's rows are both in id order, so each view takes one pass over ids, with no lookup.
// All else is copied afterward, a column at a time.

import { malformed } from "../errors.js";
import { halvesOf } from "../typed_arrays.js";
import { Keys, type Members, NOWHERE } from "./members.js";
import { EventFlags, ViewEvents } from "./views.js";
import type { ViewChanges, ViewKey, WireRound } from "./wire_round.js";

const { enter: ENTER, move: MOVE, leave: LEAVE, gone: GONE } = EventFlags;

export class ViewMerge {
  readonly #members: Members;
  readonly #round: WireRound;
  readonly #left: Keys;
  readonly #moved: Keys;
  /** Per row of `entered`, its slot, until a view takes that. */
  readonly #enteredSlots: Uint32Array;
  /** Per row of `moved`, its member. */
  readonly #movedSlots: Uint32Array;
  /** They are freed once the events have been copied out of them. */
  readonly #spentSlots: number[] = [];
  /** The members that the view in hand had. */
  readonly #old: number[] = [];

  // The events.
  #count = 0;
  readonly #views: BigUint64Array;
  readonly #viewHalves: Uint32Array;
  readonly #flags: Uint8Array;
  readonly #slots: Uint32Array;

  /** `replaced` is at least how many members the views have that get a snapshot. */
  constructor(members: Members, round: WireRound, replaced: number) {
    this.#members = members;
    this.#round = round;
    this.#left = new Keys(round.left);
    this.#moved = new Keys(round.moved.ids);
    this.#enteredSlots = members.add(round.entered);
    this.#movedSlots = new Uint32Array(round.moved.length);
    const most = round.left.length + round.entered.length + round.moved.length + replaced;
    this.#views = new BigUint64Array(most);
    this.#viewHalves = halvesOf(this.#views);
    this.#flags = new Uint8Array(most);
    this.#slots = new Uint32Array(most);
  }

  /** Changes `slots`, which are the view's members, in place. */
  apply(changes: ViewChanges, slots: number[]): void {
    const { keys } = this.#members;
    const { gone, moveFlags } = this.#round;
    const { leftEnd, enteredEnd, movedEnd } = changes;
    let { left, entered, moved } = changes;
    const first = this.#count;
    const members = slots.length;
    // Only an enter can make the writing overtake the reading.
    const old = entered < enteredEnd ? this.#copy(slots) : slots;
    let kept = 0;
    for (let at = 0; at < members; at++) {
      const slot = old[at];
      while (entered < enteredEnd && !keys.precedes(slot, this.#enteredSlots[entered])) {
        if (keys.matches(slot, keys, this.#enteredSlots[entered])) throw misfit();
        slots[kept++] = this.#enter(entered++);
      }
      if (moved < movedEnd && keys.matches(slot, this.#moved, moved)) {
        this.#movedSlots[moved] = slot;
        this.#report(MOVE | moveFlags[moved++], slot);
      } else if (left < leftEnd && keys.matches(slot, this.#left, left)) {
        this.#leave(slot, gone[left++] ? GONE : 0);
        continue;
      }
      slots[kept++] = slot;
    }
    while (entered < enteredEnd) slots[kept++] = this.#enter(entered++);
    while (slots.length > kept) slots.pop();
    if (left < leftEnd || moved < movedEnd) throw misfit();
    this.#name(changes.view, first);
  }

  /** The same for a snapshot, which is all enters. The events say how it differs from the old. */
  replace(changes: ViewChanges, slots: number[], noMoves: boolean): void {
    if (changes.left < changes.leftEnd || changes.moved < changes.movedEnd) throw misfit();
    const { keys } = this.#members;
    const first = this.#count;
    let row = changes.entered;
    for (const slot of slots.splice(0)) {
      while (row < changes.enteredEnd && keys.precedes(this.#enteredSlots[row], slot)) {
        slots.push(this.#enter(row++));
      }
      if (row < changes.enteredEnd && keys.matches(slot, keys, this.#enteredSlots[row])) {
        // A trigger zone keeps what its caller was last told, in case it comes to have moves.
        slots.push(noMoves ? slot : this.#renew(slot, row));
        row++;
      } else {
        this.#leave(slot, 0);
      }
    }
    while (row < changes.enteredEnd) slots.push(this.#enter(row++));
    this.#name(changes.view, first);
  }

  /** The last call. */
  finish(): ViewEvents {
    const members = this.#members;
    const { moved, newTags, newData, newOutlines } = this.#round;
    members.write(moved, this.#movedSlots);
    for (const [row, tags] of newTags) members.tags[this.#movedSlots[row]] = tags;
    for (const [row, data] of newData) members.data[this.#movedSlots[row]] = data;
    for (const [row, outline] of newOutlines) {
      if (outline) members.outlines.set(this.#movedSlots[row], outline);
      else members.outlines.delete(this.#movedSlots[row]);
    }
    const count = this.#count;
    const entities = members.table(this.#slots.subarray(0, count));
    for (const slot of this.#enteredSlots) if (slot !== NOWHERE) this.#spentSlots.push(slot);
    members.free(this.#spentSlots);
    return new ViewEvents(this.#views.subarray(0, count), this.#flags.subarray(0, count), entities);
  }

  #copy(slots: number[]): number[] {
    for (let at = 0; at < slots.length; at++) this.#old[at] = slots[at];
    return this.#old;
  }

  #take(row: number): number {
    const slot = this.#enteredSlots[row];
    this.#enteredSlots[row] = NOWHERE;
    return slot;
  }

  #enter(row: number): number {
    const slot = this.#take(row);
    this.#report(ENTER, slot);
    return slot;
  }

  #leave(slot: number, flags: number): void {
    this.#report(LEAVE | flags, slot);
    this.#spentSlots.push(slot);
  }

  /** For a member that is in the snapshot too. */
  #renew(old: number, row: number): number {
    const now = this.#take(row);
    const { tags, data } = this.#members;
    const dataChanged = data.length > 0 && Buffer.compare(data[old], data[now]) !== 0;
    const flags = (tags[old] === tags[now] ? 0 : EventFlags.tagsChanged)
      | (dataChanged ? EventFlags.dataChanged : 0);
    if (flags !== 0 || !this.#members.haveSameNumbers(old, now)) this.#report(MOVE | flags, now);
    this.#spentSlots.push(old);
    return now;
  }

  #report(flags: number, slot: number): void {
    this.#flags[this.#count] = flags;
    this.#slots[this.#count++] = slot;
  }

  /** Gives the events from `first` on their view. */
  #name(view: ViewKey, first: number): void {
    if (typeof view === "bigint") this.#views.fill(view, first, this.#count);
    else for (let event = first; event < this.#count; event++) this.#viewHalves[2 * event] = view;
  }
}

function misfit(): Error {
  return malformed("a view's events do not fit what it holds");
}

// A round as the server sent it, with its chunks put together.

import { type Entities, joinTable } from "../entities.js";
import { codeOf, malformed, NearfieldError } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import { countIds, type Ids, joinIds } from "../ids.js";
import { Outline } from "../outlines.js";
import { concat, halvesOf } from "../typed_arrays.js";
import { tickOf } from "../worlds.js";
import { EventFlags, type ViewRefusal } from "./views.js";

// These tables are not for the caller, and nothing is read of one that is empty.
const ANY_FORM = { fields: [] };

/** A view's id as a number if it is small, since a map finds that several times as fast. */
export type ViewKey = number | bigint;

export function keyOf(view: bigint): ViewKey {
  return view < 1n << 32n ? Number(view) : view;
}

/** One view's rows of `left`, `entered` and `moved`: each from the first number up to its end. */
export interface ViewChanges {
  view: ViewKey;
  left: number;
  leftEnd: number;
  entered: number;
  enteredEnd: number;
  moved: number;
  movedEnd: number;
}

export function noChanges(view: ViewKey, after?: ViewChanges): ViewChanges {
  const left = after?.leftEnd ?? 0;
  const entered = after?.enteredEnd ?? 0;
  const moved = after?.movedEnd ?? 0;
  return { view, left, leftEnd: left, entered, enteredEnd: entered, moved, movedEnd: moved };
}

/** One view's rows of `crossedIds`. */
export interface Crossed {
  readonly view: bigint;
  readonly first: number;
  readonly last: number;
}

export class WireRound {
  readonly incarnation: bigint;
  readonly tick: number | undefined;
  /** How many of the stream's requests had come when it began. */
  readonly requests: number;
  roundRequest: number;

  changes: ViewChanges[] = [];
  readonly left: Ids;
  readonly gone: Uint8Array;
  readonly entered: Entities;
  readonly moved: Entities;
  /** By row of `moved`, what has changed. */
  readonly moveFlags: Uint8Array;
  readonly newTags = new Map<number, bigint>();
  readonly newData = new Map<number, Uint8Array>();
  readonly newOutlines = new Map<number, Outline | undefined>();

  crossed: Crossed[] = [];
  readonly crossedIds: Ids;
  gaps: bigint[];

  refused: ViewRefusal[];
  synced: bigint[];
  centerGone: bigint[];
  centerBack: bigint[];

  constructor(chunks: v1.ViewsResponse[]) {
    const last = chunks[chunks.length - 1];
    this.incarnation = last.incarnation;
    this.tick = tickOf(last);
    this.requests = Number(last.requests);
    this.roundRequest = Number(last.roundRequest);

    this.left = joinIds(chunks.map((chunk) => chunk.left), undefined);
    this.gone = concat<Uint8Array>(Uint8Array, chunks.map((chunk) => chunk.gone));
    this.entered = joinTable(chunks.map((chunk) => chunk.entered), ANY_FORM);
    this.moved = joinTable(chunks.map((chunk) => chunk.moved), ANY_FORM);
    let firstMove = 0;
    for (const chunk of chunks) {
      this.#addChanges(chunk);
      chunk.tagsRows.forEach((row, i) => this.newTags.set(firstMove + row, chunk.tags[i]));
      chunk.dataRows.forEach((row, i) => this.newData.set(firstMove + row, chunk.data[i]));
      const outlines = Outline.allIn(chunk.outlines);
      chunk.outlineRows.forEach((row, i) => this.newOutlines.set(firstMove + row, outlines[i]));
      firstMove += countIds(chunk.moved);
      chunk.crossedViews.forEach((view, i) => {
        const first = this.crossed.at(-1)?.last ?? 0;
        this.crossed.push({ view, first, last: first + chunk.crossedCounts[i] });
      });
    }
    this.moveFlags = new Uint8Array(this.moved.length);
    for (const row of this.newTags.keys()) this.moveFlags[row] |= EventFlags.tagsChanged;
    for (const row of this.newData.keys()) this.moveFlags[row] |= EventFlags.dataChanged;
    this.crossedIds = joinIds(chunks.map((chunk) => chunk.crossed), undefined);
    this.gaps = chunks.flatMap((chunk) => [...chunk.gaps]);
    const { leftEnd, enteredEnd, movedEnd } = noChanges(0, this.changes.at(-1));
    if (leftEnd !== this.left.length || leftEnd !== this.gone.length
      || enteredEnd !== this.entered.length || movedEnd !== this.moved.length
      || (this.crossed.at(-1)?.last ?? 0) !== this.crossedIds.length) {
      throw malformed("a round's counts do not match its rows");
    }

    this.refused = chunks.flatMap((chunk) => chunk.refused).map(({ view, code, message, ended }) =>
      ({ view, error: new NearfieldError(codeOf(code), message), ended }));
    this.synced = chunks.flatMap((chunk) => [...chunk.synced]).sort((a, b) => a < b ? -1 : 1);
    this.centerGone = chunks.flatMap((chunk) => [...chunk.centerGone]);
    this.centerBack = chunks.flatMap((chunk) => [...chunk.centerBack]);
  }

  #addChanges({ views, leaveCounts, enterCounts, moveCounts }: v1.ViewsResponse): void {
    const halves = halvesOf(views);
    let changes = this.changes.at(-1);
    for (let i = 0; i < views.length; i++) {
      const view = halves[2 * i + 1] === 0 ? halves[2 * i] : views[i];
      if (changes?.view !== view) this.changes.push(changes = noChanges(view, changes));
      changes.leftEnd += leaveCounts[i];
      changes.enteredEnd += enterCounts[i];
      changes.movedEnd += moveCounts[i];
    }
  }
}

// Views, which are standing queries, and the rounds that say how their contents change.

import { type Entities, Row, Sequence } from "../entities.js";
import type { NearfieldError } from "../errors.js";
import type { Box, Circle } from "../geometry.js";
import type { Id, IdsInput } from "../ids.js";
import type { Moment } from "../reading/answers.js";
import type {
  BoxAround, CircleAround, Columns, Cone, Polygon, Segment, TagFilter, Where,
} from "../reading/queries.js";

export interface ViewOptions {
  /** A change of one of them is a move. Unless given, position. */
  columns?: Pick<Columns, "position" | "outline" | "tags" | "data" | "fields">;
  /** The time between rounds, from 1. Unless given, 50, or in a stepped world, every tick. */
  intervalMs?: number;
  /** Rounds come only after `requestRound`. */
  onRequest?: boolean;
  /** The stream ends with `mustPutAgain` if the world has another incarnation. */
  incarnation?: bigint;
}

export interface View<I extends Id = Id> {
  /** One that is `around` an entity follows it, and leaves it out. */
  range: Box | Circle | BoxAround<I> | CircleAround<I> | Segment<I> | Cone<I> | Polygon<I>;
  filter?: TagFilter;
  where?: Where;
  /** Ids that it never holds. */
  excluded?: IdsInput<I>;
  /** For a circle, a segment or a cone: a member stays until it is beyond this. */
  leaveRadius?: number;
  /** For a box: a member stays until it is this far outside. */
  leaveMargin?: number;
  /** Unless 0, it holds only the k nearest, or a segment's first hits. Ties go to the lower id. */
  k?: number;
  /** Makes it a trigger zone, which gets enters and leaves but no moves. */
  noMoves?: boolean;
}

/** The bits of `ViewEvents.flags`. Each event has exactly one of the first three. */
export const EventFlags = {
  enter: 1,
  move: 2,
  leave: 4,
  gone: 8,
  tagsChanged: 16,
  dataChanged: 32,
} as const;

export interface ViewEvent<I extends Id = Id> {
  readonly view: bigint;
  readonly kind: "enter" | "move" | "leave";
  /** With all of the stream's columns: as it is now, or for a leave, as it was last seen. */
  readonly entity: Row<I>;
  /** Of a leave: the entity is known to be no longer in the world, rather than out of view. */
  readonly gone: boolean;
  /** Of a move, which is a change to any column that the stream asked for. */
  readonly tagsChanged: boolean;
  readonly dataChanged: boolean;
}

/** Each view's events stand together, in id order, at most one for an entity. */
export class ViewEvents<I extends Id = Id> extends Sequence<ViewEvent<I>> {
  /** Per event, its view. */
  readonly views: BigUint64Array;
  /** Per event, its `EventFlags`. */
  readonly flags: Uint8Array;
  /** Per event, its entity. */
  readonly entities: Entities<I>;

  /** @internal */
  constructor(views: BigUint64Array, flags: Uint8Array, entities: Entities<I>) {
    super();
    this.views = views;
    this.flags = flags;
    this.entities = entities;
  }

  get length(): number {
    return this.flags.length;
  }

  protected item(index: number): ViewEvent<I> {
    const flags = this.flags[index];
    return {
      view: this.views[index],
      kind: flags & EventFlags.move ? "move" : flags & EventFlags.enter ? "enter" : "leave",
      entity: new Row(this.entities, index),
      gone: (flags & EventFlags.gone) !== 0,
      tagsChanged: (flags & EventFlags.tagsChanged) !== 0,
      dataChanged: (flags & EventFlags.dataChanged) !== 0,
    };
  }
}

/** A view that was not taken, or that has grown past a limit. */
export interface ViewRefusal {
  readonly view: bigint;
  readonly error: NearfieldError;
  /**
   * The view is over, and all that it held leaves. Otherwise it was only a change that was refused,
   * and the view goes on as it was.
   */
  readonly ended: boolean;
}

/** How a stream's views differ from what they were after the round before. */
export interface Round<I extends Id = Id> extends Moment {
  /** It answers every `requestRound` up to the one that returned this number. */
  readonly request: number;
  readonly events: ViewEvents<I>;
  /** The views whose contents are now complete, after a `put` or a lost connection. */
  readonly synced: readonly bigint[];
  /** The views whose entity has left the world, which empties them. */
  readonly centerGone: readonly bigint[];
  /** The views whose entity is back. */
  readonly centerBack: readonly bigint[];
  readonly refused: readonly ViewRefusal[];
}

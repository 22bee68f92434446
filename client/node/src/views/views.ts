// Views, which are standing queries, and the rounds that say how their contents change.

import { type Entities, Row, Sequence } from "../entities.js";
import type { NearfieldError } from "../errors.js";
import type { Box, Circle } from "../geometry.js";
import type { Id, Ids, IdsInput } from "../ids.js";
import type { Moment } from "../reading/answers.js";
import type {
  BoxAround, CircleAround, Columns, Cone, Polygon, Segment, TagFilter, Where,
} from "../reading/queries.js";
import type { Writer } from "../writing/writer.js";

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
  /** Unless 0, a member stays until it is ranked past this. At least `k`. */
  leaveK?: number;
  /** Up to 1,000 ids that it holds wherever they are, whatever its filters and `k` say. */
  pinned?: IdsInput<I>;
  /** Puts off the moves of far members. Up to 16, from the inside out. */
  rings?: readonly ViewRing[];
  /** Unless 0, the most moves in a round. The near and those that have waited long go first. */
  maxMoves?: number;
  /** Makes it a trigger zone, which gets enters, leaves and crossings, but no moves. */
  noMoves?: boolean;
  /**
   * For a trigger zone that is a box, a circle or a polygon, with no `k`: an entity whose middle
   * went through it between two positions has crossed it too, unless it was teleported.
   */
  paths?: boolean;
}

/** Members that are `beyond` this distance from the center get a move only `every` nth round. */
export interface ViewRing {
  readonly beyond: number;
  readonly every: number;
}

export interface RoundOptions {
  /** Ends this writer's batch, and has the round include all its changes so far. */
  after?: Writer;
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

/** An entity that was in a trigger zone between two rounds, but at neither of them. */
export interface Crossing<I extends Id = Id> {
  readonly view: bigint;
  readonly id: I;
}

/** Each view's stand together. */
export class Crossings<I extends Id = Id> extends Sequence<Crossing<I>> {
  /** Per crossing, its view. */
  readonly views: BigUint64Array;
  /** Per crossing, its entity. */
  readonly ids: Ids<I>;

  /** @internal */
  constructor(views: BigUint64Array, ids: Ids<I>) {
    super();
    this.views = views;
    this.ids = ids;
  }

  get length(): number {
    return this.views.length;
  }

  protected item(index: number): Crossing<I> {
    return { view: this.views[index], id: this.ids[index] as I };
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
  /** They are not members, so the contents do not have them. */
  readonly crossed: Crossings<I>;
  /** The trigger zones for which `crossed` may not be whole, as after a lost connection. */
  readonly gaps: readonly bigint[];
  /** The views whose contents are now complete, after a `put` or a lost connection. */
  readonly synced: readonly bigint[];
  /** The views whose entity has left the world, which empties them. */
  readonly centerGone: readonly bigint[];
  /** The views whose entity is back. */
  readonly centerBack: readonly bigint[];
  readonly refused: readonly ViewRefusal[];
}

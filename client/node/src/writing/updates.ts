// What changes to entities are made of, and what becomes of them.

import type { CallOptions } from "../connection/options.js";
import type { Id, Ids, IdsInput } from "../ids.js";
import type { OutlineInput } from "../outlines.js";
import type { Uint64 } from "../values.js";

/** Up to 4 KiB, copied by the call that takes it. A string is stored as UTF-8. */
export type Data = Uint8Array | string;

/** What an entity has besides its position. One that is left out keeps its value. */
export interface Attributes {
  /** Above 0, it makes a ball, which stays one when it moves, until it is made a box. */
  radius?: number;
  tags?: Uint64;
  data?: Data;
  /** How long the entity lives after its latest put, up to 1e9 seconds. 0 means for ever. */
  ttlSeconds?: number;
  /** Like `ttlSeconds`, but later changes do not restart it. */
  lifetimeSeconds?: number;
  /** Finite values for some of the world's fields. */
  fields?: Readonly<Record<string, number | undefined>>;
  /** Makes the writer its owner, if it has none. Others' changes to it are then refused. */
  own?: boolean;
  /** It jumps to its new place, through no trigger zone and no place in between. */
  teleport?: boolean;
}

/**
 * Many entities, as the caller's own columns, copied by the call that takes them. Each column has
 * one value per id, or is left out and keeps its values. With no position, absent ids are skipped.
 */
export interface EntityColumns<I extends Id = Id> {
  ids: IdsInput<I>;
  /** A point, or the low corner of a box. Within ±1e15. */
  x?: ArrayLike<number>;
  y?: ArrayLike<number>;
  /** Needed in a volume, and refused elsewhere. */
  z?: ArrayLike<number>;
  /** The high corner. Left out when no row is a box. */
  maxX?: ArrayLike<number>;
  maxY?: ArrayLike<number>;
  maxZ?: ArrayLike<number>;
  /** In place of a position. A row with none goes by `x` and `y`. */
  outlines?: readonly (OutlineInput | undefined)[];
  /** For this, tags, times and each field, one value may stand for all. */
  radius?: ArrayLike<number> | number;
  tags?: ArrayLike<Uint64> | Uint64;
  /** Each row's, or that of all rows end to end. */
  data?: readonly Data[] | Uint8Array;
  /** For data that stands end to end, each row's length. It may be left out if all are equal. */
  dataLengths?: ArrayLike<number>;
  ttlSeconds?: ArrayLike<number> | number;
  lifetimeSeconds?: ArrayLike<number> | number;
  fields?: Readonly<Record<string, ArrayLike<number> | number | undefined>>;
  /** Makes the writer the owner of those that have none. */
  own?: boolean;
  /** They jump to their new places, through no trigger zone and no place in between. */
  teleport?: boolean;
}

export interface SendOptions {
  /**
   * In a stepped world, an entity's messages of one tick come lowest first. One value for all ids,
   * or one for each. Unless given, 0.
   */
  priority?: Uint64 | ArrayLike<Uint64>;
}

/** What was sent to the owner of an entity. */
export interface Message<I extends Id = Id> {
  readonly id: I;
  readonly data: Uint8Array;
  /** The name of the writer that sent it, or "" if `World.update` did. */
  readonly sender: string;
}

export interface RemoveOptions {
  /** Lists the ids really removed in the outcome. Of two who remove one entity, one sees it. */
  reportRemoved?: boolean;
  /** Removes what another writer owns, too. The owner is told. */
  force?: boolean;
  /**
   * Of those who remove one entity in one tick of a stepped world, the lowest priority wins, and
   * among equals the greatest writer name. One value for all ids, or one for each. Unless given, 0.
   */
  priority?: Uint64 | ArrayLike<Uint64>;
}

export interface UpdateOptions extends CallOptions {
  /** The update fails with `mustPutAgain` if the world has another incarnation. */
  incarnation?: bigint;
  /** Resolves once the batch is applied, without waiting for it to be stored. */
  skipStoreWait?: boolean;
}

/**
 * What became of the rows that did not simply apply, in the order of the rows, and of the writer's
 * entities at the hands of others.
 */
export interface Outcome<I extends Id = Id> {
  readonly incarnation: bigint;
  /**
   * Moves, sets and handovers that were skipped because there was no such entity, and puts that
   * lost to another writer's remove in the same tick.
   */
  readonly absent: Ids<I>;
  /** What was removed with `reportRemoved`. */
  readonly removed: Ids<I>;
  /** In a stepped world, the priority that won each of `removed`. */
  readonly priorities: BigUint64Array;
  /**
   * Changes that were skipped because another writer owns the entity, and handovers of what is not
   * the writer's, or to a name that is unknown or has lapsed.
   */
  readonly refused: Ids<I>;
  /**
   * Changes that were skipped because they would undo a later one: the server crashed before it had
   * stored them, and the writer came back after the others had gone on.
   */
  readonly superseded: Ids<I>;
  /** What was handed over to the writer, or came back from one that lapsed unaware of it. */
  readonly gained: Ids<I>;
  /** The writer's entities that another removed by force. */
  readonly lost: Ids<I>;
  /**
   * The entities whose message was dropped: there was no such entity, no open writer owned it, or
   * its owner had too many waiting.
   */
  readonly undelivered: Ids<I>;
  /** For the writer's entities, in the order of their arrival. Each comes once, and all do. */
  readonly messages: readonly Message<I>[];
  /** How many more of each there were, past `maxOutcomeIds`. */
  readonly notListed: Readonly<Record<
    "absent" | "removed" | "refused" | "superseded" | "gained" | "lost" | "undelivered", number>>;
  /**
   * How many notices the server dropped, having kept too much for a writer that was away. Unless 0,
   * any of these lists but `messages` may be incomplete.
   */
  readonly noticesDropped: number;
  /** For `World.update` in a stepped world, the tick that the batch was published in. */
  readonly tick?: number;
}

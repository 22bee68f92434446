// What can be asked of a world. A range is a plain object, whose fields say what kind it is.
//
//   world.query({ x: 0, y: 0, radius: 50 });
//   world.query({ around: "bob", k: 3 }, { filter: { anyTags: ENEMY } });
//   world.queryBatch({ x: xs, y: ys, radius: 50 });
//   volume.query({ x: 0, y: 0, z: 9, radius: 50 }, { where: { health: { min: 1 } } });
//
// The numbers for z are needed in a volume, and refused elsewhere.

import type { CallOptions } from "../connection/options.js";
import type { Box, Circle, Point } from "../geometry.js";
import type { Id, IdInput, IdsInput } from "../ids.js";
import type { Uint64 } from "../values.js";

/** The k entities nearest to a point. Equal distances go to the lower id. */
export interface Nearest extends Point {
  readonly k: number;
  readonly maxDistance?: number;
}

/** A box around the middle of an entity, which is itself left out. */
export interface BoxAround<I extends Id = Id> {
  readonly around: IdInput<I>;
  readonly halfWidth: number;
  readonly halfHeight: number;
  /** In a volume. */
  readonly halfDepth?: number;
}

/** A circle around the middle of an entity, which is itself left out. */
export interface CircleAround<I extends Id = Id> {
  readonly around: IdInput<I>;
  readonly radius: number;
}

/** The k entities nearest to the middle of an entity, which is itself left out. */
export interface NearestAround<I extends Id = Id> {
  readonly around: IdInput<I>;
  readonly k: number;
  readonly maxDistance?: number;
}

/** One query. */
export type Range<I extends Id = Id>
  = Box | Circle | Nearest | BoxAround<I> | CircleAround<I> | NearestAround<I>;

/** A value for each query. */
type Each = ArrayLike<number>;
/** A value for each query, or one for all. */
type Shared = ArrayLike<number> | number;

/** Any number of queries of one kind, as columns. */
export type RangeColumns<I extends Id = Id>
  = | { minX: Each; minY: Each; maxX: Each; maxY: Each; minZ?: Each; maxZ?: Each }
    | { x: Each; y: Each; z?: Each; radius: Shared }
    | { x: Each; y: Each; z?: Each; k: Shared; maxDistance?: Shared }
    | { around: IdsInput<I>; halfWidth: Shared; halfHeight: Shared; halfDepth?: Shared }
    | { around: IdsInput<I>; radius: Shared }
    | { around: IdsInput<I>; k: Shared; maxDistance?: Shared };

/** Passes an entity with any of, all of and none of these tag bits. A part that is 0 passes. */
export interface TagFilter<Mask = Uint64> {
  anyTags?: Mask;
  allTags?: Mask;
  noTags?: Mask;
}

/** Passes an entity with each of these fields from `min` to `max`, ends included. */
export type Where<End = number> = Readonly<Record<string, { min?: End; max?: End } | undefined>>;

/** The columns wanted besides ids. */
export interface Columns {
  position?: boolean;
  tags?: boolean;
  data?: boolean;
  /** `ttlSeconds` and `lifetimeSeconds`. */
  ttl?: boolean;
  /** All of the world's fields, or those named. */
  fields?: boolean | readonly string[];
  owner?: boolean;
  /** From the center to the entity's nearest point. Not for `get` and `scan`. */
  distance?: boolean;
  /** The same, as `dx`, `dy` and in a volume `dz`. */
  offset?: boolean;
}

/**
 * "none" is whatever is fastest, and "distance" goes by id among equals. Unless given: by distance
 * when the nearest k are asked for, or else by id in a stepped world.
 */
export type Order = "none" | "id" | "distance";

/**
 * The tick of a stepped world that a read is answered from. The read waits for one that is not yet
 * published, and fails with OUT_OF_RANGE if `exactly` has passed.
 */
export type TickChoice = { atLeast: number } | { exactly: number };

export interface ReadOptions extends CallOptions {
  /** Unless given, the latest. */
  tick?: TickChoice;
}

export interface QueryOptions<Mask = Uint64, End = number> extends ReadOptions {
  /** This and the next two apply before the nearest k are chosen. */
  filter?: TagFilter<Mask>;
  where?: Where<End>;
  /** Ids to leave out. They need not exist. */
  excluded?: IdsInput;
  /** Unless given, only ids. */
  columns?: Columns;
  order?: Order;
  /** Returns counts and no entities. */
  countOnly?: boolean;
}

/** Each part of `filter`, and each end in `where`, may have a value for each query. */
export interface QueryBatchOptions extends QueryOptions<Uint64 | ArrayLike<Uint64>, Shared> {
  /** How many of `excluded` belong to each query. Unless given, every query leaves out them all. */
  excludedCounts?: Shared;
}

/** Give `radius`, `k` or both. */
export interface NeighborsOptions extends ReadOptions {
  radius?: number;
  /** Keeps the nearest k, unless it is 0. */
  k?: number;
  /** Whose neighbors are wanted. */
  subjectFilter?: TagFilter;
  subjectWhere?: Where;
  /** Who counts as one. */
  neighborFilter?: TagFilter;
  neighborWhere?: Where;
  /** Unless given, only ids. */
  columns?: Columns;
  /** Of each subject's neighbors. When they are ordered, the subjects are in id order. */
  order?: Order;
  /**
   * Only the entities that the writer of this name owns are subjects. A name that the world does
   * not know gives NOT_FOUND, so wait until a new writer is open.
   */
  owner?: string;
}

export interface GetOptions extends ReadOptions {
  /** Unless given: position, tags, data, time to live and fields. */
  columns?: Columns;
}

export interface ScanOptions extends GetOptions {
  filter?: TagFilter;
  where?: Where;
  /** Only what the writer of this name owns. A name that is not known gives NOT_FOUND. */
  owner?: string;
  order?: Exclude<Order, "distance">;
}

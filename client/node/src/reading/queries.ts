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
import type { OutlineInput } from "../outlines.js";
import type { Uint64 } from "../values.js";
import type { Writer } from "../writing/writer.js";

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

/**
 * Where a segment starts, or a cone's apex. One that is `around` an entity leaves it out, and its
 * coordinates are offsets from that entity's middle.
 */
export type Origin<I extends Id = Id> = Point | (Partial<Point> & { readonly around: IdInput<I> });

/** What a ball touches on its way from a start to an end. Not on the Earth. */
export type Segment<I extends Id = Id> = Origin<I> & {
  readonly endX: number;
  readonly endY: number;
  readonly endZ?: number;
  /** Of the ball. Unless given, 0. */
  readonly radius?: number;
  /** Keeps the first k hits, unless it is 0. */
  readonly k?: number;
};

/** The entities whose middle is within `radius` of an apex, and near enough to a direction. */
export type Cone<I extends Id = Id> = Origin<I> & {
  readonly towardX: number;
  readonly towardY: number;
  readonly towardZ?: number;
  readonly radius: number;
  /** The full angle, from edge to edge. */
  readonly angleDegrees: number;
};

/** What touches a polygon, in a volume between two heights. `around` is as in an `Origin`. */
export interface Polygon<I extends Id = Id> {
  readonly polygon: OutlineInput;
  readonly minZ?: number;
  readonly maxZ?: number;
  readonly around?: IdInput<I>;
}

/** One query. */
export type Range<I extends Id = Id>
  = | Box | Circle | Nearest | BoxAround<I> | CircleAround<I> | NearestAround<I> | Segment<I>
    | Cone<I> | Polygon<I>;

/** A value for each query. */
type Each = ArrayLike<number>;
/** A value for each query, or one for all. */
type Shared = ArrayLike<number> | number;

type Origins<I extends Id>
  = | { x: Shared; y: Shared; z?: Shared }
    | { around: IdsInput<I>; x?: Shared; y?: Shared; z?: Shared };

/** Any number of queries of one kind, as columns. An array in `polygon` has one for each. */
export type RangeColumns<I extends Id = Id>
  = | { minX: Each; minY: Each; maxX: Each; maxY: Each; minZ?: Each; maxZ?: Each }
    | { x: Each; y: Each; z?: Each; radius: Shared }
    | { x: Each; y: Each; z?: Each; k: Shared; maxDistance?: Shared }
    | { around: IdsInput<I>; halfWidth: Shared; halfHeight: Shared; halfDepth?: Shared }
    | { around: IdsInput<I>; radius: Shared }
    | { around: IdsInput<I>; k: Shared; maxDistance?: Shared }
    | Origins<I> & { endX: Shared; endY: Shared; endZ?: Shared; radius?: Shared; k?: Shared }
    | Origins<I> & {
      towardX: Shared; towardY: Shared; towardZ?: Shared; radius: Shared; angleDegrees: Shared;
    }
    | {
      polygon: readonly OutlineInput[] | Exclude<OutlineInput, readonly unknown[]>;
      minZ?: Shared; maxZ?: Shared; around?: IdsInput<I>;
    };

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
  outline?: boolean;
  /** From the center to the entity's nearest point. Not for `get` and `scan`. */
  distance?: boolean;
  /** The same, as `dx`, `dy` and in a volume `dz`. */
  offset?: boolean;
  /** Only for a segment. */
  fraction?: boolean;
  /** Only for a segment: the point and the normal of each hit. */
  touch?: boolean;
}

/**
 * "none" is whatever is fastest, and "distance" goes by id among equals. Unless given: by distance
 * when the nearest k are asked for, by fraction for a segment, or else by id in a stepped world.
 */
export type Order = "none" | "id" | "distance" | "fraction";

/**
 * The tick of a stepped world that a read is answered from. The read waits for one that is not yet
 * published, and fails with OUT_OF_RANGE if `exactly` has passed.
 */
export type TickChoice = { atLeast: number } | { exactly: number };

/** A moment between two frames, as a player's screen shows it. */
export interface Between<Value = number> {
  readonly from: Value;
  readonly to: Value;
  /** How much of the way is behind, from 0 to 1. */
  readonly fraction: Value;
}

/**
 * In a world with history, asks about the past. A moment that is no longer kept, or yet to come,
 * gives OUT_OF_RANGE.
 */
export interface Past<Value = number> {
  /** A frame, or a moment between two. */
  at?: Value | Between<Value>;
  /** In place of `at`, seconds before the read began. */
  ago?: Value;
}

export interface ReadOptions extends CallOptions {
  /** Unless given, the latest. */
  tick?: TickChoice;
  /**
   * Ends this writer's batch, and is answered once all its changes so far are visible. Unlike a
   * `flush` before the read, it takes no round trip of its own.
   */
  after?: Writer;
}

export interface QueryOptions<Mask = Uint64, End = number> extends ReadOptions, Past<End> {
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

/**
 * Each part of `filter`, each end in `where`, and each number in `at` and `ago` may have a value
 * for each query. Given both of those, a query goes by `at` where `ago` is NaN.
 */
export interface QueryBatchOptions extends QueryOptions<Uint64 | ArrayLike<Uint64>, Shared> {
  /** How many of `excluded` belong to each query. Unless given, every query leaves out them all. */
  excludedCounts?: Shared;
}

/** One batch of `queryAll`: what `queryBatch` takes, but for what holds for the whole call. */
export interface QueryBatch<I extends Id = Id> extends Omit<QueryBatchOptions, keyof ReadOptions> {
  ranges: RangeColumns<I> | readonly Range<I>[];
}

/** Give `radius`, `k` or both. */
export interface NeighborsOptions extends ReadOptions, Past {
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

/** Adds up a field, or "dx", "dy" or "dz", with each term divided by distance or its square. */
export interface Sum {
  readonly of: string;
  readonly weight?: "inverse" | "inverseSquare";
}

export interface NeighborSumsOptions<Name extends string = string> extends NeighborsOptions {
  /** Under names of your choosing. A string is a sum with no weight. With none, it only counts. */
  sums?: Readonly<Record<Name, Sum | string>>;
}

/** A pair counts if one of the two passes the first filters, and the other the second. */
export interface OverlapsOptions extends ReadOptions, Past {
  /** Pairs that are at most this far apart count too. */
  margin?: number;
  firstFilter?: TagFilter;
  firstWhere?: Where;
  secondFilter?: TagFilter;
  secondWhere?: Where;
  /** Unless given, only ids. */
  columns?: Columns;
  order?: "none" | "id";
}

export interface GetOptions extends ReadOptions, Past {
  /** Unless given: position, outline, tags, data, time to live and fields. */
  columns?: Columns;
}

export interface ScanOptions extends GetOptions {
  filter?: TagFilter;
  where?: Where;
  /** Only what the writer of this name owns. A name that is not known gives NOT_FOUND. */
  owner?: string;
  order?: "none" | "id";
}

export interface ScanChunksOptions extends ScanOptions {
  /** In a stepped world, goes on with the chunks of every later tick. */
  follow?: boolean;
}

// Checks the arguments of reads, and makes their requests.

import type { Init } from "../codec.js";
import type { EmptyForm } from "../entities.js";
import { invalid, NearfieldError } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import {
  encodeIds, type Ids, MAX_STRING_ID_BYTES, toCheckedIds, type WorldRules,
} from "../ids.js";
import { encodePolygons, outlineBytes, POLYGONS_OVERHEAD } from "../outlines.js";
import { startsOf, type TypedArray } from "../typed_arrays.js";
import {
  checkFields, entriesOf, isList, shown, toDouble, toFlag, toList, toNames, toText, toUint32,
  toUint32s, toUint64, toUint64s, toWord,
} from "../values.js";
import { encodeFilter, encodeWhere, FILTER_PARTS, toIdsOption } from "./filters.js";
import { encodeMoments } from "./moments.js";
import type {
  Columns, GetOptions, NeighborsOptions, NeighborSumsOptions, Order, OverlapsOptions,
  QueryBatch, QueryBatchOptions, ReadOptions, ScanChunksOptions, Sum, TickChoice,
} from "./queries.js";
import { toRangeTable } from "./ranges.js";

// Upper bounds on what the wire adds to a string, and to an interval and its field's name.
const LENGTH_BYTES = 3;
const WHERE_BYTES = 64 + 32;

const WHOLE_CALL = ["tick", "after", "signal", "timeoutMs"] as const;
const READ_OPTIONS = ["columns", "at", "ago", ...WHOLE_CALL] as const;
const EACH_BATCH = [
  "filter", "where", "excluded", "excludedCounts", "order", "countOnly", "columns", "at", "ago",
] as const;
const QUERY_OPTIONS = [...EACH_BATCH, ...WHOLE_CALL];
const BATCH_FIELDS = ["ranges", ...EACH_BATCH] as const;
const FLAGS = [
  "position", "tags", "data", "ttl", "owner", "distance", "offset", "outline", "fraction", "touch",
] as const;
const ORDERS: Order[] = ["none", "id", "distance", "fraction"];
const WEIGHTS = { inverse: "inverse", inverseSquare: "inverse_square" } as const;
const NEIGHBORS_OPTIONS = [
  "radius", "k", "subjectFilter", "neighborFilter", "subjectWhere", "neighborWhere", "order",
  "owner", ...READ_OPTIONS,
] as const;
const COLUMNS = [...FLAGS, "fields"] as const;

/** What any read may have to wait for. */
export interface When {
  tick?: v1.TickChoice;
  after?: v1.After;
}

/** A batch. It holds copies, so the caller may change its arrays at once. */
export interface Parts {
  rows: number;
  ofThePast: boolean;
  /** How many rows from `first` on take at most `room` bytes. It may be past the last. */
  fit(first: number, room: number): number;
  /** The read for the rows from `first` up to `last`. */
  part(first: number, last: number, when: When): Init<v1.Read>;
}

/** A batch of queries, and what its answer is put together with. */
export interface Queries extends Parts {
  countOnly: boolean;
  form: EmptyForm;
}

export function encodeColumns(columns: Columns | undefined): Partial<v1.Columns> | undefined {
  if (columns === undefined) return undefined;
  checkFields(columns, "columns", COLUMNS);
  const wanted: Partial<v1.Columns> = {};
  for (const name of FLAGS) {
    if (toFlag(columns[name], `columns.${name}`)) wanted[name] = true;
  }
  if (isList(columns.fields)) wanted.fields = toNames(columns.fields, "columns.fields");
  else if (toFlag(columns.fields, "columns.fields")) wanted.allFields = true;
  return wanted;
}

/** At least what the names of its fields take on the wire. */
export function namesBytes(columns: Init<v1.Columns> | undefined): number {
  return stringsBytes(columns?.fields as string[] | undefined ?? []);
}

/** For columns that have been checked. */
export function emptyFormOf({ idType, fields = [] }: WorldRules, columns?: Columns): EmptyForm {
  const asked = columns?.fields;
  return { idType, fields: asked === true ? fields : asked ? [...asked] : [] };
}

function encodeOrder(order: Order | undefined): Order | undefined {
  return order === undefined ? order : toWord(order, "order", ORDERS);
}

export function encodeTick(tick: TickChoice | undefined): v1.TickChoice | undefined {
  if (tick === undefined) return undefined;
  const choice: { atLeast?: number; exactly?: number } = tick;
  checkFields(choice, "tick", ["atLeast", "exactly"]);
  if (choice.exactly === undefined) return { atLeast: toUint64(choice.atLeast, "tick.atLeast") };
  if (choice.atLeast === undefined) return { exactly: toUint64(choice.exactly, "tick.exactly") };
  throw invalid("tick has both atLeast and exactly; give one");
}

export function queryRequests(
  rules: WorldRules,
  ranges: unknown,
  options: QueryBatchOptions,
): Queries {
  checkFields(options, "a query's options", QUERY_OPTIONS);
  return toQueries(rules, ranges, options);
}

export function mixedRequests(
  rules: WorldRules,
  batches: readonly QueryBatch[],
  options: ReadOptions,
): Queries[] {
  checkFields(options, "the options of queryAll", WHOLE_CALL);
  toList(batches, "the list of batches");
  return Array.from(batches, (batch, at) => {
    try {
      checkFields(batch, "a batch", BATCH_FIELDS);
      return toQueries(rules, batch.ranges, batch);
    } catch (error) {
      throw error instanceof NearfieldError ? invalid(`batch ${at}: ${error.message}`) : error;
    }
  });
}

function toQueries(rules: WorldRules, ranges: unknown, options: QueryBatchOptions): Queries {
  const { kind, rows, around, polygons, columns } = toRangeTable(ranges, rules);
  const { filter = {} } = options;
  checkFields(filter, "a filter", FILTER_PARTS);
  const masks = FILTER_PARTS.flatMap((name): [string, TypedArray][] => {
    const mask = filter[name];
    if (mask === undefined) return [];
    if (!isList(mask)) return [[name, BigUint64Array.of(toUint64(mask, name))]];
    if (mask.length === rows) return [[name, toUint64s(mask, name)]];
    throw invalid(`${name} has ${mask.length} values for ${rows} queries; give one for each`);
  });
  const wanted = encodeColumns(options.columns);
  const order = encodeOrder(options.order);
  const countOnly = toFlag(options.countOnly, "countOnly");
  const where = encodeWhere(options.where, "where", rows);
  const moments = Object.entries(encodeMoments(options, rows) ?? {});
  const ofThePast = moments.length > 0;
  const excluded = toIdsOption(options.excluded, "excluded", rules) ?? [];
  const starts = excludedStarts(options.excludedCounts, excluded.length, rows);
  const [ownMasks, ownColumns] = [masks, columns].map(
    (all) => all.map(([name, each]): [string, TypedArray] => [name, each.slice()]));
  const ids = around?.slice();

  const rowBytes = 8 * (masks.length + columns.length + 2 * where.length + moments.length)
    + (starts ? 8 : 0) + (ids ? mostBytes(ids) : 0);
  const ownPolygons = polygons?.length === 1 ? undefined : polygons;
  const sharedBytes = namesBytes(wanted) + WHERE_BYTES * where.length
    + (polygons ? POLYGONS_OVERHEAD + (ownPolygons ? 0 : outlineBytes(polygons[0])) : 0)
    + (starts ? 0 : idsBytes(excluded, 0, excluded.length));
  const fit = (first: number, room: number): number => {
    let left = room - sharedBytes;
    if (!starts && !ownPolygons) return Math.floor(left / Math.max(rowBytes, 1));
    let row = first;
    for (; row < rows; row++) {
      left -= rowBytes + (starts ? idsBytes(excluded, starts[row], starts[row + 1]) : 0)
        + (ownPolygons ? outlineBytes(ownPolygons[row]) : 0);
      if (left < 0) break;
    }
    return row - first;
  };

  const part = (first: number, last: number, { tick, after }: When): Init<v1.Read> => {
    const cut = <A extends TypedArray>(each: A): A =>
      each.length === last - first || (each.length === 1 && rows > 0)
        ? each
        : each.subarray(first, last) as A;
    const queries: Record<string, unknown> = ids ? encodeIds(ids.slice(first, last)) : {};
    for (const [name, each] of ownColumns) queries[name] = cut(each);
    if (polygons) {
      queries.polygons = encodePolygons(ownPolygons?.slice(first, last) ?? polygons.slice(0, rows));
    }
    const query: Record<string, unknown> = { columns: wanted, order, countOnly, tick, after };
    query[kind] = queries;
    for (const [name, each] of ownMasks) query[name] = cut(each);
    query.where = where.map(({ field, min, max }) => ({ field, min: cut(min), max: cut(max) }));
    if (ofThePast) query.at = Object.fromEntries(moments.map(([name, each]) => [name, cut(each)]));
    if (excluded.length > 0) {
      query.excluded = encodeIds(starts ? excluded.slice(starts[first], starts[last]) : excluded);
      query.excludedCounts = starts?.subarray(first, last).map(
        (start, row) => starts[first + row + 1] - start);
    }
    return { query };
  };
  return { rows, ofThePast, fit, part, countOnly, form: emptyFormOf(rules, options.columns) };
}

/** If each query leaves out ids of its own, where those start. */
function excludedStarts(given: unknown, ids: number, queries: number): Uint32Array | undefined {
  if (given === undefined) return undefined;
  const name = "excludedCounts";
  const counts = isList(given)
    ? toUint32s(given, name)
    : new Uint32Array(queries).fill(toUint32(given, name));
  if (counts.length !== queries) {
    throw invalid(`${name} has ${counts.length} values for ${queries} queries; give one for each`);
  }
  const sum = counts.reduce((total, count) => total + count, 0);
  if (sum === ids) return startsOf(counts);
  throw invalid(`${name} adds up to ${sum}, but excluded has ${ids} ids`);
}

function mostBytes(ids: Ids): number {
  return Array.isArray(ids) ? MAX_STRING_ID_BYTES + LENGTH_BYTES : 8;
}

function idsBytes(ids: Ids, first: number, last: number): number {
  return Array.isArray(ids) ? stringsBytes(ids.slice(first, last)) : 8 * (last - first);
}

function stringsBytes(strings: readonly string[]): number {
  return strings.reduce((sum, text) => sum + Buffer.byteLength(text) + LENGTH_BYTES, 0);
}

export function getRequests(rules: WorldRules, given: unknown, options: GetOptions): Parts {
  checkFields(options, "the options of get", READ_OPTIONS);
  const ids = toCheckedIds(given, "ids", rules).slice();
  const columns = encodeColumns(options.columns);
  const at = encodeMoments(options);
  return {
    rows: ids.length,
    ofThePast: at !== undefined,
    fit: (_, room) => Math.floor((room - namesBytes(columns)) / mostBytes(ids)),
    part: (first, last, when) => (
      { get: { columns, at, ...when, ...encodeIds(ids.slice(first, last)) } }),
  };
}

export function neighborsRequest(
  world: string,
  options: NeighborsOptions,
): Init<v1.NeighborsRequest> {
  checkFields(options, "the options of neighbors", NEIGHBORS_OPTIONS);
  return {
    world,
    at: encodeMoments(options),
    radius: options.radius === undefined ? undefined : toDouble(options.radius, "radius"),
    k: toUint32(options.k ?? 0, "k"),
    subjectFilter: encodeFilter(options.subjectFilter),
    neighborFilter: encodeFilter(options.neighborFilter),
    subjectWhere: encodeWhere(options.subjectWhere, "subjectWhere"),
    neighborWhere: encodeWhere(options.neighborWhere, "neighborWhere"),
    columns: encodeColumns(options.columns),
    order: encodeOrder(options.order),
    owner: toText(options.owner ?? "", "owner"),
  };
}

/** And the sums' names, in its order. */
export function sumsRequest(
  world: string,
  options: NeighborSumsOptions,
): [Init<v1.NeighborsRequest>, string[]] {
  checkFields(options, "the options of neighborSums", [...NEIGHBORS_OPTIONS, "sums"]);
  const { sums: given = {}, ...others } = options;
  const named = entriesOf(given, "sums");
  const sums = named.map(([name, each]) => {
    const sum = (typeof each === "string" ? { of: each } : each) as Sum;
    const subject = `sum ${shown(name)}`;
    checkFields(sum, subject, ["of", "weight"]);
    const weight = sum.weight === undefined
      ? undefined
      : WEIGHTS[toWord(sum.weight, `the weight of ${subject}`, ["inverse", "inverseSquare"])];
    return { of: toText(sum.of, `"of" in ${subject}`), weight };
  });
  return [{ ...neighborsRequest(world, others), sums: { sums } }, named.map(([name]) => name)];
}

export function overlapsRequest(world: string, options: OverlapsOptions): Init<v1.OverlapsRequest> {
  checkFields(options, "the options of overlaps", [
    "margin", "firstFilter", "secondFilter", "firstWhere", "secondWhere", "order", ...READ_OPTIONS,
  ]);
  return {
    world,
    at: encodeMoments(options),
    margin: toDouble(options.margin ?? 0, "margin"),
    firstFilter: encodeFilter(options.firstFilter),
    secondFilter: encodeFilter(options.secondFilter),
    firstWhere: encodeWhere(options.firstWhere, "firstWhere"),
    secondWhere: encodeWhere(options.secondWhere, "secondWhere"),
    columns: encodeColumns(options.columns),
    order: encodeOrder(options.order),
  };
}

export function scanRequest(
  world: string,
  options: ScanChunksOptions,
  more: "follow"[] = [],
): Init<v1.ScanRequest> {
  checkFields(options, "a scan's options", [
    "filter", "where", "owner", "order", ...READ_OPTIONS, ...more,
  ]);
  return {
    world,
    follow: toFlag(options.follow, "follow"),
    at: encodeMoments(options),
    filter: encodeFilter(options.filter),
    where: encodeWhere(options.where, "where"),
    owner: toText(options.owner ?? "", "owner"),
    columns: encodeColumns(options.columns),
    order: encodeOrder(options.order),
  };
}

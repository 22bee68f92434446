// Checks the arguments of reads, and makes their requests.

import type { Init } from "../codec.js";
import { invalid } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import { encodeIds, MAX_STRING_ID_BYTES, toCheckedIds, type WorldRules } from "../ids.js";
import type { TypedArray } from "../typed_arrays.js";
import {
  checkFields, isList, toDouble, toFlag, toText, toUint32, toUint64, toUint64s, toWord,
} from "../values.js";
import type {
  Columns, GetOptions, NeighborsOptions, Order, QueryBatchOptions, ScanOptions, TagFilter,
  TickChoice,
} from "./queries.js";
import { toRangeTable } from "./ranges.js";

// The most that a query takes besides a string id: four coordinates and three tag masks.
const QUERY_BYTES = 7 * 8;
const LONGEST_STRING_ID_BYTES = MAX_STRING_ID_BYTES + 3;

const READ_OPTIONS = ["columns", "tick", "signal", "timeoutMs"] as const;
const COLUMNS = ["position", "tags", "data", "ttl", "distance", "offset"] as const;
const FILTER_PARTS = ["anyTags", "allTags", "noTags"] as const;

/** A batch. It holds copies, so the caller may change its arrays at once. */
export interface Parts<Request> {
  rows: number;
  /** The most that a row takes on the wire. */
  rowBytes: number;
  /** The request for the rows from `first` up to `last`. */
  part(first: number, last: number): Init<Request>;
}

export function encodeColumns(columns: Columns | undefined): Columns | undefined {
  if (columns === undefined) return undefined;
  checkFields(columns, "columns", COLUMNS);
  const wanted: Columns = {};
  for (const name of COLUMNS) {
    if (toFlag(columns[name], `columns.${name}`)) wanted[name] = true;
  }
  return wanted;
}

export function encodeFilter(filter: TagFilter | undefined): v1.TagFilter | undefined {
  if (filter === undefined) return undefined;
  checkFields(filter, "a filter", FILTER_PARTS);
  return {
    anyTags: toUint64(filter.anyTags ?? 0, "anyTags"),
    allTags: toUint64(filter.allTags ?? 0, "allTags"),
    noTags: toUint64(filter.noTags ?? 0, "noTags"),
  };
}

function encodeOrder(order: Order | undefined): Order | undefined {
  return order === undefined ? order : toWord<Order>(order, "order", ["none", "id", "distance"]);
}

function encodeTick(tick: TickChoice | undefined): v1.TickChoice | undefined {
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
): Parts<v1.QueryRequest> {
  checkFields(options, "a query's options", ["filter", "order", "countOnly", ...READ_OPTIONS]);
  const { kind, rows, around, columns } = toRangeTable(ranges, rules);
  const { filter = {} } = options;
  checkFields(filter, "a filter", FILTER_PARTS);
  const masks = FILTER_PARTS.flatMap((name): [string, TypedArray][] => {
    const mask = filter[name];
    if (mask === undefined) return [];
    if (!isList(mask)) return [[name, BigUint64Array.of(toUint64(mask, name))]];
    if (mask.length === rows) return [[name, toUint64s(mask, name)]];
    throw invalid(`${name} has ${mask.length} values for ${rows} queries; give one for each`);
  });
  const common = {
    world: rules.name,
    columns: encodeColumns(options.columns),
    order: encodeOrder(options.order),
    countOnly: toFlag(options.countOnly, "countOnly"),
    tick: encodeTick(options.tick),
  };
  const rowBytes = QUERY_BYTES + (Array.isArray(around) ? LONGEST_STRING_ID_BYTES : 0);
  const [ownMasks, ownColumns] = [masks, columns].map(
    (all) => all.map(([name, each]): [string, TypedArray] => [name, each.slice()]));
  const ids = around?.slice();
  const part = (first: number, last: number): Init<v1.QueryRequest> => {
    const cut = (all: [string, TypedArray][]): object => Object.fromEntries(all.map(
      ([name, each]) => [name, each.length === 1 ? each : each.subarray(first, last)]));
    const centers = ids && encodeIds(ids.slice(first, last));
    return { ...common, ...cut(ownMasks), [kind]: { ...centers, ...cut(ownColumns) } };
  };
  return { rows, rowBytes, part };
}

export function getRequests(
  rules: WorldRules,
  given: unknown,
  options: GetOptions,
): Parts<v1.GetRequest> {
  checkFields(options, "the options of get", READ_OPTIONS);
  const ids = toCheckedIds(given, "ids", rules).slice();
  const rowBytes = Array.isArray(ids) ? LONGEST_STRING_ID_BYTES : 8;
  const common = {
    world: rules.name, columns: encodeColumns(options.columns), tick: encodeTick(options.tick),
  };
  return {
    rows: ids.length,
    rowBytes,
    part: (first, last) => ({ ...common, ...encodeIds(ids.slice(first, last)) }),
  };
}

export function neighborsRequest(
  world: string,
  options: NeighborsOptions,
): Init<v1.NeighborsRequest> {
  checkFields(options, "the options of neighbors", [
    "radius", "k", "subjectFilter", "neighborFilter", "order", "owner", ...READ_OPTIONS,
  ]);
  return {
    world,
    radius: options.radius === undefined ? undefined : toDouble(options.radius, "radius"),
    k: toUint32(options.k ?? 0, "k"),
    subjectFilter: encodeFilter(options.subjectFilter),
    neighborFilter: encodeFilter(options.neighborFilter),
    columns: encodeColumns(options.columns),
    order: encodeOrder(options.order),
    owner: toText(options.owner ?? "", "owner"),
    tick: encodeTick(options.tick),
  };
}

export function scanRequest(world: string, options: ScanOptions): Init<v1.ScanRequest> {
  checkFields(options, "a scan's options", ["filter", "order", ...READ_OPTIONS]);
  return {
    world,
    filter: encodeFilter(options.filter),
    columns: encodeColumns(options.columns),
    order: encodeOrder(options.order),
    tick: encodeTick(options.tick),
  };
}

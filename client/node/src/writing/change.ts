// One call's rows in the one form that the checks and the encoder take, whichever way the caller
// gave them. Here their types are checked, and that the columns fit together.
//
// A change borrows its arrays, so it must be used before the caller runs again.

import { invalid } from "../errors.js";
import { type Ids, toIds } from "../ids.js";
import { bytesOf, startsOf } from "../typed_arrays.js";
import {
  checkFields, isList, shown, toDouble, toDoubles, toFlag, toObject, toText, toUint32s, toUint64,
  toUint64s,
} from "../values.js";
import type { Attributes, EntityColumns, RemoveOptions } from "./updates.js";

export type Verb = "put" | "move" | "remove" | "handover";

export class Change {
  x?: Float64Array;
  y?: Float64Array;
  maxX?: Float64Array;
  maxY?: Float64Array;
  tags?: BigUint64Array;
  /** Row i has from `starts[i]` up to `starts[i + 1]`. */
  data?: { bytes: Uint8Array; starts: ArrayLike<number> };
  ttlSeconds?: Float64Array;
  priorities?: BigUint64Array;
  own = false;
  reportRemoved = false;
  force = false;
  to = "";

  constructor(readonly verb: Verb, readonly ids: Ids) {}
}

// The columns of every change of one row. To make them anew would take most of its time.
const one = {
  id: new BigUint64Array(1),
  x: new Float64Array(1),
  y: new Float64Array(1),
  maxX: new Float64Array(1),
  maxY: new Float64Array(1),
  tags: new BigUint64Array(1),
  ttlSeconds: new Float64Array(1),
};

function holding(column: Float64Array, value: unknown, name: string): Float64Array {
  column[0] = toDouble(value, name);
  return column;
}

export function oneId(id: unknown): Ids {
  if (typeof id === "string") return [id];
  one.id[0] = toUint64(id, "the id");
  return one.id;
}

export function oneRow(
  verb: Verb,
  id: unknown,
  position: Record<string, unknown> | undefined,
  attributes: Attributes | undefined,
): Change {
  const change = new Change(verb, oneId(id));
  if (position?.minX !== undefined) {
    change.x = holding(one.x, position.minX, "minX");
    change.y = holding(one.y, position.minY, "minY");
    change.maxX = holding(one.maxX, position.maxX, "maxX");
    change.maxY = holding(one.maxY, position.maxY, "maxY");
  } else if (position !== undefined) {
    change.x = holding(one.x, position.x, "x");
    change.y = holding(one.y, position.y, "y");
  }
  if (attributes === undefined) return change;

  checkFields(attributes, "attributes", ["tags", "data", "ttlSeconds", "own"]);
  const { tags, data, ttlSeconds, own } = attributes;
  if (tags !== undefined) {
    one.tags[0] = toUint64(tags, "tags");
    change.tags = one.tags;
  }
  if (data !== undefined) {
    const bytes = toBytes(data);
    change.data = { bytes, starts: [0, bytes.length] };
  }
  if (ttlSeconds !== undefined) {
    change.ttlSeconds = holding(one.ttlSeconds, ttlSeconds, "ttlSeconds");
  }
  change.own = toFlag(own, "own");
  return change;
}

export function manyRows(verb: Verb, columns: EntityColumns): Change {
  checkFields(columns, "the columns", [
    "ids", "x", "y", "maxX", "maxY", "tags", "data", "dataLengths", "ttlSeconds", "own",
  ]);
  const change = new Change(verb, toIds(columns.ids, "ids"));
  const rows = change.ids.length;
  const doubles = (name: "x" | "y" | "maxX" | "maxY"): Float64Array =>
    fitted(toDoubles(columns[name] ?? [], name), name, rows);
  // An empty column counts as left out, as in an answer, whose columns can then be put as they are.
  const given = (name: keyof EntityColumns): boolean => {
    const column = columns[name];
    return column !== undefined && !(isList(column) && column.length === 0);
  };
  if (given("maxX") || given("maxY")) {
    change.maxX = doubles("maxX");
    change.maxY = doubles("maxY");
  }
  if (given("x") || given("y") || change.maxX !== undefined) {
    change.x = doubles("x");
    change.y = doubles("y");
  }
  if (given("tags")) change.tags = sharedUint64s(columns.tags, "tags", rows);
  if (given("ttlSeconds")) {
    change.ttlSeconds = isList(columns.ttlSeconds)
      ? fitted(toDoubles(columns.ttlSeconds, "ttlSeconds"), "ttlSeconds", rows)
      : new Float64Array(rows).fill(toDouble(columns.ttlSeconds, "ttlSeconds"));
  }
  change.data = toDataColumn(columns.data, given("dataLengths") && columns.dataLengths, rows);
  change.own = toFlag(columns.own, "own");
  return change;
}

export function removal(ids: Ids, options: RemoveOptions | undefined): Change {
  const change = new Change("remove", ids);
  if (options === undefined) return change;
  checkFields(options, "the options of a remove", ["reportRemoved", "force", "priority"]);
  change.reportRemoved = toFlag(options.reportRemoved, "reportRemoved");
  change.force = toFlag(options.force, "force");
  if (options.priority !== undefined) {
    change.priorities = sharedUint64s(options.priority, "priority", ids.length);
  }
  return change;
}

export function handover(ids: unknown, to: string): Change {
  const change = new Change("handover", toIds(ids, "ids"));
  change.to = to;
  return change;
}

/** For the arguments of `put` and `move`, which take one entity or columns. */
export function placement(
  verb: Verb,
  first: unknown,
  position: unknown,
  attributes: Attributes | undefined,
): Change {
  if (typeof first !== "object" || position !== undefined) {
    return oneRow(verb, first, toObject(position, "the position"), attributes);
  }
  if (attributes === undefined) return manyRows(verb, first as EntityColumns);
  throw invalid("with columns, attributes go among the columns, not in an argument after them");
}

function fitted<A extends ArrayLike<unknown>>(column: A, name: string, rows: number): A {
  if (column.length === rows) return column;
  throw invalid(`${name} has ${column.length} values, but ids has ${rows}`);
}

function sharedUint64s(value: unknown, name: string, rows: number): BigUint64Array {
  if (isList(value)) return fitted(toUint64s(value, name), name, rows);
  return new BigUint64Array(rows).fill(toUint64(value, name));
}

function toBytes(data: unknown): Uint8Array {
  if (typeof data === "string") return Buffer.from(toText(data, "data"));
  if (data instanceof Uint8Array) return data;
  if (ArrayBuffer.isView(data)) return bytesOf(data);
  throw invalid(`data is ${shown(data)}, but must be a Uint8Array or a string`);
}

function toDataColumn(data: unknown, lengths: unknown, rows: number): Change["data"] {
  if (data === undefined || Array.isArray(data)) {
    if (lengths !== false) throw invalid("dataLengths needs data, as one Uint8Array");
    if (data === undefined) return undefined;
    const each = Array.from(fitted(data, "data", rows), toBytes);
    const starts = startsOf(Uint32Array.from(each, (bytes) => bytes.length));
    return { bytes: Buffer.concat(each), starts };
  }
  if (typeof data === "string") throw invalid("data is one string, but must have one for each row");
  const bytes = toBytes(data);
  if (lengths === false) {
    if (bytes.length > 0 && bytes.length % rows !== 0) {
      throw invalid(
        `data has ${bytes.length} bytes, which ${rows} rows cannot share; give dataLengths`);
    }
    return { bytes, starts: startsOf(new Uint32Array(rows).fill(bytes.length / rows)) };
  }
  const each = fitted(toUint32s(lengths, "dataLengths"), "dataLengths", rows);
  const sum = each.reduce((total, length) => total + length, 0);
  if (sum === bytes.length) return { bytes, starts: startsOf(each) };
  throw invalid(`data has ${bytes.length} bytes, but dataLengths adds up to ${sum}`);
}

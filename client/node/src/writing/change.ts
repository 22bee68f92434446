// One call's rows in the one form that the checks and the encoder take, whichever way the caller
// gave them. Here their types are checked, and that the columns fit together.
//
// A change borrows its arrays, so it must be used before the caller runs again.

import { type Numbers, NUMERIC } from "../columns.js";
import { invalid } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import { type Ids, toIds } from "../ids.js";
import { bytesOf, startsOf } from "../typed_arrays.js";
import {
  checkFields, isList, shown, toDouble, toDoubles, toFlag, toObject, toText, toUint32s, toUint64,
  toUint64s,
} from "../values.js";
import type { Attributes, EntityColumns, RemoveOptions } from "./updates.js";

export type Verb = "put" | "move" | "remove" | "handover";

// The columns of every change of one row. To make them anew would take most of its time.
const ONE_ID = new BigUint64Array(1);
const ONE = NUMERIC.map(({ Type }) => new Type(1));

export class Change {
  /** In the order of their table. Only those that have their bit in `present` count. */
  columns: readonly Numbers[] = ONE;
  present = 0;
  /** Row i has from `starts[i]` up to `starts[i + 1]`. */
  data?: { bytes: Uint8Array; starts: ArrayLike<number> };
  priorities?: BigUint64Array;
  own = false;
  reportRemoved = false;
  force = false;
  to = "";

  constructor(readonly verb: Verb, readonly ids: Ids) {}
}

const ATTRIBUTES = NUMERIC.flatMap(
  ({ name, holds }, place) => holds === "coordinates" ? [] : [{ name, place }]);
const ATTRIBUTE_FIELDS = [...ATTRIBUTES.map(({ name }) => name), "data", "own"];
const COLUMN_FIELDS = ["ids", ...NUMERIC.map(({ name }) => name), "data", "dataLengths", "own"];

function setOne(change: Change, place: number, value: unknown, name: string): void {
  if (NUMERIC[place].holds === "bits") ONE[place][0] = toUint64(value, name);
  else ONE[place][0] = toDouble(value, name);
  change.present |= 1 << place;
}

export function oneId(id: unknown): Ids {
  if (typeof id === "string") return [id];
  ONE_ID[0] = toUint64(id, "the id");
  return ONE_ID;
}

export function oneRow(
  verb: Verb,
  id: unknown,
  position: Record<string, unknown> | undefined,
  attributes: Attributes | undefined,
): Change {
  const change = new Change(verb, oneId(id));
  if (position?.minX !== undefined) {
    setOne(change, 0, position.minX, "minX");
    setOne(change, 1, position.minY, "minY");
    setOne(change, 2, position.maxX, "maxX");
    setOne(change, 3, position.maxY, "maxY");
  } else if (position !== undefined) {
    setOne(change, 0, position.x, "x");
    setOne(change, 1, position.y, "y");
  }
  if (attributes === undefined) return change;

  const values = attributes as Record<string, unknown>;
  checkFields(values, "attributes", ATTRIBUTE_FIELDS);
  const { data, own } = attributes;
  for (const { name, place } of ATTRIBUTES) {
    if (values[name] !== undefined) setOne(change, place, values[name], name);
  }
  if (data !== undefined) {
    const bytes = toBytes(data);
    change.data = { bytes, starts: [0, bytes.length] };
  }
  change.own = toFlag(own, "own");
  return change;
}

export function manyRows(verb: Verb, columns: EntityColumns): Change {
  checkFields(columns as unknown as Record<string, unknown>, "the columns", COLUMN_FIELDS);
  const change = new Change(verb, toIds(columns.ids, "ids"));
  const rows = change.ids.length;
  // An empty column counts as left out, as in an answer, whose columns can then be put as they are.
  const given = (name: keyof EntityColumns): boolean => {
    const column = columns[name];
    return column !== undefined && !(isList(column) && column.length === 0);
  };
  const position = NUMERIC.filter(({ name, holds }) => holds === "coordinates" && given(name));
  const boxes = position.some(({ low }) => low !== undefined);
  change.columns = NUMERIC.map(({ name, holds, low }, place) => {
    const values = columns[name];
    const placed = holds === "coordinates";
    const present = low !== undefined ? boxes : placed ? position.length > 0 : given(name);
    if (!present) return ONE[place];
    change.present |= 1 << place;
    if (holds === "bits") return sharedUint64s(values, name, rows);
    if (placed || isList(values)) return fitted(toDoubles(values ?? [], name), name, rows);
    return new Float64Array(rows).fill(toDouble(values, name));
  });
  change.data = toDataColumn(columns.data, given("dataLengths") && columns.dataLengths, rows);
  change.own = toFlag(columns.own, "own");
  return change;
}

/** The rows of a group that was encoded before. */
export function changeIn({ put, remove, handover: given }: v1.UpdateGroup): Change {
  const { stringIds, ...rows } = (put?.entities ?? remove ?? given) as v1.Ids;
  const ids = stringIds.length > 0 ? stringIds : rows.ids;
  if (put) {
    const columns = { ...rows, ids, own: put.own } as EntityColumns;
    return manyRows(put.updateOnly ? "move" : "put", columns);
  }
  if (!remove) return handover(ids, given?.to ?? "");
  const { reportRemoved, force, priorities } = remove;
  const priority = priorities.length > 0 ? priorities : undefined;
  return removal(ids, { reportRemoved, force, priority });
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

// One call's rows in the one form that the checks and the encoder take, whichever way the caller
// gave them. Here their types are checked, and that the columns fit together.
//
// A change borrows its arrays, so it must be used before the caller runs again.

import { MAX_X, MAX_Y, MAX_Z, type Numbers, NUMERIC, X, Y, Z } from "../columns.js";
import { invalid } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import type { Space } from "../geometry.js";
import { type Ids, toIds } from "../ids.js";
import { Outline, outlineOrFault } from "../outlines.js";
import { bytesOf, startsOf } from "../typed_arrays.js";
import {
  checkFields, entriesOf, isList, shown, toDouble, toDoubles, toFlag, toList, toObject, toText,
  toUint32s, toUint64, toUint64s,
} from "../values.js";
import type { Attributes, EntityColumns, RemoveOptions, SendOptions } from "./updates.js";

export type Verb = "put" | "move" | "remove" | "handover" | "send" | "frame";

// The columns of every change of one row. To make them anew would take most of its time.
const ONE_ID = new BigUint64Array(1);
const ONE = NUMERIC.map(({ Type }) => new Type(1));

export class Change {
  /** In the order of their table. Only those that have their bit in `present` count. */
  columns: readonly Numbers[] = ONE;
  present = 0;
  /** The low and high z of one row's position, to be ignored unless the world is a volume. */
  ifVolume?: [low: number, high: number];
  /** By name, unless there are none. */
  fields?: Map<string, Float64Array>;
  /** Row i has from `starts[i]` up to `starts[i + 1]`. */
  data?: { bytes: Uint8Array; starts: ArrayLike<number> };
  /** In place of `data`, one message for all rows. */
  dataForAll?: Uint8Array;
  /** For a polygon that is bad, why. */
  outlines?: (Outline | string | undefined)[];
  priorities?: BigUint64Array;
  own = false;
  teleport = false;
  reportRemoved = false;
  force = false;
  to = "";
  /** Its stamp. */
  frame?: bigint;

  constructor(readonly verb: Verb, readonly ids: Ids) {}
}

const ATTRIBUTES = NUMERIC.flatMap(
  ({ name, holds }, place) => holds === "coordinates" ? [] : [{ name, place }]);
const ATTRIBUTE_FIELDS = [
  ...ATTRIBUTES.map(({ name }) => name), "fields", "data", "own", "teleport",
];
const COLUMN_FIELDS = [
  "ids", ...NUMERIC.map(({ name }) => name), "fields", "data", "dataLengths", "own", "outlines",
  "teleport",
];

function setOne(change: Change, place: number, value: unknown, name: string): void {
  if (NUMERIC[place].holds === "bits") ONE[place][0] = toUint64(value, name);
  else ONE[place][0] = toDouble(value, name);
  change.present |= 1 << place;
}

function setCorners(change: Change, box: Record<string, unknown>, space?: Space): void {
  setOne(change, X, box.minX, "minX");
  setOne(change, Y, box.minY, "minY");
  setOne(change, MAX_X, box.maxX, "maxX");
  setOne(change, MAX_Y, box.maxY, "maxY");
  if (space === "volume" && box.minZ !== undefined) {
    setOne(change, Z, box.minZ, "minZ");
    setOne(change, MAX_Z, box.maxZ, "maxZ");
  } else if (space === undefined && typeof box.minZ === "number") {
    change.ifVolume = [box.minZ, typeof box.maxZ === "number" ? box.maxZ : NaN];
  }
}

function setPoint(change: Change, point: Record<string, unknown>, space?: Space): void {
  setOne(change, X, point.x, "x");
  setOne(change, Y, point.y, "y");
  if (space === "volume" && point.z !== undefined) setOne(change, Z, point.z, "z");
  else if (space === undefined && typeof point.z === "number") change.ifVolume = [point.z, point.z];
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
  space: Space | undefined,
): Change {
  const change = new Change(verb, oneId(id));
  if (position?.minX !== undefined) {
    setCorners(change, position, space);
  } else if (position?.x === undefined && position?.outline !== undefined) {
    change.outlines = [outlineOrFault(position.outline)];
  } else if (position !== undefined) {
    setPoint(change, position, space);
  }
  if (attributes === undefined) return change;

  const values = attributes as Record<string, unknown>;
  checkFields(values, "attributes", ATTRIBUTE_FIELDS);
  const { fields, data, own, teleport } = attributes;
  for (const { name, place } of ATTRIBUTES) {
    if (values[name] !== undefined) setOne(change, place, values[name], name);
  }
  change.fields = toFields(fields, (value, name) => Float64Array.of(toDouble(value, name)));
  if (data !== undefined) {
    const bytes = toBytes(data);
    change.data = { bytes, starts: [0, bytes.length] };
  }
  change.own = toFlag(own, "own");
  change.teleport = toFlag(teleport, "teleport");
  return change;
}

export function manyRows(verb: Verb, columns: EntityColumns): Change {
  checkFields(columns as unknown as Record<string, unknown>, "the columns", COLUMN_FIELDS);
  const change = new Change(verb, toIds(columns.ids, "ids"));
  const rows = change.ids.length;
  const given = (name: keyof EntityColumns): boolean => !isLeftOut(columns[name]);
  const position = NUMERIC.filter(({ name, holds }) => holds === "coordinates" && given(name));
  const boxes = position.some(({ low }) => low !== undefined);
  const deep = position.some(({ axis }) => axis === "z");
  change.columns = NUMERIC.map(({ name, holds, axis, low }, place) => {
    const values = columns[name];
    const present = axis === undefined
      ? given(name)
      : position.length > 0 && (low === undefined || boxes) && (axis !== "z" || deep);
    if (!present) return ONE[place];
    change.present |= 1 << place;
    if (holds === "bits") return sharedUint64s(values, name, rows);
    if (axis === undefined) return sharedDoubles(values, name, rows);
    return fitted(toDoubles(values ?? [], name), name, rows);
  });
  change.fields = toFields(columns.fields, (values, name) => sharedDoubles(values, name, rows));
  change.data = toDataColumn(columns.data, given("dataLengths") && columns.dataLengths, rows);
  if (given("outlines")) {
    change.outlines = Array.from(fitted(toList(columns.outlines, "outlines"), "outlines", rows),
      (polygon) => polygon === undefined ? undefined : outlineOrFault(polygon));
  }
  change.own = toFlag(columns.own, "own");
  change.teleport = toFlag(columns.teleport, "teleport");
  return change;
}

/** The rows of a group that was encoded before. */
export function changeIn(group: v1.UpdateGroup): Change {
  return Object.assign(rowsIn(group), { frame: group.frame });
}

function rowsIn({ put, remove, handover: given, send, frame }: v1.UpdateGroup): Change {
  const rows = put?.entities ?? remove ?? given ?? send?.ids;
  if (rows === undefined) return startOf(frame as bigint);
  const { stringIds, ids: integers } = rows;
  const ids = stringIds.length > 0 ? stringIds : integers;
  if (put?.entities) {
    const { entities, entities: { fields, data, dataLengths }, own, teleport } = put;
    return manyRows(put.updateOnly ? "move" : "put", {
      ...Object.fromEntries(NUMERIC.map(({ name }) => [name, entities[name]])),
      fields: Object.fromEntries(fields.map(({ name, values }) => [name, values])),
      ids, data, dataLengths, own, teleport, outlines: Outline.allIn(entities.outlines),
    });
  }
  const priorities = (remove ?? send)?.priorities;
  const priority = priorities?.length ? priorities : undefined;
  if (send) return sending(ids, send.data.length === 1 ? send.data[0] : send.data, { priority });
  if (!remove) return handover(ids, given?.to ?? "");
  return removal(ids, { reportRemoved: remove.reportRemoved, force: remove.force, priority });
}

/** One row, whose id means nothing. It tells the server that the frame has come. */
export function startOf(frame: bigint): Change {
  return Object.assign(new Change("frame", ONE_ID), { frame });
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

export function sending(ids: Ids, data: unknown, options: SendOptions = {}): Change {
  checkFields(options, "the options of send", ["priority"]);
  const change = new Change("send", ids);
  if (Array.isArray(data)) {
    change.data = toDataColumn(data, false, ids.length);
  } else {
    const bytes = toBytes(data);
    if (ids.length === 1) change.data = { bytes, starts: [0, bytes.length] };
    else change.dataForAll = bytes;
  }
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
  space: Space | undefined,
): Change {
  if (typeof first !== "object" || position !== undefined) {
    return oneRow(verb, first, toObject(position, "the position"), attributes, space);
  }
  if (attributes === undefined) return manyRows(verb, first as EntityColumns);
  throw invalid("with columns, attributes go among the columns, not in an argument after them");
}

function fitted<A extends ArrayLike<unknown>>(column: A, name: string, rows: number): A {
  if (column.length === rows) return column;
  throw invalid(`${name} has ${column.length} values, but ids has ${rows}`);
}

/** An empty column counts too, as in an answer, whose columns can then be put as they are. */
function isLeftOut(column: unknown): boolean {
  return column === undefined || (isList(column) && column.length === 0);
}

function toFields(
  fields: unknown,
  toColumn: (values: unknown, name: string) => Float64Array,
): Change["fields"] {
  if (fields === undefined) return undefined;
  const given = entriesOf(fields, "fields").filter(([, values]) => !isLeftOut(values));
  if (given.length === 0) return undefined;
  return new Map(given.map(([name, values]) => [name, toColumn(values, `field "${name}"`)]));
}

function sharedDoubles(value: unknown, name: string, rows: number): Float64Array {
  if (isList(value)) return fitted(toDoubles(value, name), name, rows);
  return new Float64Array(rows).fill(toDouble(value, name));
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

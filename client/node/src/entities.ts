// A table of entities as typed arrays, and views of its rows.
//
//   feed(answer.ids, answer.x, answer.y);
//   for (const row of answer) draw(row.id, row.x, row.y);

import { type Numbers, NUMERIC, type NumericColumn } from "./columns.js";
import { malformed } from "./errors.js";
import type * as v1 from "./generated/v1.js";
import type { Box, Point } from "./geometry.js";
import { countIds, type Id, type Ids, type IdType, joinIds } from "./ids.js";
import { Outline } from "./outlines.js";
import { concat, startsOf } from "./typed_arrays.js";

/** Something that can be indexed and iterated, and makes its items only when they are asked for. */
export abstract class Sequence<Item> implements Iterable<Item> {
  abstract get length(): number;

  /** As for an array: a negative index counts from the end. */
  at(index: number): Item | undefined {
    const place = Math.trunc(index) + (index < 0 ? this.length : 0);
    return place >= 0 && place < this.length ? this.item(place) : undefined;
  }

  [Symbol.iterator](): Iterator<Item> {
    const length = this.length;
    let index = 0;
    // A generator takes several times as long.
    return {
      next: () => index < length
        ? { done: false, value: this.item(index++) }
        : { done: true, value: undefined },
    };
  }

  /** JSON.stringify would otherwise throw at the first bigint of a column. */
  toJSON(): Item[] {
    return [...this];
  }

  protected abstract item(index: number): Item;
}

/** @internal */
export type Table = Measures
  & Pick<Entities, "ids" | NumericColumn["name"] | "data" | "dataStarts" | "fields" | "owners">
  & Pick<Entities, "outlines" | "fraction" | "touches">;

/** Per row, where a segment first touches the entity's edge, and the way out of it there. */
export type Touches = Readonly<Record<typeof TOUCHES[number], Float64Array>>;

const TOUCHES = ["x", "y", "z", "normalX", "normalY", "normalZ"] as const;

/**
 * What a table with no rows cannot show, as far as it is known.
 * @internal
 */
export interface EmptyForm {
  readonly idType?: IdType;
  readonly fields: readonly string[];
}

/** A column has one value per row, or is empty if it was not asked for. */
export class Entities<I extends Id = Id> extends Sequence<Row<I>> {
  readonly ids: Ids<I>;
  /** A point, the middle of a ball, or the low corner of a box or an outline. */
  readonly x: Float64Array;
  readonly y: Float64Array;
  /** Empty outside a volume, like `maxZ` and `dz`. */
  readonly z: Float64Array;
  /** The high corner. Empty when no row is a box. */
  readonly maxX: Float64Array;
  readonly maxY: Float64Array;
  readonly maxZ: Float64Array;
  /** Empty when no row is a ball. */
  readonly radius: Float64Array;
  readonly tags: BigUint64Array;
  /** The data of all rows end to end. Row i has from `dataStarts[i]` up to `dataStarts[i + 1]`. */
  readonly data: Uint8Array;
  readonly dataStarts: Uint32Array;
  readonly ttlSeconds: Float64Array;
  /** Empty when it is 0 in every row. */
  readonly lifetimeSeconds: Float64Array;
  /** The columns of the fields that were asked for, by name. */
  readonly fields: Readonly<Record<string, Float64Array>>;
  /** The name of the writer that owns each, or "" for none. */
  readonly owners: readonly string[];
  /** Undefined for an entity of another shape. Empty when no row is an outline. */
  readonly outlines: readonly (Outline | undefined)[];
  /** From the center of the row's query to the entity's nearest point. */
  readonly distance: Float64Array;
  readonly dx: Float64Array;
  readonly dy: Float64Array;
  readonly dz: Float64Array;
  /** How much of a segment's way is behind when it first touches the entity. */
  readonly fraction: Float64Array;
  readonly touches: Touches;

  /** @internal */
  constructor(table: Table) {
    super();
    this.ids = table.ids as Ids<I>;
    this.x = table.x;
    this.y = table.y;
    this.z = table.z;
    this.maxX = table.maxX;
    this.maxY = table.maxY;
    this.maxZ = table.maxZ;
    this.radius = table.radius;
    this.tags = table.tags;
    this.data = table.data;
    this.dataStarts = table.dataStarts;
    this.ttlSeconds = table.ttlSeconds;
    this.lifetimeSeconds = table.lifetimeSeconds;
    this.fields = table.fields;
    this.owners = table.owners;
    this.distance = table.distance;
    this.dx = table.dx;
    this.dy = table.dy;
    this.dz = table.dz;
    this.outlines = table.outlines;
    this.fraction = table.fraction;
    this.touches = table.touches;
  }

  get length(): number {
    return this.ids.length;
  }

  protected item(index: number): Row<I> {
    return new Row(this, index);
  }
}

/** Empty columns are shared, since a table is made for every view in every frame. */
const NO_DOUBLES = new Float64Array();
const NO_ROWS = new Entities({
  ...Object.fromEntries(NUMERIC.map(({ name, Type }) => [name, new Type(0)])),
  ids: [], data: new Uint8Array(), dataStarts: new Uint32Array(), fields: Object.freeze({}),
  owners: Object.freeze([]), distance: NO_DOUBLES, dx: NO_DOUBLES, dy: NO_DOUBLES, dz: NO_DOUBLES,
  outlines: Object.freeze([]), fraction: NO_DOUBLES,
  touches: Object.freeze(Object.fromEntries(TOUCHES.map((name) => [name, NO_DOUBLES]))),
} as unknown as Table);

/**
 * An Entities with every column empty, for its maker to fill.
 * @internal
 */
export function blankTable(): Partial<Record<keyof Table, unknown>> {
  return new Entities(NO_ROWS);
}

/** Consecutive rows of a table. */
export class Rows<I extends Id = Id> extends Sequence<Row<I>> {
  readonly #table: Entities<I>;
  readonly #first: number;
  readonly #last: number;

  /** @internal */
  constructor(table: Entities<I>, first: number, last: number) {
    super();
    this.#table = table;
    this.#first = first;
    this.#last = last;
  }

  get length(): number {
    return this.#last - this.#first;
  }

  /** For integer ids, a part of the table's column and not a copy. */
  get ids(): Ids<I> {
    const ids: Ids = this.#table.ids;
    return (Array.isArray(ids)
      ? ids.slice(this.#first, this.#last)
      : ids.subarray(this.#first, this.#last)) as Ids<I>;
  }

  protected item(index: number): Row<I> {
    return new Row(this.#table, this.#first + index);
  }
}

export function valueOrNan(column: Float64Array, index: number): number {
  return column.length === 0 ? NaN : column[index];
}

function pointAt(x: Float64Array, y: Float64Array, z: Float64Array, index: number): Point {
  return { x: valueOrNan(x, index), y: valueOrNan(y, index), ...z.length > 0 && { z: z[index] } };
}

/** One entity of a table. What was not asked for reads as NaN, or as none. */
export class Row<I extends Id = Id> {
  /** Its place in the table's columns. */
  readonly index: number;
  readonly #table: Entities<I>;

  /** @internal */
  constructor(table: Entities<I>, index: number) {
    this.#table = table;
    this.index = index;
  }

  get id(): I {
    return this.#table.ids[this.index] as I;
  }

  /** Of the point, the middle of a ball, or the low corner of a box. */
  get x(): number {
    return valueOrNan(this.#table.x, this.index);
  }

  get y(): number {
    return valueOrNan(this.#table.y, this.index);
  }

  /** NaN outside a volume, like `dz`. */
  get z(): number {
    return valueOrNan(this.#table.z, this.index);
  }

  get isBox(): boolean {
    const { maxX, maxY, maxZ } = this.#table;
    return maxX.length > 0 && (maxX[this.index] !== this.x || maxY[this.index] !== this.y
      || (maxZ.length > 0 && maxZ[this.index] !== this.z));
  }

  /** For a point or a ball, both corners are its middle. */
  get box(): Box {
    const { x, y, z, index } = this;
    const table = this.#table;
    const { maxX, maxY, maxZ } = table;
    const box = { minX: x, minY: y, maxX: maxX.at(index) ?? x, maxY: maxY.at(index) ?? y };
    return table.z.length === 0 ? box : { ...box, minZ: z, maxZ: maxZ.at(index) ?? z };
  }

  /** 0 for all but balls. */
  get radius(): number {
    return this.#table.x.length === 0 ? NaN : this.#table.radius.at(this.index) ?? 0;
  }

  get tags(): bigint {
    return this.#table.tags.length === 0 ? 0n : this.#table.tags[this.index];
  }

  /** A part of the table's column, not a copy. */
  get data(): Uint8Array {
    const { data, dataStarts } = this.#table;
    return data.subarray(dataStarts[this.index], dataStarts[this.index + 1]);
  }

  /** Its data, read as UTF-8. */
  get text(): string {
    return Buffer.from(this.data).toString();
  }

  /** What the entity was given, not what is left of it. 0 means for ever. */
  get ttlSeconds(): number {
    return valueOrNan(this.#table.ttlSeconds, this.index);
  }

  get lifetimeSeconds(): number {
    const { ttlSeconds, lifetimeSeconds } = this.#table;
    return ttlSeconds.length === 0 ? NaN : lifetimeSeconds.at(this.index) ?? 0;
  }

  /** A new object, with the fields that were asked for. */
  get fields(): Record<string, number> {
    return Object.fromEntries(
      Object.entries(this.#table.fields).map(([name, column]) => [name, column[this.index]]));
  }

  /** The name of the writer that owns it, or "" for none. */
  get owner(): string {
    return this.#table.owners.at(this.index) ?? "";
  }

  get distance(): number {
    return valueOrNan(this.#table.distance, this.index);
  }

  get dx(): number {
    return valueOrNan(this.#table.dx, this.index);
  }

  get dy(): number {
    return valueOrNan(this.#table.dy, this.index);
  }

  get dz(): number {
    return valueOrNan(this.#table.dz, this.index);
  }

  /** Undefined for an entity of another shape. */
  get outline(): Outline | undefined {
    return this.#table.outlines.at(this.index);
  }

  get fraction(): number {
    return valueOrNan(this.#table.fraction, this.index);
  }

  /** Where a segment first touches its edge. */
  get touch(): Point {
    const { x, y, z } = this.#table.touches;
    return pointAt(x, y, z, this.index);
  }

  /** The way out of it there. */
  get normal(): Point {
    const { normalX, normalY, normalZ } = this.#table.touches;
    return pointAt(normalX, normalY, normalZ, this.index);
  }

  /** The columns that were asked for. The id and tags are decimal strings, and data is base64. */
  toJSON(): Record<string, string | number | Record<string, number> | Point | Outline> {
    const table = this.#table;
    const { x, y, z, radius, lifetimeSeconds, fields, outline } = this;
    return {
      id: String(this.id),
      ...table.x.length > 0 && (this.isBox ? this.box : { x, y, ...table.z.length > 0 && { z } }),
      ...radius > 0 && { radius },
      ...table.tags.length > 0 && { tags: String(this.tags) },
      ...table.dataStarts.length > 0 && { data: Buffer.from(this.data).toString("base64") },
      ...table.ttlSeconds.length > 0 && { ttlSeconds: this.ttlSeconds },
      ...lifetimeSeconds > 0 && { lifetimeSeconds },
      ...Object.keys(fields).length > 0 && { fields },
      ...table.owners.length > 0 && { owner: this.owner },
      ...table.distance.length > 0 && { distance: this.distance },
      ...table.dx.length > 0 && { dx: this.dx, dy: this.dy },
      ...table.dz.length > 0 && { dz: this.dz },
      ...outline && { outline },
      ...table.fraction.length > 0 && { fraction: this.fraction },
      ...table.touches.x.length > 0 && { touch: this.touch, normal: this.normal },
    };
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): object {
    const fields = this.toJSON();
    return {
      ...fields,
      id: this.id,
      ..."tags" in fields && { tags: this.tags },
      ..."data" in fields && { data: this.data },
    };
  }
}

/** @internal */
export type Measures = Pick<Entities, "distance" | "dx" | "dy" | "dz">;

/** @internal */
export function joinMeasures(chunks: readonly Measures[], rows: number): Measures {
  const join = (name: keyof Measures): Float64Array => joinDoubles(
    chunks.map((chunk) => chunk[name]), rows);
  return { distance: join("distance"), dx: join("dx"), dy: join("dy"), dz: join("dz") };
}

/**
 * Puts the chunks of a table end to end.
 * @internal
 */
export function joinTable(
  parts: readonly (v1.Entities | undefined)[],
  form: EmptyForm,
  measures: readonly v1.QueryResponse[] = [],
): Entities {
  const chunks = parts.filter((part) => part !== undefined);
  const ids = joinIds(chunks, form.idType);
  const rows = ids.length;
  const hasData = chunks.some((chunk) => chunk.data !== undefined);
  const data = concat<Uint8Array>(Uint8Array, chunks.flatMap((chunk) => chunk.data ?? []));
  const dataStarts = hasData
    ? startsOf(fitted(concat<Uint32Array>(Uint32Array, chunks.map(dataLengthsOf)), rows))
    : new Uint32Array();
  if ((dataStarts.at(-1) ?? 0) !== data.length) throw malformed("its data does not fit its rows");
  const table = blankTable();
  Object.assign(table, joinMeasures(measures, rows));
  table.ids = ids;
  table.data = data;
  table.dataStarts = dataStarts;
  table.fields = joinFields(chunks, rows, form);
  table.owners = fitted(chunks.flatMap((chunk) => chunk.owners), rows);
  if (chunks.some(({ outlines }) => outlines?.ringCounts.length)) {
    table.outlines = fitted(chunks.flatMap(outlinesOf), rows);
  }
  table.fraction = joinDoubles(measures.map(({ fraction }) => fraction), rows);
  if (measures.some(({ touches }) => touches)) {
    table.touches = Object.fromEntries(TOUCHES.map((name) => [
      name, joinDoubles(measures.map(({ touches }) => touches?.[name] ?? NO_DOUBLES), rows),
    ]));
  }
  for (const column of NUMERIC) {
    const { name, Type } = column;
    if (!chunks.some((chunk) => chunk[name].length > 0)) continue;
    table[name] = fitted(concat(Type, chunks.map((chunk) => impliedBy(chunk, column))), rows);
  }
  return table as Entities;
}

/** Only the chunks that need a high corner or a sparse column have it. */
function impliedBy(chunk: v1.Entities, { name, Type, low, sparse }: NumericColumn): Numbers {
  if (chunk[name].length > 0) return chunk[name];
  if (low !== undefined) return chunk[NUMERIC[low].name];
  return new Type(sparse ? countIds(chunk) : 0);
}

function outlinesOf(chunk: v1.Entities): (Outline | undefined)[] {
  const outlines = Outline.allIn(chunk.outlines);
  return outlines.length > 0 ? outlines : Array.from({ length: countIds(chunk) });
}

function joinFields(chunks: v1.Entities[], rows: number, form: EmptyForm): Table["fields"] {
  const all = chunks.flatMap((chunk) => chunk.fields);
  const names = new Set(rows === 0 ? form.fields : all.map(({ name }) => name));
  return Object.fromEntries(Array.from(names, (name) => [
    name, joinDoubles(all.filter((part) => part.name === name).map(({ values }) => values), rows),
  ]));
}

function dataLengthsOf(chunk: v1.Entities): Uint32Array {
  if (chunk.dataLengths.length > 0) return chunk.dataLengths;
  const rows = countIds(chunk);
  return new Uint32Array(rows).fill((chunk.data?.length ?? 0) / rows);
}

function joinDoubles(parts: Float64Array[], rows: number): Float64Array {
  if (parts.every((part) => part.length === 0)) return NO_DOUBLES;
  return fitted(concat<Float64Array>(Float64Array, parts), rows);
}

function fitted<A extends { length: number }>(column: A, rows: number): A {
  if (column.length === 0 || column.length === rows) return column;
  throw malformed("its columns have different lengths");
}

// A table of entities as typed arrays, and views of its rows.
//
//   feed(answer.ids, answer.x, answer.y);
//   for (const row of answer) draw(row.id, row.x, row.y);

import { type Numbers, NUMERIC } from "./columns.js";
import { malformed } from "./errors.js";
import type * as v1 from "./generated/v1.js";
import type { Box } from "./geometry.js";
import { countIds, type Id, type Ids, type IdType, joinIds } from "./ids.js";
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
export type Table = Pick<
  Entities, "ids" | "x" | "y" | "maxX" | "maxY" | "tags" | "data" | "dataStarts" | "ttlSeconds"
  | "distance" | "dx" | "dy">;

/** A column has one value per row, or is empty if it was not asked for. */
export class Entities<I extends Id = Id> extends Sequence<Row<I>> {
  readonly ids: Ids<I>;
  /** A point, or the low corner of a box. */
  readonly x: Float64Array;
  readonly y: Float64Array;
  /** The high corner. Empty when every row is a point. */
  readonly maxX: Float64Array;
  readonly maxY: Float64Array;
  readonly tags: BigUint64Array;
  /** The data of all rows end to end. Row i has from `dataStarts[i]` up to `dataStarts[i + 1]`. */
  readonly data: Uint8Array;
  readonly dataStarts: Uint32Array;
  readonly ttlSeconds: Float64Array;
  /** From the center of the row's query to the entity's nearest point. */
  readonly distance: Float64Array;
  readonly dx: Float64Array;
  readonly dy: Float64Array;

  /** @internal */
  constructor(table: Table) {
    super();
    this.ids = table.ids as Ids<I>;
    this.x = table.x;
    this.y = table.y;
    this.maxX = table.maxX;
    this.maxY = table.maxY;
    this.tags = table.tags;
    this.data = table.data;
    this.dataStarts = table.dataStarts;
    this.ttlSeconds = table.ttlSeconds;
    this.distance = table.distance;
    this.dx = table.dx;
    this.dy = table.dy;
  }

  get length(): number {
    return this.ids.length;
  }

  protected item(index: number): Row<I> {
    return new Row(this, index);
  }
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

/** One entity of a table. What was not asked for reads as NaN, no tags or no data. */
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

  /** Of the point, or of the low corner of a box. */
  get x(): number {
    return valueOrNan(this.#table.x, this.index);
  }

  get y(): number {
    return valueOrNan(this.#table.y, this.index);
  }

  get isBox(): boolean {
    const { maxX, maxY } = this.#table;
    return maxX.length > 0 && (maxX[this.index] !== this.x || maxY[this.index] !== this.y);
  }

  /** For a point, both corners are that point. */
  get box(): Box {
    const { x, y } = this;
    if (!this.isBox) return { minX: x, minY: y, maxX: x, maxY: y };
    const { maxX, maxY } = this.#table;
    return { minX: x, minY: y, maxX: maxX[this.index], maxY: maxY[this.index] };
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

  get distance(): number {
    return valueOrNan(this.#table.distance, this.index);
  }

  get dx(): number {
    return valueOrNan(this.#table.dx, this.index);
  }

  get dy(): number {
    return valueOrNan(this.#table.dy, this.index);
  }

  /** The columns that were asked for. The id and tags are decimal strings, and data is base64. */
  toJSON(): Record<string, string | number> {
    const table = this.#table;
    return {
      id: String(this.id),
      ...table.x.length > 0 && (this.isBox ? this.box : { x: this.x, y: this.y }),
      ...table.tags.length > 0 && { tags: String(this.tags) },
      ...table.dataStarts.length > 0 && { data: Buffer.from(this.data).toString("base64") },
      ...table.ttlSeconds.length > 0 && { ttlSeconds: this.ttlSeconds },
      ...table.distance.length > 0 && { distance: this.distance },
      ...table.dx.length > 0 && { dx: this.dx, dy: this.dy },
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
export type Measures = Pick<Table, "distance" | "dx" | "dy">;

/** @internal */
export function joinMeasures(chunks: readonly Measures[], rows: number): Measures {
  return {
    distance: joinDoubles(chunks.map((chunk) => chunk.distance), rows),
    dx: joinDoubles(chunks.map((chunk) => chunk.dx), rows),
    dy: joinDoubles(chunks.map((chunk) => chunk.dy), rows),
  };
}

/**
 * Puts the chunks of a table end to end.
 * @internal
 */
export function joinTable(
  parts: readonly (v1.Entities | undefined)[],
  idType: IdType | undefined,
  measures: readonly Measures[] = [],
): Table {
  const chunks = parts.filter((part) => part !== undefined);
  const ids = joinIds(chunks, idType);
  const rows = ids.length;
  const hasData = chunks.some((chunk) => chunk.data !== undefined);
  const data = concat<Uint8Array>(Uint8Array, chunks.flatMap((chunk) => chunk.data ?? []));
  const dataStarts = hasData
    ? startsOf(fitted(concat<Uint32Array>(Uint32Array, chunks.map(dataLengthsOf)), rows))
    : new Uint32Array();
  if ((dataStarts.at(-1) ?? 0) !== data.length) throw malformed("its data does not fit its rows");
  const table: Record<string, unknown> = { ids, data, dataStarts, ...joinMeasures(measures, rows) };
  for (const { name, Type, low } of NUMERIC) {
    let values: Numbers[] = chunks.map((chunk) => chunk[name]);
    // Only the chunks that hold a box have its high corner.
    if (low !== undefined && values.some((part) => part.length > 0)) {
      values = chunks.map((chunk) => chunk[chunk[name].length > 0 ? name : NUMERIC[low].name]);
    }
    table[name] = fitted(concat(Type, values), rows);
  }
  return table as Table;
}

function dataLengthsOf(chunk: v1.Entities): Uint32Array {
  if (chunk.dataLengths.length > 0) return chunk.dataLengths;
  const rows = countIds(chunk);
  return new Uint32Array(rows).fill((chunk.data?.length ?? 0) / rows);
}

function joinDoubles(parts: Float64Array[], rows: number): Float64Array {
  return fitted(concat<Float64Array>(Float64Array, parts), rows);
}

function fitted<A extends { length: number }>(column: A, rows: number): A {
  if (column.length === 0 || column.length === rows) return column;
  throw malformed("its columns have different lengths");
}

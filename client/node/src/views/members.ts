// The entities that a stream's views hold, as columns. Each member of each view has a slot in them,
// so a round makes no object for an event.
//
//   const slots = members.add(entered);
//   members.write(moved, slotOfEachRow);
//   const table = members.table(slots);

import { POSITION } from "../columns.js";
import { blankTable, type EmptyForm, type Entities } from "../entities.js";
import { type Ids, precedes } from "../ids.js";
import type { Outline } from "../outlines.js";
import type { Columns } from "../reading/queries.js";
import { Column, halvesOf } from "../typed_arrays.js";

/** The slot of no member. What is written there is never read. */
export const NOWHERE = 0;

const NO_DATA = new Uint8Array();

/** Ids in a form that is compared without making a bigint of each. */
export class Keys {
  readonly strings: string[] | undefined;
  readonly halves: Uint32Array;

  constructor(readonly ids: Ids) {
    this.strings = Array.isArray(ids) ? ids : undefined;
    this.halves = Array.isArray(ids) ? new Uint32Array() : halvesOf(ids);
  }

  matches(row: number, other: Keys, otherRow: number): boolean {
    if (this.strings !== undefined) return this.strings[row] === other.strings?.[otherRow];
    return this.halves[2 * row] === other.halves[2 * otherRow]
      && this.halves[2 * row + 1] === other.halves[2 * otherRow + 1];
  }

  /** Whether one row's id comes before another's. */
  precedes(row: number, otherRow: number): boolean {
    const { strings, halves } = this;
    if (strings !== undefined) return precedes(strings[row], strings[otherRow]);
    const half = halves[2 * row + 1] === halves[2 * otherRow + 1] ? 0 : 1;
    return halves[2 * row + half] < halves[2 * otherRow + half];
  }
}

export class Members {
  keys = new Keys(new BigUint64Array());
  tags = new BigUint64Array();
  readonly data: Uint8Array[] = [];
  readonly outlines = new Map<number, Outline>();

  readonly #columns: Columns;
  readonly #form: EmptyForm;
  /** By place. A column is here once some table has had it. */
  #position: (Float64Array | undefined)[] = POSITION.map(() => undefined);
  readonly #fields = new Map<string, Float64Array>();
  #capacity = 0;
  #nextSlot = NOWHERE + 1;
  readonly #free: number[] = [];

  constructor(columns: Columns, form: EmptyForm) {
    this.#columns = columns;
    this.#form = form;
  }

  /** Gives each row a slot. */
  add(table: Entities): Uint32Array {
    const slots = new Uint32Array(table.length);
    if (slots.length === 0) return slots;
    for (let row = 0; row < slots.length; row++) slots[row] = this.#free.pop() ?? this.#nextSlot++;
    const { ids, tags, data, dataStarts, outlines } = table;
    if (this.#nextSlot > this.#capacity) this.#grow(Array.isArray(ids));
    const { strings } = this.keys;
    if (strings) slots.forEach((slot, row) => strings[slot] = ids[row] as string);
    else scatterBits(ids as BigUint64Array, slots, this.keys.ids as BigUint64Array);
    scatterBits(tags, slots, this.tags);
    for (let row = 0; this.#columns.data && row < slots.length; row++) {
      this.data[slots[row]] = data.slice(dataStarts[row], dataStarts[row + 1]);
    }
    outlines.forEach((outline, row) => outline && this.outlines.set(slots[row], outline));
    this.write(table, slots);
    return slots;
  }

  /** The position and the fields of each row, which a table has whole. */
  write(table: Entities, slots: Uint32Array): void {
    if (slots.length === 0) return;
    POSITION.forEach(({ name, low }, place) => {
      const given = table[name] as Float64Array;
      if (given.length > 0) {
        this.#position[place] ??= (low === undefined ? undefined : this.#position[low]?.slice())
          ?? new Float64Array(this.#capacity);
      }
      const column = this.#position[place];
      if (column === undefined) return;
      if (given.length > 0) scatter(given, slots, column);
      else if (low !== undefined) scatter(table[POSITION[low].name] as Float64Array, slots, column);
      else for (const slot of slots) column[slot] = 0;
    });
    for (const [name, given] of Object.entries(table.fields)) {
      const column = this.#fields.get(name) ?? new Float64Array(this.#capacity);
      this.#fields.set(name, column);
      scatter(given, slots, column);
    }
  }

  free(slots: readonly number[]): void {
    const { strings } = this.keys;
    for (const slot of slots) {
      this.#free.push(slot);
      if (strings) strings[slot] = "";
      if (this.#columns.data) this.data[slot] = NO_DATA;
      if (this.outlines.size > 0) this.outlines.delete(slot);
    }
  }

  haveSameNumbers(slot: number, other: number): boolean {
    const columns = [...this.#position, ...this.#fields.values()];
    return columns.every((column) => column?.[slot] === column?.[other])
      && (this.outlines.get(slot)?.equals(this.outlines.get(other)) ?? !this.outlines.has(other));
  }

  /** A copy of these members. */
  table(slots: Uint32Array): Entities {
    const rows = slots.length;
    const table = blankTable();
    const { strings, ids } = this.keys;
    table.ids = strings !== undefined || this.#form.idType === "string"
      ? Array.from(slots, (slot) => ids[slot])
      : gatherBits(ids as BigUint64Array, slots);
    if (rows > 0) this.#gatherPosition(slots, table);
    const fields = rows > 0 ? [...this.#fields.keys()] : this.#form.fields;
    if (fields.length > 0) {
      table.fields = Object.fromEntries(fields.map(
        (name) => [name, gather(this.#fields.get(name) ?? new Float64Array(), slots)]));
    }
    if (this.#columns.tags) table.tags = gatherBits(this.tags, slots);
    if (this.outlines.size > 0) {
      const outlines = Array.from(slots, (slot) => this.outlines.get(slot));
      if (outlines.some(Boolean)) table.outlines = outlines;
    }
    if (this.#columns.data) {
      const data = new Column<Uint8Array>(Uint8Array);
      const starts = table.dataStarts = new Uint32Array(rows + 1);
      for (let row = 0; row < rows; row++) {
        data.append(this.data[slots[row]]);
        starts[row + 1] = data.length;
      }
      table.data = data.take();
    }
    return table as Entities;
  }

  /** As in an answer: a high corner only with a box, and a radius only with a ball. */
  #gatherPosition(slots: Uint32Array, table: ReturnType<typeof blankTable>): void {
    const columns = this.#position.map((column) => column && gather(column, slots));
    const boxes = POSITION.some(({ low }, place) => low !== undefined
      && columns[place]?.some((high, row) => high !== columns[low]?.[row]));
    POSITION.forEach(({ name, low, sparse }, place) => {
      const column = columns[place];
      if (column === undefined || (low !== undefined && !boxes)) return;
      if (!sparse || column.some((value) => value !== 0)) table[name] = column;
    });
  }

  #grow(strings: boolean): void {
    const capacity = this.#capacity = Math.ceil(1.5 * this.#nextSlot);
    const grown = <A extends Float64Array | BigUint64Array>(larger: A, values: A): A => {
      larger.set(values as never);
      return larger;
    };
    const doubles = (values: Float64Array): Float64Array =>
      grown<Float64Array>(new Float64Array(capacity), values);
    this.keys = new Keys(strings
      ? this.keys.strings ?? [""]
      : grown(new BigUint64Array(capacity), this.keys.ids as BigUint64Array));
    if (this.#columns.tags) this.tags = grown(new BigUint64Array(capacity), this.tags);
    this.#position = this.#position.map((column) => column && doubles(column));
    for (const [name, column] of this.#fields) this.#fields.set(name, doubles(column));
  }
}

// Each of these loops sees one type of column, and is several times as quick for that.

function scatter(values: Float64Array, slots: Uint32Array, column: Float64Array): void {
  for (let row = 0; row < values.length; row++) column[slots[row]] = values[row];
}

function scatterBits(values: BigUint64Array, slots: Uint32Array, column: BigUint64Array): void {
  for (let row = 0; row < values.length; row++) column[slots[row]] = values[row];
}

function gather(column: Float64Array, slots: Uint32Array): Float64Array {
  const values = new Float64Array(slots.length);
  for (let row = 0; row < values.length; row++) values[row] = column[slots[row]];
  return values;
}

function gatherBits(column: BigUint64Array, slots: Uint32Array): BigUint64Array {
  const values = new BigUint64Array(slots.length);
  for (let row = 0; row < values.length; row++) values[row] = column[slots[row]];
  return values;
}

// An entity as a view holds it, and the way from those back to columns.
//
//   const member = new Member(new Source(entered), row);
//   const table = tableOf([member], columns, form);

import { POSITION, X, Y, Z } from "../columns.js";
import { blankTable, type EmptyForm, type Entities } from "../entities.js";
import type { Id } from "../ids.js";
import type { Outline } from "../outlines.js";
import type { Columns } from "../reading/queries.js";
import { Column } from "../typed_arrays.js";

const ABSENT = -1;
const NO_DATA = new Uint8Array();

/** Where a member's numbers are in its list. */
interface Layout {
  /** For each column of the position, and then for each field. */
  readonly slots: readonly number[];
  readonly fields: readonly string[];
  /** The places of the low corner, if there is no number for a high corner or a radius. */
  readonly onlyPoints?: readonly number[];
}

/** A round's table, whose members keep a number for only those columns that it has. */
export class Source {
  readonly columns: Float64Array[] = [];
  readonly layout: Layout;

  constructor(readonly table: Entities) {
    const slots: number[] = [];
    const take = (column: Float64Array): number => this.columns.push(column) - 1;
    for (const { name, low } of POSITION) {
      const column = table[name] as Float64Array;
      slots.push(column.length > 0 ? take(column) : low === undefined ? ABSENT : slots[low]);
    }
    slots.push(...Object.values(table.fields).map(take));
    const onlyPoints = table.maxX.length === 0 && table.radius.length === 0
      ? lowCornerIn(slots)
      : undefined;
    this.layout = { slots, fields: Object.keys(table.fields), onlyPoints };
  }
}

function lowCornerIn(slots: readonly number[]): number[] {
  return [X, Y, Z].filter((place) => slots[place] !== ABSENT);
}

/** Made when an entity enters, and changed in place while it moves. */
export class Member {
  readonly id: Id;
  tags = 0n;
  data: Uint8Array = NO_DATA;
  outline?: Outline;
  layout: Layout;
  #numbers: number[];

  constructor({ table, columns, layout }: Source, row: number) {
    this.id = table.ids[row];
    this.layout = layout;
    this.#numbers = numbersOf(columns, row, new Array<number>(columns.length));
    if (table.tags.length > 0) this.tags = table.tags[row];
    if (table.outlines.length > 0) this.outline = table.outlines[row];
    if (table.data.length > 0) {
      this.data = table.data.slice(table.dataStarts[row], table.dataStarts[row + 1]);
    }
  }

  /** A move brings the position and the fields whole. */
  moveTo({ columns, layout }: Source, row: number): void {
    this.layout = layout;
    if (this.#numbers.length < columns.length) this.#numbers = new Array<number>(columns.length);
    numbersOf(columns, row, this.#numbers);
  }

  /** `place` counts the columns of the position, and then the fields. */
  value(place: number): number {
    const slot = this.layout.slots[place];
    return slot === ABSENT ? 0 : this.#numbers[slot];
  }

  hasNumbersOf(other: Member): boolean {
    return this.layout.slots.every((_, place) => this.value(place) === other.value(place))
      && (this.outline?.equals(other.outline) ?? other.outline === undefined);
  }
}

function numbersOf(columns: readonly Float64Array[], row: number, numbers: number[]): number[] {
  for (let slot = 0; slot < columns.length; slot++) numbers[slot] = columns[slot][row];
  return numbers;
}

export function tableOf(members: readonly Member[], columns: Columns, form: EmptyForm): Entities {
  const rows = members.length;
  const table = blankTable();
  const strings = rows > 0 ? typeof members[0].id === "string" : form.idType === "string";
  const integers = strings ? undefined : new BigUint64Array(rows);
  const fields = rows > 0 ? members[0].layout.fields : form.fields;
  const shown = placesShown(members);
  const places = shown.concat(fields.map((_, field) => POSITION.length + field));
  const numbers = places.map(() => new Float64Array(rows));
  // Members lie scattered in memory, so one pass takes all of each.
  for (let row = 0; row < rows; row++) {
    const member = members[row];
    if (integers) integers[row] = member.id as bigint;
    for (let at = 0; at < places.length; at++) numbers[at][row] = member.value(places[at]);
  }
  table.ids = integers ?? members.map(({ id }) => id);
  shown.forEach((place, at) => table[POSITION[place].name] = numbers[at]);
  if (fields.length > 0) {
    table.fields = Object.fromEntries(fields.map((name, at) => [name, numbers[shown.length + at]]));
  }
  if (columns.tags) {
    const tags = table.tags = new BigUint64Array(rows);
    for (let row = 0; row < rows; row++) tags[row] = members[row].tags;
  }
  if (columns.outline && members.some(({ outline }) => outline)) {
    table.outlines = members.map(({ outline }) => outline);
  }
  if (columns.data) {
    const data = new Column<Uint8Array>(Uint8Array);
    const starts = table.dataStarts = new Uint32Array(rows + 1);
    for (let row = 0; row < rows; row++) {
      data.append(members[row].data);
      starts[row + 1] = data.length;
    }
    table.data = data.take();
  }
  return table as Entities;
}

/** As in an answer: a high corner only with a box, and a radius only with a ball. */
function placesShown(members: readonly Member[]): readonly number[] {
  if (members.length === 0) return [];
  const { slots, onlyPoints } = members[0].layout;
  if (onlyPoints && members.every(({ layout }) => layout.onlyPoints)) return onlyPoints;
  const boxes = members.some((member) => POSITION.some(
    ({ low }, place) => low !== undefined && member.value(place) !== member.value(low)));
  return [...POSITION.keys()].filter((place) => {
    const { low, sparse } = POSITION[place];
    if (sparse) return members.some((member) => member.value(place) !== 0);
    return slots[place] !== ABSENT && (low === undefined || boxes);
  });
}

// Finds out which kind of range the caller gave, and turns one or many of them into columns.

import { invalid } from "../errors.js";
import { type Ids, toCheckedIds, type WorldRules } from "../ids.js";
import { checkFields, isList, shown, toDoubles, toObject, toUint32s } from "../values.js";

// By their names in a request. The first field of each has a value for every query.
export const KINDS = {
  boxes: ["minX", "minY", "maxX", "maxY", "minZ", "maxZ"],
  circles: ["x", "y", "z", "radius"],
  nearest: ["x", "y", "z", "k", "maxDistance"],
  boxesAround: ["around", "halfWidth", "halfHeight", "halfDepth"],
  circlesAround: ["around", "radius"],
  nearestAround: ["around", "k", "maxDistance"],
} as const;
/** The field of a view for each kind that can be one. */
export const VIEW_KINDS: Partial<Record<RangeKind, string>> = {
  boxes: "box", circles: "circle", boxesAround: "boxAround", circlesAround: "circleAround",
};
const FIELDS = [...new Set(Object.values(KINDS).flat())];
const MAY_BE_SHARED = ["radius", "k", "maxDistance", "halfWidth", "halfHeight", "halfDepth"];
// Whether a world needs those for z, or refuses them, is for the server to say.
const OPTIONAL = ["maxDistance", "z", "minZ", "maxZ", "halfDepth"];

export type RangeKind = keyof typeof KINDS;

export interface RangeTable {
  kind: RangeKind;
  rows: number;
  around?: Ids;
  /** The other fields. Each has a value for each row, or one for all. */
  columns: [name: string, values: Float64Array | Uint32Array][];
}

export function kindOf(range: Record<string, unknown>): RangeKind {
  checkFields(range, "a range", FIELDS);
  const given = FIELDS.filter((field) => range[field] !== undefined);
  for (const [kind, fields] of Object.entries<readonly string[]>(KINDS)) {
    if (given.every((field) => fields.includes(field))
      && fields.every((field) => range[field] !== undefined || OPTIONAL.includes(field))) {
      return kind as RangeKind;
    }
  }
  const spelled = (field: string): string => OPTIONAL.includes(field) ? `${field}?` : field;
  const kinds = Object.values(KINDS).map((all) => `{${all.map(spelled).join(", ")}}`).join(", ");
  throw invalid(`a range is one of ${kinds}, but got ${shown(range)}`);
}

/** Takes an array of ranges, or an object of columns. */
export function toRangeTable(ranges: unknown, rules: WorldRules): RangeTable {
  const given = Array.isArray(ranges) ? transpose(ranges) : toObject(ranges, "the ranges");
  const kind = kindOf(given);
  const [first] = KINDS[kind];
  const around = first === "around" ? toCheckedIds(given.around, first, rules) : undefined;
  const table: RangeTable = { kind, rows: around?.length ?? 0, around, columns: [] };
  for (const name of KINDS[kind]) {
    if (name === "around" || given[name] === undefined) continue;
    const shared = MAY_BE_SHARED.includes(name) && !isList(given[name]);
    const list = shared ? [given[name]] : given[name];
    const values = name === "k" ? toUint32s(list, name) : toDoubles(list, name);
    if (name === first) table.rows = values.length;
    if (!shared && values.length !== table.rows) {
      throw invalid(`${name} has ${values.length} values, but ${first} has ${table.rows}`);
    }
    table.columns.push([name, values]);
  }
  return table;
}

function transpose(list: unknown[]): Record<string, unknown[]> {
  const ranges = Array.from(list, (range) => toObject(range, "a range"));
  const kind = ranges.length === 0 ? "boxes" : kindOf(ranges[0]);
  const other = ranges.findIndex((range, row) => row > 0 && kindOf(range) !== kind);
  if (other >= 0) throw invalid(`row ${other}: a batch's queries must all be of one kind`);
  const names = KINDS[kind].filter(
    (name) => !OPTIONAL.includes(name) || ranges.some((range) => range[name] !== undefined));
  return Object.fromEntries(names.map((name) => [
    name,
    ranges.map((range) => name === "maxDistance" ? range[name] ?? Infinity : range[name]),
  ]));
}

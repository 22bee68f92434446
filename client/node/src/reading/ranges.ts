// Finds out which kind of range the caller gave, and turns one or many of them into columns.

import { invalid } from "../errors.js";
import { type Ids, toCheckedIds, type WorldRules } from "../ids.js";
import { type Outline, outlineOrFault } from "../outlines.js";
import { checkFields, isList, shown, toDoubles, toObject, toUint32s } from "../values.js";

// By their names in a request. The first field of the first six has a value for every query.
export const KINDS = {
  boxes: ["minX", "minY", "maxX", "maxY", "minZ", "maxZ"],
  circles: ["x", "y", "z", "radius"],
  nearest: ["x", "y", "z", "k", "maxDistance"],
  boxesAround: ["around", "halfWidth", "halfHeight", "halfDepth"],
  circlesAround: ["around", "radius"],
  nearestAround: ["around", "k", "maxDistance"],
  segments: ["around", "x", "y", "z", "endX", "endY", "endZ", "radius", "k"],
  cones: ["around", "x", "y", "z", "towardX", "towardY", "towardZ", "radius", "angleDegrees"],
  polygons: ["around", "polygon", "minZ", "maxZ"],
} as const;
/** The field of a view for each kind that can be one. */
export const VIEW_KINDS: Partial<Record<RangeKind, string>> = {
  boxes: "box", circles: "circle", boxesAround: "boxAround", circlesAround: "circleAround",
  segments: "segment", cones: "cone", polygons: "polygon",
};
const EACH_KIND = Object.entries<readonly string[]>(KINDS);
const FIELDS = [...new Set(Object.values(KINDS).flat())];
const MAY_BE_SHARED = ["radius", "k", "maxDistance", "halfWidth", "halfHeight", "halfDepth"];
// Whether a world needs those for z, or refuses them, is for the server to say.
const OPTIONAL = ["maxDistance", "z", "minZ", "maxZ", "halfDepth", "endZ", "towardZ"];
// These kinds stand at a place or on an entity, and any of their numbers may be shared. For each,
// what else may be left out.
const ANYWHERE: Partial<Record<string, string[]>> = {
  segments: ["around", "radius", "k"], cones: ["around"], polygons: ["around"],
};
// For a row that leaves out what others in its batch have.
const DEFAULTS: Partial<Record<string, number>> = {
  maxDistance: Infinity, radius: 0, k: 0, x: 0, y: 0,
};

export type RangeKind = keyof typeof KINDS;

export interface RangeTable {
  kind: RangeKind;
  rows: number;
  around?: Ids;
  /** One for each row, or one for all. */
  polygons?: Outline[];
  /** The other fields. Each has a value for each row, or one for all. */
  columns: [name: string, values: Float64Array | Uint32Array][];
}

export function standsAnywhere(kind: string): boolean {
  return kind in ANYWHERE;
}

function isOptional(kind: string, field: string, onEntity = false): boolean {
  const others = ANYWHERE[kind];
  return OPTIONAL.includes(field) || (others !== undefined
    && (others.includes(field) || (onEntity && (field === "x" || field === "y"))));
}

export function kindOf(range: Record<string, unknown>): RangeKind {
  checkFields(range, "a range", FIELDS);
  const given = FIELDS.filter((field) => range[field] !== undefined);
  const onEntity = range.around !== undefined;
  for (const [kind, fields] of EACH_KIND) {
    if (given.every((field) => fields.includes(field))
      && fields.every((field) => range[field] !== undefined || isOptional(kind, field, onEntity))) {
      return kind as RangeKind;
    }
  }
  const kinds = EACH_KIND.map(([kind, fields]) =>
    `{${fields.map((field) => isOptional(kind, field) ? `${field}?` : field).join(", ")}}`)
    .join(", ");
  throw invalid(`a range is one of ${kinds}, but got ${shown(range)}`);
}

/** Takes an array of ranges, or an object of columns. */
export function toRangeTable(ranges: unknown, rules: WorldRules): RangeTable {
  const [kind, given] = Array.isArray(ranges)
    ? transpose(ranges)
    : withKind(toObject(ranges, "the ranges"));
  const table: RangeTable = { kind, rows: 1, columns: [] };
  let first: string | undefined;
  for (const name of KINDS[kind]) {
    if (given[name] === undefined) continue;
    const shared = name !== "around" && (standsAnywhere(kind) || MAY_BE_SHARED.includes(name))
      && !isList(given[name]);
    const list = shared ? [given[name]] : given[name];
    let values;
    if (name === "around") {
      values = table.around = toCheckedIds(list, name, rules);
    } else if (name === "polygon") {
      values = table.polygons = Array.from(list as unknown[], toPolygon);
    } else {
      values = name === "k" ? toUint32s(list, name) : toDoubles(list, name);
      table.columns.push([name, values]);
    }
    if (shared) continue;
    if (first === undefined) [first, table.rows] = [name, values.length];
    if (values.length !== table.rows) {
      throw invalid(`${name} has ${values.length} values, but ${first} has ${table.rows}`);
    }
  }
  return table;
}

function toPolygon(given: unknown, row: number): Outline {
  const outline = outlineOrFault(given);
  if (typeof outline === "string") throw invalid(`row ${row}: ${outline}`);
  return outline;
}

/** Whether both give the same fields, which is far quicker to see than the kind of each. */
function areAlike(range: Record<string, unknown>, other: Record<string, unknown>): boolean {
  if (Object.getPrototypeOf(range) !== Object.prototype) return false;
  for (const name in range) if (other[name] === undefined) return false;
  for (const name in other) if (range[name] === undefined) return false;
  return Object.getPrototypeOf(other) === Object.prototype;
}

function transpose(list: unknown[]): [RangeKind, Record<string, unknown[]>] {
  const ranges = Array.from(list, (range) => toObject(range, "a range"));
  const kind = ranges.length === 0 ? "boxes" : kindOf(ranges[0]);
  const unlike = ranges.filter((range, row) => {
    if (row > 0 && areAlike(range, ranges[0])) return false;
    if (row === 0 || kindOf(range) === kind) return true;
    throw invalid(`row ${row}: a batch's queries must all be of one kind`);
  });
  const columns: Record<string, unknown[]> = {};
  for (const name of KINDS[kind]) {
    if (isOptional(kind, name, true) && unlike.every((each) => each[name] === undefined)) continue;
    columns[name] = ranges.map((range) => range[name]
      ?? (isOptional(kind, name, range.around !== undefined) ? DEFAULTS[name] : range[name]));
  }
  return [kind, columns];
}

function withKind(columns: Record<string, unknown>): [RangeKind, Record<string, unknown>] {
  return [kindOf(columns), columns];
}

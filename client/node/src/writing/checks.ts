// The server's rules for changes, applied before they are sent: a bad row that reached the server
// would end a writer's stream.

import { has, MAX_X, MAX_Y, MAX_Z, NUMERIC, RADIUS, X, Y, Z } from "../columns.js";
import { invalid } from "../errors.js";
import { checkIdType, stringIdFault, type WorldRules } from "../ids.js";
import { outlineBytes } from "../outlines.js";
import { shown } from "../values.js";
import type { Change } from "./change.js";

const MAX_DATA_BYTES = 4096;
const BLOCK_ROWS = 256;

interface Legal {
  readonly least: number;
  readonly most: number;
  readonly otherwise: string;
}

const LEGAL = {
  coordinates: { least: -1e15, most: 1e15, otherwise: "beyond ±1e15" },
  radii: { least: 0, most: 1e15, otherwise: "but must be from 0 to 1e15" },
  seconds: { least: 0, most: 1e9, otherwise: "but must be from 0 to 1e9" },
  bits: undefined,
};
const DEGREES = {
  x: { least: -180, most: 360, otherwise: "but must be a longitude, from -180 to 360" },
  y: {
    least: -90,
    most: 90,
    otherwise: "but must be a latitude, from -90 to 90; are longitude and latitude swapped?",
  },
  z: undefined,
};
const FINITE = {
  least: -Number.MAX_VALUE, most: Number.MAX_VALUE, otherwise: "but must be finite",
};

// By the places of the columns.
const WHERE_FLAT: (Legal | undefined)[] = NUMERIC.map(({ holds }) => LEGAL[holds]);
const ON_EARTH = NUMERIC.map(({ axis }, place) => (axis && DEGREES[axis]) ?? WHERE_FLAT[place]);

export interface BadRow {
  row: number;
  why: string;
}

export function toWriterName(name: unknown): string {
  if (typeof name === "string" && /^(?!\.)[\w.-]{1,64}$/.test(name)) return name;
  throw invalid("a writer's name is 1 to 64 of A-Za-z0-9._-, not starting with a dot, but got "
    + shown(name));
}

/** For faults of a change as a whole. */
export function checkChange(change: Change, rules: WorldRules): void {
  const { name, space, fields } = rules;
  if (change.verb === "frame") {
    if (rules.stamped !== false) return;
    throw invalid(`world "${name}" ${rules.stepped
      ? "is stepped, so its frames are its ticks"
      : "has no history, so a change has no frame; create it with historySeconds"}`);
  }
  if (change.priorities !== undefined && rules.stepped === false) {
    const what = change.verb === "send" ? "a message" : "a remove";
    throw invalid(`world "${name}" is not stepped, so ${what} has no priority`);
  }
  if (change.ids.length === 0) return;
  checkIdType(change.ids[0], rules);
  if (space && has(change.present, X) && has(change.present, Z) !== (space === "volume")) {
    throw invalid(`row 0: world "${name}" is ${{
      volume: "a volume, but got no z",
      plane: 'a plane, but got z; create it with space: "volume"',
      earth: "on the Earth, but got z; keep altitude in a field",
    }[space]}`);
  }
  if (change.fields === undefined || fields === undefined) return;
  for (const field of change.fields.keys()) {
    if (fields.includes(field)) continue;
    const known = fields.length > 0 ? `fields ${fields.join(",")}` : "no fields";
    throw invalid(`world "${name}" has no field ${shown(field)}; it was created with ${known}`);
  }
}

/**
 * The first from `first` on. As far as `rules` do not say, a row passes if any world takes it. An
 * outline cannot be split between requests, so it must fit in `room`.
 */
export function findBadRow(
  change: Change,
  first: number,
  rules?: WorldRules,
  room = Infinity,
): BadRow | undefined {
  const { ids, columns, present, fields, data, outlines } = change;
  const strings = Array.isArray(ids) ? ids : undefined;
  const legals = rules?.space === "earth" ? ON_EARTH : WHERE_FLAT;
  const boxes = has(present, MAX_X);
  const tooLong = change.dataForAll && dataFault(change.dataForAll.length);
  if (tooLong && first < ids.length) return { row: first, why: tooLong };
  // A column at a time is fastest, and blocks keep a bad row from costing a pass over all the rest.
  for (let start = first; start < ids.length; start += BLOCK_ROWS) {
    let end = Math.min(start + BLOCK_ROWS, ids.length);
    let why;
    for (let place = 0; present >> place > 0; place++) {
      const legal = legals[place];
      if (!has(present, place) || legal === undefined) continue;
      const values = columns[place] as Float64Array;
      const row = firstIllegal(values, start, end, legal);
      if (row < end) [end, why] = [row, valueFault(NUMERIC[place].name, values[row], legal)];
    }
    if (fields !== undefined) {
      for (const [name, values] of fields) {
        const row = firstIllegal(values, start, end, FINITE);
        if (row < end) [end, why] = [row, valueFault(`field ${shown(name)}`, values[row], FINITE)];
      }
    }
    for (let row = start; (boxes || (strings ?? data ?? outlines)) && row < end; row++) {
      const fault = (outlines && outlineFault(change, row, rules, room))
        ?? (boxes ? boxFault(change, row, rules) : undefined)
        ?? (strings && stringIdFault(strings[row]))
        ?? (data && dataFault(data.starts[row + 1] - data.starts[row]));
      if (fault !== undefined) return { row, why: fault };
    }
    if (why !== undefined) return { row: end, why };
  }
  return undefined;
}

/** Gives `take` each stretch of good rows, and `leave` each bad row. */
export function sortRows(
  change: Change,
  rules: WorldRules,
  room: number,
  take: (first: number, last: number) => void,
  leave: (bad: BadRow) => void,
): void {
  for (let row = 0; row < change.ids.length;) {
    const bad = findBadRow(change, row, rules, room);
    const last = bad?.row ?? change.ids.length;
    if (last > row) take(row, last);
    if (bad !== undefined) leave(bad);
    row = last + 1;
  }
}

/** Or `end`, if there is none. */
function firstIllegal(values: Float64Array, start: number, end: number, legal: Legal): number {
  const { least, most } = legal;
  for (let row = start; row < end; row++) {
    if (!(values[row] >= least && values[row] <= most)) return row;
  }
  return end;
}

function valueFault(name: string, value: number, legal: Legal): string {
  return Number.isNaN(value) ? `${name} is NaN` : `${name} is ${value}, ${legal.otherwise}`;
}

function outlineFault(
  { outlines, columns, present }: Change,
  row: number,
  rules: WorldRules | undefined,
  room: number,
): string | undefined {
  const outline = outlines?.[row];
  if (typeof outline === "string") return outline;
  if (outline === undefined) {
    return has(present, X) ? undefined : "it has neither an outline nor a position";
  }
  const radius = has(present, RADIUS) ? columns[RADIUS][row] : 0;
  if (radius !== 0) return `radius is ${radius}, but an outline cannot have one`;
  if (rules?.space === "volume") return "it is an outline, but a volume holds none";
  if (rules?.wraps) return "it is an outline, but a wrapping world holds only points and balls";
  for (const axis of rules?.space === "earth" ? ["x", "y"] as const : []) {
    const [values, legal] = [outline[axis], DEGREES[axis]];
    const at = firstIllegal(values, 0, values.length, legal);
    if (at < values.length) return `in its outline, ${valueFault(axis, values[at], legal)}`;
  }
  const bytes = outlineBytes(outline);
  if (bytes <= room) return undefined;
  return `its outline takes ${bytes} bytes, but a request has room for ${room} `
    + "(--max-request-size)";
}

function boxFault(change: Change, row: number, rules?: WorldRules): string | undefined {
  const columns = change.columns as readonly Float64Array[];
  let isBox = false;
  for (let high = MAX_X; high <= MAX_Z && has(change.present, high); high++) {
    const low = NUMERIC[high].low as number;
    const [least, most] = [columns[low][row], columns[high][row]];
    isBox ||= most !== least;
    if (most >= least) continue;
    const maybeEarth = (rules?.space ?? "earth") === "earth";
    if (high === MAX_X && maybeEarth && isInDegrees(change, row)) continue;
    return `${NUMERIC[high].name} is ${most}, less than ${NUMERIC[low].name}, ${least}`;
  }
  if (!isBox) return undefined;
  if (rules?.wraps) return "it is a box, but a wrapping world holds only points and balls";
  const radius = has(change.present, RADIUS) ? columns[RADIUS][row] : 0;
  return radius === 0 ? undefined : `radius is ${radius}, but a box cannot have one`;
}

/** Whether a box could be on the Earth, where it may cross the antimeridian. */
function isInDegrees({ columns, present }: Change, row: number): boolean {
  return !has(present, Z) && [X, Y, MAX_X, MAX_Y].every((place) =>
    firstIllegal(columns[place] as Float64Array, row, row + 1, ON_EARTH[place] as Legal) > row);
}

function dataFault(bytes: number): string | undefined {
  if (bytes <= MAX_DATA_BYTES) return undefined;
  return `data has ${bytes} bytes, over the limit of ${MAX_DATA_BYTES}`;
}

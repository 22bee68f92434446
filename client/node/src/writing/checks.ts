// The server's rules for changes, applied before they are sent: a bad row that reached the server
// would end a writer's stream.

import { NUMERIC } from "../columns.js";
import { invalid } from "../errors.js";
import { checkIdType, stringIdFault, type WorldRules } from "../ids.js";
import { shown } from "../values.js";
import type { Change } from "./change.js";

const MAX_COORDINATE = 1e15;
const MAX_TTL_SECONDS = 1e9;
const MAX_DATA_BYTES = 4096;
const BLOCK_ROWS = 256;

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
  if (change.ids.length > 0) checkIdType(change.ids[0], rules);
  if (change.priorities !== undefined && rules.stepped === false) {
    throw invalid(`world "${rules.name}" is not stepped, so a remove has no priority`);
  }
}

/** The first from `first` on. */
export function findBadRow(change: Change, first: number, wraps: boolean): BadRow | undefined {
  const { ids, columns, present, data } = change;
  const strings = Array.isArray(ids) ? ids : undefined;
  // A column at a time is fastest, and blocks keep a bad row from costing a pass over all the rest.
  for (let start = first; start < ids.length; start += BLOCK_ROWS) {
    let end = Math.min(start + BLOCK_ROWS, ids.length);
    let why;
    for (let place = 0; present >> place > 0; place++) {
      if (!(present >> place & 1)) continue;
      const row = firstIllegal(columns, place, start, end, wraps);
      if (row < end) [end, why] = [row, valueFault(columns, place, row)];
    }
    for (let row = start; (strings ?? data) && row < end; row++) {
      const fault = (strings && stringIdFault(strings[row]))
        ?? (data && dataFault(data.starts[row + 1] - data.starts[row]));
      if (fault !== undefined) return { row, why: fault };
    }
    if (why !== undefined) return { row: end, why };
  }
  return undefined;
}

/** Or `end`, if there is none. */
function firstIllegal(
  columns: Change["columns"],
  place: number,
  start: number,
  end: number,
  wraps: boolean,
): number {
  const { holds, low } = NUMERIC[place];
  if (holds === "bits") return end;
  const values = columns[place] as Float64Array;
  const lows = columns[low ?? place] as Float64Array;
  const least = holds === "seconds" ? 0 : -MAX_COORDINATE;
  const most = holds === "seconds" ? MAX_TTL_SECONDS : MAX_COORDINATE;
  for (let row = start; row < end; row++) {
    const value = values[row];
    if (!(value >= least && value <= most) || value < lows[row] || (wraps && value > lows[row])) {
      return row;
    }
  }
  return end;
}

function valueFault(columns: Change["columns"], place: number, row: number): string {
  const { name, holds, low = place } = NUMERIC[place];
  const [value, least] = [place, low].map((each) => (columns[each] as Float64Array)[row]);
  if (holds === "seconds") return `${name} is ${value}, but must be from 0 to 1e9`;
  if (Number.isNaN(value)) return `${name} is NaN`;
  if (Math.abs(value) > MAX_COORDINATE) return `${name} is ${value}, beyond ±1e15`;
  if (value < least) return `${name} is ${value}, less than ${NUMERIC[low].name}, ${least}`;
  return "it is a box, but a wrapping world holds only points";
}

function dataFault(bytes: number): string | undefined {
  if (bytes <= MAX_DATA_BYTES) return undefined;
  return `data has ${bytes} bytes, over the limit of ${MAX_DATA_BYTES}`;
}

// The server's rules for changes, applied before they are sent: a bad row that reached the server
// would end a writer's stream.

import { invalid } from "../errors.js";
import { checkIdType, stringIdFault, type WorldRules } from "../ids.js";
import { shown } from "../values.js";
import type { Change } from "./change.js";

const MAX_COORDINATE = 1e15;
const MAX_TTL_SECONDS = 1e9;
const MAX_DATA_BYTES = 4096;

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
  const { ids, x, y, maxX, maxY, data, ttlSeconds } = change;
  const strings = Array.isArray(ids) ? ids : undefined;
  for (let row = first; row < ids.length; row++) {
    let why = strings && stringIdFault(strings[row]);
    if (x && y) {
      why ??= coordinateFault("x", x[row]) ?? coordinateFault("y", y[row]);
      if (maxX && maxY) why ??= boxFault(x[row], y[row], maxX[row], maxY[row], wraps);
    }
    if (data) why ??= dataFault(data.starts[row + 1] - data.starts[row]);
    if (ttlSeconds) why ??= ttlFault(ttlSeconds[row]);
    if (why !== undefined) return { row, why };
  }
  return undefined;
}

function coordinateFault(name: string, value: number): string | undefined {
  if (Math.abs(value) <= MAX_COORDINATE) return undefined;
  return Number.isNaN(value) ? `${name} is NaN` : `${name} is ${value}, beyond ±1e15`;
}

function boxFault(
  x: number,
  y: number,
  maxX: number,
  maxY: number,
  wraps: boolean,
): string | undefined {
  const fault = coordinateFault("maxX", maxX) ?? coordinateFault("maxY", maxY);
  if (fault !== undefined) return fault;
  if (maxX < x) return `maxX is ${maxX}, less than x, ${x}`;
  if (maxY < y) return `maxY is ${maxY}, less than y, ${y}`;
  if (wraps && (maxX > x || maxY > y)) return "it is a box, but a wrapping world holds only points";
  return undefined;
}

function dataFault(bytes: number): string | undefined {
  if (bytes <= MAX_DATA_BYTES) return undefined;
  return `data has ${bytes} bytes, over the limit of ${MAX_DATA_BYTES}`;
}

function ttlFault(seconds: number): string | undefined {
  if (seconds >= 0 && seconds <= MAX_TTL_SECONDS) return undefined;
  return `ttlSeconds is ${seconds}, but must be from 0 to 1e9`;
}

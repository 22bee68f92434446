// Takes values from the caller, who may have no type checker. Nothing is rounded, wrapped round or
// coerced: what does not fit gives INVALID_ARGUMENT, under the name that the caller knows it by.

import { inspect } from "node:util";
import { invalid } from "./errors.js";

/** An unsigned 64-bit integer. A number must be a safe integer, which cannot have been rounded. */
export type Uint64 = bigint | number;

const MAX_UINT64 = 2n ** 64n - 1n;

/** A value as it is quoted in a message. */
export function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 128));
  return inspect(value, { depth: 0, maxArrayLength: 4, breakLength: Infinity });
}

function subject(name: string, row?: number): string {
  return row === undefined ? name : `row ${row}: ${name}`;
}

export function toUint64(value: unknown, name: string, row?: number): bigint {
  if (typeof value === "bigint" && value >= 0n && value <= MAX_UINT64) return value;
  if (typeof value === "number" && Number.isSafeInteger(value) && value >= 0) return BigInt(value);
  const fault = typeof value === "number" && Number.isInteger(value) && value > 0
    ? "which is past 2^53 - 1 and may have been rounded; give a bigint"
    : "but must be an integer from 0 to 2^64 - 1";
  throw invalid(`${subject(name, row)} is ${shown(value)}, ${fault}`);
}

export function toUint32(value: unknown, name: string, row?: number): number {
  if (typeof value === "number" && value === value >>> 0) return value;
  throw invalid(
    `${subject(name, row)} is ${shown(value)}, but must be an integer from 0 to 2^32 - 1`);
}

export function toFrame(value: unknown, name: string, row?: number): bigint {
  if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= 2 ** 53) {
    return BigInt(value);
  }
  throw invalid(
    `${subject(name, row)} is ${shown(value)}, but must be a frame: a whole number from 0 to 2^53`);
}

export function toDouble(value: unknown, name: string, row?: number): number {
  if (typeof value === "number") return value;
  throw invalid(`${subject(name, row)} is ${shown(value)}, but must be a number`);
}

/** A length of time or a size, which may be Infinity. */
export function toAmount(value: unknown, name: string): number {
  if (typeof value === "number" && value >= 0) return value;
  throw invalid(`${name} is ${shown(value)}, but must be a number from 0 up`);
}

/** False if it is left out. */
export function toFlag(value: unknown, name: string): boolean {
  if (typeof (value ?? false) === "boolean") return value === true;
  throw invalid(`${name} is ${shown(value)}, but must be true or false`);
}

export function toText(value: unknown, name: string): string {
  if (typeof value === "string" && isWellFormed(value)) return value;
  throw invalid(`${name} is ${shown(value)}, but must be a well-formed string`);
}

/** False if it has half a surrogate pair, which UTF-8 cannot carry. */
export function isWellFormed(text: string): boolean {
  return !/\p{Surrogate}/u.test(text);
}

export function toWord<Word extends string>(value: unknown, name: string, words: Word[]): Word {
  if (words.includes(value as Word)) return value as Word;
  throw invalid(`${name} is ${shown(value)}, but must be one of ${words.map(shown).join(", ")}`);
}

export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof DataView));
}

export function toList(value: unknown, name: string): ArrayLike<unknown> {
  if (isList(value)) return value;
  throw invalid(`${name} is ${shown(value)}, but must be an array or a typed array`);
}

// Each of the next three returns an array of the right type as it is, not a copy.

export function toDoubles(value: unknown, name: string): Float64Array {
  if (value instanceof Float64Array) return value;
  const list = toList(value, name);
  const column = new Float64Array(list.length);
  for (let row = 0; row < list.length; row++) column[row] = toDouble(list[row], name, row);
  return column;
}

export function toUint32s(value: unknown, name: string): Uint32Array {
  if (value instanceof Uint32Array) return value;
  const list = toList(value, name);
  const column = new Uint32Array(list.length);
  for (let row = 0; row < list.length; row++) column[row] = toUint32(list[row], name, row);
  return column;
}

export function toUint64s(value: unknown, name: string): BigUint64Array {
  if (value instanceof BigUint64Array) return value;
  const list = toList(value, name);
  // Filled by halves, since making a bigint of each number takes ten times as long.
  const halves = new Uint32Array(2 * list.length);
  const column = new BigUint64Array(halves.buffer);
  for (let row = 0; row < list.length; row++) {
    const each = list[row];
    if (typeof each === "number" && each === each >>> 0) halves[2 * row] = each;
    else column[row] = toUint64(each, name, row);
  }
  return column;
}

export function toObject(value: unknown, name: string): Record<string, unknown> {
  if (typeof value === "object" && value !== null && !isList(value)) {
    return value as Record<string, unknown>;
  }
  throw invalid(`${name} is ${shown(value)}, but must be an object`);
}

function checkPlain(value: unknown, name: string): void {
  // What a Map or a Set holds is not in its fields.
  if (Symbol.iterator in toObject(value, name)) {
    throw invalid(`${name} is ${shown(value)}, but must be a plain object`);
  }
}

/** Of an object whose keys are the caller's own. Those with no value are left out. */
export function entriesOf(value: unknown, name: string): [string, unknown][] {
  checkPlain(value, name);
  const entries = Object.entries(value as object).filter(([, each]) => each !== undefined);
  for (const [key] of entries) toText(key, `a name in ${name}`);
  return entries;
}

export function toNames(value: unknown, name: string): string[] {
  return Array.from(toList(value, name), (each) => toText(each, `a name in ${name}`));
}

/** Refuses a misspelled field, which would otherwise do nothing. */
export function checkFields<T extends object>(
  value: T,
  name: string,
  fields: readonly (keyof T & string)[],
): void {
  checkPlain(value, name);
  for (const field in value) {
    if ((fields as readonly string[]).includes(field)) continue;
    throw invalid(`there is no ${shown(field)} in ${name}, only ${fields.join(", ")}`);
  }
}

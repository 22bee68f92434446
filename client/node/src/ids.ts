// Entities' ids, which in any one world are all integers or all strings.

import { invalid } from "./errors.js";
import type * as v1 from "./generated/v1.js";
import type { Space } from "./geometry.js";
import { concat } from "./typed_arrays.js";
import { isWellFormed, shown, toList, toUint64s } from "./values.js";

export type IdType = "int" | "string";

/** An id as it is returned. Integers are bigints, so that all 64 bits survive. */
export type Id = bigint | string;

/** An id as it may be given. A number must be a safe integer. */
export type IdInput<I extends Id = Id> = I extends string ? string : bigint | number;

/** Ids as they are returned. */
export type Ids<I extends Id = Id> = I extends string ? string[] : BigUint64Array;

/** Ids as they may be given: an array, or a typed array. A BigUint64Array is the fastest. */
export type IdsInput<I extends Id = Id> = I extends string
  ? readonly string[]
  : ArrayLike<bigint | number>;

/** What is known of a world without asking the server. */
export interface WorldRules {
  readonly name: string;
  readonly idType?: IdType;
  readonly space?: Space;
  readonly fields?: readonly string[];
  readonly wraps?: boolean;
  readonly stepped?: boolean;
  /** Its changes may be stamped with frames. */
  readonly stamped?: boolean;
}

export const MAX_STRING_ID_BYTES = 128;

export function stringIdFault(id: string): string | undefined {
  if (id === "") return "the id is empty";
  if (3 * id.length > MAX_STRING_ID_BYTES && Buffer.byteLength(id) > MAX_STRING_ID_BYTES) {
    return "the id is longer than 128 bytes";
  }
  return isWellFormed(id) ? undefined : "the id is not UTF-8";
}

export function checkIdType(id: Id, rules: WorldRules | undefined): void {
  if (rules?.idType === "int" && typeof id === "string") {
    throw invalid(`world "${rules.name}" has integer ids, but got ${shown(id)}`);
  }
  if (rules?.idType === "string" && typeof id !== "string") {
    throw invalid(`world "${rules.name}" has string ids, but got the integer ${id}`);
  }
}

/** Checks their types, but not what the strings hold. It may return its argument. */
export function toIds(value: unknown, name: string): Ids {
  if (value instanceof BigUint64Array) return value;
  const list = toList(value, name);
  if (!Array.isArray(list) || !list.some((id) => typeof id === "string")) {
    return toUint64s(list, "the id");
  }
  const strings = typeof list[0] === "string";
  const row = list.findIndex((id) => (typeof id === "string") !== strings);
  if (row < 0) return list as string[];
  throw invalid(`row ${row}: integer and string ids are mixed, but a world has one kind`);
}

/** For a read, in which any bad id fails the call. */
export function toCheckedIds(value: unknown, name: string, rules: WorldRules): Ids {
  const ids = toIds(value, name);
  if (ids.length > 0) checkIdType(ids[0], rules);
  if (!Array.isArray(ids)) return ids;
  ids.forEach((id, row) => {
    const fault = stringIdFault(id);
    if (fault !== undefined) throw invalid(`row ${row}: ${fault}`);
  });
  return ids;
}

export function encodeIds(ids: Ids): Partial<v1.Ids> {
  return Array.isArray(ids) ? { stringIds: ids } : { ids };
}

export function countIds(ids: v1.Ids | undefined): number {
  return ids === undefined ? 0 : ids.ids.length + ids.stringIds.length;
}

/** The parts end to end. `idType` decides only how no ids at all are returned. */
export function joinIds(parts: readonly (v1.Ids | undefined)[], idType: IdType | undefined): Ids {
  const present = parts.filter((part) => part !== undefined);
  const integers = concat<BigUint64Array>(BigUint64Array, present.map((part) => part.ids));
  if (integers.length > 0) return integers;
  const strings: string[] = [];
  for (const part of present) for (const id of part.stringIds) strings.push(id);
  return strings.length > 0 || idType === "string" ? strings : integers;
}

/** Whether `a` comes before `b` for the server, which compares strings by their UTF-8. */
export function precedes(a: Id, b: Id): boolean {
  if (typeof a !== "string" || typeof b !== "string") return a < b;
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) < (b.codePointAt(at) ?? -1);
}

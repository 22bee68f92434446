// Checks and encodes when a read looks, in a world with history.

import { invalid } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import { checkFields, isList, toDouble, toFrame } from "../values.js";
import type { Between, Past } from "./queries.js";

/**
 * Undefined for the present. It holds copies. In a batch of so many `queries`, each number may have
 * a value for each.
 */
export function encodeMoments(
  { at, ago }: Past<unknown>,
  queries?: number,
): Partial<v1.Moments> | undefined {
  if (at === undefined && ago === undefined) return undefined;
  const column = <T>(
    given: unknown,
    name: string,
    convert: (value: unknown, name: string, row?: number) => T,
  ): T[] => {
    if (queries === undefined || !isList(given)) return [convert(given, name)];
    if (given.length === queries) return Array.from(given, (each, row) => convert(each, name, row));
    throw invalid(`${name} has ${given.length} values for ${queries} queries; give one for each`);
  };
  const moments: Partial<v1.Moments> = {};
  if (typeof at === "object" && !isList(at)) {
    const between = at as Between<unknown>;
    checkFields(between, "at", ["from", "to", "fraction"]);
    moments.frame = BigUint64Array.from(column(between.from, "at.from", toFrame));
    moments.toFrame = BigUint64Array.from(column(between.to, "at.to", toFrame));
    moments.fraction = Float64Array.from(column(between.fraction, "at.fraction", toDouble));
  } else if (at !== undefined) {
    moments.frame = BigUint64Array.from(column(at, "at", toFrame));
  }
  if (ago === undefined) return moments;
  if (at !== undefined && !isList(ago)) throw invalid("give at or ago, not both");
  return { ...moments, secondsAgo: Float64Array.from(column(ago, "ago", toDouble)) };
}

// Checks and encodes what narrows a read or a view: tags, intervals on fields, and excluded ids.

import type { Init } from "../codec.js";
import { invalid, NearfieldError } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import { type Ids, toCheckedIds, type WorldRules } from "../ids.js";
import {
  checkFields, entriesOf, isList, shown, toDouble, toDoubles, toUint64,
} from "../values.js";
import type { TagFilter } from "./queries.js";

export const FILTER_PARTS = ["anyTags", "allTags", "noTags"] as const;

const NO_LIMIT = new Float64Array();

export function encodeFilter(filter: TagFilter | undefined): v1.TagFilter | undefined {
  if (filter === undefined) return undefined;
  checkFields(filter, "a filter", FILTER_PARTS);
  return {
    anyTags: toUint64(filter.anyTags ?? 0, "anyTags"),
    allTags: toUint64(filter.allTags ?? 0, "allTags"),
    noTags: toUint64(filter.noTags ?? 0, "noTags"),
  };
}

/** It holds copies. In a batch of so many `queries`, an end may have a value for each. */
export function encodeWhere(where: unknown, name: string, queries?: number): v1.Where[] {
  if (where === undefined) return [];
  return entriesOf(where, name).map(([field, given]) => {
    const ends = given as Init<v1.Where>;
    checkFields(ends, `${name}.${field}`, ["min", "max"]);
    const [min, max] = (["min", "max"] as const).map((end) => {
      const [value, subject] = [ends[end], `the ${end} of field ${shown(field)}`];
      if (value === undefined) return NO_LIMIT;
      if (queries === undefined || !isList(value)) return Float64Array.of(toDouble(value, subject));
      if (value.length === queries) return toDoubles(value, subject).slice();
      throw invalid(
        `${subject} has ${value.length} values for ${queries} queries; give one for each`);
    });
    return { field, min, max };
  });
}

/** A copy of the ids in the option of this name. */
export function toIdsOption(given: unknown, name: string, rules: WorldRules): Ids | undefined {
  try {
    return given === undefined ? undefined : toCheckedIds(given, "it", rules).slice();
  } catch (error) {
    throw error instanceof NearfieldError ? invalid(`${name}: ${error.message}`) : error;
  }
}

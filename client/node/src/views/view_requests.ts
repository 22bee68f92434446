// Checks a stream's options and its views, and encodes them. Whether their numbers make sense is
// for the server to say.

import type { Init } from "../codec.js";
import { invalid, NearfieldError } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import { checkIdType, encodeIds, stringIdFault, type WorldRules } from "../ids.js";
import { encodeFilter, encodeWhere, toExcluded } from "../reading/filters.js";
import { kindOf, KINDS, VIEW_KINDS } from "../reading/ranges.js";
import { encodeColumns } from "../reading/requests.js";
import {
  checkFields, toAmount, toDouble, toFlag, toObject, toUint32, toUint64,
} from "../values.js";
import type { View, ViewOptions } from "./views.js";

export function encodeOptions(options: ViewOptions): Init<v1.ViewOptions> {
  checkFields(options, "the options of views", [
    "columns", "intervalMs", "onRequest", "incarnation",
  ]);
  return {
    columns: encodeColumns(options.columns ?? { position: true }),
    intervalSeconds: toAmount(options.intervalMs ?? 0, "intervalMs") / 1000,
    onRequest: toFlag(options.onRequest, "onRequest"),
  };
}

export function encodeView(id: bigint, view: View, rules: WorldRules): Init<v1.View> {
  try {
    checkFields(view, "a view", [
      "range", "filter", "where", "excluded", "leaveRadius", "leaveMargin", "k", "noMoves",
    ]);
    const excluded = toExcluded(view.excluded, rules);
    return {
      id,
      ...encodeRange(view, rules),
      filter: encodeFilter(view.filter),
      where: encodeWhere(view.where, "where"),
      excluded: excluded && encodeIds(excluded),
      k: toUint32(view.k ?? 0, "k"),
      noMoves: toFlag(view.noMoves, "noMoves"),
    };
  } catch (error) {
    throw error instanceof NearfieldError ? invalid(`view ${id}: ${error.message}`) : error;
  }
}

function encodeRange(view: View, rules: WorldRules): Init<v1.View> {
  const range = toObject(view.range, "range");
  const kind = kindOf(range);
  const field = VIEW_KINDS[kind];
  if (field === undefined) {
    throw invalid("its range must be a box or a circle; give k beside the range");
  }
  const leaveRadius = toDouble(view.leaveRadius ?? 0, "leaveRadius");
  const leaveMargin = toDouble(view.leaveMargin ?? 0, "leaveMargin");
  const isBox = range.radius === undefined;
  if (isBox && leaveRadius !== 0) throw invalid("a box has no leaveRadius; give leaveMargin");
  if (!isBox && leaveMargin !== 0) throw invalid("a circle has no leaveMargin; give leaveRadius");

  const fields = { leaveRadius, leaveMargin };
  for (const name of KINDS[kind]) {
    if (range[name] === undefined) continue;
    Object.assign(fields, name === "around"
      ? encodeCenter(range.around, rules)
      : { [name]: toDouble(range[name], name) });
  }
  return { [field]: fields };
}

function encodeCenter(given: unknown, rules: WorldRules): { id: bigint } | { stringId: string } {
  const id = typeof given === "string" ? given : toUint64(given, "the id");
  checkIdType(id, rules);
  if (typeof id === "bigint") return { id };
  const fault = stringIdFault(id);
  if (fault !== undefined) throw invalid(fault);
  return { stringId: id };
}

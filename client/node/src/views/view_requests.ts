// Checks a stream's options and its views, and encodes them. Whether their numbers make sense is
// for the server to say.

import type { Init } from "../codec.js";
import { invalid, NearfieldError } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import { checkIdType, encodeIds, stringIdFault, type WorldRules } from "../ids.js";
import { encodePolygons, Outline, type OutlineInput } from "../outlines.js";
import { encodeFilter, encodeWhere, toIdsOption } from "../reading/filters.js";
import { kindOf, KINDS, standsAnywhere, VIEW_KINDS } from "../reading/ranges.js";
import { encodeColumns } from "../reading/requests.js";
import {
  checkFields, toAmount, toDouble, toFlag, toList, toObject, toUint32, toUint64,
} from "../values.js";
import type { View, ViewOptions, ViewRing } from "./views.js";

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
      "leaveK", "pinned", "rings", "maxMoves", "paths",
    ]);
    const excluded = toIdsOption(view.excluded, "excluded", rules);
    const pinned = toIdsOption(view.pinned, "pinned", rules);
    return {
      id,
      ...encodeRange(view, rules),
      filter: encodeFilter(view.filter),
      where: encodeWhere(view.where, "where"),
      excluded: excluded && encodeIds(excluded),
      k: mostOf(view),
      noMoves: toFlag(view.noMoves, "noMoves"),
      leaveK: toUint32(view.leaveK ?? 0, "leaveK"),
      pinned: pinned && encodeIds(pinned),
      rings: Array.from(toList(view.rings ?? [], "rings") as ViewRing[], encodeRing),
      maxMoves: toUint32(view.maxMoves ?? 0, "maxMoves"),
      paths: toFlag(view.paths, "paths"),
    };
  } catch (error) {
    throw error instanceof NearfieldError ? invalid(`view ${id}: ${error.message}`) : error;
  }
}

function encodeRing(ring: ViewRing, at: number): v1.Ring {
  checkFields(ring, `ring ${at}`, ["beyond", "every"]);
  return {
    beyond: toDouble(ring.beyond, `"beyond" in ring ${at}`),
    every: toUint32(ring.every, `"every" in ring ${at}`),
  };
}

function mostOf({ k: given, range }: View): number {
  const [k, hits] = [given, (range as { k?: number }).k].map((each) => toUint32(each ?? 0, "k"));
  if (k > 0 && hits > 0) throw invalid("its segment has a k already; give only one");
  return k + hits;
}

function encodeRange(view: View, rules: WorldRules): Init<v1.View> {
  const range = toObject(view.range, "range");
  const kind = kindOf(range);
  const field = VIEW_KINDS[kind];
  if (field === undefined) {
    throw invalid("its range must be a box or a circle, or a segment, a cone or a polygon; give k "
      + "beside the range");
  }
  const shape = field.replace("Around", "");
  const allowed = shape === "box" ? "leaveMargin" : shape === "polygon" ? undefined : "leaveRadius";
  const fields: Record<string, unknown> = {};
  for (const name of ["leaveRadius", "leaveMargin"] as const) {
    fields[name] = toDouble(view[name] ?? 0, name);
    if (name === allowed || fields[name] === 0) continue;
    throw invalid(`a ${shape} has no ${name}${allowed ? `; give ${allowed}` : ""}`);
  }
  for (const name of KINDS[kind]) {
    if (range[name] === undefined) continue;
    if (name === "around") {
      const center = encodeCenter(range.around, rules);
      Object.assign(fields, standsAnywhere(kind) ? { around: center } : center);
    } else if (name === "polygon") {
      fields.polygon = encodePolygons([Outline.from(range.polygon as OutlineInput)]);
    } else {
      fields[name] = toDouble(range[name], name);
    }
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

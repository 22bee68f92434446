// How far a world's entities reach, and so what the camera is fitted to.

import { joined } from "../geometry/numbers.js";

/** @import { Box, Span } from "../geometry/numbers.js" */
/** @import { Sight } from "../geometry/sight.js" */
/** @import { Replies } from "./api.js" */

/** @type {Span} */
const USUAL_SPAN = [-50, 50];

/** @type {(box: Box) => number} */
const breadthOf = (box) => Math.max(box[2] - box[0], box[3] - box[1]);

/**
 * By axis, all that holds the entities and the world's bounds. The Earth's bounds do not count.
 * @type {(extent: Replies["extent"], sight: Sight) => Span[]}
 */
export function wholeOf(extent, { world: { bounds, periods }, isEarth }) {
  if (!extent || !bounds || isEarth) {
    return extent?.all ?? bounds ?? [USUAL_SPAN, USUAL_SPAN, USUAL_SPAN];
  }
  return bounds.map((span, axis) => periods[axis] > 0 ? span : joined(span, extent.all[axis]));
}

/**
 * What is left without a few entities that are far from the rest, if there are any.
 * @type {(extent: Replies["extent"], sight: Sight) => Span[] | null}
 */
export function withoutOutliers(extent, sight) {
  if (!extent) return null;
  const [all, most] = [extent.all, extent.most].map((spans) => breadthOf(sight.boxOf(spans)));
  return most > 0 && all > 10 * most ? extent.most : null;
}

// A shape as it lies on the screen: paths to fill, to stroke, and to test a pointer against.

import { contextOf } from "../controls/dom.js";

/** @import { Camera } from "../geometry/camera.js" */
/** @import { Box, Pixel } from "../geometry/numbers.js" */
/** @import { Ring, Shape } from "../geometry/shapes.js" */

/** A canvas keeps its paths in floats, so what is further than this off the screen is cut off. */
const FAR_PIXELS = 4000;
/** Tests points against paths, with no transform of its own. */
const probe = contextOf(document.createElement("canvas"));

/** @type {(ring: Ring) => Box} */
function boundsOf(ring) {
  let [minX, minY, maxX, maxY] = [Infinity, Infinity, -Infinity, -Infinity];
  for (let i = 0; i < ring.length; i += 2) {
    minX = Math.min(minX, ring[i]);
    maxX = Math.max(maxX, ring[i]);
    minY = Math.min(minY, ring[i + 1]);
    maxY = Math.max(maxY, ring[i + 1]);
  }
  return [minX, minY, maxX, maxY];
}

/**
 * The part of a ring that is below `limit` along one axis, or for a `sign` of -1 above it.
 * @type {(corners: Pixel[], axis: number, limit: number, sign: number) => Pixel[]}
 */
function cut(corners, axis, limit, sign) {
  return corners.flatMap((corner, i) => {
    const last = corners.at(i - 1) ?? corner;
    const [was, is] = [last, corner].map((one) => sign * (one[axis] - limit) <= 0);
    if (was === is) return is ? [corner] : [];
    const [near, far] = is ? [corner, last] : [last, corner];
    const share = (limit - near[axis]) / (far[axis] - near[axis]);
    const other = near[1 - axis] + share * (far[1 - axis] - near[1 - axis]);
    /** @type {Pixel} */
    const crossing = axis === 0 ? [limit, other] : [other, limit];
    return is ? [crossing, corner] : [crossing];
  });
}

/** @type {(box: Box) => number} */
export const areaOf = (box) => (box[2] - box[0]) * (box[3] - box[1]);

export class Figure {
  /** @type {Box | null} The visible part of its largest ring's bounds, if any of it is in view. */
  box = null;
  #inside = new Path2D();
  #edge = this.#inside;
  /** @type {CanvasFillRule} */
  #rule;

  /**
   * @param {Shape} shape
   * @param {Camera} camera
   */
  constructor({ rings, edges, hasHoles }, camera) {
    this.#rule = hasHoles ? "evenodd" : "nonzero";
    for (const ring of rings) this.#trace(ring, camera, this.#inside);
    if (edges) this.#edge = new Path2D();
    for (const edge of edges ?? []) this.#trace(edge, camera, this.#edge);
  }

  /** @type {(context: CanvasRenderingContext2D, color: string) => void} */
  fill(context, color) {
    context.fillStyle = color;
    context.fill(this.#inside, this.#rule);
  }

  /** @type {(context: CanvasRenderingContext2D, color: string, width: number) => void} */
  stroke(context, color, width) {
    context.strokeStyle = color;
    context.lineWidth = width;
    context.lineJoin = "bevel";
    context.stroke(this.#edge);
  }

  /** @type {(x: number, y: number) => boolean} */
  holds(x, y) {
    return probe.isPointInPath(this.#inside, x, y, this.#rule);
  }

  /** @type {(x: number, y: number, reach: number) => boolean} */
  isNear(x, y, reach) {
    probe.lineWidth = 2 * reach;
    probe.lineJoin = "round";
    return probe.isPointInStroke(this.#edge, x, y);
  }

  /** @type {(ring: Ring, camera: Camera, path: Path2D) => void} */
  #trace(ring, camera, path) {
    for (const { box, project } of camera.imagesOf(boundsOf(ring))) {
      let corners = Array.from({ length: ring.length / 2 }, (_, i) =>
        project(ring[2 * i], ring[2 * i + 1]));
      [camera.width, camera.height].forEach((length, axis) => {
        const [least, most] = [-FAR_PIXELS, length + FAR_PIXELS];
        if (box[axis] < least) corners = cut(corners, axis, least, -1);
        if (box[axis + 2] > most) corners = cut(corners, axis, most, 1);
      });
      if (corners.length === 0) continue;
      path.moveTo(corners[0][0], corners[0][1]);
      for (const [x, y] of corners) path.lineTo(x, y);
      path.closePath();

      const seen = /** @type {Box} */ (camera.window.map((edge, side) =>
        side < 2 ? Math.max(edge, box[side]) : Math.min(edge, box[side])));
      if (!this.box || areaOf(seen) > areaOf(this.box)) this.box = seen;
    }
  }
}

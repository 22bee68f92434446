// Distances and circles on the server's sphere. Places are longitude and latitude, in degrees.

/** @import { Place } from "./numbers.js" */

const RADIUS = 6_371_008.8;
export const DEGREE = Math.PI / 180;
export const METRES_IN_DEGREE = RADIUS * DEGREE;

/** @type {(from: Place, to: Place) => number} */
export function metresBetween(from, to) {
  const [east, north] = [0, 1].map((axis) => Math.sin((to[axis] - from[axis]) * DEGREE / 2) ** 2);
  const haversine = north + Math.cos(from[1] * DEGREE) * Math.cos(to[1] * DEGREE) * east;
  return 2 * RADIUS * Math.asin(Math.sqrt(Math.min(haversine, 1)));
}

/**
 * How many degrees of longitude a circle reaches to either side of its center.
 * @type {(latitude: number, metres: number) => number}
 */
export function longitudeReach(latitude, metres) {
  if (Math.abs(latitude) + metres / METRES_IN_DEGREE >= 90) return 180;
  return Math.asin(Math.sin(metres / RADIUS) / Math.cos(latitude * DEGREE)) / DEGREE;
}

/**
 * The eastern half of a circle's edge, from due north of the center round to due south, as degrees
 * east of the center and latitudes. Past a pole, due north or south is 180 degrees east.
 * @type {(latitude: number, metres: number, steps: number) => Place[]}
 */
export function easternEdge(latitude, metres, steps) {
  const angle = Math.min(metres / RADIUS, Math.PI);
  const [sine, cosine] = [Math.sin(latitude * DEGREE), Math.cos(latitude * DEGREE)];
  return Array.from({ length: steps + 1 }, (_, step) => {
    const north = Math.sin(angle) * Math.cos(Math.PI * step / steps);
    const east = Math.sin(angle) * Math.abs(Math.sin(Math.PI * step / steps));
    const outward = cosine * Math.cos(angle) - sine * north;
    const upward = sine * Math.cos(angle) + cosine * north;
    return [
      Math.atan2(east, outward) / DEGREE, Math.atan2(upward, Math.hypot(east, outward)) / DEGREE,
    ];
  });
}

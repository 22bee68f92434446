// Arithmetic on one axis.

/**
 * @typedef {[low: number, high: number]} Span
 * @typedef {[x: number, y: number]} Place In the picture's plane, in the world's units.
 * @typedef {[left: number, top: number]} Pixel In CSS pixels from the map's top left.
 * @typedef {[minX: number, minY: number, maxX: number, maxY: number]} Box Of places or of pixels.
 */

export const LARGEST_COORDINATE = 1e15;

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/**
 * The shortest way round that comes to the same as `offset`. A period of 0 does not wrap.
 * @type {(offset: number, period: number) => number}
 */
export const shortest = (offset, period) =>
  period > 0 ? offset - period * Math.floor(offset / period + 0.5) : offset;

/** @type {(span: Span) => number} */
export const middleOf = ([low, high]) => low / 2 + high / 2;

/** @type {(a: Span, b: Span) => Span} */
export const joined = (a, b) => [Math.min(a[0], b[0]), Math.max(a[1], b[1])];

/**
 * With the fewest decimals that tell one pixel from the next, at so many pixels to a unit.
 * @type {(value: number, scale: number) => number}
 */
export function rounded(value, scale) {
  const decimals = Math.min(Math.ceil(Math.log10(scale)), 100);
  if (decimals >= 0) return Number(value.toFixed(decimals)) + 0;
  return Math.round(value / 10 ** -decimals) * 10 ** -decimals + 0;
}

/**
 * The least of 1, 2 or 5 times a power of ten that is at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const exponent = Math.floor(Math.log10(least));
  const steps = [1, 2, 5, 10].map((digit) => Number(`${digit}e${exponent}`));
  return steps.find((step) => step >= least) ?? least;
}

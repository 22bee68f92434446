// Reads the well-known text of a POLYGON or a MULTIPOLYGON. Any z and m are passed over.

import { invalid } from "./errors.js";
import { shown } from "./values.js";

const NUMBER = String.raw`([+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|nan|inf(?:inity)?))`;

const token = (source: string): RegExp => new RegExp(String.raw`\s*${source}`, "iy");
const HEAD = token(String.raw`(multi)?polygon\s*(zm|z|m|)`);
// By how many numbers follow x and y.
const POINTS = [2, 3, 4].map((size) => token(new Array(size).fill(NUMBER).join(String.raw`\s+`)));
const [OPEN, COMMA_OR_CLOSE, END] = ["[(]", "([,)])", "$"].map(token);

function numberOf(text: string): number {
  const value = Number(text);
  return Number.isNaN(value) ? Number(text.replace(/inf.*/i, "Infinity")) : value;
}

export function partsInWkt(text: string): number[][][][] {
  let at = 0;
  const take = (pattern: RegExp, wanted: string): RegExpExecArray => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match === null) {
      const found = at < text.length ? shown(text.slice(at, at + 20)) : "the end";
      throw invalid(`bad WKT at character ${at}: expected ${wanted}, but found ${found}`);
    }
    at = pattern.lastIndex;
    return match;
  };
  const listed = <Item>(item: () => Item): Item[] => {
    take(OPEN, '"("');
    const items = [item()];
    while (take(COMMA_OR_CLOSE, '"," or ")"')[1] === ",") items.push(item());
    return items;
  };

  const [, multi, { length: extras }] = take(HEAD, "POLYGON or MULTIPOLYGON");
  const wantedPoint = `a point of ${2 + extras} numbers`;
  const point = (): number[] => take(POINTS[extras], wantedPoint).slice(1, 3).map(numberOf);
  const part = (): number[][][] => listed(() => listed(point));
  const parts = multi ? listed(part) : [part()];
  take(END, "the end");
  return parts;
}

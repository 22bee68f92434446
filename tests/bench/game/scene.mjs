// The entities and the queries of the `game` workload, and their right answers by brute force.

import assert from "node:assert/strict";

export const ENTITIES = 10_000;
export const PLAYERS = 1000;
// About 31 entities are within 100 of each.
const SIDE = 3183;
const STRIDE = 2;

export class Scene {
  ids = BigUint64Array.from({ length: ENTITIES }, (_, id) => BigInt(id));
  #seed = 1;
  x = this.#column(ENTITIES, () => SIDE * this.#random());
  y = this.#column(ENTITIES, () => SIDE * this.#random());
  #heading = this.#column(ENTITIES, () => 2 * Math.PI * this.#random());

  step() {
    const { x, y } = this;
    for (let id = 0; id < ENTITIES; id++) {
      x[id] += STRIDE * Math.cos(this.#heading[id]);
      y[id] += STRIDE * Math.sin(this.#heading[id]);
      if (Math.min(x[id], y[id]) < 0 || Math.max(x[id], y[id]) > SIDE) this.#heading[id] += Math.PI;
    }
  }

  /** 25 each of four kinds, as a game would write them: an object for a query. */
  queries() {
    const some = (rangeOf) => ({
      ranges: Array.from({ length: 25 }, () => rangeOf(Math.floor(PLAYERS * this.#random()))),
      columns: { position: true },
    });
    const { x, y } = this;
    return [
      some((id) => ({ x: x[id], y: y[id], radius: 50 })),
      some((id) => ({ minX: x[id], minY: y[id], maxX: x[id] + 100, maxY: y[id] + 60 })),
      some((id) => ({ around: id, k: 5 })),
      some((id) => ({ x: x[id], y: y[id], endX: x[id] + 300, endY: y[id], radius: 5 })),
    ];
  }

  /** The ids in a range of one of those kinds, or in a circle `around` an entity. Ascending. */
  within({ around, x = this.x[around], y = this.y[around], radius, k, endX, ...box }) {
    const distance = (id) => {
      const nearest = endX === undefined ? x : Math.min(Math.max(this.x[id], x), endX);
      return Math.sqrt((this.x[id] - nearest) ** 2 + (this.y[id] - y) ** 2);
    };
    const inBox = (id) => this.x[id] >= box.minX && this.x[id] <= box.maxX
      && this.y[id] >= box.minY && this.y[id] <= box.maxY;
    const found = [];
    for (let id = 0; id < ENTITIES; id++) {
      if (id === around) continue;
      if (k !== undefined || (radius === undefined ? inBox(id) : distance(id) <= radius)) {
        found.push(id);
      }
    }
    if (k === undefined) return found;
    return found.sort((a, b) => distance(a) - distance(b)).slice(0, k).sort((a, b) => a - b);
  }

  /** That these rows are those in the range, each where it now is. */
  check(rows, range) {
    assert.deepEqual(
      Array.from(rows, ({ id, x, y }) => [Number(id), x, y]).sort(([a], [b]) => a - b),
      this.within(range).map((id) => [id, this.x[id], this.y[id]]));
  }

  #column(length, valueOf) {
    return Float64Array.from({ length }, valueOf);
  }

  #random() {
    this.#seed = this.#seed * 48_271 % 2_147_483_647;
    return this.#seed / 2_147_483_647;
  }
}

// A one-off list of changes. For a steady flow of them, see writer.ts.

import { invalid } from "../errors.js";
import type { Id } from "../ids.js";
import { BatchEncoder } from "./batch_encoder.js";
import type { Change } from "./change.js";
import { Changes } from "./changes.js";
import { findBadRow } from "./checks.js";
import type { Group } from "./groups.js";

/**
 * Changes that `World.update` applies as a whole or not at all. A call with a bad row throws
 * INVALID_ARGUMENT, and adds nothing. A row that only some worlds take is for `update` to refuse.
 *
 * @example
 * await world.update(new Batch().put(7, { x: 3, y: 4 }).remove(9, { reportRemoved: true }));
 */
export class Batch extends Changes<Id, Batch> {
  readonly #encoder = new BatchEncoder();
  #rows = 0;
  #frame?: bigint;

  /** How many rows it has. */
  get length(): number {
    return this.#rows;
  }

  /** @internal */
  groups(): readonly Group[] {
    return this.#encoder.groups();
  }

  /** @internal */
  protected readonly space = undefined;

  /** @internal */
  protected add(change: Change): this {
    const bad = findBadRow(change, 0);
    if (bad !== undefined) throw invalid(`row ${this.#rows + bad.row}: ${bad.why}`);
    const rows = change.ids.length;
    this.#frame = change.frame ??= this.#frame;
    if (rows > 0) this.#encoder.append(change, 0, rows, Infinity, Infinity);
    if (change.verb !== "frame") this.#rows += rows;
    return this;
  }
}

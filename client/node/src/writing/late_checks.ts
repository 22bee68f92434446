// Checks what a writer was given before it knew its world, just as if it had known: a bad row is
// left out, and all the others are sent.

import { asNearfieldError, invalid, type NearfieldError } from "../errors.js";
import * as v1 from "../generated/v1.js";
import type { WorldRules } from "../ids.js";
import { shown } from "../values.js";
import { BatchEncoder } from "./batch_encoder.js";
import { type Change, changeIn } from "./change.js";
import { type BadRow, checkChange, sortRows } from "./checks.js";
import { type Group, groupsFor } from "./groups.js";

export class LateChecks {
  #first = "";
  #badRows = 0;

  constructor(readonly rules: WorldRules) {}

  /** For the caller, if any row was bad. */
  get error(): NearfieldError | undefined {
    if (this.#badRows === 0) return undefined;
    const others = this.#badRows > 1 ? ` (the first of ${this.#badRows} bad rows)` : "";
    return invalid(`an earlier change to ${this.#first}${others}`);
  }

  /** The same groups without their bad rows. */
  pass(groups: readonly Group[]): Uint8Array[] {
    const encoder = new BatchEncoder();
    return groupsFor(groups, this.rules.space === "volume").flatMap((group) => {
      const change = changeIn(v1.UpdateGroup.decode(group));
      try {
        checkChange(change, this.rules);
      } catch (error) {
        const why = asNearfieldError(error).message.replace(/^row 0: /, "");
        this.#note(change, { row: 0, why }, change.ids.length);
        return [];
      }
      if (!this.rules.stamped) change.frame = undefined;
      sortRows(change, this.rules, Infinity,
        (first, last) => encoder.append(change, first, last, Infinity, Infinity),
        (bad) => this.#note(change, bad, 1));
      return groupsFor(encoder.take(), false);
    });
  }

  #note({ ids, verb }: Change, { row, why }: BadRow, rows: number): void {
    const id = ids[row];
    const entity = `entity ${typeof id === "string" ? shown(id) : id}`;
    this.#first ||= `${verb === "frame" ? "the frame" : entity} was left out: ${why}`;
    this.#badRows += rows;
  }
}

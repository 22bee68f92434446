// Gathers changes into the groups of one batch, copying whole columns at a time. A new group starts
// when the verb, the frame or the columns change, which keeps the rows in order.
//
//   const taken = encoder.append(change, 0, rows, maxBytes, maxGroups);
//   if (taken < rows) send(encoder.take());

import type { Init } from "../codec.js";
import { has, MAX_X, MAX_Z, type Numbers, NUMERIC, X, Z } from "../columns.js";
import * as v1 from "../generated/v1.js";
import { encodePolygons, type Outline, outlineBytes, POLYGONS_OVERHEAD } from "../outlines.js";
import { Column, startsOf } from "../typed_arrays.js";
import type { Change } from "./change.js";
import { type Group, groupsFor } from "./groups.js";

// Upper bounds on the tags and lengths that the wire adds.
const GROUP_OVERHEAD = 128;
const FIELD_OVERHEAD = 16;
const STRING_ID_OVERHEAD = 3;
const DATA_LENGTH_BYTES = 3;

const LOW_CORNER = (1 << MAX_X) - (1 << X);

/** Whether the rows of `next` fit in a group that `first` began. */
function continues(first: Change, next: Change): boolean {
  // A lone point joins a group of boxes, or a mixture would take a group for every few rows.
  const highCorner = next.ids.length === 1 ? (next.present & LOW_CORNER) << MAX_X - X : 0;
  const asBox = next.present | highCorner;
  if (first.present !== next.present && first.present !== asBox) return false;
  return first.verb === next.verb && Array.isArray(first.ids) === Array.isArray(next.ids)
    && !first.data === !next.data && !first.priorities === !next.priorities
    && !first.outlines === !next.outlines && !first.dataForAll && !next.dataForAll
    && first.own === next.own && first.teleport === next.teleport
    && first.reportRemoved === next.reportRemoved
    && first.force === next.force && first.to === next.to && first.frame === next.frame
    && (first.fields === next.fields || haveSameNames(first.fields, next.fields));
}

function haveSameNames(some: Change["fields"], others: Change["fields"]): boolean {
  return some?.size === others?.size && [...some?.keys() ?? []].every((name) => others?.has(name));
}

/** What a group takes besides its rows. */
function overheadOf({ to, fields, outlines, dataForAll }: Change): number {
  let bytes = GROUP_OVERHEAD + to.length + (outlines ? POLYGONS_OVERHEAD : 0)
    + (dataForAll?.length ?? 0);
  for (const name of fields?.keys() ?? []) bytes += FIELD_OVERHEAD + Buffer.byteLength(name);
  return bytes;
}

/** What a row of that group takes besides the bytes of its string id, data and outline. */
function fixedBytes(shape: Change): number {
  let bytes = Array.isArray(shape.ids) ? STRING_ID_OVERHEAD : 8;
  for (let bits = shape.present; bits > 0; bits >>= 1) bytes += 8 * (bits & 1);
  bytes += 8 * (shape.fields?.size ?? 0);
  return bytes + (shape.priorities ? 8 : 0) + (shape.data ? DATA_LENGTH_BYTES : 0);
}

export class BatchEncoder {
  /** No less than the groups take on the wire. */
  bytes = 0;
  #groups: Group[] = [];

  // The group that is open: the change that began it, whose values are stale, and its columns.
  #shape?: Change;
  #stringIds: string[] = [];
  #outlines: (Outline | undefined)[] = [];
  readonly #ids = new Column<BigUint64Array>(BigUint64Array);
  readonly #numbers = NUMERIC.map(({ Type }) => new Column(Type));
  readonly #fields = new Map<string, Column<Float64Array>>();
  readonly #data = new Column<Uint8Array>(Uint8Array);
  readonly #dataLengths = new Column<Uint32Array>(Uint32Array);
  readonly #priorities = new Column<BigUint64Array>(BigUint64Array);

  /**
   * Appends the rows from `first` up to `last` that fit within the limits, and says how many. An
   * empty batch takes at least one. There must be one, and all must have passed their checks.
   */
  append(change: Change, first: number, last: number, maxBytes: number, maxGroups: number): number {
    const open = this.#shape;
    const shape = open !== undefined && continues(open, change) ? open : change;
    const fresh = shape !== open;
    if (fresh && this.bytes > 0 && this.#groups.length + 1 >= maxGroups) return 0;

    let bytes = this.bytes + (fresh ? overheadOf(change) : 0);
    const least = this.bytes === 0 ? 1 : 0;
    const fixed = fixedBytes(shape) + (change.ifVolume ? 16 : 0);
    const { ids, data, outlines } = change;
    let rows = 0;
    if (data === undefined && outlines === undefined && !Array.isArray(ids)) {
      rows = Math.min(last - first, Math.max(least, Math.floor((maxBytes - bytes) / fixed)));
      bytes += rows * fixed;
    } else {
      for (let row = first; row < last; row++, rows++) {
        const more = fixed + (Array.isArray(ids) ? Buffer.byteLength(ids[row]) : 0)
          + (data ? data.starts[row + 1] - data.starts[row] : 0)
          + (outlines ? outlineBytes(outlines[row] as Outline | undefined) : 0);
        if (bytes + more > maxBytes && rows >= least) break;
        bytes += more;
      }
    }
    if (rows === 0) return 0;

    if (fresh) this.#endGroup();
    this.#shape = shape;
    this.#copy(shape, change, first, first + rows);
    this.bytes = bytes;
    return rows;
  }

  /** Encoded. */
  groups(): readonly Group[] {
    this.#endGroup();
    return this.#groups;
  }

  /** The same, and leaves the encoder empty. */
  take(): readonly Group[] {
    const groups = this.groups();
    this.#groups = [];
    this.bytes = 0;
    return groups;
  }

  /** The same in a known space, for a message that is encoded at once. It spares a copy. */
  lend(): (Uint8Array | Init<v1.UpdateGroup>)[] {
    const last = this.#shape ? [this.#drainGroup(this.#shape)] : [];
    this.#forgetGroup();
    return [...groupsFor(this.take(), false), ...last];
  }

  #copy(shape: Change, change: Change, first: number, last: number): void {
    const { ids, columns, data } = change;
    if (Array.isArray(ids)) {
      for (let row = first; row < last; row++) this.#stringIds.push(ids[row]);
    } else {
      this.#ids.append(ids, first, last);
    }
    for (let place = 0; shape.present >> place > 0; place++) {
      if (!has(shape.present, place)) continue;
      const source = has(change.present, place) ? place : NUMERIC[place].low ?? place;
      this.#numbers[place].append(columns[source], first, last);
    }
    if (change.ifVolume) {
      const row = this.#numbers[X].length - 1;
      this.#padded(Z, row).push(change.ifVolume[0]);
      if (has(shape.present, MAX_X)) this.#padded(MAX_Z, row).push(change.ifVolume[1]);
    }
    change.fields?.forEach((values, name) => {
      const column = this.#fields.get(name) ?? new Column<Float64Array>(Float64Array);
      this.#fields.set(name, column);
      column.append(values, first, last);
    });
    for (let row = first; change.outlines && row < last; row++) {
      this.#outlines.push(change.outlines[row] as Outline | undefined);
    }
    if (change.priorities) this.#priorities.append(change.priorities, first, last);
    if (change.dataForAll) {
      this.#data.append(change.dataForAll);
      this.#dataLengths.push(change.dataForAll.length);
    }
    if (data === undefined) return;
    this.#data.append(data.bytes, data.starts[first], data.starts[last]);
    for (let row = first; row < last; row++) {
      this.#dataLengths.push(data.starts[row + 1] - data.starts[row]);
    }
  }

  /** Rows with no z share a group with those that have one. A volume refuses them for the NaN. */
  #padded(place: number, rows: number): Column<Numbers> {
    const column = this.#numbers[place];
    while (column.length < rows) column.push(NaN);
    return column;
  }

  #endGroup(): void {
    const shape = this.#shape;
    if (shape === undefined) return;
    const dependsOnSpace = !has(shape.present, Z) && this.#numbers[Z].length > 0;
    if (dependsOnSpace) {
      this.#padded(Z, this.#numbers[X].length);
      this.#padded(MAX_Z, this.#numbers[MAX_X].length);
    }
    const group = this.#drainGroup(shape);
    const encoded = v1.UpdateGroup.encode(group);
    if (dependsOnSpace) {
      const entities = { ...group.put?.entities, z: undefined, maxZ: undefined };
      const elsewhere = v1.UpdateGroup.encode({ ...group, put: { ...group.put, entities } });
      this.#groups.push({ inVolume: encoded, elsewhere });
    } else {
      this.#groups.push(encoded);
    }
    this.#forgetGroup();
  }

  #forgetGroup(): void {
    this.#shape = undefined;
    this.#stringIds = [];
    this.#outlines = [];
    this.#fields.clear();
  }

  #drainGroup(shape: Change): Init<v1.UpdateGroup> {
    const { verb, own, teleport, reportRemoved, force, to, data, frame } = shape;
    const ids = this.#ids.drain();
    const stringIds = this.#stringIds;
    if (verb === "frame") return { frame };
    if (verb === "handover") return { frame, handover: { ids, stringIds, to } };
    const priorities = this.#priorities.drain();
    if (verb === "remove") {
      return { frame, remove: { ids, stringIds, reportRemoved, force, priorities } };
    }
    const lengths = this.#dataLengths.drain();
    if (verb === "send") {
      const [all, starts] = [this.#data.drain(), startsOf(lengths)];
      const each = Array.from(lengths, (_, row) => all.subarray(starts[row], starts[row + 1]));
      return { frame, send: { ids: { ids, stringIds }, data: each, priorities } };
    }
    const entities = {
      ids,
      stringIds,
      ...Object.fromEntries(NUMERIC.map(({ name }, place) => [name, this.#numbers[place].drain()])),
      fields: Array.from(this.#fields, ([name, column]) => ({ name, values: column.drain() })),
      outlines: this.#outlines.some(Boolean) ? encodePolygons(this.#outlines) : undefined,
      data: data && this.#data.drain(),
      dataLengths: lengths.every((length) => length === lengths[0]) ? undefined : lengths,
    };
    return { frame, put: { entities, updateOnly: verb === "move", own, teleport } };
  }
}

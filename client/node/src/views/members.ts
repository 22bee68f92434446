// An entity as a view holds it, and the way from those back to columns.

import { Entities } from "../entities.js";
import type { Id, IdType } from "../ids.js";
import type { Columns } from "../reading/queries.js";
import { Column } from "../typed_arrays.js";

const NO_DATA = new Uint8Array();

/** Made when an entity enters, and changed in place while it moves. */
export class Member {
  readonly id: Id;
  x = NaN;
  y = NaN;
  maxX = NaN;
  maxY = NaN;
  tags = 0n;
  data: Uint8Array = NO_DATA;

  constructor(table: Entities, row: number) {
    this.id = table.ids[row];
    this.moveTo(table, row);
    if (table.tags.length > 0) this.tags = table.tags[row];
    if (table.data.length > 0) {
      this.data = table.data.slice(table.dataStarts[row], table.dataStarts[row + 1]);
    }
  }

  moveTo({ x, y, maxX, maxY }: Entities, row: number): void {
    if (x.length === 0) return;
    this.x = x[row];
    this.y = y[row];
    this.maxX = maxX.length === 0 ? x[row] : maxX[row];
    this.maxY = maxY.length === 0 ? y[row] : maxY[row];
  }

  isAt(other: Member): boolean {
    return Number.isNaN(this.x) || (this.x === other.x && this.y === other.y
      && this.maxX === other.maxX && this.maxY === other.maxY);
  }
}

/** Empty columns are shared, since a table is made for every view in every frame. */
const NO_DOUBLES = new Float64Array();
const NO_TAGS = new BigUint64Array();
const NO_STARTS = new Uint32Array();

export function tableOf(
  members: readonly Member[],
  columns: Columns,
  idType: IdType | undefined,
): Entities {
  const rows = members.length;
  const strings = rows > 0 ? typeof members[0].id === "string" : idType === "string";
  const ids = strings ? members.map(({ id }) => id as string) : new BigUint64Array(rows);
  const boxes = columns.position && members.some((m) => m.maxX !== m.x || m.maxY !== m.y);
  const doubles = (wanted?: boolean): Float64Array => wanted ? new Float64Array(rows) : NO_DOUBLES;
  const [x, y] = [doubles(columns.position), doubles(columns.position)];
  const [maxX, maxY] = [doubles(boxes), doubles(boxes)];
  const tags = columns.tags ? new BigUint64Array(rows) : NO_TAGS;
  const data = columns.data ? new Column<Uint8Array>(Uint8Array) : undefined;
  const dataStarts = data ? new Uint32Array(rows + 1) : NO_STARTS;
  for (let row = 0; row < rows; row++) {
    const member = members[row];
    if (!Array.isArray(ids)) ids[row] = member.id as bigint;
    if (columns.position) {
      x[row] = member.x;
      y[row] = member.y;
    }
    if (boxes) {
      maxX[row] = member.maxX;
      maxY[row] = member.maxY;
    }
    if (columns.tags) tags[row] = member.tags;
    if (data) {
      data.append(member.data);
      dataStarts[row + 1] = data.length;
    }
  }
  return new Entities({
    ids, x, y, maxX, maxY, tags, dataStarts,
    data: data?.take() ?? NO_DATA,
    ttlSeconds: NO_DOUBLES, distance: NO_DOUBLES, dx: NO_DOUBLES, dy: NO_DOUBLES,
  });
}

// What a world answers, put together from the chunks that it came in.
//
//   for (const rows of answers) notify(rows.ids);
//   for (const around of neighborhoods) {
//     for (const other of around) attract(around.subject.id, other.dx, other.dy);
//   }

import {
  type EmptyForm, Entities, joinMeasures, joinTable, Row, Rows, Sequence, valueOrNan,
} from "../entities.js";
import { malformed } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import type { Id } from "../ids.js";
import { concat, startsOf } from "../typed_arrays.js";
import { tickOf } from "../worlds.js";

/** Which state of a world an answer is from. */
export interface Moment {
  /** When it is not the one that you wrote to, what you put is gone. */
  readonly incarnation: bigint;
  /** In a stepped world, the tick that the whole answer is from. */
  readonly tick: number | undefined;
}

/**
 * A chunk of the answer to a batch, and where in the batch its request started.
 * @internal
 */
export interface Placed<Chunk> {
  firstRow: number;
  chunk: Chunk;
}

/** The answers to a batch of queries, in the order asked. */
export class Answers<I extends Id = Id> extends Sequence<Rows<I>> implements Moment {
  readonly incarnation: bigint;
  readonly tick: number | undefined;
  /** The rows of all queries, end to end. Query i has from `starts[i]` up to `starts[i + 1]`. */
  readonly entities: Entities<I>;
  readonly starts: Uint32Array;
  /** Per query, how many entities match. */
  readonly counts: Uint32Array;
  /** The queries around an id that is not in the world, ascending. */
  readonly unknownCenters: Uint32Array;

  /** @internal */
  constructor(
    placed: Placed<v1.QueryResponse>[],
    queries: number,
    countOnly: boolean,
    form: EmptyForm,
  ) {
    super();
    const chunks = placed.map(({ chunk }) => chunk);
    this.incarnation = chunks[0].incarnation;
    this.tick = tickOf(chunks[0]);
    this.counts = joinCounts(placed, queries);
    this.starts = countOnly ? new Uint32Array(queries + 1) : startsOf(this.counts);
    this.entities = new Entities(joinTable(chunks.map((chunk) => chunk.entities), form, chunks));
    this.unknownCenters = joinPositions(placed, (chunk) => chunk.unknownCenters);
    if (this.entities.length !== this.starts[queries]) {
      throw malformed("its counts do not match its rows");
    }
  }

  get length(): number {
    return this.counts.length;
  }

  protected item(query: number): Rows<I> {
    return new Rows(this.entities, this.starts[query], this.starts[query + 1]);
  }
}

/** The entities that match one query. */
export class Answer<I extends Id = Id> extends Entities<I> implements Moment {
  readonly incarnation: bigint;
  readonly tick: number | undefined;
  /** How many match: `length`, except with `countOnly`. */
  readonly count: number;
  /** The query was around an id that is not in the world. */
  readonly unknownCenter: boolean;

  /** @internal */
  constructor(only: Answers<I>) {
    super(only.entities);
    this.incarnation = only.incarnation;
    this.tick = only.tick;
    this.count = only.counts[0];
    this.unknownCenter = only.unknownCenters.length > 0;
  }
}

/** Of the entities asked for by id, those that exist, in the order asked. */
export class Found<I extends Id = Id> extends Entities<I> implements Moment {
  readonly incarnation: bigint;
  readonly tick: number | undefined;
  /** The positions in the request of the others. */
  readonly missing: Uint32Array;

  /** @internal */
  constructor(placed: Placed<v1.GetResponse>[], asked: number, form: EmptyForm) {
    super(joinTable(placed.map(({ chunk }) => chunk.entities), form));
    this.incarnation = placed[0].chunk.incarnation;
    this.tick = tickOf(placed[0].chunk);
    this.missing = joinPositions(placed, (chunk) => chunk.missing);
    if (this.length + this.missing.length !== asked) throw malformed("it is cut short");
  }
}

/** A whole world at one moment, or one chunk of that. */
export class Snapshot<I extends Id = Id> extends Entities<I> implements Moment {
  readonly incarnation: bigint;
  readonly tick: number | undefined;
  /** How many rows the whole scan has. */
  readonly total: number;

  /** @internal */
  constructor(chunks: v1.ScanResponse[], form: EmptyForm) {
    super(joinTable(chunks.map((chunk) => chunk.entities), form));
    this.incarnation = chunks[0].incarnation;
    this.tick = tickOf(chunks[0]);
    this.total = Number(chunks[0].totalEntities);
  }
}

/** The neighbors of every subject, at one moment. */
export class Neighborhoods<I extends Id = Id> extends Sequence<Neighborhood<I>> implements Moment {
  readonly incarnation: bigint;
  readonly tick: number | undefined;
  /** Every subject and every neighbor, once. `subjects` and `neighbors` are rows of this table. */
  readonly entities: Entities<I>;
  readonly subjects: Uint32Array;
  /** Subject i has the values from `starts[i]` up to `starts[i + 1]` of the next five columns. */
  readonly starts: Uint32Array;
  readonly neighbors: Uint32Array;
  readonly distance: Float64Array;
  readonly dx: Float64Array;
  readonly dy: Float64Array;
  /** Empty outside a volume. */
  readonly dz: Float64Array;

  /** @internal */
  constructor(chunks: v1.NeighborsResponse[], form: EmptyForm) {
    super();
    const join = (name: "subjects" | "counts" | "neighbors"): Uint32Array =>
      concat<Uint32Array>(Uint32Array, chunks.map((chunk) => chunk[name]));
    this.incarnation = chunks[0].incarnation;
    this.tick = tickOf(chunks[0]);
    this.entities = wholeTable(chunks, form);
    this.subjects = join("subjects");
    this.starts = startsOf(join("counts"));
    this.neighbors = join("neighbors");
    const { distance, dx, dy, dz } = joinMeasures(chunks, this.neighbors.length);
    this.distance = distance;
    this.dx = dx;
    this.dy = dy;
    this.dz = dz;
    if (this.length !== Number(chunks[0].totalSubjects)
      || this.starts[this.length] !== this.neighbors.length) {
      throw malformed("it is cut short");
    }
  }

  get length(): number {
    return this.subjects.length;
  }

  protected item(subject: number): Neighborhood<I> {
    return new Neighborhood(this, subject);
  }
}

/** An entity as seen from a subject. Distance and offset are NaN unless they were asked for. */
export interface Neighbor<I extends Id = Id> {
  readonly entity: Row<I>;
  readonly distance: number;
  readonly dx: number;
  readonly dy: number;
  /** Only in a volume. */
  readonly dz: number;
}

/** One subject and its neighbors. */
export class Neighborhood<I extends Id = Id> extends Sequence<Neighbor<I>> {
  readonly subject: Row<I>;
  readonly #all: Neighborhoods<I>;
  readonly #index: number;

  /** @internal */
  constructor(all: Neighborhoods<I>, index: number) {
    super();
    this.subject = new Row(all.entities, all.subjects[index]);
    this.#all = all;
    this.#index = index;
  }

  get length(): number {
    return this.#all.starts[this.#index + 1] - this.#all.starts[this.#index];
  }

  protected item(index: number): Neighbor<I> {
    const all = this.#all;
    const pair = all.starts[this.#index] + index;
    return {
      entity: new Row(all.entities, all.neighbors[pair]),
      distance: valueOrNan(all.distance, pair),
      dx: valueOrNan(all.dx, pair),
      dy: valueOrNan(all.dy, pair),
      dz: valueOrNan(all.dz, pair),
    };
  }
}

/** One subject, and what its neighbors add up to. */
export interface SubjectSums<I extends Id = Id, Name extends string = string> {
  readonly subject: Row<I>;
  readonly count: number;
  readonly sums: Record<Name, number>;
}

/** What the neighbors of every subject add up to, at one moment. */
export class NeighborSums<I extends Id = Id, Name extends string = string>
  extends Sequence<SubjectSums<I, Name>> implements Moment {
  readonly incarnation: bigint;
  readonly tick: number | undefined;
  /** Every subject, once. `subjects` are rows of this table. */
  readonly entities: Entities<I>;
  readonly subjects: Uint32Array;
  /** Per subject, how many neighbors it has. */
  readonly counts: Uint32Array;
  /** By the names that were asked for, a value for each subject. */
  readonly sums: Readonly<Record<Name, Float64Array>>;

  /** @internal */
  constructor(chunks: v1.NeighborsResponse[], names: string[], form: EmptyForm) {
    super();
    this.incarnation = chunks[0].incarnation;
    this.tick = tickOf(chunks[0]);
    this.entities = wholeTable(chunks, form);
    this.subjects = concat<Uint32Array>(Uint32Array, chunks.map(({ subjects }) => subjects));
    this.counts = concat<Uint32Array>(Uint32Array, chunks.map(({ counts }) => counts));
    const columns = names.map((_, place) => concat<Float64Array>(
      Float64Array, chunks.flatMap(({ sums }) => sums.at(place)?.values ?? [])));
    this.sums = Object.fromEntries(
      names.map((name, place) => [name, columns[place]])) as Record<Name, Float64Array>;
    checkWhole(chunks[0].totalSubjects, this.subjects, this.counts, ...columns);
  }

  get length(): number {
    return this.subjects.length;
  }

  protected item(index: number): SubjectSums<I, Name> {
    const sums = Object.entries<Float64Array>(this.sums).map(([name, all]) => [name, all[index]]);
    return {
      subject: new Row(this.entities, this.subjects[index]),
      count: this.counts[index],
      sums: Object.fromEntries(sums) as Record<Name, number>,
    };
  }
}

/** Every pair of entities that touch, once and with the lower id first, at one moment. */
export class Overlaps<I extends Id = Id> extends Sequence<[Row<I>, Row<I>]> implements Moment {
  readonly incarnation: bigint;
  readonly tick: number | undefined;
  /** Every entity that is in a pair, once. */
  readonly entities: Entities<I>;
  /** Per pair, the row of `entities` with the lower id. */
  readonly lower: Uint32Array;
  readonly higher: Uint32Array;

  /** @internal */
  constructor(chunks: v1.OverlapsResponse[], form: EmptyForm) {
    super();
    this.incarnation = chunks[0].incarnation;
    this.tick = tickOf(chunks[0]);
    this.entities = wholeTable(chunks, form);
    this.lower = concat<Uint32Array>(Uint32Array, chunks.map(({ lower }) => lower));
    this.higher = concat<Uint32Array>(Uint32Array, chunks.map(({ higher }) => higher));
    checkWhole(chunks[0].totalPairs, this.lower, this.higher);
  }

  get length(): number {
    return this.lower.length;
  }

  protected item(pair: number): [Row<I>, Row<I>] {
    return [new Row(this.entities, this.lower[pair]), new Row(this.entities, this.higher[pair])];
  }
}

function wholeTable<I extends Id>(
  chunks: (v1.NeighborsResponse | v1.OverlapsResponse)[],
  form: EmptyForm,
): Entities<I> {
  const table = new Entities<I>(joinTable(chunks.map((chunk) => chunk.entities), form));
  checkWhole(chunks[0].totalEntities, table);
  return table;
}

function checkWhole(total: bigint, ...columns: { length: number }[]): void {
  if (columns.some(({ length }) => length !== Number(total))) throw malformed("it is cut short");
}

function joinCounts(placed: Placed<v1.QueryResponse>[], queries: number): Uint32Array {
  const counts = new Uint32Array(queries);
  let finished = 0;
  for (const { firstRow, chunk } of placed) {
    if (chunk.counts.length === 0) continue;
    if (firstRow + chunk.firstQuery !== finished) throw malformed("its chunks are out of order");
    for (const count of chunk.counts) counts[finished++] += count;
    if (chunk.continues) finished--;
  }
  if (finished !== queries) throw malformed("it is cut short");
  return counts;
}

function joinPositions<Chunk>(
  placed: Placed<Chunk>[],
  positionsOf: (chunk: Chunk) => Uint32Array,
): Uint32Array {
  return concat<Uint32Array>(Uint32Array, placed.map(
    ({ firstRow, chunk }) => positionsOf(chunk).map((position) => firstRow + position)));
}

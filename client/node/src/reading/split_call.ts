// Asks batches in as few requests as the server's limits allow, and sees that one state of the
// world answers them all.

import type { Connection } from "../connection/connection.js";
import { roomForRows, type ServerLimits } from "../connection/options.js";
import type { Patience } from "../connection/waiting.js";
import { asNearfieldError, malformed, NearfieldError } from "../errors.js";
import * as v1 from "../generated/v1.js";
import type { Placed } from "./answers.js";
import type { Parts, When } from "./requests.js";

const MAX_READS = 1000;
// Upper bounds on what the wire adds to a read, and on its After.
const READ_BYTES = 8;
const AFTER_BYTES = 96;

type Kind = "query" | "get";
type Chunk<K extends Kind> = NonNullable<v1.ReadChunk[K]>;

interface Place {
  readonly batch: number;
  readonly row: number;
}

/** What one request asks: a read for each batch from some place on. */
interface Plan {
  readonly reads: Uint8Array[];
  readonly next: Place;
}

function interrupted(by: string): NearfieldError {
  return new NearfieldError("ABORTED", `${by} while the batch was being answered; retry`);
}

/** It ends before batch number `end`. */
function plan(
  batches: readonly Parts[],
  from: Place,
  end: number,
  when: When,
  limits: ServerLimits,
): Plan {
  const reads: Uint8Array[] = [];
  let room = roomForRows(limits) - (when.after ? AFTER_BYTES : 0);
  let queries = limits.maxQueries;
  let { batch, row } = from;
  for (; batch < end && reads.length < MAX_READS; batch++, row = 0) {
    const parts = batches[batch];
    const most = Math.min(queries, parts.fit(row, room));
    if (most < 1 && reads.length > 0) break;
    const rows = Math.min(Math.max(1, most), parts.rows - row);
    const read = v1.Read.encode(parts.part(row, row + rows, when));
    reads.push(read);
    room -= read.length + READ_BYTES;
    queries -= rows;
    row += rows;
    if (row < parts.rows) break;
  }
  return { reads, next: { batch, row } };
}

/** The chunks of each batch's answer. */
export async function askInParts<K extends Kind>(
  connection: Connection,
  world: string,
  kind: K,
  batches: readonly Parts[],
  when: When,
  patience: Patience,
): Promise<Placed<Chunk<K>>[][]> {
  const placed = batches.map((): Placed<Chunk<K>>[] => []);
  const present = placed.find((_, at) => !batches[at].ofThePast);
  for (let from: Place = { batch: 0, row: 0 }; from.batch < batches.length;) {
    const first = placed[0].at(0)?.chunk;
    // The present is all read from the tick of its first answer, but the past needs none. So that
    // OUT_OF_RANGE has one meaning, the two then go in different requests.
    const tick = when.tick?.exactly === undefined ? present?.at(0)?.chunk.tick : undefined;
    const { ofThePast } = batches[from.batch];
    let end = tick === undefined ? batches.length : from.batch;
    while (end < batches.length && batches[end].ofThePast === ofThePast) end++;
    const pinned = tick === undefined || ofThePast ? when : { ...when, tick: { exactly: tick } };
    const { reads, next } = plan(batches, from, end, pinned, connection.limits);
    let answers;
    try {
      answers = await connection.read(world, reads, patience);
    } catch (thrown) {
      const error = asNearfieldError(thrown);
      if (error.code === "RESOURCE_EXHAUSTED") {
        const { batch, row } = plan(batches, from, end, pinned, connection.limits).next;
        if ((batch - next.batch || row - next.row) < 0) continue;
      }
      if (first === undefined) throw error;
      const { code, message } = error;
      if (code === "OUT_OF_RANGE" && pinned !== when) throw interrupted("a tick was published");
      if (code !== "OUT_OF_RANGE" && code !== "INVALID_ARGUMENT") throw error;
      const batch = batches.length > 1 ? `batch ${from.batch}` : "the batch";
      throw new NearfieldError(code, `${message} (counting from row ${from.row} of ${batch})`);
    }
    for (let read = 0; read < answers.length; read++) {
      for (const { [kind]: chunk } of answers[read]) {
        if (chunk === undefined) throw malformed("it is of another kind");
        if (first !== undefined && first.incarnation !== chunk.incarnation) {
          throw interrupted("the world was cleared");
        }
        placed[from.batch + read].push({ firstRow: read === 0 ? from.row : 0, chunk });
      }
    }
    from = next;
  }
  return placed;
}

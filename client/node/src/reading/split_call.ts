// Asks a batch in parts that fit the server's limits, and sees that one state of the world answers
// them all.

import type { Method } from "../connection/channel.js";
import type { Connection } from "../connection/connection.js";
import { type CallOptions, callOptionsOf, roomForRows } from "../connection/options.js";
import { asNearfieldError, invalid, NearfieldError } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import type { Placed } from "./answers.js";
import type { Parts } from "./requests.js";

type Request = v1.QueryRequest | v1.GetRequest;
type Response = v1.QueryResponse | v1.GetResponse;

function interrupted(by: string): NearfieldError {
  return new NearfieldError("ABORTED", `${by} while the batch was being answered; retry`);
}

export async function askInParts<Asked extends Request, Chunk extends Response>(
  connection: Connection,
  method: Method<Asked, Chunk>,
  parts: Parts<Asked>,
  options: CallOptions,
): Promise<Placed<Chunk>[]> {
  const patience = connection.patience(callOptionsOf(options));
  const placed: Placed<Chunk>[] = [];
  const { limits } = connection;
  const mostRows = (first: number): number =>
    Math.max(1, Math.min(limits.maxQueries, parts.fit(first, roomForRows(limits))));
  for (let firstRow = 0; firstRow < parts.rows || placed.length === 0;) {
    const rows = Math.min(mostRows(firstRow), parts.rows - firstRow);
    const request = parts.part(firstRow, firstRow + rows);
    const first = placed.at(0)?.chunk;
    const pinned = first?.tick === undefined ? {} : { tick: { exactly: first.tick } };
    let chunks;
    try {
      chunks = await connection.ask(method, { ...request, ...pinned }, patience);
    } catch (thrown) {
      const error = asNearfieldError(thrown);
      if (error.code === "RESOURCE_EXHAUSTED" && rows > mostRows(firstRow)) continue;
      if (firstRow === 0) throw error;
      if (error.code === "OUT_OF_RANGE" && (request as Request).tick?.exactly === undefined) {
        throw interrupted("a tick was published");
      }
      if (error.code !== "INVALID_ARGUMENT") throw error;
      throw invalid(`${error.message} (counting from row ${firstRow} of the batch)`);
    }
    if (first !== undefined && first.incarnation !== chunks[0].incarnation) {
      throw interrupted("the world was cleared");
    }
    for (const chunk of chunks) placed.push({ firstRow, chunk });
    firstRow += rows;
  }
  return placed;
}

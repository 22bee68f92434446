// The calls that a Writer and a Batch have in common.

import type { Position, Space } from "../geometry.js";
import { type Id, type IdInput, type IdsInput, toIds } from "../ids.js";
import { isList, toFrame } from "../values.js";
import { type Change, oneId, oneRow, placement, removal, sending, startOf } from "./change.js";
import type { Attributes, Data, EntityColumns, RemoveOptions, SendOptions } from "./updates.js";

/** Changes apply in the order of the calls, which copy their arguments. */
export abstract class Changes<I extends Id, Result> {
  /** Adds or changes an entity, and restarts its time to live. */
  put(id: IdInput<I>, position: Position, attributes?: Attributes): Result;
  /** The same for whole columns, which is the fastest way. */
  put(entities: EntityColumns<I>): Result;
  put(first: unknown, position?: Position, attributes?: Attributes): Result {
    return this.add(placement("put", first, position, attributes, this.space));
  }

  /** Like `put`, but skips an absent id, so that a late move cannot bring back a removed entity. */
  move(id: IdInput<I>, position: Position, attributes?: Attributes): Result;
  /** The same for whole columns, which is the fastest way. */
  move(entities: EntityColumns<I>): Result;
  move(first: unknown, position?: Position, attributes?: Attributes): Result {
    return this.add(placement("move", first, position, attributes, this.space));
  }

  /** Like `move`, but leaves the entity where it is. */
  set(id: IdInput<I>, attributes: Attributes): Result {
    return this.add(oneRow("move", id, undefined, attributes, this.space));
  }

  /** An absent id is no error. */
  remove(id: IdInput<I>, options?: RemoveOptions): Result {
    return this.add(removal(oneId(id), options));
  }

  removeAll(ids: IdsInput<I>, options?: RemoveOptions): Result {
    return this.add(removal(toIds(ids, "ids"), options));
  }

  /**
   * Sends data to whoever owns each entity, who finds it among the `messages` of an outcome. An
   * array of data has one for each id.
   */
  send(ids: IdInput<I> | IdsInput<I>, data: Data | readonly Data[], options?: SendOptions): Result {
    return this.add(sending(isList(ids) ? toIds(ids, "ids") : oneId(ids), data, options));
  }

  /**
   * Stamps all later changes with the game's frame, which counts even if none follow. Only for a
   * world with history that is not stepped.
   */
  setFrame(frame: number): Result {
    return this.add(startOf(toFrame(frame, "the frame")));
  }

  /**
   * That of the world, if it is known.
   * @internal
   */
  protected abstract get space(): Space | undefined;

  /** @internal */
  protected abstract add(change: Change): Result;
}

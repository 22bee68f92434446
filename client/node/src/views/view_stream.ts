// Any number of views of one world, whose contents it keeps and whose events it hands to a loop.

import type { Connection } from "../connection/connection.js";
import type { CallOptions } from "../connection/options.js";
import type { Entities } from "../entities.js";
import { asNearfieldError, invalid, NearfieldError } from "../errors.js";
import type { Id, WorldRules } from "../ids.js";
import { emptyFormOf } from "../reading/requests.js";
import { checkFields, toUint64, type Uint64 } from "../values.js";
import { Writer } from "../writing/writer.js";
import { ViewCopies } from "./view_copies.js";
import { ViewFeed } from "./view_feed.js";
import { encodeOptions, encodeView } from "./view_requests.js";
import type { Round, RoundOptions, View, ViewOptions } from "./views.js";

/**
 * Standing queries, whose changes are pushed in rounds. A caller who stops taking rounds holds
 * bounded memory, and gets what it missed merged. A lost connection is made again, and the next
 * round has the difference. It keeps the process alive until `close`.
 *
 * @example
 * views.put(player, { range: { around: player, radius: 100 } });
 * for await (const round of views) tell(round.events);
 */
export class ViewStream<I extends Id = Id> implements AsyncIterable<Round<I>> {
  readonly #connection: Connection;
  readonly #rules: WorldRules;
  readonly #copies: ViewCopies;
  readonly #feed: ViewFeed;
  readonly #isTriggerZone = (id: bigint): boolean => this.#feed.ledger.isTriggerZone(id);
  #closed = false;

  /** @internal */
  constructor(connection: Connection, rules: WorldRules, given: ViewOptions) {
    connection.checkOpen();
    const options = encodeOptions(given);
    const incarnation = toUint64(given.incarnation ?? 0, "incarnation");
    this.#connection = connection;
    this.#rules = rules;
    this.#copies = new ViewCopies({ ...given.columns }, emptyFormOf(rules, given.columns));
    this.#feed = new ViewFeed(connection, { world: rules.name, incarnation, options },
      () => this.#copies.restart(this.#isTriggerZone));
    connection.dependents.add(this);
  }

  /**
   * Why it has ended for good, once its last round is taken: NOT_FOUND if the world was dropped,
   * or `mustPutAgain` if it was cleared.
   */
  get error(): NearfieldError | undefined {
    return this.#feed.failure;
  }

  /** Why the server is out of reach, while it is. The contents stay as they were meanwhile. */
  get outage(): NearfieldError | undefined {
    return this.#feed.outage;
  }

  /**
   * Adds a view under an id of your choosing, or changes one, which keeps its contents until a
   * round brings the difference. The server's verdict comes in a round's `synced` or `refused`.
   */
  put(id: Uint64, view: View<I>): void {
    if (this.error) throw this.error;
    const key = toViewId(id);
    this.#feed.ledger.put(key, encodeView(key, view, this.#rules));
    this.#feed.sendSoon();
  }

  /** Forgets a view at once: no later round mentions it. An unknown id is no error. */
  drop(id: Uint64): void {
    this.#feed.ledger.drop(toViewId(id));
    this.#copies.drop(toViewId(id));
    this.#feed.sendSoon();
  }

  /**
   * Asks for a round, even an empty one, that includes every update acked so far and every `put`.
   * Returns the number that `Round.request` reaches with it. It never waits.
   */
  requestRound(options: RoundOptions = {}): number {
    if (options instanceof Writer) throw invalid("options is a Writer; give { after: writer }");
    checkFields(options, "the options of requestRound", ["after"]);
    const after = Writer.after(options.after, this.#rules.name);
    if (after) this.#feed.sendNow();
    else this.#feed.sendSoon();
    return this.#feed.rounds.add(this.error ? undefined : after);
  }

  /** What a view holds after the last round taken, in id order. Later rounds do not change it. */
  contents(id: Uint64): Entities<I> {
    return this.#copies.contents(toViewId(id)) as Entities<I>;
  }

  /**
   * The next round, if one has come. Call it until there is none, or rounds will come faster than
   * they are taken. Throws `error` once the stream has ended, unless by `close`.
   */
  poll(): Round<I> | undefined {
    const feed = this.#feed;
    try {
      const wire = feed.take();
      if (wire) return this.#copies.apply(wire, this.#isTriggerZone) as Round<I>;
    } catch (error) {
      feed.stop(asNearfieldError(error));
    }
    if (this.error === undefined || this.#closed) return undefined;
    this.#connection.dependents.delete(this);
    throw this.error;
  }

  /** Like `poll`, but gives no round only after `close`, or a `timeoutMs` given here. */
  async wait(options: CallOptions = {}): Promise<Round<I> | undefined> {
    const patience = this.#connection.patience(options, Infinity);
    while (await this.#feed.changed.until(() => this.#feed.hasNews, patience)) {
      const round = this.poll();
      if (round !== undefined || this.#closed) return round;
    }
    return undefined;
  }

  /** Each round as it comes, until `close`. To leave the loop does not close the stream. */
  async* rounds(options: Pick<CallOptions, "signal"> = {}): AsyncGenerator<Round<I>, void> {
    checkFields(options, "a loop's options", ["signal"]);
    for (let round; (round = await this.wait(options));) yield round;
  }

  [Symbol.asyncIterator](): AsyncGenerator<Round<I>, void> {
    return this.rounds();
  }

  /** Ends the stream at once. */
  close(): void {
    this.#closed = true;
    this.#feed.stop(new NearfieldError("CANCELLED", "the stream of views was closed"));
    this.#connection.dependents.delete(this);
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

function toViewId(id: unknown): bigint {
  return toUint64(id, "a view's id");
}

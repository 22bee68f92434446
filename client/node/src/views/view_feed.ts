// The network side of a ViewStream: it sends what a ViewLedger has due, and keeps the rounds that
// come until they are taken. A lost connection is made again once the ledger has learned all that
// the old stream had to say.

import type { Init } from "../codec.js";
import { Backoff } from "../connection/backoff.js";
import { type Ending, isInterruption, type Stream } from "../connection/channel.js";
import type { Connection } from "../connection/connection.js";
import { Condition } from "../connection/waiting.js";
import { explainUpdateError, NearfieldError } from "../errors.js";
import * as v1 from "../generated/v1.js";
import { namesBytes } from "../reading/requests.js";
import { RoundRequests } from "./round_requests.js";
import { MAX_UNREAD_ROUNDS, ViewLedger } from "./view_ledger.js";
import { WireRound } from "./wire_round.js";

export class ViewFeed {
  readonly ledger: ViewLedger;
  readonly rounds = new RoundRequests(() => this.#onWriterChange());
  readonly changed = new Condition();
  /** Why the server is out of reach, while it is. */
  outage?: NearfieldError;

  readonly #connection: Connection;
  readonly #opening: Init<v1.StreamViewsRequest>;
  readonly #onRestart: () => void;
  readonly #backoff = new Backoff();
  /** Undefined between streams. */
  #stream?: Stream;
  #writing = false;
  #sendScheduled = false;
  #chunks: v1.ViewsResponse[] = [];
  #waiting: WireRound[] = [];
  /** Why the last stream ended, if that is final. */
  #ending?: NearfieldError;
  #retry?: NodeJS.Timeout;
  #retryDue = false;

  /** After `onRestart`, the rounds are those of a new stream. */
  constructor(
    connection: Connection,
    opening: Pick<Init<v1.StreamViewsRequest>, "world" | "incarnation" | "options">,
    onRestart: () => void,
  ) {
    this.ledger = new ViewLedger(
      connection.limits, namesBytes(opening.options?.columns), this.rounds);
    this.#connection = connection;
    this.#opening = {
      ...opening,
      options: { ...opening.options, maxUnreadRounds: MAX_UNREAD_ROUNDS },
    };
    this.#onRestart = onRestart;
    this.#connect();
  }

  /** Why it has ended for good, once no round is left to take. */
  get failure(): NearfieldError | undefined {
    return this.#waiting.length === 0 ? this.#ending : undefined;
  }

  get hasNews(): boolean {
    return this.#waiting.length > 0 || this.#ending !== undefined;
  }

  /** Sends once the caller has let the event loop run, so that a frame's changes go together. */
  sendSoon(): void {
    if (this.#sendScheduled) return;
    this.#sendScheduled = true;
    setImmediate(() => {
      this.#sendScheduled = false;
      this.#restartIfDue();
      this.#send();
    });
  }

  /** Sends before the event loop runs, so that a request leaves together with a writer's batch. */
  sendNow(): void {
    queueMicrotask(() => this.#send());
  }

  take(): WireRound | undefined {
    const round = this.#waiting.shift();
    if (round === undefined) return undefined;
    this.ledger.settle(round);
    this.sendSoon();
    return round;
  }

  /** Ends it for good, at once. */
  stop(why: NearfieldError): void {
    this.#waiting = [];
    this.#ending ??= why;
    this.outage = undefined;
    this.rounds.abandon();
    clearTimeout(this.#retry);
    this.#stream?.cancel(why);
    this.changed.notify();
  }

  #connect(): void {
    this.#stream = this.#connection.open(v1.NearfieldService.StreamViews, this.#opening.world, {
      onMessage: (chunk) => this.#onChunk(chunk),
      onEnd: (ending) => this.#onEnd(ending),
    });
    this.#writing = false;
    this.#send(this.#opening);
  }

  #send(opening?: Init<v1.StreamViewsRequest>): void {
    if (this.#stream === undefined || this.#writing) return;
    const request = this.ledger.nextRequest();
    if (request === undefined) return;
    this.#writing = true;
    this.#stream.write(v1.StreamViewsRequest.encode({ ...opening, ...request }), () => {
      this.#writing = false;
      this.outage = undefined;
      this.#send();
    });
  }

  #onWriterChange(): void {
    if (this.rounds.spoiled) {
      const why = "the writer that a round waited for has broken, or has had to send again";
      this.#stream?.cancel(new NearfieldError("UNAVAILABLE", why));
    } else if (this.rounds.due) {
      this.sendSoon();
    }
  }

  #onChunk(chunk: v1.ViewsResponse): void {
    this.outage = undefined;
    this.#backoff.reset();
    this.#opening.incarnation = chunk.incarnation;
    this.#chunks.push(chunk);
    if (!chunk.endsRound) return;
    const round = new WireRound(this.#chunks.splice(0));
    // A new stream knows nothing of the rounds that were asked of the one before.
    round.roundRequest = this.rounds.answer(round.roundRequest);
    this.#waiting.push(round);
    this.changed.notify();
  }

  #onEnd(ending: Ending): void {
    const { error, holder } = ending;
    this.#stream = undefined;
    this.#chunks = [];
    if (this.#ending !== undefined) return;
    const refitted = error?.code === "RESOURCE_EXHAUSTED"
      && this.ledger.refit(this.#connection.limits);
    if (error !== undefined && !refitted && !isInterruption(ending)) {
      this.#ending = explainUpdateError(error);
      this.rounds.abandon();
      this.outage = undefined;
      this.changed.notify();
      return;
    }
    const wait = this.#backoff.nextMs(refitted || holder !== undefined);
    if (wait > 0) {
      this.outage = error ?? new NearfieldError("UNAVAILABLE", "the server ended the stream");
    }
    this.#retry = setTimeout(() => {
      this.#retryDue = true;
      this.#restartIfDue();
    }, wait);
  }

  #restartIfDue(): void {
    if (!this.#retryDue || this.hasNews) return;
    this.#retryDue = false;
    this.#onRestart();
    this.ledger.restart();
    this.#connect();
  }
}

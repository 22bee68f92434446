// Keeps a writer's stream going: opens it, sends what the outbox has, gives the acks to the inbox,
// and after an interruption resumes where the server left off.
//
//   link.outbox.add(change, 0, rows);
//   link.sendSoon();
//   await link.until(() => link.outbox.marks.applied >= last, "applied the changes", patience);

import { Backoff } from "../connection/backoff.js";
import { type Ending, isInterruption, type Stream } from "../connection/channel.js";
import type { Connection } from "../connection/connection.js";
import { Condition, type Patience } from "../connection/waiting.js";
import { explainUpdateError, malformed, NearfieldError } from "../errors.js";
import * as v1 from "../generated/v1.js";
import type { WorldRules } from "../ids.js";
import { decodeInfo, rulesOf } from "../worlds.js";
import { Heartbeat } from "./heartbeat.js";
import { type Ack, Inbox } from "./inbox.js";
import { LateChecks } from "./late_checks.js";
import { Outbox } from "./outbox.js";
import type { WriterSettings } from "./writer_options.js";

export function closedError(): NearfieldError {
  return new NearfieldError("FAILED_PRECONDITION", "the writer is closed");
}

export class WriterLink {
  readonly outbox: Outbox;
  inbox: Inbox;
  /** What the handle did not know is asked for as the stream opens. */
  rules: WorldRules;
  /** A stream is open now. */
  connected = false;
  /** The tick that the name had committed when it was opened, or 0 if that was published. */
  inheritedCommit = 0;
  /** `close` has done its work. */
  closed = false;
  /** It failed with changes that are not stored, and the caller has not been told. */
  untoldLoss = false;
  /** Rows were found bad once the world's settings were known, and the caller has not been told. */
  lateError?: NearfieldError;
  /** Some stream has asked the server to close the writer. */
  closeEverSent = false;
  readonly changed = new Condition();

  readonly #connection: Connection;
  readonly #settings: WriterSettings;
  readonly #onEnded: () => void;
  readonly #backoff = new Backoff();
  readonly #heartbeat: Heartbeat;
  #failure?: NearfieldError;
  #stream?: Stream;
  #askingRules?: Stream;
  #writing = false;
  #sendScheduled = false;
  #retry?: NodeJS.Timeout;
  /** While not connected, why not and since when. */
  #interruption?: { cause: NearfieldError; since: number };
  #closeAfter?: number;
  /** On the present stream. */
  #closeSent = false;

  constructor(
    connection: Connection,
    rules: WorldRules,
    settings: WriterSettings,
    onEnded: () => void,
  ) {
    this.#connection = connection;
    this.rules = rules;
    this.#settings = settings;
    this.#onEnded = onEnded;
    this.outbox = new Outbox(connection.limits, settings, !this.#knowsRules);
    this.inbox = new Inbox(settings.worker ? Infinity : settings.maxOutcomeIds);
    this.#heartbeat = new Heartbeat(settings.leaseSeconds, () => this.send());
    this.#connect();
  }

  /** A stream has opened at some time. */
  get opened(): boolean {
    return this.inbox.generation !== 0n;
  }

  /** It has opened, and is not waiting to learn the world's settings. */
  get ready(): boolean {
    return this.opened && this.#knowsRules;
  }

  get failed(): boolean {
    return this.#failure !== undefined;
  }

  get ended(): boolean {
    return this.closed || this.failed;
  }

  /** Why it has stopped for good, if it has, other than by closing. The caller is then told. */
  tellFailure(): NearfieldError | undefined {
    if (this.untoldLoss) this.#onEnded();
    this.untoldLoss = false;
    return this.#failure;
  }

  /** Sends once the caller has let the event loop run, so that a frame's changes go together. */
  sendSoon(): void {
    if (this.#sendScheduled) return;
    this.#sendScheduled = true;
    setImmediate(() => {
      this.#sendScheduled = false;
      this.send();
    });
  }

  /** Starts the next write, if one is due and none is under way. */
  send(): void {
    if (this.#writing || !this.connected) return;
    const request = this.#nextToSend();
    if (request !== undefined) this.#write(request);
  }

  /** Waits until `reached` holds, or the link ends. `what` is what the server has then done. */
  async until(reached: () => boolean, what: string, patience: Patience): Promise<void> {
    await this.changed.until(() => reached() || this.ended, patience);
    if (reached()) return;
    if (this.ended) throw this.tellFailure() ?? closedError();
    const cause = this.#interruption ? `; ${this.#interruption.cause.message}` : "";
    throw new NearfieldError("DEADLINE_EXCEEDED",
      `the timeout passed before the server at ${this.#connection.address} ${what}${cause}`);
  }

  /** Tells the server that the writer is done, once it has stored every batch up to `last`. */
  close(last: number): void {
    this.#closeAfter = last;
    this.#closeIfAway();
    this.send();
  }

  /** Ends the link, unless it has ended. */
  fail(why: NearfieldError): void {
    if (this.ended) return;
    this.#failure = why;
    this.outbox.abandon();
    // What was applied to a world that has since been dropped or cleared is not missed.
    const { applied, stored } = this.outbox.marks;
    const done = why.code === "NOT_FOUND" || why.mustPutAgain ? applied : stored;
    this.untoldLoss = !this.#settings.worker && done < this.outbox.endBatch();
    this.#stop();
  }

  get #knowsRules(): boolean {
    return this.rules.fields !== undefined;
  }

  #stop(): void {
    this.connected = false;
    clearTimeout(this.#retry);
    this.#heartbeat.stop();
    this.#stream?.cancel(closedError());
    this.#askingRules?.cancel(closedError());
    this.changed.notify();
    // Otherwise it stays with its client, whose close then tells of the loss.
    if (!this.untoldLoss) this.#onEnded();
  }

  #connect(): void {
    // A fresh open numbers its notices from 1 again.
    if (!this.opened) this.inbox = new Inbox(this.inbox.maxOutcomeIds);
    const { name, leaseSeconds, onLapse, heir, worker, incarnation } = this.#settings;
    this.#stream = this.#connection.open(v1.NearfieldService.StreamUpdates, this.rules.name, {
      onMessage: (ack) => this.#onAck(ack),
      onEnd: (ending) => this.#onEnd(ending),
    });
    this.#write(v1.StreamUpdatesRequest.encode({
      world: this.rules.name,
      incarnation: this.opened ? this.inbox.incarnation : incarnation,
      writer: {
        name, leaseSeconds, heir, worker,
        onLapse: onLapse === "handOver" ? "hand_over" : onLapse,
        generation: this.inbox.generation,
        stored: BigInt(this.outbox.storedPieces),
        batchOrders: this.outbox.orders(),
        heartbeatSeconds: this.#heartbeat.promisedSeconds,
      },
      heard: this.inbox.confirm(true),
    }));
  }

  /** If this fails, so does the stream, which opens again or breaks. */
  #askRules(): Stream {
    const world = this.rules.name;
    const call = this.#connection.open(v1.NearfieldService.GetWorld, world, {
      onMessage: ({ info }) => {
        this.rules = rulesOf(decodeInfo(info));
        const checks = new LateChecks(this.rules);
        this.outbox.release(checks);
        this.lateError = checks.error;
        this.changed.notify();
        this.send();
      },
      onEnd: ({ error }) => {
        this.#askingRules = undefined;
        if (!this.#knowsRules) this.#stream?.cancel(error ?? malformed("it is missing"));
      },
    });
    call.write(v1.GetWorldRequest.encode({ world }));
    call.endWrites();
    return call;
  }

  #write(request: Uint8Array): void {
    this.#writing = true;
    this.#heartbeat.noteSent();
    this.#stream?.write(request, () => {
      this.#writing = false;
      this.send();
    });
  }

  #nextToSend(): Uint8Array | undefined {
    const close = !this.#closeSent && this.#readyToClose();
    const closing = this.#closeAfter !== undefined;
    const storeNow = !this.#closeSent && !close && this.outbox.askToStore(closing);
    if (!close && !storeNow && !this.inbox.confirmationDue) {
      const batch = this.#closeSent ? undefined : this.outbox.nextToSend();
      if (batch !== undefined || !this.#heartbeat.takeDue()) return batch;
    }
    if (close) {
      this.#closeSent = this.closeEverSent = true;
      this.inbox.stopHearing();
    }
    return v1.StreamUpdatesRequest.encode({ heard: this.inbox.confirm(), close, storeNow });
  }

  #readyToClose(): boolean {
    return this.opened && this.outbox.marks.stored >= (this.#closeAfter ?? Infinity);
  }

  // Only a worker has a place to give up. Any other writer gains nothing by waiting for a server
  // that it cannot reach, which forgets the name in time.
  #closeIfAway(): void {
    if (this.connected || !this.#readyToClose() || this.#settings.worker) return;
    this.closed = true;
    this.#stop();
  }

  #onAck(ack: Ack): void {
    const fresh = !this.opened;
    this.#heartbeat.noteAnswer();
    if (this.inbox.receive(ack)) this.#onWholeAck(ack, fresh);
    this.send();
  }

  #onWholeAck(ack: Ack, fresh: boolean): void {
    const marks = {
      received: Number(ack.received),
      applied: Number(ack.applied),
      stored: Number(ack.stored),
    };
    const fit = ack.opened ? this.outbox.resume(marks) : this.outbox.acknowledge(marks);
    if (!fit || !this.outbox.keepOrders(marks.applied, ack.batchOrders)) {
      throw malformed("its marks do not fit the batches that were sent");
    }
    if (ack.opened) this.#onOpened(ack.opened, fresh);
    this.#backoff.reset();
    this.changed.notify();
  }

  #onOpened({ committed, openTick }: v1.WriterOpened, fresh: boolean): void {
    if (fresh && committed) this.inheritedCommit = Number(openTick);
    // A server that restarts has lost the commits of the open tick, and this one cannot be resent.
    if (!committed && this.inheritedCommit !== 0 && this.inheritedCommit === Number(openTick)) {
      this.inheritedCommit = 0;
      this.inbox.restoreOutcomes();
    }
    this.connected = true;
    this.#interruption = undefined;
    if (!this.#knowsRules) this.#askingRules ??= this.#askRules();
  }

  #onEnd(ending: Ending): void {
    if (this.ended) return;
    const { error } = ending;
    const refitted = error?.code === "RESOURCE_EXHAUSTED"
      && this.connected && this.outbox.refit(this.#connection.limits);
    if (refitted) this.changed.notify();
    this.connected = false;
    this.inbox.interrupt();
    // A close whose answer was lost shows as a generation that can no longer be resumed.
    this.closed = this.#closeSent ? !error : this.closeEverSent && error?.code === "ABORTED";
    this.#closeSent = false;
    if (this.closed) this.#stop();
    else this.#closeIfAway();
    if (error && !refitted && !isInterruption(ending)) this.fail(explainUpdateError(error));
    this.#reconnect(ending, refitted);
  }

  #reconnect({ error, holder }: Ending, refitted: boolean): void {
    if (this.ended) return;
    const cause = error?.code === "UNAVAILABLE"
      ? error
      : new NearfieldError("UNAVAILABLE",
          `the stream to ${this.#connection.address} ended${error ? `: ${error.message}` : ""}`);
    const since = this.#interruption?.since ?? performance.now();
    this.#interruption = { cause, since };
    const wait = this.#backoff.nextMs(refitted || holder !== undefined);
    if (wait > 0 && performance.now() - since >= this.#settings.reconnectTimeoutMs) {
      this.fail(cause);
    } else {
      this.#retry = setTimeout(() => this.#connect(), wait);
    }
  }
}

// A client's way to its server or cluster. It sends each stream to the right node, and makes a call
// again when it is sure that the last try did nothing.
//
//   const [reply] = await connection.ask(method, { world }, connection.patience(options));
//   const stream = connection.open(method, world, listener);

import type { Metadata } from "@grpc/grpc-js";
import type { Init } from "../codec.js";
import { canceled, invalid, malformed, NearfieldError } from "../errors.js";
import * as v1 from "../generated/v1.js";
import { checkFields, shown, toAmount, toFlag, toUint32 } from "../values.js";
import { Backoff } from "./backoff.js";
import {
  Channel, type ChannelSettings, type Ending, type Listener, type Method, type Stream, timedOut,
} from "./channel.js";
import { headersFor, securityFor } from "./credentials.js";
import type { CallOptions, ClientOptions, ServerLimits } from "./options.js";
import { ReadStreams } from "./read_streams.js";
import { Routes } from "./routes.js";
import { Condition, type Patience } from "./waiting.js";

// About 25 days. Node's timers cannot wait longer, and grpc-js hangs on a deadline far past it.
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

// The usual value is taken until the server says otherwise, unless there is a cap.
const LIMITS = [
  { name: "maxRequestSize", trailer: "nearfield-max-request-size", usual: 16 << 20 },
  { name: "maxQueries", trailer: "nearfield-max-queries", usual: 100_000 },
  { name: "maxGroups", trailer: "nearfield-max-groups", usual: 10_000 },
  { name: "maxViews", trailer: "nearfield-max-views", usual: 100_000 },
] as const;

/** A writer or a stream of views, which ends with its client. */
export interface Dependent {
  close(options: CallOptions): Promise<void> | void;
}

/** What the tries of one call have come to so far. */
class Tries {
  readonly backoff = new Backoff();
  readonly unreachable = new Set<string>();
  redirected = false;
}

export class Connection {
  readonly caps: Partial<ServerLimits> = {};
  /** What requests are split to stay under. A server reports its own with each refusal. */
  readonly limits = {} as Required<ServerLimits>;
  readonly dependents = new Set<Dependent>();
  readonly #routes: Routes;
  readonly #timeoutMs: number;
  readonly #settings: ChannelSettings;
  readonly #headers: Metadata;
  readonly #channels = new Map<string, Channel>();
  readonly #streams = new Set<Stream>();
  readonly #reads = new ReadStreams(
    (world, listener) => this.open(v1.NearfieldService.StreamReads, world, listener));

  #closing = false;

  constructor(addresses: unknown, options: ClientOptions) {
    checkFields(options, "a client's options", ["timeoutMs", "limits", "token", "tls", "direct"]);
    const { limits = {} } = options;
    checkFields(limits, "limits", LIMITS.map(({ name }) => name));
    for (const { name, usual } of LIMITS) {
      this.limits[name] = toUint32(limits[name] ?? usual, name);
      if (limits[name] !== undefined) this.caps[name] = this.limits[name];
    }
    this.#routes = new Routes(addresses);
    this.#timeoutMs = toAmount(options.timeoutMs ?? 60_000, "timeoutMs");
    const direct = toFlag(options.direct ?? this.#routes.addresses.length > 1, "direct");
    this.#settings = {
      security: securityFor(options.tls),
      // A single server is worth waiting for, whereas a node's worlds soon open elsewhere.
      pingIntervalMs: direct ? 6000 : 20_000,
      silenceMs: direct ? 4000 : 20_000,
    };
    this.#headers = headersFor(options.token);
    if (direct) this.#headers.set("nearfield-direct", "1");
  }

  get address(): string {
    return this.#routes.addresses.join(",");
  }

  patience(options: CallOptions, defaultMs = this.#timeoutMs): Patience {
    checkFields(options, "a call's options", ["timeoutMs", "signal"]);
    const { timeoutMs, signal } = options;
    if (signal !== undefined && !(signal instanceof EventTarget)) {
      throw invalid(`signal is ${shown(signal)}, but must be an AbortSignal`);
    }
    const wait = Math.ceil(toAmount(timeoutMs ?? defaultMs, "timeoutMs"));
    return { deadline: wait > LONGEST_TIMEOUT_MS ? Infinity : Date.now() + wait, signal };
  }

  checkOpen(): void {
    if (this.#closing) throw new NearfieldError("FAILED_PRECONDITION", "the client is closed");
  }

  /** One try. If it ends in an interruption, the next goes wherever is then best. */
  open<Request extends object, Response extends object>(
    method: Method<Request, Response>,
    world: string | undefined,
    listener: Listener<Response>,
    deadline = Infinity,
  ): Stream {
    const address = this.#routes.choose(world);
    const channel = this.#channels.get(address) ?? new Channel(address, this.#settings);
    this.#channels.set(address, channel);
    const stream = channel.open(method, this.#headers.clone(), deadline, {
      onMessage: (message) => listener.onMessage(message),
      onEnd: (ending) => {
        this.#streams.delete(stream);
        this.#reroute(world, address, ending);
        this.#learnLimits(ending);
        listener.onEnd(ending);
      },
    });
    this.#streams.add(stream);
    return stream;
  }

  /** All the responses to one request: at least one. */
  async ask<Request extends object, Response extends object>(
    method: Method<Request, Response>,
    request: Init<Request>,
    patience: Patience,
  ): Promise<Response[]> {
    const all = [];
    for await (const response of this.responses(method, request, patience)) all.push(response);
    if (all.length === 0) throw malformed("it is missing");
    return all;
  }

  /** The same at the caller's pace. */
  async* responses<Request extends object, Response extends object>(
    method: Method<Request, Response>,
    request: Init<Request> & { world?: string },
    patience: Patience,
  ): AsyncGenerator<Response> {
    const bytes = method.request.encode(request);
    for (const tries = new Tries(); ;) {
      const address = this.#routes.choose(request.world);
      const ending = yield* this.#try(method, request.world, bytes, patience);
      if (ending.error === undefined) return;
      await this.#awaitNextTry(tries, address, ending, patience);
    }
  }

  /** The chunks that answer each of these encoded reads, which go in one request. */
  async read(world: string, reads: Uint8Array[], patience: Patience): Promise<v1.ReadChunk[][]> {
    const request = v1.StreamReadsRequest.encode({ world, reads });
    let tries: Tries | undefined;
    for (let mayReuse = true; ; mayReuse = false) {
      this.checkOpen();
      if (patience.signal?.aborted) throw canceled(patience.signal);
      const address = this.#routes.choose(world);
      if (Date.now() >= patience.deadline) throw timedOut(address);
      const reply = await this.#reads.ask(
        world, address, request, reads.length, patience, mayReuse);
      if (reply.answers) return reply.answers;
      if (!reply.stale) await this.#awaitNextTry(tries ??= new Tries(), address, reply, patience);
    }
  }

  /** Closes the dependents, even if some fail, and then cancels the calls that are left. */
  async close(options: CallOptions): Promise<void> {
    this.patience(options); // Bad options must close nothing.
    this.#closing = true;
    const closed = await Promise.allSettled(
      [...this.dependents].map(async (dependent) => dependent.close(options)));
    for (const stream of this.#streams) {
      stream.cancel(new NearfieldError("CANCELLED", "the client was closed"));
    }
    for (const channel of this.#channels.values()) channel.close();
    for (const result of closed) if (result.status === "rejected") throw result.reason;
  }

  async* #try<Request extends object, Response extends object>(
    method: Method<Request, Response>,
    world: string | undefined,
    request: Uint8Array,
    { deadline, signal }: Patience,
  ): AsyncGenerator<Response, Ending> {
    this.checkOpen();
    if (signal?.aborted) throw canceled(signal);
    const changed = new Condition();
    const waiting: Response[] = [];
    let ending: Ending | undefined;
    const stream = this.open(method, world, {
      onMessage(message) {
        if (waiting.push(message) > 1) stream.pause();
        changed.notify();
      },
      onEnd(how) {
        ending = how;
        changed.notify();
      },
    }, deadline);
    try {
      stream.write(request);
      stream.endWrites();
      for (let answered = false; ; answered = true) {
        const hasNews = (): boolean => waiting.length > 0 || ending !== undefined;
        await changed.until(hasNews, { deadline: Infinity, signal });
        const response = waiting.shift();
        if (response === undefined) return answered ? { error: ending?.error } : ending ?? {};
        stream.resume();
        yield response;
      }
    } finally {
      if (ending === undefined) stream.cancel(canceled(signal));
    }
  }

  /** After a try that failed. Throws its error unless it is sure to have done nothing. */
  async #awaitNextTry(
    tries: Tries,
    address: string,
    { error = malformed("it is missing"), holder, unsent }: Ending,
    patience: Patience,
  ): Promise<void> {
    const { backoff, unreachable } = tries;
    const redirected = holder !== undefined;
    if (redirected) unreachable.clear();
    else unreachable.add(address);
    if (!redirected && (!unsent || this.#routes.addresses.every((each) => unreachable.has(each)))) {
      // Made in a callback, it would not show who called.
      Error.captureStackTrace(error);
      throw error;
    }
    // A holder that has died is named until its lease ends, so there is no hurry to ask again.
    const wait = tries.redirected || redirected ? backoff.nextMs(redirected) : 0;
    tries.redirected = redirected;
    const deadline = Math.min(patience.deadline, Date.now() + wait);
    await new Condition().until(() => false, { ...patience, deadline });
    if (deadline === patience.deadline) throw timedOut(this.address, error);
  }

  #learnLimits({ trailers }: Ending): void {
    for (const { name, trailer } of LIMITS) {
      const told = Number(trailers?.get(trailer)[0]);
      if (told >= 0) this.limits[name] = Math.min(told, this.caps[name] ?? Infinity);
    }
  }

  #reroute(world: string | undefined, address: string, { error, holder, unsent }: Ending): void {
    if (holder !== undefined && world !== undefined) {
      this.#routes.learn(world, holder);
      return;
    }
    if (error?.code === "NOT_FOUND") this.#routes.forget(world);
    // A node that is frozen shows only as calls that run out of time.
    if (error?.code === "UNAVAILABLE" || error?.code === "DEADLINE_EXCEEDED") {
      this.#routes.avoid(world, address);
    }
    // A node that was not listed may be gone for good, and its channel would go on dialing.
    if (unsent && !this.#routes.addresses.includes(address)) {
      this.#channels.get(address)?.close();
      this.#channels.delete(address);
    }
  }
}

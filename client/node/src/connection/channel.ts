// The way to one server or node. On the wire every kind of call is a stream of messages each way,
// so this one shape serves them all.
//
//   const stream = channel.open(method, headers, deadline, { onMessage, onEnd });
//   stream.write(request);

import * as grpc from "@grpc/grpc-js";
import type { Schema } from "../codec.js";
import { asNearfieldError, codeOf, NearfieldError } from "../errors.js";
import { LONGEST_BACKOFF_MS } from "./backoff.js";
import type { Security } from "./credentials.js";
import { isLoopback } from "./loopback.js";
import { isAddress } from "./routes.js";
import { Sockets } from "./sockets.js";

export interface Method<Request extends object, Response extends object> {
  readonly path: string;
  readonly request: Schema<Request>;
  readonly response: Schema<Response>;
}

/** How a stream ended. */
export interface Ending {
  /** Unless it went well. */
  readonly error?: NearfieldError;
  /** The node did nothing, since this other one holds the world. */
  readonly holder?: string;
  /** The call did nothing, since no connection took it. */
  readonly unsent?: boolean;
  /** It was this side that ended it. */
  readonly canceled?: boolean;
  /** Of a refusal. */
  readonly trailers?: grpc.Metadata;
}

/** It is never called from within a method of its stream. */
export interface Listener<Response> {
  /** What it throws ends the stream. */
  onMessage(message: Response): void;
  /** The last call, after all messages. */
  onEnd(ending: Ending): void;
}

/** All methods do nothing once it has ended. */
export interface Stream {
  write(message: Uint8Array, onWritten?: () => void): void;
  endWrites(): void;
  /** Holds back messages, and so the server. */
  pause(): void;
  resume(): void;
  /** While it is idle, it does not keep the process alive. */
  setIdle(idle: boolean): void;
  cancel(reason: NearfieldError): void;
}

const OPTIONS: grpc.ChannelOptions = {
  "grpc.max_receive_message_length": -1,
  "grpc.use_local_subchannel_pool": 1,
  "grpc.enable_channelz": 0,
  // gRPC's retries do not resume streams, and keep a copy of all that is written.
  "grpc.enable_retries": 0,
  // Or each lookup of a host waits for one of its TXT records too.
  "grpc.service_config_disable_resolution": 1,
  // The default wait grows to two minutes, long after a restarted server is back.
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": LONGEST_BACKOFF_MS,
  "grpc.dns_min_time_between_resolutions_ms": LONGEST_BACKOFF_MS,
  "grpc.keepalive_permit_without_calls": 1,
  // Node's window is 64 KiB and never grows, which costs a large answer a round trip for each.
  "grpc-node.flow_control_window": 4 << 20,
};

// grpc-js tells these cases apart only by their words.
const GIVEN_UP = "Channel closed before call started";
const UNSENT = new RegExp(
  `^(No connection established|Name resolution failed|Stream refused by server|${GIVEN_UP})`);
const CUT = /^(Received RST_STREAM|Write error)/;

export interface ChannelSettings {
  security: Security;
  /** Pings find a server that vanished without closing. It permits one every 5 seconds. */
  pingIntervalMs: number;
  /** How long the server may take to accept a connection, or to answer a ping. */
  silenceMs: number;
}

export class Channel {
  readonly #address: string;
  readonly #settings: ChannelSettings;
  readonly #sockets = new Sockets();
  #client?: grpc.Client;

  constructor(address: string, settings: ChannelSettings) {
    this.#address = address;
    this.#settings = settings;
  }

  open<Response extends object>(
    method: { path: string; response: Schema<Response> },
    headers: grpc.Metadata,
    deadline: number,
    listener: Listener<Response>,
  ): Stream {
    const call = (this.#client ??= this.#makeClient()).makeBidiStreamRequest(
      method.path, asBuffer, (bytes) => bytes, headers, { deadline });
    let ended = false;
    let idle = true;
    const setIdle = (now: boolean): void => {
      if (!ended && now !== idle) this.#sockets.count(!now);
      idle = now;
    };
    setIdle(false);
    const finish = (ending: Ending): void => {
      if (ended) return;
      setIdle(true);
      ended = true;
      queueMicrotask(() => listener.onEnd(ending));
    };
    const cancel = (error: NearfieldError): void => {
      if (!ended) call.cancel();
      finish({ error, canceled: true });
    };

    call.on("data", (bytes: Buffer) => {
      try {
        if (!ended) listener.onMessage(this.#decode(method.response, bytes));
      } catch (error) {
        cancel(asNearfieldError(error));
      }
    });
    // The status can overtake messages that are held back, and "end" cannot.
    let status: grpc.StatusObject | undefined;
    const settle = (): void => {
      if (status !== undefined && call.readableEnded) finish(this.#explain(status, deadline));
    };
    call.on("error", () => undefined).on("end", settle).on("status", (got: grpc.StatusObject) => {
      status = got;
      settle();
    });

    return {
      write: (message, onWritten) => ended || call.write(message, () => ended || onWritten?.()),
      endWrites: () => ended || call.end(),
      pause: () => call.pause(),
      resume: () => call.resume(),
      setIdle,
      cancel,
    };
  }

  /** Streams that have begun go on. A later `open` connects anew. */
  close(): void {
    const client = this.#client;
    this.#client = undefined;
    client?.close();
  }

  #makeClient(): grpc.Client {
    const { security, pingIntervalMs, silenceMs } = this.#settings;
    const [credentials, names] = security(this.#address);
    const client = new grpc.Client(`dns:${this.#address}`, this.#sockets.watch(credentials), {
      ...OPTIONS,
      "grpc.enable_http_proxy": isLoopback(this.#address) ? 0 : 1,
      "grpc.keepalive_time_ms": pingIntervalMs,
      "grpc.keepalive_timeout_ms": silenceMs,
      ...names,
    });
    this.#limitConnecting(client);
    return client;
  }

  // grpc-js itself waits for ever for a server that is frozen.
  #limitConnecting(client: grpc.Client): void {
    const channel = client.getChannel();
    const state = channel.getConnectivityState(false);
    if (state === grpc.connectivityState.SHUTDOWN) return;
    const timer = state === grpc.connectivityState.CONNECTING
      ? setTimeout(() => this.close(), this.#settings.silenceMs).unref()
      : undefined;
    channel.watchConnectivityState(state, Infinity, () => {
      clearTimeout(timer);
      this.#limitConnecting(client);
    });
  }

  #decode<Response extends object>(schema: Schema<Response>, bytes: Buffer): Response {
    try {
      return schema.decode(bytes);
    } catch (cause) {
      const message = `the server at ${this.#address} sent a message that cannot be parsed`;
      throw new NearfieldError("INTERNAL", message, { cause });
    }
  }

  #explain({ code: number, details, metadata }: grpc.StatusObject, deadline: number): Ending {
    if (number === grpc.status.OK) return {};
    const code = codeOf(number);
    // A server cancels a call at its deadline, and when it stops.
    const cut = code === "CANCELLED" || (code === "INTERNAL" && CUT.test(details));
    if (code === "DEADLINE_EXCEEDED" || (cut && Date.now() >= deadline)) {
      return { error: timedOut(this.#address) };
    }
    if (code === "UNIMPLEMENTED" && details === "") {
      const why = "it is an older version, or the call is for a cluster and it is in none";
      return { error: new NearfieldError(code, `${this.#address} has no such call: ${why}`) };
    }
    if (code !== "UNAVAILABLE" && !cut) {
      return { error: new NearfieldError(code, details), trailers: metadata };
    }

    const why = details === GIVEN_UP ? "it accepted no connection in time" : details;
    const holder = metadata.get("nearfield-holder").map(String).find(isAddress);
    return {
      error: new NearfieldError("UNAVAILABLE", `the server at ${this.#address} is unavailable: ${
        why.replace(/\.? Resolution note: $/, "")}`),
      holder,
      unsent: UNSENT.test(details),
    };
  }
}

export function timedOut(address: string, cause?: NearfieldError): NearfieldError {
  const message = `the server at ${address} did not answer within the timeout`;
  return new NearfieldError("DEADLINE_EXCEEDED", cause ? `${message}; ${cause.message}` : message);
}

/** Whether a stream lost its way to the server, rather than being refused. */
export function isInterruption({ error }: Ending): boolean {
  return error === undefined || error.code === "UNAVAILABLE" || error.code === "UNKNOWN";
}

function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

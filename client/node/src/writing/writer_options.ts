// What a writer is opened with.

import { randomBytes } from "node:crypto";
import { checkFields, toAmount, toFlag, toUint64, toWord } from "../values.js";
import { toWriterName } from "./checks.js";

export interface WriterOptions {
  /**
   * 1 to 64 of `A-Za-z0-9._-`, not starting with a dot. Unless given, one is made up. The new
   * writer owns what the name owns, and an older one of that name breaks with ABORTED.
   */
  name?: string;
  /** Takes one of a stepped world's places for workers, until `close` or a lapse of the lease. */
  worker?: boolean;
  /**
   * How long the writer may be closed or cut off, or its event loop stopped, before it lapses. 0
   * means for ever.
   */
  leaseSeconds?: number;
  /** What then becomes of its entities. Unless given, they stay, with no owner. */
  onLapse?: "release" | "remove";

  /** It is full once the server has not yet stored this much. 256 MiB unless given. */
  maxBufferedBytes?: number;
  /**
   * With "wait", the default, a call on a full writer is taken, and returns false to say that the
   * caller should `awaitRoom`; only at twice the limit is it refused. With "refuse" it is at once.
   */
  whenFull?: "wait" | "refuse";
  /** For a worker, in place of those two: bounds the changes of one tick. 256 MiB unless given. */
  maxTickBytes?: number;
  /** Bounds each list of an outcome that is not taken, except a worker's. 100,000 unless given. */
  maxOutcomeIds?: number;
  /** The writer breaks with `mustPutAgain` if the world has another incarnation. */
  incarnation?: bigint;
  /** After this long with no connection it breaks with UNAVAILABLE. Unless given, never. */
  reconnectTimeoutMs?: number;
}

/** @internal */
export type WriterSettings = Readonly<Required<WriterOptions>>;

/** @internal */
export function settingsOf(options: WriterOptions): WriterSettings {
  checkFields(options, "a writer's options", [
    "name", "worker", "leaseSeconds", "onLapse", "maxBufferedBytes", "whenFull", "maxTickBytes",
    "maxOutcomeIds", "incarnation", "reconnectTimeoutMs",
  ]);
  const name = options.name ?? "";
  return {
    name: name === "" ? `writer-${randomBytes(8).toString("hex")}` : toWriterName(name),
    worker: toFlag(options.worker, "worker"),
    leaseSeconds: toAmount(options.leaseSeconds ?? 0, "leaseSeconds"),
    onLapse: toWord(options.onLapse ?? "release", "onLapse", ["release", "remove"]),
    maxBufferedBytes: toAmount(options.maxBufferedBytes ?? 256 << 20, "maxBufferedBytes"),
    whenFull: toWord(options.whenFull ?? "wait", "whenFull", ["wait", "refuse"]),
    maxTickBytes: toAmount(options.maxTickBytes ?? 256 << 20, "maxTickBytes"),
    maxOutcomeIds: Math.floor(toAmount(options.maxOutcomeIds ?? 100_000, "maxOutcomeIds")),
    incarnation: toUint64(options.incarnation ?? 0, "incarnation"),
    reconnectTimeoutMs: toAmount(options.reconnectTimeoutMs ?? Infinity, "reconnectTimeoutMs"),
  };
}

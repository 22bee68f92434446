// What a writer is opened with.

import { randomBytes } from "node:crypto";
import { invalid } from "../errors.js";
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
  /** What then becomes of its entities. With neither this nor `heir`, they stay, with no owner. */
  onLapse?: "release" | "remove" | "handOver";
  /** The writer that they are handed over to. It need not exist yet. */
  heir?: string;
  /**
   * Makes one batch of all changes up to each `endBatch`, `flush`, `close` or use as `after`, and
   * sends none of them sooner. Otherwise only each call is sure to be whole in a round of views.
   */
  frames?: boolean;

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
    "maxOutcomeIds", "incarnation", "reconnectTimeoutMs", "heir", "frames",
  ]);
  const [name, heir] = [options.name ?? "", options.heir ?? ""];
  const onLapse = toWord(options.onLapse ?? (heir === "" ? "release" : "handOver"), "onLapse",
    ["release", "remove", "handOver"]);
  if (heir === "" && onLapse === "handOver") throw invalid('onLapse is "handOver"; give an heir');
  if (heir !== "" && onLapse !== "handOver") {
    throw invalid(`onLapse is "${onLapse}", which leaves nothing to an heir; give only one`);
  }
  return {
    name: name === "" ? `writer-${randomBytes(8).toString("hex")}` : toWriterName(name),
    worker: toFlag(options.worker, "worker"),
    leaseSeconds: toAmount(options.leaseSeconds ?? 0, "leaseSeconds"),
    onLapse,
    heir: heir === "" ? "" : toWriterName(heir),
    frames: toFlag(options.frames, "frames"),
    maxBufferedBytes: toAmount(options.maxBufferedBytes ?? 256 << 20, "maxBufferedBytes"),
    whenFull: toWord(options.whenFull ?? "wait", "whenFull", ["wait", "refuse"]),
    maxTickBytes: toAmount(options.maxTickBytes ?? 256 << 20, "maxTickBytes"),
    maxOutcomeIds: Math.floor(toAmount(options.maxOutcomeIds ?? 100_000, "maxOutcomeIds")),
    incarnation: toUint64(options.incarnation ?? 0, "incarnation"),
    reconnectTimeoutMs: toAmount(options.reconnectTimeoutMs ?? Infinity, "reconnectTimeoutMs"),
  };
}

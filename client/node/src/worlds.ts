// What a world is created with, and how it is described.

import type { Init } from "./codec.js";
import * as v1 from "./generated/v1.js";
import type { Box, Space } from "./geometry.js";
import type { IdType, WorldRules } from "./ids.js";
import { checkFields, toDouble, toFlag, toNames, toText, toUint32, toWord } from "./values.js";

/** The settings never change, and the defaults suit most worlds. */
export interface WorldSettings {
  /** "plane" unless given. */
  space?: Space;
  /** Only a hint, unless the world wraps: positions outside are kept exactly. */
  bounds?: Box;
  /** Joins opposite edges of `bounds`, as on a torus. There can then be no boxes. */
  wrap?: boolean;
  /** The same for some axes only, such as "x" or "xz". */
  wrapAxes?: string;
  /** The names of up to 16 numbers that every entity has. */
  fields?: readonly string[];
  /** The side of a grid cell. 0 lets it follow the density. It changes speed, never an answer. */
  cellSize?: number;
  /** "int" unless given. */
  idType?: IdType;
  /** Drops the world after this long with no stream and no request. 0 means never. */
  idleTimeoutSeconds?: number;
  /** Unless 0, the world is stepped, with this many workers at first. */
  workers?: number;
  /** Unless 0, a tick is published this long after its first commit, without those who are late. */
  tickDeadlineSeconds?: number;
  /** Only its settings are saved: after a restart it is empty, under a new incarnation. */
  ephemeral?: boolean;
  /** Unless 0, it remembers where things were for this long. */
  historySeconds?: number;
}

/** A published tick. */
export interface Tick {
  readonly number: number;
  /** The sum, modulo 2^64, of a hash of each entity's id, position, tags, data and fields. */
  readonly checksum: bigint;
  /** The workers that it was published without, because of the tick deadline, in name order. */
  readonly stragglers: readonly string[];
}

/** How far a stepped world has come. */
export interface Stepping {
  /** The latest tick. The open one is the next. */
  readonly published: Tick;
  /** How many workers it has places for at present. */
  readonly workers: number;
  /** The workers that have not committed the open tick, in name order. */
  readonly waitingFor: readonly string[];
  /** How many more workers must join before the open tick can be published. */
  readonly vacancies: number;
}

/** How much of its past a world has at present. */
export interface HistorySpan {
  readonly oldestFrame: number;
  /** The highest stamp so far, or the latest tick. */
  readonly newestFrame: number;
  /** How far back `ago` can reach. */
  readonly seconds: number;
  /** The frames before this one are taken to be finished. */
  readonly openFrame: number;
  /** How many groups of changes have come for a frame that was taken to be finished. */
  readonly lateGroups: number;
}

/** A writer as its world knows it. */
export interface WriterInfo {
  readonly name: string;
  /** It has a stream open. */
  readonly connected: boolean;
  /** It has a worker's place. */
  readonly worker: boolean;
  /** How many entities it owns. */
  readonly owned: number;
  /** Its last batch that is visible to queries. */
  readonly applied: number;
  readonly leaseSeconds: number;
}

export interface WorldInfo {
  readonly name: string;
  readonly settings: Readonly<WorldSettings & Required<Omit<WorldSettings, "bounds">>>;
  /** Never 0, and different after every create and clear. */
  readonly incarnation: bigint;
  readonly entityCount: number;
  /** The side of a grid cell at present. */
  readonly cellSize: number;
  /** Set in a stepped world. */
  readonly stepping?: Stepping;
  /** Set in a world with history. */
  readonly history?: HistorySpan;
  readonly writerCount: number;
  /** The first 1,000, in name order. `listWorlds` leaves out these, and the names in `stepping`. */
  readonly writers: readonly WriterInfo[];
  /** Why its changes are not being stored at present, or empty. */
  readonly storeError: string;
  /** In a cluster, the address of the node that holds it. Otherwise empty. */
  readonly node: string;
}

/** @internal */
export function toIdType(value: unknown): IdType {
  return toWord<IdType>(value, "idType", ["int", "string"]);
}

/** @internal */
export function toSpace(value: unknown): Space {
  return toWord<Space>(value, "space", ["plane", "volume", "earth"]);
}

function encodeBounds(bounds: Box): v1.Bounds {
  checkFields(bounds, "bounds", ["minX", "minY", "minZ", "maxX", "maxY", "maxZ"]);
  const edge = (name: keyof Box): number => toDouble(bounds[name], `bounds.${name}`);
  return {
    minX: edge("minX"), minY: edge("minY"), maxX: edge("maxX"), maxY: edge("maxY"),
    ...(bounds.minZ ?? bounds.maxZ) !== undefined && { minZ: edge("minZ"), maxZ: edge("maxZ") },
  };
}

function decodeBounds({ minZ, maxZ, ...flat }: v1.Bounds): Box {
  return minZ === undefined ? flat : { ...flat, minZ, maxZ };
}

/** @internal */
export function encodeSettings(settings: WorldSettings): Init<v1.WorldSettings> {
  checkFields(settings, "a world's settings", [
    "space", "bounds", "wrap", "wrapAxes", "fields", "cellSize", "idType", "idleTimeoutSeconds",
    "workers", "tickDeadlineSeconds", "ephemeral", "historySeconds",
  ]);
  return {
    space: toSpace(settings.space ?? "plane"),
    bounds: settings.bounds === undefined ? undefined : encodeBounds(settings.bounds),
    wrap: toFlag(settings.wrap, "wrap"),
    wrapAxes: toText(settings.wrapAxes ?? "", "wrapAxes"),
    fields: toNames(settings.fields ?? [], "fields"),
    cellSize: toDouble(settings.cellSize ?? 0, "cellSize"),
    idType: toIdType(settings.idType ?? "int"),
    idleTimeoutSeconds: toDouble(settings.idleTimeoutSeconds ?? 0, "idleTimeoutSeconds"),
    workers: toUint32(settings.workers ?? 0, "workers"),
    tickDeadlineSeconds: toDouble(settings.tickDeadlineSeconds ?? 0, "tickDeadlineSeconds"),
    ephemeral: toFlag(settings.ephemeral, "ephemeral"),
    historySeconds: toDouble(settings.historySeconds ?? 0, "historySeconds"),
  };
}

/** @internal */
export function decodeTick(tick = v1.Tick.initial()): Tick {
  return { ...tick, number: Number(tick.number) };
}

/** @internal */
export function tickOf(message: { tick?: bigint }): number | undefined {
  return message.tick === undefined ? undefined : Number(message.tick);
}

/** @internal */
export function rulesOf({ name, settings }: WorldInfo): WorldRules {
  const { idType, space, fields, wrap, wrapAxes, workers, historySeconds } = settings;
  const [wraps, stepped] = [wrap || wrapAxes !== "", workers > 0];
  return { name, idType, space, fields, wraps, stepped, stamped: historySeconds > 0 && !stepped };
}

export function decodeInfo(info = v1.WorldInfo.initial()): WorldInfo {
  const { settings = v1.WorldSettings.initial(), stepping, history } = info;
  return {
    ...info,
    settings: {
      ...settings,
      space: settings.space === "unspecified" ? "plane" : settings.space,
      bounds: settings.bounds && decodeBounds(settings.bounds),
      idType: settings.idType === "string" ? "string" : "int",
    },
    entityCount: Number(info.entityCount),
    stepping: stepping && { ...stepping, published: decodeTick(stepping.published) },
    history: history && {
      oldestFrame: Number(history.oldestFrame),
      newestFrame: Number(history.newestFrame),
      seconds: history.seconds,
      openFrame: Number(history.openFrame),
      lateGroups: Number(history.lateGroups),
    },
    writerCount: Number(info.writerCount),
    writers: info.writers.map((writer) => (
      { ...writer, owned: Number(writer.owned), applied: Number(writer.applied) })),
  };
}

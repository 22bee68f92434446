// Keeps one world's description, and a frame of what the camera sees, up to date.

import { joined } from "../geometry/numbers.js";
import { ask, askForBytes, FAILED, failedWith } from "./api.js";
import { wholeOf, withoutOutliers } from "./extent.js";
import { Frame } from "./frame.js";
import { Motion } from "./motion.js";
import { Pause } from "./pause.js";
import { Poller } from "./poller.js";
import { Rate } from "./rate.js";

/** @import { Camera, Region } from "../geometry/camera.js" */
/** @import { Span } from "../geometry/numbers.js" */
/** @import { Range } from "../geometry/range.js" */
/** @import { WorldInfo } from "./api.js" */

/**
 * @typedef {object} Viewer
 * @property {() => {color: string, layer: string, range: Range | null}} settings
 * @property {(info: WorldInfo) => void} started The world is there, for the first time or anew.
 * @property {() => void} fitted
 * @property {() => void} changed
 */

/** Entities to a pixel at which density takes over, and at which it gives way again. */
const [CROWDED, UNCROWDED] = [0.45, 0.35];
const [BUSY_PERIOD, QUIET_PERIOD] = [45, 250];
/** A volume of no more entities than this is measured again after so many milliseconds. */
const [MOST_MEASURED, MEASURE_PERIOD] = [100_000, 5000];

export class Feed {
  /** @type {WorldInfo | null} */
  info = null;
  /** @type {Motion | null} */
  motion = null;
  pause = new Pause();
  /** @type {Span[] | null} By axis, how far entities have reached since the last fit. */
  extent = null;
  /** Whether the world has been there at any time. */
  existed = false;
  /** While this is so, the camera is fitted to the world whenever that starts anew. */
  fitsItself = true;
  /** Whether the camera is where the user or some entities put it, and so worth coming back to. */
  isPlaced = false;
  /** How many frames have brought news. */
  updates = 0;
  tickRate = new Rate();
  #camera;
  #viewer;
  #describer = new Poller((signal) => this.#describe(signal));
  #framer = new Poller((signal) => this.#takeFrame(signal));
  #needsFit = false;
  #showsMost = false;
  #measuredAt = -Infinity;
  /** The parameters of the latest frame, and those of them across which nothing glides. */
  #asked = "";
  #scene = "";
  #changedAt = 0;

  /**
   * @param {string} world
   * @param {Camera} camera
   * @param {Viewer} viewer
   */
  constructor(world, camera, viewer) {
    this.world = world;
    this.#camera = camera;
    this.#viewer = viewer;
  }

  get failure() {
    return this.#describer.failure ?? (this.info && this.#framer.failure);
  }

  get waited() {
    return Math.max(this.#describer.waited, this.#framer.waited);
  }

  /** What a question is to be asked of: the world, or while paused its still. */
  get subject() {
    return { world: this.world, still: this.pause.still?.name };
  }

  stop() {
    this.#describer.stop();
    this.#framer.stop();
  }

  retry() {
    this.#describer.hurry();
    this.#framer.hurry();
  }

  /** Asks for a frame at once, if the camera or the settings call for another than the latest. */
  refresh() {
    if (!this.info || this.failure) return;
    const isDue = this.pause.needsStill(this.#viewer.settings().range);
    if (isDue || this.#question().key !== this.#asked) this.#framer.hurry();
  }

  /** Fits the camera to the world. If there are far outliers, every other fit leaves them out. */
  fit() {
    this.#needsFit = true;
    this.#framer.hurry();
  }

  /** @param {string | undefined} name Of a still that the map has forgotten. */
  renewStill(name) {
    if (this.pause.isOn && name === this.pause.still?.name) this.pause.start(this.pause.moment);
  }

  /** Starts again with no picture, and a first fit. */
  startOver() {
    this.motion = null;
    this.#showsMost = false;
    this.fit();
  }

  /** @param {AbortSignal} signal */
  async #describe(signal) {
    const info = await ask("world", { world: this.world }, signal).catch((error) => {
      if (failedWith(error, FAILED.noWorld)) {
        this.info = this.motion = null;
        this.#viewer.changed();
      }
      throw error;
    });
    const last = this.info;
    this.info = info;
    const isNew = info.incarnation !== last?.incarnation;
    if (isNew) {
      this.motion = this.extent = null;
      this.#measuredAt = -Infinity;
      this.tickRate = new Rate();
      this.pause.stop();
      this.#viewer.started(info);
      this.#framer.hurry();
    }
    const isFilled = last?.entities === 0 && info.entities > 0 && !this.pause.isOn;
    if (this.fitsItself && (isNew || isFilled)) this.startOver();
    this.existed = true;
    if (info.stepping) this.tickRate.record(info.stepping.tick);
    return 250;
  }

  /** @type {(info: WorldInfo, signal: AbortSignal) => Promise<void>} */
  async #fit({ periods, entities }, signal) {
    const { sight } = this.#camera;
    const wraps = periods.slice(0, sight.isVolume ? 3 : 2).every((period) => period > 0);
    const extent = wraps ? null : await ask("extent", this.subject, signal);
    const most = this.#showsMost ? null : withoutOutliers(extent, sight);
    this.#showsMost = most !== null;
    this.extent = most ?? wholeOf(extent, sight);
    this.#measuredAt = performance.now();
    this.isPlaced = wraps || (extent !== null && entities > 0);
    this.#camera.fit(sight.boxOf(this.extent));
    this.#viewer.fitted();
  }

  /** @type {(info: WorldInfo, signal: AbortSignal) => Promise<void>} For the slab's sliders. */
  async #measure({ entities }, signal) {
    const isRecent = performance.now() - this.#measuredAt < MEASURE_PERIOD;
    if (this.extent && (isRecent || entities > MOST_MEASURED)) return;
    const extent = await ask("extent", this.subject, signal);
    const { sight } = this.#camera;
    const spans = withoutOutliers(extent, sight) ?? wholeOf(extent, sight);
    const last = this.extent;
    if (!last) this.extent = spans;
    else if (extent) this.extent = spans.map((span, axis) => joined(span, last[axis]));
    this.#measuredAt = performance.now();
  }

  #question() {
    const { color, layer } = this.#viewer.settings();
    const { sight } = this.#camera;
    const region = this.#camera.region();
    const parameters = { ...this.subject, ...sight.parameters, ...region, color };
    const scene = `${parameters.still} ${sight.axes}`;
    return { region, layer, parameters, scene, key: JSON.stringify([parameters, layer]) };
  }

  /** @type {(region: Region, layer: string) => number} */
  #crowdFor({ box, grid }, layer) {
    if (layer !== "auto") return layer === "density" ? 0 : Number.MAX_SAFE_INTEGER;
    const { scaleX, scale } = this.#camera;
    const pixels = (box[2] - box[0]) / grid[0] * scaleX * (box[3] - box[1]) / grid[1] * scale;
    return pixels * (this.motion?.frame.isDensity ? UNCROWDED : CROWDED);
  }

  /** @param {AbortSignal} signal */
  async #takeFrame(signal) {
    const { info, pause } = this;
    if (!info) return QUIET_PERIOD;
    const { sight } = this.#camera;
    try {
      const { range } = this.#viewer.settings();
      if (pause.needsStill(range)) {
        const seen = { world: this.world, ...sight.parameters, box: this.#camera.region().box };
        await pause.takeStill(seen, range, sight, info.history, signal);
      }
      if (this.#needsFit) {
        // First, since another fit may be asked for meanwhile.
        this.#needsFit = false;
        await this.#fit(info, signal).catch((error) => {
          this.#needsFit = true;
          throw error;
        });
      }
      if (sight.isVolume) await this.#measure(info, signal);
      await this.#fetchFrame(signal);
    } catch (error) {
      this.#asked = "";
      if (!failedWith(error, FAILED.stillForgotten)) throw error;
      this.renewStill(pause.still?.name);
    }
    return performance.now() - this.#changedAt < 2000 ? BUSY_PERIOD : QUIET_PERIOD;
  }

  /** @param {AbortSignal} signal */
  async #fetchFrame(signal) {
    const { region, layer, parameters, scene, key } = this.#question();
    const last = key === this.#asked ? this.motion?.frame : null;
    if (last && this.pause.isOn) return;

    this.#asked = key;
    const crowd = this.#crowdFor(region, layer);
    const unless = last?.digest;
    const bytes = await askForBytes("frame", { ...parameters, crowd, unless }, signal);
    if (bytes.byteLength === 0 || !this.info || scene !== this.#question().scene) return;
    const now = this.#changedAt = performance.now();
    const before = scene === this.#scene ? this.motion : null;
    this.motion = new Motion(new Frame(bytes, region, parameters.color), before, this.#camera, now);
    this.#scene = scene;
    this.updates++;
    this.#viewer.changed();
  }
}

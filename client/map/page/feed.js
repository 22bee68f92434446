// Keeps one world's description, and a frame of what the camera sees, up to date.

import { ask, askForBytes, Failure } from "./api.js";
import { Frame } from "./frame.js";
import { Motion } from "./motion.js";
import { Poller } from "./poller.js";
import { Rate } from "./rate.js";

/** @import { Box, WorldInfo } from "./api.js" */
/** @import { Camera, Region } from "./camera.js" */
/** @typedef {{color: string, layer: string, paused: boolean}} Settings */

/** Entities to a pixel at which density takes over, and at which it gives way again. */
const [CROWDED, UNCROWDED] = [0.45, 0.35];
const [BUSY_PERIOD, QUIET_PERIOD] = [45, 250];

/** @type {(box: Box) => number} */
const breadthOf = (box) => Math.max(box[2] - box[0], box[3] - box[1]);

export class Feed {
  /** @type {WorldInfo | null} */
  info = null;
  /** @type {Motion | null} */
  motion = null;
  /** How the entities of the latest frame are grouped. */
  color = "";
  /** Whether the world has been there at any time. */
  existed = false;
  /** While this is so, the camera is fitted to the world whenever that starts anew. */
  fitsItself = true;
  /** How many frames have brought news. */
  updates = 0;
  tickRate = new Rate();
  #camera;
  #settings;
  #changed;
  #describer = new Poller((signal) => this.#describe(signal));
  #framer = new Poller((signal) => this.#takeFrame(signal));
  #needsFit = true;
  #showsMost = false;
  /** The parameters of the latest frame. */
  #asked = "";
  #changedAt = 0;

  /**
   * @param {string} world
   * @param {Camera} camera
   * @param {() => Settings} settings
   * @param {() => void} changed
   */
  constructor(world, camera, settings, changed) {
    this.world = world;
    this.#camera = camera;
    this.#settings = settings;
    this.#changed = changed;
  }

  get failure() {
    return this.#describer.failure ?? (this.info && this.#framer.failure);
  }

  get waited() {
    return Math.max(this.#describer.waited, this.#framer.waited);
  }

  stop() {
    this.#describer.stop();
    this.#framer.stop();
  }

  /** Asks for a frame at once, if the camera or the settings call for another than the latest. */
  refresh() {
    if (this.info && !this.failure && this.#question().key !== this.#asked) this.#framer.hurry();
  }

  /** Fits the camera to the world. If there are far outliers, every other fit leaves them out. */
  fit() {
    this.#needsFit = true;
    this.#framer.hurry();
  }

  /** @param {AbortSignal} signal */
  async #describe(signal) {
    const info = await ask("world", { world: this.world }, signal).catch((error) => {
      if (error instanceof Failure && error.status === 404) {
        this.info = this.motion = null;
        this.#changed();
      }
      throw error;
    });
    const last = this.info;
    this.info = info;
    if (info.incarnation !== last?.incarnation) {
      this.#camera.torus = info.wrap ? info.bounds ?? null : null;
      this.motion = null;
      this.tickRate = new Rate();
      this.#changed();
    }
    if (info.incarnation !== last?.incarnation || (last.entities === 0 && info.entities > 0)) {
      this.#needsFit = this.fitsItself;
      this.#showsMost = false;
      this.#framer.hurry();
    }
    this.existed = true;
    if (info.stepping) this.tickRate.record(info.stepping.tick);
    return 250;
  }

  /** @type {(info: WorldInfo, signal: AbortSignal) => Promise<void>} */
  async #fit({ wrap, bounds }, signal) {
    const extent = wrap ? null : await ask("extent", { world: this.world }, signal);
    const hasOutliers = extent !== null && breadthOf(extent.most) > 0
      && breadthOf(extent.all) > 10 * breadthOf(extent.most);
    this.#showsMost = hasOutliers && !this.#showsMost;
    let box = (this.#showsMost ? extent?.most : extent?.all) ?? bounds ?? [-50, -50, 50, 50];
    if (bounds && !this.#showsMost) {
      box = [
        Math.min(box[0], bounds[0]), Math.min(box[1], bounds[1]),
        Math.max(box[2], bounds[2]), Math.max(box[3], bounds[3]),
      ];
    }
    this.#camera.fit(box);
    this.#changed();
  }

  #question() {
    const { color, layer } = this.#settings();
    const region = this.#camera.region();
    return { region, color, layer, key: JSON.stringify([region, color, layer]) };
  }

  /** @type {(region: Region, layer: string) => number} */
  #crowdFor({ box, grid }, layer) {
    if (layer !== "auto") return layer === "density" ? 0 : Number.MAX_SAFE_INTEGER;
    const pixels = (box[2] - box[0]) / grid[0] * this.#camera.scale;
    return pixels ** 2 * (this.motion?.frame.isDensity ? UNCROWDED : CROWDED);
  }

  /** @param {AbortSignal} signal */
  async #takeFrame(signal) {
    if (!this.info) return QUIET_PERIOD;
    if (this.#needsFit) {
      // First, since another fit may be asked for meanwhile.
      this.#needsFit = false;
      await this.#fit(this.info, signal).catch((error) => {
        this.#needsFit = true;
        throw error;
      });
    }
    const { region, color, layer, key } = this.#question();
    const last = key === this.#asked ? this.motion?.frame : null;
    if (last && this.#settings().paused) return BUSY_PERIOD;

    this.#asked = key;
    const crowd = this.#crowdFor(region, layer);
    const unless = last?.digest ?? "";
    const parameters = { world: this.world, ...region, color, crowd, unless };
    const bytes = await askForBytes("frame", parameters, signal).catch((error) => {
      this.#asked = "";
      throw error;
    });
    const now = performance.now();
    if (bytes.byteLength > 0 && this.info) {
      this.motion = new Motion(new Frame(bytes, region), this.motion, this.#camera, now);
      this.color = color;
      this.updates++;
      this.#changedAt = now;
      this.#changed();
    }
    return now - this.#changedAt < 2000 ? BUSY_PERIOD : QUIET_PERIOD;
  }
}

// The canvas: draws the layers in order, and only when something has changed or is moving.

import { clamp } from "./camera.js";
import { DensityLayer } from "./density_layer.js";
import { contextOf } from "./dom.js";
import { EntityLayer } from "./entity_layer.js";
import { drawCoordinates, drawGround } from "./graticule.js";
import { drawLabel, drawRange, drawRing, layOutLabel, overlap } from "./marks.js";
import { Raster } from "./raster.js";

/** @import { Box, Entity, Range } from "./api.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Frame } from "./frame.js" */
/** @import { Pixel } from "./gestures.js" */
/** @import { Legend } from "./legend.js" */
/** @import { Label } from "./marks.js" */
/** @import { Motion } from "./motion.js" */

/**
 * @typedef {object} Contents
 * @property {Motion | null} motion
 * @property {Box | undefined} bounds
 * @property {Range | null} range
 * @property {Pixel | null} pointer
 * @property {{id: string | null, entity: Entity | null, following: boolean}} selection
 */

/** A larger screen is drawn at less than its full sharpness, to keep it smooth. */
const MOST_PIXELS = 5e6;
/** With no more entities in view than this, each is labeled where there is room. */
const MOST_LABELS = 60;

export class Scene {
  entities = new EntityLayer();
  density = new DensityLayer();
  /** @type {Frame | null} The one that is on the screen. */
  frame = null;
  /** How many times it has been drawn. */
  draws = 0;
  #canvas;
  #context;
  #camera;
  #legend;
  #contents;
  #drawn;
  #raster = new Raster(1, 1);
  #scheduled = false;
  #drawnAt = 0;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Camera} camera
   * @param {Legend} legend
   * @param {() => Contents} contents
   * @param {() => void} drawn
   */
  constructor(canvas, camera, legend, contents, drawn) {
    this.#canvas = canvas;
    this.#context = contextOf(canvas, { alpha: false });
    this.#camera = camera;
    this.#legend = legend;
    this.#contents = contents;
    this.#drawn = drawn;
    this.#resize();
    new ResizeObserver(() => {
      this.#resize();
      this.#draw(performance.now());
    }).observe(canvas);
  }

  redraw() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.#draw(performance.now());
    });
  }

  /** @type {(pixel: Pixel, reach: number) => string | null} */
  idAt(pixel, reach) {
    if (!this.frame || this.frame.isDensity) return null;
    const row = this.entities.rowAt(...pixel, reach);
    return row < 0 ? null : this.frame.idAt(row);
  }

  #resize() {
    const camera = this.#camera;
    camera.width = Math.max(this.#canvas.clientWidth, 1);
    camera.height = Math.max(this.#canvas.clientHeight, 1);
    const affordable = Math.sqrt(MOST_PIXELS / camera.width / camera.height);
    const ratio = clamp(Math.min(devicePixelRatio, affordable), 1, 3);
    this.#canvas.width = Math.round(camera.width * ratio);
    this.#canvas.height = Math.round(camera.height * ratio);
    this.#raster = new Raster(this.#canvas.width, this.#canvas.height);
  }

  /** @param {number} now */
  #draw(now) {
    const [camera, context, raster] = [this.#camera, this.#context, this.#raster];
    const { motion, bounds, range, pointer, selection } = this.#contents();
    const frame = this.frame = motion?.frame ?? null;
    const gliding = camera.glide(Math.min(now - this.#drawnAt, 50));
    const selected = frame && selection.id !== null ? frame.rowOf(selection.id) : -1;
    if (selection.following) this.#follow(motion, selected, selection.entity, now);

    drawGround(raster, camera, bounds);
    if (motion && !motion.frame.isDensity) {
      this.entities.draw(raster, camera, motion, this.#legend.colorsOf(motion.frame), now);
    }
    raster.showOn(context);

    const ratio = raster.width / camera.width;
    const [left, top, right, bottom] = camera.window;
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.save();
    context.beginPath();
    context.rect(left, top, right - left, bottom - top);
    context.clip();
    if (frame?.isDensity) this.density.draw(context, camera, frame);
    if (range) drawRange(context, camera, range);
    context.restore();
    if (frame) drawCoordinates(context, camera);
    if (frame && !frame.isDensity) this.#label(frame, pointer);
    this.#markSelection(selected, selection);

    this.draws++;
    this.#drawnAt = now;
    if (gliding || motion?.isUnderWay(now)) this.redraw();
    this.#drawn();
  }

  /** @type {(motion: Motion | null, row: number, entity: Entity | null, now: number) => void} */
  #follow(motion, row, entity, now) {
    if (motion && row >= 0) {
      const { x, y, maxX, maxY, region } = motion.frame;
      const remaining = motion.remaining(now);
      this.#camera.moveTo(
        region.box[0] + (x[row] + (maxX[row] ?? x[row])) / 2 - motion.dx[row] * remaining,
        region.box[1] + (y[row] + (maxY[row] ?? y[row])) / 2 - motion.dy[row] * remaining,
      );
    } else if (entity) {
      const [minX, minY, maxX, maxY] = entity.box;
      this.#camera.moveTo((minX + maxX) / 2, (minY + maxY) / 2);
    }
  }

  /** @type {(frame: Frame, pointer: Pixel | null) => void} */
  #label(frame, pointer) {
    const { entities } = this;
    const rows = entities.drawn.length <= MOST_LABELS ? [...entities.drawn] : [];
    // Rows change order from frame to frame, and of two labels the same one should give way.
    rows.sort((a, b) => frame.keys[a] - frame.keys[b]);
    /** @type {Label[]} */
    const labels = [];
    for (const one of rows) {
      const box = entities.boxOf(one);
      const label = layOutLabel(this.#context, box, entities.radius, frame.idAt(one));
      if (!labels.some((other) => overlap(label, other))) labels.push(label);
    }
    for (const label of labels) drawLabel(this.#context, label, false);

    const row = pointer ? entities.rowAt(...pointer, 6) : -1;
    this.#canvas.classList.toggle("over-entity", row >= 0);
    if (row >= 0) this.#mark(entities.boxOf(row), frame.idAt(row), "#8fa0b6");
  }

  /** @type {(row: number, selection: Contents["selection"]) => void} */
  #markSelection(row, { id, entity }) {
    if (id === null) return;
    if (row >= 0) {
      this.#mark(this.entities.boxOf(row), id, "#ffffff");
    } else if (entity && this.frame?.isDensity) {
      const [minX, minY, maxX, maxY] = entity.box;
      const camera = this.#camera;
      this.#mark([...camera.toScreen(minX, maxY), ...camera.toScreen(maxX, minY)], id, "#ffffff");
    }
  }

  /** @type {(box: Box, id: string, color: string) => void} */
  #mark(box, id, color) {
    const isPoint = box[0] === box[2] && box[1] === box[3];
    drawRing(this.#context, box, isPoint ? this.entities.radius + 4 : 2, color);
    drawLabel(this.#context, layOutLabel(this.#context, box, this.entities.radius + 6, id), true);
  }
}

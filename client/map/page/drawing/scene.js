// The canvas: draws the layers in order, and only when something has changed or is moving.

import { contextOf } from "../controls/dom.js";
import { clamp } from "../geometry/numbers.js";
import { DensityLayer } from "./density_layer.js";
import { EntityLayer } from "./entity_layer.js";
import { drawCoordinates, drawMargins, paintGround } from "./graticule.js";
import { drawLabel, drawLabels, layOutLabel } from "./labels.js";
import { drawPins, drawRange, drawRing } from "./marks.js";
import { Raster } from "./raster.js";

/** @import { Legend } from "../controls/legend.js" */
/** @import { Entity } from "../data/api.js" */
/** @import { Frame } from "../data/frame.js" */
/** @import { Motion } from "../data/motion.js" */
/** @import { Camera } from "../geometry/camera.js" */
/** @import { Pixel, Place } from "../geometry/numbers.js" */
/** @import { Range } from "../geometry/range.js" */

/**
 * @typedef {object} Contents
 * @property {() => Motion | null} motion
 * @property {() => Range | null} range
 * @property {() => Place[]} pins The places of a range that is being drawn.
 * @property {() => Pixel | null} pointer
 * @property {{id: string | null, entity: Entity | null, following: boolean}} selection
 */

/** A larger screen is drawn at less than its full sharpness, to keep it smooth. */
const MOST_PIXELS = 5e6;
const HOVER_REACH = 6;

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
   * @param {Contents} contents
   * @param {() => void} drawn
   */
  constructor(canvas, camera, legend, contents, drawn) {
    this.#canvas = canvas;
    this.#context = contextOf(canvas, { alpha: false });
    this.#camera = camera;
    this.#legend = legend;
    this.#contents = contents;
    this.#drawn = drawn;
    this.measure();
    new ResizeObserver(() => {
      this.measure();
      this.#draw();
    }).observe(canvas);
  }

  redraw() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.#draw();
    });
  }

  /** Ends any smooth move of the camera at its goal, and draws that at once. */
  settle() {
    this.#camera.glide(Infinity);
    this.#draw();
  }

  /** @type {(pixel: Pixel, reach: number) => string | null} */
  idAt(pixel, reach) {
    const row = this.#rowAt(pixel, reach);
    return this.frame && row >= 0 ? this.frame.idAt(row) : null;
  }

  /** Takes in a new size of the canvas. */
  measure() {
    const [camera, canvas] = [this.#camera, this.#canvas];
    camera.width = Math.max(canvas.clientWidth, 1);
    camera.height = Math.max(canvas.clientHeight, 1);
    const affordable = Math.sqrt(MOST_PIXELS / camera.width / camera.height);
    const ratio = clamp(Math.min(devicePixelRatio, affordable), 1, 3);
    const [width, height] = [Math.round(camera.width * ratio), Math.round(camera.height * ratio)];
    if (width === this.#raster.width && height === this.#raster.height) return;
    Object.assign(canvas, { width, height });
    this.#raster = new Raster(width, height);
  }

  /** @type {(pixel: Pixel | null, reach: number) => number} */
  #rowAt(pixel, reach) {
    if (!pixel || !this.frame || this.frame.isDensity) return -1;
    return this.entities.placement.rowAt(...pixel, reach + this.entities.radius);
  }

  #draw() {
    const [camera, context, raster] = [this.#camera, this.#context, this.#raster];
    const { selection } = this.#contents;
    const now = performance.now();
    const motion = this.#contents.motion();
    const frame = this.frame = motion?.frame ?? null;
    const gliding = camera.glide(Math.min(now - this.#drawnAt, 50));
    const selected = frame && selection.id !== null ? frame.rowOf(selection.id) : -1;
    if (selection.following) this.#follow(motion, selected, now);

    const coloring = frame && !frame.isDensity ? this.#legend.coloringOf(frame) : null;
    paintGround(raster, camera);
    if (motion && coloring) this.entities.paint(raster, camera, motion, coloring, now);
    raster.showOn(context);

    const ratio = raster.width / camera.width;
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    if (coloring) this.entities.drawFigures(context, coloring);
    if (frame?.isDensity) this.density.draw(context, camera, frame);
    const range = this.#contents.range();
    if (range) drawRange(context, camera, range);
    drawPins(context, camera, this.#contents.pins());
    const hovered = this.#rowAt(this.#contents.pointer(), HOVER_REACH);
    this.#canvas.classList.toggle("over-entity", hovered >= 0);
    this.#ring(hovered, "#8fa0b6");
    this.#ring(selected, "#ffffff");
    drawMargins(context, camera);
    if (frame) drawCoordinates(context, camera);
    if (frame && coloring) drawLabels(context, frame, this.entities, selected);
    for (const row of [hovered, selected]) this.#name(row);
    if (frame?.isDensity) this.#markInDensity();

    this.draws++;
    this.#drawnAt = now;
    if (gliding || motion?.isUnderWay(now)) this.redraw();
    this.#drawn();
  }

  /** @type {(motion: Motion | null, row: number, now: number) => void} */
  #follow(motion, row, now) {
    const { entity } = this.#contents.selection;
    if (motion && row >= 0) {
      const { x, y, maxX, maxY, region } = motion.frame;
      const remaining = motion.remaining(now);
      this.#camera.centerOn(
        region.box[0] + (x[row] + (maxX[row] ?? x[row])) / 2 - motion.dx[row] * remaining,
        region.box[1] + (y[row] + (maxY[row] ?? y[row])) / 2 - motion.dy[row] * remaining,
      );
    } else if (entity) {
      const [minX, minY, maxX, maxY] = this.#camera.sight.boxOf(entity.spans);
      this.#camera.centerOn((minX + maxX) / 2, (minY + maxY) / 2);
    }
  }

  /** @type {(row: number, color: string) => void} */
  #ring(row, color) {
    const { placement, radius } = this.entities;
    if (row < 0 || !placement.shown.includes(row)) return;
    const box = placement.boxOf(row);
    const half = Math.max(box[2] - box[0], box[3] - box[1]) / 2;
    const isRound = half === 0 || this.frame?.isBall(row);
    const gap = isRound ? Math.max(radius - half, 0) + 4 : 2;
    drawRing(this.#context, placement.figures.get(row) ?? box, gap, isRound ? half : 0, color);
  }

  /** @param {number} row */
  #name(row) {
    const { placement, radius } = this.entities;
    if (!this.frame || row < 0 || !placement.shown.includes(row)) return;
    const [id, figure] = [this.frame.idAt(row), placement.figures.get(row)];
    const label = layOutLabel(this.#context, id, placement.boxOf(row), radius + 6, figure);
    drawLabel(this.#context, label, true);
  }

  #markInDensity() {
    const { entity } = this.#contents.selection;
    if (!entity) return;
    for (const { box } of this.#camera.imagesOf(this.#camera.sight.boxOf(entity.spans))) {
      drawRing(this.#context, box, 5, 0, "#ffffff");
      drawLabel(this.#context, layOutLabel(this.#context, entity.id, box, 7), true);
    }
  }
}

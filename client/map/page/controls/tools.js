// What the pointer and the keyboard do on the map under each tool: pan, pick entities, or draw a
// range. The keyboard's pointer is a crosshair in the middle, under which the arrows move the map.

import { middleOf } from "../geometry/numbers.js";
import { canDraw } from "../geometry/range.js";
import { byId, Choice, setHidden, setText } from "./dom.js";
import { listenToPointers } from "./gestures.js";
import { Sketch } from "./sketch.js";

/** @import { Scene } from "../drawing/scene.js" */
/** @import { Camera } from "../geometry/camera.js" */
/** @import { Pixel, Span } from "../geometry/numbers.js" */
/** @import { Kind, Range } from "../geometry/range.js" */
/** @import { EntityCard } from "./entity_card.js" */

/**
 * @typedef {object} Owner
 * @property {(id: string) => void} select
 * @property {(range: Range) => void} query
 * @property {() => void} moved The user moved the camera.
 * @property {() => Span[] | null | undefined} extent
 * @property {() => string} layer
 */

/** @type {Record<string, [drag: string, first: string, second: string]>} */
const STEPS = {
  box: ["from corner to corner", "one corner", "the opposite corner"],
  circle: ["from the center", "the center", "the edge"],
  segment: ["from start to end", "the start", "the end"],
  cone: ["from the apex, the way it faces", "the apex", "the far end"],
};
const [KEY_STEP, FINE_KEY_STEP] = [100, 10];
/** Enter takes the entity under the crosshair, or else looks further and further. */
const KEY_REACHES = [6, 24, 96, 384, 1536];

export class Tools {
  /** @type {Pixel | null} */
  #pointer = null;
  #isKeyed = false;
  #isDragging = false;
  #clickedDensity = false;
  /** @type {{id: string | null, following: boolean}[]} As it was at each of the last presses. */
  #selections = [];
  #canvas = /** @type {HTMLCanvasElement} */ (byId("map"));
  #choice = new Choice("tool", (event) => this.#chosen(event));
  #camera;
  #scene;
  #card;
  #owner;

  /**
   * @param {Camera} camera
   * @param {Scene} scene
   * @param {EntityCard} card
   * @param {Owner} owner
   */
  constructor(camera, scene, card, owner) {
    this.#camera = camera;
    this.#scene = scene;
    this.#card = card;
    this.#owner = owner;
    this.sketch = new Sketch(camera, () => this.#depth(), (range) => owner.query(range));
    this.#listen();
    this.#canvas.onkeyup = ({ key }) => this.#setKeyed(this.#isKeyed || key === "Tab");
    this.#canvas.onblur = () => this.#setKeyed(false);
    byId("hint-finish").onclick = () => this.#sketching(() => this.sketch.finish());
    byId("hint-cancel").onclick = () => this.#sketching(() => this.sketch.cancel());
    byId("zoom-in").onclick = () => this.#zoom(2);
    byId("zoom-out").onclick = () => this.#zoom(0.5);
  }

  /** Where the mouse or the crosshair is. */
  get pointer() {
    return this.#isKeyed ? this.#camera.middle : this.#pointer;
  }

  /** @returns {Record<string, (event: KeyboardEvent) => void>} */
  get keys() {
    /** @type {(dx: number, dy: number) => (event: KeyboardEvent) => void} */
    const pan = (dx, dy) => ({ shiftKey }) => {
      const step = shiftKey ? FINE_KEY_STEP : KEY_STEP;
      this.#setKeyed(true);
      this.#camera.panSmoothly(dx * step, dy * step);
      this.#moved("pan");
    };
    /** @type {(tool: string) => (event: Event) => void} */
    const choose = (tool) => (event) => this.#choice.choose(tool, event);
    return {
      arrowleft: pan(1, 0),
      arrowright: pan(-1, 0),
      arrowup: pan(0, 1),
      arrowdown: pan(0, -1),
      "+": () => this.#zoom(2),
      "=": () => this.#zoom(2),
      "-": () => this.#zoom(0.5),
      enter: () => this.#enter(),
      backspace: () => this.#sketching(() => this.sketch.places.pop()),
      p: choose("pan"),
      b: choose("box"),
      c: choose("circle"),
      s: choose("segment"),
      v: choose("cone"),
      g: choose("polygon"),
    };
  }

  /** After the world or the view has changed. */
  reset() {
    this.sketch.cancel();
    this.#selections = [];
    this.#clickedDensity = false;
    this.#choice.offer((tool) => canDraw(this.#camera.sight, tool));
  }

  /** @param {boolean} hasRange Then the user knows how to draw one. */
  showHint(hasRange) {
    const { places, canFinish } = this.sketch;
    const isStarted = places.length > 0 && !this.#isDragging;
    this.#clickedDensity &&= this.#scene.frame?.isDensity ?? false;
    let text = this.#kind && (isStarted || !hasRange) ? this.#instruction(this.#kind) : "";
    if (this.#clickedDensity) {
      text = this.#owner.layer() === "density"
        ? "To pick an entity, set Show to auto, and zoom in."
        : "Zoom in to pick an entity.";
    }
    setText(byId("hint-text"), text);
    setHidden(byId("hint"), text === "" || !this.#scene.frame);
    setHidden(byId("hint-finish"), !canFinish);
    setHidden(byId("hint-cancel"), !isStarted);
  }

  get #kind() {
    return this.#choice.value === "pan" ? null : /** @type {Kind} */ (this.#choice.value);
  }

  /** @param {Kind} kind */
  #instruction(kind) {
    const { places, canFinish } = this.sketch;
    if (kind === "polygon") {
      const how = this.#isKeyed ? "Press Enter at each corner" : "Click or tap each corner";
      return canFinish ? `${how}, and the last again to finish.` : `${how}.`;
    }
    if (!this.#isKeyed) return `Drag ${STEPS[kind][0]}.`;
    return `Move with the arrows, and press Enter at ${STEPS[kind][1 + places.length]}.`;
  }

  /** That of the chosen entity, or else the middle of what is shown. */
  #depth() {
    const { isVolume, slab, axes } = this.#camera.sight;
    if (!isVolume) return 0;
    const spans = this.#card.entity?.spans;
    return middleOf(spans?.[axes[2]] ?? slab ?? this.#owner.extent()?.[axes[2]] ?? [0, 0]);
  }

  #listen() {
    listenToPointers(this.#canvas, this.#camera, {
      dragKind: () => this.#kind === "polygon" ? null : this.#kind,
      zoomsOnDoubleClick: () => this.#kind !== "polygon",
      pressed: () => {
        const { id, following } = this.#card;
        this.#selections = [...this.#selections.slice(-1), { id, following }];
        this.#setKeyed(false);
      },
      undo: (presses) => {
        const before = this.#selections.at(-presses);
        if (before?.id === null) this.#card.close();
        else if (before) this.#owner.select(before.id);
        this.#card.following = before?.following ?? false;
      },
      moved: (how) => this.#moved(how),
      hovered: (pixel) => {
        this.#pointer = pixel;
        this.#setKeyed(this.#isKeyed && !pixel);
      },
      clicked: (pixel, reach) => {
        if (this.#kind !== "polygon") return this.#pick(pixel, [reach]);
        this.#sketching(() => this.sketch.add("polygon", pixel, reach));
      },
      dragged: (kind, from, to, isFinal) => this.#sketching(() => {
        if (!this.#isDragging) this.sketch.cancel();
        if (!this.#isDragging) this.sketch.add(kind, from);
        if (isFinal && this.sketch.places.length > 0) this.sketch.add(kind, to);
        [this.#isDragging, this.#pointer] = [!isFinal, isFinal ? null : to];
      }),
      dropped: () => this.#sketching(() => {
        this.sketch.cancel();
        this.#isDragging = false;
      }),
    });
  }

  /** @param {() => void} change */
  #sketching(change) {
    change();
    this.#scene.redraw();
  }

  /** @param {Event} [event] */
  #chosen(event) {
    this.#canvas.dataset.tool = this.#choice.value;
    this.#clickedDensity = false;
    this.#sketching(() => this.sketch.cancel());
    // A button that is pressed by a key gets a click with no count.
    const isByKey = event instanceof UIEvent && event.detail === 0;
    if (isByKey && !this.#pointer) this.#setKeyed(true);
  }

  /** @param {boolean} isKeyed */
  #setKeyed(isKeyed) {
    if (isKeyed) this.#canvas.focus();
    this.#isKeyed = isKeyed;
    this.#canvas.classList.toggle("keyed", isKeyed);
    this.#scene.redraw();
  }

  #enter() {
    this.#setKeyed(true);
    this.#scene.settle();
    const [kind, { middle }] = [this.#kind, this.#camera];
    if (kind) this.#sketching(() => this.sketch.add(kind, middle, 2));
    else this.#pick(middle, KEY_REACHES);
  }

  /** @type {(pixel: Pixel, reaches: number[]) => void} */
  #pick(pixel, reaches) {
    this.#clickedDensity = this.#scene.frame?.isDensity ?? false;
    for (const reach of reaches) {
      const id = this.#scene.idAt(pixel, reach);
      if (id !== null) return this.#owner.select(id);
    }
    if (!this.#card.following && !this.#clickedDensity) this.#card.close();
  }

  /** @param {number} factor */
  #zoom(factor) {
    this.#camera.zoomSmoothly(factor);
    this.#moved("zoom");
  }

  /** @param {"pan" | "zoom"} how */
  #moved(how) {
    if (how === "pan") this.#card.following = false;
    this.#clickedDensity = false;
    this.#owner.moved();
    this.#scene.redraw();
  }
}

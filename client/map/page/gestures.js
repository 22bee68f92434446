// Turns what a mouse, fingers and keys do into moves of the camera, ranges and clicks.

/** @import { Range } from "./api.js" */
/** @import { Camera } from "./camera.js" */
/** @typedef {[left: number, top: number]} Pixel */

/**
 * @typedef {object} Listener
 * @property {() => string} tool What a plain drag does: "pan", "box" or "circle".
 * @property {(how: "pan" | "zoom") => void} moved The camera was moved.
 * @property {(pixel: Pixel | null) => void} hovered
 * @property {(pixel: Pixel, reach: number) => void} clicked
 * @property {(range: Range | null, isFinal: boolean) => void} dragged
 */

/** A press that strays no further than this is a click. */
const CLICK_SLACK = 5;
const KEY_STEP = 100;

/** @type {(camera: Camera, tool: string, from: Pixel, to: Pixel) => Range} */
function rangeOf(camera, tool, from, to) {
  const [x, y] = camera.toWorld(...from);
  const [dx, dy] = [(to[0] - from[0]) / camera.scale, (from[1] - to[1]) / camera.scale];
  const [x0, y0, x1, y1, radius] = [x, y, x + dx, y + dy, Math.hypot(dx, dy)]
    .map((value) => camera.round(value));
  if (tool === "circle") return { circle: [x0, y0, radius] };
  return { box: [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)] };
}

/** @type {(a: Pixel, b: Pixel) => number} */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @type {(canvas: HTMLCanvasElement, camera: Camera, listener: Listener) => void} */
export function listenToPointers(canvas, camera, listener) {
  /** @type {Map<number, Pixel>} Where each pointer that is down last was. */
  const pointers = new Map();
  /** @type {{start: Pixel, tool: string, isClick: boolean}} */
  let press = { start: [0, 0], tool: "pan", isClick: false };
  /** @type {(event: MouseEvent) => Pixel} */
  const pixelOf = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };

  canvas.onpointerdown = (event) => {
    if (event.button > 1) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixelOf(event));
    const isPlain = pointers.size === 1 && event.button === 0;
    const held = (event.shiftKey && "box") || (event.altKey && "circle");
    const tool = isPlain ? held || listener.tool() : "pan";
    press = { start: pixelOf(event), tool, isClick: isPlain };
    listener.dragged(null, false);
  };

  canvas.onpointermove = (event) => {
    const [last, pixel] = [pointers.get(event.pointerId), pixelOf(event)];
    listener.hovered(last || event.pointerType === "touch" ? null : pixel);
    press.isClick &&= distance(press.start, pixel) <= CLICK_SLACK;
    if (!last || press.isClick) return;
    pointers.set(event.pointerId, pixel);
    if (press.tool !== "pan") {
      return listener.dragged(rangeOf(camera, press.tool, press.start, pixel), false);
    }
    camera.pan((pixel[0] - last[0]) / pointers.size, (pixel[1] - last[1]) / pointers.size);
    const other = [...pointers.values()].find((one) => one !== pixel);
    if (other) {
      const factor = Math.max(distance(pixel, other), 1) / Math.max(distance(last, other), 1);
      camera.zoom(factor, (pixel[0] + other[0]) / 2, (pixel[1] + other[1]) / 2);
    }
    listener.moved("pan");
  };

  canvas.onpointerup = (event) => {
    if (!pointers.delete(event.pointerId)) return;
    if (press.isClick) {
      listener.clicked(press.start, event.pointerType === "touch" ? 16 : 6);
    } else if (press.tool !== "pan") {
      listener.dragged(rangeOf(camera, press.tool, press.start, pixelOf(event)), true);
    }
  };

  canvas.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    listener.dragged(null, false);
  };

  canvas.onpointerleave = () => listener.hovered(null);

  canvas.ondblclick = (event) => {
    camera.zoomSmoothly(2, ...pixelOf(event));
    listener.moved("zoom");
  };

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    // A pinch on a touchpad comes as small turns of the wheel with Ctrl held.
    const doublings = -pixels / (event.ctrlKey ? 70 : 240);
    camera.zoomSmoothly(2 ** Math.max(-2, Math.min(doublings, 2)), ...pixelOf(event));
    listener.moved("zoom");
  }, { passive: false });
}

/**
 * @param {Camera} camera
 * @param {Listener} listener
 * @param {Record<string, () => void>} commands By key, besides those that move the camera.
 */
export function listenToKeys(camera, listener, commands) {
  /** @type {(dx: number, dy: number) => () => void} */
  const pan = (dx, dy) => () => {
    camera.panSmoothly(dx * KEY_STEP, dy * KEY_STEP);
    listener.moved("pan");
  };
  /** @type {Record<string, () => void>} */
  const keys = {
    arrowleft: pan(1, 0),
    arrowright: pan(-1, 0),
    arrowup: pan(0, 1),
    arrowdown: pan(0, -1),
    ...commands,
  };
  addEventListener("keydown", (event) => {
    const command = keys[event.key.toLowerCase()];
    const isForControl = event.target instanceof HTMLSelectElement
      || (event.target instanceof HTMLButtonElement && event.key === " ");
    if (!command || isForControl || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    command();
  });
}

// Turns what a mouse and fingers do on the map into clicks, drags and moves of the camera.

/** @import { Camera } from "../geometry/camera.js" */
/** @import { Pixel } from "../geometry/numbers.js" */
/** @import { Kind } from "../geometry/range.js" */

/**
 * @typedef {object} Listener
 * @property {() => Kind | null} dragKind What a plain drag draws. With null it pans.
 * @property {() => boolean} zoomsOnDoubleClick
 * @property {() => void} pressed A gesture begins.
 * @property {(presses: number) => void} undo So many presses were only the start of a zoom.
 * @property {(how: "pan" | "zoom") => void} moved The camera was moved.
 * @property {(pixel: Pixel | null) => void} hovered
 * @property {(pixel: Pixel, reach: number) => void} clicked
 * @property {(kind: Kind, from: Pixel, to: Pixel, isFinal: boolean) => void} dragged
 * @property {() => void} dropped A drag came to nothing.
 */

/** A press that strays no further than this is a click, and finds what is within this reach. */
const [MOUSE, FINGER] = [{ slack: 5, reach: 6 }, { slack: 10, reach: 16 }];

/** @type {(a: Pixel, b: Pixel) => number} */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @type {(canvas: HTMLCanvasElement, camera: Camera, listener: Listener) => void} */
export function listenToPointers(canvas, camera, listener) {
  /** @type {Map<number, Pixel>} Where each pointer that is down last was. */
  const pointers = new Map();
  /** @type {{start: Pixel, kind: Kind | null, isClick: boolean, isPinch: boolean}} */
  let press = { start: [0, 0], kind: null, isClick: false, isPinch: false };
  /** @type {(event: MouseEvent) => Pixel} */
  const pixelOf = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  /** @param {PointerEvent} event */
  const deviceOf = (event) => event.pointerType === "touch" ? FINGER : MOUSE;

  canvas.onpointerdown = (event) => {
    if (event.button > 1) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixelOf(event));
    const isPinch = pointers.size > 1;
    const isPlain = !isPinch && event.button === 0;
    const held = (event.shiftKey && "box") || (event.altKey && "circle");
    if (isPinch && press.kind) listener.dropped();
    if (isPinch) listener.undo(1);
    else listener.pressed();
    const kind = isPlain ? held || listener.dragKind() : null;
    press = { start: pixelOf(event), kind, isClick: isPlain, isPinch };
  };

  canvas.onpointermove = (event) => {
    const [last, pixel] = [pointers.get(event.pointerId), pixelOf(event)];
    listener.hovered(last || event.pointerType === "touch" ? null : pixel);
    press.isClick &&= distance(press.start, pixel) <= deviceOf(event).slack;
    if (!last || press.isClick) return;
    pointers.set(event.pointerId, pixel);
    if (press.kind) return listener.dragged(press.kind, press.start, pixel, false);
    camera.pan((pixel[0] - last[0]) / pointers.size, (pixel[1] - last[1]) / pointers.size);
    const other = [...pointers.values()].find((one) => one !== pixel);
    if (other) {
      const factor = Math.max(distance(pixel, other), 1) / Math.max(distance(last, other), 1);
      camera.zoom(factor, (pixel[0] + other[0]) / 2, (pixel[1] + other[1]) / 2);
    }
    // Fingers never land or lift at quite the same time, so all of a pinch counts as a zoom.
    listener.moved(press.isPinch ? "zoom" : "pan");
  };

  canvas.onpointerup = (event) => {
    if (!pointers.delete(event.pointerId)) return;
    if (press.isClick) listener.clicked(press.start, deviceOf(event).reach);
    else if (press.kind) listener.dragged(press.kind, press.start, pixelOf(event), true);
  };

  canvas.onpointercancel = (event) => {
    if (pointers.delete(event.pointerId) && press.kind) listener.dropped();
  };

  // A finger that rests before it drags would otherwise open the browser's menu.
  canvas.oncontextmenu = (event) => {
    if (pointers.size > 0) event.preventDefault();
  };

  canvas.onpointerleave = () => listener.hovered(null);

  canvas.ondblclick = (event) => {
    if (!listener.zoomsOnDoubleClick()) return;
    listener.undo(2);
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

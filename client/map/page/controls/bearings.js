// What tells the user where they are: the Earth's scale, a volume's axes, and the pointer's place.

import { METRES_IN_DEGREE } from "../geometry/earth.js";
import { roundStep } from "../geometry/numbers.js";
import { AXIS_NAMES } from "../geometry/sight.js";
import { byId, setHidden, setText } from "./dom.js";
import { formatCoordinate, formatDegrees, formatMetres } from "./text.js";

/** @import { Camera } from "../geometry/camera.js" */
/** @import { Pixel } from "../geometry/numbers.js" */

const SHORTEST_BAR = 60;
const WIDE_DEGREES = 10;

/** @type {(camera: Camera, pointer: Pixel | null) => void} */
export function showBearings(camera, pointer) {
  const { sight } = camera;
  const place = pointer ? camera.toWorld(pointer) : [];
  const coordinates = place.map((value, way) => camera.round(sight.wrapped(value, way)));
  setText(byId("pointer"), coordinates.map(formatCoordinate).join(", "));

  const [across, up] = sight.axes.map((axis) => AXIS_NAMES[axis]);
  setText(byId("axes"), sight.isVolume ? `${up} ↑\u2003${across} →` : "");

  setHidden(byId("scale"), !sight.isEarth);
  if (!sight.isEarth) return;
  const metresInPixel = METRES_IN_DEGREE / camera.scale;
  const metres = roundStep(SHORTEST_BAR * metresInPixel);
  // From north to south the scale is true everywhere, but from east to west only near the middle.
  const isWide = camera.height / camera.scale > WIDE_DEGREES;
  const where = isWide ? ` at ${formatDegrees(Math.round(camera.parallel), 1)}` : "";
  setText(byId("scale"), formatMetres(metres) + where);
  byId("scale").style.setProperty("--length", `${metres / metresInPixel}px`);
}

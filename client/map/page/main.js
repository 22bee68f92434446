// Wires the page together, and keeps what it shows in its address, so that a reload or a link comes
// back to the same place.

import { ask } from "./api.js";
import { Camera } from "./camera.js";
import { byId, Choice, setChildren, setText } from "./dom.js";
import { EntityCard } from "./entity_card.js";
import { Feed } from "./feed.js";
import { listenToKeys, listenToPointers } from "./gestures.js";
import { Legend } from "./legend.js";
import { Poller } from "./poller.js";
import { QueryCard } from "./query_card.js";
import { Rate } from "./rate.js";
import { Scene } from "./scene.js";
import { showStatus } from "./status.js";
import { formatCoordinate } from "./text.js";

/** @import { Range, Replies } from "./api.js" */
/** @import { Listener, Pixel } from "./gestures.js" */

/** @type {Replies["setup"]} */
let setup = { server: "", tagNames: [] };
/** @type {string[] | null} */
let worlds = null;
/** @type {Feed | null} */
let feed = null;
/** @type {Range | null} One that is being dragged out. */
let draft = null;
/** @type {Pixel | null} */
let pointer = null;
let paused = false;

const canvas = /** @type {HTMLCanvasElement} */ (byId("map"));
const worldMenu = /** @type {HTMLSelectElement} */ (byId("world"));
const camera = new Camera();
const redraw = () => scene.redraw();
const tool = new Choice("tool", () => canvas.setAttribute("data-tool", tool.value));
const color = new Choice("color", redraw);
const layer = new Choice("layer", redraw);
const settings = () => ({ color: color.value, layer: layer.value, paused });
const legend = new Legend(redraw);
const entityCard = new EntityCard(redraw, () => paused);
const queryCard = new QueryCard(select, () => paused);
const [frameRate, drawRate] = [new Rate(), new Rate()];
let legendColor = "";

const scene = new Scene(canvas, camera, legend, () => {
  if (feed && feed.color !== legendColor) legend.reset();
  legendColor = feed?.color ?? "";
  return {
    motion: feed?.motion ?? null,
    bounds: feed?.info?.bounds,
    range: draft ?? queryCard.range,
    pointer,
    selection: entityCard,
  };
}, () => feed?.refresh());

const lister = new Poller(async (signal) => {
  setup = await ask("setup", {}, signal);
  worlds = await ask("worlds", {}, signal);
  if (!feed && worlds.length > 0) openWorld(worlds[0]);
  showWorlds();
  return 1000;
});

/** Elsewhere a circle in the picture is no circle of the world. */
const hasCircles = () => (feed?.info?.space ?? "plane") === "plane";

function showWorlds() {
  const names = [...worlds ?? []];
  if (feed && !names.includes(feed.world)) names.unshift(feed.world);
  setChildren(worldMenu, names, (name) => new Option(name, name));
  if (feed && worldMenu.value !== feed.world) worldMenu.value = feed.world;
  worldMenu.hidden = names.length === 0;
}

/** @param {string} world */
function openWorld(world) {
  feed?.stop();
  feed = new Feed(world, camera, settings, redraw);
  camera.torus = null;
  paused = false;
  document.title = `${world} · Nearfield`;
  entityCard.close();
  queryCard.close();
  showWorlds();
  redraw();
  return feed;
}

/** @param {string | null} id */
function select(id) {
  if (feed && id !== null) entityCard.open(feed.world, id, setup.tagNames);
  else entityCard.close();
  redraw();
}

function closeQuery() {
  queryCard.close();
  redraw();
}

/** @param {number} factor */
function zoom(factor) {
  camera.zoomSmoothly(factor);
  listener.moved("zoom");
}

function fit() {
  entityCard.following = false;
  feed?.fit();
}

function togglePause() {
  paused = !paused;
  report();
}

function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  color.choose(address.get("color"));
  layer.choose(address.get("layer"));
  const world = address.get("world");
  if (!world) return;
  const opened = openWorld(world);
  const at = (address.get("at") ?? "").split(",").map(Number);
  if (at.length !== 3 || !at.every(Number.isFinite) || at[2] <= 0) return;
  camera.moveTo(at[0], at[1], at[2]);
  opened.fitsItself = false;
}

function writeAddress() {
  // A hash that differs from the last one written is the user's, and is about to be read.
  if (!feed || location.hash !== knownHash) return;
  const parts = [`world=${encodeURIComponent(feed.world)}`];
  const at = [camera.round(camera.x), camera.round(camera.y), Number(camera.scale.toPrecision(4))];
  if (!feed.fitsItself) parts.push(`at=${at.join().replaceAll("+", "")}`);
  if (color.value !== "tags") parts.push(`color=${color.value}`);
  if (layer.value !== "auto") parts.push(`layer=${layer.value}`);
  if (`#${parts.join("&")}` !== knownHash) history.replaceState(null, "", `#${parts.join("&")}`);
  knownHash = location.hash;
}

/** Brings the words and figures around the map up to date. */
function report() {
  const { frame, entities, density } = scene;
  let inView = null;
  if (!frame) {
    legend.hide();
  } else if (frame.isDensity) {
    legend.showDensity(frame, density.most);
    inView = density.countInView(camera, frame);
  } else {
    legend.showGroups(frame, entities.counts, legendColor === "owner", setup.tagNames);
    inView = entities.counts.reduce((sum, count) => sum + count);
  }
  byId("circle-tool").hidden = !hasCircles();
  if (tool.value === "circle" && !hasCircles()) tool.choose("pan");
  frameRate.record(feed?.updates ?? 0);
  drawRate.record(scene.draws);
  const { failure, waited } = feed ?? lister;
  showStatus({
    server: setup.server,
    worlds,
    feed,
    failure,
    waited,
    settings: settings(),
    inView,
    frameRate: frameRate.perSecond,
    drawRate: drawRate.perSecond,
  });
}

/** @type {Listener} */
const listener = {
  tool: () => tool.value,
  moved(how) {
    if (feed) feed.fitsItself = false;
    if (how === "pan") entityCard.following = false;
    redraw();
  },
  hovered(pixel) {
    pointer = pixel;
    const place = pixel && scene.frame ? camera.toWorld(...pixel) : [];
    const coordinates = place.map((value) => formatCoordinate(camera.round(value)));
    setText(byId("pointer"), coordinates.join(", "));
    redraw();
  },
  clicked: (pixel, reach) => select(scene.idAt(pixel, reach)),
  dragged(range, isFinal) {
    if (range && "circle" in range && !hasCircles()) return;
    draft = isFinal ? null : range;
    // The card quotes the name in a command, and only a real world's name is safe there.
    if (feed?.info && range && isFinal) queryCard.open(feed.world, feed.info.space, range);
    redraw();
  },
};

listenToPointers(canvas, camera, listener);
listenToKeys(camera, listener, {
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(0.5),
  " ": togglePause,
  f: fit,
  p: () => tool.choose("pan"),
  b: () => tool.choose("box"),
  c: () => tool.choose("circle"),
  escape: () => entityCard.id === null ? closeQuery() : select(null),
});
byId("zoom-in").onclick = () => zoom(2);
byId("zoom-out").onclick = () => zoom(0.5);
byId("fit").onclick = fit;
byId("pause").onclick = togglePause;
byId("entity-close").onclick = () => select(null);
byId("query-close").onclick = closeQuery;
worldMenu.onchange = () => openWorld(worldMenu.value);

let knownHash = location.hash;
addEventListener("hashchange", () => {
  knownHash = location.hash;
  readAddress();
});
tool.choose("pan");
readAddress();
showWorlds();
setInterval(report, 200);
// Safari allows only three changes of address a second.
setInterval(writeAddress, 400);

// Wires the page together.

import { Address } from "./controls/address.js";
import { showBearings } from "./controls/bearings.js";
import { byId, Menu } from "./controls/dom.js";
import { EntityCard } from "./controls/entity_card.js";
import { listenToKeys } from "./controls/keys.js";
import { Legend } from "./controls/legend.js";
import { QueryCard } from "./controls/query_card.js";
import { showStatus, stateOf } from "./controls/status.js";
import { TimeBar } from "./controls/time_bar.js";
import { Tools } from "./controls/tools.js";
import { VolumeBar } from "./controls/volume_bar.js";
import { Directory } from "./data/directory.js";
import { Feed } from "./data/feed.js";
import { Rate } from "./data/rate.js";
import { Scene } from "./drawing/scene.js";
import { Camera } from "./geometry/camera.js";
import { Sight } from "./geometry/sight.js";

/** @import { Bookmark } from "./controls/address.js" */
/** @import { WorldInfo } from "./data/api.js" */

/** @type {Feed | null} */
let feed = null;

const redraw = () => scene.redraw();
const sight = new Sight();
const camera = new Camera(sight);
const directory = new Directory(() => feed?.world, openWorld, () => address.read());
const address = new Address(openBookmark);
const worldMenu = new Menu("world", () => openWorld(worldMenu.value));
const colorMenu = new Menu("color", redraw);
const layerMenu = new Menu("layer", redraw);
const legend = new Legend(redraw);
const entityCard = new EntityCard(redraw);
const queryCard = new QueryCard(sight, directory, select, redraw);
const volumeBar = new VolumeBar(sight, turn, redraw);
const timeBar = new TimeBar(() => feed, update);
const [frameRate, drawRate] = [new Rate(), new Rate()];

/** @type {Scene} */
const scene = new Scene(/** @type {HTMLCanvasElement} */ (byId("map")), camera, legend, {
  motion: () => feed?.motion ?? null,
  range: () => tools.sketch.rangeWith(tools.pointer) ?? queryCard.range,
  pins: () => tools.sketch.places,
  pointer: () => tools.pointer,
  selection: entityCard,
}, () => {
  showBearings(camera, scene.frame && tools.pointer);
  tools.showHint(queryCard.range !== null);
  feed?.refresh();
});

/** @type {Tools} */
const tools = new Tools(camera, scene, entityCard, {
  select,
  // The card quotes the world's name in a command, and only a real one belongs there.
  query: (range) => feed?.info && queryCard.open(feed, range),
  moved: keepCamera,
  extent: () => feed?.extent,
  layer: () => layerMenu.value,
});

/** @param {string} world */
function openWorld(world) {
  feed?.stop();
  feed = new Feed(world, camera, {
    settings: () => ({ color: colorMenu.value, layer: layerMenu.value, range: queryCard.range }),
    started,
    fitted: () => {
      writeAddress();
      redraw();
    },
    changed: redraw,
  });
  document.title = `${world} · Nearfield`;
  volumeBar.set("top", null);
  entityCard.close();
  queryCard.close();
  legend.reset();
  return feed;
}

/** @param {Bookmark} bookmark */
function openBookmark({ world, at, color, layer, view, slab }) {
  colorMenu.offer([...new Set(["tags", "owner", color])], color);
  layerMenu.offer(["auto", "entities", "density"], layer);
  if (!world) return;
  openWorld(world);
  volumeBar.set(view, slab);
  if (!at) return;
  // Only the world's description says what the camera may do, so `started` moves it again.
  [camera.x, camera.y, camera.scale] = at;
  keepCamera();
}

function writeAddress() {
  // Until the world is described, the camera cannot say where in it it is.
  if (!feed || (feed.isPlaced && !feed.info)) return;
  address.write({
    world: feed.world,
    at: feed.isPlaced ? camera.position : null,
    color: colorMenu.value,
    layer: layerMenu.value,
    view: sight.view,
    slab: sight.slab,
  });
}

/** @param {WorldInfo} info */
function started(info) {
  if (info.space !== sight.world.space) queryCard.close();
  sight.world = info;
  camera.moveTo(camera.x, camera.y);
  const fields = [...sight.isVolume ? ["z"] : [], ...info.fields];
  colorMenu.offer(["tags", "owner", ...fields]);
  tools.reset();
  // The bars that this world needs change the size of the map, which a fit must know.
  update();
  scene.measure();
}

function keepCamera() {
  if (feed) [feed.fitsItself, feed.isPlaced] = [false, true];
}

function turn() {
  tools.reset();
  feed?.startOver();
  update();
}

/** @param {string} id */
function select(id) {
  if (feed) entityCard.open(feed, id, directory.setup.tagNames);
}

function fit() {
  entityCard.following = false;
  feed?.fit();
}

function connection() {
  const { failure, waited } = feed ?? directory.poller;
  return { feed, failure, waited };
}

/** What the button at the top says is what it does. */
function pauseOrRetry() {
  const state = stateOf(connection());
  if (state === "Live") feed?.pause.start(null);
  if (state === "Paused" || state === "Pausing") feed?.pause.stop();
  feed?.retry();
  directory.poller.hurry();
  update();
}

function escape() {
  if (tools.sketch.places.length > 0) tools.sketch.cancel();
  else if (entityCard.id !== null) entityCard.close();
  else queryCard.close();
  redraw();
}

function update() {
  report();
  redraw();
}

/** Brings the words and figures around the map up to date. */
function report() {
  const { frame, entities: { placement }, density } = scene;
  let inView = null;
  if (!frame) {
    legend.hide();
  } else if (frame.isDensity) {
    legend.showDensity(frame, density.most, sight.isEarth ? "°" : "");
    inView = density.countInView(camera, frame);
  } else {
    legend.showColors(frame, placement.counts, directory.setup.tagNames);
    inView = placement.counts.reduce((sum, count) => sum + count);
  }
  const worlds = new Set([...directory.worlds ?? [], ...feed ? [feed.world] : []]);
  worldMenu.offer([...worlds], feed?.world);
  volumeBar.show(feed?.extent);
  timeBar.show();
  tools.showHint(queryCard.range !== null);
  frameRate.record(feed?.updates ?? 0);
  drawRate.record(scene.draws);
  showStatus({
    ...connection(),
    directory,
    sight,
    layer: layerMenu.value,
    inView,
    frameRate: frameRate.perSecond,
    drawRate: drawRate.perSecond,
  });
}

listenToKeys({
  ...tools.keys,
  ...volumeBar.keys,
  ...timeBar.keys,
  " ": pauseOrRetry,
  f: fit,
  l: () => entityCard.following = !entityCard.following,
  escape,
});
byId("fit").onclick = fit;
byId("pause").onclick = pauseOrRetry;

report();
setInterval(report, 200);
// Safari allows only three changes of address a second.
setInterval(writeAddress, 400);

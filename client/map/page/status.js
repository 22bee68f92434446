// Says what is going on: the figures at the foot of the page, and a notice when something is amiss.

import { byId, setText } from "./dom.js";
import { counted, formatCount, formatRate, printable } from "./text.js";

/** @import { Failure } from "./api.js" */
/** @import { Feed, Settings } from "./feed.js" */

/**
 * @typedef {object} Situation
 * @property {string} server
 * @property {string[] | null} worlds
 * @property {Feed | null} feed
 * @property {Failure | null} failure
 * @property {number} waited Milliseconds for which the server has not answered.
 * @property {Settings} settings
 * @property {number | null} inView
 * @property {number | null} frameRate
 * @property {number | null} drawRate
 *
 * @typedef {object} Notice
 * @property {string} title
 * @property {string} [text]
 * @property {string} [command]
 * @property {boolean} [central] There is nothing to see behind it.
 */

const SLOW_MILLISECONDS = 4000;

/** @type {(failure: Failure, situation: Situation) => Notice} */
function noticeOfFailure({ status, message }, { server, feed }) {
  switch (status) {
    case 0:
      return {
        title: "The map has stopped",
        text: "The demo or the command that served this page has ended. To go on, run it again.",
        command: "nearfield map",
      };
    case 401:
      return { title: "This address is out of date", text: message };
    case 403:
      return {
        title: `${server} refuses the map`,
        text: `${message}. Start the map with a token that may read, in NEARFIELD_TOKEN.`,
      };
    case 404:
      return {
        title: `World ${feed?.world} ${feed?.existed ? "is gone" : "does not exist"}`,
        text: "It will show here as soon as it is created.",
      };
    case 503:
      return {
        title: `Cannot reach ${server}`,
        text: "The map keeps trying. If the server is running, check --server and the --tls flags.",
      };
    default:
      return { title: "The server gave an error", text: message };
  }
}

/** @type {(situation: Situation) => Notice | null} */
function noticeOf(situation) {
  const { server, worlds, feed, failure, waited, settings, inView } = situation;
  if (failure) return { ...noticeOfFailure(failure, situation), central: true };
  if (waited > SLOW_MILLISECONDS) {
    const seconds = Math.floor(waited / 1000);
    return { title: `Waiting for ${server}`, text: `It has not answered for ${seconds} s.` };
  }
  if (!feed && worlds?.length === 0) {
    return {
      title: "This server has no worlds yet",
      text: "The first will show here as soon as it is created. For one to watch, run:",
      command: `nearfield demo --server ${server}`,
      central: true,
    };
  }
  if (!feed?.info) return null;
  const { entities, stepping, storeError } = feed.info;
  if (storeError) return { title: "This world is not being saved", text: storeError };
  if (entities === 0 && !stepping) {
    return {
      title: `World ${feed.world} is empty`,
      text: "Entities will show here as they come. To put one in, run:",
      command: `nearfield put ${feed.world} 1 3,4 --server ${server}`,
      central: true,
    };
  }
  if (inView === 0 && entities > 0) {
    return { title: "Nothing in view", text: "Press F to fit the world." };
  }
  if (settings.layer === "entities" && feed.motion?.frame.isDensity) {
    return { title: "Too many to draw one by one", text: "Zoom in to see entities." };
  }
  if (stepping && feed.tickRate.perSecond === 0) {
    const { tick, waitingFor, vacancies } = stepping;
    const late = waitingFor.slice(0, 5).map(printable);
    if (waitingFor.length > 5) late.push(`${waitingFor.length - 5} more`);
    if (vacancies > 0) late.push(`${counted(vacancies, "worker", "workers")} to join`);
    if (late.length > 0) return { title: `Tick ${tick + 1} waits for ${late.join(", ")}` };
  }
  return null;
}

/** @param {Situation} situation */
function showFigures({ feed, failure, inView, frameRate, drawRate }) {
  const live = failure ? null : feed;
  const motion = live?.motion?.frame.isDensity ? null : live?.motion;
  /** @type {(id: string, value: number | null | undefined, format?: typeof formatRate) => void} */
  const show = (id, value, format = formatCount) =>
    setText(byId(id), live && typeof value === "number" ? format(value) : "");
  show("entities", live?.info?.entities);
  show("in-view", inView, (count) => `${motion ? "" : "≈ "}${formatCount(count)}`);
  const share = motion?.isUnderWay(performance.now()) ? motion.moved / motion.frame.size : 0;
  show("moving", motion ? share : null, () => `${formatRate(100 * share)}%`);
  show("tick", live?.info?.stepping?.tick);
  show("tick-rate", live?.tickRate.perSecond, formatRate);
  show("frame-rate", frameRate, formatRate);
  // A picture that stands still is not drawn again, which would read as a slow one.
  show("draw-rate", share > 0 ? drawRate : null, formatRate);
}

/** @param {Situation} situation */
export function showStatus(situation) {
  const { server, failure, waited, settings } = situation;
  const notice = noticeOf(situation);
  byId("notice").hidden = !notice;
  byId("notice").classList.toggle("central", notice?.central ?? false);
  setText(byId("notice-title"), notice?.title ?? "");
  setText(byId("notice-text"), notice?.text ?? "");
  setText(byId("notice-command"), notice?.command ?? "");
  byId("map").classList.toggle("stale", failure !== null);

  let state = settings.paused ? "Paused" : "Live";
  if (waited > SLOW_MILLISECONDS) state = "Waiting";
  if (failure && failure.status !== 404) state = "Offline";
  setText(byId("pause"), state);
  byId("pause").dataset.state = state;
  setText(byId("server"), server);
  showFigures(situation);
}

// Says what is going on: the button at the top, the figures at the foot, and any notice.

import { FAILED } from "../data/api.js";
import { showCommand } from "./command.js";
import { byId, setText } from "./dom.js";
import { noticeOf, SLOW_MILLISECONDS } from "./notices.js";
import { formatCount, formatRate } from "./text.js";

/** @import { Failure } from "../data/api.js" */
/** @import { Directory } from "../data/directory.js" */
/** @import { Feed } from "../data/feed.js" */
/** @import { Sight } from "../geometry/sight.js" */

/**
 * @typedef {object} Connection
 * @property {Feed | null} feed
 * @property {Failure | null} failure
 * @property {number} waited Milliseconds for which the server has not answered.
 *
 * @typedef {object} Picture
 * @property {Directory} directory
 * @property {Sight} sight
 * @property {string} layer
 * @property {number | null} inView
 * @property {number | null} frameRate
 * @property {number | null} drawRate
 *
 * @typedef {Connection & Picture} Situation
 */

/** @type {Record<string, string>} */
const ACTIONS = { Live: "Pause (Space)", Paused: "Go back to the present (Space)" };

/** @param {Connection} connection */
export function stateOf({ feed, failure, waited }) {
  if (failure) return failure.status === FAILED.noWorld ? "No world" : "Offline";
  if (!feed) return waited > 0 ? "Connecting" : "No world";
  if (!feed.info) return "Connecting";
  if (feed.pause.isOn) return feed.pause.still ? "Paused" : "Pausing";
  return waited > SLOW_MILLISECONDS ? "Waiting" : "Live";
}

/** @param {Situation} situation */
function showFigures({ feed, failure, inView, frameRate, drawRate }) {
  const live = failure ? null : feed;
  const still = live?.pause.still;
  const motion = live?.motion?.frame.isDensity ? null : live?.motion;
  /** @type {(id: string, value: number | null | undefined, format?: typeof formatRate) => void} */
  const show = (id, value, format = formatCount) =>
    setText(byId(id), live && typeof value === "number" ? format(value) : "");
  const entities = (still ?? live?.info)?.entities;
  show("entities", entities);
  setText(byId("entities-noun"), entities === 1 ? "entity" : "entities");
  show("in-view", inView, (count) => `${motion ? "" : "≈ "}${formatCount(count)}`);
  show("tick", live?.info?.stepping && (still ? still.frame : live.info.stepping.tick));

  const share = motion?.isUnderWay(performance.now()) ? motion.moved / motion.frame.size : 0;
  show("moving", motion && !still ? share : null, () => `${formatRate(100 * share)}%`);
  show("tick-rate", still ? null : live?.tickRate.perSecond, formatRate);
  show("frame-rate", still ? null : frameRate, formatRate);
  // A picture that stands still is not drawn again, which would read as a slow one.
  show("draw-rate", share > 0 ? drawRate : null, formatRate);
}

/** @param {Situation} situation */
export function showStatus(situation) {
  const notice = noticeOf(situation);
  byId("notice").hidden = !notice;
  byId("notice").classList.toggle("central", notice?.central ?? false);
  setText(byId("notice-title"), notice?.title ?? "");
  setText(byId("notice-text"), notice?.text ?? "");
  showCommand(byId("notice-command"), notice?.command ?? []);
  byId("map").classList.toggle("stale", situation.failure !== null);

  const state = stateOf(situation);
  setText(byId("pause"), state);
  byId("pause").dataset.state = state;
  byId("pause").title = ACTIONS[state] ?? "Try again now";
  setText(byId("server"), situation.directory.setup.server);
  showFigures(situation);
}

// What to tell the user when something is amiss, in plain words.

import { FAILED } from "../data/api.js";
import { commandOf } from "./command.js";
import { counted, printable } from "./text.js";

/** @import { Failure } from "../data/api.js" */
/** @import { Situation } from "./status.js" */

/**
 * @typedef {object} Notice
 * @property {string} title
 * @property {string} [text]
 * @property {string[]} [command]
 * @property {boolean} [central] There is nothing to see behind it.
 */

export const SLOW_MILLISECONDS = 4000;

/**
 * For a card. Only the server's own refusals are passed on as they are, and never gRPC's.
 * @param {Failure} failure
 */
export function reasonFor({ status, message }) {
  if (status === FAILED.mapStopped) return "The map has stopped.";
  if (status === FAILED.serverAway) return "The server cannot be reached.";
  if (status === FAILED.noWorld) return "The world is gone.";
  return message.replace(/^(row|query) 0: /, "");
}

/** @type {(failure: Failure, situation: Situation) => Notice} */
function noticeOfFailure({ status, message }, { directory: { setup }, feed }) {
  switch (status) {
    case FAILED.mapStopped:
      return {
        title: "The map has stopped",
        text: "The demo or the command that served this page has ended. Run it again, and this "
          + "page goes on by itself.",
      };
    case FAILED.oldAddress:
      return { title: "This address is out of date", text: message };
    case FAILED.refused:
      return {
        title: `${setup.server} refuses the map`,
        text: `${message}. Start the map with a token that may read, in NEARFIELD_TOKEN.`,
      };
    case FAILED.noWorld:
      return {
        title: `World ${feed?.world} ${feed?.existed ? "is gone" : "does not exist"}`,
        text: "It will show here as soon as it is created.",
      };
    case FAILED.serverAway:
      return {
        title: `Cannot reach ${setup.server}`,
        text: "The map keeps trying. If the server is running, check --server and the --tls flags.",
      };
    default:
      return { title: "The server gave an error", text: message };
  }
}

/** @type {(situation: Situation) => Notice | null} */
export function noticeOf(situation) {
  const { directory: { setup, worlds }, feed, failure, waited, sight, layer, inView } = situation;
  if (failure) return { ...noticeOfFailure(failure, situation), central: true };
  if (waited > SLOW_MILLISECONDS) {
    const seconds = Math.floor(waited / 1000);
    return { title: `Waiting for ${setup.server}`, text: `It has not answered for ${seconds} s.` };
  }
  if (!feed && worlds?.length === 0) {
    return {
      title: "This server has no worlds yet",
      text: "The first will show here as soon as it is created. For one to watch, run:",
      command: commandOf(setup, "demo"),
      central: true,
    };
  }
  if (!feed?.info) return null;
  const { stepping, storeError } = feed.info;
  const { still } = feed.pause;
  const { entities } = still ?? feed.info;
  if (storeError) return { title: "This world is not being saved", text: storeError };
  if (entities === 0 && !stepping && !still) {
    return {
      title: `World ${feed.world} is empty`,
      text: "Entities will show here as they come. To put one in, run:",
      command: commandOf(setup, "put", [feed.world, "1", sight.isVolume ? "3,4,5" : "3,4"]),
      central: true,
    };
  }
  if (still && !still.isWhole) {
    return { title: "Only what was in view is paused", text: "The world is too large to copy." };
  }
  if (inView === 0 && entities > 0) {
    const slab = sight.isVolume && sight.slab ? ", or show all depths" : "";
    return { title: "Nothing in view", text: `Fit the world with its button or F${slab}.` };
  }
  if (layer === "entities" && feed.motion?.frame.isDensity) {
    return { title: "Too many to draw one by one", text: "Zoom in to see entities." };
  }
  if (stepping && feed.tickRate.perSecond === 0 && !still) {
    const { tick, waitingFor, vacancies } = stepping;
    const late = waitingFor.slice(0, 5).map(printable);
    if (waitingFor.length > 5) late.push(`${waitingFor.length - 5} more`);
    if (vacancies > 0) late.push(`${counted(vacancies, "worker", "workers")} to join`);
    if (late.length > 0) return { title: `Tick ${tick + 1} waits for ${late.join(", ")}` };
  }
  return null;
}

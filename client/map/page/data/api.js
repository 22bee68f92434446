// The questions that `nearfield map` answers (api.cc), and the types of its replies.

/** @import { Span } from "../geometry/numbers.js" */

/**
 * @typedef {Record<string, string | number | number[] | undefined>} Parameters
 *
 * @typedef {object} Setup
 * @property {string} server
 * @property {string} world The one to open, or "" if none was named.
 * @property {string[]} tagNames
 * @property {string[]} serverFlags The words with which a command reaches the same server.
 * @property {boolean} hasToken
 *
 * @typedef {{oldestFrame: number, newestFrame: number, seconds: number}} History What is kept.
 *
 * @typedef {object} WorldInfo
 * @property {string} incarnation
 * @property {number} entities
 * @property {"plane" | "volume" | "earth"} space
 * @property {number[]} periods By axis, after how far it comes round, or 0 if it does not wrap.
 * @property {Span[]} [bounds] By axis.
 * @property {string[]} fields
 * @property {string} storeError
 * @property {History} [history]
 * @property {{tick: number, waitingFor: string[], vacancies: number}} [stepping]
 *
 * @typedef {object} Entity
 * @property {string} id
 * @property {Span[]} spans By axis. Both ends of a point or a ball are its middle.
 * @property {number} radius
 * @property {number[]} rings How many corners each ring of an outline has.
 * @property {string} tags In decimal.
 * @property {string} data In base64.
 * @property {number} ttl
 * @property {number} lifetime
 * @property {[name: string, value: number][]} fields
 * @property {string} owner Empty if it has none.
 *
 * @typedef {{count: number, ids: string[]}} Matches
 *
 * @typedef {object} Still A copy of the world at one moment (stills.h).
 * @property {string} name
 * @property {number} entities
 * @property {boolean} isWhole
 * @property {number} [frame] Or in a stepped world the tick.
 * @property {Matches} matches
 *
 * @typedef {object} Replies
 * @property {Setup} setup
 * @property {string[]} worlds
 * @property {WorldInfo} world
 * @property {{all: Span[], most: Span[]} | null} extent
 * @property {Matches} query
 * @property {Entity | null} entity
 * @property {Still} pause
 */

/** What the HTTP statuses of failures mean. */
export const FAILED = {
  mapStopped: 0,
  badQuestion: 400,
  oldAddress: 401,
  refused: 403,
  noWorld: 404,
  stillForgotten: 410,
  momentForgotten: 416,
  serverAway: 503,
};

export class Failure extends Error {
  /**
   * @param {number} status The HTTP status, or 0 if `nearfield map` itself did not answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {(error: unknown, status: number) => error is Failure} */
export const failedWith = (error, status) => error instanceof Failure && error.status === status;

/**
 * @param {string} question
 * @param {Parameters} parameters
 * @param {AbortSignal} signal
 */
export async function askForBytes(question, parameters, signal) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined) query.set(name, String(value));
  }
  let response, bytes;
  try {
    response = await fetch(`api/${question}?${query}`, { signal });
    bytes = await response.arrayBuffer();
  } catch {
    throw new Failure(FAILED.mapStopped, "nearfield map does not answer");
  }
  signal.throwIfAborted();
  if (!response.ok) throw new Failure(response.status, new TextDecoder().decode(bytes).trim());
  return bytes;
}

/**
 * @template {keyof Replies} Question
 * @param {Question} question
 * @param {Parameters} parameters
 * @param {AbortSignal} signal
 * @returns {Promise<Replies[Question]>}
 */
export async function ask(question, parameters, signal) {
  return JSON.parse(new TextDecoder().decode(await askForBytes(question, parameters, signal)));
}

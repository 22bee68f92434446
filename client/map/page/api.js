// The questions that `nearfield map` answers (api.cc), and the types of its replies.

/**
 * @typedef {[minX: number, minY: number, maxX: number, maxY: number]} Box
 * @typedef {[x: number, y: number, radius: number]} Circle
 * @typedef {{box: Box} | {circle: Circle}} Range
 * @typedef {Record<string, string | number | number[]>} Parameters
 *
 * @typedef {object} WorldInfo
 * @property {string} incarnation
 * @property {number} entities
 * @property {"plane" | "volume" | "earth"} space
 * @property {boolean} wrap On every axis.
 * @property {string} storeError
 * @property {Box} [bounds]
 * @property {{tick: number, waitingFor: string[], vacancies: number}} [stepping]
 *
 * @typedef {object} Entity
 * @property {string} id
 * @property {Box} box Both corners of a point or a ball are its middle.
 * @property {[low: number, high: number]} [heights] In a volume.
 * @property {number} radius
 * @property {string} tags In decimal.
 * @property {string} data In base64.
 * @property {number} ttl
 * @property {number} lifetime
 * @property {[name: string, value: number][]} fields
 * @property {string} owner Empty if it has none.
 *
 * @typedef {object} Replies
 * @property {{server: string, tagNames: string[]}} setup
 * @property {string[]} worlds
 * @property {WorldInfo} world
 * @property {{all: Box, most: Box} | null} extent
 * @property {{count: number, ids: string[]}} query
 * @property {Entity | null} entity
 */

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

/**
 * @param {string} question
 * @param {Parameters} parameters
 * @param {AbortSignal} signal
 */
export async function askForBytes(question, parameters, signal) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) query.set(name, String(value));
  let response, bytes;
  try {
    response = await fetch(`api/${question}?${query}`, { signal });
    bytes = await response.arrayBuffer();
  } catch {
    throw new Failure(0, "nearfield map does not answer");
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

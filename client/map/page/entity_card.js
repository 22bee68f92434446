// The card that keeps showing all that the server holds about one entity.

import { ask } from "./api.js";
import { byId, element, setChildren, setText } from "./dom.js";
import { Poller } from "./poller.js";
import { formatData, formatTags, printable } from "./text.js";

/** @import { Entity } from "./api.js" */

/** @type {(entity: Entity, tagNames: string[]) => string[][]} */
function fieldsOf(entity, tagNames) {
  const { box: [minX, minY, maxX, maxY], heights, radius, tags, owner, ttl, lifetime } = entity;
  const spans = [[minX, maxX], [minY, maxY], ...heights ? [heights] : []];
  const isBox = spans.some(([low, high]) => low !== high);
  const fields = spans.map(([low, high], i) => ["xyz"[i], isBox ? `${low} to ${high}` : `${low}`]);
  if (radius > 0) fields.push(["radius", `${radius}`]);
  if (tags !== "0") fields.push(["tags", formatTags(tags, tagNames)]);
  if (owner !== "") fields.push(["owner", printable(owner)]);
  if (ttl > 0) fields.push(["ttl", `${ttl} s`]);
  if (lifetime > 0) fields.push(["lifetime", `${lifetime} s`]);
  for (const [name, value] of entity.fields) fields.push([printable(name), `${value}`]);
  if (entity.data !== "") fields.push(formatData(entity.data));
  return fields;
}

export class EntityCard {
  /** @type {string | null} */
  id = null;
  /** @type {Entity | null} As it last was, if it is in the world. */
  entity = null;
  #following = false;
  /** @type {Poller | null} */
  #poller = null;
  #changed;
  #isPaused;

  /**
   * @param {() => void} changed
   * @param {() => boolean} isPaused
   */
  constructor(changed, isPaused) {
    this.#changed = changed;
    this.#isPaused = isPaused;
    byId("follow").onclick = () => {
      this.following = !this.following;
      changed();
    };
  }

  /** Whether the camera should keep the entity in the middle. */
  get following() {
    return this.#following;
  }

  set following(following) {
    this.#following = following;
    byId("follow").setAttribute("aria-pressed", `${following}`);
  }

  /** @type {(world: string, id: string, tagNames: string[]) => void} */
  open(world, id, tagNames) {
    this.close();
    this.id = id;
    setText(byId("entity-id"), printable(id));
    this.#show([], "");
    byId("entity").hidden = false;

    let answered = false;
    this.#poller = new Poller(async (signal) => {
      if (answered && this.#isPaused()) return 100;
      const entity = await ask("entity", { world, id }, signal).catch((error) => {
        if (!signal.aborted) this.#show([], error.message);
        throw error;
      });
      answered = true;
      if (`${entity?.box}` !== `${this.entity?.box}`) this.#changed();
      this.entity = entity;
      if (entity) this.#show(fieldsOf(entity, tagNames), "");
      else this.#show([], "It is not in the world any more.");
      return 250;
    });
  }

  close() {
    this.#poller?.stop();
    this.id = this.entity = null;
    this.following = false;
    byId("entity").hidden = true;
  }

  /** @type {(fields: string[][], remark: string) => void} */
  #show(fields, remark) {
    const keys = fields.flatMap((_, i) => [`dt ${i}`, `dd ${i}`]);
    const texts = fields.flat();
    setChildren(byId("entity-fields"), keys, (key) => element(key.startsWith("dt") ? "dt" : "dd"))
      .forEach((child, i) => setText(child, texts[i]));
    setText(byId("entity-remark"), remark);
  }
}

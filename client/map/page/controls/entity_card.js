// The card that keeps showing all that the server holds about one entity.

import { ask, FAILED, failedWith, Failure } from "../data/api.js";
import { Poller } from "../data/poller.js";
import { byId, element, setChildren, setHidden, setText } from "./dom.js";
import { reasonFor } from "./notices.js";
import { counted, formatData, formatTags, printable } from "./text.js";

/** @import { Entity } from "../data/api.js" */
/** @import { Feed } from "../data/feed.js" */

/** @type {(entity: Entity, isEarth: boolean, tagNames: string[]) => string[][]} */
function fieldsOf(entity, isEarth, tagNames) {
  const { spans, radius, rings, tags, owner, ttl, lifetime } = entity;
  const names = isEarth ? ["lon", "lat"] : "xyz";
  const isBox = spans.some(([low, high]) => low !== high);
  const fields = spans.map(([low, high], i) => [names[i], isBox ? `${low} to ${high}` : `${low}`]);
  if (radius > 0) fields.push(["radius", isEarth ? `${radius} m` : `${radius}`]);
  if (rings.length > 0) {
    const corners = counted(rings.reduce((sum, count) => sum + count), "corner", "corners");
    fields.push(["outline", `${counted(rings.length, "ring", "rings")}, ${corners}`]);
  }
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

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    byId("follow").onclick = () => this.following = !this.following;
    byId("entity-close").onclick = () => this.close();
  }

  /** Whether the camera should keep the entity in the middle. */
  get following() {
    return this.#following;
  }

  set following(following) {
    this.#following = following && this.id !== null;
    byId("follow").setAttribute("aria-pressed", `${this.#following}`);
    this.#changed();
  }

  /** @type {(feed: Feed, id: string, tagNames: string[]) => void} */
  open(feed, id, tagNames) {
    if (id === this.id) return;
    this.#poller?.stop();
    [this.id, this.entity, this.following] = [id, null, false];
    setText(byId("entity-id"), printable(id));
    this.#show([], "");
    setHidden(byId("entity"), false);
    byId("entity").scrollIntoView({ block: "nearest" });

    /** @type {string | undefined} The still that it shows, if any. */
    let shown;
    this.#poller = new Poller(async (signal) => {
      const { subject } = feed;
      if (feed.pause.isOn && subject.still === shown) return 50;
      const entity = await ask("entity", { ...subject, id }, signal).catch((error) => {
        if (failedWith(error, FAILED.stillForgotten)) feed.renewStill(subject.still);
        else if (error instanceof Failure && !signal.aborted) this.#show([], reasonFor(error));
        throw error;
      });
      if (subject.still !== feed.subject.still) return 0;
      shown = subject.still;
      if (`${entity?.spans}` !== `${this.entity?.spans}`) this.#changed();
      this.entity = entity;
      if (entity) this.#show(fieldsOf(entity, feed.info?.space === "earth", tagNames), "");
      else this.#show([], `It is not in the world ${shown ? "at this moment" : "any more"}.`);
      return shown ? 50 : 250;
    });
  }

  close() {
    this.#poller?.stop();
    this.id = this.entity = null;
    this.following = false;
    setHidden(byId("entity"), true);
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

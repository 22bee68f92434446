// A game server whose players are bots. Each has a view of its surroundings, runs for the nearest
// coin in it, and once a second shoots at the nearest player ahead. Nobody can be hit in the
// sanctuary, a polygon. The game keeps no index of its own.
//
//   cd client/node && npm ci && npm run example -- --players 1000 --seconds 10

import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import {
  Client, DEFAULT_ADDRESS, NearfieldError, type Point, type Row, type ViewStream, type World,
  type Writer,
} from "nearfield";

const PLAYER = 1n; // Tags.
const COIN = 2n;
const SIGHT = 100;
const FIELD_OF_VIEW = 90; // Degrees.
const BODY_RADIUS = 2;
const SANCTUARY = 1n << 63n; // A view.
const STRIDE = 5;
const FRAMES_PER_SECOND = 20;

interface Player {
  /** Also that of its view. */
  readonly id: number;
  x: number;
  y: number;
  /** The way that it last ran. */
  facing: Point;
  strollTo: Point;
}

function distance(a: Point, b: Point): number {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

class Game {
  readonly #world: World<bigint>;
  readonly #writer: Writer<bigint>;
  readonly #views: ViewStream<bigint>;
  readonly #side: number;
  readonly #players: Player[] = [];
  readonly #events = { enter: 0, move: 0, leave: 0 };
  #nextCoin: number;
  #coinsTaken = 0;
  #hits = 0;

  constructor(world: World<bigint>, players: number) {
    this.#world = world;
    this.#writer = world.openWriter({ reconnectTimeoutMs: 10_000 });
    this.#views = world.openViews({ columns: { position: true, tags: true } });
    this.#side = Math.sqrt(3000 * players);
    this.#nextCoin = players;
    for (let id = 0; id < players; id++) this.#join(id);
    const reach = this.#side / 2;
    this.#views.put(SANCTUARY, {
      range: { polygon: [[0, 0], [reach, 0], [0, reach]] },
      filter: { anyTags: PLAYER },
      noMoves: true,
    });
  }

  get totals(): string {
    const { enter, move, leave } = this.#events;
    return `${this.#hits} hits, ${this.#views.contents(SANCTUARY).length} in the sanctuary, `
      + `${enter} enters, ${move} moves, ${leave} leaves, ${this.#coinsTaken} coins taken`;
  }

  /** Never waits for the server. */
  runFrame(): void {
    for (let round; (round = this.#views.poll());) {
      if (round.refused.length > 0) throw round.refused[0].error;
      // A real game would send each event to the player that `event.view` names.
      for (const event of round.events) this.#events[event.kind]++;
    }
    for (const player of this.#players) this.#play(player);
    // However many players grabbed a coin, it is reported as removed only once.
    for (let taken = this.#writer.takeOutcome().removed.length; taken > 0; taken--) {
      this.#coinsTaken++;
      this.#dropCoin();
    }
  }

  /** Two calls, however many players there are. A player who is hit starts anew elsewhere. */
  async shoot(): Promise<void> {
    const filter = { anyTags: PLAYER };
    const cones = this.#players.map(({ id, facing }) => ({
      around: id, towardX: facing.x, towardY: facing.y, radius: SIGHT, angleDegrees: FIELD_OF_VIEW,
    }));
    const ahead = await this.#world.queryBatch(
      cones, { filter, columns: { offset: true }, order: "distance" });
    const shots = this.#players.flatMap(({ id }) => {
      const target = ahead.at(id)?.at(0);
      // Twice as far, since the offset only reaches the target's edge.
      return target ? { around: id, endX: 2 * target.dx, endY: 2 * target.dy, k: 1 } : [];
    });
    const hits = await this.#world.queryBatch(shots, { filter });
    const safe = new Set(this.#views.contents(SANCTUARY).ids);
    for (const id of hits.entities.ids.filter((each) => !safe.has(each))) {
      this.#hits++;
      const player = this.#players[Number(id)];
      this.#writer.move(id, Object.assign(player, this.#anywhere()));
    }
  }

  async end(): Promise<void> {
    this.#views.close();
    await this.#writer.close();
  }

  #join(id: number): void {
    const player = { id, ...this.#anywhere(), facing: { x: 1, y: 0 }, strollTo: this.#anywhere() };
    this.#players.push(player);
    this.#writer.put(id, player, { tags: PLAYER, radius: BODY_RADIUS });
    this.#views.put(id, { range: { around: id, radius: SIGHT }, leaveRadius: 1.1 * SIGHT });
    this.#dropCoin();
  }

  #play(player: Player): void {
    let coin: Row<bigint> | undefined;
    for (const seen of this.#views.contents(player.id)) {
      if (seen.tags !== COIN) continue;
      if (coin === undefined || distance(player, seen) < distance(player, coin)) coin = seen;
    }
    const goal = coin ?? player.strollTo;
    const way = distance(player, goal);
    if (way > STRIDE) {
      player.facing = { x: (goal.x - player.x) / way, y: (goal.y - player.y) / way };
      player.x += player.facing.x * STRIDE;
      player.y += player.facing.y * STRIDE;
      this.#writer.move(player.id, player);
    } else {
      player.strollTo = this.#anywhere();
      if (coin !== undefined) this.#writer.remove(coin.id, { reportRemoved: true });
    }
  }

  #dropCoin(): void {
    this.#writer.put(this.#nextCoin++, this.#anywhere(), { tags: COIN });
  }

  #anywhere(): Point {
    return { x: Math.random() * this.#side, y: Math.random() * this.#side };
  }
}

async function playMatch(client: Client, players: number, seconds: number): Promise<void> {
  // The idle timeout drops the world if this program is interrupted.
  const world = await client.createWorld(`match-${process.pid}`, { idleTimeoutSeconds: 60 });
  console.log(
    `To see what player 0 sees: nearfield watch ${world.name} --around 0 --radius ${SIGHT}`);
  const game = new Game(world, players);
  let due = performance.now();
  for (let frame = 1; frame <= seconds * FRAMES_PER_SECOND; frame++) {
    // The client works while this loop waits, so late frames must not run back to back.
    const now = performance.now();
    due = Math.max(due + 1000 / FRAMES_PER_SECOND, now + 5);
    await sleep(due - now);
    game.runFrame();
    if (frame % FRAMES_PER_SECOND !== 0) continue;
    await game.shoot();
    console.log(game.totals);
  }
  await game.end();
  await world.drop();
}

function count(flag: string, text: string, most: number): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
  throw new TypeError(`${flag} is ${JSON.stringify(text)}, but must be from 1 to ${most}`);
}

try {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { server: text, players: text, seconds: text } });
  await playMatch(
    new Client(values.server ?? process.env.NEARFIELD_SERVER ?? DEFAULT_ADDRESS),
    count("--players", values.players ?? "1000", 100_000),
    count("--seconds", values.seconds ?? "10", 10_000_000));
} catch (error) {
  if (!(error instanceof Error)) throw error;
  console.error(`game_server: ${error.message}`);
  process.exit(error instanceof NearfieldError ? 1 : 2);
}

// A game server of two zones, each a process, whose players are bots. A zone runs the players that
// it owns, and hands over those who cross the border at x = 0. Kill one zone, and the other takes
// its players. Shots are judged by what the shooter saw. docs/game-servers.md explains the loop.
//
//   cd client/node && npm ci && npm run example                 # Both zones.
//   node build/game_server.mjs --zone west --players 1000       # Only one.

import { fork } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import {
  Client, DEFAULT_ADDRESS, type EntityColumns, type Message, NearfieldError, type Round, type Row,
  type Segment, type ViewStream, type World, type Writer,
} from "nearfield";

const FRAME_MS = 1000 / 60;
const LAG_FRAMES = 6; // How far behind a bot's screen is. A real player would say.
const ZONE_WIDTH = 300;
const STRIDE = 2;
const SIGHT = 70;
const SHOTS_PER_FRAME = 1 / 30;
const FULL_HEALTH = 10;
const SPRING = 1n << 63n; // A view. Each of the others has the id of its player.

type Side = "west" | "east";

/** All of it is in the entity, so that another zone can carry on. */
interface Player {
  readonly id: bigint;
  x: number;
  y: number;
  heading: number;
  health: number;
}

/** The message that tells a player who hit it, and from where. */
interface Hit {
  readonly side: Side;
  readonly shot: Segment<bigint>;
}

function sideOf({ x }: Player): Side {
  return x < 0 ? "west" : "east";
}

function columnsOf(players: Player[]): EntityColumns<bigint> {
  const each = <K extends keyof Player>(key: K): Player[K][] => players.map((one) => one[key]);
  const fields = { heading: each("heading"), health: each("health") };
  return { ids: each("id"), x: each("x"), y: each("y"), fields };
}

class Zone {
  readonly players = new Map<bigint, Player>();
  readonly totals = { events: 0, "handed over": 0, hits: 0, "from across": 0, "sent on": 0 };
  readonly #height: number;
  readonly #writer: Writer<bigint>;
  readonly #views: ViewStream<bigint>;

  constructor(readonly world: World<bigint>, readonly side: Side, readonly population: number) {
    this.#height = 3 * population;
    const heir = side === "west" ? "east" : "west";
    this.#writer = world.openWriter({ name: side, frames: true, leaseSeconds: 3, heir });
    this.#views = world.openViews({ onRequest: true });
    this.#views.put(SPRING, { range: { x: 0, y: 0, radius: 20 }, noMoves: true, paths: true });
  }

  /** Takes up what this zone had before a restart, and adds those of its half who are missing. */
  async start(): Promise<void> {
    const owned = await this.#writer.awaitOpen();
    const half = Array.from({ length: this.population }, (_, id) => BigInt(id))
      .filter((id) => id % 2n === (this.side === "west" ? 0n : 1n));
    const added = Array.from((await this.world.get(half)).missing, (row) => half[row]);
    this.#writer.put({ ...columnsOf(added.map((id) => this.#spawn(id))), radius: 4, own: true });
    for (const row of await this.#lookUp([...owned, ...added])) this.#adopt(row);
  }

  /** It waits for the server once. */
  async runFrame(): Promise<void> {
    const after = this.#writer;
    // A handover is refused while the other zone is down, and the player then stays.
    const { gained, refused, messages } = this.#writer.takeOutcome();
    // By the clock, so that both zones count alike.
    const frame = Math.floor(Date.now() / FRAME_MS);
    this.#writer.setFrame(frame);
    this.#moveAll();
    const shooters = [...this.players.values()].filter(() => Math.random() < SHOTS_PER_FRAME);

    const request = this.#views.requestRound({ after });
    const [hits, newcomers] = await Promise.all([
      this.#shoot(shooters, frame - LAG_FRAMES), this.#lookUp([...gained, ...refused]),
    ]);
    for await (const round of this.#views) {
      this.#show(round);
      if (round.request >= request) break;
    }

    for (const row of newcomers) this.#adopt(row);
    for (const message of messages) this.#takeHit(message);
    // Only its owner can hurt a player, so a hit goes to whichever zone that is.
    for (const [victims, hit] of hits) this.#writer.send(victims, JSON.stringify(hit));
  }

  /** Each fires from where it is now, at the others as its screen showed them. */
  async #shoot(shooters: Player[], seen: number): Promise<[BigUint64Array, Hit][]> {
    const shots = shooters.map(({ x, y, heading }) => (
      { x, y, endX: x + SIGHT * Math.cos(heading), endY: y + SIGHT * Math.sin(heading), k: 1 }));
    try {
      const answers = await this.world.queryBatch(shots, {
        at: seen, excluded: shooters.map(({ id }) => id), excludedCounts: 1, after: this.#writer,
      });
      return Array.from(answers, ({ ids }, row) => [ids, { side: this.side, shot: shots[row] }]);
    } catch (error) {
      // After a stall the frame may be forgotten, and such shots are too old to be fair.
      if (error instanceof NearfieldError && error.code === "OUT_OF_RANGE") return [];
      throw error;
    }
  }

  #moveAll(): void {
    const players = [...this.players.values()];
    const atHome = players.filter((player) => sideOf(player) === this.side);
    for (const player of players) {
      if (Math.abs(player.x) > ZONE_WIDTH) player.heading = Math.atan2(0, -player.x);
      if (Math.abs(player.y) > this.#height / 2) player.heading = Math.atan2(-player.y, 0);
      player.heading += (Math.random() - 0.5) / 10;
      player.x += STRIDE * Math.cos(player.heading);
      player.y += STRIDE * Math.sin(player.heading);
    }
    this.#writer.move(columnsOf(players));
    for (const leaver of atHome.filter((player) => sideOf(player) !== this.side)) {
      this.#writer.handOver([leaver.id], sideOf(leaver));
      this.#views.drop(leaver.id);
      this.players.delete(leaver.id);
      this.totals["handed over"]++;
    }
  }

  #lookUp(ids: bigint[]): Promise<Iterable<Row<bigint>>> {
    const columns = { position: true, fields: true, owner: true };
    return this.world.get(ids, { columns, after: this.#writer });
  }

  #adopt({ id, x, y, fields: { heading, health }, owner }: Row<bigint>): void {
    if (owner !== this.side) return;
    this.players.set(id, { id, x, y, heading, health });
    this.#views.put(id, {
      range: { around: id, radius: SIGHT },
      leaveRadius: 1.1 * SIGHT,
      rings: [{ beyond: SIGHT / 2, every: 4 }],
      maxMoves: 20,
    });
  }

  #show({ events, crossed, refused }: Round<bigint>): void {
    if (refused.length > 0) throw refused[0].error;
    // A real game would send each event to the player that its view names.
    this.totals.events += events.length;
    for (const id of [...this.#views.contents(SPRING).ids, ...crossed.ids]) {
      const player = this.players.get(id);
      if (player) player.health = FULL_HEALTH;
    }
  }

  #takeHit({ id, data }: Message<bigint>): void {
    const victim = this.players.get(id);
    if (victim === undefined) {
      // It was handed over while the message was on its way here.
      this.#writer.send(id, data);
      this.totals["sent on"]++;
      return;
    }
    this.totals.hits++;
    const { side } = JSON.parse(Buffer.from(data).toString()) as Hit;
    if (side !== this.side) this.totals["from across"]++;
    if (--victim.health > 0) return;
    this.#writer.move(id, Object.assign(victim, this.#spawn(id)), { teleport: true });
  }

  #spawn(id: bigint): Player {
    return {
      id,
      x: (this.side === "west" ? -ZONE_WIDTH : ZONE_WIDTH) * Math.random(),
      y: this.#height * (Math.random() - 0.5),
      heading: 2 * Math.PI * Math.random(),
      health: FULL_HEALTH,
    };
  }
}

async function runZone(client: Client, side: Side, population: number): Promise<never> {
  const world = await client.createWorld("two-zones", {
    fields: ["heading", "health"], historySeconds: 1, ephemeral: true, idleTimeoutSeconds: 60,
  });
  const zone = new Zone(world, side, population);
  await zone.start();
  for (let due = performance.now(); ;) {
    const started = performance.now();
    for (let frame = 0; frame < 60; frame++) {
      await zone.runFrame();
      // A late frame is made up for, but a long stall is not.
      due = Math.max(due + FRAME_MS, performance.now() - 100);
      if (due > performance.now()) await sleep(due - performance.now());
    }
    const rate = Math.round(60_000 / (performance.now() - started));
    const totals = Object.entries(zone.totals).map(([name, count]) => `${count} ${name}`);
    console.log(`${side} (pid ${process.pid}): ${rate} frames a second, `
      + `${zone.players.size} players, ${totals.join(", ")}`);
  }
}

try {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { server: text, players: text, zone: text } });
  const { server = process.env.NEARFIELD_SERVER ?? DEFAULT_ADDRESS, players = "1000" } = values;
  if (!/^[1-9]\d{0,4}$/.test(players)) {
    throw new TypeError(`--players is "${players}", but must be from 1 to 99999`);
  }
  if (values.zone === "west" || values.zone === "east") {
    await runZone(new Client(server), values.zone, Number(players));
  }
  if (values.zone !== undefined) {
    throw new TypeError(`--zone is "${values.zone}", but must be west or east`);
  }
  for (const zone of ["west", "east"]) {
    const child = fork(process.argv[1], [...process.argv.slice(2), "--zone", zone]);
    child.on("exit", (status) => process.exitCode ??= status ?? undefined);
    process.on("SIGTERM", () => child.kill());
  }
} catch (error) {
  if (!(error instanceof Error)) throw error;
  console.error(`game_server: ${error.message}`);
  process.exit(error instanceof NearfieldError ? 1 : 2);
}

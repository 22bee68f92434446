// What the page draws and how it is handled, against answers worked out here.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { launch, open } from "./browser.js";
import { eventually, pathOf, randomNumbers, start, startMap, startServer } from "./programs.js";

const count = (number) => number.toLocaleString("en-US");

describe("the map's page", () => {
  const cleanups = [];
  const suite = { after: (cleanup) => cleanups.push(cleanup) };
  let browser, server, map;
  const visit = (test, hash, options) => open(test, browser, `${map.url}#${hash}`, options);

  const random = randomNumbers(1);
  const scatter = Array.from({ length: 1500 }, (_, id) =>
    ({ id, x: 200 * random() - 100, y: 100 * random() - 50 }));
  const idsWhere = (matches) => scatter.filter(matches).map(({ id }) => `${id}`);

  before(async () => {
    [browser, server] = await Promise.all([launch(), startServer(suite)]);
    suite.after(() => browser.close());
    map = await startMap(suite, server, ["--tag-names", "ship,<b>rock"]);
    server.fill("scatter", "id,x,y", scatter.map(({ id, x, y }) => [id, x, y]));
  });
  after(() => Promise.all(cleanups.map((cleanup) => cleanup())));

  it("draws entities in their places and colors, and follows their changes", async (test) => {
    server.fill("few", "id,x,y,tags",
      ["1,10,20,1", "2,-20,5,2", "3,-5,-15,2", "4,0,0,", "5,9,-9,12"]);
    const page = await visit(test, "world=few&at=0,0,10");
    await page.shows("#groups span", "ship", "<b>rock", "12 (bits 2, 3)", "no tags");
    await page.shows("#groups data", "1", "2", "1", "1");
    await page.paints(100, 200, "ship");
    await page.paints(-200, 50, "rock");
    await page.paints(0, 0, "no tags");
    assert.notDeepEqual(await page.colorAt(100, 200), await page.colorAt(-200, 50));

    server.run(["put", "few", 1, "15,-20"]);
    server.run(["remove", "few", 4]);
    await page.paints(150, -200, "ship");
    await page.paints(100, 200, null);
    await page.paints(0, 0, null);
    await page.shows("#entities", "4");

    await page.getByRole("button", { name: "rock" }).click();
    await page.paints(-200, 50, null);
    await page.paints(150, -200, "ship");
  });

  it("finds what is in a dragged box or circle", async (test) => {
    const page = await visit(test, "world=scatter&at=0,0,10");
    await page.shows("#entities", "1,500");
    await page.getByRole("button", { name: "Box" }).click();
    await page.drag([120, -80], [-250, 150]);
    const inBox = idsWhere(({ x, y }) => x >= -25 && x <= 12 && y >= -8 && y <= 15);
    await page.shows("#query-ids button", ...inBox);
    await page.shows("#query-count", `${inBox.length} entities`);
    const command = await page.textContent("#query-command");
    assert.equal(server.run([...command.split(" ").slice(1), "--count"]), `${inBox.length}\n`);

    await page.keyboard.press("c");
    await page.drag([-100, 50], [-10, 170]);
    const inCircle = idsWhere(({ x, y }) => (x + 10) ** 2 + (y - 5) ** 2 <= 15 ** 2);
    await page.shows("#query-ids button", ...inCircle);
    await page.locator("#query-ids button").last().click();
    const { x, y } = scatter[inCircle.at(-1)];
    await page.shows("#entity dd", `${x}`, `${y}`);

    await page.keyboard.press("Escape");
    await page.keyboard.press("Escape");
    await page.shows("#entity, #query");
  });

  it("shows a volume from the top, with balls at their middles", async (test) => {
    server.run(["world", "create", "tower", "--3d", "--fields", "hp"]);
    server.run(["put", "tower", 1, "10,20,-500", "--tags", 1, "--radius", 4, "--set", "hp=7"]);
    server.run(["put", "tower", 2, "-20,5,1e9", "--tags", 2]);
    const page = await visit(test, "world=tower&at=0,0,10");
    await page.paints(100, 200, "ship");
    await page.paints(-200, 50, "rock");
    await page.shows("#circle-tool");

    await page.keyboard.press("b");
    await page.drag([-250, 0], [150, 250]);
    await page.shows("#query-ids button", "1", "2");
    const command = await page.textContent("#query-command");
    assert.equal(server.run([...command.split(" ").slice(1), "--count"]), "2\n");
    await page.locator("#query-ids button").first().click();
    await page.shows("#entity dt", "x", "y", "z", "radius", "tags", "hp");
    await page.shows("#entity dd", "10", "20", "-500", "4", "ship", "7");
  });

  it("draws nothing from the far side of the antimeridian or of a single seam", async (test) => {
    const spaces = {
      globe: ["--earth"],
      drum: ["--bounds", "-180,-90,180,90", "--wrap-axes", "x"],
    };
    for (const [world, flags] of Object.entries(spaces)) {
      server.run(["world", "create", world, ...flags]);
      server.run(["put", world, 1, "175,10", "--tags", 1]);
      server.run(["put", world, 2, "-175,-10", "--tags", 2]);
      const page = await visit(test, `world=${world}&at=180,0,10`);
      await page.paints(-50, 100, "ship");
      await page.paints(50, -100, null);
      const region = "box=170,-20,200,20&grid=1,1&crowd=0";
      const frame = await fetch(`${map.url}api/frame?world=${world}&${region}`);
      const bytes = Buffer.from(await frame.arrayBuffer());
      assert.equal(bytes.readUInt32LE(bytes.indexOf("\n") + 1), 1);
    }
  });

  it("draws a box across the antimeridian the short way round", async (test) => {
    server.run(["world", "create", "pacific", "--earth"]);
    server.run(["put", "pacific", 1, "170,-10,-170,10"]);
    for (const longitude of [180, -180]) {
      const page = await visit(test, `world=pacific&at=${longitude},0,10`);
      await page.shows("#groups data", "1");
      await eventually(async () =>
        assert.notDeepEqual(await page.colorAt(-55, 55), await page.colorAt(-155, 55)));
    }
  });

  it("pans and zooms by mouse and keys, and its address leads back there", async (test) => {
    const page = await visit(test, "world=scatter&at=0,0,10");
    await page.shows("#entities", "1,500");
    await page.drag([0, 0], [-200, 100]);
    await page.isAt(20, -10, 10);
    await page.mouse.wheel(0, -240);
    await page.isAt(10, -5, 20);
    await page.keyboard.press("ArrowRight");
    await page.isAt(15, -5, 20);
    await page.keyboard.press("-");
    await page.isAt(15, -5, 10);

    // The camera may still be a pixel from its goal, so the address says what must be in view.
    const address = page.url();
    const [atX, atY, scale] = /at=([^&]+)/.exec(address)[1].split(",").map(Number);
    const again = await open(test, browser, address);
    const { width, height } = await again.locator("#map").boundingBox();
    const seen = idsWhere(({ x, y }) =>
      Math.abs(x - atX) * scale <= width / 2 && Math.abs(y - atY) * scale <= height / 2);
    await again.shows("#in-view", count(seen.length));
    await again.keyboard.press("f");
    await again.shows("#in-view", "1,500");
  });

  it("pans, pinches and taps by touch, on a phone's screen", async (test) => {
    server.fill("pair", "id,x,y", ["1,0,0", "2,8,8"]);
    const phone = { hasTouch: true, viewport: { width: 400, height: 760 }, deviceScaleFactor: 2 };
    const page = await visit(test, "world=pair&at=0,0,10", phone);
    await page.shows("#in-view", "2");
    const session = await page.context().newCDPSession(page);
    const swipe = async (...steps) => {
      for (const [i, fingers] of [...steps, []].entries()) {
        await session.send("Input.dispatchTouchEvent", {
          type: i === 0 ? "touchStart" : i < steps.length ? "touchMove" : "touchEnd",
          touchPoints: fingers.map((at) => page.spot(...at)).map(([x, y], id) => ({ x, y, id })),
        });
      }
    };
    await swipe([[0, 0]], [[-50, -50]]);
    await page.isAt(5, 5, 10);
    await swipe([[-50, 0], [50, 0]], [[-100, 0], [100, 0]]);
    await page.isAt(5, 5, 20);
    // A tap finds what is drawn, which may lag behind the address. These are device pixels.
    await page.paints(120, 120, "no tags");
    await page.touchscreen.tap(...page.spot(70, 60));
    await page.shows("#entity-id", "2");
  });

  it("shows ids and data as text, whatever they look like", async (test) => {
    const markup = "<img src=x onerror=alert(1)>&amp;\"'+%41#";
    server.run(["world", "create", "text", "--ids", "string"]);
    server.run(["put", "text", markup, "0,0", "--data", "<script>alert(1)</script>", "--ttl", 900]);
    server.run(["put", "text", "a\n\u202eé🐞", "10,0", "--data", "\x01\x02z"]);
    const page = await visit(test, "world=text&at=0,0,10");
    await page.shows("#in-view", "2");
    await page.mouse.click(...page.spot(0, 0));
    await page.shows("#entity-id", markup);
    await page.shows("#entity dd", "0", "0", "900 s", "<script>alert(1)</script>");
    await page.mouse.click(...page.spot(100, 0));
    await page.shows("#entity-id", "a\\n\\u202eé🐞");
    await page.shows("#entity dd", "10", "0", "01 02 7a");

    await page.keyboard.down("Shift");
    await page.drag([-50, -50], [150, 50]);
    await page.shows("#query-ids button", markup, "a\\n\\u202eé🐞");
    assert.equal(await page.locator("main img, main script, main b").count(), 0);

    await page.goto(`${map.url}#world=${encodeURIComponent(markup)}`);
    await eventually(async () => assert.equal(await page.inputValue("#world"), markup));
    await page.shows("#notice-title", /./);
    assert.equal(await page.locator("main img").count(), 0);
    await page.drag([-400, -250], [-300, -200]);
    await page.shows("#query-command");
  });

  it("picks the smallest box at a click, however large the others are", async (test) => {
    server.fill("boxes", "id,min_x,min_y,max_x,max_y",
      ["1,-1e15,-1e15,1e15,1e15", "2,-20,-10,20,10", "3,5,-5,15,5", "4,-10,0,-10,0"]);
    const page = await visit(test, "world=boxes&at=0,0,10");
    await page.shows("#in-view", "4");
    for (const [right, up, id] of [[-300, 0, "1"], [-40, 40, "2"], [-100, 0, "4"], [100, 0, "3"]]) {
      await page.mouse.click(...page.spot(right, up));
      await page.shows("#entity-id", id);
    }
    await page.shows("#entity dd", "5 to 15", "-5 to 5");
  });

  it("keeps ids and places exact, far from the origin and very close up", async (test) => {
    server.fill("far", "id,x,y", [
      "18446744073709551615,900000000000010,-900000000000000", "2,-1e15,1e15",
      "3,139.7000001,35.7", "4,139.7000002,35.7",
    ]);
    const page = await visit(test, "world=far");
    await page.shows("#in-view", "4");
    await page.goto(`${map.url}#world=far&at=9e14,-9e14,2`);
    await page.paints(20, 0, "no tags");
    await page.mouse.click(...page.spot(20, 0));
    await page.shows("#entity-id", "18446744073709551615");
    await page.shows("#entity dd", "900000000000010", "-900000000000000");

    await page.goto(`${map.url}#world=far&at=139.7,35.7,1e9`);
    await page.paints(200, 0, "no tags");
    await page.mouse.click(...page.spot(100, 0));
    await page.shows("#entity-id", "3");
  });

  it("leaves a far outlier out of every other fit", async (test) => {
    server.fill("outlier", "id,x,y", [...scatter.map(({ id, x, y }) => [id, x, y]), "9999,1e12,0"]);
    const page = await visit(test, "world=outlier");
    await page.shows("#in-view", "1,500");
    await page.keyboard.press("f");
    await page.shows("#in-view", "1,501");
  });

  it("draws and queries across the edges of a wrapping world", async (test) => {
    server.run(["world", "create", "torus", "--bounds", "100,100,300,200", "--wrap"]);
    server.fill("torus", "id,x,y", ["1,295,195", "2,105,105", "3,200,150", "4,270,105"]);
    const page = await visit(test, "world=torus&at=100,100,10");
    await page.paints(-50, -50, "no tags");
    await page.paints(50, 50, "no tags");
    await page.shows("#in-view", "3");
    await page.keyboard.press("b");
    await page.drag([-100, -100], [100, 100]);
    await page.shows("#query-ids button", "1", "2");
    await page.keyboard.press("f");
    await page.shows("#in-view", "4");
  });

  it("turns to density where entities crowd, and back when zoomed in", async (test) => {
    const rows = Array.from({ length: 20_000 }, (_, id) =>
      [id, id % 200 / 200 * 8, Math.floor(id / 200) / 100 * 8]);
    server.fill("crowd", "id,x,y", [...rows, "20000,-100.5,-100.5"]);
    const page = await visit(test, "world=crowd&at=0,0,1");
    await page.shows("#legend h2 *", "Density", "per 4 × 4");
    await page.shows("#ramp-most", "5,000");
    await page.shows("#in-view", "≈ 20,001");
    const lightness = async (...spot) => (await page.colorAt(...spot)).reduce((a, b) => a + b);
    assert.ok(await lightness(4, 4) > 600);
    assert.ok(await lightness(-102, -102) > await lightness(-102, 102) + 50);

    await page.getByRole("button", { name: "Entities" }).click();
    await page.shows("#groups data", "20,001");
    await page.goto(`${map.url}#world=crowd&at=4,4,60`);
    await page.shows("#groups data", "20,000");
  });

  it("colors by owner, and gives the tick and whom it waits for", async (test) => {
    const work = (ticks) => [0, 1].map((worker) => start(test, pathOf("nearfield-bugs"), [
      "--server", server.address, "--world", "bugs", "--worker", worker,
      "--bugs", 300, "--ticks", ticks,
    ]));
    for (const worker of work(1)) assert.equal(await worker.ended, 0, worker.err);
    const { entities } = JSON.parse(server.run(["export", "bugs", "--format", "json"]));
    const bugs = entities.filter(({ tags }) => tags === "1");
    const side = Math.ceil(Math.sqrt(200 * 300));
    const western = bugs.filter(({ x }) => x < side / 2);

    const page = await visit(test, "world=bugs");
    await page.getByRole("button", { name: "Owner" }).click();
    await page.shows("#groups span", "worker-0", "worker-1", "no owner");
    await page.shows("#groups data", `${western.length}`, `${300 - western.length}`, "151");
    await page.shows("#tick", "1");
    await page.shows("#notice-title", "Tick 2 waits for 2 workers to join");

    await page.goto(`${map.url}#world=bugs&color=owner&at=${western[0].x},${western[0].y},500`);
    await page.paints(0, 0, "worker-0");
    await page.mouse.click(...page.spot(0, 0));
    await page.shows("#entity dd", /./, /./, "ship", "worker-0", /^00 00 80 3f/);

    await page.keyboard.press("f");
    const [, eastern] = work(1e9);
    await page.shows("#tick", /\d\d/);
    await eastern.kill();
    await page.shows("#notice-title", /^Tick \d+ waits for worker-1$/);
  });

  it("follows an entity, and holds still while paused", async (test) => {
    server.fill("walk", "id,x,y", ["1,0,0"]);
    const page = await visit(test, "world=walk&at=0,0,10");
    await page.shows("#in-view", "1");
    await page.mouse.click(...page.spot(0, 0));
    await page.getByRole("button", { name: "Follow" }).click();
    server.run(["put", "walk", 1, "5000,-30"]);
    await page.isAt(5000, -30, 10);
    await page.paints(0, 0, "no tags");

    await page.getByRole("button", { name: "Live" }).click();
    await page.shows("#frame-rate", "0");
    server.run(["remove", "walk", 1]);
    await page.shows("#entities", "0");
    await page.shows("#in-view", "1");
    await page.getByRole("button", { name: "Paused" }).click();
    await page.shows("#entity-remark", "It is not in the world any more.");
    await page.shows("#in-view", "0");
  });
});

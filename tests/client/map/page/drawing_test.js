// What the page draws in each space, against answers worked out here.

import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setUp } from "../browser.js";
import { eventually, pathOf, start } from "../programs.js";

const METRES_IN_DEGREE = 6371008.8 * Math.PI / 180;
/** The ends and the middle of the ramp for a field's values. */
const [LOWEST, MIDDLE, HIGHEST] = [[122, 92, 240], [39, 192, 200], [255, 233, 77]];

describe("the map's picture", () => {
  const stage = setUp({ mapFlags: ["--tag-names", "ship,<b>rock"] });
  const { visit, run, fill } = stage;

  it("has entities in their places and colors, and follows their changes", async () => {
    fill("few", "id,x,y,tags", ["1,10,20,1", "2,-20,5,2", "3,-5,-15,2", "4,0,0,", "5,9,-9,12"]);
    const page = await visit("world=few&at=0,0,10");
    await page.shows("#groups span", "ship", "<b>rock", "12 (bits 2, 3)", "no tags");
    await page.shows("#groups data", "1", "2", "1", "1");
    await page.paints(100, 200, "ship");
    await page.paints(-200, 50, "rock");
    await page.paints(0, 0, "no tags");
    assert.notDeepEqual(await page.colorAt(100, 200), await page.colorAt(-200, 50));

    run("put", "few", 1, "15,-20");
    run("remove", "few", 4);
    await page.paints(150, -200, "ship");
    await page.paints(100, 200, null);
    await page.paints(0, 0, null);
    await page.shows("#entities", "4");

    await page.push("<b>rock");
    await page.paints(-200, 50, null);
    await page.paints(150, -200, "ship");
  });

  it("is colored by a field", async () => {
    run("world", "create", "hurt", "--fields", "hp,mass");
    fill("hurt", "id,x,y,hp,mass", ["1,-10,5,0,1e6", "2,0,5,50,1", "3,10,5,100,1000"]);
    const page = await visit("world=hurt&at=0,0,10&color=hp");
    await page.shows("#legend-title, #ramp span", "hp", "0", "50", "100");
    for (const [i, color] of [LOWEST, MIDDLE, HIGHEST].entries()) {
      await page.paints(100 * (i - 1), 50, color);
    }
    run("put", "hurt", 1, "-10,5", "--set", "hp=100");
    await page.paints(-100, 50, HIGHEST);

    await page.choose("#color", "mass");
    await page.shows("#legend-title, #ramp span", "mass", "1", "1000", "1M");
    await page.paints(100, 50, MIDDLE);
  });

  it("has balls at their sizes, and outlines with their holes", async () => {
    fill("shapes", "id,x,y,radius", ["1,-30,10,8", "2,-30,-15,1.8", "3,-1062,-20,1010"]);
    run("put", "shapes", 4, "MULTIPOLYGON (((0 -20, 30 -20, 0 20), (3 -15, 13 -15, 3 -2)), "
    + "((20 15, 25 15, 25 25)))");
    const page = await visit("world=shapes&at=0,0,10");
    await page.shows("#in-view", "4");
    await page.tints(
      [[-360, 130], [-310, -143], [-540, -220], [180, -170], [240, 180]],
      [[-365, 165], [-320, -170], [-505, -220], [55, -120], [180, 50]]);
    for (const [right, up, id] of [[-350, 130, "1"], [-305, -145, "2"], [180, -170, "4"]]) {
      await page.clickAt(right, up);
      await page.shows("#entity-id", id);
    }
    await page.shows("#entity dd", "0 to 30", "-20 to 25", "3 rings, 9 corners");
    await page.clickAt(55, -120);
    await page.shows("#entity");

    // A billion pixels from its corners, an edge is still in its place.
    await page.jump("world=shapes&at=15,0,1e8");
    await page.tints([[-20, -20]], [[20, 20]]);
  });

  it("shows a volume from three sides, in a slab of depth", async () => {
    run("world", "create", "tower", "--3d", "--fields", "hp");
    run("put", "tower", 1, "10,20,-5", "--tags", 1, "--radius", 0.1, "--set", "hp=7");
    run("put", "tower", 2, "-20,5,15", "--tags", 2);
    const page = await visit("world=tower&at=0,0,10");
    await page.paints(100, 200, "ship");
    await page.paints(-200, 50, "rock");
    await page.clickAt(100, 200);
    await page.shows("#entity dt", "x", "y", "z", "radius", "tags", "hp");
    await page.shows("#entity dd", "10", "20", "-5", "0.1", "ship", "7");

    await page.keys("]");
    await page.shows("#slab-text", /^z from -5\.\d+ to -1\.\d+$/);
    await page.shows("#groups span", "ship");
    await page.push("All");
    await page.shows("#groups span", "ship", "<b>rock");
    await page.focus("#slab-low");
    await page.keys("PageUp");
    await page.shows("#groups span", "<b>rock");

    await page.push("Side");
    await page.shows("#slab-text, #axes", "every x", "z ↑\u2003y →");
    await eventually(async () => {
      const [y, z] = await page.camera();
      assert.ok(Math.hypot(y - 12.55, z - 4.95) < 0.1, `the camera is at ${y},${z}`);
    });
    await page.jump("world=tower&view=side&at=0,0,10");
    await page.paints(200, -50, "ship");
    await page.paints(50, 150, "rock");
    await page.jump("world=tower&view=front&at=0,0,10&slab=19,25&color=z");
    await page.shows("#in-view", "1");
    await page.paints(100, -50, LOWEST);
    await page.paints(-200, 150, null);
  });

  it("goes round the Earth, and round a single seam", async () => {
    const spaces = {
      globe: ["--earth"],
      drum: ["--bounds", "-180,-90,180,90", "--wrap-axes", "x"],
    };
    for (const [world, flags] of Object.entries(spaces)) {
      run("world", "create", world, ...flags);
      fill(world, "id,x,y,tags", ["1,175,10,1", "2,-175,-10,2"]);
      const page = await visit(`world=${world}&at=170,0,10`);
      await page.paints(50, 100, "ship");
      await page.paints(150, -100, "rock");
      await page.drag([0, 0], [-200, 0]);
      await page.isAt(-170, 0, 10);
      await page.paints(-150, 100, "ship");
      await page.paints(-50, -100, "rock");
    }
    const page = await visit("world=globe");
    await eventually(async () => assert.equal(Math.abs((await page.camera())[0]), 180));
  });

  it("has boxes and outlines that cross the antimeridian, at either end", async () => {
    run("world", "create", "pacific", "--earth");
    run("put", "pacific", 1, "170,-25,-170,-5");
    run("put", "pacific", 2, "POLYGON ((170 5, 190 5, 190 25, 170 25))");
    const page = await visit("world=pacific&at=-180,0,10");
    await page.tints([[-55, 95], [55, 95], [-55, -95], [55, -95]], [[-155, 95], [155, -95]]);
    await page.jump("world=pacific&at=0,0,3");
    await page.tints([[-525, 25], [525, 25], [-525, -25], [525, -25]], [[-495, 25], [555, 25]]);
  });

  it("has the Earth's true shapes and scale in the middle, and bent circles far off", async () => {
    run("world", "create", "north", "--earth");
    run("put", "north", 1, "10,60", "--radius", METRES_IN_DEGREE);
    run("put", "north", 2, "10,61.5");
    run("put", "north", 3, "13,60");
    const page = await visit("world=north&at=10,60,100");
    await page.paints(0, 150, "no tags");
    await page.paints(150, 0, "no tags");
    await page.tints([[90, 10], [10, 90], [-65, -65]], [[108, 10], [10, 108], [-78, -78]]);
    await page.shows("#scale", "100 km");
    const bar = await page.$eval("#scale", (scale) => getComputedStyle(scale, "::after").width);
    assert.ok(Math.abs(parseFloat(bar) - 1e5 / METRES_IN_DEGREE * 100) < 0.1, bar);

    // It reaches from 40° north on its own side of the pole to 80° on the other.
    run("put", "north", 1, "0,70", "--radius", 30 * METRES_IN_DEGREE);
    await page.jump("world=north&at=0,0,3");
    await page.tints(
      [[5, 130], [-500, 255], [500, 255], [260, 220]], [[5, 110], [500, 225], [260, 190]]);
    await page.shows("#scale", "5,000 km at 0°");
  });

  it("shows ids and data as text, whatever they look like", async () => {
    const markup = "<img src=x onerror=alert(1)>&amp;\"'+%41#";
    run("world", "create", "text", "--ids", "string");
    run("put", "text", markup, "0,0", "--data", "<script>alert(1)</script>", "--ttl", 900);
    run("put", "text", "a\n\u202eé🐞", "10,0", "--data", "\x01\x02z");
    const page = await visit("world=text&at=0,0,10");
    await page.shows("#in-view", "2");
    await page.clickAt(0, 0);
    await page.shows("#entity-id", markup);
    await page.shows("#entity dd", "0", "0", "900 s", "<script>alert(1)</script>");
    await page.clickAt(100, 0);
    await page.shows("#entity-id", "a\\n\\u202eé🐞");
    await page.shows("#entity dd", "10", "0", "01 02 7a");

    await page.keyboard.down("Shift");
    await page.drag([-50, -50], [150, 50]);
    await page.shows("#query-ids button", markup, "a\\n\\u202eé🐞");
    assert.equal(await page.$("main img, main script, main b"), null);

    await page.jump(`world=${encodeURIComponent(markup)}`);
    await eventually(async () =>
      assert.equal(await page.$eval("#world", (menu) => menu.value), markup));
    await page.shows("#notice-title", /./);
    assert.equal(await page.$("main img"), null);
    await page.drag([-400, -250], [-300, -200]);
    await page.keyboard.up("Shift");
    await page.shows("#query-command");
  });

  it("picks the smallest box at a click, however large the others are", async () => {
    fill("boxes", "id,min_x,min_y,max_x,max_y",
      ["1,-1e15,-1e15,1e15,1e15", "2,-20,-10,20,10", "3,5,-5,15,5", "4,-10,0,-10,0"]);
    const page = await visit("world=boxes&at=0,0,10");
    await page.shows("#in-view", "4");
    for (const [right, up, id] of [[-300, 0, "1"], [-40, 40, "2"], [-100, 0, "4"], [100, 0, "3"]]) {
      await page.clickAt(right, up);
      await page.shows("#entity-id", id);
    }
    await page.shows("#entity dd", "5 to 15", "-5 to 5");
  });

  it("keeps ids and places exact, far from the origin and very close up", async () => {
    fill("far", "id,x,y", [
      "18446744073709551615,900000000000010,-900000000000000", "2,-1e15,1e15",
      "3,139.7000001,35.7", "4,139.7000002,35.7",
    ]);
    const page = await visit("world=far");
    await page.shows("#in-view", "4");
    await page.jump("world=far&at=9e14,-9e14,2");
    await page.paints(20, 0, "no tags");
    await page.clickAt(20, 0);
    await page.shows("#entity-id", "18446744073709551615");
    await page.shows("#entity dd", "900000000000010", "-900000000000000");

    await page.jump("world=far&at=139.7,35.7,1e9");
    await page.paints(200, 0, "no tags");
    await page.clickAt(100, 0);
    await page.shows("#entity-id", "3");
  });

  it("goes across the edges of a wrapping world", async () => {
    run("world", "create", "torus", "--bounds", "100,100,300,200", "--wrap");
    fill("torus", "id,x,y,radius", ["1,295,195,", "2,105,105,", "3,202,150,8", "4,270,105,"]);
    const page = await visit("world=torus&at=100,100,10");
    await page.paints(-50, -50, "no tags");
    await page.paints(50, 50, "no tags");
    await page.shows("#in-view", "3");
    await page.keys("b");
    await page.drag([-100, -100], [100, 100]);
    await page.finds(1, 2);
    await page.keys("Escape");
    await page.jump("world=torus&at=100,150,4");
    await page.shows("#in-view", "4");
    await page.tints([[-375, 12], [390, 12]], [[-350, 12], [365, 12], [410, 12]]);
  });

  it("turns to density where entities crowd, and back when zoomed in", async () => {
    const rows = Array.from({ length: 20_000 }, (_, id) =>
      [id, id % 200 / 200 * 8, Math.floor(id / 200) / 100 * 8]);
    fill("crowd", "id,x,y", [...rows, "20000,-100.5,-100.5"]);
    const page = await visit("world=crowd&at=0,0,1");
    await page.shows("#legend h2 *", "Density", "per 4 × 4");
    await page.shows("#ramp-most", "5,000");
    await page.shows("#in-view", "≈ 20,001");
    const lightness = async (...spot) => (await page.colorAt(...spot)).reduce((a, b) => a + b);
    assert.ok(await lightness(4, 4) > 600);
    assert.ok(await lightness(-102, -102) > await lightness(-102, 102) + 50);

    await page.clickAt(4, 4);
    await page.shows("#hint-text", "Zoom in to pick an entity.");
    await page.keys("ArrowLeft");
    await page.shows("#hint-text");
    await page.choose("#layer", "density");
    await page.keys("Enter");
    await page.shows("#hint-text", /set Show to auto/);

    await page.choose("#layer", "entities");
    await page.shows("#groups data", "20,001");
    await page.shows("#hint-text");
    await page.jump("world=crowd&at=4,4,60");
    await page.shows("#groups data", "20,000");
  });

  it("is colored by owner, and gives the tick and whom it waits for", async (test) => {
    const work = (ticks) => [0, 1].map((worker) => start(test, pathOf("nearfield-bugs"), [
      "--server", stage.server.address, "--world", "bugs", "--worker", worker,
      "--bugs", 300, "--ticks", ticks,
    ]));
    for (const worker of work(1)) assert.equal(await worker.ended, 0, worker.err);
    const { entities } = JSON.parse(run("export", "bugs", "--format", "json"));
    const bugs = entities.filter(({ tags }) => tags === "1");
    const side = Math.ceil(Math.sqrt(200 * 300));
    const western = bugs.filter(({ x }) => x < side / 2);

    const page = await visit("world=bugs");
    await page.choose("#color", "owner");
    await page.shows("#groups span", "worker-0", "worker-1", "no owner");
    await page.shows("#groups data", `${western.length}`, `${300 - western.length}`, "151");
    await page.shows("#tick", "1");
    await page.shows("#notice-title", "Tick 2 waits for 2 workers to join");

    await page.jump(`world=bugs&color=owner&at=${western[0].x},${western[0].y},500`);
    await page.paints(0, 0, "worker-0");
    await page.clickAt(0, 0);
    await page.shows("#entity dd", /./, /./, "ship", "worker-0", /^00 00 80 3f/);

    await page.keys("f");
    const [, eastern] = work(1e9);
    await page.shows("#tick", /\d\d/);
    await eastern.kill();
    await page.shows("#notice-title", /^Tick \d+ waits for worker-1$/);
  });
});

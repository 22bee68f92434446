// Moving about, following, pausing, and reaching every control by keyboard and on a phone.

import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { DESKTOP, PHONE, setUp } from "../browser.js";
import { eventually, pathOf, randomNumbers, start } from "../programs.js";

const random = randomNumbers(1);
const scatter = Array.from({ length: 1500 }, (_, id) =>
  [id, 200 * random() - 100, 100 * random() - 50]);

/** Runs in the page. Names each control that is cut off, covered, too small or off the screen. */
function controlsOutOfReach() {
  const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls"] : [];
  const parts = "button, select, input, output, footer > span, #scale, #hint, #notice";
  for (const part of document.querySelectorAll(parts)) {
    if (!part.checkVisibility() || part.matches("#pointer, #query-ids :nth-child(n+3)")) continue;
    const name = part.id || part.textContent;
    if (part.closest("aside")) part.scrollIntoView({ block: "nearest" });
    const { left, top, right, bottom, width, height } = part.getBoundingClientRect();
    if (Math.min(left, top, innerWidth - right, innerHeight - bottom) < 0) {
      faults.push(`${name} is off the screen`);
    }
    if (part.matches("button, output") && part.scrollWidth > part.clientWidth + 1) {
      faults.push(`${name} is cut`);
    }
    if (!part.matches("button, select, input:not(#slab *)")) continue;
    if (Math.min(width, height) < (innerWidth <= 600 ? 32 : 24)) faults.push(`${name} is small`);
    const corners = [[left + 5, top + 5], [right - 5, bottom - 5]];
    if (!corners.every((at) => part.contains(document.elementFromPoint(...at)))) {
      faults.push(`${name} is covered`);
    }
  }
  return faults;
}

describe("handling the map", () => {
  const stage = setUp();
  const { visit, run, fill } = stage;
  const isFollowing = (page) => page.shows("#follow[aria-pressed=true]", "Follow");
  const focusOf = (page) => page.evaluate(() => {
    const { id, textContent } = document.activeElement;
    return id || textContent;
  });
  before(() => fill("scatter", "id,x,y", scatter));

  it("pans and zooms by mouse and keys, and its address leads back there", async () => {
    const page = await visit("world=scatter&at=0,0,10");
    await page.shows("#entities", "1,500");
    await page.drag([0, 0], [-200, 100]);
    await page.isAt(20, -10, 10);
    await page.wheel(-200, 100, -240);
    await page.isAt(10, -5, 20);
    await page.keys("ArrowRight");
    await page.isAt(15, -5, 20);
    await page.keys("-");
    await page.isAt(15, -5, 10);

    // The camera may still be a pixel from its goal, so the address says what must be in view.
    const again = await stage.open(await page.address());
    const [atX, atY, scale] = await again.camera();
    const { width, height } = await (await again.$("#map")).boundingBox();
    const seen = scatter.filter(([, x, y]) =>
      Math.abs(x - atX) * scale <= width / 2 && Math.abs(y - atY) * scale <= height / 2);
    await again.shows("#in-view", seen.length.toLocaleString("en-US"));
    await again.keys("f");
    await again.shows("#in-view", "1,500");
  });

  it("shows the same view after a reload, though it was never panned", async () => {
    run("world", "create", "spread", "--3d", "--fields", "hp");
    fill("spread", "id,x,y,z,hp", ["1,0.123,0,7,1", "2,31.77,5,-9.1,2"]);
    const page = await visit("world=spread&view=front&color=hp&slab=-1,6");
    await page.shows("#in-view", "2");
    await page.camera();
    const [address, picture] = [await page.address(), await page.picture()];
    run("put", "spread", 3, "5000,1,1");
    await page.reload();
    await page.shows("#entities, #in-view", "3", "2");
    assert.ok(await page.picture() === picture);
    assert.equal(await page.address(), address);
  });

  it("leaves a far outlier out of every other fit", async () => {
    fill("outlier", "id,x,y", [...scatter, "9999,1e12,0"]);
    const page = await visit("world=outlier");
    await page.shows("#in-view", "1,500");
    await page.keys("f");
    await page.shows("#in-view", "1,501");
  });

  it("pans, pinches and taps by touch, and a pinch goes on following", async () => {
    fill("pair", "id,x,y", ["1,0,0", "2,8,8"]);
    const page = await visit("world=pair&at=0,0,10", PHONE);
    await page.shows("#in-view", "2");
    await page.swipe([[0, 0], [-50, -50]]);
    await page.isAt(5, 5, 10);
    await page.swipe([[-50, 0], [-100, 0]], [[50, 0], [100, 0]]);
    await page.isAt(5, 5, 20);
    // A tap finds what is drawn, which may lag behind the address.
    await page.paints(60, 60, [157, 184, 217]);
    await page.tapAt(70, 60);
    await page.shows("#entity-id", "2");

    await page.push("Follow");
    await page.isAt(8, 8, 20);
    // The first finger has already moved when the second lands.
    await page.swipe([[0, 100], [-20, 100], [-60, 100]], [[30, 100], [40, 100]]);
    await page.isAt(8, 8, 40);
    run("put", "pair", 2, "30,8");
    await page.isAt(30, 8, 40);
    await page.swipe([[0, 100], [40, 100]]);
    await page.shows("#follow[aria-pressed=true]");
  });

  it("goes on following through a double click, the wheel and the buttons", async () => {
    fill("walk", "id,x,y", ["1,0,0", "2,5010,-20"]);
    const page = await visit("world=walk&at=0,0,10");
    await page.shows("#in-view", "1");
    // A browser that stalls between two clicks takes them for single ones.
    await page.evaluate(() => addEventListener("dblclick", () => document.title = "doubled"));
    await eventually(async () => {
      await page.jump(`world=walk&at=0,0,10&try=${random()}`);
      run("put", "walk", 1, "0,0");
      await page.paints(0, 0, "no tags");
      await page.clickAt(0, 0);
      await page.push("Follow");
      run("put", "walk", 1, "5000,-30");
      await page.paints(100, 100, "no tags");
      await page.clickAt(100, 100, 2);
      assert.equal(await page.title(), "doubled");
    });
    await page.isAt(5000, -30, 20);
    await page.shows("#entity-id", "1");
    await page.wheel(100, 100, 240);
    await page.isAt(5000, -30, 10);
    await page.push("Zoom in");
    await page.isAt(5000, -30, 20);
    await page.clickAt(-200, -200);
    await isFollowing(page);
  });

  it("holds the picture, the cards and the figures at one moment while paused", async () => {
    fill("still", "id,x,y,tags", ["1,0,0,1", "2,10,10,2", "3,90,0,2"]);
    const page = await visit("world=still&at=0,0,10");
    await page.shows("#in-view", "2");
    await page.keys("b");
    await page.drag([-50, -50], [150, 150]);
    await page.clickAt(0, 0);
    await page.push("Follow");
    await page.push("Live");
    await page.shows("#pause", "Paused");
    run("put", "still", 1, "-20,-20");
    run("remove", "still", 2, 3);
    await page.polls();
    await page.shows("#entity dd", "0", "0", /bit 0/);
    await page.shows("#query-ids button", "1", "2");
    await page.shows("#entities", "3");
    await page.isAt(0, 0, 10);

    // So too for what was not on the screen, or not asked about, when it was paused.
    await page.clickAt(100, 100);
    await page.shows("#entity dd", "10", "10", /bit 1/);
    await page.keys("Escape", "p", ...Array(9).fill("ArrowRight"));
    await page.isAt(90, 0, 10);
    await page.paints(0, 0, "bit 1");
    await page.keys("Enter");
    await page.shows("#entity-id", "3");

    await page.keys("b");
    await page.drag([-50, -50], [50, 50]);
    await page.shows("#query-count, #query-remark", "0 entities", /the picture has moved on/);
    await page.shows("#entity-remark", "It is not in the world at this moment.");
    await page.shows("#pause, #entities, #in-view", "Paused", "1", "0");
    await page.keys(" ");
    await page.shows("#entity-remark", "It is not in the world any more.");
  });

  it("stops on a bug that it follows, and its cards agree with the picture", async (test) => {
    for (const worker of [0, 1]) {
      start(test, pathOf("nearfield-bugs"), [
        "--server", stage.server.address, "--world", "bugs", "--worker", worker,
        "--bugs", 100, "--ticks", 1e9,
      ]);
    }
    const page = await visit("world=bugs");
    await page.shows("#moving", /^[1-9]/);
    await page.push("2 (bit 1)");
    await page.keys("Enter", "l", "c");
    await isFollowing(page);
    await page.drag([0, 0], [200, 0]);
    await page.enter("#query-radius", 1000);
    await page.push("Live");
    await page.shows("#pause", "Paused");
    const seen = async () => [await page.picture(), ...await page.texts("aside, footer b")];
    // Each part takes a moment to come to the still, and then none changes.
    await eventually(async () => {
      const first = await seen();
      await page.polls();
      assert.ok(`${await seen()}` === `${first}`, "it goes on");
      const [x, y] = (await page.texts("#entity dd")).map(Number);
      const [atX, atY, scale] = await page.camera();
      const side = Math.ceil(Math.sqrt(200 * 100));
      const offs = [x - atX, y - atY].map((off) => off - side * Math.round(off / side));
      assert.ok(Math.hypot(...offs) * scale < 1.5, `the card is ${offs} from the middle`);
      const [total] = await page.texts("footer span:first-child");
      assert.deepEqual(await page.texts("#query-count"), [total]);
    });
  });

  it("can be worked by keyboard alone, with the focus in sight", async () => {
    const page = await visit("world=scatter&at=0,0,10");
    await page.shows("#in-view", /\d/);
    const tabTo = async (wanted) => {
      const stops = [];
      while (stops.at(-1) !== wanted) {
        assert.ok(stops.length < 16, `Tab leads through ${stops}`);
        await page.keys("Tab");
        stops.push(await focusOf(page));
        const ring = await page.$eval(":focus", (one) => getComputedStyle(one).outlineStyle);
        assert.equal(ring, "solid", `${stops.at(-1)} has no ring`);
      }
      return stops;
    };
    await tabTo("map");
    await page.shows("#crosshair", "");
    await page.keys("ArrowUp", "Enter");
    const distance = ([, x, y]) => Math.hypot(x, y - 10);
    const [nearest] = scatter.reduce((a, b) => distance(a) < distance(b) ? a : b);
    await page.shows("#entity-id", `${nearest}`);

    await page.keys("Escape", "c", "Enter", ...Array(4).fill("ArrowRight"), "Enter");
    await page.shows("#query-remark", "The first 200 by id.");
    const ids = await page.texts("#query-ids button");
    await tabTo(ids[0]);
    await page.keys("End", "ArrowLeft", "Enter");
    await page.shows("#entity-id", ids[198]);
    assert.deepEqual(await tabTo("zoom-in"), ["zoom-in"]);
    await page.keys("Shift+Tab");
    assert.equal(await focusOf(page), ids[198]);
    await page.keys("Escape", "Escape");
    assert.equal(await focusOf(page), "map");
  });

  it("takes shortcuts after a menu or a button was used", async () => {
    // A menu would jump to these at their first letters.
    for (const world of ["brook", "creek"]) fill(world, "id,x,y", ["1,0,0"]);
    const page = await visit("world=scatter");
    await page.choose("#world", "creek");
    await page.isAt(0, 0, 10);
    await page.keys("b", "ArrowRight");
    await page.shows("#tool [aria-pressed=true]", "Box");
    await page.isAt(10, 0, 10);

    await page.focus("#world");
    await page.keys("c", "b", "+");
    await page.isAt(10, 0, 20);
    assert.match(await page.address(), /world=creek/);
    await page.focus("#color");
    await page.keys("ArrowDown");
    await page.shows("#legend-title", "Owners");
    assert.equal(await focusOf(page), "color");

    await page.push("Circle");
    await page.keys(" ");
    await page.shows("#pause", "Paused");
  });

  it("has every control readable and in reach, at any size", async () => {
    const world = "a-world-with-a-name-that-is-longer-than-most";
    run("world", "create", world,
      "--3d", "--fields", "a field with a long name", "--history", 60);
    fill(world, "id,x,y,z,tags", scatter.map(([id, x, y]) => [id, x / 9, y / 9, x + y, id % 12]));
    const page = await visit(`world=${world}&at=0,0,10&slab=-100.25,100.25`);
    // Two phones, one on its side, and the narrowest of each other layout.
    const sizes = [
      [320, 568], [360, 740], [740, 360], [601, 900], [861, 600], [1021, 600], [1241, 700],
    ];
    const check = async () => {
      for (const [width, height] of sizes) {
        await page.setViewport({ width, height });
        await eventually(async () =>
          assert.deepEqual(await page.evaluate(controlsOutOfReach), [], `at ${width} × ${height}`));
      }
      await page.setViewport(DESKTOP);
    };
    await page.shows("#groups span", ...Array(11).fill(/./));
    await check();
    await page.keys("Enter", "v", "Enter", "ArrowUp", "Enter", "g", "Enter", "ArrowUp", "Enter");
    await page.keys("ArrowLeft", "Enter");
    await page.shows("#hint-finish, #query-count, #moment-text", "Finish", /entit/, "now");
    await check();
  });
});

// Queries drawn by mouse, finger and keyboard, against brute force. Each card's command is run too.

import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { PHONE, setUp } from "../browser.js";
import {
  eventually, makeCredentials, randomNumbers, shell, startMap, startServer,
} from "../programs.js";

const random = randomNumbers(1);
const scatter = Array.from({ length: 1500 }, (_, id) =>
  ({ id, x: 200 * random() - 100, y: 100 * random() - 50, z: 20 * random() - 10 }));
const idsWhere = (matches) => scatter.filter(matches).map(({ id }) => id);
const radians = (degrees) => degrees * Math.PI / 180;

// All are drawn from -10,5 to 10,20, which at 10 pixels to a unit are these places.
const [FROM, TO, THIRD] = [[-100, 50], [100, 200], [-100, 200]];
const along = ({ x, y }) => 0.8 * (x + 10) + 0.6 * (y - 5);
const aside = ({ x, y }) => 0.8 * (y - 5) - 0.6 * (x + 10);
const inBox = ({ x, y }) => Math.abs(x) <= 10 && y >= 5 && y <= 20;
const inCone = (angle) => (one) => Math.hypot(along(one), aside(one)) <= 25
  && Math.abs(Math.atan2(aside(one), along(one))) <= radians(angle / 2);

function hitsOfSegment(radius) {
  const touch = (one) => Math.max(0, along(one) - Math.sqrt(radius ** 2 - aside(one) ** 2));
  return scatter
    .filter((one) => Math.hypot(Math.max(0, -along(one), along(one) - 25), aside(one)) <= radius)
    .sort((a, b) => touch(a) - touch(b)).map(({ id }) => id);
}

const DRAGGED = [
  ["Box", "b", idsWhere(inBox)],
  ["Circle", "c", idsWhere(inCone(360))],
  ["Segment", "s", hitsOfSegment(0.6)],
  ["Cone", "v", idsWhere(inCone(60))],
];
const IN_TRIANGLE = idsWhere((one) => inBox(one) && aside(one) >= 0);

describe("the map's queries", () => {
  const stage = setUp();
  const { visit, run, fill } = stage;
  before(() => fill("scatter", "id,x,y", scatter.map(({ id, x, y }) => [id, x, y])));

  it("are drawn with a mouse, and their numbers typed", async () => {
    const page = await visit("world=scatter&at=0,0,10");
    await page.shows("#in-view", /\d/);
    for (const [tool, , ids] of DRAGGED) {
      await page.push(tool);
      await page.drag(FROM, TO);
      await page.finds(...ids);
    }
    await page.tints([[105, 150]], [[-55, 200]]);
    await page.enter("#query-angle", 200);
    await page.finds(...idsWhere(inCone(200)));
    await page.tints([[-55, 200]], [[-255, -50]]);
    await page.enter("#query-angle", 400);
    await page.shows("#query-count, #query-remark", "No answer", /angle/);

    await page.keys("s");
    await page.drag(FROM, TO);
    await page.enter("#query-radius", 3);
    await page.finds(...hitsOfSegment(3));

    await page.push("Polygon");
    for (const corner of [FROM, TO, [0, -100]]) await page.clickAt(...corner);
    await page.keys("Backspace");
    await page.clickAt(...THIRD, 2);
    await page.finds(...IN_TRIANGLE);
    await page.isAt(0, 0, 10);

    await page.push(`${IN_TRIANGLE[1]}`);
    await page.shows("#entity dd", `${scatter[IN_TRIANGLE[1]].x}`, `${scatter[IN_TRIANGLE[1]].y}`);
    await page.keys("Escape", "Escape");
    await page.shows("#entity, #query");
  });

  it("are drawn with a finger", async () => {
    const page = await visit("world=scatter&at=0,0,10", PHONE);
    // A browser may take a tap soon after a swipe as one that only stops it.
    const choose = (tool) => eventually(async () => {
      await page.touchscreen.tap(...await page.buttonSpot(tool));
      assert.deepEqual(await page.texts("#tool [aria-pressed=true]"), [tool]);
    });
    await page.shows("#in-view", /\d/);
    for (const [tool, , ids] of DRAGGED) {
      await choose(tool);
      await page.swipe([FROM, TO]);
      await page.finds(...ids);
    }
    await choose("Polygon");
    for (const corner of [FROM, TO, THIRD]) await page.tapAt(...corner);
    await page.shows("#hint-finish", "Finish");
    await eventually(async () => {
      if ((await page.texts("#hint-finish")).length === 0) return;
      await page.touchscreen.tap(...await page.buttonSpot("Finish"));
      assert.fail("it is not finished");
    });
    await page.finds(...IN_TRIANGLE);
  });

  it("are drawn with the keyboard alone", async () => {
    const page = await visit("world=scatter&at=-10,5,20");
    await page.shows("#in-view", /\d/);
    const way = (across, up) => [...Array(4).fill(across), ...Array(3).fill(up)];
    const [there, back] = [way("ArrowRight", "ArrowUp"), way("ArrowLeft", "ArrowDown")];
    for (const [, key, ids] of DRAGGED) {
      await page.keys(key, "Enter");
      await page.shows("#hint-text", /press Enter at the/);
      await page.keys(...there, "Enter", ...back);
      if (key === "s") await page.enter("#query-radius", 0.6);
      await page.finds(...ids);
    }
    await page.keys("g", "Enter", ...there, "Enter", ...back.slice(0, 4), "Enter", "Enter");
    await page.finds(...IN_TRIANGLE);
  });

  it("fill the slab of a volume, or lie in the middle of it", async () => {
    fill("cloud", "id,x,y,z", scatter.map(({ id, x, y, z }) => [id, x, y, z]));
    const page = await visit("world=cloud&at=0,0,10&slab=2,8");
    const draw = async (tool) => {
      await page.shows("#in-view", /\d/);
      await page.push(tool);
      await page.drag(FROM, TO);
    };
    const inSlab = ({ z }) => z >= 2 && z <= 8;
    await draw("Box");
    await page.finds(...idsWhere((one) => inBox(one) && inSlab(one)));
    await page.push("Polygon");
    for (const corner of [FROM, TO, THIRD, FROM]) await page.clickAt(...corner);
    await page.finds(...IN_TRIANGLE.filter((id) => inSlab(scatter[id])));
    await draw("Circle");
    const inSphere = (z) => (one) => Math.hypot(along(one), aside(one), one.z - z) <= 25;
    await page.finds(...idsWhere(inSphere(5)));
    await page.enter("#query-depth", -20);
    await page.finds(...idsWhere(inSphere(-20)));

    // From the side, y is across and z is up.
    await page.jump("world=cloud&at=0,0,10&view=side&slab=-30,10");
    await page.shows("#tool button", "Pan", "Box", "Circle", "Segment", "Cone");
    await draw("Cone");
    await page.finds(...idsWhere(({ x, y, z }) => {
      const turned = { x: y, y: z };
      const distance = Math.hypot(along(turned), aside(turned), x + 10);
      return distance <= 25 && along(turned) >= distance * Math.cos(radians(30));
    }));
    await page.push("All");
    await draw("Box");
    await page.finds(...idsWhere(({ y, z }) => inBox({ x: y, y: z })));
  });

  it("go by metres on the Earth, and across the antimeridian", async () => {
    fill("pacific", "id,lon,lat", scatter.map(({ id, x, y }) => [id, x + 180, y]));
    const page = await visit("world=pacific&at=-180,0,10");
    await page.shows("#tool button", "Pan", "Box", "Circle", "Polygon");
    await page.keys("b");
    await page.drag(TO, FROM);
    await page.finds(...idsWhere(inBox));
    await page.shows("#query-command", /--box 170,5,-170,20 /);
    await page.keys("g");
    for (const corner of [TO, THIRD, FROM, TO]) await page.clickAt(...corner);
    await page.finds(...IN_TRIANGLE);

    await page.keys("c");
    await page.drag(FROM, TO);
    const metresTo = ({ x, y }) => 6371008.8 * Math.acos(Math.sin(radians(5)) * Math.sin(radians(y))
      + Math.cos(radians(5)) * Math.cos(radians(y)) * Math.cos(radians(x + 10)));
    await page.shows("#query-title", "In the circle");
    const radius = await page.$eval("#query-radius", (input) => input.valueAsNumber);
    assert.ok(Math.abs(radius - metresTo({ x: 10, y: 20 })) <= 5000, `${radius}`);
    await page.finds(...idsWhere((one) => metresTo(one) <= radius));
  });

  it("give commands that work for any world's name, over TLS and with a token", async (test) => {
    run("world", "create", "--", "-dash");
    const empty = await visit("world=-dash");
    await empty.shows("#notice-title", "World -dash is empty");
    shell((await empty.texts("#notice-command"))[0]);
    await empty.shows("footer span:first-child", "1 entity");
    await empty.keys("b");
    await empty.drag([-50, -50], [50, 50]);
    await empty.finds(1);

    const { serverFlags, tlsFlags, token } = makeCredentials(test);
    const server = await startServer(test, ["--in-memory", ...serverFlags]);
    server.run([...tlsFlags, "--token", token, "import", "arena", "-"], "id,x,y\n7,0,0\n");
    const map = await startMap(test, server, [...tlsFlags, "--token", token]);
    const page = await stage.open(map.url);
    await page.shows("#in-view", "1");
    await page.keys("b");
    await page.drag([-50, -50], [50, 50]);
    await page.shows("#query-count, #query-remark", "1 entity", /NEARFIELD_TOKEN/);
    const [command] = await page.texts("#query-command");
    assert.equal(shell(`${command} --format ids`, { NEARFIELD_TOKEN: token }), "7\n");
    assert.ok(!(await (await fetch(`${map.url}api/setup`)).text()).includes(token));
  });
});

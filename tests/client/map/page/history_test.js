// The scrubber of a world with history.

import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setUp } from "../browser.js";
import { eventually, pathOf, start } from "../programs.js";

describe("the map's scrubber", () => {
  const stage = setUp();
  const { visit, run, fill } = stage;

  it("goes back frame by frame, and the cards and commands go with it", async () => {
    run("world", "create", "duel", "--history", 3600);
    run("put", "duel", 2, "0,10", "--tags", 2, "--frame", 1);
    for (const frame of [1, 2, 3, 4, 5]) {
      run("put", "duel", 1, `${10 * frame - 30},0`, "--tags", 1, "--frame", frame);
      if (frame === 3) run("remove", "duel", 2, "--frame", frame);
    }
    const page = await visit("world=duel&at=0,0,10");
    await page.shows("#pause, #moment-text, #in-view", "Live", "now, frame 5", "1");
    await page.paints(200, 0, "bit 0");
    await page.clickAt(200, 0);

    await page.keys(",");
    await page.shows("#pause, #moment-text", "Paused", "frame 4");
    await page.paints(100, 0, "bit 0");
    await page.shows("#entity dd", "10", "0", /bit 0/);
    await page.focus("#moment");
    await page.keys("ArrowLeft", "ArrowLeft");
    await page.shows("#moment-text, #entities", "frame 2", "2");
    await page.paints(0, 100, "bit 1");
    await page.paints(-100, 0, "bit 0");

    await page.keys("b");
    await page.drag([-150, -50], [50, 150]);
    await page.finds(1, 2);
    await page.shows("#query-remark");
    await page.push("Later");
    await page.finds(1);

    const { x, y, width, height } = await (await page.$("#moment")).boundingBox();
    await page.mouse.move(x + width / 2, y + height / 2);
    await page.mouse.down();
    await page.mouse.move(x, y + height / 2);
    await page.shows("#moment-text", "frame 1");
    await page.finds(2);
    await page.mouse.move(x + width, y + height / 2);
    await page.mouse.up();
    await page.shows("#pause, #moment-text", "Live", "now, frame 5");
    await page.finds();
  });

  it("goes by seconds where nothing is stamped, and is absent with no history", async () => {
    run("world", "create", "drift", "--history", 3600);
    fill("drift", "id,x,y", ["1,-10,0"]);
    const page = await visit("world=drift&at=0,0,10");
    await page.paints(-100, 0, "no tags");
    await page.polls();
    const then = Date.now();
    await page.polls();
    run("put", "drift", 1, "10,0");
    await page.paints(100, 0, "no tags");
    await page.shows("#moment-text", "now");
    // A stall between the slider and the server makes it another moment, and so another try.
    await eventually(async () => {
      await page.$eval("#moment", (slider, time) => {
        slider.valueAsNumber = Math.round((time - Date.now()) / 100);
        slider.dispatchEvent(new Event("input"));
      }, then);
      await page.shows("#pause, #moment-text", "Paused", /^\d+\.\d s ago$/);
      await page.polls();
      assert.ok((await page.colorAt(-100, 0))[2] > 150);
    });

    fill("forgetful", "id,x,y", ["1,0,0"]);
    await page.choose("#world", "forgetful");
    await page.shows("#pause, #time", "Live");
  });

  it("keeps a tick that the world has since forgotten", async (test) => {
    // The demo remembers 100 ticks.
    const demo = start(test, pathOf("nearfield-bugs"),
      ["--server", stage.server.address, "--bugs", 50, "--rate", 200, "--ticks", 1e6]);
    const page = await visit(`world=${await demo.printed(/#world=(\S+)\n/)}`);
    await page.shows("#moment-text", /^now, tick [\d,]{3}/);
    await page.focus("#moment");
    // The oldest tick is most often gone by the time it is asked for, and a later one stands in.
    await page.keys("Home");
    await page.shows("#pause", "Paused");
    const tick = await eventually(async () => {
      const [text, number] = await page.texts("#moment-text, #tick");
      assert.equal(text, `tick ${number}`);
      const oldest = await page.$eval("#moment", ({ min }) => Number(min));
      assert.ok(oldest > Number(number.replaceAll(",", "")));
      return number;
    });
    await page.keys("-");
    await page.polls();
    await page.shows("#tick", tick);

    await page.keys("b");
    await page.drag([-50, -50], [50, 50]);
    await page.shows("#query-remark", /the picture has moved on/);
  });
});

// The page says what is going on as worlds and servers come and go, and recovers by itself.

import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, it } from "node:test";
import { setUp } from "../browser.js";
import {
  eventually, freePort, pathOf, scratchFolder, start, startMap, startServer,
} from "../programs.js";

describe("the map in trouble", () => {
  const stage = setUp({ watchesNetwork: true });
  const { open } = stage;

  it("keeps up as worlds are created, filled, chosen and dropped", async (test) => {
    const server = await startServer(test);
    const page = await open((await startMap(test, server)).url);
    await page.shows("#notice-title", "This server has no worlds yet");
    server.run(["world", "create", "first"]);
    await page.shows("#notice-title", "World first is empty");
    server.fill("first", "x,y", ["7000,7000", "7001,7002"]);
    await page.shows("#in-view", "2");
    await page.shows("#notice-title");

    server.fill("second", "x,y", ["1,1", "2,2", "3,3"]);
    await page.choose("#world", "second");
    await page.shows("#in-view", "3");
    server.run(["world", "drop", "second"]);
    await page.shows("#notice-title", "World second is gone");
    await page.shows("#legend");
    server.fill("second", "id,x,y", ["ann,-500,-500"]);
    await page.paints(0, 0, "no tags");
    await page.shows("#notice-title");
  });

  it("rides out a killed server, and says when the map itself has stopped", async (test) => {
    const flags = ["--data-dir", scratchFolder(test)];
    const server = await startServer(test, flags, `127.0.0.1:${await freePort()}`);
    server.fill("arena", "id,x,y", ["1,0,0", "2,10,10"]);
    const map = await startMap(test, server);
    const page = await open(`${map.url}#world=arena&at=0,0,10`);
    await page.paints(100, 100, "no tags");

    await page.keys("b");
    await page.drag([-150, 50], [150, 150]);
    await page.clickAt(100, 100);
    await page.shows(".headline", "2", "1 entity");

    await server.kill();
    await page.shows("#notice-title", `Cannot reach ${server.address}`);
    await page.shows(".remark", "The server cannot be reached.", "The server cannot be reached.");
    await page.push("Offline");
    (await startServer(test, flags, server.address)).run(["put", "arena", 2, "-10,10"]);
    await page.paints(-100, 100, "no tags");
    await page.shows("#pause", "Live");

    await map.kill();
    await page.shows("#notice-title", "The map has stopped");
    await page.shows(".remark", "The map has stopped.", "The map has stopped.");
  });

  it("shows the demo's bugs, and goes on to its next run", async (test) => {
    const variables = { NEARFIELD_MAP_PORT: `${await freePort()}` };
    const demo = async (bugs, ...flags) => {
      const words = ["demo", "--bugs", bugs, "--rate", 20, "--ticks", 1e6, ...flags];
      const run = start(test, pathOf("nearfield"), words, variables);
      return Object.assign(run, { url: await run.printed(/Watch them at (\S+)\n/) });
    };
    let run = await demo(2000);
    const page = await open(run.url);
    await page.shows("#groups span", "bug", "food");
    await page.shows("#groups data", "2,000", /\d/);
    await page.shows("#moving", /^[1-9]\d%$/);
    await page.shows("#tick-rate", /[1-9]/);
    const [address, first] = [await page.address(), await page.picture()];
    await eventually(async () => assert.ok(await page.picture() !== first));
    await page.keys(" ", "+");

    // On a server that outlives it, a run that is killed leaves its world behind.
    for (const bugs of [30, 40]) {
      await run.kill();
      await page.shows("#notice-title", "The map has stopped");
      run = await demo(bugs, "--server", stage.server.address);
      await page.shows("#groups data", `${bugs}`, /\d/);
      await page.shows("#pause", "Live");
    }
    await (await open(address)).shows("#groups data", "40", /\d/);
  });

  it("keeps its secret to itself, and outlives a restart of the map", async (test) => {
    const server = await startServer(test);
    server.fill("arena", "x,y", ["1,1"]);
    const [state, port] = [scratchFolder(test), await freePort()];
    const another = () => startMap(test, server, ["--port", port], { XDG_STATE_HOME: state });
    let map = await another();
    const secret = new URL(map.url).pathname.slice(1, -1);
    const page = await open(map.url);
    await page.shows("#in-view", "1");
    const request = await page.waitForRequest((one) => one.url().includes("/api/"));
    assert.ok(!JSON.stringify(request.headers()).includes(secret));
    assert.deepEqual(await page.browser().cookies(), []);
    assert.ok(!readFileSync(`/proc/${map.pid}/cmdline`, "utf8").includes(secret));

    // The paused picture is lost with the map, so the page takes another.
    await page.push("Live");
    await page.shows("#pause", "Paused");
    await map.kill();
    await page.shows("#notice-title", "The map has stopped");
    server.run(["put", "arena", 9, "2,2"]);
    map = await another();
    await page.keys("-");
    await page.shows("#pause, #in-view", "Paused", "2");

    await map.kill();
    rmSync(`${state}/nearfield/map-secret`);
    await another();
    await page.shows("#notice-title", "This address is out of date");
    await page.shows("#notice-text", /Open the whole address that/);
  });

  it("needs a token only if the server does, and then one that may read", async (test) => {
    const tokens = `${scratchFolder(test)}/tokens`;
    writeFileSync(tokens, "admin-0123456789ab admin *\nreader-0123456789a read *\n");
    const server = await startServer(test, ["--in-memory", "--tokens", tokens]);
    server.run(["--token", "admin-0123456789ab", "import", "arena", "-"], "x,y\n1,1\n");
    const refused = await open((await startMap(test, server)).url);
    await refused.shows("#notice-title", `${server.address} refuses the map`);
    const map = await startMap(test, server, ["--token", "reader-0123456789a"]);
    await (await open(map.url)).shows("#in-view", "1");
  });
});

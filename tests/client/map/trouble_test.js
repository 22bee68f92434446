// The page says what is going on as worlds and servers come and go, and recovers by itself.

import { writeFileSync } from "node:fs";
import { after, before, describe, it } from "node:test";
import { launch, open } from "./browser.js";
import { scratchFolder, startMap, startServer } from "./programs.js";

describe("the map in trouble", () => {
  let browser;
  before(async () => browser = await launch());
  after(() => browser.close());

  it("keeps up as worlds are created, filled, chosen and dropped", async (test) => {
    const server = await startServer(test);
    const page = await open(test, browser, (await startMap(test, server)).url);
    await page.shows("#notice-title", "This server has no worlds yet");
    server.run(["world", "create", "first"]);
    await page.shows("#notice-title", "World first is empty");
    server.fill("first", "x,y", ["7000,7000", "7001,7002"]);
    await page.shows("#in-view", "2");
    await page.shows("#notice-title");

    server.fill("second", "x,y", ["1,1", "2,2", "3,3"]);
    await page.selectOption("#world", "second");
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
    const server = await startServer(test, flags);
    server.fill("arena", "id,x,y", ["1,0,0", "2,10,10"]);
    const map = await startMap(test, server);
    const page = await open(test, browser, `${map.url}#world=arena&at=0,0,10`);
    await page.paints(100, 100, "no tags");

    await server.kill();
    await page.shows("#notice-title", `Cannot reach ${server.address}`);
    await page.shows("#pause", "Offline");
    (await startServer(test, flags, server.address)).run(["put", "arena", 2, "-10,10"]);
    await page.paints(-100, 100, "no tags");
    await page.shows("#pause", "Live");

    await map.kill();
    await page.shows("#notice-title", "The map has stopped");
  });

  it("needs a token only if the server does, and then one that may read", async (test) => {
    const tokens = `${scratchFolder(test)}/tokens`;
    writeFileSync(tokens, "admin-0123456789ab admin *\nreader-0123456789a read *\n");
    const server = await startServer(test, ["--in-memory", "--tokens", tokens]);
    server.run(["--token", "admin-0123456789ab", "import", "arena", "-"], "x,y\n1,1\n");
    const refused = await open(test, browser, (await startMap(test, server)).url);
    await refused.shows("#notice-title", `${server.address} refuses the map`);
    const map = await startMap(test, server, ["--token", "reader-0123456789a"]);
    await (await open(test, browser, map.url)).shows("#in-view", "1");
  });
});

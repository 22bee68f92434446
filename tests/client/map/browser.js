// The map's page in a browser on PATH, seen as a user sees it: by its words and its pixels.
// MAP_BROWSER chooses chromium, which is the default, or firefox.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, afterEach, before } from "node:test";
import puppeteer from "puppeteer-core";
import { eventually, PATIENCE, shell, startMap, startServer } from "./programs.js";

export const DESKTOP = { width: 1200, height: 700 };
export const PHONE = { width: 360, height: 740, deviceScaleFactor: 2 };

/** Neither may look up a name, so neither can call its makers. */
const BROWSERS = {
  chromium: {
    programs: ["chromium", "chromium-browser"],
    browser: "chrome",
    args: [
      "--disable-gpu", "--disable-quic", "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ...process.getuid() === 0 ? ["--no-sandbox"] : [],
    ],
  },
  firefox: {
    programs: ["firefox-esr", "firefox"],
    browser: "firefox",
    extraPrefsFirefox: { "network.dns.disabled": true },
  },
};

/** Watching the network slows a browser down, so only tests that need to do it. */
export function launch(networkEnabled = false) {
  const { programs, ...options } = BROWSERS[process.env.MAP_BROWSER ?? "chromium"];
  const executablePath = process.env.PATH.split(delimiter)
    .flatMap((folder) => programs.map((program) => join(folder, program)))
    .find(existsSync);
  assert.ok(executablePath, `there is no ${programs[0]} on PATH`);
  return puppeteer.launch({ executablePath, networkEnabled, timeout: PATIENCE, ...options });
}

/** Gives the tests of a `describe` one tab of a browser, and one server with a map of it. */
export function setUp({ mapFlags = [], watchesNetwork = false } = {}) {
  const cleanups = [];
  const suite = { after: (cleanup) => cleanups.push(cleanup) };
  let page, map;
  const stage = {
    /** Loads `url` afresh. */
    async open(url, viewport = DESKTOP) {
      await page.goto("about:blank");
      await page.setViewport(viewport);
      await page.mouse.move(0, 0);
      await page.goto(url);
      return page;
    },
    visit: (hash, viewport) => stage.open(`${map.url}#${hash}`, viewport),
    run: (...words) => stage.server.run(words),
    fill: (...table) => stage.server.fill(...table),
  };
  before(async () => {
    const browser = await launch(watchesNetwork);
    suite.after(() => browser.close());
    [page, stage.server] = await Promise.all([openTab(browser), startServer(suite)]);
    map = await startMap(suite, stage.server, mapFlags);
  });
  afterEach(() => assert.deepEqual(page.faults.splice(0), []));
  after(() => Promise.all(cleanups.map((cleanup) => cleanup())));
  return stage;
}

/** Its `faults` list what a page threw, and how it broke its policy, as by asking elsewhere. */
export async function openTab(browser) {
  const page = await browser.newPage();
  const faults = [];
  page.setDefaultTimeout(PATIENCE);
  page.on("pageerror", (error) => faults.push(error.stack));
  await page.evaluateOnNewDocument(() => addEventListener("securitypolicyviolation", (event) =>
    reportError(new Error(`${event.violatedDirective} forbids ${event.blockedURI}`))));
  return Object.assign(page, { faults }, wordsOf(page), pixelsOf(page), handsOn(page));
}

function wordsOf(page) {
  return {
    texts: (selector) => page.evaluate((all) => [...document.querySelectorAll(all)]
      .filter((one) => one.checkVisibility()).map((one) => one.textContent), selector),

    /** Waits until the visible elements of `selector` hold these texts. */
    shows: (selector, ...expected) => eventually(async () => {
      const actual = await page.texts(selector);
      const matched = expected.map((one, i) => one.test?.(actual[i] ?? "") ? actual[i] : one);
      assert.deepEqual(actual, matched);
    }),

    /** Waits until a query's card lists these ids, and runs its command to find as many. */
    async finds(...ids) {
      await page.shows("#query-ids button", ...ids.map(String));
      await page.shows("#query-count", `${ids.length} ${ids.length === 1 ? "entity" : "entities"}`);
      const [command] = await page.texts("#query-command");
      assert.equal(shell(command.replace("query", "query --count")), `${ids.length}\n`, command);
    },

    /** Waits until the page has asked after its world a few times, and so had time to change. */
    async polls() {
      await page.evaluate(() => performance.clearResourceTimings());
      await eventually(async () => assert.ok(await page.evaluate(() => performance.getEntries()
        .filter(({ name }) => name.includes("api/world?")).length >= 3)));
    },

    address: () => page.evaluate(() => location.href),

    /** The x and y of the middle and the scale, as the address has them. */
    camera: () => eventually(async () =>
      /at=([^&]+)/.exec(await page.address())[1].split(",").map(Number)),

    /** Waits until the address has this camera, to within a pixel or two. */
    isAt: (x, y, scale) => eventually(async () => {
      const at = await page.camera();
      const off = Math.hypot(at[0] - x, at[1] - y) * scale;
      assert.ok(off < 2 && Math.abs(at[2] / scale - 1) < 0.002, `the camera is at ${at}`);
    }),
  };
}

// Places are given as so many pixels right of and above the map's middle.
function pixelsOf(page) {
  return {
    picture: () => page.evaluate(() => document.getElementById("map").toDataURL()),

    /** The red, green and blue at a place. */
    colorAt: (right, up) => page.evaluate((dx, dy) => {
      const map = document.getElementById("map");
      const ratio = map.width / map.clientWidth;
      const [x, y] = [map.width / 2 + dx * ratio, map.height / 2 - dy * ratio];
      return [...map.getContext("2d").getImageData(x, y, 1, 1).data.subarray(0, 3)];
    }, right, up),

    /** Waits until a place has this color, or that of a legend's group, or for null is dark. */
    paints: (right, up, color) => eventually(async () => {
      const actual = await page.colorAt(right, up);
      const expected = typeof color !== "string"
        ? color ?? [12, 18, 27]
        : await page.evaluate((group) => [...document.querySelectorAll("#groups button")]
            .find((row) => row.textContent.includes(group)).firstChild.style.background
            .match(/\d+/g).map(Number), color);
      assert.ok(actual.every((value, i) => Math.abs(value - expected[i]) < 28),
        `${right},${up} is ${actual}, not ${expected}`);
    }),

    /** Waits until the first places are inside a shape or a range, and the others are bare. */
    tints: (inside, outside) => eventually(async () => {
      for (const place of [...inside, ...outside]) {
        // The darker of two, since one may be on a line of the graticule.
        const beside = place.map((pixels) => pixels + 2);
        const colors = [await page.colorAt(...place), await page.colorAt(...beside)];
        const lightness = Math.min(...colors.map(([red, green, blue]) => red + green + blue));
        assert.equal(lightness > 80, inside.includes(place), `${place} is ${colors.join(" and ")}`);
      }
    }),
  };
}

function handsOn(page) {
  return {
    /** Goes to another address in the same page, and waits until the old picture is gone. */
    jump: (hash) => page.evaluate((to) => new Promise((resolve) => {
      addEventListener("hashchange", () => requestAnimationFrame(resolve), { once: true });
      location.hash = to;
    }), hash),

    /** Where a place is in the window. */
    spot: (right, up) => page.evaluate((dx, dy) => {
      const { left, top, width, height } = document.getElementById("map").getBoundingClientRect();
      return [left + width / 2 + dx, top + height / 2 - dy];
    }, right, up),

    /** The middle of the visible button with this text or label, once there is one. */
    buttonSpot: (name) => eventually(() => page.evaluate((wanted) => {
      const button = [...document.querySelectorAll("button")].find((one) => one.checkVisibility()
        && [one.ariaLabel, (one.querySelector("span") ?? one).textContent].includes(wanted));
      window.aim = { button, isHit: false };
      button.scrollIntoView({ block: "nearest" });
      const { left, top, width, height } = button.getBoundingClientRect();
      return [left + width / 2, top + height / 2];
    }, name)),

    /** A card may move as another comes, so a click that misses is held back and tried again. */
    push: (name) => eventually(async () => {
      const spot = await page.buttonSpot(name);
      await page.evaluate(() => {
        const { signal } = window.aim.guard = new AbortController();
        for (const type of ["pointerdown", "pointerup", "click", "dblclick"]) {
          addEventListener(type, (event) => {
            if (!window.aim.button.contains(event.target)) event.stopImmediatePropagation();
            else window.aim.isHit ||= type === "click";
          }, { capture: true, signal });
        }
      });
      await page.mouse.click(...spot);
      assert.ok(await page.evaluate(() => {
        window.aim.guard.abort();
        return window.aim.isHit;
      }), `${name} was missed`);
    }),

    clickAt: async (right, up, count = 1) =>
      page.mouse.click(...await page.spot(right, up), { count }),
    tapAt: async (right, up) => page.touchscreen.tap(...await page.spot(right, up)),

    async drag(from, to) {
      await page.mouse.move(...await page.spot(...from));
      await page.mouse.down();
      await page.mouse.move(...await page.spot(...to), { steps: 3 });
      await page.mouse.up();
    },

    /** Each finger lands and goes through its places, and then all go to their last and lift. */
    async swipe(...fingers) {
      const touches = [];
      for (const [first, ...rest] of fingers) {
        const touch = await page.touchscreen.touchStart(...await page.spot(...first));
        for (const place of rest.slice(0, -1)) await touch.move(...await page.spot(...place));
        touches.push([touch, await page.spot(...rest.at(-1))]);
      }
      for (const [touch, last] of touches) await touch.move(...last);
      for (const [touch] of touches) await touch.end();
    },

    async wheel(right, up, deltaY) {
      await page.mouse.move(...await page.spot(right, up));
      await page.mouse.wheel({ deltaY });
    },

    /** Presses keys in turn, such as "b" or "Shift+Tab". */
    async keys(...keys) {
      for (const key of keys) {
        const isShifted = key.startsWith("Shift+");
        if (isShifted) await page.keyboard.down("Shift");
        await page.keyboard.press(key.replace("Shift+", ""));
        if (isShifted) await page.keyboard.up("Shift");
      }
    },

    /** Chooses from a menu, once that has the option. */
    choose: (menu, option) => eventually(async () => {
      await page.focus(menu);
      assert.deepEqual(await page.select(menu, option), [option]);
    }),

    /** Types over the number in an input. */
    async enter(input, number) {
      await page.focus(input);
      await page.evaluate(() => document.activeElement.select());
      await page.keys(...`${number}`, "Enter");
    },
  };
}

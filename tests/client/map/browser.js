// The map's page in the Chromium on PATH, seen as a user sees it: by its words and its pixels.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { eventually, PATIENCE } from "./programs.js";

export function launch() {
  const executablePath = process.env.PATH.split(delimiter)
    .flatMap((folder) => [join(folder, "chromium"), join(folder, "chromium-browser")])
    .find(existsSync);
  assert.ok(executablePath, "there is no chromium on PATH");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Opens `url`. The test fails if the page throws, breaks its policy or asks another host. */
export async function open(test, browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 700 }, ...options });
  const faults = [];
  page.setDefaultTimeout(PATIENCE);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => {
    if (/Security Policy|Trusted/.test(message.text())) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
  });
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  const canvas = await page.locator("#map").boundingBox();
  const texts = (selector) => page.locator(selector).locator("visible=true").allTextContents();

  return Object.assign(page, {
    /** Waits until the visible elements of `selector` hold these texts. */
    shows: (selector, ...expected) => eventually(async () => {
      const actual = await texts(selector);
      const matched = expected.map((one, i) => one.test?.(actual[i] ?? "") ? actual[i] : one);
      assert.deepEqual(actual, matched);
    }),

    /** Waits until the address has this camera, to within a pixel or two. */
    isAt: (x, y, scale) => eventually(() => {
      const at = /at=([^&]+)/.exec(page.url())[1].split(",").map(Number);
      const off = Math.hypot(at[0] - x, at[1] - y) * scale;
      assert.ok(off < 2 && Math.abs(at[2] / scale - 1) < 0.002, `the camera is at ${at}`);
    }),

    /** The place in the window that is so many pixels right of and above the map's middle. */
    spot: (right, up) => [canvas.width / 2 + right, canvas.y + canvas.height / 2 - up],

    async drag(from, to) {
      await page.mouse.move(...page.spot(...from));
      await page.mouse.down();
      await page.mouse.move(...page.spot(...to), { steps: 3 });
      await page.mouse.up();
    },

    /** The red, green and blue at such a place. */
    colorAt: (right, up) => page.evaluate(([dx, dy]) => {
      const map = document.getElementById("map");
      const [x, y] = [map.width / 2 + dx, map.height / 2 - dy];
      return [...map.getContext("2d").getImageData(x, y, 1, 1).data.subarray(0, 3)];
    }, [right, up]),

    /** Waits until such a place has the color of a group in the legend, or for null is dark. */
    paints: (right, up, group) => eventually(async () => {
      const actual = await page.colorAt(right, up);
      const swatch = group && await page.locator("#groups button", { hasText: group }).locator("i")
        .evaluate((element) => getComputedStyle(element).backgroundColor);
      const expected = swatch?.match(/\d+/g).map(Number) ?? [12, 18, 27];
      assert.ok(actual.every((value, i) => Math.abs(value - expected[i]) < 28),
        `${right},${up} is ${actual}, not ${expected}`);
    }),
  });
}

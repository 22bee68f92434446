// Measures the page, in a browser with no GPU, on a world in which everything moves. It is no test.
//
//   node tests/client/map/frame_times.js [ENTITIES [MOVES_A_SECOND]]

import { setTimeout as sleep } from "node:timers/promises";
import { launch, openTab } from "./browser.js";
import { start, startMap, startServer } from "./programs.js";

const [entities = 100_000, rate = 10] = process.argv.slice(2).map(Number);
const cleanups = [];
const scope = { after: (cleanup) => cleanups.push(cleanup) };

/** Runs in the page, for each picture that it draws in five seconds while the arrow keys pan it. */
async function timeDraws() {
  const request = window.requestAnimationFrame;
  const [draws, gaps] = [[], []];
  let last;
  window.requestAnimationFrame = (draw) => request((time) => {
    const began = performance.now();
    draw(time);
    draws.push(performance.now() - began);
    if (last) gaps.push(time - last);
    last = time;
  });
  for (let i = 0; i < 25; i++) {
    dispatchEvent(new KeyboardEvent("keydown", { key: i % 2 ? "ArrowLeft" : "ArrowRight" }));
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
  window.requestAnimationFrame = request;
  return { draws, gaps };
}

function summary(times) {
  const at = (share) => times.sort((a, b) => a - b)[Math.floor(share * times.length)].toFixed(1);
  return `median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms`;
}

const browser = await launch();
try {
  const server = await startServer(scope);
  const script = new URL("mover.py", import.meta.url).pathname;
  // Debian installs gRPC for the system's Python, which need not be the first on PATH.
  const mover = start(scope, "/usr/bin/python3", ["-B", script, server.address, entities, rate]);
  mover.ended.then(() => process.stderr.write(mover.err));
  const url = `${(await startMap(scope, server)).url}#layer=entities`;
  const page = await openTab(browser);
  await page.setViewport({ width: 1440, height: 900 });
  await page.goto(url);
  await page.shows("#moving", /^[1-9]/);
  for (const view of ["the whole world", "zoomed in 4 times"]) {
    await sleep(2000);
    const { draws, gaps } = await page.evaluate(timeDraws);
    console.log(`${view}: ${(await page.texts("footer > span")).join("; ")}`);
    console.log(`  drawing a picture: ${summary(draws)}`);
    console.log(`  from one to the next: ${summary(gaps)}; ${gaps.length} pictures`);
    for (let i = 0; i < 2; i++) await page.keyboard.press("+");
  }
} finally {
  for (const cleanup of cleanups) await cleanup();
  await browser.close();
}

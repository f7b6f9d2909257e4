// Playing a recording, and the report of one.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { discs, pgm, row } from "./images.js";
import { fluocount, folderFor, sharedBrowser } from "./view.js";

const open = sharedBrowser();

test("each frame counts once, and the chart is of the present settings and marks the frame", async (context) => {
  const view = await open(context, folderFor(context), "demo --size 160x120 --limit 20 --fps 60 --frame-interval 1234.5678s");
  const { page } = view;
  await view.awaitChart(/at 20 places, with 0 changes.* at 19\./);
  await view.awaitText("#frame-title", "Frame 19 · 23,456.788 s");
  await view.rewindTo(5);
  await view.awaitChart(/at 20 places.* at 5\./);
  await view.enter("#threshold", "150");
  await view.awaitChart(/at 0 places/);
  await page.getByRole("button", { name: "Play" }).click();
  await view.awaitChart(/at 14 places, with 0 changes.* at 19\./);
  await view.awaitText("#ok", "20");
  await page.locator("#history").click({ position: { x: 40, y: 40 } });
  await view.awaitFrame(0);
});

test("a logged run's chart has a line where the settings changed", async (context) => {
  const view = await open(context, folderFor(context), "demo --size 160x120 --loop --fps 20 --csv a.csv");
  await view.enter("#threshold", "150");
  await view.awaitChart(/with 1 changes/);
});

test("Next goes on from where playback is, however old the page's state", async (context) => {
  const view = await open(context, folderFor(context), "demo --size 160x120 --fps 0.001");
  const { page } = view;
  await view.awaitValue("#scrub", "0");
  const stale = await (await page.request.get(`${page.url()}state`)).json();
  await page.evaluate((stale) => {
    const ask = fetch;
    window.fetch = (address, options) => (address.startsWith("state") ? Promise.resolve(Response.json(stale)) : ask(address, options));
  }, stale);
  await page.request.post(`${page.url()}command`, { data: { do: "seek", position: 40 } });
  await view.awaitFrame(40);
  await page.getByRole("button", { name: "Next frame" }).click();
  await view.awaitFrame(41);
});

test("all warnings are kept and counted in the header, and long names are whole", async (context) => {
  const folder = folderFor(context);
  for (let index = 0; index < 45; index++) writeFileSync(join(folder, `${index}.pgm`), "P5");
  writeFileSync(join(folder, `${"long-name-".repeat(20)}.pgm`), pgm(discs(row(2))));
  const view = await open(context, folder, ". --threshold 500 --fps 500 --loop");
  await view.awaitText("#warning-count", "45 warnings");
  await view.awaitText("#notices li", /^Frame 0 is bad/);
  await view.awaitText("#bad", "45");
  const isCut = (all) => all.some((it) => it.scrollWidth > it.clientWidth + 1);
  assert.equal(await view.page.locator("#caption, #source, figcaption").evaluateAll(isCut), false);
});

test("the report shows totals, frames to look at, growth and speeds", async (context) => {
  const folder = folderFor(context);
  for (const time of [0, 1, 2]) {
    writeFileSync(join(folder, `B2_t${time}.pgm`), pgm(discs(row(2 << time, 100 + 5 * time))));
    writeFileSync(join(folder, `C3_t${time}.pgm`), time === 1 ? "P5 640 480 65535\n" : pgm(discs([[320, 240, 60, 65535]])));
  }
  const run = "run . --backend cpu --threshold 500 --name-pattern {well}_t{time} --track --csv a.csv --tracks-csv t.csv";
  assert.throws(() => fluocount(folder, run), { status: 3 });
  fluocount(folder, "report a.csv");
  const page = await open.newPage();
  context.after(() => page.close());
  await page.goto(pathToFileURL(join(folder, "a.html")).href);
  const text = await page.locator("main").innerText();
  for (const words of [
    /Doubted\n2\nObjects in all\n16\n/,
    /Frame 4\t\S*C3_t1\.pgm\tthe file is cut short/,
    /Frame 5\t\S*C3_t2\.pgm\tsaturated/,
    /B2\t2 steps\t2\t8\t4\t1 step\n/,
    /Mean speed \(pixels a frame\)\t5\t0\t5\t5\t4\n/,
  ]) {
    assert.match(text, words);
  }
});

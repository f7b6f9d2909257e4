// The report, as a browser shows it.

import assert from "node:assert/strict";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { discs, pgm, row } from "./images.js";
import { fluocount, folderFor, sharedBrowser } from "./view.js";

const open = sharedBrowser();
const SATURATED = pgm(discs([[320, 240, 60, 65535]]));

/** Writes the report of a.csv, and opens it. */
async function openReport(context, folder) {
  fluocount(folder, "report a.csv --overwrite");
  const page = await open.newPage();
  context.after(() => page.close());
  await page.goto(pathToFileURL(join(folder, "a.html")).href);
  return page;
}

test("the report shows totals, frames to look at, growth and speeds", async (context) => {
  const folder = folderFor(context);
  for (const time of [0, 1, 2]) {
    writeFileSync(join(folder, `B2_t${time}.pgm`), pgm(discs(row(2 << time, 100 + 5 * time))));
    writeFileSync(join(folder, `C3_t${time}.pgm`), time === 1 ? "P5 640 480 65535\n" : pgm(discs([[320, 240, 60, 65535]])));
  }
  const run = "run . --backend cpu --threshold 500 --name-pattern {well}_t{time} --track --csv a.csv --tracks-csv t.csv";
  assert.throws(() => fluocount(folder, run), { status: 3 });
  const page = await openReport(context, folder);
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

test("the heat map marks doubted and bad wells, and only an unused well is blank", async (context) => {
  const [folder, good, bad] = [folderFor(context), pgm(discs(row(4))), "P5"];
  const wells = { A1: [good, good], A2: [good, SATURATED], A3: [good, bad], B1: [bad, bad] };
  for (const [well, sites] of Object.entries(wells)) sites.forEach((bytes, site) => writeFileSync(join(folder, `${well}_s${site}.pgm`), bytes));
  assert.throws(() => fluocount(folder, "run . --backend cpu --threshold 500 --name-pattern {well}_s{site} --csv a.csv"), { status: 3 });
  const page = await openReport(context, folder);
  const look = (cell) => [cell.textContent, getComputedStyle(cell).boxShadow !== "none", getComputedStyle(cell).backgroundImage !== "none"];
  const cells = await Promise.all((await page.locator(".plate td").all()).slice(0, 5).map((cell) => cell.evaluate(look)));
  assert.deepEqual(cells, [["4", false, false], ["2.5", true, false], ["4", false, true], ["bad", false, true], ["", false, false]]);
  assert.deepEqual(await page.locator("figure:has(.plate) figcaption span").allTextContents(), ["has doubted frames", "has bad or lost frames"]);
});

test("every line of growth has a colour of its own in its chart's key", async (context) => {
  const folder = folderFor(context);
  const wells = [..."ABC"].flatMap((letter) => Array.from({ length: 10 }, (_, column) => `${letter}${column + 1}`));
  const small = (count) => pgm(discs(row(count, 20), [640, 40]), [640, 40]);
  wells.forEach((well, index) => [0, 1].forEach((time) => writeFileSync(join(folder, `${well}_t${time}.pgm`), small(1 + time * (index % 10)))));
  fluocount(folder, "run . --backend cpu --threshold 500 --name-pattern {well}_t{time} --csv a.csv");
  const page = await openReport(context, folder);
  const charts = await page.locator("figure", { hasText: "in each position or well" }).evaluateAll((figures) =>
    figures.map((figure) => ({
      names: [...figure.querySelectorAll("figcaption span")].map((it) => it.textContent),
      swatches: [...figure.querySelectorAll("figcaption i")].map((it) => it.style.backgroundColor),
      lines: [...figure.querySelectorAll("polyline")].map((it) => getComputedStyle(it).stroke),
    })),
  );
  assert.deepEqual(charts.flatMap(({ names }) => names), wells);
  for (const { swatches, lines } of charts) {
    assert.equal(new Set(swatches).size, swatches.length);
    assert.deepEqual(lines.slice(-swatches.length), swatches);
  }
});

test("the most doubted frames are shown with their outlines, while their files are as they were", async (context) => {
  const folder = folderFor(context);
  mkdirSync(join(folder, "in"));
  for (let frame = 0; frame < 10; frame++) writeFileSync(join(folder, `in/${frame}.pgm`), frame === 0 ? pgm(discs(row(3))) : SATURATED);
  writeFileSync(join(folder, "in/9.pgm"), pgm(discs([[320, 240, 235, 65535]])));
  fluocount(folder, "run in --backend cpu --threshold 500 --csv a.csv");
  const titles = (page) => page.locator(".pictures b").allTextContents();
  const saturated = (frames) => frames.map((frame) => `Frame ${frame}: saturated`);
  const page = await openReport(context, folder);
  assert.deepEqual(await titles(page), ["Frame 9: saturated full", ...saturated([1, 2, 3, 4, 5])]);
  const middleRow = await page.locator(".pictures img").nth(1).evaluate(async (image) => {
    await image.decode();
    const context = new OffscreenCanvas(320, 240).getContext("2d");
    context.drawImage(image, 0, 0);
    return [image.naturalWidth, ...[100, 130, 160].map((x) => [...context.getImageData(x, 119, 1, 1).data.slice(0, 3)])];
  });
  assert.deepEqual(middleRow, [320, [0, 0, 0], [255, 0, 255], [252, 252, 252]]);

  // Without frame 1 the others have new numbers, and are still found.
  rmSync(join(folder, "in/1.pgm"));
  writeFileSync(join(folder, "in/2.pgm"), pgm(discs(row(3))));
  const later = await openReport(context, folder);
  assert.deepEqual(await titles(later), ["Frame 9: saturated full", ...saturated([3, 4, 5])]);
  assert.match(await later.locator(".pictures").innerText(), /Frame 1 is not shown.*Frame 2 is not shown/s);
  rmSync(join(folder, "in"), { recursive: true });
  assert.match(await (await openReport(context, folder)).locator("main").innerText(), /No pictures are shown: .*in/);
});

// Tracks and divisions in the view, and the chart of positions.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { discs, pgm, row } from "./images.js";
import { fluocount, folderFor, sharedBrowser } from "./view.js";

const open = sharedBrowser();
const [TAIL, DIVISION] = [[255, 110, 230], [240, 228, 66]];

/** From now on, `window.written` has the texts of the picture's latest drawing, and `window.rimmed` those with a rim. */
const recordTexts = ({ page }) =>
  page.locator("#picture").evaluate((canvas) => {
    const context = canvas.getContext("2d");
    const before = (name, note) => {
      const call = context[name].bind(context);
      context[name] = (...values) => (note(...values), call(...values));
    };
    before("save", () => Object.assign(window, { written: [], rimmed: [] }));
    before("fillText", (text) => window.written.push(text));
    before("strokeText", (text) => context.strokeStyle === "#000000" && window.rimmed.push(text));
  });

const awaitTexts = ({ page }, texts) => page.waitForFunction((texts) => String(window.written?.toSorted()) === String(texts.toSorted()), texts);

test("daughters are joined to their mother at a mark, and the chart has the division", async (context) => {
  const folder = folderFor(context);
  for (let time = 0; time < 8; time++) {
    const [x, apart] = [100 + 20 * Math.min(time, 3), 16 * (time - 3)];
    const cells = time <= 3 ? [[x, 240, 14]] : [[x, 240 - apart, 10], [x, 240 + apart, 10]];
    writeFileSync(join(folder, `${time}.pgm`), pgm(discs([...cells, [500, 400, 14]])));
  }
  const view = await open(context, folder, ". --threshold 500 --track");
  await recordTexts(view);
  await view.awaitChart(/and 1 division\./);
  await view.awaitText("#key-division", /1 division$/);
  await view.rewindTo(4);
  await awaitTexts(view, ["2", "3 from 1", "4 from 1"]);
  await view.awaitColor([160, 240], DIVISION);
  // The numbers are white, as the cells are, so it is their dark rim that makes them readable.
  assert.equal(await view.page.evaluate(() => window.rimmed.length), 3);

  await view.rewindTo(7);
  await awaitTexts(view, ["2", "3", "4"]);
  for (const pixel of [[120, 240], [160, 210], [160, 270]]) {
    const [x, y] = await view.pointOf(pixel);
    const near = await Promise.all([-1, 0, 1].map((by) => view.colorAt([x + by, y + by])));
    assert.ok(near.some(([red, green]) => red > TAIL[0] / 2 && red > 2 * green), `no tail at ${pixel}: ${near}`);
  }
  await view.page.mouse.move(...(await view.pointOf([160, 304])));
  await view.awaitText("#inspection b", "Object 2, track 4, daughter of 1");
});

/** Two wells, whose files alternate. Each time brings a new cell, so that numbers depend on all earlier frames. */
function plate(context) {
  const folder = folderFor(context);
  for (const time of [0, 1, 2, 3]) {
    for (const [well, more] of [["B2", 1], ["C3", 6]]) writeFileSync(join(folder, `t${time}_${well}.pgm`), pgm(discs(row(more + time, 100 + 8 * time))));
  }
  return folder;
}
const OF_PLATE = ". --threshold 500 --name-pattern t{time}_{well}";

test("tracks have the log's numbers after a scrub, a step back, a step in time and a change of settings", async (context) => {
  const folder = plate(context);
  const loggedWith = (options) => {
    fluocount(folder, `run ${OF_PLATE} --track --backend cpu --csv a.csv --objects-csv o.csv --overwrite ${options}`.trim());
    const [names, ...rows] = readFileSync(join(folder, "o.csv"), "utf8").trim().split("\n").map((line) => line.split(","));
    return (frame) => rows.filter((row) => row[names.indexOf("frame")] === String(frame)).map((row) => row[names.indexOf("track")]);
  };
  const logged = loggedWith("");
  const view = await open(context, folder, `${OF_PLATE} --track`);
  await recordTexts(view);
  await view.rewindTo(7);
  await awaitTexts(view, logged(7));
  for (const [button, frame] of [["Previous frame", 6], ["Previous time", 4], ["Next well", 5], ["Previous time", 3], ["Next time", 5]]) {
    await view.page.getByRole("button", { name: button }).click();
    await view.awaitFrame(frame);
    await awaitTexts(view, logged(frame));
  }
  await view.enter("#roi", "75,0,500,480");
  await awaitTexts(view, loggedWith("--roi 75,0,500,480")(5));
});

test("the chart of positions has a key, and a click on it or on a line goes to that frame", async (context) => {
  const view = await open(context, plate(context), OF_PLATE);
  const { page } = view;
  await view.awaitChart(/of well B2; well C3\. Counted at 8 places/);
  const key = page.getByRole("group", { name: "Positions" }).getByRole("button");
  assert.deepEqual(await key.allTextContents(), ["well B2", "well C3"]);
  const { width, height } = await page.locator("#history").boundingBox();
  for (const [x, y, file] of [[width - 10, 10, "t3_C3"], [45, height - 25, "t0_B2"]]) {
    await page.locator("#history").click({ position: { x, y } });
    await view.awaitText("#caption", new RegExp(`${file}\\.pgm$`));
  }
  await key.last().click();
  await view.awaitText("#caption", /t0_C3\.pgm$/);
  await view.awaitText("#position-key [aria-current=true]", "well C3");
});

// What the page shows of channels, positions, objects, tracks and doubts.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { discs, pgm, row, writeHyperstack } from "./images.js";
import { count, folderFor, sharedBrowser } from "./view.js";

const open = sharedBrowser();

/** Waits until a pixel of the frame is drawn in a colour, give or take a little. */
async function awaitColor(view, pixel, color) {
  const point = await view.pointOf(pixel);
  const isDrawn = ([[x, y], color]) => {
    const canvas = document.querySelector("#picture");
    const { left, top } = canvas.getBoundingClientRect();
    const drawn = canvas.getContext("2d").getImageData(Math.floor(x - left), Math.floor(y - top), 1, 1).data;
    return color.every((level, index) => Math.abs(drawn[index] - level) < 9);
  };
  await view.page.waitForFunction(isDrawn, [point, color]);
}

test("any channel or a composite is shown, another is counted, and t and z are stepped along", async (context) => {
  const folder = folderFor(context);
  const frames = [0, 1, 2, 3, 4, 5].flatMap((frame) => [discs(row(frame + 1)), discs(row(frame + 3, 300))]);
  writeHyperstack(join(folder, "a.tif"), "channels=2 slices=2 frames=3", frames);
  const view = await open(context, folder, "a.tif --threshold 500");
  const { page } = view;
  await view.rewindTo(0);
  await awaitColor(view, [50, 100], [255, 255, 255]);
  await page.getByLabel("What is shown").selectOption("Channel 2");
  await awaitColor(view, [50, 300], [255, 255, 255]);
  await awaitColor(view, [50, 100], [0, 0, 0]);
  await page.getByLabel("What is shown").selectOption("Composite");
  await awaitColor(view, [50, 300], [0, 255, 0]);
  await awaitColor(view, [50, 100], [51, 102, 255]);
  await view.awaitText(".class b", "1");
  await view.awaitText(".class span", "object");

  for (const [button, frame] of [["Next t", 2], ["Next z", 3], ["Next t", 5], ["Previous z", 4], ["Previous t", 2]]) {
    await page.getByRole("button", { name: button }).click();
    await view.awaitFrame(frame);
  }
  assert.deepEqual(await page.locator("#axes output").allTextContents(), ["0", "1", "0"]);
  await page.locator("#channel").selectOption("Channel 2");
  await view.awaitText(".class b", "5");
  await view.download("Pipeline file");
  assert.equal(count(folder, "-p pipeline.toml", 2).objects, 5);
});

test("wells and sites are stepped along, and each position has a line", async (context) => {
  const folder = folderFor(context);
  const names = [1, 2].flatMap((time) => ["B2_s1", "B2_s2", "B10_s1"].map((place) => `t${time}_${place}.pgm`));
  names.forEach((name, index) => writeFileSync(join(folder, name), pgm(discs(row(index + 1)))));
  const view = await open(context, folder, ". --threshold 500 --name-pattern t{time}_{well}_s{site}");
  await view.rewindTo(0);
  await view.awaitChart(/of well B2, site 1; well B2, site 2; well B10, site 1\. Counted at 6 places.* at 1\./);
  for (const [button, file] of [["Next well", "t1_B10_s1"], ["Next time", "t2_B10_s1"], ["Previous well", "t2_B2_s1"], ["Next site", "t2_B2_s2"]]) {
    await view.page.getByRole("button", { name: button }).click();
    await view.awaitText("#caption", new RegExp(`${file}\\.pgm$`));
  }
});

test("the top-hat and filling holes have controls, and a class has a colour of its own", async (context) => {
  const folder = folderFor(context);
  writeFileSync(join(folder, "a.pgm"), pgm(discs([[100, 100, 30], [100, 100, 18, 100], [400, 240, 150]])));
  const view = await open(context, folder, "a.pgm --threshold 500");
  await view.page.getByLabel("Fill holes").check();
  await view.awaitCounts(count(folder, "a.pgm --threshold 500 --fill-holes", 0));
  await view.enter("#top-hat", "40");
  await view.awaitCounts(count(folder, "a.pgm --threshold 500 --fill-holes --top-hat 40", 0));
  await view.page.getByLabel("Mask").check();
  await view.page.getByLabel("Colour of objects").fill("#00ff00");
  await awaitColor(view, [100, 100], [0, 135, 0]);
});

test("tracks are drawn, and the object under the pointer is measured", async (context) => {
  const folder = folderFor(context);
  for (const time of [0, 1, 2, 3]) writeFileSync(join(folder, `${time}.pgm`), pgm(discs([[100 + 25 * time, 240, 12], [500, 400, 20, 700]])));
  const view = await open(context, folder, ". --threshold 500 --track");
  const { page } = view;
  await view.awaitText("#phase", "End of recording");
  await view.awaitFrame(3);
  const isOnTail = async () => {
    const [x, y] = await view.pointOf([112, 240]);
    return (await Promise.all([-1, 0, 1].map((dy) => view.colorAt([x, y + dy])))).some(([red]) => red > 100);
  };
  assert.ok(await isOnTail());
  await page.getByLabel("Tracks").uncheck();
  assert.ok(!(await isOnTail()));

  await page.mouse.move(...(await view.pointOf([500, 400])));
  await view.awaitText("#inspection b", "Object 2, track 2");
  assert.match(await page.locator("#inspection dl").innerText(), /^area\n1253\nx\n500\ny\n400\n.*mean\n700\n/s);
  await page.mouse.move(...(await view.pointOf([300, 400])));
  await page.locator("#inspection").waitFor({ state: "hidden" });
});

test("a doubt is explained, and the next one is found among frames that were never shown", async (context) => {
  const folder = folderFor(context);
  for (let frame = 0; frame < 9; frame++) {
    writeFileSync(join(folder, `${frame}.pgm`), pgm(discs([3, 7].includes(frame) ? [[320, 240, 60, 65535]] : row(5))));
  }
  const view = await open(context, folder, ". --threshold 500 --fps 0.001");
  const { page } = view;
  assert.equal(await page.locator("#hints li").count(), 0);
  for (const frame of [3, 7]) {
    await page.getByRole("button", { name: "Next doubt" }).click();
    await view.awaitText("#phase", "Paused");
    await view.awaitFrame(frame);
    await view.awaitValue("#scrub", String(frame));
    await view.awaitText("#hints li", /^This frame looks saturated: shorten the exposure/);
  }
  await page.keyboard.press("d");
  await view.awaitText("#banner", "No later frame has a doubt.");
  await view.awaitFrame(7);
  await view.awaitText("#doubted", "2");
});

test("live frames have a focus meter, which keeps the best so far", async (context) => {
  const sharp = discs(row(5));
  const soft = sharp.map((_, index) => 100 + 900 * Math.exp(-((((index % 640) % 100) - 50) ** 2 + (Math.floor(index / 640) - 100) ** 2) / 300));
  const bytes = (values) => Buffer.from(values.buffer);
  const view = await open(context, folderFor(context), "- --size 640x480 --pixel-format gray16 --threshold 500", bytes(sharp));
  await view.awaitText("#focus-value", /^([\d.]+), best \1$/);
  const best = await view.page.locator("#focus-meter").evaluate((meter) => meter.value);
  view.run.stdin.write(bytes(soft));
  await view.awaitFrame(1);
  assert.ok((await view.page.locator("#focus-meter").evaluate((meter) => meter.value)) < best / 1.5);
  await view.awaitText("#focus-value", new RegExp(`best ${best.toFixed(2)}$`));
});

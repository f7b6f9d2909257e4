// What the page shows of channels, positions, objects, tracks and doubts.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { discs, pgm, row, writeHyperstack } from "./images.js";
import { count, folderFor, sharedBrowser } from "./view.js";

const open = sharedBrowser();

test("any channel or a composite is shown, another is counted, and t and z are stepped along", async (context) => {
  const folder = folderFor(context);
  const frames = [0, 1, 2, 3, 4, 5].flatMap((frame) => [discs(row(frame + 1)), discs(row(frame + 3, 300))]);
  writeHyperstack(join(folder, "a.tif"), "channels=2 slices=2 frames=3", frames);
  const view = await open(context, folder, "a.tif --threshold 500");
  const { page } = view;
  await view.rewindTo(0);
  await view.awaitColor([50, 100], [255, 255, 255]);
  await page.getByLabel("What is shown").selectOption("Channel 2");
  await view.awaitColor([50, 300], [255, 255, 255]);
  await view.awaitColor([50, 100], [0, 0, 0]);
  await page.getByLabel("What is shown").selectOption("Composite");
  await view.awaitColor([50, 300], [0, 255, 0]);
  await view.awaitColor([50, 100], [51, 102, 255]);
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
  await view.awaitColor([100, 100], [0, 135, 0]);
});

test("tracks are drawn, and the object under the pointer is measured", async (context) => {
  const folder = folderFor(context);
  for (const time of [0, 1, 2, 3]) writeFileSync(join(folder, `${time}.pgm`), pgm(discs([[100 + 25 * time, 240, 12], [500, 400, 20, 700]])));
  const view = await open(context, folder, ". --threshold 500 --track");
  const { page } = view;
  await view.rewindTo(3);
  const isOnTail = async () => {
    const [x, y] = await view.pointOf([112, 240]);
    return (await Promise.all([-1, 0, 1].map((dy) => view.colorAt([x, y + dy])))).some(([red]) => red > 100);
  };
  assert.ok(await isOnTail());
  await page.getByLabel("Tracks").uncheck();
  assert.ok(!(await isOnTail()));

  await page.mouse.move(...(await view.pointOf([500, 400])));
  await view.awaitText("#inspection b", "Object 2, track 2");
  assert.match(await page.locator("#inspection dl").innerText(), /^area\n1253 px²\nx\n500 px\ny\n400 px\n.*mean\n700\n/s);
  await page.mouse.move(...(await view.pointOf([300, 400])));
  await page.locator("#inspection").waitFor({ state: "hidden" });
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

test("a composite has the colours that its channels are named for, and a key that changes them", async (context) => {
  const folder = folderFor(context);
  const channels = [["Red", [255, 0, 0]], ["Other", [0, 255, 255]], ["AF647", [255, 0, 255]], ["EGFP", [0, 255, 0]], ["DAPI", [51, 102, 255]]];
  channels.forEach(([name], index) => writeFileSync(join(folder, `a_${name}.pgm`), pgm(discs(row(3, 50 + 80 * index)))));
  const view = await open(context, folder, `. --threshold 500 --channel DAPI --channel-files ${channels.map(([name]) => `${name}=_${name}`)}`);
  const { page } = view;
  await page.getByLabel("What is shown").selectOption("Composite");
  for (const [index, [, color]] of channels.entries()) await view.awaitColor([50, 50 + 80 * index], color);
  const key = page.getByRole("group", { name: "Colours of the channels" });
  assert.deepEqual(await key.locator("label").allTextContents(), channels.map(([name]) => name));
  await key.getByLabel("DAPI").fill("#ffff00");
  await view.awaitColor([50, 370], [255, 255, 0]);
  await page.getByLabel("What is shown").selectOption("EGFP");
  await key.waitFor({ state: "hidden" });
});

test("a stack's planes are stepped through, each with its own outlines, and sizes have their units", async (context) => {
  const folder = folderFor(context);
  writeHyperstack(join(folder, "a.tif"), "slices=5", [[[100, 100, 30]], [[100, 100, 15]], [], [[400, 300, 30]], [[400, 300, 30]]].map((list) => discs(list)));
  const view = await open(context, folder, "a.tif --volume --threshold 500 --open none");
  const { page } = view;
  const [WHITE, BLACK] = [[255, 255, 255], [0, 0, 0]];
  const isOutlinedAt = async (pixel) => {
    const [x, y] = await view.pointOf(pixel);
    return (await Promise.all([-1, 0, 1].map((by) => view.colorAt([x + by, y])))).some(([red, green]) => red > green + 60);
  };
  await view.awaitText("#plane-name", "all 5");
  await view.awaitText("#size-label", "Size, voxels");
  await page.getByLabel("Plane", { exact: true }).fill("0");
  await view.awaitColor([400, 300], BLACK);
  assert.deepEqual([await isOutlinedAt([130, 100]), await isOutlinedAt([115, 100]), await isOutlinedAt([430, 300])], [true, false, false]);
  await page.keyboard.press("]");
  await view.awaitText("#plane-name", "1 / 4");
  assert.deepEqual([await isOutlinedAt([130, 100]), await isOutlinedAt([115, 100])], [false, true]);
  await page.mouse.move(...(await view.pointOf([100, 100])));
  await view.awaitText("#inspection dl", /^volume3530 voxels.*depth2 planes/);
  await page.keyboard.press("]");
  await page.locator("#inspection").waitFor({ state: "hidden" });
  await view.awaitColor([100, 100], BLACK);
  await page.getByLabel("Projection").check();
  for (const pixel of [[100, 100], [400, 300]]) await view.awaitColor(pixel, WHITE);
  await view.awaitText(".class b", "2");
});

test("sizes are also given in micrometres where the frame has a scale", async (context) => {
  const folder = folderFor(context);
  writeFileSync(join(folder, "a.pgm"), pgm(discs([[500, 400, 20]])));
  const view = await open(context, folder, "a.pgm --threshold 500 --pixel-size 0.5");
  await view.enter("#min-size", "100");
  await view.awaitText("#scaled-sizes", "That is from 25 µm².");
  await view.page.mouse.move(...(await view.pointOf([500, 400])));
  await view.awaitText("#inspection dl", /area1253 px².*area313\.3 µm².*perimeter[\d.]+ µm/);
});

test("a colour list that sets everything gets a hint to erase", async (context) => {
  const view = await open(context, folderFor(context), "demo --limit 1 --colors #101010 --tolerance 20");
  await view.awaitText("#hints li", /looks full: brush over the background with “Erase”\.$/);
});

test("hints name only the controls that are shown, and can be closed", async (context) => {
  const folder = folderFor(context);
  [discs([]), discs([[320, 240, 235]])].forEach((values, index) => writeFileSync(join(folder, `${index}.pgm`), pgm(values)));
  const view = await open(context, folder, ". --threshold 500");
  const { page } = view;
  for (const [rule, frame, words] of [["fixed", 1, /looks full.*“Top-hat”/], ["auto", 0, /^Nothing.*“Otsu”/], ["nuclei", 0, /^Nothing.*“Least confidence”/], ["nuclei", 1, /“Diameter”/]]) {
    await page.getByLabel("Rule").selectOption(rule);
    await view.rewindTo(frame);
    await view.awaitText("#hints li", words);
    const [hints, shown] = [await page.locator("#hints").innerText(), (await page.locator("#toolbar, aside").allInnerTexts()).join()];
    assert.doesNotMatch(hints, /--/);
    for (const [, name] of hints.matchAll(/“(.*?)”/g)) assert.ok(shown.includes(name), `${name} is not shown with ${rule}`);
  }
  await view.rewindTo(0);
  await view.awaitText("#hints li", /^Nothing/);
  await page.getByRole("button", { name: "Close this hint" }).click();
  await page.locator("#hints li").waitFor({ state: "hidden" });
  await page.getByRole("button", { name: "Show 1 hint" }).click();
  await view.awaitText("#hints li", /^Nothing/);
});

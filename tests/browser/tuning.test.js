// What is downloaded must count what was seen.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { discs, pgm, row } from "./images.js";
import { count, folderFor, sharedBrowser } from "./view.js";

// In frame 0 of the demo, by the formula in docs/counting.md.
const BEADS = [[270, 20], [205, 100]];
const open = sharedBrowser();
const openDemo = (context, options = "") => open(context, folderFor(context), `demo --limit 1 ${options}`.trim());

function folderWith(context, images) {
  const folder = folderFor(context);
  images.forEach((image, index) => writeFileSync(join(folder, `${index}.pgm`), image));
  return folder;
}

const shownPixels = async ({ page }) => Number((await page.locator(".class small").textContent()).replace(/\D/g, ""));

/** Brushes over a place, and gives the pixels that are counted then. */
async function teach(view, place) {
  const before = await view.page.locator(".class small").textContent();
  await view.page.getByLabel("Teach").check();
  await view.drag(place, [place[0] + 3, place[1]]);
  await view.awaitText(".class small", new RegExp(`^(?!${before}$)`));
  return shownPixels(view);
}

test("a value out of range gets a message with the range, which stays", async (context) => {
  const view = await open(context, folderWith(context, [pgm(discs(row(2))), pgm(discs(row(3)))]), ". --threshold 500");
  const { page } = view;
  for (const [field, text, words] of [
    ["#threshold", "-5", /^“Threshold” cannot be `-5`: .* from 0 to 65535/],
    ["#threshold", "70000", /`70000`: .* from 0 to 65535/],
    ["#min-size", "99999999", /^“Least size” cannot be .* from 0 to 307200/],
  ]) {
    await view.enter(field, text);
    await view.awaitText("#refusal", words);
    await view.awaitValue(field, field === "#threshold" ? "500" : "");
  }
  await view.rewindTo(0);
  assert.ok(await page.locator("#refusal").isVisible());
  await view.enter("#min-size", "3");
  await page.locator("#refusal").waitFor({ state: "hidden" });
});

test("a refusal stays beside its field and on the screen, whatever is clicked next", async (context) => {
  const view = await openDemo(context);
  const { page } = view;
  for (const [width, height] of [[1280, 720], [1000, 480], [600, 500]]) {
    await page.setViewportSize({ width, height });
    const isSplit = await page.getByLabel("Split").isChecked();
    await page.locator("#smooth").fill(`x${width}`);
    await page.getByLabel("Split").click({ delay: 120 });
    await view.awaitText("#refusal", new RegExp(`^“Smoothing” cannot be .x${width}`));
    await view.awaitValue("#smooth", "");
    assert.equal(await page.getByLabel("Split").isChecked(), !isSplit);
    const [field, message] = await Promise.all(["#smooth", "#refusal"].map((id) => page.locator(id).boundingBox()));
    assert.ok(field.y >= 0 && message.y > field.y && message.y < field.y + 50 && message.y + message.height <= height, JSON.stringify([field, message]));
  }
  await page.getByRole("button", { name: "Dismiss" }).click();
  await page.locator("#refusal").waitFor({ state: "hidden" });
});

test("a fixed threshold starts at the frame's automatic one", async (context) => {
  const view = await open(context, folderWith(context, [pgm(discs(row(2))), pgm(discs(row(3)).map((value) => 9 * value))]), ".");
  await view.rewindTo(1);
  await view.page.getByLabel("Rule").selectOption("fixed");
  const automatic = count(view.folder, ". --threshold auto", 1);
  assert.ok(automatic.threshold >= 900);
  await view.awaitValue("#threshold", String(automatic.threshold));
  await view.awaitCounts(automatic);
});

test("both models and their least confidence have controls", async (context) => {
  const spots = [0, 1, 2, 3].map((index) => [100 + 100 * index, 400, 2]);
  const view = await open(context, folderWith(context, [pgm(discs([...row(5), ...spots]))]), "0.pgm");
  const { page, folder } = view;
  await view.awaitValue("#rule", "nuclei");
  const usual = await page.locator("#min-confidence").inputValue();
  assert.ok(usual > 0 && usual < 1, usual);
  await page.locator("#min-confidence-slider").fill("1");
  const sure = count(folder, "0.pgm --min-confidence 1", 0);
  assert.notEqual(sure.objects, count(folder, "0.pgm", 0).objects);
  await view.awaitCounts(sure);
  await page.getByLabel("Rule").selectOption("Spots model");
  await view.awaitCounts(count(folder, "0.pgm --model spots", 0));
  await view.enter("#min-confidence", "2");
  await view.awaitText("#refusal", /^“Least confidence” cannot be `2`/);
  await view.enter("#min-confidence", "0.2");
  await view.download("Pipeline file");
  assert.match(readFileSync(join(folder, "pipeline.toml"), "utf8"), /^model = "spots"$.*^min-confidence = 0\.2$/ms);
  await page.getByLabel("Rule").selectOption("Nuclei model");
  await view.awaitValue("#min-confidence", "1");
});

test("`first` is offered as a diameter only where it is taken", async (context) => {
  const view = await open(context, folderWith(context, [pgm(discs(row(5))), pgm(discs([[200, 200, 40], [400, 200, 40]]))]), ".");
  await view.rewindTo(1);
  await view.enter("#diameter", "x");
  await view.awaitText("#refusal", /or auto, or first$/);
  await view.enter("#diameter", "first");
  await view.page.locator(`#diameter[placeholder="first: ${count(view.folder, ".", 0).diameter}"]`).waitFor();

  const stream = await open(context, view.folder, "- --size 640x480 --pixel-format gray16", Buffer.from(discs(row(5)).buffer));
  await stream.enter("#diameter", "first");
  await stream.awaitText("#refusal", /expected pixels from 4 to 200, or auto$/);
});

test("a region that does not fit every file is warned of beside the download", async (context) => {
  const images = [pgm(discs([], [64, 48]), [64, 48]), pgm(discs(row(2)))];
  const view = await open(context, folderWith(context, images), ". --threshold 500");
  await view.rewindTo(1);
  await view.page.getByRole("radio", { name: "Region" }).check();
  await view.drag([20, 20], [300, 300]);
  await view.awaitText("#misfit", /do not suit all the files.*0\.pgm: “Region” .* outside the frame of 64x48/);
  await view.enter("#roi", "0,0,60,40");
  await view.page.locator("#misfit").waitFor({ state: "hidden" });
  await view.download("Pipeline file");
  assert.equal(count(view.folder, "-p pipeline.toml", 0).status, "ok");
});

test("each download holds the colours that were taught by then", async (context) => {
  const view = await openDemo(context);
  const seen = [];
  for (const [index, place] of BEADS.entries()) {
    seen.push(await teach(view, place));
    await view.download("Pipeline file", `${index}.toml`);
  }
  assert.ok(seen[0] > 0 && seen[1] > seen[0], String(seen));
  assert.deepEqual([0, 1].map((index) => count(view.folder, `-p ${index}.toml`, 0).pixels), seen);
});

test("a download waits for the field that was left for it", async (context) => {
  const view = await openDemo(context);
  await view.page.locator("#threshold").fill("177");
  await view.download("Pipeline file");
  assert.match(readFileSync(join(view.folder, "pipeline.toml"), "utf8"), /^threshold = 177/m);
});

test("what a new rule has no use for is named, and comes back", async (context) => {
  const view = await openDemo(context, "--threshold auto --threshold-scale 0.5");
  const rule = view.page.locator("#rule");
  await rule.selectOption("fixed");
  await view.awaitText("#set-aside", /“Scale” 0\.5/);
  await rule.selectOption("auto");
  await view.page.locator("#set-aside").waitFor({ state: "hidden" });
  await view.awaitValue("#threshold-scale", "0.5");

  const taught = await teach(view, BEADS[0]);
  await rule.selectOption("otsu");
  await view.awaitText("#set-aside", /the colour list, “Tolerance” 6/);
  await view.awaitCounts(count(view.folder, "demo --threshold otsu --threshold-scale 0.5", 0));
  await rule.selectOption("The earlier colour list");
  await view.awaitText(".class small", `${taught.toLocaleString("en-US")} px`);
});

test("choosing Teach does not move the picture", async (context) => {
  const { page } = await openDemo(context);
  const before = await page.locator("#picture").boundingBox();
  await page.getByLabel("Teach").check();
  await page.getByLabel("Brush size").waitFor();
  assert.deepEqual(await page.locator("#picture").boundingBox(), before);
});

test("teaching on 16-bit grey says why it cannot work", async (context) => {
  const view = await open(context, folderWith(context, [pgm(discs(row(2)))]), ". --threshold 500");
  await view.page.getByLabel("Teach").check();
  await view.drag([50, 100], [53, 100]);
  await view.awaitText("#refusal", /16-bit grey .* Use a threshold/);
  await view.awaitText(".class b", "2");
});

const corpus = process.env.FLUOCOUNT_CORPUS;
test("a frame in which nothing is counted says what to try, until something is", { skip: !corpus && !process.env.CI && "FLUOCOUNT_CORPUS is not set" }, async (context) => {
  assert.ok(corpus, "under CI no test may be skipped, but FLUOCOUNT_CORPUS is not set");
  const view = await open(context, corpus, "formats/imagej/xy_rgb__cells.tif --threshold auto");
  await view.awaitText("#hints li", /^Nothing is counted.* try the rule “Otsu”/);
  await view.page.locator("#rule").selectOption("otsu");
  await view.awaitText(".class b", "82");
  assert.doesNotMatch(await view.page.locator("main").innerText(), /nothing is counted|--/i);
});

test("twenty arrows on a slider make one revision", async (context) => {
  const folder = folderFor(context);
  const view = await open(context, folder, "demo --size 160x120 --loop --fps 20 --csv a.csv");
  await view.awaitValue("#threshold", "100");
  await view.page.locator("#threshold-slider").focus();
  for (let presses = 0; presses < 20; presses++) await view.page.keyboard.press("ArrowRight");
  await view.awaitText("#revision", "settings 1");
  assert.equal(await view.interrupt(), 0);
  assert.deepEqual(readFileSync(join(folder, "a.run.toml"), "utf8").match(/^(\[revision\.|threshold).*/gm), ["threshold = 100.0", "[revision.1]", "threshold = 120.0"]);
});

test("typing in a field fires no shortcut", async (context) => {
  const view = await open(context, folderFor(context), "demo --fps 0.001");
  const { page } = view;
  for (const field of await page.locator("aside input:not([type]):visible").all()) {
    await field.fill("");
    await field.pressSequentially("1.2,3 4+0-d");
    assert.equal(await field.inputValue(), "1.2,3 4+0-d");
  }
  assert.ok(await page.getByLabel("Pan").isChecked());
  assert.deepEqual(await page.locator("#zoom-fit, #play, #position").allTextContents(), ["Fit", "Pause", "0 / 299"]);
});

test("a reload keeps the zoom and the display", async (context) => {
  const view = await openDemo(context);
  const { page } = view;
  await page.getByLabel("Mask").check();
  await page.getByLabel("Outlines").uncheck();
  await page.getByLabel("Auto contrast").check();
  await page.getByLabel("What is shown").selectOption("Red");
  await page.getByLabel("Colour of objects").fill("#123456");
  await page.mouse.move(...(await view.pointOf([100, 100])));
  await page.keyboard.press("+");
  await view.awaitText("#zoom-fit", /%$/);
  const look = async () => {
    await page.mouse.move(400, 300);
    await page.mouse.move(401, 300);
    await view.awaitText("#readout", /^x /);
    const fields = await page.locator("#toolbar [type=checkbox], #shown-channel, .class input").evaluateAll((all) => all.map((it) => [it.checked, it.value]));
    await view.colorAt([401, 300]);
    return [fields, await page.locator("#zoom-fit, #readout").allTextContents()];
  };
  const before = await look();
  await page.reload();
  await page.locator("#waiting").waitFor({ state: "hidden" });
  assert.deepEqual(await look(), before);
});

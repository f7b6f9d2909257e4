// The page of `--view`, as a user works it. `tests/browser/run` runs this.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { count, folderFor, sharedBrowser } from "./view.js";

const OUTLINE = [255, 110, 230];
const MASK_OPACITY = 80 / 255;
const ZOOM_STEP = 1.5;
// Frame 10 of the demo, by the formula in docs/counting.md.
const FRAME = 10;
const GREEN_BEAD = { centre: [295, 20], radius: 7 };
const RED_BEAD = { centre: [230, 100], radius: 12 };
const BACKGROUND = [170, 100];

const open = sharedBrowser();

async function openDemo(context) {
  const view = await open(context, folderFor(context), "demo --loop");
  await view.scrubTo(FRAME);
  await view.awaitCounts(count(view.folder, "demo", FRAME));
  return view;
}

function assertNear(found, expected) {
  assert.ok(found.every((level, index) => Math.abs(level - expected[index]) <= 2), `${found} is not ${expected}`);
}

test("the overlay lies on the picture's own pixels, at any zoom", async (context) => {
  const view = await openDemo(context);
  const { page } = view;
  const [[x, y], point] = [GREEN_BEAD.centre, await view.pointOf(GREEN_BEAD.centre)];
  const zoom = (await view.fitting()).zoom * ZOOM_STEP ** 7;
  await page.mouse.move(...point);
  for (let presses = 0; presses < 7; presses++) await page.keyboard.press("+");
  await view.awaitText("#zoom-fit", `${Math.round(zoom * 100)}%`);

  /** The colour that is drawn so many pixels right of the bead's centre, and the one that is stored. */
  const look = async (dx) => {
    const place = [point[0] + dx * zoom, point[1]];
    await page.mouse.move(...place);
    await view.awaitText("#readout", new RegExp(`^x ${x + dx} +y ${y} `));
    const stored = (await page.locator("#readout").textContent()).match(/\d+/g).slice(2).map(Number);
    return [await view.colorAt(place), stored];
  };
  const [bare, glow] = await look(0);
  assert.deepEqual(bare, glow);
  assert.ok(glow[1] > 200 && glow[0] < 50, `${glow} is no green bead`);
  assertNear((await look(GREEN_BEAD.radius))[0], OUTLINE);
  const [outside, noise] = await look(GREEN_BEAD.radius + 1);
  assert.ok(noise.every((level) => level >= 4 && level < 28), `${noise} is no background`);
  assert.deepEqual(outside, noise);

  await page.getByLabel("Mask").check();
  await page.waitForResponse(/frame\?after=\d.*mask=true/);
  assertNear(await view.colorAt(point), glow.map((level, index) => level + (OUTLINE[index] - level) * MASK_OPACITY));
});

test("a picture that arrives under a pressed button, or not at all, is asked for again", async (context) => {
  const { page } = await openDemo(context);
  // Not `page.route`: a request that is made just after it can pass unrouted and unreported.
  await page.evaluate(() => {
    const [ask, decode] = [fetch, createImageBitmap];
    window.redraws = [];
    window.fetch = async (address, options) => {
      if (/frame\?after=&.*mask=true/.test(address)) await new Promise((pass, fail) => window.redraws.push({ pass, fail }));
      return ask(address, options);
    };
    // The page decodes the overlay last, before it shows the frame or holds it back.
    window.createImageBitmap = (png) => decode(png).finally(() => (window.isDecoded = true));
  });
  const awaitRedraws = (asked) => page.waitForFunction((asked) => window.redraws.length === asked, asked);
  const deliverRedraw = async () => {
    await page.evaluate(() => {
      window.isDecoded = false;
      window.redraws.at(-1).pass();
    });
    await page.waitForFunction(() => window.isDecoded);
  };
  await page.getByRole("radio", { name: "Region" }).check();
  await page.getByLabel("Mask").check();
  await awaitRedraws(1);
  await page.locator("#picture").hover();
  await page.mouse.down();
  await deliverRedraw();
  await page.mouse.up();
  await awaitRedraws(2);

  await page.evaluate(() => window.redraws[1].fail(new TypeError("Failed to fetch")));
  await awaitRedraws(3);
  await deliverRedraw();
});

test("a taught colour changes the count, and the downloads count the same", async (context) => {
  const view = await openDemo(context);
  const { page, folder } = view;
  const [green, red] = ["g", "r"].map((channel) => count(folder, `demo --channel ${channel}`, FRAME));
  assert.notEqual(green.objects, red.objects);
  const [x, y] = RED_BEAD.centre;
  await page.getByLabel("Mask").check();
  await page.getByLabel("Teach").check();
  await page.locator("#tolerance").fill("28");
  await page.locator("#tolerance").press("Enter");
  await view.drag([x - 7, y], [x + 7, y]);
  await view.awaitCounts(red);
  assert.ok((await view.colorAt(await view.pointOf([x, y])))[2] > 90, "the red bead is not under the mask");

  // A slip of the brush sets the background, and erasing takes that back.
  await view.drag(BACKGROUND, BACKGROUND);
  await view.awaitText(".class small", /^\d{3},\d{3} px$/);
  await page.getByLabel("Erase").check();
  await view.drag(BACKGROUND, BACKGROUND);
  await view.awaitCounts(red);

  await view.download("Colour list");
  await view.download("Pipeline file");
  const pipeline = readFileSync(join(folder, "pipeline.toml"), "utf8");
  assert.equal(count(folder, "demo --colors colors.csv", FRAME).pixels, red.pixels);
  assert.doesNotMatch(pipeline, /loop/);
  const repeated = count(folder, "-p pipeline.toml", FRAME);
  assert.deepEqual([repeated.objects, repeated.pixels], [red.objects, red.pixels]);

  for (let strokes = 0; strokes < 3; strokes++) await page.keyboard.press("Control+z");
  await view.awaitCounts(green);
});

test("fields, the histogram and a dragged region tune the counts", async (context) => {
  const view = await openDemo(context);
  const { page, folder } = view;
  await page.getByLabel("Least size").fill("300");
  await page.keyboard.press("Enter");
  await page.getByLabel("Opening").selectOption("disk3");
  await page.getByRole("radio", { name: "Region" }).check();
  await view.drag([100, 60], [499, 359]);
  await page.locator("#intensity").click({ position: { x: 180, y: 40 } });
  await page.waitForFunction(() => document.querySelector("#roi").value && document.querySelector("#threshold").value > 130);
  const [roi, threshold] = [await page.locator("#roi").inputValue(), await page.locator("#threshold").inputValue()];
  assertNear(roi.split(",").map(Number), [100, 60, 400, 300]);
  await view.awaitCounts(count(folder, `demo --channel g --threshold ${threshold} --min-size 300 --open disk3 --roi ${roi}`, FRAME));

  await page.getByLabel("Greatest size").fill("5");
  await page.keyboard.press("Enter");
  await view.awaitText("#refusal", /300 is more than/);
  await page.waitForFunction(() => document.querySelector("#max-size").value === "");
});

test("the model can be chosen, and its diameter takes the place of the mask's fields", async (context) => {
  const view = await openDemo(context);
  const { page, folder } = view;
  await page.getByLabel("Rule").selectOption("nuclei");
  await view.awaitCounts(count(folder, "demo --model nuclei --channel g", FRAME));
  await page.getByLabel("Opening").waitFor({ state: "hidden" });
  await page.getByLabel("Diameter, px").fill("40");
  await page.keyboard.press("Enter");
  await view.awaitCounts(count(folder, "demo --model nuclei --channel g --diameter 40", FRAME));
  await page.getByLabel("Rule").selectOption("otsu");
  await view.awaitCounts(count(folder, "demo --threshold otsu --channel g", FRAME));
  await page.getByLabel("Opening").waitFor();
});

test("fields never make up a value, and a frame that is not shown is named", async (context) => {
  const folder = folderFor(context);
  const halves = (low, high) => Buffer.concat([Buffer.from("P5 8 8 65535\n"), Buffer.alloc(64, low), Buffer.alloc(64, high)]);
  [halves(4, 8), halves(0, 1), "P5 8 8 255\n"].forEach((bytes, index) => writeFileSync(join(folder, `${index}.pgm`), bytes));
  const view = await open(context, folder, ". --threshold otsu --threshold-from first");
  const { page } = view;
  await view.awaitCounted();
  await page.locator("#scrub").fill("2");
  await view.awaitText("#banner", /^Frame 2 is bad: .*2\.pgm.* another frame's\.$/);
  await page.locator("#scrub").fill("1");
  await page.locator("#banner").waitFor({ state: "hidden" });
  await page.waitForFunction(() => Number(document.querySelector("#threshold-slider").max) < 1028);
  await page.locator("#rule").selectOption("fixed");
  await page.locator("#threshold-scale").waitFor({ state: "hidden" });
  assert.equal(await page.locator("#threshold").inputValue(), "1028");

  await page.getByLabel("Teach").check();
  await page.locator("#tolerance").fill("2,5");
  await page.locator("#tolerance").press("Enter");
  await view.awaitText("#refusal", /“Tolerance” cannot be `2,5`/);
  assert.equal(await page.locator("#tolerance-slider").inputValue(), "6");
});

test("it can be worked by keyboard alone", async (context) => {
  const view = await openDemo(context);
  const { keyboard } = view.page;
  const press = async (keys) => {
    for (const key of keys.split(" ")) await keyboard.press(key);
  };
  await press(". . . ,");
  await view.awaitFrame(FRAME + 2);
  await press("2");
  await view.page.locator("#picture").focus();
  await press(`Enter ${"Shift+ArrowRight Shift+ArrowDown ".repeat(9)}Enter`);
  await view.awaitCounts(count(view.folder, "demo --roi 320,240,91,91", FRAME + 2));
  await press("Space");
  await view.awaitText("#phase", "Playing");
});

test("dim 16-bit data is stretched, names stay text, and the end is clear", async (context) => {
  const folder = folderFor(context);
  const name = "<b>A&amp;1.pgm";
  const values = Buffer.alloc(2 * 64 * 48);
  for (let index = 0; index < 64 * 48; index++) values.writeUInt16BE(index % 64 < 32 ? 100 : 140, 2 * index);
  writeFileSync(join(folder, name), Buffer.concat([Buffer.from("P5 64 48 65535\n"), values]));
  const view = await open(context, folder, `${name} --threshold 120 --invert --csv a.csv`);
  await view.awaitText("#source", name);
  await view.awaitText("#caption", /64x48 16-bit grey · <b>A&amp;1/);
  await view.awaitText("#phase", "Ended");

  const bright = await view.pointOf([480, 240]);
  assert.deepEqual(await view.colorAt(bright), [255, 255, 255]);
  await view.page.getByLabel("Auto contrast").uncheck();
  assert.deepEqual(await view.colorAt(bright), [1, 1, 1]);
  await view.page.mouse.move(...bright);
  await view.awaitText("#readout", /value 140$/);

  assert.equal(await view.interrupt(), 0);
  await view.awaitText("#phase", "Connection lost");
});

test("a camera's controls become fields that send their values", async (context) => {
  const { page } = await openDemo(context);
  // There is no camera here: tests/camera has the other half.
  const plain = { value: 0, least: 0, most: 200, is_switch: false, is_inactive: false, menu: [] };
  const controls = [
    { ...plain, name: "analogue_gain" },
    { ...plain, name: "flip", is_switch: true },
    { ...plain, name: "mode", menu: [[0, "Automatic"], [3, "Manual"]] },
    { ...plain, name: "exposure", is_inactive: true },
  ];
  const state = await (await page.request.get(`${page.url()}state`)).json();
  await page.route(/state\?/, (route) => route.fulfill({ json: { ...state, controls } }));
  const changes = [
    ["analogue_gain", 120, () => page.getByLabel("analogue gain").fill("120")],
    ["flip", 1, () => page.getByLabel("flip").click()],
    ["mode", 3, () => page.getByLabel("mode").selectOption("Manual")],
  ];
  for (const [name, value, change] of changes) {
    const [request] = await Promise.all([page.waitForRequest(/command/), change()]);
    assert.deepEqual(request.postDataJSON(), { do: "control", name, value });
  }
  assert.ok(await page.getByLabel("exposure").isDisabled());
});

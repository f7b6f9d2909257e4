// Playing a recording, while all of it is counted.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { discs, pgm, row, writeHyperstack } from "./images.js";
import { count, folderFor, sharedBrowser } from "./view.js";

const open = sharedBrowser();

test("each frame counts once, and the chart is of the present settings and marks the frame", async (context) => {
  const view = await open(context, folderFor(context), "demo --size 160x120 --limit 20 --fps 60 --frame-interval 1234.5678s");
  const { page } = view;
  await view.awaitChart(/at 20 places, with 0 changes.* at 19\./);
  await view.awaitText("#frame-title", "Frame 19 · 23,456.788 s");
  await view.rewindTo(5);
  await view.awaitChart(/at 20 places.* at 5\./);
  await view.enter("#threshold", "150");
  await view.awaitCounts(count(view.folder, "demo --size 160x120 --threshold 150 --channel g", 5));
  await page.getByRole("button", { name: "Play" }).click();
  await view.awaitChart(/at 20 places, with 0 changes.* at 19\./);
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

/** Nine frames, of which 3 and 7 are saturated. */
function folderWithDoubts(context) {
  const folder = folderFor(context);
  for (let frame = 0; frame < 9; frame++) {
    writeFileSync(join(folder, `${frame}.pgm`), pgm(discs([3, 7].includes(frame) ? [[320, 240, 60, 65535]] : row(5))));
  }
  return folder;
}

test("a folder waits at its first frame while the rest is counted, and Next doubt wraps round", async (context) => {
  const view = await open(context, folderWithDoubts(context), ". --threshold 500");
  const { page } = view;
  await view.awaitText("#ok", "9");
  await view.awaitText("#doubted", "2");
  await view.awaitChart(/at 9 places.* at 0\./);
  assert.deepEqual(await page.locator("#phase, #position").allTextContents(), ["Paused", "0 / 8"]);
  assert.equal(await page.locator("#hints li").count(), 0);
  for (const frame of [3, 7, 3]) {
    await page.getByRole("button", { name: "Next doubt" }).click();
    await view.awaitFrame(frame);
    await view.awaitValue("#scrub", String(frame));
    await view.awaitText("#hints li", /^This frame looks saturated: shorten the exposure/);
  }
  await view.awaitText("#banner", /^No later frame has a doubt/);

  await view.enter("#roi", "0,0,640,150");
  await page.locator("#picture").press("d");
  await view.awaitText("#banner", "No frame has a doubt.");
  await view.awaitFrame(3);
});

/** Three frames, which are saturated in channel 2 alone. */
function folderWithChannels(context) {
  const folder = folderFor(context);
  writeHyperstack(join(folder, "a.tif"), "channels=2 frames=3", [0, 1, 2].flatMap(() => [discs(row(5)), discs([[320, 240, 60, 65535]])]));
  return folder;
}

test("the header's doubts and the warnings follow the channel and the rule", async (context) => {
  const view = await open(context, folderWithChannels(context), "a.tif");
  const { page } = view;
  await page.getByLabel("Rule").selectOption("otsu");
  for (const [channel, doubted] of [["Channel 2", "3"], ["Channel 1", "0"]]) {
    await page.locator("#channel").selectOption(channel);
    await view.awaitText("#doubted", doubted);
    await view.awaitText("#ok", "3");
    await view.awaitText("#doubted", doubted);
    assert.doesNotMatch(await page.locator("#notices").textContent(), /counted in channel/);
  }
});

test("a warning about the settings goes with them, and comes back with them", async (context) => {
  const folder = folderFor(context);
  [[640, 480], [64, 48]].forEach((size, index) => writeFileSync(join(folder, `${index}.pgm`), pgm(discs([], size), size)));
  const view = await open(context, folder, ". --threshold 500 --roi 0,0,100,100");
  const { page } = view;
  await view.awaitText("#notices li", /^Frame 1 is bad/);
  await page.getByRole("button", { name: "Clear" }).click();
  await view.awaitText("#ok", "2");
  await page.locator("#warning-count").waitFor({ state: "hidden" });
  await page.getByRole("button", { name: "Undo" }).click();
  await view.awaitText("#warning-count", "1 warning");
  await view.awaitText("#bad", "1");
});

test("a logged run's doubts and warnings are not shown for other settings than its own", async (context) => {
  const view = await open(context, folderWithDoubts(context), ". --threshold 500 --csv a.csv");
  const { page } = view;
  await view.awaitText("#notices li", /saturated/);
  await view.enter("#roi", "0,0,640,150");
  for (const id of ["#doubted", "#warning-count"]) await page.locator(id).waitFor({ state: "hidden" });
  await page.getByRole("button", { name: "Undo" }).click();
  await view.awaitText("#doubted", "2");
  await view.awaitText("#notices li", /saturated/);
});

test("a stream's doubts are counted from the latest change of settings", async (context) => {
  const frame = Buffer.from(discs([[320, 240, 60, 65535]]).buffer);
  const view = await open(context, folderFor(context), "- --size 640x480 --pixel-format gray16 --threshold 500", Buffer.concat([frame, frame]));
  await view.awaitText("#doubted", "2");
  await view.enter("#roi", "0,0,640,150");
  await view.awaitText(".class b", "0");
  view.run.stdin.write(frame);
  await view.awaitText("#ok", "3");
  await view.awaitText("#doubted", "0");
});

const hasFfmpeg = !spawnSync("ffmpeg", ["-version"]).error;
test("a video is scrubbed ahead without being played", { skip: !hasFfmpeg && !process.env.CI && "there is no ffmpeg" }, async (context) => {
  const folder = folderFor(context);
  for (let frame = 0; frame < 10; frame++) writeFileSync(join(folder, `${frame}.pgm`), pgm(discs(row(frame + 1))));
  execFileSync("ffmpeg", "-v error -i %d.pgm -c:v ffv1 a.mkv".split(" "), { cwd: folder });
  const view = await open(context, folder, "a.mkv --threshold 500");
  await view.awaitText("#position", "0 / 9");
  await view.page.locator("#scrub").fill("8");
  await view.awaitFrame(8);
  await view.awaitText(".class b", "9");
});

// Teaching a model by clicking. Its subject is rings, among discs that do not count.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { discs, pgm } from "./images.js";
import { count, fluocount, folderFor, sharedBrowser } from "./view.js";

const open = sharedBrowser();

/** 10 by 7 objects, of which every `period`-th is a disc. */
function field(period) {
  const places = Array.from({ length: 70 }, (_, at) => [50 + 60 * (at % 10) + ((7 * at) % 11), 50 + 60 * Math.floor(at / 10) + ((5 * at) % 13)]);
  const [rings, others] = [true, false].map((isRing) => places.filter((_, at) => at % period > 0 === isRing));
  const values = discs([...places.map((place) => [...place, 12]), ...rings.map((place) => [...place, 6, 500])]);
  return { rings, others, values };
}

const isInBox = ([x, y]) => x < 265 && y < 265;

async function click(view, place) {
  await view.page.mouse.click(...(await view.pointOf(place)));
}

test("clicks teach a model, and what is downloaded gives the page's counts", async (context) => {
  const [folder, fields] = [folderFor(context), [3, 4, 7].map(field)];
  fields.forEach(({ values }, index) => writeFileSync(join(folder, `${index}.pgm`), pgm(values)));
  const view = await open(context, folder, "0.pgm 1.pgm 2.pgm --threshold 300");
  const { page } = view;
  let marks = 0;
  for (const [frame, { rings, others }] of fields.slice(0, 2).entries()) {
    if (frame === 0) await view.rewindTo(0);
    else await page.getByRole("button", { name: "Next frame" }).click();
    await view.awaitFrame(frame);
    await page.getByRole("radio", { name: "Box" }).check();
    await view.drag([20, 20], [265, 265]);
    await view.awaitText("#marks", new RegExp(`^${marks + 16} marks in ${frame + 1} frame`));
    await page.waitForFunction(() => document.querySelector("#learn").getBoundingClientRect().bottom < document.querySelector("aside").getBoundingClientRect().bottom);
    for (const place of others.filter(isInBox)) await click(view, place);
    marks += rings.filter(isInBox).length;
    await view.awaitText("#marks", new RegExp(`^${marks} marks`));
  }
  for (const change of [-1, 0]) {
    await click(view, fields[1].rings[0]);
    await view.awaitText("#marks", `${marks + change} marks in 2 frames`);
  }
  await click(view, [400, 400]);
  await view.awaitText("#refusal", /^Marks go inside a box/);
  await page.getByRole("button", { name: "Learn" }).click();
  await view.awaitText("#refusal", /^Drag across one cell/);
  await view.drag([100, 100], [124, 100]);
  await view.awaitValue("#marked-diameter", "24");

  await page.reload();
  await view.awaitText("#marks", `${marks} marks in 2 frames`);
  await page.getByRole("button", { name: "Learn" }).click();
  await page.getByRole("button", { name: "Cancel" }).click();
  await page.getByRole("button", { name: "Learn" }).click();
  await view.awaitText("#account", /after: .*F1 1\.00/);
  await page.getByRole("button", { name: "Next frame" }).click();
  await view.awaitFrame(2);
  await view.awaitText(".class b", String(fields[2].rings.length));

  for (const label of [/^Model$/, "Pipeline file", "Marks"]) await view.download(label);
  const model = readdirSync(folder).find((name) => name.endsWith(".safetensors"));
  await view.awaitCounts(count(folder, "-p pipeline.toml", 2));
  await view.awaitCounts(count(folder, `2.pgm --model ${model}`, 0));
  fluocount(folder, "teach 0.pgm 1.pgm --points marks.csv --diameter 24 --out again.safetensors");
  assert.ok(readFileSync(join(folder, model)).equals(readFileSync(join(folder, "again.safetensors"))));

  // The lesson that was cancelled has left nothing to undo.
  await page.getByRole("button", { name: "Undo" }).click();
  await view.awaitText(".class b", "70");
  await page.locator("#undo:disabled").waitFor();
});

test("a live frame is held while the run goes on, and the run repeats with the taught model", async (context) => {
  const view = await open(context, folderFor(context), "demo --fps 4 --duration 1000s --csv log.csv");
  const { page, folder } = view;
  await page.getByRole("button", { name: "Whole frame" }).click();
  await view.awaitText("#marks", /^\d+ marks in 1 frame$/);
  const held = Number(await page.evaluate(async () => (await (await fetch("state")).json()).marking.boxes[0].frame));
  await page.waitForFunction((held) => Number(document.querySelector("#ok").textContent) > held + 4, held);
  await view.awaitFrame(held);
  await view.enter("#marked-diameter", "14");
  await page.getByRole("button", { name: "Learn" }).click();
  await view.awaitText("#account", /after: /);
  await page.getByRole("button", { name: "Let it go" }).click();
  await view.awaitText("#revision", "settings 1");
  assert.equal(await view.interrupt(), 0);
  assert.match(readFileSync(join(folder, "log.run.toml"), "utf8"), /^model = "log\.run\.\w+\.safetensors"$/m);

  const counts = (text) => {
    const [names, ...rows] = text.trim().split("\n").map((line) => line.split(","));
    return rows.map((row) => ["status", "settings", "objects", "pixels"].map((name) => row[names.indexOf(name)]).join());
  };
  const logged = counts(readFileSync(join(folder, "log.csv"), "utf8"));
  const again = counts(fluocount(folder, `run -p log.run.toml --backend cpu --fps 10000 --limit ${logged.length} --csv -`));
  assert.match(logged.at(-1), /^ok,1,[1-9]/);
  assert.deepEqual(again, logged);
});

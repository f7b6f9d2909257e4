// Takes the manual's pictures, of the guide's simulated images. With a release build, their
// latencies are those that users see:
//
//     CHROMIUM=$(command -v chromium) FLUOCOUNT=$PWD/target/release/fluocount node tests/browser/screenshot.js
//     pngquant --nofs --force --ext .png 32 docs/*.png docs/guide/*.png

import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { View, fluocount, folderFor, launchBrowser } from "./view.js";

const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const picture = (name) => inProject(`docs/${name}.png`);
const PLATE = "plate --name-pattern {well}_s{site}";
const MOVIE = "movie --name-pattern {well}_{time} --track";
/** `pointOf` expects the demo's frames, which are this many times as large as the simulated ones. */
const SCALE = 1.6;

const browser = await launchBrowser();
const cleanups = [];
const context = { after: (cleanup) => cleanups.unshift(cleanup) };
const folder = folderFor(context);

async function shoot(view, name) {
  await view.page.waitForTimeout(1000);
  await view.page.screenshot({ path: picture(name) });
}

/** Shows the report of a run from one heading to another. */
async function shootReport(options, name, headings) {
  fluocount(folder, `run ${options} --csv counts.csv --overwrite`);
  fluocount(folder, "report counts.csv --overwrite");
  const page = await browser.newPage({ viewport: { width: 1090, height: 720 } });
  await page.goto(pathToFileURL(join(folder, "counts.html")).href);
  const [top, bottom] = await Promise.all(headings.map(async (name) => (await page.getByRole("heading", { name, exact: true }).boundingBox()).y - 16));
  await page.screenshot({ path: picture(name), fullPage: true, clip: { x: 0, y: top, width: 1090, height: bottom - top } });
}

function copyOverlay(options, file, name) {
  fluocount(folder, `run ${options} --save check --save-steps overlay --overwrite`);
  copyFileSync(join(folder, "check", file), picture(name));
}

try {
  for (const kind of ["plate", "rings", "stains", "movie"]) execFileSync("python3", [inProject("examples/simulated_plate.py"), kind], { cwd: folder });

  let view = await View.open(context, browser, folder, PLATE);
  await view.rewindTo(1);
  for (let x = 250; await view.page.locator("#inspection").isHidden(); x += 9) {
    await view.page.mouse.move(...(await view.pointOf([x, 200])));
    await view.page.waitForTimeout(200);
  }
  await shoot(view, "live-view");
  await view.page.getByRole("button", { name: "Next doubt" }).click();
  await view.awaitText("#hints li", /blurred/);
  await shoot(view, "guide/plate-view");
  await shootReport(PLATE, "guide/plate-report", ["Doubted frames", "Object sizes"]);

  view = await View.open(context, browser, folder, "rings");
  await view.rewindTo(0);
  await view.page.getByRole("radio", { name: "Box" }).check();
  await view.page.getByRole("button", { name: "Whole frame" }).click();
  await view.page.getByRole("button", { name: "Empty box" }).click();
  await view.page.getByRole("radio", { name: "Mark" }).check();
  const rows = readFileSync(join(folder, "marks/a.csv"), "utf8").trim().split("\n").slice(1);
  const marks = rows.map((row) => row.split(",").map((value) => SCALE * Number(value)));
  await view.drag([100, 100], [100 + SCALE * 22, 100]);
  for (const mark of marks) await view.page.mouse.click(...(await view.pointOf(mark)));
  await view.awaitText("#marks", new RegExp(`^${marks.length} marks`));
  await view.page.getByRole("checkbox", { name: "Outlines" }).uncheck();
  await shoot(view, "guide/teaching-marks");

  view = await View.open(context, browser, folder, `demo --colors ${inProject("pipelines/green.csv")} --tolerance 8`);
  await view.page.waitForTimeout(4000);
  await shoot(view, "guide/camera-view");

  view = await View.open(context, browser, folder, MOVIE);
  await view.rewindTo(11);
  await shoot(view, "guide/time-lapse-view");
  await shootReport(`${MOVIE} --tracks-csv tracks.csv`, "guide/time-lapse-report", ["Growth", "Object sizes"]);

  writeFileSync(join(folder, "stains.toml"), readFileSync(inProject("docs/guide/spots.md"), "utf8").split("```toml\n")[1].split("```")[0]);
  copyOverlay("stains -p stains.toml", "overlay_000001_B03.png", "guide/spots-overlay");
  copyOverlay("plate/B04_s1.pgm", "overlay_000000_B04_s1.png", "guide/python-overlay");
} finally {
  for (const cleanup of cleanups) await cleanup();
  await browser.close();
}

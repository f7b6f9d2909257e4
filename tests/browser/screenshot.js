// Takes the manual's pictures, of the walk-through's simulated plate. With a release build, their
// latencies are those that users see:
//
//     CHROMIUM=$(command -v chromium) FLUOCOUNT=$PWD/target/release/fluocount node tests/browser/screenshot.js
//     pngquant --nofs --force --ext .png 96 docs/*.png

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { View, fluocount, folderFor, launchBrowser } from "./view.js";

const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const SETTINGS = "plate --model nuclei --name-pattern {well}_s{site}";

const browser = await launchBrowser();
const cleanups = [];
const context = { after: (cleanup) => cleanups.unshift(cleanup) };
try {
  const folder = folderFor(context);
  execFileSync("python3", [inProject("examples/simulated_plate.py")], { cwd: folder });
  const view = await View.open(context, browser, folder, SETTINGS);
  await view.rewindTo(1);
  for (let x = 250; await view.page.locator("#inspection").isHidden(); x += 9) {
    await view.page.mouse.move(...(await view.pointOf([x, 200])));
    await view.page.waitForTimeout(200);
  }
  await view.page.screenshot({ path: inProject("docs/live-view.png") });
  await view.page.getByRole("button", { name: "Next doubt" }).click();
  await view.awaitText("#hints li", /blurred/);
  await view.page.waitForTimeout(1000);
  await view.page.screenshot({ path: inProject("docs/walkthrough-view.png") });

  fluocount(folder, `run ${SETTINGS} --csv counts.csv`);
  fluocount(folder, "report counts.csv");
  const page = await browser.newPage({ viewport: { width: 1090, height: 720 } });
  await page.goto(pathToFileURL(join(folder, "counts.html")).href);
  const [top, bottom] = await Promise.all(["Doubted frames", "Object sizes"].map(async (name) => (await page.getByRole("heading", { name }).boundingBox()).y - 16));
  await page.screenshot({ path: inProject("docs/walkthrough-report.png"), fullPage: true, clip: { x: 0, y: top, width: 1090, height: bottom - top } });
} finally {
  for (const cleanup of cleanups) await cleanup();
  await browser.close();
}

// Takes the manual's picture of the demo. With a release build, its latencies are those users see:
//
//     CHROMIUM=$(command -v chromium) FLUOCOUNT=$PWD/target/release/fluocount node tests/browser/screenshot.js
//     pngquant --nofs --force --ext .png 96 docs/live-view.png

import { fileURLToPath } from "node:url";
import { View, launchBrowser } from "./view.js";

const browser = await launchBrowser();
const cleanups = [];
try {
  const view = await View.open({ after: (cleanup) => cleanups.push(cleanup) }, browser, ".", "demo --loop");
  await view.page.mouse.move(...(await view.pointOf([300, 60])));
  await view.awaitText("#ok", /^[4-9]\d\d$/);
  await view.page.screenshot({ path: fileURLToPath(new URL("../../docs/live-view.png", import.meta.url)) });
} finally {
  for (const cleanup of cleanups) await cleanup();
  await browser.close();
}

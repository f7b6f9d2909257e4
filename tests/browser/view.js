// A run of fluocount with its page open in Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before } from "node:test";
import { chromium } from "playwright-core";

const { CHROMIUM, FLUOCOUNT } = process.env;
/** Only a hang takes this long, even on a busy machine. */
const HANG_MS = 90_000;

export const launchBrowser = () =>
  chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });

/** Gives a function that opens a view, in a browser that the file's tests share. */
export function sharedBrowser() {
  let browser;
  before(async () => (browser = await launchBrowser()));
  after(() => browser.close());
  return Object.assign((test, folder, args, input) => View.open(test, browser, folder, args, input), { newPage: () => browser.newPage() });
}

/** Runs `fluocount ARGS`, and gives its standard output. */
export const fluocount = (folder, args) => execFileSync(FLUOCOUNT, args.split(" "), { cwd: folder, stdio: "pipe", encoding: "utf8" });

/** A folder that is removed after the test. */
export function folderFor(test) {
  const folder = mkdtempSync(join(tmpdir(), "fluocount-"));
  test.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The one row that `fluocount run ARGS` gives for a frame. */
export function count(folder, args, frame) {
  return JSON.parse(fluocount(folder, `run ${args} --backend cpu --frames ${frame}..${frame + 1} --jsonl -`));
}

export class View {
  /** Ends with the test, which fails if the page has thrown an error. `input` is piped to the run. */
  static async open(test, browser, folder, args, input = "") {
    const words = `run ${args} --backend cpu --view=127.0.0.1:0`.split(" ");
    const run = spawn(FLUOCOUNT, words, { cwd: folder, stdio: ["pipe", "ignore", "pipe"] });
    run.stdin.write(input);
    test.after(() => run.kill("SIGKILL"));
    const link = await new Promise((resolve, reject) => {
      let said = "";
      run.stderr.on("data", (text) => {
        said += text;
        const found = said.match(/View it at (\S+)\n/);
        if (found) resolve(found[1]);
      });
      run.on("close", () => reject(new Error(said)));
    });
    const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
    page.setDefaultTimeout(HANG_MS);
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    page.on("console", (message) => /Content Security Policy/.test(message.text()) && errors.push(message.text()));
    test.after(async () => {
      await page.close();
      assert.deepEqual(errors, []);
    });
    await page.goto(link);
    await page.locator("#waiting").waitFor({ state: "hidden" });
    return Object.assign(new View(), { page, run, folder });
  }

  /** Waits until an element's whole text matches. */
  async awaitText(selector, text) {
    const hasText = text instanceof RegExp ? text : new RegExp(`^${text}$`);
    try {
      await this.page.locator(selector).filter({ hasText }).first().waitFor();
    } catch {
      assert.fail(`${selector} says ${JSON.stringify(await this.page.locator(selector).allTextContents())}, not ${text}`);
    }
  }

  /** Waits until the page shows the counts of this row of a log. */
  async awaitCounts({ objects, pixels }) {
    await this.awaitText(".class small", `${pixels.toLocaleString("en-US")} px`);
    await this.awaitText(".class b", objects.toLocaleString("en-US"));
  }

  /** Types into a field, and presses Enter. */
  async enter(selector, text) {
    await this.page.locator(selector).fill(text);
    await this.page.locator(selector).press("Enter");
  }

  awaitValue(selector, value) {
    return this.page.waitForFunction(([selector, value]) => document.querySelector(selector).value === value, [selector, value]);
  }

  /** Waits until the chart's description for screen readers matches. */
  awaitChart(words) {
    return this.page.getByRole("img", { name: words }).waitFor();
  }

  /** Waits until the whole of a recording is counted, and it is not playing. */
  async awaitCounted() {
    await this.awaitText("#phase", /^(Paused|End of recording)$/);
    await this.page.locator("#progress").waitFor({ state: "hidden" });
  }

  /** Goes to a frame, once the recording is counted. */
  async rewindTo(frame) {
    await this.awaitCounted();
    await this.page.locator("#scrub").fill(String(frame));
    await this.awaitFrame(frame);
  }

  awaitFrame(frame) {
    return this.awaitText("#frame-title", new RegExp(`^Frame ${frame}\\b`));
  }

  async scrubTo(frame) {
    await this.page.getByRole("button", { name: "Pause" }).click();
    await this.awaitText("#phase", "Paused");
    await this.awaitText("#play", "Play");
    // A frame that is still on its way would replace the one that is sought, if that is shown now.
    await this.awaitFrame(await this.page.locator("#scrub").inputValue());
    await this.page.locator("#scrub").fill(String(frame));
    await this.awaitFrame(frame);
  }

  /** The middle of the picture on the page, and the zoom at which the demo fits. */
  async fitting() {
    const { x, y, width, height } = await this.page.locator("#picture").evaluate((canvas) => {
      const { x, y } = canvas.getBoundingClientRect();
      return { x, y, width: canvas.clientWidth, height: canvas.clientHeight };
    });
    return { middle: [x + width / 2, y + height / 2], zoom: Math.min(width / 640, height / 480) };
  }

  /** Where the middle of a pixel of the demo is on the page, while the picture is fitted. */
  async pointOf([x, y]) {
    const { middle, zoom } = await this.fitting();
    return [middle[0] + (x + 0.5 - 320) * zoom, middle[1] + (y + 0.5 - 240) * zoom];
  }

  async drag(from, to) {
    const { mouse } = this.page;
    await mouse.move(...(await this.pointOf(from)));
    await mouse.down();
    await mouse.move(...(await this.pointOf(to)), { steps: 4 });
    await mouse.up();
  }

  /** Red, green and blue as they are drawn at a point of the page. */
  colorAt(point) {
    return this.page.locator("#picture").evaluate(async (canvas, [x, y]) => {
      await new Promise(requestAnimationFrame);
      const { left, top } = canvas.getBoundingClientRect();
      return [...canvas.getContext("2d").getImageData(Math.floor(x - left), Math.floor(y - top), 1, 1).data.slice(0, 3)];
    }, point);
  }

  /** Waits until a pixel of the frame is drawn in a colour, give or take a little. */
  async awaitColor(pixel, color) {
    const isDrawn = ([[x, y], color]) => {
      const canvas = document.querySelector("#picture");
      const [width, height] = [canvas.clientWidth, canvas.clientHeight];
      const zoom = Math.min(width / 640, height / 480);
      const drawn = canvas.getContext("2d").getImageData(width / 2 + (x + 0.5 - 320) * zoom, height / 2 + (y + 0.5 - 240) * zoom, 1, 1).data;
      return color.every((level, index) => Math.abs(drawn[index] - level) < 9);
    };
    await this.page.waitForFunction(isDrawn, [pixel, color]);
  }

  async download(label, name) {
    const started = this.page.waitForEvent("download");
    await this.page.getByRole("link", { name: label }).click();
    const file = await started;
    await file.saveAs(join(this.folder, name ?? file.suggestedFilename()));
  }

  /** Presses Ctrl-C, and gives the exit status. */
  async interrupt() {
    this.run.kill("SIGINT");
    return (await once(this.run, "exit"))[0];
  }
}

// The measurements of the objects under the cursor.

/** @import { Class, Inspection } from "./types.js" */
/** @import { Stage } from "./stage.js" */
import { element, make, rebuild, rounded } from "./dom.js";
import { fetchObjects } from "./server.js";

/** An object's place and box can be seen in the picture. */
const LEFT_OUT = /^(left|top|front|[xyz]_um)$/;

export class Inspector {
  #stage;
  /** The frame and the pixel that were last asked about. */
  #asked = "";
  #isWaiting = false;
  /** @type {Class[]} */
  classes = [];

  /** @param {Stage} stage */
  constructor(stage) {
    this.#stage = stage;
  }

  /** Asks again if the cursor or the frame has changed. One question is under way at a time. */
  async update() {
    const { cursor, shown } = this.#stage;
    const isInside = cursor && shown?.picture.at(cursor).length;
    const question = isInside ? `${shown?.facts.stamp} ${cursor}` : "";
    if (!question) element("inspection").hidden = true;
    if (question === this.#asked || this.#isWaiting) return;
    this.#asked = question;
    if (!cursor || !question) return;
    this.#isWaiting = true;
    const answer = await fetchObjects(cursor).catch(() => null);
    this.#isWaiting = false;
    this.#show(answer);
    await this.update();
  }

  /** @param {Inspection | null} answer */
  #show(answer) {
    const box = element("inspection");
    box.hidden = !answer?.objects.length;
    if (!answer) return;
    const frame = answer.frame === this.#stage.shown?.facts.frame ? "" : ` in frame ${answer.frame}`;
    // It keeps to the side on which the cursor is not.
    Object.assign(box.style, this.#stage.isCursorOnLeft ? { left: "", right: "8px" } : { left: "8px", right: "" });
    rebuild(box, [answer.objects, frame], () =>
      answer.objects.flatMap(({ class: index, number, track, values }) => {
        const title = `${this.classes[index]?.name || "Object"} ${number}${track === null ? "" : `, track ${track}`}${frame}`;
        const rows = values.filter(([name]) => !LEFT_OUT.test(name)).flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, rounded(value, 6))]);
        // A class that is a part of another has the same measurements.
        const isPart = "parent" in (this.classes[index]?.options ?? {});
        return [make("div", {}, make("b", {}, title)), ...(isPart ? [] : [make("dl", {}, ...rows)])];
      }),
    );
  }
}

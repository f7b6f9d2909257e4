// The measurements of the objects under the cursor.

/** @import { Class, Inspection } from "./types.js" */
/** @import { Stage } from "./stage.js" */
import { element, make, rebuild, rounded } from "./dom.js";
import { fetchObjects } from "./server.js";

/** An object's place and box can be seen in the picture. */
const LEFT_OUT = /^(left|top|front|[xyz]_um)$/;

/**
 * A measurement's name and its value with the unit. Intensities are as the file stores them, and have none.
 * @param {[string, number]} measurement As the object log has it.
 * @param {boolean} isVolume
 */
function withUnit([name, value], isVolume) {
  const [, plain, power] = name.match(/^(area|volume|perimeter)_um([23]?)$/) ?? [];
  if (plain) return [plain, `${rounded(value, 4)} µm${{ 2: "²", 3: "³" }[power] ?? ""}`];
  if (/^area(_|$)/.test(name)) return [isVolume ? name.replace("area", "volume") : name, `${value} ${isVolume ? "voxels" : "px²"}`];
  const unit = /^(x|y|width|height|perimeter|m..or_axis)$/.test(name) ? " px" : name === "depth" ? " planes" : "";
  return [name === "z" ? "plane" : name.replace("_axis", " axis"), `${rounded(value, unit ? 4 : 6)}${unit}`];
}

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
    const plane = shown?.facts.picture.plane ?? null;
    const isInside = cursor && shown?.picture.at(cursor).length;
    const question = isInside ? `${shown?.facts.stamp} ${plane} ${cursor}` : "";
    if (!question) element("inspection").hidden = true;
    if (question === this.#asked || this.#isWaiting) return;
    this.#asked = question;
    if (!cursor || !question) return;
    this.#isWaiting = true;
    const answer = await fetchObjects(cursor, plane).catch(() => null);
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
      answer.objects.flatMap(({ class: index, number, track, parent, values }) => {
        const title = `${this.classes[index]?.name || "Object"} ${number}${track === null ? "" : `, track ${track}`}${parent === null ? "" : `, daughter of ${parent}`}${frame}`;
        const shown = values.filter(([name]) => !LEFT_OUT.test(name)).map((it) => withUnit(it, this.#stage.shown?.facts.is_volume ?? false));
        const rows = shown.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]);
        // A class that is a part of another has the same measurements.
        const isPart = "parent" in (this.classes[index]?.options ?? {});
        return [make("div", {}, make("b", {}, title)), ...(isPart ? [] : [make("dl", {}, ...rows)])];
      }),
    );
  }
}

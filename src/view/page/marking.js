// The boxes and marks that a model is taught from, and the fields for its lesson.

/** @import { Command, Marking as Facts, MarkingStep, Place, Rectangle } from "./types.js" */
/** @import { Stage } from "./stage.js" */
import { button, counted, element, input, make, rebuild, sentence, setText } from "./dom.js";
import { setValue } from "./fields.js";

/** A press that moves no further than this is a click, and removes a mark this near. In screen pixels. */
const CLICK_REACH = 6;
const COLOR = "#ffe14d";

/** Scrolls the side panel down to the lesson's fields. The window stays as it is, so that the picture does not move. */
function reveal() {
  const [section, panel] = [element("own-model"), element("own-model").parentElement];
  panel?.scrollBy(0, Math.max(section.getBoundingClientRect().bottom - panel.getBoundingClientRect().bottom, 0));
}

export class Marking {
  #stage;
  #send;
  /** @type {Facts | null} */
  #facts = null;
  /** @type {(tool: string) => void} */
  chooseTool = () => {};

  /**
   * @param {Stage} stage
   * @param {(command: Command) => void} send
   */
  constructor(stage, send) {
    this.#stage = stage;
    /** @param {MarkingStep} step */
    this.#send = (step) => send({ do: "marking", class: stage.shown?.facts.class ?? 0, ...step });
    button("whole-frame").onclick = () => this.addBox(null);
    button("empty-box").onclick = () => this.#send({ step: "empty", frame: this.#frame });
    button("remove-box").onclick = () => this.#send({ step: "remove", frame: this.#frame });
    button("let-go").onclick = () => {
      this.chooseTool("pan");
      this.hold(false);
    };
    button("learn").onclick = () => this.#send({ step: "learn" });
    button("cancel-learning").onclick = () => this.#send({ step: "cancel" });
    input("marked-diameter").onchange = () => this.#send({ step: "diameter", pixels: input("marked-diameter").value.trim() || null });
  }

  get #frame() {
    return this.#stage.shown?.facts.frame ?? 0;
  }

  get #boxes() {
    return this.#facts?.boxes.filter((box) => box.class === this.#stage.shown?.facts.class) ?? [];
  }

  /** @param {boolean} on */
  hold(on) {
    if (on) reveal();
    if (on || this.#facts?.is_held) this.#send({ step: "hold", on });
  }

  /** @param {Rectangle | null} area */
  addBox(area) {
    this.#send({ step: "box", area: area && [this.#frame, area] });
    this.chooseTool("mark");
  }

  /**
   * A click adds or removes a mark, and a drag gives the diameter.
   * @param {Place[]} stroke
   */
  finish(stroke) {
    const [[x, y], [endX, endY], reach] = [stroke[0], stroke[stroke.length - 1], CLICK_REACH / this.#stage.zoom];
    const length = Math.hypot(endX - x, endY - y);
    if (length > Math.max(reach, 3)) this.#send({ step: "diameter", pixels: String(Math.round(length)) });
    else this.#send({ step: "click", frame: this.#frame, point: [x, y], reach: Math.max(reach, (this.#facts?.diameter ?? 0) / 3, 1) });
  }

  /** @param {Facts} facts */
  show(facts) {
    if (JSON.stringify(facts) !== JSON.stringify(this.#facts)) this.#stage.redraw();
    this.#facts = facts;
    const [boxes, { is_held, diameter, progress, account }] = [this.#boxes, facts];
    const [marks, frames] = [boxes.reduce((sum, box) => sum + box.marks, 0), new Set(boxes.map((box) => box.frame))];
    setText("marks", boxes.length ? `${counted(marks, "mark")} in ${counted(frames.size, "frame")}` : "");
    for (const id of ["empty-box", "remove-box"]) button(id).disabled = !frames.has(this.#frame);
    setValue(input("marked-diameter"), diameter ?? "");
    const wasHidden = element("lesson").hidden;
    element("lesson").hidden = boxes.length === 0;
    element("held").hidden = !is_held;
    if (wasHidden && boxes.length) reveal();
    button("learn").hidden = progress !== null;
    button("cancel-learning").hidden = element("learning").hidden = progress === null;
    element("learning").setAttribute("value", String(progress ?? 0));
    rebuild(element("account"), account, () => account.map((line) => make("p", { className: "hint" }, sentence(line))));
    element("marks-file").hidden = boxes.length === 0;
    element("marks-file").setAttribute("href", `marks.csv?class=${this.#stage.shown?.facts.class ?? 0}`);
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    const [dot, path] = [3.5 / this.#stage.zoom, new Path2D()];
    context.strokeStyle = context.fillStyle = COLOR;
    for (const { area, points } of this.#boxes.filter((box) => box.frame === this.#frame)) {
      context.strokeRect(...area);
      for (const [x, y] of points) path.roundRect(x + 0.5 - dot, y + 0.5 - dot, 2 * dot, 2 * dot, dot);
    }
    context.fill(path);
    context.strokeStyle = "#000";
    context.stroke(path);
  }
}

// What the pointer and the keys do on the picture: pan, drag a region, brush, and mark.

/** @import { Command, Place, Rectangle } from "./types.js" */
/** @import { Stage } from "./stage.js" */
/** @import { Marking } from "./marking.js" */
/** @import { Picture } from "./picture.js" */
import { button, clamp, element, input } from "./dom.js";
import { keepValue } from "./kept.js";

const TOOLS = ["pan", "roi", "teach", "erase", "box", "mark"];
/** @type {Record<string, Place | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_STEP = 1.5;

export class Tools {
  #stage;
  #send;
  #refuse;
  #marking;
  tool = "pan";
  /** @type {Place[] | null} The pixels that a drag has passed. The picture holds still meanwhile. */
  stroke = null;
  /** @type {Place | null} */
  #grip = null;

  /**
   * @param {Stage} stage
   * @param {(command: Command) => void} send
   * @param {(why: string) => void} refuse
   * @param {Marking} marking
   */
  constructor(stage, send, refuse, marking) {
    this.#stage = stage;
    this.#send = send;
    this.#refuse = refuse;
    this.#marking = marking;
    marking.chooseTool = (tool) => element("tools").querySelectorAll("input")[TOOLS.indexOf(tool)].click();
    stage.drawTool = (context) => this.#draw(context);
    element("tools").addEventListener("change", ({ target }) => {
      if (target instanceof HTMLInputElement) this.#choose(target.value);
    });
    button("zoom-in").onclick = () => stage.zoomBy(ZOOM_STEP);
    button("zoom-out").onclick = () => stage.zoomBy(1 / ZOOM_STEP);
    button("zoom-fit").onclick = () => stage.fit();
    this.#listenToPointer(stage.canvas);
    stage.canvas.onkeydown = (event) => this.#pressOnPicture(event);
    stage.canvas.onblur = () => this.#cancel();
    keepValue(input("brush"));
    this.#choose("pan");
  }

  /** @returns {Record<string, () => void>} */
  get shortcuts() {
    const tools = element("tools").querySelectorAll("input");
    return {
      ...Object.fromEntries(TOOLS.map((_, index) => [index + 1, () => tools[index].click()])),
      "+": () => button("zoom-in").click(),
      "=": () => button("zoom-in").click(),
      "-": () => button("zoom-out").click(),
      0: () => this.#stage.fit(),
      Escape: () => {
        this.#cancel();
        button("dismiss").click();
      },
    };
  }

  get isBrush() {
    return this.tool === "teach" || this.tool === "erase";
  }

  /** @param {string} tool */
  #choose(tool) {
    this.tool = this.#stage.canvas.dataset.tool = tool;
    // The picture may be panned while it is held.
    if (tool !== "pan") this.#marking.hold(tool === "box" || tool === "mark");
    this.#cancel();
  }

  #cancel() {
    this.stroke = this.#grip = null;
    this.#stage.redraw();
  }

  /** @param {HTMLCanvasElement} canvas */
  #listenToPointer(canvas) {
    const stage = this.#stage;
    /** @type {(event: MouseEvent) => Place} */
    const pointOf = (event) => [event.offsetX, event.offsetY];
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      stage.cursor = stage.pixelAt(pointOf(event));
      if (this.tool === "pan" || event.button !== 0) this.#grip = pointOf(event);
      else this.stroke = [stage.cursor];
      stage.redraw();
    };
    canvas.onpointermove = (event) => {
      const [x, y] = pointOf(event);
      if (this.#grip) stage.panBy([x - this.#grip[0], y - this.#grip[1]]);
      this.#grip &&= [x, y];
      stage.cursor = stage.pixelAt([x, y]);
      this.stroke?.push(stage.cursor);
      stage.redraw();
    };
    canvas.onpointerup = () => this.#finish();
    canvas.onpointercancel = () => this.#cancel();
    canvas.onpointerleave = () => {
      stage.cursor = null;
      stage.redraw();
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      stage.zoomBy(Math.exp(-pixels / 400), pointOf(event));
    };
  }

  /** @param {KeyboardEvent} event */
  #pressOnPicture(event) {
    const [stage, arrow] = [this.#stage, ARROWS[event.key]];
    if (arrow) {
      const reach = event.shiftKey ? 10 : 1;
      stage.moveCursor([arrow[0] * reach, arrow[1] * reach]);
      if (stage.cursor) this.stroke?.push(stage.cursor);
    } else if (event.key === "Enter" && this.stroke) {
      this.#finish();
    } else if (event.key === "Enter" && this.tool !== "pan") {
      stage.moveCursor([0, 0]);
      this.stroke = stage.cursor && [stage.cursor];
    } else {
      return;
    }
    event.preventDefault();
  }

  #finish() {
    const [{ stroke, tool }, shown] = [this, this.#stage.shown];
    this.#cancel();
    if (!stroke || !shown) return;
    const { teaching, class: chosen } = shown.facts;
    if (tool === "mark") {
      this.#marking.finish(stroke);
    } else if (tool !== "teach" && tool !== "erase") {
      const rectangle = rectangleOf(stroke, shown.picture);
      // A click is no drag.
      if (rectangle[2] < 2 || rectangle[3] < 2) return;
      if (tool === "box") this.#marking.addBox(rectangle);
      else this.#send({ do: "set", class: 0, key: "roi", value: rectangle.join() });
    } else if ("Err" in teaching) {
      this.#refuse(teaching.Err);
    } else {
      const colors = colorsUnder(stroke, input("brush").valueAsNumber, shown.picture, teaching.Ok);
      if (colors.length) this.#send({ do: tool, class: chosen, colors, tolerance: input("tolerance-slider").valueAsNumber });
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  #draw(context) {
    const { cursor, shown, zoom } = this.#stage;
    const radius = this.isBrush ? input("brush").valueAsNumber + 0.5 : 3 / zoom;
    this.#marking.draw(context);
    context.strokeStyle = "#fff";
    if (cursor && (this.isBrush || this.#stage.canvas.matches(":focus-visible"))) {
      context.beginPath();
      context.arc(cursor[0] + 0.5, cursor[1] + 0.5, radius, 0, 2 * Math.PI);
      context.stroke();
    }
    if (!this.stroke || !shown) return;
    if (this.tool === "mark") return context.stroke(new Path2D(`M${this.stroke[0]}L${this.stroke.at(-1)}`));
    if (!this.isBrush) return context.strokeRect(...rectangleOf(this.stroke, shown.picture));
    const points = [this.stroke[0], ...this.stroke].map(([x, y]) => `${x + 0.5} ${y + 0.5}`);
    Object.assign(context, { lineWidth: 2 * radius, lineCap: "round", lineJoin: "round" });
    context.strokeStyle = this.tool === "teach" ? "#ffffff80" : "#e69f0080";
    context.stroke(new Path2D(`M${points.join("L")}`));
  }
}

/**
 * From a stroke's first pixel to its last, inside the frame.
 * @param {Place[]} stroke
 * @param {Picture} picture
 * @returns {Rectangle}
 */
function rectangleOf(stroke, { facts: { width, height } }) {
  const [[left, right], [top, bottom]] = [width, height].map((size, axis) =>
    [stroke[0], stroke[stroke.length - 1]].map((end) => clamp(end[axis], 0, size - 1)).sort((a, b) => a - b),
  );
  return [left, top, right - left + 1, bottom - top + 1];
}

/**
 * Each distinct colour as 0xRRGGBB, brought down to 8 bits as the counter does it.
 * @param {Place[]} stroke
 * @param {number} radius
 * @param {Picture} picture
 * @param {number} shift
 */
function colorsUnder(stroke, radius, picture, shift) {
  /** @type {Set<number>} */
  const colors = new Set();
  /** @type {(x: number, y: number) => void} */
  const dab = (x, y) => {
    for (let dy = -radius; dy <= radius; dy++) {
      const reach = Math.floor(Math.sqrt(radius * radius + radius - dy * dy));
      for (let dx = -reach; dx <= reach; dx++) {
        const levels = picture.at([x + dx, y + dy]).map((value) => Math.min(value >> shift, 255));
        const [red, green = red, blue = red] = levels;
        if (levels.length) colors.add((red << 16) | (green << 8) | blue);
      }
    }
  };
  stroke.forEach(([x, y], index) => {
    const [fromX, fromY] = stroke[Math.max(index - 1, 0)];
    const dabs = Math.max(1, Math.ceil(Math.hypot(x - fromX, y - fromY) / Math.max(radius / 3, 1)));
    for (let done = 1; done <= dabs; done++) {
      dab(Math.round(fromX + ((x - fromX) * done) / dabs), Math.round(fromY + ((y - fromY) * done) / dabs));
    }
  });
  return [...colors];
}

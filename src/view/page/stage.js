// Draws the frame with all that lies over it, at any zoom.

/** @import { FrameFacts, Place, Rectangle, Tail } from "./types.js" */
/** @import { Picture } from "./picture.js" */
/** @typedef {{ facts: FrameFacts, picture: Picture, overlay: ImageBitmap, channel: string, colors: string[] }} Shown */
import { DIVISION_COLOR, canvas, clamp, element, freshContext, grouped, input, rounded, setText } from "./dom.js";
import { keep, recall } from "./kept.js";

const GREATEST_ZOOM = 64;
/** From this zoom on, the pixel under the cursor is framed. */
const PIXEL_ZOOM = 6;
const MOST_NUMBERED_TRACKS = 300;
/** For this many frames, a daughter's number is followed by her mother's, where there is room. */
const NEWBORN_FRAMES = 3;

/** @param {Shown} shown */
const sizeOf = ({ facts: { picture } }) => `${picture.width}x${picture.height}`;

export class Stage {
  canvas = canvas("picture");
  /** @type {Shown | null} */
  shown = null;
  /** @type {Place | null} The pixel under the pointer, or where the arrow keys have led. */
  cursor = null;
  /** @type {(context: CanvasRenderingContext2D) => void} Draws in the frame's coordinates. */
  drawTool = () => {};
  /** Is called after each drawing. */
  drawn = () => {};
  zoom = 1;
  /** @type {Place} Where the frame's corner is on the canvas. */
  #corner = [0, 0];
  #isFitted = true;
  #isDue = false;

  constructor() {
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
  }

  /** @param {Shown} shown */
  show(shown) {
    // A zoom lasts for as long as the frames have its size.
    const view = recall("view", /** @type {{ size: string, zoom: number, corner: Place } | null} */ (null));
    this.#isFitted = view?.size !== sizeOf(shown);
    if (view) [this.zoom, this.#corner] = [view.zoom, view.corner];
    this.shown?.overlay.close();
    this.shown = shown;
    // At once, so that the picture never lags behind its numbers.
    this.#draw();
  }

  get isCursorOnLeft() {
    return this.#focus()[0] < this.canvas.clientWidth / 2;
  }

  fit() {
    keep("view", null);
    this.#isFitted = true;
    this.redraw();
  }

  /**
   * @param {number} factor
   * @param {Place} [fixed] The point of the canvas that stays where it is.
   */
  zoomBy(factor, fixed = this.#focus()) {
    const fitting = this.#fittingZoom();
    const zoom = clamp(this.zoom * factor, Math.min(fitting, 1) / 2, Math.max(fitting, GREATEST_ZOOM));
    const growth = zoom / this.zoom - 1;
    this.zoom = zoom;
    this.panBy([(this.#corner[0] - fixed[0]) * growth, (this.#corner[1] - fixed[1]) * growth]);
  }

  /** @param {Place} by */
  panBy([dx, dy]) {
    this.#corner = [this.#corner[0] + dx, this.#corner[1] + dy];
    this.#isFitted = false;
    if (this.shown) keep("view", { size: sizeOf(this.shown), zoom: this.zoom, corner: this.#corner });
    this.redraw();
  }

  /**
   * @param {Place} point On the canvas.
   * @returns {Place}
   */
  pixelAt([x, y]) {
    return [Math.floor((x - this.#corner[0]) / this.zoom), Math.floor((y - this.#corner[1]) / this.zoom)];
  }

  /**
   * Moves the cursor inside the frame, and the picture as far as it takes to keep it in sight.
   * @param {Place} by
   */
  moveCursor([dx, dy]) {
    if (!this.shown) return;
    const [{ width, height }, [x, y]] = [this.shown.picture.facts, this.cursor ?? this.pixelAt(this.#focus())];
    this.cursor = [clamp(x + dx, 0, width - 1), clamp(y + dy, 0, height - 1)];
    const [left, top] = this.#pointOf(this.cursor);
    const [right, down] = [clamp(left, 0, this.canvas.clientWidth) - left, clamp(top, 0, this.canvas.clientHeight) - top];
    if (right || down) this.panBy([right, down]);
    this.redraw();
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#draw();
    });
  }

  /** @returns {Place} */
  #focus() {
    return this.cursor ? this.#pointOf(this.cursor) : [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
  }

  /**
   * The middle of a pixel, on the canvas.
   * @param {Place} pixel
   * @returns {Place}
   */
  #pointOf([x, y]) {
    return [this.#corner[0] + (x + 0.5) * this.zoom, this.#corner[1] + (y + 0.5) * this.zoom];
  }

  #fittingZoom() {
    const { width, height } = this.shown?.picture.facts ?? { width: 1, height: 1 };
    return Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height);
  }

  #draw() {
    if (!this.shown) return;
    const { facts, picture, overlay, channel, colors } = this.shown;
    const { width, height, step } = picture.facts;
    const { context, ...room } = freshContext(this.canvas);
    if (this.#isFitted) {
      this.zoom = this.#fittingZoom();
      this.#corner = [(room.width - width * this.zoom) / 2, (room.height - height * this.zoom) / 2];
    }
    context.save();
    context.translate(...this.#corner);
    context.scale(this.zoom, this.zoom);
    context.lineWidth = 1.5 / this.zoom;
    context.imageSmoothingEnabled = this.zoom * step < 2;
    context.imageSmoothingQuality = "medium";
    /** @type {Rectangle} */
    const whole = [0, 0, picture.columns * step, picture.rows * step];
    context.drawImage(picture.surface(input("contrast").checked, channel), ...whole);
    // Thin outlines fade as they shrink, so they are laid on more than once.
    const coats = !context.imageSmoothingEnabled ? 1 : input("show-mask").checked ? 2 : 3;
    for (let coat = 0; coat < coats; coat++) context.drawImage(overlay, ...whole);
    this.#drawGuides(context, facts);
    this.drawTool(context);
    context.restore();
    const tracks = input("show-tracks").checked ? facts.tracks : null;
    if (tracks?.tails) this.#drawTracks(context, tracks.tails, colors[tracks.class]);
    element("tracks-pending").hidden = tracks?.tails !== null;
    this.#nameRegions(context, facts);
    setText("zoom-fit", this.#isFitted ? "Fit" : `${Math.round(this.zoom * 100)}%`);
    const values = this.cursor ? picture.at(this.cursor) : [];
    const names = picture.facts.is_color ? ["R", "G", "B"] : picture.facts.labels;
    const parts = values.map((value, index) => `${names[index]} ${rounded(value, 7)}`);
    setText("readout", parts.length ? `x ${this.cursor?.[0]}  y ${this.cursor?.[1]}    ${parts.join("  ")}` : "");
    this.drawn();
  }

  /**
   * A diamond marks where a cell has divided. The numbers are left out where they would be too many to read.
   * @param {CanvasRenderingContext2D} context
   * @param {Tail[]} tails
   * @param {string} color
   */
  #drawTracks(context, tails, color) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const paths = tails.map((tail) => ({ ...tail, points: tail.places.map((place) => this.#pointOf(place)) }));
    const inSight = paths.filter(({ points }) => points.some(([x, y]) => x > 0 && y > 0 && x < width && y < height));
    const lines = new Path2D(inSight.map(({ points }) => `M${points.join("L")}`).join(""));
    const forks = new Path2D(inSight.map(({ points, inherited }) => (inherited ? `M${points[inherited - 1]}m0-6l6 6-6 6-6-6z` : "")).join(""));
    // Everything has a dark rim, so that it shows on bright cells too.
    Object.assign(context, { strokeStyle: "#000", fillStyle: DIVISION_COLOR, lineWidth: 3, lineJoin: "round", font: "600 12px system-ui, sans-serif" });
    context.stroke(lines);
    Object.assign(context, { strokeStyle: color, lineWidth: 1.5 }).stroke(lines);
    Object.assign(context, { strokeStyle: "#000", lineWidth: 3 }).stroke(forks);
    context.fill(forks);
    for (const { track, parent, inherited, points } of inSight.length <= MOST_NUMBERED_TRACKS ? inSight : []) {
      const [[x, y], isNewborn] = [points[points.length - 1], inherited > 0 && points.length - inherited <= NEWBORN_FRAMES];
      const isInTheWay = (/** @type {Place} */ [u, v]) => u > x && u - x < 80 && Math.abs(v - y) < 12;
      const hasRoom = isNewborn && !inSight.some((other) => isInTheWay(other.points[other.points.length - 1]));
      const text = hasRoom ? `${track} from ${parent}` : String(track);
      context.fillStyle = isNewborn ? DIVISION_COLOR : "#fff";
      // A number that would cover the diamond goes below the cell.
      const [forkX, forkY] = points[inherited - 1] ?? [-Infinity, y];
      const baseline = forkX > x - 4 && forkY < y + 3 && forkY > y - 22 ? y + 20 : y - 4;
      context.strokeText(text, x + 4, baseline);
      context.fillText(text, x + 4, baseline);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {FrameFacts} facts
   */
  #drawGuides(context, { window: counted, line, picture: { width, height } }) {
    context.strokeStyle = "#fff";
    if (counted[2] < width || counted[3] < height) {
      const outside = new Path2D();
      outside.rect(0, 0, width, height);
      outside.rect(...counted);
      context.fillStyle = "#0009";
      context.fill(outside, "evenodd");
      context.strokeRect(...counted);
    }
    if (this.cursor && this.zoom >= PIXEL_ZOOM) context.strokeRect(...this.cursor, 1, 1);
    if (line) {
      const at = line.position + 0.5;
      context.setLineDash([6 / this.zoom, 4 / this.zoom]);
      context.stroke(new Path2D(line.axis === 0 ? `M${at} 0V${height}` : `M0 ${at}H${width}`));
      context.setLineDash([]);
    }
  }

  /**
   * Labels that would overlap an earlier one are left out, until a closer zoom makes room.
   * @param {CanvasRenderingContext2D} context
   * @param {FrameFacts} facts
   */
  #nameRegions(context, facts) {
    /** @type {[number, number, number][]} */
    const placed = [];
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    facts.regions.forEach(({ name, anchor }, index) => {
      if (!anchor) return;
      const text = `${name}: ${grouped(facts.classes[facts.class].in_regions[index])}`;
      const [[x, top], half] = [this.#pointOf(anchor), context.measureText(text).width / 2 + 4];
      const y = top + 9;
      if (placed.some((other) => Math.abs(other[0] - x) < other[2] + half && Math.abs(other[1] - y) < 18)) return;
      placed.push([x, y, half]);
      context.fillStyle = "#14181ecc";
      context.fillRect(x - half, y - 9, 2 * half, 18);
      context.fillStyle = "#fff";
      context.fillText(text, x, y);
    });
  }
}

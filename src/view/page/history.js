// The chart of counts over time.

/** @import { Command, FrameFacts, Point, State } from "./types.js" */
/** @import { Counts } from "./counts.js" */
import { DIVISION_COLOR, canvas, counted, element, make, rebuild, select, setText } from "./dom.js";
import { keepValue, recall } from "./kept.js";
import { Plot, ticks } from "./plot.js";

const POSITION_COLORS = ["#56b4e9", "#e69f00", "#00b282", "#ff6ee6", "#f0e442", "#eb6800", "#8f9dff", "#ebebeb"];
const WARNING = "#e69f00";
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @typedef {{ name: string, points: Point[], class: number, color: string, isBold: boolean }} Line */

export class History {
  /** @type {((x: number, y: number) => number) | null} The frame at a point of the chart, while a click can lead to one. */
  #frameAt = null;
  /** @type {(name: string) => void} */
  #goToPosition = () => {};
  /** The position whose name in the key is under the pointer. */
  #pointedAt = "";
  #send;

  /** @param {(command: Command) => void} send */
  constructor(send) {
    this.#send = send;
    for (const id of ["measure", "span"]) keepValue(select(id));
    canvas("history").onclick = ({ offsetX, offsetY }) => {
      if (this.#frameAt) send({ do: "seek", position: this.#frameAt(offsetX, offsetY) });
    };
  }

  /**
   * Positions get their lines as soon as there are some, unless the user has chosen otherwise.
   * @param {State | null} state
   */
  span(state) {
    element("span-positions").hidden = !state?.has_positions && select("span").value !== "positions";
    element("span-recent").hidden = Boolean(state?.playback);
    if (state?.has_positions && recall("span", null) === null) select("span").value = "positions";
    return select("span").value;
  }

  /**
   * @param {State} state
   * @param {FrameFacts} facts
   * @param {Counts} counts
   */
  draw({ history, positions, tuning: { classes }, playback }, facts, counts) {
    const isByPosition = positions.length > 0;
    if (!classes.some((own) => own.has_objects)) select("measure").value = "pixels";
    const measure = select("measure").value === "objects" ? "objects" : "pixels";
    /** @type {Line[]} */
    const all = isByPosition
      ? positions.map(({ name, points }, index) => ({ name, points, class: counts.chosen, color: POSITION_COLORS[index] ?? `oklch(${index % 2 ? 0.68 : 0.85} 0.15 ${137.5 * index})`, isBold: name === (this.#pointedAt || facts.position?.[0]) }))
      : classes.map(({ name }, index) => ({ name: name || measure, points: history, class: index, color: counts.color(index), isBold: false }));
    const lines = all.filter((line) => (isByPosition || counts.shows(line.class)) && (measure === "pixels" || classes[line.class].has_objects));
    const points = isByPosition ? positions.flatMap((position) => position.points) : history;
    const now = isByPosition ? facts.position?.[1] : facts.frame;
    const shownCounts = lines.filter((line) => !isByPosition || line.name === facts.position?.[0]).map((line) => ({ ...line, count: facts.classes[line.class][measure] ?? 0 }));

    const highest = lines.map((line) => Math.max(...line.points.map((point) => point[measure][line.class]?.[1] ?? 0)));
    const top = Math.max(1, ...highest, ...shownCounts.map(({ count }) => count)) * 1.1;
    const ends = [...points.flatMap(({ first, last }) => [first, last]), now ?? 0];
    if (playback && select("span").value === "all") ends.push(playback.first, playback.last);
    const [first, last] = [Math.min(...ends), Math.max(...ends)];
    const plot = new Plot(canvas("history"), [first - 0.5, last + 0.5], [0, top], 38);
    plot.labelY(ticks(0, top, 4, 1), compact.format);
    plot.labelX(ticks(first, last, plot.width / 60, 1), String);

    const changes = isByPosition ? [] : history.filter((point, index) => index > 0 && point.revision !== history[index - 1].revision);
    for (const point of changes) plot.mark(point.first - 0.5, "#ffffff40");
    // Among positions, the marks are those of the bold line.
    const marked = isByPosition ? (lines.find((line) => line.isBold)?.points ?? []) : points;
    for (const point of marked) markEvents(plot, point);
    for (const line of lines.toSorted((a, b) => Number(a.isBold) - Number(b.isBold))) trace(plot, line, measure, isByPosition);
    if (now !== undefined) {
      plot.mark(now, "#e3e8ee", isByPosition ? facts.position?.[0] : "");
      for (const { count, color } of shownCounts) plot.dot(now, count, color);
    }
    this.#frameAt = !playback ? null : isByPosition ? (x, y) => nearestPoint(plot, lines, measure, [x, y]).frame : (x) => Math.max(Math.round(plot.valueAt(x)), 0);
    this.#goToPosition = (name) => {
      const own = positions.find((position) => position.name === name)?.points ?? [];
      const point = own.findLast(({ first }) => first <= (now ?? 0)) ?? own[0];
      if (playback && point) this.#send({ do: "seek", position: point.frame });
    };
    const divisions = marked.reduce((sum, point) => sum + point.divisions, 0);
    this.#showKey(isByPosition ? lines : [], marked, divisions);
    setText("chart-axis", isByPosition ? "by time" : "by frame");
    canvas("history").ariaLabel = `Counts over time of ${lines.map(({ name }) => name).join("; ")}. Counted at ${points.length} places, with ${changes.length} changes of settings${divisions ? ` and ${counted(divisions, "division")}` : ""}. The mark is at ${now}.`;
  }

  /**
   * Names the chart's marks, and the line of each position. Classes have their key beside their counts.
   * @param {Line[]} lines
   * @param {Point[]} points
   * @param {number} divisions
   */
  #showKey(lines, points, divisions) {
    setText("key-division", divisions ? `◆ ${counted(divisions, "division")}` : "");
    setText("key-doubt", points.some((point) => point.has_doubt) ? "▔ doubted" : "");
    setText("key-gap", points.some((point) => point.has_gap) ? "▃ not counted" : "");
    element("position-key").hidden = lines.length === 0;
    rebuild(element("position-key"), lines.map(({ name }) => name), () =>
      lines.map(({ name, color }) => {
        const entry = make("button", { onclick: () => this.#goToPosition(name), onpointerenter: () => (this.#pointedAt = name), onpointerleave: () => (this.#pointedAt = "") }, name);
        entry.style.borderLeftColor = color;
        return entry;
      }),
    );
    element("position-key").querySelectorAll("button").forEach((entry, index) => {
      if (lines[index].isBold && entry.ariaCurrent !== "true" && !this.#pointedAt) element("position-key").scrollTop = entry.offsetTop - 30;
      entry.ariaCurrent = String(lines[index].isBold);
    });
  }
}

/**
 * The point of any line that is drawn nearest to a place on the canvas.
 * @param {Plot} plot
 * @param {Line[]} lines
 * @param {"objects" | "pixels"} measure
 * @param {[number, number]} place
 */
function nearestPoint(plot, lines, measure, [x, y]) {
  const all = lines.flatMap((line) =>
    line.points.map((point) => {
      const [least, most] = point[measure][line.class] ?? [0, 0];
      return { point, distance: Math.hypot(plot.x((point.first + point.last) / 2) - x, plot.y((least + most) / 2) - y) };
    }),
  );
  return all.reduce((a, b) => (b.distance < a.distance ? b : a)).point;
}

/**
 * Gaps and divisions are marked at the bottom, and doubts at the top.
 * @param {Plot} plot
 * @param {Point} point
 */
function markEvents(plot, { first, last, has_gap, has_doubt, divisions }) {
  const [start, width] = [plot.x(first - 0.5), Math.max(plot.x(last + 0.5) - plot.x(first - 0.5), 1)];
  plot.context.fillStyle = WARNING;
  if (has_gap) plot.context.fillRect(start, plot.bottom - 4, width, 4);
  if (has_doubt) plot.context.fillRect(start, plot.top - 6, width, 2);
  plot.context.fillStyle = DIVISION_COLOR;
  if (divisions) plot.context.fill(new Path2D(`M${start + width / 2} ${plot.bottom - 9}l4 4-4 4-4-4z`));
}

/**
 * A point that stands for many frames is drawn from its least count to its greatest. The line breaks
 * where the settings change, and where frames were not counted.
 * @param {Plot} plot
 * @param {Line} line
 * @param {"objects" | "pixels"} measure
 * @param {boolean} mayLeap Whether its steps need not follow each other, as the times in names do not.
 */
function trace(plot, { points, class: index, color, isBold }, measure, mayLeap) {
  const { context } = plot;
  context.beginPath();
  points.forEach((point, at) => {
    const [before, range] = [points[at - 1], point[measure][index]];
    if (!range) return;
    const x = plot.x((point.first + point.last) / 2);
    const isJoined = before?.[measure][index] && before.revision === point.revision && (mayLeap || point.first === before.last + 1);
    if (!isJoined) context.moveTo(x - 1, plot.y(range[0]));
    for (const count of range) context.lineTo(x, plot.y(count));
  });
  Object.assign(context, { strokeStyle: color, lineWidth: isBold ? 3 : 1.5, lineCap: "round", lineJoin: "round" });
  context.stroke();
}

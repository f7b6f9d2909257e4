// The chart of counts over time.

/** @import { Command, FrameFacts, Point, State } from "./types.js" */
/** @import { Counts } from "./counts.js" */
import { canvas, element, select, setText } from "./dom.js";
import { keepValue, recall } from "./kept.js";
import { Plot, ticks } from "./plot.js";

const POSITION_COLORS = ["#56b4e9", "#e69f00", "#00b282", "#ff6ee6", "#f0e442", "#eb6800", "#8f9dff", "#ebebeb"];
const WARNING = "#e69f00";
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @typedef {{ name: string, points: Point[], class: number, color: string, isBold: boolean }} Line */

export class History {
  /** @type {Plot | null} Only while a click on it can lead to a frame. */
  #seekable = null;

  /** @param {(command: Command) => void} send */
  constructor(send) {
    for (const id of ["measure", "span"]) keepValue(select(id));
    canvas("history").onclick = ({ offsetX }) => {
      if (this.#seekable) send({ do: "seek", position: Math.max(Math.round(this.#seekable.valueAt(offsetX)), 0) });
    };
  }

  /**
   * Positions get their lines as soon as there are some, unless the user has chosen otherwise.
   * @param {State | null} state
   */
  span(state) {
    element("span-positions").hidden = !state?.has_positions && select("span").value !== "positions";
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
      ? positions.map(({ name, points }, index) => ({ name, points, class: counts.chosen, color: POSITION_COLORS[index % POSITION_COLORS.length], isBold: name === facts.position?.[0] }))
      : classes.map(({ name }, index) => ({ name: name || measure, points: history, class: index, color: counts.color(index), isBold: false }));
    const lines = all.filter((line) => (isByPosition || counts.shows(line.class)) && (measure === "pixels" || classes[line.class].has_objects));
    const points = isByPosition ? positions.flatMap((position) => position.points) : history;
    const now = isByPosition ? facts.position?.[1] : facts.frame;
    const shownCounts = lines.filter((line) => line.isBold || !isByPosition).map((line) => ({ ...line, count: facts.classes[line.class][measure] ?? 0 }));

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
    for (const point of points) markTrouble(plot, point);
    for (const line of lines) trace(plot, line, measure, isByPosition);
    if (now !== undefined) {
      plot.mark(now, "#e3e8ee", isByPosition ? facts.position?.[0] : "");
      for (const { count, color } of shownCounts) plot.dot(now, count, color);
    }
    this.#seekable = playback && !isByPosition ? plot : null;
    setText("chart-axis", isByPosition ? "by time" : "by frame");
    canvas("history").ariaLabel = `Counts over time of ${lines.map(({ name }) => name).join("; ")}. Counted at ${points.length} places, with ${changes.length} changes of settings. The mark is at ${now}.`;
  }
}

/**
 * A gap is marked at the bottom, and a doubt at the top.
 * @param {Plot} plot
 * @param {Point} point
 */
function markTrouble(plot, { first, last, has_gap, has_doubt }) {
  const [start, width] = [plot.x(first - 0.5), Math.max(plot.x(last + 0.5) - plot.x(first - 0.5), 1)];
  plot.context.fillStyle = WARNING;
  if (has_gap) plot.context.fillRect(start, plot.bottom - 4, width, 4);
  if (has_doubt) plot.context.fillRect(start, plot.top - 6, width, 2);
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

// The strip of charts: counts over time, intensities, latencies and stages.

/** @import { Class, FrameFacts, State } from "./types.js" */
import { canvas, duration, element, make, rebuild, rounded, select, setText } from "./dom.js";
import { Plot, ticks } from "./plot.js";

const BAR = "#66798f";
const MARK = "#e3e8ee";
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * A point that stands for many frames is drawn from its least count to its greatest.
 * @param {State} state
 * @param {(index: number) => boolean} isShown
 */
export function drawHistory({ history, tuning: { classes }, playback }, isShown) {
  if (!classes.some((own) => own.has_objects)) select("measure").value = "pixels";
  const measure = select("measure").value === "objects" ? "objects" : "pixels";
  const drawn = [...classes.keys()].filter((index) => isShown(index) && (measure === "pixels" || classes[index].has_objects));
  const greatest = Math.max(1, ...history.flatMap((point) => drawn.map((index) => point[measure][index]?.[1] ?? 0)));
  const whole = select("span").value === "all" ? playback : null;
  const first = whole?.first ?? history[0]?.first ?? 0;
  const last = Math.max(history.at(-1)?.last ?? 0, whole?.last ?? 0);
  const plot = new Plot(canvas("history"), [first - 0.5, last + 0.5], [0, greatest * 1.1], 38);
  const { context } = plot;
  plot.labelY(ticks(0, greatest * 1.1, 4, 1), compact.format);
  plot.labelX(ticks(first, last, plot.width / 60, 1), String);

  history.forEach((point, index) => {
    if (index > 0 && point.revision !== history[index - 1].revision) plot.mark(point.first - 0.5, "#ffffff40");
    if (!point.has_gap) return;
    const [start, end] = [plot.x(point.first - 0.5), plot.x(point.last + 0.5)];
    context.fillStyle = "#e69f00";
    context.fillRect(start, plot.bottom - 4, Math.max(end - start, 1), 4);
  });
  for (const index of drawn) {
    context.beginPath();
    let reached = NaN;
    for (const point of history.filter((point) => point[measure][index])) {
      const [x, [least, most]] = [plot.x((point.first + point.last) / 2), point[measure][index]];
      if (point.first !== reached + 1) context.moveTo(x - 0.01, plot.y(least));
      context.lineTo(x, plot.y(least));
      context.lineTo(x, plot.y(most));
      reached = point.last;
    }
    Object.assign(context, { strokeStyle: classes[index].color, lineWidth: history.length > 1 ? 1.5 : 6, lineCap: "round", lineJoin: "round" });
    context.stroke();
  }
}

/**
 * The values that a histogram covers.
 * @param {FrameFacts} facts
 * @returns {[number, number]}
 */
export const intensityRange = ({ histogram: { low, bin_width, bins } }) => [low, low + bin_width * bins.length];

/**
 * The heights are logarithmic, since cells are few beside the background.
 * @param {FrameFacts} facts
 * @param {Class} chosen
 */
export function drawIntensities(facts, chosen) {
  const { low, bin_width, bins, is_whole } = facts.histogram;
  const { threshold } = facts.classes[facts.class];
  const heights = bins.map(Math.log1p);
  const plot = new Plot(canvas("intensity"), intensityRange(facts), [0, Math.max(1, ...heights) * 1.15]);
  const isAbove = (/** @type {number} */ index) => low + index * bin_width > (threshold ?? 0);
  plot.bars(heights, (index) => (threshold !== null && isAbove(index) !== Boolean(chosen.options.invert) ? `${chosen.color}b0` : BAR));
  plot.labelX(ticks(...plot.xs, plot.width / 50, is_whole ? 1 : 0), (value) => rounded(value, 4));
  if (threshold !== null) plot.mark(threshold + (is_whole ? 1 : 0), MARK, `threshold ${rounded(threshold, 5)}`);
  setText("intensity-note", `${chosen.name ? `${chosen.name}, ` : ""}log scale`);
}

/** @param {State} state */
export function drawLatencies({ latency, stages }) {
  if (!latency) return;
  const { low, high, bins, p50, p99 } = latency;
  const plot = new Plot(canvas("latency"), [Math.log10(low), Math.log10(high)], [0, Math.max(1, ...bins) * 1.4]);
  plot.bars(bins, () => BAR);
  plot.labelX(ticks(...plot.xs, 9, 1), (power) => duration(10 ** power));
  plot.mark(Math.log10(p50), MARK, "p50");
  plot.mark(Math.log10(p99), "#e69f00", "p99", 1);
  setText("latency-note", `p50 ${duration(p50)} · p99 ${duration(p99)}`);

  const longest = Math.max(...stages.map((stage) => stage.p50));
  rebuild(element("stages"), stages, () =>
    stages.flatMap(({ name, p50, p99 }) => {
      const bar = make("i");
      bar.style.width = `${(100 * p50) / longest}%`;
      return [make("span", {}, name), bar, make("output", { title: `p99 ${duration(p99)}`, ariaLive: "off" }, duration(p50))];
    }),
  );
}

// The charts of intensities, latencies and stages.

/** @import { Class, FrameFacts, State } from "./types.js" */
import { canvas, duration, element, make, rebuild, rounded, setText } from "./dom.js";
import { Plot, ticks } from "./plot.js";

const BAR = "#66798f";
const MARK = "#e3e8ee";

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
 * @param {string} color
 */
export function drawIntensities(facts, chosen, color) {
  const { low, bin_width, bins, is_whole } = facts.histogram;
  const { threshold } = facts.classes[facts.class];
  const heights = bins.map(Math.log1p);
  const plot = new Plot(canvas("intensity"), intensityRange(facts), [0, Math.max(1, ...heights) * 1.15]);
  const isAbove = (/** @type {number} */ index) => low + index * bin_width > (threshold ?? 0);
  plot.bars(heights, (index) => (threshold !== null && isAbove(index) !== Boolean(chosen.options.invert) ? `${color}b0` : BAR));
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

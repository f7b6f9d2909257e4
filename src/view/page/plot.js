// Axes, bars and marks on a canvas.

import { clamp, freshContext } from "./dom.js";

const MUTED = "#9aa6b4";
const GRID = "#2c343f";
const AXIS_HEIGHT = 17;

/**
 * Round numbers from `low` to `high`: about `count` of them.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 * @param {number} [leastStep]
 */
export function ticks(low, high, count, leastStep = 0) {
  const rough = Math.max((high - low) / Math.max(count, 1), leastStep);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

export class Plot {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {[number, number]} xs
   * @param {[number, number]} ys
   * @param {number} [left] The room for the labels of y.
   */
  constructor(canvas, xs, ys, left = 0) {
    const { context, width, height } = freshContext(canvas);
    this.context = context;
    this.xs = xs;
    this.ys = ys;
    this.left = left;
    this.width = width - left;
    this.top = 8;
    this.bottom = height - AXIS_HEIGHT;
  }

  /** @param {number} value */
  x(value) {
    return this.left + (this.width * (value - this.xs[0])) / (this.xs[1] - this.xs[0]);
  }

  /** @param {number} x On the canvas. */
  valueAt(x) {
    return this.xs[0] + ((x - this.left) * (this.xs[1] - this.xs[0])) / this.width;
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {string} color
   */
  dot(x, y, color) {
    this.context.fillStyle = color;
    this.context.beginPath();
    this.context.arc(this.x(x), this.y(y), 3.5, 0, 2 * Math.PI);
    this.context.fill();
  }

  /** @param {number} value */
  y(value) {
    return this.bottom - ((this.bottom - this.top) * (value - this.ys[0])) / (this.ys[1] - this.ys[0]);
  }

  /**
   * @param {number[]} values
   * @param {(value: number) => string} text
   */
  labelX(values, text) {
    const { context } = this;
    context.fillStyle = GRID;
    context.fillRect(this.left, this.bottom, this.width, 1);
    let taken = -Infinity;
    for (const value of values) {
      const width = context.measureText(text(value)).width;
      const start = clamp(this.x(value) - width / 2, 0, this.left + this.width - width);
      if (start < taken) continue;
      taken = start + width + 8;
      context.fillStyle = MUTED;
      context.fillRect(Math.round(this.x(value)), this.bottom, 1, 3);
      context.fillText(text(value), start, this.bottom + 14);
    }
  }

  /**
   * @param {number[]} values
   * @param {(value: number) => string} text
   */
  labelY(values, text) {
    const { context } = this;
    for (const value of values) {
      context.fillStyle = GRID;
      context.fillRect(this.left, Math.round(this.y(value)), this.width, 1);
      context.fillStyle = MUTED;
      context.fillText(text(value), this.left - 6 - context.measureText(text(value)).width, this.y(value) + 4);
    }
  }

  /**
   * Bars side by side over the whole width.
   * @param {number[]} heights
   * @param {(index: number) => string} color
   */
  bars(heights, color) {
    const edge = (/** @type {number} */ index) => Math.round(this.left + (this.width * index) / heights.length);
    heights.forEach((height, index) => {
      const size = height > 0 ? Math.max(this.bottom - this.y(height), 1) : 0;
      this.context.fillStyle = color(index);
      this.context.fillRect(edge(index), this.bottom - size, Math.max(edge(index + 1) - edge(index), 1), size);
    });
  }

  /**
   * An upright line, held inside the plot, with its label on the side that has room.
   * @param {number} value
   * @param {string} color
   * @param {string} [label]
   * @param {number} [row]
   */
  mark(value, color, label = "", row = 0) {
    const { context } = this;
    const x = Math.round(clamp(this.x(value), this.left, this.left + this.width - 1));
    const width = context.measureText(label).width;
    context.fillStyle = color;
    context.fillRect(x, this.top - 4, 1, this.bottom - this.top + 4);
    context.fillText(label, x + width + 5 < this.left + this.width ? x + 5 : x - 4 - width, this.top + 5 + 13 * row);
  }
}

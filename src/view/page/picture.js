// A frame's values as stored, and their rendering for the screen.

/** @import { PictureFacts, Place } from "./types.js" */
import { contextOf, make } from "./dom.js";

const ARRAYS = {
  u8: Uint8Array,
  i8: Int8Array,
  u16: Uint16Array,
  i16: Int16Array,
  u32: Uint32Array,
  i32: Int32Array,
  f32: Float32Array,
};

const [RED, GREEN, BLUE, WHITE] = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]];

/** Automatic contrast looks at about this many values. */
const SAMPLED = 60_000;

export class Picture {
  /** @type {string[]} For a composite, the colour of each channel as #rrggbb. */
  tints = [];
  #values;
  #surface = make("canvas");
  /** How the surface was rendered. */
  #look = "";

  /**
   * @param {PictureFacts} facts
   * @param {ArrayBuffer} body
   * @param {number} start
   */
  constructor(facts, body, start) {
    this.facts = facts;
    this.columns = Math.ceil(facts.width / facts.step);
    this.rows = Math.ceil(facts.height / facts.step);
    this.#values = new ARRAYS[facts.sample](body, start, this.columns * this.rows * facts.channels);
  }

  /**
   * A value for each channel. None outside the frame.
   * @param {Place} place
   */
  at([x, y]) {
    const { width, height, step, channels } = this.facts;
    if (x < 0 || y < 0 || x >= width || y >= height) return [];
    const index = (Math.floor(y / step) * this.columns + Math.floor(x / step)) * channels;
    return Array.from(this.#values.subarray(index, index + channels));
  }

  /**
   * @param {boolean} isStretched
   * @param {string} channel Of a colour picture, "r", "g" or "b" shows that one alone.
   */
  surface(isStretched, channel) {
    const look = `${isStretched} ${channel} ${this.tints}`;
    if (this.#look !== look) this.#render(this.#layers(isStretched, channel));
    this.#look = look;
    return this.#surface;
  }

  /**
   * The channels that are added up. Those of a colour picture share a range, so that hues stay true.
   * @param {boolean} isStretched
   * @param {string} channel
   */
  #layers(isStretched, channel) {
    const { channels, is_color } = this.facts;
    const alone = is_color ? ["r", "g", "b"].indexOf(channel) : -1;
    if (is_color && alone < 0) {
      const range = this.#range(isStretched, [0, 1, 2]);
      return [RED, GREEN, BLUE].map((tint, index) => ({ index, tint, range }));
    }
    const shown = is_color ? [alone] : [...Array(channels).keys()];
    const tints = this.tints.map((color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16) / 255));
    return shown.map((index) => ({ index, tint: tints[index] ?? WHITE, range: this.#range(isStretched, [index]) }));
  }

  /**
   * The values that are shown as black and as white.
   * @param {boolean} isStretched
   * @param {number[]} among The channels.
   * @returns {[number, number]}
   */
  #range(isStretched, among) {
    const { sample, bits, channels, ranges } = this.facts;
    if (!isStretched && sample.startsWith("u")) return [0, 2 ** bits - 1];
    const ofStack = among.flatMap((index) => ranges?.[index] ?? []);
    if (Math.min(...ofStack) < Math.max(...ofStack)) return [Math.min(...ofStack), Math.max(...ofStack)];
    // An odd step does not keep to the same columns of the usual widths.
    const stride = (Math.floor((this.columns * this.rows * among.length) / SAMPLED) | 1) * channels;
    const sampled = [];
    for (let pixel = 0; pixel < this.#values.length; pixel += stride) {
      for (const index of among) sampled.push(this.#values[pixel + index]);
    }
    const sorted = Float64Array.from(sampled.filter(Number.isFinite)).sort();
    // A few hot or dead pixels must not decide the contrast.
    const spared = isStretched ? Math.floor(sorted.length / 2000) : 0;
    const [low, high] = [sorted[spared] ?? 0, sorted.at(-1 - spared) ?? 0];
    return high > low ? [low, high] : [low - 1, low + 1];
  }

  /** @param {{ index: number, tint: number[], range: [number, number] }[]} layers */
  #render(layers) {
    const image = new ImageData(this.columns, this.rows);
    const [levels, values, { channels }] = [image.data, this.#values, this.facts];
    for (const { index, tint: [red, green, blue], range: [black, white] } of layers) {
      const gain = 255 / (white - black);
      for (let from = index, to = 0; to < levels.length; from += channels, to += 4) {
        const level = Math.min((values[from] - black) * gain, 255);
        levels[to + 3] = 255;
        if (!(level > 0)) continue;
        if (red) levels[to] += level * red;
        if (green) levels[to + 1] += level * green;
        if (blue) levels[to + 2] += level * blue;
      }
    }
    Object.assign(this.#surface, { width: this.columns, height: this.rows });
    contextOf(this.#surface).putImageData(image, 0, 0);
  }
}

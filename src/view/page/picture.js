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

/** Automatic contrast looks at about this many values. */
const SAMPLED = 60_000;

export class Picture {
  #values;
  #surface = make("canvas");
  /** @type {boolean | null} */
  #isStretched = null;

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
   * One value, or red, green and blue. None outside the frame.
   * @param {Place} place
   */
  at([x, y]) {
    const { width, height, step, channels } = this.facts;
    if (x < 0 || y < 0 || x >= width || y >= height) return [];
    const index = (Math.floor(y / step) * this.columns + Math.floor(x / step)) * channels;
    return Array.from(this.#values.subarray(index, index + channels));
  }

  /** @param {boolean} isStretched */
  surface(isStretched) {
    if (this.#isStretched !== isStretched) this.#render(...this.#range(isStretched));
    this.#isStretched = isStretched;
    return this.#surface;
  }

  /**
   * The values that are shown as black and as white.
   * @param {boolean} isStretched
   * @returns {[number, number]}
   */
  #range(isStretched) {
    const { sample, bits, channels } = this.facts;
    if (!isStretched && sample.startsWith("u")) return [0, 2 ** bits - 1];
    const stride = Math.ceil(this.#values.length / channels / SAMPLED) * channels + 1;
    const sampled = [];
    for (let index = 0; index < this.#values.length; index += stride) {
      if (Number.isFinite(this.#values[index])) sampled.push(this.#values[index]);
    }
    const sorted = Float64Array.from(sampled).sort();
    // A few hot or dead pixels must not decide the contrast.
    const spared = isStretched ? Math.floor(sorted.length / 2000) : 0;
    const [low, high] = [sorted[spared] ?? 0, sorted.at(-1 - spared) ?? 0];
    return high > low ? [low, high] : [low - 1, low + 1];
  }

  /**
   * @param {number} black
   * @param {number} white
   */
  #render(black, white) {
    const image = new ImageData(this.columns, this.rows);
    const [levels, values, { channels }] = [image.data, this.#values, this.facts];
    const gain = 255 / (white - black);
    const next = channels === 1 ? 0 : 1;
    for (let from = 0, to = 0; to < levels.length; from += channels, to += 4) {
      levels[to] = (values[from] - black) * gain;
      levels[to + 1] = (values[from + next] - black) * gain;
      levels[to + 2] = (values[from + 2 * next] - black) * gain;
      levels[to + 3] = 255;
    }
    Object.assign(this.#surface, { width: this.columns, height: this.rows });
    contextOf(this.#surface).putImageData(image, 0, 0);
  }
}

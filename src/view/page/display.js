// How the frame is shown: which channels, their contrast, and what lies over them.

/** @import { FrameFacts } from "./types.js" */
import { clamp, element, input, make, rebuild, select, setText } from "./dom.js";
import { offer, setValue } from "./fields.js";
import { keep, keepChecked, recall } from "./kept.js";

const [BLUE, GREEN, RED, MAGENTA, CYAN, YELLOW, ORANGE, GREY] = ["#3366ff", "#00ff00", "#ff0000", "#ff00ff", "#00ffff", "#ffff00", "#ff8000", "#ffffff"];
/** @type {[RegExp, string][]} The usual colours of stains and filters, by their names. The first that fits is taken. */
const NAMED_COLORS = [
  [/far.?red|magenta/, MAGENTA],
  [/(?<![a-z])red|(ds|tx|texas|mito|cal).?red/, RED],
  [/green/, GREEN],
  [/blue/, BLUE],
  [/cyan|cfp|turquoise|cerulean/, CYAN],
  [/yellow|yfp|venus|citrine/, YELLOW],
  [/cy5|cy7|irfp|draq|to.?pro|(?<![a-z])(apc|sir)(?![a-z])/, MAGENTA],
  [/dapi|hoechst|bfp/, BLUE],
  [/gfp|fitc|calcein|cy2/, GREEN],
  [/rfp|cherry|tomato|scarlet|tritc|cy3|rhodamin|propidium|(?<![a-z])pi(?![a-z])/, RED],
  [/gr[ae]y|mono|bright|phase|trans|t-?pmt|(?<![a-z])(dic|bf|ph|td|tl)(?![a-z])/, GREY],
  // The number in the name of a dye or a laser is the wavelength that excites it.
  [/(?<!\d)(3[5-9]|4[0-2])\d(?!\d)/, BLUE],
  [/(?<!\d)4[3-5]\d(?!\d)/, CYAN],
  [/(?<!\d)(4[6-9]|5[0-2])\d(?!\d)/, GREEN],
  [/(?<!\d)(5[3-9]|6[01])\d(?!\d)/, RED],
  [/(?<!\d)(6[2-9]|7\d)\d(?!\d)/, MAGENTA],
];

/**
 * A colour for each channel of a composite. A channel whose name says nothing, or asks for a colour that an earlier one has, gets a spare one.
 * @param {string[]} labels
 */
function usualColors(labels) {
  const named = labels.map((label) => NAMED_COLORS.find(([pattern]) => pattern.test(label.toLowerCase()))?.[1]);
  const spare = [BLUE, GREEN, RED, MAGENTA, CYAN, YELLOW, ORANGE].filter((color) => !named.includes(color));
  return named.map((color, index) => (color && named.indexOf(color) === index ? color : (spare.shift() ?? GREY)));
}

export class Display {
  /** A channel's key, "all", or nothing for the usual picture. */
  channel = recall("channel", "");
  /** @type {number | null} The plane of a stack that is shown, or null for its projection. */
  plane = recall("plane", null);
  /** @type {string[]} The colour of each channel of a composite, as #rrggbb. */
  tints = [];
  shortcuts = { "[": () => this.#stepPlane(-1), "]": () => this.#stepPlane(1) };
  #askAgain;
  #redraw;
  /** The type of sample that the contrast was chosen for. */
  #sample = "";

  /**
   * @param {() => void} askAgain For what the server draws.
   * @param {() => void} redraw For what the page does.
   */
  constructor(askAgain, redraw) {
    this.#askAgain = askAgain;
    this.#redraw = redraw;
    input("plane").oninput = () => this.#showPlane(input("plane").valueAsNumber);
    input("projection").onchange = () => this.#showPlane(input("projection").checked ? null : input("plane").valueAsNumber);
    for (const id of ["show-mask", "show-outlines", "show-tracks"]) keepChecked(id);
    for (const id of ["show-mask", "show-outlines"]) input(id).onchange = askAgain;
    input("show-tracks").onchange = redraw;
    input("contrast").onchange = () => {
      keep(`contrast-${this.#sample}`, input("contrast").checked);
      redraw();
    };
    select("shown-channel").onchange = () => {
      this.channel = select("shown-channel").value;
      keep("channel", this.channel);
      askAgain();
    };
  }

  /** @param {number} by */
  #stepPlane(by) {
    if (!element("planes").hidden) this.#showPlane(clamp((this.plane ?? input("plane").valueAsNumber - by) + by, 0, Number(input("plane").max)));
  }

  /** @param {number | null} plane */
  #showPlane(plane) {
    keep("plane", (this.plane = plane));
    this.#askAgain();
  }

  /**
   * The key of a composite, in which a click changes a channel's colour.
   * @param {string[]} labels
   */
  #showKey(labels) {
    element("channel-key").hidden = labels.length === 0;
    rebuild(element("channel-key"), labels, () => {
      this.tints = usualColors(labels).map((color, index) => recall(`tint ${labels[index]}`, color));
      return labels.map((label, index) => {
        const color = make("input", { type: "color", value: this.tints[index] });
        color.oninput = () => {
          keep(`tint ${label}`, (this.tints[index] = color.value));
          this.#redraw();
        };
        return make("label", {}, color, label);
      });
    });
  }

  /** @param {FrameFacts} facts */
  show({ picture, channels, tracks }) {
    if (this.#sample !== picture.sample) input("contrast").checked = recall(`contrast-${picture.sample}`, picture.sample !== "u8");
    this.#sample = picture.sample;
    element("tracks-field").hidden = !tracks;
    this.#showKey(picture.is_color || picture.channels < 2 ? [] : picture.labels);
    element("planes").hidden = picture.depth < 2;
    const isNewDepth = input("plane").max !== String(picture.depth - 1);
    input("plane").max = String(picture.depth - 1);
    if (picture.plane !== null || isNewDepth) setValue(input("plane"), picture.plane ?? Math.floor(picture.depth / 2));
    input("projection").checked = picture.plane === null;
    setText("plane-name", picture.plane === null ? `all ${picture.depth}` : `${picture.plane} / ${picture.depth - 1}`);
    const choices = picture.is_color ? [["", "Colour"], ...channels.slice(0, 3)] : [["", "Counted channel"], ["all", "Composite"], ...channels];
    element("shown-channel").hidden = channels.length < 2;
    offer("shown-channel", choices, choices.some(([key]) => key === this.channel) ? this.channel : "");
  }
}

// How the frame is shown: which channels, their contrast, and what lies over them.

/** @import { FrameFacts } from "./types.js" */
import { element, input, select } from "./dom.js";
import { offer } from "./fields.js";
import { keep, keepChecked, recall } from "./kept.js";

export class Display {
  /** A channel's key, "all", or nothing for the usual picture. */
  channel = recall("channel", "");
  /** The type of sample that the contrast was chosen for. */
  #sample = "";

  /**
   * @param {() => void} askAgain For what the server draws.
   * @param {() => void} redraw For what the page does.
   */
  constructor(askAgain, redraw) {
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

  /** @param {FrameFacts} facts */
  show({ picture, channels, tracks }) {
    if (this.#sample !== picture.sample) input("contrast").checked = recall(`contrast-${picture.sample}`, picture.sample !== "u8");
    this.#sample = picture.sample;
    element("tracks-field").hidden = !tracks;
    const choices = picture.is_color ? [["", "Colour"], ...channels.slice(0, 3)] : [["", "Counted channel"], ["all", "Composite"], ...channels];
    element("shown-channel").hidden = channels.length < 2;
    offer("shown-channel", choices, choices.some(([key]) => key === this.channel) ? this.channel : "");
  }
}

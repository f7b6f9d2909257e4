// The numbers of the frame that is shown, with a row for each class.

/** @import { Class, FrameFacts } from "./types.js" */
import { element, grouped, make, rounded, seconds, setText } from "./dom.js";
import { keep, recall } from "./kept.js";

export class Counts {
  /** The class that is tuned. */
  chosen = recall("chosen", 0);
  /** A bit for each class that is left out of the overlay. */
  hidden = recall("hidden", 0);
  /** @type {string[]} For each class, as #rrggbb. */
  colors;
  #changed;

  /**
   * @param {Class[]} classes
   * @param {() => void} changed
   */
  constructor(classes, changed) {
    this.colors = recall("colors", classes.map(({ color }) => color));
    this.#changed = () => {
      for (const key of /** @type {const} */ (["chosen", "hidden", "colors"])) keep(key, this[key]);
      changed();
    };
    element("classes").replaceChildren(...classes.map((own, index) => this.#row(own, index)));
  }

  /** @param {number} index */
  shows(index) {
    return !((this.hidden >> index) & 1);
  }

  /** @param {number} index */
  color(index) {
    return this.colors[index];
  }

  /**
   * @param {FrameFacts} facts
   * @param {Class[]} classes
   * @param {boolean} hasLog
   */
  show(facts, classes, hasLog) {
    facts.classes.forEach(({ pixels, objects }, index) => {
      const row = element("classes").children[index];
      const [count, label, area] = row.querySelectorAll("button > *");
      const [{ name }, noun] = [classes[index], objects === null ? "pixel" : "object"];
      setText(count, grouped(objects ?? pixels));
      setText(label, name || ((objects ?? pixels) === 1 ? noun : `${noun}s`));
      setText(area, objects === null && !name ? "" : `${grouped(pixels)} ${facts.is_volume ? "voxels" : "px"}`);
      row.querySelector("button")?.setAttribute("aria-pressed", String(index === this.chosen));
    });
    setText("frame-title", `Frame ${facts.frame}${facts.time_s === null ? "" : ` · ${seconds(facts.time_s)}`}`);
    setText("revision", !hasLog ? "" : facts.revision === null ? "preview, not logged" : `settings ${facts.revision}`);
    setText("caption", [facts.picture.words, facts.pixel_um && `${rounded(facts.pixel_um, 4)} µm a pixel`, facts.file].filter(Boolean).join(" · "));
    element("waiting").hidden = true;
  }

  /**
   * @param {Class} own
   * @param {number} index
   */
  #row({ name, has_objects }, index) {
    const label = name || (has_objects ? "objects" : "pixels");
    const shown = make("input", { type: "checkbox", checked: this.shows(index), ariaLabel: `Show ${label}` });
    shown.onchange = () => {
      this.hidden ^= 1 << index;
      this.#changed();
    };
    const color = make("input", { type: "color", value: this.colors[index], ariaLabel: `Colour of ${label}` });
    color.oninput = () => {
      this.colors[index] = color.value;
      this.#changed();
    };
    const choose = make("button", {}, make("b"), make("span"), make("small"));
    choose.onclick = () => {
      this.chosen = index;
      this.#changed();
    };
    return make("div", { className: "class" }, shown, color, choose);
  }
}

// The numbers of the frame that is shown, with a row for each class.

/** @import { Class, FrameFacts } from "./types.js" */
import { element, grouped, make, rebuild, rounded, setText } from "./dom.js";

export class Counts {
  /** The class that is tuned. */
  chosen = 0;
  /** A bit for each class that is left out of the overlay. */
  hidden = 0;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /**
   * @param {FrameFacts} facts
   * @param {Class[]} classes
   * @param {boolean} hasLog
   */
  show(facts, classes, hasLog) {
    const list = element("classes");
    rebuild(list, classes.length, () => classes.map((own, index) => this.#row(own, index)));
    facts.classes.forEach(({ pixels, objects }, index) => {
      const row = list.children[index];
      const [count, , area] = row.querySelectorAll("button > *");
      setText(count, grouped(objects ?? pixels));
      setText(area, objects === null && !classes[index].name ? "" : `${grouped(pixels)} px`);
      row.querySelector("button")?.setAttribute("aria-pressed", String(index === this.chosen));
    });
    setText("frame-title", `Frame ${facts.frame}${facts.time_s === null ? "" : ` · ${rounded(facts.time_s, 4)} s`}`);
    setText("revision", !hasLog ? "" : facts.revision === null ? "preview, not logged" : `settings ${facts.revision}`);
    setText("caption", `${facts.picture.words} · ${facts.source.split("/").at(-1)}`);
    element("waiting").hidden = true;
  }

  /**
   * @param {Class} own
   * @param {number} index
   */
  #row({ name, color, has_objects }, index) {
    const label = name || (has_objects ? "objects" : "pixels");
    const shown = make("input", { type: "checkbox", checked: true, ariaLabel: `Show ${label}` });
    shown.style.accentColor = color;
    shown.onchange = () => {
      this.hidden ^= 1 << index;
      this.#changed();
    };
    const choose = make("button", {}, make("b"), make("span", { className: "clipped" }, label), make("small"));
    choose.onclick = () => {
      this.chosen = index;
      this.#changed();
    };
    return make("div", { className: "class" }, shown, choose);
  }
}

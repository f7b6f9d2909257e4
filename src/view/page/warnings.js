// The run's warnings, and the header's count of them.

/** @import { State } from "./types.js" */
import { button, counted, element, make, rebuild, sentence, setText } from "./dom.js";

const MOST_LISTED = 10_000;

export class Warnings {
  /** How many the server has sent, repeats among them. */
  received = 0;
  /** @type {Map<string, HTMLElement>} In the order in which they last came. */
  #items = new Map();

  constructor() {
    button("warning-count").onclick = () => element("notices").focus();
  }

  /** @param {State} state */
  show({ notices, all_notices, warnings }) {
    this.received = all_notices;
    for (const notice of notices) {
      const item = this.#items.get(notice) ?? make("li", { className: "advice" }, sentence(notice));
      this.#items.delete(notice);
      this.#items.set(notice, item);
      element("lasting-warnings").prepend(item);
    }
    for (const [notice, item] of this.#items) {
      if (this.#items.size <= MOST_LISTED) break;
      this.#items.delete(notice);
      item.remove();
    }
    const present = [...new Set(warnings)];
    rebuild(element("present-warnings"), present, () => present.map((text) => make("li", { className: "advice" }, sentence(text))));
    const all = this.#items.size + present.length;
    element("warnings").hidden = button("warning-count").hidden = all === 0;
    setText("warning-count", counted(all, "warning"));
  }
}

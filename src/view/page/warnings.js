// The run's warnings, and the header's count of them.

/** @import { State } from "./types.js" */
import { button, counted, element, make, sentence, setText } from "./dom.js";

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
  show({ notices, all_notices }) {
    this.received = all_notices;
    for (const notice of notices) {
      // Playback says the same of a frame at each visit.
      const item = this.#items.get(notice) ?? make("li", { className: "advice" }, sentence(notice));
      this.#items.delete(notice);
      this.#items.set(notice, item);
      element("notices").prepend(item);
    }
    for (const [notice, item] of this.#items) {
      if (this.#items.size <= MOST_LISTED) break;
      this.#items.delete(notice);
      item.remove();
    }
    element("warnings").hidden = button("warning-count").hidden = this.#items.size === 0;
    setText("warning-count", counted(this.#items.size, "warning"));
  }
}

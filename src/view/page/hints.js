// The hints over the picture: why to doubt a frame's counts, and which of the shown controls to try.

/** @import { Class, FrameFacts } from "./types.js" */
import { button, counted, element, input, make, rebuild, setText } from "./dom.js";
import { keep, recall } from "./kept.js";

/** @typedef {[control: string, advice: string, rule?: string]} Remedy It applies while its control is shown, and the class has that option. */

/** @type {Remedy} */
const CHANNEL = ["channel", "check “Channel”"];
/** @type {Remedy} */
const MARKS = ["whole-frame", "mark your own cells with “Box” and “Mark”", "model"];
/** @type {Remedy[]} */
const FOR_MODEL = [CHANNEL, ["diameter", "check “Diameter”"], ["rule", "choose the “Rule” that suits the cells", "model"], MARKS];
/** @type {Record<string, Remedy[] | undefined>} */
const REMEDIES = {
  clumped: [["split", "turn on “Split”"], ["threshold", "raise “Threshold”"], ["rule", "try the rule “Nuclei model”", "threshold"]],
  fragmented: [["fill-holes", "turn on “Fill holes”"], ["smooth", "give some “Smoothing”", "threshold"], ["min-size", "set the least size"]],
  full: [["top-hat", "give a “Top-hat” for uneven light", "threshold"], ["threshold", "raise “Threshold”"], ["tolerance", "brush over the background with “Erase”", "tolerance"], ["invert", "turn on “Dark objects”"]],
  nothing: [
    ["threshold-scale", "try the rule “Otsu” or “Fixed threshold”"],
    ["threshold", "move “Threshold”"],
    ["tolerance", "brush over them with “Teach”, or raise “Tolerance”", "tolerance"],
    ["min-confidence", "lower “Least confidence”"],
    ["diameter", "give their “Diameter”"],
    CHANNEL,
    ["invert", "turn on “Dark objects” if they are dark"],
    MARKS,
  ],
};

/**
 * @param {Remedy[]} remedies
 * @param {Class} own
 * @param {boolean} isVolume A model cannot be taught on a stack.
 */
function adviceFrom(remedies, { options }, isVolume) {
  const isOffered = (/** @type {Element} */ control) => control.checkVisibility() && !control.matches(":checked, :disabled");
  const apply = remedies.filter((remedy) => !isVolume || remedy !== MARKS).filter(([control, , rule]) => isOffered(element(control)) && (!rule || rule in options));
  return new Intl.ListFormat("en", { type: "disjunction" }).format(apply.map(([, advice]) => advice)) || "look at the outlines";
}

/**
 * @param {FrameFacts} facts
 * @param {Class[]} classes
 */
function hintsOn({ misfit, is_volume, class: chosen, classes: counts }, classes) {
  const [own, { objects, pixels }] = [classes[chosen], counts[chosen]];
  const doubts = counts.flatMap(({ doubts }, index) =>
    doubts.map(([doubt, plain]) => {
      const remedies = "model" in own.options ? FOR_MODEL : (REMEDIES[doubt] ?? []);
      const advice = plain ?? (index === chosen ? adviceFrom(remedies, own, is_volume) : "click its count to see its settings");
      return `${classes[index].name || "This frame"} looks ${doubt}: ${advice}.`;
    }),
  );
  const isFiltered = pixels > 0 && (input("min-size").value || input("max-size").value);
  const advice = isFiltered ? "Every object is left out: check the limits on size." : `If there are cells, ${adviceFrom(REMEDIES.nothing ?? [], own, is_volume)}.`;
  const isEmpty = (objects ?? pixels) === 0 && element("options").checkVisibility();
  return [...(misfit ? [misfit] : []), ...(isEmpty ? [`Nothing is counted. ${advice}`] : []), ...doubts];
}

export class Hints {
  /** @type {string[]} A hint that was closed stays so in other frames too. */
  #closed = recall("closed", []);
  /** @type {string[]} */
  #all = [];

  constructor() {
    button("closed-hints").onclick = () => this.setClosed([]);
  }

  /** @param {string[]} closed */
  setClosed(closed) {
    keep("closed", (this.#closed = closed));
    this.#draw();
  }

  /**
   * @param {FrameFacts} facts
   * @param {Class[]} classes
   */
  show(facts, classes) {
    this.#all = hintsOn(facts, classes);
    this.#draw();
  }

  #draw() {
    const open = this.#all.filter((hint) => !this.#closed.includes(hint));
    const close = (/** @type {string} */ hint) => make("button", { className: "close", ariaLabel: "Close this hint", onclick: () => this.setClosed([...this.#closed, hint]) });
    rebuild(element("hints"), open, () => open.map((hint) => make("li", { className: "advice" }, hint, close(hint))));
    button("closed-hints").hidden = open.length === this.#all.length;
    setText("closed-hints", `Show ${counted(this.#all.length - open.length, "hint")}`);
  }
}

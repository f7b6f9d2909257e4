// The fields that change the settings, and the downloads that keep them.

/** @import { Class, Command, FrameFacts, State } from "./types.js" */
import { intensityRange } from "./charts.js";
import { button, canvas, element, grouped, input, make, rebuild, rounded, select, setText, setValue } from "./dom.js";

const RULES = [["nuclei", "Nuclei model"], ["fixed", "Fixed threshold"], ["auto", "Automatic"], ["otsu", "Otsu"], ["triangle", "Triangle"]];
const OPENINGS = ["none", "2x2", "3x3", "4x4", "5x5", "cross1", "disk2", "disk3", "disk4", "disk5", "disk7", "disk10"];
/** The value of a choice that the page can show but not make. */
const AS_GIVEN = "as-given";

/**
 * @param {string} id
 * @param {string[][]} choices Each a value and its label.
 * @param {string} chosen
 */
function offer(id, choices, chosen) {
  rebuild(select(id), choices, () => choices.map(([value, label]) => make("option", { value, disabled: value === AS_GIVEN }, label)));
  setValue(select(id), chosen);
}

export class Tuning {
  #send;
  #chosen = 0;
  /** While a log is written every change is a revision, so a drag sends only where it ends. */
  #followsDrags = false;
  #isDragging = false;
  #hasList = false;

  /** @param {(command: Command) => void} send */
  constructor(send) {
    this.#send = send;
    for (const key of ["threshold", "diameter", "min-size", "max-size", "roi"]) {
      input(key).onchange = () => this.#set(key, input(key).value.trim() || null);
    }
    for (const key of ["channel", "open"]) select(key).onchange = () => this.#set(key, select(key).value);
    for (const key of ["split", "invert"]) input(key).onchange = () => this.#set(key, input(key).checked ? "true" : null);
    select("rule").onchange = () => {
      const { value } = select("rule");
      // The slider reaches only as far as this frame's values.
      const level = input("threshold").value || input("threshold-slider").value;
      this.#set(value === "nuclei" ? "model" : "threshold", value === "fixed" ? level : value);
    };
    for (const key of ["threshold", "tolerance"]) {
      input(`${key}-slider`).oninput = () => this.#slide(key, false);
      input(`${key}-slider`).onchange = () => this.#slide(key, true);
    }
    input("tolerance").onchange = () => {
      const [text, slider] = [input("tolerance").value.trim(), input("tolerance-slider")];
      if (/^\d+$/.test(text) && Number(text) <= 255) {
        Object.assign(slider, { max: Math.max(Number(text), 40), value: text });
        this.#slide("tolerance", true);
      } else {
        // The slider would make a number of it. The server refuses it, with the reason.
        input("tolerance").value = slider.value;
        this.#set("tolerance", text);
      }
    };
    this.#listenToHistogram(canvas("intensity"));
    button("roi-clear").onclick = () => this.#set("roi", null);
    button("undo").onclick = () => send({ do: "undo" });
  }

  /**
   * @param {string} key
   * @param {string | null} value
   */
  #set(key, value, amend = false) {
    this.#send({ do: "set", class: this.#chosen, key, value, amend });
  }

  /**
   * A whole drag is one change to undo.
   * @param {string} key
   * @param {boolean} isLast
   */
  #slide(key, isLast) {
    const value = rounded(input(`${key}-slider`).valueAsNumber, 5);
    input(key).value = value;
    // Until there is a list, the tolerance only waits for the first stroke.
    if (key === "tolerance" && !this.#hasList) return;
    if (!isLast && !this.#followsDrags) return;
    this.#set(key, value, this.#isDragging);
    this.#isDragging = !isLast;
  }

  /** @param {HTMLCanvasElement} chart */
  #listenToHistogram(chart) {
    const slider = input("threshold-slider");
    chart.onpointerdown = chart.onpointermove = chart.onpointerup = (event) => {
      if (slider.offsetParent === null) return;
      if (event.type === "pointerdown") chart.setPointerCapture(event.pointerId);
      if (!chart.hasPointerCapture(event.pointerId)) return;
      const [low, high] = [Number(slider.min), Number(slider.max)];
      slider.value = String(low + ((high - low) * event.offsetX) / chart.clientWidth);
      this.#slide("threshold", event.type === "pointerup");
    };
  }

  /**
   * @param {State} state
   * @param {FrameFacts | undefined} facts
   * @param {number} chosen
   * @param {boolean} isBrushing
   */
  show({ tuning, log, phase }, facts, chosen, isBrushing) {
    const own = tuning.classes[chosen];
    const { options } = own;
    this.#chosen = chosen;
    this.#followsDrags = log === null || phase !== "running";
    this.#hasList = own.list !== null;
    setText("tuning-title", own.name ? `Settings of ${own.name}` : "Settings");
    button("undo").disabled = !tuning.can_undo;
    setValue(input("roi"), tuning.roi ?? "");
    button("roi-clear").disabled = tuning.roi === null;
    showDownloads(tuning.classes);

    element("options").hidden = "parent" in options;
    element("subset").hidden = !("parent" in options);
    setText("subset", `The objects of ${options.parent} for which ${options.where}`);
    /** @type {Record<string, boolean>} */
    const applies = {
      colors: this.#hasList || isBrushing,
      threshold: "threshold" in options,
      model: "model" in options,
      mask: !("model" in options),
    };
    for (const field of element("options").querySelectorAll("[data-for]")) {
      field.toggleAttribute("hidden", !applies[field.getAttribute("data-for") ?? ""]);
    }
    this.#showRule(own, facts?.class === chosen ? facts : undefined);
    const opening = "morph" in options ? AS_GIVEN : String(options.open);
    const others = OPENINGS.includes(opening) ? [] : [[opening, String(options.morph ?? opening)]];
    offer("open", [...others, ...OPENINGS.map((shape) => [shape, shape])], opening);
    for (const key of ["min-size", "max-size"]) setValue(input(key), String(options[key] ?? ""));
    for (const key of ["min-size", "max-size", "split"]) input(key).disabled = !own.has_objects;
    for (const key of ["split", "invert"]) input(key).checked = Boolean(options[key]);
  }

  /**
   * @param {Class} own
   * @param {FrameFacts | undefined} facts
   */
  #showRule({ options, list }, facts) {
    const { threshold, tolerance, model, diameter, channel = "max" } = options;
    const given = String(options.rule ?? String(model).split("/").at(-1));
    const words = list ? `${grouped(list.colors)} colour${list.colors === 1 ? "" : "s"}` : given;
    if (model === "nuclei") offer("rule", RULES, model);
    else if (threshold === undefined) offer("rule", [[AS_GIVEN, words], ...RULES], AS_GIVEN);
    else offer("rule", RULES, typeof threshold === "number" ? "fixed" : String(threshold));
    select("channel").hidden = (threshold ?? model) === undefined || facts?.picture.channels !== 3;
    setValue(input("diameter"), typeof diameter === "number" ? diameter : "");
    input("diameter").placeholder = `${diameter}: ${facts?.classes[facts.class].diameter ?? "…"}`;
    setValue(select("channel"), ["r", "g", "b"][Number(channel) - 1] ?? String(channel));
    if (typeof tolerance === "number" && !input("tolerance-slider").matches(":active")) {
      input("tolerance-slider").max = String(Math.max(tolerance, 40));
      for (const id of ["tolerance", "tolerance-slider"]) setValue(input(id), tolerance);
    }
    const slider = input("threshold-slider");
    if (!facts || slider.matches(":active") || canvas("intensity").matches(":active")) return;
    const [min, max] = intensityRange(facts).map(String);
    Object.assign(slider, { min, max, step: facts.histogram.is_whole ? "1" : "any" });
    const level = typeof threshold === "number" ? threshold : facts.classes[facts.class].threshold;
    if (level !== null) for (const field of [slider, input("threshold")]) setValue(field, level);
  }
}

/** @param {Class[]} classes */
function showDownloads(classes) {
  const listed = [...classes.keys()].filter((index) => classes[index].list);
  rebuild(element("color-lists"), listed, () =>
    listed.map((index) => {
      const label = classes[index].name ? `Colours of ${classes[index].name}` : "Colour list";
      return make("a", { className: "button", href: `colors.csv?class=${index}`, download: "" }, label);
    }),
  );
  const isTaught = classes.some(({ list }) => list?.is_taught);
  setText("download-hint", isTaught ? "Keep them in one folder, and count with" : "Count with");
}

// The fields that change the settings.

/** @import { Class, Command, FrameFacts, State } from "./types.js" */
import { intensityRange } from "./charts.js";
import { button, canvas, counted, element, input, rounded, select, setText } from "./dom.js";
import { AS_GIVEN, followSlider, isHeld, offer, setValue } from "./fields.js";

export const RULES = [["nuclei", "Nuclei model"], ["spots", "Spots model"], ["fixed", "Fixed threshold"], ["auto", "Automatic"], ["otsu", "Otsu"], ["triangle", "Triangle"]];
const MODELS = ["nuclei", "spots"];
const OPENINGS = ["none", "2x2", "3x3", "4x4", "5x5", "cross1", "disk2", "disk3", "disk4", "disk5", "disk7", "disk10"];
/** The options that are typed and shown as they are, and those that are on or off. */
const TYPED = ["threshold-scale", "smooth", "top-hat", "min-size", "max-size"];
const SWITCHES = ["split", "fill-holes", "invert"];
/** Starts the value of a rule that was set aside. */
const EARLIER = "earlier ";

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
    for (const key of [...TYPED, "threshold", "diameter", "min-confidence", "roi"]) {
      input(key).onchange = () => this.#set(key, input(key).value.trim() || null);
    }
    for (const key of ["channel", "open"]) select(key).onchange = () => this.#set(key, select(key).value);
    for (const key of SWITCHES) input(key).onchange = () => this.#set(key, input(key).checked ? "true" : null);
    select("rule").onchange = () => {
      const { value } = select("rule");
      if (value.startsWith(EARLIER)) return this.#set("earlier-rule", value.slice(EARLIER.length));
      this.#set(MODELS.includes(value) ? "model" : "threshold", value);
    };
    for (const key of ["threshold", "tolerance", "min-confidence"]) followSlider(input(`${key}-slider`), (isLast) => this.#slide(key, isLast));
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
    const { words } = own.set_aside;
    setText("set-aside", words.length ? `Set aside until the rule is changed back: ${words.join(", ")}.` : "");

    const hasRule = !("parent" in options || "around" in options);
    element("options").hidden = !hasRule;
    element("subset").hidden = hasRule;
    setText("subset", "around" in options ? `The cells around ${options.around}` : `The objects of ${options.parent} for which ${options.where}`);
    /** @type {Record<string, boolean>} */
    const applies = {
      brush: isBrushing,
      colors: this.#hasList || isBrushing,
      threshold: "threshold" in options,
      automatic: typeof options.threshold === "string",
      channel: !this.#hasList && !("rule" in options) && (facts?.channels.length ?? 0) > 1,
      correction: !this.#hasList,
      model: "model" in options,
      invert: "model" in options || "threshold" in options,
      mask: !("model" in options || "labels" in options),
    };
    for (const field of element("options").querySelectorAll("[data-for]")) {
      field.toggleAttribute("hidden", !applies[field.getAttribute("data-for") ?? ""]);
    }
    this.#showRule(own, facts?.class === chosen ? facts : undefined);
    const opening = "morph" in options ? AS_GIVEN : String(options.open);
    const others = OPENINGS.includes(opening) ? [] : [[opening, String(options.morph ?? opening)]];
    offer("open", [...others, ...OPENINGS.map((shape) => [shape, shape])], opening);
    for (const key of TYPED) setValue(input(key), String(options[key] ?? ""));
    if (facts) showSizes(facts, options);
    for (const key of ["min-size", "max-size", "split"]) input(key).disabled = !own.has_objects;
    for (const key of SWITCHES) input(key).checked = Boolean(options[key]);
  }

  /**
   * @param {Class} own
   * @param {FrameFacts | undefined} facts
   */
  #showRule({ options, list, set_aside }, facts) {
    const { threshold, tolerance, model, diameter } = options;
    const given = String(options.rule ?? String(model ?? options.labels).split(/[/\\]/).at(-1));
    const rules = [...RULES, ...set_aside.rules.map(([key, name]) => [EARLIER + key, `The earlier ${name}`])];
    if (MODELS.includes(String(model))) offer("rule", rules, String(model));
    else if (threshold === undefined) offer("rule", [[AS_GIVEN, list ? counted(list.colors, "colour") : given], ...rules], AS_GIVEN);
    else offer("rule", rules, typeof threshold === "number" ? "fixed" : String(threshold));
    if (facts) offer("channel", facts.channels, facts.counted_channel ?? "");
    setValue(input("diameter"), typeof diameter === "number" ? diameter : "");
    input("diameter").placeholder = `${diameter}: ${facts?.classes[facts.class].diameter ?? "…"}`;
    const confidence = options["min-confidence"] ?? facts?.least_confidence;
    if (typeof confidence === "number" && !isHeld(input("min-confidence-slider"))) {
      for (const id of ["min-confidence", "min-confidence-slider"]) setValue(input(id), confidence);
    }
    if (typeof tolerance === "number" && !isHeld(input("tolerance-slider"))) {
      input("tolerance-slider").max = String(Math.max(tolerance, 40));
      for (const id of ["tolerance", "tolerance-slider"]) setValue(input(id), tolerance);
    }
    const slider = input("threshold-slider");
    if (!facts || isHeld(slider) || canvas("intensity").matches(":active")) return;
    const [min, max] = intensityRange(facts).map(String);
    Object.assign(slider, { min, max, step: facts.histogram.is_whole ? "1" : "any" });
    const level = typeof threshold === "number" ? threshold : facts.classes[facts.class].threshold;
    if (level !== null) for (const field of [slider, input("threshold")]) setValue(field, level);
  }
}

/**
 * Names the unit of the limits on size, and gives them in micrometres where the frame has a scale.
 * @param {FrameFacts} facts
 * @param {Class["options"]} options
 */
function showSizes({ is_volume, scaled_size }, options) {
  setText("size-label", is_volume ? "Size, voxels" : "Area, px²");
  const limits = [["from", options["min-size"]], ["up to", options["max-size"]]].filter(([, size]) => size);
  const scaled = limits.map(([word, size]) => `${word} ${rounded(Number(size) * (scaled_size ?? 0), 3)}`);
  setText("scaled-sizes", scaled_size && limits.length ? `That is ${scaled.join(" ")} µm${is_volume ? "³" : "²"}.` : "");
}

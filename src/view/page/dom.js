// Small helpers for elements and for numbers as text. Names only ever go in as text, never as HTML.

export const DIVISION_COLOR = "#f0e442";

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function typed(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return found;
}

/** @param {string} id */
export const element = (id) => typed(id, HTMLElement);
/** @param {string} id */
export const input = (id) => typed(id, HTMLInputElement);
/** @param {string} id */
export const select = (id) => typed(id, HTMLSelectElement);
/** @param {string} id */
export const button = (id) => typed(id, HTMLButtonElement);
/** @param {string} id */
export const canvas = (id) => typed(id, HTMLCanvasElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Leaves equal text alone, so that a selection lasts and a screen reader says it once.
 * @param {Element | string} target
 * @param {string} text
 */
export function setText(target, text) {
  const node = typeof target === "string" ? element(target) : target;
  if (node.textContent !== text) node.textContent = text;
}

/** @type {WeakMap<Element, string>} */
const builtFrom = new WeakMap();

/**
 * Builds an element's children anew only if `facts` have changed, since that loses the focus.
 * @param {Element} parent
 * @param {unknown} facts
 * @param {() => Node[]} build
 */
export function rebuild(parent, facts, build) {
  const key = JSON.stringify(facts);
  if (builtFrom.get(parent) === key) return;
  builtFrom.set(parent, key);
  parent.replaceChildren(...build());
}

/**
 * A canvas's context, cleared, sharp on any screen, and in CSS pixels.
 * @param {HTMLCanvasElement} target
 */
export function freshContext(target) {
  const { clientWidth: width, clientHeight: height } = target;
  target.width = Math.round(width * devicePixelRatio);
  target.height = Math.round(height * devicePixelRatio);
  const context = contextOf(target);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  return { context, width, height };
}

/** @param {HTMLCanvasElement} target */
export function contextOf(target) {
  const context = target.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  return context;
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number} count */
export const grouped = (count) => count.toLocaleString("en-US");

/**
 * @param {number} value
 * @param {number} digits
 */
export const rounded = (value, digits) =>
  String(Number.isInteger(value) ? value : Number(value.toPrecision(digits)));

/** @param {number} micros */
export function duration(micros) {
  if (micros >= 1e6) return `${rounded(micros / 1e6, 3)} s`;
  return micros >= 1e3 ? `${rounded(micros / 1e3, 3)} ms` : `${rounded(micros, 3)} µs`;
}

/**
 * Such as "1 object" and "2 objects".
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${grouped(count)} ${count === 1 ? noun : `${noun}s`}`;

/**
 * To the millisecond however long the run is, and to four digits if that is finer.
 * @param {number} time
 */
export const seconds = (time) => `${Math.abs(time) < 1 ? rounded(time, 4) : time.toLocaleString("en-US", { maximumFractionDigits: 3 })} s`;

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

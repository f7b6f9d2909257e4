// What the page remembers of its display across a reload, for as long as the run is the same.

import { input } from "./dom.js";

/** @type {Record<string, any>} */
let kept = {};

/** @param {string} run */
export function recallRun(run) {
  try {
    kept = JSON.parse(sessionStorage.getItem("display") ?? "{}");
  } catch {
    // A browser may forbid storage. The page then starts afresh each time.
  }
  if (kept.run !== run) kept = { run };
}

/**
 * @template T
 * @param {string} key
 * @param {T} usual
 * @returns {T}
 */
export const recall = (key, usual) => kept[key] ?? usual;

/**
 * @param {string} key
 * @param {unknown} value
 */
export function keep(key, value) {
  kept[key] = value;
  try {
    sessionStorage.setItem("display", JSON.stringify(kept));
  } catch {
    // As above.
  }
}

/** @param {string} id Of a checkbox. */
export function keepChecked(id) {
  const box = input(id);
  box.checked = recall(id, box.defaultChecked);
  box.addEventListener("change", () => keep(id, box.checked));
}

/** @param {HTMLInputElement | HTMLSelectElement} field */
export function keepValue(field) {
  field.value = recall(field.id, field.value);
  field.addEventListener("change", () => keep(field.id, field.value));
}

// Fields that both the user and the server change.

import { make, rebuild, select } from "./dom.js";

/** Arrow keys that follow each other within this time make one change. */
const KEY_PAUSE_MS = 1000;
/** The value of a choice that the page can show but not make. */
export const AS_GIVEN = "as-given";

/** The fields that the user is in the middle of changing. */
const inUse = new WeakSet();
addEventListener("input", ({ target }) => target && inUse.add(target), true);
for (const ending of ["change", "focusout", "pointerup"]) {
  addEventListener(ending, ({ target }) => target && inUse.delete(target), true);
}

/** The sliders that wait for further keys. */
const waiting = new WeakSet();

/** @param {HTMLInputElement} slider */
export const isHeld = (slider) => waiting.has(slider) || slider.matches(":active");

/**
 * Gives a field the server's value, unless the user is changing it.
 * @param {HTMLInputElement | HTMLSelectElement} field
 * @param {string | number} value
 */
export function setValue(field, value) {
  if (!inUse.has(field) && !waiting.has(field) && field.value !== String(value)) field.value = String(value);
}

/**
 * @param {string} id
 * @param {string[][]} choices Each a value and its label.
 * @param {string} chosen
 */
export function offer(id, choices, chosen) {
  rebuild(select(id), choices, () => choices.map(([value, label]) => make("option", { value, disabled: value === AS_GIVEN }, label)));
  setValue(select(id), chosen);
}

/**
 * Tells of each move of a slider, and whether it is the last of a drag or of a series of keys.
 * @param {HTMLInputElement} slider
 * @param {(isLast: boolean) => void} moved
 */
export function followSlider(slider, moved) {
  let [isKeyed, timer] = [false, 0];
  const settle = () => {
    clearTimeout(timer);
    if (waiting.delete(slider)) moved(true);
  };
  slider.onkeydown = () => void (isKeyed = true);
  slider.onpointerdown = slider.onblur = () => {
    isKeyed = false;
    settle();
  };
  slider.oninput = () => moved(false);
  slider.onchange = () => {
    waiting.add(slider);
    if (!isKeyed) return settle();
    clearTimeout(timer);
    timer = setTimeout(settle, KEY_PAUSE_MS);
  };
}

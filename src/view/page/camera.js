// A field for each of the camera's controls.

/** @import { Command, Control } from "./types.js" */
import { element, make, rebuild, setText } from "./dom.js";
import { followSlider, setValue } from "./fields.js";

/**
 * @param {Control} control
 * @param {(command: Command) => void} send
 */
function fieldOf({ name, least, most, is_switch, menu }, send) {
  const choices = menu.map(([value, label]) => make("option", { value: String(value) }, label));
  const range = { type: is_switch ? "checkbox" : "range", min: String(least), max: String(most) };
  const field = menu.length ? make("select", {}, ...choices) : make("input", range);
  const shownValue = make("output", { hidden: is_switch || menu.length > 0 });
  field.id = `control-${name}`;
  const settle = () => send({ do: "control", name, value: Number(is_switch ? field.matches(":checked") : field.value) });
  if (field instanceof HTMLInputElement && !is_switch) followSlider(field, (isLast) => (isLast ? settle() : setText(shownValue, field.value)));
  else field.onchange = settle;
  return [make("label", { htmlFor: field.id }, name.replaceAll("_", " ")), make("div", {}, field, shownValue)];
}

/**
 * @param {Control[]} controls
 * @param {(command: Command) => void} send
 */
export function showCamera(controls, send) {
  const list = element("camera-controls");
  element("camera").hidden = controls.length === 0;
  const kinds = controls.map(({ name, least, most, menu }) => [name, least, most, menu]);
  rebuild(list, kinds, () => {
    // A refusal under one of the old fields must outlive them.
    element("stage").append(...list.querySelectorAll("#refusal-box"));
    return controls.flatMap((control) => fieldOf(control, send));
  });
  const [fields, shownValues] = [list.querySelectorAll("input, select"), list.querySelectorAll("output")];
  controls.forEach(({ value, is_switch, is_inactive }, index) => {
    const field = /** @type {HTMLInputElement} */ (fields[index]);
    field.disabled = is_inactive;
    if (is_switch) field.checked = value !== 0;
    else setValue(field, value);
    setText(shownValues[index], field.value);
  });
}

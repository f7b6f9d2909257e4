// Says why a change was refused: under its field if it has one, and otherwise over the picture.

/** @import { Command } from "./types.js" */
import { element, sentence, setText } from "./dom.js";
import { RULES } from "./tuning.js";

/** @type {Element | null} The field that the refusal is about. */
let refused = null;
/** Is settled while no button of the pointer is down. */
let released = Promise.resolve();
addEventListener("pointerdown", () => {
  released = new Promise((resolve) => {
    for (const ending of ["pointerup", "pointercancel", "keydown"]) addEventListener(ending, () => setTimeout(resolve), { once: true });
  });
});

/** @param {Command} command */
function fieldOf(command) {
  if (command.do === "control") return `control-${command.name}`;
  if (command.do === "marking") return ["diameter", "learn"].includes(command.step) ? "marked-diameter" : "";
  if (command.do !== "set") return "";
  const isRule = ["model", "earlier-rule"].includes(command.key) || (command.key === "threshold" && RULES.some(([rule]) => rule === command.value));
  return isRule ? "rule" : command.key;
}

/**
 * A refusal stays until it is dismissed, or its own field is changed with success.
 * @param {Command} command
 * @param {string | null} why Null if the command has succeeded.
 */
export function showAnswer(command, why) {
  const field = document.getElementById(fieldOf(command));
  const isChange = ["set", "teach", "erase", "undo", "control", "marking"].includes(command.do);
  // The message moves the fields below it, so it waits for a click on one of them to end.
  void released.then(() => {
    if (why || (isChange && (!refused || field === refused))) showRefusal(why, field);
  });
}

/**
 * @param {string | null} why
 * @param {Element | null} [field]
 */
export function showRefusal(why, field = null) {
  const [box, row] = [element("refusal-box"), field?.checkVisibility() ? field.closest(".fields > div") : null];
  refused?.removeAttribute("aria-invalid");
  refused = why && row ? field : null;
  refused?.setAttribute("aria-invalid", "true");
  setText("refusal", sentence(why ?? ""));
  box.hidden = !why;
  if (!why) return;
  if (row) row.after(box);
  else element("stage").append(box);
  box.scrollIntoView({ block: "nearest" });
}

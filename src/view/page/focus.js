// The focus meter, for frames that come as they are taken.

/** @import { FrameFacts } from "./types.js" */
import { element, setText } from "./dom.js";

let best = 0;

/**
 * @param {FrameFacts} facts
 * @param {boolean} isLive
 */
export function showFocus({ classes }, isLive) {
  const focus = classes.find((counts) => counts.focus !== null)?.focus ?? null;
  best = Math.max(best, focus ?? 0);
  element("focus").hidden = !isLive;
  Object.assign(element("focus-meter"), { max: Math.max(best, 1), value: focus ?? 0 });
  setText("focus-value", focus === null ? "needs objects" : `${focus.toFixed(2)}, best ${best.toFixed(2)}`);
}

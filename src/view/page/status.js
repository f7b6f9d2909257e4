// How the run is doing, in words and totals.

/** @import { State } from "./types.js" */
import { element, grouped, setText } from "./dom.js";

/**
 * @param {string} phase
 * @param {"active" | "calm" | "warning"} tone
 * @param {string} [explanation]
 */
function announce(phase, tone, explanation = "") {
  setText("phase", phase);
  setText("banner", explanation);
  element("phase").dataset.tone = element("banner").dataset.tone = tone;
  element("banner").hidden = !explanation;
}

/** @param {State} state */
function whyNotShown({ uncounted, problem }) {
  if (!uncounted) return "";
  const [frame, status] = uncounted;
  return `Frame ${frame} is ${status}${problem ? `: ${problem}` : ""}. The picture and its counts are another frame's.`;
}

export function showOffline() {
  document.body.classList.add("offline");
  announce("Connection lost", "warning", "fluocount has quit or cannot be reached. What is shown here is no longer current. A new run prints a new link.");
}

/** @param {State} state */
export function showStatus(state) {
  const { phase, playback, frames } = state;
  document.body.classList.remove("offline");
  document.title = `${state.source} – fluocount`;
  if (phase === "failed") announce("Failed", "warning", `The run has failed: ${state.failure}`);
  else if (phase === "ended") announce("Ended", "calm", "The run has ended. Changes now show on its last frame only.");
  else if (!playback) announce("Counting", "active");
  else if (playback.is_searching) announce("Searching", "active");
  else if (playback.remark) announce("Paused", "calm", playback.remark);
  else if (playback.is_playing) announce("Playing", "active");
  else announce(playback.is_at_end ? "End of recording" : "Paused", state.uncounted ? "warning" : "calm", whyNotShown(state));

  setText("source", state.source);
  const isCounted = playback !== null && playback.is_length_known && playback.counted_to > playback.last;
  const length = playback?.is_length_known ? ` of ${grouped(playback.last - playback.first + 1)}` : "";
  setText("progress", playback && !isCounted && phase === "running" ? `Counting the frames: ${grouped(frames.total)}${length}` : "");
  element("fps").parentElement?.toggleAttribute("hidden", isCounted);
  setText("fps", state.fps >= 100 ? grouped(Math.round(state.fps)) : state.fps.toFixed(state.fps && state.fps < 1 ? 2 : 1));
  for (const status of /** @type {const} */ (["ok", "lost", "dropped", "bad"])) {
    setText(status, grouped(frames[status]));
    element(status).parentElement?.classList.toggle("warning", status !== "ok" && frames[status] > 0);
  }
  setText("doubted", grouped(state.doubted ?? 0));
  element("doubted").parentElement?.classList.toggle("warning", Boolean(state.doubted));
  element("doubted").parentElement?.toggleAttribute("hidden", state.doubted === null);
  element("next-doubt").hidden = state.doubted === null;
  element("crossed").hidden = state.crossed === null;
  setText("crossed", `${grouped(state.crossed ?? 0)} ${state.crossed === 1 ? "has" : "have"} crossed the line ${isCounted ? "in the whole recording" : "so far"}`);
  setText("device", state.device);
  setText("log", state.log ? `Log: ${state.log}` : "No log is written.");
}

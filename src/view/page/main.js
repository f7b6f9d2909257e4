// Joins the parts of the page, and keeps them up to date. It asks for one state and one frame at a
// time, and for nothing while it is hidden.

/** @import { Command, State } from "./types.js" */
import { showCamera } from "./camera.js";
import { drawHistory, drawIntensities, drawLatencies } from "./charts.js";
import { Counts } from "./counts.js";
import { button, element, input, select } from "./dom.js";
import { Picture } from "./picture.js";
import { Commands, Refusal, fetchFrame, fetchState } from "./server.js";
import { Stage } from "./stage.js";
import { showOffline, showRefusal, showStatus } from "./status.js";
import { Tools } from "./tools.js";
import { Transport } from "./transport.js";
import { Tuning } from "./tuning.js";

const STATE_INTERVAL_MS = 250;
const RETRY_MS = 1000;

/** @type {State | null} */
let state = null;
/** The turn of the commands at which `state` was asked for. */
let stateTurn = 0;
/** Ends the wait for the next state. */
let hurry = () => {};
/** Aborted when the frame that is being asked for would be drawn the wrong way, or was not shown. */
let wish = new AbortController();

const commands = new Commands((refusal) => {
  showRefusal(refusal);
  hurry();
});
const send = (/** @type {Command} */ command) => commands.send(command);
const stage = new Stage();
const tools = new Tools(stage, send, showRefusal);
const counts = new Counts(askAgain);
const tuning = new Tuning(send);
const transport = new Transport(send);

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function askAgain() {
  wish.abort();
  hurry();
}

function showFields() {
  // A state from before a command would put the old value back into its field.
  if (!state || commands.isBusy || stateTurn !== commands.turn) return;
  tuning.show(state, stage.shown?.facts, counts.chosen, tools.isBrush);
  const isRunning = state.phase === "running";
  transport.show(isRunning ? state.playback : null);
  showCamera(isRunning ? state.controls : [], send);
}

function showNumbers() {
  if (!state || !stage.shown) return;
  const [{ facts }, { classes }] = [stage.shown, state.tuning];
  counts.show(facts, classes, state.log !== null);
  drawIntensities(facts, classes[facts.class]);
}

async function updateState() {
  const turn = commands.turn;
  const fresh = await fetchState(select("span").value).catch(() => null);
  if (!fresh) return showOffline();
  if (state && state.run !== fresh.run) return location.reload();
  [state, stateTurn] = [fresh, turn];
  showStatus(fresh);
  showFields();
  showNumbers();
  drawHistory(fresh, (index) => !((counts.hidden >> index) & 1));
  drawLatencies(fresh);
}

async function followState() {
  for (;;) {
    const hurried = new Promise((resolve) => (hurry = () => resolve(null)));
    if (!document.hidden) await updateState();
    await Promise.race([hurried, sleep(STATE_INTERVAL_MS)]);
  }
}

/** @param {boolean} isRedrawn Whether the frame that is shown is wanted again. */
async function updateFrame(isRedrawn) {
  const before = stage.shown;
  const query = {
    after: isRedrawn ? "" : (before?.facts.stamp ?? ""),
    have: before?.picture.facts.id ?? "",
    class: String(counts.chosen),
    hidden: String(counts.hidden),
    mask: String(input("show-mask").checked),
    outlines: String(input("show-outlines").checked),
  };
  const frame = await fetchFrame(query, wish.signal);
  if (!frame) return;
  if (tools.stroke) return wish.abort();
  const { facts, body, start, overlay } = frame;
  const picture = before && facts.picture.bytes === 0 ? before.picture : new Picture(facts.picture, body, start);
  stage.show({ facts, picture, overlay });
  showNumbers();
  showFields();
}

async function followFrames() {
  for (;;) {
    // No frames are drawn in a hidden tab, so this also waits for it to be seen.
    await new Promise(requestAnimationFrame);
    if (!state || tools.stroke) continue;
    const isRedrawn = wish.signal.aborted;
    wish = new AbortController();
    try {
      await updateFrame(isRedrawn);
    } catch (error) {
      if (wish.signal.aborted) continue;
      if (error instanceof Refusal) showRefusal(error.message);
      await sleep(RETRY_MS);
      wish.abort();
    }
  }
}

/** @param {KeyboardEvent} event */
function useShortcut(event) {
  const { key, target } = event;
  const isIn = (/** @type {string} */ selector) => target instanceof Element && target.matches(selector);
  if (isIn("input:not([type]), select") || (key === " " && isIn("button, a, [type=checkbox]"))) return;
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = event.ctrlKey || event.metaKey ? { z: () => button("undo").click() } : { ...tools.shortcuts, ...transport.shortcuts };
  if (!actions[key] || event.altKey) return;
  event.preventDefault();
  actions[key]();
}

addEventListener("keydown", useShortcut);
for (const id of ["show-mask", "show-outlines"]) input(id).onchange = askAgain;
for (const id of ["measure", "span", "tools"]) element(id).addEventListener("change", () => hurry());
void followState();
void followFrames();

// Joins the parts of the page, and keeps them up to date. It asks for one state and one frame at a
// time, and for nothing while it is hidden.

/** @import { Command, State } from "./types.js" */
import { showCamera } from "./camera.js";
import { drawIntensities, drawLatencies } from "./charts.js";
import { Counts } from "./counts.js";
import { Display } from "./display.js";
import { button, element, input } from "./dom.js";
import { downloadAfter, showDownloads } from "./downloads.js";
import { showFocus } from "./focus.js";
import { Hints } from "./hints.js";
import { History } from "./history.js";
import { Inspector } from "./inspector.js";
import { recallRun } from "./kept.js";
import { Marking } from "./marking.js";
import { Picture } from "./picture.js";
import { showAnswer, showRefusal } from "./refusal.js";
import { Commands, Refusal, fetchFrame, fetchState } from "./server.js";
import { Stage } from "./stage.js";
import { showOffline, showStatus } from "./status.js";
import { Tools } from "./tools.js";
import { Transport } from "./transport.js";
import { Tuning } from "./tuning.js";
import { Warnings } from "./warnings.js";

const STATE_INTERVAL_MS = 250;
const RETRY_MS = 1000;

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @returns {Promise<State>} */
async function firstState() {
  for (;;) {
    const first = await fetchState("all", 0).catch(showOffline);
    if (first) return first;
    await sleep(RETRY_MS);
  }
}

let state = await firstState();
recallRun(state.run);
/** The turn of the commands at which `state` was asked for. */
let stateTurn = 0;
/** Ends the wait for the next state. */
let hurry = () => {};
/** Aborted when the frame that is being asked for would be drawn the wrong way, or was not shown. */
let wish = new AbortController();

const commands = new Commands((command, refusal) => {
  showAnswer(command, refusal);
  if (command.do === "search") hints.setClosed([]);
  hurry();
});
const send = (/** @type {Command} */ command) => commands.send(command);
const stage = new Stage();
const display = new Display(askAgain, () => stage.redraw());
const inspector = new Inspector(stage);
const marking = new Marking(stage, send);
const tools = new Tools(stage, send, showRefusal, marking);
const counts = new Counts(state.tuning.classes, askAgain);
const tuning = new Tuning(send);
const transport = new Transport(send);
const history = new History(send);
const hints = new Hints();
const warnings = new Warnings();

function askAgain() {
  wish.abort();
  hurry();
}

function showFields() {
  // A state from before a command would put the old value back into its field.
  if (commands.isBusy || stateTurn !== commands.turn) return;
  tuning.show(state, stage.shown?.facts, counts.chosen, tools.isBrush);
  if (stage.shown?.facts.class === counts.chosen) hints.show(stage.shown.facts, state.tuning.classes);
  showDownloads(state.tuning);
  marking.show(state.marking);
  const isRunning = state.phase === "running";
  transport.show(isRunning ? state.playback : null);
  showCamera(isRunning ? state.controls : [], send);
}

function showNumbers() {
  if (!stage.shown) return;
  const [{ facts }, { classes }] = [stage.shown, state.tuning];
  inspector.classes = classes;
  counts.show(facts, classes, state.log !== null);
  transport.showPlace(state.axes, facts.place);
  showFocus(facts, state.phase === "running" && !state.playback && state.doubted !== null);
  history.draw(state, facts, counts);
  drawIntensities(facts, classes[facts.class], counts.color(facts.class));
}

async function updateState() {
  const turn = commands.turn;
  const fresh = await fetchState(history.span(state), warnings.received).catch(showOffline);
  if (!fresh) return;
  [state, stateTurn] = [fresh, turn];
  showStatus(fresh);
  warnings.show(fresh);
  showFields();
  showNumbers();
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
    channel: display.channel,
    ...(display.plane === null ? {} : { plane: String(display.plane) }),
    colors: counts.colors.join().replaceAll("#", ""),
  };
  const frame = await fetchFrame(query, wish.signal);
  if (!frame) return;
  if (tools.stroke) return wish.abort();
  const { facts, body, start, overlay } = frame;
  const picture = before && facts.picture.bytes === 0 ? before.picture : new Picture(facts.picture, body, start);
  display.show(facts);
  picture.tints = display.tints;
  stage.show({ facts, picture, overlay, channel: query.channel, colors: counts.colors });
  showFields();
  showNumbers();
}

async function followFrames() {
  for (;;) {
    // No frames are drawn in a hidden tab, so this also waits for it to be seen.
    await new Promise(requestAnimationFrame);
    if (tools.stroke) continue;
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
  if (isIn("input:not([type]), select") || (key === " " && isIn("button, a, [type=checkbox], [type=color]"))) return;
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = event.ctrlKey || event.metaKey ? { z: () => button("undo").click() } : { ...tools.shortcuts, ...transport.shortcuts, ...display.shortcuts };
  if (!actions[key] || event.altKey) return;
  event.preventDefault();
  actions[key]();
}

addEventListener("keydown", useShortcut);
downloadAfter(commands);
stage.drawn = () => void inspector.update();
button("dismiss").onclick = () => showRefusal(null);
for (const id of ["measure", "span", "tools"]) element(id).addEventListener("change", () => hurry());
void followState();
void followFrames();

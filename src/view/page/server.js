// All requests. Addresses are relative, so they keep the token that the page's own holds.

/** @import { Command, FrameFacts, Inspection, Place, State } from "./types.js" */

/** The server answers every request sooner, unless it is stuck. */
const PATIENCE_MS = 5000;

/** An answer that says no, as opposed to no answer. */
export class Refusal extends Error {}

/**
 * @param {string} address
 * @param {RequestInit} options
 */
async function ask(address, options) {
  const response = await fetch(address, options);
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

/**
 * @param {string} span
 * @param {number} notices How many the page has.
 * @returns {Promise<State>}
 */
export async function fetchState(span, notices) {
  return (await ask(`state?span=${span}&notices=${notices}`, { signal: AbortSignal.timeout(PATIENCE_MS) })).json();
}

/**
 * @param {Place} pixel
 * @param {number | null} plane
 * @returns {Promise<Inspection>}
 */
export async function fetchObjects([x, y], plane) {
  return (await ask(`objects?x=${x}&y=${y}${plane === null ? "" : `&z=${plane}`}`, {})).json();
}

/**
 * One frame with its overlay and its counts, or null if there has been nothing new for a while.
 * @param {Record<string, string>} query
 * @param {AbortSignal} signal
 */
export async function fetchFrame(query, signal) {
  const response = await ask(`frame?${new URLSearchParams(query)}`, { signal });
  if (response.status === 204) return null;
  const body = await response.arrayBuffer();
  const start = 4 + new DataView(body).getUint32(0, true);
  /** @type {FrameFacts} */
  const facts = JSON.parse(new TextDecoder().decode(body.slice(4, start)));
  const png = new Uint8Array(body, start + facts.picture.bytes);
  const overlay = await createImageBitmap(new Blob([png], { type: "image/png" }));
  return { facts, body, start, overlay };
}

/** Sends commands one at a time, in order. */
export class Commands {
  /** @type {Command[]} */
  #waiting = [];
  #done;
  /** Rises as commands are given and answered, which tells whether a state may be older. */
  turn = 0;
  allSent = Promise.resolve();

  /** @param {(command: Command, refusal: string | null) => void} done */
  constructor(done) {
    this.#done = done;
  }

  get isBusy() {
    return this.#waiting.length > 0;
  }

  /** @param {Command} command */
  send(command) {
    this.turn += 1;
    // Of the values that a drag passes through, only the latest needs to wait.
    const last = this.#waiting.length > 1 ? this.#waiting.at(-1) : undefined;
    const isPassed =
      (last?.do === "seek" && command.do === "seek") ||
      (last?.do === "set" && command.do === "set" && last.amend && command.amend);
    if (isPassed) this.#waiting.pop();
    if (this.#waiting.push(command) === 1) this.allSent = this.#sendAll();
  }

  async #sendAll() {
    while (this.isBusy) {
      const [command] = this.#waiting;
      const refusal = await ask("command", {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(command),
      }).then(
        () => null,
        (error) => (error instanceof Refusal ? error.message : "fluocount does not answer"),
      );
      this.#waiting.shift();
      this.turn += 1;
      this.#done(command, refusal);
    }
  }
}

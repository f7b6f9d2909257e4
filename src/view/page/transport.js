// Play, pause, step and scrub, for a recording that writes no log; and the frame's place along its axes.

/** @import { Axis, Command, Playback } from "./types.js" */
import { button, element, input, make, rebuild, select, setText } from "./dom.js";
import { setValue } from "./fields.js";

const SPEEDS = [1, 2, 5, 10, 30, 60];

export class Transport {
  /** @type {Playback | null} */
  #playback = null;
  #send;
  shortcuts = { " ": () => this.#toggle(), ",": () => this.#step(-1), ".": () => this.#step(1), d: () => this.#playback && this.#send({ do: "search" }) };

  /** @param {(command: Command) => void} send */
  constructor(send) {
    this.#send = send;
    button("play").onclick = () => this.#toggle();
    button("back").onclick = () => this.#step(-1);
    button("forward").onclick = () => this.#step(1);
    input("scrub").oninput = () => send({ do: "seek", position: input("scrub").valueAsNumber });
    button("next-doubt").onclick = this.shortcuts.d;
    select("speed").onchange = () => send({ do: "speed", fps: Number(select("speed").value) });
  }

  #toggle() {
    if (!this.#playback) return;
    this.#playback.is_playing = !this.#playback.is_playing;
    this.#send({ do: this.#playback.is_playing ? "play" : "pause" });
  }

  /**
   * @param {number} by
   * @param {number} [axis]
   */
  #step(by, axis) {
    if (!this.#playback) return;
    this.#playback.is_playing = false;
    this.#send({ do: "step", by, axis });
  }

  /**
   * @param {Axis[]} axes
   * @param {string[]} place
   */
  showPlace(axes, place) {
    const shown = axes.flatMap(({ name, can_step }, axis) => (place[axis] ? [{ name, axis, can_step: can_step && this.#playback !== null }] : []));
    element("axes").hidden = shown.length === 0;
    rebuild(element("axes"), shown, () =>
      shown.map(({ name, axis, can_step }) => {
        const [back, on] = [-1, 1].map((by) => {
          const ariaLabel = `${by > 0 ? "Next" : "Previous"} ${name}`;
          return make("button", { ariaLabel, hidden: !can_step, onclick: () => this.#step(by, axis) }, by > 0 ? "›" : "‹");
        });
        return make("div", {}, make("span", {}, name), back, make("output", { ariaLive: "off" }), on);
      }),
    );
    element("axes").querySelectorAll("output").forEach((output, index) => setText(output, place[shown[index].axis]));
  }

  /** @param {Playback | null} playback */
  show(playback) {
    this.#playback = playback;
    element("transport").hidden = !playback || playback.first === playback.last;
    if (!playback) return;
    const { is_playing, position, first, last, fps, is_length_known } = playback;
    setText("play", is_playing ? "Pause" : "Play");
    Object.assign(input("scrub"), { min: first, max: last });
    setValue(input("scrub"), position);
    setText("position", `${position} / ${is_length_known ? last : "?"}`);
    const speeds = [...new Set([...SPEEDS, fps])].sort((a, b) => a - b);
    rebuild(select("speed"), speeds, () => speeds.map((speed) => make("option", { value: String(speed) }, `${speed} frame${speed === 1 ? "" : "s"}/s`)));
    setValue(select("speed"), fps);
  }
}

// Play, pause, step and scrub, for a recording that writes no log.

/** @import { Command, Playback } from "./types.js" */
import { button, element, input, make, rebuild, select, setText, setValue } from "./dom.js";

const SPEEDS = [1, 2, 5, 10, 30, 60];

export class Transport {
  /** @type {Playback | null} */
  #playback = null;
  #send;
  shortcuts = { " ": () => this.#toggle(), ",": () => this.#step(-1), ".": () => this.#step(1) };

  /** @param {(command: Command) => void} send */
  constructor(send) {
    this.#send = send;
    button("play").onclick = () => this.#toggle();
    button("back").onclick = () => this.#step(-1);
    button("forward").onclick = () => this.#step(1);
    input("scrub").oninput = () => this.#seek(input("scrub").valueAsNumber);
    select("speed").onchange = () => send({ do: "speed", fps: Number(select("speed").value) });
  }

  #toggle() {
    if (!this.#playback) return;
    this.#playback.is_playing = !this.#playback.is_playing;
    this.#send({ do: this.#playback.is_playing ? "play" : "pause" });
  }

  /** @param {number} frames */
  #step(frames) {
    if (this.#playback) this.#seek(this.#playback.position + frames);
  }

  /** @param {number} position */
  #seek(position) {
    if (!this.#playback || position < this.#playback.first || position > this.#playback.last) return;
    // Noted at once, so that quick steps add up.
    Object.assign(this.#playback, { position, is_playing: false });
    this.#send({ do: "seek", position });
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

// What the server sends. This file is for the type checker, and is not served.

export interface State {
  /** Differs from one run to the next. */
  run: string;
  source: string;
  device: string;
  log: string | null;
  phase: "running" | "ended" | "failed";
  failure: string | null;
  playback: Playback | null;
  frames: Record<"total" | "ok" | "lost" | "dropped" | "bad", number>;
  fps: number;
  crossed: number | null;
  /** In playback, the frame that was asked for, if it cannot be shown. */
  uncounted: [frame: number, status: string] | null;
  /** Why that frame was not counted. */
  problem: string | null;
  /** How many frames have a doubt with the present settings. Null if none are judged with them. */
  doubted: number | null;
  latency: Latency | null;
  stages: { name: string; p50: number; p99: number }[];
  history: Point[];
  has_positions: boolean;
  /** In place of `history`, if they were asked for. Their points are at steps in time. */
  positions: Position[];
  axes: Axis[];
  tuning: Tuning;
  marking: Marking;
  controls: Control[];
  /** Those that the page does not have yet. */
  notices: string[];
  all_notices: number;
  /** Those that hold only for the present settings. */
  warnings: string[];
}

export interface Position {
  name: string;
  points: Point[];
}

export interface Axis {
  name: string;
  can_step: boolean;
}

export interface Playback {
  is_playing: boolean;
  is_at_end: boolean;
  fps: number;
  position: number;
  first: number;
  /** While the length is unknown, one beyond the furthest frame so far. */
  last: number;
  is_length_known: boolean;
  /** The frames before this one have been counted with the present settings. */
  counted_to: number;
  /** For the next doubted frame. */
  is_searching: boolean;
  /** About the search that has just ended, or empty. */
  remark: string;
}

/** Microseconds. The bins are evenly spaced on a logarithmic axis from `low` to `high`. */
export interface Latency {
  p50: number;
  p99: number;
  low: number;
  high: number;
  bins: number[];
}

/** Frames `first` to `last`, with each class's least and greatest counts in them. */
export interface Point {
  first: number;
  last: number;
  /** The frame that a click on it leads to. */
  frame: number;
  divisions: number;
  revision: number;
  has_gap: boolean;
  has_doubt: boolean;
  objects: [number, number][];
  pixels: [number, number][];
}

export interface Tuning {
  can_undo: boolean;
  roi: string | null;
  classes: Class[];
  /** Why the settings would not count one of the files. */
  misfit: string | null;
  is_checking: boolean;
}

export interface Class {
  name: string;
  color: string;
  has_objects: boolean;
  /** As a pipeline file holds them. */
  options: Record<string, string | number | boolean | undefined>;
  /** The colour list, where there is one. */
  list: { colors: number } | null;
  /** Whether its model was taught in this run. */
  is_taught: boolean;
  set_aside: SetAside;
}

/** What the present rule has no use for. */
export interface SetAside {
  words: string[];
  rules: [key: string, name: string][];
}

export interface Marking {
  is_held: boolean;
  /** Only those of the frame that is shown have their points. */
  boxes: { class: number; frame: number; area: Rectangle; marks: number; points: Place[] }[];
  diameter: number | null;
  /** From 0 to 1, while a model learns. */
  progress: number | null;
  /** What the last lesson has to say. */
  account: string[];
}

export type MarkingStep =
  | { step: "hold"; on: boolean }
  | { step: "box"; area: [frame: number, Rectangle] | null }
  | { step: "click"; frame: number; point: Place; reach: number }
  | { step: "empty" | "remove"; frame: number }
  | { step: "diameter"; pixels: string | null }
  | { step: "learn" | "cancel" };

export interface Control {
  name: string;
  value: number;
  least: number;
  most: number;
  is_switch: boolean;
  is_inactive: boolean;
  menu: [number, string][];
}

export type SampleType = "u8" | "i8" | "u16" | "i16" | "u32" | "i32" | "f32";

export interface PictureFacts {
  id: string;
  /** Of the frame. The picture holds every `step`-th pixel. */
  width: number;
  height: number;
  step: number;
  depth: number;
  /** Null unless one plane of a stack is shown. */
  plane: number | null;
  /** With a plane, each channel's range of values in the whole stack. */
  ranges: [number, number][] | null;
  channels: number;
  labels: string[];
  is_color: boolean;
  sample: SampleType;
  bits: number;
  words: string;
  /** 0 if the page has this picture already. */
  bytes: number;
}

export interface Histogram {
  low: number;
  bin_width: number;
  is_whole: boolean;
  bins: number[];
}

export interface Counts {
  /** The advice is null where it depends on the controls that are shown. */
  doubts: [doubt: string, advice: string | null][];
  pixels: number;
  objects: number | null;
  threshold: number | null;
  /** That which a model used. */
  diameter: number | null;
  /** Objects, or else pixels. */
  in_regions: number[];
  focus: number | null;
}

/** A track's latest places, the present one last. */
export interface Tail {
  track: number;
  parent: number | null;
  places: Place[];
  /** How many of the first places are its mother's. */
  inherited: number;
}

/** The objects at one pixel. */
export interface Inspection {
  frame: number;
  objects: { class: number; number: number; track: number | null; parent: number | null; values: [name: string, value: number][] }[];
}

export interface FrameFacts {
  stamp: string;
  frame: number;
  source: string;
  file: string;
  pixel_um: number | null;
  /** The area of a pixel in µm², or in a stack the volume of a voxel in µm³. */
  scaled_size: number | null;
  is_volume: boolean;
  /** A value for each of the state's axes, which is empty where the frame has none. */
  place: string[];
  position: [name: string, step: number] | null;
  channels: [key: string, label: string][];
  counted_channel: string | null;
  /** Why the present settings do not suit this frame. */
  misfit: string | null;
  /** That which the class's model used. */
  least_confidence: number | null;
  /** The tails are null until the frame has been counted in its turn. */
  tracks: { class: number; tails: Tail[] | null } | null;
  time_s: number | null;
  /** Null if the frame is shown with newer settings than it was counted with. */
  revision: number | null;
  picture: PictureFacts;
  window: Rectangle;
  /** The class whose channel and histogram these are. */
  class: number;
  classes: Counts[];
  histogram: Histogram;
  /** Each anchor is the middle of its region's top. */
  regions: { name: string; anchor: Place | null }[];
  line: { axis: number; position: number } | null;
  teaching: { Ok: number } | { Err: string };
}

export type Place = [x: number, y: number];
export type Rectangle = [left: number, top: number, width: number, height: number];

export type Command =
  | { do: "set"; class: number; key: string; value: string | null; amend?: boolean }
  | { do: "teach" | "erase"; class: number; colors: number[]; tolerance: number }
  | ({ do: "marking"; class: number } & MarkingStep)
  | { do: "control"; name: string; value: number }
  | { do: "seek"; position: number }
  | { do: "speed"; fps: number }
  | { do: "step"; by: number; axis?: number }
  | { do: "undo" | "play" | "pause" | "search" };

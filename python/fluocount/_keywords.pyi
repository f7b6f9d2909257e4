# Written by python/write_keywords.py, from the options' definition.

from collections.abc import Mapping, Sequence
from datetime import timedelta
from os import PathLike
from typing import TypeAlias, TypedDict

from numpy.typing import ArrayLike

_Item: TypeAlias = str | float | PathLike[str]
_Value: TypeAlias = _Item | Sequence[_Item] | Mapping[str, _Item] | slice | None

class CounterOptions(TypedDict, total=False):
    classes: Mapping[str, Mapping[str, object]] | None
    volume: _Value
    """Count each z-stack as one frame: by the file's metadata, or every PLANES frames [default:
    with a model, the stacks whose files give a spacing, which is `auto`]"""
    no_volume: bool | None
    project: _Value
    """Count on the projection of each z-stack"""
    model: _Value
    """Find objects with a trained network, in place of a pixel rule, the mask's steps and --split:
    the built-in nuclei or spots, or a file [default: nuclei]"""
    diameter: _Value
    """How wide the nuclei are, from 4 to 200; or found in each frame, or in the first [default:
    auto]"""
    min_confidence: _Value
    """Count only the nuclei that the model is this sure of, from 0 to 1. Less takes in fainter ones
    [default: the model's own]"""
    labels: PathLike[str] | ArrayLike | None
    """Take the objects from label images, as Cellpose or StarDist save them, in place of a pixel
    rule or a model. Each goes with the image whose name is in its own"""
    dark_frame: PathLike[str] | ArrayLike | None
    """Subtract this image, taken with the shutter closed"""
    flat_field: PathLike[str] | ArrayLike | None
    """Even out the illumination with this image of a uniform field"""
    reference: PathLike[str] | ArrayLike | None
    """Count what differs from this image, or from the first frame, darker or brighter"""
    smooth: _Value
    """Blur with a Gaussian of this many pixels"""
    top_hat: _Value
    """Remove background that is wider than this; make it more than a cell's radius"""
    colors: str | PathLike[str] | None
    """Set the pixels whose colour is in this list of red,green,blue rows, or among colours such as
    '#20c040 #22c848'"""
    tolerance: _Value
    """Also set colours within N of a listed one, on each channel [default: 0]"""
    threshold: _Value
    """Set the pixels above N, or above a level found in each frame: auto, otsu or triangle
    [default: auto, if an option such as --split or --smooth needs a threshold]"""
    threshold_scale: _Value
    """Multiply an automatic threshold's height above the background; below 1 it takes in dimmer
    cells [default: 1]"""
    threshold_from: PathLike[str] | ArrayLike | None
    """Find the threshold once, in this image or the first frame, and hold it"""
    rule: _Value
    """Set the pixels for which this holds, such as 'g > 70 && g > 1.3*r'"""
    channel: _Value
    """What is counted: r, g, b, max, luma, or a channel's number or name [default: the one that
    shows nuclei; with a threshold, max for colour, else the first]"""
    invert: bool | None
    """Count dark objects on a light ground: by a threshold, unless --model is given"""
    no_invert: bool | None
    bits: _Value
    """How many bits the camera uses, for bringing deep colour down to a list's 8 [default: as the
    file says]"""
    open: _Value
    """Remove specks by an opening: WxH, N, diskR, crossR, WxHxD, ballR, an image file, or none
    [default: 2x2]"""
    morph: _Value
    """Steps in place of --open, such as open:2x2,close:disk3,erode:3,dilate:FILE"""
    morph_convention: _Value
    """Whose borders and anchors to match: scipy, opencv or forward [default: scipy]"""
    fill_holes: bool | None
    """Set the background that is enclosed by the mask"""
    no_fill_holes: bool | None
    no_objects: bool | None
    """Count pixels only"""
    objects: bool | None
    connectivity: _Value
    """8 joins pixels that touch at a corner, and 4 does not; 6, 18 or 26 in stacks [default: 8, or
    26]"""
    min_size: _Value
    """Leave out smaller objects"""
    max_size: _Value
    """Leave out larger objects"""
    exclude_edges: bool | None
    """Leave out objects that touch an edge"""
    no_exclude_edges: bool | None
    split: bool | None
    """Separate touching cells at their necks"""
    no_split: bool | None
    measure: _Value
    """Also measure each object's mean, maximum, sum and median in these channels, such as r,g or
    2"""
    ring: _Value
    """Also measure their means in a ring of this many pixels around each object"""
    roi: _Value
    """Count only inside this rectangle"""
    pixel_size: _Value
    """The side of a pixel, which adds columns in micrometres [default: as the file says]"""
    chamber_depth: _Value
    """The depth of a counting chamber, which adds objects_per_ml"""
    dilution: _Value
    """How many times the sample was diluted before it went into the chamber [default: 1]"""
    regions: str | PathLike[str] | None
    """Also count in each region of this label image, such as the wells of a plate"""
    no_quality: bool | None
    """Leave out the columns area_percent, focus, saturated_percent and doubt"""
    quality: bool | None
    backend: _Value
    """auto, gpu, cpu, opencl, or opencl:N for number N of `fluocount devices` [default: auto, the
    GPU where there is one, unless the CPU would be done sooner]"""
    slots: _Value
    """Frames on the OpenCL device at once [default: 3, or 5 of a camera's size on a graphics
    card]"""
    threads: _Value
    """Worker threads for reading and for the CPU back end [default: one for each core]"""
    verify: bool | None
    """Check every step of every frame against the plain reference (slow)"""
    no_verify: bool | None

class Options(CounterOptions, total=False):
    frames: _Value
    """Count only these frames: numbered from 0, B excluded, either end optional"""
    series: _Value
    """Count only these positions of each file: numbers from 0, names or wells"""
    limit: _Value
    """Stop after N frames"""
    duration: str | float | timedelta | None
    """Stop after this long, such as 10s, 5m or 2h"""
    fps: _Value
    """Replay at N frames a second, or ask a camera for that rate"""
    frame_interval: str | float | timedelta | None
    """The time between frames, which gives the log its time_s"""
    loop: bool | None
    """Start again at the end, until stopped"""
    no_loop: bool | None
    preload: bool | None
    """Read all frames into memory first, to measure counting without reading"""
    no_preload: bool | None
    recursive: bool | None
    """Read the folders inside a folder too"""
    no_recursive: bool | None
    channel_files: _Value
    """Join files whose names differ only by these marks, such as live=_w1,dead=_w2"""
    name_pattern: _Value
    """Turn parts of each file's name into columns, such as '{well}_s{site}'"""
    watch: bool | None
    """Follow a folder that is being written, and count each file once it is complete"""
    no_watch: bool | None
    size: _Value
    """The frame size of a camera, of raw standard input, or of `demo`"""
    pixel_format: _Value
    """The format of a camera or of standard input: gray8, gray10, gray12, gray16, gray10p, gray12p,
    gray12packed, rgb8, bgr8, rgba8, bgra8, rgb16, yuyv, uyvy, nv12, yuv420p, yv12, mjpeg, or bayer-
    rggb8 and its like"""
    yuv_range: _Value
    """Whether YUV runs from 0 to 255 (full) or from 16 to 235 (limited) [default: what the driver
    or the stream says, or else limited]"""
    control: _Value
    """Set a camera control, named as `fluocount cameras` lists it; may be repeated"""
    every: str | float | timedelta | None
    """Take one fresh frame from the camera this often, such as 60s"""
    settle: str | float | timedelta | None
    """Discard frames for this long after each opening, while the camera adjusts"""
    on_overload: _Value
    """What to do with a frame that finds the pipeline full: drop, wait or fail [default: cameras
    drop, all else waits]"""
    reconnect: str | float | timedelta | None
    """How long to wait for a camera that stalled or was unplugged [default: forever]"""
    count_line: _Value
    """Follow objects from frame to frame, and count each once as it crosses this line"""
    track: _Value
    """Follow the cells through time, with their divisions: those of this class, or of the first"""
    no_track: bool | None
    max_step: _Value
    """How far an object may move from one frame to the next [default: 30]"""
    csv: str | PathLike[str] | None
    """Write the count log here [default: standard output]"""
    jsonl: str | PathLike[str] | None
    """Write the same rows as JSON Lines; - is standard output"""
    objects_csv: str | PathLike[str] | None
    """Write a row for each object, with its position, size, shape and intensity"""
    tracks_csv: str | PathLike[str] | None
    """Write a row for each track of --track, with its mother, its path and its speed"""
    overwrite: bool | None
    """Replace outputs that already exist"""
    no_overwrite: bool | None
    resume: bool | None
    """Carry on after the last frame that the logs hold whole"""
    no_resume: bool | None
    summary: str | PathLike[str] | None
    """Write the run's totals and latencies as JSON"""
    hlog: str | PathLike[str] | None
    """Write the latency histograms as an HdrHistogram interval log"""
    save: str | PathLike[str] | None
    """Save images of each frame's steps in this folder"""
    save_steps: _Value
    """Which steps to save: plane, classified, eroded, mask, labels, overlay, rois, geojson, tracks
    [default: mask]"""
    record: str | PathLike[str] | None
    """Record the frames as a BigTIFF that replays to the same counts"""
    when: _Value
    """An event fires when this condition on the log's columns starts to hold, such as 'objects > 0
    && pixels > 500'"""
    holdoff: str | float | timedelta | None
    """Ignore a start that comes sooner than this after the last event"""
    signal: str | PathLike[str] | None
    """Write each event's frame number, as a line, to this serial port or FIFO"""
    baud: _Value
    """The serial port's speed [default: 115200]"""
    clips: str | PathLike[str] | None
    """Record the frames around each event in this folder"""
    clip_frames: _Value
    """How many frames a clip has before and after its event [default: 10,10]"""

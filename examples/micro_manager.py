"""Counts a Micro-Manager camera's frames into live.csv, and stops it when enough has been seen.

    pip install fluocount pymmcore-plus mm-test-adapters
    python micro_manager.py OBJECTS [MICROSCOPE.cfg]

Without a configuration it uses Micro-Manager's demo camera.
"""

import sys
import time

from pymmcore_plus import CMMCorePlus

import fluocount


def open_camera(configuration: str | None) -> CMMCorePlus:
    core = CMMCorePlus()
    if configuration:
        core.loadSystemConfiguration(configuration)
    else:
        core.loadDevice("Camera", "DemoCamera", "DCam")
        core.initializeDevice("Camera")
        core.setCameraDevice("Camera")
    return core


def count_until(core: CMMCorePlus, stream: fluocount.Stream, enough: int) -> int:
    """Gives the number of the frame that completed the count.

    Micro-Manager numbers the frames as they reach its buffer, so `ImageNumber` shows no frames that
    the camera has lost. If your camera has a frame counter among its tags, give the gaps in that to
    `stream.lost`.
    """
    total = 0
    while core.isSequenceRunning() or core.getRemainingImageCount():
        if core.getRemainingImageCount():
            frame, tags = core.popNextImageAndMD()
            stream.push(frame, time_s=float(tags["ElapsedTime-ms"]) / 1000)
        else:
            time.sleep(0.001)
        for row in stream.rows():
            total += row["objects"] or 0
            if total >= enough:
                return int(row["frame"])
    raise RuntimeError("the camera stopped by itself, perhaps because its buffer was full")


def main(enough: str, configuration: str | None = None) -> None:
    core = open_camera(configuration)
    # For stained nuclei, give model="nuclei" in place of the threshold.
    with fluocount.Stream(threshold="otsu", csv="live.csv") as stream:
        # With stopOnOverflow, a full buffer is never emptied behind our back.
        core.startSequenceAcquisition(2**31 - 1, 0, True)
        try:
            print(f"{enough} objects by frame", count_until(core, stream, int(enough)))
        finally:
            core.stopSequenceAcquisition()


if __name__ == "__main__":
    main(*sys.argv[1:])

"""An earlier release, and its figures beside ours."""

import statistics
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .table import Line, at_least, at_most

# How much worse than the baseline's a figure may be.
SLACK = 0.03


@dataclass(frozen=True)
class Job:
    source: Path
    options: Sequence[str | Path]
    measured: str
    unit: str


class Baseline:
    def __init__(self, binary: Path) -> None:
        self.binary = binary
        self.help = subprocess.check_output([binary, "run", "--help"], text=True)
        self.pairs: dict[tuple[str, str, str], list[tuple[float, float]]] = defaultdict(list)

    def can_do(self, job: Job) -> bool:
        names = (str(it).partition("=")[0] for it in job.options)
        return all(name in self.help for name in names if name.startswith("--"))

    def note(self, job: Job, own: float, earlier: float) -> None:
        command = " ".join(Path(it).name for it in [job.source, *job.options])
        device = "GPU" if "gpu" in job.options else "CPU" if "cpu" in job.options else "auto"
        self.pairs[device, f"`{command}`, {job.measured}", job.unit].append((own, earlier))

    def take_lines(self) -> Iterator[Line]:
        """The medians of each job that was noted since the last call."""
        noted, self.pairs = self.pairs, defaultdict(list)
        for (device, work, unit), pairs in noted.items():
            own, earlier = map(statistics.median, zip(*pairs, strict=True))
            target = at_least(1 - SLACK) if unit == "frames/s" else at_most(1 + SLACK)
            yield Line(device, work, own, "baseline", earlier, target, unit)

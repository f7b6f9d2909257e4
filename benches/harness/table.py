"""The lines of the Markdown table, and their verdicts."""

import operator
from dataclasses import dataclass

HEADING = (
    "| On | Work | fluocount | Peer or limit | Its figure | Ratio | Target | |\n"
    "|---|---|--:|---|--:|--:|---|---|"
)
RELATIONS = {"≥": operator.ge, "≤": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Target:
    relation: str
    bound: float


def at_least(bound: float) -> Target:
    return Target("≥", bound)


def at_most(bound: float) -> Target:
    return Target("≤", bound)


def under(bound: float) -> Target:
    return Target("<", bound)


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


@dataclass(frozen=True)
class Line:
    """The target is for the ratio to the peer's figure, or without a peer for our own figure."""

    device: str
    work: str
    own: float
    peer: str = ""
    peer_figure: float | None = None
    target: Target | None = None
    unit: str = "frames/s"

    def __str__(self) -> str:
        judged, judged_unit, theirs, ratio = self.own, self.unit, "", ""
        if self.peer_figure is not None:
            judged, judged_unit = self.own / self.peer_figure, "×"
            theirs, ratio = f"{figure(self.peer_figure)} {self.unit}", f"{figure(judged)} ×"
        target = verdict = ""
        if self.target is not None:
            target = f"{self.target.relation} {figure(self.target.bound)} {judged_unit}"
            is_met = RELATIONS[self.target.relation](judged, self.target.bound)
            verdict = "met" if is_met else "**missed**"
        own = f"{figure(self.own)} {self.unit}"
        cells = [self.device, self.work, own, self.peer, theirs, ratio, target, verdict]
        return f"| {' | '.join(cells)} |"


def blank_line(row: str, verdict: str) -> str:
    return f"| | `{row}` | | | | | | {verdict} |"

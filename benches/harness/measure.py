"""Counts, their comparison, and the timing of work done in Python."""

import itertools
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

REPEATS = 3
# Where a peer's counts cannot equal ours. Beyond this it is not the same job.
MOST_APART = 0.1

Frame = TypeVar("Frame")
Result = TypeVar("Result")


class BenchError(Exception):
    """A measurement could not be made, or its counts are wrong."""


class Count(NamedTuple):
    pixels: int
    objects: int | None = None


@dataclass(frozen=True)
class Timed(Generic[Result]):
    fps: float
    results: list[Result]
    """One for each distinct frame."""


def check_counts(who: str, counts: Iterable[Count], expected: Sequence[Count]) -> None:
    """`counts` come from going round and round the frames that `expected` describes."""
    if len(set(expected)) < 2:
        raise BenchError(f"every frame counts {expected[0]}, so agreement would show nothing")
    for frame, (count, wanted) in enumerate(zip(counts, itertools.cycle(expected))):
        if count != wanted:
            raise BenchError(f"in frame {frame}, {who} has {count} and its peer {wanted}")


def closeness(peer: str, pairs: Sequence[tuple[Count, Count]]) -> str:
    """The peer's name, with how far its counts are from ours. Its own come second in each pair."""

    def apart(one: int | None, other: int | None) -> float:
        assert one is not None and other is not None
        return abs(one - other) / max(one, other, 1)

    gaps = {"pixels": statistics.mean(apart(own.pixels, other.pixels) for own, other in pairs)}
    if pairs[0][1].objects is not None:
        gaps["objects"] = statistics.mean(apart(own.objects, other.objects) for own, other in pairs)
    told = " and ".join(f"{name} {gap:.1%}" for name, gap in gaps.items())
    if max(gaps.values()) > MOST_APART:
        raise BenchError(f"fluocount and {peer} are, on average, {told} apart")
    return f"{peer} (on average, {told} apart)"


def in_turns(*measures: Callable[[], float]) -> list[float]:
    """The median of each. They take turns, so that a drift in speed falls on all alike."""
    rounds = [[measure() for measure in measures] for _ in range(REPEATS)]
    return [statistics.median(figures) for figures in zip(*rounds, strict=True)]


def work_turn(
    work: Callable[[Frame], object], frames: Sequence[Frame], seconds: float
) -> Callable[[], float]:
    """The rate of one thread, for `in_turns`. Each turn goes on where the last one stopped."""
    waiting = itertools.cycle(frames)

    def rate() -> float:
        start, done = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < seconds:
            work(next(waiting))
            done += 1
        return done / elapsed

    return rate


def time_work(
    work: Callable[[Frame], Result], frames: Sequence[Frame], threads: int, seconds: float
) -> Timed[Result]:
    """A frame to each thread, since the libraries let go of the interpreter's lock.

    The first measurement goes on until every frame has a result. Each thread keeps its own time,
    so that waiting for the last one does not count against the work.
    """
    results: dict[int, Result] = {}
    tickets = itertools.count()
    # Or else one quick thread could take two turns, and have both rates added up.
    all_ready = threading.Barrier(threads)

    def thread_rate(_: int) -> float:
        all_ready.wait()
        start, done = time.perf_counter(), 0
        while True:
            number = next(tickets) % len(frames)
            results[number] = work(frames[number])
            done, elapsed = done + 1, time.perf_counter() - start
            if elapsed >= seconds and len(results) == len(frames):
                return done / elapsed

    with ThreadPoolExecutor(threads) as pool:
        rates = [sum(pool.map(thread_rate, range(threads))) for _ in range(REPEATS)]
    return Timed(statistics.median(rates), [results[number] for number in range(len(frames))])

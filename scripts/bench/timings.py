"""What a side's run gives: its times, its answer and its memory."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from processes import Command, run


@dataclass(frozen=True)
class Timing:
    seconds: float
    first_seconds: float  # of the first call, which compiles; NaN from a side that does not tell
    answer: list[float]
    peak_bytes: int

    def agrees_with(self, other: "Timing", tolerance: float) -> bool:
        allowed = tolerance * max(map(abs, other.answer))
        pairs = zip(self.answer, other.answer, strict=False)
        return len(self.answer) == len(other.answer) and all(abs(a - b) <= allowed for a, b in pairs)


def median_timing(timings: Sequence[Timing]) -> Timing:
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]


def time_process(command: Command, repeat: int) -> Timing:
    runs = [run(command) for _ in range(repeat)]
    seconds = statistics.median(each.seconds for each in runs)
    return Timing(seconds, runs[0].seconds, [runs[0].json()], runs[0].peak_bytes)


def timing_of(result: dict[str, Any], peak_bytes: int = 0) -> Timing:
    """From the JSON of a side that times itself. tsl writes NaN as null."""
    answer = [float("nan") if x is None else x for x in result["answer"]]
    return Timing(result["seconds"], result.get("first", math.nan), answer, peak_bytes)


def time_work(command: Command) -> Timing:
    finished = run(command)
    return timing_of(finished.json(), finished.peak_bytes)

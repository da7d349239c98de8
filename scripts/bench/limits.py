"""The least time in which this machine could do an operation's arithmetic, or move its bytes."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from processes import HERE, run


@dataclass(frozen=True)
class Limit:
    seconds: float
    cause: str


class Machine:
    def __init__(self, folder: Path) -> None:
        self.program = folder / "limits"
        self.cores = len(os.sched_getaffinity(0))
        run(["cc", "-O2", "-march=native", "-ffp-contract=fast", "-o", self.program, HERE / "limits.c"])
        self.seconds_per_flop = min(self.on_every_core() for _ in range(5)) / self.cores

    def on_every_core(self, *arguments: int) -> float:
        command = [str(part) for part in (self.program, *arguments)]
        with ThreadPoolExecutor(self.cores) as pool:
            return max(float(finished.json()) for finished in pool.map(run, [command] * self.cores))

    def memory_seconds(self, read: int, written: int) -> float:
        """With as many bytes as the operation has, they come from the same level of the caches."""
        return min(self.on_every_core(read // self.cores, written // self.cores) for _ in range(2))

    def limit(self, read: int, written: int, flops: float) -> Limit:
        memory = Limit(self.memory_seconds(read, written), "memory")
        arithmetic = Limit(flops * self.seconds_per_flop, "arithmetic")
        return max(memory, arithmetic, key=lambda limit: limit.seconds)

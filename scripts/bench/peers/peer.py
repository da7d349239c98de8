"""What the peers in Python share. Each is run as `python NAME.py WORKLOAD FILE REPEAT`, and answers as workloads.tsl."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Inputs = dict[str, Any]
Work = Callable[[], Any]

# What is done before the work is returned, such as converting the inputs, is not timed.
Workload = Callable[[Inputs], Work]


def timed(work: Work, repeat: int) -> tuple[dict[str, float], Any]:
    """The times and the result. As in tsl's `timeit`, the first call is not in the median, so neither is compiling."""
    times = []
    for _ in range(repeat + 1):
        value = None  # The last result is freed outside the time.
        started = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - started)
    return {"first": times[0], "seconds": statistics.median(times[1:])}, value


def sample_of(result: Any) -> Any:
    return result.ravel()[:: result.size // 1000 + 1].tolist()


def serve(workloads: Mapping[str, Workload], convert: Callable[[Any], Any]) -> None:
    """Times the workload that the command line names. `convert` turns a NumPy array into the peer's own kind."""
    name, file, repeat = sys.argv[1:]
    arrays = dict(np.load(file)) if file.endswith(".npz") else {}
    work = workloads[name]({"file": file} | {key: convert(array) for key, array in arrays.items()})
    times, value = timed(work, int(repeat))
    result = np.asarray(value)
    if name == "choices":
        result = np.sum(result * arrays["logits"], dtype=np.float64) / len(result)
    print(json.dumps(times | {"answer": sample_of(result)}))


def parameters(d: Inputs) -> Inputs:
    return {key: value for key, value in d.items() if key not in ("file", "x", "y", "steps")}

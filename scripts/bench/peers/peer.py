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


def serve(workloads: Mapping[str, Workload], convert: Callable[[Any], Any]) -> None:
    """Times the workload that the command line names. `convert` turns a NumPy array into the peer's own kind."""
    name, file, repeat = sys.argv[1:]
    arrays = dict(np.load(file)) if file.endswith(".npz") else {}
    work = workloads[name]({"file": file} | {key: convert(array) for key, array in arrays.items()})

    # As in tsl's `timeit`, the first call is not in the median, so neither is compiling.
    started = time.perf_counter()
    value = work()
    first = time.perf_counter() - started
    times = []
    for _ in range(int(repeat)):
        del value
        started = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - started)

    result = np.asarray(value)
    if name == "choices":
        result = np.sum(result * arrays["logits"], dtype=np.float64) / len(result)
    answer = result.ravel()[:: result.size // 1000 + 1].tolist()
    print(json.dumps({"first": first, "seconds": statistics.median(times), "answer": answer}))


def parameters(d: Inputs) -> Inputs:
    return {key: value for key, value in d.items() if key not in ("file", "x", "y", "steps")}

"""The workloads, and how each side is timed on one. What they compute is in workloads.tsl."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from processes import HERE, PEERS, python_with, run
from timings import Timing, time_process, time_work


@dataclass(frozen=True)
class Workload:
    about: str
    peers: tuple[str, ...]
    tolerance: float  # of the answer, as a share of its largest element
    repeat: int

    def tolerance_at(self, scale: float) -> float:
        """An answer that is random agrees less closely with fewer draws."""
        return self.tolerance / math.sqrt(min(scale, 1))


WORKLOADS = {
    "startup": Workload("a whole process that adds three numbers", ("lua",), 0, 200),
    "csv": Workload("column means of a CSV of a million rows of 10", ("polars",), 1e-9, 5),
    "calls": Workload("5.4 million recursive calls", ("lua",), 0, 5),
    "tiny_eager": Workload("4,000 steps of a tiny network, without jit", ("torch",), 1e-2, 3),
    "tiny": Workload("the same under jit", ("torch", "jax"), 1e-2, 3),
    "mlp": Workload("400 Adam steps of a 784-256-10 network, in batches of 128", ("torch", "jax"), 1e-2, 3),
    "cnn": Workload("80 Adam steps of two convolutions, in batches of 128", ("torch", "jax"), 1e-2, 3),
    "matmul": Workload("the product of two f32 matrices of 2000 by 2000", ("torch", "jax"), 1e-4, 9),
    "formula": Workload("ten element-wise operations on 12 million f32", ("torch.compile", "jax"), 1e-5, 15),
    "distance": Workload("the squared distance of two such vectors", ("torch.compile", "jax"), 1e-3, 25),
    "log_softmax": Workload("log-softmax of 2048 rows of 2000", ("torch", "torch.compile", "jax"), 1e-5, 25),
    "xent_grad": Workload("the gradient of their cross-entropy", ("torch", "jax"), 1e-4, 25),
    "bags": Workload("4,000 embedding bags from 500,000 rows of 64", ("torch",), 1e-5, 25),
    "choices": Workload("200,000 one-hot samples of 50 classes", ("torch", "jax"), 2e-2, 5),
    "histogram": Workload("a scan that keeps a histogram over 50,000 elements", ("tf.data",), 0, 3),
}

# Each peer in Python has a module that it needs, and a script with its first arguments.
PYTHON_PEERS = {
    "polars": ("polars", "polars_peer.py"),
    "torch": ("torch", "torch_peer.py"),
    "torch.compile": ("torch", "torch_peer.py", "--compile"),
    "jax": ("jax", "jax_peer.py"),
    "tf.data": ("tensorflow", "tensorflow_peer.py"),
}


def make_input(tsl: str, name: str, scale: float, folder: Path) -> Path:
    if name in ("startup", "calls"):
        return folder / "nothing"
    file = folder / ("input.csv" if name == "csv" else "input.npz")
    run([tsl, HERE / "inputs.tsl", f"--workload={name}", f"--scale={scale}", f"--file={file}"])
    return file


def time_tsl(tsl: str, name: str, file: Path) -> Timing:
    repeat = WORKLOADS[name].repeat
    if name == "startup":
        return time_process([tsl, "-e", "sum([1, 2, 3])"], repeat)
    options = [f"--workload={name}", f"--file={file}", f"--repeat={repeat}"]
    return time_work([tsl, "-o", "json", HERE / "workloads.tsl", *options])


def time_peer(peer: str, pythons: Sequence[str], name: str, file: Path) -> Timing | None:
    """Gives None if the peer is not installed."""
    repeat = WORKLOADS[name].repeat
    if peer == "lua":
        lua = shutil.which("lua5.4")
        if lua and name == "startup":
            return time_process([lua, "-e", "print(1 + 2 + 3)"], repeat)
        return time_work([lua, PEERS / "calls.lua", str(repeat)]) if lua else None
    module, script, *flags = PYTHON_PEERS[peer]
    python = python_with(pythons, "numpy", module)
    return time_work([python, PEERS / script, *flags, name, file, str(repeat)]) if python else None

"""Whole programs, each plain and under `jit`, with the time of the first call. What they compute is in programs/."""

from collections.abc import Sequence
from pathlib import Path

from processes import HERE, PEERS, Command, python_with, run
from timings import Timing, median_timing, time_work
from workloads import Workload

PROGRAMS = {
    "knapsack": Workload("dynamic programming on single numbers, 1,000 items by 4,000 capacities", ("Numba",), 0, 9),
    "heapsort": Workload("100,000 numbers, with `while`, `and` and `return`", ("Numba",), 0, 9),
    "ising": Workload("a million Metropolis steps, with draws in the loop", ("Numba",), 3e-2, 5),
    "collatz": Workload("`vmap` of a `while`, over 100,000 numbers", ("Numba", "JAX"), 0, 5),
    "epidemic": Workload("the gradient through 30,000 steps of an ODE solver", ("JAX",), 1e-9, 9),
    "adaptive": Workload("a least-squares filter with a 6 by 6 matrix, over 50,000 samples", ("Numba", "JAX"), 1e-6, 9),
    "reaction": Workload("100 steps of two stencils on 512 by 512", ("Numba", "JAX"), 1e-4, 5),
    "molecules": Workload("ten steps of the pairwise forces of 1,000 atoms", ("Numba", "JAX"), 1e-3, 5),
    "group_norm": Workload("the gradient of a written-out normalisation", ("JAX", "PyTorch", "torch.compile"), 1e-4, 9),
    "gru": Workload("the gradient of a recurrent network over 200 steps", ("JAX", "PyTorch"), 1e-4, 5),
}

# Each peer has a module that it needs, and a script with its first arguments.
PROGRAM_PEERS = {
    "Numba": ("numba", "numba_programs.py"),
    "JAX": ("jax", "jax_programs.py"),
    "PyTorch": ("torch", "torch_programs.py"),
    "torch.compile": ("torch", "torch_programs.py", "--compile"),
}

# The rows are in Markdown, as docs/performance.md has them.
HEADING = """\
| Program | What it is | Plain | `jit` | Fastest peer | Ratios | First call: plain, `jit`, that peer |
|---|---|--:|--:|---|--:|--:|"""


def make_input(tsl: str, name: str, scale: float, folder: Path) -> Path:
    file = folder / "input.npz"
    run([tsl, HERE / "whole_programs.tsl", f"--program={name}", f"--scale={scale}", f"--file={file}"])
    return file


def tsl_commands(tsl: str, name: str, file: Path) -> dict[str, Command]:
    options = [f"--program={name}", f"--file={file}", f"--repeat={PROGRAMS[name].repeat}"]
    plain: Command = [tsl, "-o", "json", HERE / "whole_programs.tsl", *options]
    return {"plain": plain, "jit": [*plain, "--jit"]}


def peer_commands(pythons: Sequence[str], name: str, file: Path) -> dict[str, Command]:
    """Of the peers that are installed."""
    commands: dict[str, Command] = {}
    for peer in PROGRAMS[name].peers:
        module, script, *flags = PROGRAM_PEERS[peer]
        if python := python_with(pythons, "numpy", module):
            commands[peer] = [python, PEERS / script, *flags, name, file, str(PROGRAMS[name].repeat)]
    return commands


def time_in_turns(commands: dict[str, Command], runs: int) -> dict[str, Timing]:
    rounds = [{side: time_work(command) for side, command in commands.items()} for _ in range(runs)]
    return {side: median_timing([timings[side] for timings in rounds]) for side in commands}


def milliseconds(*seconds: float) -> str:
    return " / ".join(f"{each * 1000:,.0f}" if each >= 0.1 else f"{each * 1000:.3g}" for each in seconds) + " ms"


def cells(plain: Timing, jit: Timing, peers: dict[str, Timing]) -> list[str]:
    ours = [milliseconds(plain.seconds), milliseconds(jit.seconds)]
    if not peers:
        return [*ours, "-", "-", milliseconds(plain.first_seconds, jit.first_seconds)]
    peer, fastest = min(peers.items(), key=lambda item: item[1].seconds)
    ratios = f"{plain.seconds / fastest.seconds:.2f} / {jit.seconds / fastest.seconds:.2f}"
    first_calls = milliseconds(plain.first_seconds, jit.first_seconds, fastest.first_seconds)
    return [*ours, f"{peer}, {milliseconds(fastest.seconds)}", ratios, first_calls]


def compare(tsl: str, pythons: Sequence[str], name: str, scale: float, runs: int, folder: Path) -> bool:
    """Prints a program's row, and says whether every side's answer agrees with that of the plain run."""
    program = PROGRAMS[name]
    file = make_input(tsl, name, scale, folder)
    peers = peer_commands(pythons, name, file)
    timings = time_in_turns(tsl_commands(tsl, name, file) | peers, runs)
    plain = timings.pop("plain")
    row = cells(plain, timings["jit"], {peer: timings[peer] for peer in peers})
    differing = [side for side, timing in timings.items() if not plain.agrees_with(timing, program.tolerance_at(scale))]
    notes = [f"THE ANSWER OF {side} DIFFERS" for side in differing]
    print("|", " | ".join([f"`{name}`", program.about, *row, *notes]), "|", flush=True)
    return not differing

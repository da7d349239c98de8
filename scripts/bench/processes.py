"""Runs tsl and its peers, all in the same environment."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PEERS = HERE / "peers"

Command = Sequence[str | Path]

# These force OpenBLAS to use other kernels than the processor's best.
FORCING = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in FORCING}
ENVIRONMENT["PYTHONDONTWRITEBYTECODE"] = "1"


class BenchError(Exception):
    """A side could not give its answer."""


@dataclass(frozen=True)
class Finished:
    output: bytes
    seconds: float
    peak_bytes: int

    def json(self) -> Any:
        """The last line of the output, since some libraries print others before it."""
        return json.loads(self.output.splitlines()[-1])


def run(command: Command) -> Finished:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        try:
            process = subprocess.Popen(command, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        except OSError as error:
            raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error
        # Only wait4 tells the peak memory of one child.
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            last_lines = errors.read().decode(errors="replace").splitlines()[-8:]
            raise BenchError("\n".join([f"{command[0]} ended with status {process.returncode}", *last_lines]))
        return Finished(output.read(), seconds, usage.ru_maxrss * 1024)


def python_with(pythons: Sequence[str], *modules: str) -> str | None:
    """The first of the Pythons in which all the modules are installed."""
    probe = "import importlib.util, sys; print(int(all(map(importlib.util.find_spec, sys.argv[1:]))))"
    return next((python for python in pythons if run([python, "-c", probe, *modules]).json()), None)

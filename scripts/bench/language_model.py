"""Compares scripts/examples/gpt2.tsl with the transformers package: their tokens, logits and speed."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from processes import HERE, PEERS, python_with, run

TOKENS = 50
LOGIT_TOLERANCE = 1e-3
PROMPTS = (
    "The meaning of life is",
    "In 1969, after 4 days in space, they'd finally",
    "def fibonacci(n):\n    if n <= 1:\n",
    "Zoë's café in São Paulo — 東京 🙂 — serves",
    "A tensor is an array with any number of axes.  Scientists, who couldn't agree on its name, decided",
)


def tokens_a_second(runs: Sequence[Sequence[float]]) -> float:
    """The median rate after the first token, from the times at which each run's tokens came."""
    rates = [(len(times) - 1) / (times[-1] - times[0]) for times in runs if len(times) > 1]
    return statistics.median(rates) if rates else float("nan")


def judge(number: int, result: dict[str, Any]) -> bool:
    """Prints how far the sides are apart on one prompt, and says whether they agree."""
    if not result["same_tokens"]:
        print(f"{number:<8}DIFFER")
        return False
    apart, ours, theirs = result["differences"], result["our_error"], result["their_error"]
    normalised = result["log_probability_difference"]
    figures = f"{statistics.median(apart):>14.1e}{max(apart):>10.1e}{ours:>16.1e}{theirs:>14.1e}{normalised:>20.1e}"
    print(f"{number:<8}{'same':<8}{figures}")
    # At some steps the model magnifies rounding, so that transformers in f32 is itself further than the tolerance from
    # transformers in f64. Then tsl has to be the nearer of the two. That error shifts all of a step's logits alike, so
    # it does not excuse a difference in the probabilities.
    return bool(normalised <= LOGIT_TOLERANCE and (max(apart) <= LOGIT_TOLERANCE or ours <= theirs))


def compare(tsl: str, pythons: Sequence[str], model: Path, folder: Path) -> bool:
    """Prints the figures, and says whether the answers agree."""
    traces = [folder / f"trace{i}.npz" for i in range(len(PROMPTS))]
    script = [tsl, str(HERE.parent / "examples" / "gpt2.tsl"), f"--model={model}", f"--tokens={TOKENS}", "--top=1"]
    jobs = list(zip(PROMPTS, traces, strict=True))
    peak = max(run([*script, f"--prompt={prompt}", f"--trace={trace}"]).peak_bytes for prompt, trace in jobs)
    times = [run([tsl, "-o", "json", "-e", "input.seconds", trace]).json() for trace in traces]
    rate, first = tokens_a_second(times), statistics.median(seconds[0] for seconds in times)
    size = (model / "model.safetensors").stat().st_size
    print(f"gpt2: {rate:.1f} tokens a second, the first after {first:.2f} s")
    print(f"gpt2: peak memory {peak / 1e6:.0f} MB, {peak / size:.2f} times the weights' file")

    python = python_with(pythons, "torch", "transformers")
    if not python:
        print("gpt2: transformers is not installed")
        return True
    pairs = [str(word) for job in jobs for word in job]
    theirs = run([python, PEERS / "transformers_peer.py", model, str(TOKENS), *pairs]).json()
    their_rate = tokens_a_second([result["seconds"] for result in theirs])
    print(f"gpt2: transformers makes {their_rate:.1f} tokens a second, and tsl {rate / their_rate:.2f} times as many")
    titles = f"{'logits: median':>14}{'largest':>10}{'from f64: tsl':>16}{'transformers':>14}{'log-probabilities':>20}"
    print(f"{'prompt':<8}{'tokens':<8}{titles}")
    verdicts = [judge(number, result) for number, result in enumerate(theirs, 1)]
    return all(verdicts)

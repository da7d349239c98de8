"""Continues prompts greedily with transformers, and compares with the traces that gpt2.tsl saved.

usage: transformers_peer.py MODEL TOKENS (PROMPT TRACE)...
"""

import json
import sys
import time
from typing import Any

import numpy as np
import torch
import transformers


class Stopwatch:
    """A streamer that notes when the prompt comes, and then each token."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def put(self, _tokens: Any) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        pass


def generate(model: Any, prompt_ids: list[int], tokens: int) -> tuple[Any, list[float]]:
    stopwatch, ids = Stopwatch(), torch.tensor([prompt_ids])
    made = model.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        max_new_tokens=tokens,
        do_sample=False,
        streamer=stopwatch,
        output_logits=True,
        return_dict_in_generate=True,
    )
    return made, stopwatch.times[1:]


def differences(a: Any, b: Any) -> Any:
    """The largest difference between two logits, at each step."""
    return np.abs(a - b).max(axis=1).tolist()


def log_probabilities(logits: Any) -> Any:
    return torch.from_numpy(logits).double().log_softmax(dim=1).numpy()


def compare(made: Any, trace: Any, precise_model: Any) -> dict[str, Any]:
    if made.sequences[0].tolist() != [*trace["prompt"], *trace["token"]]:
        return {"same_tokens": False}
    ours, theirs = trace["logits"], torch.cat(made.logits).numpy()
    with torch.no_grad():
        precise = precise_model(made.sequences[:, :-1]).logits[0, -len(ours) :].numpy()
    return {
        "same_tokens": True,
        "differences": differences(ours, theirs),
        "log_probability_difference": max(differences(log_probabilities(ours), log_probabilities(theirs))),
        "our_error": max(differences(ours, precise)),
        "their_error": max(differences(theirs, precise)),
    }


def main() -> None:
    folder, tokens, *pairs = sys.argv[1:]
    tokenizer = transformers.GPT2Tokenizer.from_pretrained(folder)
    model = transformers.GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32)
    runs = [generate(model, tokenizer.encode(prompt), int(tokens)) for prompt in pairs[::2]]
    precise_model = model.double()
    results = [
        {"seconds": seconds} | compare(made, np.load(file), precise_model)
        for (made, seconds), file in zip(runs, pairs[1::2], strict=True)
    ]
    print(json.dumps(results))


if __name__ == "__main__":
    main()

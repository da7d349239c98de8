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


def compare(model: Any, prompt_ids: list[int], tokens: int, trace: Any) -> dict[str, Any]:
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
    same = made.sequences[0].tolist() == [*trace["prompt"], *trace["token"]]
    error = float(np.abs(torch.cat(made.logits).numpy() - trace["logits"]).max()) if same else None
    return {"seconds": stopwatch.times[1:], "same_tokens": same, "logit_error": error}


def main() -> None:
    folder, tokens, *pairs = sys.argv[1:]
    tokenizer = transformers.GPT2Tokenizer.from_pretrained(folder)
    model = transformers.GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32)
    jobs = zip(pairs[::2], pairs[1::2], strict=True)
    print(json.dumps([compare(model, tokenizer.encode(prompt), int(tokens), np.load(file)) for prompt, file in jobs]))


if __name__ == "__main__":
    main()

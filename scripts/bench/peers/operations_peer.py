"""PyTorch's and NumPy's side of single operations. It is run as `python operations_peer.py REQUESTS REPEAT`.

REQUESTS is a JSON list. Each names a file of inputs, and has a formula for each peer, which may be empty.
"""

import json
import sys
from typing import Any

import numpy as np
import torch
from peer import sample_of, timed
from safetensors.torch import load_file


def time_formula(formula: str, names: dict[str, Any], repeat: int) -> dict[str, Any]:
    work = eval(f"lambda: {formula}", {"np": np, "torch": torch, "F": torch.nn.functional} | names)
    times, value = timed(work, repeat)
    return times | {"answer": sample_of(torch.as_tensor(value).abs().double().numpy())}


def answer(request: dict[str, str], repeat: int) -> dict[str, Any]:
    tensors = {name: tensor.clone() for name, tensor in load_file(request["file"]).items()}
    sides = {"PyTorch": time_formula(request["PyTorch"], tensors, repeat)}
    if request["NumPy"]:
        sides["NumPy"] = time_formula(request["NumPy"], {name: x.numpy() for name, x in tensors.items()}, repeat)
    return sides


if __name__ == "__main__":
    print(json.dumps([answer(request, int(sys.argv[2])) for request in json.loads(sys.argv[1])]))

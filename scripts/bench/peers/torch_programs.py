"""PyTorch's side of the whole programs. With `--compile` first, the loss goes through torch.compile."""

import sys
from collections.abc import Callable
from typing import Any

import torch
from peer import Inputs, Work, Workload, serve


def gated_norm(d: Inputs) -> Any:
    x = d["x"]
    grouped = x.reshape(len(x), 8, -1)
    centred = grouped - grouped.mean(-1, keepdim=True)
    variance = (centred**2).mean(-1, keepdim=True)
    y = (centred / torch.sqrt(variance + 1e-5)).reshape(x.shape) * d["gain"] + d["bias"]
    return (y * torch.sigmoid(y)).sum()


def prediction_loss(d: Inputs) -> Any:
    x = d["x"]
    h, total = torch.zeros(x.shape[1], len(d["recurrent"])), torch.zeros(())
    for t in range(len(x) - 1):
        x_reset, x_update, x_new = (x[t] @ d["entry"]).chunk(3, dim=1)
        h_reset, h_update, h_new = (h @ d["recurrent"]).chunk(3, dim=1)
        reset = torch.sigmoid(x_reset + h_reset)
        update = torch.sigmoid(x_update + h_update)
        h = update * h + (1 - update) * torch.tanh(x_new + reset * h_new)
        total = total + ((h @ d["readout"] - x[t + 1]) ** 2).mean()
    return total


def gradient(loss: Callable[[Inputs], Any], *keys: str) -> Workload:
    """The gradient by the inputs of these names. Several are joined into one vector."""

    def prepare(d: Inputs) -> Work:
        variables = [d[key].requires_grad_() for key in keys]

        def work() -> Any:
            slopes = torch.autograd.grad(loss(d), variables)
            return slopes[0] if len(slopes) == 1 else torch.cat([slope.flatten() for slope in slopes])

        return work

    return prepare


def main() -> None:
    compiled = sys.argv[1] == "--compile"
    if compiled:
        del sys.argv[1]
    programs = {
        "group_norm": gradient(torch.compile(gated_norm) if compiled else gated_norm, "x"),
        "gru": gradient(prediction_loss, "entry", "recurrent", "readout"),
    }
    serve(programs, torch.tensor)


if __name__ == "__main__":
    main()

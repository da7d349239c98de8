"""PyTorch's side of the workloads. With `--compile` first, the work goes through torch.compile."""

import sys
from collections.abc import Callable
from typing import Any

import torch
from peer import Inputs, Work, Workload, parameters, serve
from torch.nn import functional


def trainable(d: Inputs) -> Inputs:
    return {key: value.clone().requires_grad_() for key, value in parameters(d).items()}


def regression_loss(p: Inputs, x: Any, y: Any) -> Any:
    hidden = torch.tanh(torch.tanh(x @ p["w1"] + p["b1"]) @ p["w2"] + p["b2"])
    return functional.mse_loss(hidden @ p["w3"] + p["b3"], y)


def regress(d: Inputs) -> Any:
    p = trainable(d)
    weights = list(p.values())
    for _ in range(int(d["steps"])):
        slopes = torch.autograd.grad(regression_loss(p, d["x"], d["y"]), weights)
        with torch.no_grad():
            for weight, slope in zip(weights, slopes, strict=True):
                weight.sub_(slope, alpha=0.02)
    return regression_loss(p, d["x"], d["y"]).detach()


def classify(d: Inputs, model: Callable[[Inputs, Any], Any]) -> Any:
    p = trainable(d)
    optimizer = torch.optim.Adam(p.values(), fused=True)
    losses = []
    for x, y in zip(d["x"], d["y"], strict=True):
        optimizer.zero_grad()
        loss = functional.cross_entropy(model(p, x), y)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses).mean()


def perceptron(p: Inputs, x: Any) -> Any:
    return torch.addmm(p["b2"], torch.addmm(p["b1"], x.flatten(1), p["w1"]).relu(), p["w2"])


def convolutional(p: Inputs, x: Any) -> Any:
    for kernel in (p["k1"], p["k2"]):
        x = functional.max_pool2d(functional.conv2d(x, kernel, padding=1).relu(), 2)
    return x.flatten(1) @ p["w"]


def formula(d: Inputs) -> Any:
    x, y = d["x"], d["y"]
    return x * torch.tanh(0.5 * y) + torch.exp(-0.5 * x * x) * (1 + 0.1 * y)


def xent_grad(d: Inputs) -> Any:
    logits = d["logits"].detach().requires_grad_()
    return torch.autograd.grad(functional.cross_entropy(logits, d["labels"]), logits)[0]


def bags(d: Inputs) -> Any:
    return functional.embedding_bag(d["ids"], d["table"], d["offsets"], mode="sum")


FUNCTIONS: dict[str, Callable[[Inputs], Any]] = {
    "tiny_eager": regress,
    "tiny": regress,
    "mlp": lambda d: classify(d, perceptron),
    "cnn": lambda d: classify(d, convolutional),
    "matmul": lambda d: d["a"] @ d["b"],
    "formula": formula,
    "distance": lambda d: ((d["x"] - d["y"]) ** 2).sum(),
    "log_softmax": lambda d: torch.log_softmax(d["logits"], -1),
    "xent_grad": xent_grad,
    "bags": bags,
    "choices": lambda d: torch.distributions.OneHotCategorical(logits=d["logits"]).sample(),
}


def workload(function: Callable[[Inputs], Any], compiled: bool) -> Workload:
    def prepare(d: Inputs) -> Work:
        chosen = torch.compile(function) if compiled else function
        return lambda: chosen(d)

    return prepare


def main() -> None:
    compiled = sys.argv[1] == "--compile"
    if compiled:
        del sys.argv[1]
    serve({name: workload(function, compiled) for name, function in FUNCTIONS.items()}, torch.tensor)


if __name__ == "__main__":
    main()

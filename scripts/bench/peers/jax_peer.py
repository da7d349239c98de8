"""JAX's side of the workloads, all under `jit`. As in tsl, a training step is compiled and the loop around it is not."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from peer import Inputs, Work, Workload, parameters, serve


def regression_loss(p: Inputs, x: Any, y: Any) -> Any:
    hidden = jnp.tanh(jnp.tanh(x @ p["w1"] + p["b1"]) @ p["w2"] + p["b2"])
    return jnp.mean((hidden @ p["w3"] + p["b3"] - y) ** 2)


def descend(p: Inputs, x: Any, y: Any) -> Any:
    return jax.tree.map(lambda w, slope: w - 0.02 * slope, p, jax.grad(regression_loss)(p, x, y))


def regress(d: Inputs) -> Work:
    step, loss = jax.jit(descend), jax.jit(regression_loss)

    def work() -> Any:
        p = parameters(d)
        for _ in range(int(d["steps"])):
            p = step(p, d["x"], d["y"])
        return loss(p, d["x"], d["y"]).block_until_ready()

    return work


def cross_entropy(logits: Any, labels: Any) -> Any:
    return -jnp.mean(jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], axis=1))


def adam(state: Any, gradient: Any) -> Any:
    p, m, v, t = state
    m = jax.tree.map(lambda old, g: 0.9 * old + 0.1 * g, m, gradient)
    v = jax.tree.map(lambda old, g: 0.999 * old + 0.001 * g * g, v, gradient)
    p = jax.tree.map(lambda w, a, b: w - 1e-3 * a / (1 - 0.9**t) / (jnp.sqrt(b / (1 - 0.999**t)) + 1e-8), p, m, v)
    return p, m, v, t + 1


def classify(d: Inputs, model: Callable[[Inputs, Any], Any]) -> Work:
    def update(state: Any, x: Any, y: Any) -> Any:
        loss, gradient = jax.value_and_grad(lambda p: cross_entropy(model(p, x), y))(state[0])
        return adam(state, gradient), loss

    step = jax.jit(update, donate_argnums=0)
    batches = list(zip(d["x"], d["y"], strict=True))

    def work() -> Any:
        p, m, v = (jax.tree.map(start, parameters(d)) for start in (jnp.copy, jnp.zeros_like, jnp.zeros_like))
        state, losses = (p, m, v, jnp.float32(1)), []
        for x, y in batches:
            state, loss = step(state, x, y)
            losses.append(loss)
        return sum(map(float, losses)) / len(losses)

    return work


def perceptron(p: Inputs, x: Any) -> Any:
    return jax.nn.relu(x.reshape(len(x), -1) @ p["w1"] + p["b1"]) @ p["w2"] + p["b2"]


def convolutional(p: Inputs, x: Any) -> Any:
    window = (1, 1, 2, 2)
    for kernel in (p["k1"], p["k2"]):
        x = jax.nn.relu(jax.lax.conv(x, kernel, (1, 1), "SAME"))
        x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, window, "VALID")
    return x.reshape(len(x), -1) @ p["w"]


def formula(x: Any, y: Any) -> Any:
    return x * jnp.tanh(0.5 * y) + jnp.exp(-0.5 * x * x) * (1 + 0.1 * y)


def choices(logits: Any) -> Any:
    return jax.nn.one_hot(jax.random.categorical(jax.random.key(1), logits), logits.shape[-1])


def compiled(function: Callable[..., Any], *keys: str) -> Workload:
    fast = jax.jit(function)
    return lambda d: lambda: fast(*(d[key] for key in keys)).block_until_ready()


WORKLOADS: dict[str, Workload] = {
    "tiny": regress,
    "mlp": lambda d: classify(d, perceptron),
    "cnn": lambda d: classify(d, convolutional),
    "matmul": compiled(jnp.matmul, "a", "b"),
    "formula": compiled(formula, "x", "y"),
    "distance": compiled(lambda x, y: jnp.sum((x - y) ** 2), "x", "y"),
    "log_softmax": compiled(jax.nn.log_softmax, "logits"),
    "xent_grad": compiled(jax.grad(cross_entropy), "logits", "labels"),
    "choices": compiled(choices, "logits"),
}

if __name__ == "__main__":
    serve(WORKLOADS, jnp.asarray)

"""JAX's side of the whole programs. Each is one `jit`, with its loops written by `lax`."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax_peer import compiled
from peer import Inputs, serve


def steps_to_one(start: Any) -> Any:
    def advance(state: Any) -> Any:
        n, steps = state
        return jnp.where(n % 2 == 0, n // 2, 3 * n + 1), steps + 1

    return lax.while_loop(lambda state: state[0] != 1, advance, (start, 0))[1]


def misfit(rates: Any, observed: Any) -> Any:
    steps_a_day = 100
    dt = 1 / steps_a_day
    contact, onset, recovery = rates

    def slope(state: Any) -> Any:
        s, e, i = state
        return jnp.stack([-contact * s * i, contact * s * i - onset * e, onset * e - recovery * i])

    def step(_: Any, state: Any) -> Any:
        return state + dt * slope(state + dt / 2 * slope(state))

    def day(state: Any, infectious: Any) -> Any:
        state = lax.fori_loop(0, steps_a_day, step, state)
        return state, (state[2] - infectious) ** 2

    return jnp.sum(lax.scan(day, jnp.array([0.99, 0.01, 0]), observed)[1])


def adaptive(xs: Any, ys: Any) -> Any:
    taps, memory = 6, 0.999

    def update(t: Any, state: Any) -> Any:
        weights, covariance = state
        direction = covariance @ xs[t]
        spread = memory + xs[t] @ direction
        weights += direction * (ys[t] - xs[t] @ weights) / spread
        return weights, (covariance - jnp.outer(direction, direction) / spread) / memory

    return lax.fori_loop(0, len(xs), update, (jnp.zeros(taps), 100 * jnp.eye(taps)))[0]


def laplacian(x: Any) -> Any:
    return jnp.roll(x, 1, 0) + jnp.roll(x, -1, 0) + jnp.roll(x, 1, 1) + jnp.roll(x, -1, 1) - 4 * x


def reaction(first_u: Any, first_v: Any) -> Any:
    feed, decay = 0.04, 0.1

    def step(_: Any, state: Any) -> Any:
        u, v = state
        reacted = u * v * v
        return u + 0.16 * laplacian(u) - reacted + feed * (1 - u), v + 0.08 * laplacian(v) + reacted - decay * v

    return lax.fori_loop(0, 100, step, (first_u, first_v))[1]


def forces(positions: Any) -> Any:
    box, cutoff = 11, 2.5
    apart = positions[:, None] - positions[None]
    apart -= box * jnp.round(apart / box)
    squared = jnp.sum(apart**2, axis=-1)
    inverse = jnp.where((squared > 0) & (squared < cutoff**2), 1 / squared, 0)
    strength = 24 * inverse**4 * (2 * inverse**3 - 1)
    return jnp.sum(strength[..., None] * apart, axis=1)


def molecules(first_positions: Any, first_velocities: Any) -> Any:
    dt = 0.005

    def step(_: Any, state: Any) -> Any:
        positions, velocities = state
        velocities += dt * forces(positions)
        return positions + dt * velocities, velocities

    return lax.fori_loop(0, 10, step, (first_positions, first_velocities))[1]


def gated_norm(x: Any, gain: Any, bias: Any) -> Any:
    grouped = x.reshape(len(x), 8, -1)
    centred = grouped - grouped.mean(axis=-1, keepdims=True)
    variance = (centred**2).mean(axis=-1, keepdims=True)
    y = (centred / jnp.sqrt(variance + 1e-5)).reshape(x.shape) * gain + bias
    return jnp.sum(y * jax.nn.sigmoid(y))


def prediction_loss(p: Inputs, x: Any) -> Any:
    def step(h: Any, pair: Any) -> Any:
        now, following = pair
        x_reset, x_update, x_new = jnp.split(now @ p["entry"], 3, axis=1)
        h_reset, h_update, h_new = jnp.split(h @ p["recurrent"], 3, axis=1)
        reset = jax.nn.sigmoid(x_reset + h_reset)
        update = jax.nn.sigmoid(x_update + h_update)
        h = update * h + (1 - update) * jnp.tanh(x_new + reset * h_new)
        return h, jnp.mean((h @ p["readout"] - following) ** 2)

    start = jnp.zeros((x.shape[1], len(p["recurrent"])), x.dtype)
    return jnp.sum(lax.scan(step, start, (x[:-1], x[1:]))[1])


def gru(x: Any, entry: Any, recurrent: Any, readout: Any) -> Any:
    weights = {"entry": entry, "recurrent": recurrent, "readout": readout}
    slopes = jax.grad(prediction_loss)(weights, x)
    return jnp.concatenate([slopes[key].ravel() for key in weights])


PROGRAMS = {
    "collatz": compiled(jax.vmap(steps_to_one), "starts"),
    "epidemic": compiled(jax.grad(misfit), "rates", "observed"),
    "adaptive": compiled(adaptive, "xs", "ys"),
    "reaction": compiled(reaction, "u", "v"),
    "molecules": compiled(molecules, "positions", "velocities"),
    "group_norm": compiled(jax.grad(gated_norm), "x", "gain", "bias"),
    "gru": compiled(gru, "x", "entry", "recurrent", "readout"),
}

if __name__ == "__main__":
    # Without this, JAX would narrow the inputs that have 64 bits.
    jax.config.update("jax_enable_x64", True)
    serve(PROGRAMS, jnp.asarray)

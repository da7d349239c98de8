"""Numba's side of the whole programs, as loops over single numbers. Those with independent rounds run in parallel."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, prange
from peer import Workload, serve

f32 = np.float32


@njit
def knapsack(sizes: Any, values: Any) -> Any:
    capacity = 4000
    best = np.zeros(capacity + 1, np.int64)
    for item in range(len(sizes)):
        for room in range(capacity, sizes[item] - 1, -1):
            best[room] = max(best[room], best[room - sizes[item]] + values[item])
    return best


@njit
def sift(xs: Any, root: int, stop: int) -> None:
    while 2 * root + 1 < stop:
        child = 2 * root + 1
        if child + 1 < stop and xs[child] < xs[child + 1]:
            child += 1
        if xs[root] >= xs[child]:
            return
        xs[root], xs[child] = xs[child], xs[root]
        root = child


@njit
def heapsort(unsorted: Any) -> Any:
    xs = unsorted.copy()
    for root in range(len(xs) // 2 - 1, -1, -1):
        sift(xs, root, len(xs))
    for stop in range(len(xs) - 1, 0, -1):
        xs[0], xs[stop] = xs[stop], xs[0]
        sift(xs, 0, stop)
    return xs


@njit
def ising(start: Any, count: Any) -> float:
    side, temperature = 64, 3.0
    spins, flips, accepted = start.copy(), int(count.item()), 0
    for _ in range(flips):
        i, j = np.random.randint(0, side), np.random.randint(0, side)
        field = spins[i - 1, j] + spins[(i + 1) % side, j] + spins[i, j - 1] + spins[i, (j + 1) % side]
        cost = 2 * spins[i, j] * field
        if cost <= 0 or np.random.random() < np.exp(-cost / temperature):
            spins[i, j] *= -1
            accepted += 1
    return accepted / flips


@njit(parallel=True)
def collatz(starts: Any) -> Any:
    lengths = np.empty_like(starts)
    for i in prange(len(starts)):
        n, steps = starts[i], 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        lengths[i] = steps
    return lengths


@njit
def adaptive(xs: Any, ys: Any) -> Any:
    taps, memory = 6, 0.999
    weights, covariance = np.zeros(taps), 100 * np.eye(taps)
    direction = np.empty(taps)
    for t in range(len(xs)):
        spread, error = memory, ys[t]
        for i in range(taps):
            direction[i] = 0
            for j in range(taps):
                direction[i] += covariance[i, j] * xs[t, j]
            spread += xs[t, i] * direction[i]
            error -= xs[t, i] * weights[i]
        for i in range(taps):
            weights[i] += direction[i] * error / spread
            for j in range(taps):
                covariance[i, j] = (covariance[i, j] - direction[i] * direction[j] / spread) / memory
    return weights


@njit
def laplacian(x: Any, i: int) -> Any:
    """Of one row. Its ends are done apart, so that the loop has no branch."""
    above, row, below = x[i - 1], x[i], x[(i + 1) % len(x)]
    result = np.empty_like(row)
    for j in range(len(row) - 2):
        result[j + 1] = above[j + 1] + below[j + 1] + row[j] + row[j + 2] - f32(4) * row[j + 1]
    for j in (0, -1):
        result[j] = above[j] + below[j] + row[j - 1] + row[j + 1] - f32(4) * row[j]
    return result


@njit(parallel=True)
def reaction(first_u: Any, first_v: Any) -> Any:
    feed, decay = f32(0.04), f32(0.1)
    u, v = first_u.copy(), first_v.copy()
    next_u, next_v = np.empty_like(u), np.empty_like(v)
    for _ in range(100):
        for i in prange(u.shape[0]):
            spread_u, spread_v = laplacian(u, np.int64(i)), laplacian(v, np.int64(i))
            for j in range(u.shape[1]):
                reacted = u[i, j] * v[i, j] * v[i, j]
                next_u[i, j] = u[i, j] + f32(0.16) * spread_u[j] - reacted + feed * (f32(1) - u[i, j])
                next_v[i, j] = v[i, j] + f32(0.08) * spread_v[j] + reacted - decay * v[i, j]
        u, v, next_u, next_v = next_u, next_v, u, v
    return v


@njit(inline="always")
def nearest_image(apart: Any) -> Any:
    box = f32(11)
    return apart - box * np.rint(apart / box)


@njit(parallel=True, fastmath=True)
def forces(positions: Any) -> Any:
    result = np.empty_like(positions)
    for i in prange(len(positions)):
        fx = fy = fz = f32(0)
        for j in range(len(positions)):
            dx = nearest_image(positions[i, 0] - positions[j, 0])
            dy = nearest_image(positions[i, 1] - positions[j, 1])
            dz = nearest_image(positions[i, 2] - positions[j, 2])
            squared = dx * dx + dy * dy + dz * dz
            if 0 < squared < 2.5**2:
                inverse = f32(1) / squared
                strength = f32(24) * inverse**4 * (f32(2) * inverse**3 - f32(1))
                fx += strength * dx
                fy += strength * dy
                fz += strength * dz
        result[i, 0], result[i, 1], result[i, 2] = fx, fy, fz
    return result


def molecules(positions: Any, velocities: Any) -> Any:
    dt = 0.005
    for _ in range(10):
        velocities = velocities + dt * forces(positions)
        positions = positions + dt * velocities
    return velocities


def on(function: Callable[..., Any], *keys: str) -> Workload:
    return lambda d: lambda: function(*(d[key] for key in keys))


PROGRAMS = {
    "knapsack": on(knapsack, "sizes", "values"),
    "heapsort": on(heapsort, "xs"),
    "ising": on(ising, "spins", "flips"),
    "collatz": on(collatz, "starts"),
    "adaptive": on(adaptive, "xs", "ys"),
    "reaction": on(reaction, "u", "v"),
    "molecules": on(molecules, "positions", "velocities"),
}

if __name__ == "__main__":
    serve(PROGRAMS, np.asarray)

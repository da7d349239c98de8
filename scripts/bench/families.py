"""Single operations, by family, as tsl, PyTorch and NumPy spell them."""

import math
from dataclasses import dataclass

Inputs = dict[str, str]  # the action in tsl that makes each


@dataclass(frozen=True)
class Operation:
    inputs: Inputs
    tsl: str
    torch: str
    numpy: str = ""
    flops: float = 0  # in f32, so one in f64 counts twice
    read_bytes: int | None = None  # if it is not the size of the inputs


def normal(*shape: int, dtype: str = "f32") -> str:
    return f"cast(randn({list(shape)}, f64)!, {dtype})"


def positive(*shape: int, dtype: str = "f32") -> str:
    return f"cast(0.05 + 12 * rand({list(shape)}, f64)!, {dtype})"


def ids(bound: int, *shape: int) -> str:
    return f"randint(0, {bound}, {list(shape)})!"


def same(inputs: Inputs, formula: str, flops: float = 0) -> Operation:
    return Operation(inputs, formula, formula, formula, flops)


def arithmetic(n: int) -> list[Operation]:
    rows = n // 1100 + 1
    return [
        same({"x": normal(n), "y": normal(n)}, "x * y"),
        same({"x": normal(rows, 1100), "row": normal(1100)}, "x / row"),
        same({"points": normal(n // 3 + 1, 3), "origin": normal(3)}, "points - origin"),
        same({"labels": ids(10**6, n)}, "labels % 10"),
        Operation({"halves": normal(n, dtype="bf16")}, "halves + halves", "halves + halves"),
        Operation({"x": normal(n)}, "cast(x, bf16)", "x.bfloat16()"),
    ]


def functions(n: int) -> list[Operation]:
    """A function is allowed the multiply-adds of its polynomials, and four more to reduce and restore the argument."""

    def flops(terms: int, width: int = 1) -> int:
        return 2 * width * (terms + 4) * n

    return [
        Operation({"x": normal(n)}, "exp(x)", "x.exp()", "np.exp(x)", flops(6)),
        Operation({"x": normal(n)}, "cos(x)", "x.cos()", "np.cos(x)", flops(8)),
        Operation({"x": positive(n), "y": normal(n)}, "x ** y", "x ** y", "x ** y", flops(24)),
        Operation({"x": positive(n)}, "lgamma(x)", "x.lgamma()", flops=flops(24)),
        Operation({"doubles": positive(n, dtype="f64")}, "log(doubles)", "doubles.log()", "np.log(doubles)", flops(11, 2)),
        Operation({"doubles": normal(n, dtype="f64")}, "erf(doubles)", "doubles.erf()", flops=flops(24, 2)),
    ]


def reductions(n: int) -> list[Operation]:
    matrix = {"x": normal(n // 1100 + 1, 1100)}
    points = {"points": normal(n // 3 + 1, 3)}
    return [
        Operation(matrix, "sum(x, axis=1)", "x.sum(1)", "x.sum(1)"),
        Operation(matrix, "var(x, axis=0)", "x.var(0, correction=0)", "x.var(0)"),
        Operation(matrix, "min(x, axis=0)", "x.amin(0)", "x.min(0)"),
        Operation(matrix, "argmin(x, axis=1)", "x.argmin(1)", "x.argmin(1)"),
        Operation(points, "norm(points, axis=1)", "points.norm(dim=1)", "np.linalg.norm(points, axis=1)"),
        Operation(points, "max(points, axis=1)", "points.amax(1)", "points.max(1)"),
        Operation(matrix, "softmax(x)", "x.softmax(1)", flops=24 * n),
        Operation(matrix, "rms_norm(x, eps=1e-5)", "F.rms_norm(x, [1100], eps=1e-5)"),
    ]


def copies(n: int) -> list[Operation]:
    matrix = {"x": normal(n // 1100 + 1, 1100)}
    vectors = {"x": normal(n // 2 + 1), "y": normal(n // 2 + 1)}
    return [
        Operation(matrix, "flatten(transpose(x))", "x.T.flatten()", "x.T.flatten()"),
        Operation(matrix, "roll(x, 100, 1)", "x.roll(100, 1)", "np.roll(x, 100, 1)"),
        Operation(vectors, "concat((x, y))", "torch.cat((x, y))", "np.concatenate((x, y))"),
        Operation(vectors, "stack((x, y), axis=1)", "torch.stack((x, y), 1)", "np.stack((x, y), 1)"),
    ]


def sorting(n: int) -> list[Operation]:
    """A comparison is a minimum and a maximum, each of which takes as long as a multiply-add."""
    vector = {"x": normal(n)}
    matrix = {"x": normal(n // 1100 + 1, 1100)}
    comparisons = n * math.log2(n + 1)
    return [
        Operation(vector, "sort(x)", "x.sort()[0]", "np.sort(x)", 4 * comparisons),
        Operation(matrix, "sort(x, axis=1)", "x.sort(1)[0]", "np.sort(x, 1)", 4 * n * math.log2(1100)),
        Operation(vector, "x[argsort(x)]", "x[x.argsort()]", "x[x.argsort()]", 8 * comparisons),
        Operation(vector, "quantile(x, 0.9)", "x.quantile(0.9)", "np.quantile(x, 0.9)", 8 * n),
        Operation(matrix, "top_k(x, 10)[0]", "x.topk(10)[0]"),
    ]


def scans(n: int) -> list[Operation]:
    vector = {"x": positive(n)}
    return [
        Operation(vector, "cumsum(x)", "x.cumsum(0)", "x.cumsum()"),
        Operation({"x": positive(n // 1100 + 1, 1100)}, "cumsum(x, axis=0)", "x.cumsum(0)", "x.cumsum(0)"),
        Operation({"ids": ids(1000, n)}, "bincount(ids)", "ids.bincount()", "np.bincount(ids)"),
        Operation(vector, "histogram(x, 20).counts", "x.histc(20)", "np.histogram(x, 20)[0]"),
        same(vector, "x[x > 9]"),
    ]


def gathers(n: int) -> list[Operation]:
    rows = n // 1100 + 1
    bags = n // 1000 + 1
    table = {"table": normal(n // 10 + 1, 48), "ids": ids(n // 10 + 1, bags, 30)}
    looked_up = bags * 30 * (48 * 4 + 8)
    shuffled = {"x": normal(rows, 1100), "ids": ids(1100, rows, 1100)}
    grouped = {"x": normal(n // 8 + 1, 8), "ids": ids(500, n // 8 + 1)}
    return [
        same({"x": normal(n // 20 + 1), "ids": ids(n // 20 + 1, n)}, "x[ids]"),
        Operation(table, "table[ids]", "F.embedding(ids, table)", "table[ids]", read_bytes=looked_up),
        Operation(table, "embedding_bag(ids, table)", "F.embedding_bag(ids, table)", read_bytes=looked_up),
        Operation(shuffled, "take_along(x, ids, 1)", "x.gather(1, ids)", "np.take_along_axis(x, ids, 1)"),
        Operation(grouped, "segment_sum(x, ids, 500)", "torch.zeros(500, 8).index_add_(0, ids, x)"),
    ]


def products(n: int) -> list[Operation]:
    rows = n // 2500 + 1
    vocabulary = n // 40 + 1

    def decoding(dtype: str) -> Operation:
        name = f"w_{dtype}"
        inputs = {"x": normal(1, 576, dtype=dtype), name: normal(vocabulary, 576, dtype=dtype)}
        return Operation(inputs, f"x @ transpose({name})", f"x @ {name}.T", flops=2 * 576 * vocabulary)

    def square(name: str, dtype: str, width: int) -> Operation:
        inputs = {name: normal(rows, 700, dtype=dtype), "w": normal(700, 900, dtype=dtype)}
        return same(inputs, f"{name} @ w", 2 * width * rows * 700 * 900)

    heads = {"q": normal(n // 250_000 + 1, 512, 64)}
    attention = "F.scaled_dot_product_attention(q[None], q[None], q[None])[0]"
    return [
        square("x", "f32", 1),
        square("doubles", "f64", 2),
        *map(decoding, ("f32", "bf16", "f16")),
        same({"points": normal(n // 3 + 1, 3), "v": normal(3)}, "points @ v"),
        same({"small": normal(n // 100 + 1, 4, 4)}, "small @ small", 128 * (n // 100)),
        Operation(heads, "attention(q, q, q)", attention, flops=4 * (n // 250_000 + 1) * 512 * 512 * 64),
    ]


def windows(n: int) -> list[Operation]:
    batch = n // 200_000 + 1
    maps = normal(batch, 48, 42, 42)

    def convolution(x: str, name: str, shape: tuple[int, ...], options: str, side: int) -> Operation:
        call = f"conv2d(x, {name}, {options})"
        flops = 2 * batch * math.prod(shape) * side * side
        return Operation({"x": x, name: normal(*shape)}, call, f"F.{call}", flops=flops)

    return [
        convolution(maps, "k3x3", (48, 48, 3, 3), "padding=1", 42),
        convolution(normal(batch, 3, 160, 160), "k5x5", (32, 3, 5, 5), "stride=2", 78),
        convolution(maps, "depthwise", (48, 1, 5, 5), "groups=48", 38),
        Operation({"x": maps}, "max_pool2d(x, 2)", "F.max_pool2d(x, 2)"),
    ]


def factorisations(n: int) -> list[Operation]:
    side = round(n ** (1 / 3) * 6)
    count = n // 200 + 1
    system = {"a": f"{normal(side, side, dtype='f64')} + {side} * eye({side})", "b": normal(side, dtype="f64")}
    definite = {"a": f"{normal(side, side, dtype='f64')} |> (a => a + transpose(a) + {2 * side + 9} * eye({side}))"}
    small = {"small": f"{normal(count, 4, 4, dtype='f64')} + 8 * eye(4)"}

    def linalg(inputs: Inputs, call: str, flops: float) -> Operation:
        return Operation(inputs, f"linalg.{call}", f"torch.linalg.{call}", f"np.linalg.{call}", 2 * flops)

    def fourier(name: str, rows: int, length: int) -> Operation:
        call = f"fft.rfft({name})"
        flops = 2.5 * rows * length * math.log2(length)
        return Operation({name: normal(rows, length)}, call, f"torch.{call}", f"np.{call}", flops)

    return [
        linalg(system, "solve(a, b)", 2 / 3 * side**3),
        linalg(definite, "cholesky(a)", side**3 / 3),
        linalg(small, "inv(small)", 2 * 4**3 * count),
        linalg(small, "det(small)", 2 / 3 * 4**3 * count),
        fourier("frames", n // 512 + 1, 512),
        fourier("signal", 1, 1 << n.bit_length()),
    ]


# Each takes the number of elements of a typical input.
FAMILIES = {
    family.__name__: family
    for family in (arithmetic, functions, reductions, copies, sorting, scans, gathers, products, windows, factorisations)
}

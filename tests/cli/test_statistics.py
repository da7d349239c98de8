"""Compares the statistics with exact arithmetic, on seeded samples from the whole range of each dtype."""
import json
import math
import random
import sys
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction

from support import TslTest


@dataclass(frozen=True)
class Format:
    """A float dtype: the bits of its significand, and the exponents of its least and its greatest power of two."""

    name: str
    bits: int
    lowest: int
    highest: int
    roundings: int  # the error allowed, in units of one rounding

    @property
    def least(self):
        return Decimal(2) ** self.lowest

    @property
    def greatest(self):
        return math.ldexp(2 - 2.0 ** (1 - self.bits), self.highest)

    @property
    def tolerance(self):
        return Decimal(2) ** -self.bits * self.roundings

    def nearest(self, value):
        value = min(max(value, -self.greatest), self.greatest)
        unit = Fraction(2) ** max(math.frexp(value)[1] - self.bits, self.lowest)
        return float(round(Fraction(value) / unit) * unit)

    def literal(self, rows):
        return f"cast({json.dumps(rows)}, {self.name})"


# 16-bit results are computed in f32 and rounded once. Only doubles have nothing wider to add up in.
F32 = Format("f32", 24, -149, 127, 16)
F64 = Format("f64", 53, -1074, 1023, 128)
FORMATS = (Format("f16", 11, -24, 15, 2), Format("bf16", 8, -133, 127, 2), F32, F64)


def samples(form, length, seed=0):
    """Rows of each awkward kind, at the ends of the range, where squares leave it, and at random between."""
    rng = random.Random(f"{form.name} {length} {seed}")
    normal = form.lowest + form.bits
    exponents = [form.lowest + 2, normal, normal // 2, 0, form.highest // 2, form.highest // 2 + 1, form.highest]
    exponents += [rng.randint(form.lowest, form.highest) for _ in range(2)]
    rows = [[0.0] * length]
    for exponent in exponents:
        size = math.ldexp(1, exponent)
        level = rng.uniform(1, 1.9)
        rows.append([size * rng.uniform(-2, 2) for _ in range(length)])
        rows.append([size * level] * length)
        rows.append([size * (level + rng.randint(0, 3) * 2.0 ** (1 - form.bits)) for _ in range(length)])
        rows.append([-size * level] + [size * level] * (length - 1))
        rows.append([math.ldexp(rng.uniform(-2, 2), rng.randint(form.lowest, exponent)) for _ in range(length)])
    return [[form.nearest(value) for value in row] for row in rows]


# ---- The references. Whatever can cancel is a Fraction, and the rest has Decimal's 28 digits.

def decimal(value):
    value = Fraction(value)
    return Decimal(value.numerator) / value.denominator


def mean(row):
    return sum(map(Fraction, row)) / len(row)


def distances(row):
    centre = mean(row)
    return [decimal(Fraction(value) - centre) for value in row]


def mean_square(values):
    return sum(Decimal(value) ** 2 for value in values) / len(values)


def norm(row, p):
    magnitudes = [abs(+Decimal(value)) for value in row]
    if p < 0 and 0 in magnitudes:
        return Decimal(0)
    return sum(magnitude ** Decimal(p) for magnitude in magnitudes) ** (1 / Decimal(p))


def direction(values):
    length = norm(values, 2)
    return [Decimal(value) / length if length else Decimal(0) for value in values]


def quantile(row, q):
    ordered = [Fraction(value) for value in sorted(row)]
    place, fraction = divmod(q * (len(row) - 1), 1)
    below, above = ordered[place], ordered[min(place + 1, len(row) - 1)]
    return decimal(below + (above - below) * fraction), decimal(max(abs(below), abs(above)))


def logsumexp(row):
    top = Decimal(max(row))
    logarithm = sum(max(Decimal(value) - top, Decimal(-999)).exp() for value in row).ln()
    return top + logarithm, abs(top) + 1


def greatest(values):
    return max(abs(Decimal(value)) for value in values)


def relative(value):
    """A reference is a value, and the size that its error is measured by."""
    return value, abs(value)


def variance(row, ddof=0):
    return mean_square(distances(row)) * len(row) / (len(row) - Decimal(ddof))


# These do not change when a row is repeated.
AVERAGES = {
    "mean(x, axis)": lambda row: (decimal(mean(row)), greatest(row)),
    "var(x, axis)": lambda row: relative(variance(row)),
    "std(x, axis)": lambda row: relative(variance(row).sqrt()),
}
OTHERS = {
    "var(x, axis, ddof=1)": lambda row: relative(variance(row, 1)),
    "std(x, axis, ddof=1.5)": lambda row: relative(variance(row, 1.5).sqrt()),
    **{f"norm(x, {p}, axis)": lambda row, p=p: relative(norm(row, p)) for p in (1, 2, 3, 200, -1, -4)},
    "median(x, axis)": lambda row: quantile(row, Fraction(1, 2)),
    "quantile(x, 0.375, axis)": lambda row: quantile(row, Fraction(3, 8)),
    "logsumexp(x, axis)": logsumexp,
}
GRADIENTS = {
    "norm": direction,
    "std": lambda row: [value / Decimal(len(row)).sqrt() for value in direction(distances(row))],
    "var": lambda row: [2 * value / len(row) for value in distances(row)],
}

# Ways to give `f(x, axis)` the rows of `m`. `stored` makes a view contiguous, and `- -` puts a producer before a large input.
LAYOUTS = ("f(m, 1)", "f(stored(transpose(m)), 0)", "vmap(x => f(x, 0))(m)", "jit(x => f(- -x, 1), strict=true)(m)")
LARGE_LAYOUTS = (
    "f(- -tile(m, [1, 40]), 1)",
    "f(tile(m, [1, 5000]), 1)",
    "f(- -tile(transpose(m), [300, 1]), 0)",
    "f(- -tile(m[none], [50, 1, 3]), [0, 2])",
)
PRELUDE = "stored(x) = reshape(concat((flatten(x), flatten(x)[:0])), shape(x)); wide(x) = cast(x, f64)\n"


class Statistics(TslTest):
    def results(self, program, *options):
        return json.loads(self.output("-o", "json", *options, self.write("program.tsl", PRELUDE + program)))

    def check(self, form, got, expected, size, context):
        """JSON has null for NaN. A result too large for the dtype must be an infinity."""
        allowed = form.tolerance * size + 2 * form.least
        if got is not None and math.isinf(got):
            is_right = (expected if got > 0 else -expected) + allowed >= Decimal(form.greatest)
        else:
            is_right = got is not None and abs(Decimal(got) - expected) <= (allowed if size else 0)
        if not is_right:
            self.fail(f"{form.name}: got {got}, not {expected:.17g}, for {context}")

    def check_vector(self, form, got, expected, context, size=None):
        size = greatest(expected) if size is None else size
        for one, exact in zip(got, expected, strict=True):
            self.check(form, one, exact, size, context)

    def check_reductions(self, form, rows, functions, layouts):
        calls = ", ".join(f"{{ f(x, axis) = wide({call}); [{', '.join(layouts)}] }}" for call in functions)
        results = self.results(f"m = {form.literal(rows)}; ({calls},)")
        for (call, reference), by_layout in zip(functions.items(), results, strict=True):
            references = [reference(row) for row in rows]
            for layout, values in zip(layouts, by_layout, strict=True):
                for row, got, (expected, size) in zip(rows, values, references, strict=True):
                    self.check(form, got, expected, size, (call, layout, row))

    def test_reductions(self):
        for form in FORMATS:
            for length in (2, 3, 9):
                self.check_reductions(form, samples(form, length), AVERAGES | OTHERS, LAYOUTS)

    def test_large_reductions(self):
        # Without a fused multiply-add, correcting a variance for the rounding of a long mean costs a few digits.
        for form in (*FORMATS[:-1], replace(F64, roundings=8192)):
            self.check_reductions(form, samples(form, 7), AVERAGES, LARGE_LAYOUTS)

    def test_large_norms_and_squared_errors(self):
        layouts = ("f(- -tile(m, [1, 4096]), 1)", "f(tile(transpose(m), [4096, 1]), 0)", "f(tile(m[none], [64, 1, 64]), [0, 2])")
        for form in FORMATS:
            rows = samples(form, 9)
            self.check_reductions(form, rows, {"norm(x, 2, axis)": lambda row: relative(64 * norm(row, 2))}, layouts)
            self.check_reductions(form, rows, {"vmap(r => mse(r, 0))(x)": lambda row: relative(mean_square(row))},
                                  ("f(m, 1)", "f(tile(m, [1, 300]), 1)"))

    def test_results_do_not_depend_on_threads_or_neighbours(self):
        for form in (F32, F64):
            program = f"""m = tile({form.literal(samples(form, 7))}, [1, 5000])
                f(x) = [mean(x, -1), std(x, -1), norm(x, 2, -1)]
                (f(m), transpose(stack(map(to_tuple(m), f))))"""
            together, apart = self.results(program, "--threads", 1)
            self.assertEqual(together, apart)
            self.assertEqual(together, self.results(program, "--threads", 3)[0])

    def test_gradients(self):
        layouts = ("grad(x => sum(f(x, axis=1)))(m)", "jit(vmap(grad(f)), strict=true)(m)",
                   "transpose(grad(x => sum(f(x, axis=0)))(stored(transpose(m))))",
                   "grad(x => sum(f(- -x, axis=1)))(tile(m, [200, 1]))[:len(m)]",
                   "vmap(x => vmap(d => jvp(f, x, d)[1])(eye(5, dtype(m))))(m)")
        for form in FORMATS:
            rows = samples(form, 5)
            for name, reference in GRADIENTS.items():
                results = self.results(f"m = {form.literal(rows)}; f = {name}; wide([{', '.join(layouts)}])")
                for row, *gradients in zip(rows, *results, strict=True):
                    # Where the deviation itself rounds to 0, so may its gradient.
                    if name == "std" and 0 < variance(row).sqrt() < form.least:
                        continue
                    for layout, got in zip(layouts, gradients):
                        self.check_vector(form, got, reference(row), (name, layout, row))

    def test_gradients_of_other_norms(self):
        for form in (F32, F64):
            rows = [row for row in samples(form, 5) if greatest(row) > form.least * 2 ** (form.bits + 4)]
            for row, got in zip(rows, self.results(f"wide(vmap(grad(x => norm(x, 3)))({form.literal(rows)}))")):
                shares = [Decimal(value) / norm(row, 3) for value in row]
                self.check_vector(form, got, [share * abs(share) for share in shares], row)

    def test_complex_numbers(self):
        for form in (F32, F64):
            rows = samples(form, 6)
            program = f"""m = {form.literal(rows)}; z = complex(m[:, :3], m[:, 3:])
                wide(transpose([norm(z, 2, 1), std(z, 1), var(z, 1), real(mean(z, 1)), imag(mean(z, 1)),
                                norm(tile(transpose(z), [64, 5]), 2, 0)[:len(z)]]))"""
            for row, got in zip(rows, self.results(program), strict=True):
                spread = variance(row[:3]) + variance(row[3:])
                references = [relative(norm(row, 2)), relative(spread.sqrt()), relative(spread)]
                references += [(decimal(mean(part)), greatest(part)) for part in (row[:3], row[3:])]
                references.append(relative(8 * norm(row, 2)))
                for one, (expected, size) in zip(got, references, strict=True):
                    self.check(form, one, expected, size, row)

    def test_covariance_and_correlation(self):
        for form in FORMATS:
            rows = samples(form, 6)
            program = f"x = transpose({form.literal(rows)}); wide([cov(x), jit(corr, strict=true)(x), corr(tile(x, [64, 1]))])"
            covariances, *correlations = self.results(program)
            centred = [distances(row) for row in rows]
            lengths = [norm(values, 2) for values in centred]
            for i, a in enumerate(centred):
                for k in range(i, len(rows), 3):
                    product = sum(x * y for x, y in zip(a, centred[k]))
                    size = lengths[i] * lengths[k]
                    context = (rows[i], rows[k])
                    self.check(form, covariances[i][k], product / 5, size / 5, context)
                    for correlation in correlations:
                        if size:
                            self.check(form, correlation[i][k], product / size, 16, context)
                        else:
                            self.assertIsNone(correlation[i][k], context)

    def check_normalisation(self, form, row, values, eps, got, got_gradient, weights):
        scale = 1 / (mean_square(values) + Decimal(eps)).sqrt()
        normalised = [value * scale for value in values]
        self.check_vector(form, got, normalised, (eps, row), size=greatest(normalised) + form.least * scale / form.tolerance)
        along = sum(n * weight for n, weight in zip(normalised, weights)) / len(row)
        gradient = [(weight - n * along) * scale for n, weight in zip(normalised, weights)]
        self.check_vector(form, got_gradient, gradient, ("gradient", eps, row), size=greatest(weights) * scale)

    def test_normalisations(self):
        weights = [3, -1, -2, 1, -1]  # Their mean is 0, so the two functions have one formula for the gradient.
        for form in FORMATS:
            rows = samples(form, 5)
            for name, values_of in (("layer_norm", distances), ("rms_norm", lambda row: [*map(Decimal, row)])):
                for eps, repeats in ((1e-5, 1), (0, 1), (1e-40, 77)):
                    program = f"""m = tile({form.literal(rows)}, [1, {repeats}]); f(x) = {name}(x, eps={eps})
                        wide([f(m), grad(x => sum(f(x) * tile({weights}, [{repeats}])))(m)][:, :, :5])"""
                    for row, got, got_gradient in zip(rows, *self.results(program), strict=True):
                        if eps or any(values_of(row)):
                            self.check_normalisation(form, row, values_of(row), eps, got, got_gradient, weights)

    def test_means_in_pooling(self):
        for form in FORMATS:
            for side in (2, 3):
                self.check_reductions(form, samples(form, side * side), {"x": AVERAGES["mean(x, axis)"]},
                                      (f"f(flatten(avg_pool2d(reshape(m, [-1, {side}, {side}]), {side})), none)",))

    def test_describe(self):
        rows = samples(F64, 6)
        table = self.results(f"d = describe(transpose({json.dumps(rows)})); transpose([d.mean, d.std, d.q25, d.max])")
        for row, got in zip(rows, table, strict=True):
            references = (AVERAGES["mean(x, axis)"](row), relative(variance(row, 1).sqrt()),
                          quantile(row, Fraction(1, 4)), quantile(row, 1))
            for one, (expected, size) in zip(got, references):
                self.check(F64, one, expected, size, row)

    def test_spread_of_large_integers(self):
        rng = random.Random(1)
        rows = [[-(2**63) + 1, 2**63 - 1, 0, 5]]
        for bits in range(4, 63, 3):
            level = rng.choice((-1, 1)) * rng.getrandbits(bits)
            rows += [[level + rng.getrandbits(spread) for _ in range(4)] for spread in (2, bits)]
        functions = {call: reference for call, reference in (AVERAGES | OTHERS).items() if call[:3] in ("var", "std")}
        self.check_reductions(replace(F64, name="i64"), rows, functions, LAYOUTS)

    def test_running_sums(self):
        for form in FORMATS:
            terms = [form.nearest(value) for value in (0.1, 0.007, 0.03)]
            program = f"""x = tile({form.literal(terms)}, [100000]); pair = stack((x, x), axis=1)
                backwards = flip(grad(w => sum(cumsum(w) * flip(x)))(x))
                wide([cumsum(x), cumsum(pair)[:, 1], backwards][:, 2::30000])"""
            expected = [decimal(sum(map(Fraction, terms)) * count) for count in range(1, 100000, 10000)]
            for sums in self.results(program):
                for got, exact in zip(sums, expected, strict=True):
                    self.check(form, got, exact, exact, terms)

    def test_linspace(self):
        for form in FORMATS:
            ends = samples(form, 2)
            lines = self.results(f"m = {form.literal(ends)}; wide(transpose(linspace(m[:, 0], m[:, 1], 12)))")
            for (start, stop), line in zip(ends, lines, strict=True):
                self.assertEqual((line[0], line[-1]), (start, stop))
                self.assertEqual(line, sorted(line, reverse=stop < start))
                exact = [decimal(Fraction(start) + (Fraction(stop) - Fraction(start)) * i / 11) for i in range(12)]
                self.check_vector(form, line, exact, (start, stop))

    def test_a_range_of_decimals_stops_before_its_limit(self):
        rng = random.Random(2)
        cases = []
        for _ in range(200):
            unit = Decimal(10) ** rng.choice((-1, -2, rng.randint(-30, 30)))
            start, delta = rng.randint(-99, 99) * unit, rng.choice((-1, 1)) * rng.randint(1, 30) * unit
            count = rng.randint(1, 40)
            cases.append(([float(start), float(start + count * delta), float(delta)], count))
        program = f"""map(to_tuple({json.dumps([case for case, _ in cases])}), c => {{
            (start, limit, delta) = (c[0], c[1], c[2]); narrow = cast(limit, f32)
            [len(range(start, limit, delta)), len(range(start, narrow, delta))] }})"""
        for (case, count), lengths in zip(cases, self.results(program), strict=True):
            self.assertEqual(lengths, [count, count], case)

    def test_histograms_agree_with_their_edges(self):
        rng = random.Random(3)
        integers = [[level + rng.getrandbits(spread) for _ in range(20)]
                    for level in (-(2**62), 2**53, 2**63 - 2**20) for spread in (0, 3, 13, 19)]
        for name, rows in (*((form.name, samples(form, 20)) for form in (F32, F64)), ("i64", integers)):
            program = f"""count(x) = {{ h = histogram(x, 4); (h.counts, wide(h.edges)) }}
                sequence(map(to_tuple(cast({json.dumps(rows)}, {name})), x => attempt(() => count(x))))!"""
            for row, result in zip(rows, self.results(program), strict=True):
                if not result["ok"]:
                    self.assertIn("too narrow", result["error"])
                    form = F32 if name == "f32" else F64
                    self.assertTrue(0 < max(row) - min(row) < greatest(row) * form.tolerance + 8 * form.least, row)
                    continue
                counts, edges = result["value"]
                self.assertEqual(edges, sorted(set(edges)))
                self.assertLessEqual(edges[-1], sys.float_info.max)
                expected = [sum(low <= value < high for value in row) for low, high in zip(edges, edges[1:])]
                expected[-1] += row.count(edges[-1])
                self.assertEqual((counts, sum(counts)), (expected, len(row)), row)

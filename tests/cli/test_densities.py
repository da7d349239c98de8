"""Every family's density, entropy, divergence and moments against exact ones, over the whole range of magnitudes."""
import decimal
import inspect
import json
import math
import os
import random
import struct
from decimal import Decimal

import exact

from support import TslTest

# How many cases a formula gets in each dtype.
CASES = 10 * int(os.environ.get("TSL_EFFORT", "1"))


class Draws:
    """Makes the arguments of a formula. They are ordinary, large or extreme, by turns."""

    def __init__(self, dtype, seed):
        self.dtype = dtype
        self.random = random.Random(f"{dtype} {seed}")
        self.turn = 0

    def rounded(self, x):
        return struct.unpack("f", struct.pack("f", x))[0] if self.dtype == "f32" else x

    def size(self, reach=1):
        decades = reach * (2.5, 9, 17, 36 if self.dtype == "f32" else 290)[self.turn % 4]
        return 10 ** self.random.uniform(-decades, decades)

    def shape(self):
        """Large ones are the hard ones."""
        x = self.size()
        return max(x, 1 / x) if self.random.random() < 0.6 else x

    def near(self, x, shape=None):
        """Mostly within a few deviations of x, if those are as for a gamma distribution of that shape."""
        if self.random.random() < 0.3:
            return x * self.size(0.1)
        spread = min(1, shape**-0.5) if shape else 10 ** self.random.uniform(-6, 0)
        return x * math.exp(spread * self.random.gauss(0, 2))

    def signed(self, reach=1):
        return self.random.choice((-1, 1)) * self.size(reach)


def gamma_point(g):
    a, rate = g.shape(), g.size()
    return a, rate, g.near(a / rate, a)


def gamma_pair(g):
    a, rate = g.shape(), g.size()
    return a, rate, g.near(a, a), g.random.choice((rate, g.near(rate, a), g.size()))


def shapes(g, count):
    first = g.shape()
    return [first, *(g.random.choice((g.near(first), g.shape())) for _ in range(count - 1))]


def shape_pairs(g, count):
    a, factor = shapes(g, count), g.random.choice((1, g.size(0.2)))
    return [*a, *(g.near(part * factor, part) for part in a)]


def beta_point(g):
    a, b = shapes(g, 2)
    x, y = g.near(a, a), g.near(b, b)
    return a, b, min(x / (x + y), 1 - 2**-24)


def dirichlet_point(g):
    """The shares are multiples of 2^-24, so that their sum is exactly 1."""
    a = shapes(g, 3)
    x = [g.near(part, part) for part in a]
    shares = [max(1, int(part / sum(x) * (2**24 - 4))) / 2**24 for part in x[:2]]
    return *a, *shares, 1 - sum(shares)


def poisson_point(g):
    rate = g.shape()
    return rate, round(g.near(rate, rate) + 0.6, 0)


def scales(g):
    scale = g.shape()
    return scale, g.random.choice((g.near(scale), g.size()))


def normal_point(g):
    scale = g.size()
    loc = scale * g.signed(0.02 if g.turn % 4 == 3 else 0.5)
    return loc, scale, loc + scale * g.signed(0.4)


def normal_pair(g):
    p, q = scales(g)
    return q * g.signed(0.3), p, q * g.signed(0.3), q


def intervals(g):
    low, high = -g.size(), g.size()
    return low, high, low * (1.01 + g.size(0.3)), high * (1.01 + g.size(0.3))


def chance(g):
    x = g.size()
    return min(x / (1 + x), 1 - 2**-24)


def logits(g, count):
    return [g.random.uniform(-1, 1) * (3, 10, 30, 40)[g.turn % 4] for _ in range(count)]


def one(g):
    return (g.shape(),)


def two(g):
    return g.shape(), g.size()


def mvn(s, t):
    return f"dist.multivariate_normal([0, 0], [[{s}, 0], [0, {t}]])"


def mvn_kl(s, t, u, v):
    return exact.normal_kl(0, s.sqrt(), 0, u.sqrt()) + exact.normal_kl(0, t.sqrt(), 0, v.sqrt())


# Each is the formula in tsl, the exact one, whose parameters name the arguments, and what makes those.
IN_F64 = (
    ("log_prob(dist.gamma(a, rate), x)", exact.gamma_log_prob, gamma_point),
    ("entropy(dist.gamma(a, rate))", exact.gamma_entropy, two),
    ("kl(dist.gamma(a, p), dist.gamma(b, q))", exact.gamma_kl, gamma_pair),
    ("log_prob(dist.beta(a, b), x)", lambda a, b, x: exact.dirichlet_log_prob((a, b), (x, 1 - x)), beta_point),
    ("entropy(dist.beta(a, b))", lambda a, b: exact.dirichlet_entropy((a, b)), lambda g: shapes(g, 2)),
    ("kl(dist.beta(a, b), dist.beta(c, d))", lambda a, b, c, d: exact.dirichlet_kl((a, b), (c, d)),
     lambda g: shape_pairs(g, 2)),
    ("log_prob(dist.dirichlet([a, b, c]), [x, y, z])",
     lambda a, b, c, x, y, z: exact.dirichlet_log_prob((a, b, c), (x, y, z)), dirichlet_point),
    ("entropy(dist.dirichlet([a, b, c]))", lambda a, b, c: exact.dirichlet_entropy((a, b, c)), lambda g: shapes(g, 3)),
    ("kl(dist.dirichlet([a, b, c]), dist.dirichlet([d, e, f]))",
     lambda a, b, c, d, e, f: exact.dirichlet_kl((a, b, c), (d, e, f)), lambda g: shape_pairs(g, 3)),
    ("log_prob(dist.poisson(rate), x)", exact.poisson_log_prob, poisson_point),
    ("entropy(dist.poisson(rate))", exact.poisson_entropy, lambda g: (g.size(0.6 if g.turn % 4 < 3 else 0.1) * 30,)),
    ("kl(dist.poisson(p), dist.poisson(q))", lambda p, q: p * (p / q).ln() + q - p, scales),
)
IN_OWN_DTYPE = (
    ("log_prob(dist.normal(loc, scale), x)", exact.normal_log_prob, normal_point),
    ("entropy(dist.normal(0, scale))", exact.normal_entropy, one),
    ("kl(dist.normal(m, p), dist.normal(n, q))", exact.normal_kl, normal_pair),
    ("log_prob(dist.exponential(rate), x)", lambda rate, x: rate.ln() - rate * x, two),
    ("entropy(dist.exponential(rate))", lambda rate: 1 - rate.ln(), one),
    ("log_prob(dist.uniform(-a, b), 0)", lambda a, b: -(a + b).ln(), two),
    ("entropy(dist.uniform(-a, b))", lambda a, b: (a + b).ln(), two),
    ("kl(dist.uniform(a, b), dist.uniform(c, d))", lambda a, b, c, d: ((d - c) / (b - a)).ln(), intervals),
    ("log_prob(dist.bernoulli(probs=p), 0)", lambda p: (1 - p).ln(), lambda g: (chance(g),)),
    ("log_prob(dist.bernoulli(logits=z), 1)", lambda z: exact.softmax(z, 0)[0].ln(), lambda g: logits(g, 1)),
    ("entropy(dist.bernoulli(probs=p))", lambda p: exact.choice_entropy((p, 1 - p)), lambda g: (chance(g),)),
    ("kl(dist.bernoulli(probs=p), dist.bernoulli(logits=z))",
     lambda p, z: exact.choice_kl((p, 1 - p), exact.softmax(z, 0)), lambda g: (chance(g), *logits(g, 1))),
    ("log_prob(dist.categorical(probs=[a, b]), 1)", lambda a, b: (b / (a + b)).ln(), two),
    ("entropy(dist.categorical(logits=[a, b, c]))", lambda a, b, c: exact.choice_entropy(exact.softmax(a, b, c)),
     lambda g: logits(g, 3)),
    ("kl(dist.one_hot_categorical(logits=[a, b]), dist.one_hot_categorical(probs=[c, d]))",
     lambda a, b, c, d: exact.choice_kl(exact.softmax(a, b), exact.normalised((c, d))),
     lambda g: (*logits(g, 2), *two(g))),
    ("log_prob(dist.relaxed_one_hot_categorical(t, probs=[p, 1]), [x, 1 - x])",
     lambda t, p, x: exact.relaxed_log_prob(t, (p, 1), (x, 1 - x)), lambda g: (g.size(0.01), g.size(), chance(g))),
    (f"log_prob({mvn('s', 't')}, [x, 0])",
     lambda s, t, x: exact.normal_log_prob(0, s.sqrt(), x) + exact.normal_log_prob(0, t.sqrt(), 0),
     lambda g: (*two(g), g.size(0.4))),
    (f"entropy({mvn('s', 't')})", lambda s, t: exact.normal_entropy(s.sqrt()) + exact.normal_entropy(t.sqrt()), two),
    (f"kl({mvn('s', 't')}, {mvn('u', 'v')})", mvn_kl, lambda g: shape_pairs(g, 2)),
)
# These are accurate in proportion to their values, however small.
IN_PROPORTION = (
    ("kl(dist.normal(0, p), dist.normal(0, q))", lambda p, q: exact.normal_kl(0, p, 0, q), scales),
    ("kl(dist.exponential(p), dist.exponential(q))", lambda p, q: q / p - 1 - (q / p).ln(), scales),
    ("dist.gamma(a, rate).mean", lambda a, rate: a / rate, two),
    ("dist.gamma(a, rate).variance", lambda a, rate: a / rate**2, two),
    ("dist.beta(a, b).mean", lambda a, b: a / (a + b), two),
    ("dist.beta(a, b).variance", lambda a, b: a * b / (a + b) ** 2 / (a + b + 1), two),
    ("dist.dirichlet([a, b]).variance[0]", lambda a, b: a * b / (a + b) ** 2 / (a + b + 1), two),
    ("dist.one_hot_categorical(probs=[a, b]).variance[0]", lambda a, b: a * b / (a + b) ** 2, two),
    ("dist.uniform(-a, b).variance", lambda a, b: (a + b) ** 2 / 12, two),
    ("dist.exponential(rate).variance", lambda rate: rate**-2, one),
)

# Alone, an ordinary case skips the forms for extreme ones. Under `jit` and `vmap` all are computed.
PROGRAM = """
formula(({names})) = {formula}
cases = cast({cases}, {dtype})
both = value_and_grad(formula)
results = (map(cases, both), vmap(both)(cases), map(cases, jit(both, strict=true)))
assert(dtype(results[0][0]) == {dtype})
tree_map(results, x => to_text(cast(x, f64)))
"""
LARGEST = {"f32": 1e38, "f64": 1e305}
ROUNDING = {"f32": 2.0**-24, "f64": 2.0**-53}
TOLERANCE = {"f32": 2e-5, "f64": 2e-11}


def evaluate(function, arguments):
    """The value, and its derivatives by the logarithm of each argument."""
    decades = math.ceil(max(abs(math.log10(abs(x))) for x in arguments if x))
    with decimal.localcontext(decimal.Context(prec=50 + 3 * decades // 2, Emin=-(10**9), Emax=10**9)):
        point = [Decimal(x) for x in arguments]
        step = Decimal(10) ** -(20 + decades)
        decimal.getcontext().prec += decades // 2
        value = function(*point)
        moved = [function(*point[:i], x * (1 + step), *point[i + 1:]) for i, x in enumerate(point)]
        return float(value), [float((other - value) / step) for other in moved]


def make_cases(function, make, draws):
    """Those whose arguments and value fit the dtype."""
    largest = LARGEST[draws.dtype]
    while draws.turn < CASES:
        arguments = make(draws)
        if all(1 / largest < abs(x) < largest for x in arguments):
            arguments = [draws.rounded(x) for x in arguments]
            value, slopes = evaluate(function, arguments)
            if abs(value) < largest:
                draws.turn += 1
                yield arguments, value, slopes


class Densities(TslTest):
    def results(self, formula, function, dtype, cases):
        """For each way to run it, a value and a gradient for each case."""
        names = "".join(name + ", " for name in inspect.signature(function).parameters)
        program = PROGRAM.format(names=names, formula=formula, cases=[case[0] for case in cases], dtype=dtype)
        for texts in self.value(program):
            values, gradients = (json.loads(text.replace("inf", "Infinity").replace("nan", "NaN")) for text in texts)
            yield zip(values, gradients, strict=True)

    def check(self, formulas, working=None, floor=1):
        """An error may be a fraction of the value or of `floor`, and what rounding the arguments would cause."""
        for formula, function, make in formulas:
            for dtype in ("f32", "f64"):
                with self.subTest(formula, dtype=dtype):
                    cases = list(make_cases(function, make, Draws(dtype, formula)))
                    for results in self.results(formula, function, dtype, cases):
                        for case, result in zip(cases, results, strict=True):
                            self.check_case(dtype, working or dtype, floor, case, result)
                            self.assertTrue(result[0] >= 0 or not formula.startswith("kl"), case)

    def check_case(self, dtype, working, floor, case, result):
        (arguments, value, slopes), (got, gradient) = case, result
        tiny = 1 / LARGEST[dtype]
        rounding = 8 * ROUNDING[working] if floor else 0
        allowed = TOLERANCE[dtype] * max(abs(value), floor) + rounding * sum(map(abs, slopes)) + tiny
        self.assertLessEqual(abs(got - value), allowed, f"{got} is not {value} at {arguments}")
        if not floor:
            return
        # Near the mode of a large shape, rounding an argument moves a slope by that shape times the rounding.
        allowed = 5 * TOLERANCE[dtype] * max(1, abs(value), *map(abs, slopes))
        if working != dtype or dtype == "f64":
            allowed += rounding * max(arguments)
        for x, slope, derivative in zip(arguments, slopes, gradient, strict=True):
            if abs(slope) + allowed < LARGEST[dtype] * min(1, abs(x)):
                self.assertLessEqual(abs(derivative * x - slope), allowed + tiny * abs(x),
                                     f"{derivative} is not {slope / x}, by {x} of {arguments}")

    def test_the_families_of_the_gamma_function(self):
        self.check(IN_F64, working="f64")

    def test_the_other_families(self):
        self.check(IN_OWN_DTYPE)

    def test_moments_and_small_divergences(self):
        self.check(IN_PROPORTION, floor=0)

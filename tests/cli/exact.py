"""The textbook formulas of the distributions, in decimal arithmetic. With enough digits nothing in them cancels."""
from decimal import Decimal
from fractions import Fraction
from functools import cache
from math import comb

# A constant that is off in its 40th digit moves no result by more than that.
LOG_TWO_PI = Decimal("1.837877066409345483560659472811235279723")
HALF = Decimal("0.5")
SERIES_START, SERIES_TERMS = 40, 14


@cache
def bernoulli_number(n):
    return Fraction(1) if n == 0 else -sum(comb(n + 1, k) * bernoulli_number(k) for k in range(n)) / (n + 1)


def series(x, divisor):
    """The sum over even n of B(n) / (divisor(n) x^n)."""
    total = Decimal(0)
    for n in range(2 * SERIES_TERMS, 0, -2):
        term = bernoulli_number(n) / divisor(n)
        total = (total + Decimal(term.numerator) / term.denominator) / (x * x)
    return total


def lgamma(x):
    product = Decimal(1)
    while x < SERIES_START:
        product, x = product * x, x + 1
    return (x - HALF) * x.ln() - x + LOG_TWO_PI / 2 + x * series(x, lambda n: n * (n - 1)) - product.ln()


def digamma(x):
    total = Decimal(0)
    while x < SERIES_START:
        total, x = total + 1 / x, x + 1
    return x.ln() - HALF / x - series(x, lambda n: n) - total


def log_beta(a):
    return sum(map(lgamma, a)) - lgamma(sum(a))


def mean_logs(a):
    whole = digamma(sum(a))
    return [digamma(part) - whole for part in a]


def dirichlet_log_prob(a, x):
    return sum((part - 1) * share.ln() for part, share in zip(a, x, strict=True)) - log_beta(a)


def dirichlet_entropy(a):
    return log_beta(a) - sum((part - 1) * log for part, log in zip(a, mean_logs(a), strict=True))


def dirichlet_kl(a, b):
    return log_beta(b) - log_beta(a) + sum((p - q) * log for p, q, log in zip(a, b, mean_logs(a), strict=True))


def gamma_log_prob(a, rate, x):
    return a * rate.ln() + (a - 1) * x.ln() - rate * x - lgamma(a)


def gamma_entropy(a, rate):
    return a - rate.ln() + lgamma(a) + (1 - a) * digamma(a)


def gamma_kl(a, p, b, q):
    return (a - b) * digamma(a) + lgamma(b) - lgamma(a) + b * (p / q).ln() + a * (q / p - 1)


def poisson_log_prob(rate, x):
    return x * rate.ln() - rate - lgamma(x + 1)


def poisson_entropy(rate):
    """By its definition, with the counts on a grid where they are many: the terms are smooth enough for that."""
    spread = rate.sqrt()
    step = 1 if rate < 200 else int(spread / 2)
    first = max(0, int(rate - 9 * spread))
    logs = [poisson_log_prob(rate, Decimal(x)) for x in range(first, int(rate + 9 * spread) + 20, step)]
    return -step * sum(log.exp() * log for log in logs)


def normal_log_prob(loc, scale, x):
    return -(((x - loc) / scale) ** 2 + LOG_TWO_PI) / 2 - scale.ln()


def normal_entropy(scale):
    return (1 + LOG_TWO_PI) / 2 + scale.ln()


def normal_kl(m, p, n, q):
    return ((p / q) ** 2 + ((m - n) / q) ** 2 - 1) / 2 - (p / q).ln()


def normalised(weights):
    return [weight / sum(weights) for weight in weights]


def softmax(*logits):
    return normalised([Decimal(logit - max(logits)).exp() for logit in logits])


def choice_entropy(p):
    return -sum(share * share.ln() for share in p)


def choice_kl(p, q):
    return sum(a * (a / b).ln() for a, b in zip(p, q, strict=True))


def relaxed_log_prob(temperature, p, x):
    """For two classes."""
    scores = normalised([weight * share**-temperature for weight, share in zip(p, x, strict=True)])
    return temperature.ln() + sum((score / share).ln() for score, share in zip(scores, x, strict=True))

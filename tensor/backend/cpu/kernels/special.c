#include "tensor/backend/cpu/kernels/special.h"

#include <complex.h>
#include <math.h>

double ts_scalar_erfinv(double x) {
    double a = fabs(x);
    if (a == 1)
        return x * INFINITY;
    if (!(a < 1))
        return NAN;
    if (a < 1e-9)
        return x / M_2_SQRTPI;

    // Winitzki's approximation is good to 0.2%, and each of Halley's steps triples the number of correct digits.
    const double shape = 0.147;
    double gap = log1p(-a * a);
    double middle = M_2_PI / shape + gap / 2;
    double y = a / M_2_SQRTPI;
    if (a >= 0.01)
        y = sqrt(sqrt(middle * middle - gap / shape) - middle);
    for (int step = 0; step < 3; step++) {
        // Near 1, erfc keeps the digits that erf would lose.
        double excess = a < 0.5 ? erf(y) - a : (1 - a) - erfc(y);
        y -= excess / (M_2_SQRTPI * exp(-y * y) + y * excess);
    }
    return copysign(y, x);
}

// The Bernoulli numbers B2, B4, …, for asymptotic series that are accurate from SERIES_START plus the order up.
static const double bernoulli[] = {1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,     5.0 / 66,
                                   -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798, -174611.0 / 330};
enum { SERIES_TERMS = sizeof bernoulli / sizeof *bernoulli, SERIES_START = 10 };

// cot(pi x), with the whole part of x removed first so that a large x stays accurate.
static double cot_pi(double x) {
    double fraction = x - round(x);
    if (fabs(fraction) == 0.5)
        return 0;
    return 1 / tan(M_PI * fraction);
}

double ts_scalar_digamma(double x) {
    if (x == 0)
        return -1 / x;
    if (x < 0 && x == floor(x))
        return NAN;
    if (x < 0) // the reflection formula
        return ts_scalar_digamma(1 - x) - M_PI * cot_pi(x);
    // digamma(x) = digamma(x + 1) - 1 / x takes x to where the asymptotic series holds.
    double sum = 0;
    while (x < SERIES_START) {
        sum -= 1 / x;
        x += 1;
    }
    double series = 0;
    double inverse_square = 1 / (x * x);
    for (int k = SERIES_TERMS; k > 0; k--)
        series = (series + bernoulli[k - 1] / (2 * k)) * inverse_square;
    return sum + log(x) - 0.5 / x - series;
}

// Factorials above this order overflow.
enum { MAX_ORDER = 170 };

// The nth derivative of cot(pi x). Each derivative is a polynomial in the cotangent c, since c' = -pi (1 + c²).
static double cot_pi_derivative(double x, int n) {
    double terms[MAX_ORDER + 3] = {0, 1};
    for (int order = 1; order <= n; order++) {
        double below = 0;
        for (int k = 0; k <= order + 1; k++) {
            double old = terms[k];
            terms[k] = -M_PI * ((k + 1) * terms[k + 1] + (k - 1) * below);
            below = old;
        }
    }
    double c = cot_pi(x);
    double sum = terms[n + 1];
    for (int k = n; k >= 0; k--)
        sum = sum * c + terms[k];
    return sum;
}

double ts_scalar_polygamma(double x, double order) {
    if (!(order >= 1 && order <= MAX_ORDER))
        return NAN;
    int n = (int)order;
    double sign = n % 2 ? 1 : -1;
    if (x <= 0 && x == floor(x))
        return sign * INFINITY;
    if (x < 0)
        return -sign * ts_scalar_polygamma(1 - x, n) - M_PI * cot_pi_derivative(x, n);

    // Hurwitz's zeta function of n + 1: the first terms one by one, and the rest by the Euler-Maclaurin formula.
    double zeta = 0;
    while (x < SERIES_START + n) {
        zeta += pow(x, -n - 1);
        x += 1;
    }
    double series = 1.0 / n + 0.5 / x;
    double factor = 1.0 / n;
    for (int k = 1; k <= SERIES_TERMS; k++) {
        factor *= (double)(n + 2 * k - 2) * (n + 2 * k - 1) / ((2 * k - 1) * (2 * k) * x * x);
        series += bernoulli[k - 1] * factor;
    }
    return sign * tgamma(n + 1) * (zeta + series * pow(x, -n));
}

double ts_scalar_mod(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    if ((rest < 0) != (b < 0))
        return rest + b;
    return rest;
}

double ts_scalar_floor_div(double a, double b) {
    if (b == 0)
        return a / b;
    // floor(a / b) would be one too many where the quotient rounds up to a whole number.
    double rest = fmod(a, b);
    double quotient = round((a - rest) / b);
    if (rest != 0 && (rest < 0) != (b < 0))
        quotient -= 1;
    if (quotient == 0)
        return copysign(0, a / b);
    return quotient;
}

bool ts_scalar_pow_overflows(int64_t base, int64_t exponent) {
    if (base >= -1 && base <= 1)
        return false;
    int64_t power = 1;
    for (; exponent > 0; exponent--)
        if (__builtin_mul_overflow(power, base, &power))
            return true;
    return false;
}

// CMPLX is missing from some pairs of compiler and C library.
static double complex from_parts(double real, double imaginary) {
    return __builtin_complex(real, imaginary);
}

double complex ts_scalar_csign(double complex z) {
    if (z == 0)
        return 0;
    double length = cabs(z);
    if (isnormal(length))
        return z / length;
    // The length has overflowed, or lost digits.
    z *= length > 1 ? 0x1p-100 : 0x1p100;
    return z / cabs(z);
}

double complex ts_scalar_cexpm1(double complex z) {
    double x = creal(z);
    double y = cimag(z);
    double half_sine = sin(y / 2);
    if (!(fabs(x) < 1))
        return cexp(z) - 1;
    return from_parts(expm1(x) * cos(y) - 2 * half_sine * half_sine, exp(x) * sin(y));
}

double complex ts_scalar_clog1p(double complex z) {
    double x = creal(z);
    double y = cimag(z);
    if (!(fabs(x) < 0.5 && fabs(y) < 0.5))
        return clog(1 + z);
    return from_parts(log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x));
}

double complex ts_scalar_cpow(double complex base, double complex exponent) {
    // Small whole powers are products, so that 1j ** 2 is exactly -1.
    enum { MAX_PRODUCT = 100 };
    double n = creal(exponent);
    bool is_small_whole = cimag(exponent) == 0 && n == floor(n) && fabs(n) <= MAX_PRODUCT;
    if (!is_small_whole) {
        if (base == 0 && n > 0)
            return 0;
        return cpow(base, exponent);
    }
    double complex power = 1;
    for (int left = (int)fabs(n); left; left >>= 1, base *= base)
        if (left & 1)
            power *= base;
    if (n < 0)
        return 1 / power;
    return power;
}

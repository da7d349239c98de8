// Functions of one number that neither the C library nor SLEEF has. The element-wise loops call them.
#ifndef TENSOR_BACKEND_CPU_KERNELS_SPECIAL_H
#define TENSOR_BACKEND_CPU_KERNELS_SPECIAL_H

#include <stdbool.h>
#include <stdint.h>

double ts_scalar_erfinv(double x);
double ts_scalar_digamma(double x);

// The derivative of digamma of a whole order from 1 up.
double ts_scalar_polygamma(double x, double order);

// Division rounded towards minus infinity, and its remainder, which has the sign of b.
double ts_scalar_floor_div(double a, double b);
double ts_scalar_mod(double a, double b);

bool ts_scalar_pow_overflows(int64_t base, int64_t exponent);

double _Complex ts_scalar_csign(double _Complex z);
double _Complex ts_scalar_cexpm1(double _Complex z);
double _Complex ts_scalar_clog1p(double _Complex z);
double _Complex ts_scalar_cpow(double _Complex base, double _Complex exponent);

#endif

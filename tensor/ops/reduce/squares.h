// Sums of squares along axes, of f32, f64 or complex numbers. Nothing overflows or underflows on the way to a result
// that fits.
#ifndef TENSOR_OPS_REDUCE_SQUARES_H
#define TENSOR_OPS_REDUCE_SQUARES_H

#include "tensor/graph/op.h"

typedef struct {
    bool centred;   // whether the distances from the mean are squared, and not the elements
    double divisor; // of the sum
    bool root;      // whether the result is the square root of that quotient; its gradient at 0 is 0
} SquareSum;

Tensor *ts_sum_of_squares(Tensor *x, Axes axes, bool keepdims, SquareSum sum);

#endif

// Summing the products of many rounds as one product.
//
// The gradient of a weight gains a product in each round, whose inner length is that of the batch. If that is short,
// the round spends its time on reading and writing the sum. So the factors are collected instead, and multiplied when
// there are enough of them.
#ifndef TENSOR_CONTROL_PRODUCTS_H
#define TENSOR_CONTROL_PRODUCTS_H

#include "tensor/control/body.h"

// Takes over the body of a loop, which may be NULL, and gives one that carries the same values and perhaps some more
// after them. Those must start as zeros.
Body *ts_collect_products(Body *body, int64_t rounds);

#endif

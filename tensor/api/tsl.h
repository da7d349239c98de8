// tsl's tensor library. Build with `pkg-config --cflags --libs tsl`.
//
// Later releases may add to this header, but will not change or remove anything in it.
//
// Ownership.  Tensors are immutable and reference-counted. A function borrows its arguments, and its result is the
//             caller's to release.
// Errors.     A function that fails gives NULL or false, and tsl_error_message says why. One that is given a NULL
//             tensor fails too but keeps the earlier error, so a formula needs only one check, at its end.
// Shapes.     Operands broadcast and promote as in NumPy. A negative axis counts from the end.
// Threads.    Call the library from one thread at a time. It spreads large operations over threads of its own.
#ifndef TSL_H
#define TSL_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tsl_tensor tsl_tensor;

typedef enum {
    TSL_BOOL = 0, // a byte that holds 0 or 1
    TSL_I8 = 1,
    TSL_I16 = 2,
    TSL_I32 = 3,
    TSL_I64 = 4,
    TSL_U8 = 5,
    TSL_U16 = 6,
    TSL_U32 = 7,
    TSL_U64 = 8,
    TSL_F16 = 9,
    TSL_BF16 = 10,
    TSL_F32 = 11,
    TSL_F64 = 12,
    TSL_C64 = 13, // two floats, the real part first
    TSL_C128 = 14
} tsl_dtype;

// ---- The library

// "MAJOR.MINOR.PATCH"
const char *tsl_version(void);

// By default the library uses every processor that it may. Results do not depend on the number.
void tsl_set_threads(int count);

// Ends the library's threads and frees the memory that it keeps for reuse. Tensors and later calls remain valid.
void tsl_rest(void);

// ---- Errors

// Later releases may add kinds.
typedef enum {
    TSL_OK = 0,      // nothing has failed yet
    TSL_INVALID = 1, // a wrong shape, dtype, axis or index
    TSL_NO_MEMORY = 2,
    TSL_SYSTEM = 3 // the system refused something else
} tsl_error;

// The calling thread's last failure. The message lasts until its next one.
tsl_error tsl_error_kind(void);
const char *tsl_error_message(void);

// ---- Making tensors

// A copy of row-major data. `shape` has `rank` lengths, at most 16. It may be NULL for rank 0.
tsl_tensor *tsl_from_data(tsl_dtype dtype, int rank, const int64_t *shape, const void *data);

// One value in every place.
tsl_tensor *tsl_full(tsl_dtype dtype, int rank, const int64_t *shape, double value);

// A number that takes the precision of the other operand, as 0.5 does in NumPy: times an f32 tensor, it gives f32.
tsl_tensor *tsl_number(double value);

// ---- Releasing them

// Both accept NULL.
tsl_tensor *tsl_retain(tsl_tensor *x);
void tsl_release(tsl_tensor *x);

// tsl_tmp takes over a reference and lends it back, until tsl_tmp_end is called with an earlier mark. That passes
// `result`, an owned tensor or NULL, through:
//
//     size_t mark = tsl_tmp_mark();
//     return tsl_tmp_end(mark, tsl_relu(tsl_tmp(tsl_add(tsl_tmp(tsl_matmul(x, w)), b))));
size_t tsl_tmp_mark(void);
tsl_tensor *tsl_tmp(tsl_tensor *x);
tsl_tensor *tsl_tmp_end(size_t mark, tsl_tensor *result);

// ---- Reading them

// For these four, x must not be NULL. The shape lasts as long as the tensor.
tsl_dtype tsl_dtype_of(const tsl_tensor *x);
int tsl_rank(const tsl_tensor *x);
const int64_t *tsl_shape(const tsl_tensor *x);
int64_t tsl_size(const tsl_tensor *x);

// Copies the elements out in row-major order, cast to `dtype`. Fails unless there are exactly `count`.
bool tsl_read(tsl_tensor *x, tsl_dtype dtype, void *out, int64_t count);

// ---- Element-wise operations. On large tensors a chain of them runs as one pass, when its result is first needed.

tsl_tensor *tsl_add(tsl_tensor *a, tsl_tensor *b);
tsl_tensor *tsl_sub(tsl_tensor *a, tsl_tensor *b);
tsl_tensor *tsl_mul(tsl_tensor *a, tsl_tensor *b);
tsl_tensor *tsl_div(tsl_tensor *a, tsl_tensor *b);
tsl_tensor *tsl_pow(tsl_tensor *a, tsl_tensor *b);
tsl_tensor *tsl_maximum(tsl_tensor *a, tsl_tensor *b);
tsl_tensor *tsl_minimum(tsl_tensor *a, tsl_tensor *b);
tsl_tensor *tsl_equal(tsl_tensor *a, tsl_tensor *b);
tsl_tensor *tsl_less(tsl_tensor *a, tsl_tensor *b);
tsl_tensor *tsl_where(tsl_tensor *condition, tsl_tensor *a, tsl_tensor *b);
tsl_tensor *tsl_neg(tsl_tensor *x);
tsl_tensor *tsl_abs(tsl_tensor *x);
tsl_tensor *tsl_sqrt(tsl_tensor *x);
tsl_tensor *tsl_exp(tsl_tensor *x);
tsl_tensor *tsl_log(tsl_tensor *x);
tsl_tensor *tsl_tanh(tsl_tensor *x);
tsl_tensor *tsl_sigmoid(tsl_tensor *x);
tsl_tensor *tsl_relu(tsl_tensor *x);
tsl_tensor *tsl_cast(tsl_tensor *x, tsl_dtype dtype);

// ---- Reductions, along one axis or all. `keepdims` leaves a length of 1 in place of each.

#define TSL_ALL_AXES INT_MIN

tsl_tensor *tsl_sum(tsl_tensor *x, int axis, bool keepdims);
tsl_tensor *tsl_mean(tsl_tensor *x, int axis, bool keepdims);
tsl_tensor *tsl_max(tsl_tensor *x, int axis, bool keepdims);

// The i64 position of the first greatest element.
tsl_tensor *tsl_argmax(tsl_tensor *x, int axis);

// ---- Shapes and parts

// One length may be -1, for what the others leave.
tsl_tensor *tsl_reshape(tsl_tensor *x, int rank, const int64_t *shape);

// Exchanges two axes.
tsl_tensor *tsl_transpose(tsl_tensor *x, int first, int second);

// `length` positions of an axis, from `start` on. They must all exist.
tsl_tensor *tsl_slice(tsl_tensor *x, int axis, int64_t start, int64_t length);

// The slices of x at the integers `ids`, whose shape replaces the axis: NumPy's `take`.
tsl_tensor *tsl_gather(tsl_tensor *x, tsl_tensor *ids, int axis);

tsl_tensor *tsl_concat(tsl_tensor *const *parts, int count, int axis);

// ---- Networks

// NumPy's matmul. Large products load OpenBLAS on first need.
tsl_tensor *tsl_matmul(tsl_tensor *a, tsl_tensor *b);

// The mean loss, with classes along the last axis. The labels are integer ids, or probabilities shaped as the logits.
tsl_tensor *tsl_cross_entropy(tsl_tensor *logits, tsl_tensor *labels);

tsl_tensor *tsl_softmax(tsl_tensor *x, int axis);
tsl_tensor *tsl_log_softmax(tsl_tensor *x, int axis);

// The gradient for x, from y = log_softmax(x) and the gradient dy for y.
tsl_tensor *tsl_log_softmax_grad(tsl_tensor *y, tsl_tensor *dy, int axis);

// The plain forms work in the caller's memory and allocate nothing. The arrays are row-major, of one shape, and TSL_F32
// or TSL_F64. `out` may be the same array as an input. They fail only on a wrong dtype, shape or axis.
bool tsl_log_softmax_plain(void *out, const void *x, tsl_dtype dtype, int rank, const int64_t *shape, int axis);
bool tsl_log_softmax_grad_plain(void *out, const void *y, const void *dy, tsl_dtype dtype, int rank,
                                const int64_t *shape, int axis);

// ---- Gradients

// Computes one real number from the parameters, which it borrows. It gives an owned tensor, or NULL after a failure.
// What it passes to tsl_tmp is released when it returns.
typedef tsl_tensor *tsl_function(tsl_tensor *const *parameters, void *context);

// Calls f once, and sets gradients[i] to the gradient of its result for parameters[i], in that one's shape and dtype.
// The parameters are float or complex. `value` gets the result itself, unless it is NULL. After a failure, all of these
// are NULL. f may itself call tsl_grad, which gives derivatives of higher order.
bool tsl_grad(tsl_function *f, void *context, tsl_tensor *const *parameters, int count, tsl_tensor **value,
              tsl_tensor **gradients);

// The same value, as a constant for every gradient.
tsl_tensor *tsl_stop_gradient(tsl_tensor *x);

#ifdef __cplusplus
}
#endif

#endif

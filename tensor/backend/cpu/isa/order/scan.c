#include "tensor/backend/cpu/kernels/scan.h"

#include <assert.h>

#include "tensor/backend/cpu/isa/vector.h"
#include "tensor/core/error.h"
#include "tensor/core/shape.h"

enum {
    ROWS_ABREAST = 4, // A step waits for the one before it, so several rows advance together.
    STRETCH = 64,     // terms between the carries of a split sum
    STEPS_PER_POLL = 1024,
};

ALWAYS_INLINE bool may_go_on(int64_t steps_done) {
    return steps_done % STEPS_PER_POLL != 0 || !ts_interrupt_requested();
}

// ---- Any recurrence

#define R(name) scan_integer_##name
#define Element uint64_t
#define Accumulator uint64_t
#include "tensor/backend/cpu/isa/order/recurrence.inc"

#define R(name) scan_f32_##name
#define Element float
#define Accumulator double
#include "tensor/backend/cpu/isa/order/recurrence.inc"

#define R(name) scan_f64_##name
#define Element double
#define Accumulator double
#include "tensor/backend/cpu/isa/order/recurrence.inc"

#define R(name) scan_c64_##name
#define Element float _Complex
#define Accumulator double _Complex
#include "tensor/backend/cpu/isa/order/recurrence.inc"

#define R(name) scan_c128_##name
#define Element double _Complex
#define Accumulator double _Complex
#include "tensor/backend/cpu/isa/order/recurrence.inc"

// ---- Split sums, a term at a time

static void split_sum_rows(const ScanBundle *bundle) {
    double *out = bundle->out;
    const double *terms = bundle->terms;
    const int64_t step = bundle->step;
    for (int64_t row = 0; row < bundle->width; row++) {
        int64_t at = bundle->start + row * bundle->length;
        SplitSum sum = {-0.0, -0.0};
        for (int64_t left = bundle->length; left > 0 && !ts_interrupt_requested(); left -= STRETCH) {
            for (int64_t i = ts_min(left, STRETCH); i > 0; i--, at += step) {
                sum.recent += terms[at];
                out[at] = sum.carried + sum.recent;
            }
            if (left > STRETCH)
                sum = ts_carry(sum);
        }
    }
}

static void split_sum_columns(const ScanBundle *bundle) {
    double *out = bundle->out;
    const double *terms = bundle->terms;
    const int64_t width = bundle->width;
    double carried[TS_MAX_COLUMNS], recent[TS_MAX_COLUMNS];
    assert(width <= TS_MAX_COLUMNS);
    for (int64_t j = 0; j < width; j++)
        carried[j] = recent[j] = -0.0;
    for (int64_t i = 1, at = bundle->start; i <= bundle->length && may_go_on(i); i++, at += bundle->step) {
        INDEPENDENT
        for (int64_t j = 0; j < width; j++) {
            recent[j] += terms[at + j];
            out[at + j] = carried[j] + recent[j];
        }
        for (int64_t j = 0; i % STRETCH == 0 && j < width; j++) {
            SplitSum sum = ts_carry((SplitSum){carried[j], recent[j]});
            carried[j] = sum.carried;
            recent[j] = sum.recent;
        }
    }
}

// ---- Sums of blocks, a vector at a time

// The running sums of the lanes, by Sklansky's method: each step adds the last lane of a group to all of the next
// group. Unlike adding shifted copies, that keeps sums of positive terms in order.
ALWAYS_INLINE VecF64 running_sums(VecF64 v) {
    VecF64 nothing = f64_splat(-0.0);
#if VECTOR_BYTES == 64
    v += SHUFFLE(VecI64, v, nothing, 8, 0, 10, 2, 12, 4, 14, 6);
    v += SHUFFLE(VecI64, v, nothing, 8, 9, 1, 1, 12, 13, 5, 5);
    return v + SHUFFLE(VecI64, v, nothing, 8, 9, 10, 11, 3, 3, 3, 3);
#elif VECTOR_BYTES == 32
    v += SHUFFLE(VecI64, v, nothing, 4, 0, 6, 2);
    return v + SHUFFLE(VecI64, v, nothing, 4, 5, 1, 1);
#else
    return v + SHUFFLE(VecI64, v, nothing, 2, 0);
#endif
}

ALWAYS_INLINE VecF64 splat_last(VecF64 v) {
    return f64_splat(v[F64_LANES - 1]);
}

// As many floats as a vector has doubles.
typedef float HalfOfF32 __attribute__((vector_size(VECTOR_BYTES / 2), aligned(1), may_alias));

static bool sum_f32_block(void *results, PartialSum *total, const void *x, int64_t count, const PartialSum *before) {
    float *out = results;
    const float *terms = x;
    const double offset = before->single;
    VecF64 so_far = f64_splat(-0.0);
    int64_t i = 0;
    for (; i + F32_LANES <= count; i += F32_LANES) {
        VecF32 v = f32_load(terms + i);
#pragma GCC unroll 2
        for (int half = 0; half < 2; half++) {
            VecF64 sums = running_sums(f32_widen(v, half));
            if (out)
                *(HalfOfF32 *)(out + i + half * F64_LANES) =
                    __builtin_convertvector(offset + (so_far + sums), HalfOfF32);
            so_far += splat_last(sums);
        }
    }
    double sum = so_far[0];
    for (; i < count; i++) {
        sum += terms[i];
        if (out)
            out[i] = (float)(offset + sum);
    }
    *total = TS_EMPTY_SUM;
    total->single = sum;
    return true;
}

ALWAYS_INLINE bool sum_f64(double *out, PartialSum *total, const double *terms, int64_t count, SplitSum before) {
    SplitSum sum = {-0.0, -0.0};
    VecF64 largest = {0};
    int64_t whole = count - count % F64_LANES;
    for (int64_t first = 0; first < whole; first += STRETCH) {
        // Each stretch starts from nothing, so that its additions need not wait for the last carry.
        VecF64 so_far = f64_splat(-0.0);
        for (int64_t i = first; i < ts_min(first + STRETCH, whole); i += F64_LANES) {
            VecF64 v = f64_load(terms + i);
            VecF64 sums = running_sums(v);
            VecF64 in_block = sum.carried + (sum.recent + (so_far + sums));
            if (out)
                f64_store(out + i, before.carried + (before.recent + in_block));
            so_far += splat_last(sums);
            largest = f64_max(f64_abs(v), largest);
        }
        sum.recent += so_far[0];
        sum = ts_carry(sum);
    }
    for (int64_t i = whole; i < count; i++) {
        sum.recent += terms[i];
        if (out)
            out[i] = before.carried + (before.recent + (sum.carried + sum.recent));
        largest = f64_max(f64_splat(fabs(terms[i])), largest);
    }
    *total = TS_EMPTY_SUM;
    total->split = sum;
    return f64_greatest(largest) < 0x1p900;
}

static bool sum_f64_block(void *out, PartialSum *total, const void *terms, int64_t count, const PartialSum *before) {
    if (out)
        return sum_f64(out, total, terms, count, before->split);
    return sum_f64(NULL, total, terms, count, before->split);
}

static bool sum_i64_block(void *results, PartialSum *total, const void *x, int64_t count, const PartialSum *before) {
    uint64_t *out = results;
    const uint64_t *terms = x;
    uint64_t sum = before->integer;
    for (int64_t i = 0; i < count; i++) {
        sum += terms[i];
        if (out)
            out[i] = sum;
    }
    *total = TS_EMPTY_SUM;
    total->integer = sum - before->integer;
    return true;
}

const ScanKernels ISA_FAMILY(scan) = {
    .recurrence = {[TS_I64] = {scan_integer_rows, scan_integer_columns},
                   [TS_F32] = {scan_f32_rows, scan_f32_columns},
                   [TS_F64] = {scan_f64_rows, scan_f64_columns},
                   [TS_C64] = {scan_c64_rows, scan_c64_columns},
                   [TS_C128] = {scan_c128_rows, scan_c128_columns}},
    .split_sum = {split_sum_rows, split_sum_columns},
    .block_sum = {[TS_I64] = sum_i64_block, [TS_F32] = sum_f32_block, [TS_F64] = sum_f64_block},
};

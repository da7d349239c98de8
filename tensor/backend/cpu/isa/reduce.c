// The reduction kernels, and their table by dtype.
#include "tensor/backend/cpu/kernels/reduce.h"

#include <float.h>
#include <math.h>

#include "tensor/backend/cpu/isa/loops.h"
#include "tensor/core/shape.h"

// How many floats a lane adds up before its sum joins the double total.
enum { STRETCH = 8 };

// Lane k is f64_sum(vectors[k]), to the bit. Each step adds halves as that does, but those of two vectors at once.
ALWAYS_INLINE VecF64 sums_of_vectors(VecF64 *vectors) {
#pragma GCC unroll 4
    for (int lanes = F64_LANES / 2; lanes > 0; lanes /= 2) {
        VecI64 second = (f64_lane_numbers() & lanes) != 0;
#pragma GCC unroll 4
        for (int k = 0; k < lanes; k++) {
            VecF64 crossed = f64_select(second, vectors[k], vectors[k + lanes]);
            vectors[k] =
                f64_select(second, vectors[k + lanes], vectors[k]) + f64_swap(crossed, lanes * (int)sizeof(double));
        }
    }
    return vectors[0];
}

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/reduce_float.inc"
#include "tensor/backend/cpu/isa/reduce_squares.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/reduce_float.inc"
#include "tensor/backend/cpu/isa/reduce_squares.inc"
#undef REAL_BITS

#define REAL_BITS 64
#include "tensor/backend/cpu/isa/finite.inc"

// The squares about the mean, given those about a centre near it. The two terms nearly cancel if the elements are
// nearly equal, so what rounding leaves out of the mean distance is taken away too.
ALWAYS_INLINE Vec squares_about_mean(Vec squares, Vec distances, double length) {
    Vec mean = distances / length;
    Vec left_out = V(fma)(-mean, V(splat)(length), distances);
    return V(max)(V(splat)(0), V(fma)(-mean, distances, squares) - left_out * mean);
}

static unsigned conclude(double *totals, const double *distances, int64_t total_count, const FoldEnding *how) {
    const FoldEnding ending = *how;
    unsigned faults = V(all_finite)(totals, total_count) ? 0 : TOTAL_NOT_FINITE;
    if (!ending.squares) {
        if (ending.divisor != 1)
            EACH_VECTOR(total_count, STORE(totals, LOAD(totals) / ending.divisor));
        return faults;
    }
    Mask too_small = {0};
    EACH_VECTOR(total_count, {
        Vec total = LOAD(totals);
        too_small |= (Mask)(total > 0) & (Mask)(total < ending.least);
        if (distances)
            total = squares_about_mean(total, LOAD(distances), ending.length);
        if (ending.divisor != 1)
            total /= ending.divisor;
        if (ending.root)
            total = V(sqrt)(total);
        STORE(totals, total);
    });
    if (ending.divisor < 1 && !V(all_finite)(totals, total_count))
        faults |= TOTAL_NOT_FINITE;
    return V(any)(too_small) ? faults | TOTAL_TOO_SMALL : faults;
}
#undef REAL_BITS

// Columns are folded this many rows at a time, so that an accumulator is loaded and stored once for them all.
enum { PLAIN_BAND = 4 };

// These define name_rows and name_columns from an expression in the accumulator, `total`, and an element, `x`.
#define PLAIN_ROWS(name, In, Total, expression)                                                    \
    static void name##_rows(void *accumulators, const void *block, int64_t rows, int64_t length) { \
        for (int64_t r = 0; r < rows; r++) {                                                       \
            Total total = ((Total *)accumulators)[r];                                              \
            for (int64_t i = 0; i < length; i++) {                                                 \
                In x = ((const In *)block)[r * length + i];                                        \
                total = (expression);                                                              \
            }                                                                                      \
            ((Total *)accumulators)[r] = total;                                                    \
        }                                                                                          \
    }

#define PLAIN_COLUMNS(name, In, Total, expression)                                                                    \
    ALWAYS_INLINE void name##_band(void *accumulators, const In *band, int height, int64_t length, int64_t stride) {  \
        INDEPENDENT                                                                                                   \
        for (int64_t i = 0; i < length; i++) {                                                                        \
            Total total = ((Total *)accumulators)[i];                                                                 \
            for (int r = 0; r < height; r++) {                                                                        \
                In x = band[r * stride + i];                                                                          \
                total = (expression);                                                                                 \
            }                                                                                                         \
            ((Total *)accumulators)[i] = total;                                                                       \
        }                                                                                                             \
    }                                                                                                                 \
    static void name##_columns(void *accumulators, const void *block, int64_t rows, int64_t length, int64_t stride) { \
        int64_t r = 0;                                                                                                \
        for (; r + PLAIN_BAND <= rows; r += PLAIN_BAND)                                                               \
            name##_band(accumulators, (const In *)block + r * stride, PLAIN_BAND, length, stride);                    \
        for (; r < rows; r++)                                                                                         \
            name##_band(accumulators, (const In *)block + r * stride, 1, length, stride);                             \
    }

#define PLAIN_FOLD(name, In, Total, expression) \
    PLAIN_ROWS(name, In, Total, expression)     \
    PLAIN_COLUMNS(name, In, Total, expression)

// The extreme is found first. Then the search for it passes over whole stretches that do not hold it.
#define INTEGER_EXTREMES(type, In)                                                                                   \
    PLAIN_FOLD(type##_max, In, In, x > total ? x : total)                                                            \
    PLAIN_FOLD(type##_min, In, In, x < total ? x : total)                                                            \
    ALWAYS_INLINE bool type##_holds(const In *stretch, In value) {                                                   \
        In matches = 0;                                                                                              \
        for (int i = 0; i < SEARCH_STRETCH; i++)                                                                     \
            matches += stretch[i] == value;                                                                          \
        return matches != 0;                                                                                         \
    }                                                                                                                \
    static inline int64_t type##_search_plainly(const In *row, int64_t length, bool greatest) {                      \
        int64_t position = 0;                                                                                        \
        In best = row[0];                                                                                            \
        for (int64_t i = 1; i < length; i++) {                                                                       \
            bool is_better = greatest ? row[i] > best : row[i] < best;                                               \
            position = is_better ? i : position;                                                                     \
            best = is_better ? row[i] : best;                                                                        \
        }                                                                                                            \
        return position;                                                                                             \
    }                                                                                                                \
    static void type##_arg_extreme(int64_t *out, const void *x, int64_t rows, int64_t length, bool greatest) {       \
        void (*fold)(void *, const void *, int64_t, int64_t) = greatest ? type##_max_rows : type##_min_rows;         \
        for (int64_t r = 0; r < rows; r++) {                                                                         \
            const In *row = (const In *)x + r * length;                                                              \
            In best = row[0];                                                                                        \
            if (length <= MAX_PLAIN_SEARCH) {                                                                        \
                out[r] =                                                                                             \
                    greatest ? type##_search_plainly(row, length, true) : type##_search_plainly(row, length, false); \
                continue;                                                                                            \
            }                                                                                                        \
            fold(&best, row, 1, length);                                                                             \
            int64_t i = 0;                                                                                           \
            while (i + SEARCH_STRETCH < length && !type##_holds(row + i, best))                                      \
                i += SEARCH_STRETCH;                                                                                 \
            while (row[i] != best)                                                                                   \
                i++;                                                                                                 \
            out[r] = i;                                                                                              \
        }                                                                                                            \
    }

enum { SEARCH_STRETCH = 64, MAX_PLAIN_SEARCH = 24 };

INTEGER_EXTREMES(i8, int8_t)
INTEGER_EXTREMES(i16, int16_t)
INTEGER_EXTREMES(i32, int32_t)
INTEGER_EXTREMES(i64, int64_t)
INTEGER_EXTREMES(u8, uint8_t)
INTEGER_EXTREMES(u16, uint16_t)
INTEGER_EXTREMES(u32, uint32_t)
INTEGER_EXTREMES(u64, uint64_t)

PLAIN_FOLD(u64_sum, uint64_t, uint64_t, total + x)
PLAIN_FOLD(u64_prod, uint64_t, uint64_t, (total * x))
PLAIN_FOLD(f32_prod, float, double, (total * x))
PLAIN_FOLD(f64_prod, double, double, (total * x))
PLAIN_COLUMNS(parts_sum, float, double, total + x)
PLAIN_FOLD(c64_prod, float _Complex, double _Complex, (total * x))
PLAIN_FOLD(c128_prod, double _Complex, double _Complex, (total * x))

// The parts of complex numbers are columns of their own.
static void c64_sum_columns(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride) {
    parts_sum_columns(accumulators, x, rows, 2 * length, 2 * stride);
}

static void c128_sum_columns(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride) {
    f64_sum_columns(accumulators, x, rows, 2 * length, 2 * stride);
}

#define COMPLEX_ARITHMETIC(type, part) \
    [FOLD_SUM] = {part##_complex_sum_rows, type##_sum_columns}, [FOLD_PROD] = {type##_prod_rows, type##_prod_columns}
#define ARITHMETIC(type) \
    [FOLD_SUM] = {type##_sum_rows, type##_sum_columns}, [FOLD_PROD] = {type##_prod_rows, type##_prod_columns}
#define EXTREMES(type) \
    [FOLD_MAX] = {type##_max_rows, type##_max_columns}, [FOLD_MIN] = {type##_min_rows, type##_min_columns}
#define SQUARES(name) [FOLD_SQUARES] = {name##_rows, name##_columns}, [FOLD_NORM] = {name##_rows, name##_columns}
#define CENTRED(name) [FOLD_VARIANCE] = {name##_rows, name##_columns}, [FOLD_DEVIATION] = {name##_rows, name##_columns}

const ReduceKernels ISA_FAMILY(reduce) = {
    .fold =
        {
            [TS_BOOL] = {EXTREMES(u8)},
            [TS_I8] = {EXTREMES(i8)},
            [TS_I16] = {EXTREMES(i16)},
            [TS_I32] = {EXTREMES(i32)},
            [TS_I64] = {EXTREMES(i64), ARITHMETIC(u64)},
            [TS_U8] = {EXTREMES(u8)},
            [TS_U16] = {EXTREMES(u16)},
            [TS_U32] = {EXTREMES(u32)},
            [TS_U64] = {EXTREMES(u64), ARITHMETIC(u64)},
            [TS_F32] = {EXTREMES(f32), ARITHMETIC(f32), SQUARES(f32_squares), CENTRED(f32_centred)},
            [TS_F64] = {EXTREMES(f64), ARITHMETIC(f64), SQUARES(f64_squares), CENTRED(f64_centred)},
            [TS_C64] = {COMPLEX_ARITHMETIC(c64, f32), SQUARES(f32_pairs)},
            [TS_C128] = {COMPLEX_ARITHMETIC(c128, f64), SQUARES(f64_pairs)},
        },
    .add_in_order = {[TS_F32] = f32_add_in_order, [TS_F64] = f64_add_in_order},
    .conclude = conclude,
    .arg_extreme =
        {
            [TS_BOOL] = u8_arg_extreme,
            [TS_I8] = i8_arg_extreme,
            [TS_I16] = i16_arg_extreme,
            [TS_I32] = i32_arg_extreme,
            [TS_I64] = i64_arg_extreme,
            [TS_U8] = u8_arg_extreme,
            [TS_U16] = u16_arg_extreme,
            [TS_U32] = u32_arg_extreme,
            [TS_U64] = u64_arg_extreme,
            [TS_F32] = f32_arg_extreme,
            [TS_F64] = f64_arg_extreme,
        },
};

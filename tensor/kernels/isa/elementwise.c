// The element-wise loops, and their table by dtype.
#include "tensor/kernels/elementwise.h"

#include <complex.h>
#undef complex

#include "tensor/core/string.h"
#include "tensor/kernels/isa/loops.h"
#include "tensor/kernels/isa/vector_math.h"
#include "tensor/kernels/special.h"

// Dividing the least integer by -1 traps, so that divisor is kept from the processor.
static inline int64_t signed_floor_div(int64_t x, int64_t y) {
    if (y == 0 || y == -1)
        return y ? (int64_t)(0 - (uint64_t)x) : 0;
    return x / y - (x % y != 0 && (x < 0) != (y < 0));
}

static inline int64_t signed_mod(int64_t x, int64_t y) {
    int64_t rest = y == 0 || y == -1 ? 0 : x % y;
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

static inline int64_t signed_pow(int64_t x, int64_t y) {
    return y < 0 && x != 1 && x != -1 ? 0 : (int64_t)ts_scalar_wrapping_pow((uint64_t)x, (uint64_t)y);
}

#define INTEGER_BITS 8
#include "tensor/kernels/isa/elementwise_integer.inc"
#define INTEGER_BITS 16
#include "tensor/kernels/isa/elementwise_integer.inc"
#define INTEGER_BITS 32
#include "tensor/kernels/isa/elementwise_integer.inc"
#define INTEGER_BITS 64
#include "tensor/kernels/isa/elementwise_integer.inc"

#define REAL_BITS 32
#include "tensor/kernels/isa/elementwise_complex.inc"
#include "tensor/kernels/isa/elementwise_float.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/kernels/isa/elementwise_complex.inc"
#include "tensor/kernels/isa/elementwise_float.inc"
#undef REAL_BITS

UNARY_LOOP(never_loop, uint8_t, uint8_t, false)
UNARY_LOOP(always_loop, uint8_t, uint8_t, true)
UNARY_LOOP(bool_not_loop, uint8_t, uint8_t, x ^ 1)

BINARY_LOOP(add_overflows_loop, int64_t, uint8_t, __builtin_add_overflow(x, y, &x))
BINARY_LOOP(sub_overflows_loop, int64_t, uint8_t, __builtin_sub_overflow(x, y, &x))
BINARY_LOOP(mul_overflows_loop, int64_t, uint8_t, __builtin_mul_overflow(x, y, &x))
BINARY_LOOP(pow_overflows_loop, int64_t, uint8_t, ts_scalar_pow_overflows(x, y))

typedef String *Text;
BINARY_LOOP(str_equal_loop, Text, uint8_t, ts_string_compare(x, y) == 0)
BINARY_LOOP(str_not_equal_loop, Text, uint8_t, ts_string_compare(x, y) != 0)
BINARY_LOOP(str_less_loop, Text, uint8_t, ts_string_compare(x, y) < 0)
BINARY_LOOP(str_less_equal_loop, Text, uint8_t, ts_string_compare(x, y) <= 0)

LOOP_FUNCTION(bits128_where_loop) {
    for (int64_t i = 0; i < n; i++)
        ((double _Complex *)out)[i] = ((const double _Complex *)(((const uint8_t *)a)[i] ? b : c))[i];
}

#define INTEGER_LOOPS(type, width)                                                                                   \
    [LOOP_NEG] = bits##width##_neg_loop, [LOOP_SQUARE] = bits##width##_square_loop,                                  \
    [LOOP_ADD] = bits##width##_add_loop, [LOOP_SUB] = bits##width##_sub_loop, [LOOP_MUL] = bits##width##_mul_loop,   \
    [LOOP_AND] = bits##width##_and_loop, [LOOP_OR] = bits##width##_or_loop, [LOOP_EQUAL] = bits##width##_equal_loop, \
    [LOOP_NOT_EQUAL] = bits##width##_not_equal_loop, [LOOP_WHERE] = bits##width##_where_loop,                        \
    [LOOP_NOT] = bits##width##_invert_loop, [LOOP_SCALE] = bits##width##_mul_loop,                                   \
    [LOOP_IMAG] = bits##width##_zero_loop, [LOOP_FLOOR] = bits##width##_copy_loop,                                   \
    [LOOP_CEIL] = bits##width##_copy_loop, [LOOP_ROUND] = bits##width##_copy_loop,                                   \
    [LOOP_REAL] = bits##width##_copy_loop, [LOOP_CONJ] = bits##width##_copy_loop, [LOOP_IS_NAN] = never_loop,        \
    [LOOP_IS_INF] = never_loop, [LOOP_IS_FINITE] = always_loop, [LOOP_SIGN] = type##_sign_loop,                      \
    [LOOP_FLOOR_DIV] = type##_floor_div_loop, [LOOP_MOD] = type##_mod_loop, [LOOP_POW] = type##_pow_loop,            \
    [LOOP_MAXIMUM] = type##_maximum_loop, [LOOP_MINIMUM] = type##_minimum_loop,                                      \
    [LOOP_RELU_GRAD] = type##_relu_grad_loop, [LOOP_LESS] = type##_less_loop,                                        \
    [LOOP_LESS_EQUAL] = type##_less_equal_loop

#define SIGNED_LOOPS(width) \
    INTEGER_LOOPS(i##width, width), [LOOP_ABS] = i##width##_abs_loop, [LOOP_RELU] = i##width##_relu_loop

#define UNSIGNED_LOOPS(width) \
    INTEGER_LOOPS(u##width, width), [LOOP_ABS] = bits##width##_copy_loop, [LOOP_RELU] = bits##width##_copy_loop

#define INEXACT_LOOPS(type, width)                                                                            \
    [LOOP_NEG] = type##_neg_loop, [LOOP_ABS] = type##_abs_loop, [LOOP_SIGN] = type##_sign_loop,               \
    [LOOP_SQUARE] = type##_square_loop, [LOOP_SQRT] = type##_sqrt_loop, [LOOP_RSQRT] = type##_rsqrt_loop,     \
    [LOOP_EXP] = type##_exp_loop, [LOOP_EXPM1] = type##_expm1_loop, [LOOP_LOG] = type##_log_loop,             \
    [LOOP_LOG1P] = type##_log1p_loop, [LOOP_LOG2] = type##_log2_loop, [LOOP_LOG10] = type##_log10_loop,       \
    [LOOP_SIN] = type##_sin_loop, [LOOP_COS] = type##_cos_loop, [LOOP_TAN] = type##_tan_loop,                 \
    [LOOP_ASIN] = type##_asin_loop, [LOOP_ACOS] = type##_acos_loop, [LOOP_ATAN] = type##_atan_loop,           \
    [LOOP_SINH] = type##_sinh_loop, [LOOP_COSH] = type##_cosh_loop, [LOOP_TANH] = type##_tanh_loop,           \
    [LOOP_SIGMOID] = type##_sigmoid_loop, [LOOP_ADD] = type##_add_loop, [LOOP_SUB] = type##_sub_loop,         \
    [LOOP_MUL] = type##_mul_loop, [LOOP_DIV] = type##_div_loop, [LOOP_POW] = type##_pow_loop,                 \
    [LOOP_SCALE] = type##_scale_loop, [LOOP_IS_NAN] = type##_is_nan_loop, [LOOP_IS_INF] = type##_is_inf_loop, \
    [LOOP_IS_FINITE] = type##_is_finite_loop, [LOOP_EQUAL] = type##_equal_loop,                               \
    [LOOP_NOT_EQUAL] = type##_not_equal_loop, [LOOP_WHERE] = bits##width##_where_loop

#define FLOAT_LOOPS(type, width)                                                                                    \
    INEXACT_LOOPS(type, width),                                                                                     \
        [LOOP_ERF] = type##_erf_loop, [LOOP_ERFINV] = type##_erfinv_loop, [LOOP_LGAMMA] = type##_lgamma_loop,       \
        [LOOP_DIGAMMA] = type##_digamma_loop, [LOOP_POLYGAMMA] = type##_polygamma_loop,                             \
        [LOOP_FLOOR] = type##_floor_loop, [LOOP_CEIL] = type##_ceil_loop, [LOOP_ROUND] = type##_round_loop,         \
        [LOOP_RELU] = type##_relu_loop, [LOOP_RELU_GRAD] = type##_relu_grad_loop, [LOOP_SILU] = type##_silu_loop,   \
        [LOOP_SOFTPLUS] = type##_softplus_loop, [LOOP_GELU] = type##_gelu_loop,                                     \
        [LOOP_GELU_TANH] = type##_gelu_tanh_loop, [LOOP_FLOOR_DIV] = type##_floor_div_loop,                         \
        [LOOP_MOD] = type##_mod_loop, [LOOP_MAXIMUM] = type##_maximum_loop, [LOOP_MINIMUM] = type##_minimum_loop,   \
        [LOOP_ATAN2] = type##_atan2_loop, [LOOP_COMPLEX] = type##_complex_loop, [LOOP_LESS] = type##_less_loop,     \
        [LOOP_LESS_EQUAL] = type##_less_equal_loop, [LOOP_REAL] = type##_copy_loop, [LOOP_CONJ] = type##_copy_loop, \
        [LOOP_IMAG] = bits##width##_zero_loop

#define COMPLEX_LOOPS(type, width)                                                              \
    INEXACT_LOOPS(type, width), [LOOP_REAL] = type##_real_loop, [LOOP_IMAG] = type##_imag_loop, \
                                [LOOP_CONJ] = type##_conj_loop

#define ENDINGS(first) \
    { first##_add_loop, first##_sub_loop, first##_mul_loop, first##_sub_from_loop, first##_square_loop }
#define PAIRS(type) \
    { ENDINGS(type##_add), ENDINGS(type##_sub), ENDINGS(type##_mul) }

const ElementwiseKernels ISA_FAMILY(elementwise) = {
    .loop =
        {
            [TS_BOOL] = {[LOOP_ABS] = bits8_copy_loop,    [LOOP_SIGN] = bits8_copy_loop,
                         [LOOP_SQUARE] = bits8_copy_loop, [LOOP_FLOOR] = bits8_copy_loop,
                         [LOOP_CEIL] = bits8_copy_loop,   [LOOP_ROUND] = bits8_copy_loop,
                         [LOOP_RELU] = bits8_copy_loop,   [LOOP_REAL] = bits8_copy_loop,
                         [LOOP_CONJ] = bits8_copy_loop,   [LOOP_IMAG] = never_loop,
                         [LOOP_NOT] = bool_not_loop,      [LOOP_ADD] = bits8_or_loop,
                         [LOOP_OR] = bits8_or_loop,       [LOOP_MAXIMUM] = bits8_or_loop,
                         [LOOP_MUL] = bits8_and_loop,     [LOOP_AND] = bits8_and_loop,
                         [LOOP_MINIMUM] = bits8_and_loop, [LOOP_SCALE] = bits8_and_loop,
                         [LOOP_WHERE] = bits8_where_loop, [LOOP_IS_NAN] = never_loop,
                         [LOOP_IS_INF] = never_loop,      [LOOP_IS_FINITE] = always_loop,
                         [LOOP_EQUAL] = bits8_equal_loop, [LOOP_NOT_EQUAL] = bits8_not_equal_loop,
                         [LOOP_LESS] = u8_less_loop,      [LOOP_LESS_EQUAL] = u8_less_equal_loop},
            [TS_I8] = {SIGNED_LOOPS(8)},
            [TS_I16] = {SIGNED_LOOPS(16)},
            [TS_I32] = {SIGNED_LOOPS(32)},
            [TS_I64] =
                {SIGNED_LOOPS(64), [LOOP_ADD_OVERFLOWS] = add_overflows_loop, [LOOP_SUB_OVERFLOWS] = sub_overflows_loop,
                 [LOOP_MUL_OVERFLOWS] = mul_overflows_loop, [LOOP_POW_OVERFLOWS] = pow_overflows_loop},
            [TS_U8] = {UNSIGNED_LOOPS(8)},
            [TS_U16] = {UNSIGNED_LOOPS(16)},
            [TS_U32] = {UNSIGNED_LOOPS(32)},
            [TS_U64] = {UNSIGNED_LOOPS(64)},
            [TS_F16] = {[LOOP_WHERE] = bits16_where_loop},
            [TS_BF16] = {[LOOP_WHERE] = bits16_where_loop},
            [TS_F32] = {FLOAT_LOOPS(f32, 32)},
            [TS_F64] = {FLOAT_LOOPS(f64, 64)},
            [TS_C64] = {COMPLEX_LOOPS(c64, 64)},
            [TS_C128] = {COMPLEX_LOOPS(c128, 128)},
            [TS_STR] = {[LOOP_WHERE] = sizeof(Text) == 8 ? bits64_where_loop : bits32_where_loop,
                        [LOOP_EQUAL] = str_equal_loop,
                        [LOOP_NOT_EQUAL] = str_not_equal_loop,
                        [LOOP_LESS] = str_less_loop,
                        [LOOP_LESS_EQUAL] = str_less_equal_loop},
        },
    .paired = {PAIRS(f32), PAIRS(f64)},
};

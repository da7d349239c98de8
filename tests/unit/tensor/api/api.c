// The public C interface.
#include <math.h>

#include "tensor/api/tsl.h"
#include "tensor/core/memory.h"
#include "tests/unit/test.h"

enum { MOST = 16 };

#define SHAPE(...) (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((int64_t[]){__VA_ARGS__})
#define EXPECT(x, ...) expect(#x, x, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

// Takes over x.
static void expect(const char *text, tsl_tensor *x, const double *wanted, int64_t count) {
    double got[MOST];
    ck_assert_msg(tsl_read(x, TSL_F64, got, count), "%s: %s", text, tsl_error_message());
    for (int i = 0; i < count; i++)
        ck_assert_msg(fabs(got[i] - wanted[i]) < 1e-5, "%s: element %d is %g, not %g", text, i, got[i], wanted[i]);
    tsl_release(x);
}

static tsl_tensor *matrix(void) {
    return tsl_tmp(tsl_from_data(TSL_F32, SHAPE(2, 3), (float[]){1, 2, 3, 6, 5, 4}));
}

static tsl_tensor *pair(double first, double second) {
    return tsl_tmp(tsl_from_data(TSL_F64, SHAPE(2), (double[]){first, second}));
}

static tsl_tensor *ids(int32_t first, int32_t second) {
    return tsl_tmp(tsl_from_data(TSL_I32, SHAPE(2), (int32_t[]){first, second}));
}

TEST(a_tensor_tells_its_type_and_elements) {
    tsl_tensor *x = tsl_tmp(tsl_mul(tsl_tmp(tsl_transpose(matrix(), 0, -1)), tsl_tmp(tsl_number(2))));
    ck_assert(tsl_dtype_of(x) == TSL_F32 && tsl_rank(x) == 2 && tsl_size(x) == 6);
    ck_assert(tsl_shape(x)[0] == 3 && tsl_shape(x)[1] == 2);
    EXPECT(tsl_retain(x), 2, 12, 4, 10, 6, 8);
    float strided[6];
    ASSERT_OK(tsl_read(tsl_tmp(tsl_transpose(matrix(), 1, 0)), TSL_F32, strided, 6));
    ck_assert(strided[1] == 6 && strided[4] == 3);
    EXPECT(tsl_full(TSL_BF16, SHAPE(3), 1.5), 1.5, 1.5, 1.5);
    EXPECT(tsl_from_data(TSL_U8, 0, NULL, &(uint8_t){200}), 200);
    ASSERT_OK(tsl_read(tsl_tmp(tsl_from_data(TSL_F32, SHAPE(0, 3), NULL)), TSL_I64, NULL, 0));
    tsl_tmp_end(0, NULL);
}
END_TEST

TEST(each_element_wise_function_is_the_one_it_names) {
    tsl_tensor *a = pair(4, -1), *b = pair(2, 3);
    EXPECT(tsl_add(a, b), 6, 2);
    EXPECT(tsl_sub(a, b), 2, -4);
    EXPECT(tsl_mul(a, b), 8, -3);
    EXPECT(tsl_div(a, b), 2, -1.0 / 3);
    EXPECT(tsl_pow(a, b), 16, -1);
    EXPECT(tsl_maximum(a, b), 4, 3);
    EXPECT(tsl_minimum(a, b), 2, -1);
    EXPECT(tsl_equal(a, pair(4, 0)), 1, 0);
    EXPECT(tsl_where(tsl_tmp(tsl_less(a, b)), b, a), 4, 3);
    EXPECT(tsl_neg(a), -4, 1);
    EXPECT(tsl_abs(a), 4, 1);
    EXPECT(tsl_sqrt(b), sqrt(2), sqrt(3));
    EXPECT(tsl_exp(b), exp(2), exp(3));
    EXPECT(tsl_log(b), log(2), log(3));
    EXPECT(tsl_tanh(a), tanh(4), tanh(-1));
    EXPECT(tsl_sigmoid(a), 1 / (1 + exp(-4)), 1 / (1 + exp(1)));
    EXPECT(tsl_relu(a), 4, 0);
    EXPECT(tsl_cast(pair(2.7, -1.2), TSL_I16), 2, -1);
    tsl_tmp_end(0, NULL);
}
END_TEST

TEST(reductions_parts_and_products) {
    tsl_tensor *x = matrix();
    EXPECT(tsl_sum(x, TSL_ALL_AXES, false), 21);
    EXPECT(tsl_sub(x, tsl_tmp(tsl_mean(x, -1, true))), -1, 0, 1, 1, 0, -1);
    EXPECT(tsl_max(x, 0, false), 6, 5, 4);
    EXPECT(tsl_argmax(x, 1), 2, 0);
    EXPECT(tsl_argmax(x, TSL_ALL_AXES), 3);
    EXPECT(tsl_slice(tsl_tmp(tsl_reshape(x, SHAPE(-1, 2))), 0, 1, 2), 3, 6, 5, 4);
    EXPECT(tsl_gather(x, ids(2, 0), 1), 3, 1, 4, 6);
    EXPECT(tsl_concat((tsl_tensor *[]){pair(1, 2), ids(3, 4)}, 2, 0), 1, 2, 3, 4);
    EXPECT(tsl_matmul(pair(1, 10), x), 61, 52, 43);
    EXPECT(tsl_softmax(pair(0, log(3)), 0), 0.25, 0.75);
    EXPECT(tsl_cross_entropy(x, ids(2, 0)), log(1 + exp(-1) + exp(-2)));
    tsl_tmp_end(0, NULL);
}
END_TEST

TEST(log_softmax_has_a_managed_and_a_plain_form) {
    tsl_tensor *y = tsl_tmp(tsl_log_softmax(pair(0, log(3)), -1));
    EXPECT(tsl_retain(y), log(0.25), log(0.75));
    EXPECT(tsl_log_softmax_grad(y, pair(1, 0), -1), 0.75, -0.75);

    double x[] = {0, log(3)}, dy[] = {1, 0};
    uint64_t before = ts_allocations().calls;
    ASSERT_OK(tsl_log_softmax_plain(x, x, TSL_F64, SHAPE(2), -1));
    ASSERT_OK(tsl_log_softmax_grad_plain(dy, x, dy, TSL_F64, SHAPE(2), -1));
    ck_assert_uint_eq(ts_allocations().calls, before);
    EXPECT(tsl_concat((tsl_tensor *[]){pair(x[0], x[1]), pair(dy[0], dy[1])}, 2, 0), log(0.25), log(0.75), 0.75, -0.75);
    tsl_tmp_end(0, NULL);
}
END_TEST

TEST(wrong_arguments_are_errors) {
    float out[6];
    ck_assert_int_eq(tsl_error_kind(), TSL_OK);
    ASSERT_FAILS(tsl_from_data(TSL_C128 + 1, SHAPE(1), out), "15 is not a dtype");
    ASSERT_FAILS(tsl_from_data(TSL_F32, 17, (int64_t[17]){0}, out), "from 0 to 16, got 17");
    ASSERT_FAILS(tsl_from_data(TSL_F32, 1, NULL, out), "`shape` is NULL");
    ASSERT_FAILS(tsl_from_data(TSL_F32, SHAPE(2), NULL), "`data` is NULL");
    ASSERT_FAILS(tsl_full(TSL_F32, SHAPE(-2), 0), "-2");
    ASSERT_FAILS(tsl_read(matrix(), TSL_F32, out, 5), "has 6 elements, not 5");
    ASSERT_FAILS(tsl_sum(matrix(), 2, false), "axis 2");
    ASSERT_FAILS(tsl_transpose(matrix(), 0, -3), "axis -3");
    ASSERT_FAILS(tsl_concat(NULL, -1, 0), "cannot have -1 items");
    ASSERT_FAILS(tsl_concat(NULL, 0, 0), "one");
    ASSERT_FAILS(tsl_log_softmax_plain(out, out, TSL_F16, SHAPE(6), 0), "f32 or f64, got f16");
    ASSERT_FAILS(tsl_log_softmax_grad_plain(out, out, out, TSL_F32, SHAPE(6), 1), "axis 1");
    ck_assert_int_eq(tsl_error_kind(), TSL_INVALID);
    ck_assert(!tsl_read(tsl_tmp(tsl_full(TSL_F32, SHAPE(1LL << 50), 0)), TSL_F64, out, 1LL << 50));
    ck_assert_int_eq(tsl_error_kind(), TSL_NO_MEMORY);
    tsl_tmp_end(0, NULL);
}
END_TEST

TEST(null_passes_through_with_the_first_error) {
    tsl_tensor *x = matrix(), *none = tsl_add(x, pair(1, 2));
    tsl_tensor *(*binary[])(tsl_tensor *, tsl_tensor *) = {tsl_add,  tsl_sub,     tsl_mul,          tsl_div,
                                                           tsl_pow,  tsl_maximum, tsl_minimum,      tsl_equal,
                                                           tsl_less, tsl_matmul,  tsl_cross_entropy};
    tsl_tensor *(*unary[])(tsl_tensor *) = {tsl_neg,     tsl_abs,  tsl_sqrt,          tsl_exp,    tsl_log, tsl_tanh,
                                            tsl_sigmoid, tsl_relu, tsl_stop_gradient, tsl_retain, tsl_tmp};
    for (size_t i = 0; i < sizeof binary / sizeof *binary; i++)
        ck_assert(!binary[i](none, x) && !binary[i](x, none));
    for (size_t i = 0; i < sizeof unary / sizeof *unary; i++)
        ck_assert(!unary[i](none));
    ck_assert(!tsl_where(none, x, x) && !tsl_cast(none, TSL_F32) && !tsl_mean(none, 0, false) && !tsl_argmax(none, 0));
    ck_assert(!tsl_reshape(none, 0, NULL) && !tsl_transpose(none, 0, 1) && !tsl_slice(none, 0, 0, 1));
    ck_assert(!tsl_gather(none, x, 0) && !tsl_gather(x, none, 0) && !tsl_concat((tsl_tensor *[]){x, none}, 2, 0));
    ck_assert(!tsl_softmax(none, 0) && !tsl_log_softmax_grad(x, none, 0) && !tsl_read(none, TSL_F32, NULL, 0));
    ck_assert_ptr_nonnull(strstr(tsl_error_message(), "[2, 3]"));
    tsl_tmp_end(0, NULL);
}
END_TEST

// sum(p[0] ** 3 * p[1]), where a third parameter is unused.
static tsl_tensor *cubic(tsl_tensor *const *p, void *context) {
    (void)context;
    return tsl_sum(tsl_tmp(tsl_mul(tsl_tmp(tsl_pow(p[0], tsl_tmp(tsl_number(3)))), p[1])), TSL_ALL_AXES, false);
}

// The sum of cubic's gradient for p[0].
static tsl_tensor *slope(tsl_tensor *const *p, void *context) {
    tsl_tensor *gradients[2];
    if (!tsl_grad(cubic, context, p, 2, NULL, gradients))
        return NULL;
    tsl_release(gradients[1]);
    return tsl_sum(tsl_tmp(gradients[0]), TSL_ALL_AXES, false);
}

static tsl_tensor *first(tsl_tensor *const *p, void *context) {
    (void)context;
    return tsl_retain(p[0]);
}

TEST(gradients_of_first_and_second_order) {
    tsl_tensor *p[] = {pair(1, 2), pair(5, 7), matrix()}, *value, *gradients[3];
    ASSERT_OK(tsl_grad(cubic, NULL, p, 3, &value, gradients));
    EXPECT(value, 61);
    EXPECT(gradients[0], 15, 84);
    EXPECT(gradients[1], 1, 8);
    EXPECT(gradients[2], 0, 0, 0, 0, 0, 0);
    ASSERT_OK(tsl_grad(slope, NULL, p, 2, NULL, gradients));
    EXPECT(gradients[0], 30, 84);
    EXPECT(gradients[1], 3, 12);

    ASSERT_FAILS(tsl_grad(first, NULL, p, 1, &value, gradients), "one real number, but gave f64[2]");
    ck_assert(!value && !gradients[0]);
    ASSERT_FAILS(tsl_grad(first, NULL, (tsl_tensor *[]){ids(1, 2)}, 1, NULL, gradients), "parameter 0 is i32");
    ASSERT_FAILS(tsl_grad(NULL, NULL, p, 1, NULL, gradients), "NULL");
    tsl_tmp_end(0, NULL);
}
END_TEST

TEST(a_gradient_survives_each_failed_allocation) {
    tsl_tensor *p[] = {pair(1, 2), pair(5, 7), matrix()}, *value, *gradients[3];
    size_t live = ts_memory_live();
    for (uint64_t n = 1;; n++) {
        ts_memory_fail_at(n);
        if (tsl_grad(slope, NULL, p, 3, &value, gradients))
            break;
        ck_assert_int_eq(tsl_error_kind(), TSL_NO_MEMORY);
        ck_assert(!value && !gradients[0] && !gradients[1] && !gradients[2]);
        ck_assert_uint_eq(ts_memory_live(), live);
    }
    ts_memory_fail_at(0);
    EXPECT(value, 99);
    EXPECT(gradients[0], 30, 84);
    tsl_release(gradients[1]);
    tsl_release(gradients[2]);
    tsl_tmp_end(0, NULL);
}
END_TEST

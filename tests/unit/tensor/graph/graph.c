// What nodes hold, what tapes merge, and what plans allocate.
#include <math.h>

#include "tensor/compile/plan.h"
#include "tensor/graph/scope.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/linalg/linalg.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"
#include "tensor/transforms/gradient.h"
#include "tests/unit/test.h"

static double first(Tensor *x) {
    ASSERT_OK(ts_force(x));
    return ts_load_f64(x->dtype, x->data);
}

static Tensor *filled(const Shape *shape, double value) {
    return ts_tmp(ts_values(ts_tmp(ts_full(ts_strong(TS_F32), shape, value))));
}

TEST(a_very_long_history_is_walked_and_freed_without_recursion) {
    enum { STEPS = 200000 };
    TmpMark mark = ts_tmp_mark();
    Tensor *x = ts_tmp(ts_render(ts_tmp(ts_float(1)))), *y = ts_retain(x), *gradient;
    for (int i = 0; i < STEPS; i++) {
        Tensor *next = ts_add(y, x);
        ts_release(y);
        y = next;
    }
    Tape tape;
    ASSERT_OK(ts_tape_record(&tape, TAPE_GRADIENT, &x, 1, &y, 1) &&
              ts_backward(&tape, (Tensor *[]){ts_tmp(ts_float(1))}, &gradient));
    ck_assert_double_eq(first(ts_tmp(gradient)), STEPS + 1);
    ts_tape_free(&tape);
    ts_release(y);
    ts_tmp_end(mark, NULL);
}
END_TEST

TEST(a_history_keeps_only_the_values_that_its_rules_read) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = ts_tmp(ts_render(filled(TS_SHAPE(10), 1)));
    Tensor *sum = ts_add(x, x), *exponential = ts_exp(sum), *negative = ts_neg(exponential),
           *y = ts_tmp(ts_sin(negative));
    ts_release_all((Tensor *[]){sum, exponential, negative}, 3);
    ck_assert_ptr_nonnull(ts_input(y, 0)->data);
    ck_assert_ptr_nonnull(ts_input(ts_input(y, 0), 0)->data);
    ck_assert_ptr_null(ts_input(ts_input(ts_input(y, 0), 0), 0)->data);
    ts_tmp_end(mark, NULL);
}
END_TEST

TEST(nothing_is_recorded_once_a_scope_has_closed) {
    TmpMark mark = ts_tmp_mark();
    GradientScope outer, inner;
    ts_scope_open(&outer);
    Tensor *a = ts_tmp(ts_scope_root(&outer, ts_tmp(ts_float(2))));
    ts_scope_open(&inner);
    Tensor *b = ts_tmp(ts_scope_root(&inner, ts_tmp(ts_float(3))));
    ts_scope_close(&inner);
    ck_assert_ptr_null(tmp_mul(b, b)->origin);
    ck_assert(ts_is_traced(tmp_mul(a, b)));
    ts_scope_close(&outer);
    ck_assert_ptr_null(tmp_mul(a, b)->origin);
    ts_tmp_end(mark, NULL);
}
END_TEST

TEST(results_of_one_node_have_their_own_types_and_outlive_each_other) {
    TmpMark mark = ts_tmp_mark();
    Tensor *a = ts_tmp(ts_render(ts_tmp(ts_mul_number(ts_tmp(ts_eye(ts_strong(TS_C64), 3)), 2))));
    Tensor *results[2];
    ASSERT_OK(ts_eigh(a, results));
    Tensor *values = ts_tmp(results[0]);
    ck_assert(values->dtype == TS_F32 && results[1]->dtype == TS_C64);
    ck_assert_ptr_eq(ts_input(values, 0), ts_input(results[1], 0));
    ts_release(results[1]);

    // The sum of the eigenvalues is the trace. Its rule needs the vectors, which only the node still has.
    Tensor *trace = ts_tmp(ts_sum(values, TS_EVERY_AXIS, false));
    Tape tape;
    Tensor *gradient;
    ASSERT_OK(ts_tape_record(&tape, TAPE_GRADIENT, &a, 1, &trace, 1));
    ASSERT_OK(ts_backward(&tape, (Tensor *[]){ts_tmp(ts_float(1))}, &gradient));
    ts_tape_free(&tape);
    ck_assert_double_eq_tol(first(trace), 6, 1e-6);
    ck_assert_double_eq_tol(first(ts_tmp(gradient)), 1, 1e-6);
    ts_tmp_end(mark, NULL);
}
END_TEST

static Tensor *layer(Tensor *x, Tensor *w) {
    return ts_tmp(ts_tanh(tmp_plus(0.5, ts_tmp(ts_matmul(x, w)))));
}

TEST(a_plan_shares_fuses_and_allocates_only_its_result) {
    TmpMark mark = ts_tmp_mark();
    const Shape *shape = TS_SHAPE(8, 8);
    Tensor *in[2], *values[] = {filled(shape, 0.25), filled(shape, 0.125)}, *result;
    for (int i = 0; i < 2; i++)
        in[i] = ts_tmp(ts_placeholder(ts_strong(TS_F32), shape, NULL));
    ASSERT_OK(layer(in[1], in[1]));
    Tensor *out = ts_tmp(ts_sum(tmp_mul(layer(in[0], in[1]), layer(in[0], in[1])), TS_EVERY_AXIS, false));
    Plan *plan = ts_plan_new(&(Graph){in, &out, 2, 1, NULL});
    ASSERT_OK(plan);
    ck_assert_uint_eq(ts_plan_length(plan), 2);

    uint64_t start = ts_allocations().calls;
    ts_release(ts_new(ts_strong(TS_F32), &ts_scalar_shape));
    uint64_t for_one_tensor = ts_allocations().calls - start;
    ASSERT_OK(ts_plan_run(plan, values, &result));
    ck_assert_uint_eq(ts_allocations().calls - start, 2 * for_one_tensor);
    ck_assert_double_eq_tol(first(ts_tmp(result)), 64 * pow(tanh(0.75), 2), 1e-4);
    ts_plan_free(plan);
    ts_tmp_end(mark, NULL);
}
END_TEST

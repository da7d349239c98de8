#include "tests/unit/tensor/compile/tracing.h"

#include <math.h>

#include "tensor/backend/cpu/native/llvm.h"
#include "tensor/control/nodes.h"
#include "tensor/core/compiling.h"
#include "tensor/ops/index/index.h"
#include "tests/unit/test.h"

// The heat at which a loop of a few steps changes tier, after a round or two.
enum { SWITCHING_HEAT = 100 };

static bool is_whole(const Variables *variables) {
    for (int i = 0; i < variables->count; i++)
        if (!variables->at[i])
            return false;
    return true;
}

static Tensor *tmp_placeholder(const Tensor *like) {
    return ts_tmp(ts_placeholder(ts_type(like), &like->shape, NULL));
}

static void take_results(Variables *variables, Tensor **results) {
    for (int i = 0; i < variables->count; i++)
        variables->at[i] = ts_tmp(results[i]);
}

static void trace_for(Variables *variables, int64_t rounds, Block body, uint64_t seed) {
    enum { MOST = MAX_VARIABLES + 2 };
    Tensor *initial[MOST] = {ts_tmp(ts_bool(rounds > 0)), tmp_int(0)};
    Tensor *placeholders[MOST], *outputs[MOST], *results[MOST];
    size_t count = (size_t)variables->count + 2;
    memcpy(initial + 2, variables->at, sizeof variables->at);
    Trace trace;
    ts_trace_begin(&trace);
    for (size_t i = 0; i < count; i++)
        placeholders[i] = tmp_placeholder(initial[i]);
    memcpy(variables->at, placeholders + 2, (count - 2) * sizeof(Tensor *));
    body(variables, placeholders[1], seed);
    outputs[1] = tmp_add(placeholders[1], tmp_int(1));
    outputs[0] = tmp_less(outputs[1], tmp_int(rounds));
    memcpy(outputs + 2, variables->at, sizeof variables->at);
    ts_trace_end(&trace);
    ASSERT_OK(is_whole(variables));
    ASSERT_OK(ts_loop(&(Graph){placeholders, outputs, count, count, &trace}, initial, rounds, results));
    ts_trace_free(&trace);
    ts_release_all(results, 2);
    take_results(variables, results + 2);
}

void test_for(Variables *variables, int64_t rounds, Block body, uint64_t seed) {
    if (ts_in_trace()) {
        trace_for(variables, rounds, body, seed);
        return;
    }
    for (int64_t i = 0; i < rounds && is_whole(variables); i++)
        body(variables, tmp_int(i), seed);
}

void test_if(Variables *variables, Tensor *condition, Tensor *round, Block if_true, Block if_false, uint64_t seed) {
    if (!condition) {
        variables->at[0] = NULL;
        return;
    }
    if (!condition->symbolic) {
        bool holds;
        ASSERT_OK(ts_holds_anywhere(condition, &holds));
        (holds ? if_true : if_false)(variables, round, seed);
        return;
    }
    Variables sides[2] = {*variables, *variables};
    Trace traces[2];
    Graph graphs[2];
    for (int side = 0; side < 2; side++) {
        ts_trace_begin(&traces[side]);
        (side == 0 ? if_true : if_false)(&sides[side], round, seed);
        ts_trace_end(&traces[side]);
        ASSERT_OK(is_whole(&sides[side]));
        graphs[side] = (Graph){NULL, sides[side].at, 0, (size_t)variables->count, &traces[side]};
    }
    Tensor *results[MAX_VARIABLES];
    ASSERT_OK(ts_branch(condition, &graphs[0], &graphs[1], results));
    ts_trace_free(&traces[0]);
    ts_trace_free(&traces[1]);
    take_results(variables, results);
}

Tensor *tmp_at(Tensor *x, Tensor *i) {
    return x && i ? ts_tmp(ts_index(x, &(Index){.kind = INDEX_TENSOR, .tensor = i}, 1)) : NULL;
}

Tensor *tmp_with(Tensor *x, Tensor *i, Tensor *value) {
    return x && i && value ? ts_tmp(ts_with(x, &(Index){.kind = INDEX_TENSOR, .tensor = i}, 1, value, false)) : NULL;
}

static Tensor *trace_map(const Variables *variables, Tensor *stack, Block body) {
    int64_t rounds = ts_dim(stack, 0);
    Tensor *inputs[MAX_VARIABLES + 3] = {ts_tmp(ts_bool(true)), tmp_int(0), stack};
    memcpy(inputs + 3, variables->at, sizeof variables->at);
    BodyBuilder builder;
    ASSERT_OK(ts_body_begin(&builder) && ts_body_inputs_like(&builder, inputs, 3 + (size_t)variables->count));
    Tensor **own = builder.body->inputs;
    Variables inside = {.count = variables->count};
    memcpy(inside.at, own + 3, (size_t)inside.count * sizeof(Tensor *));
    body(&inside, own[1], 0);
    Tensor *next = tmp_add(own[1], tmp_int(1));
    Tensor *outputs[] = {tmp_less(next, tmp_int(rounds)), next, tmp_with(own[2], own[1], inside.at[0])};
    Body *round = ts_body_end(&builder, ts_body_outputs(&builder, outputs, 3));
    Tensor **results = ts_tmp_results(ts_apply_loop((LoopAttrs){round, rounds, true}, inputs));
    ts_body_release(round);
    ASSERT_OK(results);
    return results[2];
}

Tensor *tmp_test_map(const Variables *variables, const Tensor *like, int64_t rounds, Block body) {
    Shape shape = {1, {rounds}};
    for (int axis = 0; axis < ts_rank(like); axis++)
        ts_shape_append(&shape, ts_dim(like, axis));
    Tensor *stack = tmp_zeros(ts_type(like), &shape);
    if (ts_in_trace())
        return trace_map(variables, stack, body);
    for (int64_t i = 0; stack && i < rounds; i++) {
        Variables inside = *variables;
        body(&inside, tmp_int(i), 0);
        stack = is_whole(&inside) ? tmp_with(stack, tmp_int(i), inside.at[0]) : NULL;
    }
    return stack;
}

static Plan *make_plan(const Variables *variables, Block program, uint64_t seed) {
    Trace trace;
    ts_trace_begin(&trace);
    Variables placeholders = *variables;
    for (int i = 0; i < variables->count; i++)
        placeholders.at[i] = tmp_placeholder(variables->at[i]);
    Variables outputs = placeholders;
    program(&outputs, tmp_int(0), seed);
    ts_trace_end(&trace);
    ASSERT_OK(is_whole(&outputs));
    size_t count = (size_t)variables->count;
    Plan *plan = ts_plan_lowered(&(Graph){placeholders.at, outputs.at, count, count, &trace});
    ts_trace_free(&trace);
    ASSERT_OK(plan);
    return plan;
}

bool test_run(Tier tier, Variables *variables, Block program, uint64_t seed) {
    if (tier == PLAINLY) {
        program(variables, tmp_int(0), seed);
        return is_whole(variables);
    }
    ts_set_native_after(tier == NATIVELY ? 0 : tier == SWITCHING ? SWITCHING_HEAT : INT64_MAX);
    for (int i = 0; i < variables->count; i++)
        variables->at[i] = ts_tmp(ts_contiguous_copy(variables->at[i]));
    Plan *plan = make_plan(variables, program, seed);
    Tensor *results[MAX_VARIABLES];
    uint64_t entries = ts_native_loops.all;
    bool ok = ts_plan_run(plan, variables->at, results);
    ts_plan_free(plan);
    if (ok)
        take_results(variables, results);
    if (tier != SWITCHING)
        ck_assert_int_eq(ts_native_loops.all > entries, tier == NATIVELY && ts_native_load());
    return ok;
}

void test_same(Tensor *actual, Tensor *expected, double tolerance) {
    ASSERT_OK(ts_force(actual) && ts_force(expected));
    ck_assert(actual->dtype == expected->dtype && ts_shape_equal(&actual->shape, &expected->shape));
    for (int64_t i = 0; i < actual->size; i++) {
        double a = ts_load_f64(actual->dtype, ts_element(actual, i));
        double b = ts_load_f64(actual->dtype, ts_element(expected, i));
        bool is_close = ts_is_float(actual->dtype) && fabs(a - b) <= tolerance * fabs(b);
        if (a != b && !is_close && !(isnan(a) && isnan(b)))
            ck_abort_msg("element %d of %s is %.17g, not %.17g", (int)i, TS_SHOW(&actual->shape), a, b);
    }
}

// Loops and branches as nodes, against the same programs run by C's own loops and branches, under every transform.
#include <math.h>

#include "tensor/compile/plan_parts.h"
#include "tensor/control/control.h"
#include "tensor/control/rules.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/formula.h"
#include "tests/unit/tensor/compile/tracing.h"
#include "tests/unit/tensor/control/both_forms.h"
#include "tests/unit/test.h"

enum { LENGTH = 8 };

static Tensor *at(Tensor *x, Tensor *i) {
    return ts_tmp(ts_gather(x, i, 0));
}

static Tensor *total(Tensor *x) {
    return ts_tmp(ts_sum(x, TS_EVERY_AXIS, false));
}

static Tensor *sine(Tensor *x) {
    return ts_tmp(ts_sin(x));
}

// For carried values that start with a condition and a counter.
static void count_to(Tensor **carried, int64_t limit) {
    carried[1] = tmp_add(carried[1], tmp_int(1));
    carried[0] = tmp_less(carried[1], tmp_int(limit));
}

static Tensor *counted(Round round, int64_t first, Tensor *initial, Tensor *x) {
    Tensor *carried[] = {ts_tmp(ts_bool(true)), tmp_int(first), initial};
    forms_loop(round, carried, 3, x);
    return carried[2];
}

// ---- Programs, each from a vector to a vector of the same length

static void smooth_round(Tensor **carried, Tensor *x) {
    carried[2] = tmp_add(tmp_mul(sine(carried[2]), x), at(x, carried[1]));
    count_to(carried, 5);
}

static Tensor *smooth(Tensor *x) {
    return counted(smooth_round, 0, tmp_square(x), x);
}

static void growing_round(Tensor **carried, Tensor *x) {
    Tensor *before = carried[1];
    carried[1] = tmp_add(tmp_mul(carried[2], tmp_plus(1, tmp_square(x))), tmp_times(0.5, before));
    carried[2] = before;
    carried[0] = tmp_less(total(carried[1]), tmp_float(50));
}

// The number of rounds depends on x, and may be 0. The last value depends on x only from the second round on.
static Tensor *growing(Tensor *x) {
    Tensor *ones = tmp_full(ts_type(x), &x->shape, 1);
    Tensor *carried[] = {tmp_less(at(x, tmp_int(0)), tmp_float(0.5)), ones, ones};
    forms_loop(growing_round, carried, 3, x);
    return tmp_mul(carried[2], x);
}

static Tensor *root(Tensor *a, Tensor *x) {
    return tmp_mul(tmp_sqrt(at(a, tmp_int(0))), x);
}

static Tensor *unchecked_root(Tensor *a, Tensor *x) {
    return tmp_mul(tmp_sqrt(ts_tmp(ts_select(a, 0, 0))), sine(x));
}

static Tensor *unchanged(Tensor *a, Tensor *x) {
    (void)x;
    return a;
}

static Tensor *cheap_choice(Tensor *x) {
    return forms_branch(tmp_less(tmp_float(0), at(x, tmp_int(0))), unchecked_root, unchanged, x, tmp_square(x));
}

static Tensor *smoothed(Tensor *a, Tensor *x) {
    return counted(smooth_round, 3, a, x);
}

static void choosing_round(Tensor **carried, Tensor *x) {
    carried[2] = forms_branch(tmp_less(tmp_float(0), at(carried[2], tmp_int(0))), root, smoothed, carried[2], x);
    count_to(carried, 4);
}

static Tensor *nested(Tensor *x) {
    return counted(choosing_round, 0, x, sine(x));
}

static void updating_round(Tensor **carried, Tensor *x) {
    Tensor *i = carried[1];
    Tensor *before = at(carried[2], tmp_sub(i, tmp_int(1)));
    carried[2] = tmp_with(carried[2], i, tmp_mul(sine(before), tmp_add(at(x, i), at(carried[2], i))));
    count_to(carried, x->size);
}

static Tensor *updating(Tensor *x) {
    return counted(updating_round, 1, x, x);
}

// Each round reads the whole array, before and between two updates.
static void rereading_round(Tensor **carried, Tensor *x) {
    Tensor *once = tmp_with(carried[2], carried[1], sine(total(tmp_mul(carried[2], x))));
    carried[2] = tmp_with(once, tmp_int(0), sine(total(tmp_square(once))));
    count_to(carried, x->size);
}

static Tensor *rereading(Tensor *x) {
    return counted(rereading_round, 0, x, tmp_times(0.1, x));
}

static const Program programs[] = {smooth, growing, cheap_choice, nested, updating, rereading};

static void compare_programs(const char *const *list) {
    for (; *list; list++) {
        for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
            TmpMark mark = ts_tmp_mark();
            forms_program = programs[i];
            forms_compare(*list, forms_random_vector(TS_F64, LENGTH), 1e-9);
            ts_tmp_end(mark, NULL);
        }
    }
}

#define COMPARE_PROGRAMS(...) compare_programs((const char *const[]){__VA_ARGS__, NULL})

TEST(nodes_run_at_once_and_in_plans) {
    COMPARE_PROGRAMS("", "j", "t", "jt");
}
END_TEST

TEST(first_derivatives_are_those_of_a_plain_run) {
    COMPARE_PROGRAMS("r", "jr", "rt", "tr", "f", "jf", "ft");
}
END_TEST

TEST(higher_derivatives_are_those_of_a_plain_run) {
    COMPARE_PROGRAMS("rrt", "jrr", "frt", "jfr", "rft", "jrf", "jff", "jrrr", "frft");
}
END_TEST

TEST(batches_are_those_of_a_plain_run) {
    COMPARE_PROGRAMS("v", "jv", "jvv", "vr", "jvr", "rv", "jrv", "jvf", "fv", "jrvr", "jvrr", "jvrv");
}
END_TEST

static int count_steps(const char *transforms, Program chosen, bool (*counts)(const Step *)) {
    TmpMark mark = ts_tmp_mark();
    forms_as_nodes = true;
    forms_program = chosen;
    Plan *plan = forms_plan_of(transforms, forms_random_vector(TS_F64, LENGTH));
    int count = 0;
    for (size_t i = 0; i < plan->step_count; i++)
        count += counts(&plan->steps[i]);
    ts_plan_free(plan);
    ts_tmp_end(mark, NULL);
    return count;
}

static bool is_loop(const Step *step) {
    return step->kind == STEP_LOOP;
}

static bool is_independent_loop(const Step *step) {
    return is_loop(step) && step->loop->independent;
}

static bool is_control(const Step *step) {
    return is_loop(step) || step->kind == STEP_IF;
}

// The program can fail, so its loop runs even if its value is not used.
TEST(the_forward_pass_of_a_planned_gradient_runs_once) {
    ck_assert_int_eq(count_steps("r", updating, is_loop), 2);
    ck_assert_int_eq(count_steps("vr", updating, is_loop), 2);
}
END_TEST

TEST(examples_part_only_where_they_must) {
    ck_assert_int_eq(count_steps("v", smooth, is_loop), 1);
    ck_assert_int_eq(count_steps("v", cheap_choice, is_control), 0);
    ck_assert_int_eq(count_steps("v", growing, is_independent_loop), 1);
    ck_assert_int_eq(count_steps("vr", growing, is_independent_loop), 1);
    ck_assert_int_eq(count_steps("rv", growing, is_independent_loop), 2);
}
END_TEST

static void squeezing_round(Tensor **carried, Tensor *x) {
    carried[2] = tmp_mul(sine(carried[2]), x);
    count_to(carried, 20);
}

static Tensor *squeezing(Tensor *x) {
    return counted(squeezing_round, 0, x, x);
}

// Maps over the elements of a long vector.
static Tensor *many_examples(Tensor *x) {
    Tensor *all = tmp_reshape(ts_tmp(ts_outer(x, tmp_times(0.01, tmp_range(0, 150, 1)))), TS_SHAPE(-1));
    Tensor *y = NULL;
    if (forms_as_nodes) {
        Traced traced;
        forms_program = squeezing;
        forms_trace_program(&traced, "", ts_tmp(ts_select(all, 0, 0)));
        forms_program = many_examples;
        ASSERT_OK(ts_map_graph(&traced.graph, &all, all->size, &y));
        ts_trace_free(&traced.trace);
    }
    y = forms_as_nodes ? ts_tmp(y) : squeezing(all);
    return ts_tmp(ts_sum(tmp_reshape(y, TS_SHAPE(LENGTH, -1)), ts_only_axis(1), false));
}

TEST(a_large_batch_goes_through_a_loop_in_tiles) {
    ck_assert_int_eq(count_steps("", many_examples, is_independent_loop), 1);
    TmpMark mark = ts_tmp_mark();
    forms_compare("j", forms_random_vector(TS_F64, LENGTH), 1e-9);
    forms_compare("jr", forms_random_vector(TS_F64, LENGTH), 1e-9);
    forms_compare("jrr", forms_random_vector(TS_F64, LENGTH), 1e-9);
    ts_tmp_end(mark, NULL);
}
END_TEST

TEST(the_tangents_of_nested_loops_come_from_one_run) {
    ck_assert_int_eq(count_steps("f", nested, is_loop), 2 * count_steps("", nested, is_loop));
}
END_TEST

enum { WIDTH = 64 };

static void recurrent_round(Tensor **carried, Tensor *weights) {
    carried[2] = sine(ts_tmp(ts_matmul(weights, carried[2])));
    count_to(carried, 37);
}

static Tensor *recurrent(Tensor *x) {
    Tensor *wide = sine(tmp_reshape(ts_tmp(ts_outer(x, forms_direction(x))), TS_SHAPE(WIDTH)));
    Tensor *weights = tmp_times(0.1, sine(ts_tmp(ts_outer(tmp_times(9, wide), tmp_plus(2, wide)))));
    return tmp_slice(counted(recurrent_round, 0, wide, weights), 0, 0, LENGTH, 1);
}

static bool sums_many_rounds(const Step *step) {
    bool is_product = step->kind == STEP_RUN && step->call.op->primitive == PRIM_MATMUL;
    return is_product && step->out->size == (int64_t)WIDTH * WIDTH && step->tensors[0]->size > WIDTH;
}

TEST(the_gradient_of_a_weight_is_a_product_over_many_rounds) {
    ck_assert_int_eq(count_steps("r", recurrent, sums_many_rounds), 1);
    TmpMark mark = ts_tmp_mark();
    forms_compare("jr", forms_random_vector(TS_F64, LENGTH), 1e-9);
    forms_compare("jrr", forms_random_vector(TS_F64, LENGTH), 1e-9);
    ts_tmp_end(mark, NULL);
}
END_TEST

static size_t largest_frame(Program chosen, int64_t length) {
    forms_program = chosen;
    Plan *plan = forms_plan_of("r", forms_random_vector(TS_F64, length));
    size_t largest = 0;
    for (size_t i = 0; i < plan->step_count; i++) {
        const Step *step = &plan->steps[i];
        if (step->kind == STEP_PUSH && ts_frame_bytes(step->tensors, step->input_count) > largest)
            largest = ts_frame_bytes(step->tensors, step->input_count);
    }
    ts_plan_free(plan);
    ck_assert_uint_gt(largest, 0);
    return largest;
}

TEST(a_round_that_updates_an_array_keeps_only_elements) {
    TmpMark mark = ts_tmp_mark();
    forms_as_nodes = true;
    ck_assert_uint_le(largest_frame(updating, 1000), 64);
    ck_assert_uint_le(largest_frame(rereading, 1000), 96);
    ts_tmp_end(mark, NULL);
}
END_TEST

static Tensor *with_first_squared(Tensor *a, Tensor *x) {
    return tmp_with(a, tmp_int(0), tmp_square(at(x, tmp_int(0))));
}

static Tensor *small_change(Tensor *x) {
    return forms_branch(tmp_less(at(x, tmp_int(1)), tmp_float(1)), with_first_squared, unchanged, x, x);
}

// `jit` would decline to copy so much, but a node has no other way to run.
TEST(a_branch_on_known_inputs_may_change_a_small_part_of_a_large_one) {
    TmpMark mark = ts_tmp_mark();
    forms_program = small_change;
    forms_compare("rt", forms_random_vector(TS_F64, 100000), 1e-12);
    ts_tmp_end(mark, NULL);
}
END_TEST

static void adding_round(Tensor **carried, Tensor *x) {
    carried[2] = tmp_times(0.1, tmp_add(tmp_times(10, ts_tmp(ts_stop_gradient(carried[2]))), x));
    carried[3] = tmp_add(carried[3], carried[2]);
    count_to(carried, 20000);
}

static Tensor *adding(Tensor *x) {
    Tensor *carried[] = {ts_tmp(ts_bool(true)), tmp_int(0), x, x};
    forms_loop(adding_round, carried, 4, x);
    return carried[3];
}

// Summed in f32, the gradient would be wrong in its fifth digit.
TEST(a_long_sum_of_f32_gradients_is_widened) {
    TmpMark mark = ts_tmp_mark();
    forms_program = adding;
    forms_compare("jr", forms_random_vector(TS_F32, 2), 1e-6);
    ts_tmp_end(mark, NULL);
}
END_TEST

// ---- The host

static struct {
    HostCall call;
    double seen[32];
    int count;
} recorder;

static bool record(HostCall *self, Tensor *const *inputs, int count) {
    (void)self, (void)count;
    ck_assert_int_lt(recorder.count, 32);
    recorder.seen[recorder.count++] = ts_load_f64(inputs[0]->dtype, inputs[0]->data);
    return true;
}

static void reporting_round(Tensor **carried, Tensor *x) {
    ASSERT_OK(ts_call_host(&recorder.call, &carried[1], 1));
    carried[2] = tmp_mul(sine(carried[2]), x);
    count_to(carried, 3);
}

static Tensor *reporting(Tensor *x) {
    return counted(reporting_round, 0, x, x);
}

static void expect_reports(const char *transforms, int examples) {
    recorder.count = 0;
    forms_run(transforms, forms_random_vector(TS_F64, LENGTH));
    ck_assert_msg(recorder.count == 3 * examples, "%s: %d calls", transforms, recorder.count);
    for (int i = 0; i < recorder.count; i++)
        ck_assert_double_eq(recorder.seen[i], i % 3);
}

TEST(the_host_is_called_once_a_round_and_example) {
    TmpMark mark = ts_tmp_mark();
    recorder.call = (HostCall){{.refs = 1}, record};
    forms_as_nodes = true;
    forms_program = reporting;
    static const char *const single[] = {"", "j", "r", "jr", "f", "jf", "jrr", "fr"};
    for (size_t i = 0; i < sizeof single / sizeof *single; i++)
        expect_reports(single[i], 1);
    expect_reports("v", 3);
    expect_reports("jvr", 3);
    expect_reports("jrv", 3);
    ts_tmp_end(mark, NULL);
}
END_TEST

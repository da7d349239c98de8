// Loops and branches as nodes, against the same programs run by C's own loops and branches, under every transform.
#include <math.h>

#include "tensor/compile/plan_parts.h"
#include "tensor/control/control.h"
#include "tensor/control/rules.h"
#include "tensor/graph/scope.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/formula.h"
#include "tests/unit/test.h"

// ---- Control, in both forms. Every tensor here is a temporary.

static bool as_nodes;

enum { MAX_CARRIED = 4, LENGTH = 8 };

// It replaces the carried values, of which the first says whether to go on.
typedef void (*Round)(Tensor **carried, Tensor *x);
typedef Tensor *(*Side)(Tensor *a, Tensor *x);

static bool holds(Tensor *condition) {
    int64_t truth;
    ASSERT_OK(ts_read_int(condition, &truth));
    return truth;
}

static void loop(Round round, Tensor **carried, size_t count, Tensor *x) {
    if (!as_nodes) {
        while (holds(carried[0]))
            round(carried, x);
        return;
    }
    Tensor *placeholders[MAX_CARRIED], *outputs[MAX_CARRIED], *results[MAX_CARRIED];
    Trace trace;
    ts_trace_begin(&trace);
    for (size_t i = 0; i < count; i++)
        outputs[i] = placeholders[i] = ts_tmp(ts_placeholder_for(carried[i]));
    round(outputs, x);
    ts_trace_end(&trace);
    ASSERT_OK(ts_loop(&(Graph){placeholders, outputs, count, count, &trace}, carried, UNKNOWN_ROUNDS, results));
    ts_trace_free(&trace);
    for (size_t i = 0; i < count; i++)
        carried[i] = ts_tmp(results[i]);
}

static Tensor *branch(Tensor *condition, Side if_true, Side if_false, Tensor *a, Tensor *x) {
    if (!as_nodes || !condition->symbolic)
        return (holds(condition) ? if_true : if_false)(a, x);
    Trace traces[2];
    Tensor *outputs[2], *result;
    Graph sides[2];
    for (int side = 0; side < 2; side++) {
        ts_trace_begin(&traces[side]);
        outputs[side] = (side == 0 ? if_true : if_false)(a, x);
        ts_trace_end(&traces[side]);
        sides[side] = (Graph){.outputs = &outputs[side], .output_count = 1, .trace = &traces[side]};
    }
    ASSERT_OK(ts_branch(condition, &sides[0], &sides[1], &result));
    ts_trace_free(&traces[0]);
    ts_trace_free(&traces[1]);
    return ts_tmp(result);
}

static Tensor *at(Tensor *x, Tensor *i) {
    return ts_tmp(ts_gather(x, i, 0));
}

static Tensor *with(Tensor *x, Tensor *i, Tensor *value) {
    return ts_tmp(ts_with(x, &(Index){.kind = INDEX_TENSOR, .tensor = i}, 1, value, false));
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
    loop(round, carried, 3, x);
    return carried[2];
}

// ---- Programs, each from a vector to a vector of the same length

typedef Tensor *(*Program)(Tensor *x);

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
    loop(growing_round, carried, 3, x);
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
    return branch(tmp_less(tmp_float(0), at(x, tmp_int(0))), unchecked_root, unchanged, x, tmp_square(x));
}

static Tensor *smoothed(Tensor *a, Tensor *x) {
    return counted(smooth_round, 3, a, x);
}

static void choosing_round(Tensor **carried, Tensor *x) {
    carried[2] = branch(tmp_less(tmp_float(0), at(carried[2], tmp_int(0))), root, smoothed, carried[2], x);
    count_to(carried, 4);
}

static Tensor *nested(Tensor *x) {
    return counted(choosing_round, 0, x, sine(x));
}

static void updating_round(Tensor **carried, Tensor *x) {
    Tensor *i = carried[1];
    Tensor *before = at(carried[2], tmp_sub(i, tmp_int(1)));
    carried[2] = with(carried[2], i, tmp_mul(sine(before), tmp_add(at(x, i), at(carried[2], i))));
    count_to(carried, x->size);
}

static Tensor *updating(Tensor *x) {
    return counted(updating_round, 1, x, x);
}

// Each round reads the whole array, before and between two updates.
static void rereading_round(Tensor **carried, Tensor *x) {
    Tensor *once = with(carried[2], carried[1], sine(total(tmp_mul(carried[2], x))));
    carried[2] = with(once, tmp_int(0), sine(total(tmp_square(once))));
    count_to(carried, x->size);
}

static Tensor *rereading(Tensor *x) {
    return counted(rereading_round, 0, x, tmp_times(0.1, x));
}

static const Program programs[] = {smooth, growing, cheap_choice, nested, updating, rereading};

// ---- Transforms. Each is a letter, and a string of them is applied to a program from its end.

static Program program;

static Tensor *run(const char *transforms, Tensor *x);

static Tensor *direction(const Tensor *like) {
    return ts_tmp(ts_cos(tmp_cast(tmp_range(0, like->size, 1), like->dtype)));
}

static Tensor *differentiated(const char *transforms, Tensor *x, bool reverse) {
    GradientScope scope;
    ts_scope_open(&scope);
    x = ts_tmp(ts_scope_root(&scope, x));
    Tensor *y = run(transforms, x);
    ts_scope_close(&scope);
    Tensor *seed = tmp_add(direction(x), tmp_times(0.1, x));
    Tensor **found = reverse ? tmp_gradients(&x, NULL, 1, &y, &seed, 1) : tmp_tangents(&x, &seed, 1, &y, 1);
    ASSERT_OK(found);
    return tmp_derivative_of(found[0], x);
}

typedef struct {
    Trace trace;
    Tensor *input, *output;
    Graph graph;
} Traced;

static void trace_program(Traced *traced, const char *transforms, Tensor *x) {
    ts_trace_begin(&traced->trace);
    traced->input = ts_tmp(ts_placeholder_for(x));
    traced->output = run(transforms, traced->input);
    ts_trace_end(&traced->trace);
    traced->graph = (Graph){&traced->input, &traced->output, 1, 1, &traced->trace};
}

static Plan *plan_of(const char *transforms, Tensor *x) {
    Traced traced;
    trace_program(&traced, transforms, x);
    Plan *plan = ts_plan_lowered(&traced.graph);
    ASSERT_OK(plan);
    ts_trace_free(&traced.trace);
    return plan;
}

static Tensor *planned(const char *transforms, Tensor *x) {
    Plan *plan = plan_of(transforms, x);
    Tensor *input = ts_tmp(ts_values(x)), *y;
    ASSERT_OK(ts_plan_run(plan, &input, &y));
    ts_plan_free(plan);
    return ts_tmp(y);
}

static Tensor *replayed(const char *transforms, Tensor *x) {
    Traced traced;
    trace_program(&traced, transforms, x);
    Tensor *y;
    ASSERT_OK(ts_replay(&traced.graph, &x, &y));
    ts_trace_free(&traced.trace);
    return ts_tmp(y);
}

// A weighted sum over three examples that are made from x.
static Tensor *mapped(const char *transforms, Tensor *x) {
    enum { EXAMPLES = 3 };
    Tensor *examples[EXAMPLES] = {x, tmp_neg(x), sine(tmp_times(3, x))};
    Tensor *batch;
    if (as_nodes) {
        Traced traced;
        trace_program(&traced, transforms, x);
        Tensor *feed = ts_tmp(ts_stack(examples, EXAMPLES, 0));
        ASSERT_OK(ts_map_graph(&traced.graph, &feed, EXAMPLES, &batch));
        ts_trace_free(&traced.trace);
    } else {
        for (int i = 0; i < EXAMPLES; i++)
            examples[i] = run(transforms, examples[i]);
        batch = ts_stack(examples, EXAMPLES, 0);
    }
    Tensor *weighted = tmp_mul(ts_tmp(batch), tmp_expand_dims(tmp_range(1, 1 + EXAMPLES, 1), 1));
    return ts_tmp(ts_sum(weighted, ts_only_axis(0), false));
}

// r is reverse mode, f forward mode, v vmap, j a plan, and t a graph that is traced and then replayed.
static Tensor *run(const char *transforms, Tensor *x) {
    const char *rest = transforms + 1;
    Tensor *y;
    switch (transforms[0]) {
    case 'r': y = differentiated(rest, x, true); break;
    case 'f': y = differentiated(rest, x, false); break;
    case 'v': y = mapped(rest, x); break;
    case 'j': y = as_nodes ? planned(rest, x) : run(rest, x); break;
    case 't': y = as_nodes ? replayed(rest, x) : run(rest, x); break;
    default: y = program(x);
    }
    ASSERT_OK(y);
    return y;
}

static Tensor *random_vector(DType dtype, int64_t length) {
    Tensor *x = ts_tmp(ts_new(ts_strong(dtype), TS_SHAPE(length)));
    for (int64_t i = 0; i < length; i++)
        ts_store_f64(dtype, ts_element(x, i), test_uniform(-1, 1));
    return x;
}

static void compare(const char *transforms, Tensor *x, double tolerance) {
    as_nodes = false;
    Tensor *expected = ts_tmp(ts_values_as(run(transforms, x), TS_F64));
    as_nodes = true;
    Tensor *found = ts_tmp(ts_values_as(run(transforms, x), TS_F64));
    ck_assert(ts_shape_equal(&expected->shape, &found->shape));
    for (int64_t i = 0; i < found->size; i++) {
        double a = ((double *)expected->data)[i], b = ((double *)found->data)[i];
        ck_assert_msg(fabs(a - b) <= tolerance * (1 + fabs(a)), "%s: %g and not %g", transforms, b, a);
    }
}

static void compare_programs(const char *const *list) {
    for (; *list; list++) {
        for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
            TmpMark mark = ts_tmp_mark();
            program = programs[i];
            compare(*list, random_vector(TS_F64, LENGTH), 1e-9);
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
    as_nodes = true;
    program = chosen;
    Plan *plan = plan_of(transforms, random_vector(TS_F64, LENGTH));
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
    if (as_nodes) {
        Traced traced;
        program = squeezing;
        trace_program(&traced, "", ts_tmp(ts_select(all, 0, 0)));
        program = many_examples;
        ASSERT_OK(ts_map_graph(&traced.graph, &all, all->size, &y));
        ts_trace_free(&traced.trace);
    }
    y = as_nodes ? ts_tmp(y) : squeezing(all);
    return ts_tmp(ts_sum(tmp_reshape(y, TS_SHAPE(LENGTH, -1)), ts_only_axis(1), false));
}

TEST(a_large_batch_goes_through_a_loop_in_tiles) {
    ck_assert_int_eq(count_steps("", many_examples, is_independent_loop), 1);
    TmpMark mark = ts_tmp_mark();
    compare("j", random_vector(TS_F64, LENGTH), 1e-9);
    compare("jr", random_vector(TS_F64, LENGTH), 1e-9);
    compare("jrr", random_vector(TS_F64, LENGTH), 1e-9);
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
    Tensor *wide = sine(tmp_reshape(ts_tmp(ts_outer(x, direction(x))), TS_SHAPE(WIDTH)));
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
    compare("jr", random_vector(TS_F64, LENGTH), 1e-9);
    compare("jrr", random_vector(TS_F64, LENGTH), 1e-9);
    ts_tmp_end(mark, NULL);
}
END_TEST

static size_t largest_frame(Program chosen, int64_t length) {
    program = chosen;
    Plan *plan = plan_of("r", random_vector(TS_F64, length));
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
    as_nodes = true;
    ck_assert_uint_le(largest_frame(updating, 1000), 64);
    ck_assert_uint_le(largest_frame(rereading, 1000), 96);
    ts_tmp_end(mark, NULL);
}
END_TEST

static Tensor *with_first_squared(Tensor *a, Tensor *x) {
    return with(a, tmp_int(0), tmp_square(at(x, tmp_int(0))));
}

static Tensor *small_change(Tensor *x) {
    return branch(tmp_less(at(x, tmp_int(1)), tmp_float(1)), with_first_squared, unchanged, x, x);
}

// `jit` would decline to copy so much, but a node has no other way to run.
TEST(a_branch_on_known_inputs_may_change_a_small_part_of_a_large_one) {
    TmpMark mark = ts_tmp_mark();
    program = small_change;
    compare("rt", random_vector(TS_F64, 100000), 1e-12);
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
    loop(adding_round, carried, 4, x);
    return carried[3];
}

// Summed in f32, the gradient would be wrong in its fifth digit.
TEST(a_long_sum_of_f32_gradients_is_widened) {
    TmpMark mark = ts_tmp_mark();
    program = adding;
    compare("jr", random_vector(TS_F32, 2), 1e-6);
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
    run(transforms, random_vector(TS_F64, LENGTH));
    ck_assert_msg(recorder.count == 3 * examples, "%s: %d calls", transforms, recorder.count);
    for (int i = 0; i < recorder.count; i++)
        ck_assert_double_eq(recorder.seen[i], i % 3);
}

TEST(the_host_is_called_once_a_round_and_example) {
    TmpMark mark = ts_tmp_mark();
    recorder.call = (HostCall){{.refs = 1}, record};
    as_nodes = true;
    program = reporting;
    static const char *const single[] = {"", "j", "r", "jr", "f", "jf", "jrr", "fr"};
    for (size_t i = 0; i < sizeof single / sizeof *single; i++)
        expect_reports(single[i], 1);
    expect_reports("v", 3);
    expect_reports("jvr", 3);
    expect_reports("jrv", 3);
    ts_tmp_end(mark, NULL);
}
END_TEST

#include "tests/unit/tensor/control/both_forms.h"

#include <math.h>

#include "tensor/control/rules.h"
#include "tensor/graph/scope.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/formula.h"
#include "tests/unit/test.h"

enum { MAX_CARRIED = 4 };

bool forms_as_nodes;
Program forms_program;

static bool holds(Tensor *condition) {
    int64_t truth;
    ASSERT_OK(ts_read_int(condition, &truth));
    return truth;
}

void forms_loop(Round round, Tensor **carried, size_t count, Tensor *x) {
    if (!forms_as_nodes) {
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

Tensor *forms_branch(Tensor *condition, Side if_true, Side if_false, Tensor *a, Tensor *x) {
    if (!forms_as_nodes || !condition->symbolic)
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

Tensor *forms_direction(const Tensor *like) {
    return ts_tmp(ts_cos(tmp_cast(tmp_range(0, like->size, 1), like->dtype)));
}

static Tensor *differentiated(const char *transforms, Tensor *x, bool reverse) {
    GradientScope scope;
    ts_scope_open(&scope);
    x = ts_tmp(ts_scope_root(&scope, x));
    Tensor *y = forms_run(transforms, x);
    ts_scope_close(&scope);
    Tensor *seed = tmp_add(forms_direction(x), tmp_times(0.1, x));
    Tensor **found = reverse ? ts_tmp_gradients(&x, NULL, 1, &y, &seed, 1) : ts_tmp_tangents(&x, &seed, 1, &y, 1);
    ASSERT_OK(found);
    return tmp_derivative_of(found[0], x);
}

void forms_trace_program(Traced *traced, const char *transforms, Tensor *x) {
    ts_trace_begin(&traced->trace);
    traced->input = ts_tmp(ts_placeholder_for(x));
    traced->output = forms_run(transforms, traced->input);
    ts_trace_end(&traced->trace);
    traced->graph = (Graph){&traced->input, &traced->output, 1, 1, &traced->trace};
}

Plan *forms_plan_of(const char *transforms, Tensor *x) {
    Traced traced;
    forms_trace_program(&traced, transforms, x);
    Plan *plan = ts_plan_lowered(&traced.graph);
    ASSERT_OK(plan);
    ts_trace_free(&traced.trace);
    return plan;
}

static Tensor *planned(const char *transforms, Tensor *x) {
    Plan *plan = forms_plan_of(transforms, x);
    Tensor *input = ts_tmp(ts_values(x)), *y;
    ASSERT_OK(ts_plan_run(plan, &input, &y));
    ts_plan_free(plan);
    return ts_tmp(y);
}

static Tensor *replayed(const char *transforms, Tensor *x) {
    Traced traced;
    forms_trace_program(&traced, transforms, x);
    Tensor *y;
    ASSERT_OK(ts_replay(&traced.graph, &x, &y));
    ts_trace_free(&traced.trace);
    return ts_tmp(y);
}

// A weighted sum over three examples that are made from x.
static Tensor *mapped(const char *transforms, Tensor *x) {
    enum { EXAMPLES = 3 };
    Tensor *examples[EXAMPLES] = {x, tmp_neg(x), ts_tmp(ts_sin(tmp_times(3, x)))};
    Tensor *batch;
    if (forms_as_nodes) {
        Traced traced;
        forms_trace_program(&traced, transforms, x);
        Tensor *feed = ts_tmp(ts_stack(examples, EXAMPLES, 0));
        ASSERT_OK(ts_map_graph(&traced.graph, &feed, EXAMPLES, &batch));
        ts_trace_free(&traced.trace);
    } else {
        for (int i = 0; i < EXAMPLES; i++)
            examples[i] = forms_run(transforms, examples[i]);
        batch = ts_stack(examples, EXAMPLES, 0);
    }
    Tensor *weighted = tmp_mul(ts_tmp(batch), tmp_expand_dims(tmp_range(1, 1 + EXAMPLES, 1), 1));
    return ts_tmp(ts_sum(weighted, ts_only_axis(0), false));
}

Tensor *forms_run(const char *transforms, Tensor *x) {
    const char *rest = transforms + 1;
    Tensor *y;
    switch (transforms[0]) {
    case 'r': y = differentiated(rest, x, true); break;
    case 'f': y = differentiated(rest, x, false); break;
    case 'v': y = mapped(rest, x); break;
    case 'j': y = forms_as_nodes ? planned(rest, x) : forms_run(rest, x); break;
    case 't': y = forms_as_nodes ? replayed(rest, x) : forms_run(rest, x); break;
    default: y = forms_program(x);
    }
    ASSERT_OK(y);
    return y;
}

Tensor *forms_random_vector(DType dtype, int64_t length) {
    Tensor *x = ts_tmp(ts_new(ts_strong(dtype), TS_SHAPE(length)));
    for (int64_t i = 0; i < length; i++)
        ts_store_f64(dtype, ts_element(x, i), test_uniform(-1, 1));
    return x;
}

void forms_compare(const char *transforms, Tensor *x, double tolerance) {
    forms_as_nodes = false;
    Tensor *expected = ts_tmp(ts_values_as(forms_run(transforms, x), TS_F64));
    forms_as_nodes = true;
    Tensor *found = ts_tmp(ts_values_as(forms_run(transforms, x), TS_F64));
    ck_assert(ts_shape_equal(&expected->shape, &found->shape));
    for (int64_t i = 0; i < found->size; i++) {
        double a = ((double *)expected->data)[i], b = ((double *)found->data)[i];
        ck_assert_msg(fabs(a - b) <= tolerance * (1 + fabs(a)), "%s: %g and not %g", transforms, b, a);
    }
}

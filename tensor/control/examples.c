#include "tensor/control/examples.h"
#include "tensor/control/control.h"
#include "tensor/control/lower.h"
#include "tensor/control/nodes.h"
#include "tensor/control/rules.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/formula.h"

// The loop carries whether to go on, the number of the example, and then the results.
enum { FIRST_RESULT = 2 };

static bool batch_shape(const Tensor *example, int64_t batch, Shape *shape) {
    *shape = example->shape;
    return ts_shape_insert(shape, 0, batch);
}

static Tensor *add_batched_input(BodyBuilder *builder, const Tensor *example, int64_t batch) {
    Shape shape;
    return batch_shape(example, batch, &shape) ? ts_body_input(builder, ts_type(example), &shape) : NULL;
}

static Tensor *tmp_count(int64_t count) {
    return tmp_cast(tmp_int(count), TS_I64);
}

static bool build_round(BodyBuilder *builder, const Body *function, const bool *batched, int64_t batch) {
    Tensor **x = tmp_tensors(function->input_count);
    if (!x || !ts_body_input(builder, ts_strong(TS_BOOL), &ts_scalar_shape))
        return false;
    Tensor *example = ts_body_input(builder, ts_strong(TS_I64), &ts_scalar_shape);
    if (!example)
        return false;
    for (size_t i = 0; i < function->output_count; i++)
        if (!add_batched_input(builder, function->outputs[i], batch))
            return false;
    for (size_t i = 0; i < function->input_count; i++) {
        if (batched[i])
            x[i] = ts_tmp(ts_gather(add_batched_input(builder, function->inputs[i], batch), example, 0));
        else
            x[i] = ts_body_input_like(builder, function->inputs[i]);
        if (!x[i])
            return false;
    }
    Tensor **y = ts_tmp_body_outputs(function, x);
    Tensor *next = tmp_add(example, tmp_count(1));
    if (!y || !ts_body_outputs(builder, (Tensor *[]){tmp_less(next, tmp_count(batch)), next}, FIRST_RESULT))
        return false;
    Index place = {.kind = INDEX_TENSOR, .tensor = example};
    for (size_t i = 0; i < function->output_count; i++)
        if (!ts_body_output(builder, ts_tmp(ts_with(builder->body->inputs[FIRST_RESULT + i], &place, 1, y[i], false))))
            return false;
    if (!ts_body_can_fail(function))
        ts_body_drop_checks(builder, 0);
    return true;
}

static const Recipe FUNCTION_OF_ROUND = {.kind = DERIVED_EXAMPLE_FUNCTION};

// A round remembers its function, and which inputs are batched, for the sake of its gradient.
static bool remember_function(Body *round, const Body *function, const bool *batched) {
    Derivation origin = {.notes = ts_from_data(ts_strong(TS_BOOL), TS_SHAPE((int64_t)function->input_count), batched)};
    origin.bodies[0] = origin.notes ? ts_body_twin(function) : NULL;
    return ts_keep_derived(round, &FUNCTION_OF_ROUND, origin) != NULL;
}

static Body *round_of(Body *function, const bool *batched, int64_t batch) {
    Recipe recipe = {
        .kind = DERIVED_EXAMPLE_LOOP, .numbers = {batch}, .bytes = {batched}, .lengths = {function->input_count}};
    Body *known = ts_derived_body(function, &recipe);
    BodyBuilder builder;
    if (known || !ts_body_begin(&builder))
        return known;
    bool ok = build_round(&builder, function, batched, batch) && remember_function(builder.body, function, batched);
    return ts_keep_derived_body(function, &recipe, ts_body_end(&builder, ok));
}

Tensor **ts_tmp_map_examples(Body *function, Tensor *const *inputs, const bool *batched, int64_t batch) {
    TmpTensorList in;
    if (!function || !ts_tmp_list(&in, FIRST_RESULT + function->output_count + function->input_count))
        return NULL;
    ts_list_add(&in, ts_tmp(ts_scalar(ts_strong(TS_BOOL), batch > 0)));
    ts_list_add(&in, tmp_count(0));
    for (size_t i = 0; i < function->output_count; i++) {
        Shape shape;
        if (!batch_shape(function->outputs[i], batch, &shape))
            return NULL;
        ts_list_add(&in, ts_tmp(ts_unset(ts_type(function->outputs[i]), &shape)));
    }
    ts_list_add_all(&in, inputs, function->input_count);
    LoopAttrs loop = {round_of(function, batched, batch), .rounds = batch, .independent = !function->calls_host};
    Tensor **carried = ts_tmp_results(ts_apply_loop(loop, in.items));
    return carried ? carried + FIRST_RESULT : NULL;
}

// ---- The gradient
//
// It is a loop over the examples too, each of which runs its function again and then backwards. So frames are kept for
// one example at a time, and the rounds stay independent. What the examples share gets the sum of their gradients.

enum { MAX_STACKED_GRADIENTS = 1 << 22, SMALL_SHARED_SIZE = 16 };

// Its inputs are the function's, and then the cotangents that are flagged.
static bool build_gradient(BodyBuilder *builder, const Body *function, const bool *wanted, const bool *has_cotangent) {
    Tensor **x = tmp_tensors(function->input_count);
    Tensor **cotangents = tmp_tensors(function->output_count);
    if (!x || !cotangents || !ts_body_some_inputs(builder, function->inputs, NULL, function->input_count, x))
        return false;
    if (!ts_body_some_inputs(builder, function->outputs, has_cotangent, function->output_count, cotangents))
        return false;
    Tensor **sources = ts_tmp_where_flagged(x, wanted, function->input_count);
    Tensor **y = ts_tmp_body_outputs(function, x);
    Tensor **dx = ts_tmp_gradients(sources, NULL, function->input_count, y, cotangents, function->output_count);
    for (size_t i = 0; dx && i < function->input_count; i++)
        if (wanted[i] && !ts_body_output(builder, tmp_derivative_of(dx[i], x[i])))
            return false;
    ts_body_drop_checks(builder, 0);
    return dx != NULL;
}

static Body *gradient_of(Body *original, const bool *wanted, const bool *has_cotangent) {
    Body *function = ts_silent_body(original);
    if (!function)
        return NULL;
    Recipe recipe = {.kind = DERIVED_GRADIENT,
                     .bytes = {wanted, has_cotangent},
                     .lengths = {function->input_count, function->output_count}};
    Body *known = ts_derived_body(function, &recipe);
    BodyBuilder builder;
    if (known || !ts_body_begin(&builder))
        return known;
    bool ok = build_gradient(&builder, function, wanted, has_cotangent);
    return ts_keep_derived_body(function, &recipe, ts_body_end(&builder, ok));
}

bool ts_reverses_by_examples(const Call *call, const bool *wanted) {
    const Derivation *origin = ts_derived(ts_bodies(call)[0], &FUNCTION_OF_ROUND);
    if (call->op->control != CONTROL_LOOP || !origin)
        return false;
    const Body *function = origin->bodies[0];
    const bool *batched = (const bool *)origin->notes->data;
    wanted += FIRST_RESULT + function->output_count;
    int64_t shared_size = 0;
    for (size_t i = 0; i < function->input_count; i++)
        if (wanted[i] && !batched[i])
            shared_size += function->inputs[i]->size;
    int64_t batch = ((const LoopAttrs *)call->attrs)->rounds;
    return shared_size <= ts_max(SMALL_SHARED_SIZE, MAX_STACKED_GRADIENTS / ts_max(batch, 1));
}

bool ts_reverse_by_examples(const Call *call, Tensor *const *dy, const bool *wanted, Tensor **dx) {
    const Derivation *origin = ts_derived(ts_bodies(call)[0], &FUNCTION_OF_ROUND);
    Body *function = origin->bodies[0];
    size_t first = FIRST_RESULT + function->output_count;
    size_t count = function->input_count;
    const bool *has_cotangent = ts_tmp_presence(dy + FIRST_RESULT, function->output_count);
    bool *batched = tmp_flags(count + function->output_count);
    TmpTensorList in;
    if (!has_cotangent || !batched || !ts_tmp_list(&in, count + function->output_count))
        return false;
    ts_list_add_all(&in, call->in + first, count);
    ts_list_add_flagged(&in, dy + FIRST_RESULT, has_cotangent, function->output_count);
    for (size_t i = 0; i < in.count; i++)
        batched[i] = i >= count || origin->notes->data[i];
    Body *gradient = gradient_of(function, wanted + first, has_cotangent);
    Tensor **next = ts_tmp_map_examples(gradient, in.items, batched, ((const LoopAttrs *)call->attrs)->rounds);
    for (size_t i = 0; next && i < count; i++) {
        if (!wanted[first + i])
            continue;
        Tensor *term = batched[i] ? *next : ts_tmp(ts_sum(*next, ts_only_axis(0), false));
        next++;
        if (!ts_add_to_total(term, &dx[first + i]))
            return false;
    }
    return next != NULL;
}

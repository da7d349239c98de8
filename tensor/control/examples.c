#include "tensor/control/examples.h"
#include "tensor/control/control.h"
#include "tensor/control/nodes.h"
#include "tensor/ops/index/index.h"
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
    Tensor **y = tmp_body_outputs(function, x);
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

static Body *round_of(Body *function, const bool *batched, int64_t batch) {
    Recipe recipe = {
        .kind = DERIVED_EXAMPLE_LOOP, .numbers = {batch}, .bytes = {batched}, .lengths = {function->input_count}};
    Body *known = ts_derived_body(function, &recipe);
    BodyBuilder builder;
    if (known || !ts_body_begin(&builder))
        return known;
    bool ok = build_round(&builder, function, batched, batch);
    return ts_keep_derived_body(function, &recipe, ts_body_end(&builder, ok));
}

Tensor **tmp_map_examples(Body *function, Tensor *const *inputs, const bool *batched, int64_t batch) {
    TensorList in;
    if (!function || !tmp_list(&in, FIRST_RESULT + function->output_count + function->input_count))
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
    Tensor **carried = tmp_results(ts_apply_loop(loop, in.items));
    return carried ? carried + FIRST_RESULT : NULL;
}

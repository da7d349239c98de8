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

// A graph, as a function of its placeholders and of what it reads that is the same for all examples.
typedef struct {
    const Graph *graph;
    Listing listing;
    bool *inside;
    TensorList inputs, arguments;
    size_t batched_count; // They come first.
} Closure;

static bool list_inputs(Closure *closure, Tensor *const *feeds) {
    const Graph *graph = closure->graph;
    const Listing *listing = &closure->listing;
    bool *read = tmp_flags(listing->count);
    if (!read || !tmp_list(&closure->inputs, listing->count) || !tmp_list(&closure->arguments, listing->count))
        return false;
    for (size_t i = 0; i < graph->placeholder_count; i++) {
        if (graph->placeholders[i]) {
            ts_list_add(&closure->inputs, graph->placeholders[i]);
            ts_list_add(&closure->arguments, feeds[i]);
        }
    }
    closure->batched_count = closure->inputs.count;
    for (size_t position = 0; position < listing->count; position++) {
        const Call *call = ts_call(listing->nodes[position]);
        for (int i = 0; closure->inside[position] && i < call->count; i++)
            ts_flag(listing, read, call->in[i]);
    }
    for (size_t position = 0; position < listing->count; position++) {
        if (read[position] && !closure->inside[position]) {
            ts_list_add(&closure->inputs, listing->nodes[position]);
            ts_list_add(&closure->arguments, listing->nodes[position]);
        }
    }
    return true;
}

static bool varies(const Closure *closure, const Tensor *output) {
    return output && ts_is_flagged(&closure->listing, closure->inside, output);
}

static bool build_function(BodyBuilder *builder, const Closure *closure) {
    const Graph *graph = closure->graph;
    const Listing *listing = &closure->listing;
    if (!ts_body_inputs_like(builder, closure->inputs.items, closure->inputs.count))
        return false;
    Tensor **values = tmp_values(listing, closure->inputs.items, builder->body->inputs, closure->inputs.count);
    if (!values || !ts_copy_nodes(listing, closure->inside, values))
        return false;
    for (size_t i = 0; i < graph->output_count; i++)
        if (varies(closure, graph->outputs[i]) &&
            !ts_body_output(builder, tmp_counterpart(listing, values, graph->outputs[i])))
            return false;
    return true;
}

static bool replay_examples(const Graph *graph, Tensor *const *feeds, int64_t batch, Tensor **results) {
    Closure closure = {.graph = graph};
    if (!tmp_listing(&closure.listing, graph, graph->trace->start_serial))
        return false;
    closure.inside = tmp_dependents_of(&closure.listing, graph->placeholders, graph->placeholder_count);
    bool *batched = tmp_flags(closure.listing.count);
    BodyBuilder builder;
    if (!closure.inside || !batched || !list_inputs(&closure, feeds) || !ts_body_begin(&builder))
        return false;
    bool ok = build_function(&builder, &closure);
    Body *function = ts_body_end(&builder, ok);
    for (size_t i = 0; i < closure.batched_count; i++)
        batched[i] = true;
    Tensor **next = tmp_map_examples(function, closure.arguments.items, batched, batch);
    ts_body_release(function);
    for (size_t i = 0; next && i < graph->output_count; i++)
        if (varies(&closure, graph->outputs[i]))
            results[i] = ts_retain(*next++);
    return next != NULL;
}

bool ts_replay_examples(const Graph *graph, Tensor *const *feeds, int64_t batch, Tensor **results) {
    TmpMark mark = ts_tmp_mark();
    bool ok = replay_examples(graph, feeds, batch, results);
    ts_tmp_end(mark, NULL);
    return ok;
}

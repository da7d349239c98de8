// Mapping a whole graph over a batch: all examples together, or as a loop over tiles or over single examples.
#include <string.h>

#include "tensor/control/batch_ways.h"
#include "tensor/control/control.h"
#include "tensor/control/examples.h"
#include "tensor/control/rules.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/transforms/batch.h"

// ---- Tiles

// The last example is repeated to fill the last tile.
static Tensor *tmp_in_tiles(Tensor *x, int64_t tile) {
    int64_t batch = ts_dim(x, 0);
    Shape shape = x->shape;
    shape.dim[0] = tile;
    if (!ts_shape_insert(&shape, 0, ts_pieces(batch, tile)))
        return NULL;
    Shape filling = x->shape;
    filling.dim[0] = shape.dim[0] * tile - batch;
    if (filling.dim[0] > 0)
        x = tmp_concat_pair(x, ts_tmp(ts_broadcast_to(tmp_slice(x, 0, batch - 1, 1, 1), &filling)), 0);
    return tmp_reshape(x, &shape);
}

static Tensor *tmp_out_of_tiles(Tensor *x, int64_t batch) {
    Shape shape = x->shape;
    shape.dim[1] *= shape.dim[0];
    ts_shape_remove(&shape, 0);
    return tmp_slice(tmp_reshape(x, &shape), 0, 0, batch, 1);
}

static Tensor **tmp_map_tiles(Body *function, Tensor *const *inputs, const bool *batched, int64_t batch, int64_t tile) {
    Tensor **in = ts_tmp_spread(inputs, NULL, function->input_count);
    bool *outputs = tmp_flags(function->output_count);
    if (!in || !outputs)
        return NULL;
    for (size_t i = 0; i < function->input_count; i++)
        if (batched[i])
            in[i] = tmp_in_tiles(in[i], tile);
    for (size_t i = 0; i < function->output_count; i++)
        outputs[i] = true;
    Body *for_tile = ts_batched_body(function, &(Batching){batched, outputs, tile});
    Tensor **results =
        ts_tmp_spread(ts_tmp_map_examples(for_tile, in, batched, ts_pieces(batch, tile)), NULL, function->output_count);
    for (size_t i = 0; results && i < function->output_count; i++) {
        results[i] = tmp_out_of_tiles(results[i], batch);
        if (!results[i])
            return NULL;
    }
    return results;
}

// ---- Whole graphs

// A graph, as a function of its placeholders and of what it reads that is the same for all examples.
typedef struct {
    const Graph *graph;
    Listing listing;
    bool *inside;
    TmpTensorList inputs, arguments;
    size_t batched_count; // They come first.
} Closure;

static bool list_inputs(Closure *closure, Tensor *const *feeds) {
    const Graph *graph = closure->graph;
    const Listing *listing = &closure->listing;
    bool *read = tmp_flags(listing->count);
    if (!read || !ts_tmp_list(&closure->inputs, listing->count) || !ts_tmp_list(&closure->arguments, listing->count))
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
    Tensor **values = ts_tmp_values(listing, closure->inputs.items, builder->body->inputs, closure->inputs.count);
    if (!values || !ts_copy_nodes(listing, closure->inside, values))
        return false;
    for (size_t i = 0; i < graph->output_count; i++)
        if (varies(closure, graph->outputs[i]) &&
            !ts_body_output(builder, ts_tmp_counterpart(listing, values, graph->outputs[i])))
            return false;
    return true;
}

// Gives the outputs that vary.
static Tensor **tmp_map_closure(Closure *closure, Tensor *const *feeds, int64_t batch, int64_t tile) {
    bool *batched = tmp_flags(closure->listing.count);
    BodyBuilder builder;
    if (!batched || !list_inputs(closure, feeds) || !ts_body_begin(&builder))
        return NULL;
    bool ok = build_function(&builder, closure);
    Body *function = ts_body_end(&builder, ok);
    if (!function)
        return NULL;
    for (size_t i = 0; i < closure->batched_count; i++)
        batched[i] = true;
    Tensor **results;
    if (tile > 1)
        results = tmp_map_tiles(function, closure->arguments.items, batched, batch, tile);
    else
        results = ts_tmp_map_examples(function, closure->arguments.items, batched, batch);
    ts_body_release(function);
    return results;
}

// A call that can fail and does not depend on the example belongs to an outer trace.
static bool pass_on_checks(const Closure *closure) {
    const Trace *trace = closure->graph->trace;
    for (size_t i = 0; i < trace->fallible_count; i++)
        if (!varies(closure, trace->fallible[i]) && !ts_trace_add(trace->fallible[i]))
            return false;
    return true;
}

static bool take_results(const Closure *closure, Tensor *const *varying, int64_t batch, Tensor **results) {
    const Graph *graph = closure->graph;
    Tensor **all = varying ? tmp_tensors(graph->output_count) : NULL;
    for (size_t i = 0; all && i < graph->output_count; i++) {
        Tensor *output = graph->outputs[i];
        all[i] = varies(closure, output) ? *varying++ : ts_tmp_for_each_example(output, output, batch);
        if (output && !all[i])
            return false;
    }
    for (size_t i = 0; all && i < graph->output_count; i++)
        results[i] = ts_retain(all[i]);
    return all != NULL;
}

bool ts_map_graph(const Graph *graph, Tensor *const *feeds, int64_t batch, Tensor **results) {
    memset(results, 0, graph->output_count * sizeof(Tensor *));
    TmpMark mark = ts_tmp_mark();
    Closure closure = {.graph = graph};
    if (ts_tmp_listing(&closure.listing, graph, graph->trace->start_serial))
        closure.inside = ts_tmp_dependents_of(&closure.listing, graph->placeholders, graph->placeholder_count);
    int64_t tile = 0;
    bool ok = closure.inside && ts_choose_tile(&closure.listing, closure.inside, batch, &tile);
    if (ok && tile > 0)
        ok = pass_on_checks(&closure) &&
             take_results(&closure, tmp_map_closure(&closure, feeds, batch, tile), batch, results);
    ts_tmp_end(mark, NULL);
    return ok && (tile > 0 || ts_replay_batched(graph, feeds, batch, results));
}

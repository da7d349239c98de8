#include "tensor/transforms/batch.h"

#include <limits.h>
#include <string.h>

#include "tensor/ops/shape/batch_axes.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

static Tensor *with_batch_axis(Tensor *x, int64_t batch) {
    if (!x)
        return NULL;
    Shape shape = x->shape;
    return ts_shape_insert(&shape, 0, batch) ? ts_broadcast_to(x, &shape) : NULL;
}

// `in` has room for the call's inputs.
static Tensor *apply_to_example(const Call *call, const bool *batched, int64_t example, Tensor **in) {
    TmpMark mark = ts_tmp_mark();
    for (int i = 0; i < call->count; i++)
        in[i] = batched[i] ? ts_tmp(ts_select(call->in[i], 0, example)) : call->in[i];
    return ts_tmp_end(mark, ts_apply(call->op, in, call->count, call->attrs));
}

// Stacks one result of each example's call.
static Tensor *stack_results(Tensor *const *examples, int batch, const Tensor *y, int index) {
    if (batch == 0)
        return with_batch_axis(ts_tmp(ts_zeros_like(ts_stored_result(y, index))), 0);
    if (!y->is_tuple)
        return ts_stack(examples, batch, 0);
    Tensor **parts = ts_alloc_array((size_t)batch, sizeof(Tensor *));
    if (!parts)
        return NULL;
    for (int i = 0; i < batch; i++)
        parts[i] = tmp_result(examples[i], index);
    Tensor *stacked = ts_stack(parts, batch, 0);
    ts_free(parts);
    return stacked;
}

static Tensor *tmp_stacked(Tensor *const *examples, int batch, const Tensor *y) {
    if (!y->is_tuple)
        return ts_tmp(stack_results(examples, batch, y, 0));
    Tensor *tuple = ts_tmp(ts_tuple_new((int)y->size));
    for (int i = 0; tuple && i < y->size; i++) {
        ts_parts(tuple)[i] = stack_results(examples, batch, y, i);
        if (!ts_part(tuple, i))
            return NULL;
    }
    return tuple;
}

// For an operation that has no batch rule.
static Tensor *batch_by_loop(const Call *call, const bool *batched, const Tensor *y, int64_t batch) {
    if (batch > INT_MAX)
        return ts_fail_null("%s cannot be mapped over more than %d examples", ts_op_label(call->op), INT_MAX);
    Tensor **examples = ts_alloc_zeroed((size_t)batch + (size_t)call->count, sizeof(Tensor *));
    if (!examples)
        return NULL;
    bool ok = true;
    for (int64_t i = 0; ok && i < batch; i++) {
        examples[i] = apply_to_example(call, batched, i, examples + batch);
        ok = examples[i] && ts_keep_going();
    }
    Tensor *stacked = ok ? ts_retain(tmp_stacked(examples, (int)batch, y)) : NULL;
    ts_release_all(examples, (size_t)batch);
    ts_free(examples);
    return stacked;
}

static Tensor *apply_batch_rule(const Call *call, const bool *batched, const Tensor *y, int64_t batch) {
    if (call->op->batch)
        return call->op->batch(call, batched, y);
    if (call->op->opcode)
        return ts_batch_stacks(call, batched, y);
    return batch_by_loop(call, batched, y, batch);
}

// A rule may give a weak result for a strong one, or the other way round.
Tensor *ts_apply_batched(const Call *call, const bool *batched, const Tensor *y, int64_t batch) {
    TmpMark mark = ts_tmp_mark();
    Tensor *result = apply_batch_rule(call, batched, y, batch);
    if (!y->is_tuple)
        result = ts_convert(ts_tmp(result), ts_type(y));
    return ts_tmp_end(mark, result);
}

static Tensor *apply_batched(void *batch, const Call *call, const bool *batched, const Tensor *y, bool moved) {
    (void)moved;
    return ts_apply_batched(call, batched, y, *(const int64_t *)batch);
}

// An output that does not depend on the example is the same for all.
static bool repeat_constant_outputs(const Graph *graph, int64_t batch, Tensor **results) {
    for (size_t i = 0; i < graph->output_count; i++) {
        if (results[i] || !graph->outputs[i])
            continue;
        results[i] = with_batch_axis(graph->outputs[i], batch);
        if (!results[i])
            return false;
    }
    return true;
}

bool ts_replay_batched(const Graph *graph, Tensor *const *feeds, int64_t batch, Tensor **results) {
    size_t count = graph->output_count;
    memset(results, 0, count * sizeof(Tensor *));
    Tape tape;
    bool ok = ts_graph_tape(graph, false, &tape);
    if (ok)
        ok = ts_replay_tape(&tape, feeds, apply_batched, &batch, results, count);
    ts_tape_free(&tape);
    if (ok && repeat_constant_outputs(graph, batch, results))
        return true;
    ts_release_all(results, count);
    memset(results, 0, count * sizeof(Tensor *));
    return false;
}

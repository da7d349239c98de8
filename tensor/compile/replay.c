#include "tensor/compile/replay.h"

#include <limits.h>
#include <string.h>

#include "tensor/compile/simplify.h"
#include "tensor/ops/shape/batch_axes.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

enum { NOT_BATCHED = -1 };

bool ts_graph_tape(const Graph *graph, bool values_only, Tape *tape) {
    size_t fallible = graph->trace ? graph->trace->fallible_count : 0, count = graph->output_count + fallible;
    Tensor **outputs = ts_alloc_array(count, sizeof(Tensor *));
    *tape = (Tape){0};
    if (!outputs)
        return false;
    for (size_t i = 0; i < count; i++)
        outputs[i] = i < graph->output_count ? graph->outputs[i] : graph->trace->fallible[i - graph->output_count];
    bool ok = ts_tape_record(tape, TAPE_VALUE, graph->placeholders, graph->placeholder_count, outputs, count) &&
              ts_tape_simplify(tape, graph->output_count, values_only);
    // What does not depend on this graph's placeholders belongs to an outer trace.
    for (size_t i = graph->output_count; ok && i < count; i++)
        ok = tape->outputs[i] != OFF_TAPE || ts_trace_add(outputs[i]);
    ts_free(outputs);
    return ok;
}

static Tensor *with_batch_axis(Tensor *x, int64_t batch) {
    if (!x)
        return NULL;
    Shape shape = x->shape;
    return ts_shape_insert(&shape, 0, batch) ? ts_broadcast_to(x, &shape) : NULL;
}

static Tensor *batch_by_loop(const Call *call, const bool *batched, const Tensor *y, int64_t batch) {
    if (batch == 0)
        return with_batch_axis(ts_tmp(ts_zeros_like(y)), 0);
    if (batch > INT_MAX)
        return ts_fail_null("%s cannot be mapped over more than %d examples", ts_op_label(call->op), INT_MAX);
    Tensor **results = ts_alloc_zeroed((size_t)batch + (size_t)call->count, sizeof(Tensor *));
    if (!results)
        return NULL;
    Tensor **in = results + batch;
    bool ok = true;
    for (int64_t example = 0; ok && example < batch; example++) {
        TmpMark mark = ts_tmp_mark();
        for (int i = 0; i < call->count; i++)
            in[i] = batched[i] ? ts_tmp(ts_select(call->in[i], 0, example)) : call->in[i];
        ok = (results[example] = ts_tmp_end(mark, ts_apply(call->op, in, call->count, call->attrs))) && ts_keep_going();
    }
    Tensor *stacked = ok ? ts_stack(results, (int)batch, 0) : NULL;
    ts_release_all(results, (size_t)batch);
    ts_free(results);
    return stacked;
}

static Tensor *apply_batched(const Call *call, const bool *batched, const Tensor *y, int64_t batch) {
    TmpMark mark = ts_tmp_mark();
    Tensor *result = call->op->batch    ? call->op->batch(call, batched, y)
                     : call->op->opcode ? ts_batch_stacks(call, batched, y)
                                        : batch_by_loop(call, batched, y, batch);
    return ts_tmp_end(mark, ts_convert(ts_tmp(result), ts_type(y)));
}

static bool replay_node(Tape *tape, size_t position, int64_t batch, Tensor **values) {
    const Tensor *y = tape->entries[position].tensor;
    Call call = *ts_call(y);
    const int32_t *from = ts_tape_inputs(tape, position);
    Tensor **in = ts_alloc_array((size_t)call.count, sizeof(Tensor *) + sizeof(bool));
    if (!in)
        return false;
    bool *on_tape = (bool *)(in + call.count);
    for (int i = 0; i < call.count; i++) {
        on_tape[i] = from[i] != OFF_TAPE;
        in[i] = on_tape[i] ? values[from[i]] : call.in[i];
    }
    call.in = in;
    // A value at its last use may be overwritten, since anyone else who can see it holds a reference.
    bool moved = on_tape[0] && tape->entries[from[0]].uses == 1;
    values[position] = batch != NOT_BATCHED ? apply_batched(&call, on_tape, y, batch)
                                            : (moved ? ts_apply_moved : ts_apply)(call.op, in, call.count, call.attrs);
    for (int i = 0; i < call.count; i++) {
        if (on_tape[i] && --tape->entries[from[i]].uses == 0) {
            ts_release(values[from[i]]);
            values[from[i]] = NULL;
        }
    }
    ts_free(in);
    return values[position] && ts_keep_going();
}

static bool replay(const Graph *graph, Tensor *const *feeds, int64_t batch, Tensor **results) {
    Tape tape;
    Tensor **values = ts_graph_tape(graph, false, &tape) ? ts_alloc_zeroed(tape.count, sizeof(Tensor *)) : NULL;
    bool ok = values;
    for (size_t i = 0; ok && i < graph->placeholder_count; i++)
        if (tape.sources[i] != OFF_TAPE && !values[tape.sources[i]])
            values[tape.sources[i]] = ts_retain(feeds[i]);
    for (size_t position = 0; ok && position < tape.count; position++)
        if (tape.entries[position].needed && !tape.entries[position].is_source)
            ok = replay_node(&tape, position, batch, values);
    memset(results, 0, graph->output_count * sizeof(Tensor *));
    for (size_t i = 0; ok && i < graph->output_count; i++) {
        Tensor *output = graph->outputs[i];
        if (tape.outputs[i] != OFF_TAPE)
            results[i] = ts_retain(values[tape.outputs[i]]);
        else if (output)
            ok = (results[i] = batch == NOT_BATCHED ? ts_retain(output) : with_batch_axis(output, batch));
    }
    if (!ok) {
        ts_release_all(results, graph->output_count);
        memset(results, 0, graph->output_count * sizeof(Tensor *));
    }
    ts_release_all(values, values ? tape.count : 0);
    ts_free(values);
    ts_tape_free(&tape);
    return ok;
}

bool ts_replay(const Graph *graph, Tensor *const *feeds, Tensor **results) {
    return replay(graph, feeds, NOT_BATCHED, results);
}

bool ts_replay_batched(const Graph *graph, Tensor *const *feeds, int64_t batch, Tensor **results) {
    return replay(graph, feeds, batch, results);
}

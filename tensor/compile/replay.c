#include "tensor/compile/replay.h"

#include <string.h>

#include "tensor/compile/simplify.h"
#include "tensor/graph/profile.h"

static bool record_outputs(const Graph *graph, bool values_only, Tape *tape, Tensor **outputs, size_t count) {
    if (!ts_tape_record(tape, TAPE_VALUE, graph->placeholders, graph->placeholder_count, outputs, count))
        return false;
    if (!ts_tape_simplify(tape, graph->output_count, values_only))
        return false;
    // A call that can fail and does not depend on this graph's placeholders belongs to an outer trace.
    for (size_t i = graph->output_count; i < count; i++)
        if (tape->outputs[i] == OFF_TAPE && !ts_trace_add(outputs[i]))
            return false;
    return true;
}

bool ts_graph_tape(const Graph *graph, bool values_only, Tape *tape) {
    *tape = (Tape){0};
    size_t fallible_count = graph->trace ? graph->trace->fallible_count : 0;
    size_t count = graph->output_count + fallible_count;
    Tensor **outputs = ts_alloc_array(count, sizeof(Tensor *));
    if (!outputs)
        return false;
    for (size_t i = 0; i < graph->output_count; i++)
        outputs[i] = graph->outputs[i];
    for (size_t i = 0; i < fallible_count; i++)
        outputs[graph->output_count + i] = graph->trace->fallible[i];
    bool ok = record_outputs(graph, values_only, tape, outputs, count);
    ts_free(outputs);
    return ok;
}

// The rule that applies each operation as it was.
static Tensor *replay_plainly(void *context, const Call *call, const bool *on_tape, const Tensor *y, bool moved) {
    (void)context, (void)on_tape;
    return ts_apply_like(call, y, moved);
}

static Tensor *apply_again(const Replay *replay, size_t position) {
    const Tape *tape = replay->tape;
    const Tensor *y = tape->entries[position].tensor;
    const int32_t *from = ts_tape_inputs(tape, position);
    if (ts_result_index(y) >= 0)
        return ts_result(replay->values[from[0]], ts_result_index(y));

    Call call = *ts_call(y);
    Tensor **in = ts_alloc_array((size_t)call.count, sizeof(Tensor *) + sizeof(bool));
    if (!in)
        return NULL;
    bool *on_tape = (bool *)(in + call.count);
    for (int i = 0; i < call.count; i++) {
        on_tape[i] = from[i] != OFF_TAPE;
        in[i] = on_tape[i] ? replay->values[from[i]] : call.in[i];
        assert(in[i]);
    }
    call.in = in;
    // A value at its last use may be overwritten, since anyone else who can see it holds a reference.
    bool moved = on_tape[0] && tape->entries[from[0]].uses == 1;
    Tensor *result = replay->rule(replay->context, &call, on_tape, y, moved);
    ts_free(in);
    return result;
}

static void release_if_unused(const Replay *replay, size_t position) {
    if (replay->tape->entries[position].uses > 0)
        return;
    ts_release(replay->values[position]);
    replay->values[position] = NULL;
}

bool ts_replay_node(const Replay *replay, size_t position) {
    Tape *tape = replay->tape;
    ProfilePlace place = ts_place_switch(ts_place_of(tape->entries[position].tensor));
    replay->values[position] = apply_again(replay, position);
    ts_current_place = place;
    if (!replay->values[position])
        return false;
    const int32_t *from = ts_tape_inputs(tape, position);
    for (int i = 0; i < ts_call(tape->entries[position].tensor)->count; i++) {
        if (from[i] == OFF_TAPE)
            continue;
        assert(tape->entries[from[i]].uses > 0);
        tape->entries[from[i]].uses--;
        release_if_unused(replay, (size_t)from[i]);
    }
    release_if_unused(replay, position);
    return ts_keep_going();
}

bool ts_replay_begin(Replay *replay, Tape *tape, Tensor *const *feeds, ReplayRule rule, void *context) {
    Tensor **values = ts_alloc_zeroed(tape->count, sizeof(Tensor *));
    *replay = (Replay){tape, rule, context, values};
    if (!values)
        return false;
    for (size_t i = 0; i < tape->source_count; i++) {
        int32_t position = tape->sources[i];
        if (position != OFF_TAPE && !values[position] && tape->entries[position].uses > 0)
            values[position] = ts_retain(feeds[i]);
    }
    return true;
}

void ts_replay_end(Replay *replay, Tensor **results, size_t count) {
    const Tape *tape = replay->tape;
    for (size_t i = 0; i < count; i++)
        results[i] = tape->outputs[i] == OFF_TAPE ? NULL : ts_retain(replay->values[tape->outputs[i]]);
    ts_release_all(replay->values, tape->count);
    ts_free(replay->values);
}

bool ts_replay_tape(Tape *tape, Tensor *const *feeds, ReplayRule rule, void *context, Tensor **results, size_t count) {
    memset(results, 0, count * sizeof(Tensor *));
    Replay replay;
    if (!ts_replay_begin(&replay, tape, feeds, rule, context))
        return false;
    bool ok = true;
    for (size_t position = 0; ok && position < tape->count; position++)
        if (ts_replay_applies(tape, position))
            ok = ts_replay_node(&replay, position);
    ts_replay_end(&replay, results, ok ? count : 0);
    return ok;
}

bool ts_replay(const Graph *graph, Tensor *const *feeds, Tensor **results) {
    memset(results, 0, graph->output_count * sizeof(Tensor *));
    Tape tape;
    bool ok = ts_graph_tape(graph, false, &tape);
    if (ok)
        ok = ts_replay_tape(&tape, feeds, replay_plainly, NULL, results, graph->output_count);
    for (size_t i = 0; ok && i < graph->output_count; i++)
        if (!results[i])
            results[i] = ts_retain(graph->outputs[i]);
    ts_tape_free(&tape);
    return ok;
}

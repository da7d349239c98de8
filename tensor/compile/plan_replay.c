// Replaying a tape on the recorder, so that as much as possible is updated in place.
#include <stdlib.h>
#include <string.h>

#include "tensor/compile/plan_record.h"
#include "tensor/compile/schedule.h"

static int younger_first(const void *a, const void *b) {
    uint64_t first = ts_node(*(Tensor *const *)a)->serial;
    uint64_t second = ts_node(*(Tensor *const *)b)->serial;
    return (first < second) - (first > second);
}

// Starting with the last lets one kernel make several results, as an optimiser's step has.
// Computes tensors in as few kernels as it can.
static bool compute_together(Tensor *const *tensors, size_t count) {
    Tensor **deferred = ts_alloc_array(count, sizeof(Tensor *));
    if (!deferred)
        return false;
    size_t deferred_count = 0;
    for (size_t i = 0; i < count; i++)
        if (ts_is_deferred(tensors[i]))
            deferred[deferred_count++] = tensors[i];
    qsort(deferred, deferred_count, sizeof(Tensor *), younger_first);
    bool ok = true;
    for (size_t i = 0; ok && i < deferred_count; i++)
        ok = ts_schedule_compute(deferred + i, ts_is_staged(deferred[i]) ? deferred_count - i : 1);
    ts_free(deferred);
    for (size_t i = 0; ok && i < count; i++)
        ok = ts_compute(tensors[i]);
    return ok;
}

typedef struct {
    Replay replay;
    Recorder *recorder;
    size_t position;
} Recording;

// Whether a value that has yet to be computed will read a buffer.
static bool will_read(const Tensor *tensor, const Buffer *buffer, uint64_t walk) {
    Node *node = ts_node(tensor);
    if (ts_is_computed(tensor) || !node)
        return tensor->buffer == buffer;
    if (node->walk == walk)
        return false;
    node->walk = walk;
    for (int i = 0; i < node->call.count; i++)
        if (will_read(node->call.in[i], buffer, walk))
            return true;
    return false;
}

// Makes a value independent of a target's buffer, unless that costs about as much as copying the target.
static bool detach(Tensor **value, const Tensor *target) {
    if (!ts_is_computed(*value) && will_read(*value, target->buffer, ts_new_walk()) && !ts_compute(*value))
        return false;
    if ((*value)->buffer != target->buffer || (*value)->size > target->size / 2)
        return true;
    Tensor *copy = ts_contiguous_copy(*value);
    if (!copy)
        return false;
    ts_release(*value);
    *value = copy;
    return true;
}

// Tries to leave input i of the next node as the only holder of its buffer, if this is its last use. Otherwise
// `first = row[0]` would have each update of `row` copy all of it.
static bool isolate(const Recording *recording, int i) {
    const Tape *tape = recording->replay.tape;
    Tensor **values = recording->replay.values;
    int32_t from = ts_tape_inputs(tape, recording->position)[i];
    if (from == OFF_TAPE || tape->entries[from].uses > 1)
        return true;
    Tensor *target = values[from];
    if (!ts_compute(target))
        return false;
    const Region *region = ts_recorder_region(recording->recorder, target);
    if (!region || region->home != IN_ARENA || ts_bytes(target) != region->bytes)
        return true;
    for (size_t other = recording->position; other-- > 0 && !ts_owns_buffer(target);)
        if (values[other] && values[other] != target && !values[other]->is_tuple && !detach(&values[other], target))
            return false;
    return true;
}

// Whether a node might give a result in the memory of its input i.
static bool might_update(const Tensor *y, int i) {
    const Op *op = ts_call(y)->op;
    if (op->control == CONTROL_LOOP)
        return i < ts_result_count(y);
    if (op->control != CONTROL_BRANCH)
        return op->updates && i == 0 && !ts_update_may_wait(ts_call(y));
    for (int k = 0; k < ts_result_count(y); k++)
        if (ts_input(y, i)->size > 1 && ts_bytes(ts_stored_result(y, k)) == ts_bytes(ts_input(y, i)))
            return true;
    return false;
}

static bool compute_inputs(const Recording *recording, int count) {
    Tensor **in = ts_alloc_array((size_t)count, sizeof(Tensor *));
    if (!in)
        return false;
    const int32_t *from = ts_tape_inputs(recording->replay.tape, recording->position);
    const Tensor *y = recording->replay.tape->entries[recording->position].tensor;
    for (int i = 0; i < count; i++)
        in[i] = from[i] == OFF_TAPE ? ts_input(y, i) : recording->replay.values[from[i]];
    bool ok = compute_together(in, (size_t)count);
    ts_free(in);
    return ok;
}

static bool prepare_node(const Recording *recording) {
    const Tensor *y = recording->replay.tape->entries[recording->position].tensor;
    const Call *call = ts_call(y);
    for (int i = 0; i < ts_result_count(y); i++)
        if (ts_stored_result(y, i)->dtype == TS_STR)
            return ts_decline("it computes strings");
    if (call->op->control && !compute_inputs(recording, call->count))
        return false;
    // Looking for other holders takes time, which a long plan that runs each step once would not repay.
    if (!call->op->control && !recording->recorder->plan->has_loops)
        return true;
    for (int i = 0; i < call->count; i++)
        if (might_update(y, i) && !isolate(recording, i))
            return false;
    return true;
}

static Tensor *record_node(void *context, const Call *call, const bool *on_tape, const Tensor *y, bool moved) {
    if (!call->op->control)
        return ts_apply_like(call, y, moved);
    ts_schedule_let_wait();
    const Recording *recording = context;
    Tensor **in = ts_alloc_array((size_t)call->count, sizeof(Tensor *));
    if (!in)
        return NULL;
    const Tape *tape = recording->replay.tape;
    const int32_t *from = ts_tape_inputs(tape, recording->position);
    for (int i = 0; i < call->count; i++) {
        in[i] = call->in[i];
        if (on_tape[i] && tape->entries[from[i]].uses == 1)
            recording->replay.values[from[i]] = NULL;
        else
            ts_retain(in[i]);
    }
    Tensor *result = ts_record_control(recording->recorder, y, in);
    ts_release_all(in, (size_t)call->count);
    ts_free(in);
    return result;
}

static bool finish(Recording *recording, const Graph *graph, Tensor **results) {
    const Tape *tape = recording->replay.tape;
    size_t count = graph->output_count;
    bool ok = true;
    for (size_t position = 0; ok && position < tape->count; position++) {
        recording->position = position;
        if (ts_replay_applies(tape, position))
            ok = prepare_node(recording) && ts_replay_node(&recording->replay, position);
    }
    ts_replay_end(&recording->replay, results, ok ? count : 0);
    if (!ok)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!results[i])
            results[i] = ts_retain(graph->outputs[i]);
    if (compute_together(results, count))
        return true;
    ts_release_all(results, count);
    memset(results, 0, count * sizeof(Tensor *));
    return false;
}

bool ts_record_tape(Recorder *recorder, Tape *tape, const Graph *graph, Tensor *const *feeds, Tensor **results) {
    memset(results, 0, graph->output_count * sizeof(Tensor *));
    Recording recording = {.recorder = recorder};
    if (!ts_replay_begin(&recording.replay, tape, feeds, record_node, &recording))
        return false;
    return finish(&recording, graph, results);
}

bool ts_record_body(Recorder *recorder, const Body *body, Tensor **feeds, Tensor **results) {
    memset(results, 0, body->output_count * sizeof(Tensor *));
    Graph graph = ts_body_graph(body);
    Recording recording = {.recorder = recorder};
    Tape tape;
    bool ok = ts_graph_tape(&graph, true, &tape);
    if (ok)
        ok = ts_replay_begin(&recording.replay, &tape, feeds, record_node, &recording);
    ts_release_all(feeds, body->input_count);
    memset(feeds, 0, body->input_count * sizeof(Tensor *));
    if (ok)
        ok = finish(&recording, &graph, results);
    ts_tape_free(&tape);
    return ok;
}

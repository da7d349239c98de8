#include "tensor/ops/index/update_log.h"
#include "tensor/graph/evaluate.h"
#include "tensor/graph/unshare.h"

struct SavedPart {
    SavedPart *earlier;
    Selection selection;
    Call call; // of the update, with the old elements for its value
    Tensor *in[TS_MAX_RANK + 2];
};

static _Thread_local UpdateLog *current;

void ts_update_log_begin(UpdateLog *log, bool (*is_lent)(const Tensor *tensor)) {
    *log = (UpdateLog){.is_lent = is_lent, .outer = current};
    current = log;
}

void ts_update_log_end(UpdateLog *log, bool undo) {
    assert(current == log);
    current = log->outer;
    while (log->latest) {
        SavedPart *part = log->latest;
        // The keys have passed their check, and a `with` in place neither allocates nor notices an interrupt.
        if (undo)
            ts_backend->run(ts_backend, PRIM_PUT, &part->call, part->in[0]);
        ts_release_all(part->in + 1, (size_t)part->call.count - 1);
        log->latest = part->earlier;
        ts_free(part);
    }
}

static size_t bytes_to_save(const Call *call) {
    const Selection *selection = call->attrs;
    double elements = 1;
    for (int i = 0; i < selection->shape.rank; i++)
        elements *= (double)selection->shape.dim[i];
    if (elements > (double)call->in[0]->size)
        return ts_bytes(call->in[0]);
    return sizeof(SavedPart) + sizeof(Tensor) + (size_t)elements * (size_t)ts_dtype_size(call->in[0]->dtype);
}

bool ts_update_log_covers(const Call *call) {
    const Tensor *x = call->in[0];
    if (!current || x->refs != 2 || !ts_is_unshared(x))
        return false;
    for (int i = 1; i < call->count; i++)
        if (!call->in[i] || call->in[i] == x || ts_is_traced(call->in[i]))
            return false;
    // Once the log would outgrow the tensor, a copy is cheaper, and needs no log.
    return x->dtype != TS_STR && ts_owner(x) == ts_backend && current->bytes + bytes_to_save(call) < ts_bytes(x) &&
           current->is_lent(x);
}

static bool save_part(const Call *call) {
    Tensor *view = ts_pick(call->in[0], call->attrs, call->in + 2);
    Tensor *old = ts_unshared_copy(view);
    ts_release(view);
    SavedPart *part = old ? ts_alloc(sizeof *part) : NULL;
    if (!part) {
        ts_release(old);
        return false;
    }
    *part = (SavedPart){.earlier = current->latest,
                        .selection = *(const Selection *)call->attrs,
                        .call = {call->op, part->in, call->count, &part->selection},
                        .in = {call->in[0], old}};
    for (int i = 2; i < call->count; i++)
        part->in[i] = ts_retain(call->in[i]);
    current->latest = part;
    current->bytes += bytes_to_save(call);
    return true;
}

Tensor *ts_update_logged(const Call *call) {
    Tensor *x = call->in[0];
    TensorType type = {ts_type(x), x->shape};
    if (!call->op->infer(call, &type))
        return NULL;
    for (int i = 1; i < call->count; i++)
        if (!ts_compute(call->in[i]))
            return NULL;
    if (!save_part(call) || !ts_run_primitive(call, x))
        return NULL;
    ts_inherit_text_digits(x, call->in[1]);
    return ts_retain(x);
}

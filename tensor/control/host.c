// Calls of the host, such as those that print.
#include "tensor/control/control.h"

static void host_hold(const void *attrs, bool gained) {
    ts_attachment_hold(&((const HostAttrs *)attrs)->host->attachment, gained);
}

static bool host_infer(const Call *call, TensorType *out) {
    (void)call;
    *out = (TensorType){ts_strong(TS_BOOL), ts_scalar_shape};
    return true;
}

// A graph that is replayed on values makes the call at once.
static bool host_evaluate(const Call *call, Tensor *out) {
    HostCall *host = ((const HostAttrs *)call->attrs)->host;
    if (!ts_allocate(out))
        return false;
    *(bool *)out->data = true;
    return host->run(host, call->in, call->count);
}

TS_OP(host_op) = {.name = "host",
                  .attrs_size = sizeof(HostAttrs),
                  .hold = host_hold,
                  .infer = host_infer,
                  .control = CONTROL_HOST,
                  .evaluate = host_evaluate,
                  .fallible = true};

bool ts_call_host(HostCall *host, Tensor *const *inputs, int count) {
    Tensor *done = ts_apply(&host_op, inputs, count, &(HostAttrs){host});
    ts_release(done);
    return done != NULL;
}

static bool text_infer(const Call *call, TensorType *out) {
    (void)call;
    *out = (TensorType){ts_strong(TS_STR), ts_scalar_shape};
    return true;
}

static bool text_evaluate(const Call *call, Tensor *out) {
    (void)call, (void)out;
    return ts_decline("it computes strings");
}

static Tensor *text_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    text_evaluate(call, NULL);
    return NULL;
}

TS_OP(text_op) = {.name = "host_text",
                  .attrs_size = sizeof(HostAttrs),
                  .hold = host_hold,
                  .infer = text_infer,
                  .control = CONTROL_HOST,
                  .evaluate = text_evaluate,
                  .batch = text_batch};

Tensor *ts_host_text(HostCall *host, Tensor *const *inputs, int count) {
    return ts_apply(&text_op, inputs, count, &(HostAttrs){host});
}

HostCall *ts_host_text_of(const Tensor *x) {
    return ts_call(x)->op == &text_op ? ((const HostAttrs *)ts_attrs(x))->host : NULL;
}

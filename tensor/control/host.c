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

#include "tensor/control/frame.h"
#include "tensor/control/nodes.h"

static bool push_infer(const Call *call, TensorType *out) {
    (void)call;
    *out = (TensorType){ts_strong(TS_I64), ts_scalar_shape};
    return true;
}

TS_OP(push_op) = {.name = "push", .infer = push_infer, .control = CONTROL_PUSH};

Tensor *ts_tmp_push(Tensor *const *values, size_t count) {
    return ts_tmp(ts_apply(&push_op, values, (int)count, NULL));
}

// The attribute is a tuple of headers.
static Tensor *layout_of(const void *attrs) {
    return *(Tensor *const *)attrs;
}

static void pop_hold(const void *attrs, bool gained) {
    if (gained)
        ts_retain(layout_of(attrs));
    else
        ts_release(layout_of(attrs));
}

static int pop_results(const Call *call) {
    return (int)layout_of(call->attrs)->size;
}

static bool pop_infer(const Call *call, TensorType *out) {
    for (int i = 0; i < pop_results(call); i++)
        out[i] = ts_tensor_type(ts_part(layout_of(call->attrs), i));
    return true;
}

TS_OP(pop_op) = {.name = "pop",
                 .attrs_size = sizeof(Tensor *),
                 .hold = pop_hold,
                 .results = pop_results,
                 .infer = pop_infer,
                 .control = CONTROL_POP};

Tensor **ts_tmp_pop(Tensor *handle, Tensor *const *like, size_t count) {
    assert(handle->symbolic);
    Tensor *layout = ts_tmp(ts_tuple_new((int)count));
    for (size_t i = 0; layout && i < count; i++) {
        ts_parts(layout)[i] = ts_header(ts_type(like[i]), &like[i]->shape);
        if (!ts_parts(layout)[i])
            return NULL;
    }
    return layout ? ts_tmp_results(TS_APPLY(&pop_op, &layout, handle)) : NULL;
}

Tensor *ts_tmp_no_frame(void) {
    return ts_tmp(ts_scalar(ts_strong(TS_I64), 0));
}

TS_OP(anchor_op) = {.name = "anchor", .identity = true};

Tensor *ts_tmp_anchored(Tensor *value, Tensor *anchor) {
    assert(anchor->symbolic);
    return ts_tmp(TS_APPLY(&anchor_op, NULL, value, anchor));
}

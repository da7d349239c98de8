// The softmax family.
#include "tensor/ops/nn/softmax.h"

#include "interpreter/library/arguments.h"
#include "interpreter/values/ref.h"
#include "tensor/backend/host.h"

static Value builtin_softmax(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    int64_t axis;
    if (!x || !arg_int(call, 1, &axis))
        return FAILED;
    return value_tensor(ts_softmax(x, axis));
}

static Value builtin_log_softmax(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    int64_t axis;
    if (!x || !arg_int(call, 1, &axis))
        return FAILED;
    return value_tensor(ts_log_softmax(x, axis));
}

static Value builtin_log_softmax_grad(Invocation *call) {
    Tensor *y, *dy;
    int64_t axis;
    if (!arg_required_tensor(call, 0, &y) || !arg_required_tensor(call, 1, &dy) || !arg_int(call, 2, &axis))
        return FAILED;
    return value_tensor(ts_log_softmax_grad(y, dy, axis));
}

// The tensor in a variable, if nothing else can see it and a plain kernel can fill it from x.
static Tensor *reusable_output(const Ref *ref, Tensor *x) {
    if (ref->value.kind != VALUE_TENSOR)
        return NULL;
    Tensor *out = ref->value.as.tensor;
    if (!ts_is_unique(out) || !x->contiguous || (x->dtype != TS_F32 && x->dtype != TS_F64))
        return NULL;
    if (out->dtype != x->dtype || !ts_shape_equal(&out->shape, &x->shape))
        return NULL;
    // A fixed variable would make the result strong anyway. Any other must come to hold just what the operation gives.
    if (!ref->fixed && out->weak != x->weak)
        return NULL;
    return out;
}

// Takes over the result of the ordinary operation and writes it, for when the variable's memory cannot be reused.
static Value store(Ref *ref, Tensor *result) {
    Value value = value_tensor(result);
    if (value_failed(value))
        return FAILED;
    bool written = ref_write(ref, value);
    value_release(value);
    return value_none_if(written);
}

static Value builtin_log_softmax_plain(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    if (!x)
        return FAILED;
    Ref *ref = arg_ref(call, 1);
    int axis;
    if (!ref || !arg_axis(call, 2, ts_rank(x), &axis) || !ts_force(x))
        return FAILED;
    Tensor *out = reusable_output(ref, x);
    if (!out)
        return store(ref, ts_log_softmax(x, axis));
    ts_log_softmax_plain(out->data, x->data, out->dtype, &out->shape, axis);
    return NONE;
}

static Value builtin_log_softmax_grad_plain(Invocation *call) {
    Tensor *y, *dy;
    if (!arg_required_tensor(call, 0, &y) || !arg_required_tensor(call, 1, &dy))
        return FAILED;
    Ref *ref = arg_ref(call, 2);
    int axis;
    if (!ref || !arg_axis(call, 3, ts_rank(y), &axis) || !ts_force(y) || !ts_force(dy))
        return FAILED;
    Tensor *out = reusable_output(ref, y);
    if (!out || !reusable_output(ref, dy))
        return store(ref, ts_log_softmax_grad(y, dy, axis));
    ts_log_softmax_grad_plain(out->data, y->data, dy->data, out->dtype, &out->shape, axis);
    return NONE;
}

static const LibraryRow rows[] = {
    {.signature = "softmax(x, axis=-1)",
     .function = builtin_softmax,
     .doc = "Turns scores into probabilities that sum to 1 along the axis: `exp(x) / sum(exp(x))`, computed so that it "
            "cannot overflow. A score of `-inf` gets 0.",
     .example = "softmax([0.0, log(3)])",
     .result = "[0.25, 0.75]"},
    {.signature = "log_softmax(x, axis=-1)",
     .function = builtin_log_softmax,
     .doc = "`log(softmax(x))`, which stays accurate where a probability would round to 0.",
     .example = "log_softmax([0.0, -1000.0])",
     .result = "[0.0, -1000.0]"},
    {.signature = "log_softmax_grad(y, dy, axis=-1)",
     .function = builtin_log_softmax_grad,
     .doc = "The backward pass of `log_softmax`, from its output `y` and the gradient `dy` of that: "
            "`dy - exp(y) * sum(dy)`.",
     .example = "log_softmax_grad(log([0.25, 0.75]), [1.0, 0.0])",
     .result = "[0.75, -0.75]"},
    {.signature = "log_softmax_plain(x, out, axis=-1)",
     .effect = EFFECT_ACTION,
     .function = builtin_log_softmax_plain,
     .doc = "Writes `log_softmax(x, axis)` into the variable `out`. For a contiguous `x` of the variable's dtype, "
            "`f32` or `f64`, it works in the variable's memory and allocates nothing, unless a snapshot of `out` is "
            "still held.",
     .example = "out <- zero_initialized_variable([2]); log_softmax_plain(ones([2]), out); exp(out!)",
     .result = "[0.5, 0.5]"},
    {.signature = "log_softmax_grad_plain(y, dy, out, axis=-1)",
     .effect = EFFECT_ACTION,
     .function = builtin_log_softmax_grad_plain,
     .doc = "Writes `log_softmax_grad(y, dy, axis)` into the variable `out`, reusing its memory as `log_softmax_plain` "
            "does.",
     .example = "out <- zero_initialized_variable([2]); log_softmax_grad_plain(log(tensor([0.25, 0.75])), ones([2]), "
                "out); out!",
     .result = "[0.5, -0.5]"},
};

const LibraryTopic softmax_topic = LIBRARY_TOPIC("Networks", rows);

// A node has one result, so several are packed into one vector of their common type, and taken out again by views.
#include "tensor/transforms/custom.h"

#include <limits.h>

#include "tensor/ops/index/sparse.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

// Fills `parts` with temporaries.
static bool unpack(const CustomRule *rule, Tensor *packed, Tensor **parts) {
    int64_t start = 0;
    for (size_t i = 0; i < rule->result_count; i++) {
        const TensorType *type = &rule->result_types[i];
        int64_t size = ts_shape_product(&type->shape, 0, type->shape.rank);
        Tensor *part = rule->result_count == 1 ? packed : ts_tmp(ts_slice(packed, 0, start, size, 1));
        if (!(parts[i] = ts_tmp(ts_convert(ts_tmp(ts_reshape(part, &type->shape)), type->type))))
            return false;
        start += size;
    }
    return true;
}

// Gives a temporary, and uses `scratch` for the flattened results.
static Tensor *pack(Tensor *const *results, size_t count, Tensor **scratch) {
    if (count == 1)
        return results[0];
    ElementType widest = ts_strong(TS_F32);
    for (size_t i = 0; i < count; i++)
        ts_promote_types(widest, ts_strong(results[i]->dtype), &widest);
    for (size_t i = 0; i < count; i++)
        scratch[i] = ts_tmp(ts_convert(ts_tmp(ts_reshape(results[i], TS_SHAPE(results[i]->size))), widest));
    return ts_tmp(ts_concat(scratch, (int)count, 0));
}

static CustomRule *rule_of(const void *attrs) {
    return *(CustomRule *const *)attrs;
}

static void custom_hold(const void *attrs, bool gained) {
    ts_attachment_hold(&rule_of(attrs)->attachment, gained);
}

static bool custom_reverse(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx) {
    CustomRule *rule = rule_of(ts_attrs(y));
    size_t count = rule->result_count;
    Tensor **parts = ts_alloc_array(2 * count, sizeof(Tensor *));
    bool ok = parts && unpack(rule, y, parts) && unpack(rule, dy, parts + count) &&
              rule->backward(rule, ts_call(y)->in + 1, parts, parts + count, dx + 1);
    ts_free(parts);
    dx[0] = wanted[0] ? ts_retain(dy) : NULL;
    return ok;
}

static Tensor *no_forward(Tensor *y, Tensor *d, int i) {
    (void)y, (void)d, (void)i;
    return ts_fail_null("a function from custom_grad has no forward rule; use grad or vjp");
}

// The rule is for one example. If a gradient may still be taken of the batch, the caller has to loop.
static Tensor *custom_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    for (int i = 1; i < call->count; i++) {
        if (ts_is_traced(call->in[i])) {
            ts_error_set(TS_NO_VALUE, "a custom gradient is written for one example");
            return NULL;
        }
    }
    return ts_batched_input(call, batched, 0, 0);
}

// The inputs are the packed results and then the arguments.
#define CUSTOM_OP                                                                       \
    .attrs_size = sizeof(CustomRule *), .hold = custom_hold, .view = ts_view_unchanged, \
    .keeps = KEEP_INPUTS | KEEP_OUTPUT, .reverse_all = custom_reverse, .batch = custom_batch
TS_OP(custom_op) = {.name = "custom_grad", CUSTOM_OP, .forward = no_forward};
TS_OP(transposable_op) = {.name = "checkpoint", CUSTOM_OP};

bool ts_custom_gradient(CustomRule *rule, Tensor *const *arguments, size_t argument_count, Tensor **results) {
    size_t count = rule->result_count;
    if (count == 0)
        return true;
    if (argument_count + count >= INT_MAX)
        return ts_fail("there are too many tensors");
    rule->result_types = ts_alloc_array(count, sizeof(TensorType));
    Tensor **in = rule->result_types ? ts_alloc_array(1 + argument_count + count, sizeof(Tensor *)) : NULL;
    if (!in)
        return false;
    Tensor **scratch = in + 1 + argument_count;
    for (size_t i = 0; i < count; i++)
        rule->result_types[i] = (TensorType){ts_type(results[i]), results[i]->shape};
    TmpMark mark = ts_tmp_mark();
    in[0] = pack(results, count, scratch);
    for (size_t i = 0; i < argument_count; i++)
        in[1 + i] = arguments[i];
    Tensor *packed =
        ts_tmp(ts_apply(rule->has_forward ? &transposable_op : &custom_op, in, 1 + (int)argument_count, &rule));
    bool ok = unpack(rule, packed, scratch);
    for (size_t i = 0; ok && i < count; i++) {
        ts_release(results[i]);
        results[i] = ts_retain(scratch[i]);
    }
    ts_tmp_end(mark, NULL);
    ts_free(in);
    return ok;
}

static Tensor *refuse(Tensor *y, Tensor *dy, int i) {
    (void)dy, (void)i;
    return ts_fail_null("%s", *(const char *const *)ts_attrs(y));
}

TS_OP(refusing_op) = {
    .name = "no_gradient", .attrs_size = sizeof(const char *), .view = ts_view_unchanged, .reverse = refuse};

Tensor *ts_refuse_gradient(Tensor *value, Tensor *source, const char *message) {
    if (!ts_is_traced(source))
        return ts_retain(value);
    if (ts_is_sparse(value))
        return ts_sparse_with_values(value, ts_refuse_gradient(ts_sparse_values(value), source, message));
    return TS_APPLY(&refusing_op, &message, value, ts_is_sparse(source) ? ts_sparse_values(source) : source);
}

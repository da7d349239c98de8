// Ways to take tensor arguments that several of the array functions share.
#include "stdlib/arrays/operands.h"

#include "interpreter/values/convert.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "tensor/ops/shape/create.h"

static Value stacked(Value value, int depth) {
    if (value.kind != VALUE_TUPLE)
        return value_retain(value);
    if (depth == TS_MAX_RANK)
        return value_fail("the tuples are nested more than %d deep", TS_MAX_RANK);
    const Tuple *given = value.as.tuple;
    Value items = tuple_new(given->count);
    bool ok = !value_failed(items);
    for (size_t k = 0; ok && k < given->count; k++)
        ok = !value_failed(items.as.tuple->items[k] = stacked(given->items[k], depth + 1));
    Value result = ok ? sequence_stack(items.as.tuple->items, given->count) : FAILED;
    value_release(items);
    return result;
}

Tensor *arg_numbers(Invocation *call, int i) {
    if (call->args[i].kind != VALUE_TUPLE)
        return arg_tensor(call, i);
    Value value = stacked(call->args[i], 0);
    Tensor *tensor = value_failed(value) ? NULL : ts_tmp(value_to_tensor(value));
    value_release(value);
    return tensor;
}

Tensor *arg_blank_like(Invocation *call, int i, const Tensor *like) {
    Value value = call->args[i];
    bool zero = value.kind == VALUE_INT && value.as.integer == 0;
    return zero ? ts_tmp(ts_zeros(ts_type(like), &ts_scalar_shape)) : arg_tensor(call, i);
}

Value builtin_with_int(Invocation *call) {
    const IntFunction *function = call->data;
    Tensor *x = arg_tensor(call, 0);
    int64_t n;
    return x && arg_int(call, 1, &n) ? value_tensor(function->apply(x, n)) : FAILED;
}

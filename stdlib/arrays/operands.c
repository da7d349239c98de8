// Ways to take tensor arguments that several of the array functions share.
#include "stdlib/arrays/operands.h"

#include "interpreter/values/convert.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "tensor/ops/shape/create.h"

static Value stack_nested(Value value, int depth) {
    if (value.kind != VALUE_TUPLE)
        return value_retain(value);
    if (depth == TS_MAX_RANK)
        return value_fail("the tuples are nested more than %d deep", TS_MAX_RANK);
    const Tuple *given = value.as.tuple;
    Value items = tuple_new(given->count);
    if (value_failed(items))
        return FAILED;
    for (size_t k = 0; k < given->count; k++)
        if (!tuple_fill(items, k, stack_nested(given->items[k], depth + 1)))
            return FAILED;
    Value result = sequence_stack(items.as.tuple->items, given->count);
    value_release(items);
    return result;
}

Tensor *arg_numbers(Invocation *call, int i) {
    if (call->args[i].kind != VALUE_TUPLE)
        return arg_tensor(call, i);
    return tmp_tensor_of(stack_nested(call->args[i], 0));
}

Tensor *arg_blank_like(Invocation *call, int i, const Tensor *like) {
    Value value = call->args[i];
    if (value.kind == VALUE_INT && value.as.integer == 0)
        return ts_tmp(ts_zeros(ts_type(like), &ts_scalar_shape));
    return arg_tensor(call, i);
}

Value builtin_with_int(Invocation *call) {
    const IntFunction *function = call->data;
    Tensor *x = arg_tensor(call, 0);
    int64_t n;
    if (!x || !arg_int(call, 1, &n))
        return FAILED;
    return value_tensor(function->apply(x, n));
}

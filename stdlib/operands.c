// Ways to take tensor arguments that several of the array functions share.
#include "stdlib/operands.h"

#include "tensor/ops/create.h"
#include "tensor/ops/join.h"

Tensor *arg_numbers(Invocation *call, int i) {
    if (call->args[i].kind != VALUE_TUPLE)
        return arg_tensor(call, i);
    Tensor *const *items;
    int count;
    if (!arg_tensors(call, i, &items, &count))
        return NULL;
    return ts_tmp(count > 0 ? ts_stack(items, count, 0) : ts_range(0, 0, 1));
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

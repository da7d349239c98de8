#include "stdlib/datasets/steps.h"

#include "interpreter/values/describe.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/call.h"

Value step_call_on(Vm *vm, Value function, Value element) {
    if (value_failed(element))
        return FAILED;
    if (element.kind != VALUE_TUPLE || vm_required_parameters(function) < 2)
        return vm_call_moved(vm, function, &element, 1);
    Value result = vm_call(vm, function, element.as.tuple->items, element.as.tuple->count);
    value_release(element);
    return result;
}

Value step_call_with_state(Vm *vm, Value function, Value *state, Value element) {
    if (value_failed(element))
        return FAILED;
    Value args[] = {value_take(state), element};
    return vm_call_moved(vm, function, args, 2);
}

Value step_split(Value pair, Value *state) {
    Value output = FAILED;
    if (pair.kind == VALUE_TUPLE && pair.as.tuple->count == 2) {
        assert(state->kind == VALUE_NONE); // step_call_with_state has moved the old one out.
        *state = value_retain(pair.as.tuple->items[0]);
        output = value_retain(pair.as.tuple->items[1]);
    } else if (!value_failed(pair)) {
        ts_error_set(TS_INVALID, "the function must give (state, output), but it gave %s%s", VALUE_DESCRIBE(pair),
                     value_is_action(pair) ? HINT "only on a dataset can the function return an action" : "");
    }
    value_release(pair);
    return output;
}

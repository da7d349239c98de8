// Starting and stepping `for` loops.
#include "interpreter/vm/loops.h"

#include "interpreter/library/table.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/sequence.h"
#include "interpreter/vm/state.h"

bool loop_start(Vm *vm, int first, bool may_run) {
    Value sequence = vm->frame->base[first];
    if (value_is_dataset(sequence)) {
        if (!may_run)
            return ts_fail("a pass over a dataset is an effect, so `for` takes one only in an effect context" HINT
                           "make the function's body `do { … }`, or use `fold`");
        Value pass = sequence.as.native->class->iterate(vm, sequence.as.native);
        value_replace(&vm->frame->base[first], pass);
        return !value_failed(pass);
    }
    int64_t length;
    if (!sequence_length(sequence, &length))
        return ts_fail("`for` takes a tuple, a tensor with at least one axis or a dataset, got %s%s",
                       VALUE_DESCRIBE(sequence),
                       value_is_integer(sequence)  ? HINT "count with `range(n)`"
                       : value_is_string(sequence) ? HINT "`text.chars(s)` gives a string's characters"
                                                   : sequence_hint(sequence));
    value_replace(&vm->frame->base[first + SEQUENCE_POSITION], value_int(0));
    value_replace(&vm->frame->base[first + SEQUENCE_LENGTH], value_int(length));
    return true;
}

// Counts without making a tensor, if the arguments are integers and right. The library's function has the rest.
bool loop_start_range(Vm *vm, const VmInstruction *ip) {
    Value *loop = &vm->frame->base[ip->a];
    int64_t given[] = {0, 0, 1};
    bool integers = true;
    for (int i = 0; integers && i < ip->b; i++)
        if ((integers = value_is_integer(loop[i])) && !value_to_int(loop[i], &given[ip->b == 1 ? 1 : i]))
            return false;
    int64_t start = given[0], limit = given[1], step = given[2], distance;
    if (!integers || step == 0 || __builtin_sub_overflow(limit, start, &distance) || distance == INT64_MIN) {
        Value range = library_invoke(vm, ip->c, loop, (size_t)ip->b, false);
        value_replace(&vm->frame->base[ip->a], range);
        return !value_failed(range) && loop_start(vm, ip->a, false);
    }
    bool empty = step > 0 ? distance <= 0 : distance >= 0;
    value_replace(loop, value_int(start));
    value_replace(&loop[RANGE_REMAINING], value_int(empty ? 0 : (distance + (step > 0 ? -1 : 1)) / step + 1));
    value_replace(&loop[RANGE_STEP], value_int(step));
    return true;
}

Value loop_next(Vm *vm) {
    Value *loop = &vm->frame->base[vm->frame->ip->a];
    if (loop->kind == VALUE_NATIVE)
        return loop->as.native->class->next(vm, loop->as.native);
    if (loop[SEQUENCE_POSITION].as.integer == loop[SEQUENCE_LENGTH].as.integer)
        return ABSENT;
    return sequence_item(*loop, loop[SEQUENCE_POSITION].as.integer++);
}

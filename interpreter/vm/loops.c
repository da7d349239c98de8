// Starting and stepping `for` loops.
#include "interpreter/vm/loops.h"

#include <assert.h>

#include "interpreter/library/table.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "interpreter/values/zipped.h"
#include "interpreter/vm/state.h"

static bool start_pass(Vm *vm, int first, bool may_run) {
    if (!may_run)
        return ts_fail("a pass over a dataset is an effect, so `for` takes one only in an effect context" HINT
                       "make the function's body `do { … }`, or use `fold`");
    Native *dataset = vm->frame->base[first].as.native;
    Value pass = dataset->class->iterate(vm, dataset);
    if (value_failed(pass))
        return false;
    assert(pass.kind == VALUE_NATIVE && pass.as.native->class->next);
    value_replace(&vm->frame->base[first], pass);
    return true;
}

static const char *not_iterable_hint(Value value) {
    if (value_is_integer(value))
        return HINT "count with `range(n)`";
    if (value_is_string(value))
        return HINT "`text.chars(s)` gives a string's characters";
    return sequence_hint(value);
}

bool loop_start(Vm *vm, int first, bool may_run) {
    Value *loop = &vm->frame->base[first];
    if (value_is_dataset(*loop))
        return start_pass(vm, first, may_run);
    int64_t length;
    if (value_is_zipped(*loop))
        length = zipped_length(*loop);
    else if (!sequence_length(*loop, &length))
        return ts_fail("`for` takes a tuple, a tensor with at least one axis or a dataset, got %s%s",
                       VALUE_DESCRIBE(*loop), not_iterable_hint(*loop));
    value_replace(&loop[SEQUENCE_POSITION], value_int(0));
    value_replace(&loop[SEQUENCE_LENGTH], value_int(length));
    return true;
}

// Makes the range as a tensor with the library's function, which handles floats and reports any error.
static bool start_library_range(Vm *vm, const VmInstruction *ip) {
    Value range = library_invoke(vm, ip->c, &vm->frame->base[ip->a], (size_t)ip->b, false);
    if (value_failed(range))
        return false;
    value_replace(&vm->frame->base[ip->a], range);
    return loop_start(vm, ip->a, false);
}

// The number of items, where `distance` is from the start to the limit.
static int64_t range_length(int64_t distance, int64_t step) {
    if (step > 0 && distance > 0)
        return (distance - 1) / step + 1;
    if (step < 0 && distance < 0)
        return (distance + 1) / step + 1;
    return 0;
}

// A range of integers is counted without making a tensor.
bool loop_start_range(Vm *vm, const VmInstruction *ip) {
    assert(ip->b >= 1 && ip->b <= LOOP_REGISTERS);
    Value *loop = &vm->frame->base[ip->a];
    int64_t given[LOOP_REGISTERS] = {0, 0, 1};
    int64_t *first_given = ip->b == 1 ? &given[1] : &given[0]; // A lone argument is the limit.
    for (int i = 0; i < ip->b; i++) {
        if (!value_is_integer(loop[i]))
            return start_library_range(vm, ip);
        if (!value_to_int(loop[i], &first_given[i]))
            return false;
    }
    int64_t start = given[0];
    int64_t limit = given[1];
    int64_t step = given[2];
    int64_t distance;
    if (step == 0 || __builtin_sub_overflow(limit, start, &distance) || distance == INT64_MIN)
        return start_library_range(vm, ip);
    value_replace(loop, value_int(start));
    value_replace(&loop[RANGE_REMAINING], value_int(range_length(distance, step)));
    value_replace(&loop[RANGE_STEP], value_int(step));
    return true;
}

bool loop_zip(Vm *vm, const VmInstruction *ip) {
    Value *given = &vm->frame->base[ip->a];
    Value result = ip->opcode == OP_ZIP ? zipped_new(given->as.tuple->items, given->as.tuple->count)
                                        : zipped_with_positions(*given);
    if (result.kind == VALUE_ABSENT)
        result = library_invoke(vm, ip->c, given, 1, false);
    value_replace(&vm->frame->base[ip->a], result);
    return !value_failed(result);
}

static Value item_at(Value sequence, Value position) {
    return sequence_item(sequence, position.as.integer);
}

Value loop_next(Vm *vm) {
    Value *loop = &vm->frame->base[vm->frame->ip->a];
    bool is_zipped = value_is_zipped(*loop);
    if (loop->kind == VALUE_NATIVE && !is_zipped)
        return loop->as.native->class->next(vm, loop->as.native);
    assert(loop[SEQUENCE_POSITION].kind == VALUE_INT && loop[SEQUENCE_LENGTH].kind == VALUE_INT);
    int64_t position = loop[SEQUENCE_POSITION].as.integer;
    if (position == loop[SEQUENCE_LENGTH].as.integer)
        return ABSENT;
    loop[SEQUENCE_POSITION].as.integer++;
    return is_zipped ? zipped_item(*loop, value_int(position), item_at) : sequence_item(*loop, position);
}

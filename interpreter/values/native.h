// Values whose kind the library defines: datasets and their passes, distributions, transformed functions and actions.
//
//     typedef struct { Native native; int64_t limit; } Take;
//     static const NativeClass take_class = {.type = "dataset", .iterate = take_iterate};
//
//     Take *take = native_new(&take_class, sizeof *take, &source, 1);
//     if (take) take->limit = limit;
//     return value_native(take);
#ifndef INTERPRETER_VALUES_NATIVE_H
#define INTERPRETER_VALUES_NATIVE_H

#include "interpreter/values/value.h"

// The arguments of a call whose parameters are not known. The callee may change or take the positional ones.
typedef struct {
    Value *values;
    size_t count;
    Value named; // a record, or none
} Arguments;

// Every hook is optional.
typedef struct {
    const char *type;  // as `type` names it: "function" if it has `call`, and "Build" if it has `run`
    const char *name;  // for showing it and for call stacks, such as "grad"
    bool names_errors; // an error of `call` or `run` that is not from a script's code is prefixed with `name`

    // Frees what the object has besides its held values, which are still there.
    void (*destroy)(Native *self);

    // Gives ABSENT, with no error, if there is no such field. `fields` lists them up to a NULL, for completion.
    Value (*field)(Vm *vm, Native *self, const char *name);
    const char *const *fields;

    Value (*call)(Vm *vm, Native *self, Arguments *arguments);
    Value (*run)(Vm *vm, Native *self);

    // Starts a pass, and gives a native with `next`. That gives each item and then ABSENT. Releasing it ends the pass,
    // which a `for` loop does however it is left.
    Value (*iterate)(Vm *vm, Native *self);
    Value (*next)(Vm *vm, Native *self);
} NativeClass;

struct Native {
    Object object;
    const NativeClass *class;
    size_t bytes;
    size_t count;
    uint64_t serial; // that of the last node when it was made, so that it can hold no younger tensor
    Value *held;     // released with the object; the owner may replace them
};

// A zeroed structure of `bytes` that starts with a Native. It retains `count` values, or holds nones if `held` is NULL.
void *native_new(const NativeClass *class, size_t bytes, const Value *held, size_t count);

// Takes over an object from native_new, and gives FAILED for NULL.
static inline Value value_native(void *native) {
    if (!native)
        return FAILED;
    return (Value){.kind = VALUE_NATIVE, .as.native = native};
}

static inline bool value_is_dataset(Value value) {
    return value.kind == VALUE_NATIVE && value.as.native->class->iterate;
}

// A copy that holds other values, for a class without `destroy`.
Value native_clone(const Native *native, const Value *held);

#endif

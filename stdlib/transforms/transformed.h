// Functions that a transform has made from another function, such as grad(f).
//
// If f returns an action, so does the transformed function. That action calls f again when it is run, which is safe
// because a call is pure, and then runs what f gives under the transform.
#ifndef STDLIB_TRANSFORMS_TRANSFORMED_H
#define STDLIB_TRANSFORMS_TRANSFORMED_H

#include "interpreter/library/arguments.h"
#include "interpreter/vm/vm.h"

typedef struct {
    Vm *vm;
    Native *self; // it holds the builtin's arguments, so f comes first
    Arguments *arguments;
    bool running;
} TransformedCall;

typedef struct {
    NativeClass native;
    // Gives ABSENT if f gave an action, and `running` is not set.
    Value (*apply)(const TransformedCall *call);
} Transform;

Value transformed_call(Vm *vm, Native *self, Arguments *arguments);

#define TRANSFORM(transform_name, function) \
    { {.type = "function", .name = (transform_name), .names_errors = true, .call = transformed_call}, (function) }

// Makes the function from the builtin's first `count` arguments.
Value transformed_new(Invocation *call, const Transform *transform, size_t count);

// Calls f with the arguments as they are, and gives them up.
Value transformed_call_plainly(const TransformedCall *call);

#endif

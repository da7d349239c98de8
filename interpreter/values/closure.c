// Making functions and `do` blocks.
#include "interpreter/values/closure.h"

Value closure_new(Routine *routines, int prototype, const Value *captures) {
    const Prototype *code = routines[prototype].prototype;
    size_t count = (size_t)code->capture_count;
    Closure *closure = ts_alloc(sizeof *closure + count * sizeof(Value));
    if (!closure)
        return FAILED;
    *closure = (Closure){{.refs = 1, .kind = VALUE_CLOSURE}, routines, count};
    for (size_t i = 0; i < count; i++)
        closure->captures[i] = value_retain(captures[i]);
    // The top level of a program or a module runs as a block does.
    ValueKind kind = code->kind == PROTOTYPE_FUNCTION ? VALUE_CLOSURE : VALUE_BLOCK;
    return (Value){.kind = kind, .prototype = prototype, .as.closure = closure};
}

Value closure_clone(Value function, const Value *captures) {
    return closure_new(function.as.closure->routines, function.prototype, captures);
}

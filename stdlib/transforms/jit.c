// jit: a function is compiled once for each kind of call, and runs plainly where it cannot be.
#include "interpreter/trace/cache.h"
#include "stdlib/transforms/transformed.h"
#include "tensor/ops/index/index.h"
#include <string.h>

enum { HELD_FUNCTION, HELD_STRICT, HELD_COUNT };

static const char RAN_PLAINLY[] = "jit ran plainly";

// One call of a function from `jit`.
typedef struct {
    const TransformedCall *call;
    Subject subject;
    JitCache *cache;
    bool strict;
    Setback setback;  // after a failure
    Compiled *failed; // the key of a call that could not be compiled, until the cache takes it
} JitCall;

// The call could be compiled, but is faster without. That costs the user nothing, so only the profile tells of it.
static Value prefer_plain_run(Vm *vm, const char *what, const char *reason) {
    ts_error_set(TS_DECLINED, "%s", reason);
    vm_profile_note(vm, what);
    vm_clear_error(vm);
    return ABSENT;
}

// Stands for the action that the function gives, until that is run.
#define GIVES_ACTION DEAD

// Gives ABSENT if the function is to run plainly, with no more said. A strict call always compiles, also where that has
// failed before, since it has to give the reason and its place.
static Value run_compiled(JitCall *jit, const Inputs *inputs) {
    Vm *vm = jit->call->vm;
    Compiled *compiled = jit->subject.avoids_windows ? NULL : jit_cache_find(jit->cache, inputs);
    if (!jit->strict && compiled && compiled->form == COMPILED_NOTHING)
        return ABSENT;
    if (!jit->strict && !compiled && !jit_cache_admits(jit->cache))
        return prefer_plain_run(vm, "jit put off compiling",
                                "the shapes, or the numbers that tracing needs, keep changing");
    if (!compiled || compiled->form == COMPILED_NOTHING) {
        compiled = jit_cache_compile(jit->cache, inputs, &jit->setback, &jit->failed);
        if (!compiled)
            return FAILED;
        compiled_list(compiled, vm, "the call");
    }
    if (compiled->form == COMPILED_ACTION)
        return GIVES_ACTION;
    if (!jit->strict && !compiled_repays(compiled, inputs))
        return prefer_plain_run(vm, RAN_PLAINLY,
                                "a plan would have to copy a large strided view that it is given, or a large tensor in "
                                "every round of a loop");
    Value result = compiled_run(compiled, inputs);
    if (value_failed(result))
        jit->setback = setback_judge(NULL);
    return result;
}

// The plan that is made without windows is then found first.
static Value run_with_any_slices(JitCall *jit, const Inputs *inputs) {
    Value result = run_compiled(jit, inputs);
    if (!value_failed(result) || ts_error_status() != TS_INVALID || !strstr(ts_error_message(), TS_WINDOW_MESSAGE))
        return result;
    vm_clear_error(jit->call->vm);
    jit->subject.avoids_windows = true;
    return run_compiled(jit, inputs);
}

// A graph of the user's needs to see the operations, and a sparse tensor would have to be made dense.
static Value try_inputs(JitCall *jit, const Inputs *inputs) {
    if (inputs->symbolic)
        return ABSENT;
    if (!inputs->sparse)
        return run_with_any_slices(jit, inputs);
    ts_error_set(TS_DECLINED, "it is given a sparse tensor");
    jit->setback = SETBACK_DECLINED;
    return FAILED;
}

static Value try_compiled(JitCall *jit) {
    const TransformedCall *call = jit->call;
    jit->subject = (Subject){.vm = call->vm,
                             .function = call->self->held[HELD_FUNCTION],
                             .arguments = *call->arguments,
                             .mode = TRACE_CONTROL,
                             .running = call->running};
    Inputs inputs;
    Value result = FAILED;
    if (inputs_gather(&inputs, &jit->subject))
        result = try_inputs(jit, &inputs);
    else
        jit->setback = setback_judge(NULL);
    inputs_free(&inputs);
    return result;
}

static Value run_plainly(const TransformedCall *call) {
    Value result = transformed_call_plainly(call);
    return call->running ? vm_resolve(call->vm, result) : result;
}

// The current error says why the function is not compiled. That is an error for a strict call, and otherwise a warning.
static bool accept_plain_run(JitCall *jit) {
    Vm *vm = jit->call->vm;
    if (jit->strict) {
        // An error that has no place yet is given the function's name on its way out.
        const char *name = vm_error_has_place(vm) ? "jit: " : "";
        Status status = ts_error_status() == TS_NO_MEMORY ? TS_NO_MEMORY : TS_INVALID;
        ts_error_set(status, "%scannot compile the function: %s", name, ts_error_message());
        return false;
    }
    if (!jit->cache->warned)
        vm_warn(vm, RAN_PLAINLY);
    jit->cache->warned = true;
    vm_profile_note(vm, RAN_PLAINLY);
    vm_clear_error(vm);
    if (jit->failed)
        jit_cache_add(jit->cache, jit->failed);
    jit->failed = NULL;
    return true;
}

// Not inlined, since a message in the stack frame of every call would limit the depth of recursion.
__attribute__((noinline)) static Value locate_error(JitCall *jit) {
    SavedError saved;
    setback_save(jit->call->vm, &saved);
    Value result = run_plainly(jit->call);
    if (value_failed(result))
        return FAILED;
    setback_restore(jit->call->vm, &saved);
    return accept_plain_run(jit) ? result : value_abandon(result);
}

static Value recover(JitCall *jit) {
    if (jit->setback == SETBACK_UNLOCATED)
        return locate_error(jit);
    if (jit->setback == SETBACK_DECLINED && accept_plain_run(jit))
        return run_plainly(jit->call);
    return FAILED;
}

static Value apply_jit(const TransformedCall *call) {
    // In an outer trace the function becomes a part of that graph, and is compiled with it.
    if (ts_in_trace())
        return run_plainly(call);
    const Value *held = call->self->held;
    JitCall jit = {.call = call, .strict = held[HELD_STRICT].as.integer};
    jit.cache = jit_cache_of(call->vm, held[HELD_FUNCTION]);
    if (!jit.cache)
        return FAILED;
    Value result = try_compiled(&jit);
    if (result.kind == VALUE_ABSENT)
        return value_is_identical(result, GIVES_ACTION) ? ABSENT : run_plainly(call);
    if (value_failed(result))
        result = recover(&jit);
    compiled_free(jit.failed);
    return result;
}

static const Transform jit_transform = TRANSFORM("jit", apply_jit);

static Value builtin_jit(Invocation *call) {
    bool strict;
    if (!arg_bool(call, HELD_STRICT, &strict))
        return FAILED;
    value_replace(&call->args[HELD_STRICT], value_bool(strict));
    return transformed_new(call, &jit_transform, HELD_COUNT);
}

static const LibraryRow rows[] = {
    {.signature = "jit(f, strict=false)",
     .function = builtin_jit,
     .doc = "A faster `f` with the same results, up to rounding. It is traced once for each combination of shapes and "
            "dtypes of its arguments and captures, with its branches and loops, and with the draws, variables and "
            "prints of an action that it returns. Common and unused work is removed, the rest is fused, and what runs "
            "long becomes native code. Where `f` cannot be compiled, as when a loop changes a shape, it runs plainly, "
            "and one warning says where and why. With `strict`, that is an error.",
     .example = "step = jit(w => w - 0.1 * grad(w => sum(w * w))(w)); step(step([1.0, 2]))",
     .result = "[0.64, 1.28]"},
};

const LibraryTopic jit_topic = LIBRARY_TOPIC("Gradients", rows);

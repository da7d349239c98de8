// jit: a function is compiled once for each kind of call, and runs plainly where it cannot be.
#include "stdlib/transforms/jit_cache.h"
#include "tensor/ops/index/sparse.h"

enum { HELD_FUNCTION, HELD_STRICT, HELD_COUNT };

static const char RAN_PLAINLY[] = "jit ran plainly";

// One call of a function from `jit`.
typedef struct {
    const TransformedCall *call;
    JitCache *cache;
    bool strict;
    Setback setback;  // after a failure
    Compiled *failed; // the key of a call that could not be compiled, until the cache takes it
} JitCall;

typedef enum { INPUTS_READY, INPUTS_SYMBOLIC, INPUTS_TRACKED, INPUTS_SPARSE } InputState;

// Of the first input that a plan cannot take.
static InputState state_of(const Inputs *inputs) {
    for (size_t i = 0; i < inputs->tensors.count; i++) {
        Value input = inputs->tensors.items[i];
        if (input.kind != VALUE_TENSOR || !input.as.tensor->origin)
            continue;
        if (input.as.tensor->symbolic)
            return INPUTS_SYMBOLIC;
        if (ts_is_traced(input.as.tensor))
            return INPUTS_TRACKED;
        if (ts_is_sparse(input.as.tensor))
            return INPUTS_SPARSE;
    }
    return INPUTS_READY;
}

static void list_plan(Vm *vm, const Plan *plan) {
    FILE *out = vm_plan_listing(vm);
    if (!out)
        return;
    fprintf(out, "plan for the call at %s\n", vm_place(vm).text);
    ts_plan_print(plan, out);
}

static Compiled *compile(JitCall *jit, const Inputs *inputs) {
    size_t live = ts_memory_live();
    Compiled *compiled = compiled_new(inputs);
    if (!compiled) {
        jit->setback = SETBACK_DECLINED;
        return NULL;
    }
    if (!compiled_build(compiled, jit->call, inputs, &jit->setback)) {
        jit->failed = compiled;
        return NULL;
    }
    compiled->bytes = ts_memory_live() > live ? ts_memory_live() - live : 0;
    jit_cache_add(jit->cache, compiled);
    list_plan(jit->call->vm, compiled->plan);
    return compiled;
}

// The call could be compiled, but is faster without. That costs the user nothing, so only the profile tells of it.
static Value prefer_plain_run(Vm *vm, const char *what, const char *reason) {
    ts_error_set(TS_DECLINED, "%s", reason);
    vm_profile_note(vm, what);
    vm_clear_error(vm);
    return ABSENT;
}

// Gives ABSENT if the function is to run plainly, with no more said. A strict call always compiles, also where that has
// failed before, since it has to give the reason and its place.
static Value run_compiled(JitCall *jit, const Inputs *inputs) {
    Vm *vm = jit->call->vm;
    Compiled *compiled = jit_cache_find(jit->cache, inputs);
    if (!jit->strict && compiled && !compiled->plan)
        return ABSENT;
    if (!jit->strict && !compiled && !jit_cache_admits(jit->cache))
        return prefer_plain_run(vm, "jit put off compiling",
                                "the shapes, or the numbers that tracing needs, keep changing");
    if (!compiled || !compiled->plan)
        compiled = compile(jit, inputs);
    if (!compiled)
        return FAILED;
    if (!jit->strict && !compiled_repays(compiled, inputs))
        return prefer_plain_run(vm, RAN_PLAINLY, "it is given a large strided view, which a plan would have to copy");
    Value result = compiled_run(compiled, inputs);
    if (value_failed(result))
        jit->setback = setback_judge(NULL);
    return result;
}

// An outer transform needs to see the operations, and a sparse tensor would have to be made dense. In an outer trace
// the function becomes a part of that graph, and is compiled with it.
static Value try_inputs(JitCall *jit, const Inputs *inputs) {
    InputState state = state_of(inputs);
    if (state == INPUTS_READY)
        return run_compiled(jit, inputs);
    if (state == INPUTS_SYMBOLIC || ts_in_trace())
        return ABSENT;
    if (state == INPUTS_TRACKED)
        ts_error_set(TS_DECLINED,
                     "a gradient is being taken through it" HINT "put `jit` outside, as in `jit(grad(f))`");
    else
        ts_error_set(TS_DECLINED, "it is given a sparse tensor");
    jit->setback = SETBACK_DECLINED;
    return FAILED;
}

static Value try_compiled(JitCall *jit) {
    const TransformedCall *call = jit->call;
    Inputs inputs;
    Value result = FAILED;
    if (inputs_gather(&inputs, call->self->held[HELD_FUNCTION], call->arguments))
        result = try_inputs(jit, &inputs);
    else
        jit->setback = setback_judge(NULL);
    inputs_free(&inputs);
    return result;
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
    Value result = transformed_call_plainly(jit->call);
    if (value_failed(result))
        return FAILED;
    setback_restore(&saved);
    return accept_plain_run(jit) ? result : value_abandon(result);
}

static Value recover(JitCall *jit) {
    if (jit->setback == SETBACK_UNLOCATED)
        return locate_error(jit);
    if (jit->setback == SETBACK_DECLINED && accept_plain_run(jit))
        return transformed_call_plainly(jit->call);
    return FAILED;
}

static Value apply_jit(const TransformedCall *call) {
    const Value *held = call->self->held;
    JitCall jit = {.call = call, .strict = held[HELD_STRICT].as.integer};
    jit.cache = jit_cache_of(call->vm, held[HELD_FUNCTION]);
    if (!jit.cache)
        return FAILED;
    Value result = try_compiled(&jit);
    if (result.kind == VALUE_ABSENT)
        return transformed_call_plainly(call);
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
            "dtypes of its arguments and captures; common and unused work is removed, the rest is fused, and later "
            "calls replay that with no allocation but the results. Where `f` cannot be compiled, as when it branches "
            "on its data or returns an action, it runs plainly, and one warning says where and why. With `strict`, "
            "that is an error.",
     .example = "step = jit(w => w - 0.1 * grad(w => sum(w * w))(w)); step(step([1.0, 2]))",
     .result = "[0.64, 1.28]"},
};

const LibraryTopic jit_topic = LIBRARY_TOPIC("Gradients", rows);

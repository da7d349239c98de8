// Variables, and the functions that combine actions.
#include "interpreter/library/arguments.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/loan.h"
#include "interpreter/values/operators.h"
#include "interpreter/values/record.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tree.h"
#include "interpreter/vm/vm.h"
#include "stdlib/topics.h"
#include "tensor/compile/schedule.h"

static bool arg_variable_name(const Invocation *call, int i) {
    String *name;
    return arg_is_none(call, i) || arg_string(call, i, &name);
}

static Value builtin_variable(Invocation *call) {
    Shape shape;
    DType dtype;
    if (!arg_shape(call, 0, &shape) || !arg_dtype(call, 1, &dtype) || !arg_variable_name(call, 2))
        return FAILED;
    return ref_new_unwritten(call->vm, dtype, &shape, call->args[2]);
}

static Value builtin_zero_initialized_variable(Invocation *call) {
    Value variable = builtin_variable(call);
    if (value_failed(variable))
        return FAILED;
    Ref *ref = variable.as.ref;
    ref->value = value_tensor(ts_new_zeroed(ts_strong(ref->dtype), &ref->shape));
    if (value_failed(ref->value))
        return value_abandon(variable);
    return variable;
}

static Value builtin_initialized_variable(Invocation *call) {
    if (!arg_variable_name(call, 1))
        return FAILED;
    return ref_new_fixed(call->vm, call->args[0], call->args[1]);
}

static Value builtin_ref(Invocation *call) {
    return ref_new(call->vm, call->args[0]);
}

static Value builtin_read(Invocation *call) {
    const Ref *ref = arg_ref(call, 0);
    if (!ref)
        return FAILED;
    return ref_read(ref);
}

// Takes the value over, and gives what the variable then holds.
static Value store(Ref *ref, Value value) {
    if (value_failed(value))
        return FAILED;
    bool written = ref_write(ref, value);
    value_release(value);
    if (!written)
        return FAILED;
    return ref_read(ref);
}

static Value builtin_assign(Invocation *call) {
    Ref *ref = arg_ref(call, 0);
    if (!ref)
        return FAILED;
    return store(ref, value_take(&call->args[1]));
}

static Value add_leaves(void *context, const Value *pair) {
    (void)context;
    if (pair[1].kind == VALUE_NONE)
        return value_retain(pair[0]);
    return operator_binary(OP_ADD, pair[0], pair[1]);
}

static Value builtin_assign_add(Invocation *call) {
    Ref *ref = arg_ref(call, 0);
    if (!ref)
        return FAILED;
    if (arg_is_none(call, 1))
        return arg_reject(call, 1, "a tensor or a tree of them");
    Value old = ref_read(ref);
    if (value_failed(old))
        return FAILED;
    Value sum = tree_map_many((const Value[]){old, call->args[1]}, 2, add_leaves, NULL);
    value_release(old);
    return store(ref, sum);
}

static Value modify_or_undo(Invocation *call, Ref *ref, Value old) {
    Loan loan;
    loan_begin(&loan, old);
    Value result = store(ref, vm_call_moved(call->vm, call->args[1], &old, 1));
    loan_end(&loan, value_failed(result));
    return result;
}

static Value builtin_modify(Invocation *call) {
    Ref *ref = arg_ref(call, 0);
    if (!ref || !arg_function(call, 1))
        return FAILED;
    Value old = ref_read(ref);
    if (value_failed(old))
        return FAILED;
    // Emptying the variable makes `old` unique, so the function may update it in place. A function runs no action, so
    // the gap could be seen only after a failure, by a program that goes on; there the value is lent instead. A fixed
    // variable of a tree keeps its value, since that is its only record of the shapes.
    if (!ref->fixed || old.kind == VALUE_TENSOR) {
        if (vm_can_recover(call->vm))
            return modify_or_undo(call, ref, old);
        value_replace(&ref->value, ABSENT);
    }
    return store(ref, vm_call_moved(call->vm, call->args[1], &old, 1));
}

static Value builtin_pure(Invocation *call) {
    return value_take(&call->args[0]);
}

static Value run_leaf(void *vm, Value action) {
    return vm_run(vm, action);
}

static Value builtin_sequence(Invocation *call) {
    if (tree_is_leaf(call->args[0]))
        return arg_reject(call, 0, "a tuple or a record of actions");
    return tree_map(call->args[0], run_leaf, call->vm);
}

// The tuples and records that a walk has met lately, each in the slot that its address selects. Without that, a tree
// that holds the same part twice at each level would take exponential time.
enum { REMEMBERED_NODES = 61 };
typedef struct {
    const Object *nodes[REMEMBERED_NODES];
} RecentNodes;

static bool is_new_node(RecentNodes *recent, const Object *node) {
    const Object **slot = &recent->nodes[(uintptr_t)node % REMEMBERED_NODES];
    bool is_new = *slot != node;
    *slot = node;
    return is_new;
}

// Unlike tree_force, this leaves a sparse tensor sparse and a file unread, and takes a tree of any depth, of which it
// leaves the deepest part alone.
static bool compute_deferred(Value tree, int depth, RecentNodes *recent) {
    if (tree.kind == VALUE_TENSOR)
        return !ts_is_deferred(tree.as.tensor) || ts_compute(tree.as.tensor);
    if (tree_is_leaf(tree) || depth > TREE_MAX_DEPTH || !is_new_node(recent, tree.as.object))
        return true;
    size_t count;
    const Value *children = tree_children(tree, &count);
    for (size_t i = tree.as.object->detached; i < count; i++)
        if (!compute_deferred(children[i], depth + 1, recent))
            return false;
    return ts_keep_going();
}

// A deferred tensor takes its memory when it is first used, which would be outside the `attempt`. What a variable holds
// was computed when it was stored.
static Value call_in_full(Vm *vm, Value function) {
    Value value = vm_resolve(vm, vm_call(vm, function, NULL, 0));
    if (!compute_deferred(value, 0, &(RecentNodes){0}))
        return value_abandon(value);
    return value;
}

// When the reader of a standard stream has gone, the program is meant to end, as others do by SIGPIPE.
static bool error_ends_program(Vm *vm) {
    if (ts_error_status() != TS_IO)
        return ts_error_status() == TS_INTERRUPTED;
    const Console *console = vm_console(vm);
    return ts_sink_pipe_closed(console->output.sink) || ts_sink_pipe_closed(console->messages.sink);
}

static Value builtin_attempt(Invocation *call) {
    if (value_is_action(call->args[0]))
        return value_fail("`f` must be a function, got a Build action" HINT "write `attempt(() => …)`");
    if (!arg_function(call, 0))
        return FAILED;
    vm_catch(call->vm, true);
    Value value = call_in_full(call->vm, call->args[0]);
    vm_catch(call->vm, false);
    if (!value_failed(value))
        return RECORD_OF({"ok", value_bool(true)}, {"value", value});
    if (error_ends_program(call->vm))
        return FAILED;

    const char *message = ts_error_message();
    Value error = value_text(message, message_cause_length(message));
    if (value_failed(error))
        return FAILED;
    vm_clear_error(call->vm);
    return RECORD_OF({"ok", value_bool(false)}, {"error", error});
}

static const LibraryRow rows[] = {
    {.signature = "variable(shape, dtype=f32, name=none)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_variable,
     .doc = "A new variable that keeps this shape and dtype. Reading it before it is written is an error. `save` and "
            "`restore` know it by its name.",
     .example = "v <- variable([2]); assign(v, [1, 2]); v!",
     .result = "[1.0, 2.0]"},
    {.signature = "initialized_variable(tree, name=none)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_initialized_variable,
     .doc = "One new variable that holds a whole tree, and keeps its structure, shapes and dtypes. Weak numbers become "
            "strong, as in `tensor`.",
     .example = "v <- initialized_variable({w: [0.5], step: 0}); tree_map(v!, dtype)",
     .result = "{w: f32, step: i64}"},
    {.signature = "zero_initialized_variable(shape, dtype=f32, name=none)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_zero_initialized_variable,
     .doc = "As `variable`, but it starts as zeros.",
     .example = "v <- zero_initialized_variable([3], dtype=i64); v!",
     .result = "[0, 0, 0]"},
    {.signature = "ref(value)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_ref,
     .doc = "A new variable that can hold any value, of any shape.",
     .example = "v <- ref(0); assign(v, \"text\"); v!",
     .result = "\"text\""},
    {.signature = "read(v)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_read,
     .doc = "The variable's value, as `v!` gives it: a snapshot that later writes never change.",
     .example = "v <- ref(1); before <- read(v); assign(v, 2); before",
     .result = "1"},
    {.signature = "assign(v, x)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_assign,
     .doc = "Stores `x` without its gradient history, and gives the new value. A variable with a fixed shape and dtype "
            "converts `x`, but takes no other shape, and no float for an integer. A write that fails leaves the old "
            "value.",
     .example = "v <- variable([]); assign(v, 3)",
     .result = "3.0"},
    {.signature = "assign_add(v, x)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_assign_add,
     .doc = "Adds `x` to the variable, leaf by leaf, and gives the new value.",
     .example = "v <- ref([1, 2]); assign_add(v, 10)",
     .result = "[11, 12]"},
    {.signature = "modify(v, f)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_modify,
     .doc = "Stores `f` of the variable's value, and gives the new value. An update such as `with` copies nothing, "
            "unless a snapshot is still held, or the REPL or `attempt` could need the old value after an error.",
     .example = "v <- ref([0, 0]); modify(v, x => x with [1] = 7)",
     .result = "[0, 7]"},
    {.signature = "pure(x)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_pure,
     .doc = "An action that does nothing, and gives `x`.",
     .example = "pure(3)! + 1",
     .result = "4"},
    {.signature = "sequence(actions)",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_sequence,
     .doc = "Runs a tuple or a record of actions in order, and gives their results in the same structure.",
     .example = "v <- ref(0); sequence({first: assign_add(v, 1), second: assign_add(v, 1)})",
     .result = "{first: 1, second: 2}"},
    {.signature = "attempt(f)",
     .effect = EFFECT_ACTION,
     .function = builtin_attempt,
     .doc = "Calls `f()` and runs its action, if any. It gives `{ok: true, value}`, or after a run-time error "
            "`{ok: false, error}` with the message. The value is computed in full, so a lack of memory for it is "
            "caught too. An interrupt, `exit` and a closed pipe on standard output or standard error are not.",
     .example = "(attempt(() => 6 // 2)!, attempt(() => [1][5])!.ok)",
     .result = "({ok: true, value: 3}, false)"},
};

const LibraryTopic variables_topic = LIBRARY_TOPIC("Variables, files and the world", rows);

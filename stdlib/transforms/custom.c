// Functions whose gradient does not come from the history of their result: custom_grad and checkpoint.
#include "tensor/transforms/custom.h"

#include <assert.h>

#include "interpreter/trace/inputs.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/tuple.h"
#include "stdlib/transforms/flat.h"
#include "stdlib/transforms/transformed.h"
#include "tensor/graph/scope.h"
#include "tensor/graph/trace.h"
#include "tensor/ops/shape/view.h"
#include "tensor/transforms/gradient.h"

// What the functions hold. That of checkpoint has only the first.
enum { HELD_FUNCTION, HELD_BACKWARD };

enum { MAX_TRACED_BYTES = 1 << 20 };

// The gradient of one call of such a function. The rule's arguments are the traced leaves of the call's inputs, and its
// results are the inexact leaves of the call's result. It lives as long as the history of those results.
typedef struct {
    CustomRule base;
    Vm *vm;
    Value function;          // `backward`, or the function to call again
    Value positional, named; // the call's arguments
    Flat inputs;             // with the positional arguments as its tree, for custom_grad
    // The call's result, with none for the rule's results. If the rule held those, they would hold it in turn, and
    // neither would be freed.
    Value result;
    bool *is_result; // for each of its leaves
    size_t leaf_count;
} CallRule;

static void rule_destroy(Attachment *attachment) {
    CallRule *rule = (CallRule *)attachment;
    value_release(rule->function);
    value_release(rule->positional);
    value_release(rule->named);
    value_release(rule->result);
    flat_free(&rule->inputs);
    ts_free(rule->is_result);
    ts_free(rule);
}

static void rule_release(CallRule *rule) {
    ts_attachment_hold(&rule->base.attachment, false);
}

static CallRule *rule_new(const TransformedCall *call, Value function) {
    CallRule *rule = ts_alloc_zeroed(1, sizeof *rule);
    if (!rule)
        return NULL;
    rule->base.attachment = (Attachment){1, rule_destroy};
    rule->vm = call->vm;
    rule->function = value_retain(function);
    rule->named = value_retain(call->arguments->named);
    rule->positional = tuple_copy(call->arguments->values, call->arguments->count);
    if (value_failed(rule->positional)) {
        rule_release(rule);
        return NULL;
    }
    return rule;
}

// Copies the tensors that are not NULL to the front of `to`, which may be the same array, and counts them.
static size_t compact(Tensor *const *from, size_t count, Tensor **to) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (from[i])
            to[kept++] = from[i];
    return kept;
}

// After this the tensors no longer match the leaves of the tree, so the Flat only serves to own them.
static void drop_gaps(Flat *flat) {
    flat->count = compact(flat->tensors, flat->count, flat->tensors);
}

static bool has_tensors(const Flat *flat) {
    for (size_t i = 0; i < flat->count; i++)
        if (flat->tensors[i])
            return true;
    return false;
}

// Makes the traced leaves of a tree the rule's arguments, and gives a constant with the value of each. The function is
// called with those, so that it leaves no history of its own. `constants` starts zeroed, and the caller frees it.
static bool choose_inputs(CallRule *rule, Value tree, Flat *constants) {
    Flat *inputs = &rule->inputs;
    if (!flat_init(inputs, tree, FLAT_INEXACT))
        return false;
    if (!flat_init_empty(constants, inputs))
        return false;
    for (size_t i = 0; i < inputs->count; i++) {
        Tensor *x = inputs->tensors[i];
        if (!x || !ts_is_traced(x)) {
            ts_release(x);
            inputs->tensors[i] = NULL;
            continue;
        }
        constants->tensors[i] = ts_stop_gradient(x);
        if (!constants->tensors[i])
            return false;
    }
    return true;
}

// The call's result with a tensor put in for each of the rule's results.
static Value result_with(const CallRule *rule, Tensor *const *tensors) {
    Flat flat;
    if (!flat_init_empty(&flat, &(Flat){.tree = rule->result, .count = rule->leaf_count}))
        return FAILED;
    size_t used = 0;
    for (size_t i = 0; i < rule->leaf_count; i++)
        if (rule->is_result[i])
            flat.tensors[i] = ts_retain(tensors[used++]);
    assert(used == rule->base.result_count);
    Value tree = flat_tree(&flat);
    flat_free(&flat);
    return tree;
}

// The context points to the next leaf's place in `is_result`.
static Value blank_leaf(void *context, Value leaf) {
    const bool **next = context;
    bool is_result = **next;
    ++*next;
    return is_result ? NONE : value_retain(leaf);
}

// Notes the structure of the call's result, and which of its leaves are the rule's.
static bool remember_result(CallRule *rule, const Flat *output) {
    rule->is_result = ts_alloc_array(output->count, sizeof *rule->is_result);
    if (!rule->is_result)
        return false;
    rule->leaf_count = output->count;
    for (size_t i = 0; i < output->count; i++)
        rule->is_result[i] = output->tensors[i] != NULL;
    const bool *next = rule->is_result;
    rule->result = tree_map(output->tree, blank_leaf, &next);
    return !value_failed(rule->result);
}

static Value attach_to_leaves(CallRule *rule, Flat *output) {
    if (!remember_result(rule, output))
        return FAILED;
    Tensor **arguments = ts_alloc_array(rule->inputs.count, sizeof(Tensor *));
    if (!arguments)
        return FAILED;
    size_t argument_count = compact(rule->inputs.tensors, rule->inputs.count, arguments);
    drop_gaps(output);
    rule->base.result_count = output->count;
    Value attached = FAILED;
    if (ts_custom_gradient(&rule->base, arguments, argument_count, output->tensors))
        attached = result_with(rule, output->tensors);
    ts_free(arguments);
    return attached;
}

// Gives the result with the rule as its gradient.
static Value attach(CallRule *rule, Value result) {
    Flat output;
    Value attached = FAILED;
    if (flat_init(&output, result, FLAT_INEXACT))
        attached = attach_to_leaves(rule, &output);
    flat_free(&output);
    return attached;
}

// From a gradient for each leaf of the inputs, gives one for each of the rule's arguments.
static void give_gradients(const CallRule *rule, const Flat *gradients, Tensor **dx) {
    assert(gradients->count == rule->inputs.count);
    size_t given = 0;
    for (size_t i = 0; i < rule->inputs.count; i++)
        if (rule->inputs.tensors[i])
            dx[given++] = ts_retain(gradients->tensors[i]);
}

static bool check_backward_result(const CallRule *rule, Value result) {
    size_t wanted = rule->positional.as.tuple->count;
    if (result.kind == VALUE_TUPLE && result.as.tuple->count == wanted)
        return true;
    return ts_fail("the `backward` of custom_grad must give a tuple of %zu gradient%s, one for each argument, "
                   "but gave %s",
                   wanted, plural((int64_t)wanted), VALUE_DESCRIBE(result));
}

// The rule of custom_grad.
static bool call_backward(CustomRule *base, Tensor *const *arguments, Tensor *const *y, Tensor *const *dy,
                          Tensor **dx) {
    (void)arguments;
    CallRule *rule = (CallRule *)base;
    Value given = TUPLE_OF(value_retain(rule->positional), result_with(rule, y), result_with(rule, dy));
    if (value_failed(given))
        return false;
    Value result = vm_call(rule->vm, rule->function, given.as.tuple->items, given.as.tuple->count);
    if (!value_failed(result) && !check_backward_result(rule, result))
        result = value_abandon(result);
    Flat gradients;
    bool ok = flat_init_like(&gradients, &rule->inputs, result, "a gradient from the `backward` of custom_grad");
    if (ok)
        give_gradients(rule, &gradients, dx);
    flat_free(&gradients);
    value_release(result);
    value_release(given);
    return ok;
}

// Calls f with constants in the place of its traced arguments, and gives the result with the rule attached.
static Value call_under_rule(const TransformedCall *call, CallRule *rule, const Flat *constants) {
    Value positional = flat_tree(constants);
    if (value_failed(positional))
        return FAILED;
    const Tuple *values = positional.as.tuple;
    Value result = vm_call_named(call->vm, call->self->held[HELD_FUNCTION], values->items, values->count, rule->named);
    if (call->running)
        result = vm_resolve(call->vm, result);
    if (!call->running && value_is_action(result))
        value_replace(&result, ABSENT);
    else if (!value_failed(result) && has_tensors(constants))
        value_replace(&result, attach(rule, result));
    value_release(positional);
    return result;
}

static Value apply_custom_grad(const TransformedCall *call) {
    CallRule *rule = rule_new(call, call->self->held[HELD_BACKWARD]);
    if (!rule)
        return FAILED;
    rule->base.backward = call_backward;
    Flat constants = {0};
    Value result = FAILED;
    if (choose_inputs(rule, rule->positional, &constants))
        result = call_under_rule(call, rule, &constants);
    flat_free(&constants);
    rule_release(rule);
    return result;
}

// Makes the checkpointed call with other tensors, as inputs_call does.
static Value call_again(const CallRule *rule, Tensor *const *tensors) {
    Tuple *positional = rule->positional.as.tuple;
    Arguments arguments = {positional->items, positional->count, rule->named};
    return inputs_call(&(Subject){.vm = rule->vm, .function = rule->function, .arguments = arguments}, tensors);
}

// Tracks the rule's arguments, each in its place among the leaves of the inputs.
static bool make_roots(Flat *roots, const CallRule *rule, Tensor *const *arguments, const GradientScope *scope) {
    if (!flat_init_empty(roots, &rule->inputs))
        return false;
    size_t used = 0;
    for (size_t i = 0; i < roots->count; i++) {
        if (!rule->inputs.tensors[i])
            continue;
        roots->tensors[i] = ts_scope_root(scope, arguments[used++]);
        if (!roots->tensors[i])
            return false;
    }
    return true;
}

// The second call of a checkpointed function, with the history that the first did not keep. It starts zeroed.
typedef struct {
    Flat roots;
    Value result;
    Flat output;
    Tape tape;
    Flat gradients;
} Recomputation;

static bool call_with_history(Recomputation *again, const CallRule *rule, Tensor *const *arguments) {
    GradientScope scope;
    ts_scope_open(&scope);
    again->result = FAILED;
    if (make_roots(&again->roots, rule, arguments, &scope))
        again->result = call_again(rule, again->roots.tensors);
    ts_scope_close(&scope);
    return !value_failed(again->result);
}

static bool differentiate_again(Recomputation *again, Tensor *const *dy) {
    const Flat *roots = &again->roots;
    Flat *output = &again->output;
    if (!flat_init(output, again->result, FLAT_INEXACT))
        return false;
    if (!flat_init_empty(&again->gradients, roots))
        return false;
    drop_gaps(output); // `dy` has none.
    if (!ts_tape_record(&again->tape, TAPE_GRADIENT, roots->tensors, roots->count, output->tensors, output->count))
        return false;
    return ts_backward(&again->tape, dy, again->gradients.tensors);
}

// The rule of checkpoint.
static bool recompute(CustomRule *base, Tensor *const *arguments, Tensor *const *y, Tensor *const *dy, Tensor **dx) {
    (void)y;
    const CallRule *rule = (CallRule *)base;
    Recomputation again = {0};
    bool ok = call_with_history(&again, rule, arguments);
    if (ok)
        ok = differentiate_again(&again, dy);
    if (ok)
        give_gradients(rule, &again.gradients, dx);
    ts_tape_free(&again.tape);
    flat_free(&again.gradients);
    flat_free(&again.output);
    flat_free(&again.roots);
    value_release(again.result);
    return ok;
}

// Computes a leaf of the result, so that it holds no intermediate ones. The context is cleared if the leaf may depend
// on something that the rule does not know of: if it is traced though the inputs were constants, or can hold tensors,
// as a function can.
static Value compute_leaf(void *context, Value leaf) {
    bool *is_self_contained = context;
    if (leaf.kind != VALUE_TENSOR) {
        if (value_is_counted(leaf))
            *is_self_contained = false;
        return NONE;
    }
    if (ts_is_traced(leaf.as.tensor)) {
        *is_self_contained = false;
        return NONE;
    }
    return value_none_if(ts_force(leaf.as.tensor));
}

// Gives ABSENT if the rule cannot stand for the result's history.
static Value attach_if_self_contained(CallRule *rule, Value result) {
    bool is_self_contained = true;
    Value computed = tree_map(result, compute_leaf, &is_self_contained);
    if (value_failed(computed))
        return FAILED;
    Value attached = is_self_contained ? attach(rule, result) : ABSENT;
    value_release(computed);
    return attached;
}

// A trace keeps whatever its gradient needs, and computes equal values once, which undoes a checkpoint. That is
// harmless for small inputs. For large ones it is declined, so that the function runs plainly and saves the memory.
static bool check_traceable(const Inputs *inputs) {
    if (!ts_in_trace())
        return true;
    for (size_t i = 0; i < inputs->tensors.count; i++) {
        Value input = inputs->tensors.items[i];
        if (input.kind == VALUE_TENSOR && input.as.tensor->symbolic && ts_bytes(input.as.tensor) > MAX_TRACED_BYTES)
            return ts_decline("a trace would keep what is to be recomputed");
    }
    return true;
}

// A tuple of the tensors that a call depends on, among them those that its function has captured.
static Value input_tensors(Value function, const Arguments *arguments) {
    Inputs inputs;
    Subject subject = {.function = function, .arguments = *arguments};
    bool ok = inputs_gather(&inputs, &subject);
    if (ok)
        ok = check_traceable(&inputs);
    Value tensors = ok ? tuple_copy(inputs.tensors.items, inputs.tensors.count) : FAILED;
    inputs_free(&inputs);
    return tensors;
}

static bool has_symbolic_tensor(const Flat *flat) {
    for (size_t i = 0; i < flat->count; i++)
        if (flat->tensors[i] && flat->tensors[i]->symbolic)
            return true;
    return false;
}

static Value call_without_history(CallRule *rule, const Flat *constants) {
    // Nothing is saved if no gradient is being taken, or if only a graph is being built. In the trace of a batch,
    // the custom gradients within the function must be seen.
    if (!has_tensors(constants) || has_symbolic_tensor(constants) || ts_in_trace())
        return ABSENT;
    Value result = call_again(rule, constants->tensors);
    if (!value_failed(result))
        value_replace(&result, attach_if_self_contained(rule, result));
    return result;
}

// Gives ABSENT if the function is to be called plainly.
static Value checkpointed(const TransformedCall *call, CallRule *rule) {
    Value tensors = input_tensors(rule->function, call->arguments);
    Flat constants = {0};
    Value result = FAILED;
    if (choose_inputs(rule, tensors, &constants))
        result = call_without_history(rule, &constants);
    flat_free(&constants);
    value_release(tensors);
    return result;
}

static Value apply_checkpoint(const TransformedCall *call) {
    CallRule *rule = rule_new(call, call->self->held[HELD_FUNCTION]);
    if (!rule)
        return FAILED;
    rule->base.backward = recompute;
    rule->base.has_forward = true;
    Value result = checkpointed(call, rule);
    // The rule holds the arguments, which a plain call could then not update in place.
    rule_release(rule);
    if (result.kind == VALUE_ABSENT)
        result = transformed_call_plainly(call);
    if (value_is_action(result)) {
        value_release(result);
        return value_fail("the function must be pure, since it is called again, but it gave a Build action" HINT
                          "run the action first, and pass its result in");
    }
    return result;
}

static const Transform custom_grad_transform = TRANSFORM("custom_grad", apply_custom_grad);
static const Transform checkpoint_transform = TRANSFORM("checkpoint", apply_checkpoint);

static Value builtin_custom_grad(Invocation *call) {
    if (!arg_function(call, HELD_BACKWARD))
        return FAILED;
    return transformed_new(call, &custom_grad_transform, 2);
}

static Value builtin_checkpoint(Invocation *call) {
    return transformed_new(call, &checkpoint_transform, 1);
}

static const LibraryRow rows[] = {
    {.signature = "custom_grad(f, backward)",
     .function = builtin_custom_grad,
     .doc = "`f` with a gradient of your own. `backward(args, y, dy)` gets the tuple of arguments, the result and the "
            "gradient for it, and gives a tuple with a gradient, or `none`, for each argument. `jvp` of it is an "
            "error.",
     .example = "straight = custom_grad(round, (args, y, dy) => (dy,)); value_and_grad(x => straight(x) * 3)(1.4)",
     .result = "(3.0, 3.0)"},
    {.signature = "checkpoint(f)",
     .function = builtin_checkpoint,
     .doc = "`f`, but a gradient calls it again instead of keeping its intermediate results, which trades time for "
            "memory. `f` must be pure.",
     .example = "grad(checkpoint(x => x ** 3))(2)",
     .result = "12.0"},
};

const LibraryTopic custom_grad_topic = LIBRARY_TOPIC("Gradients", rows);

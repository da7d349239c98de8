// Functions whose gradient does not come from the history of their result: custom_grad and checkpoint.
#include "tensor/transforms/custom.h"

#include "interpreter/values/describe.h"
#include "interpreter/values/tuple.h"
#include "stdlib/transforms/flat.h"
#include "stdlib/transforms/inputs.h"
#include "stdlib/transforms/transformed.h"
#include "tensor/graph/scope.h"
#include "tensor/graph/trace.h"
#include "tensor/ops/shape/view.h"
#include "tensor/transforms/gradient.h"

// A rule has a tensor for each traced leaf of the inputs, and for each inexact leaf of the result.
typedef struct {
    CustomRule rule;
    Vm *vm;
    Value function; // `backward`, or the function to call again
    Value positional, named;
    Flat inputs;     // with the positional arguments as its tree, for custom_grad
    Value result;    // with none for the rule's tensors
    bool *is_result; // for each leaf of the result
    size_t leaf_count;
} Rule;

static void rule_destroy(Attachment *attachment) {
    Rule *rule = (Rule *)attachment;
    value_release(rule->function);
    value_release(rule->positional);
    value_release(rule->named);
    value_release(rule->result);
    flat_free(&rule->inputs);
    ts_free(rule->is_result);
    ts_free(rule);
}

static Rule *rule_new(const TransformedCall *call, Value function) {
    Rule *rule = ts_alloc_zeroed(1, sizeof *rule);
    if (!rule)
        return NULL;
    rule->rule.attachment = (Attachment){1, rule_destroy};
    rule->vm = call->vm;
    rule->function = value_retain(function);
    rule->named = value_retain(call->arguments->named);
    if (!value_failed(rule->positional = tuple_copy(call->arguments->values, call->arguments->count)))
        return rule;
    rule_destroy(&rule->rule.attachment);
    return NULL;
}

// Moves the tensors that are there to the front of an array, and counts them.
static size_t compact(Tensor *const *from, size_t count, Tensor **to) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (from[i])
            to[kept++] = from[i];
    return kept;
}

// Leaves only the traced floats among the inputs, and gives as many constants with their values.
static bool choose_inputs(Flat *inputs, Flat *constants, bool *any) {
    bool ok = flat_init_empty(constants, inputs);
    for (size_t i = 0; ok && i < inputs->count; i++) {
        Tensor *x = inputs->tensors[i];
        if (x && ts_is_traced(x)) {
            *any = true;
            ok = (constants->tensors[i] = ts_stop_gradient(x));
        } else {
            ts_release(x);
            inputs->tensors[i] = NULL;
        }
    }
    return ok;
}

// The result's tree with the given tensors put in.
static Value result_with(const Rule *rule, Tensor *const *tensors) {
    Flat flat;
    bool ok = flat_init_empty(&flat, &(Flat){rule->result, NULL, rule->leaf_count});
    for (size_t i = 0; ok && i < rule->leaf_count; i++)
        flat.tensors[i] = rule->is_result[i] ? ts_retain(*tensors++) : NULL;
    Value tree = ok ? flat_tree(&flat) : FAILED;
    flat_free(&flat);
    return tree;
}

static Value blank_leaf(void *context, Value leaf) {
    const bool **is_result = context;
    return *(*is_result)++ ? NONE : value_retain(leaf);
}

// Gives the result with the rule as its gradient. A rule that held the result's tensors would be held by them in turn.
static Value attach(Rule *rule, Value result) {
    Flat output;
    Tensor **tensors = NULL;
    bool ok = flat_init(&output, result, FLAT_INEXACT) && (rule->is_result = ts_alloc(output.count)) &&
              (tensors = ts_alloc_array(rule->inputs.count + output.count, sizeof(Tensor *)));
    Value attached = FAILED;
    if (ok) {
        rule->leaf_count = output.count;
        for (size_t i = 0; i < output.count; i++)
            rule->is_result[i] = output.tensors[i];
        const bool *next = rule->is_result;
        rule->result = tree_map(result, blank_leaf, &next);
        size_t count = compact(rule->inputs.tensors, rule->inputs.count, tensors);
        output.count = rule->rule.result_count = compact(output.tensors, output.count, output.tensors);
        if (!value_failed(rule->result) && ts_custom_gradient(&rule->rule, tensors, count, output.tensors))
            attached = result_with(rule, output.tensors);
    }
    ts_free(tensors);
    flat_free(&output);
    return attached;
}

// Hands over a gradient for each of the rule's inputs.
static void hand_over(const Rule *rule, Flat *gradients, Tensor **dx) {
    for (size_t i = 0; i < rule->inputs.count; i++)
        if (rule->inputs.tensors[i])
            *dx++ = ts_retain(gradients->tensors[i]);
}

static bool call_backward(CustomRule *base, Tensor *const *arguments, Tensor *const *y, Tensor *const *dy,
                          Tensor **dx) {
    (void)arguments;
    Rule *rule = (Rule *)base;
    Value given = TUPLE_OF(value_retain(rule->positional), result_with(rule, y), result_with(rule, dy)),
          result = FAILED;
    if (!value_failed(given))
        result = vm_call(rule->vm, rule->function, given.as.tuple->items, given.as.tuple->count);
    size_t wanted = rule->positional.as.tuple->count;
    if (!value_failed(result) && (result.kind != VALUE_TUPLE || result.as.tuple->count != wanted))
        value_replace(
            &result,
            value_fail(
                "the `backward` of custom_grad must give a tuple of %zu gradient%s, one for each argument, but gave %s",
                wanted, plural((int64_t)wanted), VALUE_DESCRIBE(result)));
    Flat gradients;
    bool ok = flat_init_like(&gradients, &rule->inputs, result, "a gradient from the `backward` of custom_grad");
    if (ok)
        hand_over(rule, &gradients, dx);
    flat_free(&gradients);
    value_release(result);
    value_release(given);
    return ok;
}

static Value apply_custom_grad(const TransformedCall *call) {
    Rule *rule = rule_new(call, call->self->held[1]);
    if (!rule)
        return FAILED;
    rule->rule.backward = call_backward;
    Flat constants = {0};
    bool any = false, ok = flat_init(&rule->inputs, rule->positional, FLAT_INEXACT) &&
                           choose_inputs(&rule->inputs, &constants, &any);
    Value positional = ok ? flat_tree(&constants) : FAILED, result = FAILED;
    if (!value_failed(positional))
        result = vm_call_named(call->vm, call->self->held[0], positional.as.tuple->items, positional.as.tuple->count,
                               rule->named);
    if (call->running)
        result = vm_resolve(call->vm, result);
    if (!call->running && value_is_action(result))
        value_replace(&result, ABSENT);
    else if (any && !value_failed(result))
        value_replace(&result, attach(rule, result));
    value_release(positional);
    flat_free(&constants);
    ts_attachment_hold(&rule->rule.attachment, false);
    return result;
}

static Value call_again(const Rule *rule, Tensor *const *tensors) {
    Tuple *positional = rule->positional.as.tuple;
    return inputs_call(rule->vm, rule->function, &(Arguments){positional->items, positional->count, rule->named},
                       tensors);
}

static bool recompute(CustomRule *base, Tensor *const *arguments, Tensor *const *y, Tensor *const *dy, Tensor **dx) {
    (void)y;
    Rule *rule = (Rule *)base;
    Flat roots, output = {0}, gradients = {0};
    Tape tape = {0};
    GradientScope scope;
    ts_scope_open(&scope);
    bool ok = flat_init_empty(&roots, &rule->inputs);
    for (size_t i = 0; ok && i < roots.count; i++)
        ok = !rule->inputs.tensors[i] || (roots.tensors[i] = ts_scope_root(&scope, *arguments++));
    Value result = ok ? call_again(rule, roots.tensors) : FAILED;
    ts_scope_close(&scope);
    ok = flat_init(&output, result, FLAT_INEXACT) && flat_init_empty(&gradients, &roots);
    output.count = compact(output.tensors, output.count, output.tensors);
    ok = ok && ts_tape_record(&tape, TAPE_GRADIENT, roots.tensors, roots.count, output.tensors, output.count) &&
         ts_backward(&tape, dy, gradients.tensors);
    if (ok)
        hand_over(rule, &gradients, dx);
    ts_tape_free(&tape);
    flat_free(&gradients);
    flat_free(&output);
    flat_free(&roots);
    value_release(result);
    return ok;
}

static Value check_computed(void *context, Value leaf) {
    bool *is_plain = context;
    if (leaf.kind != VALUE_TENSOR)
        *is_plain &= !value_is_counted(leaf);
    else if (ts_is_traced(leaf.as.tensor))
        *is_plain = false;
    else if (!ts_force(leaf.as.tensor))
        return FAILED;
    return NONE;
}

// A trace keeps what its gradient needs, and merges whatever is computed twice. Where memory matters, it has to give
// way.
static bool may_be_traced(const Inputs *inputs) {
    enum { MAX_BYTES = 1 << 20 };
    for (size_t i = 0; ts_in_trace() && i < inputs->tensors.count; i++) {
        Value input = inputs->tensors.items[i];
        if (input.kind == VALUE_TENSOR && input.as.tensor->symbolic && ts_bytes(input.as.tensor) > MAX_BYTES)
            return ts_decline("a trace would keep what is to be recomputed");
    }
    return true;
}

// Gives ABSENT where nothing would be saved, or where the result depends on more than the rule would know of.
static Value checkpointed(const TransformedCall *call, Rule *rule) {
    Inputs inputs;
    Flat constants = {0};
    Value all = inputs_gather(&inputs, rule->function, call->arguments) && may_be_traced(&inputs)
                    ? tuple_copy(inputs.tensors.items, inputs.tensors.count)
                    : FAILED;
    inputs_free(&inputs);
    bool any = false,
         ok = flat_init(&rule->inputs, all, FLAT_INEXACT) && choose_inputs(&rule->inputs, &constants, &any);
    for (size_t i = 0; ok && i < constants.count; i++)
        any &= !constants.tensors[i] || !constants.tensors[i]->symbolic;
    Value result = !ok ? FAILED : any ? call_again(rule, constants.tensors) : ABSENT;
    if (ok && any && !value_failed(result)) {
        bool is_plain = true;
        Value checked = tree_map(result, check_computed, &is_plain);
        value_replace(&result, value_failed(checked) ? FAILED : is_plain ? attach(rule, result) : ABSENT);
        value_release(checked);
    }
    flat_free(&constants);
    value_release(all);
    return result;
}

static Value apply_checkpoint(const TransformedCall *call) {
    Rule *rule = rule_new(call, call->self->held[0]);
    if (!rule)
        return FAILED;
    rule->rule.backward = recompute;
    rule->rule.has_forward = true;
    Value result = checkpointed(call, rule);
    ts_attachment_hold(&rule->rule.attachment, false);
    if (result.kind == VALUE_ABSENT)
        result = transformed_call_plainly(call);
    if (value_is_action(result))
        value_replace(&result,
                      value_fail("the function must be pure, since it is called again, but it gave a Build action" HINT
                                 "run the action first, and pass its result in"));
    return result;
}

static const Transform custom_grad_transform = TRANSFORM("custom_grad", apply_custom_grad);
static const Transform checkpoint_transform = TRANSFORM("checkpoint", apply_checkpoint);

static Value builtin_custom_grad(Invocation *call) {
    return arg_function(call, 1) ? transformed_new(call, &custom_grad_transform, 2) : FAILED;
}

static Value builtin_checkpoint(Invocation *call) {
    return transformed_new(call, &checkpoint_transform, 1);
}

static const LibraryRow rows[] = {
    {.signature = "custom_grad(f, backward)",
     .function = builtin_custom_grad,
     .doc = "`f` with a gradient of your own. `backward(args, y, dy)` gets the tuple of arguments, the result and the "
            "gradient for "
            "it, and gives a tuple with a gradient, or `none`, for each argument. `jvp` of it is an error.",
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

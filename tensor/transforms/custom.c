// The inputs of a custom gradient's operation are the results, which it passes on, and then the arguments.
#include "tensor/transforms/custom.h"

#include <limits.h>
#include <string.h>

#include "tensor/graph/scope.h"
#include "tensor/graph/trace.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/ops/shape/view.h"

static CustomRule *rule_of(const void *attrs) {
    return *(CustomRule *const *)attrs;
}

static void custom_hold(const void *attrs, bool gained) {
    ts_attachment_hold(&rule_of(attrs)->attachment, gained);
}

static int custom_results(const Call *call) {
    return (int)rule_of(call->attrs)->result_count;
}

static bool custom_infer(const Call *call, TensorType *out) {
    for (int i = 0; i < custom_results(call); i++)
        out[i] = (TensorType){ts_type(call->in[i]), call->in[i]->shape};
    return true;
}

// Fills in temporaries: the results with their history, and their gradients in the same types.
static bool take_apart(Tensor *y, Tensor *dy, Tensor **results, Tensor **gradients) {
    for (int i = 0; i < y->size; i++) {
        results[i] = tmp_result(y, i);
        gradients[i] = ts_tmp(ts_convert(ts_part(dy, i), ts_type(ts_part(y, i))));
        if (!results[i] || !gradients[i])
            return false;
    }
    return true;
}

static bool custom_reverse(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx) {
    CustomRule *rule = rule_of(ts_attrs(y));
    size_t count = rule->result_count;
    for (size_t i = 0; i < count; i++)
        if (wanted[i])
            dx[i] = ts_retain(ts_part(dy, (int)i));
    Tensor **results = ts_alloc_array(2 * count, sizeof(Tensor *));
    if (!results)
        return false;
    Tensor **gradients = results + count;
    bool ok = take_apart(y, dy, results, gradients);
    if (ok)
        ok = rule->backward(rule, ts_call(y)->in + count, results, gradients, dx + count);
    ts_free(results);
    return ok;
}

static const char NO_FORWARD_RULE[] = "a function from custom_grad has no forward rule; use grad or vjp";

static Tensor *no_forward(Tensor *y, Tensor *d, int i) {
    (void)y, (void)d, (void)i;
    return ts_fail_null("%s", NO_FORWARD_RULE);
}

static _Thread_local RuleWatch *innermost_watch;

static bool decline_batch(void) {
    return ts_decline("a custom gradient is written for one example");
}

void ts_rule_watch_begin(RuleWatch *watch) {
    GradientScope probe;
    ts_scope_open(&probe);
    ts_scope_close(&probe);
    *watch = (RuleWatch){.open_scope = probe.outer ? probe.outer->number : 0,
                         .next_scope = probe.number,
                         .tracking = UINT64_MAX,
                         .outer = innermost_watch};
    innermost_watch = watch;
}

void ts_rule_watch_end(RuleWatch *watch) {
    assert(innermost_watch == watch);
    innermost_watch = watch->outer;
}

static void note_argument(const Tensor *argument) {
    uint64_t scope = ts_scope_of(argument);
    for (RuleWatch *watch = innermost_watch; watch; watch = watch->outer) {
        watch->saw_symbolic |= argument->symbolic;
        if (scope && scope < watch->tracking)
            watch->tracking = scope;
    }
}

// Of nested batches only the outermost within a scope declines. Its loop traces the others again, and had they declined
// too, the work would double at each level.
static bool is_outermost_within(const RuleWatch *watch, uint64_t scope) {
    uint64_t outer_start = watch->outer ? watch->outer->next_scope : 0;
    return outer_start < scope && scope < watch->next_scope;
}

bool ts_rule_watch_allows(const RuleWatch *watch, Tensor *const *results, size_t count) {
    if (is_outermost_within(watch, watch->tracking))
        return decline_batch();
    if (!watch->saw_symbolic)
        return true;
    if (ts_in_trace())
        return !is_outermost_within(watch, watch->open_scope) || decline_batch();
    // What is symbolic outside any trace is a part of the user's graph, which may be differentiated at any time.
    for (size_t i = 0; i < count; i++)
        if (results[i] && results[i]->symbolic)
            return decline_batch();
    return true;
}

// Only the values are batched. In an outer trace the call stays, so that an outer batch sees its arguments too; the
// watches see to it that its rule is not used.
static Tensor *custom_batch(const Call *call, const bool *batched, const Tensor *y) {
    for (int i = (int)y->size; i < call->count; i++) {
        if (ts_scope_of(call->in[i])) {
            decline_batch();
            return NULL;
        }
    }
    Tensor **in = ts_alloc_array((size_t)call->count, sizeof(Tensor *));
    if (!in)
        return NULL;
    for (int i = 0; i < call->count; i++)
        in[i] = i < y->size ? ts_tmp(ts_batched_input(call, batched, i, 0)) : call->in[i];
    bool has_values = true;
    for (int i = 0; i < call->count; i++)
        has_values &= in[i] && !in[i]->symbolic;
    Tensor *tuple = has_values ? ts_tuple(in, (int)y->size) : ts_apply(call->op, in, call->count, call->attrs);
    ts_free(in);
    return tuple;
}

#define CUSTOM_OP                                                                                              \
    .attrs_size = sizeof(CustomRule *), .hold = custom_hold, .results = custom_results, .infer = custom_infer, \
    .identity = true, .keeps = KEEP_INPUTS | KEEP_OUTPUT, .reverse_all = custom_reverse, .batch = custom_batch
TS_OP(custom_op) = {.name = "custom_grad", CUSTOM_OP, .forward = no_forward};
TS_OP(transposable_op) = {.name = "checkpoint", CUSTOM_OP};

bool ts_is_custom_gradient(const Op *op) {
    return op == &custom_op || op == &transposable_op;
}

bool ts_has_forward_rules(const Tape *tape) {
    for (size_t i = 0; i < tape->count; i++)
        if (ts_call(tape->entries[i].tensor)->op == &custom_op)
            return ts_decline("%s", NO_FORWARD_RULE);
    return true;
}

bool ts_custom_gradient(CustomRule *rule, Tensor *const *arguments, size_t argument_count, Tensor **results) {
    size_t count = rule->result_count;
    if (count == 0)
        return true;
    if (argument_count + count >= INT_MAX)
        return ts_fail("there are too many tensors");
    Tensor **in = ts_alloc_array(count + argument_count, sizeof(Tensor *));
    if (!in)
        return false;
    memcpy(in, results, count * sizeof(Tensor *));
    memcpy(in + count, arguments, argument_count * sizeof(Tensor *));
    for (size_t i = 0; i < argument_count; i++)
        note_argument(arguments[i]);
    const Op *op = rule->has_forward ? &transposable_op : &custom_op;
    Tensor *tuple = ts_apply(op, in, (int)(count + argument_count), &rule);

    Tensor **replacements = in;
    bool ok = ts_unpack(tuple, replacements, (int)count);
    for (size_t i = 0; ok && i < count; i++) {
        ts_release(results[i]);
        results[i] = replacements[i];
    }
    ts_free(in);
    return ok;
}

static Tensor *refuse(Tensor *y, Tensor *dy, int i) {
    (void)dy, (void)i;
    return ts_fail_null("%s", *(const char *const *)ts_attrs(y));
}

TS_OP(refusing_op) = {.name = "no_gradient", .attrs_size = sizeof(const char *), .identity = true, .reverse = refuse};

Tensor *ts_refuse_gradient(Tensor *value, Tensor *source, const char *message) {
    if (!ts_is_traced(source))
        return ts_retain(value);
    if (ts_is_sparse(value))
        return ts_sparse_with_values(value, ts_refuse_gradient(ts_sparse_values(value), source, message));
    if (ts_is_sparse(source))
        source = ts_sparse_values(source);
    return TS_APPLY(&refusing_op, &message, value, source);
}

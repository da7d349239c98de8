#include "stdlib/tables/lifting.h"

#include <string.h>

#include "interpreter/values/convert.h"
#include "interpreter/vm/vm.h"
#include "stdlib/tables/kernels.h"
#include "stdlib/transforms/flat.h"
#include "tensor/backend/primitives/shape.h"
#include "tensor/compile/replay.h"
#include "tensor/graph/substitute.h"
#include "tensor/ops/elementwise/coded.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/tables/segments.h"
#include "tensor/transforms/batch.h"
#include "tensor/transforms/custom.h"

Value lifting_decline(Lifting *lifting, const char *what) {
    lifting->declined = true;
    ts_error_set(TS_DECLINED, "%s cannot be applied to the whole table", what);
    return FAILED;
}

bool lifting_is_per_row(const Lifting *lifting, const Tensor *x) {
    if (!lifting->groups || !x->symbolic || x->is_tuple || ts_rank(x) == 0)
        return false;
    return ts_dim(x, 0) == lifting->column_length;
}

// ---- The calls that may take the rows of a group

static bool touches_rows(const Lifting *lifting, const Call *call, const Tensor *result) {
    for (int i = 0; i < call->count; i++)
        if (lifting_is_per_row(lifting, call->in[i]))
            return true;
    return lifting_is_per_row(lifting, result);
}

static bool is_elementwise(const Op *op) {
    return op->opcode || op->check == CHECK_GUARD || op->primitive == PRIM_NARROW || op->primitive == PRIM_JOIN_STRINGS;
}

// A guard, such as that against overflow, asks whether any row is at fault.
static bool looks_for_fault(const Call *call) {
    return call->op->fold == FOLD_MAX && call->in[0]->dtype == TS_BOOL;
}

static bool selects_an_end(const Lifting *lifting, const Call *call, bool *is_first) {
    int64_t position;
    if (!ts_selects_row(call, &position))
        return false;
    *is_first = position == 0;
    return *is_first || position == lifting->column_length - 1;
}

static bool may_take_rows(const Lifting *lifting, const Call *call) {
    bool is_first;
    if (selects_an_end(lifting, call, &is_first))
        return true;
    for (int i = 0; i < call->count; i++) {
        const Tensor *x = call->in[i];
        if (ts_rank(x) != (lifting_is_per_row(lifting, x) ? 1 : 0))
            return false;
    }
    return is_elementwise(call->op) || looks_for_fault(call);
}

static bool admits(void *context, const Call *call, const Tensor *result) {
    Lifting *lifting = context;
    if (!touches_rows(lifting, call, result) || may_take_rows(lifting, call))
        return true;
    lifting_decline(lifting, ts_op_label(call->op));
    return false;
}

// ---- Applying the graph to the table

static Tensor *row_at_end(const Lifting *lifting, Tensor *column, bool is_first) {
    const Groups *groups = lifting->groups;
    Tensor *rows = is_first ? groups->first : ts_tmp(ts_last_rows(groups->ids, lifting->examples));
    return take_rows(column, rows);
}

// If one group is at fault, running them one by one raises the error at its place.
static Tensor *find_no_fault(Lifting *lifting, Tensor *wrong, const Tensor *y) {
    bool holds;
    if (!ts_holds_anywhere(wrong, &holds))
        return NULL;
    if (!holds)
        return ts_full(ts_type(y), TS_SHAPE(lifting->examples), 0);
    lifting_decline(lifting, "a check that fails");
    return NULL;
}

// A value of a group is repeated for each of its rows.
static Tensor *apply_to_rows(const Lifting *lifting, const Call *call, const bool *varies, const Tensor *y) {
    if (call->op->check == CHECK_GUARD)
        return ts_unless(call->in[0], call->in[1], ((const GuardAttrs *)call->attrs)->message);
    Substitution spread;
    if (!ts_substitution_begin(&spread, call))
        return NULL;
    for (int i = 0; i < call->count; i++) {
        bool is_per_group = varies[i] && !lifting_is_per_row(lifting, ts_input(y, i));
        spread.in[i] = is_per_group ? ts_tmp(take_rows(call->in[i], lifting->groups->ids)) : call->in[i];
    }
    Tensor *result = ts_retain(ts_tmp(ts_apply_to_codes(&spread.call)));
    ts_substitution_end(&spread);
    return result;
}

static Tensor *apply_lifted(Lifting *lifting, const Call *call, const bool *varies, const Tensor *y) {
    if (!touches_rows(lifting, ts_call(y), y)) {
        if (call->op->opcode && ts_rank(y) == 0)
            return ts_convert(ts_tmp(ts_apply_to_codes(call)), ts_type(y));
        return ts_apply_batched(call, varies, y, lifting->examples);
    }
    bool is_first;
    if (selects_an_end(lifting, call, &is_first))
        return row_at_end(lifting, call->in[0], is_first);
    if (looks_for_fault(call))
        return find_no_fault(lifting, call->in[0], y);
    return ts_convert(ts_tmp(apply_to_rows(lifting, call, varies, y)), ts_type(y));
}

static Tensor *replay_rule(void *context, const Call *call, const bool *varies, const Tensor *y, bool moved) {
    (void)moved;
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, apply_lifted(context, call, varies, y));
}

// A result stays NULL if its output is the same for all examples. With a trace, its unused checks are made too.
static bool replay(Lifting *lifting, const Trace *trace, Tensor *const *outputs, Tensor **results, size_t count) {
    Graph graph = {lifting->stand_ins, outputs, lifting->count, count, trace};
    Tape tape;
    bool ok = ts_graph_tape(&graph, false, &tape);
    ok = ok && ts_replay_tape(&tape, lifting->feeds, replay_rule, lifting, results, count);
    ts_tape_free(&tape);
    return ok;
}

Tensor *lifting_realise(Lifting *lifting, Tensor *symbolic) {
    // An inner trace may be of a loop's round, and an inner gradient could not pass through a stand-in.
    if (!ts_trace_is_innermost(&lifting->trace) || ts_innermost_scope() != lifting->scope) {
        lifting_decline(lifting, "a transformed function");
        return NULL;
    }
    Tensor *real = NULL;
    if (replay(lifting, NULL, &symbolic, &real, 1) && !real)
        ts_fail_no_value(symbolic);
    return real;
}

// ---- Stand-ins

static Tensor *add_stand_in(Lifting *lifting, Tensor *feed, Level level) {
    if (feed->symbolic) {
        ts_fail_no_value(feed);
        return NULL;
    }
    size_t count = lifting->count + 1;
    if (!ts_reserve(&lifting->stand_ins, &lifting->stand_in_capacity, count, sizeof(Tensor *)))
        return NULL;
    if (!ts_reserve(&lifting->feeds, &lifting->feed_capacity, count, sizeof(Tensor *)))
        return NULL;
    Shape shape = feed->shape;
    assert(shape.rank > 0);
    if (level == PER_ROW_OF_GROUP)
        shape.dim[0] = lifting->column_length;
    else
        ts_shape_remove(&shape, 0);
    Tensor *stand_in = ts_placeholder(ts_type(feed), &shape, NULL);
    if (!stand_in)
        return NULL;
    lifting->stand_ins[lifting->count] = ts_retain(stand_in);
    lifting->feeds[lifting->count++] = ts_retain(feed);
    return stand_in;
}

Value lifting_stand_ins(Lifting *lifting, Value real, Level level) {
    Flat flat;
    bool ok = flat_init(&flat, real, FLAT_ALL);
    value_release(real);
    for (size_t i = 0; ok && i < flat.count; i++) {
        Tensor *feed = flat.tensors[i];
        flat.tensors[i] = add_stand_in(lifting, feed, level);
        ts_release(feed);
        ok = flat.tensors[i];
    }
    Value stand_ins = ok ? flat_tree(&flat) : FAILED;
    flat_free(&flat);
    return stand_ins;
}

// ---- Functions that need values

Value call_with_first(Invocation *call, Value first) {
    if (value_failed(first))
        return FAILED;
    Value args[SIGNATURE_MAX_PARAMETERS] = {first};
    size_t count = (size_t)call->builtin->info.signature.count;
    for (size_t i = 1; i < count; i++)
        args[i] = value_retain(call->args[i]);
    Invocation other = {call->vm, call->builtin, call->data, .args = args, .kept = NONE};
    Value result = call->builtin->row->function(&other);
    value_release_all(args, count);
    value_release(other.kept);
    return result;
}

bool has_symbolic_options(const Invocation *call) {
    for (int i = 1; i < call->builtin->info.signature.count; i++)
        if (call->args[i].kind == VALUE_TENSOR && call->args[i].as.tensor->symbolic)
            return true;
    return false;
}

bool is_call_of(const Invocation *call, const char *const *names) {
    while (*names && strcmp(*names, call->builtin->info.name) != 0)
        names++;
    return *names;
}

static bool has_only_single_options(const Invocation *call) {
    for (int i = 1; i < call->builtin->info.signature.count; i++) {
        Value option = call->args[i];
        if (option.kind == VALUE_TUPLE || (option.kind == VALUE_TENSOR && ts_rank(option.as.tensor) > 0))
            return false;
    }
    return true;
}

// Whether the call can be made on a whole column, to the same effect as on each of its elements. A vector among the
// other arguments might broadcast against the column, so one is allowed only as the set of `is_in`.
static bool acts_on_each_element(const Lifting *lifting, const Invocation *call) {
    if (!call->builtin->row->each_element || call->args[0].kind != VALUE_TENSOR || has_symbolic_options(call))
        return false;
    if (!has_only_single_options(call) && !is_call_of(call, (const char *[]){"is_in", NULL}))
        return false;
    const Tensor *x = call->args[0].as.tensor;
    return x->symbolic && ts_rank(x) == (lifting_is_per_row(lifting, x) ? 1 : 0);
}

Value lifting_call(Lifting *lifting, Invocation *call) {
    if (!acts_on_each_element(lifting, call))
        return call->builtin->row->function(call);
    Tensor *x = call->args[0].as.tensor;
    Level level = lifting_is_per_row(lifting, x) ? PER_ROW_OF_GROUP : PER_EXAMPLE;
    Value real = call_with_first(call, value_tensor(lifting_realise(lifting, x)));
    return lifting_stand_ins(lifting, real, level);
}

// ---- The whole call

static Value trace_call(Lifting *lifting, Value function, Value table) {
    Value argument = lifting_stand_ins(lifting, value_retain(table), lifting->groups ? PER_ROW_OF_GROUP : PER_EXAMPLE);
    ts_trace_begin(&lifting->trace);
    lifting->trace.admits = admits;
    lifting->trace.decides = lifting->decides;
    lifting->trace.context = lifting;
    lifting->trace.made_up_length = lifting->column_length;
    lifting->scope = ts_innermost_scope();
    LibraryState *state = vm_library_state(lifting->vm);
    Interceptor *outer = state->interceptor;
    state->interceptor = &lifting->interceptor;
    Value result = value_failed(argument) ? FAILED : vm_call(lifting->vm, function, &argument, 1);
    state->interceptor = outer;
    ts_trace_end(&lifting->trace);
    value_release(argument);
    if (lifting->declined && !value_failed(result))
        value_replace(&result, lifting_decline(lifting, "the function"));
    return result;
}

static bool repeat_constants(Lifting *lifting, const Flat *outputs, Flat *results) {
    for (size_t i = 0; i < outputs->count; i++) {
        Tensor *output = outputs->tensors[i];
        if (!output || results->tensors[i])
            continue;
        Shape shape = output->shape;
        if (ts_shape_insert(&shape, 0, lifting->examples))
            results->tensors[i] = ts_broadcast_to(output, &shape);
        if (!results->tensors[i])
            return false;
    }
    return true;
}

static Value level_of_leaf(void *context, Value leaf) {
    Lifting *lifting = context;
    if (!value_is_tensor(leaf))
        return lifting_decline(lifting, "a result that is no tensor");
    return value_bool(leaf.kind == VALUE_TENSOR && lifting_is_per_row(lifting, leaf.as.tensor));
}

static Value realise_result(Lifting *lifting, Value traced, const RuleWatch *watch) {
    Flat outputs = {0};
    Flat results = {0};
    bool ok = flat_init(&outputs, traced, FLAT_ALL) && flat_init_empty(&results, &outputs);
    ok = ok && replay(lifting, &lifting->trace, outputs.tensors, results.tensors, outputs.count);
    ok = ok && repeat_constants(lifting, &outputs, &results);
    ok = ok && ts_rule_watch_allows(watch, results.tensors, results.count);
    Value result = ok ? flat_tree(&results) : FAILED;
    flat_free(&results);
    flat_free(&outputs);
    return result;
}

Value lifting_run(Lifting *lifting, Value function, Value table, Value *levels) {
    assert(!ts_in_trace());
    RuleWatch watch;
    ts_rule_watch_begin(&watch);
    Value traced = trace_call(lifting, function, table);
    ts_rule_watch_end(&watch);
    Value per_row = value_failed(traced) ? FAILED : tree_map(traced, level_of_leaf, lifting);
    Value result = value_failed(per_row) ? FAILED : realise_result(lifting, traced, &watch);
    if (levels)
        *levels = value_take(&per_row);
    value_release(per_row);
    value_release(traced);
    ts_trace_free(&lifting->trace);
    ts_release_all(lifting->stand_ins, lifting->count);
    ts_release_all(lifting->feeds, lifting->count);
    ts_free(lifting->stand_ins);
    ts_free(lifting->feeds);
    return result;
}

// The three ways in which `group` and `within` call a function. group.tsl tries them in turn, and the first two give
// none if they cannot be done.
#include "interpreter/display/show.h"
#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/tree.h"
#include "interpreter/vm/vm.h"
#include "stdlib/tables/kernels.h"
#include "stdlib/tables/lifting.h"
#include "stdlib/transforms/vmap.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/view.h"

extern const LibraryScript segments_script;

// Whatever was wrong, the next way will find it again, and at its place.
static Value none_if_failed(Vm *vm, Value result, const char *note) {
    if (!value_failed(result) || ts_error_status() == TS_INTERRUPTED)
        return result;
    vm_profile_note(vm, note);
    vm_clear_error(vm);
    return NONE;
}

// ---- Once, over all groups

typedef struct {
    Lifting lifting;
    Value groups; // as `_groups` gives them
} GroupLifting;

// Sets whether any leaf of a tree is per row of a group, and whether all are.
static bool survey(const Lifting *lifting, Value tree, bool *any, bool *all) {
    Leaves leaves;
    leaves_init(&leaves);
    bool ok = tree_flatten(tree, &leaves);
    for (size_t i = 0; ok && i < leaves.count; i++) {
        Value leaf = leaves.items[i];
        bool is_per_row = leaf.kind == VALUE_TENSOR && lifting_is_per_row(lifting, leaf.as.tensor);
        *any |= is_per_row;
        *all &= is_per_row;
    }
    leaves_free(&leaves);
    return ok;
}

// What these tell of a column or a table is the same for every group.
static bool ignores_rows(const Invocation *call) {
    return is_call_of(call, (const char *[]){"dtype", "rank", "type", "keys", "has", NULL});
}

static bool counts_rows(const Invocation *call) {
    Value x = call->args[0];
    if (x.kind == VALUE_TENSOR && ts_rank(x.as.tensor) == 1)
        return is_call_of(call, (const char *[]){"len", "size", NULL});
    int64_t length;
    bool has_rows = x.kind == VALUE_TENSOR || table_length(x, &length);
    return has_rows && is_call_of(call, (const char *[]){"len", NULL});
}

// A record of the arguments after the first.
static Value options_of(const Invocation *call) {
    const Signature *signature = &call->builtin->info.signature;
    Value options = record_new();
    for (int i = 1; i < signature->count; i++)
        if (!record_set(&options, signature->names[i], value_retain(call->args[i])))
            return value_abandon(options);
    return options;
}

// The library's own function, on a group of one row, checks the arguments and shows the type of the result.
static Tensor *tmp_sample_result(Invocation *call, const Tensor *column) {
    return tmp_tensor_of(call_with_first(call, value_tensor(ts_new_zeroed(ts_type(column), TS_SHAPE(1)))));
}

static Value reduce_each_group(GroupLifting *self, Invocation *call, Value reduction) {
    Lifting *lifting = &self->lifting;
    Tensor *column = call->args[0].as.tensor;
    Tensor *sample = tmp_sample_result(call, column);
    if (!sample)
        return FAILED;
    Value args[] = {self->groups, value_tensor(lifting_realise(lifting, column)), options_of(call)};
    Value result = value_any_failed(args, 3) ? FAILED : vm_call(call->vm, reduction, args, 3);
    value_release_all(args + 1, 2);
    if (result.kind == VALUE_NONE)
        return lifting_decline(lifting, "this reduction");
    Tensor *reduced = tmp_tensor_of(result);
    if (reduced && ts_rank(reduced) != ts_rank(sample) + 1)
        return lifting_decline(lifting, "this reduction");
    return lifting_stand_ins(lifting, value_tensor(ts_convert(reduced, ts_type(sample))), PER_EXAMPLE);
}

// Gives ABSENT if the call is not one that segments.tsl knows.
static Value try_reduction(GroupLifting *self, Invocation *call) {
    Value x = call->args[0];
    if (x.kind != VALUE_TENSOR || ts_rank(x.as.tensor) != 1 || has_symbolic_options(call))
        return ABSENT;
    Value reductions = library_script_get(call->vm, &segments_script, "reductions");
    if (value_failed(reductions))
        return FAILED;
    const Value *reduction = record_find(reductions.as.record, call->builtin->info.name);
    Value result = reduction ? reduce_each_group(self, call, *reduction) : ABSENT;
    value_release(reductions);
    return result;
}

// Any other function of the rows must give rows again, or else it may have let the made-up length out.
static Value map_rows(Lifting *lifting, Invocation *call) {
    Value result = lifting_call(lifting, call);
    if (value_failed(result) || ignores_rows(call))
        return result;
    bool any = false;
    bool all = true;
    if (!survey(lifting, result, &any, &all))
        return value_abandon(result);
    if (!any || !all)
        value_replace(&result, lifting_decline(lifting, call->builtin->info.name));
    return result;
}

static Value intercept(Interceptor *interceptor, Invocation *call) {
    GroupLifting *self = (GroupLifting *)interceptor;
    Lifting *lifting = &self->lifting;
    bool takes_rows = false;
    bool all = true;
    for (int i = 0; i < call->builtin->info.signature.count; i++)
        if (!survey(lifting, call->args[i], &takes_rows, &all))
            return FAILED;
    if (!takes_rows)
        return lifting_call(lifting, call);
    if (counts_rows(call) && ts_trace_is_innermost(&lifting->trace))
        return lifting_stand_ins(lifting, value_tensor(ts_retain(lifting->groups->sizes)), PER_EXAMPLE);
    Value reduced = try_reduction(self, call);
    return reduced.kind == VALUE_ABSENT ? map_rows(lifting, call) : reduced;
}

// It is more than any group has, so a slice that keeps it whole keeps every group whole. It is also unlikely to be the
// length of anything else.
static bool choose_column_length(Tensor *sizes, int64_t *length) {
    enum { MARGIN = 100003 };
    int64_t longest = 0;
    if (sizes->size > 0 && !ts_read_int(ts_tmp(ts_amax(sizes, TS_EVERY_AXIS, false)), &longest))
        return false;
    *length = longest + MARGIN;
    return true;
}

static Value builtin_over_all_groups(Invocation *call) {
    if (ts_in_trace())
        return NONE;
    Groups groups = groups_of_record(call->args[2]);
    GroupLifting self = {{{intercept}, call->vm, groups.sizes->size, .groups = &groups}, call->args[2]};
    if (!choose_column_length(groups.sizes, &self.lifting.column_length))
        return FAILED;
    Value levels;
    Value values = lifting_run(&self.lifting, call->args[0], call->args[1], &levels);
    return none_if_failed(call->vm, TUPLE_OF(values, levels), "groups ran in batches of one size");
}

// ---- Groups of one size, as a batch

static Value builtin_over_batch(Invocation *call) {
    Value results = vmap_by_tracing(call->vm, call->args[0], call->args[1]);
    return none_if_failed(call->vm, results, "groups ran one by one");
}

// ---- One group

// Says in the current error which group it is about.
static void name_group(Value key_columns, Tensor *rows) {
    Value keys = table_rows(key_columns, ts_tmp(ts_select(rows, 0, 0)));
    Sink text = {0};
    if (!value_failed(keys) && show_literal(&text, keys, SHOW_ELIDED) && ts_sink_cstring(&text))
        ts_error_prefix("in the group %s: ", ts_sink_cstring(&text));
    ts_sink_free(&text);
    value_release(keys);
}

static Value builtin_over_one_group(Invocation *call) {
    Tensor *rows = arg_tensor(call, 2);
    Value group = table_rows_later(call->args[1], rows);
    if (!invocation_keep(call, group))
        return FAILED;
    Value result = vm_call(call->vm, call->args[0], &group, 1);
    if (value_failed(result) && ts_error_status() == TS_INVALID)
        name_group(call->args[3], rows);
    return result;
}

// Gives none in place of an error.
static Value builtin_try(Invocation *call) {
    Value result = vm_call(call->vm, call->args[0], &call->args[1], 1);
    if (!value_failed(result) || ts_error_status() != TS_INVALID)
        return result;
    vm_clear_error(call->vm);
    return NONE;
}

static const LibraryRow rows[] = {
    {.signature = "_over_all_groups(f, t, groups)", .function = builtin_over_all_groups},
    {.signature = "_over_batch(f, batch)", .function = builtin_over_batch},
    {.signature = "_over_one_group(f, t, rows, key_columns)", .function = builtin_over_one_group},
    {.signature = "_try(f, x)", .function = builtin_try},
};

const LibraryTopic table_groups_topic = LIBRARY_TOPIC("Tables", rows);

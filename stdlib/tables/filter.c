// `filter` on a table. Its function is of one row, but is seldom called for each.
#include "interpreter/library/arguments.h"
#include "interpreter/trace/setback.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/tree.h"
#include "stdlib/tables/kernels.h"
#include "stdlib/tables/lifting.h"
#include "stdlib/tables/records.h"
#include "stdlib/tables/verbs.h"
#include "stdlib/transforms/vmap.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/formula.h"

extern const LibraryScript segments_script;

// The mean of one cell is that cell, so whoever writes `r.x > mean(r.x)` means the column.
static bool check_is_of_one_row(Invocation *call) {
    if (call->builtin->info.signature.count == 0 || call->args[0].kind != VALUE_TENSOR)
        return true;
    const Tensor *x = call->args[0].as.tensor;
    if (!x->symbolic || ts_rank(x) > 0)
        return true;
    Value reductions = library_script_get(call->vm, &segments_script, "reductions");
    if (value_failed(reductions))
        return false;
    bool reduces = record_find(reductions.as.record, call->builtin->info.name);
    value_release(reductions);
    if (reduces)
        return ts_fail("it is given the cell of one row" HINT "take it of the table's column, before the `filter`");
    return true;
}

static Value intercept_lifted(Interceptor *self, Invocation *call) {
    return check_is_of_one_row(call) ? lifting_call((Lifting *)self, call) : FAILED;
}

typedef struct {
    Interceptor interceptor;
    bool has_objected;
} RowCheck;

static Value intercept_mapped(Interceptor *self, Invocation *call) {
    if (check_is_of_one_row(call))
        return call->builtin->row->function(call);
    ((RowCheck *)self)->has_objected = true;
    return FAILED;
}

// `vmap` also takes branches and loops, and if all else fails calls the function for each row.
static Value test_by_vmap(Vm *vm, Value function, Value table) {
    LibraryState *state = vm_library_state(vm);
    Interceptor *outer = state->interceptor;
    RowCheck check = {.interceptor = {intercept_mapped}};
    state->interceptor = &check.interceptor;
    Value verdicts = vmap_by_tracing(vm, function, table);
    state->interceptor = outer;
    if (!value_failed(verdicts) || check.has_objected || ts_error_status() == TS_INTERRUPTED)
        return verdicts;
    vm_clear_error(vm);
    verdicts = vmap_call(vm, function, value_int(0), &(Arguments){.values = &table, .count = 1, .named = NONE}, false);
    if (verdicts.kind == VALUE_ABSENT)
        return value_fail("the function must give a boolean, not an action");
    return verdicts;
}

static Value test_each_row(Vm *vm, Value function, Value table, int64_t length) {
    if (!ts_in_trace()) {
        Lifting lifting = {{intercept_lifted}, vm, .examples = length};
        Value verdicts = lifting_run(&lifting, function, table, NULL);
        if (!value_failed(verdicts) || ts_error_status() == TS_INTERRUPTED)
            return verdicts;
        vm_profile_note(vm, "filter ran under vmap");
        vm_clear_error(vm);
    }
    return test_by_vmap(vm, function, table);
}

static bool is_mask(Value verdicts, int64_t length) {
    if (verdicts.kind != VALUE_TENSOR)
        return false;
    const Tensor *mask = verdicts.as.tensor;
    return ts_shape_equal(&mask->shape, TS_SHAPE(length)) && (mask->dtype == TS_BOOL || length == 0);
}

// A function that fails on a row may be meant for whole columns, as `r => r.x != lag(r.x)` is. If it fails on those
// too, the first error stands. Not inlined, since a saved error is large.
__attribute__((noinline)) static Value test_columns(Vm *vm, Value function, Value table, int64_t length) {
    SavedError saved;
    setback_save(vm, &saved);
    Value verdicts = vm_call(vm, function, &table, 1);
    if (is_mask(verdicts, length) || (value_failed(verdicts) && ts_error_status() != TS_INVALID))
        return verdicts;
    value_release(verdicts);
    setback_restore(vm, &saved);
    return value_fail("%s", saved.text);
}

static Value fail_not_mask(Value verdicts) {
    if (verdicts.kind != VALUE_TENSOR)
        return value_fail("the function must give one boolean for a row, but gives %s", VALUE_DESCRIBE(verdicts));
    Shape shape = verdicts.as.tensor->shape;
    ts_shape_remove(&shape, 0);
    return value_fail("the function must give one boolean for a row, but gives %s%s",
                      ts_dtype_name(verdicts.as.tensor->dtype), TS_SHOW(&shape));
}

Value table_filter(Invocation *call) {
    Value table = to_table(call->args[0]);
    if (!invocation_keep(call, table) || !arg_function(call, 1))
        return FAILED;
    int64_t length;
    if (!table_length(table, &length))
        return value_retain(table);
    Value verdicts = test_each_row(call->vm, call->args[1], table, length);
    if (value_failed(verdicts) && ts_error_status() == TS_INVALID)
        verdicts = test_columns(call->vm, call->args[1], table, length);
    if (!invocation_keep(call, verdicts))
        return FAILED;
    if (!is_mask(verdicts, length))
        return fail_not_mask(verdicts);
    Tensor *places = ts_tmp(ts_nonzero(verdicts.as.tensor));
    return table_rows(table, ts_tmp(ts_select(places, 1, 0)));
}

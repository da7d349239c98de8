// The library's functions that look at the rows before each one.
#include "interpreter/values/record.h"
#include "stdlib/arrays/operands.h"
#include "stdlib/tables/columns.h"
#include "stdlib/tables/record_cells.h"
#include "stdlib/topics.h"
#include "tensor/ops/reduce/sliding.h"
#include "tensor/ops/shape/formula.h"

static Value builtin_lag(Invocation *call) {
    int64_t n;
    if (!arg_column_or_table(call) || !arg_int(call, 1, &n))
        return FAILED;
    value_replace(&call->args[1], value_int(n));
    return columns_apply(call);
}

static bool is_builtin(Value function, const char *name) {
    return function.kind == VALUE_BUILTIN && strcmp(function.as.builtin->info.name, name) == 0;
}

// The name of the formula. Some reductions have one that does not go through each window.
static const char *choose_formula(Value column, int64_t n, Value function) {
    if (column.kind != VALUE_TENSOR || column.as.tensor->size == 0 || ts_dim(column.as.tensor, 0) < n)
        return "rolling";
    DType dtype = column.as.tensor->dtype;
    if (ts_is_real(dtype) && (is_builtin(function, "sum") || is_builtin(function, "mean")))
        return "rolling_sum";
    bool is_ordered = ts_is_real(dtype) || dtype == TS_DATETIME;
    if (is_ordered && (is_builtin(function, "max") || is_builtin(function, "min")))
        return "rolling_extreme";
    return "rolling";
}

static Value builtin_rolling(Invocation *call) {
    int64_t n;
    if (!arg_column_or_table(call) || !arg_int_from(call, 1, 1, &n) || !arg_function(call, 2))
        return FAILED;
    if (call->args[0].kind == VALUE_RECORD && call->args[0].as.record->count == 0)
        return value_fail("the table has no columns");
    value_replace(&call->args[1], value_int(n));
    return library_script_call(call->vm, &columns_script, choose_formula(call->args[0], n, call->args[2]), call->args,
                               3);
}

// The helpers of columns.tsl.

static Tensor *arg_rows(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    if (!x || ts_rank(x) > 0)
        return x;
    arg_fail(call, 0, "a tensor with rows");
    return NULL;
}

static Tensor *tmp_rows_of_gaps(const Tensor *like, int64_t count) {
    Shape shape = like->shape;
    shape.dim[0] = count;
    return ts_tmp(ts_broadcast_to(ts_tmp(gap_of_type(ts_type(like))), &shape));
}

static Value builtin_between_gaps(Invocation *call) {
    Tensor *x = arg_rows(call);
    int64_t before, after;
    if (!x || !arg_int_from(call, 1, 0, &before) || !arg_int_from(call, 2, 0, &after))
        return FAILED;
    Tensor *column = ts_tmp(widen_for_gaps(x));
    if (before > 0)
        column = tmp_concat_pair(tmp_rows_of_gaps(x, before), column, 0);
    if (after > 0)
        column = tmp_concat_pair(column, tmp_rows_of_gaps(x, after), 0);
    return value_tensor(ts_retain(column));
}

static Value builtin_sliding(Invocation *call) {
    const IntFunction *function = call->data;
    Tensor *x = arg_rows(call);
    int64_t width;
    if (!x || !arg_int_from(call, 1, 1, &width))
        return FAILED;
    return value_tensor(function->apply(x, width));
}

static const LibraryRow rows[] = {
    {.signature = "lag(x, n=1)",
     .function = builtin_lag,
     .doc = "Moves the elements of a vector, or the rows of a matrix or a table, `n` places on, or back if that is "
            "negative. Gaps come in, so integers and booleans become floats.",
     .example = "x = [10, 12, 15]; (x - lag(x), lag(x, -2))",
     .result = "([nan, 2.0, 3.0], [15.0, nan, nan])"},
    {.signature = "rolling(x, n, f)",
     .function = builtin_rolling,
     .doc = "For each row of a tensor or a table, `f` of the `n` rows that end there; the first `n - 1` results are "
            "gaps. `f` may give any tree, and runs on many windows at once, as in `vmap`. With `sum`, `mean`, `min` or "
            "`max` itself, the time does not depend on `n`, and the last of equal extremes gets all the gradient.",
     .example = "x = [1, 2, 6, 3]; (rolling(x, 2, mean), rolling(x, 3, w => max(w) - min(w)))",
     .result = "([nan, 1.5, 4.0, 4.5], [nan, nan, 5.0, 4.0])"},
    {.signature = "_between_gaps(x, before, after)", .function = builtin_between_gaps},
    {.signature = "_sliding_view(x, width)", .function = builtin_sliding, .data = WITH_INT(ts_sliding_view)},
    {.signature = "_sliding_sum(x, width)", .function = builtin_sliding, .data = WITH_INT(ts_sliding_sum)},
    {.signature = "_sliding_argmax(x, width)", .function = builtin_sliding, .data = WITH_INT(ts_sliding_argmax)},
    {.signature = "_sliding_argmin(x, width)", .function = builtin_sliding, .data = WITH_INT(ts_sliding_argmin)},
};

const LibraryTopic windows_topic = LIBRARY_TOPIC("Tables", rows);

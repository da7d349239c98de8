// The library's functions on the numeric columns of a table, a tuple of columns or a matrix.
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "stdlib/arrays/skip_nan.h"
#include "tensor/core/text/utf8.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/scaling.h"
#include "tensor/ops/reduce/sort.h"
#include "tensor/ops/reduce/statistics.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

static const ElementType weak_float = {TS_F64, true};
static const ElementType weak_int = {TS_I64, true};

// The numeric columns of an argument. The tensors are temporaries, and the caller frees the two arrays.
typedef struct {
    Tensor **tensors;
    size_t *positions; // among all the columns
    int count;
} NumericColumns;

static void free_columns(NumericColumns *columns) {
    ts_free(columns->tensors);
    ts_free(columns->positions);
}

static Tensor *tmp_column_at(Value source, Tensor *matrix, size_t position) {
    if (matrix && ts_rank(matrix) == 2)
        return ts_tmp(ts_select(matrix, 1, (int64_t)position));
    if (matrix)
        return ts_tmp(ts_retain(matrix));
    size_t count;
    Tensor *column = ts_tmp(value_to_tensor(tree_children(source, &count)[position]));
    if (!column && source.kind == VALUE_RECORD) {
        const String *key = record_key(source.as.record, position);
        ts_error_prefix("column %s: ", TS_QUOTE(ts_string_bytes(key), ts_string_length(key)));
    }
    return column;
}

// Counts the first argument's columns. If it is one tensor, that is `*matrix`; below rank 2 it is one column.
static bool count_columns(Invocation *call, Tensor **matrix, size_t *count) {
    *matrix = NULL;
    if (!tree_is_leaf(call->args[0])) {
        tree_children(call->args[0], count);
        return true;
    }
    if (!arg_required_tensor(call, 0, matrix))
        return false;
    *count = 1;
    if (ts_rank(*matrix) == 2)
        *count = (size_t)ts_dim(*matrix, 1);
    if (ts_rank(*matrix) > 2)
        return arg_fail(call, 0, "a table or a matrix");
    return true;
}

// Columns of strings are left out, unless there are no others.
static bool find_columns(Invocation *call, NumericColumns *columns) {
    *columns = (NumericColumns){0};
    Tensor *matrix;
    size_t count;
    if (!count_columns(call, &matrix, &count))
        return false;
    if (count > INT_MAX)
        return ts_fail("%zu columns are too many", count);
    columns->tensors = ts_alloc_array(count, sizeof(Tensor *));
    columns->positions = ts_alloc_array(count, sizeof(size_t));
    if (!columns->tensors || !columns->positions)
        return false;
    Tensor *first_text = NULL;
    for (size_t i = 0; i < count; i++) {
        Tensor *column = tmp_column_at(call->args[0], matrix, i);
        if (!column)
            return false;
        if (ts_is_number(column->dtype)) {
            columns->tensors[columns->count] = column;
            columns->positions[columns->count++] = i;
        } else if (!first_text) {
            first_text = column;
        }
    }
    if (columns->count > 0)
        return true;
    if (first_text)
        return ts_fail_not_numeric(first_text);
    return ts_fail("there are no columns");
}

static Tensor *tmp_side_by_side(NumericColumns *columns) {
    const Shape *first = &columns->tensors[0]->shape;
    for (int i = 0; i < columns->count; i++) {
        Tensor *column = columns->tensors[i];
        if (ts_rank(column) != 1 && ts_rank(column) != 2)
            return ts_fail_null("a column must be a vector or a matrix, but one has shape %s", TS_SHOW(&column->shape));
        if (ts_dim(column, 0) != first->dim[0])
            return ts_fail_null("columns of shapes %s and %s differ in length", TS_SHOW(first),
                                TS_SHOW(&column->shape));
        columns->tensors[i] = ts_tmp(ts_flatten(column, 1));
    }
    return ts_tmp(ts_concat(columns->tensors, columns->count, 1));
}

// Side by side with floats, large integers would be rounded before their mean is taken away.
static bool remove_offsets(NumericColumns *columns) {
    for (int i = 0; i < columns->count; i++) {
        if (ts_rank(columns->tensors[i]) > 0)
            columns->tensors[i] = ts_tmp(ts_without_offset(columns->tensors[i], ts_only_axis(0)));
        if (!columns->tensors[i])
            return false;
    }
    return true;
}

// A tensor as it is, or the numeric columns of a table or tuple side by side.
static Tensor *arg_columns(Invocation *call, bool only_differences_matter) {
    if (tree_is_leaf(call->args[0]))
        return arg_tensor(call, 0);
    NumericColumns columns;
    Tensor *matrix = NULL;
    if (find_columns(call, &columns) && (!only_differences_matter || remove_offsets(&columns)))
        matrix = tmp_side_by_side(&columns);
    free_columns(&columns);
    return matrix;
}

static Value builtin_matrix(Invocation *call) {
    Tensor *x = arg_columns(call, false);
    if (!x)
        return FAILED;
    if (!ts_is_number(x->dtype)) {
        ts_fail_not_numeric(x);
        return FAILED;
    }
    if (ts_rank(x) != 1 && ts_rank(x) != 2)
        return arg_reject(call, 0, "a table, a tuple of columns or a matrix");
    return value_tensor(ts_flatten(x, 1));
}

// Any other rank is left to the plain function, for its error.
static bool arg_skip_pairwise(const Invocation *call, const Tensor *x, bool *skip) {
    if (!x || !arg_skip_nan(call, x, skip))
        return false;
    if (ts_rank(x) == 0 || ts_rank(x) > 2 || !ts_is_number(x->dtype))
        *skip = false;
    return true;
}

static Value builtin_cov(Invocation *call) {
    Tensor *x = arg_columns(call, true);
    double ddof;
    bool skip;
    if (!arg_skip_pairwise(call, x, &skip) || !arg_float(call, 1, &ddof))
        return FAILED;
    if (skip)
        return reduce_skipping_nan(call, x);
    return value_tensor(ts_covariance(x, ddof));
}

static Value builtin_corr(Invocation *call) {
    Tensor *x = arg_columns(call, true);
    bool skip;
    if (!arg_skip_pairwise(call, x, &skip))
        return FAILED;
    if (skip)
        return reduce_skipping_nan(call, x);
    return value_tensor(ts_correlation(x));
}

static const char *const summary_names[] = {"count", "missing", "mean", "std", "min", "q25", "median", "q75", "max"};
enum { SUMMARY_LENGTH = sizeof summary_names / sizeof summary_names[0], SUMMARY_COUNTS = 2 };

// The numbers that `summary_names` lists, as a vector.
static Tensor *summarise(Tensor *column) {
    static const double quartiles[] = {0, 0.25, 0.5, 0.75, 1};
    if (ts_is_complex(column->dtype))
        return ts_fail_null("cannot describe a column of %s", ts_dtype_name(column->dtype));
    TmpMark mark = ts_tmp_mark();
    Tensor *all = ts_tmp(ts_convert(ts_tmp(ts_flatten(column, 0)), weak_float));
    Index present = {.kind = INDEX_TENSOR, .tensor = ts_tmp(ts_not(ts_tmp(ts_is_nan(all))))};
    Tensor *x = ts_tmp(ts_index(all, &present, 1));
    if (!x)
        return ts_tmp_end(mark, NULL);
    const int64_t counts[SUMMARY_COUNTS] = {x->size, all->size - x->size};
    // Integers are never missing, and large ones keep differences that their floats lose.
    Tensor *unrounded =
        ts_is_integer(column->dtype) && ts_dtype_size(column->dtype) == 8 ? ts_tmp(ts_flatten(column, 0)) : x;
    Tensor *q = ts_tmp(ts_from_data(weak_float, TS_SHAPE(sizeof quartiles / sizeof quartiles[0]), quartiles));
    Tensor *parts[] = {ts_tmp(ts_from_data(weak_int, TS_SHAPE(SUMMARY_COUNTS), counts)),
                       ts_tmp(ts_mean(x, TS_EVERY_AXIS, true)), ts_tmp(ts_deviation(unrounded, TS_EVERY_AXIS, true, 1)),
                       ts_tmp(ts_quantile(x, q, TS_EVERY_AXIS))};
    return ts_tmp_end(mark, ts_concat(parts, sizeof parts / sizeof parts[0], 0));
}

static String *column_name(Value source, size_t position) {
    if (source.kind == VALUE_RECORD)
        return ts_string_retain(record_key(source.as.record, position));
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%zu", position);
    return ts_string_new(digits, (size_t)length);
}

// The keys of a table's columns, or the positions of any others.
static Tensor *column_names(Value source, const NumericColumns *columns) {
    Tensor *names = ts_new(ts_strong(TS_STR), TS_SHAPE(columns->count));
    if (!names)
        return NULL;
    String **name = (String **)names->data;
    for (int i = 0; i < columns->count; i++) {
        name[i] = column_name(source, columns->positions[i]);
        // A key that is NULL is the empty string, and no failure.
        if (!name[i] && source.kind != VALUE_RECORD) {
            ts_release(names);
            return NULL;
        }
    }
    return names;
}

static Value describe_columns(Value source, NumericColumns *columns) {
    for (int i = 0; i < columns->count; i++) {
        columns->tensors[i] = ts_tmp(summarise(columns->tensors[i]));
        if (!columns->tensors[i])
            return FAILED;
    }
    Tensor *summaries = ts_tmp(ts_stack(columns->tensors, columns->count, 1));
    Value table = RECORD_OF({"column", value_tensor(column_names(source, columns))});
    if (value_failed(table))
        return FAILED;
    for (int i = 0; i < SUMMARY_LENGTH; i++) {
        Tensor *figures = ts_convert(ts_tmp(ts_select(summaries, 0, i)), i < SUMMARY_COUNTS ? weak_int : weak_float);
        if (!record_set(&table, summary_names[i], value_tensor(figures)))
            return value_abandon(table);
    }
    return table;
}

static Value builtin_describe(Invocation *call) {
    NumericColumns columns;
    Value table = FAILED;
    if (find_columns(call, &columns))
        table = describe_columns(call->args[0], &columns);
    free_columns(&columns);
    return table;
}

static const LibraryRow rows[] = {
    {.signature = "matrix(columns)",
     .function = builtin_matrix,
     .doc = "The numeric columns of a table or a tuple, side by side and promoted to one dtype. Text columns are left "
            "out. A matrix stays as it is, and a vector becomes one column.",
     .example = "matrix({name: [\"a\", \"b\"], x: [1, 2], y: [3, 4]})",
     .result = "[[1, 3], [2, 4]]"},
    {.signature = "cov(x, ddof=1, skip_nan=false)",
     .function = builtin_cov,
     .doc = "The covariance of each pair of columns of a matrix, or of a table's numeric ones. The sums are divided by "
            "the number of rows less `ddof`. A vector gives its variance. With `skip_nan`, each pair uses the rows in "
            "which neither is NaN.",
     .example = "cov([[1, 2], [2, 4], [3, 6]])",
     .result = "[[1.0, 2.0], [2.0, 4.0]]"},
    {.signature = "corr(x, skip_nan=false)",
     .function = builtin_corr,
     .doc = "Pearson's correlation of each pair of columns of a matrix, or of a table's numeric ones. It is NaN for a "
            "column that never changes. `skip_nan` is as for `cov`.",
     .example = "corr({x: [1, 2, 3], y: [3, 1, 2]})",
     .result = "[[1.0, -0.5], [-0.5, 1.0]]"},
    {.signature = "describe(x)",
     .function = builtin_describe,
     .doc = "A table with a row for each numeric column of a table, a tuple, a matrix or a vector. Its columns are "
            "`column count missing mean std min q25 median q75 max`. NaN counts as missing and is left out, `std` has "
            "`ddof=1`, and columns without names are numbered from 0.",
     .example = "d = describe({x: [1, nan, 3]}); (d.count, d.missing, d.median)",
     .result = "([2], [1], [2.0])"},
};

const LibraryTopic table_topic = LIBRARY_TOPIC("Reducing, searching, gathering", rows);

// Makes figures of lines, points, bins and bars.
#include <stdio.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/vm.h"
#include "stdlib/plot/axis.h"
#include "stdlib/plot/build.h"
#include "tensor/core/text/utf8.h"
#include "tensor/core/time/datetime.h"
#include "tensor/formats/text/number.h"
#include "tensor/ops/reduce/search.h"
#include "tensor/ops/shape/view.h"

enum { MAX_BINS = 1000000, MAX_BARS = 1000000 };

Tensor *tmp_plot_tensor(Value value) {
    if (value.kind == VALUE_TUPLE)
        return tmp_tensor_of(sequence_stack(value.as.tuple->items, value.as.tuple->count));
    return ts_tmp(value_to_tensor(value));
}

Tensor *tmp_plot_numbers(Tensor *tensor) {
    if (!tensor)
        return NULL;
    if (tensor->dtype == TS_STR || tensor->dtype == TS_DATETIME) {
        ts_fail_not_numeric(tensor);
        return NULL;
    }
    if (ts_is_complex(tensor->dtype))
        return ts_fail_null("complex numbers cannot be drawn; take `real`, `imag` or `abs` first");
    return ts_tmp(ts_values_as(tensor, TS_F64));
}

// Dates in text files stay text, so a column that starts with one is taken for times.
static bool is_iso_text(const Tensor *values) {
    for (int64_t i = 0; values->dtype == TS_STR && i < values->size; i++) {
        const String *text = ((String *const *)values->data)[i];
        int64_t time;
        if (ts_string_length(text) > 0)
            return memchr(text->bytes, '-', text->length) && ts_parse_time(text->bytes, text->length, &time);
    }
    return false;
}

// Numbers or times, as f64. Times change the scale.
static Tensor *tmp_positions(Tensor *tensor, AxisScale *scale) {
    Tensor *values = ts_tmp(ts_values(tensor));
    if (!values)
        return NULL;
    if (values->dtype != TS_DATETIME && !is_iso_text(values))
        return tmp_plot_numbers(values);
    if (*scale == SCALE_LOG)
        return ts_fail_null("datetimes cannot be drawn on a log axis");
    *scale = SCALE_TIME;
    const Tensor *times = ts_tmp(ts_values_as(values, TS_DATETIME));
    Tensor *positions = ts_tmp(ts_new(ts_strong(TS_F64), &values->shape));
    if (!times || !positions)
        return NULL;
    for (int64_t i = 0; i < times->size; i++)
        ((double *)positions->data)[i] = ts_load_f64(TS_DATETIME, (const int64_t *)times->data + i);
    return positions;
}

// Warns of the finite points that a log axis cannot show, and fails if that leaves none.
static bool apply_log_scales(Figure *figure, Vm *vm) {
    if (figure->x_scale != SCALE_LOG && figure->y_scale != SCALE_LOG)
        return true;
    long long finite = 0;
    long long kept = 0;
    for (Series *series = figure->series; series < figure->series + figure->series_count; series++) {
        const Series linear = *series;
        series->log_x = figure->x_scale == SCALE_LOG;
        series->log_y = figure->y_scale == SCALE_LOG;
        for (int64_t i = 0; i < series->count && !ts_interrupt_requested(); i++) {
            finite += series_has_point(&linear, i);
            kept += series_has_point(series, i);
        }
    }
    if (!ts_keep_going())
        return false;
    if (kept == finite)
        return true;
    if (kept == 0)
        return ts_fail("a log axis shows only positive values, and there are none");
    ts_error_set(TS_INVALID, "%lld of %lld %s not positive", finite - kept, finite, finite - kept == 1 ? "is" : "are");
    vm_warn(vm, "values are left out of the log axis");
    ts_error_clear();
    return true;
}

static Tensor *check_vector(Tensor *tensor, const char *what) {
    if (tensor && ts_rank(tensor) > 1)
        return ts_fail_null("%s must be a vector, got shape %s", what, TS_SHOW(&tensor->shape));
    return tensor;
}

String *const *tmp_plot_labels(Tensor *tensor) {
    Tensor *values = ts_tmp(ts_values(tensor));
    if (!values)
        return NULL;
    if (values->dtype == TS_STR)
        return (String *const *)values->data;
    Tensor *strings = ts_tmp(ts_new(ts_strong(TS_STR), &values->shape));
    if (!strings)
        return NULL;
    String **labels = (String **)strings->data;
    bool as_dates = ts_holds_only_dates(values);
    for (int64_t i = 0; i < values->size; i++) {
        char text[TS_NUMBER_MAX];
        const void *element = ts_element(values, i);
        if (values->dtype == TS_DATETIME)
            labels[i] = ts_string_new(text, ts_format_time(text, *(const int64_t *)element, as_dates));
        else
            labels[i] = ts_string_new(text, ts_format_element(text, values->dtype, element));
        if (!labels[i] || !ts_keep_going())
            return NULL;
    }
    return labels;
}

static bool check_series_count(int64_t count) {
    if (count < 1 || count > FIGURE_MAX_SERIES)
        return ts_fail("a figure has from 1 to %d series, got %lld", FIGURE_MAX_SERIES, (long long)count);
    return true;
}

// A histogram takes the elements of a tensor of any shape.
static bool add_series(Figure *figure, const String *name, Tensor *values) {
    if (figure->kind != FIGURE_HISTOGRAM)
        values = check_vector(values, "a series");
    AxisScale scale = figure->y_scale == SCALE_LOG ? SCALE_LOG : SCALE_LINEAR;
    Tensor *y = figure->kind == FIGURE_BAR ? tmp_plot_numbers(values) : tmp_positions(values, &scale);
    if (!y)
        return false;
    if (figure->series_count > 0 && scale != figure->y_scale)
        return ts_fail("datetimes and numbers cannot share an axis");
    figure->y_scale = scale;
    assert(figure->series_count < FIGURE_MAX_SERIES);
    figure->series[figure->series_count++] = (Series){.name = name, .y = numbers_of(y), .count = y->size, .source = y};
    return true;
}

static bool add_record(Figure *figure, const Record *record) {
    figure->legend = true;
    if (!check_series_count((int64_t)record->count))
        return false;
    for (size_t i = 0; i < record->count; i++) {
        const String *name = record_key(record, i);
        if (!add_series(figure, name, tmp_plot_tensor(record->values[i]))) {
            ts_error_prefix("in the series %s: ", TS_QUOTE(ts_string_bytes(name), ts_string_length(name)));
            return false;
        }
    }
    return true;
}

static bool add_columns(Figure *figure, Tensor *matrix) {
    figure->legend = ts_dim(matrix, 1) > 1;
    if (!check_series_count(ts_dim(matrix, 1)))
        return false;
    for (int64_t i = 0; i < ts_dim(matrix, 1); i++) {
        String *const *name = tmp_plot_labels(ts_tmp(ts_int(i)));
        if (!name || !add_series(figure, *name, ts_tmp(ts_select(matrix, 1, i))))
            return false;
    }
    return true;
}

static bool add_all_series(Figure *figure, Value value) {
    if (value.kind == VALUE_RECORD)
        return add_record(figure, value.as.record);
    Tensor *tensor = tmp_plot_tensor(value);
    if (tensor && ts_rank(tensor) == 2 && figure->kind != FIGURE_HISTOGRAM)
        return add_columns(figure, tensor);
    return add_series(figure, NULL, tensor);
}

// An argument that must have an element for each point.
static Tensor *tmp_per_point(const Figure *figure, Invocation *call, int argument) {
    char name[sizeof "`labels`"];
    snprintf(name, sizeof name, "`%s`", arg_name(call, argument));
    Tensor *vector = check_vector(tmp_plot_tensor(call->args[argument]), name);
    for (int i = 0; vector && i < figure->series_count; i++)
        if (figure->series[i].count != vector->size)
            return ts_fail_null("%s and `y` must have one length, got %lld and %lld", name, (long long)vector->size,
                                (long long)figure->series[i].count);
    return vector;
}

static bool add_points(Figure *figure, Invocation *call) {
    if (!add_all_series(figure, call->args[1]))
        return false;
    const Tensor *x = tmp_positions(tmp_per_point(figure, call, 0), &figure->x_scale);
    if (!x)
        return false;
    for (int i = 0; i < figure->series_count; i++)
        figure->series[i].x = numbers_of(x);
    return true;
}

bool build_line(Figure *figure, Invocation *call) {
    bool added = arg_is_none(call, 1) ? add_all_series(figure, call->args[0]) : add_points(figure, call);
    return added && apply_log_scales(figure, call->vm);
}

// Makes a series of each group, by moving its points together.
static bool split_into_groups(Figure *figure, Tensor *groups) {
    Tensor *values, *inverse, *counts;
    if (!groups || !ts_unique(groups, &values, &inverse, &counts))
        return false;
    values = ts_tmp(values);
    inverse = ts_tmp(ts_values_as(ts_tmp(inverse), TS_I64));
    counts = ts_tmp(ts_values_as(ts_tmp(counts), TS_I64));
    const Series all = figure->series[0];
    String *const *names = tmp_plot_labels(values);
    Tensor *moved = ts_tmp(ts_new(ts_strong(TS_F64), TS_SHAPE(2, all.count)));
    if (!inverse || !counts || !names || !moved || !check_series_count(values->size))
        return false;
    double *x = (double *)moved->data;
    double *y = x + all.count;
    figure->series_count = (int)values->size;
    figure->legend = true;
    int64_t start = 0;
    for (int64_t i = 0; i < values->size; i++) {
        figure->series[i] = (Series){.name = names[i], .x = x + start, .y = y + start};
        start += ((const int64_t *)counts->data)[i];
    }
    for (int64_t i = 0; i < all.count && !ts_interrupt_requested(); i++) {
        Series *series = &figure->series[((const int64_t *)inverse->data)[i]];
        int64_t place = series->x - x + series->count;
        series->count++;
        x[place] = all.x[i];
        y[place] = all.y[i];
    }
    return ts_keep_going();
}

bool build_scatter(Figure *figure, Invocation *call) {
    if (!add_points(figure, call))
        return false;
    if (arg_is_none(call, 2) || figure->series[0].count == 0)
        return apply_log_scales(figure, call->vm);
    if (figure->series_count > 1)
        return ts_fail("`group` divides one series, but `y` has %d", figure->series_count);
    return split_into_groups(figure, tmp_per_point(figure, call, 2)) && apply_log_scales(figure, call->vm);
}

static Tensor *tmp_shared_edges(const Figure *figure, int64_t bins) {
    DataRange x, values;
    figure_extents(figure, &x, &values);
    values = extent_with_width(values);
    Tensor *edges = ts_tmp(ts_new(ts_strong(TS_F64), TS_SHAPE(bins + 1)));
    if (!edges)
        return NULL;
    // On a log axis, the bins are equal in their logarithms.
    bool is_log = values.scale == SCALE_LOG;
    double low = is_log ? log(values.low) : values.low;
    double high = is_log ? log(values.high) : values.high;
    // Halving keeps the width finite, whatever the values.
    double half_width = (high / 2 - low / 2) / (double)bins;
    double *edge = (double *)edges->data;
    edge[0] = values.low;
    for (int64_t i = 1; i < bins; i++) {
        edge[i] = 2 * (low / 2 + (double)i * half_width);
        if (is_log)
            edge[i] = fmin(fmax(exp(edge[i]), edge[i - 1]), values.high);
    }
    edge[bins] = values.high;
    return edges;
}

bool build_histogram(Figure *figure, Invocation *call) {
    // Until they are counted, the series hold plain values, and so have the scale that the bins will.
    AxisScale count_scale = figure->y_scale;
    figure->y_scale = figure->x_scale;
    figure->x_scale = SCALE_LINEAR;
    int64_t bins;
    if (!arg_int_from(call, 1, 1, &bins) || !add_all_series(figure, call->args[0]))
        return false;
    if (bins > MAX_BINS)
        return ts_fail("`bins` must be at most %d, got %lld", MAX_BINS, (long long)bins);
    if (!apply_log_scales(figure, call->vm))
        return false;
    figure->kind = FIGURE_SCATTER;
    Tensor *edges = tmp_shared_edges(figure, bins);
    figure->kind = FIGURE_HISTOGRAM;
    figure->x_scale = figure->y_scale;
    figure->y_scale = count_scale;
    if (!edges)
        return false;
    for (Series *series = figure->series; series < figure->series + figure->series_count; series++) {
        const Tensor *counts = tmp_plot_numbers(ts_tmp(ts_histogram(series->source, edges)));
        if (!counts)
            return false;
        *series = (Series){.name = series->name,
                           .x = numbers_of(edges),
                           .y = numbers_of(counts),
                           .count = bins,
                           .log_y = count_scale == SCALE_LOG};
    }
    return true;
}

bool build_bars(Figure *figure, Invocation *call) {
    if (!add_all_series(figure, call->args[1]))
        return false;
    if (figure->series[0].count > MAX_BARS)
        return ts_fail("there can be at most %d bars, got %lld", MAX_BARS, (long long)figure->series[0].count);
    figure->columns = (Categories){tmp_plot_labels(tmp_per_point(figure, call, 0)), figure->series[0].count};
    return figure->columns.names && apply_log_scales(figure, call->vm);
}

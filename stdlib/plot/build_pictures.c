// Makes figures of images and heat maps.
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "stdlib/plot/build.h"
#include "tensor/core/text/utf8.h"

enum { CHANNELS = 3 };

// Notes the range of the first channel's finite values, or NaN if there are none.
static void find_range(Figure *figure, const Tensor *image, int64_t channels) {
    const double *values = numbers_of(image);
    double low = INFINITY;
    double high = -INFINITY;
    figure->whole = true;
    for (int64_t i = 0; i < image->size && !ts_interrupt_requested(); i += channels) {
        figure->has_nan |= isnan(values[i]);
        if (isfinite(values[i])) {
            figure->whole &= values[i] == floor(values[i]);
            low = fmin(low, values[i]);
            high = fmax(high, values[i]);
        }
    }
    figure->low = NAN;
    figure->high = NAN;
    if (low <= high) {
        figure->low = low;
        figure->high = high;
    }
}

// One colour channel of a pixel, from 0 to 1. Grey values are stretched over their range, and a NaN among them is red.
static double channel_level(const Figure *figure, const double *pixel, int channel, double full) {
    if (!figure->grey)
        return fraction_between(pixel[channel], 0, full);
    if (isnan(pixel[0]))
        return channel == 0;
    if (figure->low < figure->high)
        return fraction_between(pixel[0], figure->low, figure->high);
    return fraction_between(pixel[0], 0, full);
}

// `full` is the value of a channel at its brightest. What is transparent shows white.
static void paint_pixels(Figure *figure, const Tensor *image, int64_t channels, double full) {
    figure->grey = channels < CHANNELS;
    find_range(figure, image, channels);
    bool has_alpha = channels % 2 == 0;
    const double *values = numbers_of(image);
    uint8_t *out = (uint8_t *)figure->pixels->data;
    for (const double *pixel = values; pixel < values + image->size && !ts_interrupt_requested(); pixel += channels) {
        double opacity = has_alpha ? fraction_between(pixel[channels - 1], 0, full) : 1;
        for (int c = 0; c < CHANNELS; c++) {
            double light = channel_level(figure, pixel, c, full);
            *out++ = (uint8_t)lround(UINT8_MAX * (light * opacity + 1 - opacity));
        }
    }
}

bool build_image(Figure *figure, Invocation *call) {
    Tensor *given = arg_tensor(call, 0);
    const Tensor *image = tmp_plot_numbers(given);
    if (!image)
        return false;
    int64_t channels = 0;
    if (ts_rank(image) == 2)
        channels = 1;
    else if (ts_rank(image) == 3)
        channels = ts_dim(image, 2);
    if (channels < 1 || channels > CHANNELS + 1 || image->size == 0)
        return ts_fail("an image has the shape [height, width] or [height, width, channels], with 1 to 4 channels and "
                       "at least one pixel, got %s",
                       TS_SHOW(&image->shape));
    figure->pixels = ts_tmp(ts_new(ts_strong(TS_U8), TS_SHAPE(ts_dim(image, 0), ts_dim(image, 1), CHANNELS)));
    if (!figure->pixels)
        return false;
    figure->rows.count = ts_dim(image, 0);
    figure->columns.count = ts_dim(image, 1);
    paint_pixels(figure, image, channels, ts_is_integer(given->dtype) ? UINT8_MAX : 1);
    return ts_keep_going();
}

static bool copy_column(Tensor *matrix, int64_t position, Tensor *column) {
    const Tensor *numbers = tmp_plot_numbers(column);
    if (!numbers)
        return false;
    if (ts_rank(numbers) != 1 || numbers->size != ts_dim(matrix, 0))
        return ts_fail("expected a vector of length %lld, got shape %s", (long long)ts_dim(matrix, 0),
                       TS_SHOW(&numbers->shape));
    for (int64_t row = 0; row < numbers->size; row++)
        ((double *)matrix->data)[row * ts_dim(matrix, 1) + position] = numbers_of(numbers)[row];
    return ts_keep_going();
}

// A table's names label the columns. If its first column is not numeric, as after `pivot`, that labels the rows.
static Tensor *tmp_table_as_matrix(Figure *figure, const Record *table) {
    if (table->count == 0)
        return ts_fail_null("the table has no columns");
    Tensor *first = tmp_plot_tensor(table->values[0]);
    if (!first)
        return NULL;
    size_t skipped = first->dtype == TS_STR || first->dtype == TS_DATETIME;
    if (skipped) {
        figure->rows.names = tmp_plot_labels(first);
        if (!figure->rows.names)
            return NULL;
    }
    int64_t width = (int64_t)(table->count - skipped);
    Tensor *names = ts_tmp(ts_new(ts_strong(TS_STR), TS_SHAPE(width)));
    Tensor *matrix = ts_tmp(ts_new(ts_strong(TS_F64), TS_SHAPE(first->size, width)));
    if (!names || !matrix)
        return NULL;
    for (int64_t i = 0; i < width; i++) {
        String *name = record_key(table, (size_t)i + skipped);
        ((String **)names->data)[i] = ts_string_retain(name);
        if (!copy_column(matrix, i, tmp_plot_tensor(table->values[(size_t)i + skipped]))) {
            ts_error_prefix("in the column %s: ", TS_QUOTE(ts_string_bytes(name), ts_string_length(name)));
            return NULL;
        }
    }
    figure->columns.names = (String *const *)names->data;
    return matrix;
}

static bool name_categories(Categories *categories, Value names, const char *what) {
    if (names.kind == VALUE_NONE)
        return true;
    Tensor *vector = tmp_plot_tensor(names);
    if (!vector)
        return false;
    if (ts_rank(vector) != 1 || vector->size != categories->count)
        return ts_fail("`labels` must have one for each of the %lld %s, got shape %s\n"
                       "hint: `labels=(rows, columns)` gives each their own, and either may be none",
                       (long long)categories->count, what, TS_SHOW(&vector->shape));
    categories->names = tmp_plot_labels(vector);
    return categories->names != NULL;
}

static bool is_list_or_none(Value value) {
    if (value.kind == VALUE_TENSOR)
        return ts_rank(value.as.tensor) > 0;
    return value.kind == VALUE_NONE || value.kind == VALUE_TUPLE;
}

// One vector labels the rows, the columns or both, whichever it fits.
static bool add_labels(Figure *figure, Value labels) {
    if (labels.kind == VALUE_NONE)
        return true;
    if (labels.kind == VALUE_TUPLE && labels.as.tuple->count == 2 && is_list_or_none(labels.as.tuple->items[0])) {
        const Value *pair = labels.as.tuple->items;
        return name_categories(&figure->rows, pair[0], "rows") && name_categories(&figure->columns, pair[1], "columns");
    }
    const Tensor *vector = tmp_plot_tensor(labels);
    if (!vector)
        return false;
    bool fits_rows = vector->size == figure->rows.count;
    if (fits_rows && !name_categories(&figure->rows, labels, "rows"))
        return false;
    if (fits_rows && vector->size != figure->columns.count)
        return true;
    return name_categories(&figure->columns, labels, "columns");
}

bool build_heatmap(Figure *figure, Invocation *call) {
    Value given = call->args[0];
    const Tensor *matrix;
    if (given.kind == VALUE_RECORD)
        matrix = tmp_table_as_matrix(figure, given.as.record);
    else
        matrix = tmp_plot_numbers(tmp_plot_tensor(given));
    if (!matrix)
        return false;
    if (ts_rank(matrix) != 2 || matrix->size == 0)
        return ts_fail("a heat map needs a matrix with at least one element, got shape %s", TS_SHOW(&matrix->shape));
    figure->cells = numbers_of(matrix);
    figure->rows.count = ts_dim(matrix, 0);
    figure->columns.count = ts_dim(matrix, 1);
    find_range(figure, matrix, 1);
    return add_labels(figure, call->args[1]) && ts_keep_going();
}

// The `plot` namespace: turns arguments into a figure, and sends it to standard error or to a file.
#include <assert.h>
#include <stdio.h>
#include <strings.h>

#include "interpreter/display/console.h"
#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/vm.h"
#include "stdlib/plot/axis.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/io/replace.h"
#include "tensor/ops/reduce/search.h"
#include "tensor/ops/shape/view.h"

enum { MAX_BINS = 1000000, MAX_BARS = 1000000, CHANNELS = 3 };

// The figure borrows its numbers and labels from temporaries, which last until the builtin returns. The functions here
// that take a tensor pass NULL on.

static const double *numbers_of(const Tensor *tensor) {
    return (const double *)tensor->data;
}

// A tuple is stacked, since one is the natural way to collect a loss in a loop.
static Tensor *tmp_stacked(Value value) {
    if (value.kind == VALUE_TUPLE)
        return tmp_tensor_of(sequence_stack(value.as.tuple->items, value.as.tuple->count));
    return ts_tmp(value_to_tensor(value));
}

static Tensor *tmp_numbers(Tensor *tensor) {
    if (!tensor)
        return NULL;
    if (tensor->dtype == TS_STR) {
        ts_fail_not_numeric(tensor);
        return NULL;
    }
    if (ts_is_complex(tensor->dtype))
        return ts_fail_null("complex numbers cannot be drawn; take `real`, `imag` or `abs` first");
    return ts_tmp(ts_values_as(tensor, TS_F64));
}

static Tensor *check_vector(Tensor *tensor, const char *what) {
    if (tensor && ts_rank(tensor) > 1)
        return ts_fail_null("%s must be a vector, got shape %s", what, TS_SHOW(&tensor->shape));
    return tensor;
}

// The elements of a tensor as strings, as `print` writes them.
static String *const *tmp_labels(Tensor *tensor) {
    Tensor *values = ts_tmp(ts_values(tensor));
    if (!values)
        return NULL;
    if (values->dtype == TS_STR)
        return (String *const *)values->data;
    Tensor *strings = ts_tmp(ts_new(ts_strong(TS_STR), &values->shape));
    if (!strings)
        return NULL;
    String **labels = (String **)strings->data;
    for (int64_t i = 0; i < values->size; i++) {
        Sink text = {0};
        ts_sink_element(&text, values->dtype, ts_element(values, i));
        labels[i] = ts_sink_finish(&text);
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
    Tensor *y = tmp_numbers(values);
    if (!y)
        return false;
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
        if (!add_series(figure, name, tmp_stacked(record->values[i]))) {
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
        String *const *name = tmp_labels(ts_tmp(ts_int(i)));
        if (!name || !add_series(figure, *name, ts_tmp(ts_select(matrix, 1, i))))
            return false;
    }
    return true;
}

static bool add_all_series(Figure *figure, Value value) {
    if (value.kind == VALUE_RECORD)
        return add_record(figure, value.as.record);
    Tensor *tensor = tmp_stacked(value);
    if (tensor && ts_rank(tensor) == 2 && figure->kind != FIGURE_HISTOGRAM)
        return add_columns(figure, tensor);
    return add_series(figure, NULL, tensor);
}

// An argument that must have an element for each point.
static Tensor *tmp_per_point(const Figure *figure, Invocation *call, int argument) {
    char name[sizeof "`labels`"];
    snprintf(name, sizeof name, "`%s`", arg_name(call, argument));
    Tensor *vector = check_vector(tmp_stacked(call->args[argument]), name);
    for (int i = 0; vector && i < figure->series_count; i++)
        if (figure->series[i].count != vector->size)
            return ts_fail_null("%s and `y` must have one length, got %lld and %lld", name, (long long)vector->size,
                                (long long)figure->series[i].count);
    return vector;
}

static bool add_points(Figure *figure, Invocation *call) {
    if (!add_all_series(figure, call->args[1]))
        return false;
    const Tensor *x = tmp_numbers(tmp_per_point(figure, call, 0));
    if (!x)
        return false;
    for (int i = 0; i < figure->series_count; i++)
        figure->series[i].x = numbers_of(x);
    return true;
}

static bool build_line(Figure *figure, Invocation *call) {
    if (arg_is_none(call, 1))
        return add_all_series(figure, call->args[0]);
    return add_points(figure, call);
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
    String *const *names = tmp_labels(values);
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

static bool build_scatter(Figure *figure, Invocation *call) {
    if (!add_points(figure, call))
        return false;
    if (arg_is_none(call, 2) || figure->series[0].count == 0)
        return true;
    if (figure->series_count > 1)
        return ts_fail("`group` divides one series, but `y` has %d", figure->series_count);
    return split_into_groups(figure, tmp_per_point(figure, call, 2));
}

static Tensor *tmp_shared_edges(const Figure *figure, int64_t bins) {
    DataRange x, values;
    figure_extents(figure, &x, &values);
    values = extent_with_width(values);
    Tensor *edges = ts_tmp(ts_new(ts_strong(TS_F64), TS_SHAPE(bins + 1)));
    if (!edges)
        return NULL;
    // Halving keeps the width finite, whatever the values.
    double half_width = (values.high / 2 - values.low / 2) / (double)bins;
    double *edge = (double *)edges->data;
    edge[0] = values.low;
    for (int64_t i = 1; i < bins; i++)
        edge[i] = 2 * (values.low / 2 + (double)i * half_width);
    edge[bins] = values.high;
    return edges;
}

static bool build_histogram(Figure *figure, Invocation *call) {
    int64_t bins;
    if (!arg_int_from(call, 1, 1, &bins) || !add_all_series(figure, call->args[0]))
        return false;
    if (bins > MAX_BINS)
        return ts_fail("`bins` must be at most %d, got %lld", MAX_BINS, (long long)bins);
    // Until they are counted, the series hold plain values.
    figure->kind = FIGURE_SCATTER;
    Tensor *edges = tmp_shared_edges(figure, bins);
    figure->kind = FIGURE_HISTOGRAM;
    if (!edges)
        return false;
    for (Series *series = figure->series; series < figure->series + figure->series_count; series++) {
        const Tensor *counts = tmp_numbers(ts_tmp(ts_histogram(series->source, edges)));
        if (!counts)
            return false;
        *series = (Series){.name = series->name, .x = numbers_of(edges), .y = numbers_of(counts), .count = bins};
    }
    return true;
}

static bool build_bars(Figure *figure, Invocation *call) {
    if (!add_all_series(figure, call->args[1]))
        return false;
    if (figure->series[0].count > MAX_BARS)
        return ts_fail("there can be at most %d bars, got %lld", MAX_BARS, (long long)figure->series[0].count);
    figure->labels = tmp_labels(tmp_per_point(figure, call, 0));
    return figure->labels != NULL;
}

// Where a value lies, from 0 at `black` to 1 at `white`. Halving first keeps the differences finite.
static double level(double value, double black, double white) {
    return fmin(fmax((value / 2 - black / 2) / (white / 2 - black / 2), 0), 1);
}

// Notes the range of the first channel's finite values, or NaN if there are none.
static void find_grey_range(Figure *figure, const Tensor *image, int64_t channels) {
    const double *values = numbers_of(image);
    double low = INFINITY;
    double high = -INFINITY;
    for (int64_t i = 0; i < image->size && !ts_interrupt_requested(); i += channels) {
        if (isfinite(values[i])) {
            low = fmin(low, values[i]);
            high = fmax(high, values[i]);
        }
    }
    figure->black = NAN;
    figure->white = NAN;
    if (low <= high) {
        figure->black = low;
        figure->white = high;
    }
}

// One colour channel of a pixel, from 0 to 1. Grey values are stretched over their range, and a NaN among them is red.
static double channel_level(const Figure *figure, const double *pixel, int channel, double full) {
    if (!figure->grey)
        return level(pixel[channel], 0, full);
    if (isnan(pixel[0]))
        return channel == 0;
    if (figure->black < figure->white)
        return level(pixel[0], figure->black, figure->white);
    return level(pixel[0], 0, full);
}

// `full` is the value of a channel at its brightest. What is transparent shows white.
static void paint_pixels(Figure *figure, const Tensor *image, int64_t channels, double full) {
    figure->grey = channels < CHANNELS;
    find_grey_range(figure, image, channels);
    bool has_alpha = channels % 2 == 0;
    const double *values = numbers_of(image);
    uint8_t *out = (uint8_t *)figure->pixels->data;
    for (const double *pixel = values; pixel < values + image->size && !ts_interrupt_requested(); pixel += channels) {
        double opacity = has_alpha ? level(pixel[channels - 1], 0, full) : 1;
        for (int c = 0; c < CHANNELS; c++) {
            double light = channel_level(figure, pixel, c, full);
            *out++ = (uint8_t)lround(UINT8_MAX * (light * opacity + 1 - opacity));
        }
    }
}

static bool build_image(Figure *figure, Invocation *call) {
    Tensor *given = arg_tensor(call, 0);
    const Tensor *image = tmp_numbers(given);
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
    paint_pixels(figure, image, channels, ts_is_integer(given->dtype) ? UINT8_MAX : 1);
    return ts_keep_going();
}

static bool write_svg(Sink *sink, void *figure) {
    return figure_draw_svg(figure, sink);
}

static bool save(Vm *vm, Figure *figure, const char *path) {
    const char *extension = strrchr(path, '.');
    if (extension && !strchr(extension, '/') && strcasecmp(extension, ".svg") != 0)
        return ts_fail("a plot is written as SVG, so `file` should end in .svg, got %s", TS_QUOTE(path, strlen(path)));
    return ts_replace_file(path, vm_output(vm), write_svg, figure);
}

static bool display(Console *console, const Figure *figure) {
    Sink text = {0};
    Terminal terminal = outlet_terminal(&console->messages);
    bool ok = figure_draw_terminal(figure, &terminal, &text);
    if (ok)
        ok = console_write(console, &console->messages, &text);
    ts_sink_free(&text);
    return ok;
}

typedef struct {
    FigureKind kind;
    bool (*build)(Figure *figure, Invocation *call);
} PlotKind;

// The last two parameters of every plot are `title` and `file`.
static Value builtin_plot(Invocation *call) {
    const PlotKind *plot = call->data;
    int file = call->builtin->info.signature.count - 1;
    int title = file - 1;
    String *heading = NULL;
    if (!arg_is_none(call, title) && !arg_string(call, title, &heading))
        return FAILED;
    const char *path = NULL;
    if (!arg_is_none(call, file)) {
        path = arg_text(call, file);
        if (!path)
            return FAILED;
    }
    Figure figure = {.kind = plot->kind, .title = heading};
    if (!plot->build(&figure, call))
        return FAILED;
    if (path)
        return value_none_if(save(call->vm, &figure, path));
    return value_none_if(display(vm_console(call->vm), &figure));
}

#define PLOT(kind, build) .effect = EFFECT_ACTION, .function = builtin_plot, .data = (&(const PlotKind){kind, build})
#define WHERE_DRAWN " It is drawn on standard error, or with `file` written as SVG."

static const LibraryRow rows[] = {
    {.signature = "plot.line(x, y=none, *, title=none, file=none)",
     PLOT(FIGURE_LINE, build_line),
     .doc = "Draws `y` against `x` as a line; `plot.line(y)` draws `y` against its positions. A record of series, or a "
            "matrix's columns, gets a legend. NaN and infinities leave gaps." WHERE_DRAWN,
     .example = "plot.line({train: [3, 2, 1], test: [3, 2.5, 2]}, title=\"loss\", file=\"loss.svg\")",
     .result = "none"},
    {.signature = "plot.scatter(x, y, group=none, *, title=none, file=none)",
     PLOT(FIGURE_SCATTER, build_scatter),
     .doc = "Draws a point for each `x` and `y`, leaving out NaN and infinities. `group` gives each point a label, and "
            "each label gets a colour and a place in the legend; so does each series if `y` is a record." WHERE_DRAWN,
     .example = "plot.scatter([1, 2, 3], [2, 1, 4], group=[\"a\", \"b\", \"a\"], file=\"points.svg\")",
     .result = "none"},
    {.signature = "plot.hist(x, bins=30, *, title=none, file=none)",
     PLOT(FIGURE_HISTOGRAM, build_histogram),
     .doc = "Draws how many elements of `x` fall in each of `bins` equal bins, leaving out NaN and infinities. A "
            "record of series shares the bins, and gets a legend." WHERE_DRAWN,
     .example = "plot.hist(randn([1000])!, bins=20, file=\"normal.svg\")",
     .result = "none"},
    {.signature = "plot.bar(labels, y, *, title=none, file=none)",
     PLOT(FIGURE_BAR, build_bars),
     .doc = "Draws a bar for each label, which may be text or a number. A record of series gives groups of bars, and a "
            "legend." WHERE_DRAWN,
     .example = "plot.bar([\"cat\", \"dog\"], [3, 5], file=\"pets.svg\")",
     .result = "none"},
    {.signature = "plot.image(x, *, title=none, file=none)",
     PLOT(FIGURE_IMAGE, build_image),
     .doc = "Draws a tensor of shape `[height, width]` or `[height, width, channels]`. Grey values are stretched from "
            "black to white, with NaN in red. Colour and opacity go from 0 to 255 for integers, and from 0 to 1 for "
            "floats." WHERE_DRAWN,
     .example = "plot.image(eye(8), file=\"eye.svg\")",
     .result = "none"},
};
const LibraryTopic plot_topic = LIBRARY_TOPIC("Plots", rows);

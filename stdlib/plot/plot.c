// The `plot` namespace: turns arguments into a figure, and sends it to standard error or to a file.
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "stdlib/plot/axis.h"
#include "stdlib/system/world.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/io/replace.h"
#include "tensor/ops/reduce/search.h"
#include "tensor/ops/shape/view.h"

enum { MAX_BINS = 1000000, MAX_BARS = 1000000, CHANNELS = 3 };

// Whatever the functions here make is a temporary, and so lasts until the builtin returns.

static const double *numbers_of(const Tensor *tensor) {
    return (const double *)tensor->data;
}

// A tuple is stacked, since one is the natural way to collect a loss in a loop.
static Tensor *to_tensor(Value value) {
    Value stacked =
        value.kind == VALUE_TUPLE ? sequence_stack(value.as.tuple->items, value.as.tuple->count) : value_retain(value);
    Tensor *tensor = value_failed(stacked) ? NULL : ts_tmp(value_to_tensor(stacked));
    value_release(stacked);
    return tensor;
}

static Tensor *to_numbers(Tensor *tensor) {
    if (tensor && tensor->dtype == TS_STR && !ts_fail_not_numeric(tensor))
        return NULL;
    if (tensor && ts_is_complex(tensor->dtype))
        return ts_fail_null("complex numbers cannot be drawn; take `real`, `imag` or `abs` first");
    return ts_tmp(ts_values_as(tensor, TS_F64));
}

static Tensor *check_vector(Tensor *tensor, const char *what) {
    if (tensor && ts_rank(tensor) > 1)
        return ts_fail_null("%s must be a vector, got shape %s", what, TS_SHOW(&tensor->shape));
    return tensor;
}

// The elements of a tensor as strings, as `print` writes them.
static String *const *to_labels(Tensor *tensor) {
    tensor = ts_tmp(ts_values(tensor));
    Tensor *labels = !tensor || tensor->dtype == TS_STR ? tensor : ts_tmp(ts_new(ts_strong(TS_STR), &tensor->shape));
    for (int64_t i = 0; labels && labels != tensor && i < tensor->size; i++) {
        Sink text = {0};
        ts_sink_element(&text, tensor->dtype, ts_element(tensor, i));
        if (!(((String **)labels->data)[i] = ts_sink_finish(&text)) || !ts_keep_going())
            return NULL;
    }
    return labels ? (String *const *)labels->data : NULL;
}

static bool check_series_count(int64_t count) {
    return (count > 0 && count <= FIGURE_MAX_SERIES) ||
           ts_fail("a figure has from 1 to %d series, got %lld", FIGURE_MAX_SERIES, (long long)count);
}

// A histogram takes the elements of a tensor of any shape.
static bool add_series(Figure *figure, const String *name, Tensor *values) {
    values = to_numbers(figure->kind == FIGURE_HISTOGRAM ? values : check_vector(values, "a series"));
    if (values)
        figure->series[figure->series_count++] = (Series){name, NULL, numbers_of(values), values->size};
    return values != NULL;
}

static bool add_record(Figure *figure, const Record *record) {
    figure->legend = true;
    if (!check_series_count((int64_t)record->count))
        return false;
    for (size_t i = 0; i < record->count; i++) {
        const String *name = record_key(record, i);
        if (!add_series(figure, name, to_tensor(record->values[i]))) {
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
        String *const *name = to_labels(ts_tmp(ts_int(i)));
        if (!name || !add_series(figure, *name, ts_tmp(ts_select(matrix, 1, i))))
            return false;
    }
    return true;
}

static bool add_all_series(Figure *figure, Value value) {
    if (value.kind == VALUE_RECORD)
        return add_record(figure, value.as.record);
    Tensor *tensor = to_tensor(value);
    if (tensor && ts_rank(tensor) == 2 && figure->kind != FIGURE_HISTOGRAM)
        return add_columns(figure, tensor);
    return add_series(figure, NULL, tensor);
}

// Checks that an argument has an element for each point.
static Tensor *companion(const Figure *figure, Invocation *call, int argument) {
    char name[sizeof "`labels`"];
    snprintf(name, sizeof name, "`%s`", arg_name(call, argument));
    Tensor *vector = check_vector(to_tensor(call->args[argument]), name);
    for (int i = 0; vector && i < figure->series_count; i++)
        if (figure->series[i].count != vector->size)
            return ts_fail_null("%s and `y` must have one length, got %lld and %lld", name, (long long)vector->size,
                                (long long)figure->series[i].count);
    return vector;
}

static bool add_points(Figure *figure, Invocation *call) {
    const Tensor *x = add_all_series(figure, call->args[1]) ? to_numbers(companion(figure, call, 0)) : NULL;
    for (int i = 0; x && i < figure->series_count; i++)
        figure->series[i].x = numbers_of(x);
    return x != NULL;
}

static bool build_line(Figure *figure, Invocation *call) {
    return arg_is_none(call, 1) ? add_all_series(figure, call->args[0]) : add_points(figure, call);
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
    String *const *names = to_labels(values);
    Tensor *moved = ts_tmp(ts_new(ts_strong(TS_F64), TS_SHAPE(2, all.count)));
    if (!inverse || !counts || !names || !moved || !check_series_count(values->size))
        return false;
    double *x = (double *)moved->data, *y = x + all.count;
    figure->series_count = (int)values->size;
    figure->legend = true;
    for (int64_t i = 0, start = 0; i < values->size; start += ((const int64_t *)counts->data)[i++])
        figure->series[i] = (Series){names[i], x + start, y + start, 0};
    for (int64_t i = 0; i < all.count && !ts_interrupt_requested(); i++) {
        Series *series = &figure->series[((const int64_t *)inverse->data)[i]];
        int64_t place = series->x - x + series->count++;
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
    return split_into_groups(figure, companion(figure, call, 2));
}

static Tensor *shared_edges(const Figure *figure, int64_t bins) {
    DataRange x, values;
    figure_extents(figure, &x, &values);
    values = extent_with_width(values);
    Tensor *edges = ts_tmp(ts_new(ts_strong(TS_F64), TS_SHAPE(bins + 1)));
    if (!edges)
        return NULL;
    // Halving keeps the width finite, whatever the values.
    double *edge = (double *)edges->data, half_width = (values.high / 2 - values.low / 2) / (double)bins;
    for (int64_t i = 0; i <= bins; i++)
        edge[i] = i == 0 ? values.low : i == bins ? values.high : 2 * (values.low / 2 + (double)i * half_width);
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
    Tensor *edges = shared_edges(figure, bins);
    figure->kind = FIGURE_HISTOGRAM;
    for (Series *series = figure->series; edges && series < figure->series + figure->series_count; series++) {
        Tensor *values = ts_tmp(ts_from_data(ts_strong(TS_F64), TS_SHAPE(series->count), series->y));
        const Tensor *counts = to_numbers(values ? ts_tmp(ts_histogram(values, edges)) : NULL);
        if (!counts)
            return false;
        *series = (Series){series->name, numbers_of(edges), numbers_of(counts), bins};
    }
    return edges != NULL;
}

static bool build_bars(Figure *figure, Invocation *call) {
    if (!add_all_series(figure, call->args[1]))
        return false;
    if (figure->series[0].count > MAX_BARS)
        return ts_fail("there can be at most %d bars, got %lld", MAX_BARS, (long long)figure->series[0].count);
    figure->labels = to_labels(companion(figure, call, 0));
    return figure->labels != NULL;
}

static double level(double value, double black, double white) {
    return fmin(fmax((value / 2 - black / 2) / (white / 2 - black / 2), 0), 1);
}

// Grey values are stretched over their range. What is transparent shows white, and a NaN among greys red.
static void paint_pixels(Figure *figure, const Tensor *image, int64_t channels, double full) {
    const double *values = numbers_of(image);
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < image->size && !ts_interrupt_requested(); i += channels) {
        low = isfinite(values[i]) ? fmin(low, values[i]) : low;
        high = isfinite(values[i]) ? fmax(high, values[i]) : high;
    }
    figure->grey = channels < CHANNELS;
    figure->black = low <= high ? low : NAN;
    figure->white = low <= high ? high : NAN;
    bool stretched = figure->grey && low < high;
    uint8_t *out = (uint8_t *)figure->pixels->data;
    for (const double *pixel = values; pixel < values + image->size && !ts_interrupt_requested(); pixel += channels) {
        double opacity = channels % 2 == 0 ? level(pixel[channels - 1], 0, full) : 1;
        for (int c = 0; c < CHANNELS; c++) {
            double light = level(pixel[figure->grey ? 0 : c], stretched ? low : 0, stretched ? high : full);
            light = figure->grey && isnan(pixel[0]) ? c == 0 : light;
            *out++ = (uint8_t)lround(UINT8_MAX * (light * opacity + 1 - opacity));
        }
    }
}

static bool build_image(Figure *figure, Invocation *call) {
    Tensor *given = arg_tensor(call, 0);
    const Tensor *image = to_numbers(given);
    if (!image)
        return false;
    int64_t channels = ts_rank(image) == 2 ? 1 : ts_rank(image) == 3 ? ts_dim(image, 2) : 0;
    if (channels < 1 || channels > CHANNELS + 1 || image->size == 0)
        return ts_fail("an image has the shape [height, width] or [height, width, channels], with 1 to 4 channels and "
                       "at least one pixel, got %s",
                       TS_SHOW(&image->shape));
    figure->pixels = ts_tmp(ts_new(ts_strong(TS_U8), TS_SHAPE(ts_dim(image, 0), ts_dim(image, 1), CHANNELS)));
    if (figure->pixels)
        paint_pixels(figure, image, channels, ts_is_integer(given->dtype) ? UINT8_MAX : 1);
    return figure->pixels && ts_keep_going();
}

static bool write_svg(Sink *sink, void *figure) {
    return figure_draw_svg(figure, sink);
}

static bool save(Figure *figure, const char *path) {
    const char *extension = strrchr(path, '.');
    if (extension && !strchr(extension, '/') && strcasecmp(extension, ".svg") != 0)
        return ts_fail("a plot is written as SVG, so `file` should end in .svg, got %s", TS_QUOTE(path, strlen(path)));
    return ts_replace_file(path, write_svg, figure);
}

static bool display(const Figure *figure) {
    Sink text = {0};
    Terminal terminal = terminal_of(STDERR_FILENO);
    bool ok = figure_draw_terminal(figure, &terminal, &text) && world_write(STDERR_FILENO, &text);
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
    int file = call->builtin->info.signature.count - 1, title = file - 1;
    String *heading = NULL;
    const char *path = NULL;
    if ((!arg_is_none(call, title) && !arg_string(call, title, &heading)) ||
        (!arg_is_none(call, file) && !(path = arg_text(call, file))))
        return FAILED;
    Figure figure = {.kind = plot->kind, .title = heading};
    return value_none_if(plot->build(&figure, call) && (path ? save(&figure, path) : display(&figure)));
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

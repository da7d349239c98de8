// The `plot` namespace: has a figure built, and sends it to standard error or to a file.
#include <strings.h>

#include "interpreter/display/console.h"
#include "interpreter/vm/vm.h"
#include "stdlib/plot/build.h"
#include "stdlib/plot/characters.h"
#include "stdlib/plot/drawing.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/replace.h"

typedef struct {
    const Figure *figure;
    const CanvasClass *class;
    int32_t missing_character;
} PlotFile;

static bool write_plot(Sink *sink, void *context) {
    PlotFile *file = context;
    return figure_draw(file->figure, file->class, sink, &file->missing_character);
}

static bool save_as(Vm *vm, const Figure *figure, const CanvasClass *class, const char *path) {
    PlotFile file = {.figure = figure, .class = class};
    if (!ts_replace_file(path, vm_output(vm), write_plot, &file))
        return false;
    if (file.missing_character != 0) {
        ts_error_set(TS_INVALID,
                     "no installed font has U+%04X and the rest of its label" HINT
                     "install one, such as fonts-noto-cjk for Chinese, Japanese and Korean, or write SVG",
                     (unsigned)file.missing_character);
        vm_warn(vm, "some characters are drawn as boxes");
        ts_error_clear();
    }
    return true;
}

// A name with no extension, such as /dev/stdout, gets SVG.
static bool save(Vm *vm, Figure *figure, const char *path) {
    const char *extension = strrchr(path, '.');
    if (!extension || strchr(extension, '/') || strcasecmp(extension, ".svg") == 0)
        return save_as(vm, figure, &svg_canvas, path);
    if (strcasecmp(extension, ".png") == 0)
        return save_as(vm, figure, &png_canvas, path);
    return ts_fail("a plot is written as SVG or PNG, so `file` should end in .svg or .png, got %s",
                   TS_QUOTE(path, strlen(path)));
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

// The position of a parameter, or -1 if this kind of plot has none of that name.
static int position_of(const Invocation *call, const char *name) {
    return signature_find(&call->builtin->info.signature, name);
}

static bool take_title(const Invocation *call, const char *name, const String **title) {
    int position = position_of(call, name);
    String *given = NULL;
    if (!arg_is_none(call, position) && !arg_string(call, position, &given))
        return false;
    *title = given;
    return true;
}

static bool take_scale(const Invocation *call, const char *name, AxisScale *scale) {
    int position = position_of(call, name);
    bool is_log = false;
    if (position >= 0 && !arg_bool(call, position, &is_log))
        return false;
    *scale = is_log ? SCALE_LOG : SCALE_LINEAR;
    return true;
}

static Value builtin_plot(Invocation *call) {
    const PlotKind *plot = call->data;
    Figure figure = {.kind = plot->kind};
    if (!take_title(call, "title", &figure.title) || !take_title(call, "x_label", &figure.x_label) ||
        !take_title(call, "y_label", &figure.y_label))
        return FAILED;
    if (!take_scale(call, "log_x", &figure.x_scale) || !take_scale(call, "log_y", &figure.y_scale))
        return FAILED;
    int file = position_of(call, "file");
    const char *path = NULL;
    if (!arg_is_none(call, file)) {
        path = arg_text(call, file);
        if (!path)
            return FAILED;
    }
    if (!plot->build(&figure, call))
        return FAILED;
    if (path)
        return value_none_if(save(call->vm, &figure, path));
    return value_none_if(display(vm_console(call->vm), &figure));
}

#define PLOT(kind, build) .effect = EFFECT_ACTION, .function = builtin_plot, .data = (&(const PlotKind){kind, build})
#define TITLES "*, title=none, file=none, x_label=none, y_label=none"
#define WHERE_DRAWN " It is drawn on standard error, or with `file` written as SVG or PNG."
#define AXES " An axis may be of datetimes or ISO dates. A log axis leaves out what is not positive, with a warning."

static const LibraryRow rows[] = {
    {.signature = "plot.line(x, y=none, " TITLES ", log_x=false, log_y=false)",
     PLOT(FIGURE_LINE, build_line),
     .doc = "Draws `y` against `x` as a line; `plot.line(y)` draws `y` against its positions. A record of series, or a "
            "matrix's columns, gets a legend. NaN and infinities leave gaps." AXES WHERE_DRAWN,
     .example = "plot.line({train: [3, 2, 1], test: [3, 2.5, 2]}, title=\"loss\", file=\"loss.svg\")",
     .result = "none"},
    {.signature = "plot.scatter(x, y, group=none, " TITLES ", log_x=false, log_y=false)",
     PLOT(FIGURE_SCATTER, build_scatter),
     .doc =
         "Draws a point for each `x` and `y`, leaving out NaN and infinities. `group` gives each point a label, and "
         "each label gets a colour and a place in the legend; so does each series if `y` is a record." AXES WHERE_DRAWN,
     .example = "plot.scatter([1, 2, 3], [2, 1, 4], group=[\"a\", \"b\", \"a\"], file=\"points.svg\")",
     .result = "none"},
    {.signature = "plot.hist(x, bins=30, " TITLES ", log_x=false, log_y=false)",
     PLOT(FIGURE_HISTOGRAM, build_histogram),
     .doc = "Draws how many elements of `x` fall in each of `bins` equal bins, leaving out NaN and infinities. A "
            "record of series shares the bins, and gets a legend. With `log_x` the bins are equal in their "
            "logarithms." AXES WHERE_DRAWN,
     .example = "plot.hist(randn([1000])!, bins=20, file=\"normal.svg\")",
     .result = "none"},
    {.signature = "plot.bar(labels, y, " TITLES ", log_y=false)",
     PLOT(FIGURE_BAR, build_bars),
     .doc = "Draws a bar for each label, which may be text or a number. A record of series gives groups of bars, and a "
            "legend." WHERE_DRAWN,
     .example = "plot.bar([\"cat\", \"dog\"], [3, 5], file=\"pets.svg\")",
     .result = "none"},
    {.signature = "plot.image(x, " TITLES ")",
     PLOT(FIGURE_IMAGE, build_image),
     .doc = "Draws a tensor of shape `[height, width]` or `[height, width, channels]`. Grey values are stretched from "
            "black to white, with NaN in red. Colour and opacity go from 0 to 255 for integers, and from 0 to 1 for "
            "floats." WHERE_DRAWN,
     .example = "plot.image(eye(8), file=\"eye.svg\")",
     .result = "none"},
    {.signature = "plot.heatmap(matrix, labels=none, " TITLES ")",
     PLOT(FIGURE_HEATMAP, build_heatmap),
     .doc = "Draws a matrix as coloured cells with a colour bar, and with their values where those fit. Values of both "
            "signs go from blue through white at 0 to red, and NaN is grey. `labels` is a vector for the rows, the "
            "columns or both, or a pair `(rows, columns)`. A table is labelled by its names, and by its first column "
            "if that is not numeric. Cells too many to see are averaged." WHERE_DRAWN,
     .example = "plot.heatmap([[1, -0.4], [-0.4, 1]], labels=[\"age\", \"speed\"], file=\"corr.svg\")",
     .result = "none"},
};
const LibraryTopic plot_topic = LIBRARY_TOPIC("Plots", rows);

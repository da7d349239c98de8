// `progress`: a bar with the rate and the time left.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "interpreter/display/console.h"
#include "interpreter/display/terminal.h"
#include "stdlib/datasets/dataset.h"
#include "tensor/core/system/machine.h"

static const double REDRAW_SECONDS = 0.1;
enum { MAX_BAR_COLUMNS = 30, MIN_BAR_COLUMNS = 5, MAX_LABEL_COLUMNS = 40 };

// Passes inside one another share the status line, and the innermost has it.
typedef struct ProgressMeter {
    Pass pass;
    Vm *vm;                      // NULL unless the meter is showing
    struct ProgressMeter *outer; // the meters that are showing form a list, from the innermost
    double started, drawn;
} ProgressMeter;

typedef struct {
    char text[48];
} ShortText;

static ShortText brief_time(double seconds) {
    ShortText brief;
    long long whole = llround(fmin(seconds, 1e15));
    if (whole < 3600)
        snprintf(brief.text, sizeof brief.text, "%lld:%02lld", whole / 60, whole % 60);
    else
        snprintf(brief.text, sizeof brief.text, "%lld:%02lld:%02lld", whole / 3600, whole / 60 % 60, whole % 60);
    return brief;
}

static ShortText brief_rate(double rate) {
    ShortText brief = {"?/s"};
    if (rate >= 999500)
        snprintf(brief.text, sizeof brief.text, "%.3gM/s", rate / 1e6);
    else if (rate >= 999.5)
        snprintf(brief.text, sizeof brief.text, "%.3gk/s", rate / 1e3);
    else if (rate >= 1)
        snprintf(brief.text, sizeof brief.text, "%.3g/s", rate);
    else if (rate > 0)
        snprintf(brief.text, sizeof brief.text, "%.1f s each", 1 / rate);
    return brief;
}

// As "1200/5000  310/s  0:12 left", or with the time taken if there is none left to tell.
static void write_figures(Sink *out, const ProgressMeter *meter, int64_t done, bool last) {
    int64_t length = meter->pass.dataset->length;
    double elapsed = meter->drawn - meter->started;
    double rate = elapsed > 0 ? (double)done / elapsed : 0;
    ts_sink_int(out, done);
    if (length >= 0)
        ts_sink_printf(out, "/%" PRId64, length);
    ts_sink_printf(out, "  %s  ", brief_rate(rate).text);
    if (length >= 0 && rate > 0 && !last)
        ts_sink_printf(out, "%s left", brief_time((double)(length - done) / rate).text);
    else
        ts_sink_text(out, brief_time(elapsed).text);
}

static void write_bar(Sink *out, const Terminal *terminal, double fraction, int columns) {
    int filled = (int)(fraction * columns);
    terminal_ink(terminal, out, INK_NUMBER);
    terminal_repeat(out, "━", filled);
    terminal_ink(terminal, out, INK_PLAIN);
    terminal_ink(terminal, out, INK_DIM);
    terminal_repeat(out, "─", columns - filled);
    terminal_ink(terminal, out, INK_PLAIN);
    ts_sink_text(out, "  ");
}

// On a narrow terminal the bar gives way first, then the label, and last the figures.
static void draw(ProgressMeter *meter, bool last) {
    Console *console = vm_console(meter->vm);
    Terminal terminal = outlet_terminal(&console->messages);
    int64_t done = meter->pass.given;
    int64_t length = meter->pass.dataset->length;
    const String *label = *(String **)pass_argument(&meter->pass, 1).as.tensor->data;
    Sink line = {0};
    Sink figures = {0};
    meter->drawn = ts_now();
    if (ts_interrupt_requested())
        ts_sink_byte(&line, '\r'); // The terminal has echoed `^C`.
    write_figures(&figures, meter, done, last);
    int shown = (int)ts_min((int64_t)figures.length, terminal.columns - 1);
    int room = terminal.columns - 1 - shown;
    if (ts_string_length(label) > 0 && room > 2) {
        int width = (int)ts_min(room - 2, MAX_LABEL_COLUMNS);
        room -= terminal_write_visible(&line, label->bytes, label->length, 0, width) + 2;
        ts_sink_text(&line, "  ");
    }
    if (length > 0 && room - 2 >= MIN_BAR_COLUMNS)
        write_bar(&line, &terminal, (double)done / (double)length, (int)ts_min(room - 2, MAX_BAR_COLUMNS));
    ts_sink_write(&line, figures.data, (size_t)shown);
    console_show_status(console, &line, last);
    ts_sink_free(&line);
    ts_sink_free(&figures);
}

static bool progress_open(Vm *vm, Pass *pass) {
    if (!outlet_is_terminal(&vm_console(vm)->messages))
        return true;
    LibraryState *session = vm_library_state(vm);
    ProgressMeter *meter = (ProgressMeter *)pass;
    meter->vm = vm;
    meter->started = ts_now();
    meter->outer = session->innermost_meter;
    if (meter->outer)
        meter->drawn = meter->outer->drawn;
    session->innermost_meter = meter;
    return true;
}

static Value progress_next(Vm *vm, Pass *pass) {
    ProgressMeter *meter = (ProgressMeter *)pass;
    if (meter == vm_library_state(vm)->innermost_meter && ts_now() - meter->drawn >= REDRAW_SECONDS)
        draw(meter, false);
    return pass_pull(vm, pass);
}

// The outermost bar stays on the screen, as a record of how far the pass came.
static void progress_close(Pass *pass) {
    ProgressMeter *meter = (ProgressMeter *)pass;
    if (!meter->vm)
        return;
    LibraryState *session = vm_library_state(meter->vm);
    ProgressMeter **link = &session->innermost_meter;
    while (*link != meter)
        link = &(*link)->outer;
    *link = meter->outer;
    if (session->innermost_meter)
        session->innermost_meter->drawn = meter->drawn;
    else
        draw(meter, true);
}

static const DatasetClass progress_class = {
    DATASET_CLASS("progress"), .role = ROLE_SELECTS,  .pass_bytes = sizeof(ProgressMeter),
    .open = progress_open,     .next = progress_next, .close = progress_close};

static Value builtin_progress(Invocation *call) {
    String *label;
    if (!arg_string(call, 1, &label))
        return FAILED;
    Value input = dataset_from(call->args[0]);
    if (value_failed(input))
        return FAILED;
    Dataset *stage = dataset_new(&progress_class, sizeof *stage, (Value[]){input, call->args[1]}, 2);
    value_release(input);
    return dataset_with_input_length(stage);
}

static const LibraryRow rows[] = {
    {.signature = "progress(xs, label=\"\")",
     .function = builtin_progress,
     .doc = "A dataset of the items of a tuple, tensor or dataset, which shows on standard error how far a pass has "
            "come: the count and the rate, and where the length is known a bar and the time left. It shows nothing "
            "unless standard error is a terminal.",
     .example = "total = 0\nfor x in progress(range(5), \"adding\") { total = total + x }\ntotal",
     .result = "10"},
};

const LibraryTopic dataset_progress_topic = LIBRARY_TOPIC(DATASETS_TITLE, rows);

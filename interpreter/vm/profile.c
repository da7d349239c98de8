// Time and memory for each line of source. The clock is read whenever the running line changes, so a line is charged
// for the library functions that it calls, but not for the script's own. Deferred work goes to the line that needs its
// value.
#include "interpreter/vm/profile.h"

#include <inttypes.h>
#include <string.h>

#include "interpreter/values/describe.h"
#include "interpreter/vm/backtrace.h"
#include "interpreter/vm/session.h"
#include "interpreter/vm/state.h"
#include "interpreter/vm/vm.h"
#include "lang/diagnostic.h"
#include "tensor/core/system/machine.h"
#include "tensor/graph/profile.h"

enum { MAX_LINES_SHOWN = 25, MAX_EXCERPT_BYTES = 60 };

typedef struct LineCost {
    const Source *source;
    uint32_t offset, number;
    uint32_t unit; // its position among the session's
    double seconds;
    uint64_t bytes;
} LineCost;

static LineCost *line_at(const Unit *unit, uint32_t offset) {
    size_t low = 0;
    size_t high = unit->line_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (unit->lines[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return &unit->lines[low];
}

static bool add_lines(Unit *unit, size_t position) {
    const Source *source = &unit->source;
    size_t count = 1;
    for (size_t i = 0; i < source->length; i++)
        count += source->text[i] == '\n';
    unit->lines = ts_alloc_array(count, sizeof *unit->lines);
    if (!unit->lines)
        return false;
    for (uint32_t offset = 0; offset <= source->length; offset++) {
        if (offset == 0 || source->text[offset - 1] == '\n') {
            unit->lines[unit->line_count] =
                (LineCost){source, offset, .number = (uint32_t)unit->line_count + 1, .unit = (uint32_t)position};
            unit->line_count++;
        }
    }
    return true;
}

// Finds each instruction's line in advance, so that a step costs only a comparison.
static bool map_instructions(Routine *routine) {
    const Prototype *prototype = routine->prototype;
    routine->costs = ts_alloc_array((size_t)prototype->length, sizeof *routine->costs);
    if (!routine->costs)
        return false;
    for (int i = 0; i < prototype->length; i++)
        routine->costs[i] = line_at(routine->unit, prototype->spans[i].offset);
    return true;
}

bool profile_add_unit(Unit *unit, size_t position) {
    if (!add_lines(unit, position))
        return false;
    for (int p = 0; p < unit->program->prototype_count; p++)
        if (!map_instructions(&unit->routines[p]))
            return false;
    return true;
}

static void switch_line(LineProfile *profile, LineCost *line) {
    double now = ts_now();
    uint64_t bytes = ts_allocations().bytes;
    if (profile->line) {
        profile->line->seconds += now - profile->time;
        profile->line->bytes += bytes - profile->bytes;
    }
    profile->line = line;
    profile->time = now;
    profile->bytes = bytes;
    ts_current_place = line ? (ProfilePlace)line->unit << 32 | line->number : 0;
}

// A place is numbers and not an address, since a graph may outlive the unit that it came from.
static void enter_place(void *context, ProfilePlace place) {
    Vm *vm = context;
    size_t unit = place >> 32;
    uint32_t number = (uint32_t)place;
    if (unit < vm->unit_count && number <= vm->units[unit]->line_count)
        switch_line(vm->profile, &vm->units[unit]->lines[number - 1]);
}

void profile_step(Vm *vm) {
    const Routine *routine = vm->frame->routine;
    // The library's own scripts have no counters, so their time goes to the line that called them.
    if (!routine || !routine->costs)
        return;
    LineCost *line = routine->costs[vm->frame->ip - routine->code];
    if (line != vm->profile->line)
        switch_line(vm->profile, line);
}

bool session_profile_start(Vm *vm) {
    if (!vm->profile)
        vm->profile = ts_alloc_zeroed(1, sizeof *vm->profile);
    if (!vm->profile)
        return false;
    vm->profile->started = ts_now();
    vm->profile->operations.enter = enter_place;
    vm->profile->operations.context = vm;
    ts_profile_switch(&vm->profile->operations);
    return true;
}

void vm_profile_note(Vm *vm, const char *what) {
    LineProfile *profile = vm->profile;
    if (!profile || profile->note_count == PROFILE_MAX_NOTES)
        return;
    const char *message = ts_error_message();
    char *note = profile->notes[profile->note_count];
    snprintf(note, sizeof *profile->notes, "%s at %s: %.*s", what, vm_place(vm).text, (int)strcspn(message, "\n"),
             message);
    for (int i = 0; i < profile->note_count; i++)
        if (!strcmp(profile->notes[i], note))
            return;
    profile->note_count++;
}

int vm_profile_note_count(const Vm *vm) {
    return vm->profile ? vm->profile->note_count : 0;
}

void vm_profile_withdraw_notes(Vm *vm, int count) {
    if (vm->profile)
        vm->profile->note_count = count;
}

// Inserts a line into a list of the slowest, which has one spare place for the line that drops out.
static void rank_line(const LineCost *line, const LineCost **slowest, int *count) {
    int i = *count;
    if (*count < MAX_LINES_SHOWN)
        ++*count;
    for (; i > 0 && slowest[i - 1]->seconds < line->seconds; i--)
        slowest[i] = slowest[i - 1];
    slowest[i] = line;
}

static double megabytes(uint64_t bytes) {
    return (double)bytes / (1 << 20);
}

static void print_cost(double seconds, uint64_t bytes, double total, FILE *out) {
    fprintf(out, "%10.3f %5.1f%% %12.3f  ", seconds * 1e3, 100 * seconds / total, megabytes(bytes));
}

static void print_heading(const char *subject, FILE *out) {
    fprintf(out, "\n%10s %6s %12s  %s\n", "time (ms)", "share", "allocated MB", subject);
}

static void print_operations(OpProfile *operations, double total, FILE *out) {
    ts_profile_sort(operations);
    if (operations->count > 0)
        print_heading("operation", out);
    for (size_t i = 0; i < operations->count && i < MAX_LINES_SHOWN; i++) {
        const OpCost *cost = &operations->costs[i];
        print_cost(cost->seconds, cost->bytes, total, out);
        fprintf(out, "%s%s, %" PRIu64 " call%s\n", ts_op_label(cost->op), cost->fused ? " (fused)" : "", cost->calls,
                plural((int64_t)cost->calls));
    }
}

// How much of a line is shown. The cut is not inside a UTF-8 character.
static size_t excerpt_length(const char *text, size_t length) {
    if (length <= MAX_EXCERPT_BYTES)
        return length;
    size_t shown = MAX_EXCERPT_BYTES;
    while (shown > 0 && source_is_continuation(text[shown]))
        shown--;
    return shown;
}

static void print_line(const LineCost *line, double total, FILE *out) {
    const Source *source = line->source;
    SourceSpan span = source_line(source, line->offset);
    size_t indent = strspn(source->text + span.offset, " \t");
    const char *text = source->text + span.offset + indent;
    size_t length = span.length - indent;
    size_t shown = excerpt_length(text, length);
    print_cost(line->seconds, line->bytes, total, out);
    diagnostic_print_text(source->name, strlen(source->name), out);
    fprintf(out, ":%-4u ", (unsigned)line->number);
    diagnostic_print_text(text, shown, out);
    if (shown < length)
        fputs("...", out);
    fputc('\n', out);
}

void session_profile_report(Vm *vm) {
    if (!vm->profile)
        return;
    switch_line(vm->profile, NULL);
    const LineCost *slowest[MAX_LINES_SHOWN + 1];
    int count = 0;
    for (size_t u = 0; u < vm->unit_count; u++)
        for (size_t i = 0; i < vm->units[u]->line_count; i++)
            if (vm->units[u]->lines[i].seconds > 0)
                rank_line(&vm->units[u]->lines[i], slowest, &count);

    FILE *out = vm_console(vm)->message_stream;
    double total = vm->profile->time - vm->profile->started;
    fprintf(out, "profile: %.3f ms in all, peak memory %.3f MB\n", total * 1e3, megabytes(ts_memory_peak()));
    print_heading("line", out);
    for (int i = 0; i < count; i++)
        print_line(slowest[i], total, out);
    print_operations(&vm->profile->operations, total, out);
    for (int i = 0; i < vm->profile->note_count; i++) {
        fputs("note: ", out);
        diagnostic_print_text(vm->profile->notes[i], strlen(vm->profile->notes[i]), out);
        fputc('\n', out);
    }
}

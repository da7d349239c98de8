// Noting and writing the call stack at an error.
#include "interpreter/vm/backtrace.h"

#include <string.h>

#include "interpreter/vm/frames.h"
#include "interpreter/vm/state.h"
#include "interpreter/vm/unit.h"
#include "interpreter/vm/vm.h"
#include "lang/diagnostic.h"

// Adds the next frame outwards. Once the entries are full, the outermost ones slide along, and what drops out is
// counted.
static void backtrace_add(Backtrace *backtrace, const CallFrame *frame) {
    BacktraceEntry *entries = backtrace->entries;
    if (backtrace->count > 0 && entries[backtrace->count - 1].ip == frame->ip) {
        entries[backtrace->count - 1].times++;
        return;
    }
    if (backtrace->count == BACKTRACE_INNERMOST + BACKTRACE_OUTERMOST) {
        backtrace->skipped += entries[BACKTRACE_INNERMOST].times;
        memmove(&entries[BACKTRACE_INNERMOST], &entries[BACKTRACE_INNERMOST + 1],
                (BACKTRACE_OUTERMOST - 1) * sizeof *entries);
        backtrace->count--;
    }
    entries[backtrace->count++] = (BacktraceEntry){frame->routine, frame->ip, 1};
}

void backtrace_record(Vm *vm) {
    // An error inside the library's own scripts gets its place only once it has come out to the user's code.
    const CallFrame *frame = vm->frame;
    while (!frame_is_visible(frame) && !frame->from_c)
        frame--;
    if (vm_error_has_place(vm) || !frame_is_visible(frame))
        return;
    vm->backtrace.skipped = 0;
    for (; frame > vm->frames; frame--)
        if (frame_is_visible(frame))
            backtrace_add(&vm->backtrace, frame);
}

BacktraceEntry backtrace_running(const Vm *vm) {
    const CallFrame *frame = vm->frame;
    while (frame > vm->frames && !frame_is_visible(frame))
        frame--;
    return (BacktraceEntry){frame->routine, frame->ip, 1};
}

BacktraceEntry backtrace_innermost(const Vm *vm) {
    return vm_error_has_place(vm) ? vm->backtrace.entries[0] : backtrace_running(vm);
}

bool vm_is_in_library(const Vm *vm) {
    return vm->frame->routine && !frame_is_visible(vm->frame);
}

VmPlace vm_place(const Vm *vm) {
    VmPlace place = {""};
    BacktraceEntry entry = backtrace_innermost(vm);
    if (entry.routine) {
        const Source *source = routine_source(entry.routine);
        unsigned line = source_locate(source, routine_span(entry.routine, entry.ip).offset).line;
        snprintf(place.text, sizeof place.text, "%.200s:%u", source->name, line);
    }
    return place;
}

static void print_entry(const BacktraceEntry *entry, FILE *out) {
    static const char *const unnamed[] = {[PROTOTYPE_PROGRAM] = "the top level",
                                          [PROTOTYPE_MODULE] = "the module's top level",
                                          [PROTOTYPE_FUNCTION] = "an unnamed function",
                                          [PROTOTYPE_BLOCK] = "a `do` block"};
    const Prototype *prototype = entry->routine->prototype;
    fprintf(out, "  in %s, at ", prototype->name ? prototype->name : unnamed[prototype->kind]);
    diagnostic_print_place(routine_source(entry->routine), routine_span(entry->routine, entry->ip).offset, out);
    if (entry->times > 1)
        fprintf(out, " (%zu times)", entry->times);
    fputc('\n', out);
}

void backtrace_print(const Backtrace *backtrace, FILE *out) {
    if (backtrace->count == 0 ||
        (backtrace->count == 1 && backtrace->entries->routine->prototype->kind == PROTOTYPE_PROGRAM))
        return;
    fputs("call stack, innermost first:\n", out);
    for (int i = 0; i < backtrace->count; i++) {
        if (i == BACKTRACE_INNERMOST && backtrace->skipped)
            fprintf(out, "  ... %zu more\n", backtrace->skipped);
        print_entry(&backtrace->entries[i], out);
    }
}

// Noting and writing the call stack at an error.
#include "interpreter/vm/backtrace.h"

#include <string.h>

#include "interpreter/vm/frames.h"
#include "interpreter/vm/state.h"
#include "interpreter/vm/unit.h"
#include "interpreter/vm/vm.h"
#include "lang/diagnostic.h"

static void trace_add(Trace *trace, const Frame *frame) {
    TraceEntry *entries = trace->entries;
    if (trace->count > 0 && entries[trace->count - 1].ip == frame->ip) {
        entries[trace->count - 1].times++;
        return;
    }
    if (trace->count == TRACE_INNERMOST + TRACE_OUTERMOST) {
        trace->skipped += entries[TRACE_INNERMOST].times;
        memmove(&entries[TRACE_INNERMOST], &entries[TRACE_INNERMOST + 1], (TRACE_OUTERMOST - 1) * sizeof *entries);
        trace->count--;
    }
    entries[trace->count++] = (TraceEntry){frame->routine, frame->ip, 1};
}

void trace_record(Vm *vm) {
    // An error inside the library's own scripts gets its place only once it has come out to the user's code.
    const Frame *frame = vm->frame;
    while (!frame_is_visible(frame) && !frame->from_c)
        frame--;
    if (vm_error_has_place(vm) || !frame_is_visible(frame))
        return;
    vm->trace.skipped = 0;
    for (; frame > vm->frames; frame--)
        if (frame_is_visible(frame))
            trace_add(&vm->trace, frame);
}

static VmPlace place_of(const Routine *routine, const Instruction *ip) {
    VmPlace place = {""};
    if (routine) {
        const Source *source = routine_source(routine);
        snprintf(place.text, sizeof place.text, "%.200s:%u", source->name,
                 (unsigned)source_locate(source, routine_span(routine, ip).offset).line);
    }
    return place;
}

static VmPlace running_place(const Vm *vm) {
    const Frame *frame = vm->frame;
    while (frame > vm->frames && !frame_is_visible(frame))
        frame--;
    return place_of(frame->routine, frame->ip);
}

VmPlace trace_place(const Vm *vm) {
    return vm_error_has_place(vm) ? place_of(vm->trace.entries->routine, vm->trace.entries->ip) : running_place(vm);
}

static void print_entry(const TraceEntry *entry, FILE *out) {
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

void trace_print(const Trace *trace, FILE *out) {
    if (trace->count == 0 || (trace->count == 1 && trace->entries->routine->prototype->kind == PROTOTYPE_PROGRAM))
        return;
    fputs("call stack, innermost first:\n", out);
    for (int i = 0; i < trace->count; i++) {
        if (i == TRACE_INNERMOST && trace->skipped)
            fprintf(out, "  ... %zu more\n", trace->skipped);
        print_entry(&trace->entries[i], out);
    }
}

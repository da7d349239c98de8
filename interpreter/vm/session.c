// Making a VM and running programs in it.
#include "interpreter/vm/session.h"

#include <assert.h>
#include <string.h>
#include <sys/resource.h>

#include "interpreter/display/console.h"
#include "interpreter/library/table.h"
#include "interpreter/values/record.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/scalar.h"
#include "interpreter/vm/backtrace.h"
#include "interpreter/vm/frames.h"
#include "interpreter/vm/loader.h"
#include "interpreter/vm/state.h"
#include "interpreter/vm/unit.h"
#include "lang/diagnostic.h"
#include "tensor/core/compiling.h"

enum { FIRST_FRAMES = 64, FIRST_STACK = 256, USUAL_C_STACK = 8 << 20 };

// Half of the C stack is left for the innermost builtin, whose kernels and walks of trees also need some.
static size_t c_stack_budget(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur < USUAL_C_STACK)
        return limit.rlim_cur / 2;
    return USUAL_C_STACK / 2;
}

// The first frame stands for the host, and has no routine.
static bool open_stack(Vm *vm) {
    vm->frames = ts_alloc_array(FIRST_FRAMES, sizeof *vm->frames);
    if (!vm->frames)
        return false;
    vm->stack = ts_alloc_zeroed(FIRST_STACK, sizeof *vm->stack);
    if (!vm->stack)
        return false;
    vm->frames_end = vm->frames + FIRST_FRAMES;
    vm->stack_end = vm->stack + FIRST_STACK;
    vm->frame = vm->frames;
    *vm->frame = (CallFrame){.base = vm->stack};
    vm->c_stack_budget = c_stack_budget();
    return true;
}

static bool open_globals(Vm *vm) {
    vm->no_globals = record_new();
    vm->globals = value_retain(vm->no_globals);
    return !value_failed(vm->globals);
}

Vm *session_new(const LibraryTopic *const *topics, const SessionHost *host) {
    assert(host->console);
    Vm *vm = ts_alloc_zeroed(1, sizeof *vm);
    if (!vm)
        return NULL;
    vm->library_state.host = host;
    scalar_spares_open();
    precision_reset(vm);
    if (!open_stack(vm) || !open_globals(vm) || !library_open(vm, topics)) {
        session_free(vm);
        return NULL;
    }
    return vm;
}

void session_reset(Vm *vm) {
    assert(vm->frame == vm->frames); // A running frame would lose its code.
    value_replace(&vm->globals, value_retain(vm->no_globals));
    ref_clear_all(vm);
    unit_clear_caches(vm);
    unit_unload_from(vm, 0, false);
    precision_reset(vm);
    vm_clear_error(vm);
    if (vm->profile)
        vm->profile->line = NULL;
}

void session_free(Vm *vm) {
    if (!vm)
        return;
    value_release(vm->globals);
    value_release(vm->no_globals);
    ref_clear_all(vm);
    unit_clear_caches(vm);
    library_close(&vm->library);
    unit_unload_from(vm, 0, true);
    scalar_spares_close();
    ts_free(vm->units);
    if (vm->profile && ts_current_profile == &vm->profile->operations)
        ts_profile_switch(NULL);
    ts_free(vm->profile);
    ts_native_listing = NULL;
    precision_free(&vm->precision);
    ts_free(vm->stack);
    ts_free(vm->frames);
    ts_free(vm);
}

const LibraryTopic *const *session_topics(const Vm *vm) {
    return vm->library.topics;
}

bool session_bind(Vm *vm, const char *name, Value value) {
    return record_set(&vm->globals, name, value);
}

Record *session_globals(Vm *vm) {
    return vm->globals.as.record;
}

SessionOutcome session_run(Vm *vm, const SessionInput *input, Value *result) {
    *result = NONE;
    vm_clear_error(vm);
    unit_unload_spent(vm);
    vm->interactive = input->interactive;
    vm->quiet = input->quiet;
    vm->dump_plans = input->dump_plans;
    ts_native_listing = vm_plan_listing(vm);
    vm->last_warning = NULL;
    vm->prints_made = vm->prints_shown;
    ts_profile_switch(vm->profile ? &vm->profile->operations : NULL);
    precision_begin_run(&vm->precision);
    bool rejected;
    Unit *unit = loader_compile(vm, input, &rejected);
    if (!unit)
        return rejected ? SESSION_REJECTED : SESSION_FAILED;
    unit->is_entry = true;
    if (input->check_only)
        return SESSION_DONE;
    vm->precision.default_f64 = unit->default_f64;
    vm->returns_action = input->keep_action ? unit->routines : NULL;
    Value value = unit_run(vm, unit);
    vm->returns_action = NULL;
    // However the program ended, it has left nothing behind.
    assert(vm->frame == vm->frames && vm->native_depth == 0 && vm->catchers == 0 && ts_tmp_is_idle());
    assert(registers_are_clear(vm->stack, (size_t)(vm->stack_end - vm->stack)));
    if (value_failed(value))
        return SESSION_FAILED;
    *result = value;
    return SESSION_DONE;
}

bool session_exited(const Vm *vm, int *status) {
    if (vm->exiting)
        *status = vm->exit_status;
    return vm->exiting;
}

bool session_misused(const Vm *vm) {
    return vm->misused;
}

// The current error's message, cut into its cause and its hint. The diagnostic borrows both from `text`.
static Diagnostic current_error(char text[TS_MESSAGE_MAX]) {
    snprintf(text, TS_MESSAGE_MAX, "%s", ts_error_message());
    Diagnostic diagnostic = {.severity = SEVERITY_ERROR, .cause = text};
    char *hint = strstr(text, HINT);
    if (hint) {
        *hint = '\0';
        diagnostic.hint = hint + strlen(HINT);
    }
    return diagnostic;
}

void session_report_plain(Console *console) {
    char text[TS_MESSAGE_MAX];
    Diagnostic diagnostic = current_error(text);
    console_report(console, &diagnostic);
}

void session_report(Vm *vm) {
    char text[TS_MESSAGE_MAX];
    Diagnostic diagnostic = current_error(text);
    if (vm_error_has_place(vm)) {
        const BacktraceEntry *place = vm->backtrace.entries;
        diagnostic.source = routine_source(place->routine);
        diagnostic.span = routine_span(place->routine, place->ip);
    }
    console_report(vm_console(vm), &diagnostic);
    backtrace_print(&vm->backtrace, vm_console(vm)->message_stream);
    vm_clear_error(vm);
}

void vm_warn(Vm *vm, const char *what) {
    BacktraceEntry place = backtrace_innermost(vm);
    if (vm->quiet || (place.ip && place.ip == vm->last_warning))
        return;
    vm->last_warning = place.ip;
    char text[TS_MESSAGE_MAX];
    char cause[2 * TS_MESSAGE_MAX];
    Diagnostic diagnostic = current_error(text);
    snprintf(cause, sizeof cause, "%s: %s", what, diagnostic.cause);
    diagnostic.cause = cause;
    diagnostic.severity = SEVERITY_WARNING;
    if (place.routine) {
        diagnostic.source = routine_source(place.routine);
        diagnostic.span = routine_span(place.routine, place.ip);
    }
    console_hide_status(vm_console(vm));
    console_report(vm_console(vm), &diagnostic);
}

Documentation session_export_documentation(const Vm *vm, Value module, size_t position) {
    assert(module.kind == VALUE_MODULE && position < module.as.record->count);
    for (size_t i = 0; i < vm->unit_count; i++) {
        const Unit *unit = vm->units[i];
        if (!value_is_identical(unit->module, module))
            continue;
        Documentation own = documentation_at(&unit->source, unit->program->exports_at[position]);
        if (own.lines.length > 0)
            return own;
    }
    // It may be another name for a function that has some, as in `area = shapes.area`.
    return session_function_documentation(module.as.record->values[position]);
}

Documentation session_function_documentation(Value function) {
    if (function.kind != VALUE_CLOSURE)
        return (Documentation){0};
    const Routine *routine = closure_routine(function);
    if (!routine->prototype->name || routine->unit->script)
        return (Documentation){0};
    return documentation_at(routine_source(routine), routine->prototype->defined_at);
}

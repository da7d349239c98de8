#include "interpreter/trace/setback.h"
#include "interpreter/vm/state.h"

bool setback_is_decline(void) {
    Status status = ts_error_status();
    return status == TS_DECLINED || status == TS_NO_VALUE || status == TS_NO_MEMORY;
}

Setback setback_judge(const Trace *trace) {
    if (setback_is_decline())
        return SETBACK_DECLINED;
    if (ts_error_status() != TS_INVALID || (trace && ts_trace_error_is_exact(trace)))
        return SETBACK_ERROR;
    if (!ts_in_trace())
        return SETBACK_UNLOCATED;
    ts_trace_note_inexact_error();
    return SETBACK_ERROR;
}

void setback_save(Vm *vm, SavedError *saved) {
    snprintf(saved->text, sizeof saved->text, "%s", ts_error_message());
    saved->backtrace = vm->backtrace;
    vm_clear_error(vm);
}

void setback_restore(Vm *vm, const SavedError *saved) {
    vm->backtrace = saved->backtrace;
    ts_error_set(TS_DECLINED, "%s", saved->text);
}

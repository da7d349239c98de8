#include "tensor/graph/trace.h"

static _Thread_local Trace *innermost;

void ts_trace_need(Tensor *symbolic) {
    assert(symbolic->symbolic);
    if (innermost && !innermost->needed)
        innermost->needed = ts_retain(symbolic);
}

bool ts_fail_no_value(Tensor *symbolic) {
    // The placeholders of a trace are not the user's, and have no names.
    if (innermost) {
        ts_trace_need(symbolic);
        return ts_fail_as(TS_NO_VALUE, "this needs the value of a traced %s%s", ts_dtype_name(symbolic->dtype),
                          TS_SHOW(&symbolic->shape));
    }
    const Tensor *placeholder = ts_some_placeholder(symbolic);
    const String *name = ts_placeholder_info(placeholder)->name;
    return ts_fail_as(TS_NO_VALUE, "this needs the value of the placeholder %s%s%s%s, which has not been fed",
                      ts_string_bytes(name), name ? ": " : "", ts_dtype_name(placeholder->dtype),
                      TS_SHOW(&placeholder->shape));
}

bool ts_trace_decide(Tensor *condition, bool *truth) {
    if (innermost && innermost->decides)
        return innermost->decides(innermost->context, condition, truth);
    return ts_fail_no_value(condition);
}

bool ts_trace_need_length(const Tensor *x) {
    if (!x->symbolic || ts_rank(x) == 0)
        return true;
    for (const Trace *trace = innermost; trace; trace = trace->outer)
        if (trace->made_up_length > 0 && trace->made_up_length == ts_dim(x, 0))
            return ts_decline("this needs the length of a traced column");
    return true;
}

void ts_trace_note_inexact_error(void) {
    if (innermost)
        innermost->inexact_error = true;
}

// A call that can fail comes before the error, so in a plain run it might fail first.
bool ts_trace_error_is_exact(const Trace *trace) {
    return !trace->inexact_error && !trace->needed && trace->fallible_count == 0;
}

void ts_trace_begin(Trace *trace) {
    *trace = (Trace){.start_serial = ts_last_serial()};
    ts_trace_resume(trace);
}

void ts_trace_resume(Trace *trace) {
    trace->outer = innermost;
    innermost = trace;
}

void ts_trace_end(Trace *trace) {
    assert(innermost == trace);
    innermost = trace->outer;
}

void ts_trace_free(Trace *trace) {
    ts_release_all(trace->fallible, trace->fallible_count);
    ts_free(trace->fallible);
    ts_release(trace->needed);
}

bool ts_in_trace(void) {
    return innermost;
}

bool ts_trace_is_innermost(const Trace *trace) {
    return innermost == trace;
}

bool ts_trace_add(Tensor *symbolic) {
    Trace *trace = innermost;
    if (!trace)
        return true;
    trace->nodes++;
    if (trace->nodes > TRACE_MAX_NODES)
        return ts_decline("the function takes more than %d operations", TRACE_MAX_NODES);
    if (!ts_can_fail(ts_call(symbolic)->op))
        return true;
    if (!ts_reserve(&trace->fallible, &trace->fallible_capacity, trace->fallible_count + 1, sizeof(Tensor *)))
        return false;
    trace->fallible[trace->fallible_count++] = ts_retain(symbolic);
    return true;
}

bool ts_trace_record(const Call *call, Tensor *symbolic) {
    for (const Trace *trace = innermost; trace; trace = trace->outer)
        if (trace->admits && !trace->admits(trace->context, call, symbolic))
            return false;
    return ts_node_attach(symbolic, call, 0) && ts_trace_add(symbolic);
}

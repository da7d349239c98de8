#include "tensor/graph/trace.h"

static _Thread_local Trace *innermost;

bool ts_fail_no_value(Tensor *symbolic) {
    if (innermost && !innermost->needed)
        innermost->needed = ts_retain(symbolic);
    // The placeholders of a trace are not the user's, and its failure is only ever the reason for running plainly.
    if (innermost)
        return ts_fail_as(TS_NO_VALUE, "this needs the value of a traced %s%s", ts_dtype_name(symbolic->dtype),
                          TS_SHOW(&symbolic->shape));
    const Tensor *placeholder = ts_some_placeholder(symbolic);
    const String *name = ts_placeholder_info(placeholder)->name;
    return ts_fail_as(TS_NO_VALUE, "this needs the value of the placeholder %s%s%s%s, which has not been fed",
                      ts_string_bytes(name), name ? ": " : "", ts_dtype_name(placeholder->dtype),
                      TS_SHOW(&placeholder->shape));
}

void ts_trace_begin(Trace *trace) {
    *trace = (Trace){.outer = innermost};
    innermost = trace;
}

void ts_trace_end(Trace *trace) {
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

bool ts_trace_add(Tensor *symbolic) {
    Trace *trace = innermost;
    if (trace && ++trace->nodes > TRACE_MAX_NODES)
        return ts_fail_as(TS_NO_VALUE, "the function takes more than %d operations", TRACE_MAX_NODES);
    if (!trace || !ts_can_fail(ts_call(symbolic)->op))
        return true;
    if (!ts_reserve(&trace->fallible, &trace->fallible_capacity, trace->fallible_count + 1, sizeof(Tensor *)))
        return false;
    trace->fallible[trace->fallible_count++] = ts_retain(symbolic);
    return true;
}

bool ts_trace_record(const Call *call, Tensor *symbolic) {
    return ts_node_attach(symbolic, call, 0) && ts_trace_add(symbolic);
}

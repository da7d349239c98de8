// Traces: calls of a function on placeholders, which turn it into a graph.
#ifndef TENSOR_GRAPH_TRACE_H
#define TENSOR_GRAPH_TRACE_H

#include "tensor/graph/placeholder.h"

// It collects the symbolic calls that can fail, so that none is lost for being unused, and notes whose value was asked
// for. Traces nest.
typedef struct Trace {
    Tensor **fallible;
    size_t fallible_count, fallible_capacity;
    size_t nodes;
    uint64_t start_serial; // its own nodes have greater serial numbers
    Tensor *needed;
    bool inexact_error; // see ts_trace_note_inexact_error
    // Optional: it sees each symbolic call, also of inner traces, and may fail to stop the tracing there.
    bool (*admits)(void *context, const Call *call, const Tensor *result);
    // Optional: it answers for a symbolic condition, which otherwise has no value.
    bool (*decides)(void *context, Tensor *condition, bool *truth);
    void *context;
    int64_t made_up_length; // if not 0: a first axis of this length stands for one of any
    struct Trace *outer;
} Trace;

void ts_trace_begin(Trace *trace);
void ts_trace_end(Trace *trace);
void ts_trace_free(Trace *trace);

// Goes on with a trace that has ended, as the two sides of a branch do in turn.
void ts_trace_resume(Trace *trace);

bool ts_in_trace(void);
bool ts_trace_is_innermost(const Trace *trace);

// Tells the innermost trace, if there is one, of a symbolic call. Loops are unrolled, so past this many calls tracing
// is declined, and the function runs plainly in constant memory.
enum { TRACE_MAX_NODES = 200000 };
bool ts_trace_add(Tensor *symbolic);

// Gives the symbolic result of a call its node, and adds it to the trace.
bool ts_trace_record(const Call *call, Tensor *symbolic);

// Tells the innermost trace, if there is one, that it has failed for want of this value.
void ts_trace_need(Tensor *symbolic);

// Fails with TS_NO_VALUE. Outside a trace, the message names a placeholder that the symbolic tensor depends on.
bool ts_fail_no_value(Tensor *symbolic);

// The answer of the innermost trace to a symbolic boolean. If that has no `decides`, it fails as ts_fail_no_value does.
bool ts_trace_decide(Tensor *condition, bool *truth);

// Declines if a tensor's length is made up, so that nothing may be concluded from it.
bool ts_trace_need_length(const Tensor *x);

// Tells the innermost trace, if there is one, that a plain run might word the error that is being raised differently,
// or not raise it. That is so where a message would show a value, and has only a symbolic tensor.
void ts_trace_note_inexact_error(void);

// Whether the error that has ended a trace is just the one that a plain run gives.
bool ts_trace_error_is_exact(const Trace *trace);

#endif

// Traces: calls of a function on placeholders, which turn it into a graph.
#ifndef TENSOR_GRAPH_TRACE_H
#define TENSOR_GRAPH_TRACE_H

#include "tensor/graph/placeholder.h"

// Fails with TS_NO_VALUE, naming a placeholder that the symbolic tensor depends on, unless a trace is open.
bool ts_fail_no_value(Tensor *symbolic);

// A call of a function on placeholders. It collects the symbolic calls that can fail, so that none is lost for being
// unused, and notes whose value was asked for.
typedef struct Trace {
    Tensor **fallible;
    size_t fallible_count, fallible_capacity;
    size_t nodes;
    Tensor *needed;
    struct Trace *outer;
} Trace;

void ts_trace_begin(Trace *trace);
void ts_trace_end(Trace *trace);
void ts_trace_free(Trace *trace);

bool ts_in_trace(void);

// Tells the innermost trace, if there is one, of a symbolic call. Loops are unrolled, so past this many calls tracing
// fails with TS_NO_VALUE, and the function runs plainly in constant memory.
enum { TRACE_MAX_NODES = 200000 };
bool ts_trace_add(Tensor *symbolic);

// Gives the symbolic result of a call its node, and adds it to the trace.
bool ts_trace_record(const Call *call, Tensor *symbolic);

#endif

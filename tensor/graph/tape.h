// A tape lists the nodes that lie between some sources and some outputs, inputs first. Every transform walks one.
#ifndef TENSOR_GRAPH_TAPE_H
#define TENSOR_GRAPH_TAPE_H

#include "tensor/graph/node.h"

// The position of a tensor that is not on the tape.
enum { OFF_TAPE = -1 };

typedef struct {
    Tensor *tensor; // held by a link
    size_t edges;   // where the positions of its inputs start
    bool is_source;
    // These are set by ts_tape_simplify.
    bool needed;
    uint32_t uses; // of its value, by needed nodes and as a result
} TapeEntry;

typedef struct {
    TapeEntry *entries;
    int32_t *edges;
    int32_t *sources, *outputs; // their positions
    size_t count, source_count, output_count;
} Tape;

typedef enum {
    TAPE_GRADIENT,   // the paths along which a gradient flows
    TAPE_VALUE,      // the symbolic nodes that depend on a source, in the order in which they were made
    TAPE_EVERYTHING, // every symbolic node
} TapeKind;

// A source or an output may be NULL. The tape must be freed even if this fails.
bool ts_tape_record(Tape *tape, TapeKind kind, Tensor *const *sources, size_t source_count, Tensor *const *outputs,
                    size_t output_count);
void ts_tape_free(Tape *tape);

static inline int32_t *ts_tape_inputs(const Tape *tape, size_t position) {
    return tape->edges + tape->entries[position].edges;
}

#endif

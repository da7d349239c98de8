// The graph is walked depth first from the outputs, with a stack of its own, since it can be deeper than C's. A node is
// put on the tape when the walk leaves it, which is after all of its inputs.
#include "tensor/graph/tape.h"

#include <stdlib.h>

// The index of a source's node until the walk reaches it.
enum { UNSEEN_SOURCE = -2 };

// The arrays start with room for this many nodes.
enum { USUAL_NODES = 32 };

// A node that the walk has entered and not yet left.
typedef struct {
    Tensor *tensor;
    int next_input;
    bool is_source;
} TapeVisit;

typedef struct {
    Tape *tape;
    TapeKind kind;
    uint64_t number;       // marks the nodes whose `index` this walk has set
    uint64_t first_serial; // of the oldest node that can belong on the tape
    TapeVisit *stack;
    size_t depth, stack_capacity, entry_capacity, edge_count, edge_capacity;
} TapeWalk;

static int32_t position_of(const TapeWalk *walk, const Tensor *tensor) {
    const Node *node = ts_node(tensor);
    if (!node || node->walk != walk->number || node->index < 0)
        return OFF_TAPE;
    return node->index;
}

// Whether a path of the tape's kind can run through the tensor's node.
static bool may_belong(const TapeWalk *walk, const Tensor *tensor) {
    const Node *node = ts_node(tensor);
    if (node->serial < walk->first_serial)
        return false;
    if (walk->kind != TAPE_GRADIENT)
        return tensor->symbolic;
    bool tracked = node->scope || tensor->symbolic;
    return tracked && ts_can_carry_gradient(tensor) && ts_has_gradient(node->call.op);
}

static bool enter(TapeWalk *walk, Tensor *tensor) {
    Node *node = ts_node(tensor);
    if (!node)
        return true;
    bool marked = node->walk == walk->number;
    bool is_source = marked && node->index == UNSEEN_SOURCE;
    if (!is_source && (marked || !may_belong(walk, tensor)))
        return true;
    if (!ts_reserve(&walk->stack, &walk->stack_capacity, walk->depth + 1, sizeof(TapeVisit)))
        return false;
    node->walk = walk->number;
    node->index = OFF_TAPE;
    walk->stack[walk->depth++] = (TapeVisit){.tensor = tensor, .is_source = is_source};
    return true;
}

// Puts the node on the tape if it is a source or has an input that is there.
static bool leave(TapeWalk *walk, TapeVisit visit) {
    Tape *tape = walk->tape;
    Node *node = ts_node(visit.tensor);
    assert(node->walk == walk->number && node->index == OFF_TAPE);
    size_t inputs = (size_t)node->call.count;
    if (tape->count == INT32_MAX)
        return ts_fail("the graph has too many nodes");
    if (!ts_reserve(&tape->edges, &walk->edge_capacity, walk->edge_count + inputs + 1, sizeof(int32_t)))
        return false;
    if (!ts_reserve(&tape->entries, &walk->entry_capacity, tape->count + 1, sizeof(TapeEntry)))
        return false;

    bool belongs = visit.is_source || walk->kind == TAPE_EVERYTHING;
    for (size_t i = 0; i < inputs; i++) {
        int32_t position = position_of(walk, node->call.in[i]);
        tape->edges[walk->edge_count + i] = position;
        belongs |= position != OFF_TAPE;
    }
    if (!belongs)
        return true;
    node->index = (int32_t)tape->count;
    tape->entries[tape->count++] =
        (TapeEntry){.tensor = visit.tensor, .edges = walk->edge_count, .is_source = visit.is_source};
    walk->edge_count += inputs;
    ts_link(visit.tensor);
    return true;
}

static bool walk_from(TapeWalk *walk, Tensor *output) {
    assert(walk->depth == 0);
    bool ok = enter(walk, output);
    while (ok && walk->depth > 0) {
        TapeVisit *visit = &walk->stack[walk->depth - 1];
        const Call *call = &ts_node(visit->tensor)->call;
        if (visit->next_input < call->count)
            ok = enter(walk, call->in[visit->next_input++]);
        else
            ok = leave(walk, walk->stack[--walk->depth]);
    }
    return ok;
}

// Also finds the oldest source, since nothing that is older than all of them can depend on one.
static void mark_sources(TapeWalk *walk, Tensor *const *sources, size_t count) {
    walk->first_serial = walk->kind == TAPE_EVERYTHING ? 0 : UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        if (!sources[i] || !ts_node(sources[i]))
            continue;
        Node *node = ts_node(sources[i]);
        node->walk = walk->number;
        node->index = UNSEEN_SOURCE;
        if (node->serial < walk->first_serial)
            walk->first_serial = node->serial;
    }
}

static bool walk_from_all(TapeWalk *walk, Tensor *const *outputs, size_t count) {
    Tape *tape = walk->tape;
    if (!ts_reserve(&walk->stack, &walk->stack_capacity, USUAL_NODES, sizeof(TapeVisit)))
        return false;
    if (!ts_reserve(&tape->entries, &walk->entry_capacity, USUAL_NODES, sizeof(TapeEntry)))
        return false;
    if (!ts_reserve(&tape->edges, &walk->edge_capacity, (size_t)2 * USUAL_NODES, sizeof(int32_t)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (outputs[i] && !walk_from(walk, outputs[i]))
            return false;
    return true;
}

static int older_first(const void *a, const void *b) {
    uint64_t first = ts_node(((const TapeEntry *)a)->tensor)->serial;
    uint64_t second = ts_node(((const TapeEntry *)b)->tensor)->serial;
    return (first > second) - (first < second);
}

// A node is younger than its inputs, so they still come first.
static void put_in_program_order(const TapeWalk *walk) {
    Tape *tape = walk->tape;
    qsort(tape->entries, tape->count, sizeof(TapeEntry), older_first);
    for (size_t position = 0; position < tape->count; position++) {
        Node *node = ts_node(tape->entries[position].tensor);
        node->index = (int32_t)position;
        int32_t *from = ts_tape_inputs(tape, position);
        for (int i = 0; i < node->call.count; i++)
            if (from[i] != OFF_TAPE)
                from[i] = ts_node(node->call.in[i])->index;
    }
}

static void note_positions(const TapeWalk *walk, Tensor *const *tensors, size_t count, int32_t *positions) {
    for (size_t i = 0; i < count; i++)
        positions[i] = tensors[i] ? position_of(walk, tensors[i]) : OFF_TAPE;
}

bool ts_tape_record(Tape *tape, TapeKind kind, Tensor *const *sources, size_t source_count, Tensor *const *outputs,
                    size_t output_count) {
    *tape = (Tape){.source_count = source_count, .output_count = output_count};
    TapeWalk walk = {.tape = tape, .kind = kind, .number = ts_new_walk()};
    mark_sources(&walk, sources, source_count);
    tape->sources = ts_alloc_array(source_count + output_count, sizeof(int32_t));
    if (!tape->sources)
        return false;
    tape->outputs = tape->sources + source_count;

    bool ok = walk_from_all(&walk, outputs, output_count);
    ts_free(walk.stack);
    if (!ok)
        return false;
    if (kind == TAPE_VALUE)
        put_in_program_order(&walk);
    note_positions(&walk, sources, source_count, tape->sources);
    note_positions(&walk, outputs, output_count, tape->outputs);
    return true;
}

void ts_tape_free(Tape *tape) {
    for (size_t i = 0; i < tape->count; i++)
        ts_unlink(tape->entries[i].tensor);
    ts_free(tape->entries);
    ts_free(tape->edges);
    ts_free(tape->sources);
    *tape = (Tape){0};
}

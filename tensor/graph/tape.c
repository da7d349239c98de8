#include "tensor/graph/tape.h"

// A node's index during the walk, before it has a position.
enum { UNSEEN_SOURCE = -2 };

typedef struct {
    Tensor *tensor;
    int next_input;
    bool is_source;
} Visit;

typedef struct {
    Tape *tape;
    TapeKind kind;
    uint64_t number, first_serial;
    Visit *stack;
    size_t depth, stack_capacity, entry_capacity, edge_count, edge_capacity;
} Walk;

static int32_t position_of(const Walk *walk, const Tensor *tensor) {
    const Node *node = ts_node(tensor);
    return node && node->walk == walk->number && node->index >= 0 ? node->index : OFF_TAPE;
}

static bool leads_on(const Walk *walk, const Tensor *tensor) {
    const Node *node = ts_node(tensor);
    if (node->serial < walk->first_serial)
        return false;
    if (walk->kind != TAPE_GRADIENT)
        return tensor->symbolic;
    return (node->scope || tensor->symbolic) && ts_can_carry_gradient(tensor) && ts_has_gradient(node->call.op);
}

static bool enter(Walk *walk, Tensor *tensor) {
    Node *node = ts_node(tensor);
    if (!node)
        return true;
    bool marked = node->walk == walk->number, is_source = marked && node->index == UNSEEN_SOURCE;
    if (!is_source && (marked || !leads_on(walk, tensor)))
        return true;
    if (!ts_reserve(&walk->stack, &walk->stack_capacity, walk->depth + 1, sizeof(Visit)))
        return false;
    node->walk = walk->number;
    node->index = OFF_TAPE;
    walk->stack[walk->depth++] = (Visit){tensor, 0, is_source};
    return true;
}

static bool leave(Walk *walk, Visit visit) {
    Tape *tape = walk->tape;
    Node *node = ts_node(visit.tensor);
    size_t inputs = (size_t)node->call.count;
    if (tape->count == INT32_MAX)
        return ts_fail("the graph has too many nodes");
    if (!ts_reserve(&tape->edges, &walk->edge_capacity, walk->edge_count + inputs + 1, sizeof(int32_t)) ||
        !ts_reserve(&tape->entries, &walk->entry_capacity, tape->count + 1, sizeof(TapeEntry)))
        return false;
    bool belongs = visit.is_source || walk->kind == TAPE_EVERYTHING;
    for (size_t i = 0; i < inputs; i++) {
        int32_t position = position_of(walk, node->call.in[i]);
        tape->edges[walk->edge_count + i] = position;
        belongs |= position != OFF_TAPE;
    }
    if (belongs) {
        node->index = (int32_t)tape->count;
        tape->entries[tape->count++] =
            (TapeEntry){.tensor = visit.tensor, .edges = walk->edge_count, .is_source = visit.is_source};
        walk->edge_count += inputs;
        ts_link(visit.tensor);
    }
    return true;
}

static bool walk_from(Walk *walk, Tensor *output) {
    bool ok = enter(walk, output);
    while (ok && walk->depth > 0) {
        Visit *visit = &walk->stack[walk->depth - 1];
        const Call *call = &ts_node(visit->tensor)->call;
        if (visit->next_input < call->count)
            ok = enter(walk, call->in[visit->next_input++]);
        else
            ok = leave(walk, walk->stack[--walk->depth]);
    }
    return ok;
}

bool ts_tape_record(Tape *tape, TapeKind kind, Tensor *const *sources, size_t source_count, Tensor *const *outputs,
                    size_t output_count) {
    enum { USUAL_NODES = 32 };
    *tape = (Tape){.source_count = source_count, .output_count = output_count};
    // Nothing that is older than all the sources can depend on one.
    Walk walk = {tape, kind, ts_new_walk(), .first_serial = kind == TAPE_EVERYTHING ? 0 : UINT64_MAX};
    for (size_t i = 0; i < source_count; i++) {
        Node *node = sources[i] ? ts_node(sources[i]) : NULL;
        if (!node)
            continue;
        node->walk = walk.number;
        node->index = UNSEEN_SOURCE;
        if (node->serial < walk.first_serial)
            walk.first_serial = node->serial;
    }
    tape->sources = ts_alloc_array(source_count + output_count, sizeof(int32_t));
    bool ok = tape->sources && ts_reserve(&walk.stack, &walk.stack_capacity, USUAL_NODES, sizeof(Visit)) &&
              ts_reserve(&tape->entries, &walk.entry_capacity, USUAL_NODES, sizeof(TapeEntry)) &&
              ts_reserve(&tape->edges, &walk.edge_capacity, (size_t)2 * USUAL_NODES, sizeof(int32_t));
    for (size_t i = 0; ok && i < output_count; i++)
        ok = !outputs[i] || walk_from(&walk, outputs[i]);
    ts_free(walk.stack);
    if (!ok)
        return false;
    tape->outputs = tape->sources + source_count;
    for (size_t i = 0; i < source_count; i++)
        tape->sources[i] = sources[i] ? position_of(&walk, sources[i]) : OFF_TAPE;
    for (size_t i = 0; i < output_count; i++)
        tape->outputs[i] = outputs[i] ? position_of(&walk, outputs[i]) : OFF_TAPE;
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

#include "tensor/compile/simplify.h"

#include <string.h>

#include "tensor/compile/control.h"
#include "tensor/graph/placeholder.h"

// A literal becomes a new tensor each time that it is used, so constants up to this size are compared by value.
enum { SMALL_CONSTANT_BYTES = 128 };

static bool is_small_constant(const Tensor *x) {
    return ts_is_on_host(x) && x->contiguous && ts_bytes(x) <= SMALL_CONSTANT_BYTES && !ts_is_traced(x);
}

static bool same_constant(const Tensor *a, const Tensor *b) {
    if (a == b)
        return true;
    if (!is_small_constant(a) || !is_small_constant(b))
        return false;
    bool same_type = a->dtype == b->dtype && a->weak == b->weak && ts_shape_equal(&a->shape, &b->shape);
    return same_type && memcmp(a->data, b->data, ts_bytes(a)) == 0;
}

static uint64_t hash_constant(const Tensor *x) {
    return is_small_constant(x) ? ts_hash_bytes(x->data, ts_bytes(x)) : (uintptr_t)x;
}

static uint64_t hash_node(const Tape *tape, size_t position) {
    const Call *call = ts_call(tape->entries[position].tensor);
    const int32_t *from = ts_tape_inputs(tape, position);
    uint64_t hash = ts_hash_mix(ts_hash_bytes(call->attrs, call->op->attrs_size), (uintptr_t)call->op);
    for (int i = 0; i < call->count; i++)
        hash = ts_hash_mix(hash, from[i] == OFF_TAPE ? hash_constant(call->in[i]) : (uint64_t)from[i]);
    return hash;
}

bool ts_same_inputs(const Tape *tape, size_t first, size_t second, int count) {
    Tensor *const *a = ts_call(tape->entries[first].tensor)->in;
    Tensor *const *b = ts_call(tape->entries[second].tensor)->in;
    const int32_t *from_a = ts_tape_inputs(tape, first);
    const int32_t *from_b = ts_tape_inputs(tape, second);
    for (int i = 0; i < count; i++)
        if (from_a[i] != from_b[i] || (from_a[i] == OFF_TAPE && !same_constant(a[i], b[i])))
            return false;
    return true;
}

static bool same_node(const Tape *tape, size_t first, size_t second) {
    const Call *a = ts_call(tape->entries[first].tensor);
    const Call *b = ts_call(tape->entries[second].tensor);
    if (a->op != b->op || a->count != b->count || memcmp(a->attrs, b->attrs, a->op->attrs_size) != 0)
        return false;
    return ts_same_inputs(tape, first, second, a->count);
}

// The table's entries are positions plus 1, and its size is a power of two.
static int32_t find_or_add(const Tape *tape, size_t position, int32_t *table, size_t size) {
    size_t at = hash_node(tape, position) & (size - 1);
    while (table[at] && !same_node(tape, (size_t)table[at] - 1, position))
        at = (at + 1) & (size - 1);
    if (!table[at])
        table[at] = (int32_t)position + 1;
    return table[at] - 1;
}

// The position of the value that a node merely passes on, or OFF_TAPE.
static int32_t passed_on(const Tape *tape, size_t position) {
    const Tensor *y = tape->entries[position].tensor;
    if (y->is_tuple)
        return OFF_TAPE;
    const int32_t *from = ts_tape_inputs(tape, position);
    if (ts_call(y)->op->opcode == IR_WHERE && from[1] == from[2] && ts_shape_equal(&ts_input(y, 1)->shape, &y->shape))
        return from[1];
    int input = 0;
    if (ts_result_index(y) >= 0) {
        input = ts_result_index(y);
        position = (size_t)from[0];
    }
    const Op *op = ts_call(tape->entries[position].tensor)->op;
    return op->identity && !ts_can_fail(op) ? ts_tape_inputs(tape, position)[input] : OFF_TAPE;
}

// The position that stands for a node from now on. Its inputs have been redirected already.
static int32_t canonical_position(const Tape *tape, size_t position, bool values_only, int32_t *table, size_t size) {
    const Tensor *y = tape->entries[position].tensor;
    if (ts_placeholder_info(y) || ts_calls_host(ts_call(y)))
        return (int32_t)position;
    int32_t same_value = values_only ? passed_on(tape, position) : OFF_TAPE;
    return same_value != OFF_TAPE ? same_value : find_or_add(tape, position, table, size);
}

static void redirect(int32_t *positions, size_t count, const int32_t *first) {
    for (size_t i = 0; i < count; i++)
        if (positions[i] != OFF_TAPE)
            positions[i] = first[positions[i]];
}

static void need(Tape *tape, const int32_t *positions, size_t count, bool used) {
    for (size_t i = 0; i < count; i++) {
        if (positions[i] != OFF_TAPE) {
            tape->entries[positions[i]].needed = true;
            tape->entries[positions[i]].uses += used;
        }
    }
}

bool ts_tape_simplify(Tape *tape, size_t result_count, bool values_only) {
    size_t size = 2;
    while (size < 2 * tape->count)
        size *= 2;
    int32_t *table = ts_alloc_zeroed(size + tape->count, sizeof *table);
    if (!table)
        return false;
    int32_t *first = table + size; // for each position, that of the first node with its value
    for (size_t position = 0; position < tape->count; position++) {
        size_t input_count = (size_t)ts_call(tape->entries[position].tensor)->count;
        redirect(ts_tape_inputs(tape, position), input_count, first);
        first[position] = canonical_position(tape, position, values_only, table, size);
    }
    redirect(tape->outputs, tape->output_count, first);
    ts_free(table);

    need(tape, tape->outputs, result_count, true);
    need(tape, tape->outputs + result_count, tape->output_count - result_count, false);
    for (size_t position = tape->count; position-- > 0;) {
        const TapeEntry *entry = &tape->entries[position];
        if (entry->needed)
            need(tape, ts_tape_inputs(tape, position), (size_t)ts_call(entry->tensor)->count, true);
    }
    return true;
}

// Stacks trees in chunks, and joins the chunks at the end.
#include "stdlib/datasets/stacker.h"

#include <assert.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/rows.h"
#include "stdlib/tables/records.h"

enum { CHUNK_TREES = 4096, SMALL_LEAF_BYTES = 1024 };

bool stacker_init(Stacker *stacker, const char *hint) {
    *stacker = (Stacker){.hint = hint, .misfit = -1, .waiting = tuple_new(0), .chunks = tuple_new(0), .first = NONE};
    return !value_failed(stacker->waiting) && !value_failed(stacker->chunks);
}

static Value stack_or_note_misfit(Stacker *stacker, const Value *trees, size_t count, int64_t first_position) {
    int64_t misfit;
    Value stacked = rows_stack(trees, count, stacker->hint, &misfit);
    if (misfit >= 0)
        stacker->misfit = first_position + misfit;
    return stacked;
}

// Stacks the waiting trees. The first of them is also tried with the very first tree, so that a mismatch between chunks
// is found while a message can still speak of trees.
static bool add_chunk(Stacker *stacker) {
    assert(value_is_unique(stacker->waiting));
    Tuple *waiting = stacker->waiting.as.tuple;
    int64_t position = (int64_t)stacker->chunks.as.tuple->count * CHUNK_TREES;
    if (position == 0) {
        stacker->first = value_retain(waiting->items[0]);
    } else {
        Value pair = stack_or_note_misfit(stacker, (Value[]){stacker->first, waiting->items[0]}, 2, position - 1);
        if (value_failed(pair))
            return false;
        value_release(pair);
    }
    if (!tuple_push(&stacker->chunks, stack_or_note_misfit(stacker, waiting->items, waiting->count, position)))
        return false;
    value_release_all(waiting->items, waiting->count);
    waiting->count = 0;
    return true;
}

// Takes the chunks apart, so that every tree is waiting again.
static bool undo_chunks(Stacker *stacker) {
    const Tuple *chunks = stacker->chunks.as.tuple;
    const Tuple *waiting = stacker->waiting.as.tuple;
    Value trees = tuple_new(chunks->count * CHUNK_TREES + waiting->count);
    if (value_failed(trees))
        return false;
    size_t at = 0;
    for (size_t chunk = 0; chunk < chunks->count; chunk++)
        for (int64_t row = 0; row < CHUNK_TREES; row++)
            if (!tuple_fill(trees, at++, ts_keep_going() ? rows_at(chunks->items[chunk], row) : FAILED))
                return false;
    for (size_t i = 0; i < waiting->count; i++)
        trees.as.tuple->items[at++] = value_retain(waiting->items[i]);
    value_replace(&stacker->waiting, trees);
    value_replace(&stacker->chunks, NONE);
    return true;
}

static Value stack_waiting_with_gaps(Stacker *stacker) {
    const Tuple *trees = stacker->waiting.as.tuple;
    int64_t first_unlike = stacker->misfit;
    Value stacked = stack_with_gaps(trees->items, trees->count, &stacker->misfit);
    if (stacker->misfit < 0)
        return stacked;
    // If no gap came before, it is the usual error about two trees.
    if (stacker->misfit == first_unlike)
        return stack_or_note_misfit(stacker, trees->items, trees->count, 0);
    value_replace_hint(stacker->hint);
    return FAILED;
}

// After the trees so far have failed to stack as they are.
static Value try_with_gaps(Stacker *stacker) {
    if (!stacker->allows_gaps || stacker->misfit < 0 || !undo_chunks(stacker))
        return FAILED;
    ts_error_clear();
    stacker->has_gaps = true;
    return stack_waiting_with_gaps(stacker);
}

// For large leaves, chunks would only be one more copy.
static bool is_small(Value tree, bool *small) {
    Leaves leaves;
    leaves_init(&leaves);
    bool ok = tree_flatten(tree, &leaves);
    *small = true;
    for (size_t i = 0; ok && i < leaves.count; i++)
        *small &= leaves.items[i].kind != VALUE_TENSOR || ts_bytes(leaves.items[i].as.tensor) <= SMALL_LEAF_BYTES;
    leaves_free(&leaves);
    return ok;
}

bool stacker_add(Stacker *stacker, Value tree) {
    if (!trimmer_push(&stacker->trimmer, &stacker->waiting, tree))
        return false;
    if (stacker->has_gaps || stacker->waiting.as.tuple->count != CHUNK_TREES)
        return true;
    bool small;
    if (!is_small(stacker->waiting.as.tuple->items[0], &small))
        return false;
    if (!small || add_chunk(stacker))
        return true;
    Value trial = try_with_gaps(stacker);
    value_release(trial);
    return !value_failed(trial);
}

static Value join_leaves(void *count, const Value *leaves) {
    if (leaves[0].kind == VALUE_NONE)
        return NONE;
    return sequence_concat(leaves, *(size_t *)count);
}

static Value stack_alike(Stacker *stacker) {
    const Tuple *waiting = stacker->waiting.as.tuple;
    if (stacker->chunks.as.tuple->count == 0)
        return stack_or_note_misfit(stacker, waiting->items, waiting->count, 0);
    if (waiting->count > 0 && !add_chunk(stacker))
        return FAILED;
    size_t count = stacker->chunks.as.tuple->count;
    return tree_map_many(stacker->chunks.as.tuple->items, count, join_leaves, &count);
}

static Value stack_all(Stacker *stacker) {
    if (stacker->has_gaps)
        return stack_waiting_with_gaps(stacker);
    Value stacked = stack_alike(stacker);
    return value_failed(stacked) ? try_with_gaps(stacker) : stacked;
}

Value stacker_finish(Stacker *stacker, bool ok) {
    Value result = ok ? stack_all(stacker) : FAILED;
    value_release(stacker->waiting);
    value_release(stacker->chunks);
    value_release(stacker->first);
    return result;
}

Value stacker_finish_with(Stacker *stacker, Value rest) {
    assert(stacker->chunks.as.tuple->count == 0);
    bool has_first = stacker->waiting.as.tuple->count > 0 && !value_failed(rest);
    Value parts[] = {stacker_finish(stacker, has_first), rest};
    if (!has_first)
        return rest;
    size_t count = 2;
    Value all = value_failed(parts[0]) ? FAILED : tree_map_many(parts, count, join_leaves, &count);
    value_release_all(parts, count);
    return all;
}

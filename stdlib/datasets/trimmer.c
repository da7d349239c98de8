#include "stdlib/datasets/trimmer.h"

#include <stdlib.h>

#include "interpreter/values/tree.h"
#include "tensor/graph/op.h"
#include "tensor/graph/value.h"

// A sweep is due when memory has grown by MIN_GROWTH_BYTES, and by GROWTH_BYTES_PER_LEAF for each leaf to visit.
enum { MIN_GROWTH_BYTES = 1 << 20, GROWTH_BYTES_PER_LEAF = 512, MAX_SWEPT_DEPTH = 16 };

// Places in the elements that hold tensors.
typedef struct {
    Value **places;
    size_t count, capacity;
} Places;

typedef struct {
    Places views;    // of part of a buffer
    Places deferred; // these hold the buffers that they will be computed from
    size_t deferred_bytes;
    size_t leaves;
} Sweep;

static bool add_place(Places *list, Value *place) {
    if (!ts_reserve(&list->places, &list->capacity, list->count + 1, sizeof(Value *)))
        return false;
    list->places[list->count++] = place;
    return true;
}

static bool note_tensor(Sweep *sweep, Value *place) {
    const Tensor *tensor = place->as.tensor;
    if (!ts_is_computed(tensor) && !ts_is_traced(tensor)) {
        if (__builtin_add_overflow(sweep->deferred_bytes, ts_bytes(tensor), &sweep->deferred_bytes))
            sweep->deferred_bytes = SIZE_MAX;
        return add_place(&sweep->deferred, place);
    }
    // A copy would lose a history.
    bool may_copy = ts_is_on_host(tensor) && ts_is_computed(tensor) && !tensor->origin;
    if (may_copy && ts_bytes(tensor) < tensor->buffer->bytes / 2)
        return add_place(&sweep->views, place);
    return true;
}

// A tuple or record that something else holds too may not be changed, and would keep its tensors alive anyway.
static bool find_tensors(Sweep *sweep, Value *items, size_t count, int depth) {
    sweep->leaves += count;
    for (Value *item = items; item < items + count; item++) {
        if (item->kind == VALUE_TENSOR && !note_tensor(sweep, item))
            return false;
        if (tree_is_leaf(*item) || !value_is_unique(*item) || depth == MAX_SWEPT_DEPTH)
            continue;
        size_t child_count;
        Value *children = tree_children(*item, &child_count);
        if (!find_tensors(sweep, children, child_count, depth + 1))
            return false;
    }
    return true;
}

static const Tensor *tensor_at(const Places *list, size_t index) {
    return list->places[index]->as.tensor;
}

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int compare_views(const void *left, const void *right) {
    const Tensor *a = (*(Value *const *)left)->as.tensor;
    const Tensor *b = (*(Value *const *)right)->as.tensor;
    if (a->buffer != b->buffer)
        return compare_addresses(a->buffer, b->buffer);
    return compare_addresses(a, b);
}

// Whether the sorted views from `first` on are the only holders of their buffer, and use less than half of it. `*end`
// is where those of the next buffer start.
static bool waste_their_buffer(const Places *views, size_t first, size_t *end) {
    const Buffer *buffer = tensor_at(views, first)->buffer;
    size_t holders = 0;
    size_t used = 0;
    size_t i = first;
    for (; i < views->count && tensor_at(views, i)->buffer == buffer; i++) {
        holders += i == first || tensor_at(views, i) != tensor_at(views, i - 1);
        used += ts_bytes(tensor_at(views, i));
    }
    *end = i;
    return holders == buffer->refs && used < buffer->bytes / 2;
}

static bool copy_wasteful_views(const Places *views) {
    if (views->count > 1)
        qsort(views->places, views->count, sizeof(Value *), compare_views);
    size_t end;
    for (size_t first = 0; first < views->count; first = end) {
        if (!waste_their_buffer(views, first, &end))
            continue;
        for (size_t i = first; i < end; i++) {
            Tensor *copy = ts_duplicate(tensor_at(views, i));
            if (!copy)
                return false;
            value_replace(views->places[i], value_tensor(copy));
        }
    }
    return true;
}

// What deferred tensors hold is not seen here. They are computed if their values take less than half of the growth.
static bool compute_deferred(const Sweep *sweep, size_t growth) {
    if (sweep->deferred_bytes >= growth / 2)
        return true;
    for (size_t i = 0; i < sweep->deferred.count; i++)
        if (!ts_compute(sweep->deferred.places[i]->as.tensor))
            return false;
    return true;
}

static bool run_sweep(Trimmer *trimmer, Value *items, size_t count, size_t growth) {
    Sweep sweep = {0};
    bool ok = find_tensors(&sweep, items, count, 0);
    if (ok)
        ok = compute_deferred(&sweep, growth);
    if (ok)
        ok = copy_wasteful_views(&sweep.views);
    ts_free(sweep.views.places);
    ts_free(sweep.deferred.places);
    *trimmer = (Trimmer){.floor = ts_memory_live(), .leaves = sweep.leaves};
    return ok;
}

bool trimmer_check(Trimmer *trimmer, Value *items, size_t count) {
    size_t live = ts_memory_live();
    if (trimmer->floor == 0 || live < trimmer->floor)
        trimmer->floor = live;
    size_t growth = live - trimmer->floor;
    if (growth < MIN_GROWTH_BYTES || growth / GROWTH_BYTES_PER_LEAF < trimmer->leaves)
        return true;
    return run_sweep(trimmer, items, count, growth);
}

bool trimmer_push(Trimmer *trimmer, Value *tuple, Value item) {
    // A plain number, as a row's is, holds nothing.
    bool may_hold = value_is_counted(item);
    if (!tuple_push(tuple, item))
        return false;
    assert(value_is_unique(*tuple));
    return !may_hold || trimmer_check(trimmer, tuple->as.tuple->items, tuple->as.tuple->count);
}

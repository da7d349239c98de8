#include <stdlib.h>
#include <string.h>

#include "tensor/control/listing.h"

typedef struct {
    Tensor **found;
    size_t count, capacity;
    uint64_t number;
} Search;

bool ts_is_leaf(const Listing *listing, const Tensor *tensor) {
    // A tuple cannot cross the border, so a result belongs where its tuple does.
    if (tensor->symbolic && ts_result_index(tensor) >= 0)
        tensor = ts_input(tensor, 0);
    return !tensor->symbolic || ts_node(tensor)->serial <= listing->start_serial || ts_placeholder_info(tensor);
}

static bool visit(Search *search, Tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Tensor *tensor = tensors[i];
        if (!tensor || !ts_is_traced(tensor) || ts_node(tensor)->walk == search->number)
            continue;
        if (!ts_reserve(&search->found, &search->capacity, search->count + 1, sizeof(Tensor *)))
            return false;
        ts_node(tensor)->walk = search->number;
        search->found[search->count++] = tensor;
    }
    return true;
}

static bool search_graph(Search *search, const Listing *listing, const Graph *graph) {
    if (!visit(search, graph->placeholders, graph->placeholder_count))
        return false;
    if (!visit(search, graph->outputs, graph->output_count))
        return false;
    if (graph->trace && !visit(search, graph->trace->fallible, graph->trace->fallible_count))
        return false;
    for (size_t i = 0; i < search->count; i++) {
        const Call *call = ts_call(search->found[i]);
        if (!ts_is_leaf(listing, search->found[i]) && !visit(search, call->in, (size_t)call->count))
            return false;
    }
    return true;
}

static int older_first(const void *a, const void *b) {
    uint64_t first = ts_node(*(Tensor *const *)a)->serial;
    uint64_t second = ts_node(*(Tensor *const *)b)->serial;
    return (first > second) - (first < second);
}

bool ts_tmp_listing(Listing *listing, const Graph *graph, uint64_t start_serial) {
    *listing = (Listing){.start_serial = start_serial};
    Search search = {.number = ts_new_walk()};
    if (search_graph(&search, listing, graph))
        listing->nodes = tmp_tensors(search.count);
    if (listing->nodes && search.count > 0) {
        listing->count = search.count;
        memcpy(listing->nodes, search.found, search.count * sizeof(Tensor *));
        qsort(listing->nodes, listing->count, sizeof(Tensor *), older_first);
    }
    ts_free(search.found);
    return listing->nodes != NULL;
}

int32_t ts_position(const Listing *listing, const Tensor *tensor) {
    if (!tensor->origin)
        return OFF_TAPE;
    Tensor **found = bsearch(&tensor, listing->nodes, listing->count, sizeof(Tensor *), older_first);
    return found ? (int32_t)(found - listing->nodes) : OFF_TAPE;
}

bool ts_is_flagged(const Listing *listing, const bool *flags, const Tensor *tensor) {
    int32_t position = ts_position(listing, tensor);
    return position != OFF_TAPE && flags[position];
}

void ts_flag(const Listing *listing, bool *flags, const Tensor *tensor) {
    int32_t position = ts_position(listing, tensor);
    if (position != OFF_TAPE)
        flags[position] = true;
}

bool *ts_tmp_input_flags(const Listing *listing, const bool *flags, const Tensor *node) {
    const Call *call = ts_call(node);
    bool *inputs = tmp_flags((size_t)call->count);
    for (int i = 0; inputs && i < call->count; i++)
        inputs[i] = ts_is_flagged(listing, flags, call->in[i]);
    return inputs;
}

bool ts_passes_gradient(const Tensor *node) {
    return ts_can_carry_gradient(node) && ts_has_gradient(ts_call(node)->op);
}

static bool conducts(const Listing *listing, TapeKind kind, const Tensor *node) {
    return !ts_is_leaf(listing, node) && (kind != TAPE_GRADIENT || ts_passes_gradient(node));
}

void ts_flag_dependents(const Listing *listing, TapeKind kind, bool *flags) {
    for (size_t position = 0; position < listing->count; position++) {
        const Tensor *node = listing->nodes[position];
        if (!conducts(listing, kind, node))
            continue;
        for (int i = 0; !flags[position] && i < ts_call(node)->count; i++)
            flags[position] = ts_is_flagged(listing, flags, ts_input(node, i));
    }
}

void ts_flag_dependencies(const Listing *listing, TapeKind kind, bool *flags) {
    for (size_t position = listing->count; position-- > 0;) {
        const Tensor *node = listing->nodes[position];
        if (!flags[position] || !conducts(listing, kind, node))
            continue;
        for (int i = 0; i < ts_call(node)->count; i++)
            ts_flag(listing, flags, ts_input(node, i));
    }
}

bool *ts_tmp_dependents_of(const Listing *listing, Tensor *const *tensors, size_t count) {
    bool *flags = tmp_flags(listing->count);
    if (!flags)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (tensors[i])
            ts_flag(listing, flags, tensors[i]);
    ts_flag_dependents(listing, TAPE_VALUE, flags);
    return flags;
}

Tensor **ts_tmp_values(const Listing *listing, Tensor *const *leaves, Tensor *const *copies, size_t count) {
    Tensor **values = tmp_tensors(listing->count);
    for (size_t i = 0; values && i < count; i++)
        values[ts_position(listing, leaves[i])] = copies[i];
    return values;
}

Tensor *ts_tmp_counterpart(const Listing *listing, Tensor *const *values, Tensor *tensor) {
    int32_t position = ts_position(listing, tensor);
    if (position == OFF_TAPE)
        return ts_tmp(ts_detach(tensor));
    assert(values[position]);
    return values[position];
}

Tensor **ts_tmp_counterparts(const Listing *listing, Tensor *const *values, Tensor *const *tensors, size_t count) {
    Tensor **counterparts = tmp_tensors(count);
    for (size_t i = 0; counterparts && i < count; i++) {
        counterparts[i] = ts_tmp_counterpart(listing, values, tensors[i]);
        if (!counterparts[i])
            return NULL;
    }
    return counterparts;
}

Tensor **ts_tmp_counterpart_inputs(const Listing *listing, Tensor *const *values, const Tensor *node) {
    return ts_tmp_counterparts(listing, values, ts_call(node)->in, (size_t)ts_call(node)->count);
}

Tensor *ts_tmp_copy_of_node(const Listing *listing, Tensor *const *values, const Tensor *node) {
    TmpMark mark = ts_tmp_mark();
    Call call = *ts_call(node);
    call.in = ts_tmp_counterpart_inputs(listing, values, node);
    Tensor *copy = NULL;
    if (call.in && ts_result_index(node) >= 0)
        copy = ts_result(call.in[0], ts_result_index(node));
    else if (call.in)
        copy = ts_apply_like(&call, node, false);
    return ts_tmp(ts_tmp_end(mark, copy));
}

bool ts_copy_nodes(const Listing *listing, const bool *flags, Tensor **values) {
    for (size_t position = 0; position < listing->count; position++) {
        if (!flags[position] || values[position])
            continue;
        assert(!ts_is_leaf(listing, listing->nodes[position]));
        values[position] = ts_tmp_copy_of_node(listing, values, listing->nodes[position]);
        if (!values[position])
            return false;
    }
    return true;
}

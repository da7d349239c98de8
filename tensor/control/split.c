#include <math.h>

#include "tensor/control/frame.h"
#include "tensor/control/split.h"
#include "tensor/ops/index/selection.h"

// How the backward half comes by a value.
enum { UNUSED, COMPUTED, KEPT, PASSED, RESTORED };

// A slow function is computed again, or an update is taken back, only if that makes what is kept so many times smaller.
enum { SLOW_SAVING = 8, UNDO_SAVING = 4 };

// ---- Choosing the residuals

// Whether a node is its first input, with a check that the forward half has made.
static bool is_checked_value(const Split *split, size_t position) {
    const Tensor *node = split->listing.nodes[position];
    const Op *op = ts_call(node)->op;
    return op->identity && op->check && !node->is_tuple && !split->adjoint[position];
}

// How many of its inputs it takes to compute a node in the backward half.
static int inputs_read(const Split *split, size_t position) {
    return is_checked_value(split, position) ? 1 : ts_call(split->listing.nodes[position])->count;
}

// What it costs to compute a node again, in bytes of frame. `prices` has the costs of having its inputs.
static double price_of_computing(const Split *split, const double *prices, size_t position) {
    const Listing *listing = &split->listing;
    const Tensor *node = listing->nodes[position];
    const Call *call = ts_call(node);
    const Op *op = call->op;
    bool only_moves = op->view || op->primitive == PRIM_GATHER || (op->identity && !node->is_tuple);
    if (ts_is_leaf(listing, node) || !(only_moves || op->opcode))
        return INFINITY;
    double price = 0;
    for (int i = 0; i < inputs_read(split, position); i++) {
        int32_t from = ts_position(listing, call->in[i]);
        price += from == OFF_TAPE ? 0 : prices[from];
    }
    if (only_moves || ts_is_quick(op->opcode))
        return price;
    enum { SMALLEST_WORTH_COMPUTING = 1 << 16 };
    return node->size < SMALLEST_WORTH_COMPUTING ? INFINITY : SLOW_SAVING * fmax(price, (double)node->size / 4);
}

// Flags the gradients and the adjoint nodes behind them, and the inputs of those: all that the backward half reads.
static bool *tmp_needs(const Split *split) {
    const Listing *listing = &split->listing;
    const Body *joint = split->graph.joint;
    bool *needed = tmp_flags(listing->count);
    if (!needed)
        return NULL;
    for (size_t i = split->graph.output_count; i < joint->output_count; i++)
        ts_flag(listing, needed, joint->outputs[i]);
    for (size_t position = listing->count; position-- > 0;) {
        const Call *call = ts_call(listing->nodes[position]);
        for (int i = 0; needed[position] && split->adjoint[position] && i < call->count; i++)
            ts_flag(listing, needed, call->in[i]);
    }
    return needed;
}

static bool is_restorable(const Split *split, size_t position) {
    return split->supply[position] == RESTORED;
}

// Picks the cheapest supply for each value in turn. One that is needed anyway is free for those that come after it.
static void choose_supplies(const Split *split, const bool *needed, double *prices, uint8_t *supply) {
    const Listing *listing = &split->listing;
    const Joint *graph = &split->graph;
    for (size_t i = graph->carried; i < graph->input_count; i++) {
        int32_t position = ts_position(listing, graph->joint->inputs[i]);
        prices[position] = graph->passing_costs[i] * (double)ts_bytes(listing->nodes[position]);
        supply[position] = PASSED;
    }
    for (size_t position = 0; position < listing->count; position++) {
        const Tensor *node = listing->nodes[position];
        if (split->adjoint[position]) {
            supply[position] = COMPUTED;
        } else if (is_restorable(split, position)) {
            supply[position] = RESTORED;
        } else if (supply[position] != PASSED) {
            double keeping = node->is_tuple ? INFINITY : (double)ts_bytes(node);
            double computing = price_of_computing(split, prices, position);
            // On a tie, the inputs of a residual may serve another too.
            bool computed = needed[position] ? computing <= keeping : computing < keeping;
            supply[position] = computed ? COMPUTED : KEPT;
            prices[position] = fmin(keeping, computing);
        }
        if (needed[position])
            prices[position] = 0;
    }
}

static bool find_supplies(Split *split) {
    const Listing *listing = &split->listing;
    bool *needed = tmp_needs(split);
    double *prices = tmp_array(listing->count, sizeof *prices);
    uint8_t *supply = tmp_array(listing->count, sizeof *supply);
    if (!needed || !prices || !supply)
        return false;
    choose_supplies(split, needed, prices, supply);
    for (size_t position = listing->count; position-- > 0;) {
        const Call *call = ts_call(listing->nodes[position]);
        if (!needed[position])
            supply[position] = UNUSED;
        for (int i = 0; supply[position] == COMPUTED && i < inputs_read(split, position); i++)
            ts_flag(listing, needed, call->in[i]);
    }
    split->supply = supply;
    return true;
}

static bool is_update(const Tensor *node) {
    const Op *op = ts_call(node)->op;
    return node->symbolic && op && (op->primitive == PRIM_PUT || op->primitive == PRIM_PUT_ADD);
}

static int64_t part_size(const Tensor *update) {
    const Shape *part = &((const Selection *)ts_attrs(update))->shape;
    return ts_shape_product(part, 0, part->rank);
}

// Whether a round only updates small parts of a carried value, and yet a frame would keep all of it.
static bool is_worth_restoring(const Split *split, size_t i) {
    const Body *joint = split->graph.joint;
    const Tensor *version = joint->outputs[i];
    int64_t changed = 0;
    bool is_kept = false;
    for (;; version = ts_input(version, 0)) {
        int32_t position = ts_position(&split->listing, version);
        if (position == OFF_TAPE || split->undone[position])
            return false;
        is_kept |= split->supply[position] == KEPT;
        if (!is_update(version))
            break;
        changed += part_size(version);
    }
    return version == joint->inputs[i] && is_kept && changed <= version->size / UNDO_SAVING;
}

static void plan_restoring(const Split *split, size_t i) {
    for (const Tensor *version = split->graph.joint->outputs[i];; version = ts_input(version, 0)) {
        int32_t position = ts_position(&split->listing, version);
        split->supply[position] = RESTORED;
        if (!is_update(version))
            return;
        split->undone[position] = true;
    }
}

bool ts_tmp_split(Split *split, const Joint *joint) {
    *split = (Split){.graph = *joint};
    const Listing *listing = &split->listing;
    if (!tmp_body_listing(&split->listing, joint->joint))
        return false;
    split->adjoint = tmp_flags(listing->count);
    split->undone = tmp_flags(listing->count);
    split->supply = tmp_array(listing->count, sizeof *split->supply);
    if (!split->adjoint || !split->undone || !split->supply)
        return false;
    for (size_t i = joint->input_count; i < joint->joint->input_count; i++)
        ts_flag(listing, split->adjoint, joint->joint->inputs[i]);
    ts_flag_dependents(listing, TAPE_VALUE, split->adjoint);
    if (!find_supplies(split))
        return false;
    for (size_t i = 0; i < joint->carried; i++)
        if (is_update(joint->joint->outputs[i]) && is_worth_restoring(split, i))
            plan_restoring(split, i);
    return ts_count_flags(split->undone, listing->count) == 0 || find_supplies(split);
}

bool ts_split_passes(const Split *split, size_t i) {
    return split->supply[ts_position(&split->listing, split->graph.joint->inputs[i])] == PASSED;
}

bool ts_split_restores(const Split *split, size_t i) {
    if (i >= split->graph.carried)
        return false;
    const Tensor *version = split->graph.joint->outputs[i];
    if (!ts_is_flagged(&split->listing, split->undone, version))
        return false;
    while (is_update(version))
        version = ts_input(version, 0);
    return version == split->graph.joint->inputs[i];
}

// ---- The halves
//
// A frame holds the link, and then in the order of the listing: each value that is kept, and for each update that is
// undone the part that it overwrote and its keys.

static size_t key_count(const Tensor *update) {
    return (size_t)ts_key_inputs(ts_attrs(update));
}

static bool tmp_frame_list(TmpTensorList *frame, const Split *split) {
    size_t undone = ts_count_flags(split->undone, split->listing.count);
    return ts_tmp_list(frame, 1 + split->listing.count + undone * (1 + TS_MAX_RANK));
}

static bool *tmp_forward_nodes(const Split *split) {
    const Listing *listing = &split->listing;
    const Body *joint = split->graph.joint;
    bool *flags = tmp_flags(listing->count);
    if (!flags)
        return NULL;
    for (size_t position = 0; position < listing->count; position++)
        flags[position] = split->supply[position] == KEPT;
    for (size_t i = 0; i < split->graph.output_count; i++)
        ts_flag(listing, flags, joint->outputs[i]);
    for (size_t i = 0; i < joint->trace.fallible_count; i++)
        if (!ts_is_flagged(listing, split->adjoint, joint->trace.fallible[i]))
            ts_flag(listing, flags, joint->trace.fallible[i]);
    ts_flag_dependencies(listing, TAPE_VALUE, flags);
    return flags;
}

static bool save_overwritten(const Split *split, Tensor *const *values, const Tensor *update, TmpTensorList *frame) {
    Tensor **in = ts_tmp_counterpart_inputs(&split->listing, values, update);
    if (!in)
        return false;
    ts_list_add(frame, ts_tmp(ts_pick(in[0], ts_attrs(update), in + 2)));
    ts_list_add_all(frame, in + 2, key_count(update));
    return true;
}

Tensor **ts_tmp_forward_half(const Split *split, Tensor *const *inputs, Tensor *link, Tensor **handle) {
    const Listing *listing = &split->listing;
    Tensor **values = ts_tmp_values(listing, split->graph.joint->inputs, inputs, split->graph.input_count);
    const bool *forward = tmp_forward_nodes(split);
    TmpTensorList frame;
    if (!values || !forward || !tmp_frame_list(&frame, split))
        return NULL;
    if (link)
        ts_list_add(&frame, link);
    for (size_t position = 0; position < listing->count; position++) {
        const Tensor *node = listing->nodes[position];
        if (!forward[position])
            continue;
        if (split->undone[position] && !save_overwritten(split, values, node, &frame))
            return NULL;
        if (!values[position])
            values[position] = ts_tmp_copy_of_node(listing, values, node);
        if (!values[position])
            return NULL;
        if (split->supply[position] == KEPT)
            ts_list_add(&frame, values[position]);
    }
    *handle = frame.count > 0 ? ts_tmp_push(frame.items, frame.count) : ts_tmp_no_frame();
    return *handle ? ts_tmp_counterparts(listing, values, split->graph.joint->outputs, split->graph.output_count)
                   : NULL;
}

static bool list_frame(const Split *split, Tensor *link, TmpTensorList *frame) {
    if (!tmp_frame_list(frame, split))
        return false;
    if (link)
        ts_list_add(frame, link);
    for (size_t position = 0; position < split->listing.count; position++) {
        Tensor *node = split->listing.nodes[position];
        if (split->undone[position]) {
            Tensor *part = ts_tmp(ts_header(ts_type(node), &((const Selection *)ts_attrs(node))->shape));
            if (!part)
                return false;
            ts_list_add(frame, part);
            ts_list_add_all(frame, ts_keys_of(ts_call(node)), key_count(node));
        }
        if (split->supply[position] == KEPT)
            ts_list_add(frame, node);
    }
    return true;
}

// What the backward half has so far.
typedef struct {
    const Split *split;
    Tensor **values;
    Tensor ***overwritten; // for an update that has yet to be undone, its part of the frame
} Backward;

static bool pop_frame(const Backward *backward, Tensor *handle, Tensor **link) {
    const Split *split = backward->split;
    TmpTensorList like;
    if (!list_frame(split, link ? handle : NULL, &like))
        return false;
    if (like.count == 0)
        return true;
    Tensor **next = ts_tmp_pop(handle, like.items, like.count);
    if (!next)
        return false;
    if (link)
        *link = *next++;
    for (size_t position = 0; position < split->listing.count; position++) {
        if (split->undone[position]) {
            backward->overwritten[position] = next;
            next += 1 + key_count(split->listing.nodes[position]);
        }
        if (split->supply[position] == KEPT)
            backward->values[position] = *next++;
    }
    return true;
}

// Undoes the flagged updates, the last first.
static bool undo(const Backward *backward, const bool *flags) {
    const Listing *listing = &backward->split->listing;
    for (size_t position = listing->count; position-- > 0;) {
        Tensor **saved = backward->overwritten[position];
        if (!saved || !flags[position])
            continue;
        const Tensor *update = listing->nodes[position];
        Tensor *before = ts_tmp(ts_put(backward->values[position], ts_attrs(update), saved + 1, saved[0], false));
        if (!before)
            return false;
        backward->values[ts_position(listing, ts_input(update, 0))] = before;
        backward->overwritten[position] = NULL;
    }
    return true;
}

static bool compute_nodes(const Backward *backward) {
    const Split *split = backward->split;
    const Listing *listing = &split->listing;
    Tensor **values = backward->values;
    for (size_t position = 0; position < listing->count; position++) {
        const Tensor *node = listing->nodes[position];
        if (split->supply[position] != COMPUTED || values[position])
            continue;
        if (is_checked_value(split, position))
            values[position] = ts_tmp_counterpart(listing, values, ts_input(node, 0));
        else
            values[position] = ts_tmp_copy_of_node(listing, values, node);
        if (!values[position])
            return false;
    }
    return true;
}

// Only the updates that lead to a version which is read are undone at first. The rest can then be undone in place.
static bool compute_gradients(const Backward *backward) {
    const Split *split = backward->split;
    const Listing *listing = &split->listing;
    bool *early = tmp_flags(listing->count);
    if (!early)
        return false;
    for (size_t position = 0; position < listing->count; position++) {
        if (split->undone[position]) {
            int32_t before = ts_position(listing, ts_input(listing->nodes[position], 0));
            early[position] = early[before] || split->supply[before] == RESTORED;
        }
    }
    return undo(backward, early) && compute_nodes(backward) && undo(backward, split->undone);
}

Tensor **ts_tmp_backward_half(const Split *split, Tensor **inputs, Tensor *const *seeds, Tensor *handle,
                              Tensor **link) {
    const Listing *listing = &split->listing;
    const Joint *graph = &split->graph;
    const Body *joint = graph->joint;
    Backward backward = {
        split,
        ts_tmp_values(listing, joint->inputs + graph->input_count, seeds, joint->input_count - graph->input_count),
        tmp_array(listing->count, sizeof(Tensor **))};
    if (!backward.values || !backward.overwritten)
        return NULL;
    for (size_t i = 0; i < graph->input_count; i++) {
        if (ts_split_passes(split, i))
            backward.values[ts_position(listing, joint->inputs[i])] = inputs[i];
        else if (ts_split_restores(split, i))
            backward.values[ts_position(listing, joint->outputs[i])] = inputs[i];
    }
    if (!pop_frame(&backward, handle, link) || !compute_gradients(&backward))
        return NULL;
    for (size_t i = 0; i < graph->carried; i++)
        if (ts_split_restores(split, i))
            inputs[i] = backward.values[ts_position(listing, joint->inputs[i])];
    size_t gradients = joint->output_count - graph->output_count;
    return ts_tmp_counterparts(listing, backward.values, joint->outputs + graph->output_count, gradients);
}

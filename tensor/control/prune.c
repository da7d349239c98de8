// A node that had a symbolic input must keep one. Otherwise it would run while the plan is made, even if it is in a
// branch that is never taken.
#include "tensor/control/prune.h"
#include "tensor/control/control.h"
#include "tensor/control/flatten.h"
#include "tensor/control/frame.h"
#include "tensor/control/nodes.h"
#include "tensor/ops/index/selection.h"
#include "tensor/ops/shape/formula.h"

// A branch on single values becomes a `where` if it has no more nodes than this, and they are quick.
enum { MAX_FLATTENED_NODES = 4 };

// What is wanted of the node at a position.
typedef struct {
    bool applied;
    bool read;     // its value is, and not only its check
    bool *results; // for a loop or a branch, those that are read
    // Then its pruned bodies. The notes flag the inputs of the call that they take, and then the results that they
    // give.
    const Derivation *pruned;
} Need;

typedef struct {
    Listing listing;
    Need *needs;
} Needs;

static const Derivation *pruned_call(const Call *call, const bool *results);

static const bool *kept_inputs(const Derivation *pruned) {
    return (const bool *)pruned->notes->data;
}

// The symbolic input that both sides of a branch give as result i, or NULL.
static Tensor *passed_on(const Call *call, size_t i) {
    Body *const *sides = ts_bodies(call);
    for (size_t k = 0; call->op->control == CONTROL_BRANCH && k < sides[0]->input_count; k++)
        if (sides[0]->outputs[i] == sides[0]->inputs[k] && sides[1]->outputs[i] == sides[1]->inputs[k])
            return call->in[1 + k]->symbolic ? call->in[1 + k] : NULL;
    return NULL;
}

// A symbolic input of the call, if none of those that are kept is.
static Tensor *anchor_of(const Call *call, const bool *kept) {
    Tensor *anchor = NULL;
    for (int i = 0; i < call->count; i++) {
        if (call->in[i]->symbolic && kept[i])
            return NULL;
        if (call->in[i]->symbolic && !anchor)
            anchor = call->in[i];
    }
    return anchor;
}

static int first_key(const Call *call) {
    return (int)(ts_keys_of(call) - call->in);
}

// A selection whose result is not read need only have its keys checked, which takes neither the whole nor a value.
static bool only_checks_keys(const Need *need, const Call *call) {
    if (need->read || call->op->check != CHECK_KEYS)
        return false;
    for (int i = first_key(call); i < call->count; i++)
        if (call->in[i]->symbolic)
            return true;
    return first_key(call) == call->count;
}

// ---- Finding the needs

static void need(const Needs *needs, const Tensor *tensor, bool read) {
    int32_t position = tensor ? ts_position(&needs->listing, tensor) : OFF_TAPE;
    if (position != OFF_TAPE) {
        needs->needs[position].applied = true;
        needs->needs[position].read |= read;
    }
}

static bool need_for_control(const Needs *needs, Need *own, const Call *call) {
    own->pruned = pruned_call(call, own->results);
    if (!own->pruned)
        return false;
    for (int i = 0; i < call->count; i++)
        if (kept_inputs(own->pruned)[i])
            need(needs, call->in[i], true);
    need(needs, anchor_of(call, kept_inputs(own->pruned)), true);
    return true;
}

static void need_for_result(const Needs *needs, const Tensor *result) {
    const Tensor *tuple = ts_input(result, 0);
    size_t index = (size_t)ts_result_index(result);
    Tensor *same = passed_on(ts_call(tuple), index);
    need(needs, same ? same : tuple, true);
    bool *results = needs->needs[ts_position(&needs->listing, tuple)].results;
    if (results && !same)
        results[index] = true;
}

static bool need_inputs(const Needs *needs, size_t position) {
    const Tensor *node = needs->listing.nodes[position];
    const Call *call = ts_call(node);
    Need *own = &needs->needs[position];
    if (own->results)
        return need_for_control(needs, own, call);
    if (ts_result_index(node) >= 0)
        need_for_result(needs, node);
    else
        for (int i = only_checks_keys(own, call) ? first_key(call) : 0; i < call->count; i++)
            need(needs, call->in[i], true);
    return true;
}

// With no flags, all the outputs are read.
static bool find_needs(Needs *needs, const Graph *graph, const bool *outputs) {
    const Listing *listing = &needs->listing;
    if (!ts_tmp_listing(&needs->listing, graph, graph->trace ? graph->trace->start_serial : 0))
        return false;
    needs->needs = tmp_array(listing->count, sizeof(Need));
    for (size_t position = 0; needs->needs && position < listing->count; position++) {
        const Tensor *node = listing->nodes[position];
        if (ts_is_leaf(listing, node) || ts_body_count(ts_call(node)->op) == 0)
            continue;
        needs->needs[position].results = tmp_flags((size_t)node->size);
        if (!needs->needs[position].results)
            return false;
    }
    if (!needs->needs)
        return false;
    for (size_t i = 0; i < graph->output_count; i++)
        if (!outputs || outputs[i])
            need(needs, graph->outputs[i], true);
    for (size_t i = 0; graph->trace && i < graph->trace->fallible_count; i++)
        need(needs, graph->trace->fallible[i], false);
    for (size_t position = listing->count; position-- > 0;) {
        bool has_inputs = needs->needs[position].applied && !ts_is_leaf(listing, listing->nodes[position]);
        if (has_inputs && !need_inputs(needs, position))
            return false;
    }
    return true;
}

// ---- Copying what is needed

static bool is_small_branch(const Call *call) {
    Body *const *sides = ts_bodies(call);
    for (int side = 0; side < 2; side++) {
        const BodyTraits *traits = ts_body_traits(sides[side]);
        if (!traits->can_be_masked || !traits->is_quick || traits->widest > 1 || ts_body_can_fail(sides[side]))
            return false;
    }
    for (size_t i = 0; i < sides[0]->output_count; i++)
        if (sides[0]->outputs[i]->size != 1)
            return false;
    for (size_t i = 0; i < sides[0]->input_count; i++)
        if (sides[0]->inputs[i]->size != 1)
            return false;
    return call->in[0]->symbolic && sides[0]->nodes + sides[1]->nodes <= MAX_FLATTENED_NODES;
}

static Tensor **tmp_apply_pruned(const Call *original, Body *const *bodies, Tensor *const *in) {
    if (original->op->control == CONTROL_LOOP) {
        LoopAttrs loop = *(const LoopAttrs *)original->attrs;
        loop.body = bodies[0];
        return ts_tmp_results(ts_apply_loop(loop, in));
    }
    Call call = {original->op, in, 1 + (int)bodies[0]->input_count, &(BranchAttrs){{bodies[0], bodies[1]}}};
    if (is_small_branch(&call))
        return ts_tmp_body_outputs(ts_flattened_branch(&call), in);
    return ts_tmp_results(ts_apply_branch(bodies[0], bodies[1], in));
}

// The tuple has NULL for the results that were dropped.
static Tensor *tmp_pruned_node(const Listing *listing, Tensor *const *values, const Tensor *node,
                               const Derivation *pruned) {
    const Call *call = ts_call(node);
    const bool *kept = kept_inputs(pruned);
    TmpTensorList originals;
    if (!ts_tmp_list(&originals, (size_t)call->count))
        return NULL;
    ts_list_add_flagged(&originals, call->in, kept, (size_t)call->count);
    Tensor **in = ts_tmp_counterparts(listing, values, originals.items, originals.count);
    Tensor *anchor = anchor_of(call, kept);
    if (in && anchor)
        in[0] = ts_tmp_anchored(in[0], ts_tmp_counterpart(listing, values, anchor));
    Tensor **next = in && in[0] ? tmp_apply_pruned(call, pruned->bodies, in) : NULL;
    Tensor *tuple = next ? ts_tmp(ts_tuple_new((int)node->size)) : NULL;
    for (int i = 0; tuple && i < node->size; i++)
        if (kept[call->count + i])
            ts_parts(tuple)[i] = ts_retain(*next++);
    return tuple;
}

static Tensor *tmp_check_of_keys(const Listing *listing, Tensor *const *values, const Call *call) {
    Tensor **keys = ts_tmp_counterparts(listing, values, ts_keys_of(call), (size_t)ts_key_inputs(call->attrs));
    return keys ? ts_tmp(ts_pick(ts_tmp(ts_zeros_like(call->in[0])), call->attrs, keys)) : NULL;
}

static Tensor *tmp_needed_node(const Needs *needs, Tensor *const *values, size_t position) {
    const Listing *listing = &needs->listing;
    Tensor *node = listing->nodes[position];
    const Need *own = &needs->needs[position];
    if (ts_is_leaf(listing, node))
        return node;
    if (own->pruned)
        return tmp_pruned_node(listing, values, node, own->pruned);
    if (only_checks_keys(own, ts_call(node)))
        return tmp_check_of_keys(listing, values, ts_call(node));
    int index = ts_result_index(node);
    Tensor *same = index < 0 ? NULL : passed_on(ts_call(ts_input(node, 0)), (size_t)index);
    return same ? ts_tmp_counterpart(listing, values, same) : ts_tmp_copy_of_node(listing, values, node);
}

// A leaf that has no value yet stands for itself.
static bool copy_needed(const Needs *needs, Tensor **values) {
    for (size_t position = 0; values && position < needs->listing.count; position++) {
        if (!needs->needs[position].applied || values[position])
            continue;
        values[position] = tmp_needed_node(needs, values, position);
        if (!values[position])
            return false;
    }
    return values != NULL;
}

Tensor **ts_tmp_pruned_outputs(const Graph *graph) {
    Needs needs;
    if (!find_needs(&needs, graph, NULL))
        return NULL;
    Tensor **values = tmp_tensors(needs.listing.count);
    return copy_needed(&needs, values)
               ? ts_tmp_counterparts(&needs.listing, values, graph->outputs, graph->output_count)
               : NULL;
}

// ---- Bodies

// Finds the needs of a body, and flags the inputs among them.
static bool find_inputs(Needs *needs, const Body *body, const bool *outputs, bool *inputs) {
    Graph graph = ts_body_graph(body);
    if (!find_needs(needs, &graph, outputs))
        return false;
    for (size_t i = 0; i < body->input_count; i++)
        inputs[i] |= needs->needs[ts_position(&needs->listing, body->inputs[i])].applied;
    return true;
}

static bool build_pruned(BodyBuilder *builder, const Body *body, const Needs *needs, const bool *inputs,
                         const bool *outputs) {
    Tensor **x = tmp_tensors(body->input_count);
    if (!x || !ts_body_some_inputs(builder, body->inputs, inputs, body->input_count, x))
        return false;
    Tensor **values = ts_tmp_values(&needs->listing, body->inputs, x, body->input_count);
    if (!copy_needed(needs, values))
        return false;
    for (size_t i = 0; i < body->output_count; i++)
        if (outputs[i] && !ts_body_output(builder, ts_tmp_counterpart(&needs->listing, values, body->outputs[i])))
            return false;
    builder->body->leaves_frames = body->leaves_frames;
    // A node must have a result.
    return builder->body->output_count > 0 ||
           ts_body_output(builder, ts_tmp(ts_unset(ts_strong(TS_BOOL), &ts_scalar_shape)));
}

static Body *pruned_body(const Body *body, const Needs *needs, const bool *inputs, const bool *outputs) {
    BodyBuilder builder;
    if (!ts_body_begin(&builder))
        return NULL;
    bool ok = build_pruned(&builder, body, needs, inputs, outputs);
    return ts_body_end(&builder, ok);
}

static bool prune_loop(const Body *body, bool *inputs, bool *results, Body **pruned) {
    for (size_t i = 0; i < body->output_count; i++)
        inputs[i] |= results[i];
    Needs needs;
    size_t carried;
    do {
        carried = ts_count_flags(inputs, body->output_count);
        memcpy(results, inputs, body->output_count * sizeof *results);
        if (!find_inputs(&needs, body, results, inputs))
            return false;
    } while (ts_count_flags(inputs, body->output_count) > carried);
    *pruned = pruned_body(body, &needs, inputs, results);
    return *pruned != NULL;
}

static bool prune_branch(Body *const *sides, bool *inputs, const bool *results, Body **pruned) {
    Needs needs[2];
    for (int side = 0; side < 2; side++)
        if (!find_inputs(&needs[side], sides[side], results, inputs))
            return false;
    pruned[0] = pruned_body(sides[0], &needs[0], inputs, results);
    pruned[1] = pruned[0] ? pruned_body(sides[1], &needs[1], inputs, results) : NULL;
    return pruned[1] != NULL;
}

static bool prune(const Call *call, const bool *read, Derivation *derivation) {
    Body *const *bodies = ts_bodies(call);
    size_t count = bodies[0]->output_count;
    derivation->notes = ts_new_zeroed(ts_strong(TS_BOOL), TS_SHAPE(call->count + (int64_t)count));
    if (!derivation->notes)
        return false;
    bool *inputs = (bool *)derivation->notes->data;
    bool *results = memcpy(inputs + call->count, read, count * sizeof *read);
    inputs[0] = true;
    if (call->op->control == CONTROL_LOOP)
        return prune_loop(bodies[0], inputs, results, derivation->bodies);
    return prune_branch(bodies, inputs + 1, results, derivation->bodies);
}

static const Derivation *pruned_call(const Call *call, const bool *results) {
    Body *source = ts_bodies(call)[0];
    Recipe recipe = {.kind = DERIVED_PRUNED, .bytes = {results}, .lengths = {source->output_count}};
    if (call->op->control == CONTROL_BRANCH)
        recipe.numbers[0] = (int64_t)ts_body_number(ts_bodies(call)[1]);
    const Derivation *known = ts_derived(source, &recipe);
    if (known)
        return known;
    Derivation derivation = {0};
    TmpMark mark = ts_tmp_mark();
    bool ok = prune(call, results, &derivation);
    ts_tmp_end(mark, NULL);
    if (ok)
        return ts_keep_derived(source, &recipe, derivation);
    ts_derivation_release(&derivation);
    return NULL;
}

// From graphs that have just been traced to loops and branches. A graph is closed by copying it onto new placeholders:
// one for each carried value, and one for each tensor that it captures from outside.
#include "tensor/compile/schedule.h"
#include "tensor/control/control.h"
#include "tensor/control/nodes.h"
#include "tensor/graph/widening.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/transforms/custom.h"

Tensor *ts_unset(ElementType type, const Shape *shape) {
    Tensor *zeros = ts_full(type, shape, 0);
    if (zeros)
        zeros->unset = true;
    return zeros;
}

// A graph, divided into the nodes that go into its body and those that stay outside.
typedef struct {
    const Graph *graph;
    Listing listing;
    bool *inside;
    bool *used; // by the body, as a node or as an input
} Division;

static bool divide(Division *division, const Graph *graph) {
    division->graph = graph;
    if (!ts_tmp_listing(&division->listing, graph, graph->trace->start_serial))
        return false;
    division->inside = tmp_flags(division->listing.count);
    division->used = tmp_flags(division->listing.count);
    return division->inside && division->used;
}

static void flag_inputs(const Listing *listing, bool *flags, const Tensor *node) {
    for (int i = 0; i < ts_call(node)->count; i++)
        ts_flag(listing, flags, ts_input(node, i));
}

static bool is_captured(const Division *division, size_t position) {
    return division->used[position] && !division->inside[position];
}

// Declines early what the rules would, while the caller can still do without a node.
static bool check_gradient_obstacle(const Body *body, Tensor *const *in, size_t count) {
    const char *obstacle = ts_body_traits(body)->gradient_obstacle;
    if (!obstacle)
        return true;
    RuleWatch watch;
    ts_rule_watch_begin(&watch);
    ts_rule_watch_end(&watch);
    bool tracked = watch.open_scope != 0;
    for (size_t i = 0; i < count; i++)
        tracked |= ts_node(in[i]) && ts_node(in[i])->scope;
    return !tracked || ts_decline("%s", obstacle);
}

// ---- Loops

// Whether a value is so much larger than those that it is made from that computing it again beats reading it.
static bool is_expansion(const Tensor *node, int64_t source_size) {
    const Op *op = ts_call(node)->op;
    return node->size > source_size && (op->view || (op->opcode && node->size >= DEFER_MIN_SIZE));
}

// For each node, the size of the largest stored tensor that it can be computed from, element by element.
static int64_t *tmp_source_sizes(const Listing *listing) {
    int64_t *sizes = tmp_array(listing->count, sizeof *sizes);
    for (size_t position = 0; sizes && position < listing->count; position++) {
        const Tensor *node = listing->nodes[position];
        const Call *call = ts_call(node);
        sizes[position] = node->size;
        if (ts_is_leaf(listing, node) || !(call->op->opcode || call->op->view))
            continue;
        int64_t largest = 0;
        for (int i = 0; i < call->count; i++) {
            int32_t from = ts_position(listing, call->in[i]);
            largest = ts_max(largest, from == OFF_TAPE ? call->in[i]->size : sizes[from]);
        }
        sizes[position] = ts_min(largest, node->size);
    }
    return sizes;
}

// A value that every round passes on as it is need not be carried. A gradient would keep it for each round.
static bool is_carried(const Graph *round, size_t i) {
    return i == 0 || round->outputs[i] != round->placeholders[i];
}

// A cast that a product sees through costs nothing inside the loop. Outside, it would be stored.
static void keep_widenings_inside(Division *division, const Call *call) {
    for (int i = 0; i < call->count; i++) {
        const Tensor *x = call->in[i];
        bool goes_on = x->size >= DEFER_MIN_SIZE && ts_skips_widening(call, i);
        while (goes_on && ts_position(&division->listing, x) != OFF_TAPE && !ts_is_leaf(&division->listing, x)) {
            ts_flag(&division->listing, division->inside, x);
            goes_on = ts_call(x)->op->view != NULL;
            x = ts_input(x, 0);
        }
    }
}

// A loop within might never end, so like a call that can fail, it must run only if there is a round.
static bool divide_round(Division *division, const Graph *round) {
    if (!divide(division, round))
        return false;
    const Listing *listing = &division->listing;
    const int64_t *source_sizes = tmp_source_sizes(listing);
    if (!source_sizes)
        return false;
    for (size_t i = 0; i < round->output_count; i++) {
        if (is_carried(round, i)) {
            ts_flag(listing, division->inside, round->placeholders[i]);
            ts_flag(listing, division->used, round->outputs[i]);
        }
    }
    for (size_t position = 0; position < listing->count; position++) {
        const Tensor *node = listing->nodes[position];
        if (!ts_is_leaf(listing, node))
            division->inside[position] = ts_can_fail(ts_call(node)->op) || ts_call(node)->op->control;
    }
    ts_flag_dependents(listing, TAPE_VALUE, division->inside);
    for (size_t position = listing->count; position-- > 0;) {
        const Tensor *node = listing->nodes[position];
        if (ts_is_leaf(listing, node))
            continue;
        division->inside[position] |= division->used[position] && is_expansion(node, source_sizes[position]);
        if (division->inside[position]) {
            flag_inputs(listing, division->used, node);
            keep_widenings_inside(division, ts_call(node));
        }
    }
    return true;
}

// The value of each node that stays outside. It is the node itself, unless that depends on a placeholder which turned
// out not to be carried.
static Tensor **tmp_outer_values(const Division *division, Tensor *const *initial) {
    const Listing *listing = &division->listing;
    const Graph *round = division->graph;
    Tensor **values = tmp_tensors(listing->count);
    bool *stale = tmp_flags(listing->count);
    bool *wanted = tmp_flags(listing->count);
    if (!values || !stale || !wanted)
        return NULL;
    for (size_t i = 0; i < round->placeholder_count; i++) {
        int32_t position = ts_position(listing, round->placeholders[i]);
        values[position] = initial[i];
        stale[position] = true;
    }
    ts_flag_dependents(listing, TAPE_VALUE, stale);
    for (size_t position = 0; position < listing->count; position++) {
        wanted[position] = is_captured(division, position);
        if (!stale[position])
            values[position] = listing->nodes[position];
    }
    ts_flag_dependencies(listing, TAPE_VALUE, wanted);
    return ts_copy_nodes(listing, wanted, values) ? values : NULL;
}

// Also sets the inputs of the loop.
static bool close_round(BodyBuilder *builder, const Division *division, Tensor *const *outer, Tensor **in) {
    const Listing *listing = &division->listing;
    const Graph *round = division->graph;
    Tensor **values = tmp_tensors(listing->count);
    if (!values)
        return false;
    for (size_t i = 0; i < round->placeholder_count + listing->count; i++) {
        bool is_placeholder = i < round->placeholder_count;
        size_t position = i - round->placeholder_count;
        if (is_placeholder)
            position = (size_t)ts_position(listing, round->placeholders[i]);
        if (is_placeholder ? !is_carried(round, i) : !is_captured(division, position))
            continue;
        *in++ = outer[position];
        values[position] = ts_body_input_like(builder, listing->nodes[position]);
        if (!values[position])
            return false;
    }
    if (!ts_copy_nodes(listing, division->inside, values))
        return false;
    for (size_t i = 0; i < round->output_count; i++)
        if (is_carried(round, i) && !ts_body_output(builder, ts_tmp_counterpart(listing, values, round->outputs[i])))
            return false;
    return true;
}

static bool make_loop(const Graph *round, Tensor *const *initial, int64_t rounds, Tensor **results) {
    Division division;
    if (!divide_round(&division, round))
        return false;
    Tensor **outer = tmp_outer_values(&division, initial);
    Tensor **in = tmp_tensors(division.listing.count);
    BodyBuilder builder;
    if (!outer || !in || !ts_body_begin(&builder))
        return false;
    bool ok = close_round(&builder, &division, outer, in);
    Body *body = ts_body_end(&builder, ok);
    Tensor **carried = NULL;
    if (body && check_gradient_obstacle(body, in, body->input_count))
        carried = ts_tmp_results(ts_apply_loop((LoopAttrs){.body = body, .rounds = rounds}, in));
    ts_body_release(body);
    for (size_t i = 0; carried && i < round->output_count; i++)
        results[i] = ts_retain(is_carried(round, i) ? *carried++ : initial[i]);
    return carried != NULL;
}

bool ts_loop(const Graph *round, Tensor *const *initial, int64_t rounds, Tensor **results) {
    assert(round->placeholder_count == round->output_count && round->output_count > 0);
    assert(initial[0]->dtype == TS_BOOL && ts_rank(initial[0]) == 0);
    for (size_t i = 0; i < round->output_count; i++)
        results[i] = NULL;
    TmpMark mark = ts_tmp_mark();
    bool ok = make_loop(round, initial, rounds, results);
    ts_tmp_end(mark, NULL);
    return ok;
}

// ---- Branches

static bool divide_side(Division *division, const Graph *side) {
    assert(side->placeholder_count == 0);
    if (!divide(division, side))
        return false;
    for (size_t position = 0; position < division->listing.count; position++) {
        division->used[position] = true;
        division->inside[position] = !ts_is_leaf(&division->listing, division->listing.nodes[position]);
    }
    return true;
}

// Lists what either side captures, once, and counts it.
static size_t list_captures(const Division *sides, Tensor **captures) {
    size_t count = 0;
    for (int side = 0; side < 2; side++) {
        const Listing *listing = &sides[side].listing;
        for (size_t position = 0; position < listing->count; position++) {
            if (!is_captured(&sides[side], position))
                continue;
            int32_t earlier = side == 0 ? OFF_TAPE : ts_position(&sides[0].listing, listing->nodes[position]);
            if (earlier == OFF_TAPE || !is_captured(&sides[0], (size_t)earlier))
                captures[count++] = listing->nodes[position];
        }
    }
    return count;
}

static bool copy_side(BodyBuilder *builder, const Division *side, Tensor *const *captures, size_t count) {
    const Listing *listing = &side->listing;
    Tensor **values = tmp_tensors(listing->count);
    if (!values || !ts_body_inputs_like(builder, captures, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        int32_t position = ts_position(listing, captures[i]);
        if (position != OFF_TAPE && is_captured(side, (size_t)position))
            values[position] = builder->body->inputs[i];
    }
    if (!ts_copy_nodes(listing, side->inside, values))
        return false;
    for (size_t i = 0; i < side->graph->output_count; i++)
        if (!ts_body_output(builder, ts_tmp_counterpart(listing, values, side->graph->outputs[i])))
            return false;
    // A node must have a result.
    return side->graph->output_count > 0 ||
           ts_body_output(builder, ts_tmp(ts_unset(ts_strong(TS_BOOL), &ts_scalar_shape)));
}

static Body *close_side(const Division *side, Tensor *const *captures, size_t count) {
    BodyBuilder builder;
    if (!ts_body_begin(&builder))
        return NULL;
    bool ok = copy_side(&builder, side, captures, count);
    Body *body = ts_body_end(&builder, ok);
    if (!body || check_gradient_obstacle(body, captures, count))
        return body;
    ts_body_release(body);
    return NULL;
}

static Tensor **tmp_branch(Tensor *condition, const Graph *if_true, const Graph *if_false) {
    Division sides[2];
    if (!divide_side(&sides[0], if_true) || !divide_side(&sides[1], if_false))
        return NULL;
    Tensor **in = tmp_tensors(1 + sides[0].listing.count + sides[1].listing.count);
    if (!in)
        return NULL;
    in[0] = condition;
    size_t count = list_captures(sides, in + 1);
    Body *first = close_side(&sides[0], in + 1, count);
    Body *second = first ? close_side(&sides[1], in + 1, count) : NULL;
    Tensor **results = ts_tmp_results(ts_apply_branch(first, second, in));
    ts_body_release(first);
    ts_body_release(second);
    return results;
}

bool ts_branch(Tensor *condition, const Graph *if_true, const Graph *if_false, Tensor **results) {
    assert(condition->dtype == TS_BOOL && ts_rank(condition) == 0);
    assert(if_true->output_count == if_false->output_count);
    TmpMark mark = ts_tmp_mark();
    Tensor **joined = tmp_branch(condition, if_true, if_false);
    for (size_t i = 0; i < if_true->output_count; i++)
        results[i] = joined ? ts_retain(joined[i]) : NULL;
    ts_tmp_end(mark, NULL);
    return joined != NULL;
}

#include "tensor/control/batch_ways.h"
#include "tensor/control/dependence.h"
#include "tensor/control/pullback.h"
#include "tensor/transforms/custom.h"
#include <math.h>

// A body is narrow if none of its operations works on more elements than this. Running the examples together then
// saves little that native code does not.
enum { NARROW_SIZE = 1024 };

// The most nodes that a branch may have for both its sides to run.
enum { MAX_SELECTED_NODES = 64 };

static bool is_cheap_branch(const Call *call) {
    if (call->op->control != CONTROL_BRANCH)
        return false;
    Body *const *sides = ts_bodies(call);
    const BodyTraits *a = ts_body_traits(sides[0]);
    const BodyTraits *b = ts_body_traits(sides[1]);
    if (!a->can_be_masked || !b->can_be_masked)
        return false;
    for (size_t i = 0; i < sides[0]->input_count; i++)
        if (sides[0]->inputs[i]->size > NARROW_SIZE)
            return false;
    return sides[0]->nodes + sides[1]->nodes <= MAX_SELECTED_NODES && ts_max(a->widest, b->widest) <= NARROW_SIZE;
}

static bool choose_way_of_node(const Listing *listing, const bool *batched, const Tensor *node, Way *way) {
    const bool *inputs = ts_tmp_input_flags(listing, batched, node);
    return inputs && ts_choose_way(ts_call(node), inputs, way);
}

// Sets `*apart` if the examples would run apart somewhere in a body, and otherwise leaves it.
static bool find_parting(const Body *body, const bool *batched, bool *apart) {
    Listing listing;
    const bool *flags =
        tmp_body_listing(&listing, body) ? ts_tmp_dependents(&listing, body, TAPE_VALUE, batched) : NULL;
    for (size_t position = 0; flags && !*apart && position < listing.count; position++) {
        const Tensor *node = listing.nodes[position];
        if (!flags[position] || ts_body_count(ts_call(node)->op) == 0)
            continue;
        Way way;
        if (!choose_way_of_node(&listing, flags, node, &way))
            return false;
        *apart = way == APART;
    }
    return flags != NULL;
}

// If the examples must part somewhere in a narrow loop, they had better do so once, and not in every round.
static bool choose_way_of_control(const Call *call, const bool *batched, Way *way) {
    Body *const *bodies = ts_bodies(call);
    bool *inputs = ts_tmp_copy_of_flags(batched, (size_t)call->count);
    if (!ts_flag_results(call, TAPE_VALUE, inputs, tmp_flags(bodies[0]->output_count)))
        return false;
    bool apart = inputs[0];
    for (int i = 0; i < ts_body_count(call->op); i++)
        apart |= bodies[i]->calls_host;
    if (call->op->control == CONTROL_LOOP) {
        apart |= ((const LoopAttrs *)call->attrs)->independent != 0;
        if (!apart && ts_body_traits(bodies[0])->widest <= NARROW_SIZE && !find_parting(bodies[0], inputs, &apart))
            return false;
    }
    *way = TOGETHER;
    if (apart)
        *way = is_cheap_branch(call) ? BOTH_SIDES : APART;
    return true;
}

// A pullback goes the way of its function, in which each example has its own copy of what is wanted.
bool ts_choose_way(const Call *call, const bool *batched, Way *way) {
    if (call->op->control != CONTROL_PULLBACK)
        return choose_way_of_control(call, batched, way);
    Pullback pullback;
    if (!ts_tmp_pullback(&pullback, call, call->in))
        return false;
    for (size_t i = 0; i < pullback.function->input_count; i++)
        pullback.wanted[i] |= batched[i];
    return choose_way_of_control(ts_only_call(pullback.function), pullback.wanted, way);
}

// ---- Whole functions

// Whether running the examples together would do little for a node, or native code can do it for one example.
static bool suits_one_example(const Tensor *node) {
    const Call *call = ts_call(node);
    const Op *op = call->op;
    if (ts_is_custom_gradient(op) || (!node->is_tuple && node->dtype == TS_STR))
        return false;
    if (op->primitive == PRIM_MATMUL)
        return ts_max(call->in[0]->size, call->in[1]->size) <= NARROW_SIZE;
    if (!op->primitive || op->reverse_onto || op->updates)
        return true;
    return op->primitive == PRIM_CONCAT || op->primitive == PRIM_COPY;
}

// What the nodes of a function say about running all of it for one example at a time.
typedef struct {
    bool parts, parts_for_a_loop, calls_host;
    bool loses;     // much by not having the whole batch
    double repeats; // the most rounds of a loop
    int64_t widest; // in a body
} Findings;

static void note_control(Findings *findings, const Call *call, Way way) {
    for (int i = 0; i < ts_body_count(call->op); i++) {
        const BodyTraits *traits = ts_body_traits(ts_bodies(call)[i]);
        double repeats = traits->repeats * ts_most_rounds(call);
        findings->parts |= way == APART;
        findings->parts_for_a_loop |= way == APART && repeats > 1;
        findings->repeats = fmax(findings->repeats, repeats);
        findings->widest = ts_max(findings->widest, traits->widest);
        findings->loses |= way != APART && traits->widest > NARROW_SIZE;
    }
}

static bool examine(const Listing *listing, const bool *batched, Findings *findings) {
    for (size_t position = 0; position < listing->count; position++) {
        const Tensor *node = listing->nodes[position];
        const Call *call = ts_call(node);
        if (!batched[position])
            continue;
        findings->loses |= !suits_one_example(node);
        findings->calls_host |= ts_calls_host(call);
        if (ts_body_count(call->op) == 0)
            continue;
        Way way;
        if (!choose_way_of_node(listing, batched, node, &way))
            return false;
        note_control(findings, call, way);
    }
    return true;
}

// If the examples part for a loop, they may as well for the rest of the function. Then what passes between its nodes
// is never stored for the whole batch, and a gradient keeps the frames of only one example. If they stay together
// through a long and narrow loop, tiles do the same, and keep what it carries in the nearest cache.
static int64_t tile_for(const Findings *findings, int64_t batch) {
    enum { TILE_SIZE = 256, MIN_TILE = 32, MIN_TILES = 4, MIN_REPEATS = 16, LANES = 16 };
    if (findings->calls_host || (findings->parts_for_a_loop && !findings->loses))
        return 1;
    int64_t most = TILE_SIZE / ts_max(findings->widest, 1) / LANES * LANES;
    if (findings->loses || findings->parts || findings->repeats < MIN_REPEATS || most < MIN_TILE)
        return 0;
    return batch >= MIN_TILES * most ? most : 0;
}

bool ts_choose_tile(const Listing *listing, const bool *batched, int64_t batch, int64_t *tile) {
    Findings findings = {0};
    if (!examine(listing, batched, &findings))
        return false;
    *tile = tile_for(&findings, batch);
    return true;
}

#include "tensor/compile/defer.h"

#include <assert.h>

#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/graph/profile.h"

enum {
    // A chain may keep this many large tensors alive that nothing else wants. Without a bound, `total = total + x` in a
    // loop would hold every x.
    MOST_ORPHANS = 2,
    // A value that passes keep recomputing, as a long backward pass does, is stored in the end.
    MOST_PASSES = 6,
    // A pass that overwrites an input cannot be interrupted, so it is limited to this many elements times values.
    MOST_WORK_IN_PLACE = 1 << 30,
};

typedef struct {
    Tensor *tensor;
    bool deferred, stored;
    uint8_t in[FUSED_MAX_OPERANDS]; // the members that are its inputs
    uint8_t value;                  // its number in the pass
    uint32_t freed_refs;            // references to it that will be gone after the pass
} Member;

// The deferred tensors under some roots and the computed ones that they read, inputs first.
typedef struct {
    uint64_t walk;
    int count;
    int cost; // the most values that its pass can have
    Member members[FUSED_MAX_VALUES];
} Chain;

enum { TOO_LONG = -1 };

static void start_chain(Chain *chain) {
    chain->walk = ts_new_walk();
    chain->count = chain->cost = 0;
}

// Adds a tensor and what it needs, and gives its position. The cost limit bounds the recursion.
static int join(Chain *chain, Tensor *tensor) {
    Member member = {.tensor = tensor, .deferred = !tensor->data};
    Node *node = member.deferred ? ts_node(tensor) : NULL;
    if (node && node->walk == chain->walk)
        return node->index;
    for (int i = 0; !node && i < chain->count; i++)
        if (chain->members[i].tensor == tensor)
            return i;
    chain->cost += node ? ts_fused_cost(&node->call) : 1;
    if (chain->cost > FUSED_MAX_VALUES)
        return TOO_LONG;
    if (node) {
        for (int i = 0; i < node->call.count; i++) {
            int input = join(chain, node->call.in[i]);
            if (input == TOO_LONG)
                return TOO_LONG;
            member.in[i] = (uint8_t)input;
        }
        node->walk = chain->walk;
        node->index = chain->count;
    }
    chain->members[chain->count] = member;
    return chain->count++;
}

static bool is_held_elsewhere(const Tensor *tensor) {
    return tensor->refs > tensor->inner_refs;
}

static int count_orphans(const Chain *chain) {
    int orphans = 0;
    for (int i = 0; i < chain->count; i++) {
        const Tensor *tensor = chain->members[i].tensor;
        orphans += tensor->buffer && tensor->buffer->bytes >= DEFER_MIN_SIZE * sizeof(float) &&
                   tensor->buffer->refs == 1 && !is_held_elsewhere(tensor);
    }
    return orphans;
}

static bool may_extend(const Call *call) {
    Chain chain;
    start_chain(&chain);
    chain.cost = ts_fused_cost(call);
    for (int i = 0; i < call->count; i++)
        if (join(&chain, call->in[i]) == TOO_LONG)
            return false;
    return count_orphans(&chain) <= MOST_ORPHANS;
}

bool ts_defer_prepare(const Call *call, const Tensor *out) {
    bool extends = false;
    for (int i = 0; i < call->count; i++) {
        Tensor *input = call->in[i];
        if (ts_is_deferred(input) && ts_shape_equal(&input->shape, &out->shape))
            extends = true;
        else if (!ts_force(input))
            return false;
    }
    return !extends || may_extend(call) || ts_defer_compute_all(call->in, (size_t)call->count);
}

bool ts_defer_has_room(size_t bytes) {
    size_t live = ts_memory_live(), limit = ts_memory_limit();
    return live < limit && bytes <= (limit - live) / 2;
}

// A pass that writes a full-size result also stores what the program still holds. A reduction does so only on the
// second occasion, so that naming the parts of a formula does not cost memory, and never if memory is short.
static void choose_stored(Chain *chain, bool reducing) {
    size_t bytes = 0;
    for (int i = 0; i < chain->count; i++) {
        Member *member = &chain->members[i];
        if (!member->deferred)
            continue;
        int earlier = ts_node(member->tensor)->passes;
        bool wanted = earlier >= MOST_PASSES || (is_held_elsewhere(member->tensor) && (!reducing || earlier > 0));
        if (wanted && (!reducing || ts_defer_has_room(bytes + ts_bytes(member->tensor)))) {
            member->stored = true;
            bytes += ts_bytes(member->tensor);
        }
        ts_node(member->tensor)->passes += earlier < MOST_PASSES;
    }
}

static bool loses_value(const Member *member) {
    const Node *node = ts_node(member->tensor);
    return member->freed_refs == member->tensor->refs && !(node && (ts_node_keeps_output(node) || node->call.op->lazy));
}

// An input that nothing will need after the pass, and whose memory can take the last result.
static Tensor *find_reusable(Chain *chain, const Tensor *result) {
    if (result->size > MOST_WORK_IN_PLACE / chain->count)
        return NULL;
    for (int i = chain->count - 1; i >= 0; i--) {
        const Member *member = &chain->members[i];
        Tensor *tensor = member->tensor;
        if (member->deferred) {
            const Node *node = ts_node(tensor);
            for (int k = 0; (member->stored || loses_value(member)) && k < node->call.count; k++)
                chain->members[member->in[k]].freed_refs += !ts_node_keeps_input(node, k);
        } else if (loses_value(member) && tensor->contiguous && tensor->size == result->size && tensor->buffer &&
                   tensor->buffer->refs == 1 && tensor->buffer->bytes == ts_bytes(result) &&
                   ts_bytes(tensor) == ts_bytes(result)) {
            return tensor;
        }
    }
    return NULL;
}

static bool allocate_stored(Chain *chain) {
    for (int i = 0; i < chain->count; i++) {
        const Member *member = &chain->members[i];
        if (member->stored && !member->tensor->data && !ts_allocate(member->tensor))
            return false;
    }
    return true;
}

static Tensor *last_tensor(const Chain *chain) {
    assert(chain->count > 0);
    return chain->members[chain->count - 1].tensor;
}

static const Fused *compile(Chain *chain, FusedBuilder *builder) {
    ts_fused_begin(builder, last_tensor(chain));
    for (int i = 0; i < chain->count; i++) {
        Member *member = &chain->members[i];
        if (!member->deferred) {
            member->value = (uint8_t)ts_fused_input(builder, member->tensor);
            continue;
        }
        int operands[FUSED_MAX_OPERANDS];
        for (int k = 0; k < FUSED_MAX_OPERANDS; k++)
            operands[k] = chain->members[member->in[k]].value;
        member->value = (uint8_t)ts_fused_step(builder, ts_call(member->tensor), member->tensor->dtype, operands);
        if (member->stored)
            ts_fused_store(builder, member->value, member->tensor);
    }
    return ts_fused_finish(builder);
}

// Inputs come first, so settling a member can free only those that have been dealt with.
static bool conclude(Chain *chain, bool ok) {
    for (int i = 0; i < chain->count; i++) {
        if (!chain->members[i].stored)
            continue;
        if (ok)
            ts_node_settle(chain->members[i].tensor);
        else
            ts_drop_data(chain->members[i].tensor);
    }
    return ok;
}

static bool is_fusion(const Chain *chain, int other_steps) {
    for (int i = 0; i < chain->count; i++)
        other_steps += chain->members[i].deferred;
    return other_steps > 1;
}

// The last member is a root, and any other roots are marked as stored.
static bool run_chain(Chain *chain) {
    Tensor *result = last_tensor(chain);
    ProfileMark mark = ts_profile_begin();
    choose_stored(chain, false);
    Tensor *reused = find_reusable(chain, result);
    if (reused)
        ts_share(result, reused, 0);
    FusedBuilder builder;
    bool ok = allocate_stored(chain) && ts_fused_run(compile(chain, &builder), !reused);
    ts_profile_end(mark, ts_call(result)->op, ts_current_profile && is_fusion(chain, 0));
    return conclude(chain, ok);
}

bool ts_defer_compute(Tensor *tensor) {
    return ts_defer_compute_all(&tensor, 1);
}

// Adds another root if the chain has room for it.
static void add_root(Chain *chain, Tensor *root) {
    int count = chain->count, cost = chain->cost, position = join(chain, root);
    if (position != TOO_LONG) {
        chain->members[position].stored = true;
        return;
    }
    while (chain->count > count)
        if (chain->members[--chain->count].deferred)
            ts_node(chain->members[chain->count].tensor)->walk = 0;
    chain->cost = cost;
}

bool ts_defer_compute_all(Tensor *const *tensors, size_t count) {
    enum { NEIGHBOURS = 8 };
    for (size_t i = 0; i < count; i++) {
        if (!tensors[i] || !ts_is_deferred(tensors[i]))
            continue;
        Chain chain;
        start_chain(&chain);
        for (size_t k = i; k < count && k <= i + NEIGHBOURS; k++)
            if (tensors[k] && ts_is_deferred(tensors[k]) && ts_shape_equal(&tensors[k]->shape, &tensors[i]->shape))
                add_root(&chain, tensors[k]);
        if (!run_chain(&chain))
            return false;
    }
    return true;
}

void ts_defer_discount_pass(Tensor *tensor) {
    if (!ts_is_deferred(tensor))
        return;
    Chain chain;
    start_chain(&chain);
    join(&chain, tensor);
    for (int i = 0; i < chain.count; i++) {
        Node *node = chain.members[i].deferred ? ts_node(chain.members[i].tensor) : NULL;
        if (node && node->passes > 0)
            node->passes--;
    }
}

bool ts_defer_fold(const Call *call, Tensor *out) {
    Tensor *x = call->in[0];
    if (!ts_is_deferred(x) && !ts_force(x))
        return false;
    ProfileMark mark = ts_profile_begin();
    Chain chain;
    start_chain(&chain);
    join(&chain, x);
    choose_stored(&chain, true);
    FusedBuilder builder;
    bool ok = allocate_stored(&chain) && ts_fused_reduce(compile(&chain, &builder), &x->shape, call, out);
    ts_profile_end(mark, call->op, ts_current_profile && is_fusion(&chain, 1));
    return conclude(&chain, ok);
}

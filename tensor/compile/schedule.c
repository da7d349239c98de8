#include "tensor/compile/schedule.h"

#include "tensor/compile/ir/builder.h"
#include "tensor/compile/schedule_parts.h"
#include "tensor/graph/evaluate.h"
#include "tensor/graph/profile.h"

enum {
    // A value that kernels keep recomputing, as those of a long backward pass do, is stored in the end.
    MAX_PASSES = 6,
    MAX_CHEAP_STEPS = 3,
    // A kernel that overwrites an input cannot be interrupted, so it is limited to this many elements times their
    // effort. That takes about a tenth of a second.
    MAX_WORK_IN_PLACE = 1 << 30,
    // How far along a list of tensors to look for others that can share a kernel with the first.
    MAX_NEIGHBOURS = 8,
};

// ---- Chains

typedef struct {
    Tensor *tensor;
    bool deferred, stored;
    uint8_t inputs[IR_MAX_OPERANDS]; // the members that it reads, if it is deferred
    uint8_t value;                   // its number in the kernel
    uint32_t chain_refs;             // references to it that the chain itself has
    uint32_t freed_refs;             // references to it that will be gone after the kernel
} Member;

// The deferred tensors under some roots and the computed ones that they read, inputs first.
typedef struct {
    uint64_t walk;
    int count;
    int cost; // the most values that its kernel can have
    Member members[IR_MAX_VALUES];
} Chain;

enum { NO_MEMBER = -1 };

static void start_chain(Chain *chain) {
    chain->walk = ts_new_walk();
    chain->count = chain->cost = 0;
}

int ts_call_cost(const Call *call) {
    if (!call->op->opcode)
        return 1;
    return ts_ir_step_cost(call->op->opcode, call->in[call->count - 1]->dtype);
}

// A deferred member's node notes its position. A computed one may have no node, and is searched for.
static int find_member(const Chain *chain, const Tensor *tensor) {
    if (!ts_is_computed(tensor)) {
        const Node *node = ts_node(tensor);
        return node->walk == chain->walk ? node->index : NO_MEMBER;
    }
    for (int i = 0; i < chain->count; i++)
        if (chain->members[i].tensor == tensor)
            return i;
    return NO_MEMBER;
}

// Adds a tensor and what it needs, and gives its position, or NO_MEMBER if it needs more than a chain, or the chain
// would be too long. That limit also bounds the recursion.
static int join(Chain *chain, Tensor *tensor) {
    assert(ts_is_computed(tensor) || ts_is_deferred(tensor));
    int position = find_member(chain, tensor);
    if (position != NO_MEMBER)
        return position;

    Member member = {.tensor = tensor, .deferred = !ts_is_computed(tensor)};
    Node *node = ts_node(tensor);
    if (member.deferred && node->staged)
        return NO_MEMBER;
    chain->cost += member.deferred ? ts_call_cost(&node->call) : 1;
    if (chain->cost > IR_MAX_VALUES)
        return NO_MEMBER;
    if (member.deferred) {
        for (int i = 0; i < node->call.count; i++) {
            int input = join(chain, node->call.in[i]);
            if (input == NO_MEMBER)
                return NO_MEMBER;
            member.inputs[i] = (uint8_t)input;
        }
        node->walk = chain->walk;
        node->index = chain->count;
    }
    chain->members[chain->count] = member;
    return chain->count++;
}

// Adds a tensor that is to be stored, if the chain has room for it.
static void add_root(Chain *chain, Tensor *root) {
    int count = chain->count;
    int cost = chain->cost;
    int position = join(chain, root);
    if (position != NO_MEMBER) {
        chain->members[position].stored = true;
        return;
    }
    for (int i = count; i < chain->count; i++)
        if (chain->members[i].deferred)
            ts_node(chain->members[i].tensor)->walk = 0;
    chain->count = count;
    chain->cost = cost;
}

// No chain is let grow too long for a kernel, so the first root always fits.
static Member *last_member(Chain *chain) {
    assert(chain->count > 0);
    return &chain->members[chain->count - 1];
}

static int input_count(const Member *member) {
    return member->deferred ? ts_node(member->tensor)->call.count : 0;
}

// ---- What joins a chain

static bool may_extend(const Call *call, const Tensor *out) {
    Chain chain;
    start_chain(&chain);
    chain.cost = ts_call_cost(call);
    for (int i = 0; i < call->count; i++)
        if (join(&chain, call->in[i]) == NO_MEMBER)
            return false;
    Orphans orphans = {.largest = ts_bytes(out)};
    for (int i = 0; i < chain.count; i++)
        ts_add_orphan(&orphans, chain.members[i].tensor);
    return ts_are_few(orphans, MAX_ORPHANS);
}

// An input that is broadcast is computed first, or each of its elements would be computed many times.
bool ts_schedule_defer(const Call *call, const Tensor *out) {
    if (ts_has_staged_input(call))
        return ts_defer_staged(call, out);
    bool extends_chain = false;
    for (int i = 0; i < call->count; i++) {
        Tensor *input = call->in[i];
        if (ts_is_deferred(input) && ts_shape_equal(&input->shape, &out->shape))
            extends_chain = true;
        else if (!ts_compute(input))
            return false;
    }
    if (!extends_chain || may_extend(call, out))
        return true;
    return ts_schedule_compute(call->in, (size_t)call->count);
}

// ---- What is stored

// A running program may never use a value that it has named. In a recording, whatever has no further use is gone.
Demand ts_demand_for(const Tensor *tensor, uint32_t own_refs) {
    if (ts_backend->records)
        return tensor->refs > own_refs ? DEMAND_CERTAIN : DEMAND_NONE;
    return ts_program_holds(tensor) ? DEMAND_POSSIBLE : DEMAND_NONE;
}

static bool is_arithmetic(IrOpcode opcode) {
    return opcode == IR_NEG || opcode == IR_SQUARE || (opcode >= IR_ADD && opcode <= IR_DIV);
}

// Whether a value takes no more than that many steps of arithmetic, on leaves of no more than that many bytes.
static bool fits_budget(const Tensor *tensor, int *steps, int64_t *bytes) {
    const Call *call = ts_call(tensor);
    // A small value that is still deferred is going to be stored.
    if (ts_is_computed(tensor) || (int64_t)ts_bytes(tensor) < *bytes / 16) {
        *bytes -= (int64_t)ts_bytes(tensor);
        return *bytes >= 0;
    }
    if (!is_arithmetic(call->op->opcode) || --*steps < 0)
        return false;
    for (int i = 0; i < call->count; i++)
        if (!fits_budget(call->in[i], steps, bytes))
            return false;
    return true;
}

// Computing a large value such as `x - mean` again takes less time than writing it would.
static bool is_cheap(const Tensor *tensor) {
    int64_t bytes = (int64_t)ts_bytes(tensor);
    return ts_bytes(tensor) >= ts_min_tiled_bytes &&
           fits_budget(tensor, &(int){MAX_CHEAP_STEPS}, &(int64_t){bytes + bytes / 2});
}

// A kernel that writes a full-size result also stores what is wanted. A reduction stores a value only if a formula
// before this one computed it too, or if it is sure to be used and small. So naming the parts of a formula costs no
// memory.
bool ts_is_worth_storing(const Tensor *tensor, Demand demand, bool reducing) {
    const Node *node = ts_node(tensor);
    if (node->passes >= MAX_PASSES)
        return true;
    if (demand == DEMAND_NONE || (reducing && is_cheap(tensor)))
        return false;
    bool repeated = node->passes > 0 && node->first_formula != ts_formula_number();
    return !reducing || repeated || (demand == DEMAND_CERTAIN && tensor->size < UNCACHED_SIZE);
}

void ts_count_pass(Node *node) {
    if (node->passes == 0)
        node->first_formula = ts_formula_number();
    if (node->passes < MAX_PASSES)
        node->passes++;
}

// What a reduction stores could be computed again, so it may take at most half of the memory that is left.
static void choose_stored(Chain *chain, bool reducing) {
    for (int i = 0; i < chain->count; i++)
        for (int k = 0; k < input_count(&chain->members[i]); k++)
            chain->members[chain->members[i].inputs[k]].chain_refs++;

    size_t stored_bytes = 0;
    for (int i = 0; i < chain->count; i++) {
        Member *member = &chain->members[i];
        if (!member->deferred)
            continue;
        size_t bytes = stored_bytes + ts_bytes(member->tensor);
        if (ts_is_worth_storing(member->tensor, ts_demand_for(member->tensor, member->chain_refs), reducing) &&
            (!reducing || bytes <= ts_backend->spare_bytes(ts_backend) / 2)) {
            member->stored = true;
            stored_bytes = bytes;
        }
        ts_count_pass(ts_node(member->tensor));
    }
}

// ---- What is overwritten

// Whether the kernel is the last to need the value.
static bool dies(const Member *member) {
    if (member->freed_refs < member->tensor->refs)
        return false;
    const Node *node = ts_node(member->tensor);
    return !node || !(ts_node_keeps_output(node) || node->call.op->keeps & KEEP_NODE);
}

static bool can_hold(const Tensor *input, const Tensor *result) {
    size_t bytes = ts_bytes(result);
    bool same_layout = input->contiguous && input->size == result->size && ts_bytes(input) == bytes;
    return same_layout && input->buffer->refs == 1 && input->buffer->bytes == bytes && ts_owner(input) == ts_backend;
}

// The time that an element of a value may take, roughly, against that of loading or adding an f32.
static int effort_of(const Member *member) {
    enum { OF_NARROW_FUNCTION = 32, OF_WIDE_FUNCTION = 256, OF_SCALAR_FUNCTION = 4096 };
    int words = (int)ts_pieces(ts_dtype_size(member->tensor->dtype), sizeof(float));
    if (!member->deferred)
        return words;
    const Call *call = ts_call(member->tensor);
    IrOpcode opcode = call->op->opcode;
    DType operand = call->in[call->count - 1]->dtype;
    bool is_elementary = (opcode >= IR_SQRT && opcode <= IR_NORMAL_CDF) || opcode == IR_POW || opcode == IR_ATAN2;
    bool is_activation = opcode >= IR_SIGMOID && opcode <= IR_GELU_TANH;
    bool is_gamma = opcode == IR_LGAMMA || opcode == IR_DIGAMMA;
    bool rounds_quotient = opcode == IR_FLOOR_DIV || opcode == IR_MOD;
    if (opcode == IR_POLYGAMMA || (rounds_quotient && ts_is_float(operand)))
        return OF_SCALAR_FUNCTION;
    if (ts_is_complex(operand))
        return is_elementary || is_activation ? OF_SCALAR_FUNCTION : OF_NARROW_FUNCTION;
    if (!is_elementary && !is_activation && !is_gamma && !rounds_quotient)
        return words;
    return is_gamma || words > 1 ? OF_WIDE_FUNCTION : OF_NARROW_FUNCTION;
}

// A plan can be interrupted anywhere. And where a second tensor would not fit, it is better to wait than to fail.
static bool ends_soon_enough(const Chain *chain, const Tensor *result) {
    if (result->size > MAX_WORK_IN_PLACE / chain->count)
        return false;
    int64_t effort = 0;
    for (const Member *member = chain->members; member < chain->members + chain->count; member++)
        effort += effort_of(member);
    if (result->size * effort <= MAX_WORK_IN_PLACE || ts_backend->records)
        return true;
    return ts_bytes(result) > ts_backend->spare_bytes(ts_backend) / 2;
}

// The first input that dies and whose memory can take the last result, so that `x = x + step` stays where it is. Going
// from the roots down, a member that is stored or dies lets go of the inputs that its gradient does not need.
static Tensor *find_reusable(Chain *chain, const Tensor *result) {
    if (!ends_soon_enough(chain, result))
        return NULL;
    Tensor *reusable = NULL;
    for (int i = chain->count - 1; i >= 0; i--) {
        const Member *member = &chain->members[i];
        if (!member->deferred) {
            if (dies(member) && can_hold(member->tensor, result))
                reusable = member->tensor;
        } else if (member->stored || dies(member)) {
            for (int k = 0; k < input_count(member); k++)
                chain->members[member->inputs[k]].freed_refs += !ts_node_keeps_input(ts_node(member->tensor), k);
        }
    }
    return reusable;
}

// ---- Running

static bool allocate_stored(Chain *chain) {
    for (int i = 0; i < chain->count; i++) {
        const Member *member = &chain->members[i];
        if (member->stored && !ts_is_computed(member->tensor) && !ts_backend->allocate(ts_backend, member->tensor))
            return false;
    }
    return true;
}

// Gives the number of operations in the kernel.
static int build_kernel(Chain *chain, IrBuilder *builder) {
    int steps = 0;
    ts_ir_begin(builder, &last_member(chain)->tensor->shape);
    for (int i = 0; i < chain->count; i++) {
        Member *member = &chain->members[i];
        Tensor *tensor = member->tensor;
        if (!member->deferred) {
            member->value = (uint8_t)ts_ir_load(builder, tensor);
            continue;
        }
        int operands[IR_MAX_OPERANDS];
        for (int k = 0; k < input_count(member); k++)
            operands[k] = chain->members[member->inputs[k]].value;
        member->value = (uint8_t)ts_ir_step(builder, ts_call(tensor)->op->opcode, tensor->dtype, operands);
        if (member->stored)
            ts_ir_store(builder, member->value, tensor);
        steps++;
    }
    return steps;
}

static Launch launch_of(const IrBuilder *builder, const Op *op) {
    return (Launch){.kernel = &builder->kernel, .inputs = builder->inputs, .outputs = builder->outputs, .op = op};
}

// Inputs come first, so settling a member can free only those that have been dealt with. After a failure the stored
// members are deferred again.
static void conclude(Chain *chain, bool ok) {
    for (int i = 0; i < chain->count; i++) {
        if (!chain->members[i].stored)
            continue;
        if (ok)
            ts_node_settle(chain->members[i].tensor);
        else
            ts_drop_data(chain->members[i].tensor);
    }
}

static FoldAxes axes_of(const Call *fold) {
    return *(const FoldAxes *)fold->attrs;
}

// Runs a chain's kernel, which ends in `fold` unless that is NULL.
static bool run_chain(Chain *chain, const Call *fold, Tensor *out) {
    ProfileMark mark = ts_profile_begin();
    Tensor *last = last_member(chain)->tensor;
    // Outputs are contiguous, so a kernel that goes through its space in another order can store none.
    bool reorders = fold && axes_of(fold).earlier;
    if (last_member(chain)->deferred && !reorders)
        choose_stored(chain, fold != NULL);
    Tensor *reused = fold ? NULL : find_reusable(chain, last);
    if (reused)
        ts_share(last, reused, 0);

    bool ok = allocate_stored(chain);
    if (ok) {
        IrBuilder builder;
        int operations = build_kernel(chain, &builder);
        Launch launch = launch_of(&builder, fold ? fold->op : ts_call(last)->op);
        if (fold) {
            ts_ir_reduce(&builder, fold->op->fold, ts_ir_gather_axes(&builder.kernel, axes_of(fold)), out);
            operations++;
        }
        launch.fused = operations > 1;
        launch.in_place = reused != NULL;
        ok = ts_backend->launch(ts_backend, &launch);
        assert(ok || !reused || ts_backend->records);
        ts_profile_end(mark, launch.op, launch.fused);
    }
    conclude(chain, ok);
    return ok;
}

// Computes all that is not a step of a staged tensor's own chain. The recursion is as deep as a history is long.
static bool unstage(Tensor *tensor) {
    Node *node = ts_node(tensor);
    if (!node->call.op->opcode)
        return ts_compute(tensor);
    for (int i = 0; i < node->call.count; i++) {
        Tensor *input = node->call.in[i];
        bool is_step = ts_is_deferred(input) && ts_shape_equal(&input->shape, &tensor->shape);
        if (!is_step && !ts_compute(input))
            return false;
        if (ts_is_staged(input) && !unstage(input))
            return false;
    }
    node->staged = false;
    return true;
}

// Leaves a step deferred, but no longer staged, if it needs only a chain.
static bool compute_staged(Tensor *const *tensors, size_t count) {
    Tensor *tensor = tensors[0];
    const Call *call = ts_call(tensor);
    size_t companions = (size_t)ts_min((int64_t)count - 1, MAX_NEIGHBOURS);
    TilesOutcome outcome = ts_run_tiled((TiledJob){call, tensor, true, tensors + 1, companions});
    if (outcome != TILES_DECLINED)
        return outcome == TILES_RAN;
    return call->op->opcode ? unstage(tensor) : ts_evaluate_lazy(tensor);
}

// Not inlined, so that a pipeline that waits for another has no chain on the stack.
__attribute__((noinline)) static bool compute_chain(Tensor *const *tensors, size_t count) {
    Chain chain;
    start_chain(&chain);
    for (size_t k = 0; k < count && k <= MAX_NEIGHBOURS; k++)
        if (tensors[k] && ts_is_deferred(tensors[k]) && ts_shape_equal(&tensors[k]->shape, &tensors[0]->shape))
            add_root(&chain, tensors[k]);
    return run_chain(&chain, NULL, NULL);
}

bool ts_schedule_compute(Tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (tensors[i] && ts_is_staged(tensors[i]) && !compute_staged(tensors + i, count - i))
            return false;
        if (tensors[i] && ts_is_deferred(tensors[i]) && !compute_chain(tensors + i, count - i))
            return false;
    }
    return true;
}

// This and launch_step are not inlined, so that the short cuts have no chain or builder in their stack frames. With
// stack probes, entering a large frame takes longer than a small operation does.
__attribute__((noinline)) static bool launch_fold(const Call *call, Tensor *out, bool moved) {
    Chain chain;
    start_chain(&chain);
    join(&chain, call->in[0]);
    last_member(&chain)->chain_refs = moved;
    return run_chain(&chain, call, out);
}

bool ts_schedule_fold(const Call *call, Tensor *out, bool moved) {
    Backend *backend = ts_backend;
    Tensor *x = call->in[0];
    if (ts_is_staged(x)) {
        // A fold that has waited has tried a pipeline already.
        TilesOutcome outcome = out->origin ? TILES_DECLINED : ts_run_tiled((TiledJob){call, out, moved, NULL, 0});
        if (outcome != TILES_DECLINED)
            return outcome == TILES_RAN;
        if (ts_is_staged(x) && !unstage(x))
            return false;
    }
    bool deferred = ts_is_deferred(x);
    if (!deferred && !ts_compute(x))
        return false;
    if (!backend->allocate(backend, out))
        return false;
    if (deferred || !x->contiguous || axes_of(call).earlier || !backend->fold)
        return launch_fold(call, out, moved);

    ProfileMark mark = ts_profile_begin();
    bool ok = backend->fold(backend, call->op->fold, axes_of(call), x, out);
    ts_profile_end(mark, call->op, false);
    return ok;
}

__attribute__((noinline)) static bool launch_step(const Call *call, Tensor *out) {
    IrBuilder builder;
    ts_ir_begin(&builder, &out->shape);
    int operands[IR_MAX_OPERANDS];
    for (int i = 0; i < call->count; i++)
        operands[i] = ts_ir_load(&builder, call->in[i]);
    ts_ir_store(&builder, ts_ir_step(&builder, call->op->opcode, out->dtype, operands), out);
    Launch launch = launch_of(&builder, call->op);
    return ts_backend->launch(ts_backend, &launch);
}

bool ts_schedule_step(const Call *call, Tensor *out) {
    Backend *backend = ts_backend;
    if (!backend->allocate(backend, out))
        return false;
    if (backend->try_step && backend->try_step(backend, call->op->opcode, call, out))
        return true;
    return launch_step(call, out);
}

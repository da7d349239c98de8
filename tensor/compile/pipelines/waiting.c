// Which calls that are not element-wise are deferred, in the hope of sharing a pipeline with what follows them.
#include <string.h>

#include "tensor/backend/primitives/index.h"
#include "tensor/backend/primitives/products.h"
#include "tensor/backend/primitives/shape.h"
#include "tensor/compile/pipelines/members.h"
#include "tensor/graph/widening.h"

enum {
    // A tile of a product reads all of its right factor, so that has to stay in the cache, and to serve enough rows.
    MAX_FACTOR_BYTES = 256 << 10,
    MIN_PRODUCT_ROWS = 96,
    MAX_WAITING = 32,
};

size_t ts_min_tiled_bytes = 1 << 20;

Role ts_role_of(const Op *op) {
    if (op->opcode)
        return ROLE_STEP;
    if (op->fold)
        return ROLE_FOLD;
    if (ts_is_view(op))
        return ROLE_VIEW;
    return op->primitive == PRIM_MATMUL ? ROLE_PRODUCT : ROLE_PIECES;
}

// ---- Histories

// The deferred tensors below a call, and the computed ones that they read.
typedef struct {
    uint64_t walk;
    int cost; // as that of a chain
    int leaf_count;
    const Tensor *leaves[IR_MAX_VALUES];
} History;

static bool has_leaf(const History *history, const Tensor *leaf) {
    for (int i = 0; i < history->leaf_count; i++)
        if (history->leaves[i] == leaf)
            return true;
    return false;
}

// Gives false as soon as the history is too long for a pipeline, which also bounds the recursion.
static bool add_call(History *history, const Call *call) {
    history->cost += ts_call_cost(call);
    if (ts_is_view(call->op) && ts_is_deferred(call->in[0]) && ts_call(call->in[0])->op->opcode)
        history->cost += MAX_MOVED_LEAVES;
    for (int i = 0; i < call->count && history->cost <= IR_MAX_VALUES; i++) {
        Tensor *input = call->in[i];
        if (!ts_is_deferred(input)) {
            if (!has_leaf(history, input) && ++history->cost <= IR_MAX_VALUES)
                history->leaves[history->leaf_count++] = input;
        } else if (ts_node(input)->walk != history->walk) {
            ts_node(input)->walk = history->walk;
            add_call(history, ts_call(input));
        }
    }
    return history->cost <= IR_MAX_VALUES;
}

static bool find_history(History *history, const Call *call) {
    history->walk = ts_new_walk();
    history->cost = history->leaf_count = 0;
    return add_call(history, call);
}

// Those that `shared` has too do not count. It may be NULL.
static Orphans orphans_of(const History *history, const History *shared) {
    Orphans orphans = {.largest = ts_min_tiled_bytes};
    for (int i = 0; i < history->leaf_count; i++)
        if (!shared || !has_leaf(shared, history->leaves[i]))
            ts_add_orphan(&orphans, history->leaves[i]);
    return orphans;
}

// Deferring keeps the leaves alive, and a pipeline overwrites none of them. That must not be what exhausts the memory.
// It cannot be if computing the result now would take about as much.
static bool can_afford(const History *history, const Call *call, const Tensor *out) {
    bool may_be_in_place = call->op->updates && call->in[0]->contiguous;
    if (ts_is_view(call->op) || (ts_role_of(call->op) == ROLE_PIECES && !may_be_in_place))
        return true;
    size_t bytes = 0;
    for (int i = 0; i < history->leaf_count; i++)
        bytes += history->leaves[i]->buffer->bytes;
    return bytes <= ts_backend->spare_bytes(ts_backend) / 2 || (bytes <= ts_bytes(out) && !may_be_in_place);
}

// ---- The tensors that wait
//
// The result of a reduction is small, but while it is deferred it holds its large input. So the staged calls that are
// not element-wise are listed, and those that hold memory for nobody else are computed before much more is taken.

// One thread at a time applies operations, but not always the same.
static struct {
    int count;
    struct {
        Tensor *tensor;
        const Backend *backend;
    } entries[MAX_WAITING];
} waiting;

static void remove_entry(int position) {
    ts_node(waiting.entries[position].tensor)->listed = false;
    waiting.count--;
    memmove(waiting.entries + position, waiting.entries + position + 1,
            (size_t)(waiting.count - position) * sizeof *waiting.entries);
}

void ts_schedule_note(Tensor *tensor) {
    Node *node = ts_node(tensor);
    node->staged = !node->call.op->opcode || ts_has_staged_input(&node->call);
    if (ts_is_view(node->call.op) && ts_is_deferred(node->call.in[0]))
        ts_node(node->call.in[0])->viewed = true;
    if (node->call.op->opcode || ts_is_view(node->call.op))
        return;
    if (waiting.count == MAX_WAITING) // They all belong to the history of this one, or to another backend.
        remove_entry(0);
    node->listed = true;
    waiting.entries[waiting.count].tensor = tensor;
    waiting.entries[waiting.count++].backend = ts_backend;
}

void ts_schedule_forget(const Node *node) {
    int position = waiting.count - 1;
    while (ts_node(waiting.entries[position].tensor) != node)
        position--;
    remove_entry(position);
}

// The newest tensor that should wait no longer, or NULL. What the history `next` holds is going to be held anyway.
static Tensor *find_overdue(const History *next) {
    for (int position = waiting.count - 1; position >= 0; position--) {
        Tensor *tensor = waiting.entries[position].tensor;
        History history;
        if (waiting.entries[position].backend != ts_backend)
            continue;
        if (!find_history(&history, ts_call(tensor)) || orphans_of(&history, next).total >= ts_min_tiled_bytes)
            return tensor;
    }
    return NULL;
}

static bool compute_overdue(const History *next) {
    for (Tensor *tensor; (tensor = find_overdue(next));) {
        bool ok = ts_compute(ts_retain(tensor));
        ts_release(tensor);
        if (!ok)
            return false;
    }
    return true;
}

bool ts_schedule_make_room(void) {
    return waiting.count == 0 || compute_overdue(NULL);
}

void ts_schedule_let_wait(void) {
    for (int position = waiting.count - 1; position >= 0; position--)
        if (waiting.entries[position].backend == ts_backend)
            remove_entry(position);
}

// ---- Element-wise calls

static bool may_share_rows(const Tensor *input, const Tensor *out) {
    if (ts_shape_equal(&input->shape, &out->shape))
        return true;
    return ts_is_staged(input) && ts_rank(input) == ts_rank(out) && ts_dim(input, 0) == ts_dim(out, 0);
}

bool ts_defer_staged(const Call *call, const Tensor *out) {
    for (int i = 0; i < call->count; i++) {
        Tensor *input = call->in[i];
        if (!(ts_is_deferred(input) && may_share_rows(input, out)) && !ts_compute(input))
            return false;
    }
    History history;
    if (find_history(&history, call) && ts_are_few(orphans_of(&history, NULL), MAX_ORPHANS + 1))
        return true;
    return ts_schedule_compute(call->in, (size_t)call->count);
}

// ---- Other calls

static bool is_large(const Tensor *tensor) {
    return ts_bytes(tensor) >= ts_min_tiled_bytes;
}

static bool is_row_fold(const Call *call, const Tensor *out) {
    const FoldAxes *axes = call->attrs;
    const Tensor *x = call->in[0];
    if (axes->earlier || ts_shape_product(&x->shape, 0, axes->first) < 2 || x->size == 0)
        return false;
    return out->size > 0 && (is_large(x) || ts_is_staged(x));
}

// The view gets its strides, which do not depend on where its input is going to lie.
static bool is_useful_view(const Call *call, Tensor *out) {
    const Tensor *x = call->in[0];
    // An identity that has rules may be the root of a gradient scope, which makes its own node.
    if (call->op->identity && (call->count > 1 || call->op->check || ts_has_gradient(call->op)))
        return false;
    if (!ts_is_deferred(x) || !(is_large(x) || ts_is_staged(x) || ts_is_widening(x)))
        return false;
    if (ts_rank(x) == 0 || ts_rank(out) == 0 || out->size == 0)
        return false;
    // A pipeline computes whole rows, however little of them is wanted. Pieces take no computing.
    if (out->size < x->size / MAX_PIECES && ts_role_of(ts_call(x)->op) != ROLE_PIECES)
        return false;
    Tensor view = *out;
    if (call->op->identity)
        memcpy(view.strides, x->strides, sizeof view.strides);
    else if (!call->op->view(call, &view, &(int64_t){0}))
        return false;
    bool keeps_rows = view.strides[0] == x->strides[0] || (ts_dim(x, 0) == 1 && ts_dim(out, 0) == 1);
    bool may_move = out->size <= x->size && (!ts_is_staged(x) || ts_is_view(ts_call(x)->op));
    if (!keeps_rows && !may_move)
        return false;
    memcpy(out->strides, view.strides, sizeof view.strides);
    out->contiguous = ts_has_contiguous_strides(out);
    return true;
}

// A product with a large right factor takes far longer than a pass over its result, so it has nothing to gain.
static bool is_tall_product(const Call *call, const Tensor *out) {
    const Transposes *transposes = call->attrs;
    const Tensor *a = call->in[0];
    const Tensor *b = call->in[1];
    if ((out->dtype != TS_F32 && out->dtype != TS_F64) || transposes->a || a->size == 0 || out->size == 0)
        return false;
    if (!is_large(out) && !(ts_is_deferred(a) && is_large(a)))
        return false;
    if (ts_rank(out) - 2 > PIPELINE_MAX_AXIS || ts_dim(out, -2) < MIN_PRODUCT_ROWS)
        return false;
    return ts_dim(b, -1) * ts_dim(b, -2) * ts_dtype_size(b->dtype) <= MAX_FACTOR_BYTES;
}

static bool selects_box(const Selection *selection, const Tensor *whole) {
    if (selection->key_count > 0 || selection->shape.rank != ts_rank(whole))
        return false;
    for (int axis = 0; axis < ts_rank(whole); axis++)
        if (selection->source[axis] != ts_only_axis(axis) || selection->step[axis] != 1)
            return false;
    return true;
}

// A pipeline writes all of the result, so the part must be most of it.
bool ts_update_may_wait(const Call *call) {
    const Tensor *whole = call->in[0];
    if (call->op->primitive != PRIM_PUT || !is_large(whole) || !selects_box(call->attrs, whole))
        return false;
    const Tensor *part = call->in[1];
    return ts_shape_equal(&part->shape, &((const Selection *)call->attrs)->shape) && part->size > whole->size / 2;
}

static bool is_made_of_pieces(const Call *call, const Tensor *out) {
    if (!is_large(out) || out->dtype == TS_STR)
        return false;
    // A part that lies ready is better copied into a whole that can be updated in place.
    if (call->op->primitive == PRIM_PUT)
        return ts_update_may_wait(call) && (ts_is_deferred(call->in[1]) || !call->in[0]->contiguous);
    return call->op->primitive == PRIM_CONCAT && call->count <= MAX_PIECES &&
           !((const ConcatAttrs *)call->attrs)->stacks;
}

static bool suits_pipeline(const Call *call, Tensor *out) {
    if (out->is_tuple || call->op->control || call->op->lazy)
        return false;
    switch (ts_role_of(call->op)) {
    case ROLE_FOLD: return is_row_fold(call, out);
    case ROLE_VIEW: return is_useful_view(call, out);
    case ROLE_PRODUCT: return is_tall_product(call, out);
    default: return is_made_of_pieces(call, out);
    }
}

static bool compute_leaves(const Call *call) {
    for (int i = 0; i < call->count; i++) {
        bool is_right_factor = call->op->primitive == PRIM_MATMUL && i == 1;
        if ((is_right_factor || !ts_is_deferred(call->in[i])) && !ts_compute(call->in[i]))
            return false;
    }
    return true;
}

bool ts_schedule_wait(const Call *call, Tensor *out, bool *waits) {
    *waits = false;
    if (!suits_pipeline(call, out))
        return true;
    if (!compute_leaves(call))
        return false;
    History history;
    if (!find_history(&history, call) || !can_afford(&history, call, out))
        return true;
    *waits = true;
    return ts_is_view(call->op) || compute_overdue(&history);
}

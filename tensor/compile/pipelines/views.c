// Moving views from the end of a chain to its leaves: transpose(a * b) becomes transpose(a) * transpose(b). The chain
// then goes on into what uses the view, whatever that does to the order of the elements.
#include <string.h>

#include "tensor/compile/ir/builder.h"
#include "tensor/compile/pipelines/members.h"

// Each of these is read across its rows, which is only as quick as storing the chain would be if they are few.
enum { MAX_TRANSPOSED_LEAVES = 2 };

typedef struct {
    Tensor *view;
    const Tensor *source; // the end of the chain, below all the views
    int leaf_count, transposed_count;
    const Tensor *leaves[MAX_MOVED_LEAVES];
    Tensor viewed[MAX_MOVED_LEAVES]; // headers, whose `offset` counts elements from the leaf's first
    Tensor *made[MAX_MOVED_LEAVES];
} ViewMove;

static void set_contiguous_strides(Tensor *header) {
    for (int axis = 0; axis < ts_rank(header); axis++)
        header->strides[axis] = ts_row_size(header, axis);
    header->contiguous = true;
}

// Whether nothing else can come to need the value, or its history.
static bool is_private(const Tensor *tensor) {
    return tensor->refs == 1 && tensor->links == 0 && !ts_node(tensor)->scope;
}

// Makes `header`, which stands for the source, stand for one of the views above it.
static bool apply_views(const ViewMove *move, const Tensor *view, Tensor *header) {
    if (view == move->source)
        return true;
    const Call *call = ts_call(view);
    if (!apply_views(move, call->in[0], header))
        return false;
    if (!call->op->view)
        return true;
    Tensor viewed = *view;
    set_contiguous_strides(&viewed);
    int64_t offset = 0;
    if (!call->op->view(&(Call){call->op, &header, 1, call->attrs}, &viewed, &offset))
        return false;
    viewed.offset = header->offset + offset;
    viewed.contiguous = ts_has_contiguous_strides(&viewed);
    *header = viewed;
    return true;
}

static int find_leaf(const ViewMove *move, const Tensor *leaf) {
    int i = 0;
    while (i < move->leaf_count && move->leaves[i] != leaf)
        i++;
    return i;
}

static bool add_leaf(ViewMove *move, const Tensor *leaf) {
    if (ts_rank(leaf) == 0 || find_leaf(move, leaf) < move->leaf_count)
        return true;
    if (move->leaf_count == MAX_MOVED_LEAVES)
        return false;
    Tensor *header = &move->viewed[move->leaf_count];
    move->leaves[move->leaf_count++] = leaf;
    *header = *move->source;
    header->offset = 0;
    ts_broadcast_strides(leaf, ts_rank(header), header->strides);
    header->contiguous = ts_has_contiguous_strides(header);
    if (!apply_views(move, move->view, header))
        return false;
    int64_t stride = header->strides[ts_rank(header) - 1];
    move->transposed_count += leaf->size > move->source->size / 2 && (stride > 1 || stride < 0);
    return move->transposed_count <= MAX_TRANSPOSED_LEAVES;
}

static bool find_leaves(ViewMove *move, const Tensor *tensor) {
    if (ts_is_computed(tensor))
        return add_leaf(move, tensor);
    const Call *call = ts_call(tensor);
    if (!call->op->opcode || !is_private(tensor) || !ts_shape_equal(&tensor->shape, &move->source->shape))
        return false;
    for (int i = 0; i < call->count; i++)
        if (!find_leaves(move, call->in[i]))
            return false;
    return true;
}

static bool plan_move(ViewMove *move, Tensor *view) {
    if (!ts_is_deferred(view) || !ts_is_view(ts_call(view)->op) || ts_node(view)->scope || ts_node(view)->viewed)
        return false;
    const Tensor *source = ts_input(view, 0);
    while (ts_is_deferred(source) && ts_is_view(ts_call(source)->op) && is_private(source))
        source = ts_input(source, 0);
    move->view = view;
    move->source = source;
    move->leaf_count = move->transposed_count = 0;
    return ts_is_deferred(source) && view->size <= source->size && find_leaves(move, source);
}

static Tensor *tmp_viewed_leaf(const ViewMove *move, int i) {
    const Tensor *header = &move->viewed[i];
    Tensor *view = ts_tmp(ts_header(ts_type(move->leaves[i]), &header->shape));
    if (view) {
        memcpy(view->strides, header->strides, sizeof view->strides);
        ts_share(view, move->leaves[i], header->offset);
    }
    return view;
}

static Tensor *tmp_viewed_chain(const ViewMove *move, Tensor *tensor) {
    if (ts_is_computed(tensor))
        return ts_rank(tensor) == 0 ? tensor : move->made[find_leaf(move, tensor)];
    Call call = *ts_call(tensor);
    Tensor *in[IR_MAX_OPERANDS];
    for (int i = 0; i < call.count; i++) {
        in[i] = tmp_viewed_chain(move, call.in[i]);
        if (!in[i])
            return NULL;
    }
    call.in = in;
    Tensor *step = ts_tmp(ts_header(ts_type(tensor), &move->view->shape));
    return step && ts_node_attach(step, &call, 0) ? step : NULL;
}

// The view takes the node of the new chain's end, after the last step that can fail.
static bool make_move(ViewMove *move) {
    for (int i = 0; i < move->leaf_count; i++)
        move->made[i] = tmp_viewed_leaf(move, i);
    Tensor *end = tmp_viewed_chain(move, (Tensor *)move->source);
    if (!end)
        return false;
    Tensor *view = move->view;
    ts_node_settle(view);
    view->origin = end->origin;
    end->origin = NULL;
    set_contiguous_strides(view);
    return true;
}

// Not inlined, so that the walk below has no move in its stack frames.
__attribute__((noinline)) static bool try_move(Tensor *view) {
    ViewMove move;
    if (!plan_move(&move, view))
        return true;
    TmpMark mark = ts_tmp_mark();
    bool ok = make_move(&move);
    ts_tmp_end(mark, NULL);
    return ok;
}

bool ts_move_views_to_leaves(const Call *call, uint64_t walk) {
    for (int i = 0; i < call->count; i++) {
        Tensor *input = call->in[i];
        if ((call->op->opcode || call->op->fold) && !try_move(input))
            return false;
        if (!ts_is_staged(input) || ts_node(input)->walk == walk)
            continue;
        ts_node(input)->walk = walk;
        if (!ts_move_views_to_leaves(ts_call(input), walk))
            return false;
    }
    return true;
}

// Reading, replacing and adding to a part of a tensor.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/index/keys.h"
#include "tensor/backend/cpu/drivers/index/scatter.h"
#include "tensor/backend/cpu/drivers/index/scatter_integers.h"
#include "tensor/backend/cpu/kernels/walk.h"
#include "tensor/backend/cpu/layout.h"
#include "tensor/core/pool.h"

enum {
    TASK_BYTES = 128 << 10,
    MAX_PIECE_BYTES = 8 * TASK_BYTES,
    MIN_RUN_BYTES = 16, // finding a run costs about as much as moving this much
};

// The stride of a tensor's first `rank` axes along an axis of the part, if they are lined up to stop before `end`.
static int64_t broadcast_stride(const Tensor *tensor, int rank, int end, int axis) {
    int own = axis - (end - rank);
    if (own < 0 || own >= rank || tensor->shape.dim[own] == 1)
        return 0;
    return tensor->strides[own];
}

static void describe_walk(IndexWalk *walk, const Call *call, WalkMode mode, const Tensor *whole, const Tensor *part) {
    const Selection *selection = call->attrs;
    bool packed = selection->packed;
    walk->mode = mode;
    walk->dtype = whole->dtype;
    walk->whole = whole->data;
    walk->start = ts_selection_offset(selection, whole);
    walk->part = part->data;
    walk->key_count = selection->key_count;
    walk->rank = 0;
    for (int k = 0; k < selection->key_count; k++) {
        int axis = selection->key_axis[k];
        walk->key[k] = (WalkKey){ts_key_data(call, k), ts_key_tensor(call, k)->dtype, ts_dim(whole, axis),
                                 whole->strides[axis], selection->from_start};
    }
    for (int i = 0; i < selection->shape.rank; i++) {
        WalkAxis *axis = ts_walk_next_axis(walk);
        axis->length = selection->shape.dim[i];
        axis->stride[WALK_WHOLE] = ts_selection_stride(selection, whole, i);
        axis->stride[WALK_PART] = broadcast_stride(part, ts_rank(part), selection->shape.rank, i);
        for (int k = 0; k < selection->key_count; k++) {
            const Tensor *key = ts_key_tensor(call, k);
            axis->stride[WALK_FIRST_KEY + k] = broadcast_stride(key, ts_rank(key) - packed, selection->key_rank, i);
        }
        ts_walk_push_axis(walk);
    }
    ts_walk_finish(walk);
}

static int64_t runs_per_task(const IndexWalk *walk) {
    int64_t run_bytes = ts_max(walk->run_length * ts_dtype_size(walk->dtype), MIN_RUN_BYTES);
    return ts_even_share(walk->runs, ts_pieces(TASK_BYTES, run_bytes), 1);
}

// A very long run is cut into pieces, each of which is a task.
static int64_t pieces_per_run(const IndexWalk *walk) {
    return ts_pieces(walk->run_length, MAX_PIECE_BYTES / ts_dtype_size(walk->dtype));
}

// The walk through the same piece of every run.
static IndexWalk piece_of_runs(const IndexWalk *walk, int64_t number, DType part_dtype) {
    int64_t length = MAX_PIECE_BYTES / ts_dtype_size(walk->dtype);
    int64_t first = number * length;
    IndexWalk piece = *walk;
    piece.start += first * walk->whole_step;
    piece.part += first * walk->part_step * ts_dtype_size(part_dtype);
    piece.run_length = ts_min(length, walk->run_length - first);
    return piece;
}

static void walk_task(void *context, int64_t index, int worker) {
    (void)worker;
    const IndexWalk *walk = context;
    int64_t pieces = pieces_per_run(walk);
    if (pieces == 1) {
        int64_t share = runs_per_task(walk);
        ts_walk(walk, index * share, ts_min(walk->runs, (index + 1) * share));
        return;
    }
    IndexWalk piece = piece_of_runs(walk, index % pieces, walk->dtype);
    ts_walk(&piece, index / pieces, index / pieces + 1);
}

static bool move_many(const Call *call, WalkMode mode, const Tensor *whole, const Tensor *part) {
    IndexWalk walk;
    describe_walk(&walk, call, mode, whole, part);
    // An update in place must not be left half done.
    bool in_place = mode != WALK_READ && whole->data == call->in[0]->data;
    bool may_meet = mode != WALK_READ && ts_selection_may_repeat(call->attrs);
    if ((in_place && may_meet) || walk.runs * walk.run_length <= TASK_BYTES / MIN_RUN_BYTES) {
        ts_walk(&walk, 0, walk.runs);
        return true;
    }
    int64_t tasks = ts_pieces(walk.runs, runs_per_task(&walk)) * pieces_per_run(&walk);
    if (in_place) {
        ts_parallel_whole(tasks, walk_task, &walk);
        return true;
    }
    if (!may_meet)
        return ts_parallel(tasks, walk_task, &walk);
    // Writes that may meet keep their order.
    for (int64_t i = 0; i < tasks; i++) {
        if (!ts_keep_going())
            return false;
        walk_task(&walk, i, 0);
    }
    return true;
}

// A single element is not worth describing a walk for.
static void move_one(const Call *call, WalkMode mode, const Tensor *whole, const Tensor *part) {
    const Selection *selection = call->attrs;
    int64_t offset = ts_selection_offset(selection, whole);
    for (int k = 0; k < selection->key_count; k++) {
        int axis = selection->key_axis[k];
        int64_t position = ts_position_at(ts_key_data(call, k), ts_key_tensor(call, k)->dtype, 0);
        position = ts_from_start(position, ts_dim(whole, axis));
        assert(position >= 0 && position < ts_dim(whole, axis));
        offset += position * whole->strides[axis];
    }
    ts_walk_element(mode, whole->dtype, whole->data + offset * ts_dtype_size(whole->dtype), part->data);
}

// The keys have passed ts_cpu_check_keys.
static bool move_part(const Call *call, WalkMode mode, const Tensor *whole, const Tensor *part) {
    assert(whole->dtype == part->dtype);
    const Selection *selection = call->attrs;
    int64_t size = ts_shape_product(&selection->shape, 0, selection->shape.rank);
    if (size > 1)
        return move_many(call, mode, whole, part);
    if (size == 1)
        move_one(call, mode, whole, part);
    return true;
}

bool ts_cpu_gather(const Call *call, Tensor *out) {
    bool ok = move_part(call, WALK_READ, call->in[0], out);
    ts_cpu_count_strings(out);
    return ok;
}

// Strings are never updated in place, so the old ones are uncounted pointers too.
bool ts_cpu_put(const Call *call, Tensor *out) {
    assert(out->dtype != TS_STR || out->data != call->in[0]->data);
    bool ok = ts_cpu_start_update(call, out) && move_part(call, WALK_WRITE, out, call->in[1]);
    ts_cpu_count_strings(out);
    return ok;
}

static bool scatter_floats(const IndexWalk *walk, const Tensor *out, DType term_dtype, bool in_place) {
    ScatterShape shape = {.whole = {out->dtype, out->data, walk->run_length, walk->whole_step},
                          .part = {term_dtype, walk->part, walk->run_length, walk->part_step},
                          .runs = walk->runs,
                          .size = out->size,
                          .in_place = in_place};
    if (ts_scatter_has_slabs(&shape, walk))
        return ts_scatter_slabs(&shape, walk);
    Scatter scatter;
    bool ok = ts_scatter_open(&scatter, &shape) && ts_scatter_add_walk(&scatter, walk);
    if (ok)
        ok = ts_scatter_finish(&scatter);
    ts_scatter_close(&scatter);
    return ok;
}

// Each piece of very long runs is a scatter of its own, whose totals stay in the cache.
static bool scatter_pieces(const IndexWalk *walk, const Tensor *out, DType term_dtype) {
    for (int64_t number = 0; number < pieces_per_run(walk); number++) {
        IndexWalk piece = piece_of_runs(walk, number, term_dtype);
        if (!scatter_floats(&piece, out, term_dtype, false))
            return false;
    }
    return true;
}

// Whether adding the terms one by one, straight into the whole, is as accurate as `sum`.
static bool can_add_plainly(const Call *call) {
    DType dtype = call->in[0]->dtype;
    if (dtype != call->in[1]->dtype)
        return false;
    return !ts_is_inexact(dtype) || !ts_selection_may_repeat(call->attrs);
}

bool ts_cpu_put_add(const Call *call, Tensor *out) {
    assert(out->dtype != TS_STR);
    const Selection *selection = call->attrs;
    int64_t size = ts_shape_product(&selection->shape, 0, selection->shape.rank);
    if (!ts_cpu_start_update(call, out))
        return false;
    if (size == 0)
        return true;
    if (!ts_is_weak_integer(out) && can_add_plainly(call))
        return move_part(call, WALK_ADD, out, call->in[1]);
    IndexWalk walk;
    describe_walk(&walk, call, WALK_ADD, out, call->in[1]);
    bool in_place = out->data == call->in[0]->data;
    if (ts_is_weak_integer(out))
        return ts_scatter_weak_integers(&walk, out->size, in_place);
    if (!in_place && pieces_per_run(&walk) > 1)
        return scatter_pieces(&walk, out, call->in[1]->dtype);
    return scatter_floats(&walk, out, call->in[1]->dtype, in_place);
}

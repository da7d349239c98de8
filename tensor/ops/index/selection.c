// Reading, replacing and adding to a part of a tensor.
//
// The inputs of each operation are the whole, then the value if it writes, and then the keys.
#include "tensor/ops/index/selection.h"

#include <inttypes.h>

#include "tensor/backend/cpu/kernels/walk.h"
#include "tensor/core/pool.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"

enum {
    TASK_BYTES = 128 << 10,
    LEAST_RUN_BYTES = 16, // finding a run costs about as much as moving this much
    CHECKS_PER_POLL = 1 << 16,
    MOST_IN_PLACE = 1 << 26,
};

static int key_inputs(const Selection *selection) {
    return selection->packed ? 1 : selection->key_count;
}

static Tensor *const *keys_of(const Call *call) {
    return call->in + call->count - key_inputs(call->attrs);
}

bool ts_fail_position(int64_t position, int axis, const Shape *shape) {
    return ts_fail("index %" PRId64 " is out of range for axis %d of the shape %s", position, axis, TS_SHOW(shape));
}

static bool fail_key(const Call *call, int axis, int64_t position) {
    const Selection *selection = call->attrs;
    Shape shape = call->in[0]->shape;
    if (selection->from_start && position < 0)
        return ts_fail("index %" PRId64 " is out of range: it must be at least 0", position);
    if (selection->from_start)
        return ts_fail("index %" PRId64 " is out of range: it must be at least 0 and below %" PRId64, position,
                       shape.dim[axis]);
    for (int i = 0; i < selection->batch_rank; i++)
        ts_shape_remove(&shape, 0);
    return ts_fail_position(position, axis - selection->batch_rank, &shape);
}

Tensor *ts_as_key(Tensor *positions) {
    if (!positions || positions->dtype == TS_I64)
        return ts_retain(positions);
    if (!ts_is_integer(positions->dtype) && positions->size > 0)
        return ts_fail_null("indices must be integers, not %s", ts_dtype_name(positions->dtype));
    if (positions->size == 0)
        return ts_new(ts_strong(TS_I64), &positions->shape);
    TmpMark mark = ts_tmp_mark();
    Tensor *key = ts_tmp(ts_cast(positions, TS_I64));
    if (positions->dtype != TS_U64)
        return ts_tmp_end(mark, ts_retain(key));
    return ts_tmp_end(
        mark, ts_unless(key, ts_tmp(ts_less(key, ts_tmp(ts_int(0)))), "an index of 2^63 or more is out of range"));
}

// Checks a run of positions that all belong to key k.
static bool check_positions(const Call *call, int k, const int64_t *positions, int64_t count, int64_t stride) {
    const Selection *selection = call->attrs;
    int axis = selection->key_axis[k];
    int64_t length = call->in[0]->shape.dim[axis], low = selection->from_start ? 0 : -length;
    for (int64_t i = 0; i < count;) {
        for (int64_t end = ts_min(i + CHECKS_PER_POLL, count); i < end; i++)
            if ((uint64_t)positions[i * stride] - (uint64_t)low >= (uint64_t)(length - low))
                return fail_key(call, axis, positions[i * stride]);
        if (i < count && !ts_keep_going())
            return false;
    }
    return true;
}

// Checks what lies below `data` on the first `rank` axes of a strided key, visiting a repeated element once.
static bool check_strided(const Call *call, int k, const Tensor *key, const int64_t *data, int axis, int rank) {
    if (axis == rank)
        return check_positions(call, k, data, 1, 0);
    int64_t stride = key->strides[axis], length = stride == 0 ? 1 : key->shape.dim[axis];
    if (axis == rank - 1)
        return check_positions(call, k, data, length, stride);
    for (int64_t i = 0; i < length; i++)
        if (!check_strided(call, k, key, data + i * stride, axis + 1, rank))
            return false;
    return ts_keep_going();
}

static const int64_t *key_data(const Selection *selection, const Tensor *key, int k) {
    return (const int64_t *)key->data + (selection->packed ? k * key->strides[ts_rank(key) - 1] : 0);
}

static bool check_keys(const Call *call) {
    const Selection *selection = call->attrs;
    bool packed = selection->packed;
    for (int k = 0; k < selection->key_count; k++) {
        const Tensor *key = keys_of(call)[packed ? 0 : k];
        if (key->size == 0)
            continue;
        const int64_t *data = key_data(selection, key, k);
        int rank = ts_rank(key) - packed;
        if (!(key->contiguous ? check_positions(call, k, data, ts_shape_product(&key->shape, 0, rank),
                                                packed ? selection->key_count : 1)
                              : check_strided(call, k, key, data, 0, rank)))
            return false;
    }
    return true;
}

static int64_t start_offset(const Selection *selection, const Tensor *whole) {
    int64_t offset = 0;
    for (int axis = 0; axis < ts_rank(whole); axis++)
        offset += selection->start[axis] * whole->strides[axis];
    return offset;
}

static int64_t whole_stride(const Selection *selection, const Tensor *whole, int axis) {
    int64_t stride = 0;
    for (unsigned axes = selection->source[axis]; axes; axes &= axes - 1)
        stride += whole->strides[__builtin_ctz(axes)];
    return stride * selection->step[axis];
}

// The stride of a tensor's first `rank` axes along an axis of the part, if they are lined up to stop before `end`.
static int64_t broadcast_stride(const Tensor *tensor, int rank, int end, int axis) {
    int own = axis - (end - rank);
    return own < 0 || own >= rank || tensor->shape.dim[own] == 1 ? 0 : tensor->strides[own];
}

static void plan_walk(Walk *walk, const Call *call, WalkMode mode, const Tensor *whole, const Tensor *part) {
    const Selection *selection = call->attrs;
    Tensor *const *keys = keys_of(call);
    bool packed = selection->packed;
    walk->mode = mode;
    walk->dtype = whole->dtype;
    walk->whole = whole->data + start_offset(selection, whole) * ts_dtype_size(whole->dtype);
    walk->part = part->data;
    walk->key_count = selection->key_count;
    walk->rank = 0;
    for (int k = 0; k < selection->key_count; k++) {
        int axis = selection->key_axis[k];
        walk->key[k] =
            (WalkKey){key_data(selection, keys[packed ? 0 : k], k), ts_dim(whole, axis), whole->strides[axis]};
    }
    for (int i = 0; i < selection->shape.rank; i++) {
        WalkAxis *axis = ts_walk_next_axis(walk);
        axis->length = selection->shape.dim[i];
        axis->stride[WALK_WHOLE] = whole_stride(selection, whole, i);
        axis->stride[WALK_PART] = broadcast_stride(part, ts_rank(part), selection->shape.rank, i);
        for (int k = 0; k < selection->key_count; k++) {
            const Tensor *key = keys[packed ? 0 : k];
            axis->stride[WALK_FIRST_KEY + k] = broadcast_stride(key, ts_rank(key) - packed, selection->key_rank, i);
        }
        ts_walk_push_axis(walk);
    }
    ts_walk_finish(walk);
}

static int64_t runs_per_task(const Walk *walk) {
    return ts_pieces(TASK_BYTES, ts_max(walk->run_length * ts_dtype_size(walk->dtype), LEAST_RUN_BYTES));
}

static void walk_task(void *context, int64_t index, int worker) {
    (void)worker;
    const Walk *walk = context;
    int64_t share = runs_per_task(walk);
    ts_walk(walk, index * share, ts_min(walk->runs, (index + 1) * share));
}

// Whether two elements of the part may be the same element of the whole.
static bool may_repeat(const Selection *selection) {
    for (int i = 0; i < selection->shape.rank; i++)
        if (selection->shape.dim[i] > 1 && selection->source[i] == 0)
            return true;
    return false;
}

static bool move_many(const Call *call, WalkMode mode, const Tensor *whole, const Tensor *part) {
    Walk walk;
    plan_walk(&walk, call, mode, whole, part);
    // An update in place must not be left half done.
    bool in_place = mode != WALK_READ && whole->data == call->in[0]->data;
    if (in_place || walk.runs * walk.run_length <= TASK_BYTES / LEAST_RUN_BYTES) {
        ts_walk(&walk, 0, walk.runs);
        return true;
    }
    int64_t tasks = ts_pieces(walk.runs, runs_per_task(&walk));
    if (mode == WALK_READ || !may_repeat(call->attrs))
        return ts_parallel(tasks, walk_task, &walk);
    // Writes that may meet keep their order.
    for (int64_t i = 0; i < tasks; i++) {
        if (!ts_keep_going())
            return false;
        walk_task(&walk, i, 0);
    }
    return true;
}

static bool move(const Call *call, WalkMode mode, const Tensor *whole, const Tensor *part) {
    const Selection *selection = call->attrs;
    int64_t size = ts_shape_product(&selection->shape, 0, selection->shape.rank);
    if (size != 1)
        return size == 0 || move_many(call, mode, whole, part);
    int64_t offset = start_offset(selection, whole);
    for (int k = 0; k < selection->key_count; k++) {
        int axis = selection->key_axis[k];
        int64_t position = *key_data(selection, keys_of(call)[selection->packed ? 0 : k], k);
        offset += (position < 0 ? position + ts_dim(whole, axis) : position) * whole->strides[axis];
    }
    ts_walk_element(mode, whole->dtype, whole->data + offset * ts_dtype_size(whole->dtype), part->data);
    return true;
}

// The same selection from each example of a batch, which is a new first axis of the part, and of the whole if it has
// one.
static bool batch_selection(const Selection *one, bool whole_is_batched, int64_t count, Selection *all) {
    int shift = whole_is_batched;
    ts_selection_init(all);
    ts_selection_add(all, count, whole_is_batched, 1);
    for (int i = 0; i < one->shape.rank; i++)
        if (!ts_selection_add(all, one->shape.dim[i], (Axes)one->source[i] << shift, one->step[i]))
            return false;
    memcpy(all->start + shift, one->start, (size_t)(TS_MAX_RANK - shift) * sizeof one->start[0]);
    for (int k = 0; k < one->key_count; k++)
        all->key_axis[k] = (uint8_t)(one->key_axis[k] + shift);
    all->key_count = one->key_count;
    all->key_rank = (uint8_t)(one->key_rank + 1);
    all->packed = one->packed;
    all->from_start = one->from_start;
    all->batch_rank = (uint8_t)(one->batch_rank + shift);
    return true;
}

static Tensor *selection_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    const Selection *one = call->attrs;
    int first_key = call->count - key_inputs(one), some = 0;
    while (!batched[some])
        some++;
    // Every example needs a whole of its own to write into.
    bool whole_is_batched = batched[0] || call->op->updates;
    Selection all;
    if (!batch_selection(one, whole_is_batched, ts_dim(call->in[some], 0), &all))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *in[TS_MAX_RANK + 2];
    for (int i = 0; i < call->count; i++) {
        int rank = i == 0 ? 0 : i < first_key ? one->shape.rank : one->key_rank + one->packed;
        bool has_batch = i == 0 ? whole_is_batched : batched[i];
        in[i] = has_batch ? ts_tmp(ts_batched_input(call, batched, i, rank)) : call->in[i];
    }
    return ts_tmp_end(mark, ts_apply(call->op, in, call->count, &all));
}

static bool pick_infer(const Call *call, TensorType *out) {
    ts_shape_copy(&out->shape, &((const Selection *)call->attrs)->shape);
    return true;
}

static Tensor *pick_reverse_onto(Tensor *y, Tensor *dy, Tensor *total) {
    return ts_put_add(total, ts_attrs(y), keys_of(ts_call(y)), dy, true);
}

Tensor *ts_reverse_onto_zeros(Tensor *y, Tensor *dy, int i) {
    return ts_call(y)->op->reverse_onto(y, dy, ts_tmp(ts_zeros(ts_type(dy), &ts_input(y, i)->shape)));
}

static bool window_view(const Call *call, Tensor *out, int64_t *offset) {
    for (int i = 0; i < ts_rank(out); i++)
        out->strides[i] = whole_stride(call->attrs, call->in[0], i);
    *offset = out->size > 0 ? start_offset(call->attrs, call->in[0]) : 0;
    return true;
}

TS_OP(window_op) = {
    .name = "index",
    .attrs_size = sizeof(Selection),
    .infer = pick_infer,
    .view = window_view,
    .reverse = ts_reverse_onto_zeros,
    .reverse_onto = pick_reverse_onto,
    .linear = true,
    .batch = selection_batch,
};

static bool pick_run(const Call *call, Tensor *out) {
    return move(call, WALK_READ, call->in[0], out);
}

TS_OP(pick_op) = {
    .name = "gather",
    .attrs_size = sizeof(Selection),
    .infer = pick_infer,
    .check = check_keys,
    .run = pick_run,
    .strided = true,
    .keeps = KEEP_INPUTS & ~KEEP_INPUT(0),
    .reverse = ts_reverse_onto_zeros,
    .reverse_onto = pick_reverse_onto,
    .linear = true,
    .batch = selection_batch,
};

Tensor *ts_pick(Tensor *x, const Selection *selection, Tensor *const *keys) {
    Tensor *in[TS_MAX_RANK + 1];
    int count = 0;
    in[count++] = x;
    for (int k = 0; k < key_inputs(selection); k++)
        in[count++] = keys[k];
    return ts_apply(count == 1 ? &window_op : &pick_op, in, count, selection);
}

static bool put_infer(const Call *call, TensorType *out) {
    (void)out;
    const Shape *part = &((const Selection *)call->attrs)->shape, *value = &call->in[1]->shape;
    bool fits = value->rank <= part->rank;
    for (int i = 1; fits && i <= value->rank; i++)
        fits = value->dim[value->rank - i] == 1 || value->dim[value->rank - i] == part->dim[part->rank - i];
    if (!fits)
        return ts_fail("a value of shape %s does not fit a part of shape %s", TS_SHOW(value), TS_SHOW(part));
    int64_t size;
    return part->rank <= 1 || ts_shape_size(part, &size);
}

static bool put_run(const Call *call, Tensor *out) {
    return move(call, WALK_WRITE, out, call->in[1]);
}

// Which elements of the part no later one overwrites. Each writes its own number, and looks whether that stayed.
static Tensor *survivors(const Shape *whole, const Selection *selection, Tensor *const *keys) {
    int64_t size = ts_shape_product(&selection->shape, 0, selection->shape.rank);
    Tensor *numbers = ts_tmp(ts_reshape(ts_tmp(ts_range(0, size, 1)), &selection->shape));
    Tensor *blank = ts_tmp(ts_zeros((ElementType){TS_I64, true}, whole));
    Tensor *last = ts_tmp(ts_put(blank, selection, keys, numbers, true));
    return ts_equal(ts_tmp(ts_pick(last, selection, keys)), numbers);
}

static Tensor *put_reverse(Tensor *y, Tensor *dy, int i) {
    const Selection *selection = ts_attrs(y);
    Tensor *const *keys = keys_of(ts_call(y));
    Tensor *zero = ts_tmp(ts_zeros(ts_type(dy), &ts_scalar_shape));
    if (i == 0)
        return ts_put(dy, selection, keys, zero, false);
    Tensor *part = ts_tmp(ts_pick(dy, selection, keys));
    return may_repeat(selection) ? ts_where(ts_tmp(survivors(&y->shape, selection, keys)), part, zero)
                                 : ts_retain(part);
}

TS_OP(put_op) = {
    .name = "with",
    .attrs_size = sizeof(Selection),
    .infer = put_infer,
    .check = check_keys,
    .run = put_run,
    .strided = true,
    .updates = true,
    .keeps = KEEP_INPUTS & ~(KEEP_INPUT(0) | KEEP_INPUT(1)),
    .reverse = put_reverse,
    .linear = true,
    .batch = selection_batch,
};

static bool put_add_run(const Call *call, Tensor *out) {
    return move(call, WALK_ADD, out, call->in[1]);
}

static Tensor *put_add_reverse(Tensor *y, Tensor *dy, int i) {
    return i == 0 ? ts_retain(dy) : ts_pick(dy, ts_attrs(y), keys_of(ts_call(y)));
}

TS_OP(put_add_op) = {
    .name = "scatter_add",
    .attrs_size = sizeof(Selection),
    .infer = put_infer,
    .check = check_keys,
    .run = put_add_run,
    .strided = true,
    .updates = true,
    .keeps = KEEP_INPUTS & ~(KEEP_INPUT(0) | KEEP_INPUT(1)),
    .reverse = put_add_reverse,
    .linear = true,
    .batch = selection_batch,
};

// An update in place cannot be interrupted, and keys that broadcast can make a part far larger than any tensor.
static bool ends_soon(const Tensor *x, const Selection *selection) {
    double size = 1;
    for (int i = 0; i < selection->shape.rank; i++)
        size *= (double)selection->shape.dim[i];
    return size <= (double)ts_max(x->size, MOST_IN_PLACE);
}

static Tensor *update(const Op *op, Tensor *x, const Selection *selection, Tensor *const *keys, Tensor *value,
                      bool moved) {
    Tensor *in[TS_MAX_RANK + 2];
    int count = 0;
    in[count++] = x;
    in[count++] = value;
    for (int k = 0; k < key_inputs(selection); k++)
        in[count++] = keys[k];
    return moved && x && ends_soon(x, selection) ? ts_apply_moved(op, in, count, selection)
                                                 : ts_apply(op, in, count, selection);
}

Tensor *ts_put(Tensor *x, const Selection *selection, Tensor *const *keys, Tensor *value, bool moved) {
    return update(&put_op, x, selection, keys, value, moved);
}

Tensor *ts_put_add(Tensor *x, const Selection *selection, Tensor *const *keys, Tensor *value, bool moved) {
    if (x && x->dtype == TS_STR)
        return ts_fail_null("cannot add into a tensor of str");
    return update(&put_add_op, x, selection, keys, value, moved);
}

static bool stored_type(const Tensor *x, const Tensor *value, ElementType *type) {
    *type = ts_type(x);
    bool refused = (x->dtype == TS_STR) != (value->dtype == TS_STR);
    if (!refused && x->weak)
        return ts_promote_types(ts_type(x), ts_type(value), type);
    refused |= ts_is_inexact(value->dtype) && !ts_is_inexact(x->dtype);
    refused |= ts_is_complex(value->dtype) && !ts_is_complex(x->dtype);
    if (!refused)
        return true;
    return ts_fail("cannot store %s values in a tensor of %s%s", ts_dtype_name(value->dtype), ts_dtype_name(x->dtype),
                   x->dtype == TS_STR || value->dtype == TS_STR ? "" : "; cast one of them first");
}

bool ts_match_stored(Tensor *x, Tensor *value, Tensor **new_x, Tensor **new_value) {
    *new_x = *new_value = NULL;
    if (!x || !value)
        return false;
    if (x->dtype == value->dtype && (value->weak || !x->weak))
        return true;
    ElementType type;
    if (!stored_type(x, value, &type))
        return false;
    if (value->dtype != type.dtype && !(*new_value = ts_coerce(value, type)))
        return false;
    if ((x->dtype == type.dtype && x->weak == type.weak) || (*new_x = ts_coerce(x, type)))
        return true;
    ts_release(*new_value);
    *new_value = NULL;
    return false;
}

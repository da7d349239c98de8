// Reading, replacing and adding to a part of a tensor.
//
// The inputs of each operation are the whole, then the value if it writes, and then the keys.
#include "tensor/ops/index/selection.h"

#include "tensor/graph/unshare.h"
#include "tensor/ops/index/update_log.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

// The most elements that an update in place may write, if that is more than the tensor has.
enum { MAX_IN_PLACE = 1 << 26 };

Tensor *ts_as_positions(Tensor *positions) {
    if (!positions || positions->dtype == TS_I64)
        return ts_retain(positions);
    if (!ts_is_integer(positions->dtype) && positions->size > 0)
        return ts_fail_null("indices must be integers, not %s", ts_dtype_name(positions->dtype));
    if (positions->size == 0)
        return ts_new(ts_strong(TS_I64), &positions->shape);
    TmpMark mark = ts_tmp_mark();
    Tensor *key = tmp_cast(positions, TS_I64);
    if (positions->dtype != TS_U64)
        return ts_tmp_end(mark, ts_retain(key));
    Tensor *wrapped = tmp_less(key, tmp_int(0));
    return ts_tmp_end(mark, ts_unless(key, wrapped, "an index of 2^63 or more is out of range"));
}

Tensor *ts_as_key(Tensor *positions) {
    if (positions && positions->dtype == TS_I32 && positions->size >= MIN_NARROW_KEY_SIZE)
        return ts_retain(positions);
    return ts_as_positions(positions);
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
    // Every example needs a whole of its own to write into.
    bool whole_is_batched = batched[0] || call->op->updates;
    Selection all;
    if (!batch_selection(one, whole_is_batched, ts_batch_length(call, batched), &all))
        return NULL;

    TmpMark mark = ts_tmp_mark();
    Tensor *in[TS_MAX_RANK + 2] = {call->in[0]};
    if (whole_is_batched)
        in[0] = tmp_batched_input(call, batched, 0, 0);
    int first_key = call->count - ts_key_inputs(one);
    for (int i = 1; i < call->count; i++) {
        if (!batched[i])
            in[i] = call->in[i];
        else if (i < first_key)
            in[i] = tmp_batched_input(call, batched, i, one->shape.rank);
        else
            in[i] = tmp_batched_input(call, batched, i, one->key_rank + one->packed);
    }
    return ts_tmp_end(mark, ts_apply(call->op, in, call->count, &all));
}

static bool pick_infer(const Call *call, TensorType *out) {
    const Selection *selection = call->attrs;
    ts_shape_copy(&out->shape, &selection->shape);
    return true;
}

static Tensor *pick_reverse_onto(Tensor *y, Tensor *dy, Tensor *total) {
    return ts_put_add(total, ts_attrs(y), ts_keys_of(ts_call(y)), dy, true);
}

Tensor *ts_reverse_onto_zeros(Tensor *y, Tensor *dy, int i) {
    Tensor *zeros = tmp_zeros(ts_type(dy), &ts_input(y, i)->shape);
    return ts_call(y)->op->reverse_onto(y, dy, zeros);
}

static bool index_view(const Call *call, Tensor *out, int64_t *offset) {
    for (int i = 0; i < ts_rank(out); i++)
        out->strides[i] = ts_selection_stride(call->attrs, call->in[0], i);
    *offset = 0;
    if (out->size > 0) // The start of an empty part may lie outside the whole.
        *offset = ts_selection_offset(call->attrs, call->in[0]);
    return true;
}

TS_OP(index_op) = {
    .name = "index",
    .attrs_size = sizeof(Selection),
    .infer = pick_infer,
    .view = index_view,
    .reverse = ts_reverse_onto_zeros,
    .reverse_onto = pick_reverse_onto,
    .linear = true,
    .batch = selection_batch,
};

#define GATHER_OP                                                                                               \
    .attrs_size = sizeof(Selection), .infer = pick_infer, .primitive = PRIM_GATHER, .strided = true,            \
    .keeps = KEEP_INPUTS & ~KEEP_INPUT(0), .reverse = ts_reverse_onto_zeros, .reverse_onto = pick_reverse_onto, \
    .linear = true, .batch = selection_batch
TS_OP(gather_op) = {.name = "gather", .check = CHECK_KEYS, GATHER_OP};
TS_OP(unchecked_gather_op) = {.name = "unchecked_gather", .label = "gather", GATHER_OP};

Tensor *ts_pick_unchecked(Tensor *x, const Selection *selection, Tensor *key) {
    return TS_APPLY(&unchecked_gather_op, selection, x, key);
}

Tensor *ts_pick(Tensor *x, const Selection *selection, Tensor *const *keys) {
    int key_inputs = ts_key_inputs(selection);
    if (key_inputs == 0)
        return TS_APPLY(&index_op, selection, x);
    Tensor *in[TS_MAX_RANK + 1];
    in[0] = x;
    for (int k = 0; k < key_inputs; k++)
        in[1 + k] = keys[k];
    return ts_apply(&gather_op, in, 1 + key_inputs, selection);
}

static bool put_infer(const Call *call, TensorType *out) {
    (void)out;
    const Selection *selection = call->attrs;
    const Shape *part = &selection->shape;
    const Shape *value = &call->in[1]->shape;
    if (!ts_shape_broadcasts_to(value, part))
        return ts_fail("a value of shape %s does not fit a part of shape %s", TS_SHOW(value), TS_SHOW(part));
    if (part->rank <= 1)
        return true;
    // No tensor has the part's shape, so nothing else checks that its size is in range.
    int64_t size;
    return ts_shape_size(part, &size);
}

// Which elements of the part no later one overwrites. Each writes its own number, and looks whether that stayed.
static Tensor *survivors(const Shape *whole, const Selection *selection, Tensor *const *keys) {
    int64_t size = ts_shape_product(&selection->shape, 0, selection->shape.rank);
    Tensor *numbers = tmp_reshape(tmp_range(0, size, 1), &selection->shape);
    Tensor *blank = tmp_zeros(ts_weak(TS_I64), whole);
    Tensor *last = ts_tmp(ts_put(blank, selection, keys, numbers, true));
    return ts_equal(ts_tmp(ts_pick(last, selection, keys)), numbers);
}

// The part of dy, which is about to be updated in place if it is unique.
static Tensor *pick_gradient(Tensor *y, Tensor *dy) {
    return ts_unshare_if_small(ts_pick(dy, ts_attrs(y), ts_keys_of(ts_call(y))));
}

// The part is read before it is zeroed. So a dy that only the sweep holds is zeroed in place, and a chain of updates
// costs what they change.
static bool put_reverse(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx) {
    const Selection *selection = ts_attrs(y);
    Tensor *const *keys = ts_keys_of(ts_call(y));
    Tensor *zero = tmp_zeros(ts_type(dy), &ts_scalar_shape);
    if (wanted[1]) {
        dx[1] = pick_gradient(y, dy);
        if (dx[1] && ts_selection_may_repeat(selection))
            dx[1] = ts_where(ts_tmp(survivors(&y->shape, selection, keys)), ts_tmp(dx[1]), zero);
        if (!dx[1])
            return false;
    }
    if (wanted[0])
        dx[0] = ts_put(dy, selection, keys, zero, true);
    return !wanted[0] || dx[0];
}

TS_OP(put_op) = {
    .name = "with",
    .attrs_size = sizeof(Selection),
    .infer = put_infer,
    .check = CHECK_KEYS,
    .primitive = PRIM_PUT,
    .strided = true,
    .updates = true,
    .keeps = KEEP_INPUTS & ~(KEEP_INPUT(0) | KEEP_INPUT(1)),
    .reverse_all = put_reverse,
    .linear = true,
    .batch = selection_batch,
};

static Tensor *put_add_reverse(Tensor *y, Tensor *dy, int i) {
    if (i == 0)
        return ts_retain(dy);
    return pick_gradient(y, dy);
}

TS_OP(put_add_op) = {
    .name = "scatter_add",
    .attrs_size = sizeof(Selection),
    .infer = put_infer,
    .check = CHECK_KEYS,
    .primitive = PRIM_PUT_ADD,
    .strided = true,
    .updates = true,
    .keeps = KEEP_INPUTS & ~(KEEP_INPUT(0) | KEEP_INPUT(1)),
    .reverse = put_add_reverse,
    .linear = true,
    .batch = selection_batch,
};

// An update in place cannot be interrupted, and keys that broadcast can make a part far larger than any tensor.
static bool is_short_update(const Tensor *x, const Selection *selection) {
    double size = 1;
    for (int i = 0; i < selection->shape.rank; i++)
        size *= (double)selection->shape.dim[i];
    return size <= (double)ts_max(x->size, MAX_IN_PLACE);
}

static Tensor *apply_update(const Op *op, Tensor *x, const Selection *selection, Tensor *const *keys, Tensor *value,
                            bool moved) {
    Tensor *in[TS_MAX_RANK + 2];
    int count = 0;
    in[count++] = x;
    in[count++] = value;
    for (int k = 0; k < ts_key_inputs(selection); k++)
        in[count++] = keys[k];
    if (!moved || !x || !is_short_update(x, selection))
        return ts_apply(op, in, count, selection);
    Call call = {op, in, count, selection};
    if (ts_update_log_covers(&call))
        return ts_update_logged(&call);
    return ts_apply_moved(op, in, count, selection);
}

Tensor *ts_put(Tensor *x, const Selection *selection, Tensor *const *keys, Tensor *value, bool moved) {
    return apply_update(&put_op, x, selection, keys, value, moved);
}

Tensor *ts_put_add(Tensor *x, const Selection *selection, Tensor *const *keys, Tensor *value, bool moved) {
    if (x && !ts_is_number(x->dtype))
        return ts_fail_null("cannot add into a tensor of %s", ts_dtype_name(x->dtype));
    return apply_update(&put_add_op, x, selection, keys, value, moved);
}

// A mask stays a mask. That or a strong x keeps its dtype, and refuses a value of a higher kind, which would lose its
// fraction or imaginary part.
static bool stored_type(const Tensor *x, const Tensor *value, ElementType *type) {
    const char *from = ts_dtype_name(value->dtype);
    const char *to = ts_dtype_name(x->dtype);
    bool is_time_as_text = x->dtype == TS_DATETIME && value->dtype == TS_STR;
    bool are_numbers = ts_is_number(x->dtype) && ts_is_number(value->dtype);
    if (x->dtype != value->dtype && !are_numbers && !is_time_as_text)
        return ts_fail("cannot store %s values in a tensor of %s", from, to);
    if (x->weak && x->dtype != TS_BOOL)
        return ts_promote_types(ts_type(x), ts_type(value), type);
    bool loses_fraction = ts_is_inexact(value->dtype) && !ts_is_inexact(x->dtype);
    bool loses_imaginary = ts_is_complex(value->dtype) && !ts_is_complex(x->dtype);
    if (loses_fraction || loses_imaginary)
        return ts_fail("cannot store %s values in a tensor of %s; cast one of them first", from, to);
    *type = (ElementType){x->dtype, x->weak && value->weak};
    return true;
}

bool ts_match_stored(Tensor *x, Tensor *value, Tensor **new_x, Tensor **new_value) {
    *new_x = NULL;
    *new_value = NULL;
    if (!x || !value)
        return false;
    if (x->dtype == value->dtype && (value->weak || !x->weak))
        return true;
    ElementType type;
    if (!stored_type(x, value, &type))
        return false;
    if (value->dtype != type.dtype) {
        *new_value = ts_coerce(value, type);
        if (!*new_value)
            return false;
    }
    if (x->dtype == type.dtype && x->weak == type.weak)
        return true;
    *new_x = ts_coerce(x, type);
    if (*new_x)
        return true;
    ts_release(*new_value);
    *new_value = NULL;
    return false;
}

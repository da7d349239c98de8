// Reading, replacing and adding to a part of a tensor.
//
// The inputs of each operation are the whole, then the value if it writes, and then the keys.
#include "tensor/ops/index/selection.h"

#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"

// The most elements that an update in place may write, if that is more than the tensor has.
enum { MAX_IN_PLACE = 1 << 26 };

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
    int first_key = call->count - ts_key_inputs(one), some = 0;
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
    return ts_put_add(total, ts_attrs(y), ts_keys_of(ts_call(y)), dy, true);
}

Tensor *ts_reverse_onto_zeros(Tensor *y, Tensor *dy, int i) {
    return ts_call(y)->op->reverse_onto(y, dy, ts_tmp(ts_zeros(ts_type(dy), &ts_input(y, i)->shape)));
}

static bool window_view(const Call *call, Tensor *out, int64_t *offset) {
    for (int i = 0; i < ts_rank(out); i++)
        out->strides[i] = ts_selection_stride(call->attrs, call->in[0], i);
    *offset = out->size > 0 ? ts_selection_offset(call->attrs, call->in[0]) : 0;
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

TS_OP(pick_op) = {
    .name = "gather",
    .attrs_size = sizeof(Selection),
    .infer = pick_infer,
    .check = CHECK_KEYS,
    .primitive = PRIM_GATHER,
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
    for (int k = 0; k < ts_key_inputs(selection); k++)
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
    Tensor *const *keys = ts_keys_of(ts_call(y));
    Tensor *zero = ts_tmp(ts_zeros(ts_type(dy), &ts_scalar_shape));
    if (i == 0)
        return ts_put(dy, selection, keys, zero, false);
    Tensor *part = ts_tmp(ts_pick(dy, selection, keys));
    return ts_selection_may_repeat(selection) ? ts_where(ts_tmp(survivors(&y->shape, selection, keys)), part, zero)
                                              : ts_retain(part);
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
    .reverse = put_reverse,
    .linear = true,
    .batch = selection_batch,
};

static Tensor *put_add_reverse(Tensor *y, Tensor *dy, int i) {
    return i == 0 ? ts_retain(dy) : ts_pick(dy, ts_attrs(y), ts_keys_of(ts_call(y)));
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
static bool ends_soon(const Tensor *x, const Selection *selection) {
    double size = 1;
    for (int i = 0; i < selection->shape.rank; i++)
        size *= (double)selection->shape.dim[i];
    return size <= (double)ts_max(x->size, MAX_IN_PLACE);
}

static Tensor *update(const Op *op, Tensor *x, const Selection *selection, Tensor *const *keys, Tensor *value,
                      bool moved) {
    Tensor *in[TS_MAX_RANK + 2];
    int count = 0;
    in[count++] = x;
    in[count++] = value;
    for (int k = 0; k < ts_key_inputs(selection); k++)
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

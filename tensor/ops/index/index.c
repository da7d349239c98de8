// Turns what stands between the brackets of x[...] into a selection, by NumPy's rules.
#include "tensor/ops/index/index.h"

#include <inttypes.h>

#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/index/selection.h"
#include "tensor/ops/shape/view.h"

// A selection as it is being built, with the keys that it owns.
typedef struct {
    Selection selection;
    Tensor *keys[TS_MAX_RANK];
    const Shape *whole;
    int axis;    // the next of the whole
    Shape keyed; // what the tensors among the indices broadcast to

    // The keyed axes take the place of the tensors and positions if those stand together, and otherwise come first.
    int groups, place;
    bool in_group;
} Plan;

static bool is_mask(const Index *index) {
    return index->kind == INDEX_TENSOR && index->tensor->dtype == TS_BOOL;
}

// How many of the whole's axes no index names.
static bool count_spare_axes(const Tensor *x, const Index *indices, int count, int *spare) {
    int64_t named = 0, ellipses = 0;
    for (const Index *index = indices; index < indices + count; index++) {
        if (index->kind == INDEX_TENSOR && !index->tensor)
            return false;
        if (index->kind == INDEX_ELLIPSIS)
            ellipses++;
        else if (index->kind != INDEX_NEW_AXIS)
            named += is_mask(index) ? ts_rank(index->tensor) : 1;
    }
    if (ellipses > 1)
        return ts_fail("an index can have only one `...`");
    if (named > ts_rank(x))
        return ts_fail("too many indices: %" PRId64 " for a tensor of shape %s", named, TS_SHOW(&x->shape));
    *spare = ts_rank(x) - (int)named;
    return true;
}

static bool plan_position(Plan *plan, int64_t position) {
    int64_t length = plan->whole->dim[plan->axis];
    if (position < -length || position >= length)
        return ts_fail_position(position, plan->axis, plan->whole);
    plan->selection.start[plan->axis++] = position < 0 ? position + length : position;
    return true;
}

static int64_t clip_bound(int64_t bound, int64_t length, bool backwards) {
    if (bound < 0)
        bound += length;
    return backwards ? ts_max(-1, ts_min(bound, length - 1)) : ts_max(0, ts_min(bound, length));
}

bool ts_slice_range(const Index *slice, int64_t length, SliceRange *range) {
    if (slice->step == 0)
        return ts_fail("the step of a slice cannot be 0");
    int64_t step = ts_max(slice->step, -INT64_MAX);
    bool backwards = step < 0;
    int64_t start = slice->has_start ? clip_bound(slice->start, length, backwards) : backwards ? length - 1 : 0;
    int64_t stop = slice->has_stop ? clip_bound(slice->stop, length, backwards) : backwards ? -1 : length;
    int64_t span = backwards ? start - stop : stop - start;
    int64_t count = span <= 0 ? 0 : step == 1 ? span : (span - 1) / (backwards ? -step : step) + 1;
    *range = (SliceRange){count > 0 ? start : 0, count, step};
    return true;
}

static bool plan_slice(Plan *plan, const Index *slice) {
    SliceRange range;
    if (!ts_slice_range(slice, plan->whole->dim[plan->axis], &range))
        return false;
    plan->selection.start[plan->axis] = range.start;
    return ts_selection_add(&plan->selection, range.count, 1U << plan->axis++, range.step);
}

static bool broadcast_keyed(Plan *plan, const Shape *shape) {
    Shape both;
    if (!ts_shape_broadcast(&plan->keyed, shape, &both))
        return ts_fail("indices of shapes %s and %s do not broadcast", TS_SHOW(&plan->keyed), TS_SHOW(shape));
    ts_shape_copy(&plan->keyed, &both);
    return true;
}

// Takes over the key.
static bool plan_key(Plan *plan, Tensor *key) {
    if (!key)
        return false;
    int k = plan->selection.key_count++;
    plan->keys[k] = key;
    plan->selection.key_axis[k] = (uint8_t)plan->axis++;
    return broadcast_keyed(plan, &key->shape);
}

static bool mask_fits(const Tensor *mask, const Shape *whole, int first) {
    for (int i = 0; i < ts_rank(mask); i++)
        if (ts_dim(mask, i) != whole->dim[first + i])
            return ts_fail("a mask of shape %s does not match a tensor of shape %s at axis %d", TS_SHOW(&mask->shape),
                           TS_SHOW(whole), first + i);
    return true;
}

static bool plan_mask(Plan *plan, Tensor *mask) {
    Tensor *places = mask_fits(mask, plan->whole, plan->axis) ? ts_nonzero(mask) : NULL;
    // A mask of rank 0 has no keys, but still makes an axis of length 0 or 1.
    bool ok = places && broadcast_keyed(plan, TS_SHAPE(ts_dim(places, 0)));
    for (int i = 0; ok && i < ts_rank(mask); i++)
        ok = plan_key(plan, ts_select(places, 1, i));
    ts_release(places);
    return ok;
}

static bool plan_tensor(Plan *plan, Tensor *tensor) {
    if (tensor->dtype == TS_BOOL)
        return plan_mask(plan, tensor);
    if (!ts_is_integer(tensor->dtype) && tensor->size > 0)
        return ts_fail("an index must be an integer or a boolean mask, not %s", ts_dtype_name(tensor->dtype));
    int64_t position;
    if (ts_rank(tensor) == 0 && tensor->dtype != TS_U64 && ts_peek_int(tensor, &position))
        return plan_position(plan, position);
    return plan_key(plan, ts_as_key(tensor));
}

static bool plan_whole_axes(Plan *plan, int count) {
    plan->axis += count;
    return ts_selection_keep(&plan->selection, plan->whole, plan->axis - count, plan->axis);
}

static bool plan_index(Plan *plan, const Index *index, int spare) {
    bool keyed = index->kind == INDEX_POSITION || index->kind == INDEX_TENSOR;
    if (keyed && !plan->in_group)
        plan->place = plan->groups++ == 0 ? plan->selection.shape.rank : 0;
    plan->in_group = keyed;
    switch (index->kind) {
    case INDEX_POSITION: return plan_position(plan, index->start);
    case INDEX_SLICE: return plan_slice(plan, index);
    case INDEX_ELLIPSIS: return plan_whole_axes(plan, spare);
    case INDEX_NEW_AXIS: return ts_selection_add(&plan->selection, 1, 0, 0);
    default: return plan_tensor(plan, index->tensor);
    }
}

static bool insert_keyed_axes(Plan *plan) {
    Selection *selection = &plan->selection, before = *selection;
    selection->shape.rank = plan->place;
    if (!ts_selection_add_keyed(selection, &plan->keyed, plan->keyed.rank))
        return false;
    for (int i = plan->place; i < before.shape.rank; i++)
        if (!ts_selection_add(selection, before.shape.dim[i], before.source[i], before.step[i]))
            return false;
    return true;
}

// The plan must be freed even if this fails.
static bool make_plan(Plan *plan, const Tensor *x, const Index *indices, int count) {
    ts_selection_init(&plan->selection);
    int spare = 0;
    if (!x || !count_spare_axes(x, indices, count, &spare))
        return false;
    plan->whole = &x->shape;
    plan->axis = plan->keyed.rank = plan->groups = plan->place = 0;
    plan->in_group = false;
    for (int i = 0; i < count; i++)
        if (!plan_index(plan, &indices[i], spare))
            return false;
    return plan_whole_axes(plan, ts_rank(x) - plan->axis) && (plan->keyed.rank == 0 || insert_keyed_axes(plan));
}

static void free_plan(Plan *plan) {
    for (int k = 0; k < plan->selection.key_count; k++)
        ts_release(plan->keys[k]);
}

Tensor *ts_index(Tensor *x, const Index *indices, int count) {
    if (x && count == 1 && indices->kind == INDEX_POSITION && ts_rank(x) > 0)
        return ts_select(x, 0, indices->start);
    Plan plan;
    Tensor *result = make_plan(&plan, x, indices, count) ? ts_pick(x, &plan.selection, plan.keys) : NULL;
    free_plan(&plan);
    return result;
}

// Whether the same value goes wherever a lone mask is true, and choosing beats listing those places. Choosing also
// needs no value of the mask, so it can be traced.
static bool suits_where(const Tensor *x, const Index *indices, int count, const Tensor *value) {
    if (count != 1 || indices->kind != INDEX_TENSOR || !indices->tensor || !is_mask(indices))
        return false;
    int spare = ts_rank(x) - ts_rank(indices->tensor);
    if (ts_rank(value) > spare || (spare > 0 && !indices->tensor->symbolic))
        return false;
    for (int i = 1; i <= ts_rank(value); i++)
        if (ts_dim(value, -i) != 1 && ts_dim(value, -i) != ts_dim(x, -i))
            return false;
    return true;
}

static Tensor *with_where(Tensor *x, Tensor *mask, Tensor *value) {
    if (!mask_fits(mask, &x->shape, 0))
        return NULL;
    Shape shape = x->shape;
    for (int i = ts_rank(mask); i < shape.rank; i++)
        shape.dim[i] = 1;
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_where(ts_tmp(ts_reshape(mask, &shape)), value, x));
}

// As in NumPy, a value may have more axes than the part if the first ones have length 1.
static Tensor *drop_leading_ones(Tensor *value, int rank) {
    Shape shape = value->shape;
    while (shape.rank > rank && shape.dim[0] == 1)
        ts_shape_remove(&shape, 0);
    return ts_reshape(value, &shape);
}

static Tensor *with_selection(Tensor *x, const Index *indices, int count, Tensor *value, bool moved) {
    Plan plan;
    Tensor *result = NULL, *trimmed = NULL;
    if (make_plan(&plan, x, indices, count)) {
        if (ts_rank(value) > plan.selection.shape.rank)
            value = trimmed = drop_leading_ones(value, plan.selection.shape.rank);
        result = ts_put(x, &plan.selection, plan.keys, value, moved);
    }
    ts_release(trimmed);
    free_plan(&plan);
    return result;
}

// Finds the element that the indices name, if they are one position in range for each axis.
static bool find_element(const Tensor *x, const Index *indices, int count, int64_t *offset) {
    if (count != ts_rank(x))
        return false;
    *offset = 0;
    for (int i = 0; i < count; i++) {
        int64_t length = ts_dim(x, i);
        int64_t position = indices[i].start;
        if (indices[i].kind != INDEX_POSITION || position < -length || position >= length)
            return false;
        *offset += (position < 0 ? position + length : position) * x->strides[i];
    }
    return true;
}

// Overwrites one element of a unique tensor, without the cost of a cast and a selection. It gives false, with no error,
// for whatever needs more thought.
static bool store_element(Tensor *x, const Index *indices, int count, const Tensor *value) {
    if (ts_rank(value) > 0 || !ts_is_on_host(value) || value == x || !ts_is_unique(x) || ts_is_traced(value))
        return false;
    bool promotes_x = x->weak && !value->weak;
    int64_t offset;
    return !promotes_x && find_element(x, indices, count, &offset) && ts_poke(x, offset, value);
}

Tensor *ts_with(Tensor *x, const Index *indices, int count, Tensor *value, bool moved) {
    if (moved && x && value && store_element(x, indices, count, value))
        return ts_retain(x);
    Tensor *new_x, *new_value;
    if (!ts_match_stored(x, value, &new_x, &new_value))
        return NULL;
    x = new_x ? new_x : x;
    value = new_value ? new_value : value;
    Tensor *result = suits_where(x, indices, count, value) ? with_where(x, indices->tensor, value)
                                                           : with_selection(x, indices, count, value, moved || new_x);
    ts_release(new_x);
    ts_release(new_value);
    return result;
}

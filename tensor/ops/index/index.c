// Turns what stands between the brackets of x[...] into a selection, by NumPy's rules.
#include "tensor/ops/index/index.h"

#include <inttypes.h>

#include "tensor/core/text/coded_text.h"
#include "tensor/graph/trace.h"
#include "tensor/ops/index/selection.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

// A selection as it is being built, with the keys that it owns.
typedef struct {
    Selection selection;
    Tensor *keys[TS_MAX_RANK];
    const Shape *whole;
    int axis;    // the next of the whole
    Shape keyed; // what the tensors among the indices broadcast to

    // The keyed axes take the place of the tensors and positions if those stand together, and otherwise come first.
    int groups;    // runs of such indices so far
    int place;     // of the keyed axes in the part
    bool in_group; // whether the last index was one of them
} SelectionBuilder;

static bool is_mask(const Index *index) {
    return index->kind == INDEX_TENSOR && index->tensor->dtype == TS_BOOL;
}

// How many of the whole's axes no index names.
static bool count_spare_axes(const Tensor *x, const Index *indices, int count, int *spare) {
    int64_t named = 0;
    int64_t ellipses = 0;
    for (const Index *index = indices; index < indices + count; index++) {
        if (index->kind == INDEX_TENSOR && !index->tensor)
            return false;
        if (index->kind == INDEX_ELLIPSIS)
            ellipses++;
        else if (is_mask(index))
            named += ts_rank(index->tensor);
        else if (index->kind != INDEX_NEW_AXIS)
            named++;
    }
    if (ellipses > 1)
        return ts_fail("an index can have only one `...`");
    if (named > ts_rank(x))
        return ts_fail("too many indices: %" PRId64 " for a tensor of shape %s", named, TS_SHOW(&x->shape));
    *spare = ts_rank(x) - (int)named;
    return true;
}

static bool add_position(SelectionBuilder *builder, int64_t position) {
    int64_t length = builder->whole->dim[builder->axis];
    if (position < -length || position >= length)
        return ts_fail_position(position, builder->axis, builder->whole);
    builder->selection.start[builder->axis++] = ts_from_start(position, length);
    return true;
}

// A backward slice runs from the last position at most, down to just before the first.
static int64_t clip_bound(int64_t bound, int64_t length, bool backwards) {
    bound = ts_from_start(bound, length);
    if (backwards)
        return ts_clamp(bound, -1, length - 1);
    return ts_clamp(bound, 0, length);
}

bool ts_slice_range(const Index *slice, int64_t length, SliceRange *range) {
    if (slice->step == 0)
        return ts_fail("the step of a slice cannot be 0");
    int64_t step = ts_max(slice->step, -INT64_MAX); // so that it can be negated
    bool backwards = step < 0;
    int64_t start = 0;
    int64_t stop = length;
    if (backwards) {
        start = length - 1;
        stop = -1;
    }
    if (slice->has_start)
        start = clip_bound(slice->start, length, backwards);
    if (slice->has_stop)
        stop = clip_bound(slice->stop, length, backwards);

    int64_t span = backwards ? start - stop : stop - start;
    if (span <= 0)
        *range = (SliceRange){0, 0, step};
    else if (step == 1) // The usual case needs no division.
        *range = (SliceRange){start, span, step};
    else
        *range = (SliceRange){start, (span - 1) / imaxabs(step) + 1, step};
    return true;
}

static bool add_slice(SelectionBuilder *builder, const Index *slice) {
    SliceRange range;
    if (!ts_slice_range(slice, builder->whole->dim[builder->axis], &range))
        return false;
    int axis = builder->axis++;
    builder->selection.start[axis] = range.start;
    return ts_selection_add(&builder->selection, range.count, ts_only_axis(axis), range.step);
}

static bool broadcast_keyed(SelectionBuilder *builder, const Shape *shape) {
    Shape both;
    if (!ts_shape_broadcast(&builder->keyed, shape, &both))
        return ts_fail("indices of shapes %s and %s do not broadcast", TS_SHOW(&builder->keyed), TS_SHOW(shape));
    ts_shape_copy(&builder->keyed, &both);
    return true;
}

// Takes over the key.
static bool add_key(SelectionBuilder *builder, Tensor *key) {
    if (!key)
        return false;
    assert(builder->axis < builder->whole->rank);
    int k = builder->selection.key_count++;
    builder->keys[k] = key;
    builder->selection.key_axis[k] = (uint8_t)builder->axis++;
    return broadcast_keyed(builder, &key->shape);
}

// The start is also clipped, since a derivative may use it before the check has run.
static bool add_window(SelectionBuilder *builder, const Index *window) {
    int axis = builder->axis;
    int64_t room = builder->whole->dim[axis] - window->stop;
    if (room < 0)
        return ts_fail_no_value(window->tensor);
    TmpMark mark = ts_tmp_mark();
    Tensor *start = ts_tmp(ts_as_positions(window->tensor));
    Tensor *inside = ts_tmp(ts_clip(start, tmp_int(0), tmp_int(room)));
    Tensor *key = ts_tmp_end(mark, ts_unless(inside, ts_tmp(ts_not_equal(start, inside)), TS_WINDOW_MESSAGE));
    int64_t length = (window->stop - 1) / window->step + 1;
    return add_key(builder, key) && ts_selection_add(&builder->selection, length, ts_only_axis(axis), window->step);
}

static bool check_mask(const Tensor *mask, const Shape *whole, int first) {
    for (int i = 0; i < ts_rank(mask); i++)
        if (ts_dim(mask, i) != whole->dim[first + i])
            return ts_fail("a mask of shape %s does not match a tensor of shape %s at axis %d", TS_SHOW(&mask->shape),
                           TS_SHOW(whole), first + i);
    return true;
}

// A mask stands for one key on each of its axes: the positions where it is true.
static bool add_mask(SelectionBuilder *builder, Tensor *mask) {
    if (!check_mask(mask, builder->whole, builder->axis))
        return false;
    Tensor *places = ts_nonzero(mask);
    if (!places)
        return false;
    // A mask of rank 0 has no keys, but still makes an axis of length 0 or 1.
    bool ok = broadcast_keyed(builder, TS_SHAPE(ts_dim(places, 0)));
    for (int i = 0; ok && i < ts_rank(mask); i++)
        ok = add_key(builder, ts_select(places, 1, i));
    ts_release(places);
    return ok;
}

static bool add_tensor(SelectionBuilder *builder, Tensor *tensor) {
    if (tensor->dtype == TS_BOOL)
        return add_mask(builder, tensor);
    if (!ts_is_integer(tensor->dtype) && tensor->size > 0)
        return ts_fail("an index must be an integer or a boolean mask, not %s", ts_dtype_name(tensor->dtype));
    int64_t position;
    if (ts_rank(tensor) == 0 && tensor->dtype != TS_U64 && ts_peek_int(tensor, &position))
        return add_position(builder, position);
    return add_key(builder, ts_as_key(tensor));
}

static bool add_whole_axes(SelectionBuilder *builder, int count) {
    int first = builder->axis;
    builder->axis += count;
    return ts_selection_keep(&builder->selection, builder->whole, first, builder->axis);
}

static bool add_index(SelectionBuilder *builder, const Index *index, int spare) {
    bool keyed = index->kind == INDEX_POSITION || index->kind == INDEX_TENSOR;
    if (keyed && !builder->in_group) {
        builder->groups++;
        builder->place = builder->groups == 1 ? builder->selection.shape.rank : 0;
    }
    builder->in_group = keyed;
    switch (index->kind) {
    case INDEX_POSITION: return add_position(builder, index->start);
    case INDEX_SLICE: return add_slice(builder, index);
    case INDEX_WINDOW: return add_window(builder, index);
    case INDEX_ELLIPSIS: return add_whole_axes(builder, spare);
    case INDEX_NEW_AXIS: return ts_selection_add(&builder->selection, 1, 0, 0);
    default: return add_tensor(builder, index->tensor);
    }
}

static bool insert_keyed_axes(SelectionBuilder *builder) {
    Selection *selection = &builder->selection;
    Selection before = *selection;
    selection->shape.rank = builder->place;
    if (!ts_selection_add_keyed(selection, &builder->keyed, builder->keyed.rank))
        return false;
    for (int i = builder->place; i < before.shape.rank; i++)
        if (!ts_selection_add(selection, before.shape.dim[i], before.source[i], before.step[i]))
            return false;
    return true;
}

// The keys must be released even if this fails.
static bool build_selection(SelectionBuilder *builder, const Tensor *x, const Index *indices, int count) {
    ts_selection_init(&builder->selection);
    int spare = 0;
    if (!x || !count_spare_axes(x, indices, count, &spare))
        return false;
    builder->whole = &x->shape;
    builder->axis = 0;
    builder->keyed.rank = 0;
    builder->groups = 0;
    builder->place = 0;
    builder->in_group = false;
    for (int i = 0; i < count; i++)
        if (!add_index(builder, &indices[i], spare))
            return false;
    if (!add_whole_axes(builder, ts_rank(x) - builder->axis))
        return false;
    if (builder->keyed.rank == 0)
        return true;
    return insert_keyed_axes(builder);
}

static void release_keys(SelectionBuilder *builder) {
    for (int k = 0; k < builder->selection.key_count; k++)
        ts_release(builder->keys[k]);
}

static bool may_index_codes(const Tensor *x, const Index *indices, int count) {
    if (!x || x->dtype != TS_STR || !ts_is_computed(x) || count != 1 || indices->kind != INDEX_TENSOR)
        return false;
    return indices->tensor && ts_rank(indices->tensor) == 1 && !indices->tensor->symbolic;
}

// Coded text stays coded, unless few rows are left. It takes the coding over.
static Tensor *index_codes(TextCoding coding, const Index *index) {
    TmpMark mark = ts_tmp_mark();
    Tensor *codes = ts_tmp(ts_index(coding.codes, index, 1));
    Tensor *result;
    if (codes && ts_coding_repays(coding.dictionary, codes->size))
        result = ts_text_by_codes(coding.dictionary, codes);
    else
        result = ts_gather(coding.dictionary, codes, 0);
    ts_coding_release(&coding);
    return ts_tmp_end(mark, result);
}

Tensor *ts_index(Tensor *x, const Index *indices, int count) {
    TextCoding coding = {0};
    if (may_index_codes(x, indices, count) && !ts_find_coding(x, &coding))
        return NULL;
    if (coding.codes)
        return index_codes(coding, indices);
    if (x && count == 1 && indices->kind == INDEX_POSITION && ts_rank(x) > 0)
        return ts_select(x, 0, indices->start);
    if (x && count == 1 && indices->kind == INDEX_TENSOR && indices->tensor && ts_can_compress(x, indices->tensor))
        return ts_compress(x, indices->tensor);
    SelectionBuilder builder;
    Tensor *result = NULL;
    if (build_selection(&builder, x, indices, count))
        result = ts_pick(x, &builder.selection, builder.keys);
    release_keys(&builder);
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
    return ts_shape_broadcasts_to(&value->shape, &x->shape);
}

static Tensor *with_where(Tensor *x, Tensor *mask, Tensor *value) {
    if (!check_mask(mask, &x->shape, 0))
        return NULL;
    Shape shape = x->shape;
    for (int i = ts_rank(mask); i < shape.rank; i++)
        shape.dim[i] = 1;
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_where(tmp_reshape(mask, &shape), value, x));
}

// As in NumPy, a value may have more axes than the part if the first ones have length 1.
static Tensor *drop_leading_ones(Tensor *value, int rank) {
    Shape shape = value->shape;
    while (shape.rank > rank && shape.dim[0] == 1)
        ts_shape_remove(&shape, 0);
    return ts_reshape(value, &shape);
}

static Tensor *with_selection(Tensor *x, const Index *indices, int count, Tensor *value, bool moved) {
    SelectionBuilder builder;
    Tensor *result = NULL;
    Tensor *trimmed = NULL;
    if (build_selection(&builder, x, indices, count)) {
        int rank = builder.selection.shape.rank;
        if (ts_rank(value) > rank) {
            trimmed = drop_leading_ones(value, rank);
            value = trimmed;
        }
        result = ts_put(x, &builder.selection, builder.keys, value, moved);
    }
    ts_release(trimmed);
    release_keys(&builder);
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
        *offset += ts_from_start(position, length) * x->strides[i];
    }
    return true;
}

// Overwrites one element of a unique tensor, without the cost of a cast and a selection. It gives false, with no error,
// in any case that needs the general path.
static bool store_element(Tensor *x, const Index *indices, int count, const Tensor *value) {
    if (ts_rank(value) > 0 || !ts_is_on_host(value) || value == x || !ts_is_unique(x) || ts_is_traced(value))
        return false;
    bool promotes_x = x->weak && !value->weak;
    int64_t offset;
    if (promotes_x || !find_element(x, indices, count, &offset))
        return false;
    return ts_poke(x, offset, value);
}

Tensor *ts_with(Tensor *x, const Index *indices, int count, Tensor *value, bool moved) {
    if (moved && x && value && store_element(x, indices, count, value))
        return ts_retain(x);
    Tensor *new_x, *new_value;
    if (!ts_match_stored(x, value, &new_x, &new_value))
        return NULL;
    if (new_x) {
        x = new_x;
        moved = true; // Nothing else has the converted copy.
    }
    if (new_value)
        value = new_value;
    Tensor *result;
    if (suits_where(x, indices, count, value))
        result = with_where(x, indices->tensor, value);
    else
        result = with_selection(x, indices, count, value, moved);
    ts_release(new_x);
    ts_release(new_value);
    return result;
}

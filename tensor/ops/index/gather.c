// Gathers and scatters along given axes.
#include <inttypes.h>

#include "tensor/ops/index/index.h"
#include "tensor/ops/index/selection.h"
#include "tensor/ops/shape/formula.h"

// An update in place cannot be interrupted, so a sum of more elements than this is not made in place.
enum { MAX_UNINTERRUPTED = 1 << 21 };

static Tensor *pick_along(Tensor *x, Selection *selection, int axis, Tensor *ids) {
    selection->key_count = 1;
    selection->key_axis[0] = (uint8_t)axis;
    Tensor *key = ts_as_key(ids);
    Tensor *result = ts_pick(x, selection, &key);
    ts_release(key);
    return result;
}

static bool select_along(Selection *selection, const Tensor *x, const Tensor *ids, int axis) {
    ts_selection_init(selection);
    if (!ts_selection_keep(selection, &x->shape, 0, axis))
        return false;
    if (!ts_selection_add_keyed(selection, &ids->shape, ts_rank(ids)))
        return false;
    return ts_selection_keep(selection, &x->shape, axis + 1, ts_rank(x));
}

Tensor *ts_gather(Tensor *x, Tensor *ids, int64_t axis) {
    int along;
    Selection selection;
    if (!x || !ids || !ts_axis(axis, ts_rank(x), &along) || !select_along(&selection, x, ids, along))
        return NULL;
    return pick_along(x, &selection, along, ids);
}

Tensor *ts_gather_rows(Tensor *x, Tensor *rows) {
    Selection selection;
    if (!x || !rows || !select_along(&selection, x, rows, 0))
        return NULL;
    selection.key_count = 1;
    Tensor *key = ts_as_key(rows);
    Tensor *result = ts_pick_unchecked(x, &selection, key);
    ts_release(key);
    return result;
}

Tensor *ts_take_along(Tensor *x, Tensor *ids, int64_t axis) {
    int along;
    if (!x || !ids || !ts_axis(axis, ts_rank(x), &along))
        return NULL;
    Selection selection;
    ts_selection_init(&selection);
    bool fits = ts_rank(ids) == ts_rank(x);
    for (int i = 0; fits && i < ts_rank(x); i++) {
        if (i == along || ts_dim(x, i) == 1) {
            ts_selection_add(&selection, ts_dim(ids, i), 0, 1);
        } else {
            ts_selection_add(&selection, ts_dim(x, i), ts_only_axis(i), 1);
            fits = ts_dim(ids, i) == 1 || ts_dim(ids, i) == ts_dim(x, i);
        }
    }
    if (!fits)
        return ts_fail_null("indices of shape %s must match a tensor of shape %s on every axis but %d",
                            TS_SHOW(&ids->shape), TS_SHOW(&x->shape), along);
    selection.key_rank = (uint8_t)ts_rank(x);
    return pick_along(x, &selection, along, ids);
}

static bool select_slices(Selection *selection, const Tensor *x, const Tensor *indices) {
    if (ts_rank(indices) == 0 || ts_dim(indices, -1) > ts_rank(x))
        return ts_fail("indices into a tensor of shape %s need a last axis of length at most %d, but have shape %s",
                       TS_SHOW(&x->shape), ts_rank(x), TS_SHOW(&indices->shape));
    int depth = (int)ts_dim(indices, -1);
    ts_selection_init(selection);
    ts_selection_pack_keys(selection, depth);
    if (!ts_selection_add_keyed(selection, &indices->shape, ts_rank(indices) - 1))
        return false;
    return ts_selection_keep(selection, &x->shape, depth, ts_rank(x));
}

Tensor *ts_scatter_add(Tensor *x, Tensor *indices, Tensor *updates, bool moved) {
    Selection selection;
    if (!x || !indices || !select_slices(&selection, x, indices))
        return NULL;
    Tensor *new_x = NULL;
    Tensor *new_updates = NULL;
    if (ts_is_half(x->dtype) && updates && updates->dtype != x->dtype && ts_is_real(updates->dtype)) {
        // Only the totals are rounded to 16 bits, and not each term.
        new_updates = ts_coerce(updates, ts_strong(TS_F32));
        if (!new_updates)
            return NULL;
    } else if (!ts_match_stored(x, updates, &new_x, &new_updates)) {
        return NULL;
    }
    if (new_x) {
        x = new_x;
        moved = true; // Nothing else has the converted copy.
    }
    if (new_updates)
        updates = new_updates;
    Tensor *key = ts_as_key(indices);
    Tensor *result = ts_put_add(x, &selection, &key, updates, moved);
    ts_release(key);
    ts_release(new_x);
    ts_release(new_updates);
    return result;
}

static bool select_segments(Selection *selection, Shape *whole, const Tensor *x, const Tensor *ids, int64_t count) {
    bool fits = ts_rank(ids) <= ts_rank(x);
    for (int i = 0; fits && i < ts_rank(ids); i++)
        fits = ts_dim(ids, i) == ts_dim(x, i);
    if (!fits)
        return ts_fail("ids of shape %s must match the first axes of a tensor of shape %s", TS_SHOW(&ids->shape),
                       TS_SHOW(&x->shape));
    if (count < 0)
        return ts_fail("the number of segments cannot be negative, but is %" PRId64, count);
    *whole = *TS_SHAPE(count);
    for (int i = ts_rank(ids); i < ts_rank(x); i++)
        if (!ts_shape_append(whole, ts_dim(x, i)))
            return false;
    ts_selection_init(selection);
    selection->key_count = 1;
    selection->from_start = true;
    if (!ts_selection_add_keyed(selection, &ids->shape, ts_rank(ids)))
        return false;
    return ts_selection_keep(selection, whole, 1, whole->rank);
}

Tensor *ts_segment_sum(Tensor *x, Tensor *ids, int64_t count) {
    Selection selection;
    Shape whole;
    if (!x || !ids || !select_segments(&selection, &whole, x, ids, count))
        return NULL;
    ElementType type = ts_type(x);
    if (!ts_is_inexact(type.dtype))
        type.dtype = TS_I64;
    TmpMark mark = ts_tmp_mark();
    Tensor *key = ts_tmp(ts_as_key(ids));
    Tensor *terms = tmp_convert(x, type);
    // A sum that is not made in place copies its zeros, so they may as well be a broadcast view.
    bool in_place = x->size <= MAX_UNINTERRUPTED;
    Tensor *zeros = in_place ? tmp_zeros(type, &whole) : tmp_full(type, &whole, 0);
    return ts_tmp_end(mark, ts_put_add(zeros, &selection, &key, terms, in_place));
}

// embedding_bag and embedding_renorm: their arguments and their gradients.
#include <inttypes.h>
#include <math.h>

#include "tensor/ops/index/index.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/ops/nn/embedding.h"
#include "tensor/ops/nn/row_links.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static bool bag_infer(const Call *call, TensorType *out) {
    out->shape.dim[0] = call->in[BAG_BOUNDS]->size - 1;
    return true;
}

static bool argmax_infer(const Call *call, TensorType *out) {
    out->type = ts_strong(TS_I64);
    return bag_infer(call, out);
}

TS_OP(argmax_op) = {.name = "bag_winners",
                    .attrs_size = sizeof(BagAttrs),
                    .infer = argmax_infer,
                    .check = CHECK_BAGS,
                    .primitive = PRIM_BAG_ARGMAX};

static int links_results(const Call *call) {
    (void)call;
    return LINK_VECTORS;
}

static bool links_infer(const Call *call, TensorType *out) {
    for (int i = 0; i < LINK_VECTORS; i++)
        out[i] = (TensorType){ts_strong(TS_I64), call->in[BAG_IDS]->shape};
    return true;
}

TS_OP(links_op) = {.name = "bag_links",
                   .attrs_size = sizeof(BagAttrs),
                   .results = links_results,
                   .infer = links_infer,
                   .check = CHECK_BAGS,
                   .primitive = PRIM_BAG_LINKS};

// Each element of dy goes to the element of the table that was the maximum.
static Tensor *max_reverse(Tensor *y, Tensor *dy) {
    const Tensor *table = ts_input(y, BAG_TABLE);
    Tensor *argmax = ts_tmp(ts_apply(&argmax_op, ts_call(y)->in, BAG_WEIGHTS, ts_attrs(y)));
    Tensor *gradients = tmp_reshape(dy, TS_SHAPE(y->size));
    Tensor *positions = tmp_reshape(argmax, TS_SHAPE(y->size));
    Tensor *flat = ts_tmp(ts_sparse(positions, gradients, table->size));
    return ts_reshape(ts_tmp(ts_to_dense(flat)), &table->shape);
}

static Tensor *tmp_divided_by_link(Tensor *weights, Tensor *links, int which) {
    if (!weights)
        return NULL;
    return tmp_div(weights, tmp_convert(tmp_result(links, which), ts_type(weights)));
}

// What each lookup's row is multiplied by in the gradient for the table.
static Tensor *tmp_lookup_weights(const Tensor *y, Tensor *links) {
    const Call *call = ts_call(y);
    const BagAttrs *attrs = call->attrs;
    Tensor *weights;
    if (call->count > BAG_WEIGHTS)
        weights = call->in[BAG_WEIGHTS];
    else
        weights = tmp_full(ts_type(y), &call->in[BAG_IDS]->shape, 1);
    weights = tmp_half_to_f32(weights);
    if (attrs->mode == BAG_MEAN)
        weights = tmp_divided_by_link(weights, links, LINK_BAG_SIZE);
    if (attrs->by_frequency)
        weights = tmp_divided_by_link(weights, links, LINK_FREQUENCY);
    return weights;
}

static Tensor *bag_reverse(Tensor *y, Tensor *dy, int i) {
    const Call *call = ts_call(y);
    const BagAttrs *attrs = call->attrs;
    if (attrs->mode == BAG_MAX)
        return max_reverse(y, dy);
    Tensor *table = call->in[BAG_TABLE];
    Tensor *links = ts_tmp(ts_apply(&links_op, call->in, BAG_WEIGHTS, attrs));
    Tensor *ids = tmp_result(links, LINK_ID);
    Tensor *bags = tmp_result(links, LINK_BAG);
    if (i == BAG_WEIGHTS) {
        if (attrs->limit.max_norm != INFINITY)
            table = ts_tmp(ts_embedding_renorm(table, call->in[BAG_IDS], attrs->limit, false));
        return ts_dot_rows(table, dy, ids, bags);
    }
    Tensor *weights = tmp_lookup_weights(y, links);
    if (!attrs->sparse)
        return ts_spread_rows(dy, weights, bags, ids, ts_dim(table, 0));
    Tensor *rows = tmp_mul(ts_tmp(ts_gather(dy, bags, 0)), tmp_expand_dims(weights, 1));
    return ts_sparse(ids, tmp_convert(rows, ts_type(table)), ts_dim(table, 0));
}

TS_OP(bag_op) = {.name = "embedding_bag",
                 .attrs_size = sizeof(BagAttrs),
                 .infer = bag_infer,
                 .check = CHECK_BAGS,
                 .primitive = PRIM_EMBEDDING_BAG,
                 .keeps = KEEP_INPUTS,
                 .reverse = bag_reverse};

static bool check_table(const Tensor *table, NormLimit limit) {
    if (ts_rank(table) != 2)
        return ts_fail("the table must have 2 axes, but has the shape %s", TS_SHOW(&table->shape));
    if (!ts_is_float(table->dtype) && !ts_is_weak_integer(table))
        return ts_fail("the table must hold floats, but holds %s", ts_dtype_name(table->dtype));
    if (!(limit.max_norm >= 0))
        return ts_fail("max_norm must not be negative, but is %g", limit.max_norm);
    if (!(limit.order > 0))
        return ts_fail("norm_type must be positive, but is %g", limit.order);
    return true;
}

static bool check_options(const Tensor *ids, const Tensor *table, const BagOptions *options) {
    const Tensor *weights = options->per_sample_weights;
    int64_t rows = ts_dim(table, 0);
    if (options->has_padding && (options->padding < -rows || options->padding >= rows))
        return ts_fail("padding_idx %" PRId64 " is out of range for a table of %" PRId64 " rows", options->padding,
                       rows);
    if (options->mode == BAG_MAX && options->sparse)
        return ts_fail("mode \"max\" does not go with sparse");
    if (options->mode == BAG_MAX && options->scale_grad_by_freq)
        return ts_fail("mode \"max\" does not go with scale_grad_by_freq");
    if (!weights)
        return true;
    if (options->mode != BAG_SUM)
        return ts_fail("per_sample_weights needs mode=\"sum\"");
    if (ts_is_complex(weights->dtype))
        return ts_fail("per_sample_weights must be real, but is %s", ts_dtype_name(weights->dtype));
    if (!weights->weak && !table->weak && weights->dtype != table->dtype)
        return ts_fail("per_sample_weights must have the table's dtype, %s, but has %s", ts_dtype_name(table->dtype),
                       ts_dtype_name(weights->dtype));
    if (!ts_shape_equal(&weights->shape, &ids->shape))
        return ts_fail("per_sample_weights must have the input's shape, %s, but has %s", TS_SHOW(&ids->shape),
                       TS_SHOW(&weights->shape));
    return true;
}

static Tensor *tmp_even_bounds(int64_t bags, int64_t length) {
    if (length == 0)
        return tmp_zeros(ts_strong(TS_I64), TS_SHAPE(bags + 1));
    return tmp_range(0, bags * length + 1, length);
}

// Where each bag starts, and then where the last one ends.
static Tensor *tmp_bounds(const Tensor *ids, const BagOptions *options) {
    Tensor *offsets = options->offsets;
    if (ts_rank(ids) != 1 && ts_rank(ids) != 2)
        return ts_fail_null("the input must have 1 or 2 axes, but has the shape %s", TS_SHOW(&ids->shape));
    if (ts_rank(ids) == 2 && offsets)
        return ts_fail_null("an input of shape %s has a bag in each row, so it takes no offsets", TS_SHOW(&ids->shape));
    if (ts_rank(ids) == 2)
        return tmp_even_bounds(ts_dim(ids, 0), ts_dim(ids, 1));
    if (!offsets)
        return ts_fail_null("an input of shape %s needs offsets, to say where each bag starts", TS_SHOW(&ids->shape));
    if (ts_rank(offsets) != 1)
        return ts_fail_null("the offsets must be a vector, but have the shape %s", TS_SHOW(&offsets->shape));
    if (offsets->size == 0 && (options->include_last_offset || ids->size > 0))
        return ts_fail_null("the offsets must start with 0, but are empty");
    offsets = ts_tmp_ids_as_i64(offsets, "the offsets");
    if (options->include_last_offset)
        return offsets;
    Tensor *end = ts_tmp(ts_from_data(ts_strong(TS_I64), TS_SHAPE(1), &ids->size));
    return tmp_concat_pair(offsets, end, 0);
}

Tensor *ts_embedding_bag(Tensor *ids, Tensor *table, const BagOptions *options) {
    if (!ids || !table || !check_table(table, options->limit) || !check_options(ids, table, options))
        return NULL;
    BagAttrs attrs = {.limit = options->limit,
                      .padding = NO_ROW,
                      .mode = (int32_t)options->mode,
                      .sparse = options->sparse,
                      .by_frequency = options->scale_grad_by_freq};
    if (options->has_padding)
        attrs.padding = ts_from_start(options->padding, ts_dim(table, 0));

    TmpMark mark = ts_tmp_mark();
    ElementType type = ts_type(table);
    Tensor *weights = options->per_sample_weights;
    if (weights && !ts_common_type((Tensor *[]){table, weights}, 2, &type))
        return ts_tmp_end(mark, NULL);
    type = ts_inexact_type(type);
    Tensor *in[BAG_WEIGHTS + 1] = {[BAG_TABLE] = tmp_convert(table, type)};
    in[BAG_BOUNDS] = tmp_bounds(ids, options);
    if (!in[BAG_BOUNDS])
        return ts_tmp_end(mark, NULL);
    in[BAG_IDS] = tmp_reshape(ts_tmp_ids_as_i64(ids, "the input"), TS_SHAPE(ids->size));
    int count = BAG_WEIGHTS;
    if (weights)
        in[count++] = tmp_reshape(tmp_convert(weights, ts_working_type(type)), TS_SHAPE(ids->size));
    return ts_tmp_end(mark, ts_apply(&bag_op, in, count, &attrs));
}

TS_OP(renorm_op) = {.name = "embedding_renorm",
                    .attrs_size = sizeof(NormLimit),
                    .promotion = PROMOTE_INEXACT,
                    .unpromoted = 1 << 1,
                    .check = CHECK_TABLE_IDS,
                    .primitive = PRIM_RENORM,
                    .updates = true,
                    .reverse = ts_rule_unchanged,
                    .forward = ts_rule_unchanged};

Tensor *ts_embedding_renorm(Tensor *table, Tensor *ids, NormLimit limit, bool moved) {
    if (!table || !check_table(table, limit))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *in[] = {table, ts_tmp_ids_as_i64(ids, "the ids")};
    if (moved)
        return ts_tmp_end(mark, ts_apply_moved(&renorm_op, in, 2, &limit));
    return ts_tmp_end(mark, ts_apply(&renorm_op, in, 2, &limit));
}

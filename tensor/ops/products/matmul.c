#include "tensor/ops/products/matmul.h"

#include <inttypes.h>

#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/shape/batch_axes.h"
#include "tensor/ops/shape/view.h"

static Tensor *product(Tensor *a, Tensor *b, Transposes transposes);

static bool fail_mismatch(const Tensor *a, const Tensor *b, Transposes t) {
    return ts_fail("cannot multiply %s%s by %s%s: the inner lengths %" PRId64 " and %" PRId64 " differ",
                   t.a ? "the transpose of " : "", TS_SHOW(&a->shape), t.b ? "the transpose of " : "",
                   TS_SHOW(&b->shape), ts_columns_of(a, t.a), ts_rows_of(b, t.b));
}

static bool infer_matmul(const Call *call, TensorType *out) {
    const Tensor *a = call->in[0], *b = call->in[1];
    Transposes t = *(const Transposes *)call->attrs;
    if (a->dtype == TS_STR)
        return ts_fail("cannot multiply matrices of str");
    if (ts_columns_of(a, t.a) != ts_rows_of(b, t.b))
        return fail_mismatch(a, b, t);
    out->shape.rank -= 2;
    if (ts_rank(b) > 2) {
        Shape batch;
        ts_batch_shape(&b->shape, &batch);
        if (!ts_shape_broadcast(&out->shape, &batch, &out->shape))
            return ts_fail("cannot multiply %s by %s: the axes before the last two do not broadcast",
                           TS_SHOW(&a->shape), TS_SHOW(&b->shape));
    }
    out->shape.dim[out->shape.rank++] = ts_rows_of(a, t.a);
    out->shape.dim[out->shape.rank++] = ts_columns_of(b, t.b);
    return true;
}

// A stack of matrices, or of their transposes, as one tall matrix.
static Tensor *tmp_stacked_rows(Tensor *x, bool transposed) {
    if (transposed)
        x = ts_tmp(ts_mat_transpose(x));
    return x ? ts_tmp(ts_reshape(x, TS_SHAPE(ts_shape_product(&x->shape, 0, ts_rank(x) - 1), ts_dim(x, -1)))) : NULL;
}

static Tensor *reverse_matmul(Tensor *y, Tensor *dy, int i) {
    Transposes t = *(const Transposes *)ts_attrs(y);
    const Tensor *x = ts_input(y, i);
    Tensor *other = ts_input(y, 1 - i);
    if (ts_is_complex(y->dtype))
        other = ts_tmp(ts_conj(other));

    // The gradient is dy bᵀ or aᵀ dy, or the transpose of that for an operand that was transposed.
    bool own = i == 0 ? t.a : t.b, others = i == 0 ? t.b : t.a, dy_first = (i == 0) != own;
    Tensor *left = dy_first ? dy : other, *right = dy_first ? other : dy;
    Transposes flips = dy_first ? (Transposes){own, others == own} : (Transposes){others == own, own};
    if (ts_rank(x) > 2 || ts_rank(y) == 2)
        return product(left, right, flips);

    // One matrix served the whole batch, so the sum over the batch can be part of a single product's inner sum.
    return product(tmp_stacked_rows(left, !flips.a), tmp_stacked_rows(right, flips.b), (Transposes){true, false});
}

static Tensor *forward_matmul(Tensor *y, Tensor *d, int i) {
    return product(i == 0 ? d : ts_input(y, 0), i == 0 ? ts_input(y, 1) : d, *(const Transposes *)ts_attrs(y));
}

TS_OP(matmul_op) = {
    .name = "matmul",
    .attrs_size = sizeof(Transposes),
    .promotion = PROMOTE_COMMON,
    .infer = infer_matmul,
    .primitive = PRIM_MATMUL,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse = reverse_matmul,
    .forward = forward_matmul,
    .batch = ts_batch_stacks,
};

// The product of weak integers, which must not overflow.
TS_OP(checked_matmul_op) = {
    .name = "checked_matmul",
    .attrs_size = sizeof(Transposes),
    .infer = infer_matmul,
    .fallible = true,
    .primitive = PRIM_CHECKED_MATMUL,
    .strided = true,
    .batch = ts_batch_stacks,
};

static Tensor *product_in_f32(Tensor *a, Tensor *b, Transposes transposes, ElementType result) {
    TmpMark mark = ts_tmp_mark();
    Tensor *wide_a = ts_tmp(ts_cast(a, TS_F32)), *wide_b = ts_tmp(ts_cast(b, TS_F32));
    return ts_tmp_end(mark, ts_convert(ts_tmp(TS_APPLY(&matmul_op, &transposes, wide_a, wide_b)), result));
}

static Tensor *product(Tensor *a, Tensor *b, Transposes transposes) {
    if (!a || !b)
        return NULL;
    if (ts_is_half(a->dtype) || ts_is_half(b->dtype)) {
        ElementType type;
        if (!ts_promote_types(ts_type(a), ts_type(b), &type))
            return NULL;
        if (ts_is_half(type.dtype))
            return product_in_f32(a, b, transposes, type);
    }
    return TS_APPLY(ts_is_weak_integer(a) && ts_is_weak_integer(b) ? &checked_matmul_op : &matmul_op, &transposes, a,
                    b);
}

static Tensor *product_with_vector(Tensor *a, Tensor *b, Transposes t) {
    if (ts_columns_of(a, t.a) != ts_rows_of(b, t.b)) {
        fail_mismatch(a, b, t);
        return NULL;
    }
    bool row = ts_rank(a) == 1, column = ts_rank(b) == 1;
    TmpMark mark = ts_tmp_mark();
    Tensor *left = row ? ts_tmp(ts_expand_dims(a, 0)) : a, *right = column ? ts_tmp(ts_expand_dims(b, 1)) : b;
    Tensor *y = ts_tmp(product(left, right, (Transposes){t.a && !row, t.b && !column}));
    if (!y)
        return ts_tmp_end(mark, NULL);
    Shape shape = y->shape;
    if (row)
        ts_shape_remove(&shape, shape.rank - 2);
    if (column)
        shape.rank--;
    return ts_tmp_end(mark, ts_reshape(y, &shape));
}

Tensor *ts_matmul_transposed(Tensor *a, Tensor *b, bool transpose_a, bool transpose_b) {
    if (!a || !b)
        return NULL;
    if (ts_rank(a) == 0 || ts_rank(b) == 0)
        return ts_fail_null("cannot multiply %s by %s as matrices: to scale by a number, use *", TS_SHOW(&a->shape),
                            TS_SHOW(&b->shape));
    Transposes t = {transpose_a, transpose_b};
    return ts_rank(a) == 1 || ts_rank(b) == 1 ? product_with_vector(a, b, t) : product(a, b, t);
}

Tensor *ts_matmul(Tensor *a, Tensor *b) {
    return ts_matmul_transposed(a, b, false, false);
}

Tensor *ts_dot(Tensor *a, Tensor *b) {
    if (!a || !b)
        return NULL;
    if (ts_rank(a) == 0 || ts_rank(b) == 0)
        return ts_mul(a, b);
    if (ts_rank(a) == 1 || ts_rank(b) <= 2)
        return ts_matmul(a, b);
    if (ts_dim(a, -1) != ts_dim(b, -2)) {
        fail_mismatch(a, b, (Transposes){false, false});
        return NULL;
    }
    Shape shape = a->shape;
    shape.rank--;
    for (int axis = 0; axis < ts_rank(b); axis++)
        if (axis != ts_rank(b) - 2 && !ts_shape_append(&shape, ts_dim(b, axis)))
            return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *y = ts_tmp(product(tmp_stacked_rows(a, false), tmp_stacked_rows(b, true), (Transposes){false, true}));
    return ts_tmp_end(mark, ts_reshape(y, &shape));
}

Tensor *ts_outer(Tensor *a, Tensor *b) {
    if (!a || !b)
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *column = ts_tmp(ts_reshape(a, TS_SHAPE(a->size, 1))), *row = ts_tmp(ts_reshape(b, TS_SHAPE(1, b->size)));
    return ts_tmp_end(mark, ts_mul(column, row));
}

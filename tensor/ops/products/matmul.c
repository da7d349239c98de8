#include "tensor/ops/products/matmul.h"

#include <inttypes.h>

#include "tensor/graph/widening.h"
#include "tensor/ops/shape/batch_axes.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static Tensor *multiply_wide(Tensor *a, Tensor *b, Transposes transposes);

static const char *transpose_prefix(bool transposed) {
    return transposed ? "the transpose of " : "";
}

static bool fail_mismatch(const Tensor *a, const Tensor *b, Transposes t) {
    return ts_fail("cannot multiply %s%s by %s%s: the inner lengths %" PRId64 " and %" PRId64 " differ",
                   transpose_prefix(t.a), TS_SHOW(&a->shape), transpose_prefix(t.b), TS_SHOW(&b->shape),
                   ts_columns_of(a, t.a), ts_rows_of(b, t.b));
}

static bool matmul_infer(const Call *call, TensorType *out) {
    const Tensor *a = call->in[0];
    const Tensor *b = call->in[1];
    Transposes t = *(const Transposes *)call->attrs;
    if (!ts_is_number(a->dtype))
        return ts_fail("cannot multiply matrices of %s", ts_dtype_name(a->dtype));
    if (ts_columns_of(a, t.a) != ts_rows_of(b, t.b))
        return fail_mismatch(a, b, t);
    out->type = (ElementType){ts_is_half(a->dtype) ? TS_F32 : a->dtype, a->weak && b->weak};
    assert(ts_is_factor_for(b, out->type.dtype));
    out->shape.rank -= 2;
    if (ts_rank(b) > 2) {
        Shape batch;
        ts_batch_shape(&b->shape, &batch);
        if (!ts_shape_broadcast(&out->shape, &batch, &out->shape))
            return ts_fail("cannot multiply %s by %s: the axes before the last two do not broadcast",
                           TS_SHOW(&a->shape), TS_SHOW(&b->shape));
    }
    ts_append_matrix_axes(&out->shape, ts_rows_of(a, t.a), ts_columns_of(b, t.b));
    return true;
}

// A stack of matrices, or of their transposes, as one tall matrix.
static Tensor *tmp_stacked_rows(Tensor *x, bool transposed) {
    if (transposed)
        x = ts_tmp(ts_mat_transpose(x));
    if (!x)
        return NULL;
    int64_t rows = ts_shape_product(&x->shape, 0, ts_rank(x) - 1);
    return tmp_reshape(x, TS_SHAPE(rows, ts_dim(x, -1)));
}

// A product that has yet to be made.
typedef struct {
    Tensor *left, *right;
    Transposes transposes;
} Factors;

// With A and B the operands after any transposing, their gradients are dy Bᵀ and Aᵀ dy. An operand that was transposed
// gets the transpose of that. `other` is the operand that is not input i.
static Factors gradient_factors(Transposes t, int i, Tensor *dy, Tensor *other) {
    if (i == 0 && !t.a)
        return (Factors){dy, other, {false, !t.b}};
    if (i == 0)
        return (Factors){other, dy, {t.b, true}};
    if (!t.b)
        return (Factors){other, dy, {!t.a, false}};
    return (Factors){dy, other, {true, t.a}};
}

static Tensor *matmul_reverse(Tensor *y, Tensor *dy, int i) {
    const Transposes *t = ts_attrs(y);
    Tensor *other = ts_input(y, 1 - i);
    if (ts_is_complex(y->dtype))
        other = tmp_conj(other);
    Factors factors = gradient_factors(*t, i, dy, other);
    if (ts_rank(ts_input(y, i)) > 2 || ts_rank(y) == 2)
        return multiply_wide(factors.left, factors.right, factors.transposes);

    // One matrix served the whole batch, so the sum over the batch can be part of a single product's inner sum.
    Tensor *right = tmp_stacked_rows(factors.right, factors.transposes.b);
    Tensor *left = tmp_stacked_rows(factors.left, !factors.transposes.a);
    return multiply_wide(left, right, (Transposes){true, false});
}

static Tensor *matmul_forward(Tensor *y, Tensor *d, int i) {
    const Transposes *t = ts_attrs(y);
    if (i == 0)
        return multiply_wide(d, ts_input(y, 1), *t);
    return multiply_wide(ts_input(y, 0), d, *t);
}

// multiply_wide promotes the operands, since those of 16 bits stay as they are.
TS_OP(matmul_op) = {
    .name = "matmul",
    .attrs_size = sizeof(Transposes),
    .infer = matmul_infer,
    .primitive = PRIM_MATMUL,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse = matmul_reverse,
    .forward = matmul_forward,
    .batch = ts_batch_stacks,
};

// The product of weak integers, which must not overflow.
TS_OP(checked_matmul_op) = {
    .name = "checked_matmul",
    .attrs_size = sizeof(Transposes),
    .infer = matmul_infer,
    .fallible = true,
    .primitive = PRIM_CHECKED_MATMUL,
    .strided = true,
    .batch = ts_batch_stacks,
};

static Tensor *tmp_as_factor(Tensor *x, const Tensor *other, ElementType type) {
    // A trace would take the cast for a constant, and compute it.
    if (other->symbolic && ts_is_widening(x) && !ts_is_traced(x))
        x = ts_tmp_unwidened(x);
    if (!x || ts_is_factor_for(x, type.dtype))
        return x;
    return ts_tmp(ts_coerce(x, type));
}

// The product in the common type, or in f32 if that has 16 bits.
static Tensor *multiply_wide(Tensor *a, Tensor *b, Transposes transposes) {
    ElementType type;
    if (!ts_promote_operands((Tensor *[]){a, b}, 2, 0, &type))
        return NULL;
    if (ts_is_half(type.dtype))
        type = ts_strong(TS_F32);
    TmpMark mark = ts_tmp_mark();
    Tensor *left = tmp_as_factor(a, b, type);
    Tensor *right = tmp_as_factor(b, a, type);
    return ts_tmp_end(mark, TS_APPLY(&matmul_op, &transposes, left, right));
}

static Tensor *multiply_stacks(Tensor *a, Tensor *b, Transposes transposes) {
    if (!a || !b)
        return NULL;
    if (ts_is_weak_integer(a) && ts_is_weak_integer(b))
        return TS_APPLY(&checked_matmul_op, &transposes, a, b);
    if (!ts_is_half(a->dtype) && !ts_is_half(b->dtype))
        return multiply_wide(a, b, transposes);
    ElementType type;
    if (!ts_promote_types(ts_type(a), ts_type(b), &type))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *wide = ts_tmp(multiply_wide(a, b, transposes));
    return ts_tmp_end(mark, ts_convert(wide, type));
}

static Tensor *multiply_with_vector(Tensor *a, Tensor *b, Transposes t) {
    if (ts_columns_of(a, t.a) != ts_rows_of(b, t.b)) {
        fail_mismatch(a, b, t);
        return NULL;
    }
    bool row = ts_rank(a) == 1;
    bool column = ts_rank(b) == 1;
    TmpMark mark = ts_tmp_mark();
    if (row) {
        a = tmp_expand_dims(a, 0);
        t.a = false;
    }
    if (column) {
        b = tmp_expand_dims(b, 1);
        t.b = false;
    }
    Tensor *y = ts_tmp(multiply_stacks(a, b, t));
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
    if (ts_rank(a) == 1 || ts_rank(b) == 1)
        return multiply_with_vector(a, b, t);
    return multiply_stacks(a, b, t);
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
    Tensor *columns = tmp_stacked_rows(b, true);
    Tensor *rows = tmp_stacked_rows(a, false);
    Tensor *y = ts_tmp(multiply_stacks(rows, columns, (Transposes){false, true}));
    return ts_tmp_end(mark, ts_reshape(y, &shape));
}

Tensor *ts_outer(Tensor *a, Tensor *b) {
    if (!a || !b)
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *column = tmp_reshape(a, TS_SHAPE(a->size, 1));
    Tensor *row = tmp_reshape(b, TS_SHAPE(1, b->size));
    return ts_tmp_end(mark, ts_mul(column, row));
}

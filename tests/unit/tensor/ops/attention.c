// Attention and its gradients against the formulas, on every kernel set.
#include <math.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/nn.h"
#include "tensor/core/pool.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/join.h"
#include "tests/unit/tensor/ops/samples.h"

enum { MAX_KEYS = 4200 };

// An operand with one matrix serves every head.
static double entry(const Tensor *x, int64_t head, int64_t i, int64_t j) {
    return sample_at(x, (head % ts_dim(x, 0) * ts_dim(x, 1) + i) * ts_dim(x, 2) + j);
}

static double rows_dot(const Tensor *a, const Tensor *b, int64_t head, int64_t i, int64_t j) {
    double sum = 0;
    for (int64_t c = 0; c < ts_dim(a, 2); c++)
        sum += entry(a, head, i, c) * entry(b, head, j, c);
    return sum;
}

static void add_row(double *to, double factor, const Tensor *x, int64_t head, int64_t i) {
    for (int64_t c = 0; c < ts_dim(x, 2); c++)
        to[c] += factor * entry(x, head, i, c);
}

// Adds what one query contributes to its head's result and gradients.
static void expect_query(const Attention *a, int64_t head, int64_t i, double *y, double *dq) {
    int64_t queries = ts_dim(a->q, 1), keys = ts_dim(a->k, 1), width = ts_dim(a->q, 2), value_width = ts_dim(a->v, 2);
    double weights[MAX_KEYS], total = 0, mean = 0, *dk = dq + queries * width, *dv = dk + keys * width;
    for (int64_t j = 0; j < keys; j++) {
        bool attends = (!a->causal || j - keys <= i - queries) && (!a->mask || entry(a->mask, head, i, j));
        total += weights[j] = attends ? exp(rows_dot(a->q, a->k, head, i, j)) : 0;
    }
    for (int64_t j = 0; j < keys && total > 0; j++) {
        weights[j] /= total;
        mean += weights[j] * rows_dot(a->dy, a->v, head, i, j);
    }
    for (int64_t j = 0; j < keys; j++) {
        double d_score = weights[j] * (rows_dot(a->dy, a->v, head, i, j) - mean);
        add_row(y + i * value_width, weights[j], a->v, head, j);
        add_row(dq + i * width, d_score, a->k, head, j);
        add_row(dk + j * width, d_score, a->q, head, i);
        add_row(dv + j * value_width, weights[j], a->dy, head, i);
    }
}

// Gives the result, or for each head the three gradients one after the other.
static Tensor *attend(const Attention *a, int64_t heads) {
    Tensor *in[] = {a->q, a->k, a->v, a->dy ? a->dy : a->mask, a->mask};
    Call call = {NULL, in, 3 + (a->dy != NULL) + (a->mask != NULL), &(Masking){a->causal, a->mask != NULL}};
    if (!a->dy) {
        Tensor *y = sample_tensor(a->q->dtype, TS_SHAPE(heads, ts_dim(a->q, -2), ts_dim(a->v, -1)), true);
        ASSERT_OK(ts_cpu_attention(&call, y));
        return y;
    }
    TmpMark mark = ts_tmp_mark();
    Tensor *parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = ts_tmp(sample_tensor(a->q->dtype, TS_SHAPE(heads, ts_dim(in[i], -2), ts_dim(in[i], -1)), true));
    ASSERT_OK(ts_cpu_attention_grad(&call, ts_tmp(ts_tuple(parts, 3))));
    for (int i = 0; i < 3; i++)
        parts[i] = ts_tmp(ts_flatten(parts[i], 1));
    return ts_tmp_end(mark, ts_concat(parts, 3, 1));
}

static void check_against(const Attention *a, const Tensor *expected) {
    for (int set = 0; (ts_kernels = ts_supported_kernels(set)); set++) {
        Tensor *results[2];
        for (int i = 0; i < 2; i++) {
            ts_set_threads(1 + 2 * i);
            results[i] = attend(a, ts_dim(expected, 0));
        }
        ck_assert(memcmp(results[0]->data, results[1]->data, ts_bytes(results[0])) == 0);
        for (int64_t i = 0; i < expected->size; i++)
            if (!(fabs(sample_at(results[0], i) - sample_at(expected, i)) < (a->q->dtype == TS_F32 ? 1e-4 : 1e-12)))
                ck_abort_msg("%s: %s of %s and %s is wrong at %d", ts_kernels->isa,
                             a->dy ? "the gradient" : "the result", TS_SHOW(&a->q->shape), TS_SHOW(&a->v->shape),
                             (int)i);
        ts_release_all(results, 2);
    }
}

static Tensor *operand(DType dtype, int64_t heads, int64_t rows, int64_t columns) {
    return sample_matrices(dtype, test_below(4) ? heads : 1, rows, columns, (MatrixLayout)test_below(LAYOUT_COUNT),
                           dtype == TS_BOOL);
}

TEST(attention_with_masks_and_strides) {
    for (int trial = 0; trial < 160; trial++) {
        bool large = trial % 20 < 2;
        DType dtype = test_below(2) ? TS_F32 : TS_F64;
        int64_t heads = 1 + test_below(3), queries = 1 + test_below(large ? 250 : 16),
                keys = 1 + test_below(large ? 300 : 20);
        if (trial < 2) { // Its products are made in slices.
            queries = 3;
            keys = MAX_KEYS;
        }
        int64_t width = 1 + test_below(large ? 6 : 20), value_width = 1 + test_below(large ? 6 : 20);
        Attention a = {.causal = trial % 2};
        a.q = operand(dtype, heads, queries, width);
        a.k = operand(dtype, heads, keys, width);
        a.v = operand(dtype, heads, keys, value_width);
        a.mask = trial % 3 == 0 ? operand(TS_BOOL, heads, queries, keys) : NULL;
        Tensor *dy = a.dy = operand(dtype, heads, queries, value_width);

        int64_t length = (queries + keys) * width + keys * value_width;
        Tensor *y = ts_new_zeroed(ts_strong(TS_F64), TS_SHAPE(heads, queries, value_width));
        Tensor *gradients = ts_new_zeroed(ts_strong(TS_F64), TS_SHAPE(heads, 1, length));
        for (int64_t head = 0; head < heads; head++)
            for (int64_t i = 0; i < queries; i++)
                expect_query(&a, head, i, (double *)y->data + head * queries * value_width,
                             (double *)gradients->data + head * length);
        check_against(&a, gradients);
        a.dy = NULL;
        check_against(&a, y);
        ts_release_all((Tensor *[]){a.q, a.k, a.v, a.mask, dy, y, gradients}, 7);
    }
}
END_TEST

TEST(an_interrupt_fails_attention_and_an_optimisers_step) {
    Tensor *x = sample_tensor(TS_F32, TS_SHAPE(1, 9, 9), false);
    Tensor *state = ts_contiguous_copy(x);
    Tensor *tuple = ts_tuple(&state, 1);
    OptimAttrs sgd = {.method = OPTIM_SGD, .factors.lr = 1};
    ts_interrupt(true);
    ASSERT_FAILS(ts_cpu_attention(&(Call){NULL, (Tensor *[]){x, x, x}, 3, &(Masking){0}}, state), "interrupted");
    ts_interrupt(true);
    ASSERT_FAILS(ts_cpu_optim_step(&(Call){NULL, &x, 1, &sgd}, tuple), "interrupted");
    ts_release_all((Tensor *[]){x, state, tuple}, 3);
}
END_TEST

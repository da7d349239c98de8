// The factorisations of real matrices against plain products and plain elimination, on every kernel set.
#include <math.h>

#include "tensor/backend/cpu/drivers/linalg/dense.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"
#include "tensor/graph/temporaries.h"
#include "tensor/graph/value.h"
#include "tensor/ops/linalg/linalg.h"
#include "tests/unit/tensor/ops/samples.h"

enum { MAX_SIDE = 700, MAX_ELIMINATED = 140 };

// One matrix of a stack, or a part of it.
typedef struct {
    const Tensor *stack;
    int64_t index;
    MatrixForm form;
    bool is_transposed;
} TestMatrix;

static TestMatrix matrix_of(const Tensor *stack, int64_t index) {
    return (TestMatrix){stack, index, FORM_FULL, false};
}

static TestMatrix transpose_of(const Tensor *stack, int64_t index) {
    return (TestMatrix){stack, index, FORM_FULL, true};
}

static int64_t rows_of(TestMatrix a) {
    return ts_dim(a.stack, a.is_transposed ? 2 : 1);
}

static int64_t columns_of(TestMatrix a) {
    return ts_dim(a.stack, a.is_transposed ? 1 : 2);
}

static char *address_of(const Tensor *x, int64_t index, int64_t i, int64_t j) {
    return x->data + (index * x->strides[0] + i * x->strides[1] + j * x->strides[2]) * ts_dtype_size(x->dtype);
}

static double at(TestMatrix a, int64_t i, int64_t j) {
    if ((a.form == FORM_LOWER && j > i) || (a.form == FORM_UPPER && j < i))
        return 0;
    const char *element = a.is_transposed ? address_of(a.stack, a.index, j, i) : address_of(a.stack, a.index, i, j);
    return a.stack->dtype == TS_F32 ? *(const float *)element : *(const double *)element;
}

static void set(const Tensor *x, int64_t index, int64_t i, int64_t j, double value) {
    ts_store_f64(x->dtype, address_of(x, index, i, j), value);
}

// The sets of kernels, the dtypes and the layouts take turns.
static DType start_trial(int trial) {
    int sets = 1;
    while (ts_supported_kernels(sets))
        sets++;
    ts_kernels = ts_supported_kernels(trial / 2 % sets);
    return trial % 2 ? TS_F32 : TS_F64;
}

static Tensor *tmp_sample(DType dtype, int64_t count, int64_t rows, int64_t columns) {
    return ts_tmp(sample_matrices(dtype, count, rows, columns, (MatrixLayout)test_below(ONE_ROW_REPEATED), false));
}

static Tensor *tmp_solved(Tensor *result, DenseWay way) {
    ASSERT_OK(ts_force(ts_tmp(result)));
    ck_assert_int_eq(ts_last_dense_way, way);
    return result;
}

// ---- Equations between matrices are tried on a random vector, which costs only their elements.

// A product of matrices with that vector, and the root of the sum of the squares of all its terms.
typedef struct {
    long double values[MAX_SIDE], sizes[MAX_SIDE];
    int64_t length;
} Probe;

static Probe new_probe(int64_t length) {
    Probe x = {.length = length};
    for (int64_t i = 0; i < length; i++) {
        x.values[i] = test_uniform(-1, 1);
        x.sizes[i] = 1;
    }
    return x;
}

static Probe times(TestMatrix a, Probe x) {
    Probe y = {.length = rows_of(a)};
    ck_assert(columns_of(a) == x.length);
    for (int64_t i = 0; i < y.length; i++) {
        for (int64_t j = 0; j < x.length; j++) {
            long double element = at(a, i, j);
            y.values[i] += element * x.values[j];
            y.sizes[i] += element * x.sizes[j] * element * x.sizes[j];
        }
        y.sizes[i] = sqrtl(y.sizes[i]);
    }
    return y;
}

static Probe times_diagonal(const Tensor *diagonals, int64_t index, Probe x) {
    for (int64_t i = 0; i < x.length; i++) {
        double element = sample_at(diagonals, index * x.length + i);
        x.values[i] *= element;
        x.sizes[i] *= fabs(element);
    }
    return x;
}

static void assert_near(Probe x, Probe y, const Tensor *a, const char *equation) {
    enum { ROUNDINGS = 24 };
    long double errors = 0, sizes = 0;
    ck_assert(x.length == y.length);
    for (int64_t i = 0; i < x.length; i++) {
        errors += (x.values[i] - y.values[i]) * (x.values[i] - y.values[i]);
        sizes += x.sizes[i] * x.sizes[i] + y.sizes[i] * y.sizes[i];
    }
    if (!(sqrtl(errors) <= ROUNDINGS * ts_dtype_epsilon(a->dtype) * sqrtl(sizes)))
        ck_abort_msg("%s: %s is off by %Lg for %s %s", ts_kernels->isa, equation, sqrtl(errors / sizes),
                     ts_dtype_name(a->dtype), TS_SHOW(&a->shape));
}

static void assert_solves(TestMatrix a, const Tensor *x, const Tensor *b) {
    Probe probe = new_probe(ts_dim(x, 2));
    Probe expected = b ? times(matrix_of(b, a.index), probe) : probe;
    assert_near(times(a, times(matrix_of(x, a.index), probe)), expected, a.stack, "a x = b");
}

static void assert_orthonormal(TestMatrix q) {
    TestMatrix transpose = q;
    transpose.is_transposed = !q.is_transposed;
    Probe probe = new_probe(columns_of(q));
    assert_near(times(transpose, times(q, probe)), probe, q.stack, "orthogonality");
}

// ---- Elimination

static long double plain_determinant(TestMatrix matrix) {
    static long double a[MAX_ELIMINATED][MAX_ELIMINATED];
    int64_t n = rows_of(matrix);
    for (int64_t i = 0; i < n * n; i++)
        a[i / n][i % n] = at(matrix, i / n, i % n);
    long double product = 1;
    for (int64_t k = 0; k < n; k++) {
        for (int64_t i = k + 1; i < n; i++) {
            bool is_larger = fabsl(a[i][k]) > fabsl(a[k][k]);
            for (int64_t j = k; is_larger && j < n; j++) {
                long double kept = a[k][j];
                a[k][j] = -a[i][j];
                a[i][j] = kept;
            }
            long double multiplier = a[i][k] / a[k][k];
            for (int64_t j = k + 1; j < n; j++)
                a[i][j] -= multiplier * a[k][j];
        }
        product *= a[k][k];
    }
    return product;
}

// The error of a determinant is that of the matrix, times its inverse.
static void check_determinants(Tensor *a, const Tensor *inverse, DenseWay way) {
    int64_t n = ts_dim(a, 1);
    Tensor *det = tmp_solved(ts_det(a), way);
    Tensor *parts[2];
    ASSERT_OK(ts_slogdet(a, parts));
    Tensor *sign = tmp_solved(parts[0], way);
    Tensor *logarithm = tmp_solved(parts[1], way);
    for (int64_t i = 0; i < det->size; i++) {
        long double expected = plain_determinant(matrix_of(a, i));
        double tolerance = 1 + fabs((double)logl(fabsl(expected)));
        for (int64_t j = 0; j < n * n; j++)
            tolerance += fabs(sample_at(inverse, i * n * n + j));
        tolerance *= 2 * ts_dtype_epsilon(a->dtype);
        ck_assert(sample_at(sign, i) == copysignl(1, expected));
        ck_assert_double_eq_tol(sample_at(logarithm, i), (double)logl(fabsl(expected)), tolerance);
        if (a->dtype == TS_F64 || fabsl(expected) < 1e38)
            ck_assert_double_eq_tol((double)(sample_at(det, i) / expected), 1, tolerance);
    }
}

static void check_general(DType dtype, int64_t count, int64_t n, int64_t sides, DenseWay way) {
    Tensor *a = tmp_sample(dtype, count, n, n);
    Tensor *b = tmp_sample(dtype, count, n, sides);
    Tensor *x = tmp_solved(ts_solve(a, b), way);
    Tensor *inverse = tmp_solved(ts_inverse(a), way);
    for (int64_t i = 0; i < count; i++) {
        assert_solves(matrix_of(a, i), x, b);
        assert_solves(matrix_of(a, i), inverse, NULL);
    }
    if (n <= MAX_ELIMINATED)
        check_determinants(a, inverse, way);
}

// The diagonal is heavy, and the other triangle is NaN.
static Tensor *tmp_triangles(DType dtype, int64_t count, int64_t n, MatrixForm form) {
    Tensor *a = tmp_sample(dtype, count, n, n);
    for (int64_t index = 0; index < count; index++) {
        for (int64_t i = 0; i < n; i++) {
            set(a, index, i, i, test_uniform(2, 3) * sqrt((double)n));
            for (int64_t j = 0; j < i; j++)
                set(a, index, form == FORM_LOWER ? j : i, form == FORM_LOWER ? i : j, NAN);
        }
    }
    return a;
}

static void check_triangular(DType dtype, int64_t count, int64_t n, int64_t sides, DenseWay way) {
    for (MatrixForm form = FORM_LOWER; form <= FORM_UPPER; form++) {
        Tensor *a = tmp_triangles(dtype, count, n, form);
        Tensor *b = tmp_sample(dtype, count, n, sides);
        Tensor *x = tmp_solved(ts_solve_triangular(a, b, form == FORM_LOWER), way);
        for (int64_t i = 0; i < count; i++)
            assert_solves((TestMatrix){a, i, form, false}, x, b);
    }
}

static void mirror_lower_triangle(const Tensor *a, int64_t index) {
    for (int64_t i = 0; i < ts_dim(a, 1); i++)
        for (int64_t j = 0; j < i; j++)
            set(a, index, j, i, at(matrix_of(a, index), i, j));
}

static void assert_triangular(TestMatrix lower) {
    for (int64_t i = 0; i < rows_of(lower); i++)
        for (int64_t j = i + 1; j < columns_of(lower); j++)
            if (at(lower, i, j) != 0)
                ck_abort_msg("%s is not triangular", TS_SHOW(&lower.stack->shape));
}

static void check_cholesky(DType dtype, int64_t count, int64_t n, DenseWay way) {
    Tensor *a = tmp_triangles(dtype, count, n, FORM_LOWER);
    Tensor *l = tmp_solved(ts_cholesky(a), way);
    for (int64_t i = 0; i < count; i++) {
        mirror_lower_triangle(a, i);
        Probe probe = new_probe(n);
        assert_near(times(matrix_of(l, i), times(transpose_of(l, i), probe)), times(matrix_of(a, i), probe), a, "l lᵀ");
        assert_triangular(matrix_of(l, i));
    }
    int64_t spoilt = test_below(n);
    set(a, count - 1, spoilt, spoilt, 0);
    ASSERT_FAILS(ts_force(ts_tmp(ts_cholesky(a))), "is not positive definite");
}

static void check_elimination(DType dtype, int64_t count, int64_t n, int64_t sides, DenseWay way) {
    TmpMark mark = ts_tmp_mark();
    check_general(dtype, count, n, sides, way);
    check_triangular(dtype, count, n, sides, way);
    check_cholesky(dtype, count, n, way);
    ts_tmp_end(mark, NULL);
}

TEST(small_matrices_go_in_lanes) {
    for (int trial = 0; trial < 6 * TS_MAX_LANE_ORDER; trial++) {
        int64_t n = 1 + trial / 6;
        int64_t sides = 1 + test_below(trial % 3 ? 3 : TS_MAX_LANE_SIDES);
        check_elimination(start_trial(trial), 1 + test_below(n < 7 ? 35 : 9), n, sides, BY_LANES);
    }
}
END_TEST

// The orders lie around the widths of vectors and blocks, and the first at which there are several blocks.
TEST(larger_matrices_go_in_blocks) {
    const int64_t orders[] = {17, 24, 33, 47, 95, 96, 97, 129};
    for (int trial = 0; trial < 4 * 8; trial++) {
        int64_t n = orders[trial / 4];
        int64_t sides = 2 + test_below(trial % 3 ? 9 : 140);
        check_elimination(start_trial(trial + trial / 4 * 2), n < 40 ? 2 : 1, n, sides, BY_BLOCKS);
    }
}
END_TEST

TEST(one_side_goes_along_the_strips_of_a_triangle) {
    for (int trial = 0; trial < 24; trial++) {
        TmpMark mark = ts_tmp_mark();
        int64_t n = 64 + trial * 3;
        MatrixForm form = test_below(2) ? FORM_LOWER : FORM_UPPER;
        Tensor *a = tmp_triangles(start_trial(trial), 1, n, form);
        Tensor *b = tmp_sample(a->dtype, 1, n, 1);
        bool has_gaps = a->strides[1] != 1 && a->strides[2] != 1;
        Tensor *x = tmp_solved(ts_solve_triangular(a, b, form == FORM_LOWER), has_gaps ? BY_BLOCKS : BY_STRIPS);
        assert_solves((TestMatrix){a, 0, form, false}, x, b);
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

TEST(a_matrix_with_wider_blocks) {
    TmpMark mark = ts_tmp_mark();
    Tensor *a = tmp_sample(TS_F64, 1, 645, 645);
    Tensor *b = tmp_sample(TS_F64, 1, 645, 1);
    assert_solves(matrix_of(a, 0), tmp_solved(ts_solve(a, b), BY_BLOCKS), b);
    ts_tmp_end(mark, NULL);
}
END_TEST

static const int64_t awkward_orders[] = {2, 7, 20, 100};

static DenseWay usual_way(int64_t n) {
    return n <= TS_MAX_LANE_ORDER ? BY_LANES : BY_BLOCKS;
}

TEST(a_singular_matrix_is_found_in_its_stack) {
    for (int trial = 0; trial < 4 * 6; trial++) {
        TmpMark mark = ts_tmp_mark();
        int64_t n = awkward_orders[trial / 6];
        Tensor *a = tmp_sample(start_trial(trial), 3, n, n);
        int64_t line = test_below(n);
        bool is_row = test_below(2);
        for (int64_t i = 0; i < n; i++)
            set(a, 1, is_row ? line : i, is_row ? i : line, 0);
        ASSERT_FAILS(ts_force(ts_tmp(ts_inverse(a))), "the matrix at [1] of the shape");
        ASSERT_FAILS(ts_force(ts_tmp(ts_solve(a, a))), "is singular");
        Tensor *det = tmp_solved(ts_det(a), usual_way(n));
        ck_assert(sample_at(det, 0) != 0 && sample_at(det, 2) != 0);
        ck_assert(sample_at(det, 1) == 0 && !signbit(sample_at(det, 1)));
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

static bool has_nan(const Tensor *x, int64_t index) {
    int64_t size = x->size / ts_dim(x, 0);
    for (int64_t i = 0; i < size; i++)
        if (isnan(sample_at(x, index * size + i)))
            return true;
    return false;
}

// In some trials the NaN is alone in its column, so that a pivot is 0.
TEST(a_nan_spoils_only_its_own_matrix) {
    for (int trial = 0; trial < 4 * 6; trial++) {
        TmpMark mark = ts_tmp_mark();
        int64_t n = awkward_orders[trial / 6];
        Tensor *a = tmp_sample(start_trial(trial), 2, n, n);
        int64_t column = test_below(n);
        for (int64_t i = 0; trial % 3 == 0 && i < n; i++)
            set(a, 0, i, column, 0);
        set(a, 0, test_below(n), column, NAN);
        Tensor *inverse = tmp_solved(ts_inverse(a), BY_BLOCKS);
        Tensor *det = tmp_solved(ts_det(a), BY_BLOCKS);
        ck_assert(has_nan(inverse, 0) && has_nan(det, 0) && !has_nan(det, 1));
        assert_solves(matrix_of(a, 1), inverse, NULL);
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

static void scale_matrix(const Tensor *a, int64_t index, double scale) {
    for (int64_t i = 0; i < ts_dim(a, 1); i++)
        for (int64_t j = 0; j < ts_dim(a, 2); j++)
            set(a, index, i, j, scale * at(matrix_of(a, index), i, j));
}

// Lanes leave a matrix that is far from 1 to the blocks, and those leave one with subnormal pivots to long doubles.
TEST(badly_scaled_matrices_fall_back) {
    for (int trial = 0; trial < 3 * 12; trial++) {
        TmpMark mark = ts_tmp_mark();
        int64_t n = awkward_orders[trial / 12];
        DType dtype = start_trial(trial);
        const double scales[][2] = {{0x1p700, 0x1p90}, {0x1p-700, 0x1p-90}, {0x1p-1030, 0x1p-134}};
        int kind = trial / 4 % 3;
        Tensor *a = tmp_sample(dtype, 2, n, n);
        Tensor *b = tmp_sample(dtype, 2, n, 2);
        scale_matrix(a, 1, scales[kind][dtype == TS_F32]);
        scale_matrix(b, 1, scales[kind][dtype == TS_F32]);
        Tensor *x = tmp_solved(ts_solve(a, b), kind == 2 ? BY_LONG_DOUBLES : BY_BLOCKS);
        assert_solves(matrix_of(a, 0), x, b);
        assert_solves(matrix_of(a, 1), x, b);
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

// ---- Reflections

static void check_qr(Tensor *a, DenseWay way) {
    Tensor *results[2];
    ASSERT_OK(ts_qr(a, results));
    Tensor *q = tmp_solved(results[0], way);
    Tensor *r = tmp_solved(results[1], way);
    Probe probe = new_probe(ts_dim(a, 2));
    assert_near(times(matrix_of(q, 0), times(matrix_of(r, 0), probe)), times(matrix_of(a, 0), probe), a, "q r");
    assert_orthonormal(matrix_of(q, 0));
    assert_triangular(transpose_of(r, 0));
}

static void check_svd(Tensor *a, DenseWay way) {
    Tensor *results[3];
    ASSERT_OK(ts_svd(a, results));
    Tensor *u = tmp_solved(results[0], way);
    Tensor *s = tmp_solved(results[1], way);
    Tensor *vt = tmp_solved(results[2], way);
    Probe probe = new_probe(ts_dim(a, 2));
    Probe stretched = times_diagonal(s, 0, times(matrix_of(vt, 0), probe));
    assert_near(times(matrix_of(u, 0), stretched), times(matrix_of(a, 0), probe), a, "u s vᵀ");
    assert_orthonormal(matrix_of(u, 0));
    assert_orthonormal(transpose_of(vt, 0));
    for (int64_t i = 1; i < s->size; i++)
        ck_assert(sample_at(s, i - 1) >= sample_at(s, i) && sample_at(s, i) >= 0);
}

static void check_eigh(Tensor *a, DenseWay way) {
    int64_t n = ts_dim(a, 1);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = i + 1; j < n; j++)
            set(a, 0, i, j, NAN);
    Tensor *results[2];
    ASSERT_OK(ts_eigh(a, results));
    Tensor *w = tmp_solved(results[0], way);
    Tensor *v = tmp_solved(results[1], way);
    mirror_lower_triangle(a, 0);
    Probe probe = new_probe(n);
    Probe stretched = times_diagonal(w, 0, times(transpose_of(v, 0), probe));
    assert_near(times(matrix_of(v, 0), stretched), times(matrix_of(a, 0), probe), a, "v w vᵀ");
    assert_orthonormal(matrix_of(v, 0));
}

// The residual is orthogonal to the columns, and the solution is made of the rows.
static void check_least_squares(Tensor *a, int64_t sides, DenseWay way) {
    Tensor *b = tmp_sample(a->dtype, 1, ts_dim(a, 1), sides);
    Tensor *x = tmp_solved(ts_least_squares(a, b), way);
    Probe probe = new_probe(sides);
    Probe fitted = times(matrix_of(a, 0), times(matrix_of(x, 0), probe));
    assert_near(times(transpose_of(a, 0), fitted), times(transpose_of(a, 0), times(matrix_of(b, 0), probe)), a,
                "aᵀ a x");
    if (ts_dim(a, 1) >= ts_dim(a, 2))
        return;
    Tensor *results[3];
    ASSERT_OK(ts_svd(a, results));
    for (int i = 0; i < 3; i++)
        ASSERT_OK(ts_force(ts_tmp(results[i])));
    Probe solution = times(matrix_of(x, 0), probe);
    assert_near(times(transpose_of(results[2], 0), times(matrix_of(results[2], 0), solution)), solution, a, "v vᵀ x");
}

static void check_reflections(Tensor *a, DenseWay way) {
    check_qr(a, ts_dim(a, 1) < 8 ? BY_LAPACK : way);
    check_svd(a, way);
    if (ts_dim(a, 1) == ts_dim(a, 2))
        check_eigh(a, way);
}

// The sides lie around the widths of panels and slices, and the proportion from which a matrix is factored first.
TEST(reflections_of_every_proportion) {
    const int64_t shapes[][2] = {{23, 23}, {24, 24}, {25, 25}, {49, 49}, {54, 30},
                                 {55, 30}, {73, 48}, {600, 1}, {300, 2}, {531, 26}};
    for (int trial = 0; trial < 10 * 6; trial++) {
        TmpMark mark = ts_tmp_mark();
        const int64_t *shape = shapes[trial / 6];
        int64_t is_wide = test_below(2);
        Tensor *a = tmp_sample(start_trial(trial), 1, shape[is_wide], shape[!is_wide]);
        check_reflections(a, BY_REFLECTIONS);
        check_least_squares(a, 1 + test_below(30), BY_REFLECTIONS);
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

// Some columns are 0, or have nothing below the diagonal, or are so small that their squares underflow.
TEST(reflections_of_degenerate_columns) {
    for (int trial = 0; trial < 12; trial++) {
        TmpMark mark = ts_tmp_mark();
        Tensor *a = tmp_sample(start_trial(trial), 1, trial < 6 ? 30 : 70, 30);
        double tiny = a->dtype == TS_F32 ? 0x1p-130 : 0x1p-1030;
        for (int64_t j = 0; j < 30; j++) {
            int64_t kind = j == 0 ? trial % 3 : test_below(6);
            for (int64_t i = kind == 1 ? j + 1 : 0; kind < 3 && i < ts_dim(a, 1); i++)
                set(a, 0, i, j, kind == 2 ? tiny * test_uniform(-1, 1) : 0);
        }
        for (int64_t i = 0; i < ts_dim(a, 1); i++)
            set(a, 0, i, 9, 0);
        check_least_squares(a, 2, BY_LAPACK);
        check_reflections(a, BY_REFLECTIONS);
        scale_matrix(a, 0, 0);
        check_reflections(a, BY_REFLECTIONS);
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

TEST(reflections_leave_the_ends_of_the_range_to_lapack) {
    for (int trial = 0; trial < 8; trial++) {
        TmpMark mark = ts_tmp_mark();
        Tensor *a = tmp_sample(start_trial(trial), 1, 24, 24);
        const double scales[][2] = {{0x1p458, 0x1p39}, {0x1p-458, 0x1p-39}, {0x1p900, 0x1p100}, {0x1p-900, 0x1p-100}};
        scale_matrix(a, 0, scales[trial / 2][a->dtype == TS_F32]);
        check_reflections(a, trial < 4 ? BY_REFLECTIONS : BY_LAPACK);
        set(a, 0, 20, 3, trial % 4 < 2 ? NAN : INFINITY);
        Tensor *results[2];
        ASSERT_OK(ts_eigh(a, results));
        ck_assert(has_nan(tmp_solved(results[0], BY_LAPACK), 0) && has_nan(tmp_solved(results[1], BY_LAPACK), 0));
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

// ---- Threads

static Tensor *tmp_first_result(bool (*factor)(Tensor *, Tensor **), Tensor *a) {
    Tensor *results[MAX_RESULTS] = {0};
    ASSERT_OK(factor(a, results));
    for (int i = 1; i < MAX_RESULTS; i++)
        ts_release(results[i]);
    return tmp_solved(results[0], BY_REFLECTIONS);
}

// The sizes are the least at which every step has several tasks.
TEST(the_number_of_threads_changes_nothing) {
    TmpMark mark = ts_tmp_mark();
    Tensor *square = tmp_triangles(TS_F32, 1, 520, FORM_LOWER);
    Tensor *general = tmp_sample(TS_F32, 1, 200, 200);
    Tensor *tall = tmp_sample(TS_F32, 1, 400, 260);
    Tensor *results[2][5];
    for (int i = 0; i < 2; i++) {
        ts_set_threads(1 + 2 * i);
        results[i][0] = tmp_solved(ts_inverse(general), BY_BLOCKS);
        results[i][1] = tmp_solved(ts_cholesky(square), BY_BLOCKS);
        results[i][2] = tmp_first_result(ts_eigh, square);
        results[i][3] = tmp_first_result(ts_qr, tall);
        results[i][4] = tmp_first_result(ts_svd, tall);
    }
    for (int i = 0; i < 5; i++)
        ck_assert(memcmp(results[0][i]->data, results[1][i]->data, ts_bytes(results[0][i])) == 0);
    check_eigh(square, BY_REFLECTIONS);
    check_svd(tall, BY_REFLECTIONS);
    ts_tmp_end(mark, NULL);
}
END_TEST

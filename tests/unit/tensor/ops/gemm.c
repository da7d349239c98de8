// Matrix products against the definition, on every kernel set.
#include <complex.h>
#include <math.h>
#include <sys/resource.h>

#include "tensor/backend/cpu/blas.h"
#include "tensor/backend/cpu/drivers/products/stacks.h"
#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"
#include "tensor/ops/shape/batch_axes.h"
#include "tests/unit/tensor/ops/samples.h"

static DType result_dtype(const Tensor *a) {
    return ts_is_half(a->dtype) ? TS_F32 : a->dtype;
}

// The product of the first matrices, as yet with nowhere to go.
static Gemm gemm_of(const Tensor *a, const Tensor *b) {
    return (Gemm){.m = ts_dim(a, 1),
                  .n = ts_dim(b, 2),
                  .k = ts_dim(a, 2),
                  .a = {a->data, a->strides[1], a->strides[2]},
                  .b = {b->data, b->strides[1], b->strides[2]},
                  .c_row = ts_dim(b, 2),
                  .a_storage = ts_storage_of(a->dtype),
                  .b_storage = ts_storage_of(b->dtype)};
}

// An operand with one matrix serves the whole batch. The result is NULL on failure.
static Tensor *multiply(const Tensor *a, const Tensor *b) {
    int64_t count = ts_max(ts_dim(a, 0), ts_dim(b, 0));
    Tensor *c = sample_tensor(result_dtype(a), TS_SHAPE(count, ts_dim(a, 1), ts_dim(b, 2)), true);
    GemmBatch batch = {.first = gemm_of(a, b), .shape = *TS_SHAPE(count)};
    batch.first.c = c->data;
    batch.a_strides[0] = ts_batch_stride(a, &batch.shape, 0);
    batch.b_strides[0] = ts_batch_stride(b, &batch.shape, 0);
    if (ts_tiled_gemm(c->dtype, &batch))
        return c;
    ts_release(c);
    return NULL;
}

// Integers keep only their low byte, which is all that the low byte of a product depends on.
static double complex *elements_of(const Tensor *x) {
    double complex *elements = ts_alloc_array((size_t)x->size, sizeof *elements);
    DType part = ts_real_dtype(x->dtype);
    for (int64_t i = 0; i < x->size; i++) {
        const char *at = ts_element(x, i);
        elements[i] = ts_is_integer(part) ? *(const uint8_t *)at : ts_load_f64(part, at);
        if (part != x->dtype)
            elements[i] += I * ts_load_f64(part, at + ts_dtype_size(part));
    }
    return elements;
}

// Real numbers are multiplied as such, so that an infinity makes no NaN in an imaginary part.
static void add_multiple(double complex *sums, double complex x, const double complex *y, int64_t n, bool is_complex) {
    for (int64_t j = 0; j < n; j++)
        sums[j] += is_complex ? x * y[j] : creal(x) * creal(y[j]);
}

static double complex *expected_product(const Tensor *a, const Tensor *b) {
    int64_t count = ts_max(ts_dim(a, 0), ts_dim(b, 0)), m = ts_dim(a, 1), k = ts_dim(a, 2), n = ts_dim(b, 2);
    double complex *x = elements_of(a), *y = elements_of(b), *z = ts_alloc_zeroed((size_t)(count * m * n), sizeof *z);
    for (int64_t row = 0; row < count * m; row++) {
        double complex *sums = z + row * n;
        for (int64_t p = 0; p < k; p++)
            add_multiple(sums, x[(row * k + p) % a->size], y + (row / m % ts_dim(b, 0) * k + p) * n, n,
                         ts_is_complex(a->dtype));
        for (int64_t j = 0; j < n && !ts_is_inexact(a->dtype); j++)
            sums[j] = a->dtype == TS_BOOL ? sums[j] != 0 : (int64_t)creal(sums[j]) % 256;
    }
    ts_free(x);
    ts_free(y);
    return z;
}

static bool is_same(double complex x, double complex y) {
    return x == y || (isnan(creal(x)) && isnan(creal(y)));
}

// Takes over the operands.
static void check_product(Tensor *a, Tensor *b) {
    double complex *expected = expected_product(a, b);
    for (int set = 0; (ts_kernels = ts_supported_kernels(set)); set++) {
        Tensor *c = multiply(a, b);
        ASSERT_OK(c);
        double complex *actual = elements_of(c);
        for (int64_t i = 0; i < c->size; i++)
            if (!is_same(actual[i], expected[i]))
                ck_abort_msg("%s %s: %s by %s is wrong at %d", ts_kernels->isa, ts_dtype_name(c->dtype),
                             TS_SHOW(&a->shape), TS_SHOW(&b->shape), (int)i);
        ts_free(actual);
        ts_release(c);
    }
    ts_free(expected);
    ts_release(a);
    ts_release(b);
}

static Tensor *any_matrices(DType dtype, int64_t count, int64_t rows, int64_t columns) {
    return sample_matrices(dtype, count, rows, columns, (MatrixLayout)test_below(test_below(2) ? LAYOUT_COUNT : 2),
                           true);
}

static int64_t any_length(void) {
    return 1 + test_below(test_below(3) == 0 ? 3 : test_below(2) ? 20 : 80);
}

TEST(small_products_of_floats) {
    for (int trial = 0; trial < 1500; trial++) {
        DType dtype = trial % 2 ? TS_F32 : TS_F64;
        int64_t m = any_length(), k = any_length(), n = any_length();
        check_product(any_matrices(dtype, 1, m, k), any_matrices(dtype, 1, k, n));
    }
}
END_TEST

static const DType factor_dtypes[] = {TS_F32, TS_F16, TS_BF16};

TEST(small_products_of_16_bit_floats) {
    for (int trial = 0; trial < 900; trial++) {
        int64_t m = any_length(), k = any_length(), n = any_length(), count = 1 + (trial % 7 == 0);
        check_product(any_matrices(factor_dtypes[trial % 3], count, m, k),
                      any_matrices(factor_dtypes[trial / 3 % 3], count, k, n));
    }
}
END_TEST

// Each method, at a size that leaves every kind of edge.
static const struct {
    GemmMethod method;
    int64_t m, k, n;
    MatrixLayout a, b;
} method_cases[] = {
    {GEMM_STREAMED, 3, 531, 139, ROW_MAJOR, ROW_MAJOR},    {GEMM_STREAMED, 27, 601, 27, COLUMN_MAJOR, ROW_MAJOR},
    {GEMM_STREAMED, 1, 523, 205, ROW_MAJOR, PADDED_ROWS},  {GEMM_DOTS, 7, 131, 23, ROW_MAJOR, COLUMN_MAJOR},
    {GEMM_DOTS, 2, 4201, 6, COLUMN_MAJOR, COLUMN_MAJOR},   {GEMM_SHORT_DOTS, 2, 3, 77, ROW_MAJOR, COLUMN_MAJOR},
    {GEMM_TRANSPOSED, 1030, 131, 3, ROW_MAJOR, ROW_MAJOR}, {GEMM_TRANSPOSED, 70, 131, 5, COLUMN_MAJOR, COLUMN_MAJOR},
    {GEMM_PACKED, 53, 31, 75, ROW_MAJOR, COLUMN_MAJOR},
};

static void put_element(Tensor *x, int64_t position, double value) {
    ts_store_f64(x->dtype, ts_element(x, position), value);
}

TEST(each_method_passes_on_nans_and_infinities_of_each_dtype) {
    const DType dtypes[][2] = {{TS_F64, TS_F64},  {TS_F32, TS_F32},  {TS_F16, TS_F16},
                               {TS_F32, TS_BF16}, {TS_BF16, TS_F32}, {TS_BF16, TS_BF16}};
    for (size_t i = 0; i < sizeof method_cases / sizeof *method_cases; i++) {
        for (size_t d = 0; d < sizeof dtypes / sizeof *dtypes; d++) {
            Tensor *a = sample_matrices(dtypes[d][0], 1, method_cases[i].m, method_cases[i].k, method_cases[i].a, true);
            Tensor *b = sample_matrices(dtypes[d][1], 1, method_cases[i].k, method_cases[i].n, method_cases[i].b, true);
            put_element(a, a->size - 1, INFINITY);
            put_element(b, 1, NAN);
            put_element(b, b->size - 2, -INFINITY);
            Gemm g = gemm_of(a, b);
            for (int set = 0; ts_supported_kernels(set); set++) {
                GemmMethod method = ts_supported_kernels(set)->gemm->method(&g, result_dtype(a));
                ck_assert(method == method_cases[i].method || (method == GEMM_BF16_PAIRS && a->dtype == b->dtype));
            }
            check_product(a, b);
        }
    }
}
END_TEST

static bool has_quick_bf16_dots(const Kernels *kernels) {
#ifdef __x86_64__
    return strcmp(kernels->isa, "avx512") == 0 && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
#else
    (void)kernels;
    return false;
#endif
}

static void scale(Tensor *x, double factor) {
    for (int64_t i = 0; i < x->size; i++)
        put_element(x, i, sample_at(x, i) * factor);
}

// The processor's dot products would make zeros of the last two: subnormal sums, and subnormal operands.
TEST(products_of_bf16_keep_tiny_numbers) {
    const double scales[][2] = {{1, 1}, {0x1p-55, 0x1p-55}, {0x1p-70, 0x1p-70}, {0x1p100, 0x1p-130}};
    for (int trial = 0; trial < 16; trial++) {
        Tensor *a = sample_matrices(TS_BF16, 1, 19, 530 + trial % 3, (MatrixLayout)(trial % 2), true);
        Tensor *b = sample_matrices(TS_BF16, 1, 530 + trial % 3, 70, (MatrixLayout)(trial / 2 % 2), true);
        scale(a, scales[trial / 4][trial % 2]);
        scale(b, scales[trial / 4][1 - trial % 2]);
        Gemm g = gemm_of(a, b);
        const Kernels *kernels;
        for (int set = 0; (kernels = ts_supported_kernels(set)); set++)
            ck_assert((kernels->gemm->method(&g, TS_F32) == GEMM_BF16_PAIRS) == has_quick_bf16_dots(kernels));
        check_product(a, b);
    }
}
END_TEST

// Makes three quarters of the elements zero, but none in the rows from `dense_from` on.
static void thin_out(Tensor *a, int64_t dense_from) {
    for (int64_t i = 0; i < dense_from * ts_dim(a, 2); i++)
        if (test_below(4) > 0)
            put_element(a, i, i % 2 ? 0.0 : -0.0);
}

// Asking for a triangle that covers everything rules out the skipping of zeros.
static void check_skipping(const Kernels *kernels, Gemm g, DType dtype) {
    Tensor *skipped = sample_tensor(dtype, TS_SHAPE(g.m, g.n), false);
    Tensor *plain = ts_contiguous_copy(skipped);
    ck_assert(kernels->gemm->method(&g, dtype) == (strcmp(kernels->isa, "avx2") == 0 ? GEMM_SPARSE : GEMM_PACKED));
    g.c = skipped->data;
    kernels->gemm->multiply[dtype](&g);
    g.c = plain->data;
    g.lower = true;
    g.diagonal = g.n;
    ck_assert(kernels->gemm->method(&g, dtype) == GEMM_PACKED);
    kernels->gemm->multiply[dtype](&g);
    for (int64_t i = 0; i < plain->size; i++)
        if (!is_same(sample_at(skipped, i), sample_at(plain, i)))
            ck_abort_msg("%s: %s differs at %d", kernels->isa, TS_SHOW(&plain->shape), (int)i);
    ts_release_all((Tensor *[]){skipped, plain}, 2);
}

TEST(skipping_zeros_changes_no_result) {
    const int64_t sizes[][3] = {{53, 331, 139}, {541, 70, 131}, {65, 512, 64}};
    for (int trial = 0; trial < 12; trial++) {
        const int64_t m = sizes[trial % 3][0], k = sizes[trial % 3][1], n = sizes[trial % 3][2];
        DType dtype = trial < 8 ? TS_F32 : TS_F64;
        Tensor *a = sample_matrices(dtype, 1, m, k, (MatrixLayout)(trial / 3 % 3), false);
        Tensor *b = sample_matrices(trial == 4 ? TS_BF16 : dtype, 1, k, n, (MatrixLayout)(trial % 4), false);
        thin_out(a, ts_min(m, 400));
        put_element(a, k + 5, NAN);
        put_element(b, 3, INFINITY);
        put_element(b, (k - 1) * n + 9, NAN);
        Gemm g = gemm_of(a, b);
        g.accumulate = trial % 2;
        g.subtract = trial % 4 == 3;
        for (int set = 0; ts_supported_kernels(set); set++)
            check_skipping(ts_supported_kernels(set), g, dtype);
        ts_release_all((Tensor *[]){a, b}, 2);
    }
}
END_TEST

TEST(every_f16_is_widened_exactly) {
    Tensor *one = sample_matrices(TS_F32, 1, 1, 1, ROW_MAJOR, true);
    Tensor *all = sample_matrices(TS_F16, 1, 1, 1 << 16, ROW_MAJOR, true);
    put_element(one, 0, 1);
    for (int64_t bits = 0; bits < all->size; bits++)
        memcpy(ts_element(all, bits), &(uint16_t){(uint16_t)bits}, sizeof(uint16_t));
    check_product(one, all);
}
END_TEST

// The result lies in a wider matrix, whose other columns must stay as they are.
static void check_update(DType dtype, int64_t m, int64_t k, int64_t n, bool lower) {
    Tensor *a = any_matrices(dtype, 1, m, k), *b = any_matrices(dtype, 1, k, n);
    double complex *product = expected_product(a, b);
    for (int set = 0; (ts_kernels = ts_supported_kernels(set)); set++) {
        Tensor *c = sample_tensor(dtype, TS_SHAPE(m, n + 2), true);
        double complex *before = elements_of(c);
        GemmBatch batch = {.first = gemm_of(a, b)};
        Gemm *g = &batch.first;
        g->c = c->data;
        g->c_row = n + 2;
        g->accumulate = g->subtract = true;
        g->lower = lower;
        g->diagonal = test_below(41) - 20;
        ASSERT_OK(ts_tiled_gemm(dtype, &batch));
        double complex *after = elements_of(c);
        for (int64_t at = 0; at < c->size; at++) {
            int64_t i = at / (n + 2), j = at % (n + 2);
            bool is_wanted = j >= n || !lower || j <= i + g->diagonal;
            if (is_wanted && after[at] != before[at] - (j < n ? product[i * n + j] : 0))
                ck_abort_msg("%s: %s by %s is wrong at %d", ts_kernels->isa, TS_SHOW(&a->shape), TS_SHOW(&b->shape),
                             (int)at);
        }
        ts_free(before);
        ts_free(after);
        ts_release(c);
    }
    ts_free(product);
    ts_release_all((Tensor *[]){a, b}, 2);
}

TEST(products_are_subtracted_from_parts_and_triangles) {
    const DType dtypes[] = {TS_F32, TS_F64, TS_C64};
    for (int trial = 0; trial < 150; trial++)
        check_update(dtypes[trial % 3], any_length(), any_length(), any_length(), trial % 2);
    for (int trial = 0; trial < 6; trial++) {
        check_update(dtypes[trial % 3], 210, 40, 300, trial % 2);
        check_update(dtypes[trial % 3], 30, 3000, 5 + 8 * trial, trial % 2);
    }
}
END_TEST

TEST(batches_in_every_dtype) {
    for (DType dtype = TS_BOOL; dtype < TS_STR; dtype++) {
        for (int trial = 0; trial < 24 && !ts_is_half(dtype); trial++) {
            int64_t count = 1 + test_below(5), m = any_length(), k = any_length(), n = any_length();
            check_product(any_matrices(dtype, trial % 3 == 0 ? 1 : count, m, k),
                          any_matrices(dtype, trial % 3 == 1 ? 1 : count, k, n));
        }
    }
}
END_TEST

// Sizes that are cut in each direction, packed in several blocks, streamed, or deep.
static const int64_t large_sizes[][3] = {{131, 300, 270}, {1100, 33, 70}, {1, 700, 1001}, {9, 65, 4200}, {1301, 513, 1},
                                         {500, 300, 10},  {5, 40001, 7},  {1, 300001, 1}, {37, 9000, 29}};

TEST(large_products) {
    for (size_t i = 0; i < sizeof large_sizes / sizeof *large_sizes; i++) {
        const int64_t *size = large_sizes[i];
        for (int layouts = 0; layouts < 4; layouts++) {
            DType dtype = (layouts + i) % 3 == 0 ? TS_F64 : TS_F32;
            check_product(sample_matrices(dtype, 1, size[0], size[1], (MatrixLayout)(layouts % 2), true),
                          sample_matrices(dtype, 1, size[1], size[2], (MatrixLayout)(layouts / 2), true));
        }
        check_product(sample_matrices(factor_dtypes[(i + 1) % 3], 1, size[0], size[1], ROW_MAJOR, true),
                      sample_matrices(factor_dtypes[1 + i / 3 % 2], 1, size[1], size[2], (MatrixLayout)(i % 2), true));
        DType dtype = (DType[]){TS_C64, TS_C128, TS_I32}[i % 3];
        check_product(any_matrices(dtype, 1, size[0], size[1]), any_matrices(dtype, 1, size[1], size[2]));
    }
}
END_TEST

TEST(results_do_not_depend_on_threads) {
    for (size_t i = 0; i < sizeof large_sizes / sizeof *large_sizes; i++) {
        const int64_t *size = large_sizes[i];
        Tensor *a = sample_matrices(TS_F32, 1, size[0], size[1], ROW_MAJOR, false);
        Tensor *b = sample_matrices(TS_F32, 1, size[1], size[2], ROW_MAJOR, false);
        for (int set = 0; (ts_kernels = ts_supported_kernels(set)); set++) {
            ts_set_threads(1);
            Tensor *alone = multiply(a, b);
            ts_set_threads(3);
            Tensor *shared = multiply(a, b);
            ck_assert(memcmp(alone->data, shared->data, ts_bytes(alone)) == 0);
            ts_release_all((Tensor *[]){alone, shared}, 2);
        }
        ts_release_all((Tensor *[]){a, b}, 2);
    }
}
END_TEST

TEST(an_interrupt_fails_a_large_product) {
    Tensor *a = sample_matrices(TS_F32, 1, 200, 200, ROW_MAJOR, true);
    ts_interrupt(true);
    ASSERT_FAILS(multiply(a, a), "interrupted");
    ts_release(a);
}
END_TEST

TEST(blas_refuses_when_address_space_is_short) {
    ASSERT_OK(ts_blas_core());
    ASSERT_FAILS(ts_blas_function("no_such_function", 1), "has no symbol no_such_function");
    ASSERT_OK(ts_blas_function("dgesv_", 0));
    struct rlimit before, low;
    ck_assert(getrlimit(RLIMIT_AS, &before) == 0);
    low = (struct rlimit){1 << 20, before.rlim_max};
    ck_assert(setrlimit(RLIMIT_AS, &low) == 0);
    ck_assert(getrlimit(RLIMIT_AS, &low) == 0);
    bool ready = ts_blas_function("dgesv_", 1) != NULL;
    ck_assert(setrlimit(RLIMIT_AS, &before) == 0);
    bool is_limited = low.rlim_cur < before.rlim_cur; // An emulator ignores the request.
    ck_assert(ready != is_limited);
    ck_assert(ready || ts_error_status() == TS_NO_MEMORY);
    ASSERT_OK(ts_blas_function("dgesv_", 1));
}
END_TEST

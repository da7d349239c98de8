// Matrix products against the definition, on every kernel set.
#include <complex.h>
#include <sys/resource.h>

#include "tensor/backend/cpu/blas.h"
#include "tensor/backend/cpu/drivers/products/stacks.h"
#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"
#include "tensor/ops/shape/batch_axes.h"
#include "tests/unit/tensor/ops/samples.h"

// An operand with one matrix serves the whole batch. The result is NULL on failure.
static Tensor *multiply(const Tensor *a, const Tensor *b) {
    int64_t count = ts_max(ts_dim(a, 0), ts_dim(b, 0)), m = ts_dim(a, 1), n = ts_dim(b, 2);
    Tensor *c = sample_tensor(a->dtype, TS_SHAPE(count, m, n), true);
    GemmBatch batch = {.shape = *TS_SHAPE(count)};
    batch.first =
        (Gemm){m,       n, ts_dim(a, 2), ts_batch_matrix(a, &batch.shape, 0), ts_batch_matrix(b, &batch.shape, 0),
               c->data, n, false};
    batch.a_strides[0] = ts_batch_stride(a, &batch.shape, 0);
    batch.b_strides[0] = ts_batch_stride(b, &batch.shape, 0);
    if (ts_tiled_gemm(a->dtype, &batch))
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

static double complex *expected_product(const Tensor *a, const Tensor *b) {
    int64_t count = ts_max(ts_dim(a, 0), ts_dim(b, 0)), m = ts_dim(a, 1), k = ts_dim(a, 2), n = ts_dim(b, 2);
    double complex *x = elements_of(a), *y = elements_of(b), *z = ts_alloc_zeroed((size_t)(count * m * n), sizeof *z);
    for (int64_t row = 0; row < count * m; row++) {
        double complex *sums = z + row * n;
        for (int64_t p = 0; p < k; p++)
            for (int64_t j = 0; j < n; j++)
                sums[j] += x[(row * k + p) % a->size] * y[(row / m % ts_dim(b, 0) * k + p) * n + j];
        for (int64_t j = 0; j < n && !ts_is_inexact(a->dtype); j++)
            sums[j] = a->dtype == TS_BOOL ? sums[j] != 0 : (int64_t)creal(sums[j]) % 256;
    }
    ts_free(x);
    ts_free(y);
    return z;
}

// Takes over the operands.
static void check_product(Tensor *a, Tensor *b) {
    double complex *expected = expected_product(a, b);
    for (int set = 0; (ts_kernels = ts_supported_kernels(set)); set++) {
        Tensor *c = multiply(a, b);
        ASSERT_OK(c);
        double complex *actual = elements_of(c);
        for (int64_t i = 0; i < c->size; i++)
            if (actual[i] != expected[i])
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
    bool ready = ts_blas_function("dgesv_", 1) != NULL;
    ck_assert(setrlimit(RLIMIT_AS, &before) == 0);
    ck_assert(!ready && ts_error_status() == TS_NO_MEMORY);
    ASSERT_OK(ts_blas_function("dgesv_", 1));
}
END_TEST

#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"

#include <cblas.h>
#include <limits.h>

#include "tensor/backend/cpu/blas.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/error.h"
#include "tensor/core/memory.h"
#include "tensor/core/pool.h"

// Work is counted in multiply-adds.
enum {
    TASK_WORK = 1 << 19,  // the least that is worth handing to another thread
    BLAS_WORK = 1 << 18,  // the least that is worth a call of BLAS
    SLICE_WORK = 1 << 28, // the most between two looks at the interrupt flag
    SUM_TASK_LENGTH = 1 << 13,
};

// Tiles start at the largest size, which is the most efficient. They shrink as far as the good size to make many tasks,
// and further only to make a few. Columns are cut at multiples of every kernel's panel, and rows likewise.
enum { MANY_TASKS = 32, FEW_TASKS = 4 };
enum { LARGEST_ROWS = 1032, GOOD_ROWS = 192, LEAST_ROWS = 24, ROW_UNIT = 12 };
enum { LARGEST_COLUMNS = 256, GOOD_COLUMNS = 128, COLUMN_UNIT = 64, STREAMED_COLUMNS = 4096 };
enum { DEPTH_UNIT = 64 };

typedef struct {
    int64_t length, step, count;
} Cut;

typedef struct {
    const GemmBatch *batch;
    DType dtype;
    BlasFunction blas; // NULL for our own kernels
    int64_t products, products_per_task;
    Cut rows, columns, depth;
    char *partial_sums; // the results of every cut of the depth but the first
} Plan;

static double work_of(int64_t m, int64_t n, int64_t k) {
    return (double)ts_max(m, TS_GEMM_FEW_ROWS) * (double)ts_max(n, TS_GEMM_FEW_ROWS) * (double)k;
}

// Cuts a length into about `count` equal pieces, each a multiple of `unit`.
static Cut cut(int64_t length, int64_t count, int64_t unit) {
    int64_t step = ts_min(length, ts_pieces(ts_pieces(length, count), unit) * unit);
    return (Cut){length, step, ts_pieces(length, step)};
}

static int64_t piece_length(const Cut *cut, int64_t index) {
    return ts_min(cut->step, cut->length - index * cut->step);
}

static int64_t tiles_per_product(const Plan *plan) {
    return plan->rows.count * plan->columns.count * plan->depth.count;
}

static double tile_work(const Plan *plan) {
    return work_of(plan->rows.step, plan->columns.step, plan->depth.step);
}

// Halves the pieces of one of the plan's cuts, until there are enough tasks or the pieces would be too short.
static void refine(Plan *plan, Cut *side, int64_t shortest, int64_t unit, int64_t tasks) {
    while (plan->products * tiles_per_product(plan) < tasks && tile_work(plan) >= 2 * TASK_WORK) {
        Cut finer = cut(side->length, 2 * side->count, unit);
        if (finer.step < shortest || finer.count == side->count)
            return;
        *side = finer;
    }
}

static void choose_tiles(Plan *plan, const Gemm *g) {
    bool streamed = g->m <= TS_GEMM_FEW_ROWS;
    plan->rows = cut(g->m, ts_pieces(g->m, LARGEST_ROWS), ROW_UNIT);
    plan->columns = cut(g->n, ts_pieces(g->n, streamed ? STREAMED_COLUMNS : LARGEST_COLUMNS), COLUMN_UNIT);
    plan->depth = cut(g->k, 1, DEPTH_UNIT);

    // Memory delivers b fastest if each task reads one unbroken part of it.
    if (streamed && g->b.column == 1)
        refine(plan, &plan->depth, DEPTH_UNIT, DEPTH_UNIT, MANY_TASKS);
    refine(plan, &plan->rows, GOOD_ROWS, ROW_UNIT, MANY_TASKS);
    refine(plan, &plan->columns, GOOD_COLUMNS, COLUMN_UNIT, MANY_TASKS);
    // A cut of the depth costs a copy of the result, which is little beside operands that are much longer.
    refine(plan, &plan->depth, 8 * ts_max(ts_min(g->m, g->n), DEPTH_UNIT), DEPTH_UNIT, MANY_TASKS);
    refine(plan, &plan->columns, COLUMN_UNIT, COLUMN_UNIT, FEW_TASKS);
    refine(plan, &plan->rows, LEAST_ROWS, ROW_UNIT, FEW_TASKS);
    plan->products_per_task = (int64_t)(TASK_WORK / tile_work(plan)) + 1;
}

// How BLAS names a layout: the distance between rows or, if it is transposed, between columns. It is 0 for any other.
static int blas_distance(Matrix x, int64_t rows, int64_t columns) {
    int64_t distance = x.column == 1 && x.row >= columns ? x.row : x.row == 1 && x.column >= rows ? x.column : 0;
    return distance <= INT_MAX ? (int)distance : 0;
}

static bool suits_blas(DType dtype, const Gemm *g) {
    bool faster = ts_is_complex(dtype) ||
                  (ts_is_float(dtype) && !ts_kernels->gemm->beats_blas && ts_min(g->m, g->n) > TS_GEMM_FEW_ROWS);
    return faster && work_of(g->m, g->n, g->k) >= BLAS_WORK && g->n <= INT_MAX && blas_distance(g->a, g->m, g->k) &&
           blas_distance(g->b, g->k, g->n);
}

static void call_blas(const Plan *plan, const Gemm *g) {
    const Gemm *whole = &plan->batch->first;
    int lda = blas_distance(g->a, whole->m, whole->k), ldb = blas_distance(g->b, whole->k, whole->n);
    CBLAS_TRANSPOSE a_form = g->a.column == 1 && g->a.row == lda ? CblasNoTrans : CblasTrans;
    CBLAS_TRANSPOSE b_form = g->b.column == 1 && g->b.row == ldb ? CblasNoTrans : CblasTrans;
#define CALL(function, alpha, beta)                                                                             \
    ((__typeof__(function) *)plan->blas)(CblasRowMajor, a_form, b_form, (int)g->m, (int)g->n, (int)g->k, alpha, \
                                         g->a.data, lda, g->b.data, ldb, beta, g->c, (int)g->c_row)
    switch (plan->dtype) {
    case TS_F32: CALL(cblas_sgemm, 1, g->accumulate); break;
    case TS_F64: CALL(cblas_dgemm, 1, g->accumulate); break;
    case TS_C64: CALL(cblas_cgemm, (float[2]){1}, (float[2]){g->accumulate}); break;
    default: CALL(cblas_zgemm, (double[2]){1}, (double[2]){g->accumulate}); break;
    }
#undef CALL
}

// Goes through the depth in slices, so that an interrupt is noticed soon.
static void multiply_tile(const Plan *plan, Gemm tile) {
    int64_t bytes = ts_dtype_size(plan->dtype),
            slice = ts_pieces(SLICE_WORK, (int64_t)work_of(tile.m, tile.n, DEPTH_UNIT)) * DEPTH_UNIT;
    for (int64_t left = tile.k; !ts_interrupt_requested(); left -= slice) {
        tile.k = ts_min(left, slice);
        if (plan->blas)
            call_blas(plan, &tile);
        else
            ts_kernels->gemm->multiply[plan->dtype](&tile);
        if (left <= slice)
            return;
        tile.a = ts_matrix_from(tile.a, 0, slice, bytes);
        tile.b = ts_matrix_from(tile.b, slice, 0, bytes);
        tile.accumulate = true;
    }
}

static Gemm product_at(const GemmBatch *batch, int64_t position, int64_t bytes) {
    Gemm g = batch->first;
    for (int axis = batch->shape.rank - 1; position > 0; axis--) {
        int64_t index = position % batch->shape.dim[axis];
        g.a.data = (const char *)g.a.data + index * batch->a_strides[axis] * bytes;
        g.b.data = (const char *)g.b.data + index * batch->b_strides[axis] * bytes;
        position /= batch->shape.dim[axis];
    }
    return g;
}

static void tile_task(void *context, int64_t index, int worker) {
    (void)worker;
    const Plan *plan = context;
    int64_t tiles = tiles_per_product(plan), tile = index % tiles, bytes = ts_dtype_size(plan->dtype);
    int64_t column = tile % plan->columns.count, row = tile / plan->columns.count % plan->rows.count;
    int64_t layer = tile / plan->columns.count / plan->rows.count;
    int64_t i = row * plan->rows.step, j = column * plan->columns.step, p = layer * plan->depth.step;

    int64_t first = index / tiles * plan->products_per_task, area = plan->rows.length * plan->columns.length;
    char *results =
        layer == 0 ? plan->batch->first.c : plan->partial_sums + (layer - 1) * plan->products * area * bytes;
    for (int64_t at = first; at < ts_min(first + plan->products_per_task, plan->products); at++) {
        Gemm g = product_at(plan->batch, at, bytes);
        multiply_tile(plan, (Gemm){.m = piece_length(&plan->rows, row),
                                   .n = piece_length(&plan->columns, column),
                                   .k = piece_length(&plan->depth, layer),
                                   .a = ts_matrix_from(g.a, i, p, bytes),
                                   .b = ts_matrix_from(g.b, p, j, bytes),
                                   .c = results + (at * area + i * g.n + j) * bytes,
                                   .c_row = g.n});
    }
}

typedef struct {
    DType dtype;
    Gemm whole;
} PartialSums;

static void sum_task(void *context, int64_t index, int worker) {
    (void)worker;
    const PartialSums *sums = context;
    int64_t start = index * SUM_TASK_LENGTH, bytes = ts_dtype_size(sums->dtype);
    Gemm g = sums->whole;
    g.n = ts_min(SUM_TASK_LENGTH, g.n - start);
    g.b = ts_matrix_from(g.b, 0, start, bytes);
    g.c = (char *)g.c + start * bytes;
    ts_kernels->gemm->multiply[sums->dtype](&g);
}

// The sum is the product of a row of ones and the parts.
bool ts_add_partial_sums(DType dtype, void *total, const void *parts, int64_t count, int64_t length) {
    max_align_t one;
    ts_store_i64(dtype, &one, 1);
    PartialSums sums = {dtype, {1, length, count, {&one, 0, 0}, {parts, length, 1}, total, length, true}};
    return count == 0 || ts_parallel(ts_pieces(length, SUM_TASK_LENGTH), sum_task, &sums);
}

static bool run_tiles(DType dtype, const GemmBatch *batch, int64_t products) {
    static const char *const blas_names[TS_DTYPE_COUNT] = {
        [TS_F32] = "cblas_sgemm", [TS_F64] = "cblas_dgemm", [TS_C64] = "cblas_cgemm", [TS_C128] = "cblas_zgemm"};
    const Gemm *g = &batch->first;
    Plan plan = {.batch = batch, .dtype = dtype, .products = products};
    choose_tiles(&plan, g);
    int64_t tasks = ts_pieces(products, plan.products_per_task) * tiles_per_product(&plan);
    if (suits_blas(dtype, g) && !(plan.blas = ts_blas_function(blas_names[dtype], (int)ts_min(tasks, TS_MAX_THREADS))))
        return false;
    int64_t length = products * g->m * g->n, extra = plan.depth.count - 1;
    if (extra > 0 && !(plan.partial_sums = ts_alloc_array((size_t)extra, (size_t)length * ts_dtype_size(dtype))))
        return false;
    bool ok =
        ts_parallel(tasks, tile_task, &plan) && ts_add_partial_sums(dtype, g->c, plan.partial_sums, extra, length);
    ts_free(plan.partial_sums);
    return ok;
}

// Where products share b and the rows of their a go on in step, they are one taller product.
static void merge_rows(GemmBatch *batch) {
    Gemm *g = &batch->first;
    for (; batch->shape.rank > 0; batch->shape.rank--) {
        int axis = batch->shape.rank - 1;
        if (batch->shape.dim[axis] == 1)
            continue;
        if (batch->b_strides[axis] != 0 || (g->m > 1 && batch->a_strides[axis] != g->m * g->a.row))
            return;
        if (g->m == 1)
            g->a.row = batch->a_strides[axis];
        g->m *= batch->shape.dim[axis];
    }
}

static void turn_column_into_row(GemmBatch *batch) {
    batch->first = ts_gemm_as_row(&batch->first);
    for (int axis = 0; axis < batch->shape.rank; axis++) {
        int64_t a_stride = batch->a_strides[axis];
        batch->a_strides[axis] = batch->b_strides[axis];
        batch->b_strides[axis] = a_stride;
    }
}

bool ts_tiled_gemm(DType dtype, GemmBatch *batch) {
    const Gemm *g = &batch->first;
    merge_rows(batch);
    if (g->n == 1 && g->m > 1) {
        turn_column_into_row(batch);
        merge_rows(batch);
    }
    int64_t products = ts_shape_product(&batch->shape, 0, batch->shape.rank);
    if (products > 1 || work_of(g->m, g->n, g->k) >= BLAS_WORK)
        return run_tiles(dtype, batch, products);
    ts_kernels->gemm->multiply[dtype](g);
    return true;
}

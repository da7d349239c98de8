#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"

#include <assert.h>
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
enum { MAX_TILE_ROWS = 1032, GOOD_TILE_ROWS = 192, MIN_TILE_ROWS = 24, ROW_UNIT = 12 };
enum { MAX_TILE_COLUMNS = 256, GOOD_TILE_COLUMNS = 128, COLUMN_UNIT = 64, MAX_STREAMED_COLUMNS = 4096 };
enum { DEPTH_UNIT = 64 };

typedef struct {
    int64_t length, step, count;
} AxisCut;

typedef struct {
    const GemmBatch *batch;
    DType dtype;
    BlasFunction blas; // NULL for our own kernels
    int64_t products, products_per_task;
    AxisCut rows, columns, depth;
    char *partial_sums; // the results of every cut of the depth but the first
} Tiling;

static double work_of(int64_t m, int64_t n, int64_t k) {
    return (double)ts_max(m, TS_GEMM_FEW_ROWS) * (double)ts_max(n, TS_GEMM_FEW_ROWS) * (double)k;
}

// Cuts a length into about `count` equal pieces, each a multiple of `unit`.
static AxisCut cut_axis(int64_t length, int64_t count, int64_t unit) {
    int64_t step = ts_min(length, ts_pieces(ts_pieces(length, count), unit) * unit);
    return (AxisCut){length, step, ts_pieces(length, step)};
}

static int64_t piece_length(const AxisCut *cut, int64_t index) {
    return ts_min(cut->step, cut->length - index * cut->step);
}

static int64_t tiles_per_product(const Tiling *tiling) {
    return tiling->rows.count * tiling->columns.count * tiling->depth.count;
}

static double tile_work(const Tiling *tiling) {
    return work_of(tiling->rows.step, tiling->columns.step, tiling->depth.step);
}

// Halves the pieces of one of the cuts, until there are enough tasks or the pieces would be too short.
static void refine(Tiling *tiling, AxisCut *side, int64_t shortest, int64_t unit, int64_t tasks) {
    while (tiling->products * tiles_per_product(tiling) < tasks && tile_work(tiling) >= 2 * TASK_WORK) {
        AxisCut finer = cut_axis(side->length, 2 * side->count, unit);
        if (finer.step < shortest || finer.count == side->count)
            return;
        *side = finer;
    }
}

static void choose_tiles(Tiling *tiling, const Gemm *g) {
    bool streamed = g->m <= TS_GEMM_FEW_ROWS; // b is then read only once, and need not stay in the cache
    int64_t max_columns = streamed ? MAX_STREAMED_COLUMNS : MAX_TILE_COLUMNS;
    tiling->rows = cut_axis(g->m, ts_pieces(g->m, MAX_TILE_ROWS), ROW_UNIT);
    tiling->columns = cut_axis(g->n, ts_pieces(g->n, max_columns), COLUMN_UNIT);
    tiling->depth = cut_axis(g->k, 1, DEPTH_UNIT);

    // Memory delivers b fastest if each task reads one unbroken part of it.
    if (streamed && g->b.column == 1)
        refine(tiling, &tiling->depth, DEPTH_UNIT, DEPTH_UNIT, MANY_TASKS);
    refine(tiling, &tiling->rows, GOOD_TILE_ROWS, ROW_UNIT, MANY_TASKS);
    refine(tiling, &tiling->columns, GOOD_TILE_COLUMNS, COLUMN_UNIT, MANY_TASKS);
    // A cut of the depth costs a copy of the result, which is little beside operands that are much longer.
    refine(tiling, &tiling->depth, 8 * ts_max(ts_min(g->m, g->n), DEPTH_UNIT), DEPTH_UNIT, MANY_TASKS);
    refine(tiling, &tiling->columns, COLUMN_UNIT, COLUMN_UNIT, FEW_TASKS);
    refine(tiling, &tiling->rows, MIN_TILE_ROWS, ROW_UNIT, FEW_TASKS);
    tiling->products_per_task = (int64_t)(TASK_WORK / tile_work(tiling)) + 1;
}

// The distance between rows or, if the matrix is transposed, between columns. It is 0 for a layout that BLAS lacks.
static int leading_dimension(Matrix x, int64_t rows, int64_t columns) {
    int64_t distance = 0;
    if (x.column == 1 && x.row >= columns)
        distance = x.row;
    else if (x.row == 1 && x.column >= rows)
        distance = x.column;
    if (distance > INT_MAX)
        return 0;
    return (int)distance;
}

static bool blas_is_faster(DType dtype, const Gemm *g) {
    if (ts_is_complex(dtype))
        return true;
    return ts_is_float(dtype) && !ts_kernels->gemm->beats_blas && ts_min(g->m, g->n) > TS_GEMM_FEW_ROWS;
}

static bool suits_blas(DType dtype, const Gemm *g) {
    if (!blas_is_faster(dtype, g) || work_of(g->m, g->n, g->k) < BLAS_WORK || g->n > INT_MAX)
        return false;
    return leading_dimension(g->a, g->m, g->k) != 0 && leading_dimension(g->b, g->k, g->n) != 0;
}

static CBLAS_TRANSPOSE blas_form(Matrix x, int leading) {
    assert(leading > 0);
    if (x.column == 1 && x.row == leading)
        return CblasNoTrans;
    return CblasTrans;
}

static void call_blas(const Tiling *tiling, const Gemm *g) {
    const Gemm *whole = &tiling->batch->first;
    int lda = leading_dimension(g->a, whole->m, whole->k);
    int ldb = leading_dimension(g->b, whole->k, whole->n);
    CBLAS_TRANSPOSE a_form = blas_form(g->a, lda);
    CBLAS_TRANSPOSE b_form = blas_form(g->b, ldb);
#define CALL(function, alpha, beta)                                                                               \
    ((__typeof__(function) *)tiling->blas)(CblasRowMajor, a_form, b_form, (int)g->m, (int)g->n, (int)g->k, alpha, \
                                           g->a.data, lda, g->b.data, ldb, beta, g->c, (int)g->c_row)
    switch (tiling->dtype) {
    case TS_F32: CALL(cblas_sgemm, 1, g->accumulate); break;
    case TS_F64: CALL(cblas_dgemm, 1, g->accumulate); break;
    case TS_C64: CALL(cblas_cgemm, (float[2]){1}, (float[2]){g->accumulate}); break;
    default: CALL(cblas_zgemm, (double[2]){1}, (double[2]){g->accumulate}); break;
    }
#undef CALL
}

// Goes through the depth in slices, so that an interrupt is noticed soon.
static void multiply_tile(const Tiling *tiling, Gemm tile) {
    int64_t bytes = ts_dtype_size(tiling->dtype);
    int64_t slice = ts_pieces(SLICE_WORK, (int64_t)work_of(tile.m, tile.n, DEPTH_UNIT)) * DEPTH_UNIT;
    for (int64_t left = tile.k; !ts_interrupt_requested(); left -= slice) {
        tile.k = ts_min(left, slice);
        if (tiling->blas)
            call_blas(tiling, &tile);
        else
            ts_kernels->gemm->multiply[tiling->dtype](&tile);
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
    const Tiling *tiling = context;
    int64_t tiles = tiles_per_product(tiling);
    int64_t tile = index % tiles;
    int64_t bytes = ts_dtype_size(tiling->dtype);
    int64_t column = tile % tiling->columns.count;
    int64_t row = tile / tiling->columns.count % tiling->rows.count;
    int64_t layer = tile / tiling->columns.count / tiling->rows.count;
    int64_t i = row * tiling->rows.step;
    int64_t j = column * tiling->columns.step;
    int64_t p = layer * tiling->depth.step;

    int64_t first = index / tiles * tiling->products_per_task;
    int64_t area = tiling->rows.length * tiling->columns.length;
    char *results = tiling->batch->first.c;
    if (layer > 0)
        results = tiling->partial_sums + (layer - 1) * tiling->products * area * bytes;
    for (int64_t at = first; at < ts_min(first + tiling->products_per_task, tiling->products); at++) {
        Gemm g = product_at(tiling->batch, at, bytes);
        multiply_tile(tiling, (Gemm){.m = piece_length(&tiling->rows, row),
                                     .n = piece_length(&tiling->columns, column),
                                     .k = piece_length(&tiling->depth, layer),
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
    int64_t start = index * SUM_TASK_LENGTH;
    int64_t bytes = ts_dtype_size(sums->dtype);
    Gemm g = sums->whole;
    g.n = ts_min(SUM_TASK_LENGTH, g.n - start);
    g.b = ts_matrix_from(g.b, 0, start, bytes);
    g.c = (char *)g.c + start * bytes;
    ts_kernels->gemm->multiply[sums->dtype](&g);
}

// The sum is the product of a row of ones and the parts.
bool ts_add_partial_sums(DType dtype, void *total, const void *parts, int64_t count, int64_t length) {
    if (count == 0)
        return true;
    max_align_t one;
    ts_store_i64(dtype, &one, 1);
    Gemm whole = {.m = 1,
                  .n = length,
                  .k = count,
                  .a = {&one, 0, 0},
                  .b = {parts, length, 1},
                  .c = total,
                  .c_row = length,
                  .accumulate = true};
    PartialSums sums = {dtype, whole};
    return ts_parallel(ts_pieces(length, SUM_TASK_LENGTH), sum_task, &sums);
}

static bool run_tiles(DType dtype, const GemmBatch *batch, int64_t products) {
    static const char *const blas_names[TS_DTYPE_COUNT] = {
        [TS_F32] = "cblas_sgemm", [TS_F64] = "cblas_dgemm", [TS_C64] = "cblas_cgemm", [TS_C128] = "cblas_zgemm"};
    const Gemm *g = &batch->first;
    Tiling tiling = {.batch = batch, .dtype = dtype, .products = products};
    choose_tiles(&tiling, g);
    int64_t tasks = ts_pieces(products, tiling.products_per_task) * tiles_per_product(&tiling);
    if (suits_blas(dtype, g)) {
        tiling.blas = ts_blas_function(blas_names[dtype], tasks);
        if (!tiling.blas)
            return false;
    }
    int64_t length = products * g->m * g->n;
    int64_t extra = tiling.depth.count - 1;
    if (extra > 0) {
        tiling.partial_sums = ts_alloc_array((size_t)extra, (size_t)length * ts_dtype_size(dtype));
        if (!tiling.partial_sums)
            return false;
    }
    bool ok;
    if (tiling.blas)
        ok = ts_blas_parallel(tasks, tile_task, &tiling);
    else
        ok = ts_parallel(tasks, tile_task, &tiling);
    if (ok)
        ok = ts_add_partial_sums(dtype, g->c, tiling.partial_sums, extra, length);
    ts_free(tiling.partial_sums);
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
    assert(g->m > 0 && g->n > 0 && g->k > 0 && g->c_row == g->n && !g->accumulate);
    assert(ts_kernels->gemm->multiply[dtype]);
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

#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"

#include <assert.h>
#include <cblas.h>
#include <limits.h>
#include <string.h>

#include "tensor/backend/cpu/blas.h"
#include "tensor/backend/cpu/kernels/clear.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/error.h"
#include "tensor/core/memory.h"
#include "tensor/core/pool.h"

// Work is counted in multiply-adds.
enum {
    TASK_WORK = 1 << 19, // the least that is worth handing to another thread
    BLAS_WORK = 1 << 18, // the least that is worth a call of BLAS
    SUM_TASK_LENGTH = 1 << 13,
};

// The most work between two looks at the interrupt flag. Only tiles of floats run near the processor's peak.
enum { FAST_SLICE_WORK = 1 << 28, SLOW_SLICE_WORK = 1 << 24 };

// Tiles start at the largest size, which is the most efficient. They shrink as far as the good size to make many tasks,
// and further only to make a few.
enum { MANY_TASKS = 32, FEW_TASKS = 4 };
enum { MAX_TILE_ROWS = 1032, GOOD_TILE_ROWS = 192, MIN_TILE_ROWS = 24, ROW_UNIT = 6 };
enum { MAX_TILE_COLUMNS = 256, GOOD_TILE_COLUMNS = 128, MIN_TILE_COLUMNS = 64 };
enum { MAX_STREAMED_COLUMNS = 4096, MAX_DOTTED_COLUMNS = 16384 };
enum { GOOD_TILE_DEPTH = 256, DEPTH_UNIT = 64 };

// With few rows, a task should read this many elements of b, in rows or columns that are a multiple of the unit.
enum { GOOD_STREAM_LENGTH = 1 << 16, STREAM_UNIT = 16 };

// A length in `count` pieces, which start at multiples of the unit and differ by at most one.
typedef struct {
    int64_t length, unit, count;
    int64_t step; // the most that a piece has
} AxisCut;

typedef struct {
    const GemmBatch *batch;
    DType dtype;
    BlasFunction blas; // NULL for our own kernels
    int64_t products, products_per_task;
    AxisCut rows, columns, depth;
    int64_t slice;      // of a tile's depth
    char *partial_sums; // the results of every cut of the depth but the first
} Tiling;

static double work_of(int64_t m, int64_t n, int64_t k) {
    return (double)ts_max(m, TS_GEMM_FEW_ROWS) * (double)ts_max(n, TS_GEMM_FEW_ROWS) * (double)k;
}

// There are fewer pieces than `count` if there are fewer units.
static AxisCut cut_axis(int64_t length, int64_t count, int64_t unit) {
    int64_t units = ts_pieces(length, unit);
    count = ts_min(count, units);
    return (AxisCut){length, unit, count, ts_min(length, ts_pieces(units, count) * unit)};
}

// Cuts a length into pieces of at most `longest`. An odd number of them would leave one of two threads idle.
static AxisCut first_cut(int64_t length, int64_t longest, int64_t unit) {
    int64_t count = ts_pieces(length, longest);
    if (count > 1)
        count += count % 2;
    return cut_axis(length, count, unit);
}

// The longer pieces are spread out, so that neighbouring tasks add up to even shares.
static int64_t piece_start(const AxisCut *cut, int64_t index) {
    int64_t units = ts_pieces(cut->length, cut->unit);
    int64_t start = units / cut->count * index + units % cut->count * index / cut->count;
    return ts_min(cut->length, start * cut->unit);
}

static int64_t piece_length(const AxisCut *cut, int64_t index) {
    return piece_start(cut, index + 1) - piece_start(cut, index);
}

static int64_t tiles_per_product(const Tiling *tiling) {
    return tiling->rows.count * tiling->columns.count * tiling->depth.count;
}

static double tile_work(const Tiling *tiling) {
    return work_of(tiling->rows.step, tiling->columns.step, tiling->depth.step);
}

// Halves the pieces of one of the cuts, until there are enough tasks or the pieces would be too short.
static void refine(Tiling *tiling, AxisCut *side, int64_t shortest, int64_t tasks) {
    while (tiling->products * tiles_per_product(tiling) < tasks && tile_work(tiling) >= 2 * TASK_WORK) {
        AxisCut finer = cut_axis(side->length, 2 * side->count, side->unit);
        if (finer.step < shortest || finer.count == side->count)
            return;
        *side = finer;
    }
}

// Memory delivers b fastest if each task reads one unbroken part of it, and a long one. `side` counts the rows or the
// columns that b is stored in, of `line` elements each.
static void cut_streams(Tiling *tiling, AxisCut *side, int64_t line) {
    *side = cut_axis(side->length, side->count, STREAM_UNIT);
    refine(tiling, side, GOOD_STREAM_LENGTH / line, MANY_TASKS);
    refine(tiling, side, 2 * STREAM_UNIT, FEW_TASKS);
}

static void cut_result(Tiling *tiling) {
    refine(tiling, &tiling->rows, GOOD_TILE_ROWS, MANY_TASKS);
    refine(tiling, &tiling->columns, GOOD_TILE_COLUMNS, MANY_TASKS);
}

static void choose_tiles(Tiling *tiling, const Gemm *g) {
    bool streamed = g->m <= TS_GEMM_FEW_ROWS; // b is then read only once, and need not stay in the cache
    int64_t max_columns = MAX_TILE_COLUMNS;
    if (streamed)
        max_columns = g->b.column == 1 ? MAX_STREAMED_COLUMNS : MAX_DOTTED_COLUMNS;
    tiling->rows = first_cut(g->m, MAX_TILE_ROWS, ROW_UNIT);
    tiling->columns = first_cut(g->n, max_columns, ts_kernels->gemm->column_unit);
    tiling->depth = cut_axis(g->k, 1, DEPTH_UNIT);

    if (!streamed)
        cut_result(tiling);
    else if (g->b.column == 1)
        cut_streams(tiling, &tiling->depth, tiling->columns.step);
    else
        cut_streams(tiling, &tiling->columns, g->k);
    // A cut of the depth costs a copy of the result, which is little beside operands that are much longer.
    int64_t least_depth = 8 * ts_max(ts_min(g->m, g->n), DEPTH_UNIT);
    if (streamed)
        least_depth = ts_max(least_depth, GOOD_STREAM_LENGTH / tiling->columns.step);
    refine(tiling, &tiling->depth, least_depth, MANY_TASKS);
    // It is also cheaper than small tiles, which read the operands again.
    refine(tiling, &tiling->depth, GOOD_TILE_DEPTH, FEW_TASKS);
    refine(tiling, &tiling->columns, MIN_TILE_COLUMNS, FEW_TASKS);
    refine(tiling, &tiling->rows, MIN_TILE_ROWS, FEW_TASKS);
    tiling->products_per_task = (int64_t)(TASK_WORK / tile_work(tiling)) + 1;

    bool is_fast = ts_is_float(tiling->dtype) && ts_min(g->m, g->n) > TS_GEMM_FEW_ROWS;
    int64_t slice_work = is_fast ? FAST_SLICE_WORK : SLOW_SLICE_WORK;
    int64_t unit_work = (int64_t)work_of(tiling->rows.step, tiling->columns.step, DEPTH_UNIT);
    tiling->slice = ts_pieces(slice_work, unit_work) * DEPTH_UNIT;
    // A column that is read in one piece is read fastest.
    if (streamed && g->b.row == 1 && ts_is_float(tiling->dtype))
        tiling->slice = ts_pieces(FAST_SLICE_WORK, unit_work) * DEPTH_UNIT;
}

typedef struct {
    CBLAS_TRANSPOSE form;
    int leading; // dimension, or 0 if BLAS cannot read the matrix where it lies
} BlasLayout;

static BlasLayout blas_layout(Matrix x, int64_t rows, int64_t columns) {
    if (x.column == 1 && x.row >= columns && x.row <= INT_MAX)
        return (BlasLayout){CblasNoTrans, (int)x.row};
    if (x.row == 1 && x.column >= rows && x.column <= INT_MAX)
        return (BlasLayout){CblasTrans, (int)x.column};
    return (BlasLayout){CblasNoTrans, 0};
}

static bool blas_is_faster(DType dtype, const Gemm *g) {
    if (ts_is_complex(dtype))
        return true;
    if (g->a_storage != STORED_AS_RESULT || g->b_storage != STORED_AS_RESULT)
        return false;
    return ts_is_float(dtype) && !ts_kernels->gemm->beats_blas && ts_min(g->m, g->n) > TS_GEMM_FEW_ROWS;
}

static bool suits_blas(DType dtype, const Gemm *g) {
    if (!blas_is_faster(dtype, g) || work_of(g->m, g->n, g->k) < BLAS_WORK || g->c_row > INT_MAX)
        return false;
    return blas_layout(g->a, g->m, g->k).leading != 0 && blas_layout(g->b, g->k, g->n).leading != 0;
}

static void call_blas(const Tiling *tiling, const Gemm *g) {
    const Gemm *whole = &tiling->batch->first;
    BlasLayout a = blas_layout(g->a, whole->m, whole->k);
    BlasLayout b = blas_layout(g->b, whole->k, whole->n);
    float sign = g->subtract ? -1 : 1;
#define CALL(function, alpha, beta)                                                                               \
    ((__typeof__(function) *)tiling->blas)(CblasRowMajor, a.form, b.form, (int)g->m, (int)g->n, (int)g->k, alpha, \
                                           g->a.data, a.leading, g->b.data, b.leading, beta, g->c, (int)g->c_row)
    switch (tiling->dtype) {
    case TS_F32: CALL(cblas_sgemm, sign, g->accumulate); break;
    case TS_F64: CALL(cblas_dgemm, sign, g->accumulate); break;
    case TS_C64: CALL(cblas_cgemm, (float[2]){sign}, (float[2]){g->accumulate}); break;
    default: CALL(cblas_zgemm, (double[2]){sign}, (double[2]){g->accumulate}); break;
    }
#undef CALL
}

static void multiply_slice(const Tiling *tiling, const Gemm *slice) {
    if (tiling->blas)
        call_blas(tiling, slice);
    else
        ts_kernels->gemm->multiply[tiling->dtype](slice);
}

// Goes through the depth in slices, so that an interrupt is noticed soon.
static void multiply_tile(const Tiling *tiling, const Gemm *tile) {
    if (tile->k <= tiling->slice) {
        multiply_slice(tiling, tile);
        return;
    }
    for (int64_t p = 0; p < tile->k && !ts_interrupt_requested(); p += tiling->slice) {
        Gemm slice = *tile;
        ts_move_factors(&slice, 0, 0, p, ts_dtype_size(tiling->dtype));
        slice.k = ts_min(tiling->slice, tile->k - p);
        slice.accumulate |= p > 0;
        multiply_slice(tiling, &slice);
    }
}

// Moves a product's factors on by some steps along an axis of the batch.
static void move_in_batch(Gemm *g, const GemmBatch *batch, int axis, int64_t steps, int64_t bytes) {
    g->a.data = (const char *)g->a.data + steps * batch->a_strides[axis] * ts_stored_bytes(g->a_storage, bytes);
    g->b.data = (const char *)g->b.data + steps * batch->b_strides[axis] * ts_stored_bytes(g->b_storage, bytes);
}

// The same tile of each product from `first` to `end`. It starts as that of product 0. Tiny products take less time
// than a division, so the position is counted up as on an odometer.
static void multiply_in_batch(const Tiling *tiling, Gemm *tile, int64_t first, int64_t end) {
    const GemmBatch *batch = tiling->batch;
    const int64_t bytes = ts_dtype_size(tiling->dtype);
    const int64_t result_bytes = tiling->rows.length * tiling->columns.length * bytes;
    int64_t index[TS_MAX_RANK];
    int64_t position = first;
    for (int axis = batch->shape.rank - 1; axis >= 0; axis--) {
        index[axis] = position % batch->shape.dim[axis];
        position /= batch->shape.dim[axis];
        move_in_batch(tile, batch, axis, index[axis], bytes);
    }
    tile->c = (char *)tile->c + first * result_bytes;
    multiply_tile(tiling, tile);
    for (int64_t at = first + 1; at < end; at++) {
        int axis = batch->shape.rank - 1;
        for (; index[axis] + 1 == batch->shape.dim[axis]; axis--) {
            assert(axis > 0);
            move_in_batch(tile, batch, axis, -index[axis], bytes);
            index[axis] = 0;
        }
        move_in_batch(tile, batch, axis, 1, bytes);
        index[axis]++;
        tile->c = (char *)tile->c + result_bytes;
        multiply_tile(tiling, tile);
    }
}

static void tile_task(void *context, int64_t index, int worker) {
    (void)worker;
    const Tiling *tiling = context;
    int64_t tiles = tiles_per_product(tiling);
    int64_t number = index % tiles;
    int64_t bytes = ts_dtype_size(tiling->dtype);
    int64_t column = number % tiling->columns.count;
    int64_t row = number / tiling->columns.count % tiling->rows.count;
    int64_t layer = number / tiling->columns.count / tiling->rows.count;
    int64_t i = piece_start(&tiling->rows, row);
    int64_t j = piece_start(&tiling->columns, column);

    Gemm tile = tiling->batch->first;
    ts_move_factors(&tile, i, j, piece_start(&tiling->depth, layer), bytes);
    tile.m = piece_length(&tiling->rows, row);
    tile.n = piece_length(&tiling->columns, column);
    tile.k = piece_length(&tiling->depth, layer);
    tile.diagonal += i - j;
    if (tile.lower && tile.m + tile.diagonal <= 0)
        return;
    if (layer > 0) {
        int64_t area = tiling->rows.length * tiling->columns.length;
        tile.c = tiling->partial_sums + (layer - 1) * tiling->products * area * bytes;
        tile.c_row = tiling->columns.length;
        tile.accumulate = tile.subtract = false;
    }
    tile.c = (char *)tile.c + (i * tile.c_row + j) * bytes;
    int64_t first = index / tiles * tiling->products_per_task;
    multiply_in_batch(tiling, &tile, first, ts_min(first + tiling->products_per_task, tiling->products));
}

typedef struct {
    DType dtype;
    Gemm first_row;
    int64_t tasks_per_row;
} PartialSums;

static void sum_task(void *context, int64_t index, int worker) {
    (void)worker;
    const PartialSums *sums = context;
    int64_t row = index / sums->tasks_per_row;
    int64_t start = index % sums->tasks_per_row * SUM_TASK_LENGTH;
    int64_t bytes = ts_dtype_size(sums->dtype);
    Gemm g = sums->first_row;
    g.b = ts_matrix_from(g.b, 0, row * g.n + start, bytes);
    g.c = (char *)g.c + (row * g.c_row + start) * bytes;
    g.n = ts_min(SUM_TASK_LENGTH, g.n - start);
    ts_kernels->gemm->multiply[sums->dtype](&g);
}

// Adds `count` contiguous matrices to the result of `total`, or subtracts them if that does. The sum is the product of
// a row of ones and the parts.
static bool add_matrices(DType dtype, const Gemm *total, const void *parts, int64_t count) {
    if (count == 0)
        return true;
    max_align_t one;
    ts_store_i64(dtype, &one, 1);
    Gemm first_row = {.m = 1,
                      .n = total->n,
                      .k = count,
                      .a = {&one, 0, 0},
                      .b = {parts, total->m * total->n, 1},
                      .c = total->c,
                      .c_row = total->c_row,
                      .accumulate = true,
                      .subtract = total->subtract};
    PartialSums sums = {dtype, first_row, ts_pieces(total->n, SUM_TASK_LENGTH)};
    return ts_parallel(total->m * sums.tasks_per_row, sum_task, &sums);
}

bool ts_add_partial_sums(DType dtype, void *total, const void *parts, int64_t count, int64_t length) {
    return add_matrices(dtype, &(Gemm){.m = 1, .n = length, .c = total, .c_row = length}, parts, count);
}

static bool add_layers(const Tiling *tiling) {
    Gemm total = tiling->batch->first;
    if (total.c_row == total.n) { // The results are then one long row.
        total.n *= total.m * tiling->products;
        total.m = 1;
    }
    return add_matrices(tiling->dtype, &total, tiling->partial_sums, tiling->depth.count - 1);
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
        if (g->lower) // The parts that no tile writes are added too.
            ts_clear_until_interrupt(tiling.partial_sums, extra * length * ts_dtype_size(dtype));
    }
    bool ok;
    if (tiling.blas)
        ok = ts_blas_parallel(tasks, tile_task, &tiling);
    else
        ok = ts_parallel(tasks, tile_task, &tiling);
    if (ok)
        ok = add_layers(&tiling);
    ts_free(tiling.partial_sums);
    return ok;
}

// Where products share b and the rows of their a go on in step, they are one taller product.
static void merge_rows(GemmBatch *batch) {
    Gemm *g = &batch->first;
    for (; batch->shape.rank > 0 && !g->lower; batch->shape.rank--) {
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
    assert(g->m > 0 && g->n > 0 && g->k > 0);
    assert(batch->shape.rank == 0 || g->c_row == g->n);
    assert(ts_kernels->gemm->multiply[dtype]);
    merge_rows(batch);
    if (g->n == 1 && g->m > 1 && g->c_row == 1) {
        turn_column_into_row(batch);
        merge_rows(batch);
    }
    int64_t products = ts_shape_product(&batch->shape, 0, batch->shape.rank);
    if (products > 1 || work_of(g->m, g->n, g->k) >= BLAS_WORK)
        return run_tiles(dtype, batch, products);
    ts_kernels->gemm->multiply[dtype](g);
    return true;
}

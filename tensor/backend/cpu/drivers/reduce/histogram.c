// Counting ids, counting numbers in bins, and checking the edges of the bins.
#include <inttypes.h>
#include <math.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/chunks.h"
#include "tensor/backend/cpu/drivers/reduce/tally.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/search.h"
#include "tensor/backend/cpu/kernels/sort.h"

// Some elements of x as another dtype. They are put into `room` if they have to be converted.
static const void *elements_as(DType dtype, void *room, const Tensor *x, int64_t first, int64_t count) {
    const char *elements = x->data + first * ts_dtype_size(x->dtype);
    if (x->dtype == dtype)
        return elements;
    ts_kernels->cast->cast[x->dtype][dtype](room, elements, NULL, NULL, count);
    return room;
}

// ---- Ids

static const int64_t *read_ids(const void *ids, int64_t *room, int64_t first, int64_t count) {
    return elements_as(TS_I64, room, ids, first, count);
}

static bool fail_stray_id(const Tensor *ids, int64_t length) {
    FOR_EACH_POLLED (i, ids->size) {
        int64_t id = ts_load_i64(ids->dtype, ids->data + i * ts_dtype_size(ids->dtype));
        if (id < 0)
            return ts_fail("index %" PRId64 " is out of range: it must be at least 0", id);
        if (id >= length)
            return ts_fail("index %" PRId64 " is out of range: it must be at least 0 and below %" PRId64, id, length);
    }
    return ts_keep_going();
}

bool ts_cpu_count_ids(const Call *call, Tensor *out) {
    const Tensor *ids = call->in[0];
    assert(ids->contiguous && ts_is_exact(ids->dtype) && ids->dtype != TS_U64);
    Tally tally = {.size = ids->size, .bins = out->size, .find_bins = read_ids, .context = ids};
    if (!ts_tally(ts_i64_elements(out), &tally))
        return false;
    return !tally.has_strays || fail_stray_id(ids, out->size);
}

// ---- Edges

// A number as the nearest double, and what a 64-bit integer exceeds that by. Rounding keeps numbers in order, so the
// second part only breaks ties.
typedef struct {
    double nearest;
    int64_t excess;
} ExactNumber;

static ExactNumber exact_element(const Tensor *x, int64_t i) {
    const char *element = x->data + i * ts_dtype_size(x->dtype);
    ExactNumber number = {ts_load_f64(x->dtype, element), 0};
    if (!ts_is_wide_integer(x->dtype) || fabs(number.nearest) < 0x1p53)
        return number;
    // The double may be just out of the integers' range. Half of it is not, and the difference wraps to the right one.
    uint64_t half = number.nearest < 0 ? (uint64_t)(int64_t)(number.nearest / 2) : (uint64_t)(number.nearest / 2);
    number.excess = (int64_t)(*(const uint64_t *)(const void *)element - 2 * half);
    return number;
}

static bool is_at_most(ExactNumber a, ExactNumber b) {
    return a.nearest < b.nearest || (a.nearest == b.nearest && a.excess <= b.excess);
}

bool ts_cpu_check_edges(const Call *call) {
    const Tensor *edges = call->in[1];
    FOR_EACH_POLLED (i, edges->size - 1) {
        ExactNumber low = exact_element(edges, i);
        ExactNumber high = exact_element(edges, i + 1);
        if (!is_at_most(low, high))
            return ts_fail("the edges must rise, but %g comes after %g", high.nearest, low.nearest);
    }
    return ts_keep_going();
}

// ---- Numbers in bins
//
// The place of a number is how many edges it has reached, where the last edge has to be passed. That is one more than
// its bin. The first and the last place are for the numbers outside, and a NaN gets one of them.

typedef struct {
    const Tensor *x, *edges;
    EvenGrid grid;
    const int64_t *keys; // for each edge, the greatest key of a double that has not reached it
} Binner;

static const int64_t *place_on_grid(const void *context, int64_t *places, int64_t first, int64_t count) {
    const Binner *binner = context;
    double room[TS_TALLY_BLOCK];
    ts_kernels->search->place_on_grid(places, elements_as(TS_F64, room, binner->x, first, count), count, &binner->grid);
    return places;
}

static const int64_t *place_by_keys(const void *context, int64_t *places, int64_t first, int64_t count) {
    const Binner *binner = context;
    double room[TS_TALLY_BLOCK];
    ts_kernels->sort->wide.encode(places, TS_F64, elements_as(TS_F64, room, binner->x, first, count), count, false);
    ts_kernels->search->bisect(places, places, count, binner->keys, binner->edges->size);
    return places;
}

static int64_t exact_place(const Tensor *edges, ExactNumber number) {
    int64_t high = edges->size - 1;
    if (!is_at_most(number, exact_element(edges, high)))
        return edges->size;
    int64_t low = 0;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (is_at_most(exact_element(edges, middle), number))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const int64_t *place_exactly(const void *context, int64_t *places, int64_t first, int64_t count) {
    const Binner *binner = context;
    for (int64_t i = 0; i < count; i++)
        places[i] = exact_place(binner->edges, exact_element(binner->x, first + i));
    return places;
}

// Rounding an integer can change its bin only at an edge so large that the doubles there are further apart than 1.
static bool needs_exact_comparison(const Binner *binner) {
    if (!ts_is_wide_integer(binner->x->dtype) && !ts_is_wide_integer(binner->edges->dtype))
        return false;
    FOR_EACH_POLLED (i, binner->grid.count)
        if (isfinite(binner->grid.points[i]) && fabs(binner->grid.points[i]) >= 0x1p53)
            return true;
    return false;
}

static bool is_even(const EvenGrid *grid) {
    FOR_EACH_POLLED (i, grid->count)
        if (!(fabs(ts_grid_coordinate(grid, grid->points[i]) - (double)i) < 0.25))
            return false;
    return true;
}

// Chooses how to place the numbers. `room` has a word for each edge.
static void prepare_binner(Binner *binner, Tally *tally, void *room) {
    int64_t bins = binner->edges->size - 1;
    double *points = room;
    FOR_EACH_POLLED (i, bins + 1)
        points[i] = exact_element(binner->edges, i).nearest;
    if (ts_interrupt_requested())
        return;
    binner->grid = (EvenGrid){points, bins + 1, points[0], (double)bins / (points[bins] - points[0])};
    if (needs_exact_comparison(binner)) {
        tally->find_bins = place_exactly;
        return;
    }
    double last = points[bins];
    points[bins] = nextafter(last, INFINITY);
    if (is_even(&binner->grid)) {
        tally->find_bins = place_on_grid;
        return;
    }
    points[bins] = last;
    int64_t *keys = room;
    FOR_EACH_POLLED (i, bins + 1) {
        ts_kernels->sort->wide.encode(keys + i, TS_F64, points + i, 1, false);
        keys[i] -= i < bins;
    }
    binner->keys = keys;
    tally->find_bins = place_by_keys;
}

bool ts_cpu_histogram(const Call *call, Tensor *out) {
    Binner binner = {.x = call->in[0], .edges = call->in[1]};
    assert(binner.x->contiguous && binner.edges->size == out->size + 1);
    Tally tally = {.size = binner.x->size, .bins = out->size + 2, .context = &binner};
    int64_t *counts = ts_alloc_array((size_t)(tally.bins + binner.edges->size), sizeof *counts);
    if (!counts)
        return false;
    prepare_binner(&binner, &tally, counts + tally.bins);
    bool ok = ts_keep_going() && ts_tally(counts, &tally);
    assert(!tally.has_strays);
    int64_t *inside = ts_i64_elements(out);
    if (ok)
        FOR_EACH_POLLED (i, out->size)
            inside[i] = counts[i + 1];
    ts_free(counts);
    return ok && ts_keep_going();
}

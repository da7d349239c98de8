#include "tensor/backend/cpu/drivers/index/scatter_integers.h"

#include "tensor/core/error.h"
#include "tensor/core/memory.h"
#include "tensor/core/pool.h"

enum { ELEMENTS_BETWEEN_CHECKS = 1 << 20 };

typedef struct {
    const IndexWalk *walk;
    int64_t size;
    int64_t *carries; // for each element, how often it wrapped upwards, less how often downwards; NULL until one wraps
    bool out_of_memory;
} IntegerScatter;

__attribute__((cold, noinline)) static void note_carry(IntegerScatter *scatter, int64_t at, int64_t term) {
    if (!scatter->carries && !scatter->out_of_memory)
        scatter->carries = ts_alloc_zeroed((size_t)scatter->size, sizeof *scatter->carries);
    scatter->out_of_memory = !scatter->carries;
    if (scatter->carries)
        scatter->carries[at] += term > 0 ? 1 : -1;
}

static void add_block(void *context, const int64_t *whole, const int64_t *part, int64_t count) {
    IntegerScatter *scatter = context;
    const IndexWalk *walk = scatter->walk;
    int64_t *totals = (int64_t *)walk->whole;
    const int64_t *terms = (const int64_t *)walk->part;
    int64_t length = walk->run_length;
    int64_t whole_step = walk->whole_step;
    int64_t part_step = walk->part_step;
    for (int64_t i = 0; i < count; i++) {
        for (int64_t j = 0; j < length; j++) {
            int64_t at = whole[i] + j * whole_step;
            int64_t term = terms[part[i] + j * part_step];
            int64_t total;
            if (__builtin_add_overflow(totals[at], term, &total))
                note_carry(scatter, at, term);
            totals[at] = total;
        }
    }
}

// Wrapping loses nothing, so subtracting the terms again restores the whole.
static void undo_block(void *context, const int64_t *whole, const int64_t *part, int64_t count) {
    const IndexWalk *walk = ((const IntegerScatter *)context)->walk;
    uint64_t *totals = (uint64_t *)walk->whole;
    const uint64_t *terms = (const uint64_t *)walk->part;
    for (int64_t i = 0; i < count; i++)
        for (int64_t j = 0; j < walk->run_length; j++)
            totals[whole[i] + j * walk->whole_step] -= terms[part[i] + j * walk->part_step];
}

static bool check_carries(const IntegerScatter *scatter) {
    for (int64_t i = 0; scatter->carries && i < scatter->size; i++)
        if (scatter->carries[i] != 0)
            return ts_fail("integer overflow: a sum does not fit i64; use floats");
    return !scatter->out_of_memory;
}

bool ts_scatter_weak_integers(const IndexWalk *walk, int64_t size, bool in_place) {
    assert(walk->dtype == TS_I64);
    IntegerScatter scatter = {.walk = walk, .size = size};
    int64_t share = in_place ? walk->runs : ts_pieces(ELEMENTS_BETWEEN_CHECKS, walk->run_length);
    bool ok = true;
    for (int64_t first = 0; ok && first < walk->runs; first += share) {
        ts_walk_offsets(walk, first, ts_min(walk->runs, first + share), add_block, &scatter);
        ok = in_place || ts_keep_going();
    }
    ok = ok && check_carries(&scatter);
    if (!ok && in_place)
        ts_walk_offsets(walk, 0, walk->runs, undo_block, &scatter);
    ts_free(scatter.carries);
    return ok;
}

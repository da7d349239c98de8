#include "tensor/backend/cpu/drivers/index/scatter.h"

#include "tensor/backend/cpu/kernels/bag.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/error.h"
#include "tensor/core/memory.h"
#include "tensor/core/pool.h"
#include "tensor/core/shape.h"
#include "tensor/core/string.h"

enum {
    NO_RUN = -1,
    // Listing a run costs about as much as keeping this many elements of the whole as totals.
    ELEMENTS_PER_LISTED_RUN = 16,
    PREFETCH_RUNS = 4,
    TERMS_PER_POLL = 32 << 10,
    // A share has at least this many terms for each of its totals, which it has to clear and to hand in.
    TERMS_PER_TOTAL = 4,
    MAX_SHARES = 8,
};

static Run run_at(Run run, int64_t offset) {
    run.first += offset * ts_dtype_size(run.dtype);
    return run;
}

static Run all_of_whole(const ScatterShape *shape) {
    return (Run){shape->whole.dtype, shape->whole.first, shape->size, 1};
}

bool ts_scatter_open(Scatter *scatter, const ScatterShape *shape) {
    assert(shape->whole.length == shape->part.length);
    *scatter = (Scatter){.shape = *shape};
    if (shape->runs >= shape->size / ELEMENTS_PER_LISTED_RUN) {
        if (!ts_totals_open(&scatter->totals, shape->whole.dtype, shape->size))
            return false;
        ts_totals_load(&scatter->totals, 0, all_of_whole(shape));
        return true;
    }
    size_t slots = 2;
    while (slots < 2 * (size_t)shape->runs)
        slots *= 2;
    scatter->mask = slots - 1;
    scatter->latest = ts_alloc_zeroed(slots, sizeof *scatter->latest);
    if (!scatter->latest)
        return false;
    scatter->runs = ts_alloc_array((size_t)shape->runs, sizeof *scatter->runs);
    return scatter->runs && ts_totals_open(&scatter->totals, shape->whole.dtype, shape->whole.length);
}

void ts_scatter_close(Scatter *scatter) {
    ts_totals_close(&scatter->totals);
    ts_free(scatter->runs);
    ts_free(scatter->latest);
}

// Puts a run at the end of the chain of those that have its destination.
static void list_run(Scatter *scatter, int64_t whole, int64_t part) {
    assert(scatter->count < scatter->shape.runs);
    uint64_t slot = ts_hash_mix(0, (uint64_t)whole) & scatter->mask;
    while (scatter->latest[slot] && scatter->runs[scatter->latest[slot] - 1].whole != whole)
        slot = (slot + 1) & scatter->mask;
    int64_t previous = scatter->latest[slot] - 1;
    if (previous != NO_RUN)
        scatter->runs[previous].next = scatter->count;
    scatter->runs[scatter->count++] = (ScatterRun){whole, part, NO_RUN, .is_first = previous == NO_RUN};
    scatter->latest[slot] = scatter->count;
}

// It is inlined for each common dtype. The copy of the totals stays in registers.
static inline __attribute__((always_inline)) void add_reals(const Scatter *scatter, DType dtype, const int64_t *whole,
                                                            const int64_t *part, int64_t count) {
    Totals totals = scatter->totals;
    Run terms = scatter->shape.part;
    int64_t step = scatter->shape.whole.step;
    for (int64_t j = 0; j < terms.length; j++) {
        for (int64_t i = 0; i < count; i++) {
            int64_t from = part[i] + j * terms.step;
            double term = dtype == TS_F32 ? ((const float *)terms.first)[from] : ((const double *)terms.first)[from];
            ts_totals_add_real(&totals, whole[i] + j * step, term);
        }
    }
}

static void add_to_totals(const Scatter *scatter, int64_t whole, Run terms) {
    int64_t step = scatter->shape.whole.step;
    if (step == 1) {
        ts_totals_add(&scatter->totals, whole, terms);
        return;
    }
    Run one = {terms.dtype, terms.first, .length = 1, .step = 1};
    for (int64_t j = 0; j < terms.length; j++)
        ts_totals_add(&scatter->totals, whole + j * step, run_at(one, j * terms.step));
}

// For contiguous runs of f32 or f64, which have the dtype of the whole.
static void add_rows(const Scatter *scatter, const int64_t *whole, const int64_t *part, int64_t count) {
    Run terms = scatter->shape.part;
    const BagLoops *loops = &ts_kernels->bag->of[terms.dtype == TS_F64];
    int64_t bytes = ts_dtype_size(terms.dtype);
    for (int64_t i = 0; i < count; i++) {
        if (i + PREFETCH_RUNS < count)
            __builtin_prefetch(scatter->totals.sums + whole[i + PREFETCH_RUNS]);
        loops->add_to_totals(&scatter->totals, whole[i], terms.first + part[i] * bytes, terms.length);
    }
}

void ts_scatter_add_runs(void *context, const int64_t *whole, const int64_t *part, int64_t count) {
    enum { MIN_VECTOR_RUN = 8 };
    Scatter *scatter = context;
    Run terms = scatter->shape.part;
    bool by_element = terms.length < MIN_VECTOR_RUN || terms.step != 1 || scatter->shape.whole.step != 1;
    if (scatter->runs) {
        for (int64_t i = 0; i < count; i++)
            list_run(scatter, whole[i], part[i]);
    } else if (by_element && terms.dtype == TS_F32) {
        add_reals(scatter, TS_F32, whole, part, count);
    } else if (by_element && terms.dtype == TS_F64) {
        add_reals(scatter, TS_F64, whole, part, count);
    } else if (!by_element && terms.dtype == scatter->shape.whole.dtype &&
               (terms.dtype == TS_F32 || terms.dtype == TS_F64)) {
        add_rows(scatter, whole, part, count);
    } else {
        for (int64_t i = 0; i < count; i++)
            add_to_totals(scatter, whole[i], run_at(terms, part[i]));
    }
}

// With `is_simple`, a position is the offset itself, and the terms are contiguous.
static inline __attribute__((always_inline)) void add_lookups(const Scatter *scatter, const IndexWalk *walk,
                                                              int64_t first, int64_t end, DType key_dtype, DType dtype,
                                                              bool is_simple) {
    Totals totals = scatter->totals;
    totals.sums += walk->start;
    totals.errors = dtype == TS_F32 ? NULL : totals.errors + walk->start;
    WalkKey key = walk->key[0];
    int64_t step = is_simple ? 1 : walk->axis[0].stride[WALK_PART];
    const void *terms = walk->part;
    for (int64_t start = first; start < end; start += LOOKUP_GROUP) {
        ts_fetch_group(key.positions, start, key_dtype == TS_I32 ? 4 : 8);
        ts_fetch_group(terms, start * step, dtype == TS_F32 ? 4 : 8);
#pragma GCC unroll 4
        for (int64_t i = start; i < ts_min(start + LOOKUP_GROUP, end); i++) {
            double term = dtype == TS_F32 ? ((const float *)terms)[i * step] : ((const double *)terms)[i * step];
            int64_t offset = is_simple ? ts_position_at(key.positions, key_dtype, i) : ts_key_offset(key, key_dtype, i);
            ts_totals_add_real(&totals, offset, term);
        }
    }
}

static inline __attribute__((always_inline)) void add_by_key(const Scatter *scatter, const IndexWalk *walk,
                                                             int64_t first, int64_t end, DType key_dtype, DType dtype) {
    if (walk->key[0].from_start && walk->key[0].stride == 1 && walk->axis[0].stride[WALK_PART] == 1)
        add_lookups(scatter, walk, first, end, key_dtype, dtype, true);
    else
        add_lookups(scatter, walk, first, end, key_dtype, dtype, false);
}

static void add_stretch(Scatter *scatter, const IndexWalk *walk, int64_t first, int64_t end) {
    DType dtype = scatter->shape.part.dtype;
    bool is_plain = (dtype == TS_F32 || dtype == TS_F64) && dtype == scatter->shape.whole.dtype;
    if (scatter->runs || !is_plain || !ts_walk_is_lookup(walk))
        ts_walk_offsets(walk, first, end, ts_scatter_add_runs, scatter);
    else if (dtype == TS_F32 && walk->key[0].dtype == TS_I32)
        add_by_key(scatter, walk, first, end, TS_I32, TS_F32);
    else if (dtype == TS_F32)
        add_by_key(scatter, walk, first, end, TS_I64, TS_F32);
    else
        add_by_key(scatter, walk, first, end, walk->key[0].dtype, TS_F64);
}

// The first share is the scatter itself, and the others are copies with totals of their own.
typedef struct {
    const IndexWalk *walk;
    int count;
    Scatter *first, others[MAX_SHARES - 1];
} Shares;

static void add_share(void *context, int64_t share, int worker) {
    (void)worker;
    Shares *shares = context;
    const IndexWalk *walk = shares->walk;
    Scatter *scatter = share == 0 ? shares->first : &shares->others[share - 1];
    if (share > 0)
        ts_totals_clear(&scatter->totals, scatter->shape.size);
    int64_t runs = ts_pieces(walk->runs, shares->count);
    int64_t end = ts_min(walk->runs, (share + 1) * runs);
    int64_t stretch = ts_pieces(TERMS_PER_POLL, walk->run_length);
    for (int64_t first = share * runs; first < end && !ts_interrupt_requested(); first += stretch)
        add_stretch(scatter, walk, first, ts_min(end, first + stretch));
}

static int count_shares(const Scatter *scatter, const IndexWalk *walk) {
    double terms = (double)walk->runs * (double)walk->run_length;
    double least = (double)ts_max(TERMS_PER_POLL, scatter->shape.size * TERMS_PER_TOTAL);
    int count = 1;
    while (!scatter->runs && count < MAX_SHARES && terms >= 2 * count * least)
        count *= 2;
    return count;
}

bool ts_scatter_add_walk(Scatter *scatter, const IndexWalk *walk) {
    Shares shares;
    shares.walk = walk;
    shares.count = count_shares(scatter, walk);
    shares.first = scatter;
    bool ok = true;
    int opened = 0;
    for (; ok && opened < shares.count - 1; opened++) {
        shares.others[opened] = *scatter;
        ok = ts_totals_open(&shares.others[opened].totals, scatter->shape.whole.dtype, scatter->shape.size);
    }
    ok = ok && ts_parallel(shares.count, add_share, &shares);
    for (int i = 0; i < opened; i++) {
        if (ok)
            ts_totals_merge(&scatter->totals, &shares.others[i].totals, scatter->shape.size);
        ts_totals_close(&shares.others[i].totals);
    }
    return ok;
}

// The loop that adds a chain of one run straight into the whole, or NULL.
static Loop plain_loop(const Scatter *scatter, int64_t first) {
    const ScatterShape *shape = &scatter->shape;
    if (shape->whole.dtype != shape->part.dtype || shape->whole.step != 1 || shape->part.step != 1)
        return NULL;
    if (scatter->runs[first].next != NO_RUN)
        return NULL;
    return ts_kernels->elementwise->loop[shape->whole.dtype][IR_ADD]; // which 16-bit floats lack
}

static void sum_chain(const Scatter *scatter, int64_t first) {
    Run whole = run_at(scatter->shape.whole, scatter->runs[first].whole);
    Loop add = plain_loop(scatter, first);
    if (add) {
        Run terms = run_at(scatter->shape.part, scatter->runs[first].part);
        add(whole.first, whole.first, terms.first, NULL, whole.length);
        return;
    }
    ts_totals_load(&scatter->totals, 0, whole);
    for (int64_t k = first; k != NO_RUN; k = scatter->runs[k].next) {
        int64_t next = scatter->runs[k].next;
        if (next != NO_RUN)
            __builtin_prefetch(run_at(scatter->shape.part, scatter->runs[next].part).first);
        ts_totals_add(&scatter->totals, 0, run_at(scatter->shape.part, scatter->runs[k].part));
    }
    ts_totals_store(&scatter->totals, 0, whole, 1);
}

void ts_scatter_finish(Scatter *scatter) {
    if (!scatter->runs) {
        ts_totals_store(&scatter->totals, 0, all_of_whole(&scatter->shape), 1);
        return;
    }
    for (int64_t k = 0; k < scatter->count; k++) {
        if (k + PREFETCH_RUNS < scatter->count)
            __builtin_prefetch(run_at(scatter->shape.whole, scatter->runs[k + PREFETCH_RUNS].whole).first);
        if (scatter->runs[k].is_first)
            sum_chain(scatter, k);
    }
}

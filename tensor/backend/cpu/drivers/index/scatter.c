#include "tensor/backend/cpu/drivers/index/scatter.h"

#include "tensor/backend/cpu/kernels/bag.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/error.h"
#include "tensor/core/half.h"
#include "tensor/core/memory.h"
#include "tensor/core/pool.h"
#include "tensor/core/shape.h"
#include "tensor/core/text/string.h"

enum {
    NO_RUN = -1,
    // Listing a run costs about as much as keeping this many elements of the whole as totals.
    ELEMENTS_PER_LISTED_RUN = 16,
    PREFETCH_RUNS = 8,
    PREFETCH_BYTES = 256,
    TERMS_PER_POLL = 32 << 10,
    // A share has at least this many terms for each of its totals, which it has to clear and to hand in.
    TERMS_PER_TOTAL = 4,
    MAX_SHARES = 8,
    MIN_REGION_RUN = 8,
    MAX_COPIED_TOTALS = 1 << 16, // more do not stay in the cache
    SLAB_TASK_ELEMENTS = 4096,
    MAX_SLAB_TERMS = 1 << 18,
};

static Run run_at(Run run, int64_t offset) {
    run.first += offset * ts_dtype_size(run.dtype);
    return run;
}

static Run all_of_whole(const ScatterShape *shape) {
    return (Run){shape->whole.dtype, shape->whole.first, shape->size, 1};
}

static bool write_whole(const ScatterShape *shape, int64_t tasks, Task task, void *context) {
    if (!shape->in_place)
        return ts_parallel(tasks, task, context);
    ts_parallel_whole(tasks, task, context);
    return true;
}

// ---- Moving the whole to its totals and back

static Run piece_of_whole(const Scatter *scatter, int64_t piece) {
    Run run = run_at(all_of_whole(&scatter->shape), piece * TERMS_PER_POLL);
    run.length = ts_min(TERMS_PER_POLL, run.length - piece * TERMS_PER_POLL);
    return run;
}

static void load_piece(void *context, int64_t piece, int worker) {
    (void)worker;
    const Scatter *scatter = context;
    ts_totals_load(&scatter->totals, piece * TERMS_PER_POLL, piece_of_whole(scatter, piece));
}

static void store_piece(void *context, int64_t piece, int worker) {
    (void)worker;
    const Scatter *scatter = context;
    ts_totals_store(&scatter->totals, piece * TERMS_PER_POLL, piece_of_whole(scatter, piece), 1);
}

// ---- Taking the runs

// Whether there are enough runs for a total for each element of the whole.
static bool is_dense(const ScatterShape *shape) {
    return shape->runs >= shape->size / ELEMENTS_PER_LISTED_RUN;
}

bool ts_scatter_open(Scatter *scatter, const ScatterShape *shape) {
    assert(shape->whole.length == shape->part.length);
    *scatter = (Scatter){.shape = *shape};
    if (is_dense(shape)) {
        if (!ts_totals_open(&scatter->totals, shape->whole.dtype, shape->size))
            return false;
        return ts_parallel(ts_pieces(shape->size, TERMS_PER_POLL), load_piece, scatter);
    }
    size_t slots = 2;
    while (slots < 2 * (size_t)shape->runs)
        slots *= 2;
    scatter->mask = slots - 1;
    scatter->latest = ts_alloc_zeroed(slots, sizeof *scatter->latest);
    if (!scatter->latest)
        return false;
    scatter->runs = ts_alloc_array((size_t)shape->runs, sizeof *scatter->runs);
    return scatter->runs && ts_totals_open(&scatter->totals, shape->whole.dtype, shape->whole.length * ts_threads());
}

void ts_scatter_close(Scatter *scatter) {
    ts_totals_close(&scatter->totals);
    ts_free(scatter->runs);
    ts_free(scatter->latest);
}

static uint64_t first_slot(const Scatter *scatter, int64_t whole) {
    return ts_hash_mix(0, (uint64_t)whole) & scatter->mask;
}

// Puts a run at the end of the chain of those that have its destination.
static void list_run(Scatter *scatter, int64_t whole, int64_t part) {
    assert(scatter->count < scatter->shape.runs);
    uint64_t slot = first_slot(scatter, whole);
    while (scatter->latest[slot] && scatter->runs[scatter->latest[slot] - 1].whole != whole)
        slot = (slot + 1) & scatter->mask;
    int64_t previous = scatter->latest[slot] - 1;
    if (previous != NO_RUN)
        scatter->runs[previous].next = scatter->count;
    scatter->runs[scatter->count++] = (ScatterRun){whole, part, NO_RUN, .is_first = previous == NO_RUN};
    scatter->latest[slot] = scatter->count;
}

static inline __attribute__((always_inline)) double real_at(const void *reals, DType dtype, int64_t index) {
    switch (dtype) {
    case TS_F16: return ts_f16_to_f32(((const uint16_t *)reals)[index]);
    case TS_BF16: return ts_bf16_to_f32(((const uint16_t *)reals)[index]);
    case TS_F32: return ((const float *)reals)[index];
    default: return ((const double *)reals)[index];
    }
}

// It is inlined for each common dtype. The copy of the totals stays in registers.
static inline __attribute__((always_inline)) void add_reals(const Scatter *scatter, DType dtype, const int64_t *whole,
                                                            const int64_t *part, int64_t count) {
    Totals totals = scatter->totals;
    Run terms = scatter->shape.part;
    int64_t step = scatter->shape.whole.step;
    for (int64_t i = 0; i < count; i += LOOKUP_GROUP)
        ts_fetch_group(terms.first, part[i], ts_dtype_size(dtype));
    for (int64_t j = 0; j < terms.length; j++) {
        for (int64_t i = 0; i < count; i++) {
            double term = real_at(terms.first, dtype, part[i] + j * terms.step);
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

void ts_scatter_add_runs(void *context, const int64_t *whole, const int64_t *part, int64_t count) {
    Scatter *scatter = context;
    Run terms = scatter->shape.part;
    bool is_real = terms.dtype == TS_F32 || terms.dtype == TS_F64;
    bool are_rows = terms.length > 1 && terms.step == 1 && scatter->shape.whole.step == 1;
    if (scatter->runs) {
        for (int64_t i = 0; i < count; i++)
            __builtin_prefetch(scatter->latest + first_slot(scatter, whole[i]));
        for (int64_t i = 0; i < count; i++)
            list_run(scatter, whole[i], part[i]);
    } else if (is_real && are_rows) {
        const BagLoops *loops = &ts_kernels->bag->of[terms.dtype == TS_F64];
        assert((terms.dtype == TS_F64) == (scatter->totals.errors != NULL));
        loops->add_rows(&scatter->totals, whole, terms.first, part, count, terms.length);
    } else if (terms.dtype == TS_F32) {
        add_reals(scatter, TS_F32, whole, part, count);
    } else if (terms.dtype == TS_F64) {
        add_reals(scatter, TS_F64, whole, part, count);
    } else if (terms.dtype == TS_BF16 && !are_rows) {
        add_reals(scatter, TS_BF16, whole, part, count);
    } else if (terms.dtype == TS_F16 && !are_rows) {
        add_reals(scatter, TS_F16, whole, part, count);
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
            double term = real_at(terms, dtype, i * step);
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

// Whether the loops above serve the walk's last axis.
static bool adds_lookups(const ScatterShape *shape, const IndexWalk *walk) {
    DType dtype = shape->part.dtype;
    return (dtype == TS_F32 || dtype == TS_F64) && dtype == shape->whole.dtype && ts_walk_ends_in_lookup(walk);
}

static void add_lookup_stretch(const Scatter *scatter, const IndexWalk *walk, int64_t first, int64_t end) {
    assert(walk->rank == 1 && adds_lookups(&scatter->shape, walk));
    if (scatter->shape.part.dtype == TS_F64)
        add_by_key(scatter, walk, first, end, walk->key[0].dtype, TS_F64);
    else if (walk->key[0].dtype == TS_I32)
        add_by_key(scatter, walk, first, end, TS_I32, TS_F32);
    else
        add_by_key(scatter, walk, first, end, TS_I64, TS_F32);
}

static void add_stretch(Scatter *scatter, const IndexWalk *walk, int64_t first, int64_t end) {
    if (!scatter->runs && walk->rank == 1 && adds_lookups(&scatter->shape, walk))
        add_lookup_stretch(scatter, walk, first, end);
    else
        ts_walk_offsets(walk, first, end, ts_scatter_add_runs, scatter);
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

// Rows that go to a large whole are shared out by where they go. Each thread looks at all of them and takes those of
// its own part of the totals, so each total still gets its terms in their order.
typedef struct {
    Scatter *scatter;
    const IndexWalk *walk;
    int64_t first, end; // offsets in the whole
} Region;

static void add_to_region(void *context, const int64_t *whole, const int64_t *part, int64_t count) {
    const Region *region = context;
    int64_t own_whole[RUNS_PER_BLOCK], own_part[RUNS_PER_BLOCK];
    int64_t own = 0;
    for (int64_t i = 0; i < count; i++) {
        own_whole[own] = whole[i];
        own_part[own] = part[i];
        own += (uint64_t)(whole[i] - region->first) < (uint64_t)(region->end - region->first);
    }
    ts_scatter_add_runs(region->scatter, own_whole, own_part, own);
}

static int count_regions(void) {
    return (int)ts_min(ts_threads(), MAX_SHARES);
}

static void add_region(void *context, int64_t index, int worker) {
    (void)worker;
    Region region = *(const Region *)context;
    int64_t size = ts_pieces(region.scatter->shape.size, count_regions());
    region.first = index * size;
    region.end = region.first + size;
    int64_t runs = region.walk->runs;
    int64_t stretch = ts_pieces(count_regions() * TERMS_PER_POLL, region.walk->run_length);
    for (int64_t first = 0; first < runs && !ts_interrupt_requested(); first += stretch)
        ts_walk_offsets(region.walk, first, ts_min(runs, first + stretch), add_to_region, &region);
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
    bool has_rows =
        !scatter->runs && walk->run_length >= MIN_REGION_RUN && walk->runs > 2 * TERMS_PER_POLL / walk->run_length;
    if (has_rows && (shares.count == 1 || scatter->shape.size > MAX_COPIED_TOTALS))
        return ts_parallel(count_regions(), add_region, &(Region){.scatter = scatter, .walk = walk});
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

// ---- Slabs

// Each index on the walk's first axis may have a stretch of the whole to itself, as a row has in the gradient of
// `take_along`. Such slabs are summed a few at a time, in totals that stay in the cache.
typedef struct {
    const ScatterShape *shape;
    const IndexWalk *walk;
    int64_t slab_size, runs_per_slab, slabs_per_task;
    Totals totals; // those of a task, for each worker
} SlabJob;

// The slabs of one task, as a scatter of their own that starts at `origin` in the whole.
typedef struct {
    Scatter scatter;
    int64_t origin;
} Slabs;

bool ts_scatter_has_slabs(const ScatterShape *shape, const IndexWalk *walk) {
    const WalkAxis *outer = &walk->axis[0];
    if (walk->rank < 2 || !is_dense(shape) || outer->stride[WALK_WHOLE] * outer->length != shape->size)
        return false;
    if (walk->runs / outer->length > MAX_SLAB_TERMS / walk->run_length || outer->stride[WALK_WHOLE] > MAX_SLAB_TERMS)
        return false;
    // No run starts before the whole does, so it is enough that the last element of the first slab is inside it.
    int64_t last = walk->start + ts_max(0, (walk->run_length - 1) * walk->whole_step);
    for (int i = 1; i < walk->rank; i++)
        last += ts_max(0, (walk->axis[i].length - 1) * walk->axis[i].stride[WALK_WHOLE]);
    for (int k = 0; k < walk->key_count; k++)
        last += (walk->key[k].length - 1) * walk->key[k].stride;
    return last < outer->stride[WALK_WHOLE];
}

static void add_to_slabs(void *context, const int64_t *whole, const int64_t *part, int64_t count) {
    Slabs *slabs = context;
    int64_t moved[RUNS_PER_BLOCK];
    assert(count <= RUNS_PER_BLOCK);
    for (int64_t i = 0; i < count; i++)
        moved[i] = whole[i] - slabs->origin;
    ts_scatter_add_runs(&slabs->scatter, moved, part, count);
}

// Each slab is a lookup of its own, whose totals are `shift` from where it is in the whole.
static void add_slab_lookups(Scatter *scatter, const IndexWalk *walk, int64_t first, int64_t end, int64_t shift) {
    const int64_t *stride = walk->axis[0].stride;
    int64_t key_bytes = ts_dtype_size(walk->key[0].dtype);
    int64_t term_bytes = ts_dtype_size(scatter->shape.part.dtype);
    IndexWalk line = *walk;
    line.rank = 1;
    line.axis[0] = walk->axis[1];
    line.runs = line.axis[0].length;
    for (int64_t slab = first; slab < end; slab++) {
        line.start = walk->start + slab * stride[WALK_WHOLE] + shift;
        line.part = walk->part + slab * stride[WALK_PART] * term_bytes;
        line.key[0].positions = (const char *)walk->key[0].positions + slab * stride[WALK_FIRST_KEY] * key_bytes;
        add_lookup_stretch(scatter, &line, 0, line.runs);
    }
}

static void slab_task(void *context, int64_t task, int worker) {
    const SlabJob *job = context;
    int64_t first = task * job->slabs_per_task;
    int64_t end = ts_min(job->walk->axis[0].length, first + job->slabs_per_task);
    Run whole = run_at(all_of_whole(job->shape), first * job->slab_size);
    whole.length = (end - first) * job->slab_size;
    int64_t own = worker * job->slabs_per_task * job->slab_size;
    Slabs slabs = {{.shape = *job->shape, .totals = job->totals}, first * job->slab_size - own};
    ts_totals_load(&job->totals, own, whole);
    if (job->walk->rank == 2 && job->runs_per_slab >= LOOKUP_GROUP && adds_lookups(job->shape, job->walk))
        add_slab_lookups(&slabs.scatter, job->walk, first, end, -slabs.origin);
    else
        ts_walk_offsets(job->walk, first * job->runs_per_slab, end * job->runs_per_slab, add_to_slabs, &slabs);
    ts_totals_store(&job->totals, own, whole, 1);
}

bool ts_scatter_slabs(const ScatterShape *shape, const IndexWalk *walk) {
    int64_t slabs = walk->axis[0].length;
    SlabJob job = {shape, walk, shape->size / slabs, walk->runs / slabs, 0, {0}};
    job.slabs_per_task = ts_pieces(SLAB_TASK_ELEMENTS, ts_max(job.slab_size, job.runs_per_slab * walk->run_length));
    int64_t tasks = ts_pieces(slabs, job.slabs_per_task);
    bool ok = ts_totals_open(&job.totals, shape->whole.dtype, job.slabs_per_task * job.slab_size * ts_threads());
    if (ok)
        ok = write_whole(shape, tasks, slab_task, &job);
    ts_totals_close(&job.totals);
    return ok;
}

// ---- Finishing

// The loop that adds a chain of one run straight into the whole, or NULL.
static Loop plain_loop(const Scatter *scatter, int64_t first) {
    const ScatterShape *shape = &scatter->shape;
    if (shape->whole.dtype != shape->part.dtype || shape->whole.step != 1 || shape->part.step != 1)
        return NULL;
    if (scatter->runs[first].next != NO_RUN)
        return NULL;
    return ts_kernels->elementwise->loop[shape->whole.dtype][IR_ADD]; // which 16-bit floats lack
}

static void sum_chain(const Scatter *scatter, int64_t first, int worker) {
    Run whole = run_at(scatter->shape.whole, scatter->runs[first].whole);
    Loop add = plain_loop(scatter, first);
    if (add) {
        Run terms = run_at(scatter->shape.part, scatter->runs[first].part);
        add(whole.first, whole.first, terms.first, NULL, whole.length);
        return;
    }
    int64_t own = worker * whole.length;
    ts_totals_load(&scatter->totals, own, whole);
    for (int64_t k = first; k != NO_RUN; k = scatter->runs[k].next) {
        if (!scatter->shape.in_place && ts_interrupt_requested())
            return;
        int64_t next = scatter->runs[k].next;
        if (next != NO_RUN)
            __builtin_prefetch(run_at(scatter->shape.part, scatter->runs[next].part).first);
        ts_totals_add(&scatter->totals, own, run_at(scatter->shape.part, scatter->runs[k].part));
    }
    ts_totals_store(&scatter->totals, own, whole, 1);
}

static int64_t listed_per_task(const Scatter *scatter) {
    return ts_pieces(TERMS_PER_POLL, scatter->shape.whole.length + ELEMENTS_PER_LISTED_RUN);
}

// Chains have different destinations, so threads can sum them at once.
static void sum_chains(void *context, int64_t task, int worker) {
    const Scatter *scatter = context;
    Run whole = scatter->shape.whole;
    int64_t fetched = whole.step == 1 ? ts_min(whole.length * ts_dtype_size(whole.dtype), PREFETCH_BYTES) : 1;
    int64_t first = task * listed_per_task(scatter);
    int64_t end = ts_min(scatter->count, first + listed_per_task(scatter));
    for (int64_t k = first; k < end; k++) {
        for (int64_t at = 0; k + PREFETCH_RUNS < end && at < fetched; at += TS_ALIGNMENT)
            __builtin_prefetch(run_at(whole, scatter->runs[k + PREFETCH_RUNS].whole).first + at);
        if (scatter->runs[k].is_first)
            sum_chain(scatter, k, worker);
    }
}

bool ts_scatter_finish(Scatter *scatter) {
    const ScatterShape *shape = &scatter->shape;
    if (scatter->runs)
        return write_whole(shape, ts_pieces(scatter->count, listed_per_task(scatter)), sum_chains, scatter);
    return write_whole(shape, ts_pieces(shape->size, TERMS_PER_POLL), store_piece, scatter);
}

// Finding values: by hashing for unique and index_of, and by bisection for searchsorted.
#include "tensor/ops/reduce/search.h"

#include "tensor/backend/cpu/kernels/order.h"
#include "tensor/core/pool.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/sort.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/view.h"

enum { FIRST_CAPACITY = 16, MOST_HASHED = 1 << 15, IN_STEP = 16, LOOKUP_TASK = 1 << 12, STEPS_PER_POLL = 1 << 16 };

typedef struct {
    uint64_t hash;
    int64_t place; // where the element first occurs, plus 1; 0 in a free slot
} Slot;

// The distinct elements of an array, in an open hash table that is at most half full.
typedef struct {
    DType dtype;
    const void *elements;
    Slot *slots;
    size_t capacity, count;
} ElementSet;

// Every step can be undone, so numbers with equal hashes are equal.
static uint64_t scramble(uint64_t key) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 32) * golden_ratio;
    key = (key ^ key >> 29) * golden_ratio;
    return key ^ key >> 32;
}

static uint64_t hash_element(DType dtype, const void *x, int64_t i) {
    if (dtype == TS_STR) {
        const String *string = ((String *const *)x)[i];
        return ts_hash_bytes(ts_string_bytes(string), ts_string_length(string));
    }
    uint64_t hash = scramble(ts_order_key(dtype, x, i));
    return ts_is_complex(dtype) ? scramble(hash + ts_order_key(ts_real_dtype(dtype), x, 2 * i + 1)) : hash;
}

// The slot that holds x[i], or the free one where it would go.
static inline Slot *find_slot(const ElementSet *set, uint64_t hash, const void *x, int64_t i) {
    for (size_t at = hash;; at++) {
        Slot *slot = &set->slots[at & (set->capacity - 1)];
        if (slot->place == 0)
            return slot;
        if (slot->hash == hash &&
            (ts_key_is_whole(set->dtype) || ts_order_compare(set->dtype, set->elements, slot->place - 1, x, i) == 0))
            return slot;
    }
}

static bool grow(ElementSet *set) {
    ElementSet grown = *set;
    grown.capacity = set->capacity ? 2 * set->capacity : FIRST_CAPACITY;
    grown.slots = ts_alloc_zeroed(grown.capacity, sizeof(Slot));
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < set->capacity; i++) {
        Slot slot = set->slots[i];
        if (slot.place)
            *find_slot(&grown, slot.hash, set->elements, slot.place - 1) = slot;
    }
    ts_free(set->slots);
    *set = grown;
    return true;
}

// Adds the first `length` elements, and sets firsts[i], if given, to where element i first occurs. It stops early once
// more than `most` are distinct. The caller frees the slots, also on failure.
static bool fill_set(ElementSet *set, int64_t length, size_t most, int64_t *firsts) {
    if (!grow(set))
        return false;
    for (int64_t i = 0; i < length && set->count <= most; i++) {
        uint64_t hash = hash_element(set->dtype, set->elements, i);
        Slot *slot = find_slot(set, hash, set->elements, i);
        if (slot->place == 0) {
            *slot = (Slot){hash, i + 1};
            set->count++;
        }
        if (firsts)
            firsts[i] = slot->place - 1;
        if ((2 * set->count > set->capacity && !grow(set)) || (i % STEPS_PER_POLL == 0 && !ts_keep_going()))
            return false;
    }
    return true;
}

// These two set ranks[i] to the place of x[i] among the sorted distinct elements, and give where each of those first
// occurs. Their results are temporaries.
static Tensor *rank_by_sorting(Tensor *x, int64_t *ranks) {
    Tensor *sorted = ts_tmp(ts_argsort(x, 0, false)), *values = ts_tmp(ts_gather(x, sorted, 0));
    if (!values)
        return NULL;
    int64_t *order = (int64_t *)sorted->data, count = 0;
    for (int64_t i = 0; i < x->size; i++) {
        if (i == 0 || ts_order_compare(x->dtype, values->data, i - 1, values->data, i) != 0)
            order[count++] = order[i];
        ranks[order[i]] = count - 1;
    }
    return ts_tmp(ts_slice(sorted, 0, 0, count, 1));
}

// Here the ranks start as the position of each element's first occurrence.
static Tensor *rank_from_firsts(Tensor *x, int64_t count, int64_t *ranks) {
    Tensor *unsorted = ts_tmp(ts_new(ts_strong(TS_I64), TS_SHAPE(count)));
    for (int64_t i = 0, next = 0; unsorted && next < count; i++)
        if (ranks[i] == i)
            ((int64_t *)unsorted->data)[next++] = i;
    Tensor *firsts = ts_tmp(ts_gather(unsorted, ts_tmp(ts_argsort(ts_tmp(ts_gather(x, unsorted, 0)), 0, false)), 0));
    if (!firsts)
        return NULL;
    // A first occurrence gets the complement of its rank, which no position can be mistaken for.
    for (int64_t rank = 0; rank < count; rank++)
        ranks[((const int64_t *)firsts->data)[rank]] = ~rank;
    for (int64_t i = 0; i < x->size; i++)
        ranks[i] = ranks[i] < 0 ? ~ranks[i] : ranks[ranks[i]];
    return firsts;
}

// Hashing wins while its table stays in the cache, and sorting everything wins after that.
static Tensor *rank_distinct(Tensor *x, int64_t *ranks) {
    ElementSet set = {.dtype = x->dtype, .elements = x->data};
    bool ok = fill_set(&set, x->size, MOST_HASHED, ranks);
    ts_free(set.slots);
    if (!ok)
        return NULL;
    return set.count > MOST_HASHED ? rank_by_sorting(x, ranks) : rank_from_firsts(x, (int64_t)set.count, ranks);
}

bool ts_unique(Tensor *x, Tensor **values, Tensor **inverse, Tensor **counts) {
    TmpMark mark = ts_tmp_mark();
    Tensor *flat = ts_tmp(ts_flatten(x, 0)), *known = ts_tmp(ts_values(flat));
    Tensor *ranks = known ? ts_tmp(ts_new((ElementType){TS_I64, x->weak}, &x->shape)) : NULL;
    Tensor *firsts = ranks ? rank_distinct(known, (int64_t *)ranks->data) : NULL;
    Tensor *tally = firsts ? ts_tmp(ts_bincount(ranks, firsts->size)) : NULL;
    *values = tally ? ts_gather(flat, firsts, 0) : NULL;
    *inverse = *values ? ts_retain(ranks) : NULL;
    *counts = *values ? ts_retain(tally) : NULL;
    return ts_tmp_end(mark, *values);
}

// Both look-ups take a vector to search and the elements to find. Under vmap there may be many vectors, along first
// axes that the elements share.
typedef struct {
    int64_t missing;
    int64_t hashed;
} Lookup;

typedef struct {
    ElementSet set; // without slots, for a bisection
    int64_t length;
    const void *x;
    int64_t *out, count, missing;
} LookupJob;

// Several searches go in step, so that each one's loads wait while the others work.
static inline __attribute__((always_inline)) void bisect(DType dtype, const LookupJob *job, int64_t first, int count) {
    bool keyed = ts_key_is_whole(dtype);
    uint64_t keys[IN_STEP];
    int64_t low[IN_STEP] = {0};
    for (int k = 0; k < count; k++)
        keys[k] = keyed ? ts_order_key(dtype, job->x, first + k) : 0;
    for (int64_t span = job->length; span > 0; span /= 2) {
        for (int k = 0; k < count; k++) {
            int64_t middle = low[k] + span / 2;
            bool before = keyed ? ts_order_key(dtype, job->set.elements, middle) < keys[k]
                                : ts_order_compare(dtype, job->set.elements, middle, job->x, first + k) < 0;
            low[k] += (span - span / 2) & -(int64_t)before;
        }
    }
    memcpy(job->out + first, low, (size_t)count * sizeof low[0]);
}

static void look_up(const LookupJob *job, int64_t first, int count) {
    DType dtype = job->set.dtype;
    if (job->set.slots) {
        for (int64_t i = first; i < first + count; i++) {
            int64_t place = find_slot(&job->set, hash_element(dtype, job->x, i), job->x, i)->place;
            job->out[i] = place ? place - 1 : job->missing;
        }
        return;
    }
    switch (dtype) {
    case TS_F32: bisect(TS_F32, job, first, count); break;
    case TS_F64: bisect(TS_F64, job, first, count); break;
    case TS_I64: bisect(TS_I64, job, first, count); break;
    default: bisect(dtype, job, first, count); break;
    }
}

static void lookup_task(void *context, int64_t index, int worker) {
    (void)worker;
    const LookupJob *job = context;
    int64_t end = ts_min((index + 1) * LOOKUP_TASK, job->count);
    for (int64_t i = index * LOOKUP_TASK; i < end; i += IN_STEP)
        look_up(job, i, (int)ts_min(IN_STEP, end - i));
}

static bool lookup_run(const Call *call, Tensor *out) {
    const Lookup *lookup = call->attrs;
    const Tensor *values = call->in[0], *x = call->in[1];
    int64_t vectors = ts_shape_product(&values->shape, 0, ts_rank(values) - 1), bytes = ts_dtype_size(x->dtype);
    int64_t length = ts_dim(values, -1), count = x->size / vectors;
    bool ok = true;
    for (int64_t v = 0; ok && v < vectors; v++) {
        LookupJob job = {.set = {.dtype = x->dtype, .elements = values->data + v * length * bytes},
                         .length = length,
                         .x = x->data + v * count * bytes,
                         .out = (int64_t *)out->data + v * count,
                         .count = count,
                         .missing = lookup->missing};
        ok = (!lookup->hashed || fill_set(&job.set, length, SIZE_MAX, NULL)) &&
             ts_parallel(ts_pieces(count, LOOKUP_TASK), lookup_task, &job);
        ts_free(job.set.slots);
    }
    return ok;
}

static bool lookup_infer(const Call *call, TensorType *out) {
    out->type = (ElementType){TS_I64, call->in[0]->weak && call->in[1]->weak};
    out->shape = call->in[1]->shape;
    return true;
}

static Tensor *lookup_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    TmpMark mark = ts_tmp_mark();
    Tensor *values = ts_rank(call->in[0]) == 1 ? call->in[0] : ts_tmp(ts_batched_input(call, batched, 0, 0));
    return ts_tmp_end(mark, TS_APPLY(call->op, call->attrs, values, ts_tmp(ts_batched_input(call, batched, 1, 0))));
}

TS_OP(lookup_op) = {
    .name = "search",
    .attrs_size = sizeof(Lookup),
    .promotion = PROMOTE_COMMON,
    .infer = lookup_infer,
    .run = lookup_run,
    .batch = lookup_batch,
};

static Tensor *search(Tensor *values, Tensor *x, Lookup lookup) {
    if (!values || !x)
        return NULL;
    if (ts_rank(values) != 1)
        return ts_fail_null("the values to search must be a vector, but have shape %s", TS_SHOW(&values->shape));
    TmpMark mark = ts_tmp_mark();
    if (values->size == 0) {
        values = ts_tmp(ts_new(ts_type(x), &values->shape));
    } else if (x->size == 0) {
        x = ts_tmp(ts_new(ts_type(values), &x->shape));
    } else if (ts_is_integer(values->dtype) && ts_is_integer(x->dtype) && values->weak != x->weak &&
               values->dtype != TS_U64 && x->dtype != TS_U64) {
        // Looking for a number that a narrow dtype cannot hold is no error.
        values = ts_tmp(ts_cast(values, TS_I64));
        x = ts_tmp(ts_cast(x, TS_I64));
    }
    return ts_tmp_end(mark, TS_APPLY(&lookup_op, &lookup, values, x));
}

Tensor *ts_index_of(Tensor *values, Tensor *x, int64_t missing) {
    return search(values, x, (Lookup){missing, true});
}

Tensor *ts_searchsorted(Tensor *sorted, Tensor *x) {
    return search(sorted, x, (Lookup){0});
}

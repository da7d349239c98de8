// Ranking the distinct elements of a vector.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/chunks.h"
#include "tensor/backend/cpu/drivers/reduce/element_set.h"
#include "tensor/backend/cpu/drivers/reduce/positions.h"

// Hashing wins while its table stays in the cache, and sorting everything wins after that.
enum { MAX_HASHED = 1 << 15 };

enum { MAX_CHUNKS = 1024 };

// Elements of x, which are being listed in the order of some positions. Strings are not counted.
typedef struct {
    const Tensor *x;
    const int64_t *positions;
    char *elements;
} ElementList;

static void list_chunk(void *context, int64_t first, int64_t end) {
    const ElementList *list = context;
    size_t bytes = (size_t)ts_dtype_size(list->x->dtype);
    for (int64_t i = first; i < end; i++) {
        const char *from = list->x->data + (size_t)list->positions[i] * bytes;
        char *to = list->elements + (size_t)i * bytes;
        if (bytes == sizeof(uint32_t))
            memcpy(to, from, sizeof(uint32_t));
        else if (bytes == sizeof(uint64_t))
            memcpy(to, from, sizeof(uint64_t));
        else
            memcpy(to, from, bytes);
    }
}

// The order that sorts `count` elements, for ts_free.
static int64_t *sorted_order(DType dtype, const void *elements, int64_t count) {
    int64_t *order = ts_alloc_array((size_t)count, sizeof *order);
    if (!order)
        return NULL;
    int64_t *scratch = ts_alloc_array((size_t)count, sizeof *scratch);
    if (scratch) {
        SortRequest request = {.dtype = dtype, .length = count, .shared = true};
        bool ok = ts_sort_positions(order, scratch, elements, 1, &request);
        ts_free(scratch);
        if (ok)
            return order;
    }
    ts_free(order);
    return NULL;
}

// A copy of the elements at some positions, for ts_free.
static char *elements_at(const Tensor *x, const int64_t *positions, int64_t count) {
    ElementList list = {x, positions, ts_alloc_array((size_t)count, (size_t)ts_dtype_size(x->dtype))};
    if (list.elements && ts_each_chunk(count, TS_CHUNK, list_chunk, &list))
        return list.elements;
    ts_free(list.elements);
    return NULL;
}

// An element's rank is the number of steps up to it in the sorted order.
typedef struct {
    DType dtype;
    const char *sorted;
    int64_t *order; // a position is complemented where there is a step
    int64_t *ranks;
    _Atomic int64_t steps[MAX_CHUNKS + 1]; // before each share of the order
    int64_t share;
} Ranking;

static void mark_steps(void *context, int64_t first, int64_t end) {
    Ranking *ranking = context;
    int64_t steps = 0;
    for (int64_t i = ts_max(first, 1); i < end; i++) {
        bool is_step = ts_order_compare(ranking->dtype, ranking->sorted, i - 1, ranking->sorted, i) != 0;
        ranking->order[i] ^= -(int64_t)is_step;
        steps += is_step;
    }
    ranking->steps[first / ranking->share + 1] += steps;
}

static void write_ranks(void *context, int64_t first, int64_t end) {
    const Ranking *ranking = context;
    int64_t rank = ranking->steps[first / ranking->share];
    FOR_EACH_POLLED (i, end - first) {
        int64_t marked = ranking->order[first + i];
        rank += marked < 0;
        ranking->ranks[marked < 0 ? ~marked : marked] = rank;
    }
}

static bool rank_by_sorting(const Tensor *x, int64_t *ranks) {
    int64_t *order = sorted_order(x->dtype, x->data, x->size);
    if (!order)
        return false;
    char *sorted = elements_at(x, order, x->size);
    Ranking ranking = {x->dtype, sorted, order, ranks, .share = ts_pieces(x->size, MAX_CHUNKS * TS_CHUNK) * TS_CHUNK};
    bool ok = sorted && ts_each_chunk(x->size, TS_CHUNK, mark_steps, &ranking);
    for (int i = 0; i < MAX_CHUNKS; i++)
        ranking.steps[i + 1] += ranking.steps[i];
    ok = ok && ts_each_chunk(x->size, ranking.share, write_ranks, &ranking);
    ts_free(order);
    ts_free(sorted);
    return ok;
}

// Here the ranks start as the position of each element's first occurrence.
static bool rank_from_firsts(const Tensor *x, int64_t *ranks, int64_t count) {
    int64_t *firsts = ts_alloc_array((size_t)count, sizeof *firsts);
    if (!firsts)
        return false;
    for (int64_t i = 0, found = 0; found < count && !ts_interrupt_requested(); i++)
        if (ranks[i] == i)
            firsts[found++] = i;
    char *distinct = ts_keep_going() ? elements_at(x, firsts, count) : NULL;
    int64_t *order = NULL;
    if (distinct)
        order = sorted_order(x->dtype, distinct, count);
    if (order) {
        // A first occurrence gets the complement of its rank, which no position can be mistaken for.
        for (int64_t rank = 0; rank < count; rank++)
            ranks[firsts[order[rank]]] = ~rank;
        // Any other element comes after its first occurrence, which has its plain rank by then.
        FOR_EACH_POLLED (i, x->size) {
            if (ranks[i] < 0)
                ranks[i] = ~ranks[i];
            else
                ranks[i] = ranks[ranks[i]];
        }
    }
    ts_free(order);
    ts_free(distinct);
    ts_free(firsts);
    return order != NULL && ts_keep_going();
}

bool ts_cpu_rank_distinct(const Call *call, Tensor *out) {
    const Tensor *x = call->in[0];
    int64_t *ranks = ts_i64_elements(out);
    assert(x->contiguous);
    ElementSet set = {.dtype = x->dtype, .elements = x->data};
    bool ok = ts_set_fill(&set, x->size, MAX_HASHED, ranks);
    ts_free(set.slots);
    if (!ok)
        return false;
    if (set.count > MAX_HASHED)
        return rank_by_sorting(x, ranks);
    return rank_from_firsts(x, ranks, (int64_t)set.count);
}

bool ts_cpu_first_positions(const Call *call, Tensor *out) {
    const int64_t *ranks = ts_i64_elements(call->in[0]);
    int64_t *firsts = ts_i64_elements(out);
    FOR_EACH_POLLED (rank, out->size)
        firsts[rank] = -1;
    for (int64_t i = 0, found = 0; found < out->size && !ts_interrupt_requested(); i++) {
        assert(i < call->in[0]->size);
        if (firsts[ranks[i]] < 0) {
            firsts[ranks[i]] = i;
            found++;
        }
    }
    return ts_keep_going();
}

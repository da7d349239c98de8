// Ranking the distinct elements of a vector.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/element_set.h"
#include "tensor/backend/cpu/drivers/reduce/positions.h"

// Hashing wins while its table stays in the cache, and sorting everything wins after that.
enum { MAX_HASHED = 1 << 15 };

static void copy_elements(char *to, const Tensor *x, const int64_t *positions, int64_t count) {
    size_t bytes = (size_t)ts_dtype_size(x->dtype);
    for (int64_t i = 0; i < count; i++) {
        const char *from = x->data + (size_t)positions[i] * bytes;
        if (bytes == sizeof(uint32_t))
            memcpy(to + (size_t)i * sizeof(uint32_t), from, sizeof(uint32_t));
        else if (bytes == sizeof(uint64_t))
            memcpy(to + (size_t)i * sizeof(uint64_t), from, sizeof(uint64_t));
        else
            memcpy(to + (size_t)i * bytes, from, bytes);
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

// A copy of the elements at some positions, for ts_free. Strings are not counted.
static char *elements_at(const Tensor *x, const int64_t *positions, int64_t count) {
    char *elements = ts_alloc_array((size_t)count, (size_t)ts_dtype_size(x->dtype));
    if (elements)
        copy_elements(elements, x, positions, count);
    return elements;
}

static bool rank_by_sorting(const Tensor *x, int64_t *ranks, int64_t *count) {
    int64_t *order = sorted_order(x->dtype, x->data, x->size);
    if (!order)
        return false;
    char *sorted = elements_at(x, order, x->size);
    if (!sorted) {
        ts_free(order);
        return false;
    }
    int64_t rank = -1;
    for (int64_t i = 0; i < x->size; i++) {
        rank += i == 0 || ts_order_compare(x->dtype, sorted, i - 1, sorted, i) != 0;
        ranks[order[i]] = rank;
    }
    *count = rank + 1;
    ts_free(order);
    ts_free(sorted);
    return true;
}

// Here the ranks start as the position of each element's first occurrence.
static bool rank_from_firsts(const Tensor *x, int64_t *ranks, int64_t count) {
    int64_t *firsts = ts_alloc_array((size_t)count, sizeof *firsts);
    if (!firsts)
        return false;
    for (int64_t i = 0, found = 0; found < count; i++)
        if (ranks[i] == i)
            firsts[found++] = i;
    char *distinct = elements_at(x, firsts, count);
    int64_t *order = NULL;
    if (distinct)
        order = sorted_order(x->dtype, distinct, count);
    if (order) {
        // A first occurrence gets the complement of its rank, which no position can be mistaken for.
        for (int64_t rank = 0; rank < count; rank++)
            ranks[firsts[order[rank]]] = ~rank;
        // Any other element comes after its first occurrence, which has its plain rank by then.
        for (int64_t i = 0; i < x->size; i++) {
            if (ranks[i] < 0)
                ranks[i] = ~ranks[i];
            else
                ranks[i] = ranks[ranks[i]];
        }
    }
    ts_free(order);
    ts_free(distinct);
    ts_free(firsts);
    return order != NULL;
}

bool ts_cpu_rank_distinct(const Call *call, Tensor *out) {
    const Tensor *x = call->in[0];
    int64_t *ranks = ts_i64_elements(ts_part(out, 0));
    int64_t *count = ts_i64_elements(ts_part(out, 1));
    assert(x->contiguous);
    *count = 0;
    if (x->size == 0)
        return true;
    ElementSet set = {.dtype = x->dtype, .elements = x->data};
    bool ok = ts_set_fill(&set, x->size, MAX_HASHED, ranks);
    ts_free(set.slots);
    if (!ok)
        return false;
    if (set.count > MAX_HASHED)
        return rank_by_sorting(x, ranks, count);
    *count = (int64_t)set.count;
    return rank_from_firsts(x, ranks, *count);
}

bool ts_cpu_first_positions(const Call *call, Tensor *out) {
    const int64_t *ranks = ts_i64_elements(call->in[0]);
    int64_t *firsts = ts_i64_elements(out);
    for (int64_t rank = 0; rank < out->size; rank++)
        firsts[rank] = -1;
    for (int64_t i = 0, found = 0; found < out->size; i++) {
        assert(i < call->in[0]->size);
        if (firsts[ranks[i]] < 0) {
            firsts[ranks[i]] = i;
            found++;
        }
    }
    return true;
}

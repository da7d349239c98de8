// Positions are sorted as items, which hold the top of their elements' keys: see kernels/sort.h. The elements that this
// leaves tied are sorted again, in further rounds, by the rest of their keys.
#include "tensor/backend/cpu/drivers/reduce/positions.h"

#include "tensor/backend/cpu/drivers/reduce/chunks.h"
#include "tensor/backend/cpu/kernels/order.h"

enum {
    MAX_ROUNDS = 8,   // then the ties that are left, of long strings, are settled by comparisons
    MAX_COMPARED = 4, // ties of so few are settled by comparisons at once
    MAX_SHARES = 256, // into which the ties of a row are dealt
};

// One round of sorting `count` items. They are the elements of some rows, or else listed ones of a single row.
typedef struct {
    const SortRequest *request;
    const char *x;
    int64_t *items, *scratch, count;
    int number; // from 0
    ItemFormat format;
} SortRound;

static int bit_length(uint64_t value) {
    if (value == 0)
        return 0;
    return 64 - __builtin_clzll(value);
}

static int64_t position_mask(int64_t length) {
    return (int64_t)((UINT64_C(1) << bit_length((uint64_t)length - 1)) - 1);
}

static int64_t position_of(const SortRound *round, int64_t i) {
    return round->items[i] & round->format.position_mask;
}

// Sets the format for keys in a range, and tells whether items that tie will have equal keys.
static bool choose_format(ItemFormat *format, KeyRange range) {
    format->least = range.least;
    format->shift = (64 - bit_length((uint64_t)range.greatest - (uint64_t)range.least)) % 64;
    uint64_t varying = range.any_bits ^ range.all_bits;
    uint64_t lowest_varying = varying & -varying;
    return (lowest_varying << format->shift & (uint64_t)format->position_mask) == 0;
}

// ---- The range of many keys

typedef struct {
    _Atomic int64_t least, greatest;
    _Atomic uint64_t any_bits, all_bits;
} SharedRange;

#define EMPTY_RANGE \
    { INT64_MAX, INT64_MIN, 0, UINT64_MAX }

static void include_keys(SharedRange *shared, const int64_t *keys, int64_t count) {
    KeyRange range = ts_kernels->sort->wide.range(keys, count);
    int64_t seen = shared->least;
    while (range.least < seen && !atomic_compare_exchange_weak(&shared->least, &seen, range.least))
        continue;
    seen = shared->greatest;
    while (range.greatest > seen && !atomic_compare_exchange_weak(&shared->greatest, &seen, range.greatest))
        continue;
    shared->any_bits |= range.any_bits;
    shared->all_bits &= range.all_bits;
}

static KeyRange final_range(const SharedRange *shared) {
    return (KeyRange){shared->least, shared->greatest, shared->any_bits, shared->all_bits};
}

typedef struct {
    const SortRound *round;
    size_t skipped; // the bytes that all of the strings start with
    SharedRange range;
} KeyPass;

// ---- Comparing elements

static bool comes_before(const SortRound *round, int64_t i, int64_t j) {
    int order = ts_order_compare(round->request->dtype, round->x, i, round->x, j);
    if (order == 0)
        return i < j;
    return (order > 0) == round->request->descending;
}

static void merge_sort(const SortRound *round, int64_t *positions, int64_t count) {
    int64_t half = count / 2;
    if (half == 0 || ts_interrupt_requested())
        return;
    merge_sort(round, positions, half);
    merge_sort(round, positions + half, count - half);
    if (!comes_before(round, positions[half], positions[half - 1]))
        return;
    int64_t *left = round->scratch;
    FOR_EACH_POLLED (i, half)
        left[i] = positions[i];
    for (int64_t i = 0, j = half, to = 0; i < half && !ts_interrupt_requested(); to++) {
        if (j < count && comes_before(round, positions[j], left[i]))
            positions[to] = positions[j++];
        else
            positions[to] = left[i++];
    }
}

static bool sort_by_comparing(const SortRound *round) {
    FOR_EACH_POLLED (i, round->count)
        round->items[i] = position_of(round, i);
    merge_sort(round, round->items, round->count);
    return ts_keep_going();
}

// ---- From sorted items to positions

static bool sort_listed(SortRound *round);

// The end of the run of items that tie with item i. The step doubles while it stays within the run, and then halves.
static int64_t end_of_tie(const SortRound *round, int64_t i, int64_t end) {
    int64_t last_tied = round->items[i] | round->format.position_mask;
    int64_t step = 1;
    for (; step < end - i && round->items[i + step] <= last_tied; step *= 2)
        i += step;
    for (step /= 2; step > 0; step /= 2)
        if (step < end - i && round->items[i + step] <= last_tied)
            i += step;
    return i + 1;
}

static void settle_ties(const SortRound *round, int64_t first, int64_t end) {
    while (first < end && !ts_interrupt_requested()) {
        // The last item of a stretch is kept for the next one, since it may tie with what follows.
        int64_t count = ts_min(end - first, TS_CHUNK);
        int64_t last = round->items[first + count - 1];
        int64_t stripped =
            ts_kernels->sort->strip_items(round->items + first, count, round->format.position_mask, true);
        first += stripped;
        if (first == end)
            return;
        if (stripped == count) {
            round->items[--first] = last;
            continue;
        }
        SortRound next = *round;
        next.items += first;
        next.scratch += first;
        next.count = end_of_tie(round, first, end) - first;
        next.number++;
        sort_listed(&next);
        first += next.count;
    }
}

// Shares of a row, none of which starts within a tie.
typedef struct {
    const SortRound *round;
    int64_t start[MAX_SHARES + 1];
} TieShares;

static void settle_share(void *context, int64_t first, int64_t end) {
    const TieShares *shares = context;
    settle_ties(shares->round, shares->start[first], shares->start[end]);
}

static bool settle_all_ties(const SortRound *round) {
    int64_t count = ts_min(ts_pieces(round->count, TS_CHUNK), MAX_SHARES);
    TieShares shares;
    shares.round = round;
    shares.start[0] = 0;
    for (int64_t i = 1; i < count; i++)
        shares.start[i] = end_of_tie(round, round->count / count * i, round->count);
    shares.start[count] = round->count;
    return ts_each_chunk(count, 1, settle_share, &shares);
}

static void strip_chunk(void *context, int64_t first, int64_t end) {
    const SortRound *round = context;
    ts_kernels->sort->strip_items(round->items + first, end - first, round->format.position_mask, false);
}

// ---- Listed positions

static size_t shared_prefix(const SortRound *round) {
    String *const *strings = (String *const *)(const void *)round->x;
    const String *model = strings[position_of(round, 0)];
    size_t shared = ts_string_length(model);
    for (int64_t i = 1; i < round->count && shared > 0 && !ts_interrupt_requested(); i++) {
        const String *string = strings[position_of(round, i)];
        size_t same = 0;
        while (same < shared && same < ts_string_length(string) && string->bytes[same] == model->bytes[same])
            same++;
        shared = same;
    }
    return shared;
}

// The eight bytes from `first` on.
static uint64_t string_key(const String *string, size_t first) {
    uint64_t key = 0;
    for (size_t at = first; at < first + sizeof key; at++) {
        uint8_t byte = at < ts_string_length(string) ? (uint8_t)string->bytes[at] : 0;
        key = key << 8 | byte;
    }
    return key;
}

static void make_listed_keys(void *context, int64_t first, int64_t end) {
    KeyPass *pass = context;
    const SortRound *round = pass->round;
    DType dtype = round->request->dtype;
    int64_t flip = round->request->descending ? INT64_MAX : INT64_MIN;
    for (int64_t i = first; i < end; i++) {
        int64_t at = position_of(round, i);
        uint64_t key;
        if (dtype == TS_STR)
            key = string_key(((String *const *)(const void *)round->x)[at], pass->skipped);
        else
            key = ts_order_key(dtype, round->x, at);
        round->scratch[i] = (int64_t)key ^ flip;
    }
    include_keys(&pass->range, round->scratch + first, end - first);
}

static void make_listed_items(void *context, int64_t first, int64_t end) {
    const SortRound *round = context;
    for (int64_t i = first; i < end; i++)
        round->items[i] = ts_make_item(round->format, round->scratch[i], position_of(round, i));
}

static bool sort_listed(SortRound *round) {
    DType dtype = round->request->dtype;
    if (round->count <= MAX_COMPARED || round->number == MAX_ROUNDS)
        return sort_by_comparing(round);
    KeyPass pass = {.round = round, .range = EMPTY_RANGE};
    if (dtype == TS_STR)
        pass.skipped = shared_prefix(round);
    if (!ts_each_chunk(round->count, TS_CHUNK, make_listed_keys, &pass))
        return false;
    KeyRange range = final_range(&pass.range);
    if (range.least == range.greatest && !ts_key_is_whole(dtype))
        return sort_by_comparing(round);
    bool is_exact = choose_format(&round->format, range) && ts_key_is_whole(dtype);
    SortRequest all = {.length = round->count, .shared = round->request->shared && round->number == 0};
    if (!ts_each_chunk(round->count, TS_CHUNK, make_listed_items, round) ||
        !ts_sort_keys(&ts_kernels->sort->wide, round->items, 1, &all))
        return false;
    if (is_exact)
        return ts_each_chunk(round->count, TS_CHUNK, strip_chunk, round);
    return settle_all_ties(round);
}

bool ts_sort_listed(int64_t *positions, int64_t *scratch, int64_t count, const void *x, const SortRequest *request) {
    SortRound round = {request, x, positions, scratch, count, .format.position_mask = position_mask(request->length)};
    return sort_listed(&round);
}

// ---- Whole rows, whose keys are made by the kernels

static void make_row_keys(void *context, int64_t first, int64_t end) {
    KeyPass *pass = context;
    const SortRound *round = pass->round;
    DType dtype = round->request->dtype;
    const char *x = round->x + first * ts_dtype_size(dtype);
    ts_kernels->sort->wide.encode(round->items + first, dtype, x, end - first, round->request->descending);
    include_keys(&pass->range, round->items + first, end - first);
}

static void make_row_items(void *context, int64_t first, int64_t end) {
    const SortRound *round = context;
    int64_t length = round->request->length;
    while (first < end) {
        int64_t column = first % length;
        int64_t width = ts_min(length - column, end - first);
        int64_t rows = width == length ? (end - first) / length : 1;
        ts_kernels->sort->make_items(round->items + first, rows, width, column, round->format);
        first += rows * width;
    }
}

// Whether a selected item ties with the next one. Others of that tie may then lie anywhere.
static bool selection_has_tie(const SortRound *row) {
    const int64_t *ranks = row->request->ranks;
    for (int64_t i = 1; i < row->request->rank_count; i++) {
        int64_t last_tied = row->items[ranks[i - 1]] | row->format.position_mask;
        if (ranks[i] > ranks[i - 1] && row->items[ranks[i]] <= last_tied)
            return true;
    }
    return false;
}

static bool finish_row(SortRound *row) {
    const SortRequest *request = row->request;
    if (request->ranks && !selection_has_tie(row))
        return ts_each_chunk(row->count, TS_CHUNK, strip_chunk, row);
    SortRequest all = {.length = row->count, .shared = request->shared};
    if (request->ranks && !ts_sort_keys(&ts_kernels->sort->wide, row->items, 1, &all))
        return false;
    if (row->count > TS_CHUNK)
        return settle_all_ties(row);
    settle_ties(row, 0, row->count);
    return ts_keep_going();
}

bool ts_sort_positions(int64_t *order, int64_t *scratch, const void *x, int64_t rows, const SortRequest *request) {
    int64_t length = request->length;
    int64_t row_bytes = length * ts_dtype_size(request->dtype);
    if (!ts_key_is_whole(request->dtype)) {
        for (int64_t row = 0; row < rows; row++, order += length) {
            FOR_EACH_POLLED (i, length)
                order[i] = i;
            if (!ts_keep_going() || !ts_sort_listed(order, scratch, length, (const char *)x + row * row_bytes, request))
                return false;
        }
        return true;
    }
    SortRound round = {request, x, order, scratch, rows * length, .format.position_mask = position_mask(length)};
    KeyPass pass = {.round = &round, .range = EMPTY_RANGE};
    if (!ts_each_chunk(round.count, TS_CHUNK, make_row_keys, &pass))
        return false;
    bool is_exact = choose_format(&round.format, final_range(&pass.range));
    if (!ts_each_chunk(round.count, TS_CHUNK, make_row_items, &round) ||
        !ts_sort_keys(&ts_kernels->sort->wide, order, rows, request))
        return false;
    if (is_exact)
        return ts_each_chunk(round.count, TS_CHUNK, strip_chunk, &round);
    round.count = length;
    for (int64_t row = 0; row < rows; row++, round.items += length, round.x += row_bytes)
        if (!finish_row(&round))
            return false;
    return true;
}

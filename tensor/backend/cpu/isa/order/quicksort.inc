// Quicksort and quickselect of keys of one width.

static KeyRange K(range)(const void *data, int64_t count) {
    const Key *keys = data;
    Key least = KEY_MAX;
    Key greatest = ~KEY_MAX;
    Key any_bits = 0;
    Key all_bits = -1;
    for (int64_t i = 0; i < count; i++) {
        least = keys[i] < least ? keys[i] : least;
        greatest = keys[i] > greatest ? keys[i] : greatest;
        any_bits |= keys[i];
        all_bits &= keys[i];
    }
    return (KeyRange){least, greatest, (uint64_t)any_bits, (uint64_t)all_bits};
}

static bool K(is_sorted)(const void *data, int64_t count) {
    const Key *keys = data;
    int64_t i = 0;
    while (i + LANES < count && !K(greater_bits)(K(load)(keys + i), K(load)(keys + i + 1)))
        i += LANES;
    for (; i + 1 < count; i++)
        if (keys[i] > keys[i + 1])
            return false;
    return true;
}

ALWAYS_INLINE int64_t K(partition_few)(Key *keys, int64_t count, Key pivot) {
    int64_t low_count = 0;
    for (int64_t i = 0; i < count; i++) {
        Key key = keys[i];
        keys[i] = keys[low_count];
        keys[low_count] = key;
        low_count += key <= pivot;
    }
    return low_count;
}

// Some keys from both ends are set aside, which makes room there. Each further block is read from the end that has less
// room, so there is always enough at both for the block's keys. Last, those set aside fill the gap in the middle.
__attribute__((noinline)) static int64_t K(partition)(void *data, int64_t count, int64_t pivot_key) {
    enum { BLOCK = BLOCK_VECTORS * LANES };
    alignas(VECTOR_BYTES) Key aside[3 * BLOCK];
    Key *keys = data;
    Keys pivot = K(splat)((Key)pivot_key);
    if (count < 2 * BLOCK)
        return K(partition_few)(keys, count, (Key)pivot_key);
    Gap gap = {(char *)keys, (char *)(keys + count), 0};
    int64_t odd = count % BLOCK;
    const Key *unread = keys + BLOCK + odd;
    const Key *unread_end = keys + count - BLOCK;
    UNROLLED
    for (int i = 0; i < BLOCK; i += LANES) {
        K(store)(aside + i, K(load)(unread_end + i));
        K(store)(aside + BLOCK + i, K(load)(keys + i));
        K(store)(aside + 2 * BLOCK + i, K(load)(keys + BLOCK + i));
    }
    while (unread < unread_end) {
        const Key *block = unread;
        if (unread - K(gap_start)(&gap) <= K(gap_end)(&gap) - unread_end) {
            unread += BLOCK;
        } else {
            unread_end -= BLOCK;
            block = unread_end;
        }
        Keys v[BLOCK_VECTORS];
        UNROLLED
        for (int i = 0; i < BLOCK_VECTORS; i++)
            v[i] = K(load)(block + i * LANES);
        UNROLLED
        for (int i = 0; i < BLOCK_VECTORS; i++)
            K(store_apart)(&gap, v[i], LANES, pivot);
    }
    // The part of a vector goes first. The gap is then whole vectors, so the two stores never overlap by halves.
    int64_t whole = 2 * BLOCK + odd - odd % LANES;
    K(store_apart)(&gap, K(load)(aside + whole), (int)(odd % LANES), pivot);
    for (int64_t i = 0; i < whole; i += LANES)
        K(store_apart)(&gap, K(load)(aside + i), LANES, pivot);
    assert(gap.start == gap.end);
    return K(gap_start)(&gap) - keys;
}

// The medians of three vectors, in order.
ALWAYS_INLINE Keys K(sample)(const Key *keys, int64_t count) {
    Keys a = K(load)(keys + count / 8);
    Keys b = K(load)(keys + count / 2);
    Keys c = K(load)(keys + count - count / 8 - LANES);
    Keys medians = K(max)(K(min)(a, b), K(min)(K(max)(a, b), c));
    K(sort_vectors)(&medians, 1);
    return medians;
}

// Chooses a pivot that has keys on both sides, or gives false if all keys are equal. After a lopsided partition the
// pivot bisects the range of the keys. That can happen only once for each of their bits, so no input takes more than
// O(n (log n + bits)) steps.
ALWAYS_INLINE bool K(choose_pivot)(const Key *keys, int64_t count, bool bisect, int64_t *pivot) {
    Keys sample = K(sample)(keys, count);
    int64_t greatest = sample[LANES - 1];
    *pivot = sample[LANES / 2 - 1];
    if (bisect || sample[0] == greatest) {
        KeyRange range = K(range)(keys, count);
        if (range.least == range.greatest)
            return false;
        greatest = range.greatest;
        if (bisect)
            *pivot = range.least + (int64_t)(((uint64_t)greatest - (uint64_t)range.least) / 2);
    }
    *pivot = ts_min(*pivot, greatest - 1);
    return true;
}

// Sorts a part of `whole`, whose other keys are on the right side of it already.
static void K(quicksort)(Key *keys, const KeySpan *whole, KeySpan part, bool bisect) {
    while (part.end - part.first > MAX_ROWS * LANES) {
        int64_t count = part.end - part.first;
        int64_t pivot;
        if (ts_interrupt_requested() || !K(choose_pivot)(keys + part.first, count, bisect, &pivot))
            return;
        int64_t low_count = K(partition)(keys + part.first, count, pivot);
        bisect = !bisect && ts_min(low_count, count - low_count) < count / 16;
        K(quicksort)(keys, whole, ts_subspan(part, part.first, part.first + low_count), bisect);
        part = ts_subspan(part, part.first + low_count, part.end);
    }
    if (part.end - part.first < 2)
        return;
    // The network is filled up with neighbouring keys. Sorting those too moves none of them out of its own part.
    int64_t size = K(network_size)(part.end - part.first);
    K(run_network)(keys + ts_min(part.first, whole->end - size), size);
}

static void K(sort)(void *data, const KeySpan *span) {
    Key *keys = data;
    int64_t count = span->end - span->first;
    if (count < 2)
        return;
    if (count <= MAX_ROWS * LANES)
        K(sort_padded)(keys + span->first, count);
    else if (!K(is_sorted)(keys + span->first, count))
        K(quicksort)(keys, span, *span, false);
}

static void K(sort_each)(void *data, int64_t rows, int64_t length) {
    Key *keys = data;
    int64_t row = 0;
    for (; length <= MAX_ROWS && row + SIDE_BY_SIDE <= rows; row += SIDE_BY_SIDE)
        K(sort_side_by_side)(keys + row * length, length);
    for (; row < rows; row++)
        K(sort)(keys, &(KeySpan){.first = row * length, .end = (row + 1) * length});
}

// A key that at least `wanted` keys do not exceed, and seldom many more. The keys are dealt into twice as many groups,
// and it is the median of their minima. Any keys of a last, partial round are left out.
static Key K(bound_of_least)(Key *restrict minima, const Key *restrict keys, int64_t count, int64_t wanted) {
    int64_t groups = ts_min(ts_pieces(2 * wanted, LANES) * LANES, count);
    memcpy(minima, keys, (size_t)groups * sizeof *keys);
    for (int64_t first = groups; first + groups <= count; first += groups)
        for (int64_t i = 0; i < groups; i += LANES)
            K(store)(minima + i, K(min)(K(load)(minima + i), K(load)(keys + first + i)));
    int64_t rank = wanted - 1;
    K(sort)(minima, &(KeySpan){0, groups, &rank, 1});
    return minima[rank];
}

static int64_t K(shortlist)(int64_t *positions, const void *data, int64_t count, int64_t wanted) {
    assert(wanted > 0 && wanted * TS_SHORTLIST_RATIO <= count);
    const Key *keys = data;
    Key bound = K(bound_of_least)((Key *)positions, keys, count, wanted);
    int64_t listed = 0;
    for (int64_t first = 0; first < count; first += 64) {
        // Once enough are listed, a later key that only equals the bound cannot be among the first.
        if (listed >= wanted && bound == ~KEY_MAX)
            break;
        Key limit = bound - (listed >= wanted);
        int64_t length = ts_min(64, count - first);
        uint64_t above = length < 64 ? UINT64_MAX << length : 0;
        int64_t i = 0;
        for (; i + LANES <= length; i += LANES)
            above |= (uint64_t)K(greater_bits)(K(load)(keys + first + i), K(splat)(limit)) << i;
        for (; i < length; i++)
            above |= (uint64_t)(keys[first + i] > limit) << i;
        for (uint64_t chosen = ~above; chosen; chosen &= chosen - 1)
            positions[listed++] = first + __builtin_ctzll(chosen);
    }
    return listed;
}

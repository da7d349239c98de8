// Each block follows a header that has its size. A small block is rounded up to a size class and comes from malloc, and
// a large one is whole pages. One thread keeps the blocks that it frees, small ones in a list for each class.
#include "tensor/core/memory.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/core/error.h"
#include "tensor/core/system/machine.h"
#include "tensor/core/system/pages.h"

// A sanitizer can only watch blocks that come from malloc and go straight back to it.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED false
#endif

enum {
    FINE_STEP = 32, // Up to MAX_FINE_BYTES sizes are rounded to this step, and above it to four steps per doubling.
    MAX_FINE_BYTES = 1024,
    MAX_SMALL_BYTES = 128 << 10, // Larger blocks are whole pages.
    CLASS_COUNT = MAX_FINE_BYTES / FINE_STEP + 4 * 7 + 1,
    MAX_SMALL_CACHE_BYTES = 16 << 20,
    PAGE_CACHE_SLACK = 48 << 20,
    ALWAYS_AVAILABLE = 32 << 20, // Below this the machine's limit is not looked up, which keeps start-up quick.
    // Large blocks start at different offsets into their pages, or their elements would compete for cache sets.
    COLOUR_STEP = 256,
    COLOURS = 16,
};

typedef struct BlockHeader {
    size_t bytes; // what the block counts for, this header included
    union {
        struct BlockHeader *next; // in a free list
        struct {
            uint32_t before, after; // how far the block's pages reach beyond it
        } margin;
    };
} BlockHeader;

static _Thread_local struct {
    bool owns_cache;
    Allocations asked;
    uint64_t failing_call;
    bool only_interrupts; // that call succeeds
} self;

static struct {
    BlockHeader *free[CLASS_COUNT];
    size_t bytes;
} cache;

// The cache's owner has a count of its own, which it can update without a locked instruction. Blocks may change
// threads, so only the sum of the two means anything.
static atomic_size_t owner_live, others_live;
static atomic_size_t peak, all_time_peak;
static atomic_size_t limit; // 0 until it is set or looked up

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static size_t load(atomic_size_t *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static void store(atomic_size_t *counter, size_t value) {
    atomic_store_explicit(counter, value, memory_order_relaxed);
}

// A decrease is a change that wraps around.
static inline void count_live(size_t change) {
    if (self.owns_cache)
        store(&owner_live, load(&owner_live) + change);
    else
        atomic_fetch_add_explicit(&others_live, change, memory_order_relaxed);
}

size_t ts_memory_live(void) {
    return load(&owner_live) + load(&others_live);
}

static void note_peak(void) {
    size_t live = ts_memory_live();
    if (live > load(&peak))
        store(&peak, live);
    if (live > load(&all_time_peak))
        store(&all_time_peak, live);
}

// Rounds a small size up to that of its class, and gives the class.
static inline int size_class(size_t *bytes) {
    assert(*bytes >= sizeof(BlockHeader) && *bytes <= MAX_SMALL_BYTES);
    if (*bytes <= MAX_FINE_BYTES) {
        *bytes = (*bytes + FINE_STEP - 1) & ~(size_t)(FINE_STEP - 1);
        return (int)(*bytes / FINE_STEP);
    }
    // The size's three leading bits are kept. The first doubling above MAX_FINE_BYTES has a shift of 8.
    int shift = 61 - __builtin_clzll(*bytes - 1);
    size_t steps = ((*bytes - 1) >> shift) + 1; // from 5 to 8
    *bytes = steps << shift;
    return MAX_FINE_BYTES / FINE_STEP + 4 * (shift - 8) + (int)steps - 4;
}

static bool is_paged(size_t bytes) {
    return !SANITIZED && bytes > MAX_SMALL_BYTES;
}

static Pages pages_of(BlockHeader *header) {
    assert(is_paged(header->bytes));
    char *start = (char *)header - header->margin.before;
    return (Pages){start, header->margin.before + header->bytes + header->margin.after};
}

// Lays a block of at least `bytes` into pages. Spare room that the margin cannot record becomes part of the block.
static BlockHeader *place_block(Pages pages, size_t before, size_t bytes) {
    assert(before + bytes <= pages.bytes);
    BlockHeader *header = (BlockHeader *)(void *)(pages.start + before);
    size_t after = pages.bytes - before - bytes;
    if (after > UINT32_MAX)
        after = 0;
    header->margin.before = (uint32_t)before;
    header->margin.after = (uint32_t)after;
    header->bytes = pages.bytes - before - after;
    return header;
}

typedef struct {
    char text[32];
} SizeText;

static SizeText size_text(size_t bytes) {
    static const char *const units[] = {"bytes", "KB", "MB", "GB", "TB", "PB", "EB"};
    int unit = 0;
    double amount = (double)bytes;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    SizeText size;
    snprintf(size.text, sizeof size.text, "%.4g %s", amount, units[unit]);
    return size;
}

static void *fail_refused(size_t bytes) {
    ts_error_set(TS_NO_MEMORY, "out of memory: the system refused %s, with %s in use", size_text(bytes).text,
                 size_text(ts_memory_live()).text);
    return NULL;
}

static bool check_limit(size_t bytes) {
    size_t live = ts_memory_live();
    if (!load(&limit) && bytes < ALWAYS_AVAILABLE && live < ALWAYS_AVAILABLE)
        return true;
    size_t most = ts_memory_limit();
    if (bytes <= most && live <= most - bytes)
        return true;
    return ts_fail_as(TS_NO_MEMORY, "out of memory: %s more is needed, with %s in use and a limit of %s",
                      size_text(bytes).text, size_text(live).text, size_text(most).text);
}

// Before fresh pages are taken, the cache shrinks so that the process does not grow far beyond the most it has needed.
static void make_room(size_t bytes) {
    if (!self.owns_cache)
        return;
    size_t needed = ts_memory_live() + bytes;
    size_t most_needed = larger(needed, load(&all_time_peak));
    size_t footprint = most_needed + larger(most_needed / 4, PAGE_CACHE_SLACK);
    if (load(&limit))
        footprint = smaller(footprint, load(&limit));
    ts_pages_trim(larger(footprint, needed) - needed);
}

// Sets `*zeroed`, unless that is NULL, if the pages are fresh.
static BlockHeader *allocate_pages(size_t bytes, bool *zeroed) {
    size_t room = bytes + (size_t)COLOURS * COLOUR_STEP;
    Pages pages = {0};
    if (self.owns_cache)
        pages = ts_pages_reuse(room);
    if (!pages.start) {
        make_room(room);
        pages = ts_pages_map(room);
        if (!pages.start)
            return NULL;
        if (zeroed)
            *zeroed = true;
    }
    // The colour follows from the address, so a reused block covers the same lines as before.
    uint64_t hash = (uint64_t)(uintptr_t)pages.start * 0x9e3779b97f4a7c15U;
    size_t colour = (hash >> 40) % COLOURS;
    return place_block(pages, colour * COLOUR_STEP, bytes);
}

static BlockHeader *allocate_from_system(size_t bytes, bool *zeroed) {
    if (is_paged(bytes))
        return allocate_pages(bytes, zeroed);
    BlockHeader *header = malloc(bytes);
    if (header)
        header->bytes = bytes;
    return header;
}

// It is kept out of line so that the cached path, which is far more common, need not save registers for it.
__attribute__((noinline)) static void *allocate_uncached(size_t bytes, bool *zeroed) {
    if (!check_limit(bytes))
        return NULL;
    BlockHeader *header = allocate_from_system(bytes, zeroed);
    if (!header) {
        ts_memory_trim();
        header = allocate_from_system(bytes, zeroed);
    }
    if (!header)
        return fail_refused(bytes);
    count_live(header->bytes);
    note_peak();
    return header + 1;
}

// Counts a request, and says whether it may go ahead.
static inline bool admit_request(size_t bytes) {
    self.asked.bytes += bytes;
    self.asked.calls++;
    bool possible = bytes <= SIZE_MAX / 2;
    if (self.asked.calls != self.failing_call && possible)
        return true;
    if (self.only_interrupts && possible) {
        ts_interrupt(true);
        return true;
    }
    fail_refused(bytes);
    return false;
}

// The bytes include the header. Gives NULL if the cache has no such block.
static inline void *take_cached(size_t *bytes) {
    if (SANITIZED || *bytes > MAX_SMALL_BYTES)
        return NULL;
    BlockHeader **list = &cache.free[size_class(bytes)];
    if (!self.owns_cache || !*list)
        return NULL;
    BlockHeader *header = *list;
    assert(header->bytes == *bytes && cache.bytes >= *bytes);
    *list = header->next;
    cache.bytes -= *bytes;
    count_live(*bytes);
    return header + 1;
}

// Sets `*zeroed`, unless that is NULL, if the block is known to hold zeros.
__attribute__((always_inline)) static inline void *allocate(size_t bytes, bool *zeroed) {
    if (!admit_request(bytes))
        return NULL;
    bytes += sizeof(BlockHeader);
    void *block = take_cached(&bytes);
    if (block)
        return block;
    return allocate_uncached(bytes, zeroed);
}

void *ts_alloc(size_t bytes) {
    return allocate(bytes, NULL);
}

static size_t saturating_product(size_t count, size_t item_bytes) {
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes))
        return SIZE_MAX;
    return bytes;
}

void *ts_alloc_array(size_t count, size_t item_bytes) {
    return ts_alloc(saturating_product(count, item_bytes));
}

void *ts_alloc_zeroed(size_t count, size_t item_bytes) {
    size_t bytes = saturating_product(count, item_bytes);
    bool zeroed = false;
    void *block = allocate(bytes, &zeroed);
    if (block && !zeroed)
        memset(block, 0, bytes);
    return block;
}

// Out of line for the same reason as allocate_uncached.
__attribute__((noinline)) static void free_uncached(BlockHeader *header) {
    if (!is_paged(header->bytes))
        free(header);
    else if (self.owns_cache)
        ts_pages_keep(pages_of(header));
    else
        ts_pages_unmap(pages_of(header));
}

void ts_free(void *block) {
    if (!block)
        return;
    BlockHeader *header = (BlockHeader *)block - 1;
    size_t bytes = header->bytes;
    assert(bytes >= sizeof(BlockHeader));
    count_live(-bytes);
    if (SANITIZED || is_paged(bytes) || !self.owns_cache || cache.bytes >= MAX_SMALL_CACHE_BYTES) {
        free_uncached(header);
        return;
    }
    BlockHeader **list = &cache.free[size_class(&bytes)];
    header->next = *list;
    *list = header;
    cache.bytes += bytes;
}

// The system moves the pages, so the old and the new block never exist side by side.
static void *resize_pages(BlockHeader *header, size_t bytes) {
    size_t old_bytes = header->bytes;
    size_t before = header->margin.before;
    if (bytes > old_bytes) {
        if (!check_limit(bytes - old_bytes))
            return NULL;
        make_room(bytes - old_bytes);
    }
    Pages pages = ts_pages_resize(pages_of(header), before + bytes);
    if (!pages.start)
        return fail_refused(bytes);
    header = place_block(pages, before, bytes);
    count_live(header->bytes - old_bytes);
    note_peak();
    return header + 1;
}

void *ts_realloc(void *block, size_t bytes) {
    if (!block)
        return ts_alloc(bytes);
    BlockHeader *header = (BlockHeader *)block - 1;
    if (is_paged(header->bytes) && is_paged(bytes)) {
        if (!admit_request(bytes))
            return NULL;
        return resize_pages(header, bytes + sizeof(BlockHeader));
    }
    void *moved = ts_alloc(bytes);
    if (!moved)
        return NULL;
    memcpy(moved, block, smaller(bytes, ts_block_capacity(block)));
    ts_free(block);
    return moved;
}

size_t ts_block_capacity(const void *block) {
    return ((const BlockHeader *)block - 1)->bytes - sizeof(BlockHeader);
}

bool ts_reserve(void *items, size_t *capacity, size_t needed, size_t item_bytes) {
    if (needed <= *capacity)
        return true;
    size_t grown = larger(needed, *capacity + *capacity / 2 + 8);
    // The array's pointer has a type of its own, so it may not be read or written as a `void *`.
    void *block;
    memcpy(&block, items, sizeof block);
    block = ts_realloc(block, saturating_product(grown, item_bytes));
    if (!block)
        return false;
    memcpy(items, &block, sizeof block);
    *capacity = grown;
    return true;
}

void ts_memory_use_cache(void) {
    static atomic_flag taken = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&taken))
        self.owns_cache = true;
}

void ts_memory_trim(void) {
    if (!self.owns_cache)
        return;
    for (int i = 0; i < CLASS_COUNT; i++) {
        while (cache.free[i]) {
            BlockHeader *header = cache.free[i];
            cache.free[i] = header->next;
            free(header);
        }
    }
    cache.bytes = 0;
    ts_pages_trim(0);
}

void ts_memory_set_limit(size_t bytes) {
    store(&limit, bytes);
}

size_t ts_memory_limit(void) {
    if (!load(&limit))
        store(&limit, ts_machine_memory());
    return load(&limit);
}

size_t ts_memory_peak(void) {
    note_peak();
    return load(&peak);
}

void ts_memory_reset_peak(void) {
    store(&peak, ts_memory_live());
}

Allocations ts_allocations(void) {
    return self.asked;
}

void ts_memory_fail_at(uint64_t n) {
    // With an n of 0 that call has been made already, so no other matches.
    self.failing_call = self.asked.calls + n;
    self.only_interrupts = false;
}

void ts_memory_interrupt_at(uint64_t n) {
    ts_memory_fail_at(n);
    self.only_interrupts = true;
}

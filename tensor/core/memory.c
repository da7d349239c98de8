#include "tensor/core/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/core/error.h"
#include "tensor/core/machine.h"
#include "tensor/core/pages.h"

// A sanitizer can only watch blocks that come from malloc and go straight back to it.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED false
#endif

enum {
    FINE_STEP = 32, // Up to FINE_MAX sizes are rounded to this step, and above it to four steps per doubling.
    FINE_MAX = 1024,
    SMALL_MAX = 128 << 10, // Larger blocks are whole pages.
    CLASS_COUNT = FINE_MAX / FINE_STEP + 4 * 7 + 1,
    SMALL_CACHE_MAX = 16 << 20,
    PAGE_CACHE_SLACK = 48 << 20,
    ALWAYS_AVAILABLE = 32 << 20, // Below this the machine's limit is not looked up, which keeps start-up quick.
    // Large blocks start at different offsets into their pages, or their elements would compete for cache sets.
    COLOUR_STEP = 256,
    COLOURS = 16,
};

typedef struct Header {
    size_t bytes; // what the block counts for, this header included
    union {
        struct Header *next; // in a free list
        struct {
            uint32_t before, after; // how far the block's pages reach beyond it
        } margin;
    };
} Header;

static _Thread_local struct {
    bool owns_cache;
    Allocations asked;
    uint64_t failing_call;
    bool only_interrupts; // that call succeeds
} self;

static struct {
    Header *free[CLASS_COUNT];
    size_t bytes;
} cache;

// The cache's owner has a count of its own, which it can update without a locked instruction. Blocks may change
// threads, so only the sum of the two means anything.
static atomic_size_t owner_live, others_live;
static atomic_size_t peak, highest, limit;

static size_t load(atomic_size_t *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static void store(atomic_size_t *counter, size_t value) {
    atomic_store_explicit(counter, value, memory_order_relaxed);
}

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
    if (live > load(&highest))
        store(&highest, live);
}

// Rounds a small size up to that of its class, and gives the class.
static inline int size_class(size_t *bytes) {
    if (*bytes <= FINE_MAX) {
        *bytes = (*bytes + FINE_STEP - 1) & ~(size_t)(FINE_STEP - 1);
        return (int)(*bytes / FINE_STEP);
    }
    int shift = 61 - __builtin_clzll(*bytes - 1);
    size_t steps = ((*bytes - 1) >> shift) + 1; // from 5 to 8
    *bytes = steps << shift;
    return FINE_MAX / FINE_STEP + 4 * (shift - 8) + (int)steps - 4;
}

static bool is_paged(size_t bytes) {
    return !SANITIZED && bytes > SMALL_MAX;
}

static Pages pages_of(Header *header) {
    return (Pages){(char *)header - header->margin.before,
                   header->margin.before + header->bytes + header->margin.after};
}

// Lays a block of at least `bytes` into pages. Spare room that the margin cannot record becomes part of the block.
static Header *place(Pages pages, size_t before, size_t bytes) {
    Header *header = (Header *)(void *)(pages.start + before);
    size_t after = pages.bytes - before - bytes;
    header->margin.before = (uint32_t)before;
    header->margin.after = after > UINT32_MAX ? 0 : (uint32_t)after;
    header->bytes = pages.bytes - before - header->margin.after;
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

static void *refused(size_t bytes) {
    ts_error_set(TS_NO_MEMORY, "out of memory: the system refused %s, with %s in use", size_text(bytes).text,
                 size_text(ts_memory_live()).text);
    return NULL;
}

static bool within_limit(size_t bytes) {
    size_t live = ts_memory_live();
    if (!load(&limit) && bytes < ALWAYS_AVAILABLE && live < ALWAYS_AVAILABLE)
        return true;
    size_t most = ts_memory_limit();
    return (bytes <= most && live <= most - bytes) ||
           ts_fail_as(TS_NO_MEMORY, "out of memory: %s more is needed, with %s in use and a limit of %s",
                      size_text(bytes).text, size_text(live).text, size_text(most).text);
}

// Before fresh pages are taken, the cache shrinks so that the process does not grow far beyond the most it has needed.
static void make_room(size_t bytes) {
    if (!self.owns_cache)
        return;
    size_t needed = ts_memory_live() + bytes, most = needed > load(&highest) ? needed : load(&highest);
    size_t footprint = most + (most / 4 > PAGE_CACHE_SLACK ? most / 4 : PAGE_CACHE_SLACK);
    if (load(&limit) && footprint > load(&limit))
        footprint = load(&limit);
    ts_pages_trim(footprint > needed ? footprint - needed : 0);
}

static Header *allocate_pages(size_t bytes, bool *zeroed) {
    size_t room = bytes + (size_t)COLOURS * COLOUR_STEP;
    Pages pages = self.owns_cache ? ts_pages_reuse(room) : (Pages){0};
    if (!pages.start) {
        make_room(room);
        pages = ts_pages_map(room);
        *zeroed = true;
    }
    // The colour follows from the address, so a reused block covers the same lines as before.
    uint64_t mixed = (uint64_t)(uintptr_t)pages.start * 0x9e3779b97f4a7c15U;
    return pages.start ? place(pages, (mixed >> 40) % COLOURS * COLOUR_STEP, bytes) : NULL;
}

static Header *allocate_from_system(size_t bytes, bool *zeroed) {
    if (is_paged(bytes))
        return allocate_pages(bytes, zeroed);
    Header *header = malloc(bytes);
    if (header)
        header->bytes = bytes;
    return header;
}

__attribute__((noinline)) static void *allocate_uncached(size_t bytes, bool *zeroed) {
    if (!within_limit(bytes))
        return NULL;
    Header *header = allocate_from_system(bytes, zeroed);
    if (!header) {
        ts_memory_trim();
        header = allocate_from_system(bytes, zeroed);
    }
    if (!header)
        return refused(bytes);
    count_live(header->bytes);
    note_peak();
    return header + 1;
}

// Counts a request, and says whether it may go ahead.
static inline bool ask(size_t bytes) {
    self.asked.bytes += bytes;
    if (++self.asked.calls != self.failing_call && bytes <= SIZE_MAX / 2)
        return true;
    if (self.only_interrupts && bytes <= SIZE_MAX / 2) {
        ts_interrupt(true);
        return true;
    }
    refused(bytes);
    return false;
}

static inline void *allocate(size_t bytes, bool *zeroed) {
    if (!ask(bytes))
        return NULL;
    bytes += sizeof(Header);
    if (!SANITIZED && bytes <= SMALL_MAX) {
        Header **list = &cache.free[size_class(&bytes)];
        if (self.owns_cache && *list) {
            Header *header = *list;
            *list = header->next;
            cache.bytes -= bytes;
            count_live(bytes);
            return header + 1;
        }
    }
    return allocate_uncached(bytes, zeroed);
}

void *ts_alloc(size_t bytes) {
    bool zeroed;
    return allocate(bytes, &zeroed);
}

static size_t saturating_product(size_t count, size_t item_bytes) {
    size_t bytes;
    return __builtin_mul_overflow(count, item_bytes, &bytes) ? SIZE_MAX : bytes;
}

void *ts_alloc_array(size_t count, size_t item_bytes) {
    return ts_alloc(saturating_product(count, item_bytes));
}

void *ts_alloc_zeroed(size_t count, size_t item_bytes) {
    size_t bytes = saturating_product(count, item_bytes);
    bool zeroed = false;
    void *block = allocate(bytes, &zeroed);
    return block && !zeroed ? memset(block, 0, bytes) : block;
}

void ts_free(void *block) {
    if (!block)
        return;
    Header *header = (Header *)block - 1;
    size_t bytes = header->bytes;
    count_live(-bytes);
    if (is_paged(bytes)) {
        (self.owns_cache ? ts_pages_keep : ts_pages_unmap)(pages_of(header));
    } else if (!SANITIZED && self.owns_cache && cache.bytes < SMALL_CACHE_MAX) {
        Header **list = &cache.free[size_class(&bytes)];
        header->next = *list;
        *list = header;
        cache.bytes += bytes;
    } else {
        free(header);
    }
}

// The system moves the pages, so the old and the new block never exist side by side.
static void *resize_pages(Header *header, size_t bytes) {
    size_t old_bytes = header->bytes, before = header->margin.before;
    if (bytes > old_bytes) {
        if (!within_limit(bytes - old_bytes))
            return NULL;
        make_room(bytes - old_bytes);
    }
    Pages pages = ts_pages_resize(pages_of(header), before + bytes);
    if (!pages.start)
        return refused(bytes);
    header = place(pages, before, bytes);
    count_live(header->bytes - old_bytes);
    note_peak();
    return header + 1;
}

void *ts_realloc(void *block, size_t bytes) {
    if (!block)
        return ts_alloc(bytes);
    Header *header = (Header *)block - 1;
    if (is_paged(header->bytes) && is_paged(bytes))
        return ask(bytes) ? resize_pages(header, bytes + sizeof(Header)) : NULL;
    void *moved = ts_alloc(bytes);
    if (moved) {
        size_t old_bytes = header->bytes - sizeof(Header);
        memcpy(moved, block, bytes < old_bytes ? bytes : old_bytes);
        ts_free(block);
    }
    return moved;
}

size_t ts_block_capacity(const void *block) {
    return ((const Header *)block - 1)->bytes - sizeof(Header);
}

bool ts_reserve(void *items, size_t *capacity, size_t needed, size_t item_bytes) {
    if (needed <= *capacity)
        return true;
    size_t grown = *capacity + *capacity / 2 + 8;
    if (grown < needed)
        grown = needed;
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
            Header *header = cache.free[i];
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
    self.failing_call = n ? self.asked.calls + n : 0;
    self.only_interrupts = false;
}

void ts_memory_interrupt_at(uint64_t n) {
    ts_memory_fail_at(n);
    self.only_interrupts = true;
}

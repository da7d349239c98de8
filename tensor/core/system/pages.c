#include "tensor/core/system/pages.h"

#include <assert.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, MAX_CACHED = 256 };

static Pages cached[MAX_CACHED]; // the oldest first
static int cached_count;
static size_t cached_bytes;

static size_t whole_pages(size_t bytes) {
    size_t page = (size_t)getpagesize();
    return (bytes + page - 1) & ~(page - 1);
}

Pages ts_pages_map(size_t bytes) {
    bytes = whole_pages(bytes);
    // A huge page must be aligned to its size. So more is mapped than is needed, and the two ends are given back.
    size_t slack = 0;
    if (bytes >= HUGE_PAGE)
        slack = HUGE_PAGE;
    char *start = mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return (Pages){0};
    if (slack) {
        size_t head = -(uintptr_t)start & (HUGE_PAGE - 1);
        if (head)
            munmap(start, head);
        start += head;
        munmap(start + bytes, slack - head);
        madvise(start, bytes, MADV_HUGEPAGE);
    }
    return (Pages){start, bytes};
}

Pages ts_pages_resize(Pages pages, size_t bytes) {
    bytes = whole_pages(bytes);
    char *start = mremap(pages.start, pages.bytes, bytes, MREMAP_MAYMOVE);
    if (start == MAP_FAILED)
        return (Pages){0};
    if (bytes >= HUGE_PAGE)
        madvise(start, bytes, MADV_HUGEPAGE);
    return (Pages){start, bytes};
}

void ts_pages_unmap(Pages pages) {
    munmap(pages.start, pages.bytes);
}

static Pages take_cached(int index) {
    assert(index < cached_count && cached[index].bytes <= cached_bytes);
    Pages pages = cached[index];
    cached_count--;
    cached_bytes -= pages.bytes;
    memmove(cached + index, cached + index + 1, (size_t)(cached_count - index) * sizeof *cached);
    return pages;
}

void ts_pages_keep(Pages pages) {
    assert(pages.start && pages.bytes == whole_pages(pages.bytes));
    if (cached_count == MAX_CACHED)
        ts_pages_unmap(take_cached(0));
    cached[cached_count++] = pages;
    cached_bytes += pages.bytes;
}

Pages ts_pages_reuse(size_t bytes) {
    // Of equal blocks the newest wins, as it is the likeliest to be in a processor cache.
    int best = -1;
    size_t best_bytes = bytes + bytes / 8;
    for (int i = 0; i < cached_count; i++) {
        if (cached[i].bytes >= bytes && cached[i].bytes <= best_bytes) {
            best = i;
            best_bytes = cached[i].bytes;
        }
    }
    if (best < 0)
        return (Pages){0};
    return take_cached(best);
}

void ts_pages_trim(size_t bytes) {
    while (cached_bytes > bytes)
        ts_pages_unmap(take_cached(0));
}

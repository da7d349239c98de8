// Large blocks straight from the system, and a cache of them, since fresh pages cost more than most kernels.
// Only the allocator uses this.
#ifndef TENSOR_CORE_SYSTEM_PAGES_H
#define TENSOR_CORE_SYSTEM_PAGES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *start; // NULL on failure
    size_t bytes;
} Pages;

// At least `bytes` of zeros, on huge pages where the system grants them.
Pages ts_pages_map(size_t bytes);
Pages ts_pages_resize(Pages pages, size_t bytes);
void ts_pages_unmap(Pages pages);

// The cache belongs to one thread.
void ts_pages_keep(Pages pages);
// The cached block that fits best, if one is not much too large.
Pages ts_pages_reuse(size_t bytes);
// Unmaps the oldest blocks until at most `bytes` are cached.
void ts_pages_trim(size_t bytes);

#endif

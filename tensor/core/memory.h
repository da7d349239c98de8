// The one allocator. It counts live bytes, enforces a limit, caches freed blocks and can be told to fail.
//
// Any thread may allocate and free. A failure records TS_NO_MEMORY and gives NULL.
#ifndef TENSOR_CORE_MEMORY_H
#define TENSOR_CORE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Blocks are aligned to 16 bytes. A size of 0 gives a valid block.
void *ts_alloc(size_t bytes);
void *ts_alloc_array(size_t count, size_t item_bytes);
void *ts_alloc_zeroed(size_t count, size_t item_bytes);
void ts_free(void *block);

// Resizes a block, or allocates one if it is NULL. On failure the old block stays valid.
void *ts_realloc(void *block, size_t bytes);

// How many bytes a block can hold, which is at least what was asked for.
size_t ts_block_capacity(const void *block);

// Makes room for `needed` items in a growing array. `items` is the address of the array's pointer.
bool ts_reserve(void *items, size_t *capacity, size_t needed, size_t item_bytes);

// Rounds a pointer up to a cache line. Allocate TS_ALIGNMENT bytes more than needed to leave room for that.
enum { TS_ALIGNMENT = 64 };
static inline void *ts_align(void *pointer) {
    return (char *)pointer + (-(uintptr_t)pointer & (TS_ALIGNMENT - 1));
}

// Lets the calling thread keep freed blocks for reuse. The first thread to call it, normally the main one, gets the
// cache; without it every request goes to the system.
void ts_memory_use_cache(void);

// Gives cached blocks back to the system.
void ts_memory_trim(void);

// The most that may be live. By default it is what the machine or the control group has.
void ts_memory_set_limit(size_t bytes);
size_t ts_memory_limit(void);

size_t ts_memory_live(void);

// The most that was live since the last reset.
size_t ts_memory_peak(void);
void ts_memory_reset_peak(void);

// What the calling thread has asked for so far, cached or not.
typedef struct {
    uint64_t calls, bytes;
} Allocations;
Allocations ts_allocations(void);

// Makes the calling thread's nth next allocation fail, counting from 1; 0 turns that off. For tests of error paths.
void ts_memory_fail_at(uint64_t n);

// Likewise, but the allocation succeeds and asks for an interrupt, so that a test can stop work at any point.
void ts_memory_interrupt_at(uint64_t n);

#endif

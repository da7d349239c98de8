// Where lang/ gets its memory. Any request may fail.
#ifndef LANG_ALLOCATOR_H
#define LANG_ALLOCATOR_H

#include <stddef.h>

typedef struct {
    // Resizes a block, or allocates one if it is NULL. On failure it gives NULL and the old block stays valid.
    void *(*resize)(void *block, size_t bytes);
    // Frees a block, which may be NULL.
    void (*release)(void *block);
} Allocator;

#endif

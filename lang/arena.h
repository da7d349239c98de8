// Memory that is handed out piece by piece and freed all at once.
#ifndef LANG_ARENA_H
#define LANG_ARENA_H

#include <stdbool.h>

#include "lang/allocator.h"

// It starts with only its allocator set.
typedef struct {
    const Allocator *allocator;
    struct ArenaBlock *blocks;
    char *next;
    size_t room, block_size;
    bool failed; // whether any request has been refused
} Arena;

// Gives zeroed memory, aligned for pointers and doubles, or NULL.
void *arena_alloc(Arena *arena, size_t count, size_t item_bytes);

// Copies bytes, and puts a NUL after them.
char *arena_string(Arena *arena, const char *bytes, size_t length);

// Makes room for one more item after `count` in a growing array. `items` is the address of the array's pointer.
bool arena_grow(Arena *arena, void *items, size_t *capacity, size_t count, size_t item_bytes);

void arena_free(Arena *arena);

#endif

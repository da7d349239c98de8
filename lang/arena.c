// Memory that is handed out piece by piece and freed all at once.
#include "lang/arena.h"

#include <stdint.h>
#include <string.h>

// Blocks double in size, so that a one-line program touches little memory and a long one makes few requests.
enum { FIRST_BLOCK_BYTES = 4 << 10, MAX_BLOCK_BYTES = 1 << 20, ALIGNMENT = 8, FIRST_CAPACITY = 8 };

typedef struct ArenaBlock {
    struct ArenaBlock *next;
    _Alignas(ALIGNMENT) char bytes[];
} ArenaBlock;

static char *add_block(Arena *arena, size_t bytes) {
    ArenaBlock *block = arena->allocator->resize(NULL, sizeof *block + bytes);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

static char *take(Arena *arena, size_t count, size_t item_bytes) {
    size_t bytes;
    if (arena->failed || __builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > arena->room || !arena->next) {
        size_t size = arena->block_size ? arena->block_size : FIRST_BLOCK_BYTES;
        if (bytes > size / 2)
            return add_block(arena, bytes);
        if (!(arena->next = add_block(arena, size)))
            return NULL;
        arena->room = size;
        arena->block_size = size < MAX_BLOCK_BYTES ? 2 * size : size;
    }
    char *piece = arena->next;
    arena->next += bytes;
    arena->room -= bytes;
    return piece;
}

void *arena_alloc(Arena *arena, size_t count, size_t item_bytes) {
    char *piece = take(arena, count, item_bytes);
    return piece ? memset(piece, 0, count * item_bytes) : NULL;
}

char *arena_string(Arena *arena, const char *bytes, size_t length) {
    char *copy = arena_alloc(arena, length + 1, 1);
    return copy && length ? memcpy(copy, bytes, length) : copy;
}

bool arena_grow(Arena *arena, void *items, size_t *capacity, size_t count, size_t item_bytes) {
    if (count < *capacity)
        return true;
    size_t larger = *capacity ? 2 * *capacity : FIRST_CAPACITY;
    char *old, *new = take(arena, larger, item_bytes);
    if (!new)
        return false;
    memcpy(&old, items, sizeof old);
    if (count)
        memcpy(new, old, count * item_bytes);
    memcpy(items, &new, sizeof new);
    *capacity = larger;
    return true;
}

void arena_free(Arena *arena) {
    while (arena->blocks) {
        ArenaBlock *block = arena->blocks;
        arena->blocks = block->next;
        arena->allocator->release(block);
    }
    *arena = (Arena){.allocator = arena->allocator};
}

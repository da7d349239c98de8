// Memory that is handed out piece by piece and freed all at once.
#include "lang/arena.h"

#include <assert.h>
#include <stdint.h>
#include <string.h>

// Blocks grow by half, so that a long program makes few requests. They start small, since the REPL keeps the arena of
// every entry that has a function.
enum { FIRST_BLOCK_BYTES = 256, MAX_BLOCK_BYTES = 1 << 20, ALIGNMENT = 8, FIRST_CAPACITY = 2 };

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

// Starts a new block to cut pieces from. What is left of the old one is not used.
static bool refill(Arena *arena, size_t size) {
    arena->next = add_block(arena, size);
    if (!arena->next)
        return false;
    arena->room = size;
    arena->block_size = size < MAX_BLOCK_BYTES ? size + size / 2 : size;
    return true;
}

// As arena_alloc, but the memory is not zeroed.
static char *take(Arena *arena, size_t count, size_t item_bytes) {
    size_t bytes;
    if (arena->failed || __builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > arena->room || !arena->next) {
        size_t size = arena->block_size ? arena->block_size : FIRST_BLOCK_BYTES;
        // A large piece gets a block of its own, so that the room in the present one is not wasted.
        if (bytes > size / 2)
            return add_block(arena, bytes);
        if (!refill(arena, size))
            return NULL;
    }
    assert(bytes <= arena->room);
    char *piece = arena->next;
    arena->next += bytes;
    arena->room -= bytes;
    return piece;
}

void *arena_alloc(Arena *arena, size_t count, size_t item_bytes) {
    char *piece = take(arena, count, item_bytes);
    if (piece)
        memset(piece, 0, count * item_bytes);
    return piece;
}

char *arena_string(Arena *arena, const char *bytes, size_t length) {
    char *copy = arena_alloc(arena, length + 1, 1);
    if (copy && length > 0)
        memcpy(copy, bytes, length);
    return copy;
}

bool arena_grow(Arena *arena, void *items, size_t *capacity, size_t count, size_t item_bytes) {
    assert(count <= *capacity);
    if (count < *capacity)
        return true;
    size_t larger = *capacity ? 2 * *capacity : FIRST_CAPACITY;
    char *grown = take(arena, larger, item_bytes);
    if (!grown)
        return false;
    // `items` points to a pointer of another type, which only memcpy may read and write as a `char *`.
    char *old;
    memcpy(&old, items, sizeof old);
    if (count > 0)
        memcpy(grown, old, count * item_bytes);
    memcpy(items, &grown, sizeof grown);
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

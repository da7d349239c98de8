#include "tensor/compile/frames.h"

// Each block is twice as large as the one before, up to a size at which the unused part of the last is no burden.
enum { FIRST_BLOCK_BYTES = 16 << 10, MAX_BLOCK_BYTES = 4 << 20 };

// Its frames follow it. The blocks after the top are empty, and are kept for the next round.
struct FrameBlock {
    FrameBlock *next;
    size_t bytes;
};

size_t ts_frame_bytes(Tensor *const *values, int count) {
    size_t end = 0;
    for (int i = 0; i < count; i++)
        ts_frame_place(&end, values[i]);
    return (size_t)ts_pieces(ts_max((int64_t)end, 1), FRAME_ALIGNMENT) * FRAME_ALIGNMENT;
}

static void free_blocks(FrameBlock *block) {
    while (block) {
        FrameBlock *next = block->next;
        ts_free(block);
        block = next;
    }
}

static bool enter_next_block(FrameStack *stack, size_t bytes) {
    FrameBlock *last = stack->top.block;
    FrameBlock **link = last ? &last->next : &stack->first;
    if (*link && (*link)->bytes < bytes) {
        free_blocks(*link);
        *link = NULL;
    }
    if (!*link) {
        int64_t usual = last ? ts_min(2 * (int64_t)last->bytes, MAX_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
        size_t room = (size_t)ts_max(usual / (int64_t)bytes, 1) * bytes;
        *link = ts_alloc(sizeof(FrameBlock) + room);
        if (!*link)
            return false;
        **link = (FrameBlock){.bytes = room};
    }
    char *start = (char *)(*link + 1);
    stack->top = (FrameMark){start, start + (*link)->bytes, *link};
    return true;
}

char *ts_frame_new(FrameStack *stack, size_t bytes) {
    assert(bytes > 0 && bytes % FRAME_ALIGNMENT == 0);
    bool fits = stack->top.block && bytes <= (size_t)(stack->top.end - stack->top.next);
    if (!fits && !enter_next_block(stack, bytes))
        return NULL;
    char *frame = stack->top.next;
    stack->top.next += bytes;
    return frame;
}

void ts_frames_free(FrameStack *stack) {
    free_blocks(stack->first);
    *stack = (FrameStack){0};
}

// Moves elements between a tensor, the whole, and a part of it that is named by strides and by arrays of positions.
// It is the loop under every gather and scatter. Memory bounds it, so it is not built per instruction set.
#ifndef TENSOR_BACKEND_CPU_KERNELS_WALK_H
#define TENSOR_BACKEND_CPU_KERNELS_WALK_H

#include "tensor/core/dtype.h"
#include "tensor/core/shape.h"

typedef enum { WALK_READ, WALK_WRITE, WALK_ADD } WalkMode;

// The arrays that advance together along the axes of the part.
enum { WALK_WHOLE, WALK_PART, WALK_FIRST_KEY, WALK_OPERANDS = WALK_FIRST_KEY + TS_MAX_RANK };

// Positions on one axis of the whole. They are in range, and count from the end if they are negative.
typedef struct {
    const void *positions;
    DType dtype; // i64 or i32
    int64_t length, stride;
    bool from_start; // none is negative
} WalkKey;

static inline int64_t ts_position_at(const void *positions, DType dtype, int64_t index) {
    return dtype == TS_I32 ? ((const int32_t *)positions)[index] : ((const int64_t *)positions)[index];
}

// How far a key's position with that index moves in the whole. A loop passes the key's dtype as a constant.
static inline int64_t ts_key_offset(WalkKey key, DType dtype, int64_t index) {
    return ts_from_start(ts_position_at(key.positions, dtype, index), key.length) * key.stride;
}

typedef struct {
    int64_t length;
    int64_t stride[WALK_OPERANDS]; // in elements
} WalkAxis;

// Set the fields down to `rank`, which starts at 0. Then push each axis of the part, and finish.
typedef struct {
    WalkMode mode;
    DType dtype;
    char *whole, *part;
    int64_t start; // of the part in the whole, in elements
    int key_count;
    WalkKey key[TS_MAX_RANK];
    int rank;

    // The walk is `runs` runs of `run_length` elements, and no key changes within a run.
    int64_t runs, run_length, whole_step, part_step;
    WalkAxis axis[TS_MAX_RANK + 1];
} IndexWalk;

// Where to describe the next axis, before pushing it. Its length is not 0.
static inline WalkAxis *ts_walk_next_axis(IndexWalk *walk) {
    return &walk->axis[walk->rank];
}

void ts_walk_push_axis(IndexWalk *walk);
void ts_walk_finish(IndexWalk *walk);

// Whether, along the last axis, the runs are single elements, and consecutive positions of the only key place them.
// Such a walk has loops of its own, since listing the offsets would take longer than moving the elements.
static inline bool ts_walk_ends_in_lookup(const IndexWalk *walk) {
    const int64_t *stride = walk->axis[walk->rank - 1].stride;
    if (walk->key_count != 1 || walk->run_length != 1)
        return false;
    return stride[WALK_WHOLE] == 0 && stride[WALK_FIRST_KEY] == 1;
}

// Such a loop goes in groups, and asks for its keys and its part some way ahead. The processor's own prefetching falls
// behind among the accesses to the whole.
enum { LOOKUP_GROUP = 16, LOOKUP_AHEAD = 512 };

static inline void ts_fetch_group(const void *elements, int64_t index, int64_t bytes) {
    for (int64_t at = 0; at < LOOKUP_GROUP * bytes; at += 64)
        __builtin_prefetch((const char *)elements + (index + LOOKUP_AHEAD) * bytes + at);
}

// Moves the runs from `first` up to but not including `end`, in order. Strings are copied as plain pointers.
void ts_walk(const IndexWalk *walk, int64_t first, int64_t end);

// Moves nothing, but tells where those runs start in the whole and in the part, a block at a time.
enum { RUNS_PER_BLOCK = 256 };
typedef void BlockVisitor(void *context, const int64_t *whole, const int64_t *part, int64_t count);
void ts_walk_offsets(const IndexWalk *walk, int64_t first, int64_t end, BlockVisitor *visit, void *context);

// Moves a single element.
void ts_walk_element(WalkMode mode, DType dtype, char *whole, char *part);

#endif

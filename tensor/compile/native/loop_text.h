// A loop of a plan, with all that is inside it, as one function in LLVM's IR.
//
// The function starts between two rounds, with the values where the plan's own steps leave them, and leaves them so
// too. It does small steps itself, and calls back for the others. It words no error: where a check fails, it ends and
// says which, and the backend makes that check again.
#ifndef TENSOR_COMPILE_NATIVE_LOOP_TEXT_H
#define TENSOR_COMPILE_NATIVE_LOOP_TEXT_H

#include "tensor/backend/cpu/native/text.h"
#include "tensor/compile/native/storage.h"

// What the function needs from outside. Steps are counted from the loop's first.
typedef struct LoopContext {
    bool (*run_step)(struct LoopContext *self, int64_t step);
    char *(*new_frame)(struct LoopContext *self, int64_t bytes);
    const atomic_bool *interrupt;
    FrameMark *frame_top;
    uint64_t rounds; // the function sets it: how many its loops have made, the inner ones too
} LoopContext;

// Less work than this is not worth waking a thread for.
enum { MIN_PARALLEL_WORK = 20000 };

// It gives one of these, or the step whose check has failed.
enum { LOOP_DONE = -1, LOOP_FAILED = -2, LOOP_INTERRUPTED = -3 };

// A parallel loop makes the rounds from `first` up to but not including `end`, of which there are some, and leaves its
// condition and its counter to the caller. Any other ignores the two, and goes on to its end.
typedef int64_t (*LoopEntry)(LoopContext *context, char *const *blocks, int64_t first, int64_t end);

// `module` starts empty. It gives the number of rounds in a group, which writer.h describes, or else 1.
int ts_write_loop(NativeText *module, const LoopStorage *storage);

#endif

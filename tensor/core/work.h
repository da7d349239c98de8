// Counted work, which decides what is worth compiling. A clock would make a program's rounding differ between runs.
#ifndef TENSOR_CORE_WORK_H
#define TENSOR_CORE_WORK_H

#include <stdint.h>

// What one of each takes on an ordinary machine, in units of about a nanosecond.
enum {
    WORK_OF_NATIVE_ROUND = 4,   // of a loop in native code, besides what it calls
    WORK_OF_INSTRUCTION = 3,    // of the VM
    WORK_OF_STEP = 30,          // of a plan, besides its elements
    WORK_OF_OPERATION = 120,    // through ts_apply, besides its elements
    WORK_OF_LOADING = 20000000, // LLVM
    BYTES_PER_WORK = 8,         // that are copied, or pass through a kernel
};

typedef struct {
    uint64_t operations;  // calls of ts_apply
    uint64_t planned;     // the work of plans that have loops: their steps, elements and native rounds
    int64_t rounds_ahead; // while a plan makes a part of a longer loop: how many rounds that has left, if it is known
} WorkCounts;

// What the calling thread has done so far. It does not depend on the number of threads.
extern _Thread_local WorkCounts ts_work;

#endif

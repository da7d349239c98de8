// Running rounds of the VM's current loop as compiled code: from the frame's registers, and back into them.
#ifndef INTERPRETER_TRACE_HOT_FRAME_H
#define INTERPRETER_TRACE_HOT_FRAME_H

#include "interpreter/trace/cache.h"
#include "interpreter/vm/sites.h"

typedef struct {
    const LoopSite *site;
    int64_t budget; // the most rounds to make
    int64_t rounds; // that were made
    size_t copied;  // the bytes of the tensors that they gave
} HotStretch;

typedef enum { HOT_RAN, HOT_DECLINED, HOT_FAILED } HotOutcome;

// Compiles and runs a subject, or gives ABSENT.
typedef Value (*SubjectRunner)(JitCache *cache, const Subject *subject);

// The frame is at the loop's latch. Unless this runs, it leaves everything as it was.
HotOutcome hot_frame_run(Vm *vm, HotStretch *stretch, SubjectRunner run, JitCache *cache);

#endif

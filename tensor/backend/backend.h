// The interface between what operations mean and how they run.
//
// A backend owns buffers and runs two kinds of work on them: fused kernels in the IR, and primitives, such as a matrix
// product, which it implements one by one. The tensors that it is given are computed, and lie on the host or in its own
// buffers. Shapes and dtypes have been checked. It sees no nodes, and makes no decisions about fusion.
#ifndef TENSOR_BACKEND_BACKEND_H
#define TENSOR_BACKEND_BACKEND_H

#include "tensor/backend/host.h"
#include "tensor/backend/primitives/primitives.h"
#include "tensor/compile/ir/kernel.h"

// A kernel in the form that a backend runs.
typedef struct Executable Executable;

// One run of a kernel. The outputs have their buffers.
typedef struct {
    const IrKernel *kernel;
    const Executable *executable; // from `compile`, or NULL
    Tensor *const *inputs, *const *outputs;
    bool in_place; // an output is an input's memory, so the run must not be interrupted
    // What a profile charges it to.
    const Op *op;
    bool fused;
} Launch;

typedef struct Backend Backend;

// Embed it as the first member of a larger structure.
struct Backend {
    // It records work for later, in place of doing it. So the scheduler defers every element-wise call however small,
    // and knows that whatever is still held will be used.
    bool records;

    // Gives a contiguous header a buffer, and says how many more bytes it could give.
    bool (*allocate)(Backend *self, Tensor *tensor);
    size_t (*spare_bytes)(Backend *self);

    // `launch` fails only if it is interrupted or lacks memory. `compile` is for a kernel that is to be launched often.
    bool (*launch)(Backend *self, const Launch *launch);
    Executable *(*compile)(Backend *self, const IrKernel *kernel);
    void (*discard)(Backend *self, Executable *executable);

    // Two optional short cuts, since for small tensors building a kernel takes longer than the work. `try_step` does a
    // single step. It cannot fail, and gives false if it has left the step to `launch`. `fold` reduces a contiguous
    // tensor, and fails as `launch` does.
    bool (*try_step)(Backend *self, IrOpcode opcode, const Call *call, Tensor *out);
    bool (*fold)(Backend *self, FoldId fold, FoldAxes axes, const Tensor *x, Tensor *out);

    // Fails if the values of a call's inputs are wrong, as an index out of range is.
    bool (*check)(Backend *self, CheckId check, const Call *call);

    // Fills in `out`, or each of its parts if it is a tuple. They have their buffers, and some have elements.
    bool (*run)(Backend *self, PrimitiveId primitive, const Call *call, Tensor *out);
};

// Its buffers are host memory, so any other backend can fall back on it.
extern Backend ts_cpu_backend;

// The backend that the calling thread's operations run on.
extern _Thread_local Backend *ts_backend;

// Makes a backend current, and gives the one that was.
Backend *ts_backend_switch(Backend *backend);

// The backend that a computed tensor's buffer belongs to, or NULL if its elements are still in a file.
static inline const Backend *ts_owner(const Tensor *tensor) {
    return tensor->buffer->source ? tensor->buffer->backend : &ts_cpu_backend;
}

#endif

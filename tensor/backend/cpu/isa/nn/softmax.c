#include "tensor/backend/cpu/kernels/softmax.h"

#include "tensor/backend/cpu/isa/gather.h"
#include "tensor/backend/cpu/isa/loops.h"
#include "tensor/backend/cpu/isa/vector_math.h"
#include "tensor/core/shape.h"

// Combining the lanes of a vector would cost a short row more than all its other work. Such rows are transposed into a
// tile instead, where each has a lane of its own.
enum { SHORT_ROW = 20, TILE_ROWS = 128 };

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/nn/softmax.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/nn/softmax.inc"
#undef REAL_BITS

#define LOOPS(type)                                                                                       \
    {                                                                                                     \
        type##_softmax, type##_log_softmax, type##_softmax_grad, type##_log_softmax_grad, type##_columns, \
            type##_columns_grad, type##_cross_entropy, type##_cross_entropy_grad                          \
    }

const SoftmaxKernels ISA_FAMILY(softmax) = {{LOOPS(f32), LOOPS(f64)}};

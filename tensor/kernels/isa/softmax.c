#include "tensor/kernels/softmax.h"

#include "tensor/kernels/isa/loops.h"
#include "tensor/kernels/isa/vector_math.h"

#define REAL_BITS 32
#include "tensor/kernels/isa/softmax.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/kernels/isa/softmax.inc"
#undef REAL_BITS

#define LOOPS(type)                                                                                       \
    {                                                                                                     \
        type##_softmax, type##_log_softmax, type##_softmax_grad, type##_log_softmax_grad, type##_columns, \
            type##_columns_grad, type##_cross_entropy, type##_cross_entropy_grad                          \
    }

const SoftmaxKernels ISA_FAMILY(softmax) = {{LOOPS(f32), LOOPS(f64)}};

// FAMILY(name, structure), one line for each family of kernels.
FAMILY(elementwise, ElementwiseKernels)
FAMILY(cast, CastKernels)
FAMILY(reduce, ReduceKernels)
FAMILY(random, RandomKernels)
FAMILY(gemm, GemmKernels)

// FAMILY(name, structure), one line for each family of kernels.
FAMILY(elementwise, ElementwiseKernels)
FAMILY(cast, CastKernels)
FAMILY(reduce, ReduceKernels)
FAMILY(softmax, SoftmaxKernels)
FAMILY(normalize, NormalizeKernels)
FAMILY(random, RandomKernels)
FAMILY(gemm, GemmKernels)
FAMILY(window, WindowKernels)

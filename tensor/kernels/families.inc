// FAMILY(name, structure), one line for each family of kernels.
FAMILY(random, RandomKernels)

// For the files that are compiled once per instruction set, with ISA defined as its name.
#ifndef TENSOR_BACKEND_CPU_ISA_ISA_H
#define TENSOR_BACKEND_CPU_ISA_ISA_H

#ifndef ISA
#define ISA baseline
#endif

#define ISA_PASTE_(a, b) a##_##b
#define ISA_PASTE(a, b) ISA_PASTE_(a, b)

// The symbol under which this build exports a family of kernels.
#define ISA_FAMILY(name) ISA_PASTE(ts_##name, ISA)

#endif

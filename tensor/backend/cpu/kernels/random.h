// Kernels that make random bits, and turn them into numbers and choices.
#ifndef TENSOR_BACKEND_CPU_KERNELS_RANDOM_H
#define TENSOR_BACKEND_CPU_KERNELS_RANDOM_H

#include <stdint.h>

// A place in Philox4x32-10. `block` is the low half of the counter and `sequence` the high half.
typedef struct {
    uint64_t key, sequence, block;
} Philox;

enum { PHILOX_BLOCK_WORDS = 4 };

// The random bits of a uniform float, and of the f32 from which a normal number gets its radius.
enum { F32_BITS = 24, F64_BITS = 52, TAIL_BITS = 31 };

// A chance of fewer than this many steps of a uniform number would be off by more than the reciprocal, and so is drawn
// with spare bits.
enum { FEW_STEPS = 4096 };

// A weighted choice first picks a group of this many classes, and then a class within it.
enum { CHOICE_GROUP = 32 };

typedef struct RandomKernels {
    // The words of `blocks` consecutive blocks. They are the same in every kernel set.
    void (*philox)(uint32_t *out, const Philox *start, int64_t blocks);

    // out[i] = u * scale + offset, where u in [0, 1) is made of the top `bits` bits of words[i]. At most 31 are used.
    void (*floats)(float *out, const uint32_t *words, int64_t n, int bits, float scale, float offset);
    // Likewise, with 52 bits from each pair of words.
    void (*doubles)(double *out, const uint32_t *words, int64_t n, double scale, double offset);
    // How many of the numbers are further than `reach` from 1/2.
    int (*count_outlying)(const float *numbers, int n, float reach);
    // out[i] = words[i] >= threshold
    void (*flags)(uint8_t *out, const uint32_t *words, int64_t n, uint32_t threshold);

    // For each row of f32 or f64 weights, the first class at which their running sum exceeds uniforms[r] times their
    // total. A class of weight 0 is never chosen, unless all are. `sums` is scratch for a number per group of a row.
    void (*choose[2])(int64_t *out, const void *weights, const double *uniforms, int64_t rows, int64_t classes,
                      double *sums);
} RandomKernels;

#endif

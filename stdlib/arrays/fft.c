// The `fft` namespace.
#include "tensor/ops/linalg/fft.h"

#include "interpreter/library/arguments.h"

typedef struct {
    Tensor *(*along)(Tensor *x, int64_t axis);
} FftFunction;

static Value builtin_transform(Invocation *call) {
    const FftFunction *transform = call->data;
    Tensor *x = arg_tensor(call, 0);
    int axis;
    if (!x || !arg_axis(call, 1, ts_rank(x), &axis))
        return FAILED;
    return value_tensor(transform->along(x, axis));
}

static const LibraryRow rows[] = {
    {.signature = "fft.fft(x, axis=-1)",
     .function = builtin_transform,
     .data = &(const FftFunction){ts_fft},
     .doc = "The discrete Fourier transform along an axis of any length, unscaled. The result is complex.",
     .example = "imag(fft.fft([1, 2, 3, 4]))[1]",
     .result = "2.0"},
    {.signature = "fft.ifft(x, axis=-1)",
     .function = builtin_transform,
     .data = &(const FftFunction){ts_ifft},
     .doc = "The inverse of `fft.fft`. It divides by the length.",
     .example = "real(fft.ifft([10, -2 + 2j, -2, -2 - 2j]))",
     .result = "[1.0, 2.0, 3.0, 4.0]"},
    {.signature = "fft.rfft(x, axis=-1)",
     .function = builtin_transform,
     .data = &(const FftFunction){ts_rfft},
     .doc = "The first `n // 2 + 1` frequencies of `n` real numbers. The others are their conjugates.",
     .example = "real(fft.rfft([1, 2, 3, 4]))",
     .result = "[10.0, -2.0, -2.0]"},
    {.signature = "fft.irfft(x, axis=-1)",
     .function = builtin_transform,
     .data = &(const FftFunction){ts_irfft},
     .doc = "The inverse of `fft.rfft` for an even length: `2 * (m - 1)` real numbers from `m` frequencies. It ignores "
            "the imaginary parts of the first frequency and the last.",
     .example = "fft.irfft([10, -2 + 2j, -2])",
     .result = "[1.0, 2.0, 3.0, 4.0]"},
};

const LibraryTopic fft_topic = LIBRARY_TOPIC("Linear algebra", rows);

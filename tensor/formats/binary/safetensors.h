// The safetensors format: the length of a JSON header, the header, and the tensors' data with no gaps.
#ifndef TENSOR_FORMATS_BINARY_SAFETENSORS_H
#define TENSOR_FORMATS_BINARY_SAFETENSORS_H

#include "tensor/formats/binary/binary.h"

enum { SAFETENSORS_LENGTH_BYTES = 8 };

// The one key of the header that is not the name of a tensor.
#define SAFETENSORS_METADATA "__metadata__"

// NULL for a dtype that the format lacks.
static inline const char *ts_safetensors_type(DType dtype) {
    static const char *const names[TS_DTYPE_COUNT] = {
        [TS_BOOL] = "BOOL", [TS_I8] = "I8",     [TS_I16] = "I16", [TS_I32] = "I32", [TS_I64] = "I64",
        [TS_U8] = "U8",     [TS_U16] = "U16",   [TS_U32] = "U32", [TS_U64] = "U64", [TS_F16] = "F16",
        [TS_F32] = "F32",   [TS_BF16] = "BF16", [TS_F64] = "F64", [TS_C64] = "C64",
    };
    return names[dtype];
}

#endif

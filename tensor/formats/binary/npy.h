// The two halves of an npy file, which an npz file needs apart.
#ifndef TENSOR_FORMATS_BINARY_NPY_H
#define TENSOR_FORMATS_BINARY_NPY_H

#include "tensor/formats/binary/binary.h"

typedef struct {
    DType dtype;
    Shape shape;
    bool big_endian, fortran_order;
    bool unicode; // a string is of 32-bit characters, not bytes
    size_t item_bytes, data_bytes;
} NpyHeader;

bool ts_read_npy_header(Input *input, NpyHeader *header);

// Reads the rest of the input, as row-major elements. Strings replace empty ones.
bool ts_read_npy_data(Input *input, const NpyHeader *header, char *elements);

// What comes before the elements of a tensor of numbers.
bool ts_write_npy_header(Sink *sink, const Tensor *tensor);

#endif

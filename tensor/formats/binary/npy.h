// NumPy's npy format: a magic number, a version, a header that is a Python dictionary, and the elements.
// An npz file needs the header and the elements apart.
#ifndef TENSOR_FORMATS_BINARY_NPY_H
#define TENSOR_FORMATS_BINARY_NPY_H

#include "tensor/formats/binary/binary.h"

#define NPY_MAGIC "\x93NUMPY"
#define TS_NPY_SUFFIX ".npy"

// The strings of the type `U` are in UTF-32.
enum { NPY_CHARACTER_BYTES = 4 };

// NumPy's letter for the kind of a dtype.
static inline char ts_npy_letter(DType dtype) {
    static const char by_kind[] = "buifcUM";
    return by_kind[ts_dtypes[dtype].kind];
}

// The unit of a datetime64. It is a number of months, or else `microseconds / divisor`.
typedef struct {
    int64_t months, microseconds, divisor;
} NpyTimeUnit;

typedef struct {
    DType dtype;
    NpyTimeUnit unit; // for datetime
    Shape shape;
    bool big_endian, fortran_order;
    bool unicode; // a string is of 32-bit characters, not bytes
    size_t item_bytes, data_bytes;
} NpyHeader;

// Finds the unit that stands in a type's brackets, as in `[ns]` or `[15m]`.
bool ts_find_npy_time_unit(const char *text, size_t length, NpyTimeUnit *unit);

// Turns counts of a unit into datetimes, in place. What is finer than a microsecond is rounded down.
bool ts_convert_npy_times(NpyTimeUnit unit, int64_t *times, size_t count);

bool ts_read_npy_header(Input *input, NpyHeader *header);

// Reads the rest of the input, as row-major elements. Strings replace empty ones.
bool ts_read_npy_data(Input *input, const NpyHeader *header, char *elements);

// Likewise, into a new tensor.
Tensor *ts_read_npy_tensor(Input *input, const NpyHeader *header);

// What comes before the elements of a tensor of numbers.
bool ts_write_npy_header(Sink *sink, const Tensor *tensor);

#endif

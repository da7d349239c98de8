// The binary formats. A reader takes an input that ts_prepare_input has seen. A writer takes tensors that are
// contiguous and have their data, as ts_is_writable says. One that writes to a sink checks that the format can hold
// them before it writes anything.
#ifndef TENSOR_FORMATS_BINARY_BINARY_H
#define TENSOR_FORMATS_BINARY_BINARY_H

#include "tensor/core/tensor.h"
#include "tensor/formats/io/input.h"
#include "tensor/formats/io/sink.h"

enum {
    TS_MAX_NPY_HEADER = 1 << 20,
    TS_MAX_SAFETENSORS_HEADER = 100000000,
    TS_MAX_NPZ_TREE = 60000, // bytes; it is kept in the archive's comment
    TS_MAX_PNG_SIDE = 1000000,
};

// Tensors by name, in the order of their file.
typedef struct {
    String *name;
    Tensor *tensor;
} NamedTensor;

typedef struct {
    NamedTensor *items;
    size_t count, capacity;
    String *tree; // the entry TS_TREE_KEY of a safetensors file's metadata, or of an npz file its comment
} Bundle;

#define TS_TREE_KEY "tsl"
#define TS_NPZ_TREE_PREFIX TS_TREE_KEY ":"

static inline bool ts_is_writable(const Tensor *tensor) {
    return tensor->contiguous && (tensor->data || tensor->size == 0);
}

// Takes over the name and the tensor, also if it fails. Either may be NULL after a failure to make it.
bool ts_bundle_add(Bundle *bundle, String *name, Tensor *tensor);
// Fails if a name occurs twice.
bool ts_bundle_check_names(const Bundle *bundle);
void ts_bundle_free(Bundle *bundle);

Tensor *ts_read_idx(Input *input);

Tensor *ts_read_npy(Input *input);
bool ts_write_npy(Sink *sink, const Tensor *tensor);

// An image is u8[height, width, channels]. One of rank 2 is written as grey.
Tensor *ts_read_png(Input *input);
bool ts_write_png(Sink *sink, const Tensor *image);

// The tensors' data is read on first use. The caller frees the bundle, which starts zeroed, even after a failure.
bool ts_read_npz(Input *input, Bundle *bundle);
bool ts_read_safetensors(Input *input, Bundle *bundle);

// To a regular file, it may write part of the archive before it finds what the format cannot hold.
bool ts_write_npz(Sink *sink, const Bundle *bundle);
// The format has no str or c128.
bool ts_write_safetensors(Sink *sink, const Bundle *bundle);

#endif

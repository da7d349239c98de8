// Tensors: reference-counted, immutable views of buffers.
//
// Arguments are borrowed and results are owned. Counts are not atomic, so a tensor belongs to one thread at a time.
#ifndef TENSOR_CORE_TENSOR_H
#define TENSOR_CORE_TENSOR_H

#include "tensor/core/dtype.h"
#include "tensor/core/error.h"
#include "tensor/core/memory.h"
#include "tensor/core/shape.h"
#include "tensor/core/string.h"

typedef struct Tensor Tensor;

// Data that is fetched on first use, such as a part of a file. Embed it as the first member of a larger structure.
typedef struct DataSource {
    bool (*read)(struct DataSource *source, void *data, size_t bytes);
    void (*release)(struct DataSource *source);
} DataSource;

typedef struct {
    size_t refs;
    size_t bytes;
    char *data;         // NULL until the source has been read
    void *block;        // the allocation that holds `data`, if it is not this one
    DataSource *source; // NULL once it has been read
    bool strings;       // the data are `String *`, each holding a reference
    bool growing;       // it was made by appending, so more is likely to follow: see ts_append
} Buffer;

// The part of a graph node that this layer knows: the node is told when nothing holds its tensor's value any more.
typedef struct {
    void (*released)(Tensor *tensor);
} Origin;

struct Tensor {
    size_t refs;
    uint32_t inner_refs; // those of `refs` that nodes and temporaries hold
    uint32_t links;      // holders of its shape and history, but not of its value
    DType dtype;
    bool weak;
    bool contiguous; // row-major with no gaps
    bool symbolic;   // it depends on a placeholder, so it has no value
    int64_t size;
    char *data; // the first element, or NULL while the value is deferred, unread or symbolic: see ts_force
    Buffer *buffer;
    Origin *origin; // the node that made it, if that is still of use
    Shape shape;
    int64_t strides[TS_MAX_RANK]; // in elements; they may be zero or negative
};

// A contiguous tensor, for its maker to fill in. Numbers are uninitialised and strings are empty.
Tensor *ts_new(ElementType type, const Shape *shape);
Tensor *ts_new_zeroed(ElementType type, const Shape *shape);

// A copy of row-major data. Strings are retained.
Tensor *ts_from_data(ElementType type, const Shape *shape, const void *data);

// A tensor over `data`, which lies inside a block from ts_alloc. It takes over the block and any strings in it, also if
// it fails.
Tensor *ts_adopt(ElementType type, const Shape *shape, void *block, void *data);

// A tensor whose row-major data is read on first use. It takes over the source, also if it fails.
Tensor *ts_from_source(ElementType type, const Shape *shape, DataSource *source);

// Tensors of rank 0. The numbers are weak.
Tensor *ts_int(int64_t value);
Tensor *ts_float(double value);
Tensor *ts_bool(bool value);
Tensor *ts_text(const char *bytes, size_t length);

static inline Tensor *ts_retain(Tensor *tensor) {
    if (tensor)
        tensor->refs++;
    return tensor;
}

void ts_destroy(Tensor *tensor);

static inline void ts_release(Tensor *tensor) {
    if (tensor && --tensor->refs == 0)
        ts_destroy(tensor);
}

// Releases each of an array's tensors, some of which may be NULL.
void ts_release_all(Tensor *const *tensors, size_t count);

static inline ElementType ts_type(const Tensor *tensor) {
    return (ElementType){tensor->dtype, tensor->weak};
}

static inline bool ts_is_weak_integer(const Tensor *tensor) {
    return tensor && tensor->weak && tensor->dtype == TS_I64;
}

static inline int ts_rank(const Tensor *tensor) {
    return tensor->shape.rank;
}

// The length of an axis that exists, counted from the end if it is negative.
static inline int64_t ts_dim(const Tensor *tensor, int axis) {
    return tensor->shape.dim[axis < 0 ? axis + tensor->shape.rank : axis];
}

static inline size_t ts_bytes(const Tensor *tensor) {
    return (size_t)tensor->size * (size_t)ts_dtype_size(tensor->dtype);
}

// Whether the holder of the only reference may overwrite the elements without anything else seeing it.
static inline bool ts_is_unique(const Tensor *tensor) {
    return tensor->refs == 1 && !tensor->origin && tensor->data && tensor->contiguous && tensor->buffer &&
           tensor->buffer->refs == 1;
}

// The string of a str tensor of rank 0, if the holder of the tensor may change it unseen. Otherwise NULL.
static inline String **ts_unique_string(const Tensor *tensor) {
    String **string = (String **)(void *)tensor->data;
    return tensor->dtype == TS_STR && ts_rank(tensor) == 0 && ts_is_unique(tensor) && *string && (*string)->refs == 1
               ? string
               : NULL;
}

// `head` and then `tail`, along the first axis. Both have their data, are contiguous, and agree in dtype and in their
// other axes. Repeated appending costs only what is added: the result shares the buffer of a head that ends where the
// buffer's elements do, if there is room after them, where no view can see the write.
Tensor *ts_append(const Tensor *head, const Tensor *tail);

// The address of the element at a row-major position, for a tensor that has its data. For occasional use.
char *ts_element(const Tensor *tensor, int64_t position);

// The steps of ts_new, for the layers that make tensors whose data comes later or from another tensor.

// A contiguous tensor with no buffer.
Tensor *ts_header(ElementType type, const Shape *shape);
// Gives a header a buffer of its own.
bool ts_allocate(Tensor *tensor);
// Makes a header a view of `base`, starting `offset` elements after its first. Its strides must be set already.
void ts_share(Tensor *view, const Tensor *base, int64_t offset);
bool ts_has_contiguous_strides(const Tensor *tensor);
// A second tensor with the same data and layout, and no history. `tensor` must have its data.
Tensor *ts_alias(const Tensor *tensor);
// Reads the data of a tensor from ts_from_source.
bool ts_fetch(Tensor *tensor);
void ts_drop_data(Tensor *tensor);
// Gives the buffer of a contiguous str tensor its own references, once the pointers have been copied into it.
void ts_retain_strings(const Tensor *tensor);

#endif

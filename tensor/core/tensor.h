// Tensors: reference-counted, immutable views of buffers. A tensor belongs to one thread at a time.
//
// The invariants of ownership:
//  - Arguments are borrowed and results are owned, unless a comment says that a function takes an argument over, or its
//    name starts with `tmp_` or `ts_tmp`: that lends its result until the enclosing mark ends (graph/temporaries.h).
//  - `refs` counts the holders of the value. `inner_refs` counts those among them that are nodes or temporaries, so the
//    program itself holds the tensor just when refs > inner_refs.
//  - `links` counts the holders of the shape and the history alone. The elements go with the last reference, unless
//    the tensor's own gradient rule reads them. The header goes when there are neither references nor links.
//
// The invariants of updating in place:
//  - Nobody ever sees a value change. So elements are overwritten only if a single tensor views their buffer, and all
//    who hold that tensor have given up its value. ts_owns_buffer is the usual test.
//  - Overwriting starts after the last step that can fail, and is not interrupted. So an error loses no value.
//  - ts_append writes only past the end of every view.
#ifndef TENSOR_CORE_TENSOR_H
#define TENSOR_CORE_TENSOR_H

#include <assert.h>

#include "tensor/core/buffer.h"
#include "tensor/core/dtype.h"
#include "tensor/core/error.h"
#include "tensor/core/memory.h"
#include "tensor/core/shape.h"
#include "tensor/core/text/string.h"

typedef struct Tensor Tensor;

// What a shape rule decides.
typedef struct {
    ElementType type;
    Shape shape;
} TensorType;

// The part of a graph node that this layer knows: the node is told when nothing holds its tensor's value any more.
typedef struct {
    void (*released)(Tensor *tensor);
} Origin;

// Having a value and being readable are separate. A tensor is *computed* once it has a buffer (ts_compute), and *on the
// host* once it has `data` too (ts_force).
struct Tensor {
    size_t refs;
    uint32_t inner_refs, links;
    DType dtype;
    bool weak;
    bool contiguous; // row-major with no gaps
    bool symbolic;   // it depends on a placeholder, so it has no value
    bool is_tuple;   // it has `size` parts in place of elements: see tuple.h
    bool unset;      // it stands where no value will be read, so a plan need not copy it: see ts_unset
    // For weak numbers that were read from text, or made from such: the most digits that the text gave one.
    // Otherwise 0. It only decides whether narrowing them is warned of, so it may be lost.
    uint8_t text_digits;
    int64_t size;
    Buffer *buffer;
    int64_t offset; // of the first element, in bytes from the start of the buffer
    char *data;     // the address of the first element, or NULL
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

// A number of rank 0, converted as a cast does.
Tensor *ts_scalar(ElementType type, double value);

// Tensors of rank 0. The numbers and the boolean are weak.
Tensor *ts_int(int64_t value);
Tensor *ts_float(double value);
Tensor *ts_bool(bool value);
Tensor *ts_text(const char *bytes, size_t length);

static inline Tensor *ts_retain(Tensor *tensor) {
    if (tensor) {
        assert(tensor->refs > 0 || tensor->links > 0);
        tensor->refs++;
    }
    return tensor;
}

void ts_destroy(Tensor *tensor);

static inline void ts_release(Tensor *tensor) {
    if (!tensor)
        return;
    assert(tensor->refs > tensor->inner_refs);
    if (--tensor->refs == 0)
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

static inline void ts_inherit_text_digits(Tensor *result, const Tensor *source) {
    if (source->text_digits > result->text_digits && result->weak && result->dtype != TS_BOOL)
        result->text_digits = source->text_digits;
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

static inline bool ts_is_computed(const Tensor *tensor) {
    return tensor->buffer;
}

static inline bool ts_is_on_host(const Tensor *tensor) {
    return tensor->data;
}

// Whether the holder of the only reference may have the elements overwritten, since nothing else can see them.
static inline bool ts_owns_buffer(const Tensor *tensor) {
    if (tensor->refs != 1 || tensor->origin || !tensor->contiguous || !tensor->buffer)
        return false;
    return tensor->buffer->refs == 1 && !tensor->buffer->coding;
}

// Likewise, for writing through `data`.
static inline bool ts_is_unique(const Tensor *tensor) {
    return ts_is_on_host(tensor) && ts_owns_buffer(tensor);
}

// The string of a str tensor of rank 0, if the holder of the tensor may change it unseen. Otherwise NULL.
static inline String **ts_unique_string(const Tensor *tensor) {
    if (tensor->dtype != TS_STR || ts_rank(tensor) > 0 || !ts_is_unique(tensor))
        return NULL;
    String **string = (String **)(void *)tensor->data;
    return *string && (*string)->refs == 1 ? string : NULL;
}

// `head` and then `tail`, along the first axis. Both are on the host, are contiguous, and agree in dtype and in their
// other axes. Repeated appending costs only what is added: the result shares the buffer of a head that ends where the
// buffer's elements do, if there is room after them, where no view can see the write.
Tensor *ts_append(const Tensor *head, const Tensor *tail);

// The address of the element at a row-major position, for a tensor on the host. For occasional use.
char *ts_element(const Tensor *tensor, int64_t position);

// The steps of ts_new, for the layers that make tensors whose data comes later or from another tensor.

// A contiguous tensor with no buffer.
Tensor *ts_header(ElementType type, const Shape *shape);
// Gives a header a buffer of its own, in host memory or in a source. It takes over the source, also if it fails.
bool ts_allocate(Tensor *tensor);
bool ts_attach_source(Tensor *tensor, DataSource *source, const struct Backend *backend);
// Makes a header a view of `base`, starting `offset` elements after its first. Its strides must be set already.
void ts_share(Tensor *view, const Tensor *base, int64_t offset);
bool ts_has_contiguous_strides(const Tensor *tensor);
// A second tensor with the same elements and layout, and no history. `tensor` must be computed.
Tensor *ts_alias(const Tensor *tensor);
// Brings a computed tensor to the host.
bool ts_fetch(Tensor *tensor);
// The two steps of freeing a tensor.
void ts_drop_data(Tensor *tensor);
void ts_free_header(Tensor *tensor);
// Gives the buffer of a contiguous str tensor its own references, once the pointers have been copied into it.
void ts_retain_strings(const Tensor *tensor);

#endif

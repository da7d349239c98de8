#include "tensor/core/tensor.h"

#include <string.h>

// Data up to this size shares its buffer's allocation, and is aligned only for its elements if it is below a cache
// line.
enum { INLINE_MAX = 64 << 10 };

Tensor *ts_header(ElementType type, const Shape *shape) {
    int64_t size;
    Tensor *tensor = ts_shape_size(shape, &size) ? ts_alloc(sizeof *tensor) : NULL;
    if (!tensor)
        return NULL;
    tensor->refs = 1;
    tensor->inner_refs = tensor->links = 0;
    tensor->dtype = type.dtype;
    tensor->weak = type.weak;
    tensor->contiguous = true;
    tensor->symbolic = false;
    tensor->size = size;
    tensor->data = NULL;
    tensor->buffer = NULL;
    tensor->origin = NULL;
    tensor->shape.rank = shape->rank;
    int64_t stride = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        tensor->shape.dim[i] = shape->dim[i];
        tensor->strides[i] = stride;
        stride *= shape->dim[i];
    }
    return tensor;
}

// Gives the tensor a buffer that has `extra` bytes after it.
static Buffer *attach_buffer(Tensor *tensor, size_t extra) {
    Buffer *buffer = ts_alloc(sizeof *buffer + extra);
    if (buffer)
        *buffer = (Buffer){.refs = 1, .bytes = ts_bytes(tensor), .strings = tensor->dtype == TS_STR};
    return tensor->buffer = buffer;
}

static bool allocate_block(Buffer *buffer, bool zeroed) {
    size_t bytes = buffer->bytes + TS_ALIGNMENT;
    buffer->block = zeroed ? ts_alloc_zeroed(bytes, 1) : ts_alloc(bytes);
    buffer->data = buffer->block ? ts_align(buffer->block) : NULL;
    return buffer->data;
}

static bool allocate(Tensor *tensor, bool zeroed) {
    size_t bytes = ts_bytes(tensor);
    bool separate = bytes > INLINE_MAX, aligned = bytes >= TS_ALIGNMENT;
    Buffer *buffer = attach_buffer(tensor, separate ? 0 : bytes + (aligned ? TS_ALIGNMENT : 0));
    if (!buffer)
        return false;
    zeroed |= buffer->strings;
    if (!separate) {
        buffer->data = aligned ? ts_align(buffer + 1) : buffer + 1;
        if (zeroed)
            memset(buffer->data, 0, bytes);
    } else if (!allocate_block(buffer, zeroed)) {
        ts_drop_data(tensor);
        return false;
    }
    tensor->data = buffer->data;
    return true;
}

bool ts_allocate(Tensor *tensor) {
    return allocate(tensor, false);
}

static Tensor *new_tensor(ElementType type, const Shape *shape, bool zeroed) {
    Tensor *tensor = ts_header(type, shape);
    if (tensor && allocate(tensor, zeroed))
        return tensor;
    ts_free(tensor);
    return NULL;
}

Tensor *ts_new(ElementType type, const Shape *shape) {
    return new_tensor(type, shape, false);
}

Tensor *ts_new_zeroed(ElementType type, const Shape *shape) {
    return new_tensor(type, shape, true);
}

void ts_retain_strings(const Tensor *tensor) {
    String **strings = (String **)(void *)tensor->data;
    for (int64_t i = 0; i < tensor->size; i++)
        ts_string_retain(strings[i]);
}

static void release_strings(void *data, size_t count) {
    String **strings = data;
    for (size_t i = 0; i < count; i++)
        ts_string_release(strings[i]);
}

Tensor *ts_from_data(ElementType type, const Shape *shape, const void *data) {
    Tensor *tensor = ts_new(type, shape);
    if (tensor && tensor->size > 0) {
        memcpy(tensor->data, data, ts_bytes(tensor));
        if (type.dtype == TS_STR)
            ts_retain_strings(tensor);
    }
    return tensor;
}

Tensor *ts_adopt(ElementType type, const Shape *shape, void *block, void *data) {
    if (!data) { // An array that never grew has no block.
        ts_free(block);
        return ts_new(type, shape);
    }
    Tensor *tensor = ts_header(type, shape);
    if (tensor && attach_buffer(tensor, 0)) {
        tensor->buffer->block = block;
        tensor->data = tensor->buffer->data = data;
        return tensor;
    }
    if (type.dtype == TS_STR)
        release_strings(data, (size_t)ts_shape_product(shape, 0, shape->rank));
    ts_free(block);
    ts_free(tensor);
    return NULL;
}

Tensor *ts_from_source(ElementType type, const Shape *shape, DataSource *source) {
    Tensor *tensor = ts_header(type, shape);
    if (tensor && attach_buffer(tensor, 0)) {
        tensor->buffer->source = source;
        return tensor;
    }
    source->release(source);
    ts_free(tensor);
    return NULL;
}

static void free_elements(Buffer *buffer) {
    if (buffer->strings && buffer->data)
        release_strings(buffer->data, buffer->bytes / sizeof(String *));
    if (buffer->block)
        ts_free(buffer->block);
    buffer->block = buffer->data = NULL;
}

bool ts_fetch(Tensor *tensor) {
    Buffer *buffer = tensor->buffer;
    DataSource *source = buffer->source;
    if (source) {
        if (!allocate_block(buffer, buffer->strings) || !source->read(source, buffer->data, buffer->bytes)) {
            free_elements(buffer);
            return false;
        }
        source->release(source);
        buffer->source = NULL;
    }
    tensor->data = buffer->data;
    return true;
}

Tensor *ts_int(int64_t value) {
    Tensor *tensor = ts_new((ElementType){TS_I64, true}, &ts_scalar_shape);
    if (tensor)
        memcpy(tensor->data, &value, sizeof value);
    return tensor;
}

Tensor *ts_float(double value) {
    Tensor *tensor = ts_new((ElementType){TS_F64, true}, &ts_scalar_shape);
    if (tensor)
        memcpy(tensor->data, &value, sizeof value);
    return tensor;
}

Tensor *ts_bool(bool value) {
    return ts_from_data(ts_strong(TS_BOOL), &ts_scalar_shape, &value);
}

Tensor *ts_text(const char *bytes, size_t length) {
    String *string = ts_string_new(bytes, length);
    Tensor *tensor = string ? ts_from_data(ts_strong(TS_STR), &ts_scalar_shape, &string) : NULL;
    ts_string_release(string);
    return tensor;
}

bool ts_has_contiguous_strides(const Tensor *tensor) {
    int64_t stride = 1;
    for (int i = ts_rank(tensor) - 1; i >= 0; i--) {
        if (tensor->shape.dim[i] != 1 && tensor->strides[i] != stride)
            return tensor->size == 0;
        stride *= tensor->shape.dim[i];
    }
    return true;
}

void ts_share(Tensor *view, const Tensor *base, int64_t offset) {
    view->buffer = base->buffer;
    if (view->buffer)
        view->buffer->refs++;
    view->data = base->data + (view->size ? offset * ts_dtype_size(base->dtype) : 0);
    view->contiguous = ts_has_contiguous_strides(view);
}

Tensor *ts_alias(const Tensor *tensor) {
    Tensor *alias = ts_header(ts_type(tensor), &tensor->shape);
    if (alias) {
        for (int i = 0; i < ts_rank(tensor); i++)
            alias->strides[i] = tensor->strides[i];
        ts_share(alias, tensor, 0);
    }
    return alias;
}

void ts_drop_data(Tensor *tensor) {
    Buffer *buffer = tensor->buffer;
    tensor->buffer = NULL;
    tensor->data = NULL;
    if (!buffer || --buffer->refs > 0)
        return;
    if (buffer->source)
        buffer->source->release(buffer->source);
    free_elements(buffer);
    ts_free(buffer);
}

void ts_destroy(Tensor *tensor) {
    if (tensor->origin) {
        tensor->origin->released(tensor);
        return;
    }
    ts_drop_data(tensor);
    if (tensor->links == 0)
        ts_free(tensor);
}

void ts_release_all(Tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++)
        ts_release(tensors[i]);
}

static bool has_room_after(const Tensor *head, size_t bytes) {
    const Buffer *buffer = head->buffer;
    if (!buffer || !buffer->growing || !buffer->block)
        return false;
    const char *end = buffer->data + buffer->bytes;
    return head->data + ts_bytes(head) == end &&
           bytes <= ts_block_capacity(buffer->block) - (size_t)(end - (const char *)buffer->block);
}

// Copies the elements of a contiguous tensor to the end of a buffer that has room for them.
static void push_elements(Buffer *buffer, const Tensor *part) {
    memcpy(buffer->data + buffer->bytes, part->data, ts_bytes(part));
    buffer->bytes += ts_bytes(part);
    if (buffer->strings)
        ts_retain_strings(part);
}

// Gives a header a buffer that holds `head` so far. Only one that has grown before gets room beyond the header's needs.
static bool start_growing(Tensor *result, const Tensor *head) {
    Buffer *buffer = attach_buffer(result, 0);
    if (buffer && head->buffer && head->buffer->growing)
        buffer->bytes += buffer->bytes / 4;
    if (!buffer || !allocate_block(buffer, false))
        return false;
    buffer->growing = true;
    buffer->bytes = 0;
    push_elements(buffer, head);
    result->data = buffer->data;
    return true;
}

Tensor *ts_append(const Tensor *head, const Tensor *tail) {
    Shape shape = head->shape;
    shape.dim[0] += ts_dim(tail, 0);
    Tensor *result = ts_header(ts_type(head), &shape);
    if (!result)
        return NULL;
    if (has_room_after(head, ts_bytes(tail))) {
        ts_share(result, head, 0);
    } else if (!start_growing(result, head)) {
        ts_release(result);
        return NULL;
    }
    push_elements(result->buffer, tail);
    return result;
}

char *ts_element(const Tensor *tensor, int64_t position) {
    int64_t offset = position;
    if (!tensor->contiguous) {
        offset = 0;
        for (int i = ts_rank(tensor) - 1; i >= 0; i--) {
            offset += position % tensor->shape.dim[i] * tensor->strides[i];
            position /= tensor->shape.dim[i];
        }
    }
    return tensor->data + offset * ts_dtype_size(tensor->dtype);
}

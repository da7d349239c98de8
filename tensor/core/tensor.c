#include "tensor/core/tensor.h"

#include <string.h>

#include "tensor/core/tuple.h"

Tensor *ts_header(ElementType type, const Shape *shape) {
    int64_t size;
    if (!ts_shape_size(shape, &size))
        return NULL;
    Tensor *tensor = ts_alloc(sizeof *tensor);
    if (!tensor)
        return NULL;
    tensor->refs = 1;
    tensor->inner_refs = tensor->links = 0;
    tensor->dtype = type.dtype;
    tensor->weak = type.weak;
    tensor->contiguous = true;
    tensor->symbolic = tensor->is_tuple = tensor->unset = false;
    tensor->text_digits = 0;
    tensor->size = size;
    tensor->data = NULL;
    tensor->buffer = NULL;
    tensor->offset = 0;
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

// Takes over the buffer, which may be NULL after a failure.
static bool attach_buffer(Tensor *tensor, Buffer *buffer) {
    assert(!tensor->buffer && tensor->contiguous);
    if (!buffer)
        return false;
    tensor->buffer = buffer;
    tensor->offset = 0;
    tensor->data = buffer->data;
    return true;
}

static bool attach_empty_buffer(Tensor *tensor) {
    return attach_buffer(tensor, ts_buffer_empty(ts_bytes(tensor), tensor->dtype == TS_STR));
}

static bool allocate(Tensor *tensor, bool zeroed) {
    return attach_buffer(tensor, ts_buffer_new(ts_bytes(tensor), tensor->dtype == TS_STR, zeroed));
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
    if (tensor && attach_empty_buffer(tensor)) {
        tensor->buffer->block = block;
        tensor->data = tensor->buffer->data = data;
        return tensor;
    }
    if (type.dtype == TS_STR) {
        String **strings = data;
        for (int64_t i = ts_shape_product(shape, 0, shape->rank); i-- > 0;)
            ts_string_release(strings[i]);
    }
    ts_free(block);
    ts_free(tensor);
    return NULL;
}

bool ts_attach_source(Tensor *tensor, DataSource *source, const struct Backend *backend) {
    if (!attach_empty_buffer(tensor)) {
        source->release(source);
        return false;
    }
    tensor->buffer->source = source;
    tensor->buffer->backend = backend;
    return true;
}

Tensor *ts_from_source(ElementType type, const Shape *shape, DataSource *source) {
    Tensor *tensor = ts_header(type, shape);
    if (!tensor) {
        source->release(source);
        return NULL;
    }
    if (!ts_attach_source(tensor, source, NULL)) {
        ts_free(tensor);
        return NULL;
    }
    return tensor;
}

bool ts_fetch(Tensor *tensor) {
    if (!ts_buffer_fetch(tensor->buffer))
        return false;
    tensor->data = tensor->buffer->data + tensor->offset;
    return true;
}

Tensor *ts_scalar(ElementType type, double value) {
    Tensor *tensor = ts_new(type, &ts_scalar_shape);
    if (tensor)
        ts_store_f64(type.dtype, tensor->data, value);
    return tensor;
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
    return ts_from_data(ts_weak(TS_BOOL), &ts_scalar_shape, &value);
}

Tensor *ts_text(const char *bytes, size_t length) {
    String *string = ts_string_new(bytes, length);
    if (!string)
        return NULL;
    Tensor *tensor = ts_from_data(ts_strong(TS_STR), &ts_scalar_shape, &string);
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
    assert(!ts_is_computed(view) && ts_is_computed(base));
    int64_t bytes = view->size > 0 ? offset * ts_dtype_size(base->dtype) : 0;
    view->buffer = base->buffer;
    view->buffer->refs++;
    view->offset = base->offset + bytes;
    view->data = base->data ? base->data + bytes : NULL;
    view->contiguous = ts_has_contiguous_strides(view);
}

Tensor *ts_alias(const Tensor *tensor) {
    Tensor *alias = ts_header(ts_type(tensor), &tensor->shape);
    if (alias) {
        for (int i = 0; i < ts_rank(tensor); i++)
            alias->strides[i] = tensor->strides[i];
        ts_share(alias, tensor, 0);
        alias->text_digits = tensor->text_digits;
    }
    return alias;
}

static void drop_buffer(Tensor *tensor) {
    ts_buffer_release(tensor->buffer);
    tensor->buffer = NULL;
    tensor->data = NULL;
}

void ts_drop_data(Tensor *tensor) {
    // The parts of a tuple with a node are its own. Those of any other may be shared, and go with the header.
    if (tensor->is_tuple && tensor->origin)
        for (int i = 0; i < tensor->size; i++)
            ts_drop_data(ts_part(tensor, i));
    drop_buffer(tensor);
}

void ts_free_header(Tensor *tensor) {
    assert(tensor->refs == 0 && tensor->links == 0 && !tensor->buffer);
    if (tensor->is_tuple)
        ts_release_all(ts_parts(tensor), (size_t)tensor->size);
    ts_free(tensor);
}

void ts_destroy(Tensor *tensor) {
    if (tensor->origin) {
        tensor->origin->released(tensor);
        return;
    }
    drop_buffer(tensor);
    if (tensor->links == 0)
        ts_free_header(tensor);
}

void ts_release_all(Tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++)
        ts_release(tensors[i]);
}

static bool has_room_after(const Tensor *head, size_t bytes) {
    const Buffer *buffer = head->buffer;
    if (!buffer->growing || !buffer->block)
        return false;
    const char *end = buffer->data + buffer->bytes;
    return head->data + ts_bytes(head) == end &&
           bytes <= ts_block_capacity(buffer->block) - (size_t)(end - (const char *)buffer->block);
}

// Copies the elements of a contiguous tensor to the end of a buffer that has room for them.
static void push_elements(Buffer *buffer, const Tensor *part) {
    assert(ts_is_on_host(part) && part->contiguous);
    memcpy(buffer->data + buffer->bytes, part->data, ts_bytes(part));
    buffer->bytes += ts_bytes(part);
    if (buffer->strings)
        ts_retain_strings(part);
}

// Gives a header a buffer that holds `head` so far. Only one that has grown before gets room beyond the header's needs.
static bool start_growing(Tensor *result, const Tensor *head) {
    if (!attach_empty_buffer(result))
        return false;
    Buffer *buffer = result->buffer;
    if (head->buffer->growing)
        buffer->bytes += buffer->bytes / 4;
    if (!ts_buffer_add_block(buffer, false))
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
    ts_inherit_text_digits(result, head);
    ts_inherit_text_digits(result, tail);
    return result;
}

char *ts_element(const Tensor *tensor, int64_t position) {
    assert(ts_is_on_host(tensor) && position >= 0 && position < tensor->size);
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

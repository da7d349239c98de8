#include "tensor/core/buffer.h"

#include <assert.h>
#include <string.h>

#include "tensor/core/memory.h"
#include "tensor/core/text/coded_text.h"
#include "tensor/core/text/string.h"

// Elements of up to this size share their buffer's allocation.
enum { MAX_INLINE_BYTES = 64 << 10 };

static Buffer *new_header(size_t bytes, bool strings, size_t bytes_after) {
    Buffer *buffer = ts_alloc(sizeof *buffer + bytes_after);
    if (buffer)
        *buffer = (Buffer){.refs = 1, .bytes = bytes, .strings = strings};
    return buffer;
}

Buffer *ts_buffer_empty(size_t bytes, bool strings) {
    return new_header(bytes, strings, 0);
}

bool ts_buffer_add_block(Buffer *buffer, bool zeroed) {
    assert(!buffer->data);
    size_t bytes = buffer->bytes + TS_ALIGNMENT;
    buffer->block = zeroed ? ts_alloc_zeroed(bytes, 1) : ts_alloc(bytes);
    if (!buffer->block)
        return false;
    buffer->data = ts_align(buffer->block);
    return true;
}

// Less than a cache line is aligned only for its elements.
static Buffer *new_inline(size_t bytes, bool strings, bool zeroed) {
    bool aligned = bytes >= TS_ALIGNMENT;
    Buffer *buffer = new_header(bytes, strings, aligned ? bytes + TS_ALIGNMENT : bytes);
    if (!buffer)
        return NULL;
    buffer->data = aligned ? ts_align(buffer + 1) : buffer + 1;
    if (zeroed)
        memset(buffer->data, 0, bytes);
    return buffer;
}

Buffer *ts_buffer_new(size_t bytes, bool strings, bool zeroed) {
    if (bytes <= MAX_INLINE_BYTES)
        return new_inline(bytes, strings, zeroed || strings);
    Buffer *buffer = ts_buffer_empty(bytes, strings);
    if (buffer && !ts_buffer_add_block(buffer, zeroed || strings)) {
        ts_free(buffer);
        return NULL;
    }
    return buffer;
}

static inline void free_elements(Buffer *buffer) {
    if (buffer->strings && buffer->data) {
        String **strings = (String **)(void *)buffer->data;
        for (size_t i = 0; i < buffer->bytes / sizeof(String *); i++)
            ts_string_release(strings[i]);
    }
    if (buffer->block)
        ts_free(buffer->block);
    buffer->block = buffer->data = NULL;
}

bool ts_buffer_fetch(Buffer *buffer) {
    if (!buffer->source)
        return true;
    if (!ts_buffer_read_coding(buffer) || !ts_buffer_add_block(buffer, buffer->strings))
        return false;
    DataSource *source = buffer->source;
    bool filled = buffer->coding ? ts_buffer_decode(buffer) : source->read(source, buffer->data, buffer->bytes);
    if (!filled) {
        free_elements(buffer);
        return false;
    }
    source->release(source);
    buffer->source = NULL;
    buffer->backend = NULL;
    return true;
}

void ts_buffer_destroy(Buffer *buffer) {
    assert(buffer->refs == 0);
    if (buffer->source)
        buffer->source->release(buffer->source);
    free_elements(buffer);
    if (buffer->coding) {
        ts_coding_release(buffer->coding);
        ts_free(buffer->coding);
    }
    ts_free(buffer);
}

// Buffers: the reference-counted memory behind tensors.
//
// A buffer's elements lie either in host memory, where C code can read them, or in a source: a file that has not been
// read yet, or the memory of a backend other than the CPU. ts_buffer_fetch moves them to the host.
#ifndef TENSOR_CORE_BUFFER_H
#define TENSOR_CORE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

struct TextCoding;

// Embed it as the first member of a larger structure.
typedef struct DataSource {
    bool (*read)(struct DataSource *source, void *data, size_t bytes);
    void (*release)(struct DataSource *source);
    // Optional, for a str vector: gives it as coded text (coded_text.h), or leaves the coding zeroed if `read` is to be
    // used. It is asked first, and perhaps more than once.
    bool (*read_coding)(struct DataSource *source, struct TextCoding *coding);
} DataSource;

typedef struct {
    size_t refs;
    size_t bytes;
    char *data;                    // in host memory; NULL while there is a source
    void *block;                   // the allocation that holds `data`, if it is not this one
    DataSource *source;            // NULL once the elements are on the host
    const struct Backend *backend; // whose memory the source is; NULL for a file
    struct TextCoding *coding;     // of a str vector, if it has one: see coded_text.h
    bool strings;                  // the elements are `String *`, each holding a reference
    bool growing;                  // it was made by appending, so more is likely to follow: see ts_append
} Buffer;

// A buffer in host memory. Strings always start empty.
Buffer *ts_buffer_new(size_t bytes, bool strings, bool zeroed);

// A buffer without elements, for its maker to give a source or a block.
Buffer *ts_buffer_empty(size_t bytes, bool strings);
bool ts_buffer_add_block(Buffer *buffer, bool zeroed);

// Moves the elements to the host, unless they are there. After a failure they are still in their source.
bool ts_buffer_fetch(Buffer *buffer);

void ts_buffer_destroy(Buffer *buffer);

static inline void ts_buffer_release(Buffer *buffer) {
    if (buffer && --buffer->refs == 0)
        ts_buffer_destroy(buffer);
}

#endif

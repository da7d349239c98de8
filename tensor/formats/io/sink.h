// Where bytes are written: a growing buffer, or a descriptor behind a buffer.
//
// Writing never reports a failure. The first one sticks and later bytes are dropped, so a writer checks once, with
// ts_sink_ok or ts_sink_flush. A zeroed Sink is an empty one in memory.
#ifndef TENSOR_FORMATS_IO_SINK_H
#define TENSOR_FORMATS_IO_SINK_H

#include <stdarg.h>
#include <string.h>

#include "tensor/core/dtype.h"
#include "tensor/core/error.h"
#include "tensor/core/text/string.h"

typedef struct Sink {
    char *data; // not followed by a NUL: see ts_sink_cstring
    size_t length, capacity;
    const char *name; // of the destination, for messages; NULL in memory
    int descriptor;
    int error; // the errno of the first failure
    // If it is set, it takes the bytes in place of the descriptor, and gives 0 or an errno.
    int (*filter)(struct Sink *sink, const char *bytes, size_t length);
} Sink;

// A sink that writes to a descriptor whenever the buffer is full. It borrows the descriptor, the name and the buffer.
Sink ts_sink_to(int descriptor, const char *name, char *buffer, size_t capacity);

void ts_sink_write(Sink *sink, const void *bytes, size_t length);
void ts_sink_repeat(Sink *sink, char byte, size_t count);
TS_PRINTF(2) void ts_sink_printf(Sink *sink, const char *format, ...);
__attribute__((format(printf, 2, 0))) void ts_sink_vprintf(Sink *sink, const char *format, va_list arguments);

// Writes a number as ts_format_element does, or a string's bytes as they are.
void ts_sink_element(Sink *sink, DType dtype, const void *element);
void ts_sink_int(Sink *sink, int64_t value);

// Writes a Unicode scalar value in UTF-8.
void ts_sink_codepoint(Sink *sink, int32_t codepoint);

static inline void ts_sink_byte(Sink *sink, char byte) {
    if (sink->length < sink->capacity && !sink->error)
        sink->data[sink->length++] = byte;
    else
        ts_sink_write(sink, &byte, 1);
}

static inline void ts_sink_text(Sink *sink, const char *text) {
    ts_sink_write(sink, text, strlen(text));
}

// Fails, recording why, if anything was lost so far. After an interrupt, a descriptor's sink can be used again.
bool ts_sink_ok(Sink *sink);

// Hands buffered bytes to the descriptor, if there is one.
void ts_sink_drain(Sink *sink);

// Writes at once, ahead of any buffered bytes, and says whether all was written. This failure does not stick.
bool ts_sink_send(Sink *sink, const void *bytes, size_t length);

// Drains the sink, and then is as ts_sink_ok.
bool ts_sink_flush(Sink *sink);

// Whether the failure is only that the reader went away, which deserves no message. SIGPIPE must be ignored.
bool ts_sink_pipe_closed(const Sink *sink);

// For a sink in memory: its bytes followed by a NUL, valid until the next write; or NULL, as ts_sink_ok fails.
const char *ts_sink_cstring(Sink *sink);

// For a sink in memory: frees it, and gives its bytes as a string; or NULL, as ts_sink_ok fails.
String *ts_sink_finish(Sink *sink);

// Frees a sink in memory, and leaves it empty.
void ts_sink_free(Sink *sink);

#endif

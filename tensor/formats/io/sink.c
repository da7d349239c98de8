#include "tensor/formats/io/sink.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "tensor/core/memory.h"
#include "tensor/core/shape.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/text/number.h"

enum {
    MAX_WRITE_BYTES = 1 << 24, // a longer write is cut into pieces, so that an interrupt is noticed between them
    SHORT_TEXT_BYTES = 256,
};

static bool is_in_memory(const Sink *sink) {
    return sink->name == NULL;
}

Sink ts_sink_to(int descriptor, const char *name, char *buffer, size_t capacity) {
    assert(name);
    return (Sink){.data = buffer, .capacity = capacity, .name = name, .descriptor = descriptor};
}

static void send_bytes(Sink *sink, const char *bytes, size_t length) {
    if (sink->filter) {
        if (!sink->error)
            sink->error = sink->filter(sink, bytes, length);
        return;
    }
    while (length > 0 && !sink->error) {
        ssize_t written = write(sink->descriptor, bytes, (size_t)ts_min(length, MAX_WRITE_BYTES));
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) { // Another process left the descriptor non-blocking.
            poll(&(struct pollfd){.fd = sink->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            sink->error = errno;
        }
        if (length > 0 && !sink->error && ts_interrupt_requested())
            sink->error = EINTR;
    }
}

void ts_sink_drain(Sink *sink) {
    if (is_in_memory(sink))
        return;
    send_bytes(sink, sink->data, sink->length);
    sink->length = 0;
}

static bool grow(Sink *sink, size_t extra) {
    if (extra > SIZE_MAX - sink->length)
        return false;
    return ts_reserve(&sink->data, &sink->capacity, sink->length + extra, 1);
}

void ts_sink_write(Sink *sink, const void *bytes, size_t length) {
    if (length == 0 || sink->error)
        return;
    bool fits = length <= sink->capacity - sink->length;
    if (!fits && is_in_memory(sink)) {
        if (!grow(sink, length)) {
            sink->error = ENOMEM;
            return;
        }
    } else if (!fits) {
        ts_sink_drain(sink);
        if (length >= sink->capacity) {
            send_bytes(sink, bytes, length);
            return;
        }
    }
    memcpy(sink->data + sink->length, bytes, length);
    sink->length += length;
}

bool ts_sink_send(Sink *sink, const void *bytes, size_t length) {
    int earlier_error = sink->error;
    sink->error = 0;
    if (is_in_memory(sink))
        ts_sink_write(sink, bytes, length);
    else
        send_bytes(sink, bytes, length);
    bool sent = sink->error == 0;
    sink->error = earlier_error;
    return sent;
}

void ts_sink_repeat(Sink *sink, char byte, size_t count) {
    for (size_t i = 0; i < count && !sink->error; i++)
        ts_sink_byte(sink, byte);
}

__attribute__((format(printf, 3, 0))) static void print_long(Sink *sink, int length, const char *format,
                                                             va_list arguments) {
    char *text = length < 0 ? NULL : ts_alloc((size_t)length + 1);
    if (!text) {
        if (!sink->error)
            sink->error = ENOMEM;
        return;
    }
    vsnprintf(text, (size_t)length + 1, format, arguments);
    ts_sink_write(sink, text, (size_t)length);
    ts_free(text);
}

void ts_sink_vprintf(Sink *sink, const char *format, va_list arguments) {
    char text[SHORT_TEXT_BYTES];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(text, sizeof text, format, arguments);
    if (length >= 0 && length < SHORT_TEXT_BYTES)
        ts_sink_write(sink, text, (size_t)length);
    else
        print_long(sink, length, format, again);
    va_end(again);
}

void ts_sink_printf(Sink *sink, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ts_sink_vprintf(sink, format, arguments);
    va_end(arguments);
}

void ts_sink_element(Sink *sink, DType dtype, const void *element) {
    if (dtype == TS_STR) {
        const String *string = *(String *const *)element;
        ts_sink_write(sink, ts_string_bytes(string), ts_string_length(string));
    } else {
        char text[TS_NUMBER_MAX];
        ts_sink_write(sink, text, ts_format_element(text, dtype, element));
    }
}

void ts_sink_int(Sink *sink, int64_t value) {
    ts_sink_element(sink, TS_I64, &value);
}

void ts_sink_codepoint(Sink *sink, int32_t codepoint) {
    char bytes[TS_UTF8_MAX];
    ts_sink_write(sink, bytes, ts_utf8_encode(codepoint, bytes));
}

bool ts_sink_ok(Sink *sink) {
    int error = sink->error;
    if (!error)
        return true;
    // After these two, the descriptor itself is sound.
    if (!is_in_memory(sink) && (error == EINTR || error == ENOMEM)) {
        sink->error = 0;
        sink->length = 0;
    }
    if (error == EINTR)
        return ts_fail_as(TS_INTERRUPTED, "interrupted");
    if (error != ENOMEM)
        return ts_fail_as(TS_IO, "cannot write to %s: %s", sink->name, strerror(error));
    // The allocator's own message says more, if it is still there.
    if (ts_error_status() != TS_NO_MEMORY)
        ts_error_set(TS_NO_MEMORY, "out of memory");
    return false;
}

bool ts_sink_flush(Sink *sink) {
    ts_sink_drain(sink);
    return ts_sink_ok(sink);
}

bool ts_sink_pipe_closed(const Sink *sink) {
    return sink->error == EPIPE;
}

const char *ts_sink_cstring(Sink *sink) {
    assert(is_in_memory(sink));
    ts_sink_byte(sink, '\0');
    if (!ts_sink_ok(sink))
        return NULL;
    sink->length--;
    return sink->data;
}

String *ts_sink_finish(Sink *sink) {
    String *string = NULL;
    if (ts_sink_ok(sink))
        string = ts_string_new(sink->data, sink->length);
    ts_sink_free(sink);
    return string;
}

void ts_sink_free(Sink *sink) {
    assert(is_in_memory(sink));
    ts_free(sink->data);
    *sink = (Sink){0};
}

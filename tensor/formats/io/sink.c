#include "tensor/formats/io/sink.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "tensor/core/memory.h"
#include "tensor/formats/text/number.h"

// A write is cut into pieces so that an interrupt is noticed between them.
enum { STDOUT_BUFFER = 1 << 16, LARGEST_WRITE = 1 << 24, SHORT_TEXT = 256 };

Sink ts_sink_to(int descriptor, const char *name, char *buffer, size_t capacity) {
    return (Sink){.data = buffer, .capacity = capacity, .name = name, .descriptor = descriptor};
}

Sink *ts_stdout(void) {
    static char buffer[STDOUT_BUFFER];
    static Sink sink = {
        .data = buffer, .capacity = sizeof buffer, .name = "standard output", .descriptor = STDOUT_FILENO};
    return &sink;
}

static void send_bytes(Sink *sink, const char *bytes, size_t length) {
    while (length > 0 && !sink->error) {
        ssize_t written = write(sink->descriptor, bytes, length < LARGEST_WRITE ? length : LARGEST_WRITE);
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
    send_bytes(sink, sink->data, sink->length);
    sink->length = 0;
}

void ts_sink_write(Sink *sink, const void *bytes, size_t length) {
    if (length == 0 || sink->error)
        return;
    if (length > sink->capacity - sink->length) {
        if (sink->name) {
            ts_sink_drain(sink);
            if (length >= sink->capacity) {
                send_bytes(sink, bytes, length);
                return;
            }
        } else if (length > SIZE_MAX - sink->length ||
                   !ts_reserve(&sink->data, &sink->capacity, sink->length + length, 1)) {
            sink->error = ENOMEM;
            return;
        }
    }
    memcpy(sink->data + sink->length, bytes, length);
    sink->length += length;
}

void ts_sink_repeat(Sink *sink, char byte, size_t count) {
    for (size_t i = 0; i < count && !sink->error; i++)
        ts_sink_byte(sink, byte);
}

void ts_sink_vprintf(Sink *sink, const char *format, va_list arguments) {
    char brief[SHORT_TEXT];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(brief, sizeof brief, format, arguments);
    char *text = length < 0 ? NULL : length < SHORT_TEXT ? brief : ts_alloc((size_t)length + 1);
    if (text && text != brief)
        vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    if (text)
        ts_sink_write(sink, text, (size_t)length);
    else if (!sink->error)
        sink->error = ENOMEM;
    if (text != brief)
        ts_free(text);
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

bool ts_sink_ok(Sink *sink) {
    int error = sink->error;
    if (!error)
        return true;
    if (sink->name && (error == EINTR || error == ENOMEM)) { // The descriptor itself is sound.
        sink->error = 0;
        sink->length = 0;
    }
    if (error == EINTR)
        return ts_fail_as(TS_INTERRUPTED, "interrupted");
    if (error == ENOMEM)
        return ts_error_status() != TS_NO_MEMORY && ts_fail_as(TS_NO_MEMORY, "out of memory");
    return ts_fail_as(TS_IO, "cannot write to %s: %s", sink->name, strerror(error));
}

bool ts_sink_flush(Sink *sink) {
    if (sink->name)
        ts_sink_drain(sink);
    return ts_sink_ok(sink);
}

bool ts_sink_pipe_closed(const Sink *sink) {
    return sink->error == EPIPE;
}

const char *ts_sink_cstring(Sink *sink) {
    ts_sink_byte(sink, '\0');
    if (!ts_sink_ok(sink))
        return NULL;
    sink->length--;
    return sink->data;
}

String *ts_sink_finish(Sink *sink) {
    String *string = ts_sink_ok(sink) ? ts_string_new(sink->data, sink->length) : NULL;
    ts_sink_free(sink);
    return string;
}

void ts_sink_free(Sink *sink) {
    ts_free(sink->data);
    *sink = (Sink){0};
}

#include "tensor/formats/io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tensor/core/memory.h"
#include "tensor/core/shape.h"
#include "tensor/core/text/utf8.h"

// The longest pull is short enough for an interrupt to be noticed soon, even through gzip.
enum { MIN_PULL_BYTES = 1 << 16, MAX_PULL_BYTES = 1 << 22 };

void *ts_input_new(const InputKind *kind, size_t bytes, const char *name) {
    assert(bytes >= sizeof(Input));
    Input *input = ts_alloc_zeroed(1, bytes);
    if (!input)
        return NULL;
    *input = (Input){.data = "", .kind = kind, .descriptor = -1, .size = -1};
    input->name = ts_string_new(name, strlen(name));
    if (!input->name) {
        ts_free(input);
        return NULL;
    }
    return input;
}

void *ts_input_wrap(Input **input, const InputKind *kind, size_t bytes) {
    Input *inner = *input;
    Input *outer = ts_input_new(kind, bytes, inner->name->bytes);
    if (!outer)
        return NULL;
    outer->inner = inner;
    outer->host = inner->host;
    outer->listener = inner->listener;
    outer->skipped = inner->skipped;
    *input = outer;
    return outer;
}

void ts_input_close(Input *input) {
    if (!input)
        return;
    if (input->kind && input->kind->close)
        input->kind->close(input);
    if (input->descriptor >= 0)
        close(input->descriptor);
    ts_input_close(input->inner);
    ts_string_release(input->name);
    ts_free(input->buffer);
    ts_free(input);
}

void ts_input_abandon(Input *input) {
    for (; input; input = input->inner)
        input->abandoned = true;
}

void ts_input_warn(const Input *input, const char *format, ...) {
    char message[TS_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (input->listener.warn)
        input->listener.warn(input->listener.context, input->name, message);
}

bool ts_input_may_pause(const Input *input) {
    while (input->inner)
        input = input->inner;
    return input->size < 0;
}

static int64_t pull_descriptor(Input *input, char *to, size_t capacity, int wait_ms) {
    struct pollfd readable = {.fd = input->descriptor, .events = POLLIN};
    if (input->size < 0 && poll(&readable, 1, wait_ms) <= 0)
        return TS_PULL_NOT_YET;
    ssize_t count = read(input->descriptor, to, capacity);
    if (count >= 0)
        return count;
    if (errno == EINTR || errno == EAGAIN)
        return TS_PULL_NOT_YET;
    ts_error_set(TS_IO, "cannot read: %s", strerror(errno));
    return TS_PULL_FAILED;
}

static Input *fail_to_open(const char *name, int error) {
    const char *hint = strncmp(name, "~/", 2) == 0 ? "; only a shell reads `~` as the home folder" : "";
    ts_error_set(TS_IO, "cannot open %s: %s%s", TS_ESCAPE(name, strlen(name)), strerror(error), hint);
    return NULL;
}

// The files of /proc and /sys look regular, but have no blocks and a size that means nothing.
static bool has_true_size(const struct stat *status) {
    return S_ISREG(status->st_mode) && (status->st_blocks > 0 || status->st_size > MIN_PULL_BYTES);
}

static Input *new_descriptor_input(int descriptor, const char *name) {
    static const InputKind kind = {pull_descriptor, NULL};
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail_to_open(name, errno);
    if (S_ISDIR(status.st_mode))
        return fail_to_open(name, EISDIR);
    Input *input = ts_input_new(&kind, sizeof *input, name);
    if (!input)
        return NULL;
    input->descriptor = descriptor;
    if (has_true_size(&status)) {
        input->file_start = ts_max(lseek(descriptor, 0, SEEK_CUR), 0);
        input->size = ts_max(status.st_size - input->file_start, 0);
    }
    return input;
}

// Takes over a descriptor, or reports why the call that should have given one did not.
static Input *adopt_descriptor(int descriptor, const char *name) {
    if (descriptor < 0)
        return fail_to_open(name, errno);
    Input *input = new_descriptor_input(descriptor, name);
    if (!input)
        close(descriptor);
    return input;
}

Input *ts_input_open(const char *path) {
    // Without O_NONBLOCK, opening a named pipe would wait for its writer, and an interrupt could not end that wait.
    return adopt_descriptor(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), path);
}

Input *ts_input_of_descriptor(int descriptor, const char *name) {
    return adopt_descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), name);
}

Input *ts_input_of_memory(const void *bytes, size_t length, const char *name) {
    Input *input = ts_input_new(NULL, sizeof *input, name);
    if (!input)
        return NULL;
    if (length > 0)
        input->data = bytes;
    input->length = length;
    input->size = (int64_t)length;
    input->ended = true;
    return input;
}

// Where the window ends in the buffer.
static size_t window_end(const Input *input) {
    return (size_t)(input->data - input->buffer) + input->length;
}

// Leaves room for a pull after the window. The window is moved only when it is at the end of the buffer.
static bool make_room(Input *input) {
    if (input->buffer && input->capacity - window_end(input) >= MIN_PULL_BYTES)
        return true;
    if (input->buffer && input->data != input->buffer) {
        memmove(input->buffer, input->data, input->length);
        input->data = input->buffer;
    }
    if (!ts_reserve(&input->buffer, &input->capacity, input->length + MIN_PULL_BYTES, 1))
        return false;
    input->data = input->buffer;
    return true;
}

// `*count` is the number of bytes stored, which may be none.
static bool pull(Input *input, char *to, size_t capacity, int wait_ms, size_t *count) {
    assert(!input->ended && capacity > 0);
    if (!ts_keep_going())
        return false;
    if (input->abandoned)
        return ts_fail_as(TS_INTERRUPTED, "interrupted");
    int64_t result = input->kind->pull(input, to, (size_t)ts_min(capacity, MAX_PULL_BYTES), wait_ms);
    input->ended = result == TS_PULL_END;
    *count = (size_t)ts_max(result, 0);
    return result != TS_PULL_FAILED;
}

bool ts_input_more(Input *input, int wait_ms) {
    if (input->ended)
        return true;
    if (!make_room(input))
        return false;
    size_t used = window_end(input);
    size_t count;
    if (!pull(input, input->buffer + used, input->capacity - used, wait_ms, &count))
        return false;
    input->length += count;
    return true;
}

bool ts_input_extend(Input *input, int wait_ms) {
    if (input->length > TS_MAX_LINE_BYTES)
        return ts_fail("a line is longer than the limit of %d bytes", TS_MAX_LINE_BYTES);
    if (input->length < MIN_PULL_BYTES)
        return ts_input_more(input, wait_ms);
    size_t goal = (size_t)ts_min(2 * input->length, TS_MAX_LINE_BYTES + 1);
    while (input->length < goal) {
        size_t before = input->length;
        if (!ts_input_more(input, TS_WAIT_SLICE_MS))
            return false;
        if (input->length == before)
            break;
    }
    return true;
}

// Whether the window shows all of the line end at `at`. A CR at its very end may be the first half of a CRLF.
static bool shows_line_end(const Input *input, size_t at) {
    size_t left = input->length - at;
    return left > 1 || (left == 1 && input->data[at] == '\n');
}

static size_t line_end_length(const Input *input, size_t at) {
    size_t left = input->length - at;
    if (left >= 2 && memcmp(input->data + at, "\r\n", 2) == 0)
        return 2;
    return left > 0;
}

bool ts_input_line(Input *input, int wait_ms, size_t *length, size_t *taken) {
    *taken = 0;
    size_t at = 0;
    for (;;) {
        while (at < input->length && !ts_is_line_end(input->data[at]))
            at++;
        if (shows_line_end(input, at) || input->ended) {
            *length = at;
            *taken = at + line_end_length(input, at);
            return true;
        }
        size_t before = input->length;
        if (!ts_input_extend(input, wait_ms))
            return false;
        if (input->length == before && !input->ended)
            return true;
    }
}

bool ts_input_skip_lines(Input *input, int64_t count) {
    while (input->skipped < count && !(input->ended && input->length == 0)) {
        size_t length, taken;
        if (!ts_input_line(input, TS_WAIT_SLICE_MS, &length, &taken))
            return false;
        ts_input_consume(input, taken);
        if (taken > 0)
            input->skipped++;
    }
    return true;
}

// It has no branch, so that the loop around it can be vectorised.
static inline uint8_t ends_line(const char *p) {
    return (p[0] == '\n') | ((p[0] == '\r') & (p[1] != '\n'));
}

int64_t ts_count_line_ends(const char *text, size_t length) {
    enum { BLOCK_BYTES = 128 };
    if (length == 0)
        return 0;
    const char *last = text + length - 1;
    int64_t count = ts_is_line_end(*last);
    // The compiler vectorises a loop of a fixed length whose total fits in a byte.
    for (; last - text >= BLOCK_BYTES; text += BLOCK_BYTES) {
        uint8_t in_block = 0;
        for (int i = 0; i < BLOCK_BYTES; i++)
            in_block += ends_line(text + i);
        count += in_block;
    }
    for (; text < last; text++)
        count += ends_line(text);
    return count;
}

bool ts_input_fill(Input *input, size_t length) {
    while (input->length < length && !input->ended)
        if (!ts_input_more(input, TS_WAIT_SLICE_MS))
            return false;
    return true;
}

bool ts_input_peek(Input *input, size_t length) {
    while (input->length < length && !input->ended) {
        size_t before = input->length;
        bool has_line = memchr(input->data, '\n', before) || memchr(input->data, '\r', before);
        if (!ts_input_more(input, TS_WAIT_SLICE_MS / 4))
            return false;
        if (has_line && input->length == before)
            break;
    }
    return true;
}

bool ts_input_starts_with(const Input *input, const char *prefix, size_t length) {
    return input->length >= length && memcmp(input->data, prefix, length) == 0;
}

static bool fail_cut_short(int64_t end, size_t missing, const char *what) {
    return ts_fail("it is cut short at offset %" PRId64 ": %s needs %zu more byte%s", end, what, missing,
                   missing == 1 ? "" : "s");
}

bool ts_input_expect(const Input *input, size_t length, const char *what) {
    if (input->size < 0)
        return true;
    size_t left = (size_t)ts_max(input->size - input->offset, 0);
    if (length > left)
        return fail_cut_short(input->size, length - left, what);
    return true;
}

bool ts_input_require(Input *input, size_t length, const char *what) {
    if (!ts_input_expect(input, length, what))
        return false;
    if (!ts_input_fill(input, length))
        return false;
    if (input->length < length)
        return fail_cut_short(input->offset + (int64_t)input->length, length - input->length, what);
    return true;
}

bool ts_input_read(Input *input, void *to, size_t length, const char *what) {
    // A short read goes through the window, to save system calls. A long one goes straight to its place.
    if (length < MIN_PULL_BYTES && !ts_input_fill(input, length))
        return false;
    size_t done = (size_t)ts_min(input->length, length);
    memcpy(to, input->data, done);
    ts_input_consume(input, done);
    while (done < length) {
        if (input->ended)
            return fail_cut_short(input->offset, length - done, what);
        size_t count;
        if (!pull(input, (char *)to + done, length - done, TS_WAIT_SLICE_MS, &count))
            return false;
        done += count;
        input->offset += (int64_t)count;
    }
    return true;
}

bool ts_input_finish(Input *input) {
    if (!ts_input_fill(input, 1))
        return false;
    if (input->length > 0)
        return ts_fail("it has more bytes than its header accounts for, from offset %" PRId64, input->offset);
    return true;
}

#include "tensor/formats/io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tensor/core/memory.h"
#include "tensor/core/shape.h"
#include "tensor/core/utf8.h"

// The largest pull is short enough for an interrupt to be noticed soon, even through gzip.
enum { SMALLEST_PULL = 1 << 16, LARGEST_PULL = 1 << 22 };

void *ts_input_new(const InputKind *kind, size_t bytes, const char *name) {
    Input *input = ts_alloc_zeroed(1, bytes);
    if (!input)
        return NULL;
    *input = (Input){.data = "", .name = ts_string_new(name, strlen(name)), .kind = kind, .descriptor = -1, .size = -1};
    if (input->name)
        return input;
    ts_free(input);
    return NULL;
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

static int64_t pull_descriptor(Input *input, char *to, size_t capacity, int wait_ms) {
    if (input->size < 0 && poll(&(struct pollfd){.fd = input->descriptor, .events = POLLIN}, 1, wait_ms) <= 0)
        return TS_PULL_NOT_YET;
    ssize_t count = read(input->descriptor, to, capacity);
    if (count >= 0)
        return count;
    if (errno == EINTR || errno == EAGAIN)
        return TS_PULL_NOT_YET;
    ts_error_set(TS_IO, "cannot read: %s", strerror(errno));
    return TS_PULL_FAILED;
}

// Takes over a descriptor, or reports why the call that should have given one did not.
static Input *adopt_descriptor(int descriptor, const char *name) {
    static const InputKind kind = {pull_descriptor, NULL};
    struct stat status;
    Input *input = NULL;
    int error = descriptor < 0 || fstat(descriptor, &status) ? errno : S_ISDIR(status.st_mode) ? EISDIR : 0;
    if (descriptor < 0 || error)
        ts_error_set(TS_IO, "cannot open %s: %s%s", TS_ESCAPE(name, strlen(name)), strerror(error),
                     strncmp(name, "~/", 2) == 0 ? "; only a shell reads `~` as the home folder" : "");
    else
        input = ts_input_new(&kind, sizeof *input, name);
    if (!input) {
        if (descriptor >= 0)
            close(descriptor);
        return NULL;
    }
    input->descriptor = descriptor;
    // The files of /proc and /sys look regular, but have no blocks and a size that means nothing.
    if (S_ISREG(status.st_mode) && (status.st_blocks > 0 || status.st_size > SMALLEST_PULL)) {
        input->file_start = ts_max(lseek(descriptor, 0, SEEK_CUR), 0);
        input->size = ts_max(status.st_size - input->file_start, 0);
    }
    return input;
}

Input *ts_input_open(const char *path) {
    // Opened so, a named pipe waits for its writer in poll, where an interrupt is noticed.
    return adopt_descriptor(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), path);
}

Input *ts_input_of_descriptor(int descriptor, const char *name) {
    return adopt_descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), name);
}

Input *ts_input_of_memory(const void *bytes, size_t length, const char *name) {
    Input *input = ts_input_new(NULL, sizeof *input, name);
    if (input) {
        input->data = length ? bytes : "";
        input->length = length;
        input->size = (int64_t)length;
        input->ended = true;
    }
    return input;
}

// Leaves room for a pull after the window. The window is moved only when it is at the end of the buffer.
static bool make_room(Input *input) {
    if (input->buffer && input->capacity - (size_t)(input->data - input->buffer) - input->length >= SMALLEST_PULL)
        return true;
    if (input->buffer && input->data != input->buffer) {
        memmove(input->buffer, input->data, input->length);
        input->data = input->buffer;
    }
    if (!ts_reserve(&input->buffer, &input->capacity, input->length + SMALLEST_PULL, 1))
        return false;
    input->data = input->buffer;
    return true;
}

// Gives the number of bytes stored, which may be none, or -1 on failure.
static int64_t pull(Input *input, char *to, size_t capacity, int wait_ms) {
    if (!ts_keep_going())
        return -1;
    int64_t count = input->kind->pull(input, to, capacity < LARGEST_PULL ? capacity : LARGEST_PULL, wait_ms);
    input->ended = count == TS_PULL_END;
    return count == TS_PULL_FAILED ? -1 : ts_max(count, 0);
}

bool ts_input_more(Input *input, int wait_ms) {
    if (input->ended)
        return true;
    if (!make_room(input))
        return false;
    size_t used = (size_t)(input->data - input->buffer) + input->length;
    int64_t count = pull(input, input->buffer + used, input->capacity - used, wait_ms);
    input->length += (size_t)ts_max(count, 0);
    return count >= 0;
}

bool ts_input_extend(Input *input, int wait_ms) {
    size_t start = input->length, goal = (size_t)ts_min(2 * (int64_t)start, TS_MAX_LINE_BYTES + 1), before;
    if (start > TS_MAX_LINE_BYTES)
        return ts_fail("a line is longer than the limit of %d bytes", TS_MAX_LINE_BYTES);
    do {
        before = input->length;
        if (!ts_input_more(input, start < SMALLEST_PULL ? wait_ms : TS_WAIT_SLICE_MS))
            return false;
    } while (start >= SMALLEST_PULL && input->length > before && input->length < goal);
    return true;
}

bool ts_input_line(Input *input, int wait_ms, size_t *length, size_t *taken) {
    *taken = 0;
    for (size_t at = 0, before;;) {
        while (at < input->length && input->data[at] != '\n' && input->data[at] != '\r')
            at++;
        size_t left = input->length - at;
        if (left > 1 || (left == 1 && input->data[at] == '\n') || input->ended) {
            *length = at;
            *taken = at + (left > 0) + (left > 1 && memcmp(input->data + at, "\r\n", 2) == 0);
            return true;
        }
        before = input->length;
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
        input->skipped += taken > 0;
    }
    return true;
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
    size_t left = (size_t)ts_max(input->size - input->offset, 0);
    return input->size < 0 || length <= left || fail_cut_short(input->size, length - left, what);
}

bool ts_input_require(Input *input, size_t length, const char *what) {
    if (!ts_input_expect(input, length, what) || !ts_input_fill(input, length))
        return false;
    return input->length >= length ||
           fail_cut_short(input->offset + (int64_t)input->length, length - input->length, what);
}

bool ts_input_read(Input *input, void *to, size_t length, const char *what) {
    if (length < SMALLEST_PULL && !ts_input_fill(input, length))
        return false;
    size_t done = input->length < length ? input->length : length;
    memcpy(to, input->data, done);
    ts_input_consume(input, done);
    while (done < length) {
        if (input->ended)
            return fail_cut_short(input->offset, length - done, what);
        int64_t count = pull(input, (char *)to + done, length - done, TS_WAIT_SLICE_MS);
        if (count < 0)
            return false;
        done += (size_t)count;
        input->offset += count;
    }
    return true;
}

bool ts_input_finish(Input *input) {
    if (!ts_input_fill(input, 1))
        return false;
    return input->length == 0 ||
           ts_fail("it has more bytes than its header accounts for, from offset %" PRId64, input->offset);
}

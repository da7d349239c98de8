// Bytes read in order, from a file, a pipe, memory, or another input through a decoder.
//
// A parser looks at the window, which holds the bytes that have arrived and are not yet consumed. Whatever reads more
// may move the window, so pointers into it last only until then.
//
// Messages from here and from the parsers do not name the input: whoever opened it does that.
#ifndef TENSOR_FORMATS_IO_INPUT_H
#define TENSOR_FORMATS_IO_INPUT_H

#include <assert.h>

#include "tensor/core/error.h"
#include "tensor/formats/io/host.h"

// A long wait is made of slices this long, between which an interrupt is noticed.
enum { TS_WAIT_SLICE_MS = 40 };

// The longest line, or row of a table, that is read.
enum { TS_MAX_LINE_BYTES = 1 << 28 };

typedef struct Input Input;

typedef enum { TS_PULL_FAILED = -2, TS_PULL_NOT_YET = -1, TS_PULL_END = 0 } PullResult;

typedef struct {
    // Gives the number of bytes stored, or a PullResult. It waits for a producer no longer than it is told.
    int64_t (*pull)(Input *input, char *to, size_t capacity, int wait_ms);
    void (*close)(Input *input); // may be NULL
} InputKind;

// What is known of the text in an input: see encoding.h.
typedef enum { TS_ENCODING_UNKNOWN, TS_ENCODING_MARKED_UTF8, TS_ENCODING_DECODED } EncodingState;

// A decoder embeds this as the first member of its own structure.
struct Input {
    const char *data; // the window
    size_t length;
    bool ended;             // nothing follows the window
    int64_t offset;         // the bytes consumed so far
    int64_t skipped;        // the lines that ts_input_skip_lines consumed
    String *name;           // for messages
    const ReaderHost *host; // set by ts_prepare_input
    InputListener listener; // set by whoever opens it, or left zeroed
    EncodingState encoding;

    const InputKind *kind;
    Input *inner; // what a decoder reads; closed with it
    char *buffer;
    size_t capacity;
    int descriptor;     // or -1
    int64_t file_start; // where offset 0 lies in a regular file
    int64_t size;       // of the whole input, or -1 if that is not known
    atomic_bool abandoned;
};

Input *ts_input_open(const char *path);
// Reads through a duplicate of the descriptor, from its present position.
Input *ts_input_of_descriptor(int descriptor, const char *name);
// The bytes are borrowed until the input is closed.
Input *ts_input_of_memory(const void *bytes, size_t length, const char *name);
// For other kinds: a zeroed structure of `bytes` bytes that starts with an Input.
void *ts_input_new(const InputKind *kind, size_t bytes, const char *name);
// Likewise for a decoder, which takes `*input` over as its inner input and replaces it. On failure `*input` is as it
// was.
void *ts_input_wrap(Input **input, const InputKind *kind, size_t bytes);
void ts_input_close(Input *input);

// Makes reading fail from now on. Another thread calls it, to end a wait inside a decoder that cannot give way.
void ts_input_abandon(Input *input);

// Hands a warning about the input to its listener, if it has one.
TS_PRINTF(2) void ts_input_warn(const Input *input, const char *format, ...);

// Whether its bytes come from a producer that can keep a reader waiting, and not from a file or memory.
bool ts_input_may_pause(const Input *input);

// Adds to the window whatever arrives within the time, which may be nothing.
bool ts_input_more(Input *input, int wait_ms);

// As ts_input_more, for a window that holds only part of a line. A long one doubles while bytes keep coming, so that
// parsing it again each time stays linear. Fails past TS_MAX_LINE_BYTES.
bool ts_input_extend(Input *input, int wait_ms);

// A line ends in LF, CRLF or CR.
static inline bool ts_is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

int64_t ts_count_line_ends(const char *text, size_t length);

// Finds the line that starts the window, if all of it arrives within the time. `*length` leaves out its end, and
// `*taken` counts that too, for the caller to consume. `*taken` is 0 if there is no line yet, or none left.
bool ts_input_line(Input *input, int wait_ms, size_t *length, size_t *taken);

// Consumes lines until `count` have been skipped in all, or the input ends.
bool ts_input_skip_lines(Input *input, int64_t count);

// Waits until the window holds `length` bytes, or the input ends. SIZE_MAX reads all of it.
bool ts_input_fill(Input *input, size_t length);

// As ts_input_fill, but a pause after a whole line ends the wait, so that looking ahead never holds up a slow producer.
bool ts_input_peek(Input *input, size_t length);

static inline void ts_input_consume(Input *input, size_t length) {
    assert(length <= input->length);
    input->data += length;
    input->length -= length;
    input->offset += (int64_t)length;
}

bool ts_input_starts_with(const Input *input, const char *prefix, size_t length);

// These fail if the input ends before `length` more bytes, saying that it was cut short in `what`. `expect` reads
// nothing, and so fails only where the size is known. `require` leaves the bytes in the window, and `read` copies and
// consumes them.
bool ts_input_expect(const Input *input, size_t length, const char *what);
bool ts_input_require(Input *input, size_t length, const char *what);
bool ts_input_read(Input *input, void *to, size_t length, const char *what);

// Fails if anything is left. This also makes a decoder check its last checksum.
bool ts_input_finish(Input *input);

#endif

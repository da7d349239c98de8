// Bytes that can be read at any offset, from any thread, and after their input is closed.
//
// A regular file is read in place with pread; a mapping could change under an immutable value. Anything else is first
// copied, to memory while it is small and then to a temporary file that has no name.
#ifndef TENSOR_FORMATS_IO_BLOB_H
#define TENSOR_FORMATS_IO_BLOB_H

#include <time.h>

#include "tensor/formats/io/input.h"
#include "tensor/formats/io/sink.h"

enum {
    TS_SPOOL_MEMORY = 1 << 22, // the most of a copy that is kept in memory, if a temporary file can be written
    TS_SPOOL_FACTOR = 4,       // a piped or decompressed input may be this many times the memory limit
};

typedef struct {
    size_t refs;
    String *name;
    int64_t size;
    int descriptor; // or -1, if the bytes are in `memory`
    int64_t start;  // where offset 0 lies in the file
    Sink memory;

    // What ts_blob_watch saw.
    bool watched;
    int64_t file_size;
    struct timespec modified;
} Blob;

// The rest of an input, which is of no more use afterwards.
Blob *ts_blob_of_input(Input *input);
void ts_blob_release(Blob *blob);

static inline Blob *ts_blob_retain(Blob *blob) {
    blob->refs++;
    return blob;
}

// Reads the blob from its start, and keeps it alive.
Input *ts_input_of_blob(Blob *blob);

bool ts_blob_read(const Blob *blob, int64_t offset, void *to, size_t length);

// The same on all the pool's threads, which share the cost of copying and of touching fresh pages.
bool ts_blob_read_parallel(const Blob *blob, int64_t offset, void *to, size_t length);

// Starts to watch for changes in place. From then on, ts_blob_unchanged fails if there was one.
void ts_blob_watch(Blob *blob);
bool ts_blob_unchanged(const Blob *blob);

#endif

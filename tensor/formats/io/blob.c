#include "tensor/formats/io/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tensor/core/memory.h"
#include "tensor/core/pool.h"
#include "tensor/core/shape.h"

enum {
    MAX_READ_BYTES = 1 << 24,
    TASK_BYTES = 1 << 21, // a huge page
    // A program may hold thousands of loaded files. Past this descriptor they are copied, so that opening never fails.
    MAX_HELD_DESCRIPTOR = 512,
    MAX_CLOCK_TICK_MS = 20,
};

// Gives the descriptor back if it is one that may be kept open. Otherwise it closes it, and gives -1.
static int keep_if_low(int descriptor) {
    if (descriptor <= MAX_HELD_DESCRIPTOR)
        return descriptor;
    close(descriptor);
    return -1;
}

static int open_temporary(void) {
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    return keep_if_low(open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

static bool write_whole(int descriptor, const char *bytes, size_t length) {
    Sink file = ts_sink_to(descriptor, "a temporary file", NULL, 0);
    ts_sink_write(&file, bytes, length);
    return !file.error;
}

// If that cannot be done, the bytes stay in memory.
static void try_move_to_file(Blob *blob) {
    int descriptor = open_temporary();
    if (descriptor < 0)
        return;
    if (!write_whole(descriptor, blob->memory.data, blob->memory.length)) {
        close(descriptor);
        return;
    }
    blob->descriptor = descriptor;
    ts_sink_free(&blob->memory);
}

static bool move_to_memory(Blob *blob) {
    Sink *memory = &blob->memory;
    if (!ts_reserve(&memory->data, &memory->capacity, (size_t)blob->size, 1))
        return false;
    if (!ts_blob_read(blob, 0, memory->data, (size_t)blob->size))
        return false;
    memory->length = (size_t)blob->size;
    close(blob->descriptor);
    blob->descriptor = -1;
    return true;
}

// Where there is no temporary folder, or it fills up, memory serves instead.
static bool append(Blob *blob, const char *bytes, size_t length) {
    int64_t new_size = blob->size + (int64_t)length;
    if (blob->size <= TS_SPOOL_MEMORY && new_size > TS_SPOOL_MEMORY)
        try_move_to_file(blob);
    if (blob->descriptor >= 0) {
        bool written = write_whole(blob->descriptor, bytes, length);
        if (!written && !move_to_memory(blob))
            return false;
    }
    if (blob->descriptor < 0)
        ts_sink_write(&blob->memory, bytes, length);
    blob->size = new_size;
    return ts_sink_ok(&blob->memory);
}

// Copies the rest of the input into the blob.
static bool spool(Blob *blob, Input *input) {
    do {
        if (!ts_input_fill(input, 1))
            return false;
        if (!append(blob, input->data, input->length))
            return false;
        ts_input_consume(input, input->length);
        if ((size_t)blob->size / TS_SPOOL_FACTOR > ts_memory_limit())
            return ts_fail_as(TS_NO_MEMORY, "it is more than %d times the memory limit of %zu bytes", TS_SPOOL_FACTOR,
                              ts_memory_limit());
    } while (!input->ended);
    return true;
}

Blob *ts_blob_of_input(Input *input) {
    Blob *blob = ts_alloc(sizeof *blob);
    if (!blob)
        return NULL;
    *blob = (Blob){.refs = 1, .name = ts_string_retain(input->name), .descriptor = -1};
    bool is_regular_file = input->descriptor >= 0 && input->size >= 0;
    if (is_regular_file)
        blob->descriptor = keep_if_low(fcntl(input->descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (blob->descriptor >= 0) {
        blob->start = input->file_start + input->offset;
        blob->size = ts_max(input->size - input->offset, 0);
    } else if (!spool(blob, input)) {
        ts_blob_release(blob);
        return NULL;
    }
    return blob;
}

void ts_blob_release(Blob *blob) {
    if (!blob)
        return;
    assert(blob->refs > 0);
    blob->refs--;
    if (blob->refs > 0)
        return;
    if (blob->descriptor >= 0)
        close(blob->descriptor);
    ts_sink_free(&blob->memory);
    ts_string_release(blob->name);
    ts_free(blob);
}

static bool fail_changed(void) {
    return ts_fail_as(TS_IO, "it was changed in place after it was opened; load it again");
}

static bool read_file(const Blob *blob, int64_t offset, char *to, size_t length) {
    size_t done = 0;
    while (done < length) {
        if (!ts_keep_going())
            return false;
        size_t piece = (size_t)ts_min(length - done, MAX_READ_BYTES);
        ssize_t count = pread(blob->descriptor, to + done, piece, blob->start + offset + (int64_t)done);
        if (count == 0)
            return fail_changed();
        if (count < 0 && errno != EINTR)
            return ts_fail_as(TS_IO, "cannot read: %s", strerror(errno));
        done += (size_t)ts_max(count, 0);
    }
    return true;
}

bool ts_blob_read(const Blob *blob, int64_t offset, void *to, size_t length) {
    if (offset < 0 || offset > blob->size || length > (size_t)(blob->size - offset))
        return ts_fail("it refers to bytes beyond its end");
    if (blob->descriptor >= 0)
        return read_file(blob, offset, to, length);
    if (length > 0)
        memcpy(to, blob->memory.data + offset, length);
    return true;
}

typedef struct {
    Input input;
    Blob *blob;
    int64_t next;
} BlobInput;

static int64_t pull_blob(Input *input, char *to, size_t capacity, int wait_ms) {
    (void)wait_ms;
    BlobInput *reader = (BlobInput *)input;
    int64_t count = ts_min((int64_t)capacity, reader->blob->size - reader->next);
    if (!ts_blob_read(reader->blob, reader->next, to, (size_t)count))
        return TS_PULL_FAILED;
    reader->next += count;
    return count;
}

static void close_blob(Input *input) {
    ts_blob_release(((BlobInput *)input)->blob);
}

Input *ts_input_of_blob(Blob *blob) {
    static const InputKind kind = {pull_blob, close_blob};
    BlobInput *reader = ts_input_new(&kind, sizeof *reader, blob->name->bytes);
    if (!reader)
        return NULL;
    reader->blob = ts_blob_retain(blob);
    reader->input.size = blob->size;
    return &reader->input;
}

typedef struct {
    const Blob *blob;
    int64_t offset, length;
    char *to;
    atomic_bool failed;
} ParallelRead;

static void read_task(void *context, int64_t index, int worker) {
    (void)worker;
    ParallelRead *read = context;
    int64_t start = index * TASK_BYTES;
    int64_t length = ts_min(TASK_BYTES, read->length - start);
    if (!ts_blob_read(read->blob, read->offset + start, read->to + start, (size_t)length))
        read->failed = true;
}

bool ts_blob_read_parallel(const Blob *blob, int64_t offset, void *to, size_t length) {
    ParallelRead read = {blob, offset, (int64_t)length, to, false};
    if (!ts_parallel(ts_pieces(read.length, TASK_BYTES), read_task, &read))
        return false;
    // An error is recorded only for the thread that met it. Reading again on this one gives the caller the message.
    if (read.failed)
        return ts_blob_read(blob, offset, to, length);
    return true;
}

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

// Files are stamped by a clock that ticks every few milliseconds, so a second change within the tick of the first would
// leave the stamp as it was.
static void wait_for_next_tick(struct timespec stamp) {
    for (int waited_ms = 0; waited_ms < MAX_CLOCK_TICK_MS; waited_ms++) {
        struct timespec now;
        if (clock_gettime(CLOCK_REALTIME_COARSE, &now) != 0 || !same_time(now, stamp))
            return;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

void ts_blob_watch(Blob *blob) {
    struct stat status;
    if (blob->descriptor < 0 || fstat(blob->descriptor, &status) != 0)
        return;
    blob->watched = true;
    blob->file_size = status.st_size;
    blob->modified = status.st_mtim;
    wait_for_next_tick(status.st_mtim);
}

bool ts_blob_unchanged(const Blob *blob) {
    struct stat status;
    if (!blob->watched || fstat(blob->descriptor, &status) != 0)
        return true;
    if (status.st_size != blob->file_size || !same_time(status.st_mtim, blob->modified))
        return fail_changed();
    return true;
}

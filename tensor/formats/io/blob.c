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
    LARGEST_READ = 1 << 24,
    TASK_BYTES = 1 << 21, // a huge page
    // A program may hold thousands of loaded files. Past this descriptor they are copied, so that opening never fails.
    LAST_HELD_DESCRIPTOR = 512,
    LONGEST_TICK_MS = 20,
};

static int hold(int descriptor) {
    if (descriptor <= LAST_HELD_DESCRIPTOR)
        return descriptor;
    close(descriptor);
    return -1;
}

static int open_temporary(void) {
    const char *folder = getenv("TMPDIR");
    return hold(open(folder && *folder ? folder : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

static bool write_whole(int descriptor, const char *bytes, size_t length) {
    Sink file = ts_sink_to(descriptor, "a temporary file", NULL, 0);
    ts_sink_write(&file, bytes, length);
    return !file.error;
}

static void move_to_file(Blob *blob) {
    int descriptor = open_temporary();
    if (descriptor >= 0 && write_whole(descriptor, blob->memory.data, blob->memory.length)) {
        blob->descriptor = descriptor;
        ts_sink_free(&blob->memory);
    } else if (descriptor >= 0) {
        close(descriptor);
    }
}

static bool move_to_memory(Blob *blob) {
    Sink *memory = &blob->memory;
    if (!ts_reserve(&memory->data, &memory->capacity, (size_t)blob->size, 1) ||
        !ts_blob_read(blob, 0, memory->data, (size_t)blob->size))
        return false;
    memory->length = (size_t)blob->size;
    close(blob->descriptor);
    blob->descriptor = -1;
    return true;
}

// Where there is no temporary folder, or it fills up, memory serves instead.
static bool append(Blob *blob, const char *bytes, size_t length) {
    if (blob->size <= TS_SPOOL_MEMORY && blob->size + (int64_t)length > TS_SPOOL_MEMORY)
        move_to_file(blob);
    if (blob->descriptor >= 0 && !write_whole(blob->descriptor, bytes, length) && !move_to_memory(blob))
        return false;
    if (blob->descriptor < 0)
        ts_sink_write(&blob->memory, bytes, length);
    blob->size += (int64_t)length;
    return ts_sink_ok(&blob->memory);
}

static bool spool(Blob *blob, Input *input) {
    do {
        if (!ts_input_fill(input, 1) || !append(blob, input->data, input->length))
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
    if (input->descriptor >= 0 && input->size >= 0)
        blob->descriptor = hold(fcntl(input->descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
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
    if (!blob || --blob->refs > 0)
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

bool ts_blob_read(const Blob *blob, int64_t offset, void *to, size_t length) {
    if (offset < 0 || offset > blob->size || length > (size_t)(blob->size - offset))
        return ts_fail("it refers to bytes beyond its end");
    if (blob->descriptor < 0) {
        if (length > 0)
            memcpy(to, blob->memory.data + offset, length);
        return true;
    }
    for (size_t done = 0; done < length;) {
        if (!ts_keep_going())
            return false;
        size_t piece = length - done < LARGEST_READ ? length - done : LARGEST_READ;
        ssize_t count = pread(blob->descriptor, (char *)to + done, piece, blob->start + offset + (int64_t)done);
        if (count == 0)
            return fail_changed();
        if (count < 0 && errno != EINTR)
            return ts_fail_as(TS_IO, "cannot read: %s", strerror(errno));
        done += (size_t)ts_max(count, 0);
    }
    return true;
}

typedef struct {
    const Blob *blob;
    int64_t offset, length;
    char *to;
    atomic_bool failed;
} Reading;

static void read_task(void *context, int64_t index, int worker) {
    (void)worker;
    Reading *reading = context;
    int64_t start = index * TASK_BYTES, length = ts_min(TASK_BYTES, reading->length - start);
    if (!ts_blob_read(reading->blob, reading->offset + start, reading->to + start, (size_t)length))
        reading->failed = true;
}

bool ts_blob_read_parallel(const Blob *blob, int64_t offset, void *to, size_t length) {
    Reading reading = {blob, offset, (int64_t)length, to, false};
    if (!ts_parallel(ts_pieces(reading.length, TASK_BYTES), read_task, &reading))
        return false;
    // An error stays with the thread that met it, so this one has to meet it too.
    return !reading.failed || ts_blob_read(blob, offset, to, length);
}

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

void ts_blob_watch(Blob *blob) {
    struct stat status;
    struct timespec now;
    if (blob->descriptor < 0 || fstat(blob->descriptor, &status))
        return;
    blob->watched = true;
    blob->file_size = status.st_size;
    blob->modified = status.st_mtim;
    // Files are stamped by a clock that ticks every few milliseconds. A change in the tick that a file was written in
    // would not show, so let that one pass.
    for (int i = 0;
         i < LONGEST_TICK_MS && !clock_gettime(CLOCK_REALTIME_COARSE, &now) && same_time(now, status.st_mtim); i++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

bool ts_blob_unchanged(const Blob *blob) {
    struct stat status;
    if (!blob->watched || fstat(blob->descriptor, &status))
        return true;
    return (status.st_size == blob->file_size && same_time(status.st_mtim, blob->modified)) || fail_changed();
}

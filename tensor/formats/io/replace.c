#include "tensor/formats/io/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tensor/core/shape.h"
#include "tensor/core/text/utf8.h"

enum { BUFFER_BYTES = 1 << 16, MAX_LINKS = 40, MAX_ATTEMPTS = 1000, NEW_FILE_MODE = 0666, PERMISSION_BITS = 0777 };

typedef struct {
    VisibleText shown;        // the path as the user gave it
    char target[PATH_MAX];    // with links followed
    char temporary[PATH_MAX]; // empty while the new file has no name
    int descriptor;
} Replacement;

static bool fail_system(const char *shown) {
    return ts_fail_as(TS_IO, "cannot write to %s: %s", shown, strerror(errno));
}

// Sets `result`, which may be `path` itself, to a name in the folder of `path`. An absolute name stands alone.
static bool path_beside(char result[PATH_MAX], const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    size_t folder_length = 0;
    if (slash && name[0] != '/')
        folder_length = (size_t)(slash + 1 - path);
    if (folder_length + strlen(name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(result, path, folder_length);
    memcpy(result + folder_length, name, strlen(name) + 1);
    return true;
}

// Unlike realpath, this also follows a link to a file that does not exist yet.
static bool follow_links(char target[PATH_MAX], const char *path) {
    char link[PATH_MAX];
    if (!path_beside(target, "", path))
        return false;
    for (int i = 0; i < MAX_LINKS; i++) {
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0)
            return true;
        link[length] = '\0';
        if (!path_beside(target, target, link))
            return false;
    }
    errno = ELOOP;
    return false;
}

typedef struct {
    char text[32];
} DescriptorPath;

static DescriptorPath path_of_descriptor(int descriptor) {
    DescriptorPath path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

// Creates the new file under its temporary name or, if it is open already, links it there.
static bool claim_temporary_name(Replacement *file, mode_t mode) {
    if (file->descriptor >= 0) {
        DescriptorPath open_file = path_of_descriptor(file->descriptor);
        return linkat(AT_FDCWD, open_file.text, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) == 0;
    }
    file->descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return file->descriptor >= 0;
}

// Gives the new file a free name beside the target.
static bool name_temporary(Replacement *file, mode_t mode) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        char name[64];
        snprintf(name, sizeof name, ".tsl-%ld-%d.tmp", (long)getpid(), attempt);
        if (!path_beside(file->temporary, file->target, name))
            break;
        if (claim_temporary_name(file, mode))
            return true;
        if (errno != EEXIST)
            break;
    }
    file->temporary[0] = '\0';
    return false;
}

// Where the system allows, the file has no name while it is written, so a process that is killed leaves nothing.
// Naming it afterwards needs /proc.
static bool open_temporary(Replacement *file, mode_t mode) {
    char folder[PATH_MAX];
    if (!path_beside(folder, file->target, "."))
        return false;
    file->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (file->descriptor >= 0) {
        if (access(path_of_descriptor(file->descriptor).text, F_OK) == 0)
            return true;
        close(file->descriptor);
        file->descriptor = -1;
    }
    return name_temporary(file, mode);
}

// Only a privileged user may keep the owner, and some file systems have no permissions, so failures are passed over.
static void copy_permissions(int descriptor, const struct stat *old) {
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0) {
        int ignored = fchown(descriptor, (uid_t)-1, old->st_gid);
        (void)ignored;
    }
    (void)fchmod(descriptor, old->st_mode & PERMISSION_BITS);
}

// The new file is in place by now, so a folder that cannot be synced is no failure.
static void sync_folder(const char *path) {
    char folder[PATH_MAX];
    if (!path_beside(folder, path, "."))
        return;
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    fsync(descriptor);
    close(descriptor);
}

static bool write_and_flush(Sink *sink, FileWriter write, void *context) {
    if (!write(sink, context))
        return false;
    return ts_sink_flush(sink);
}

static bool write_to_descriptor(int descriptor, const char *shown, FileWriter write, void *context) {
    char buffer[BUFFER_BYTES];
    Sink sink = ts_sink_to(descriptor, shown, buffer, sizeof buffer);
    return write_and_flush(&sink, write, context);
}

// Some file systems report a failed write only when the file is closed. An earlier failure keeps its own message.
static bool close_after_writing(int descriptor, const char *shown, bool written) {
    bool closed = close(descriptor) == 0;
    if (written && !closed)
        return fail_system(shown);
    return written;
}

static bool write_directly(const char *path, int flags, FileWriter write, void *context) {
    VisibleText shown = ts_visible_text(path, strlen(path), 0);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | flags, NEW_FILE_MODE);
    if (descriptor < 0)
        return fail_system(shown.text);
    bool written = write_to_descriptor(descriptor, shown.text, write, context);
    return close_after_writing(descriptor, shown.text, written);
}

// The descriptor that a path such as /dev/stdout stands for, or -1. If that goes to a file, opening it anew would lose
// what was written before.
static int stream_named(const char *path) {
    if (strncmp(path, "/dev/", strlen("/dev/")) != 0 && strncmp(path, "/proc/", strlen("/proc/")) != 0)
        return -1;
    struct stat file;
    if (stat(path, &file) != 0)
        return -1;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        struct stat status;
        if (fstat(stream, &status) == 0 && status.st_dev == file.st_dev && status.st_ino == file.st_ino)
            return stream;
    }
    return -1;
}

static bool write_to_stream(int stream, const char *path, Sink *output, FileWriter write, void *context) {
    if (output && output->descriptor == stream)
        return write_and_flush(output, write, context);
    return write_to_descriptor(stream, TS_ESCAPE(path, strlen(path)), write, context);
}

// Opens the new file. `old` is NULL if there is none. A failure leaves its cause in errno.
static bool begin_replacement(Replacement *file, const char *path, const struct stat *old) {
    // A rename would replace a read-only file too, against its owner's wish.
    if (old && access(path, W_OK) != 0)
        return false;
    if (!follow_links(file->target, path))
        return false;
    if (!old)
        return open_temporary(file, NEW_FILE_MODE);
    // Nobody else may open the new file before it has the permissions of the old one.
    if (!open_temporary(file, S_IRUSR | S_IWUSR))
        return false;
    copy_permissions(file->descriptor, old);
    return true;
}

static bool commit_replacement(Replacement *file) {
    // EINVAL means that the file system cannot sync at all.
    if (fsync(file->descriptor) != 0 && errno != EINVAL)
        return fail_system(file->shown.text);
    if (!file->temporary[0] && !name_temporary(file, 0))
        return fail_system(file->shown.text);
    if (rename(file->temporary, file->target) != 0)
        return fail_system(file->shown.text);
    file->temporary[0] = '\0';
    sync_folder(file->target);
    return true;
}

bool ts_replace_file(const char *path, Sink *output, FileWriter write, void *context) {
    int stream = stream_named(path);
    if (stream >= 0)
        return write_to_stream(stream, path, output, write, context);
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return write_directly(path, O_TRUNC, write, context);

    Replacement file = {.shown = ts_visible_text(path, strlen(path), 0), .descriptor = -1};
    if (!begin_replacement(&file, path, exists ? &old : NULL))
        return fail_system(file.shown.text);
    bool ok = write_to_descriptor(file.descriptor, file.shown.text, write, context);
    if (ok)
        ok = commit_replacement(&file);
    close(file.descriptor);
    if (file.temporary[0])
        unlink(file.temporary);
    return ok;
}

typedef struct {
    const char *bytes;
    size_t length;
} Bytes;

static bool write_bytes(Sink *sink, void *context) {
    const Bytes *bytes = context;
    ts_sink_write(sink, bytes->bytes, bytes->length);
    return true;
}

// An interrupt does not stop this, as that would leave a mixture.
static bool write_at(int descriptor, const char *bytes, off_t start, off_t end) {
    while (start < end) {
        ssize_t count = pwrite(descriptor, bytes + start, (size_t)(end - start), start);
        if (count < 0 && errno != EINTR)
            return false;
        start += ts_max(count, 0);
    }
    return true;
}

// What makes the file longer is written first, and taken off again if it does not fit.
static bool overwrite(int descriptor, const char *bytes, off_t length, off_t old_length) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)length > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    if (!write_at(descriptor, bytes, old_length, length)) {
        int error = errno;
        if (ftruncate(descriptor, old_length) == 0)
            errno = error;
        return false;
    }
    if (!write_at(descriptor, bytes, 0, ts_min(length, old_length)))
        return false;
    return ftruncate(descriptor, length) == 0;
}

// Takes off the `count` bytes that were appended from `start` on, unless another process has added its own since.
static void take_back(int descriptor, off_t start, size_t count) {
    int error = errno;
    struct stat status;
    if (count > 0 && fstat(descriptor, &status) == 0 && status.st_size == start + (off_t)count) {
        int ignored = ftruncate(descriptor, start);
        (void)ignored;
    }
    errno = error;
}

// It adds all the bytes or none, so an interrupt does not stop it.
static bool append_whole(int descriptor, const char *bytes, size_t length) {
    off_t start = 0;
    size_t done = 0;
    while (done < length) {
        ssize_t count = write(descriptor, bytes + done, length - done);
        if (count < 0 && errno != EINTR) {
            take_back(descriptor, start, done);
            return false;
        }
        // Only the write itself finds the end of a file that others may be appending to.
        if (done == 0 && count > 0)
            start = lseek(descriptor, 0, SEEK_CUR) - count;
        done += (size_t)ts_max(count, 0);
    }
    return true;
}

// `old_length` counts the bytes that are to be replaced. `flags` says what opening does to a file that has none.
static bool write_regular_file(const char *path, int flags, const Bytes *content, off_t old_length) {
    VisibleText shown = ts_visible_text(path, strlen(path), 0);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (old_length > 0 ? 0 : flags), NEW_FILE_MODE);
    if (descriptor < 0)
        return fail_system(shown.text);
    bool written;
    if (old_length > 0)
        written = overwrite(descriptor, content->bytes, (off_t)content->length, old_length);
    else
        written = append_whole(descriptor, content->bytes, content->length);
    if (!written)
        fail_system(shown.text);
    return close_after_writing(descriptor, shown.text, written);
}

bool ts_write_in_place(const char *path, Sink *output, bool append, const char *bytes, size_t length) {
    Bytes content = {bytes, length};
    int stream = stream_named(path);
    if (stream >= 0)
        return write_to_stream(stream, path, output, write_bytes, &content);
    int flags = append ? O_APPEND : O_TRUNC;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return write_directly(path, flags, write_bytes, &content);
    return write_regular_file(path, flags, &content, exists && !append ? old.st_size : 0);
}

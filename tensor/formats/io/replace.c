#include "tensor/formats/io/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tensor/core/utf8.h"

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

// Sets `result` to a name in the folder of `path`. It may be `path` itself.
static bool beside(char result[PATH_MAX], const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    size_t folder = slash && name[0] != '/' ? (size_t)(slash + 1 - path) : 0;
    if (folder + strlen(name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(result, path, folder);
    memcpy(result + folder, name, strlen(name) + 1);
    return true;
}

// Unlike realpath, this also follows a link to a file that does not exist yet.
static bool follow_links(char target[PATH_MAX], const char *path) {
    char link[PATH_MAX];
    if (!beside(target, "", path))
        return false;
    for (int i = 0; i < MAX_LINKS; i++) {
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0)
            return true;
        link[length] = '\0';
        if (!beside(target, target, link))
            return false;
    }
    errno = ELOOP;
    return false;
}

static void name_descriptor(char path[static 32], int descriptor) {
    snprintf(path, 32, "/proc/self/fd/%d", descriptor);
}

// Gives the new file a free name beside the target: by creating it, or by linking it if it is open already.
static bool name_temporary(Replacement *file, mode_t mode) {
    char name[64], open_file[32];
    name_descriptor(open_file, file->descriptor);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        snprintf(name, sizeof name, ".tsl-%ld-%d.tmp", (long)getpid(), attempt);
        if (!beside(file->temporary, file->target, name))
            break;
        if (file->descriptor >= 0
                ? linkat(AT_FDCWD, open_file, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) == 0
                : (file->descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) >= 0)
            return true;
        if (errno != EEXIST)
            break;
    }
    file->temporary[0] = '\0';
    return false;
}

// Where the system allows, the file has no name while it is written, so a process that is killed leaves nothing.
static bool open_temporary(Replacement *file, mode_t mode) {
    char folder[PATH_MAX], open_file[32];
    if (!beside(folder, file->target, "."))
        return false;
    file->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    name_descriptor(open_file, file->descriptor);
    if (file->descriptor >= 0 && access(open_file, F_OK) == 0)
        return true;
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
    return name_temporary(file, mode);
}

// Only a privileged user may keep the owner, and some file systems have no permissions, so failures are passed over.
static void copy_permissions(int descriptor, const struct stat *old) {
    (void)(fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0);
    (void)fchmod(descriptor, old->st_mode & PERMISSION_BITS);
}

// The new file is in place by now, so a folder that cannot be synced is no failure.
static void sync_folder(const char *path) {
    char folder[PATH_MAX];
    int descriptor = beside(folder, path, ".") ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

static bool write_through(int descriptor, const char *shown, FileWriter write, void *context) {
    char buffer[BUFFER_BYTES];
    Sink sink = ts_sink_to(descriptor, shown, buffer, sizeof buffer);
    return write(&sink, context) && ts_sink_flush(&sink);
}

static bool write_directly(const char *path, int flags, FileWriter write, void *context) {
    VisibleText shown = ts_visible_text(path, strlen(path), 0);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | flags, NEW_FILE_MODE);
    if (descriptor < 0)
        return fail_system(shown.text);
    bool ok = write_through(descriptor, shown.text, write, context);
    return (close(descriptor) == 0 || !ok || fail_system(shown.text)) && ok;
}

// The descriptor that a path such as /dev/stdout stands for, or -1. If that goes to a file, opening it anew would lose
// what was written before.
static int stream_named(const char *path, const struct stat *file) {
    struct stat status;
    bool special = strncmp(path, "/dev/", strlen("/dev/")) == 0 || strncmp(path, "/proc/", strlen("/proc/")) == 0;
    for (int stream = STDOUT_FILENO; special && stream <= STDERR_FILENO; stream++)
        if (fstat(stream, &status) == 0 && status.st_dev == file->st_dev && status.st_ino == file->st_ino)
            return stream;
    return -1;
}

static bool write_to_stream(int stream, const char *path, FileWriter write, void *context) {
    if (stream == STDOUT_FILENO)
        return write(ts_stdout(), context) && ts_sink_flush(ts_stdout());
    return write_through(stream, TS_ESCAPE(path, strlen(path)), write, context);
}

static bool commit(Replacement *file) {
    if ((fsync(file->descriptor) && errno != EINVAL) || (!file->temporary[0] && !name_temporary(file, 0)) ||
        rename(file->temporary, file->target))
        return fail_system(file->shown.text);
    file->temporary[0] = '\0';
    sync_folder(file->target);
    return true;
}

bool ts_replace_file(const char *path, FileWriter write, void *context) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    int stream = exists ? stream_named(path, &old) : -1;
    if (stream >= 0)
        return write_to_stream(stream, path, write, context);
    if (exists && !S_ISREG(old.st_mode))
        return write_directly(path, O_TRUNC, write, context);
    Replacement file = {.shown = ts_visible_text(path, strlen(path), 0), .descriptor = -1};
    // A rename would replace a read-only file too, against its owner's wish.
    if ((exists && access(path, W_OK)) || !follow_links(file.target, path) ||
        !open_temporary(&file, exists ? S_IRUSR | S_IWUSR : NEW_FILE_MODE))
        return fail_system(file.shown.text);
    if (exists)
        copy_permissions(file.descriptor, &old);
    bool ok = write_through(file.descriptor, file.shown.text, write, context) && commit(&file);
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
        start += count > 0 ? count : 0;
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
    return write_at(descriptor, bytes, 0, length < old_length ? length : old_length) &&
           ftruncate(descriptor, length) == 0;
}

bool ts_write_in_place(const char *path, bool append, const char *bytes, size_t length) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    int stream = exists ? stream_named(path, &old) : -1;
    if (stream >= 0)
        return write_to_stream(stream, path, write_bytes, &(Bytes){bytes, length});
    if (append || !exists || !S_ISREG(old.st_mode) || old.st_size == 0)
        return write_directly(path, append ? O_APPEND : O_TRUNC, write_bytes, &(Bytes){bytes, length});
    VisibleText shown = ts_visible_text(path, strlen(path), 0);
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_system(shown.text);
    bool ok = overwrite(descriptor, bytes, (off_t)length, old.st_size) || fail_system(shown.text);
    return (close(descriptor) == 0 || !ok || fail_system(shown.text)) && ok;
}

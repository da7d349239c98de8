// Writing NumPy's npz format: a zip archive of npy files. minizip writes the archive, through the callbacks here.
//
// After each member, minizip goes back to fill in its checksum and size. A pipe cannot go back. So for one, the archive
// is first made without being written, to learn those bytes, which then replace the blanks as they go by.
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

#include "tensor/core/system/shared_object.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/binary/npy.h"
#include "tensor/formats/binary/unzip.h"

enum {
    UTF8_NAME_FLAG = 1 << 11,
    MAX_WRITE_BYTES = 1 << 24, // minizip counts in 32 bits, and an interrupt is noticed between writes
};

typedef struct {
    int64_t position;
    char byte;
} Patch;

// The file as minizip sees it.
typedef struct {
    Sink *sink;
    enum { PATCH_IN_PLACE, LEARN_PATCHES, APPLY_PATCHES } mode;
    int64_t file_start; // of the archive, for patching in place
    int64_t position, size;
    Patch *patches; // by position
    size_t count, capacity, applied;
    int error; // the errno of a failed patch
} ZipOutput;

static voidpf open_output(voidpf output, const void *name, int mode) {
    (void)name, (void)mode;
    return output;
}

static void patch_in_place(ZipOutput *output, const char *bytes, size_t length) {
    ts_sink_drain(output->sink);
    size_t done = 0;
    while (done < length && !output->error && !output->sink->error) {
        off_t at = output->file_start + output->position + (off_t)done;
        ssize_t count = pwrite(output->sink->descriptor, bytes + done, length - done, at);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            output->error = errno;
    }
}

static void learn_patch(ZipOutput *output, const char *bytes, size_t length) {
    assert(output->count == 0 || output->patches[output->count - 1].position < output->position);
    if (!ts_reserve(&output->patches, &output->capacity, output->count + length, sizeof(Patch))) {
        output->error = ENOMEM;
        return;
    }
    for (size_t i = 0; i < length; i++)
        output->patches[output->count++] = (Patch){output->position + (int64_t)i, bytes[i]};
}

static void append_patched(ZipOutput *output, const char *bytes, size_t length) {
    size_t done = 0;
    for (; output->applied < output->count; output->applied++) {
        const Patch *patch = &output->patches[output->applied];
        size_t at = (size_t)(patch->position - output->position);
        if (at >= length)
            break;
        ts_sink_write(output->sink, bytes + done, at - done);
        ts_sink_byte(output->sink, patch->byte);
        done = at + 1;
    }
    ts_sink_write(output->sink, bytes + done, length - done);
}

static int error_of_output(voidpf opaque, voidpf stream) {
    (void)stream;
    const ZipOutput *output = opaque;
    return output->error ? output->error : output->sink->error;
}

static uLong write_output(voidpf opaque, voidpf stream, const void *bytes, uLong length) {
    ZipOutput *output = opaque;
    bool is_patch = output->position < output->size;
    assert(!is_patch || output->position + (int64_t)length <= output->size);
    if (is_patch && output->mode == PATCH_IN_PLACE)
        patch_in_place(output, bytes, length);
    else if (is_patch && output->mode == LEARN_PATCHES)
        learn_patch(output, bytes, length);
    else if (!is_patch && output->mode != LEARN_PATCHES)
        append_patched(output, bytes, length);
    output->position += (int64_t)length;
    output->size = ts_max(output->size, output->position);
    return error_of_output(opaque, stream) ? 0 : length;
}

static ZPOS64_T tell_output(voidpf opaque, voidpf stream) {
    (void)stream;
    return (ZPOS64_T)((ZipOutput *)opaque)->position;
}

static long seek_output(voidpf opaque, voidpf stream, ZPOS64_T offset, int origin) {
    (void)stream;
    ZipOutput *output = opaque;
    int64_t base = 0;
    if (origin == ZLIB_FILEFUNC_SEEK_CUR)
        base = output->position;
    else if (origin == ZLIB_FILEFUNC_SEEK_END)
        base = output->size;
    if (offset > (ZPOS64_T)(output->size - base))
        return -1;
    output->position = base + (int64_t)offset;
    return 0;
}

static int close_output(voidpf opaque, voidpf stream) {
    (void)opaque, (void)stream;
    return 0;
}

// clang-format off
#define MINIZIP_SYMBOLS(X) \
    X(zipOpen2_64) X(zipOpenNewFileInZip4_64) X(zipWriteInFileInZip) X(zipCloseFileInZip) X(zipClose)
// clang-format on

static TS_SYMBOL_TABLE(MINIZIP_SYMBOLS) minizip;

static bool load_minizip(void) {
    static SharedObject library = TS_SHARED_OBJECT(MINIZIP);
    return TS_SHARED_BIND(&library, MINIZIP_SYMBOLS, &minizip);
}

typedef struct {
    zipFile archive;
    Sink scratch;
} NpzWriter;

// minizip records no error of its own. Only its memory can fail, or a write, whose error run_minizip puts in place.
static bool check(int result) {
    if (result != ZIP_OK)
        return ts_fail_as(TS_NO_MEMORY, "out of memory");
    return true;
}

static bool is_allowed_name(const String *name) {
    return name->length <= TS_MAX_ZIP_TEXT - strlen(TS_NPY_SUFFIX) && !memchr(name->bytes, '\0', name->length) &&
           ts_is_utf8(name->bytes, name->length);
}

static bool open_member(NpzWriter *writer, const String *name) {
    enum { STORED = 0, LEVEL = 0, RAW = 0, ZIP64 = 1 };
    // A fixed date makes equal trees give equal files.
    static const zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    if (!is_allowed_name(name))
        return ts_fail("npz does not allow the name %s", TS_QUOTE(name->bytes, name->length));
    writer->scratch.length = 0;
    ts_sink_printf(&writer->scratch, "%s" TS_NPY_SUFFIX, name->bytes);
    const char *path = ts_sink_cstring(&writer->scratch);
    if (!path)
        return false;
    return check(minizip.zipOpenNewFileInZip4_64(writer->archive, path, &info, NULL, 0, NULL, 0, NULL, STORED, LEVEL,
                                                 RAW, -MAX_WBITS, DEF_MEM_LEVEL, Z_DEFAULT_STRATEGY, NULL, 0, 0,
                                                 UTF8_NAME_FLAG, ZIP64));
}

static bool write_bytes(NpzWriter *writer, const char *bytes, size_t length) {
    for (size_t at = 0; at < length; at += MAX_WRITE_BYTES) {
        if (!ts_keep_going())
            return false;
        if (!check(minizip.zipWriteInFileInZip(writer->archive, bytes + at,
                                               (unsigned)ts_min(length - at, MAX_WRITE_BYTES))))
            return false;
    }
    return true;
}

// Numbers go from the tensor itself, so only their header passes through the scratch buffer.
static bool write_member(NpzWriter *writer, const NamedTensor *item) {
    if (!open_member(writer, item->name))
        return false;
    const Tensor *tensor = item->tensor;
    Sink *scratch = &writer->scratch;
    scratch->length = 0;
    bool is_text = tensor->dtype == TS_STR;
    bool encoded = is_text ? ts_write_npy(scratch, tensor) : ts_write_npy_header(scratch, tensor);
    if (!encoded || !ts_sink_ok(scratch)) {
        ts_error_prefix("%s: ", TS_QUOTE(item->name->bytes, item->name->length));
        return false;
    }
    if (!write_bytes(writer, scratch->data, scratch->length))
        return false;
    if (!is_text && !write_bytes(writer, tensor->data, ts_bytes(tensor)))
        return false;
    return check(minizip.zipCloseFileInZip(writer->archive));
}

// The archive's comment, which lasts until the scratch buffer is used again. NULL on failure.
static const char *make_comment(Sink *scratch, const String *tree) {
    scratch->length = 0;
    if (tree)
        ts_sink_printf(scratch, TS_NPZ_TREE_PREFIX "%s", tree->bytes);
    if (scratch->length > TS_MAX_NPZ_TREE)
        return ts_fail_null("the description of the tree takes %zu bytes, and npz holds at most %d; use safetensors",
                            scratch->length, TS_MAX_NPZ_TREE);
    return ts_sink_cstring(scratch);
}

// This closes the archive, also if it fails.
static bool write_archive(NpzWriter *writer, const Bundle *bundle) {
    bool ok = true;
    for (size_t i = 0; ok && i < bundle->count; i++)
        ok = write_member(writer, &bundle->items[i]);
    const char *comment = ok ? make_comment(&writer->scratch, bundle->tree) : NULL;
    int closed = minizip.zipClose(writer->archive, comment);
    if (!comment)
        return false;
    return check(closed);
}

static bool run_minizip(ZipOutput *output, const Bundle *bundle) {
    NpzWriter writer = {0};
    output->position = 0;
    output->size = 0;
    zlib_filefunc64_def callbacks = {.zopen64_file = open_output,
                                     .zwrite_file = write_output,
                                     .ztell64_file = tell_output,
                                     .zseek64_file = seek_output,
                                     .zclose_file = close_output,
                                     .zerror_file = error_of_output,
                                     .opaque = output};
    writer.archive = minizip.zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &callbacks);
    if (!writer.archive)
        return ts_fail_as(TS_NO_MEMORY, "out of memory");
    bool ok = write_archive(&writer, bundle);
    ts_sink_free(&writer.scratch);
    if (output->error && output->mode == PATCH_IN_PLACE)
        return ts_fail_as(TS_IO, "cannot write to %s: %s", output->sink->name, strerror(output->error));
    return ts_sink_ok(output->sink) && ok;
}

// Where the sink's next byte will lie in its file, or -1 if it cannot be changed afterwards.
static int64_t patchable_position(const Sink *sink) {
    struct stat status;
    if (!sink->name || fstat(sink->descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    off_t position = lseek(sink->descriptor, 0, SEEK_CUR);
    if (position < 0 || (fcntl(sink->descriptor, F_GETFL) & O_APPEND))
        return -1;
    return position + (int64_t)sink->length;
}

bool ts_write_npz(Sink *sink, const Bundle *bundle) {
    if (!ts_bundle_check_names(bundle) || !load_minizip())
        return false;
    ZipOutput output = {.sink = sink, .mode = PATCH_IN_PLACE, .file_start = patchable_position(sink)};
    if (output.file_start >= 0)
        return run_minizip(&output, bundle);
    output.mode = LEARN_PATCHES;
    bool ok = run_minizip(&output, bundle);
    output.mode = APPLY_PATCHES;
    if (ok)
        ok = run_minizip(&output, bundle);
    ts_free(output.patches);
    return ok;
}

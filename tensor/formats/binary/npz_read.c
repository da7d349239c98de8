// NumPy's npz format: a zip archive of npy files. minizip writes the archive, through the callbacks here.
#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include <zip.h>

#include "tensor/core/utf8.h"
#include "tensor/formats/binary/npy.h"
#include "tensor/formats/binary/unzip.h"
#include "tensor/formats/format.h"

#define SUFFIX ".npy"
enum { UTF8_NAMES = 1 << 11, LARGEST_WRITE = 1 << 24 };

// A member, read as far as its elements.
static Input *open_array(const Blob *archive, const ZipMember *member, NpyHeader *header) {
    Input *input = ts_unzip_open(archive, member);
    if (input && ts_read_npy_header(input, header))
        return input;
    ts_input_close(input);
    return NULL;
}

typedef struct {
    DataSource source;
    Blob *archive;
    ZipMember member;
    NpyHeader header;
    String *name;
} StoredArray;

static bool read_stored(DataSource *source, void *data, size_t bytes) {
    (void)bytes;
    StoredArray *stored = (StoredArray *)source;
    const Blob *archive = stored->archive;
    NpyHeader again;
    Input *input = open_array(archive, &stored->member, &again);
    bool ok = input && ts_read_npy_data(input, &stored->header, data);
    ts_input_close(input);
    if (ts_blob_unchanged(archive) && ok)
        return true;
    ts_error_prefix("%s: array %s: ", TS_ESCAPE(archive->name->bytes, archive->name->length),
                    TS_QUOTE(stored->name->bytes, stored->name->length));
    return false;
}

static void release_stored(DataSource *source) {
    StoredArray *stored = (StoredArray *)source;
    ts_blob_release(stored->archive);
    ts_string_release(stored->name);
    ts_free(stored);
}

// Numbers are read on first use, and strings at once.
static Tensor *read_array(Blob *archive, const ZipMember *member, String *name) {
    NpyHeader header;
    Input *input = open_array(archive, member, &header);
    if (!input)
        return NULL;
    Tensor *tensor = NULL;
    StoredArray *stored;
    if (header.dtype == TS_STR) {
        tensor = ts_new(ts_strong(TS_STR), &header.shape);
        if (tensor && !ts_read_npy_data(input, &header, tensor->data)) {
            ts_release(tensor);
            tensor = NULL;
        }
    } else if ((stored = ts_alloc(sizeof *stored))) {
        archive->refs++;
        *stored = (StoredArray){{read_stored, release_stored}, archive, *member, header, ts_string_retain(name)};
        tensor = ts_from_source(ts_strong(header.dtype), &header.shape, &stored->source);
    }
    ts_input_close(input);
    return tensor;
}

static bool ends_with(const char *text, size_t length, const char *suffix) {
    return length >= strlen(suffix) && memcmp(text + length - strlen(suffix), suffix, strlen(suffix)) == 0;
}

// Says what other kind of zip archive has a member of this name.
static bool refuse_member(const char *name, size_t length) {
    if (ends_with(name, length, ".pkl") || strstr(name, "/data/") || ends_with(name, length, "/version"))
        return ts_refuse_pickle("this PyTorch checkpoint is");
    if (strcmp(name, "[Content_Types].xml") == 0 || strcmp(name, "mimetype") == 0 || strncmp(name, "xl/", 3) == 0 ||
        strncmp(name, "docProps/", 9) == 0 || strncmp(name, "_rels/", 6) == 0)
        return ts_fail("it is a spreadsheet or another office document, which is not read; save the sheet as CSV");
    return ts_fail("it is a zip archive but not an npz file, since it holds %s; unzip it first",
                   TS_QUOTE(name, length));
}

static bool read_member(Blob *archive, const ZipMember *member, const char *path, size_t length, Bundle *bundle) {
    if (ends_with(path, length, "/"))
        return true;
    if (!ends_with(path, length, SUFFIX))
        return refuse_member(path, length);
    String *name = ts_string_new(path, length - strlen(SUFFIX));
    if (name && ts_bundle_add(bundle, name, read_array(archive, member, name)))
        return true;
    ts_error_prefix("%s: ", TS_ESCAPE(path, length));
    return false;
}

static bool read_tree(const Blob *archive, const ZipDirectory *directory, Bundle *bundle) {
    size_t length = directory->comment_length, key = strlen(TS_TREE_KEY ":");
    char *text = ts_alloc(length);
    bool ok = text && ts_blob_read(archive, directory->comment, text, length);
    if (ok && length > key && memcmp(text, TS_TREE_KEY ":", key) == 0)
        ok = (bundle->tree = ts_string_new(text + key, length - key)) != NULL;
    ts_free(text);
    return ok;
}

bool ts_read_npz(Input *input, Bundle *bundle) {
    Blob *archive = ts_blob_of_input(input);
    if (!archive)
        return false;
    ts_blob_watch(archive);
    ZipDirectory directory;
    bool ok = ts_unzip_directory(archive, &directory);
    while (ok && directory.next < directory.end) {
        ZipMember member;
        String *path = ts_unzip_next(archive, &directory, &member);
        ok = path && read_member(archive, &member, path->bytes, path->length, bundle);
        ts_string_release(path);
    }
    ok = ok && read_tree(archive, &directory, bundle) && ts_bundle_check_names(bundle);
    ts_blob_release(archive);
    return ok;
}

// The file as minizip sees it.
typedef struct {
    int descriptor;
    int64_t position, size;
    int error; // the errno of a failed write
} ZipFile;

static voidpf open_file(voidpf file, const void *name, int mode) {
    (void)name, (void)mode;
    return file;
}

static uLong write_file(voidpf opaque, voidpf stream, const void *bytes, uLong length) {
    (void)stream;
    ZipFile *file = opaque;
    size_t done = 0;
    while (done < length && !file->error) {
        ssize_t count =
            pwrite(file->descriptor, (const char *)bytes + done, length - done, file->position + (int64_t)done);
        file->error = count < 0 && errno != EINTR ? errno : 0;
        done += (size_t)ts_max(count, 0);
    }
    file->position += (int64_t)done;
    file->size = ts_max(file->size, file->position);
    return done;
}

static ZPOS64_T tell_file(voidpf opaque, voidpf stream) {
    (void)stream;
    return (ZPOS64_T)((ZipFile *)opaque)->position;
}

static long seek_file(voidpf opaque, voidpf stream, ZPOS64_T offset, int origin) {
    (void)stream;
    ZipFile *file = opaque;
    int64_t base = origin == ZLIB_FILEFUNC_SEEK_SET   ? 0
                   : origin == ZLIB_FILEFUNC_SEEK_CUR ? file->position
                                                      : file->size;
    if (offset > (ZPOS64_T)(file->size - base))
        return -1;
    file->position = base + (int64_t)offset;
    return 0;
}

static int close_file(voidpf opaque, voidpf stream) {
    (void)opaque, (void)stream;
    return 0;
}

static int test_file(voidpf opaque, voidpf stream) {
    (void)stream;
    return ((ZipFile *)opaque)->error;
}

static bool write_member(zipFile zip, const NamedTensor *item, Sink *scratch) {
    const String *name = item->name;
    if (name->length > TS_ZIP_MAX_TEXT - strlen(SUFFIX) || memchr(name->bytes, '\0', name->length) ||
        ts_utf8_valid_prefix(name->bytes, name->length) < name->length)
        return ts_fail("npz does not allow the name %s", TS_QUOTE(name->bytes, name->length));
    // A fixed date makes equal trees give equal files.
    static const zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    scratch->length = 0;
    ts_sink_printf(scratch, "%s" SUFFIX, name->bytes);
    const char *path = ts_sink_cstring(scratch);
    if (!path || zipOpenNewFileInZip4_64(zip, path, &info, NULL, 0, NULL, 0, NULL, 0, 0, 0, -MAX_WBITS, DEF_MEM_LEVEL,
                                         Z_DEFAULT_STRATEGY, NULL, 0, 0, UTF8_NAMES, 1) != ZIP_OK)
        return false;

    // Numbers go from the tensor itself, so only their header passes through the scratch buffer.
    const Tensor *tensor = item->tensor;
    scratch->length = 0;
    if (!(tensor->dtype == TS_STR ? ts_write_npy(scratch, tensor) : ts_write_npy_header(scratch, tensor))) {
        ts_error_prefix("%s: ", TS_QUOTE(name->bytes, name->length));
        return false;
    }
    const char *parts[] = {scratch->data, tensor->data};
    size_t lengths[] = {scratch->length, tensor->dtype == TS_STR ? 0 : ts_bytes(tensor)};
    for (int part = 0; part < 2; part++)
        for (size_t at = 0; at < lengths[part]; at += LARGEST_WRITE)
            if (!ts_keep_going() ||
                zipWriteInFileInZip(zip, parts[part] + at,
                                    (unsigned)ts_min((int64_t)(lengths[part] - at), LARGEST_WRITE)) != ZIP_OK)
                return false;
    return zipCloseFileInZip(zip) == ZIP_OK;
}

bool ts_write_npz(int descriptor, const char *name, const Bundle *bundle) {
    if (!ts_bundle_check_names(bundle))
        return false;
    ZipFile file = {.descriptor = descriptor};
    zlib_filefunc64_def functions = {open_file, NULL, write_file, tell_file, seek_file, close_file, test_file, &file};
    Sink scratch = {0};
    // minizip records no error of its own, and apart from writing, only its memory can fail.
    ts_error_set(TS_NO_MEMORY, "out of memory");
    zipFile zip = zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &functions);
    bool ok = zip != NULL;
    for (size_t i = 0; ok && i < bundle->count; i++)
        ok = write_member(zip, &bundle->items[i], &scratch);
    scratch.length = 0;
    if (bundle->tree)
        ts_sink_printf(&scratch, TS_TREE_KEY ":%s", bundle->tree->bytes);
    const char *comment = ok ? ts_sink_cstring(&scratch) : NULL;
    ok = comment && (scratch.length <= TS_MAX_NPZ_TREE ||
                     ts_fail("the description of the tree takes %zu bytes, and npz holds at most %d; use safetensors",
                             scratch.length, TS_MAX_NPZ_TREE));
    ok = zip && zipClose(zip, ok ? comment : NULL) == ZIP_OK && ok;
    ts_sink_free(&scratch);
    if (file.error)
        return ts_fail_as(TS_IO, "cannot write to %s: %s", name, strerror(file.error));
    if (ok)
        ts_error_clear();
    return ok;
}

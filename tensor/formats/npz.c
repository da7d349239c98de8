// NumPy's npz format: a zip archive of npy files. minizip does the archive, through the callbacks here.
#include <errno.h>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <stdio.h>
#include <unistd.h>

#include "tensor/core/utf8.h"
#include "tensor/formats/blob.h"
#include "tensor/formats/format.h"
#include "tensor/formats/npy.h"

#define SUFFIX ".npy"
enum { MAX_NAME = 0xffff, UTF8_NAMES = 1 << 11, LARGEST_WRITE = 1 << 24 };

// minizip writes this count for that many members or more.
enum { SATURATED_COUNT = 0xffff };

// The file as minizip sees it: a blob to read, or a descriptor to write.
typedef struct {
    Blob *blob;
    int descriptor;
    int64_t position, size;
    bool failed; // and the error is recorded
    int error;   // the errno of a failed write
} ZipFile;

static voidpf open_file(voidpf file, const void *name, int mode) {
    (void)name, (void)mode;
    return file;
}

static uLong read_file(voidpf opaque, voidpf stream, void *to, uLong length) {
    (void)stream;
    ZipFile *file = opaque;
    size_t count = (size_t)ts_min((int64_t)length, ts_max(file->size - file->position, 0));
    if (count > 0 && !ts_blob_read(file->blob, file->position, to, count)) {
        file->failed = true;
        return 0;
    }
    file->position += (int64_t)count;
    return count;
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
    return ((ZipFile *)opaque)->failed || ((ZipFile *)opaque)->error;
}

static zlib_filefunc64_def callbacks(ZipFile *file) {
    return (zlib_filefunc64_def){open_file, read_file, write_file, tell_file, seek_file, close_file, test_file, file};
}

typedef struct {
    size_t refs;
    ZipFile file;
    unzFile zip;
} Archive;

static void release_archive(Archive *archive) {
    if (--archive->refs > 0)
        return;
    if (archive->zip)
        unzClose(archive->zip);
    ts_blob_release(archive->file.blob);
    ts_free(archive);
}

// Keeps the error of a failed read, if that was the cause.
static bool fail_archive(Archive *archive, const char *problem) {
    if (!archive->file.failed)
        ts_error_set(TS_INVALID, "%s", problem);
    archive->file.failed = false;
    return false;
}

typedef struct {
    Input input;
    Archive *archive;
} Member;

static int64_t pull_member(Input *input, char *to, size_t capacity, int wait_ms) {
    (void)wait_ms;
    Archive *archive = ((Member *)input)->archive;
    int count = unzReadCurrentFile(archive->zip, to, (unsigned)capacity);
    if (count > 0 || (count == 0 && unzCloseCurrentFile(archive->zip) == UNZ_OK))
        return count;
    fail_archive(archive, count == 0 ? "its data is damaged: the checksum is wrong" : "its compressed data is damaged");
    return TS_PULL_FAILED;
}

// The archive's current member, read as far as its data. Opening another, or closing the archive, closes it in minizip.
static Input *open_member(Archive *archive, NpyHeader *header) {
    static const InputKind kind = {pull_member, NULL};
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(archive->zip, &info, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK || (info.flag & 1) ||
        (info.compression_method != 0 && info.compression_method != Z_DEFLATED) ||
        unzOpenCurrentFile(archive->zip) != UNZ_OK) {
        fail_archive(archive, "it is damaged, encrypted, or compressed with something other than deflate");
        return NULL;
    }
    Member *member = ts_input_new(&kind, sizeof *member, "");
    if (!member)
        return NULL;
    member->archive = archive;
    member->input.size = (int64_t)(info.uncompressed_size & INT64_MAX);
    if (ts_read_npy_header(&member->input, header))
        return &member->input;
    ts_input_close(&member->input);
    return NULL;
}

typedef struct {
    DataSource source;
    Archive *archive;
    unz64_file_pos place;
    NpyHeader header;
    String *name;
} StoredArray;

static bool read_stored(DataSource *source, void *data, size_t bytes) {
    (void)bytes;
    StoredArray *stored = (StoredArray *)source;
    Archive *archive = stored->archive;
    const Blob *blob = archive->file.blob;
    NpyHeader again;
    Input *input = NULL;
    bool ok = (unzGoToFilePos64(archive->zip, &stored->place) == UNZ_OK || fail_archive(archive, "it is damaged")) &&
              (input = open_member(archive, &again)) && ts_read_npy_data(input, &stored->header, data);
    ts_input_close(input);
    if (ts_blob_unchanged(blob) && ok)
        return true;
    ts_error_prefix("%s: array %s: ", TS_ESCAPE(blob->name->bytes, blob->name->length),
                    TS_QUOTE(stored->name->bytes, stored->name->length));
    return false;
}

static void release_stored(DataSource *source) {
    StoredArray *stored = (StoredArray *)source;
    release_archive(stored->archive);
    ts_string_release(stored->name);
    ts_free(stored);
}

// Numbers are read on first use, and strings at once.
static Tensor *read_array(Archive *archive, String *name) {
    NpyHeader header;
    Input *input = open_member(archive, &header);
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
        *stored =
            (StoredArray){{read_stored, release_stored}, archive, .header = header, .name = ts_string_retain(name)};
        unzGetFilePos64(archive->zip, &stored->place);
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

static bool read_member(Archive *archive, char *path, Bundle *bundle) {
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(archive->zip, &info, path, MAX_NAME + 1, NULL, 0, NULL, 0) != UNZ_OK)
        return fail_archive(archive, "its zip directory is damaged");
    if (ends_with(path, info.size_filename, "/"))
        return true;
    if (!ends_with(path, info.size_filename, SUFFIX))
        return refuse_member(path, info.size_filename);
    String *name = ts_string_new(path, info.size_filename - strlen(SUFFIX));
    if (name && ts_bundle_add(bundle, name, read_array(archive, name)))
        return true;
    ts_error_prefix("%s: ", TS_ESCAPE(path, info.size_filename));
    return false;
}

// Whether another entry of the directory follows the current one.
static bool find_entry_after(Archive *archive, bool *found) {
    enum { FIXED_PART = 46 };
    unz_file_info64 info;
    char mark[4];
    if (unzGetCurrentFileInfo64(archive->zip, &info, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
        return fail_archive(archive, "its zip directory is damaged");
    ZPOS64_T next =
        unzGetOffset64(archive->zip) + FIXED_PART + info.size_filename + info.size_file_extra + info.size_file_comment;
    if (!ts_blob_read(archive->file.blob, (int64_t)(next & INT64_MAX), mark, sizeof mark))
        return false;
    *found = memcmp(mark, "PK\1\2", sizeof mark) == 0;
    return *found || memcmp(mark, "PK", 2) == 0 || fail_archive(archive, "its zip directory is damaged");
}

static bool read_members(Archive *archive, Bundle *bundle) {
    unz_global_info64 info;
    char *text = ts_alloc(MAX_NAME + 1);
    bool ok = text && (unzGetGlobalInfo64(archive->zip, &info) == UNZ_OK ||
                       fail_archive(archive, "its zip directory is damaged"));
    bool more = ok && info.number_entry > 0;
    for (ZPOS64_T i = 0; ok && more; i++) {
        ok = (i == 0 || unzGoToNextFile(archive->zip) == UNZ_OK ||
              fail_archive(archive, "its zip directory is damaged")) &&
             read_member(archive, text, bundle);
        more = i + 1 < info.number_entry;
        if (ok && !more && info.number_entry == SATURATED_COUNT)
            ok = find_entry_after(archive, &more);
    }
    int length = ok ? unzGetGlobalComment(archive->zip, text, MAX_NAME + 1) : 0, key = (int)strlen(TS_TREE_KEY ":");
    if (length < 0)
        ok = fail_archive(archive, "it is cut short in its zip comment");
    if (length > key && memcmp(text, TS_TREE_KEY ":", (size_t)key) == 0)
        ok = (bundle->tree = ts_string_new(text + key, (size_t)(length - key))) != NULL;
    ts_free(text);
    return ok && ts_bundle_check_names(bundle);
}

bool ts_read_npz(Input *input, Bundle *bundle) {
    // An archive with no members is only its closing record, which minizip does not accept.
    enum { CLOSING_RECORD = 22 };
    if (!ts_input_fill(input, MAX_NAME + CLOSING_RECORD))
        return false;
    if (input->length >= CLOSING_RECORD && ts_input_starts_with(input, "PK\5\6\0\0\0\0\0\0\0\0", 12)) {
        size_t start = CLOSING_RECORD + strlen(TS_TREE_KEY ":");
        bool ours =
            input->length > start && memcmp(input->data + CLOSING_RECORD, TS_TREE_KEY ":", start - CLOSING_RECORD) == 0;
        return !ours || (bundle->tree = ts_string_new(input->data + start, input->length - start));
    }
    Archive *archive = ts_alloc(sizeof *archive);
    if (!archive)
        return false;
    *archive = (Archive){.refs = 1, .file.blob = ts_blob_of_input(input)};
    bool ok = archive->file.blob != NULL;
    if (ok) {
        ts_blob_watch(archive->file.blob);
        archive->file.size = archive->file.blob->size;
        zlib_filefunc64_def functions = callbacks(&archive->file);
        archive->zip = unzOpen2_64("", &functions);
        ok = archive->zip
                 ? read_members(archive, bundle)
                 : fail_archive(archive, "it is cut short or damaged: the zip directory at its end is missing");
    }
    release_archive(archive);
    return ok;
}

static bool write_member(zipFile zip, const NamedTensor *item, Sink *scratch) {
    const String *name = item->name;
    if (name->length > MAX_NAME - strlen(SUFFIX) || memchr(name->bytes, '\0', name->length) ||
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
    zlib_filefunc64_def functions = callbacks(&file);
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

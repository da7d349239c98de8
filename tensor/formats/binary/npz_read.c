// Reading NumPy's npz format: a zip archive of npy files.
#include "tensor/core/text/utf8.h"
#include "tensor/formats/binary/npy.h"
#include "tensor/formats/binary/unzip.h"
#include "tensor/formats/format.h"

// A member, read as far as its elements.
static Input *open_array(const Blob *archive, const ZipMember *member, NpyHeader *header) {
    Input *input = ts_unzip_open(archive, member);
    if (input && ts_read_npy_header(input, header))
        return input;
    ts_input_close(input);
    return NULL;
}

// The source of a tensor whose data is read on first use.
typedef struct {
    DataSource source;
    Blob *archive;
    ZipMember member;
    NpyHeader header;
    String *name;
} StoredArray;

// The header is read again only to get past it. The data must fit the one that the tensor was made from.
static bool read_elements(const StoredArray *stored, void *data) {
    NpyHeader again;
    Input *input = open_array(stored->archive, &stored->member, &again);
    if (!input)
        return false;
    bool ok = ts_read_npy_data(input, &stored->header, data);
    ts_input_close(input);
    return ok;
}

static bool read_stored(DataSource *source, void *data, size_t bytes) {
    const StoredArray *stored = (StoredArray *)source;
    assert(bytes == stored->header.data_bytes);
    (void)bytes;
    const Blob *archive = stored->archive;
    bool read = read_elements(stored, data);
    // If the file was changed, that explains any failure to read it, so its message comes last and stays.
    bool unchanged = ts_blob_unchanged(archive);
    if (read && unchanged)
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

static Tensor *stored_tensor(Blob *archive, const ZipMember *member, const NpyHeader *header, String *name) {
    StoredArray *stored = ts_alloc(sizeof *stored);
    if (!stored)
        return NULL;
    *stored = (StoredArray){{.read = read_stored, .release = release_stored},
                            ts_blob_retain(archive),
                            *member,
                            *header,
                            ts_string_retain(name)};
    return ts_from_source(ts_strong(header->dtype), &header->shape, &stored->source);
}

// Numbers are read on first use, and strings at once.
static Tensor *read_array(Blob *archive, const ZipMember *member, String *name) {
    NpyHeader header;
    Input *input = open_array(archive, member, &header);
    if (!input)
        return NULL;
    Tensor *tensor;
    if (header.dtype == TS_STR)
        tensor = ts_read_npy_tensor(input, &header);
    else
        tensor = stored_tensor(archive, member, &header, name);
    ts_input_close(input);
    return tensor;
}

static bool starts_with(const String *path, const char *prefix) {
    return strncmp(path->bytes, prefix, strlen(prefix)) == 0;
}

static bool ends_with(const String *path, const char *suffix) {
    size_t length = strlen(suffix);
    return path->length >= length && memcmp(path->bytes + path->length - length, suffix, length) == 0;
}

static bool belongs_to_pytorch(const String *path) {
    return ends_with(path, ".pkl") || strstr(path->bytes, "/data/") || ends_with(path, "/version");
}

static bool belongs_to_office_document(const String *path) {
    if (strcmp(path->bytes, "[Content_Types].xml") == 0 || strcmp(path->bytes, "mimetype") == 0)
        return true;
    return starts_with(path, "xl/") || starts_with(path, "docProps/") || starts_with(path, "_rels/");
}

// Says what other kind of zip archive has a member of this name.
static bool refuse_member(const String *path) {
    if (belongs_to_pytorch(path))
        return ts_refuse_pickle("this PyTorch checkpoint is");
    if (belongs_to_office_document(path))
        return ts_fail("it is a spreadsheet or another office document, and no npz file; its format may be xlsx");
    return ts_fail("it is a zip archive but not an npz file, since it holds %s; unzip it first",
                   TS_QUOTE(path->bytes, path->length));
}

static bool read_member(Blob *archive, const ZipMember *member, const String *path, Bundle *bundle) {
    bool is_folder = ends_with(path, "/");
    if (is_folder)
        return true;
    if (!ends_with(path, TS_NPY_SUFFIX))
        return refuse_member(path);
    String *name = ts_string_new(path->bytes, path->length - strlen(TS_NPY_SUFFIX));
    if (name && ts_bundle_add(bundle, name, read_array(archive, member, name)))
        return true;
    ts_error_prefix("%s: ", TS_ESCAPE(path->bytes, path->length));
    return false;
}

// Another program's comment is no tree, and no error.
static bool read_tree(const Blob *archive, const ZipDirectory *directory, Bundle *bundle) {
    char key[sizeof TS_NPZ_TREE_PREFIX - 1];
    if (directory->comment_length <= sizeof key)
        return true;
    if (!ts_blob_read(archive, directory->comment, key, sizeof key))
        return false;
    if (memcmp(key, TS_NPZ_TREE_PREFIX, sizeof key) != 0)
        return true;
    bundle->tree = ts_string_new(NULL, directory->comment_length - sizeof key);
    if (!bundle->tree)
        return false;
    return ts_blob_read(archive, directory->comment + (int64_t)sizeof key, bundle->tree->bytes, bundle->tree->length);
}

static bool read_archive(Blob *archive, Bundle *bundle) {
    ZipDirectory directory;
    if (!ts_unzip_directory(archive, &directory))
        return false;
    while (directory.next < directory.end) {
        ZipMember member;
        String *path = ts_unzip_next(archive, &directory, &member);
        if (!path)
            return false;
        bool ok = read_member(archive, &member, path, bundle);
        ts_string_release(path);
        if (!ok)
            return false;
    }
    if (!read_tree(archive, &directory, bundle))
        return false;
    return ts_bundle_check_names(bundle);
}

bool ts_read_npz(Input *input, Bundle *bundle) {
    Blob *archive = ts_blob_of_input(input);
    if (!archive)
        return false;
    ts_blob_watch(archive);
    bool ok = read_archive(archive, bundle);
    ts_blob_release(archive);
    return ok;
}

#include "tensor/formats/format.h"

#include <string.h>

#include "tensor/core/utf8.h"
#include "tensor/formats/io/gzip.h"

enum {
    MAGIC_BYTES = 9,
    MAX_GZIP_LAYERS = 4,
    TAR_MAGIC_OFFSET = 257,
    TEXT_SAMPLE = 1024,
    MAX_LEADING_SPACE = 1 << 20,
};

static const char *const names[TS_FORMAT_COUNT] = {"auto", "text", "csv",         "tsv", "json", "jsonl",
                                                   "npy",  "npz",  "safetensors", "idx", "png"};

const char *ts_format_name(FileFormat format) {
    return names[format];
}

bool ts_format_named(const char *name, FileFormat *format) {
    for (FileFormat candidate = 0; candidate < TS_FORMAT_COUNT; candidate++) {
        if (strcasecmp(name, names[candidate]) == 0) {
            *format = candidate;
            return true;
        }
    }
    return ts_fail(
        "there is no format %s; the formats are text, csv, tsv, json, jsonl, npy, npz, safetensors, idx and png",
        TS_QUOTE(name, strlen(name)));
}

bool ts_refuse_pickle(const char *what) {
    return ts_fail("%s a Python pickle, which can run code and so is never read; in Python, save the tensors with "
                   "safetensors.torch.save_file, or as plain arrays with numpy.savez",
                   what);
}

#define MAGIC(text) text, sizeof(text) - 1

// A safetensors file has no magic number: it starts with the length of its header, which starts with a brace.
static bool is_safetensors(const Input *input) {
    return input->length >= MAGIC_BYTES && memcmp(input->data + 4, MAGIC("\0\0\0\0{")) == 0;
}

static FileFormat binary_format(const Input *input) {
    if (is_safetensors(input))
        return TS_FORMAT_SAFETENSORS;
    if (ts_input_starts_with(input, MAGIC("\x93NUMPY")))
        return TS_FORMAT_NPY;
    if (ts_input_starts_with(input, MAGIC("PK\3\4")) || ts_input_starts_with(input, MAGIC("PK\5\6")))
        return TS_FORMAT_NPZ;
    if (ts_input_starts_with(input, MAGIC("\x89PNG")))
        return TS_FORMAT_PNG;
    if (ts_input_starts_with(input, MAGIC("\0\0")) && input->length > 2 && input->data[2] >= 0x08 &&
        input->data[2] <= 0x0e)
        return TS_FORMAT_IDX;
    return TS_FORMAT_DETECT;
}

static bool has_at(const Input *input, size_t offset, const char *bytes, size_t length) {
    return input->length >= offset + length && memcmp(input->data + offset, bytes, length) == 0;
}

// The oldest protocol is text, and is known only by how a dictionary, a list or an array starts in it.
static bool is_pickle(const Input *input) {
    if (ts_input_starts_with(input, MAGIC("\x80")))
        return input->length > 1 && input->data[1] >= 2 && input->data[1] <= 5;
    return has_at(input, 0, MAGIC("(dp0\n")) || has_at(input, 0, MAGIC("(lp0\n")) || has_at(input, 0, MAGIC("cnumpy."));
}

static bool refuse_foreign(const Input *input) {
    static const struct {
        const char *magic;
        size_t length;
        const char *what, *advice;
    } foreign[] = {
        {MAGIC("PAR1\x15"), "a Parquet file", "export it as CSV or npz"},
        {MAGIC("ARROW1\0"), "an Arrow file", "export it as CSV or npz"},
        {MAGIC("\x89HDF"), "an HDF5 file", "export it as npz or safetensors"},
        {MAGIC("GGUF\3"), "a GGUF file", "use the model's safetensors file"},
        {MAGIC("SQLite format 3\0"), "an SQLite database", "export a table as CSV"},
        {MAGIC("\xd0\xcf\x11\xe0"), "an Excel workbook", "save the sheet as CSV"},
        {MAGIC("%PDF-"), "a PDF document", "export its table as CSV"},
        {MAGIC("\xff\xd8\xff"), "a JPEG image", "convert it to PNG"},
        {MAGIC("\xfd\x37zXZ"), "compressed with xz", "pipe it through xzcat"},
        {MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd", "pipe it through zstdcat"},
        {MAGIC("GIF87a"), "a GIF image", "convert it to PNG"},
        {MAGIC("GIF89a"), "a GIF image", "convert it to PNG"},
        {MAGIC("II*\0"), "a TIFF image", "convert it to PNG"},
    };
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++)
        if (ts_input_starts_with(input, foreign[i].magic, foreign[i].length))
            return ts_fail("it is %s, which is not read; %s", foreign[i].what, foreign[i].advice);
    if (ts_input_starts_with(input, MAGIC("BZh")) && has_at(input, 4, MAGIC("1AY&S")))
        return ts_fail("it is compressed with bzip2, which is not read; pipe it through bzcat");
    if (has_at(input, TAR_MAGIC_OFFSET - 1, MAGIC("\0ustar")))
        return ts_fail("it is a tar archive, which is not read; unpack it, or pipe one file from `tar -xOf`");
    return !is_pickle(input) || ts_refuse_pickle("it is");
}

// Real text has a stray control character now and then, but about one byte in ten of other data is one.
static bool refuse_binary(const Input *input) {
    size_t length = input->length < TEXT_SAMPLE ? input->length : TEXT_SAMPLE, controls = 0, zeros = 0;
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = (uint8_t)input->data[i];
        zeros += byte == 0;
        controls += byte < ' ' && (byte < '\a' || byte > '\r') && byte != '\033';
    }
    if (controls < 3 || controls * 20 < length)
        return true;
    if (zeros == controls && zeros * 2 <= length + 1 && zeros * 5 >= length * 2)
        return ts_fail("it seems to be UTF-16 text without a byte-order mark; save it as UTF-8");
    return ts_fail("it is neither text nor npy, npz, safetensors, IDX or PNG: it starts with %s",
                   TS_QUOTE(input->data, length < 12 ? length : 12));
}

// Whether JSON follows comments or a code fence. It is then better refused as JSON than misread as a table.
static bool is_annotated_json(const char *p, const char *end) {
    const char *start = p;
    while (end - p > 1 &&
           (*p == '#' || *p == '`' || (*p == '/' && (p[1] == '/' || p[1] == '*')) || *p == '\n' || *p == '\r')) {
        const char *line_end = memchr(p, '\n', (size_t)(end - p));
        p = line_end ? line_end + 1 : end;
    }
    return p > start && end - p > 1 && (*p == '{' || *p == '[') && ts_is_one_of(p[1], "\"{[\r\n");
}

static bool detect_text(Input *input, FileFormat *format) {
    size_t at = 0;
    for (; at < MAX_LEADING_SPACE; at++) {
        if (!ts_input_fill(input, at + 1))
            return false;
        if (at == input->length || !ts_is_one_of(input->data[at], " \t\r\n"))
            break;
    }
    bool json = at < input->length && (input->data[at] == '{' || input->data[at] == '[');
    *format =
        json || is_annotated_json(input->data + at, input->data + input->length) ? TS_FORMAT_JSON : TS_FORMAT_TEXT;
    return refuse_binary(input);
}

bool ts_prepare_input(Input **input, const ReaderHost *host, FileFormat *format) {
    (*input)->host = host;
    for (int layers = 0;; layers++) {
        if (!ts_input_peek(*input, MAGIC_BYTES))
            return false;
        if (!ts_input_starts_with(*input, MAGIC("\x1f\x8b")) || is_safetensors(*input))
            break;
        if (layers == MAX_GZIP_LAYERS)
            return ts_fail("it is compressed more than %d times over", MAX_GZIP_LAYERS);
        if (!ts_decode_gzip(input))
            return false;
    }
    if (*format == TS_FORMAT_DETECT)
        *format = binary_format(*input);
    if (ts_format_is_binary(*format))
        return true;
    if (*format != TS_FORMAT_DETECT)
        return ts_decode_text(input);
    return refuse_foreign(*input) && ts_decode_text(input) && detect_text(*input, format);
}

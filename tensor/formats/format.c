#include "tensor/formats/format.h"

#include <string.h>

#include "tensor/core/shape.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/compression.h"
#include "tensor/formats/read_options.h"
#include "tensor/formats/text/log.h"
#include "tensor/formats/xlsx/xlsx.h"

enum {
    MAGIC_BYTES = 9, // enough to tell the formats that are read
    MAX_COMPRESSION_LAYERS = 4,
    TEXT_SAMPLE_BYTES = 1024,
    MAX_SHOWN_BYTES = 12,
    MAX_LEADING_SPACE = 1 << 20,
};

static const char *const names[TS_FORMAT_COUNT] = {"auto", "text", "csv",  "tsv",         "json", "jsonl", "lines",
                                                   "npy",  "npz",  "xlsx", "safetensors", "idx",  "png",   "parquet"};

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
        "there is no format %s; "
        "the formats are text, csv, tsv, json, jsonl, lines, xlsx, parquet, npy, npz, safetensors, idx and png",
        TS_QUOTE(name, strlen(name)));
}

bool ts_sheet_named(const char *name, ReadOptions *options) {
    size_t length = strlen(name);
    if (length == 0 || length > TS_MAX_SHEET_NAME)
        return ts_fail("the name of a sheet has 1 to %d bytes, got %s", TS_MAX_SHEET_NAME, TS_QUOTE(name, length));
    memcpy(options->sheet, name, length + 1);
    return true;
}

bool ts_refuse_pickle(const char *what) {
    return ts_fail("%s a Python pickle, which can run code and so is never read; in Python, save the tensors with "
                   "safetensors.torch.save_file, or as plain arrays with numpy.savez",
                   what);
}

// The bytes of a literal, which may have NULs in it, and their number.
#define MAGIC(text) text, sizeof(text) - 1

static bool has_at(const Input *input, size_t offset, const char *bytes, size_t length) {
    return input->length >= offset + length && memcmp(input->data + offset, bytes, length) == 0;
}

static bool has_byte_within(const Input *input, size_t offset, uint8_t first, uint8_t last) {
    return input->length > offset && (uint8_t)input->data[offset] >= first && (uint8_t)input->data[offset] <= last;
}

// A safetensors file has no magic number. It starts with the length of its header, of whose 8 bytes the last 4 are
// zero, and the header starts with a brace.
static bool is_safetensors(const Input *input) {
    return has_at(input, 4, MAGIC("\0\0\0\0{"));
}

// Text can start with the same letters. But in Parquet, a Thrift header or a length comes next, with control bytes.
static bool is_parquet(const Input *input) {
    if (!has_at(input, 0, MAGIC("PAR1")) && !has_at(input, 0, MAGIC("PARE")))
        return false;
    for (size_t at = strlen("PAR1"); at < MAGIC_BYTES; at++)
        if (has_byte_within(input, at, 0, '\a' - 1) || has_byte_within(input, at, '\r' + 1, ' ' - 1))
            return true;
    return false;
}

static FileFormat binary_format(const Input *input) {
    if (is_safetensors(input))
        return TS_FORMAT_SAFETENSORS;
    if (has_at(input, 0, MAGIC("\x93NUMPY")))
        return TS_FORMAT_NPY;
    // A zip archive starts with a member or, if it has none, with the end of its directory.
    if (has_at(input, 0, MAGIC("PK\3\4")) || has_at(input, 0, MAGIC("PK\5\6")))
        return TS_FORMAT_NPZ;
    if (has_at(input, 0, MAGIC("\x89PNG")))
        return TS_FORMAT_PNG;
    if (is_parquet(input))
        return TS_FORMAT_PARQUET;
    // Two zeros, and the code of an element type.
    if (has_at(input, 0, MAGIC("\0\0")) && has_byte_within(input, 2, 0x08, 0x0e))
        return TS_FORMAT_IDX;
    return TS_FORMAT_DETECT;
}

static bool detect_binary(Input *input, FileFormat *format) {
    *format = binary_format(input);
    bool is_document = false;
    if (*format == TS_FORMAT_NPZ && !ts_starts_as_office_document(input, &is_document))
        return false;
    if (is_document)
        *format = TS_FORMAT_XLSX;
    return true;
}

// Protocols 2 to 5 start with their number. The oldest is text, and is known only by how a dictionary, a list or an
// array starts in it.
static bool is_pickle(const Input *input) {
    if (has_at(input, 0, MAGIC("\x80")))
        return has_byte_within(input, 1, 2, 5);
    return has_at(input, 0, MAGIC("(dp0\n")) || has_at(input, 0, MAGIC("(lp0\n")) || has_at(input, 0, MAGIC("cnumpy."));
}

// Fails for a format that is known but not read.
static bool refuse_foreign(const Input *input) {
    static const struct {
        const char *magic;
        size_t length;
        const char *what, *advice;
    } foreign[] = {
        {MAGIC("ARROW1\0"), "an Arrow file", "export it as CSV or npz"},
        {MAGIC("\x89HDF"), "an HDF5 file", "export it as npz or safetensors"},
        {MAGIC("GGUF\3"), "a GGUF file", "use the model's safetensors file"},
        {MAGIC("SQLite format 3\0"), "an SQLite database", "export a table as CSV"},
        {MAGIC("\xd0\xcf\x11\xe0"), "an old Excel workbook (.xls) or one with a password",
         "save it as .xlsx without a password, or as CSV"},
        {MAGIC("%PDF-"), "a PDF document", "export its table as CSV"},
        {MAGIC("\xff\xd8\xff"), "a JPEG image", "convert it to PNG"},
        {MAGIC("GIF87a"), "a GIF image", "convert it to PNG"},
        {MAGIC("GIF89a"), "a GIF image", "convert it to PNG"},
        {MAGIC("II*\0"), "a TIFF image", "convert it to PNG"},
    };
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++)
        if (has_at(input, 0, foreign[i].magic, foreign[i].length))
            return ts_fail("it is %s, which is not read; %s", foreign[i].what, foreign[i].advice);
    if (has_at(input, 256, MAGIC("\0ustar")))
        return ts_fail("it is a tar archive, which is not read; unpack it, or pipe one file from `tar -xOf`");
    if (is_pickle(input))
        return ts_refuse_pickle("it is");
    return true;
}

// Text may well have the controls from the bell to CR, and the escape that starts a colour.
static bool is_unusual_control(uint8_t byte) {
    bool usual = (byte >= '\a' && byte <= '\r') || byte == '\033';
    return byte < ' ' && !usual;
}

// Real text has a stray control character now and then, but about one byte in ten of other data is one.
static bool refuse_binary(const Input *input) {
    size_t length = (size_t)ts_min(input->length, TEXT_SAMPLE_BYTES);
    size_t controls = 0;
    size_t zeros = 0;
    for (size_t i = 0; i < length; i++) {
        zeros += input->data[i] == 0;
        controls += is_unusual_control((uint8_t)input->data[i]);
    }
    if (controls < 3 || controls * 20 < length)
        return true;
    bool about_half_zeros = zeros * 2 <= length + 1 && zeros * 5 >= length * 2;
    bool few_other_controls = (controls - zeros) * 32 < length; // A curly quote, for one, has such a byte.
    if (about_half_zeros && few_other_controls)
        return ts_fail("it seems to be UTF-16 text without a byte-order mark; save it as UTF-8, or use %s",
                       input->host->encoding);
    return ts_fail("it is neither text nor Parquet, npy, npz, safetensors, IDX or PNG: it starts with %s",
                   TS_QUOTE(input->data, (size_t)ts_min(length, MAX_SHOWN_BYTES)));
}

// An empty line, a comment, or a code fence of Markdown. Two bytes must be there.
static bool starts_annotation(const char *p) {
    return ts_is_one_of(p[0], "#`\r\n") || (p[0] == '/' && ts_is_one_of(p[1], "/*"));
}

// Whether JSON follows such lines. It is then better refused as JSON than misread as a table.
static bool is_annotated_json(const char *start, const char *end) {
    const char *p = start;
    while (end - p >= 2 && starts_annotation(p)) {
        const char *line_end = memchr(p, '\n', (size_t)(end - p));
        if (!line_end)
            return false;
        p = line_end + 1;
    }
    if (p == start || end - p < 2)
        return false;
    return ts_is_one_of(p[0], "{[") && ts_is_one_of(p[1], "\"{[\r\n");
}

// Chooses between JSON and delimited text.
static bool detect_text(Input *input, FileFormat *format) {
    size_t at = 0;
    for (; at < MAX_LEADING_SPACE; at++) {
        if (!ts_input_fill(input, at + 1))
            return false;
        if (at == input->length || !ts_is_one_of(input->data[at], " \t\r\n"))
            break;
    }
    bool starts_with_bracket = at < input->length && ts_is_one_of(input->data[at], "{[");
    bool is_log = false;
    if (starts_with_bracket && input->data[at] == '[' && !ts_starts_as_log(input, at, &is_log))
        return false;
    if ((starts_with_bracket && !is_log) || is_annotated_json(input->data + at, input->data + input->length))
        *format = TS_FORMAT_JSON;
    else
        *format = TS_FORMAT_TEXT;
    return refuse_binary(input);
}

static bool take_off_compression(Input **input) {
    for (int layers = 0;; layers++) {
        if (!ts_input_peek(*input, MAGIC_BYTES))
            return false;
        Compression compression = ts_compression_of_content(*input);
        // The length of a safetensors header can happen to be a magic number.
        if (compression == TS_UNCOMPRESSED || is_safetensors(*input))
            return true;
        if (layers == MAX_COMPRESSION_LAYERS)
            return ts_fail("it is compressed more than %d times over", MAX_COMPRESSION_LAYERS);
        if (!ts_decompress(input, compression))
            return false;
    }
}

bool ts_prepare_input(Input **input, const ReaderHost *host, const Encoding *encoding, FileFormat *format) {
    (*input)->host = host;
    if (!take_off_compression(input))
        return false;
    if (*format == TS_FORMAT_DETECT && !detect_binary(*input, format))
        return false;
    // Older workbooks get their own message, even under the name of the newer.
    if (*format == TS_FORMAT_XLSX)
        return refuse_foreign(*input);
    if (ts_format_is_binary(*format))
        return true;
    if (*format != TS_FORMAT_DETECT)
        return ts_decode_declared(input, encoding);
    if (!refuse_foreign(*input))
        return false;
    if (!ts_decode_declared(input, encoding))
        return false;
    return detect_text(*input, format);
}

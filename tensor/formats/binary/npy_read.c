// NumPy's npy format: a magic number, a version, a header that is a Python dictionary, and the elements.
#include "tensor/formats/binary/npy.h"

#include <inttypes.h>

#include "tensor/core/utf8.h"
#include "tensor/formats/binary/raw.h"
#include "tensor/formats/format.h"
#include "tensor/formats/text/number.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, HEADER_ALIGNMENT = 64, CHARACTER_BYTES = 4 };

// NumPy's letter for each DTypeKind.
static const char kind_letters[] = "buifcU";

typedef struct {
    const char *at, *end;
} Cursor;

static bool take(Cursor *cursor, const char *text) {
    size_t length = strlen(text);
    while (cursor->at < cursor->end && ts_is_one_of(*cursor->at, " \t\r\n"))
        cursor->at++;
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, text, length) != 0)
        return false;
    cursor->at += length;
    return true;
}

static bool fail_header(const Cursor *cursor) {
    return ts_fail("its npy header is malformed at %s", TS_QUOTE(cursor->at, (size_t)(cursor->end - cursor->at)));
}

static bool take_string(Cursor *cursor, Cursor *content) {
    bool opened = take(cursor, "'") || take(cursor, "\"");
    const char *close = opened ? memchr(cursor->at, cursor->at[-1], (size_t)(cursor->end - cursor->at)) : NULL;
    if (!close)
        return fail_header(cursor);
    *content = (Cursor){cursor->at, close};
    cursor->at = close + 1;
    return true;
}

static bool take_count(Cursor *cursor, int64_t *count) {
    ParsedNumber number;
    take(cursor, "");
    const char *after = ts_scan_number(cursor->at, cursor->end, &number);
    if (!after || number.kind != TS_NUMBER_INTEGER || number.integer < 0)
        return false;
    cursor->at = after;
    *count = number.integer;
    return true;
}

static bool find_dtype(char letter, int64_t width, NpyHeader *header) {
    header->unicode = letter == 'U';
    header->item_bytes = (size_t)width * (header->unicode ? CHARACTER_BYTES : 1);
    header->dtype = TS_STR;
    if (letter == 'U' || letter == 'S')
        return width <= INT32_MAX;
    for (header->dtype = 0; header->dtype < TS_STR; header->dtype++)
        if (kind_letters[ts_dtypes[header->dtype].kind] == letter && ts_dtype_size(header->dtype) == width)
            return true;
    return false;
}

static bool parse_descr(Cursor *cursor, NpyHeader *header) {
    Cursor descr;
    if (take(cursor, "["))
        return ts_fail("it is a structured array, which is not read; save its fields as the arrays of an npz file");
    if (!take_string(cursor, &descr))
        return false;
    Cursor rest = descr;
    header->big_endian = take(&rest, ">");
    (void)(take(&rest, "<") || take(&rest, "|") || take(&rest, "="));
    if (take(&rest, "O"))
        return ts_refuse_pickle("an array of objects is");
    int64_t width;
    char letter = rest.at < rest.end ? *rest.at++ : '\0';
    if (take_count(&rest, &width) && rest.at == rest.end && find_dtype(letter, width, header))
        return true;
    return ts_fail("NumPy's type %s has no dtype here; convert the array with astype",
                   TS_QUOTE(descr.at, (size_t)(descr.end - descr.at)));
}

static bool parse_order(Cursor *cursor, NpyHeader *header) {
    header->fortran_order = take(cursor, "True");
    return header->fortran_order || take(cursor, "False") || fail_header(cursor);
}

static bool parse_shape(Cursor *cursor, NpyHeader *header) {
    if (!take(cursor, "("))
        return fail_header(cursor);
    header->shape.rank = 0;
    for (int64_t length; take_count(cursor, &length);) {
        if (!ts_shape_append(&header->shape, length))
            return false;
        take(cursor, "L"); // Python 2 marked long integers.
        if (!take(cursor, ","))
            break;
    }
    return take(cursor, ")") || fail_header(cursor);
}

static bool parse_dictionary(Cursor *cursor, NpyHeader *header) {
    enum { KEYS = 3 };
    static const struct {
        const char *name;
        bool (*parse)(Cursor *, NpyHeader *);
    } keys[KEYS] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    bool seen[KEYS] = {false};
    if (!take(cursor, "{"))
        return fail_header(cursor);
    for (int count = 0; count < KEYS; count++) {
        Cursor name, before = *cursor;
        if (!take_string(cursor, &name))
            return false;
        int key = 0;
        while (key < KEYS && !take(&name, keys[key].name))
            key++;
        if (key == KEYS || name.at != name.end || seen[key] || !take(cursor, ":"))
            return fail_header(&before);
        seen[key] = true;
        if (!keys[key].parse(cursor, header))
            return false;
        take(cursor, ",");
    }
    return take(cursor, "}") || fail_header(cursor);
}

bool ts_read_npy_header(Input *input, NpyHeader *header) {
    char start[MAGIC_BYTES + 2], size[4] = {0};
    if (!ts_input_read(input, start, sizeof start, "the npy header"))
        return false;
    if (memcmp(start, magic, MAGIC_BYTES) != 0)
        return ts_fail("it is not an npy file: it starts with %s", TS_QUOTE(start, sizeof start));
    int version = (uint8_t)start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return ts_fail("it is of npy version %d, and only 1 to 3 are read", version);
    if (!ts_input_read(input, size, version == 1 ? 2 : 4, "the npy header"))
        return false;
    size_t length = ts_little_endian(size, sizeof size);
    if (length > TS_MAX_NPY_HEADER)
        return ts_fail("its npy header has %zu bytes, and the limit is %d", length, TS_MAX_NPY_HEADER);
    *header = (NpyHeader){0};
    if (!ts_input_require(input, length, "the npy header") ||
        !parse_dictionary(&(Cursor){input->data, input->data + length}, header))
        return false;
    ts_input_consume(input, length);
    return ts_raw_size(&header->shape, header->item_bytes, &header->data_bytes) &&
           ts_input_expect(input, header->data_bytes, "the data");
}

// Gives the row-major position of each element in turn, in the order of the file.
typedef struct {
    const NpyHeader *header;
    int64_t position, index[TS_MAX_RANK], stride[TS_MAX_RANK];
} Walk;

static Walk start_walk(const NpyHeader *header) {
    Walk walk = {.header = header};
    for (int axis = 0; axis < header->shape.rank; axis++)
        walk.stride[axis] = ts_shape_product(&header->shape, axis + 1, header->shape.rank);
    return walk;
}

static int64_t next_position(Walk *walk) {
    if (!walk->header->fortran_order)
        return walk->position++;
    const Shape *shape = &walk->header->shape;
    int64_t position = walk->position;
    for (int axis = 0; axis < shape->rank; axis++) {
        walk->position += walk->stride[axis];
        if (++walk->index[axis] < shape->dim[axis])
            break;
        walk->position -= walk->stride[axis] * shape->dim[axis];
        walk->index[axis] = 0;
    }
    return position;
}

// A stored string is padded with zeros.
static String *decode_item(const NpyHeader *header, const char *item) {
    size_t length = header->item_bytes;
    while (length > 0 && !item[length - 1])
        length--;
    if (!header->unicode)
        return ts_string_new(item, length);
    Sink text = {0};
    for (size_t at = 0; at < length; at += CHARACTER_BYTES) {
        uint32_t code = (uint32_t)ts_little_endian(item + at, CHARACTER_BYTES);
        code = header->big_endian ? __builtin_bswap32(code) : code;
        char bytes[TS_UTF8_MAX];
        ts_sink_write(&text, bytes, ts_utf8_encode(ts_is_codepoint(code) ? (int32_t)code : TS_UTF8_REPLACEMENT, bytes));
    }
    return ts_sink_finish(&text);
}

static bool read_items(Input *input, const NpyHeader *header, char *elements) {
    Walk walk = start_walk(header);
    size_t bytes = header->item_bytes;
    for (size_t done = 0; done < header->data_bytes; done += bytes) {
        if (input->length < bytes && !ts_input_require(input, bytes, "the next element"))
            return false;
        int64_t position = next_position(&walk);
        if (header->dtype != TS_STR)
            memcpy(elements + (size_t)position * bytes, input->data, bytes);
        else if (!(((String **)elements)[position] = decode_item(header, input->data)))
            return false;
        ts_input_consume(input, bytes);
    }
    return true;
}

bool ts_read_npy_data(Input *input, const NpyHeader *header, char *elements) {
    bool in_order = header->dtype != TS_STR && (!header->fortran_order || header->shape.rank < 2);
    if (in_order ? !ts_input_read(input, elements, header->data_bytes, "the data")
                 : !read_items(input, header, elements))
        return false;
    if (header->dtype != TS_STR)
        ts_settle_elements(header->dtype, elements, header->data_bytes, header->big_endian);
    return ts_input_finish(input);
}

Tensor *ts_read_npy(Input *input) {
    NpyHeader header;
    Tensor *tensor = ts_read_npy_header(input, &header) ? ts_new(ts_strong(header.dtype), &header.shape) : NULL;
    if (tensor && ts_read_npy_data(input, &header, tensor->data))
        return tensor;
    ts_release(tensor);
    return NULL;
}

// The characters of the longest string, and at least one, as in NumPy.
static bool measure_strings(const Tensor *tensor, size_t *width) {
    *width = 1;
    for (int64_t i = 0; i < tensor->size; i++) {
        const String *string = ((String *const *)tensor->data)[i];
        const char *bytes = ts_string_bytes(string);
        size_t length = ts_string_length(string), count = ts_utf8_count(bytes, length);
        if (ts_utf8_valid_prefix(bytes, length) < length || (length > 0 && !bytes[length - 1]))
            return ts_fail("npy cannot hold %s, which is not UTF-8 or ends in a NUL; safetensors can",
                           TS_QUOTE(bytes, length));
        *width = count > *width ? count : *width;
    }
    return true;
}

static void write_strings(Sink *sink, const Tensor *tensor, size_t width) {
    for (int64_t i = 0; i < tensor->size && !sink->error; i++) {
        const String *string = ((String *const *)tensor->data)[i];
        size_t count = 0;
        for (size_t at = 0; at < ts_string_length(string); count++) {
            int32_t codepoint;
            at += ts_utf8_decode(string->bytes + at, string->length - at, &codepoint);
            ts_sink_write(sink, &codepoint, CHARACTER_BYTES);
        }
        ts_sink_repeat(sink, '\0', (width - count) * CHARACTER_BYTES);
    }
}

static bool write_header(Sink *sink, const Tensor *tensor, size_t width) {
    Sink text = {0};
    ts_sink_printf(&text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                   ts_dtype_size(tensor->dtype) == 1 ? '|' : '<', kind_letters[ts_dtypes[tensor->dtype].kind], width);
    for (int axis = 0; axis < ts_rank(tensor); axis++)
        ts_sink_printf(&text, "%s%" PRId64, axis ? ", " : "", ts_dim(tensor, axis));
    ts_sink_text(&text, ts_rank(tensor) == 1 ? ",), }" : "), }");
    uint16_t length;
    size_t fixed = MAGIC_BYTES + 2 + sizeof length + 1;
    ts_sink_repeat(&text, ' ', -(fixed + text.length) % HEADER_ALIGNMENT);
    ts_sink_byte(&text, '\n');
    bool ok = ts_sink_ok(&text);
    if (ok) {
        length = (uint16_t)text.length;
        ts_sink_write(sink, magic, MAGIC_BYTES);
        ts_sink_write(sink, "\1\0", 2);
        ts_sink_write(sink, &length, sizeof length);
        ts_sink_write(sink, text.data, text.length);
    }
    ts_sink_free(&text);
    return ok;
}

bool ts_write_npy_header(Sink *sink, const Tensor *tensor) {
    if (tensor->dtype == TS_BF16)
        return ts_fail("npy cannot hold bf16; cast it to f32, or use safetensors");
    return write_header(sink, tensor, (size_t)ts_dtype_size(tensor->dtype));
}

bool ts_write_npy(Sink *sink, const Tensor *tensor) {
    size_t width;
    if (tensor->dtype == TS_STR) {
        if (!measure_strings(tensor, &width) || !write_header(sink, tensor, width))
            return false;
        write_strings(sink, tensor, width);
    } else {
        if (!ts_write_npy_header(sink, tensor))
            return false;
        ts_sink_write(sink, tensor->data, ts_bytes(tensor));
    }
    return ts_sink_ok(sink);
}

// Reading NumPy's npy format.
#include "tensor/core/text/utf8.h"
#include "tensor/formats/binary/npy.h"
#include "tensor/formats/binary/raw.h"
#include "tensor/formats/format.h"
#include "tensor/formats/text/number.h"

enum { MAGIC_BYTES = sizeof NPY_MAGIC - 1 };

// What is left of the header's text.
typedef struct {
    const char *at, *end;
} NpyText;

static size_t bytes_left(const NpyText *text) {
    return (size_t)(text->end - text->at);
}

static void skip_spaces(NpyText *text) {
    while (text->at < text->end && ts_is_one_of(*text->at, " \t\r\n"))
        text->at++;
}

// Takes a word if it comes next.
static bool take(NpyText *text, const char *word) {
    skip_spaces(text);
    size_t length = strlen(word);
    if (bytes_left(text) < length || memcmp(text->at, word, length) != 0)
        return false;
    text->at += length;
    return true;
}

static bool fail_header(const NpyText *text) {
    return ts_fail("its npy header is malformed at %s", TS_QUOTE(text->at, bytes_left(text)));
}

static bool expect(NpyText *text, const char *word) {
    if (!take(text, word))
        return fail_header(text);
    return true;
}

static bool expect_string(NpyText *text, NpyText *content) {
    if (!take(text, "'") && !take(text, "\""))
        return fail_header(text);
    char quote = text->at[-1];
    const char *closing = memchr(text->at, quote, bytes_left(text));
    if (!closing)
        return fail_header(text);
    *content = (NpyText){text->at, closing};
    text->at = closing + 1;
    return true;
}

static bool take_count(NpyText *text, int64_t *count) {
    skip_spaces(text);
    ParsedNumber number;
    const char *after = ts_scan_number(text->at, text->end, &number);
    if (!after || number.kind != TS_NUMBER_INTEGER || number.integer < 0)
        return false;
    text->at = after;
    *count = number.integer;
    return true;
}

// NumPy also takes a type by the letter of its C type, or by its name. `l` and `p` are as wide as on 64-bit Linux.
static NpyText with_width(NpyText type) {
    static const struct {
        const char *alias, *type;
    } aliases[] = {
        {"?", "b1"},       {"b", "i1"},       {"h", "i2"},       {"i", "i4"},         {"l", "i8"},
        {"q", "i8"},       {"p", "i8"},       {"n", "i8"},       {"B", "u1"},         {"H", "u2"},
        {"I", "u4"},       {"L", "u8"},       {"Q", "u8"},       {"P", "u8"},         {"N", "u8"},
        {"e", "f2"},       {"f", "f4"},       {"d", "f8"},       {"F", "c8"},         {"D", "c16"},
        {"c", "S1"},       {"bool", "b1"},    {"int8", "i1"},    {"int16", "i2"},     {"int32", "i4"},
        {"int64", "i8"},   {"uint8", "u1"},   {"uint16", "u2"},  {"uint32", "u4"},    {"uint64", "u8"},
        {"float16", "f2"}, {"float32", "f4"}, {"float64", "f8"}, {"complex64", "c8"}, {"complex128", "c16"},
    };
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++) {
        NpyText rest = type;
        if (take(&rest, aliases[i].alias) && rest.at == rest.end)
            return (NpyText){aliases[i].type, aliases[i].type + strlen(aliases[i].type)};
    }
    return type;
}

// What follows `M8`. Without a unit, an array can hold nothing but gaps.
static bool find_time_unit(NpyText rest, NpyHeader *header) {
    header->dtype = TS_DATETIME;
    header->item_bytes = sizeof(int64_t);
    if (rest.at == rest.end)
        return ts_find_npy_time_unit("us", 2, &header->unit);
    if (rest.end[-1] != ']' || !take(&rest, "["))
        return false;
    return ts_find_npy_time_unit(rest.at, bytes_left(&rest) - 1, &header->unit);
}

// A type is the letter of its kind and a width, as in `f4`.
static bool find_dtype(NpyText type, NpyHeader *header) {
    if (take(&type, "M8") || take(&type, "datetime64"))
        return find_time_unit(type, header);
    if (type.at == type.end)
        return false;
    char letter = *type.at++;
    int64_t width;
    if (!take_count(&type, &width) || type.at != type.end)
        return false;
    header->unicode = letter == 'U';
    header->item_bytes = (size_t)width;
    if (header->unicode)
        header->item_bytes *= NPY_CHARACTER_BYTES;
    if (letter == 'U' || letter == 'S') {
        header->dtype = TS_STR;
        return width <= INT32_MAX;
    }
    for (DType dtype = 0; dtype < TS_STR; dtype++) {
        if (ts_npy_letter(dtype) == letter && ts_dtype_size(dtype) == width) {
            header->dtype = dtype;
            return true;
        }
    }
    return false;
}

static bool parse_descr(NpyText *text, NpyHeader *header) {
    if (take(text, "["))
        return ts_fail("it is a structured array, which is not read; save its fields as the arrays of an npz file");
    NpyText descr;
    if (!expect_string(text, &descr))
        return false;
    NpyText type = descr;
    header->big_endian = take(&type, ">");
    // The other byte orders are little-endian, none at all, and the machine's own.
    skip_spaces(&type);
    if (type.at < type.end && ts_is_one_of(*type.at, "<|="))
        type.at++;
    if (take(&type, "O"))
        return ts_refuse_pickle("an array of objects is");
    if (!find_dtype(with_width(type), header))
        return ts_fail("NumPy's type %s has no dtype here; convert the array with astype",
                       TS_QUOTE(descr.at, bytes_left(&descr)));
    return true;
}

static bool parse_order(NpyText *text, NpyHeader *header) {
    header->fortran_order = take(text, "True");
    if (header->fortran_order)
        return true;
    return expect(text, "False");
}

static bool parse_shape(NpyText *text, NpyHeader *header) {
    if (!expect(text, "("))
        return false;
    int64_t length;
    while (take_count(text, &length)) {
        if (!ts_shape_append(&header->shape, length))
            return false;
        take(text, "L"); // Python 2 marked long integers.
        if (!take(text, ","))
            break;
    }
    return expect(text, ")");
}

static const struct {
    const char *name;
    bool (*parse)(NpyText *text, NpyHeader *header);
} keys[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};
enum { KEY_COUNT = sizeof keys / sizeof *keys };

// Its position in `keys`, or -1.
static int find_key(NpyText name) {
    for (int key = 0; key < KEY_COUNT; key++)
        if (take(&name, keys[key].name))
            return name.at == name.end ? key : -1;
    return -1;
}

// Each key must come once, in any order.
static bool parse_dictionary(NpyText *text, NpyHeader *header) {
    bool seen[KEY_COUNT] = {false};
    if (!expect(text, "{"))
        return false;
    for (int count = 0; count < KEY_COUNT; count++) {
        NpyText entry = *text;
        NpyText name;
        if (!expect_string(text, &name))
            return false;
        int key = find_key(name);
        if (key < 0 || seen[key] || !take(text, ":"))
            return fail_header(&entry);
        seen[key] = true;
        if (!keys[key].parse(text, header))
            return false;
        take(text, ",");
    }
    return expect(text, "}");
}

// Reads what comes before the dictionary, and gives the length of that.
static bool read_preamble(Input *input, size_t *length) {
    char start[MAGIC_BYTES + 2];
    if (!ts_input_read(input, start, sizeof start, "the npy header"))
        return false;
    if (memcmp(start, NPY_MAGIC, MAGIC_BYTES) != 0)
        return ts_fail("it is not an npy file: it starts with %s", TS_QUOTE(start, sizeof start));
    int version = (uint8_t)start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return ts_fail("it is of npy version %d, and only 1 to 3 are read", version);
    char field[4];
    size_t field_bytes = version == 1 ? 2 : 4;
    if (!ts_input_read(input, field, field_bytes, "the npy header"))
        return false;
    *length = ts_little_endian(field, field_bytes);
    if (*length > TS_MAX_NPY_HEADER)
        return ts_fail("its npy header has %zu bytes, and the limit is %d", *length, TS_MAX_NPY_HEADER);
    return true;
}

bool ts_read_npy_header(Input *input, NpyHeader *header) {
    *header = (NpyHeader){0};
    size_t length = 0;
    if (!read_preamble(input, &length))
        return false;
    if (!ts_input_require(input, length, "the npy header"))
        return false;
    if (!parse_dictionary(&(NpyText){input->data, input->data + length}, header))
        return false;
    ts_input_consume(input, length);
    if (!ts_raw_size(&header->shape, header->item_bytes, &header->data_bytes))
        return false;
    return ts_input_expect(input, header->data_bytes, "the data");
}

// Gives the row-major position of each element in turn, in the order of the file.
typedef struct {
    const NpyHeader *header;
    int64_t position, index[TS_MAX_RANK], stride[TS_MAX_RANK];
} ElementOrder;

static ElementOrder start_order(const NpyHeader *header) {
    ElementOrder order = {.header = header};
    for (int axis = 0; axis < header->shape.rank; axis++)
        order.stride[axis] = ts_shape_product(&header->shape, axis + 1, header->shape.rank);
    return order;
}

static int64_t next_position(ElementOrder *order) {
    if (!order->header->fortran_order)
        return order->position++;
    const Shape *shape = &order->header->shape;
    int64_t position = order->position;
    for (int axis = 0; axis < shape->rank; axis++) {
        order->position += order->stride[axis];
        order->index[axis]++;
        if (order->index[axis] < shape->dim[axis])
            break;
        order->position -= order->stride[axis] * shape->dim[axis];
        order->index[axis] = 0;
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
    for (size_t at = 0; at < length; at += NPY_CHARACTER_BYTES) {
        uint32_t code = (uint32_t)ts_little_endian(item + at, NPY_CHARACTER_BYTES);
        if (header->big_endian)
            code = __builtin_bswap32(code);
        ts_sink_codepoint(&text, ts_is_codepoint(code) ? (int32_t)code : TS_UTF8_REPLACEMENT);
    }
    return ts_sink_finish(&text);
}

static bool read_one_by_one(Input *input, const NpyHeader *header, char *elements) {
    ElementOrder order = start_order(header);
    size_t bytes = header->item_bytes;
    for (size_t done = 0; done < header->data_bytes; done += bytes) {
        if (input->length < bytes && !ts_input_require(input, bytes, "the next element"))
            return false;
        int64_t position = next_position(&order);
        if (header->dtype == TS_STR) {
            String *string = decode_item(header, input->data);
            if (!string)
                return false;
            ((String **)elements)[position] = string;
        } else {
            memcpy(elements + (size_t)position * bytes, input->data, bytes);
        }
        ts_input_consume(input, bytes);
    }
    return true;
}

static bool read_elements(Input *input, const NpyHeader *header, char *elements) {
    bool row_major = !header->fortran_order || header->shape.rank < 2;
    if (row_major && header->dtype != TS_STR)
        return ts_input_read(input, elements, header->data_bytes, "the data");
    return read_one_by_one(input, header, elements);
}

bool ts_read_npy_data(Input *input, const NpyHeader *header, char *elements) {
    if (!read_elements(input, header, elements))
        return false;
    if (header->dtype != TS_STR)
        ts_normalise_elements(header->dtype, elements, header->data_bytes, header->big_endian);
    size_t times = header->dtype == TS_DATETIME ? header->data_bytes / sizeof(int64_t) : 0;
    if (!ts_convert_npy_times(header->unit, (void *)elements, times))
        return false;
    return ts_input_finish(input);
}

Tensor *ts_read_npy_tensor(Input *input, const NpyHeader *header) {
    Tensor *tensor = ts_new(ts_strong(header->dtype), &header->shape);
    if (tensor && ts_read_npy_data(input, header, tensor->data))
        return tensor;
    ts_release(tensor);
    return NULL;
}

Tensor *ts_read_npy(Input *input) {
    NpyHeader header;
    if (!ts_read_npy_header(input, &header))
        return NULL;
    return ts_read_npy_tensor(input, &header);
}

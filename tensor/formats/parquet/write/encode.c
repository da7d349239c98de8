#include "tensor/formats/parquet/write/encode.h"

#include <math.h>

#include "tensor/core/half.h"
#include "tensor/formats/parquet/packing.h"

enum {
    PAGE_BYTES = 1 << 20,
    MAX_DICTIONARY_BYTES = 1 << 24,
    MAX_STATISTIC_BYTES = 256,
    // The highest definition level of a vector and of a matrix, and that of a matrix's row if it has no elements.
    VECTOR_DEFINITION = 1,
    MATRIX_DEFINITION = 3,
    EMPTY_LIST_DEFINITION = 1,
};

PhysicalType ts_physical_type(DType dtype) {
    assert(!ts_is_complex(dtype));
    switch (dtype) {
    case TS_BOOL: return PHYSICAL_BOOLEAN;
    case TS_F16: return PHYSICAL_FIXED_LEN_BYTE_ARRAY;
    case TS_BF16:
    case TS_F32: return PHYSICAL_FLOAT;
    case TS_F64: return PHYSICAL_DOUBLE;
    case TS_STR: return PHYSICAL_BYTE_ARRAY;
    default: return ts_dtype_size(dtype) == sizeof(int64_t) ? PHYSICAL_INT64 : PHYSICAL_INT32;
    }
}

static size_t stored_size(DType dtype) {
    PhysicalType type = ts_physical_type(dtype);
    if (type == PHYSICAL_INT32 || type == PHYSICAL_FLOAT)
        return sizeof(int32_t);
    return (size_t)ts_dtype_size(dtype);
}

// A word whose first bytes are a number or a datetime as it is stored.
static uint64_t stored_word(DType dtype, const char *element) {
    if (dtype == TS_BF16)
        return ts_f32_bits((float)ts_load_f64(dtype, element));
    if (ts_is_float(dtype))
        return ts_little_endian(element, (size_t)ts_dtype_size(dtype));
    return (uint64_t)ts_load_i64(dtype, element);
}

typedef struct {
    ChunkEncoder *encoder;
    Sink *pages;
    ChunkSummary *summary;

    DType dtype;
    size_t element_bytes;
    bool is_list;
    size_t width;
    const char *elements;
    size_t rows;

    const int32_t *codes; // for each element, if the chunk has a dictionary
    int code_width;
} ChunkJob;

static inline String *const *strings_of(const ChunkJob *job) {
    return (String *const *)(const void *)job->elements;
}

// These are inlined where the dtype is a constant, so that the commonest get loops of their own.
#define SPECIALISED __attribute__((always_inline)) static inline

SPECIALISED double float_of(DType dtype, const void *element) {
    if (dtype == TS_F64)
        return *(const double *)element;
    return dtype == TS_F32 ? *(const float *)element : ts_load_f64(dtype, element);
}

SPECIALISED bool is_gap(DType dtype, const void *element) {
    if (dtype == TS_STR)
        return ts_string_length(*(String *const *)element) == 0;
    if (dtype == TS_DATETIME)
        return *(const int64_t *)element == TS_MISSING_TIME;
    return ts_is_float(dtype) && isnan(float_of(dtype, element));
}

// An integer that is in the same order as the elements. For floats, -0 comes before 0.
SPECIALISED int64_t order_of(DType dtype, const void *element) {
    if (dtype == TS_I64 || dtype == TS_U64)
        return *(const int64_t *)element ^ (dtype == TS_U64 ? INT64_MIN : 0);
    if (!ts_is_float(dtype))
        return ts_load_i64(dtype, element);
    double number = float_of(dtype, element);
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

// Also counts the gaps.
SPECIALISED void survey_numbers_of(DType dtype, const ChunkJob *job) {
    ChunkSummary summary = {0};
    int64_t least = INT64_MAX;
    int64_t greatest = INT64_MIN;
    size_t size = job->element_bytes;
    const char *end = job->elements + job->rows * job->width * size;
    for (const char *element = job->elements; element < end; element += size) {
        if (is_gap(dtype, element)) {
            summary.nulls++;
            continue;
        }
        int64_t order = order_of(dtype, element);
        if (order <= least) {
            least = order;
            summary.least = element;
        }
        if (order >= greatest) {
            greatest = order;
            summary.greatest = element;
        }
    }
    *job->summary = summary;
}

static void survey_numbers(const ChunkJob *job) {
    switch (job->dtype) {
    case TS_I64: survey_numbers_of(TS_I64, job); break;
    case TS_F32: survey_numbers_of(TS_F32, job); break;
    case TS_F64: survey_numbers_of(TS_F64, job); break;
    default: survey_numbers_of(job->dtype, job);
    }
}

// Likewise. Codes count up in order of arrival, so with them only the first of each text is looked at.
static void survey_texts(const ChunkJob *job) {
    String *const *least = NULL;
    String *const *greatest = NULL;
    int32_t next_code = 0;
    int32_t gap_code = TS_NO_CODE;
    int64_t nulls = 0;
    for (size_t i = 0; i < job->rows * job->width; i++) {
        if (job->codes && job->codes[i] < next_code) {
            nulls += job->codes[i] == gap_code;
            continue;
        }
        String *const *text = &strings_of(job)[i];
        if (is_gap(TS_STR, text)) {
            nulls++;
            gap_code = next_code;
        } else if (!least) {
            least = greatest = text;
        } else if (ts_string_compare(*text, *least) < 0) {
            least = text;
        } else if (ts_string_compare(*text, *greatest) > 0) {
            greatest = text;
        }
        next_code++;
    }
    job->summary->nulls = nulls;
    job->summary->least = (const char *)least;
    job->summary->greatest = (const char *)greatest;
}

static void put_bound(ThriftWriter *writer, int id, DType dtype, const char *element) {
    if (dtype == TS_STR) {
        const String *text = *(String *const *)(const void *)element;
        if (text->length <= MAX_STATISTIC_BYTES)
            ts_thrift_put_binary(writer, id, text->bytes, text->length);
        return;
    }
    uint64_t word = stored_word(dtype, element);
    size_t length = stored_size(dtype);
    // The format asks for -0 as a least value and for 0 as a greatest, whichever the column has.
    if (ts_is_float(dtype) && ts_load_f64(dtype, element) == 0)
        word = id == STATISTICS_MIN_VALUE ? (uint64_t)1 << (8 * length - 1) : 0;
    ts_thrift_put_binary(writer, id, &word, length);
}

void ts_encode_statistics(ThriftWriter *writer, DType dtype, const ChunkSummary *summary) {
    ts_thrift_begin(writer, META_STATISTICS);
    ts_thrift_put_integer(writer, STATISTICS_NULL_COUNT, THRIFT_I64, summary->nulls);
    if (summary->least) {
        put_bound(writer, STATISTICS_MAX_VALUE, dtype, summary->greatest);
        put_bound(writer, STATISTICS_MIN_VALUE, dtype, summary->least);
    }
    ts_thrift_end(writer);
}

static void put_page_header(const ChunkJob *job, int type, size_t values, size_t stored_bytes) {
    ThriftWriter writer = {.sink = job->pages};
    ts_thrift_put_integer(&writer, HEADER_TYPE, THRIFT_I32, type);
    ts_thrift_put_integer(&writer, HEADER_UNCOMPRESSED_SIZE, THRIFT_I32, (int64_t)job->encoder->page.length);
    ts_thrift_put_integer(&writer, HEADER_COMPRESSED_SIZE, THRIFT_I32, (int64_t)stored_bytes);
    ts_thrift_begin(&writer, type == PAGE_DATA ? HEADER_DATA : HEADER_DICTIONARY);
    ts_thrift_put_integer(&writer, DATA_NUM_VALUES, THRIFT_I32, (int64_t)values);
    bool has_codes = type == PAGE_DATA && job->codes;
    ts_thrift_put_integer(&writer, DATA_ENCODING, THRIFT_I32, has_codes ? ENCODING_RLE_DICTIONARY : ENCODING_PLAIN);
    if (type == PAGE_DATA) {
        ts_thrift_put_integer(&writer, DATA_DEFINITION_ENCODING, THRIFT_I32, ENCODING_RLE);
        ts_thrift_put_integer(&writer, DATA_REPETITION_ENCODING, THRIFT_I32, ENCODING_RLE);
    }
    ts_thrift_end(&writer);
    ts_thrift_end(&writer);
}

// Compresses the encoder's page, adds it to the chunk, and empties it.
static bool finish_page(const ChunkJob *job, int type, size_t values) {
    ChunkEncoder *encoder = job->encoder;
    Sink *page = &encoder->page;
    ByteCursor packed;
    if (!ts_sink_ok(page) || !ts_keep_going())
        return false;
    if (!ts_codec_compress(&encoder->codecs, page->data, page->length, &encoder->packed_buffer, &packed))
        return false;
    size_t start = job->pages->length;
    put_page_header(job, type, values, ts_cursor_left(&packed));
    job->summary->unpacked_bytes += (int64_t)(job->pages->length - start + page->length);
    ts_sink_write(job->pages, packed.at, ts_cursor_left(&packed));
    job->summary->stored_bytes += (int64_t)(job->pages->length - start);
    page->length = 0;
    return ts_sink_ok(job->pages);
}

static void put_text(Sink *page, const String *text) {
    uint32_t length = (uint32_t)ts_string_length(text);
    ts_sink_write(page, &length, sizeof length);
    ts_sink_write(page, ts_string_bytes(text), length);
}

static bool dictionary_repays(const Dictionary *dictionary, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < dictionary->count; i++)
        bytes += sizeof(uint32_t) + ts_string_length(dictionary->strings[i]);
    return dictionary->count < count - count / 4 && bytes <= MAX_DICTIONARY_BYTES;
}

// Sets the job's codes and writes the dictionary's page, if the text repeats.
static bool try_dictionary(ChunkJob *job) {
    size_t count = job->rows * job->width;
    int32_t *codes = ts_page_buffer(&job->encoder->code_buffer, count, sizeof *codes);
    Dictionary dictionary = {0};
    bool ok = codes && ts_dictionary_add_strings(&dictionary, strings_of(job), count, codes);
    if (ok && dictionary_repays(&dictionary, count)) {
        job->codes = codes;
        job->code_width = (int)ts_max(ts_bit_width((uint32_t)dictionary.count - 1), 1);
        for (size_t i = 0; i < dictionary.count; i++)
            put_text(&job->encoder->page, dictionary.strings[i]);
        ok = finish_page(job, PAGE_DICTIONARY, dictionary.count);
        job->summary->dictionary_bytes = job->summary->stored_bytes;
    }
    ts_dictionary_free(&dictionary);
    return ok;
}

// Levels follow their length, which is known only afterwards.
static void put_levels(Sink *page, uint32_t highest, const uint32_t *levels, size_t count) {
    uint32_t length = 0;
    ts_sink_write(page, &length, sizeof length);
    size_t start = page->length;
    ts_hybrid_write(page, ts_bit_width(highest), levels, count);
    length = (uint32_t)(page->length - start);
    if (!page->error)
        memcpy(page->data + start - sizeof length, &length, sizeof length);
}

// The elements of a page, and which of them are there.
typedef struct {
    size_t first, count;
    const uint32_t *definitions;
    uint32_t highest;
} PageElements;

static bool put_codes(const ChunkJob *job, const PageElements *elements) {
    uint32_t *codes = ts_page_buffer(&job->encoder->value_buffer, elements->count, sizeof *codes);
    if (!codes)
        return false;
    size_t present = 0;
    for (size_t i = 0; i < elements->count; i++)
        if (elements->definitions[i] == elements->highest)
            codes[present++] = (uint32_t)job->codes[elements->first + i];
    ts_sink_byte(&job->encoder->page, (char)job->code_width);
    ts_hybrid_write(&job->encoder->page, job->code_width, codes, present);
    return true;
}

static void put_booleans(const ChunkJob *job, const PageElements *elements) {
    const char *booleans = job->elements + elements->first;
    for (size_t first = 0; first < elements->count; first += 8) {
        int byte = 0;
        for (size_t i = first; i < first + 8 && i < elements->count; i++)
            byte |= booleans[i] << i % 8;
        ts_sink_byte(&job->encoder->page, (char)byte);
    }
}

// Each copy is of a whole word, and what goes beyond the value lands on the next or on the buffer's padding.
static bool put_numbers(const ChunkJob *job, const PageElements *elements) {
    size_t size = stored_size(job->dtype);
    if (size == job->element_bytes && job->summary->nulls == 0) {
        ts_sink_write(&job->encoder->page, job->elements + elements->first * size, elements->count * size);
        return true;
    }
    char *stored = ts_page_buffer(&job->encoder->value_buffer, elements->count, size);
    if (!stored)
        return false;
    char *to = stored;
    for (size_t i = 0; i < elements->count; i++) {
        if (elements->definitions[i] != elements->highest)
            continue;
        const char *element = job->elements + (elements->first + i) * job->element_bytes;
        if (size == sizeof(uint64_t))
            memcpy(to, element, sizeof(uint64_t));
        else
            memcpy(to, &(uint64_t){stored_word(job->dtype, element)}, sizeof(uint64_t));
        to += size;
    }
    ts_sink_write(&job->encoder->page, stored, (size_t)(to - stored));
    return true;
}

static bool put_values(const ChunkJob *job, const PageElements *elements) {
    if (job->codes)
        return put_codes(job, elements);
    if (job->dtype == TS_BOOL) {
        put_booleans(job, elements);
        return true;
    }
    if (job->dtype != TS_STR)
        return put_numbers(job, elements);
    for (size_t i = 0; i < elements->count; i++)
        if (elements->definitions[i] == elements->highest)
            put_text(&job->encoder->page, strings_of(job)[elements->first + i]);
    return true;
}

static bool put_data_page(const ChunkJob *job, size_t first_row, size_t rows) {
    size_t levels_of_row = job->width > 0 ? job->width : 1;
    size_t count = rows * levels_of_row;
    uint32_t *levels = ts_page_buffer(&job->encoder->level_buffer, count, sizeof *levels);
    if (!levels)
        return false;
    if (job->is_list) {
        for (size_t i = 0; i < count; i++)
            levels[i] = 1;
        for (size_t i = 0; i < count; i += levels_of_row)
            levels[i] = 0;
        put_levels(&job->encoder->page, 1, levels, count);
    }
    uint32_t highest = job->is_list ? MATRIX_DEFINITION : VECTOR_DEFINITION;
    PageElements elements = {first_row * job->width, rows * job->width, levels, highest};
    for (size_t i = 0; i < count; i++)
        levels[i] = job->width > 0 ? highest : EMPTY_LIST_DEFINITION;
    for (size_t i = 0; job->summary->nulls > 0 && i < elements.count; i++)
        levels[i] -= is_gap(job->dtype, job->elements + (elements.first + i) * job->element_bytes);
    job->summary->values += (int64_t)count;
    put_levels(&job->encoder->page, highest, levels, count);
    return put_values(job, &elements) && finish_page(job, PAGE_DATA, count);
}

// A page has whole rows, and at least one.
static size_t rows_of_page(const ChunkJob *job, size_t first_row) {
    size_t rows = (size_t)ts_pieces(PAGE_BYTES, ts_max((int64_t)job->width, 1) * (int64_t)sizeof(uint64_t));
    rows = (size_t)ts_min((int64_t)rows, (int64_t)(job->rows - first_row));
    if (job->dtype != TS_STR || job->codes)
        return rows;
    size_t bytes = 0;
    for (size_t i = 0; i < rows * job->width; i++) {
        bytes += ts_string_length(strings_of(job)[first_row * job->width + i]);
        if (bytes >= PAGE_BYTES)
            return i / job->width + 1;
    }
    return rows;
}

bool ts_encode_chunk(ChunkEncoder *encoder, const Tensor *column, int64_t first_row, int64_t rows, Sink *pages,
                     ChunkSummary *summary) {
    assert(rows > 0 && first_row + rows <= ts_dim(column, 0));
    *summary = (ChunkSummary){0};
    ChunkJob job = {.encoder = encoder,
                    .pages = pages,
                    .summary = summary,
                    .dtype = column->dtype,
                    .element_bytes = (size_t)ts_dtype_size(column->dtype),
                    .is_list = ts_rank(column) == 2,
                    .width = (size_t)(column->size / ts_dim(column, 0)),
                    .elements = "",
                    .rows = (size_t)rows};
    if (job.width > 0)
        job.elements = column->data + (size_t)first_row * job.width * job.element_bytes;
    if (job.dtype == TS_STR && !try_dictionary(&job))
        return false;
    if (job.dtype == TS_STR)
        survey_texts(&job);
    else
        survey_numbers(&job);
    if (job.width == 0)
        summary->nulls = rows;
    for (size_t done = 0; done < job.rows;) {
        size_t count = rows_of_page(&job, done);
        if (!put_data_page(&job, done, count))
            return false;
        done += count;
    }
    return true;
}

void ts_encoder_free(ChunkEncoder *encoder) {
    ts_sink_free(&encoder->page);
    ts_free(encoder->level_buffer.block);
    ts_free(encoder->value_buffer.block);
    ts_free(encoder->code_buffer.block);
    ts_free(encoder->packed_buffer.block);
    ts_codec_state_free(&encoder->codecs);
}

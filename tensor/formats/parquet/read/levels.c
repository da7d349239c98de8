#include "tensor/formats/parquet/read/levels.h"

#include <inttypes.h>

#include "tensor/formats/parquet/packing.h"

typedef struct {
    int64_t encoding;
    int highest;
    ByteCursor bytes;
} LevelStream;

static bool fail_levels(void) {
    return ts_fail("its levels are damaged");
}

// In a first-version page the levels start the body, and there are none if they could only be 0.
static bool split_levels(ByteCursor *body, size_t count, LevelStream *stream) {
    if (stream->highest == 0)
        return true;
    if (stream->encoding == ENCODING_RLE)
        return ts_cursor_split_counted(body, &stream->bytes) || fail_levels();
    if (stream->encoding != ENCODING_BIT_PACKED)
        return ts_fail("its levels have the unknown encoding %" PRId64, stream->encoding);
    int64_t bits = (int64_t)count * ts_bit_width((uint32_t)stream->highest);
    return ts_cursor_split(body, (uint64_t)ts_pieces(bits, 8), &stream->bytes) || fail_levels();
}

static HybridReader hybrid_reader(const LevelStream *stream) {
    return (HybridReader){.bytes = stream->bytes, .width = ts_bit_width((uint32_t)stream->highest)};
}

static bool unpack_hybrid(const LevelStream *stream, size_t count, uint8_t *restrict levels) {
    HybridReader reader = hybrid_reader(stream);
    HybridBatch batch;
    for (size_t done = 0; done < count;) {
        size_t length = ts_hybrid_read(&reader, count - done, batch);
        if (length == 0)
            return false;
        for (size_t i = 0; i < length; i++)
            levels[done + i] = (uint8_t)batch[i];
        done += length;
    }
    return true;
}

// This old encoding fills each byte from its highest bit down.
static void unpack_bit_packed(const LevelStream *stream, size_t count, uint8_t *levels) {
    size_t width = (size_t)ts_bit_width((uint32_t)stream->highest);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bytes = stream->bytes.at + i * width / 8;
        unsigned pair = (unsigned)bytes[0] << 8 | bytes[1];
        size_t shift = 16 - width - i * width % 8;
        levels[i] = (uint8_t)(pair >> shift & ((1U << width) - 1));
    }
}

// Also counts the levels that are the highest.
static const uint8_t *unpack_levels(const LevelStream *stream, size_t count, PageBuffer *buffer, size_t *highest) {
    uint8_t *levels = ts_page_buffer(buffer, count, 1);
    if (!levels)
        return NULL;
    bool ok = true;
    if (stream->encoding == ENCODING_BIT_PACKED)
        unpack_bit_packed(stream, count, levels);
    else
        ok = unpack_hybrid(stream, count, levels);
    size_t at_least = 0;
    size_t above = 0;
    for (size_t i = 0; ok && i < count; i++) {
        at_least += levels[i] >= stream->highest;
        above += levels[i] > stream->highest;
    }
    *highest = at_least;
    if (ok && above == 0)
        return levels;
    fail_levels();
    return NULL;
}

static bool read_definitions(PageLevels *levels, const LevelStream *stream) {
    levels->definitions = NULL;
    levels->present = levels->count;
    if (stream->highest == 0)
        return true;
    bool is_hybrid = stream->encoding == ENCODING_RLE;
    if (is_hybrid && ts_hybrid_starts_with(hybrid_reader(stream), (uint32_t)stream->highest, levels->count))
        return true;
    const uint8_t *definitions = unpack_levels(stream, levels->count, &levels->definition_buffer, &levels->present);
    if (levels->present < levels->count)
        levels->definitions = definitions;
    return definitions != NULL;
}

static bool read_repetitions(PageLevels *levels, const LevelStream *stream) {
    levels->repetitions = NULL;
    if (stream->highest == 0)
        return true;
    size_t repeats;
    levels->repetitions = unpack_levels(stream, levels->count, &levels->repetition_buffer, &repeats);
    return levels->repetitions != NULL;
}

bool ts_levels_read(PageLevels *levels, PageReader *pages, const ParquetColumn *column, ByteCursor *values) {
    const PageHeader *header = &pages->header;
    assert(ts_page_has_data(header) && header->values > 0);
    levels->count = (size_t)header->values;
    LevelStream repetitions = {.encoding = ENCODING_RLE, .highest = column->is_list};
    LevelStream definitions = {.encoding = ENCODING_RLE, .highest = column->max_definition};
    ByteCursor apart;
    ByteCursor body = {0};
    if (!ts_pages_read(pages, &apart, values || header->type == PAGE_DATA ? &body : NULL))
        return false;
    if (header->type == PAGE_DATA_V2) {
        ts_cursor_split(&apart, (uint64_t)header->repetition_bytes, &repetitions.bytes);
        definitions.bytes = apart;
    } else {
        repetitions.encoding = header->repetition_encoding;
        definitions.encoding = header->definition_encoding;
        if (!split_levels(&body, levels->count, &repetitions) || !split_levels(&body, levels->count, &definitions))
            return false;
    }
    if (values)
        *values = body;
    return read_repetitions(levels, &repetitions) && read_definitions(levels, &definitions);
}

void ts_levels_free(PageLevels *levels) {
    ts_free(levels->definition_buffer.block);
    ts_free(levels->repetition_buffer.block);
}

bool ts_lists_agree(int64_t *width, int64_t length) {
    if (*width < 0)
        *width = length;
    if (length < 0 || length == *width)
        return true;
    return ts_fail("its lists differ in length, and only lists of one length are read, as a matrix");
}

static bool end_list(ListWalk *walk) {
    walk->differ = walk->rows > 0 && !ts_lists_agree(&walk->width, walk->length);
    return !walk->differ;
}

// The levels from `first` up to `end` go on with the list at hand.
static bool extend_list(ListWalk *walk, const ParquetColumn *column, const PageLevels *levels, size_t first,
                        size_t end) {
    if (first < end && walk->length <= 0)
        return fail_levels();
    for (size_t i = first; levels->definitions && i < end; i++) {
        if (levels->definitions[i] < column->item_definition)
            return fail_levels();
        walk->has_null_items |= levels->definitions[i] < column->max_definition;
    }
    walk->length += (int64_t)(end - first);
    return true;
}

static void start_list(ListWalk *walk, const ParquetColumn *column, int definition) {
    walk->rows++;
    walk->length = ts_clamp(definition - column->item_definition + 1, -1, 1);
    walk->has_null_lists |= walk->length < 0;
    walk->has_null_items |= walk->length > 0 && definition < column->max_definition;
}

bool ts_lists_follow(ListWalk *walk, const ParquetColumn *column, const PageLevels *levels) {
    assert(column->is_list && levels->repetitions);
    for (size_t at = 0;;) {
        const uint8_t *start = memchr(levels->repetitions + at, 0, levels->count - at);
        size_t next = start ? (size_t)(start - levels->repetitions) : levels->count;
        if (!extend_list(walk, column, levels, at, next))
            return false;
        if (!start)
            return walk->width < 0 || walk->length <= walk->width || end_list(walk);
        if (!end_list(walk))
            return false;
        start_list(walk, column, levels->definitions ? levels->definitions[next] : column->max_definition);
        at = next + 1;
    }
}

bool ts_lists_finish(ListWalk *walk, int64_t rows) {
    if (!end_list(walk))
        return false;
    return walk->rows == rows || ts_fail("it has %" PRId64 " lists for %" PRId64 " rows", walk->rows, rows);
}

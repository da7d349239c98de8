// A page's values are first written side by side at the start of its elements. If it has nulls, they are then moved to
// their places, from the last one back.
#include "tensor/formats/parquet/read/decode.h"

#include <inttypes.h>
#include <math.h>

#include "tensor/core/half.h"
#include "tensor/core/pool.h"
#include "tensor/formats/parquet/packing.h"

// Coding text is given up once so many plain values have come, if fewer than one in REPEAT_RARITY was seen before.
enum { MIN_TEXT_SAMPLE = 1 << 15, REPEAT_RARITY = 32 };

static bool makes_strings(const ChunkDecoder *decoder) {
    return decoder->column->dtype == TS_STR && !decoder->shared;
}

static size_t element_bytes(const ChunkDecoder *decoder) {
    return decoder->shared ? sizeof(int32_t) : (size_t)ts_dtype_size(decoder->column->dtype);
}

// Makes elements of the decoder's values, and counts the texts that are new to the shared dictionary.
static bool store_values(const ChunkDecoder *decoder, char *elements, size_t *added) {
    if (decoder->column->dtype == TS_STR)
        return ts_values_to_text(&decoder->values, decoder->column, decoder->shared, elements, added);
    return ts_values_convert(&decoder->values, decoder->column, elements);
}

static void drop_entries(ChunkDecoder *decoder) {
    String **strings = decoder->entries.block;
    for (size_t i = 0; makes_strings(decoder) && i < decoder->entry_count; i++)
        ts_string_release(strings[i]);
    decoder->entry_count = 0;
}

static bool read_dictionary(ChunkDecoder *decoder) {
    const PageHeader *header = &decoder->pages.header;
    if (header->encoding != ENCODING_PLAIN && header->encoding != ENCODING_PLAIN_DICTIONARY)
        return ts_fail("its dictionary has the unknown encoding %" PRId64, header->encoding);
    drop_entries(decoder);
    size_t count = (size_t)header->values;
    ByteCursor levels;
    ByteCursor body;
    if (!ts_pages_read(&decoder->pages, &levels, &body))
        return false;
    if (!ts_values_read(&decoder->values, decoder->column, ENCODING_PLAIN, body, count))
        return false;
    char *entries = ts_page_buffer(&decoder->entries, count, element_bytes(decoder));
    if (!entries)
        return false;
    if (makes_strings(decoder))
        memset(entries, 0, count * sizeof(String *));
    decoder->entry_count = count;
    size_t added = 0;
    return store_values(decoder, entries, &added);
}

// With a constant size, each copy is one instruction. It says whether all the codes were in the dictionary.
__attribute__((always_inline)) static inline bool gather_sized(size_t size, const char *restrict entries,
                                                               size_t entry_count, const uint32_t *restrict codes,
                                                               size_t count, char *restrict elements) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        if (codes[i] >= entry_count)
            return false;
        memcpy(elements + i * size, entries + codes[i] * size, size);
    }
    return true;
}

static bool gather_strings(const ChunkDecoder *decoder, const uint32_t *codes, size_t count, String **strings) {
    String *const *entries = decoder->entries.block;
    for (size_t i = 0; i < count; i++) {
        if (codes[i] >= decoder->entry_count)
            return false;
        strings[i] = ts_string_retain(entries[codes[i]]);
    }
    return true;
}

static bool gather(const ChunkDecoder *decoder, const uint32_t *codes, size_t count, void *elements) {
    if (makes_strings(decoder))
        return gather_strings(decoder, codes, count, elements);
    const char *entries = decoder->entries.block;
    switch (element_bytes(decoder)) {
    case 1: return gather_sized(1, entries, decoder->entry_count, codes, count, elements);
    case 2: return gather_sized(2, entries, decoder->entry_count, codes, count, elements);
    case 4: return gather_sized(4, entries, decoder->entry_count, codes, count, elements);
    default: return gather_sized(8, entries, decoder->entry_count, codes, count, elements);
    }
}

static bool store_coded_values(const ChunkDecoder *decoder, ByteCursor bytes, size_t count, char *elements) {
    const uint8_t *width = ts_cursor_take(&bytes, 1);
    if (!width || *width > MAX_HYBRID_WIDTH)
        return ts_fail("its dictionary codes are damaged");
    HybridReader reader = {.bytes = bytes, .width = *width};
    HybridBatch codes;
    for (size_t done = 0; done < count;) {
        size_t length = ts_hybrid_read(&reader, count - done, codes);
        if (length == 0)
            return ts_fail("it has too few dictionary codes for its %zu values", count);
        if (!gather(decoder, codes, length, elements + done * element_bytes(decoder)))
            return ts_fail("it has a code beyond the %zu entries of its dictionary", decoder->entry_count);
        done += length;
    }
    return true;
}

static bool store_plain_values(ChunkDecoder *decoder, ByteCursor bytes, size_t count, char *elements) {
    if (!ts_values_read(&decoder->values, decoder->column, decoder->pages.header.encoding, bytes, count))
        return false;
    if (!store_values(decoder, elements, &decoder->new_plain_texts))
        return false;
    decoder->plain_texts += decoder->shared ? count : 0;
    size_t repeats = decoder->plain_texts - decoder->new_plain_texts;
    if (decoder->plain_texts >= MIN_TEXT_SAMPLE && repeats < decoder->plain_texts / REPEAT_RARITY)
        return ts_decline("nearly all of the text differs");
    return true;
}

// Sets the first bytes of `gap` to the element that a null becomes.
static bool make_gap(ChunkDecoder *decoder, uint64_t *gap) {
    *gap = 0;
    switch (decoder->column->dtype) {
    case TS_F16: *gap = ts_f32_to_f16(NAN); return true;
    case TS_F32: *gap = ts_f32_bits(NAN); return true;
    case TS_F64: memcpy(gap, &(double){NAN}, sizeof *gap); return true;
    case TS_DATETIME: *gap = (uint64_t)TS_MISSING_TIME; return true;
    case TS_STR: break;
    default: return ts_fail("it has nulls, though the file's statistics say that there are none");
    }
    int32_t code = 0;
    size_t added = 0;
    if (decoder->shared && !ts_shared_dictionary_add(decoder->shared, &(TextSpan){"", 0}, 1, &code, &added))
        return false;
    *gap = (uint32_t)code;
    return true;
}

// The elements that a level stands for. A list that is null or empty has one level for its whole row.
static inline size_t elements_of_level(const ParquetColumn *column, int definition) {
    return definition < column->item_definition ? (size_t)column->width : 1;
}

static size_t count_elements(const ParquetColumn *column, const PageLevels *levels) {
    if (!column->is_list || !levels->definitions)
        return levels->count;
    size_t count = 0;
    for (size_t i = 0; i < levels->count; i++)
        count += elements_of_level(column, levels->definitions[i]);
    return count;
}

__attribute__((always_inline)) static inline void spread_sized(size_t size, const ChunkDecoder *decoder, uint64_t gap,
                                                               char *elements, size_t count) {
    const ParquetColumn column = *decoder->column;
    const uint8_t *definitions = decoder->levels.definitions;
    char *from = elements + decoder->levels.present * size;
    char *to = elements + count * size;
    for (size_t i = decoder->levels.count; to > from;) {
        i--;
        if (definitions[i] == column.max_definition) {
            from -= size;
            to -= size;
            memcpy(to, from, size);
            continue;
        }
        for (size_t left = elements_of_level(&column, definitions[i]); left > 0; left--) {
            to -= size;
            memcpy(to, &gap, size);
        }
    }
}

static bool spread_among_gaps(ChunkDecoder *decoder, char *elements, size_t count) {
    uint64_t gap;
    if (!make_gap(decoder, &gap))
        return false;
    switch (element_bytes(decoder)) {
    case 2: spread_sized(2, decoder, gap, elements, count); break;
    case 4: spread_sized(4, decoder, gap, elements, count); break;
    default: spread_sized(8, decoder, gap, elements, count);
    }
    return true;
}

// Reads the levels of a data page, and follows its lists.
static bool read_levels(ChunkDecoder *decoder, int64_t rows, ByteCursor *values) {
    const ParquetColumn *column = decoder->column;
    if (!ts_levels_read(&decoder->levels, &decoder->pages, column, values))
        return false;
    if (column->is_list && !ts_lists_follow(&decoder->lists, column, &decoder->levels))
        return false;
    return decoder->lists.rows <= rows || ts_lists_finish(&decoder->lists, rows);
}

// The page's elements start at `*position` among the chunk's, and that moves past them.
static bool read_data(ChunkDecoder *decoder, int64_t rows, char *elements, int64_t *position) {
    ByteCursor bytes;
    if (!read_levels(decoder, rows, &bytes))
        return false;
    size_t present = decoder->levels.present;
    size_t count = count_elements(decoder->column, &decoder->levels);
    assert(present <= count && *position + (int64_t)count <= rows * decoder->column->width);
    elements += (size_t)*position * element_bytes(decoder);
    *position += (int64_t)count;
    int64_t encoding = decoder->pages.header.encoding;
    bool is_coded = encoding == ENCODING_RLE_DICTIONARY || encoding == ENCODING_PLAIN_DICTIONARY;
    if (present > 0 && is_coded && !store_coded_values(decoder, bytes, present, elements))
        return false;
    if (present > 0 && !is_coded && !store_plain_values(decoder, bytes, present, elements))
        return false;
    return present == count || spread_among_gaps(decoder, elements, count);
}

// Goes to the next page that has any of the `left` values of the chunk, or is its dictionary.
static bool next_page(PageReader *pages, int64_t left) {
    const PageHeader *header = &pages->header;
    do {
        if (!ts_pages_next(pages))
            return false;
        if (header->type == PAGE_DICTIONARY)
            return true;
    } while (!ts_page_has_data(header) || header->values == 0);
    if (header->values > left)
        return ts_fail("it claims %" PRId64 " values, and its column has %" PRId64 " left", header->values, left);
    return true;
}

static const ParquetChunk *start_chunk(ChunkDecoder *decoder, size_t group, int64_t width) {
    const ParquetChunk *chunk = ts_parquet_chunk(decoder->file, group, decoder->column);
    ts_pages_start(&decoder->pages, decoder->file, chunk);
    drop_entries(decoder);
    decoder->lists = (ListWalk){.width = width};
    return chunk;
}

static bool blame_page(const ChunkDecoder *decoder) {
    if (ts_error_status() == TS_INVALID && !decoder->lists.differ)
        ts_error_prefix("the page at offset %" PRId64 ": ", decoder->pages.header_offset);
    return false;
}

bool ts_decode_chunk(ChunkDecoder *decoder, size_t group, int64_t first, int64_t end, char *elements) {
    const ParquetColumn *column = decoder->column;
    const ParquetChunk *chunk = start_chunk(decoder, group, column->width);
    const PageHeader *header = &decoder->pages.header;
    int64_t rows = decoder->file->groups[group].rows;
    assert(column->is_list ? first == 0 && end == chunk->values : chunk->values == rows);
    int64_t position = 0;
    for (int64_t seen = 0; seen < end;) {
        if (!next_page(&decoder->pages, chunk->values - seen))
            return blame_page(decoder);
        if (header->type == PAGE_DICTIONARY) {
            if (!read_dictionary(decoder))
                return blame_page(decoder);
            continue;
        }
        if (seen < first)
            position += header->values;
        else if (!read_data(decoder, rows, elements, &position))
            return blame_page(decoder);
        seen += header->values;
    }
    return !column->is_list || ts_lists_finish(&decoder->lists, rows);
}

bool ts_scan_chunk(ChunkDecoder *decoder, size_t group, bool *has_nulls) {
    const ParquetColumn *column = decoder->column;
    const ParquetChunk *chunk = start_chunk(decoder, group, -1);
    const PageHeader *header = &decoder->pages.header;
    int64_t rows = decoder->file->groups[group].rows;
    *has_nulls = false;
    for (int64_t left = chunk->values; left > 0 && (column->is_list || !*has_nulls);) {
        if (!next_page(&decoder->pages, left))
            return blame_page(decoder);
        if (header->type == PAGE_DICTIONARY)
            continue;
        if (!read_levels(decoder, rows, NULL))
            return blame_page(decoder);
        *has_nulls |= decoder->levels.present < decoder->levels.count;
        left -= header->values;
    }
    return !column->is_list || ts_lists_finish(&decoder->lists, rows);
}

bool ts_prepare_chunks(const ParquetFile *file, const ParquetColumn *column, size_t first_group, size_t count) {
    for (size_t group = first_group; group < first_group + count; group++)
        if (!ts_codec_load(ts_parquet_chunk(file, group, column)->codec))
            return false;
    return true;
}

ChunkDecoder *ts_decoders_new(const ParquetFile *file, const ParquetColumn *column, SharedDictionary *shared) {
    ChunkDecoder *decoders = ts_alloc_array((size_t)ts_threads(), sizeof *decoders);
    for (int i = 0; decoders && i < ts_threads(); i++)
        decoders[i] = (ChunkDecoder){.file = file, .column = column, .shared = shared};
    return decoders;
}

void ts_decoders_free(ChunkDecoder *decoders) {
    for (int i = 0; decoders && i < ts_threads(); i++) {
        ChunkDecoder *decoder = &decoders[i];
        drop_entries(decoder);
        ts_free(decoder->entries.block);
        ts_pages_free(&decoder->pages);
        ts_levels_free(&decoder->levels);
        ts_values_free(&decoder->values);
    }
    ts_free(decoders);
}

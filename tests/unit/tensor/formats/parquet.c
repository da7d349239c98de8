// The ways in which Parquet's columns are decoded. Its encodings and types are in tests/cli/test_parquet.py.
#include <stdio.h>

#include "tensor/core/pool.h"
#include "tensor/core/text/coded_text.h"
#include "tensor/formats/parquet/packing.h"
#include "tensor/formats/parquet/read/metadata.h"
#include "tests/unit/test.h"

static ParquetFile *write_and_open(Tensor *column) {
    Bundle columns = {0};
    Sink sink = {0};
    ASSERT_OK(ts_bundle_add(&columns, ts_string_new("a", 1), ts_retain(column)) && ts_write_parquet(&sink, &columns));
    Input *input = ts_input_of_memory(sink.data, sink.length, "test");
    ParquetFile *file = ts_parquet_open(input);
    ASSERT_OK(file);
    ts_input_close(input);
    ts_sink_free(&sink);
    ts_bundle_free(&columns);
    return file;
}

static Tensor *only_column(ParquetFile *file) {
    Bundle columns = {0};
    ASSERT_OK(ts_parquet_columns(file, 0, ts_parquet_row_groups(file), &columns));
    Tensor *column = ts_retain(columns.items[0].tensor);
    ts_bundle_free(&columns);
    return column;
}

// The first is a gap. The rest count up, and start again after `distinct`.
static Tensor *numbered_text(int64_t count, int64_t distinct) {
    Tensor *text = ts_new(ts_strong(TS_STR), TS_SHAPE(count));
    String **strings = (String **)(void *)text->data;
    for (int64_t i = 1; i < count; i++) {
        char digits[32];
        if (i > distinct)
            strings[i] = ts_string_retain(strings[i - distinct]);
        else
            strings[i] = ts_string_new(digits, (size_t)snprintf(digits, sizeof digits, "%d", (int)i));
    }
    return text;
}

// Reads the file twice over, as one column, and gives the length of its dictionary, or 0 if it has none.
static int64_t check_text(int64_t count, int64_t distinct) {
    ts_set_threads(3);
    Tensor *text = numbered_text(count, distinct);
    ParquetFile *file = write_and_open(text);
    Tensor *parts[] = {only_column(file), only_column(file)};
    Tensor *column;
    ASSERT_OK(ts_parquet_concat(parts, 2, &column));
    TextCoding coding;
    ASSERT_OK(column && ts_find_coding(column, &coding) && ts_fetch(column));
    int64_t entries = coding.dictionary ? coding.dictionary->size : 0;
    int64_t wrong = 0;
    for (int64_t i = 0; i < 2 * count; i++)
        wrong += ts_string_compare(*(String **)ts_element(column, i), *(String **)ts_element(text, i % count)) != 0;
    ck_assert_int_eq(wrong, 0);
    ts_coding_release(&coding);
    ts_release_all((Tensor *[]){text, column, parts[0], parts[1]}, 4);
    ts_parquet_release(file);
    ts_pool_stop();
    return entries;
}

TEST(repeated_text_is_coded) {
    ck_assert_int_eq(check_text(40000, 1000), 1001);
    ck_assert_int_eq(check_text(40000, 35000), 35001);
}
END_TEST

TEST(text_that_all_differs_is_not_coded) {
    ck_assert_int_eq(check_text(40000, 40000), 0);
}
END_TEST

// tsl writes no row group that is long enough, so this joins the chunks of a file, which lie side by side.
TEST(a_long_chunk_is_shared_among_tasks) {
    enum { COUNT = (1 << 19) + 1000 };
    ts_set_threads(3);
    Tensor *numbers = ts_new(ts_strong(TS_I32), TS_SHAPE(COUNT));
    for (int32_t i = 0; i < COUNT; i++)
        ((int32_t *)(void *)numbers->data)[i] = i / 7;
    ParquetFile *file = write_and_open(numbers);
    ck_assert_uint_eq(file->group_count, 3);
    file->group_count = 1;
    file->groups[0].rows = file->chunks[0].values = COUNT;
    file->chunks[0].bytes = file->data_end - file->chunks[0].offset;
    Tensor *column = only_column(file);
    ASSERT_OK(ts_fetch(column));
    ck_assert_int_eq(memcmp(column->data, numbers->data, ts_bytes(numbers)), 0);
    ts_release_all((Tensor *[]){numbers, column}, 2);
    ts_parquet_release(file);
    ts_pool_stop();
}
END_TEST

TEST(hybrid_numbers_of_every_width_read_back) {
    enum { COUNT = 3 * HYBRID_BATCH + 5 };
    static uint32_t numbers[COUNT];
    for (int width = 1; width <= MAX_HYBRID_WIDTH; width++) {
        for (size_t i = 0; i < COUNT; i++) {
            bool repeats = i > 0 && i < HYBRID_BATCH && test_below(20) > 0;
            numbers[i] = repeats ? numbers[i - 1] : (uint32_t)(test_random() >> (64 - width));
        }
        Sink sink = {0};
        ts_hybrid_write(&sink, width, numbers, COUNT);
        size_t length = sink.length;
        ts_sink_repeat(&sink, 0, PAGE_PADDING);
        HybridReader reader = {.bytes = {(uint8_t *)sink.data, (uint8_t *)sink.data + length}, .width = width};
        for (size_t done = 0; done < COUNT;) {
            HybridBatch batch;
            size_t count = ts_hybrid_read(&reader, COUNT - done, batch);
            ck_assert(count > 0 && memcmp(batch, numbers + done, count * sizeof *batch) == 0);
            done += count;
        }
        ts_sink_free(&sink);
    }
}
END_TEST

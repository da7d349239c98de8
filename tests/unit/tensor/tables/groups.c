// The kernels of tables on inputs that are large enough for threads, and the states that coded text goes through.
#include <math.h>
#include <stdio.h>

#include "tensor/core/pool.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/index/index.h"
#include "tensor/tables/groups.h"
#include "tensor/tables/hashing.h"
#include "tensor/tables/match.h"
#include "tensor/tables/rows.h"
#include "tensor/tables/segments.h"
#include "tensor/tables/shares.h"
#include "tensor/tables/text.h"
#include "tests/unit/test.h"

static Tensor *random_i32(int64_t length, int64_t limit) {
    Tensor *x = ts_new_i32(length);
    for (int64_t i = 0; i < length; i++)
        ts_i32_elements(x)[i] = (int32_t)test_below(limit);
    return x;
}

// Short strings and long ones, which are equal just where the numbers are.
static Tensor *text_of(const Tensor *numbers) {
    Tensor *text = ts_new(ts_strong(TS_STR), &numbers->shape);
    for (int64_t i = 0; i < numbers->size; i++) {
        char bytes[32];
        int32_t number = ts_i32_elements(numbers)[i];
        int length = snprintf(bytes, sizeof bytes, number % 2 ? "%d" : "number %d", number);
        ((String **)(void *)text->data)[i] = ts_string_new(bytes, (size_t)length);
    }
    return text;
}

static Tensor *far_apart(const Tensor *numbers) {
    Tensor *words = ts_new(ts_strong(TS_I64), &numbers->shape);
    for (int64_t i = 0; i < numbers->size; i++)
        ts_i64_elements(words)[i] = (int64_t)ts_i32_elements(numbers)[i] << 33;
    return words;
}

static void check_groups(Tensor *key, const Tensor *numbers, int64_t limit) {
    Groups groups;
    ASSERT_OK(ts_find_groups(&key, 1, &groups));
    int32_t *ids = ts_alloc_zeroed((size_t)limit, sizeof *ids);
    int32_t count = 0;
    int64_t wrong = 0;
    for (int64_t row = 0; row < key->size; row++) {
        int32_t *id = &ids[ts_i32_elements(numbers)[row]];
        if (*id == 0) {
            wrong += ts_i32_elements(groups.first)[count] != row;
            *id = ++count;
        }
        wrong += ts_i32_elements(groups.ids)[row] != *id - 1;
        ts_i64_elements(groups.sizes)[*id - 1]--;
    }
    ck_assert_int_eq(groups.first->size, count);
    for (int32_t group = 0; group < count; group++)
        wrong += ts_i64_elements(groups.sizes)[group] != 0;
    ck_assert_int_eq(wrong, 0);
    ts_free(ids);
    ts_groups_free(&groups);
    ts_release(key);
}

TEST(groups_are_numbered_by_first_appearance_however_many_keys_differ) {
    ts_set_threads(3);
    static const int64_t sizes[][2] = {{100000, 3000}, {410000, 1000000}};
    for (int i = 0; i < 2; i++) {
        Tensor *numbers = random_i32(sizes[i][0], sizes[i][1]);
        check_groups(ts_retain(numbers), numbers, sizes[i][1]);
        check_groups(far_apart(numbers), numbers, sizes[i][1]);
        check_groups(text_of(numbers), numbers, sizes[i][1]);
        ts_release(numbers);
    }
    ts_pool_stop();
}
END_TEST

TEST(many_distinct_words_are_hashed_in_partitions) {
    enum { ROWS = 500000 };
    ts_set_threads(1);
    Tensor *codes = random_i32(ROWS, 1 << 29);
    Tensor *words = far_apart(codes);
    DistinctItems distinct = {0};
    size_t before = ts_memory_live();
    ts_memory_reset_peak();
    ASSERT_OK(ts_hash_items((Items){words->data, ROWS, false}, ts_i32_elements(codes), &distinct));
    // One dictionary would take over 32 bytes for each word.
    ck_assert_uint_lt(ts_memory_peak() - before, 16 * (size_t)ROWS);
    ts_free(distinct.items);
    ts_release_all((Tensor *[]){codes, words}, 2);
}
END_TEST

TEST(segments_of_every_length_are_sorted_and_have_their_extremes_found) {
    enum { ROWS = 400000, COUNT = 2000 };
    ts_set_threads(3);
    Tensor *ids = ts_new_i32(ROWS);
    Tensor *x = ts_new(ts_strong(TS_F64), TS_SHAPE(ROWS));
    double totals[COUNT] = {0};
    for (int64_t row = 0; row < ROWS; row++) {
        // The first group is long enough for the threads to share.
        int32_t id = (int32_t)(row % 4 ? 0 : row / 4 % COUNT);
        ts_i32_elements(ids)[row] = id;
        totals[id] += ts_f64_elements(x)[row] = (double)test_below(1000) - 500;
    }
    int32_t starts[COUNT + 1];
    Tensor *rows = ts_rows_by_group(ids, COUNT, starts);
    Tensor *sorted = ts_sort_segments(x, ids, COUNT);
    Tensor *greatest = ts_extreme_rows(x, ids, COUNT, (Extreme){.greatest = true});
    int64_t wrong = 0;
    for (int32_t group = 0; group < COUNT; group++) {
        int32_t best = ts_i32_elements(rows)[starts[group]];
        for (int32_t i = starts[group]; i < starts[group + 1]; i++) {
            int32_t row = ts_i32_elements(rows)[i];
            wrong += ts_i32_elements(ids)[row] != group;
            wrong += i > starts[group] && row <= ts_i32_elements(rows)[i - 1];
            wrong += i > starts[group] && ts_f64_elements(sorted)[i] < ts_f64_elements(sorted)[i - 1];
            totals[group] -= ts_f64_elements(sorted)[i];
            best = ts_f64_elements(x)[row] > ts_f64_elements(x)[best] ? row : best;
        }
        wrong += totals[group] != 0 || ts_i32_elements(greatest)[group] != best;
    }
    ck_assert_int_eq(wrong, 0);
    ts_release_all((Tensor *[]){ids, x, rows, sorted, greatest}, 5);
    ts_pool_stop();
}
END_TEST

TEST(rows_are_matched_in_order) {
    enum { COUNT = 40 };
    ts_set_threads(3);
    Tensor *left = random_i32(100000, COUNT);
    Tensor *right = random_i32(COUNT, COUNT);
    RowPairs pairs;
    ASSERT_OK(ts_match_rows(left, right, COUNT, false, &pairs));
    int64_t count = 0;
    int64_t wrong = 0;
    for (int32_t i = 0; i < left->size; i++) {
        for (int32_t j = 0; j < right->size; j++) {
            if (ts_i32_elements(left)[i] != ts_i32_elements(right)[j])
                continue;
            wrong += ts_i32_elements(pairs.left)[count] != i || ts_i32_elements(pairs.right)[count] != j;
            count++;
        }
    }
    ck_assert_int_eq(count, pairs.left->size);
    ck_assert_int_eq(wrong, 0);
    ts_release_all((Tensor *[]){left, right, pairs.left, pairs.right}, 4);
    ts_pool_stop();
}
END_TEST

static bool is_undecoded(const Tensor *text) {
    return text->buffer->coding && !text->buffer->data;
}

TEST(coded_text_is_compared_indexed_taken_and_joined_without_being_decoded) {
    enum { ROWS = 1000 };
    Tensor *numbers = random_i32(ROWS, 10);
    Tensor *plain = text_of(numbers);
    TextCoding coding;
    ASSERT_OK(ts_encode_text(plain, &coding));
    ck_assert_int_eq(coding.dictionary->size, 10);
    ck_assert(!ts_is_unique(plain));
    Tensor *coded = ts_coded_text(coding);

    TmpMark mark = ts_tmp_mark();
    Tensor *three = ts_tmp(ts_text("3", 1));
    Tensor *mask = ts_tmp(ts_values(ts_tmp(ts_equal(coded, three))));
    Tensor *threes = ts_tmp(ts_index(coded, &(Index){.kind = INDEX_TENSOR, .tensor = mask}, 1));
    Tensor *rows = ts_tmp(random_i32(ROWS, ROWS));
    Tensor *taken = ts_tmp(ts_take_rows(coded, rows));
    Tensor *joined;
    ASSERT_OK(ts_concat_coded((Tensor *[]){threes, taken}, 2, &joined));
    ts_tmp(joined);
    ck_assert(is_undecoded(coded) && is_undecoded(threes) && is_undecoded(taken) && is_undecoded(joined));

    ASSERT_OK(ts_force(joined));
    String **strings = (String **)(void *)joined->data;
    for (int64_t i = 0; i < threes->size; i++)
        ck_assert_str_eq(ts_string_bytes(strings[i]), "3");
    for (int64_t i = 0; i < ROWS; i++) {
        ck_assert_int_eq(mask->data[i], ts_i32_elements(numbers)[i] == 3);
        const String *expected = *(String **)(void *)ts_element(plain, ts_i32_elements(rows)[i]);
        ck_assert_int_eq(ts_string_compare(strings[threes->size + i], expected), 0);
    }
    ts_tmp_end(mark, NULL);
    ts_release_all((Tensor *[]){numbers, plain, coded}, 3);
}
END_TEST

static int reads;

static bool read_sevens(DataSource *source, void *data, size_t bytes) {
    (void)source;
    reads++;
    memset(data, 7, bytes);
    return true;
}

static void release_nothing(DataSource *source) {
    (void)source;
}

TEST(rows_of_an_unread_column_wait_for_their_first_use) {
    DataSource source = {.read = read_sevens, .release = release_nothing};
    Tensor *column = ts_from_source(ts_strong(TS_U8), TS_SHAPE(5), &source);
    Tensor *rows = random_i32(5, 5);
    for (int depth = 1; depth <= 100; depth++) {
        Tensor *taken = ts_take_rows(column, rows);
        ts_release(column);
        column = taken;
        // A long chain is read, since reading it later would take a deep recursion.
        ck_assert_int_eq(reads, depth > 16);
    }
    ASSERT_OK(ts_force(column));
    ck_assert_int_eq(column->data[4], 7);
    ts_release_all((Tensor *[]){column, rows}, 2);
}
END_TEST

#include "tensor/tables/text.h"

#include "tensor/core/text/dictionary.h"
#include "tensor/tables/hashing.h"
#include "tensor/tables/shares.h"

bool ts_encode_text(Tensor *column, TextCoding *coding) {
    if (!ts_find_coding(column, coding))
        return false;
    if (coding->codes)
        return true;
    DistinctItems distinct = {0};
    coding->codes = ts_new_i32(column->size);
    if (!coding->codes || !ts_fetch(column))
        return false;
    if (ts_hash_items((Items){column->data, column->size, true}, ts_i32_elements(coding->codes), &distinct))
        coding->dictionary = ts_from_data(ts_strong(TS_STR), TS_SHAPE(distinct.count), distinct.items);
    ts_free(distinct.items);
    return coding->dictionary && ts_keep_coding(column, coding);
}

static bool add_strings(Dictionary *dictionary, const Tensor *text, int32_t *codes) {
    String *const *strings = (String *const *)(void *)text->data;
    for (int64_t first = 0; first < text->size; first += TS_ROWS_PER_TASK) {
        size_t count = (size_t)ts_min(TS_ROWS_PER_TASK, text->size - first);
        if (!ts_keep_going() || !ts_dictionary_add_strings(dictionary, strings + first, count, codes + first))
            return false;
    }
    return true;
}

static bool add_coded(Dictionary *dictionary, const TextCoding *coding, int32_t *codes) {
    int32_t *translation = ts_alloc_array((size_t)coding->dictionary->size, sizeof *translation);
    bool ok = translation && add_strings(dictionary, coding->dictionary, translation);
    ok = ok && ts_translate_codes(codes, ts_i32_elements(coding->codes), coding->codes->size, translation);
    ts_free(translation);
    return ok;
}

// The dictionary borrows the strings from the part's buffer, which keeps its coding.
static bool add_part(Dictionary *dictionary, Tensor *part, int32_t *codes) {
    TextCoding coding;
    bool ok = ts_find_coding(part, &coding);
    if (ok && coding.codes)
        ok = add_coded(dictionary, &coding, codes);
    else if (ok)
        ok = ts_fetch(part) && add_strings(dictionary, part, codes);
    ts_coding_release(&coding);
    return ok;
}

static bool count_rows(Tensor *const *parts, size_t count, int64_t *rows, int64_t *coded_rows) {
    for (size_t i = 0; i < count; i++) {
        TextCoding coding;
        if (!ts_find_coding(parts[i], &coding))
            return false;
        *rows += parts[i]->size;
        *coded_rows += coding.codes ? parts[i]->size : 0;
        ts_coding_release(&coding);
    }
    return true;
}

bool ts_concat_coded(Tensor *const *parts, size_t count, Tensor **joined) {
    *joined = NULL;
    int64_t rows = 0;
    int64_t coded_rows = 0;
    if (!count_rows(parts, count, &rows, &coded_rows))
        return false;
    if (coded_rows <= rows / 2 || rows > TS_MAX_ROWS)
        return true;
    Dictionary dictionary = {0};
    TextCoding coding = {.codes = ts_new_i32(rows)};
    bool ok = coding.codes;
    int64_t start = 0;
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_part(&dictionary, parts[i], ts_i32_elements(coding.codes) + start);
        start += parts[i]->size;
    }
    if (ok)
        coding.dictionary = ts_dictionary_text(&dictionary);
    ts_dictionary_free(&dictionary);
    *joined = ts_coded_text(coding);
    return *joined;
}

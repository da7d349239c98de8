#include "tensor/formats/parquet/read/text.h"

enum { TEXT_BATCH = 256, UUID_LENGTH = 36 };

// Adds the spans that have no code yet, from `first` on.
static bool add_unknown(Dictionary *dictionary, const TextSpan *spans, size_t first, size_t count, int32_t *codes) {
    TextSpan unknown[TEXT_BATCH];
    size_t places[TEXT_BATCH];
    int32_t new_codes[TEXT_BATCH];
    for (size_t at = first; at < count;) {
        size_t length = 0;
        for (; at < count && length < TEXT_BATCH; at++) {
            places[length] = at;
            length += codes[at] == TS_NO_CODE;
        }
        for (size_t i = 0; i < length; i++)
            unknown[i] = spans[places[i]];
        if (!ts_dictionary_add_spans(dictionary, unknown, length, new_codes))
            return false;
        for (size_t i = 0; i < length; i++)
            codes[places[i]] = new_codes[i];
    }
    return true;
}

bool ts_shared_dictionary_add(SharedDictionary *shared, const TextSpan *spans, size_t count, int32_t *codes,
                              size_t *added) {
    pthread_rwlock_rdlock(&shared->lock);
    ts_dictionary_find_spans(&shared->dictionary, spans, count, codes);
    pthread_rwlock_unlock(&shared->lock);
    size_t first_unknown = 0;
    while (first_unknown < count && codes[first_unknown] != TS_NO_CODE)
        first_unknown++;
    if (first_unknown == count)
        return true;
    pthread_rwlock_wrlock(&shared->lock);
    size_t known = shared->dictionary.count;
    bool ok = add_unknown(&shared->dictionary, spans, first_unknown, count, codes);
    *added += shared->dictionary.count - known;
    pthread_rwlock_unlock(&shared->lock);
    return ok;
}

static TextSpan format_uuid(TextSpan stored, char text[UUID_LENGTH]) {
    static const char digits[] = "0123456789abcdef";
    size_t length = 0;
    for (size_t i = 0; i < stored.length; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            text[length++] = '-';
        text[length++] = digits[(uint8_t)stored.bytes[i] >> 4];
        text[length++] = digits[stored.bytes[i] & 0xf];
    }
    assert(length == UUID_LENGTH);
    return (TextSpan){text, length};
}

// The spans are those of the elements from `first` on.
static bool store_spans(const TextSpan *spans, size_t first, size_t count, SharedDictionary *shared, void *elements,
                        size_t *added) {
    if (shared)
        return ts_shared_dictionary_add(shared, spans, count, (int32_t *)elements + first, added);
    String **strings = (String **)elements + first;
    for (size_t i = 0; i < count; i++) {
        strings[i] = ts_string_new(spans[i].bytes, spans[i].length);
        if (!strings[i])
            return false;
    }
    return true;
}

bool ts_values_to_text(const PageValues *values, const ParquetColumn *column, SharedDictionary *shared, void *elements,
                       size_t *added) {
    if (column->physical == PHYSICAL_BYTE_ARRAY)
        return store_spans(values->spans, 0, values->count, shared, elements, added);
    TextSpan spans[TEXT_BATCH];
    char uuids[TEXT_BATCH][UUID_LENGTH];
    for (size_t first = 0; first < values->count; first += TEXT_BATCH) {
        size_t count = (size_t)ts_min(TEXT_BATCH, (int64_t)(values->count - first));
        for (size_t i = 0; i < count; i++) {
            spans[i] = ts_value_bytes(values, column, first + i);
            if (column->meaning == STORED_UUID)
                spans[i] = format_uuid(spans[i], uuids[i]);
        }
        if (!store_spans(spans, first, count, shared, elements, added))
            return false;
    }
    return true;
}

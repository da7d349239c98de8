#include "tensor/core/text/dictionary.h"

#include <string.h>

enum { BATCH = 64, MIN_SLOT_BITS = 6, MAX_INLINE_LENGTH = 7, MAX_CACHED_CODES = 4096 };

// Linear probing. The key of a word is the word. That of a short string is its bytes under its length, so finding it
// reads no string. That of a longer one is its hash with the top bit set.
typedef struct __attribute__((packed, aligned(4))) DictionarySlot {
    uint64_t key;
    uint32_t code_plus_one; // 0 in an empty slot
} DictionarySlot;

static const uint64_t HASHED = (uint64_t)1 << 63;

static inline uint64_t key_of_text(TextSpan text) {
    if (text.length > MAX_INLINE_LENGTH)
        return ts_hash_bytes(text.bytes, text.length) | HASHED;
    const unsigned char *bytes = (const unsigned char *)text.bytes;
    uint64_t key = (uint64_t)text.length << 56;
    if (text.length >= 4) {
        uint32_t head;
        uint32_t tail;
        memcpy(&head, bytes, sizeof head);
        memcpy(&tail, bytes + text.length - sizeof tail, sizeof tail);
        return key | head | (uint64_t)tail << 8 * (text.length - sizeof tail);
    }
    if (text.length > 0)
        key |= (uint64_t)bytes[0] | (uint64_t)bytes[text.length / 2] << 8 | (uint64_t)bytes[text.length - 1] << 16;
    return key;
}

static inline TextSpan span_of(const String *string) {
    return (TextSpan){ts_string_bytes(string), ts_string_length(string)};
}

static inline size_t home_of(const Dictionary *dictionary, uint64_t key) {
    return (size_t)(ts_hash_mix(0, key) * 0xd6e8feb86659fd93U >> (64 - dictionary->slot_bits));
}

// The slot that has the key, or the empty one where it belongs. `text` is NULL for a word.
static inline DictionarySlot *probe(const Dictionary *dictionary, uint64_t key, const TextSpan *text) {
    size_t mask = ((size_t)1 << dictionary->slot_bits) - 1;
    for (size_t at = home_of(dictionary, key);; at = (at + 1) & mask) {
        DictionarySlot *slot = &dictionary->slots[at];
        if (slot->code_plus_one == 0)
            return slot;
        if (slot->key != key)
            continue;
        if (!text || !(key & HASHED))
            return slot;
        const String *known = dictionary->strings[slot->code_plus_one - 1];
        if (known->bytes == text->bytes)
            return slot;
        if (known->length == text->length && memcmp(known->bytes, text->bytes, text->length) == 0)
            return slot;
    }
}

static bool rehash(Dictionary *dictionary, int slot_bits) {
    DictionarySlot *slots = ts_alloc_zeroed((size_t)1 << slot_bits, sizeof *slots);
    if (!slots)
        return false;
    DictionarySlot *old = dictionary->slots;
    size_t old_count = old ? (size_t)1 << dictionary->slot_bits : 0;
    dictionary->slots = slots;
    dictionary->slot_bits = slot_bits;
    size_t mask = ((size_t)1 << slot_bits) - 1;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].code_plus_one == 0)
            continue;
        size_t at = home_of(dictionary, old[i].key);
        while (slots[at].code_plus_one != 0)
            at = (at + 1) & mask;
        slots[at] = old[i];
    }
    ts_free(old);
    return true;
}

// A table is at most half full. While it fits a cache it is emptier, since then mispredicted probes cost the most.
bool ts_dictionary_reserve(Dictionary *dictionary, size_t more) {
    size_t count = dictionary->count + more;
    if (count > TS_MAX_CODES)
        return ts_fail("there are more than %d distinct values", TS_MAX_CODES);
    size_t wanted = count * (count <= MAX_CACHED_CODES ? 8 : 2);
    int bits = dictionary->slots ? dictionary->slot_bits : MIN_SLOT_BITS;
    while ((size_t)1 << bits < wanted)
        bits++;
    if ((!dictionary->slots || bits > dictionary->slot_bits) && !rehash(dictionary, bits))
        return false;
    return ts_reserve(&dictionary->words, &dictionary->capacity, count, sizeof(uint64_t));
}

static inline void claim(Dictionary *dictionary, DictionarySlot *slot, uint64_t key) {
    assert(dictionary->count < dictionary->capacity);
    slot->key = key;
    slot->code_plus_one = (uint32_t)++dictionary->count;
}

static inline void prefetch_homes(const Dictionary *dictionary, const uint64_t *keys, size_t count) {
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&dictionary->slots[home_of(dictionary, keys[i])]);
}

static inline size_t batch_length(size_t first, size_t count) {
    return count - first < BATCH ? count - first : BATCH;
}

bool ts_dictionary_add_words(Dictionary *dictionary, const uint64_t *words, size_t count, int32_t *codes) {
    for (size_t first = 0; first < count; first += BATCH) {
        size_t length = batch_length(first, count);
        if (!ts_dictionary_reserve(dictionary, length))
            return false;
        prefetch_homes(dictionary, words + first, length);
        for (size_t i = first; i < first + length; i++) {
            DictionarySlot *slot = probe(dictionary, words[i], NULL);
            if (slot->code_plus_one == 0) {
                dictionary->words[dictionary->count] = words[i];
                claim(dictionary, slot, words[i]);
            }
            codes[i] = (int32_t)slot->code_plus_one - 1;
        }
    }
    return true;
}

// Sets the keys of a batch of texts, and fetches all that probing for them will read. A long text is compared with a
// string, which is three dependent loads away, so each of those is made for the whole batch in turn.
static void prepare_texts(const Dictionary *dictionary, const TextSpan *spans, size_t count, uint64_t *keys) {
    uint64_t all_keys = 0;
    for (size_t i = 0; i < count; i++) {
        keys[i] = key_of_text(spans[i]);
        all_keys |= keys[i];
        // A probe often goes on to the next slot, which may lie in the next cache line.
        const char *home = (const char *)&dictionary->slots[home_of(dictionary, keys[i])];
        __builtin_prefetch(home);
        __builtin_prefetch(home + 2 * sizeof(DictionarySlot) - 1);
    }
    if (!(all_keys & HASHED) || dictionary->count <= MAX_CACHED_CODES)
        return;
    String *const *candidates[BATCH];
    for (size_t i = 0; i < count; i++) {
        uint32_t code_plus_one = probe(dictionary, keys[i], NULL)->code_plus_one;
        candidates[i] = &dictionary->strings[code_plus_one - (code_plus_one > 0)];
        __builtin_prefetch(candidates[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const String *string = *candidates[i];
        if (string) {
            __builtin_prefetch(&string->length);
            __builtin_prefetch(string->bytes + 31); // memcmp loads a whole vector
        }
    }
}

// `borrowed` has the strings of the spans, or is NULL if new ones are to be made.
static bool add_text_batch(Dictionary *dictionary, const TextSpan *spans, String *const *borrowed, size_t count,
                           int32_t *codes) {
    if (!ts_dictionary_reserve(dictionary, count))
        return false;
    uint64_t keys[BATCH];
    prepare_texts(dictionary, spans, count, keys);
    for (size_t i = 0; i < count; i++) {
        DictionarySlot *slot = probe(dictionary, keys[i], &spans[i]);
        if (slot->code_plus_one == 0) {
            String *string = borrowed ? borrowed[i] : ts_string_new(spans[i].bytes, spans[i].length);
            if (!string && !borrowed)
                return false;
            dictionary->strings[dictionary->count] = string;
            claim(dictionary, slot, keys[i]);
        }
        codes[i] = (int32_t)slot->code_plus_one - 1;
    }
    return true;
}

bool ts_dictionary_add_spans(Dictionary *dictionary, const TextSpan *spans, size_t count, int32_t *codes) {
    assert(dictionary->owns_strings || dictionary->count == 0);
    dictionary->owns_strings = true;
    for (size_t first = 0; first < count; first += BATCH)
        if (!add_text_batch(dictionary, spans + first, NULL, batch_length(first, count), codes + first))
            return false;
    return true;
}

static inline void read_spans(TextSpan *spans, String *const *strings, size_t count) {
    for (size_t i = 0; i < count; i++)
        spans[i] = span_of(strings[i]);
}

bool ts_dictionary_add_strings(Dictionary *dictionary, String *const *strings, size_t count, int32_t *codes) {
    assert(!dictionary->owns_strings);
    TextSpan spans[BATCH];
    for (size_t first = 0; first < count; first += BATCH) {
        size_t length = batch_length(first, count);
        read_spans(spans, strings + first, length);
        if (!add_text_batch(dictionary, spans, strings + first, length, codes + first))
            return false;
    }
    return true;
}

// Most short texts are in one of their first two slots. Which one is hard to predict, so no branch asks that.
static inline int32_t find_text(const Dictionary *dictionary, uint64_t key, const TextSpan *text) {
    size_t mask = ((size_t)1 << dictionary->slot_bits) - 1;
    size_t home = home_of(dictionary, key);
    const DictionarySlot *first = &dictionary->slots[home];
    const DictionarySlot *second = &dictionary->slots[(home + 1) & mask];
    uint32_t found = first->code_plus_one & -(uint32_t)(first->key == key);
    found |= second->code_plus_one & -(uint32_t)(second->key == key);
    if (found == 0 || key & HASHED)
        found = probe(dictionary, key, text)->code_plus_one;
    return (int32_t)found - 1;
}

void ts_dictionary_find_spans(const Dictionary *dictionary, const TextSpan *spans, size_t count, int32_t *codes) {
    if (dictionary->count == 0) {
        for (size_t i = 0; i < count; i++)
            codes[i] = TS_NO_CODE;
        return;
    }
    const Dictionary table = *dictionary; // which no store to `codes` can change
    uint64_t keys[BATCH];
    for (size_t first = 0; first < count; first += BATCH) {
        size_t length = batch_length(first, count);
        prepare_texts(&table, spans + first, length, keys);
        for (size_t i = 0; i < length; i++)
            codes[first + i] = find_text(&table, keys[i], &spans[first + i]);
    }
}

void ts_dictionary_find_strings(const Dictionary *dictionary, String *const *strings, size_t count, int32_t *codes) {
    TextSpan spans[BATCH];
    for (size_t first = 0; first < count; first += BATCH) {
        size_t length = batch_length(first, count);
        read_spans(spans, strings + first, length);
        ts_dictionary_find_spans(dictionary, spans, length, codes + first);
    }
}

Tensor *ts_dictionary_text(const Dictionary *dictionary) {
    return ts_from_data(ts_strong(TS_STR), TS_SHAPE((int64_t)dictionary->count), dictionary->strings);
}

void ts_dictionary_free(Dictionary *dictionary) {
    for (size_t i = 0; dictionary->owns_strings && i < dictionary->count; i++)
        ts_string_release(dictionary->strings[i]);
    ts_free(dictionary->slots);
    ts_free(dictionary->words);
    *dictionary = (Dictionary){0};
}

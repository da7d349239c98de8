// Dictionaries: hash tables that give each distinct word, or each distinct string, a *code*, counting from 0 in order
// of arrival. One dictionary holds either words or strings, and belongs to one thread at a time.
#ifndef TENSOR_CORE_TEXT_DICTIONARY_H
#define TENSOR_CORE_TEXT_DICTIONARY_H

#include "tensor/core/tensor.h"

enum { TS_MAX_CODES = INT32_MAX - 1, TS_NO_CODE = -1 };

// It starts zeroed.
typedef struct {
    struct DictionarySlot *slots;
    int slot_bits;
    size_t count, capacity;
    union {
        uint64_t *words;  // by code
        String **strings; // likewise
    };
    bool owns_strings;
} Dictionary;

typedef struct {
    const char *bytes;
    size_t length;
} TextSpan;

// Makes room for that many more, which saves growing by steps.
bool ts_dictionary_reserve(Dictionary *dictionary, size_t more);

// These set a code for each item. They work in batches, so that the waits for memory overlap: pass many items at once.
bool ts_dictionary_add_words(Dictionary *dictionary, const uint64_t *words, size_t count, int32_t *codes);
// The dictionary makes a string of its own for each new text.
bool ts_dictionary_add_spans(Dictionary *dictionary, const TextSpan *spans, size_t count, int32_t *codes);
// The dictionary only borrows the strings, so several threads may work on the same ones. Do not mix this with spans.
bool ts_dictionary_add_strings(Dictionary *dictionary, String *const *strings, size_t count, int32_t *codes);

// These give TS_NO_CODE for what is absent. Any number of threads may look at once.
void ts_dictionary_find_spans(const Dictionary *dictionary, const TextSpan *spans, size_t count, int32_t *codes);
void ts_dictionary_find_strings(const Dictionary *dictionary, String *const *strings, size_t count, int32_t *codes);

// The strings in order of their codes.
Tensor *ts_dictionary_text(const Dictionary *dictionary);

void ts_dictionary_free(Dictionary *dictionary);

#endif

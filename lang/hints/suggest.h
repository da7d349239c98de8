// "Did you mean …?": picks, among the names offered, the one that a wrong name was most likely meant to be.
//
// Case and underscores count for little, so `matMul` finds `matmul` and `expandDims` finds `expand_dims`.
#ifndef LANG_HINTS_SUGGEST_H
#define LANG_HINTS_SUGGEST_H

#include <stdbool.h>
#include <stddef.h>

// It borrows every name. Of equally near names, the first one offered wins.
typedef struct {
    const char *wrong;
    size_t wrong_length;
    const char *best; // NULL until a name that is near enough has been offered
    size_t best_length;
    unsigned cost;
} Suggestion;

Suggestion suggest_begin(const char *wrong, size_t length);
void suggest_offer(Suggestion *suggestion, const char *name, size_t length);

// For a name of the library. A word near one of those is often a function that tsl lacks, and whoever took the advice
// to write `erf` for `erfc` would get wrong numbers. So the name is offered only if the word looks like a typing slip.
void suggest_offer_if_slip(Suggestion *suggestion, const char *name, size_t length);

// Whether the best name differs only in case and underscores.
bool suggest_is_same_word(const Suggestion *suggestion);

#endif

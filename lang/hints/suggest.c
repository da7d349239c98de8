// Finds the nearest name by edit distance, with a swap of two neighbours as one edit.
#include "lang/hints/suggest.h"

#include <limits.h>
#include <string.h>

// Longer names get no suggestion.
enum { MAX_LETTERS = 48 };
// An edit outweighs what only breaks ties: another first letter, and another length.
enum { EDIT_COST = 4, FIRST_LETTER_COST = 2, LENGTH_COST = 1 };

// A name in lower case, without its underscores.
typedef struct {
    char letters[MAX_LETTERS];
    unsigned count;
} FoldedName;

static bool fold(const char *name, size_t length, FoldedName *folded) {
    folded->count = 0;
    for (size_t i = 0; i < length && length <= MAX_LETTERS; i++)
        if (name[i] != '_')
            folded->letters[folded->count++] = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i]);
    return folded->count > 0;
}

static unsigned least(unsigned a, unsigned b) {
    return a < b ? a : b;
}

static unsigned edits_between(const FoldedName *a, const FoldedName *b) {
    unsigned char edits[MAX_LETTERS + 1][MAX_LETTERS + 1];
    for (unsigned i = 0; i <= a->count; i++) {
        for (unsigned j = 0; j <= b->count; j++) {
            unsigned best = i + j;
            if (i && j) {
                best = least(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = least(best, edits[i - 1][j - 1] + (a->letters[i - 1] != b->letters[j - 1]));
            }
            if (i > 1 && j > 1 && a->letters[i - 1] == b->letters[j - 2] && a->letters[i - 2] == b->letters[j - 1])
                best = least(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = (unsigned char)best;
        }
    }
    return edits[a->count][b->count];
}

Suggestion suggest_begin(const char *wrong, size_t length) {
    return (Suggestion){.wrong = wrong, .wrong_length = length, .cost = UINT_MAX};
}

void suggest_offer(Suggestion *suggestion, const char *name, size_t length) {
    FoldedName wrong, offered;
    if (!fold(suggestion->wrong, suggestion->wrong_length, &wrong) || !fold(name, length, &offered))
        return;
    if (length == suggestion->wrong_length && memcmp(name, suggestion->wrong, length) == 0)
        return;
    unsigned edits = edits_between(&wrong, &offered);
    // Any short name is near many others, so a third of the letters may differ at most, and the first only alone.
    if (edits * 3 > (wrong.count > offered.count ? wrong.count : offered.count) || edits > 3)
        return;
    if (edits > 1 && wrong.letters[0] != offered.letters[0])
        return;
    unsigned cost = edits * EDIT_COST + (wrong.letters[0] != offered.letters[0] ? FIRST_LETTER_COST : 0) +
                    (wrong.count > offered.count ? LENGTH_COST : 0);
    if (cost < suggestion->cost) {
        suggestion->best = name;
        suggestion->best_length = length;
        suggestion->cost = cost;
    }
}

bool suggest_is_same_word(const Suggestion *suggestion) {
    return suggestion->cost < EDIT_COST;
}

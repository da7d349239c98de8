// Finds the nearest name by edit distance, with a swap of two neighbours as one edit.
#include "lang/hints/suggest.h"

#include <limits.h>
#include <string.h>

// Longer names get no suggestion.
enum { MAX_LETTERS = 48 };
enum { MAX_EDITS = 3 };
// An edit outweighs what only breaks ties: another first letter, and another length.
enum { EDIT_COST = 4, FIRST_LETTER_COST = 2, LENGTH_COST = 1 };

// A name in lower case, without its underscores.
typedef struct {
    char letters[MAX_LETTERS];
    unsigned count;
} FoldedName;

// Gives false for a name that is too long, or has no letters.
static bool fold(const char *name, size_t length, FoldedName *folded) {
    if (length > MAX_LETTERS)
        return false;
    folded->count = 0;
    for (size_t i = 0; i < length; i++) {
        char letter = name[i];
        if (letter >= 'A' && letter <= 'Z')
            letter = (char)(letter - 'A' + 'a');
        if (letter != '_')
            folded->letters[folded->count++] = letter;
    }
    return folded->count > 0;
}

static unsigned smaller(unsigned a, unsigned b) {
    return a < b ? a : b;
}

// The optimal string alignment distance. edits[i][j] is that of the first i letters of a and the first j of b.
static unsigned edits_between(const FoldedName *a, const FoldedName *b) {
    unsigned char edits[MAX_LETTERS + 1][MAX_LETTERS + 1];
    for (unsigned i = 0; i <= a->count; i++) {
        for (unsigned j = 0; j <= b->count; j++) {
            unsigned best = i + j;
            if (i && j) {
                best = smaller(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = smaller(best, edits[i - 1][j - 1] + (a->letters[i - 1] != b->letters[j - 1]));
            }
            if (i > 1 && j > 1 && a->letters[i - 1] == b->letters[j - 2] && a->letters[i - 2] == b->letters[j - 1])
                best = smaller(best, edits[i - 2][j - 2] + 1);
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
    // Any short name is near many others, so at most a third of the letters may differ. If the first does, no other
    // may.
    unsigned longer = wrong.count > offered.count ? wrong.count : offered.count;
    bool first_differs = wrong.letters[0] != offered.letters[0];
    if (edits > MAX_EDITS || edits * 3 > longer || (first_differs && edits > 1))
        return;
    unsigned cost = edits * EDIT_COST;
    if (first_differs)
        cost += FIRST_LETTER_COST;
    if (wrong.count > offered.count)
        cost += LENGTH_COST;
    if (cost < suggestion->cost) {
        suggestion->best = name;
        suggestion->best_length = length;
        suggestion->cost = cost;
    }
}

bool suggest_is_same_word(const Suggestion *suggestion) {
    return suggestion->cost < EDIT_COST;
}

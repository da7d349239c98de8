// Finds the nearest name by edit distance, with a swap of two neighbours as one edit.
#include "lang/hints/suggest.h"

#include <limits.h>
#include <string.h>

#include "lang/hints/lookalikes.h"

// Longer names get no suggestion.
enum { MAX_LETTERS = 48 };
enum { MAX_EDITS = 3 };
// An edit outweighs what only breaks ties: another first letter, and another length.
enum { EDIT_COST = 4, FIRST_LETTER_COST = 2, LENGTH_COST = 1 };

// Among the library's names: how many letters make a word that is seldom near another by chance, and how many make room
// for a second slip and for a third.
enum { DISTINCT_LETTERS = 5, TWO_SLIPS_LETTERS = 7, THREE_SLIPS_LETTERS = 14 };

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

// As `conv1d` beside `conv2d`, or `exp2` beside `exp`.
static bool has_other_digit(const FoldedName *wrong, const FoldedName *name) {
    for (unsigned i = 0; i < wrong->count; i++) {
        char letter = wrong->letters[i];
        if (letter >= '0' && letter <= '9' && !memchr(name->letters, letter, name->count))
            return true;
    }
    return false;
}

// Whether `wrong` is the whole name with more at one end, as `pinv`, `erfc` and `solve_banded` are. A key that was
// struck twice does not count, nor a plural, nor one stray letter after a long name.
static bool has_affix(const FoldedName *wrong, const FoldedName *name) {
    if (wrong->count <= name->count)
        return false;
    unsigned extra = wrong->count - name->count;
    if (memcmp(wrong->letters + extra, name->letters, name->count) == 0)
        return extra > 1 || wrong->letters[0] != wrong->letters[1];
    if (memcmp(wrong->letters, name->letters, name->count) != 0)
        return false;
    char added = wrong->letters[name->count];
    bool is_slip = added == name->letters[name->count - 1] || added == 's' || name->count >= DISTINCT_LETTERS;
    return extra > 1 || !is_slip;
}

static bool are_neighbouring_keys(char a, char b) {
    static const char rows[] = "qwertyuiop asdfghjkl zxcvbnm";
    return strstr(rows, (char[]){a, b, '\0'}) || strstr(rows, (char[]){b, a, '\0'});
}

static bool is_vowel(char letter) {
    return strchr("aeiou", letter) != NULL;
}

// For a short word that is one edit from a name. Most such pairs, as `head` and `read`, are simply two words.
static bool is_short_slip(const FoldedName *wrong, const FoldedName *name) {
    if (wrong->count < 3)
        return false;
    if (wrong->count != name->count)
        return wrong->letters[0] == name->letters[0] || name->count >= DISTINCT_LETTERS;
    unsigned at = 0;
    while (wrong->letters[at] == name->letters[at])
        at++;
    bool is_swap = at + 1 < wrong->count && wrong->letters[at + 1] != name->letters[at + 1];
    if (is_swap || are_neighbouring_keys(wrong->letters[at], name->letters[at]))
        return true;
    return at > 0 && is_vowel(wrong->letters[at]) && is_vowel(name->letters[at]);
}

static bool is_slip(const FoldedName *wrong, const FoldedName *name) {
    unsigned edits = edits_between(wrong, name);
    if (edits == 0)
        return true;
    unsigned letters = wrong->count > name->count ? wrong->count : name->count;
    unsigned allowed = 1u + (letters >= TWO_SLIPS_LETTERS) + (letters >= THREE_SLIPS_LETTERS);
    if (edits > allowed || has_other_digit(wrong, name) || has_affix(wrong, name))
        return false;
    if (is_lookalike(wrong->letters, wrong->count))
        return false;
    return wrong->count >= DISTINCT_LETTERS || is_short_slip(wrong, name);
}

void suggest_offer_if_slip(Suggestion *suggestion, const char *name, size_t length) {
    FoldedName wrong, offered;
    if (!fold(suggestion->wrong, suggestion->wrong_length, &wrong) || !fold(name, length, &offered))
        return;
    if (is_slip(&wrong, &offered))
        suggest_offer(suggestion, name, length);
}

bool suggest_is_same_word(const Suggestion *suggestion) {
    return suggestion->cost < EDIT_COST;
}

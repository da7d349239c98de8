// Hints for words that people bring from Python, NumPy, PyTorch, Haskell and other languages.
#ifndef LANG_HINTS_HABITS_H
#define LANG_HINTS_HABITS_H

#include <stdbool.h>

// Whether a package of another language goes by this name, as `np` does.
bool habit_is_package(const char *word);

// For a word that is a keyword elsewhere, such as `def`. All of these give NULL for a word that they do not know.
const char *habit_of_keyword(const char *word);

// What tsl has for a value or a function that goes by this name elsewhere: "true" for `True`.
const char *habit_of_name(const char *word);

// The same for a name in a package, where that differs: "gather" for `np.take`.
const char *habit_of_member(const char *word);

// And for one that is known only with its package or its namespace: "take_along" for "torch.gather".
const char *habit_of_full_name(const char *word);

// For a name that stands for several things, of which a namespace has just one: a sentence that tells them apart.
const char *habit_of_ambiguous_name(const char *word);

// For a method or an attribute of a tensor `x` or a record `r`: "transpose(x)" for `x.T`.
const char *habit_of_method(const char *word);
const char *habit_of_record_method(const char *word);

#endif

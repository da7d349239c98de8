// Hints for words that people bring from Python, NumPy, PyTorch, Haskell and other languages.
#ifndef LANG_HABITS_H
#define LANG_HABITS_H

// For a word that is a keyword elsewhere, such as `def`. Both give NULL for a word that they do not know.
const char *habit_of_keyword(const char *word);

// What tsl has for a value or a function that goes by this name elsewhere: "true" for `True`.
const char *habit_of_name(const char *word);

#endif

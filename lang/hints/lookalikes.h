// Functions of NumPy, SciPy, PyTorch, JAX, pandas, R and Python whose names look like a typing slip for one of the
// library's, but which do something else.
#ifndef LANG_HINTS_LOOKALIKES_H
#define LANG_HINTS_LOOKALIKES_H

#include <stdbool.h>
#include <stddef.h>

// The word is in lower case, without its underscores.
bool is_lookalike(const char *word, size_t length);

#endif

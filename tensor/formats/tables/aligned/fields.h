// Finding the fields of an aligned table, between its *gutters*: the places at which every line has a blank.
#ifndef TENSOR_FORMATS_TABLES_ALIGNED_FIELDS_H
#define TENSOR_FORMATS_TABLES_ALIGNED_FIELDS_H

#include "tensor/formats/tables/aligned/split.h"

enum { MAX_ALIGNED_HEADER_WIDTH = 1024 }; // in characters

// Whether a word in lower case follows a capitalised one after a single space, as in `Mounted on`.
bool ts_continues_name(const Word *before, const Word *word);

// The fields of the whole lines of a text, whose first is the header. A gutter separates two of them only if each side
// has both a name and values of its own, or if the header leaves it wide. Values before the first name are labels.
// Others under no name go with the field before them, unless that is aligned to the right.
// The alignment has no columns if there would be too many.
Alignment ts_find_fields(const char *text, const char *end, bool final);

#endif

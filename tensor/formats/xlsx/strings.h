// The text of cells. Most of it lies in one table of *shared strings*, to which the cells refer by number.
#ifndef TENSOR_FORMATS_XLSX_STRINGS_H
#define TENSOR_FORMATS_XLSX_STRINGS_H

#include "tensor/formats/xlsx/package.h"

// Says which characters belong to a string. That may be in runs of different fonts, each with a `t` element. Those
// within `rPh` are only a guide to how Japanese is pronounced.
typedef struct {
    bool in_text, in_phonetic;
} RichText;

void ts_rich_text_element(RichText *rich, const char *name, bool starts);

static inline bool ts_rich_text_is_open(const RichText *rich) {
    return rich->in_text && !rich->in_phonetic;
}

// Replaces each `_xHHHH_`, which stands for a unit of UTF-16 that XML may be unable to hold. Gives the new length.
size_t ts_unescape_cell_text(char *text, size_t length);

// It starts zeroed.
typedef struct {
    Sink bytes;
    size_t *ends; // of each string in those
    size_t count, capacity;
    RichText rich;
} SharedStrings;

// The caller frees them even after a failure.
bool ts_read_shared_strings(const Blob *package, const char *path, SharedStrings *strings);
void ts_shared_strings_free(SharedStrings *strings);

const char *ts_shared_string(const SharedStrings *strings, size_t index, size_t *length);

#endif

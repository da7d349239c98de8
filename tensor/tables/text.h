// Columns of text as coded text.
#ifndef TENSOR_TABLES_TEXT_H
#define TENSOR_TABLES_TEXT_H

#include "tensor/core/text/coded_text.h"

// The coding that a str vector has, or else a new one. The caller releases it, also after a failure.
bool ts_encode_text(Tensor *column, TextCoding *coding);

// Joins str vectors into coded text, with one dictionary. If most of their rows are not coded, it sets `*joined` to
// NULL.
bool ts_concat_coded(Tensor *const *parts, size_t count, Tensor **joined);

#endif

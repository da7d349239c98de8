// Parquet's stored values as text: either as strings, or as codes in a dictionary that all threads share.
#ifndef TENSOR_FORMATS_PARQUET_READ_TEXT_H
#define TENSOR_FORMATS_PARQUET_READ_TEXT_H

#include <pthread.h>

#include "tensor/formats/parquet/read/values.h"

// Soon most text is known, and the threads can look it up all at once. The order of the codes depends on the threads.
typedef struct {
    pthread_rwlock_t lock;
    Dictionary dictionary;
} SharedDictionary;

// Sets a code for each span, and adds to `*added` how many of them were new.
bool ts_shared_dictionary_add(SharedDictionary *shared, const TextSpan *spans, size_t count, int32_t *codes,
                              size_t *added);

// With a dictionary, the elements are codes, as above. With NULL they are strings, which start empty.
bool ts_values_to_text(const PageValues *values, const ParquetColumn *column, SharedDictionary *shared, void *elements,
                       size_t *added);

#endif

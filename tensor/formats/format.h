// The file formats, their names, and telling them apart.
#ifndef TENSOR_FORMATS_FORMAT_H
#define TENSOR_FORMATS_FORMAT_H

#include "tensor/formats/io/encoding.h"

// Text is delimited text with any delimiter; csv and tsv say which it is.
typedef enum {
    TS_FORMAT_DETECT,
    TS_FORMAT_TEXT,
    TS_FORMAT_CSV,
    TS_FORMAT_TSV,
    TS_FORMAT_JSON,
    TS_FORMAT_JSONL,
    TS_FORMAT_LINES,
    TS_FORMAT_NPY,
    TS_FORMAT_NPZ,
    TS_FORMAT_XLSX,
    TS_FORMAT_SAFETENSORS,
    TS_FORMAT_IDX,
    TS_FORMAT_PNG,
    TS_FORMAT_PARQUET,
    TS_FORMAT_COUNT,
} FileFormat;

const char *ts_format_name(FileFormat format);

// Fails with a message that lists the names.
bool ts_format_named(const char *name, FileFormat *format);

static inline bool ts_format_is_delimited(FileFormat format) {
    return format >= TS_FORMAT_TEXT && format <= TS_FORMAT_TSV;
}

static inline bool ts_format_is_binary(FileFormat format) {
    return format >= TS_FORMAT_NPY;
}

// Makes an input ready for its parser. It decompresses it, gives text the first step of decoding (see encoding.h), and,
// if `*format` is TS_FORMAT_DETECT, sets it from the content. `*input` may be replaced, and is the caller's to close
// even after a failure.
bool ts_prepare_input(Input **input, const ReaderHost *host, const Encoding *encoding, FileFormat *format);

// Records that a pickle is refused, with advice.
bool ts_refuse_pickle(const char *what);

#endif

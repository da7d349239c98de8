// Python's format specs, applied to one element: [[fill]align][sign][z][#][0][width][grouping][.precision][type].
#ifndef INTERPRETER_DISPLAY_FORMAT_SPEC_H
#define INTERPRETER_DISPLAY_FORMAT_SPEC_H

#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/sink.h"

enum { FORMAT_MAX_WIDTH = 1000000, FORMAT_MAX_PRECISION = 1000000 };

// A character that was not given is 0.
typedef struct {
    char fill[TS_UTF8_MAX];
    size_t fill_length;
    char align, sign, grouping, type;
    bool positive_zero, alternate, zero_padded;
    int width;
    int precision; // -1 if not given
} FormatSpec;

bool format_spec_parse(const char *text, size_t length, FormatSpec *spec);

// These fail if the spec does not suit what is written.
bool format_spec_text(Sink *out, const FormatSpec *spec, const char *text, size_t length);
bool format_spec_element(Sink *out, const FormatSpec *spec, DType dtype, const void *element);

// As format_spec_text, for the ISO text of a datetime.
bool format_spec_time(Sink *out, const FormatSpec *spec, const char *text, size_t length);

#endif

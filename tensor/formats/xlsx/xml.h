// The parts of a workbook as XML events. expat parses them, and is loaded on first use.
//
// Names come without their namespace prefixes. Those differ between programs, and so do the namespaces themselves
// between the two editions of the standard.
#ifndef TENSOR_FORMATS_XLSX_XML_H
#define TENSOR_FORMATS_XLSX_XML_H

#include <string.h>

#include "tensor/formats/io/input.h"

enum { TS_MAX_XML_DEPTH = 256, TS_MAX_XML_TAG_BYTES = 1 << 22 };

// Names and values in turn, up to a NULL.
typedef const char **XmlAttributes;

// Any may be NULL. One that fails ends the parsing with its error.
typedef struct {
    bool (*start)(void *context, const char *name, XmlAttributes attributes);
    bool (*end)(void *context, const char *name);
    bool (*text)(void *context, const char *text, size_t length);
} XmlHandlers;

typedef struct XmlReader XmlReader;

// It takes the input over, which may be NULL after a failure to open it.
XmlReader *ts_xml_new(Input *input, const XmlHandlers *handlers, void *context);
void ts_xml_free(XmlReader *reader);

// Parses one more piece of the input.
bool ts_xml_step(XmlReader *reader, bool *finished);

// All of those steps.
bool ts_xml_parse(Input *input, const XmlHandlers *handlers, void *context);

// Or NULL.
const char *ts_xml_attribute(XmlAttributes attributes, const char *name);

// Whether an attribute's value, which may be NULL, is XML's true.
bool ts_xml_is_true(const char *value);

// Whether a value, which may be NULL, is an integer that is not negative. It records no error.
bool ts_xml_index(const char *value, int64_t *index);

static inline bool ts_xml_is(const char *text, const char *wanted) {
    return text && strcmp(text, wanted) == 0;
}

#endif

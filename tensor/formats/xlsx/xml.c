#include "tensor/formats/xlsx/xml.h"

#include <expat.h>

#include "tensor/core/memory.h"
#include "tensor/core/shape.h"
#include "tensor/core/system/shared_object.h"
#include "tensor/formats/text/number.h"

#define SYMBOLS(X)                    \
    X(XML_ParserCreate_MM)            \
    X(XML_SetUserData)                \
    X(XML_SetElementHandler)          \
    X(XML_SetCharacterDataHandler)    \
    X(XML_SetStartDoctypeDeclHandler) \
    X(XML_Parse)                      \
    X(XML_StopParser)                 \
    X(XML_GetErrorCode)               \
    X(XML_ErrorString)                \
    X(XML_ParserFree)

static TS_SYMBOL_TABLE(SYMBOLS) expat;

enum { PIECE_BYTES = 1 << 16 };

struct XmlReader {
    Input *input;
    XML_Parser parser;
    const XmlHandlers *handlers;
    void *context;
    int depth;
    size_t quiet_bytes; // parsed since the last event; expat goes over an unfinished tag again with each piece
    bool failed;        // the error is recorded, and any events that expat still has are dropped
};

static const char *local_name(const char *name) {
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

static void note_event(XmlReader *reader, bool ok) {
    reader->quiet_bytes = 0;
    if (ok)
        return;
    reader->failed = true;
    expat.XML_StopParser(reader->parser, XML_FALSE);
}

static bool enter_element(XmlReader *reader, const char *name, XmlAttributes attributes) {
    reader->depth++;
    if (reader->depth > TS_MAX_XML_DEPTH)
        return ts_fail("its XML is nested more than %d deep", TS_MAX_XML_DEPTH);
    return !reader->handlers->start || reader->handlers->start(reader->context, local_name(name), attributes);
}

static void on_start(void *context, const char *name, const char **attributes) {
    XmlReader *reader = context;
    if (!reader->failed)
        note_event(reader, enter_element(reader, name, attributes));
}

static void on_end(void *context, const char *name) {
    XmlReader *reader = context;
    reader->depth--;
    if (!reader->failed)
        note_event(reader, !reader->handlers->end || reader->handlers->end(reader->context, local_name(name)));
}

static void on_text(void *context, const char *text, int length) {
    XmlReader *reader = context;
    if (!reader->failed)
        note_event(reader, !reader->handlers->text || reader->handlers->text(reader->context, text, (size_t)length));
}

// The standard forbids one in a workbook. Without it there are no entities, which could expand without bound.
static void on_doctype(void *context, const char *name, const char *system_id, const char *public_id, int has_subset) {
    (void)name;
    (void)system_id;
    (void)public_id;
    (void)has_subset;
    note_event(context, ts_fail("its XML has a DOCTYPE, which can define entities and so is never read"));
}

static bool start_parser(XmlReader *reader) {
    static SharedObject object = TS_SHARED_OBJECT(EXPAT);
    static const XML_Memory_Handling_Suite allocator = {ts_alloc, ts_realloc, ts_free};
    if (!TS_SHARED_BIND(&object, SYMBOLS, &expat))
        return false;
    reader->parser = expat.XML_ParserCreate_MM(NULL, &allocator, NULL);
    if (!reader->parser)
        return false;
    expat.XML_SetUserData(reader->parser, reader);
    expat.XML_SetElementHandler(reader->parser, on_start, on_end);
    expat.XML_SetCharacterDataHandler(reader->parser, on_text);
    expat.XML_SetStartDoctypeDeclHandler(reader->parser, on_doctype);
    return true;
}

XmlReader *ts_xml_new(Input *input, const XmlHandlers *handlers, void *context) {
    XmlReader *reader = input ? ts_alloc(sizeof *reader) : NULL;
    if (!reader) {
        ts_input_close(input);
        return NULL;
    }
    *reader = (XmlReader){.input = input, .handlers = handlers, .context = context};
    if (start_parser(reader))
        return reader;
    ts_xml_free(reader);
    return NULL;
}

void ts_xml_free(XmlReader *reader) {
    if (!reader)
        return;
    if (reader->parser)
        expat.XML_ParserFree(reader->parser);
    ts_input_close(reader->input);
    ts_free(reader);
}

static bool fail_parsing(const XmlReader *reader) {
    enum XML_Error code = expat.XML_GetErrorCode(reader->parser);
    if (reader->failed)
        return false;
    if (code != XML_ERROR_NO_MEMORY)
        return ts_fail("its XML is damaged: %s", expat.XML_ErrorString(code));
    // The allocator's own message says more, if it was the allocator that refused.
    if (ts_error_status() != TS_NO_MEMORY)
        ts_error_set(TS_NO_MEMORY, "out of memory");
    return false;
}

bool ts_xml_step(XmlReader *reader, bool *finished) {
    Input *input = reader->input;
    if (!ts_input_fill(input, 1))
        return false;
    size_t length = (size_t)ts_min(input->length, PIECE_BYTES);
    *finished = length == 0;
    reader->quiet_bytes += length;
    if (expat.XML_Parse(reader->parser, input->data, (int)length, *finished) != XML_STATUS_OK)
        return fail_parsing(reader);
    ts_input_consume(input, length);
    if (reader->quiet_bytes > TS_MAX_XML_TAG_BYTES)
        return ts_fail("its XML has a tag or a comment of more than %d bytes", TS_MAX_XML_TAG_BYTES);
    return true;
}

bool ts_xml_parse(Input *input, const XmlHandlers *handlers, void *context) {
    XmlReader *reader = ts_xml_new(input, handlers, context);
    bool ok = reader != NULL;
    bool finished = false;
    while (ok && !finished)
        ok = ts_xml_step(reader, &finished);
    ts_xml_free(reader);
    return ok;
}

// `xmlns:r` declares a prefix, and is not the attribute `r`.
const char *ts_xml_attribute(XmlAttributes attributes, const char *name) {
    for (; attributes[0]; attributes += 2)
        if (ts_xml_is(local_name(attributes[0]), name) && strncmp(attributes[0], "xmlns:", strlen("xmlns:")) != 0)
            return attributes[1];
    return NULL;
}

bool ts_xml_is_true(const char *value) {
    return ts_xml_is(value, "1") || ts_xml_is(value, "true");
}

bool ts_xml_index(const char *value, int64_t *index) {
    ParsedNumber number;
    if (!value || !ts_parse_number(value, strlen(value), &number) || number.kind != TS_NUMBER_INTEGER)
        return false;
    *index = number.integer;
    return number.integer >= 0;
}

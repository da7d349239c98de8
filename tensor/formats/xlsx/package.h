// An Office document is a *package*: a zip archive of *parts*, which find each other through *relationships*.
#ifndef TENSOR_FORMATS_XLSX_PACKAGE_H
#define TENSOR_FORMATS_XLSX_PACKAGE_H

#include "tensor/formats/io/blob.h"
#include "tensor/formats/xlsx/xml.h"

bool ts_package_has(const Blob *package, const char *path, bool *found);

// The bytes of a part, which may unpack to TS_SPOOL_FACTOR times the memory limit. The package is borrowed.
Input *ts_package_open(const Blob *package, const char *path);

// Puts a part's path before the current error, and fails.
bool ts_package_blame(const char *path);

// Parses a whole part. An error names it.
bool ts_package_parse(const Blob *package, const char *path, const XmlHandlers *handlers, void *context);

typedef struct {
    String *id;
    String *type; // the last word of its URI, such as `worksheet`
    String *path; // of its target, from the package's root
} Relationship;

typedef struct {
    Relationship *items; // sorted by id
    size_t count, capacity;
} Relationships;

// Those of a part, or with the path "" of the package itself. There may be none. They start zeroed, and the caller
// frees them even after a failure.
bool ts_read_relationships(const Blob *package, const char *path, Relationships *relationships);
void ts_relationships_free(Relationships *relationships);

// Or NULL.
const Relationship *ts_relationship_with_id(const Relationships *relationships, String *id);

// The target of a relationship of the type or, if there is none, the path that such a part usually has.
const char *ts_related_path(const Relationships *relationships, const char *type, const char *usual);

#endif

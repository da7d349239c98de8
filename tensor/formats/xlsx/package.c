#include "tensor/formats/xlsx/package.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tensor/core/memory.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/binary/unzip.h"

// Case does not count in the names of parts, and some programs for Windows write them with backslashes.
static bool is_named(String *member, const char *path) {
    for (size_t i = 0; i < member->length; i++)
        if (member->bytes[i] == '\\')
            member->bytes[i] = '/';
    const char *name = member->bytes[0] == '/' ? member->bytes + 1 : member->bytes;
    return strcasecmp(name, path) == 0;
}

static bool find_member(const Blob *package, const char *path, ZipMember *member, bool *found) {
    ZipDirectory directory;
    if (!ts_unzip_directory(package, &directory))
        return false;
    *found = false;
    while (directory.next < directory.end && !*found) {
        String *name = ts_unzip_next(package, &directory, member);
        if (!name)
            return false;
        *found = is_named(name, path);
        ts_string_release(name);
    }
    return true;
}

bool ts_package_has(const Blob *package, const char *path, bool *found) {
    ZipMember member;
    return find_member(package, path, &member, found);
}

// Unpacking fails past the size that the directory gives, so a bomb is known before any of it is read.
Input *ts_package_open(const Blob *package, const char *path) {
    ZipMember member;
    bool found;
    if (!find_member(package, path, &member, &found))
        return NULL;
    if (!found)
        return ts_fail_null("it is missing from the workbook");
    if ((size_t)member.size / TS_SPOOL_FACTOR > ts_memory_limit()) {
        ts_error_set(TS_NO_MEMORY, "it unpacks to %" PRId64 " bytes, more than %d times the memory limit of %zu",
                     member.size, TS_SPOOL_FACTOR, ts_memory_limit());
        return NULL;
    }
    return ts_unzip_open(package, &member);
}

bool ts_package_blame(const char *path) {
    if (ts_error_status() != TS_INTERRUPTED)
        ts_error_prefix("%s: ", TS_ESCAPE(path, strlen(path)));
    return false;
}

bool ts_package_parse(const Blob *package, const char *path, const XmlHandlers *handlers, void *context) {
    return ts_xml_parse(ts_package_open(package, path), handlers, context) || ts_package_blame(path);
}

// What follows the last slash, or all of the path.
static const char *last_segment(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// Takes the last folder off a path that is empty or ends in a slash.
static void leave_folder(Sink *path) {
    if (path->length > 0)
        path->length--;
    while (path->length > 0 && path->data[path->length - 1] != '/')
        path->length--;
}

// A target starts from the folder of the part that has the relationship, unless it starts with a slash.
static String *resolve_target(const char *source, const char *target) {
    Sink path = {0};
    if (target[0] == '/')
        target++;
    else
        ts_sink_write(&path, source, (size_t)(last_segment(source) - source));
    while (strncmp(target, "./", 2) == 0 || strncmp(target, "../", 3) == 0) {
        if (target[1] == '.')
            leave_folder(&path);
        target = strchr(target, '/') + 1;
    }
    ts_sink_text(&path, target);
    return ts_sink_finish(&path);
}

typedef struct {
    Relationships *relationships;
    const char *source;
} RelationshipsRead;

static bool add_relationship(void *context, const char *name, XmlAttributes attributes) {
    const RelationshipsRead *read = context;
    Relationships *list = read->relationships;
    const char *id = ts_xml_attribute(attributes, "Id");
    const char *type = ts_xml_attribute(attributes, "Type");
    const char *target = ts_xml_attribute(attributes, "Target");
    if (!ts_xml_is(name, "Relationship") || !id || !type || !target)
        return true;
    if (!ts_reserve(&list->items, &list->capacity, list->count + 1, sizeof(Relationship)))
        return false;
    Relationship *added = &list->items[list->count++];
    added->id = ts_string_new(id, strlen(id));
    added->type = ts_string_new(last_segment(type), strlen(last_segment(type)));
    added->path = resolve_target(read->source, target);
    return added->id && added->type && added->path;
}

static int compare_ids(const void *a, const void *b) {
    return ts_string_compare(((const Relationship *)a)->id, ((const Relationship *)b)->id);
}

static bool read_if_present(const Blob *package, const char *path, RelationshipsRead *read) {
    static const XmlHandlers handlers = {.start = add_relationship};
    bool found;
    if (!ts_package_has(package, path, &found))
        return false;
    return !found || ts_package_parse(package, path, &handlers, read);
}

// Those of `a/b.xml` are in `a/_rels/b.xml.rels`.
bool ts_read_relationships(const Blob *package, const char *path, Relationships *relationships) {
    Sink text = {0};
    ts_sink_write(&text, path, (size_t)(last_segment(path) - path));
    ts_sink_printf(&text, "_rels/%s.rels", last_segment(path));
    const char *part = ts_sink_cstring(&text);
    bool ok = part && read_if_present(package, part, &(RelationshipsRead){relationships, path});
    ts_sink_free(&text);
    if (ok && relationships->count > 0)
        qsort(relationships->items, relationships->count, sizeof(Relationship), compare_ids);
    return ok;
}

void ts_relationships_free(Relationships *relationships) {
    for (size_t i = 0; i < relationships->count; i++) {
        ts_string_release(relationships->items[i].id);
        ts_string_release(relationships->items[i].type);
        ts_string_release(relationships->items[i].path);
    }
    ts_free(relationships->items);
    *relationships = (Relationships){0};
}

const Relationship *ts_relationship_with_id(const Relationships *relationships, String *id) {
    if (relationships->count == 0)
        return NULL;
    Relationship key = {.id = id};
    return bsearch(&key, relationships->items, relationships->count, sizeof key, compare_ids);
}

const char *ts_related_path(const Relationships *relationships, const char *type, const char *usual) {
    for (size_t i = 0; i < relationships->count; i++)
        if (strcmp(relationships->items[i].type->bytes, type) == 0)
            return relationships->items[i].path->bytes;
    return usual;
}

#include "tests/fuzz/workbook.h"

#include <zlib.h>

static void write_number(Sink *sink, uint64_t number, size_t bytes) {
    ts_sink_write(sink, &number, bytes);
}

// What a member's local header and its entry in the directory share, for one that is not compressed.
static void write_description(Sink *sink, const char *path, const char *bytes, size_t length) {
    ts_sink_repeat(sink, 0, 10); // version, flags, method, time and date
    write_number(sink, crc32(0, (const Bytef *)bytes, (uInt)length), 4);
    write_number(sink, length, 4);
    write_number(sink, length, 4);
    write_number(sink, strlen(path), 2);
    write_number(sink, 0, 2); // the length of the extra fields
}

static void add_member(Sink *archive, Sink *directory, const char *path, const char *bytes, size_t length) {
    ts_sink_write(directory, "PK\1\2\0\0", 6);
    write_description(directory, path, bytes, length);
    ts_sink_repeat(directory, 0, 10); // comment, disk and attributes
    write_number(directory, archive->length, 4);
    ts_sink_text(directory, path);

    ts_sink_text(archive, "PK\3\4");
    write_description(archive, path, bytes, length);
    ts_sink_text(archive, path);
    ts_sink_write(archive, bytes, length);
}

void fuzz_write_workbook(Sink *archive, const char *bytes, size_t length) {
    static const char *const paths[] = {"xl/sheets/0.xml", "xl/text.xml", "xl/looks.xml", "xl/workbook.xml",
                                        "xl/_rels/workbook.xml.rels"};
    Sink directory = {0};
    size_t at = 0;
    for (size_t i = 0; i < sizeof paths / sizeof *paths && at < length; i++) {
        size_t part = strnlen(bytes + at, length - at);
        add_member(archive, &directory, paths[i], bytes + at, part);
        at += part + 1;
    }
    size_t start = archive->length;
    ts_sink_write(archive, directory.data, directory.length);
    ts_sink_text(archive, "PK\5\6");
    ts_sink_repeat(archive, 0, 8); // disks and counts
    write_number(archive, directory.length, 4);
    write_number(archive, start, 4);
    write_number(archive, 0, 2); // the length of the comment
    ts_sink_free(&directory);
}

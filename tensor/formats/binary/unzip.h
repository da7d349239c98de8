// Reading zip archives, also past 4 GB and 65,535 members. minizip 1.1 can write those, but not read them.
#ifndef TENSOR_FORMATS_BINARY_UNZIP_H
#define TENSOR_FORMATS_BINARY_UNZIP_H

#include "tensor/formats/io/blob.h"

// The longest name or comment.
enum { TS_ZIP_MAX_TEXT = 0xffff };

// Offsets in the archive. The directory has more entries while `next` is below `end`.
typedef struct {
    int64_t next, end;
    int64_t comment;
    size_t comment_length;
} ZipDirectory;

typedef struct {
    int64_t size, stored_size;
    int64_t start; // of the header before its data
    uint32_t checksum;
    uint16_t flags, method;
} ZipMember;

bool ts_unzip_directory(const Blob *archive, ZipDirectory *directory);

// Takes the directory's next entry, and gives the member's name.
String *ts_unzip_next(const Blob *archive, ZipDirectory *directory, ZipMember *member);

// The member's bytes, whose checksum is checked at their end. The archive is borrowed.
Input *ts_unzip_open(const Blob *archive, const ZipMember *member);

#endif

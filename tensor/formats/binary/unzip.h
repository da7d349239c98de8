// Reading zip archives, also past 4 GB and 65,535 members.
//
// No library at hand opens every npz file that tsl has saved. minizip 1.1 cannot read past 4 GB. libzip 1.7 refuses
// what minizip writes for more than 65,535 members, and a name with a control character. It also takes an array that
// happens to hold the bytes of an empty archive for the archive itself, and then silently finds no members.
#ifndef TENSOR_FORMATS_BINARY_UNZIP_H
#define TENSOR_FORMATS_BINARY_UNZIP_H

#include "tensor/formats/io/blob.h"

// The longest name or comment.
enum { TS_MAX_ZIP_TEXT = 0xffff };

// Offsets in the archive. The central directory has more entries while `next` is below `end`.
typedef struct {
    int64_t next, end;
    int64_t comment;
    size_t comment_length;
} ZipDirectory;

typedef struct {
    int64_t size, compressed_size;
    int64_t local_header; // its offset; the data follows it
    uint32_t crc;
    uint16_t flags, method;
} ZipMember;

bool ts_unzip_directory(const Blob *archive, ZipDirectory *directory);

// Takes the directory's next entry, and gives the member's name.
String *ts_unzip_next(const Blob *archive, ZipDirectory *directory, ZipMember *member);

// The name of the member that starts an input, which is not consumed. It is empty if the input is too short to show
// one.
String *ts_unzip_first_name(Input *input);

// The member's bytes, whose checksum is checked at their end. The archive is borrowed.
Input *ts_unzip_open(const Blob *archive, const ZipMember *member);

#endif

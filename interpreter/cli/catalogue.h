// Going through the library's rows in the manual's order, for help, completion and the reference.
#ifndef INTERPRETER_CLI_CATALOGUE_H
#define INTERPRETER_CLI_CATALOGUE_H

#include "interpreter/library/library.h"
#include "tensor/formats/io/sink.h"

// It leaves out the rows that programs cannot use. Apart from `topics` and `title`, it starts zeroed:
//
//     for (RowCursor at = {.topics = topics}; catalogue_next_row(&at);)
typedef struct {
    const LibraryTopic *const *topics;
    const char *title; // if it is set, only the rows under that title count
    const LibraryRow *row;
    size_t topic, next;
} RowCursor;
bool catalogue_next_row(RowCursor *cursor);

// Topics may share a title, and then make one section. This gives each title once. Apart from `topics`,
// it starts zeroed.
typedef struct {
    const LibraryTopic *const *topics;
    const char *title;
    size_t next_topic;
} TitleCursor;
bool catalogue_next_title(TitleCursor *cursor);

// The length of a row's namespace with its dot, or 0.
size_t catalogue_namespace_length(const LibraryRow *row);

// With a `!` if the function gives an action.
void catalogue_write_signature(Sink *out, const LibraryRow *row);

#endif

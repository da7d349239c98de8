// The rows or the lines of an input, as fields. They are read on demand, or ahead of it on a thread.
#ifndef STDLIB_FILES_FEED_H
#define STDLIB_FILES_FEED_H

#include "tensor/formats/tables/table.h"

typedef struct Feed Feed;

// Without options, each row is one line as a string. The input is borrowed until the feed is freed, and so is whatever
// the options point to.
Feed *feed_new(Input *input, const TableOptions *options, bool read_ahead);

// This also ends the thread.
void feed_free(Feed *feed);

// Gives the next row, if one arrives within about the time given. It is borrowed until the next call.
RowStatus feed_next(Feed *feed, int wait_ms, const Field **fields, size_t *count);

// Once there has been a row: a column's name, or NULL without a header.
String *feed_name(const Feed *feed, size_t column);

#endif

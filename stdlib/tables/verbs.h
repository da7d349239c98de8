// What the released functions of sequences and tensors do with a table.
#ifndef STDLIB_TABLES_VERBS_H
#define STDLIB_TABLES_VERBS_H

#include "interpreter/library/library.h"

// `filter`, where the first argument is a record.
Value table_filter(Invocation *call);

// `take` or `skip`, likewise.
Value table_cut(Invocation *call, bool front);

// `concat`, where the first argument is a tuple of records.
Value table_concat(Invocation *call);

#endif

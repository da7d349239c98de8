// The memory that a whole table is parsed into, which then becomes its tensors without a copy.
//
// Integers are stored as floats until the end, where that is exact. So the commonest surprise in a column, a late
// fraction or gap, needs no second pass over the text.
#ifndef TENSOR_FORMATS_TABLES_STORE_H
#define TENSOR_FORMATS_TABLES_STORE_H

#include <stdatomic.h>

#include "tensor/formats/tables/layout.h"

// Where and how one column is stored.
typedef struct {
    DType dtype;
    bool decimal_comma;
    bool certainly_text; // no later cell can change that, so its cells are not judged
    void *block;         // NULL for the later columns of a matrix, which lie in the block of the first
    char *first;         // the element of row 0
    size_t stride;       // in bytes
    atomic_int digits;   // the most that a number has had
} ColumnStore;

typedef struct {
    const TableLayout *layout;
    bool matrix; // all the columns share one tensor
    size_t count;
    ColumnStore *columns;
    int64_t rows; // it owns the strings of this many
} TableStore;

// What one thread keeps while it stores rows. It starts zeroed, with room for the evidence of each column.
enum { RECENT_STRINGS = 1024 };
typedef struct {
    String *recent[RECENT_STRINGS]; // by hash, and borrowed from the columns, so that equal cells share a string
    Evidence seen[];
} StoreWorker;

// Makes room for the columns as the layout now has them. The caller frees the store even after a failure.
bool ts_store_allocate(TableStore *store, const TableLayout *layout, int64_t rows);
void ts_store_free(TableStore *store);

// Threads may store different rows at once. A cell that does not suit its column leaves a wrong element, and evidence
// that says so.
bool ts_store_row(const TableStore *store, StoreWorker *worker, const TableCell *cells, int64_t row);

// Whether the cells are stored as the layout calls for, now that its evidence has grown.
bool ts_store_suits_layout(const TableStore *store);

// Moves rows up over ones that were never stored. Set `rows` after the last move.
void ts_store_move_rows(TableStore *store, int64_t to, int64_t from, int64_t count);

// Hands the memory over to the tensors of a zeroed table.
bool ts_store_take_table(TableStore *store, Table *table);

#endif

#include "tensor/formats/tables/store.h"

#include "tensor/core/pool.h"

enum { MAX_SHARED_STRING_BYTES = 64, CONVERSION_TASK_ELEMENTS = 1 << 16 };

static bool is_numeric(DType dtype) {
    return dtype == TS_I64 || dtype == TS_F64;
}

// How many columns each tensor of the result has.
static size_t tensor_width(const TableStore *store) {
    return store->matrix ? store->count : 1;
}

// The dtype of the tensor that starts at a column.
static DType result_dtype(const TableStore *store, size_t first) {
    const TableColumn *columns = &store->layout->columns[first];
    for (size_t i = 0; i < tensor_width(store); i++)
        if (columns[i].dtype == TS_F64)
            return TS_F64;
    return columns[0].dtype;
}

// What its elements are until the end.
static DType stored_dtype(const TableStore *store, size_t first) {
    DType dtype = result_dtype(store, first);
    if (dtype != TS_I64)
        return dtype;
    for (size_t i = first; i < first + tensor_width(store); i++)
        if (store->layout->columns[i].seen & SEEN_BIG)
            return TS_I64;
    return TS_F64;
}

static bool allocate_tensor(TableStore *store, size_t first) {
    size_t width = tensor_width(store);
    DType dtype = stored_dtype(store, first);
    size_t element_bytes = (size_t)ts_dtype_size(dtype);
    size_t bytes;
    if (__builtin_mul_overflow((size_t)store->rows, width * element_bytes, &bytes))
        return ts_fail("the table is too large");
    void *block = dtype == TS_STR ? ts_alloc_zeroed(1, bytes + TS_ALIGNMENT) : ts_alloc(bytes + TS_ALIGNMENT);
    if (!block)
        return false;
    for (size_t i = 0; i < width; i++) {
        const TableColumn *column = &store->layout->columns[first + i];
        store->columns[first + i] = (ColumnStore){.dtype = dtype,
                                                  .decimal_comma = column->decimal_comma,
                                                  .certainly_text = column->seen & (SEEN_TEXT | SEEN_CODE),
                                                  .first = (char *)ts_align(block) + i * element_bytes,
                                                  .stride = width * element_bytes};
    }
    store->columns[first].block = block;
    return true;
}

bool ts_store_allocate(TableStore *store, const TableLayout *layout, int64_t rows) {
    *store = (TableStore){.layout = layout, .matrix = ts_is_matrix(layout), .count = layout->count, .rows = rows};
    store->columns = ts_alloc_zeroed(store->count, sizeof(ColumnStore));
    if (!store->columns)
        return false;
    for (size_t first = 0; first < store->count; first += tensor_width(store))
        if (!allocate_tensor(store, first))
            return false;
    return true;
}

void ts_store_free(TableStore *store) {
    for (size_t i = 0; store->columns && i < store->count; i++) {
        const ColumnStore *column = &store->columns[i];
        if (column->block && column->dtype == TS_STR)
            for (int64_t row = 0; row < store->rows; row++)
                ts_string_release(((String **)column->first)[row]);
        ts_free(column->block);
    }
    ts_free(store->columns);
    *store = (TableStore){0};
}

// Each thread shares only the strings that it made, since their counts are not atomic.
static String *shared_string(StoreWorker *worker, const TableCell *cell, const Dialect *dialect) {
    bool may_differ_from_text = cell->escaped || cell->text[0] == '\'';
    if (cell->length > MAX_SHARED_STRING_BYTES || may_differ_from_text)
        return ts_cell_string(cell, dialect);
    String **slot = &worker->recent[ts_hash_bytes(cell->text, cell->length) % RECENT_STRINGS];
    if (*slot && (*slot)->length == cell->length && memcmp((*slot)->bytes, cell->text, cell->length) == 0)
        return ts_string_retain(*slot);
    *slot = ts_cell_string(cell, dialect);
    return *slot;
}

// The greatest is soon found, and after that the threads only read it.
static inline void note_digits(ColumnStore *column, int digits) {
    int most = atomic_load_explicit(&column->digits, memory_order_relaxed);
    while (digits > most && !atomic_compare_exchange_weak(&column->digits, &most, digits)) {
    }
}

bool ts_store_row(const TableStore *store, StoreWorker *worker, const TableCell *cells, int64_t row) {
    assert(row < store->rows);
    DecimalOption decimal = store->layout->decimal;
    for (size_t i = 0; i < store->count; i++) {
        ColumnStore *column = &store->columns[i];
        char *element = column->first + (size_t)row * column->stride;
        ParsedNumber number = {0};
        if (!column->certainly_text)
            worker->seen[i] |= ts_judge_cell(&cells[i], decimal, column->decimal_comma, &number);
        note_digits(column, number.digits);
        if (column->dtype == TS_F64) {
            *(double *)element = number.real;
        } else if (column->dtype == TS_I64) {
            *(int64_t *)element = number.integer;
        } else if (column->dtype == TS_DATETIME) {
            *(int64_t *)element = ts_cell_time(&cells[i]);
        } else if (column->dtype == TS_BOOL) {
            *element = number.integer != 0;
        } else if (cells[i].length > 0 && cells[i].type != CELL_GAP) {
            String *string = shared_string(worker, &cells[i], &store->layout->dialect);
            if (!string)
                return false;
            *(String **)element = string;
        }
    }
    return true;
}

bool ts_store_suits_layout(const TableStore *store) {
    const TableLayout *layout = store->layout;
    assert(store->count == layout->count);
    if (store->matrix != ts_is_matrix(layout))
        return false;
    for (size_t first = 0; first < store->count; first += tensor_width(store))
        if (store->columns[first].dtype != stored_dtype(store, first))
            return false;
    for (size_t i = 0; i < store->count; i++) {
        const ColumnStore *column = &store->columns[i];
        if (column->dtype != TS_STR && column->decimal_comma != layout->columns[i].decimal_comma)
            return false;
    }
    return true;
}

void ts_store_move_rows(TableStore *store, int64_t to, int64_t from, int64_t count) {
    assert(to <= from && from + count <= store->rows);
    if (to == from)
        return;
    for (size_t first = 0; first < store->count; first += tensor_width(store)) {
        const ColumnStore *column = &store->columns[first];
        memmove(column->first + (size_t)to * column->stride, column->first + (size_t)from * column->stride,
                (size_t)count * column->stride);
    }
}

static void convert_to_integers(void *context, int64_t index, int worker) {
    (void)worker;
    const Tensor *tensor = context;
    int64_t start = index * CONVERSION_TASK_ELEMENTS;
    int64_t end = ts_min(start + CONVERSION_TASK_ELEMENTS, tensor->size);
    for (int64_t i = start; i < end; i++) {
        double real;
        memcpy(&real, tensor->data + i * (int64_t)sizeof real, sizeof real);
        ((int64_t *)tensor->data)[i] = (int64_t)real;
    }
}

static Tensor *take_tensor(TableStore *store, size_t first) {
    ColumnStore *column = &store->columns[first];
    DType dtype = result_dtype(store, first);
    Shape shape = {store->matrix ? 2 : 1, {store->rows, (int64_t)store->count}};
    Tensor *tensor = ts_adopt((ElementType){dtype, .weak = ts_is_number(dtype)}, &shape, column->block, column->first);
    column->block = NULL;
    for (size_t i = 0; tensor && is_numeric(dtype) && i < tensor_width(store); i++)
        tensor->text_digits = (uint8_t)ts_max(tensor->text_digits, atomic_load(&column[i].digits));
    if (tensor && column->dtype != dtype) {
        assert(column->dtype == TS_F64 && dtype == TS_I64);
        ts_parallel_whole(ts_pieces(tensor->size, CONVERSION_TASK_ELEMENTS), convert_to_integers, tensor);
    }
    return tensor;
}

bool ts_store_take_table(TableStore *store, Table *table) {
    size_t count = store->count / tensor_width(store);
    table->columns = ts_alloc_zeroed(count, sizeof(Tensor *));
    if (!table->columns)
        return false;
    if (store->layout->header) {
        table->names = ts_alloc_zeroed(count, sizeof(String *));
        if (!table->names)
            return false;
    }
    table->count = count;
    for (size_t i = 0; i < count; i++) {
        table->columns[i] = take_tensor(store, i);
        if (!table->columns[i])
            return false;
        if (table->names)
            table->names[i] = ts_string_retain(store->layout->columns[i].name);
    }
    return true;
}

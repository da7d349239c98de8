#include "tensor/tables/rows.h"

#include <string.h>

#include "tensor/core/text/coded_text.h"
#include "tensor/tables/shares.h"

enum {
    TASK_BYTES = 1 << 18,
    PREFETCH_ROWS = 32,
    MIN_CODED_ROWS = 64,
    MAX_WAITING_DEPTH = 16, // of results that wait for one another, since reading them recurses
};

// ---- Moving the elements

typedef struct {
    char *out;
    const char *column;
    const int32_t *rows;
    size_t row_bytes;
} RowMove;

static inline __attribute__((always_inline)) void move_rows(size_t bytes, RowMove move, int64_t first, int64_t end) {
    for (int64_t i = first; i < end; i++) {
        __builtin_prefetch(move.column + (size_t)move.rows[ts_min(i + PREFETCH_ROWS, end - 1)] * bytes);
        memcpy(move.out + (size_t)i * bytes, move.column + (size_t)move.rows[i] * bytes, bytes);
    }
}

static void move_chunk(void *context, int64_t first, int64_t end) {
    const RowMove *move = context;
    switch (move->row_bytes) {
    case 1: move_rows(1, *move, first, end); break;
    case 2: move_rows(2, *move, first, end); break;
    case 4: move_rows(4, *move, first, end); break;
    case 8: move_rows(8, *move, first, end); break;
    default: move_rows(move->row_bytes, *move, first, end);
    }
}

// Strings are moved as plain pointers.
static bool move_elements(void *out, Tensor *column, const Tensor *rows) {
    if (!ts_fetch(column))
        return false;
    int64_t row_bytes = ts_shape_product(&column->shape, 1, ts_rank(column)) * ts_dtype_size(column->dtype);
    if (row_bytes == 0)
        return true;
    RowMove move = {out, column->data, ts_i32_elements(rows), (size_t)row_bytes};
    return ts_each_chunk(rows->size, ts_pieces(TASK_BYTES, row_bytes), move_chunk, &move);
}

// ---- Text

// Leaves the coding zeroed if the column has none.
static bool take_codes(Tensor *column, const Tensor *rows, TextCoding *taken) {
    TextCoding whole;
    if (!ts_find_coding(column, &whole))
        return false;
    if (!whole.codes)
        return true;
    assert(whole.dictionary);
    *taken = (TextCoding){ts_retain(whole.dictionary), ts_new_i32(rows->size)};
    bool ok = taken->codes && move_elements(taken->codes->data, whole.codes, rows);
    ts_coding_release(&whole);
    return ok;
}

// `out` starts as empty strings, and is so again after a failure.
static bool fill_strings(String **out, size_t count, Tensor *column, const Tensor *rows) {
    TextCoding taken = {0};
    bool ok = take_codes(column, rows, &taken);
    if (ok && taken.codes)
        ok = move_elements(out, taken.dictionary, taken.codes);
    else if (ok)
        ok = move_elements(out, column, rows);
    for (size_t i = 0; i < count; i++)
        out[i] = ok ? ts_string_retain(out[i]) : NULL;
    ts_coding_release(&taken);
    return ok;
}

// ---- Results that are written on first use

typedef struct {
    DataSource source;
    Tensor *column, *rows;
    int depth;
} WaitingRows;

static bool read_rows(DataSource *source, void *data, size_t bytes) {
    const WaitingRows *waiting = (WaitingRows *)source;
    if (waiting->column->dtype == TS_STR)
        return fill_strings(data, bytes / sizeof(String *), waiting->column, waiting->rows);
    return move_elements(data, waiting->column, waiting->rows);
}

static bool read_coding_of_rows(DataSource *source, TextCoding *coding) {
    const WaitingRows *waiting = (WaitingRows *)source;
    if (!take_codes(waiting->column, waiting->rows, coding))
        return false;
    // A few rows must not keep a large dictionary alive.
    if (coding->codes && !ts_coding_repays(coding->dictionary, waiting->rows->size))
        ts_coding_release(coding);
    return true;
}

static void release_rows(DataSource *source) {
    WaitingRows *waiting = (WaitingRows *)source;
    ts_release(waiting->column);
    ts_release(waiting->rows);
    ts_free(waiting);
}

// Text is left undecoded.
static bool settle(Tensor *column) {
    if (!ts_buffer_read_coding(column->buffer))
        return false;
    return column->buffer->coding || ts_fetch(column);
}

static int waiting_depth(const Tensor *column) {
    const DataSource *source = column->buffer->source;
    if (source && source->read == read_rows)
        return ((const WaitingRows *)source)->depth;
    return 0;
}

Tensor *ts_take_rows_later(Tensor *column, Tensor *rows) {
    assert(ts_is_computed(column) && column->contiguous && ts_rank(column) > 0);
    Shape shape = rows->shape;
    for (int axis = 1; axis < ts_rank(column); axis++)
        if (!ts_shape_append(&shape, ts_dim(column, axis)))
            return NULL;
    if (waiting_depth(column) == MAX_WAITING_DEPTH && !settle(column))
        return NULL;
    WaitingRows *waiting = ts_alloc(sizeof *waiting);
    if (!waiting)
        return NULL;
    DataSource source = {.read = read_rows, .release = release_rows};
    if (column->dtype == TS_STR && shape.rank == 1 && rows->size >= MIN_CODED_ROWS)
        source.read_coding = read_coding_of_rows;
    *waiting = (WaitingRows){source, ts_retain(column), ts_retain(rows), waiting_depth(column) + 1};
    Tensor *taken = ts_from_source(ts_type(column), &shape, &waiting->source);
    if (taken)
        taken->text_digits = column->text_digits;
    return taken;
}

Tensor *ts_take_rows(Tensor *column, Tensor *rows) {
    bool is_unread = column->buffer->source && !column->buffer->coding;
    Tensor *taken = ts_take_rows_later(column, rows);
    if (!taken || is_unread || settle(taken))
        return taken;
    ts_release(taken);
    return NULL;
}

// A chunk holds the rows that start in its share of the bytes. Each thread guesses that its first line break ends a
// row, which is wrong only inside a quoted cell. A pass in order then finds each wrong guess, because that chunk does
// not start where the one before it ends, and measures it again.
#include "tensor/formats/tables/chunks.h"

#include <inttypes.h>

#include "tensor/core/pool.h"
#include "tensor/core/text/utf8.h"

// What is read beyond a chunk's share at first, in the hope that its last row ends there.
enum { FIRST_OVERSHOOT_BYTES = 1 << 12 };

static int64_t share_end(const Chunks *chunks, int64_t index) {
    return ts_min((int64_t)chunks->layout->start + (index + 1) * CHUNK_BYTES, chunks->blob->size);
}

// It reads no further than the end of the blob.
static bool read_window(const Chunks *chunks, ChunkWindow *window, int64_t start, int64_t end) {
    end = ts_min(end, chunks->blob->size);
    size_t length = (size_t)(end - start);
    if (!ts_reserve(&window->text, &window->capacity, length + 1, 1))
        return false;
    if (!ts_blob_read(chunks->blob, start, window->text, length))
        return false;
    window->text[length] = '\0';
    TableScanner *scanner = &window->scanner;
    scanner->host = chunks->layout->host;
    ts_scanner_set_dialect(scanner, chunks->layout->dialect);
    ts_scanner_set_text(scanner, window->text, length, end == chunks->blob->size, 0);
    scanner->after_cr = false;
    return true;
}

// The start of the line after the one that holds `p`, or NULL if the window does not show it.
static const char *next_line(const TableScanner *scanner, const char *p) {
    while (p < scanner->end && !ts_is_line_end(*p))
        p++;
    if (scanner->end - p < 2)
        return scanner->final ? scanner->end : NULL;
    return p[0] == '\r' && p[1] == '\n' ? p + 2 : p + 1;
}

static bool ends_cell(char byte, char delimiter) {
    return byte == delimiter || ts_is_line_end(byte);
}

// Whether each quote is part of a plainly quoted cell that ends on its line, as in most files that have any. A doubled
// quote passes as the end of one such cell and the start of another.
static bool quotes_stay_on_their_lines(const char *start, const char *end, char delimiter) {
    for (;;) {
        const char *opening = memchr(start, '"', (size_t)(end - start));
        if (!opening)
            return true;
        if (opening > start && !ends_cell(opening[-1], delimiter))
            return false;
        const char *closing = opening + 1;
        while (closing < end && *closing != '"' && !ts_is_line_end(*closing))
            closing++;
        if (closing == end || *closing != '"')
            return false;
        start = closing + 1;
        if (start < end && *start != '"' && !ends_cell(*start, delimiter))
            return false;
    }
}

typedef enum { MEASURED, WINDOW_TOO_SHORT, MEASURING_FAILED } MeasureResult;

// Where a cell may hold a line break, only scanning finds the rows. This leaves the scanner at the end of the chunk.
static MeasureResult measure_by_scanning(Chunk *chunk, TableScanner *scanner, const char *limit) {
    chunk->max_rows = 0;
    scanner->line = chunk->first_line;
    while (scanner->at < limit) {
        ScanResult result = ts_scan_row(scanner);
        if (result == SCAN_FAILED)
            return MEASURING_FAILED;
        if (result == SCAN_END || scanner->after_cr)
            return WINDOW_TOO_SHORT;
        if (result == SCAN_ROW)
            chunk->max_rows++;
    }
    chunk->lines = scanner->line - chunk->first_line;
    return MEASURED;
}

// Where every line break ends a row, counting them is enough.
static void measure_by_counting(Chunk *chunk, const char *start, const char *end) {
    chunk->lines = ts_count_line_ends(start, (size_t)(end - start));
    if (end > start && !ts_is_line_end(end[-1]))
        chunk->lines++;
    chunk->max_rows = chunk->lines;
}

// For a table whose empty cells take no room, so that its length does not bound its rows. The lines of a sheet that
// lie between its rows have no bytes, and must claim no memory.
static int64_t count_filled_lines(const char *start, const char *end) {
    int64_t count = 0;
    for (const char *p = start; p < end; p++)
        count += !ts_is_line_end(*p) && (p == start || ts_is_line_end(p[-1]));
    return count;
}

// Measures the rows from the scanner's place that start before `limit`.
static MeasureResult measure_window(const Chunks *chunks, Chunk *chunk, TableScanner *scanner, const char *limit) {
    const char *start = scanner->at;
    const char *end = start < limit ? next_line(scanner, limit - 1) : start;
    if (!end)
        return WINDOW_TOO_SHORT;
    if (scanner->dialect.quote && !quotes_stay_on_their_lines(start, end, scanner->dialect.delimiter)) {
        MeasureResult result = measure_by_scanning(chunk, scanner, limit);
        if (result != MEASURED)
            return result;
        end = scanner->at;
    } else {
        measure_by_counting(chunk, start, end);
    }
    // A row that is not ragged has a byte for each cell but perhaps one. So many blank lines claim no more memory.
    if (scanner->dialect.alignment.count == 0 && scanner->dialect.sheet_columns == 0)
        chunk->max_rows = ts_min(chunk->max_rows, (end - start + 1) / (int64_t)chunks->layout->count);
    else
        chunk->max_rows = count_filled_lines(start, end);
    chunk->end = chunk->start + (end - start);
    chunk->is_utf8 = ts_is_utf8(start, (size_t)(end - start));
    chunk->measured = true;
    return MEASURED;
}

// A failure here only leaves the chunk to the pass in order, which reports it if it is real.
static void guess_chunk(void *context, int64_t index, int worker) {
    Chunks *chunks = context;
    Chunk *chunk = &chunks->items[index];
    ChunkWindow *window = &chunks->windows[worker];
    // The byte before the share shows whether a line starts with the share's first.
    int64_t from = index == 0 ? (int64_t)chunks->layout->start : share_end(chunks, index - 1) - 1;
    int64_t limit = share_end(chunks, index);
    if (!read_window(chunks, window, from, limit + FIRST_OVERSHOOT_BYTES))
        return;
    const char *start = index == 0 ? window->text : next_line(&window->scanner, window->text);
    if (!start)
        return;
    window->scanner.at = start;
    chunk->start = from + (start - window->text);
    measure_window(chunks, chunk, &window->scanner, window->text + (limit - from));
}

// Measures a chunk whose start is known, in longer and longer windows.
static bool measure_chunk(const Chunks *chunks, Chunk *chunk, int64_t limit) {
    ChunkWindow *window = &chunks->windows[0];
    for (int64_t overshoot = FIRST_OVERSHOOT_BYTES; overshoot <= TS_MAX_LINE_BYTES; overshoot *= 4) {
        if (!read_window(chunks, window, chunk->start, limit + overshoot))
            return false;
        MeasureResult result = measure_window(chunks, chunk, &window->scanner, window->text + (limit - chunk->start));
        if (result != WINDOW_TOO_SHORT)
            return result == MEASURED;
    }
    return ts_fail("a row at or after line %" PRId64 " is longer than the limit of %d bytes; "
                   "perhaps a quote is not closed",
                   chunk->first_line, TS_MAX_LINE_BYTES);
}

// Goes through the chunks in order. It mends each wrong guess, and numbers their lines and rows.
static bool join_chunks(Chunks *chunks) {
    int64_t at = (int64_t)chunks->layout->start;
    int64_t line = chunks->layout->line;
    for (int64_t i = 0; i < chunks->count; i++) {
        Chunk *chunk = &chunks->items[i];
        int64_t limit = share_end(chunks, i);
        // One long row can cover a whole share, whose chunk is then empty.
        if (!chunk->measured || chunk->start != at)
            *chunk = (Chunk){.start = at, .end = at, .measured = at >= limit, .is_utf8 = true};
        chunk->first_line = line;
        chunk->first_row = chunks->max_rows;
        if (!chunk->measured && !measure_chunk(chunks, chunk, limit))
            return false;
        at = chunk->end;
        line += chunk->lines;
        chunks->max_rows += chunk->max_rows;
        chunks->is_utf8 &= chunk->is_utf8;
    }
    return true;
}

bool ts_cut_chunks(Chunks *chunks, const Blob *blob, const TableLayout *layout) {
    assert(layout->count > 0);
    int64_t bytes = ts_max(blob->size - (int64_t)layout->start, 0);
    *chunks = (Chunks){.blob = blob, .layout = layout, .count = ts_pieces(bytes, CHUNK_BYTES), .is_utf8 = true};
    chunks->windows = ts_alloc_zeroed((size_t)ts_threads(), sizeof(ChunkWindow));
    if (!chunks->windows)
        return false;
    chunks->items = ts_alloc_zeroed((size_t)chunks->count, sizeof(Chunk));
    if (!chunks->items)
        return false;
    if (chunks->count > 1 && !ts_parallel(chunks->count, guess_chunk, chunks))
        return false;
    return join_chunks(chunks);
}

void ts_chunks_free(Chunks *chunks) {
    for (int i = 0; chunks->windows && i < ts_threads(); i++) {
        ts_free(chunks->windows[i].text);
        ts_scanner_free(&chunks->windows[i].scanner);
    }
    ts_free(chunks->windows);
    ts_free(chunks->items);
    *chunks = (Chunks){0};
}

TableScanner *ts_open_chunk(const Chunks *chunks, int64_t index, int worker) {
    const Chunk *chunk = &chunks->items[index];
    assert(chunk->measured);
    ChunkWindow *window = &chunks->windows[worker];
    if (!read_window(chunks, window, chunk->start, chunk->end))
        return NULL;
    window->scanner.final = true;
    window->scanner.line = chunk->first_line;
    return &window->scanner;
}

// A chunk holds the rows that start in its share of the bytes. Each thread guesses that its first line break ends a
// row, which is wrong only inside a quoted cell. A pass in order then finds each wrong guess, because that chunk does
// not start where the one before it ends, and measures it again.
#include "tensor/formats/tables/chunks.h"

#include <inttypes.h>

#include "tensor/core/pool.h"

// What is read beyond a chunk's share at first, in the hope that its last row ends there.
enum { SLACK = 1 << 12 };

static int64_t share_end(const Chunks *chunks, int64_t index) {
    return ts_min((int64_t)chunks->layout->start + (index + 1) * CHUNK_BYTES, chunks->blob->size);
}

static bool read_window(const Chunks *chunks, ChunkWindow *window, int64_t start, int64_t end) {
    size_t length = (size_t)(end - start);
    if (!ts_reserve(&window->text, &window->capacity, length + 1, 1) ||
        !ts_blob_read(chunks->blob, start, window->text, length))
        return false;
    window->text[length] = '\0';
    ts_scanner_set_dialect(&window->scanner, chunks->layout->dialect);
    ts_scanner_set_text(&window->scanner, window->text, length, end == chunks->blob->size, 0);
    window->scanner.after_cr = false;
    return true;
}

// The start of the line after the one that holds `p`, or NULL if the window does not show it.
static const char *next_line(const Scanner *scanner, const char *p) {
    while (p < scanner->end && *p != '\n' && *p != '\r')
        p++;
    if (scanner->end - p < 2)
        return scanner->final ? scanner->end : NULL;
    return p + 1 + (p[0] == '\r' && p[1] == '\n');
}

// The last line may lack its end.
static int64_t count_lines(const char *start, const char *end) {
    return ts_count_line_ends(start, (size_t)(end - start)) + !ts_is_line_end(end[-1]);
}

// Whether each quote is part of a plainly quoted cell that ends on its line, as in most files that have any.
static bool quotes_stay_on_their_lines(const char *start, const char *end, char delimiter) {
    for (const char *open, *close; (open = memchr(start, '"', (size_t)(end - start))); start = close + 1) {
        if (open > start && open[-1] != delimiter && open[-1] != '\n' && open[-1] != '\r')
            return false;
        close = open + 1;
        while (close < end && *close != '"' && *close != '\n' && *close != '\r')
            close++;
        if (close == end || *close != '"')
            return false;
        if (close + 1 < end && close[1] != '"' && close[1] != delimiter && close[1] != '\n' && close[1] != '\r')
            return false;
    }
    return true;
}

// Measures the rows from the scanner's place that start before `limit`. It leaves the chunk unmeasured if the window
// is too short for that. Where every line break ends a row, counting them is enough.
static bool measure_window(const Chunks *chunks, Chunk *chunk, Scanner *scanner, const char *limit) {
    const char *start = scanner->at, *end = start < limit ? next_line(scanner, limit - 1) : start;
    if (!end)
        return true;
    chunk->lines = chunk->max_rows = 0;
    if (scanner->dialect.quote && !quotes_stay_on_their_lines(start, end, scanner->dialect.delimiter)) {
        for (scanner->line = chunk->first_line; scanner->at < limit;) {
            ScanResult result = ts_scan_row(scanner);
            if (result == SCAN_FAILED || result == SCAN_END || scanner->after_cr)
                return result != SCAN_FAILED;
            chunk->max_rows += result == SCAN_ROW;
        }
        chunk->lines = scanner->line - chunk->first_line;
        end = scanner->at;
    } else if (end > start) {
        chunk->max_rows = chunk->lines = count_lines(start, end);
    }
    // A row that is not ragged has a byte for each cell but perhaps one.
    chunk->max_rows = ts_min(chunk->max_rows, (end - start + 1) / (int64_t)chunks->layout->count);
    chunk->end = chunk->start + (end - start);
    chunk->measured = true;
    return true;
}

// A failure here only leaves the chunk to the pass in order, which reports it if it is real.
static void guess_chunk(void *context, int64_t index, int worker) {
    Chunks *chunks = context;
    Chunk *chunk = &chunks->items[index];
    ChunkWindow *window = &chunks->windows[worker];
    int64_t from = index == 0 ? (int64_t)chunks->layout->start : share_end(chunks, index - 1) - 1,
            limit = share_end(chunks, index);
    if (!read_window(chunks, window, from, ts_min(limit + SLACK, chunks->blob->size)))
        return;
    const char *start = index == 0 ? window->text : next_line(&window->scanner, window->text);
    if (!start)
        return;
    window->scanner.at = start;
    chunk->start = from + (start - window->text);
    (void)measure_window(chunks, chunk, &window->scanner, window->text + (limit - from));
}

static bool measure_chunk(const Chunks *chunks, Chunk *chunk, int64_t limit) {
    ChunkWindow *window = &chunks->windows[0];
    for (int64_t slack = SLACK; !chunk->measured; slack *= 4) {
        if (slack > TS_MAX_LINE_BYTES)
            return ts_fail("a row at or after line %" PRId64
                           " is longer than the limit of %d bytes; perhaps a quote is not closed",
                           chunk->first_line, TS_MAX_LINE_BYTES);
        if (!read_window(chunks, window, chunk->start, ts_min(limit + slack, chunks->blob->size)) ||
            !measure_window(chunks, chunk, &window->scanner, window->text + (limit - chunk->start)))
            return false;
    }
    return true;
}

bool ts_cut_chunks(Chunks *chunks, const Blob *blob, const Layout *layout) {
    int64_t at = (int64_t)layout->start, line = layout->line;
    *chunks = (Chunks){.blob = blob, .layout = layout, .count = ts_pieces(ts_max(blob->size - at, 0), CHUNK_BYTES)};
    chunks->windows = ts_alloc_zeroed((size_t)ts_threads(), sizeof(ChunkWindow));
    chunks->items = chunks->windows ? ts_alloc_zeroed((size_t)chunks->count, sizeof(Chunk)) : NULL;
    if (!chunks->items || (chunks->count > 1 && !ts_parallel(chunks->count, guess_chunk, chunks)))
        return false;
    for (int64_t i = 0; i < chunks->count; i++) {
        Chunk *chunk = &chunks->items[i];
        int64_t limit = share_end(chunks, i);
        if (!chunk->measured || chunk->start != at)
            *chunk = (Chunk){.start = at, .end = at, .measured = at >= limit};
        chunk->first_line = line;
        chunk->first_row = chunks->max_rows;
        if (!measure_chunk(chunks, chunk, limit))
            return false;
        at = chunk->end;
        line += chunk->lines;
        chunks->max_rows += chunk->max_rows;
    }
    return true;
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

Scanner *ts_open_chunk(const Chunks *chunks, int64_t index, int worker) {
    const Chunk *chunk = &chunks->items[index];
    ChunkWindow *window = &chunks->windows[worker];
    if (!read_window(chunks, window, chunk->start, chunk->end))
        return NULL;
    window->scanner.final = true;
    window->scanner.line = chunk->first_line;
    return &window->scanner;
}

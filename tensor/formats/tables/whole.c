// Reading a whole table on all threads.
//
// A pass stores the cells as the first rows suggest, while it gathers evidence from all of them. If that changes what a
// column is, another pass reads the text again, so no copy of it stays in memory. Evidence only grows, so the passes
// end.
#include <pthread.h>
#include <stdio.h>

#include "tensor/core/pool.h"
#include "tensor/formats/io/encoding.h"
#include "tensor/formats/tables/chunks.h"
#include "tensor/formats/tables/known.h"
#include "tensor/formats/tables/messages.h"
#include "tensor/formats/tables/skipped.h"
#include "tensor/formats/tables/store.h"

// What parsing a chunk found. A line is 0 if there is none.
typedef struct {
    int64_t rows;
    int64_t first_gaps, first_comment, first_repeat, last_row;
    bool ends_in_total;
} ChunkFindings;

// An error is recorded only for the thread that met it, so that of the earliest chunk is kept here.
typedef struct {
    pthread_mutex_t lock;
    _Atomic int64_t chunk; // or NO_FAILURE
    Status status;
    char message[TS_MESSAGE_MAX];
} ChunkFailure;

#define NO_FAILURE INT64_MAX

typedef struct {
    TableLayout layout;
    Blob *blob;

    // These are made anew for each pass.
    Chunks chunks;
    TableStore store;
    StoreWorker **workers;   // one for each thread that has had work
    ChunkFindings *findings; // one for each chunk
    atomic_bool needs_more_columns;
    ChunkFailure failure;
} TableRead;

// Notes the first lines of a chunk that were skipped, and may have been meant as rows.
static bool note_skipped(const TableLayout *layout, const TableScanner *scanner, ScanResult result, bool below_values,
                         ChunkFindings *found) {
    if (result == SCAN_BLANK && below_values && !found->first_gaps && ts_may_be_gaps(layout, scanner))
        found->first_gaps = scanner->row_line;
    if (result == SCAN_COMMENT && !found->first_comment)
        return ts_check_comment(layout, scanner, &found->first_comment);
    return true;
}

static bool parse_rows(TableRead *read, int64_t index, StoreWorker *worker, TableScanner *scanner) {
    const Chunk *chunk = &read->chunks.items[index];
    ChunkFindings found = {0};
    for (;;) {
        ScanResult result = ts_scan_row(scanner);
        if (result == SCAN_END)
            break;
        if (result == SCAN_FAILED)
            return false;
        if (result != SCAN_ROW) {
            if (!note_skipped(&read->layout, scanner, result, index > 0 || found.rows > 0, &found))
                return false;
            continue;
        }
        if (!ts_row_fits(&read->layout, scanner)) {
            // What seemed to be only a delimiter at the end of each row has a value after it here.
            if (scanner->count == read->layout.first_row_width)
                read->needs_more_columns = true;
            return ts_fail_ragged(&read->layout, scanner);
        }
        if (found.rows == chunk->max_rows)
            return ts_fail_as(TS_IO, "it changed while it was being read");
        if (!ts_store_row(&read->store, worker, scanner->cells, chunk->first_row + found.rows))
            return false;
        found.rows++;
        found.last_row = scanner->row_line;
        found.ends_in_total = !scanner->cells[0].plain && ts_row_is_total(scanner);
        if (!scanner->cells[0].plain && !found.first_repeat && ts_row_is_header(&read->layout, scanner))
            found.first_repeat = scanner->row_line;
    }
    read->findings[index] = found;
    return true;
}

static StoreWorker *worker_of(TableRead *read, int thread) {
    // The padding keeps the evidence, which is written for every cell, off the cache lines of other threads.
    size_t bytes = sizeof(StoreWorker) + read->store.count * sizeof(Evidence) + TS_ALIGNMENT;
    if (!read->workers[thread])
        read->workers[thread] = ts_alloc_zeroed(1, bytes);
    return read->workers[thread];
}

static bool parse_chunk(TableRead *read, int64_t index, int thread) {
    StoreWorker *worker = worker_of(read, thread);
    if (!worker)
        return false;
    TableScanner *scanner = ts_open_chunk(&read->chunks, index, thread);
    if (!scanner)
        return false;
    return parse_rows(read, index, worker, scanner);
}

static void note_failure(ChunkFailure *failure, int64_t index) {
    pthread_mutex_lock(&failure->lock);
    if (index < failure->chunk) {
        failure->chunk = index;
        failure->status = ts_error_status();
        snprintf(failure->message, sizeof failure->message, "%s", ts_error_message());
    }
    pthread_mutex_unlock(&failure->lock);
}

static void parse_task(void *context, int64_t index, int thread) {
    TableRead *read = context;
    if (index > read->failure.chunk)
        return;
    if (!parse_chunk(read, index, thread))
        note_failure(&read->failure, index);
}

static void free_pass(TableRead *read) {
    ts_store_free(&read->store);
    for (int i = 0; read->workers && i < ts_threads(); i++)
        ts_free(read->workers[i]);
    ts_free(read->workers);
    read->workers = NULL;
    ts_free(read->findings);
    read->findings = NULL;
    ts_chunks_free(&read->chunks);
}

// Parses the chunks, which have just been cut. A failure in one of them is left in `read->failure`.
static bool run_pass(TableRead *read) {
    read->failure.chunk = NO_FAILURE;
    read->needs_more_columns = false;
    read->workers = ts_alloc_zeroed((size_t)ts_threads(), sizeof(StoreWorker *));
    if (!read->workers)
        return false;
    read->findings = ts_alloc_zeroed((size_t)read->chunks.count, sizeof(ChunkFindings));
    if (!read->findings)
        return false;
    if (!ts_store_allocate(&read->store, &read->layout, read->chunks.max_rows))
        return false;
    return ts_parallel(read->chunks.count, parse_task, read);
}

static void add_remaining_columns(TableLayout *layout) {
    assert(layout->count < layout->first_row_width);
    for (; layout->count < layout->first_row_width; layout->count++)
        layout->columns[layout->count].dtype = TS_F64;
}

// Adds the evidence of a pass to the layout, and says whether what the pass stored is still right.
static bool review_pass(TableRead *read) {
    TableLayout *layout = &read->layout;
    for (int thread = 0; thread < ts_threads(); thread++)
        for (size_t i = 0; read->workers[thread] && i < layout->count; i++)
            layout->columns[i].seen |= read->workers[thread]->seen[i];
    ts_decide_columns(layout->columns, layout->count, layout->decimal);
    // If the first column has turned out to be text, the `#` lines that were skipped are rows.
    bool became_text = layout->columns[0].dtype == TS_STR && !read->store.columns[0].certainly_text;
    if (layout->dialect.comments && became_text) {
        layout->dialect.comments = false;
        return false;
    }
    return ts_store_suits_layout(&read->store);
}

// The chunks for the first pass have been cut.
static bool parse_until_stable(TableRead *read) {
    TableLayout *layout = &read->layout;
    for (;;) {
        if (!run_pass(read))
            return false;
        if (read->needs_more_columns)
            add_remaining_columns(layout);
        else if (read->failure.chunk != NO_FAILURE)
            return ts_fail_as(read->failure.status, "%s", read->failure.message);
        else if (review_pass(read))
            return ts_check_columns(layout->columns, layout->count, layout->decimal, layout->host);
        free_pass(read);
        if (!ts_cut_chunks(&read->chunks, read->blob, layout))
            return false;
    }
}

// Each chunk had room for a row on each of its lines. This closes the gaps that skipped lines left.
static void close_gaps(TableRead *read) {
    int64_t rows = 0;
    for (int64_t i = 0; i < read->chunks.count; i++) {
        ts_store_move_rows(&read->store, rows, read->chunks.items[i].first_row, read->findings[i].rows);
        rows += read->findings[i].rows;
    }
    read->store.rows = rows;
}

static void warn_of_findings(const TableRead *read, const Input *input, const TableOptions *options) {
    ChunkFindings all = {0};
    for (int64_t i = 0; i < read->chunks.count; i++) {
        const ChunkFindings *found = &read->findings[i];
        if (!all.first_gaps)
            all.first_gaps = found->first_gaps;
        if (!all.first_comment)
            all.first_comment = found->first_comment;
        if (!all.first_repeat)
            all.first_repeat = found->first_repeat;
        if (found->rows > 0) {
            all.last_row = found->last_row;
            all.ends_in_total = found->ends_in_total;
        }
    }
    ts_warn_of_layout(input, &read->layout);
    if (all.first_comment && !read->layout.fitting_comment)
        ts_warn_of_comment(input, all.first_comment);
    if (all.first_gaps && all.first_gaps < all.last_row)
        ts_warn_of_gaps(input, &read->layout, all.first_gaps);
    if (all.first_repeat)
        ts_warn_of_repeat(input, all.first_repeat);
    // Without a header the value is a tuple, and a slice of that would leave out a column.
    if (all.ends_in_total)
        ts_warn_of_total(input, all.last_row, read->layout.header && !options->known);
    ts_warn_of_rounding(input, &read->layout, false);
}

// Doubles the window until it has enough rows, or shows that it has to be decoded.
static bool detect_from_start(Input *input, const TableOptions *options, TableLayout *layout) {
    if (!ts_input_fill(input, MIN_DETECTION_BYTES))
        return false;
    while (!ts_window_needs_decoding(input)) {
        if (!ts_detect_layout(input, options, layout))
            return false;
        if (ts_layout_is_settled(layout, input))
            return true;
        size_t doubled = 2 * input->length;
        // Extending enforces the limit on a line, and filling waits for a slow producer.
        if (!ts_input_extend(input, 0))
            return false;
        if (!ts_input_fill(input, doubled))
            return false;
    }
    return true;
}

static bool make_empty_table(Table *table) {
    table->columns = ts_alloc_zeroed(1, sizeof(Tensor *));
    if (!table->columns)
        return false;
    table->count = 1;
    table->columns[0] = ts_new((ElementType){TS_F64, .weak = true}, TS_SHAPE(0));
    return table->columns[0] != NULL;
}

static bool read_decoded(TableRead *read, Input *input, const TableOptions *options, Table *table) {
    free_pass(read);
    ts_layout_free(&read->layout);
    Input *decoded = ts_decode_again(input, read->blob);
    if (!decoded)
        return false;
    bool ok = ts_read_table(decoded, options, table);
    ts_input_close(decoded);
    return ok;
}

static bool read_table(TableRead *read, Input *input, const TableOptions *options, Table *table) {
    if (!detect_from_start(input, options, &read->layout))
        return false;
    if (ts_window_needs_decoding(input))
        return read_decoded(read, input, options, table);
    if (read->layout.count == 0) {
        ts_warn_of_layout(input, &read->layout);
        return make_empty_table(table);
    }
    if (options->known && !ts_recall_columns(options->known, &read->layout))
        return false;
    read->blob = ts_blob_of_input(input);
    if (!read->blob)
        return false;
    if (!ts_cut_chunks(&read->chunks, read->blob, &read->layout))
        return false;
    if (!read->chunks.is_utf8 && input->encoding != TS_ENCODING_DECODED)
        return read_decoded(read, input, options, table);
    if (!parse_until_stable(read))
        return false;
    if (options->known && !ts_remember_columns(options->known, &read->layout, input, false))
        return false;
    if (options->known && !ts_compare_marks(options->known, &read->layout, input, true))
        return false;
    close_gaps(read);
    if (!ts_store_take_table(&read->store, table))
        return false;
    warn_of_findings(read, input, options);
    return true;
}

bool ts_read_table(Input *input, const TableOptions *options, Table *table) {
    TableRead read = {.failure.lock = PTHREAD_MUTEX_INITIALIZER};
    bool ok = read_table(&read, input, options, table);
    free_pass(&read);
    ts_layout_free(&read.layout);
    ts_blob_release(read.blob);
    return ok;
}

void ts_table_free(Table *table) {
    for (size_t i = 0; i < table->count; i++) {
        ts_release(table->columns[i]);
        if (table->names)
            ts_string_release(table->names[i]);
    }
    ts_free(table->columns);
    ts_free(table->names);
    *table = (Table){0};
}

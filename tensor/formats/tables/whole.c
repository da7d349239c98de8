// Reading a whole table on all threads.
//
// Cells are stored as the first rows suggest, while evidence is gathered from all of them. If that changes what a
// column is, the text is parsed again, so no copy of it stays in memory. Integers are stored as floats until the end,
// so that the commonest surprise, a late fraction or gap, needs no second pass.
#include <pthread.h>
#include <stdio.h>

#include "tensor/core/pool.h"
#include "tensor/formats/tables/chunks.h"

enum { STRING_CACHE = 1024, LONGEST_CACHED = 64, CONVERSION_BLOCK = 1 << 16 };

// Where and how one column is stored.
typedef struct {
    DType dtype;
    bool decimal_comma;
    bool certain; // it is text, whatever else is seen
    void *block;  // NULL for the later columns of a matrix
    char *first;
    size_t stride;
} Store;

typedef struct {
    Evidence *seen;
    bool extra_column;            // a cell was filled that the first rows left empty
    String *recent[STRING_CACHE]; // borrowed from the columns; equal cells share a string
} Worker;

// What parsing a chunk found. A line is 0 if there is none.
typedef struct {
    int64_t rows;
    int64_t first_blank, last_row;
    bool ends_in_total;
} Findings;

typedef struct {
    Layout layout;
    Chunks chunks;
    bool matrix;
    size_t count;
    Store *stores;
    int64_t length; // the rows that the stores have room for, and in the end the rows they hold
    Worker **workers;
    Findings *findings;

    pthread_mutex_t lock; // for the failure of the earliest chunk
    _Atomic int64_t failed_chunk;
    Status status;
    char message[1024];
} Job;

static String *cell_string(Worker *worker, const Cell *cell, const Dialect *dialect) {
    if (cell->length > LONGEST_CACHED || cell->escaped || cell->text[0] == '\'')
        return ts_cell_string(cell, dialect);
    String **slot = &worker->recent[ts_hash_bytes(cell->text, cell->length) % STRING_CACHE];
    if (*slot && (*slot)->length == cell->length && memcmp((*slot)->bytes, cell->text, cell->length) == 0)
        return ts_string_retain(*slot);
    return *slot = ts_cell_string(cell, dialect);
}

static bool store_row(const Job *job, Worker *worker, const Cell *cells, int64_t row) {
    for (size_t i = 0; i < job->count; i++) {
        const Store *store = &job->stores[i];
        char *element = store->first + (size_t)row * store->stride;
        ParsedNumber number = {0};
        if (!store->certain)
            worker->seen[i] |= ts_judge_cell(&cells[i], job->layout.decimal, store->decimal_comma, &number);
        if (store->dtype == TS_F64)
            *(double *)element = number.real;
        else if (store->dtype == TS_I64)
            *(int64_t *)element = number.integer;
        else if (store->dtype == TS_BOOL)
            *element = number.integer != 0;
        else if (cells[i].length > 0 && !(*(String **)element = cell_string(worker, &cells[i], &job->layout.dialect)))
            return false;
    }
    return true;
}

static bool parse_rows(const Job *job, int64_t index, Worker *worker, Scanner *scanner) {
    const Chunk *chunk = &job->chunks.items[index];
    Findings found = {0};
    for (ScanResult result; (result = ts_scan_row(scanner)) != SCAN_END;) {
        if (result == SCAN_FAILED)
            return false;
        if (result == SCAN_BLANK && !found.first_blank && (index > 0 || found.rows > 0))
            found.first_blank = scanner->row_line;
        if (result != SCAN_ROW)
            continue;
        if (!ts_row_fits(&job->layout, scanner)) {
            worker->extra_column |= scanner->count == job->layout.declared;
            return ts_fail_ragged(&job->layout, scanner);
        }
        if (found.rows == chunk->max_rows)
            return ts_fail_as(TS_IO, "it changed while it was being read");
        if (!store_row(job, worker, scanner->cells, chunk->first_row + found.rows++))
            return false;
        found.last_row = scanner->row_line;
        found.ends_in_total = !scanner->cells[0].plain && ts_row_is_total(scanner);
    }
    job->findings[index] = found;
    return true;
}

static Worker *worker_of(Job *job, int index) {
    // The evidence shares the block, which keeps it off the cache lines of other threads.
    if (!job->workers[index] &&
        (job->workers[index] = ts_alloc_zeroed(1, sizeof(Worker) + job->count * sizeof(Evidence) + TS_ALIGNMENT)))
        job->workers[index]->seen = (Evidence *)(job->workers[index] + 1);
    return job->workers[index];
}

static void parse_chunk(void *context, int64_t index, int thread) {
    Job *job = context;
    if (index > job->failed_chunk)
        return;
    Worker *worker = worker_of(job, thread);
    Scanner *scanner = worker ? ts_open_chunk(&job->chunks, index, thread) : NULL;
    if (scanner && parse_rows(job, index, worker, scanner))
        return;
    pthread_mutex_lock(&job->lock);
    if (index < job->failed_chunk) {
        job->failed_chunk = index;
        job->status = ts_error_status();
        snprintf(job->message, sizeof job->message, "%s", ts_error_message());
    }
    pthread_mutex_unlock(&job->lock);
}

static bool is_matrix(const Layout *layout) {
    for (size_t i = 0; i < layout->count; i++)
        if (layout->columns[i].dtype != TS_I64 && layout->columns[i].dtype != TS_F64)
            return false;
    return !layout->header && layout->count > 1;
}

// The dtype of columns that share a tensor, and how they are stored meanwhile.
static DType result_dtype(const Column *columns, size_t count, DType *stored) {
    DType dtype = columns[0].dtype;
    Evidence seen = 0;
    for (size_t i = 0; i < count; i++) {
        dtype = columns[i].dtype == TS_F64 ? TS_F64 : dtype;
        seen |= columns[i].seen;
    }
    *stored = dtype == TS_I64 && !(seen & SEEN_BIG) ? TS_F64 : dtype;
    return dtype;
}

// The number of columns in each tensor of the result.
static size_t group_width(const Job *job) {
    return job->matrix ? job->count : 1;
}

static bool allocate_group(Job *job, size_t first) {
    size_t width = group_width(job), bytes;
    DType dtype;
    result_dtype(&job->layout.columns[first], width, &dtype);
    size_t size = (size_t)ts_dtype_size(dtype);
    if (__builtin_mul_overflow((size_t)job->length, width * size, &bytes))
        return ts_fail("the table is too large");
    void *block = dtype == TS_STR ? ts_alloc_zeroed(1, bytes + TS_ALIGNMENT) : ts_alloc(bytes + TS_ALIGNMENT);
    for (size_t i = 0; block && i < width; i++) {
        const Column *column = &job->layout.columns[first + i];
        job->stores[first + i] = (Store){.dtype = dtype,
                                         .decimal_comma = column->decimal_comma,
                                         .certain = column->seen & (SEEN_TEXT | SEEN_CODE),
                                         .block = i == 0 ? block : NULL,
                                         .first = (char *)ts_align(block) + i * size,
                                         .stride = width * size};
    }
    return block != NULL;
}

static void free_pass(Job *job) {
    for (size_t i = 0; job->stores && i < job->count; i++) {
        const Store *store = &job->stores[i];
        for (int64_t row = 0; store->block && store->dtype == TS_STR && row < job->length; row++)
            ts_string_release(((String **)store->first)[row]);
        ts_free(store->block);
    }
    for (int i = 0; job->workers && i < ts_threads(); i++)
        ts_free(job->workers[i]);
    ts_free(job->stores);
    ts_free(job->workers);
    ts_free(job->findings);
    ts_chunks_free(&job->chunks);
    job->stores = NULL;
    job->workers = NULL;
    job->findings = NULL;
}

static bool start_pass(Job *job, const Blob *blob) {
    free_pass(job);
    job->count = job->layout.count;
    job->matrix = is_matrix(&job->layout);
    job->failed_chunk = INT64_MAX;
    if (!ts_cut_chunks(&job->chunks, blob, &job->layout) ||
        !(job->stores = ts_alloc_zeroed(job->count, sizeof(Store))) ||
        !(job->workers = ts_alloc_zeroed((size_t)ts_threads(), sizeof(Worker *))) ||
        !(job->findings = ts_alloc_zeroed((size_t)job->chunks.count, sizeof(Findings))))
        return false;
    job->length = job->chunks.max_rows;
    for (size_t first = 0; first < job->count; first += group_width(job))
        if (!allocate_group(job, first))
            return false;
    return true;
}

// If a column that seemed to be only a delimiter at the end of each row has a value, makes it a column.
static bool add_extra_columns(Job *job) {
    Layout *layout = &job->layout;
    bool needed = false;
    for (int i = 0; i < ts_threads(); i++)
        needed |= job->workers[i] && job->workers[i]->extra_column;
    for (; needed && layout->count < layout->declared; layout->count++)
        layout->columns[layout->count].dtype = TS_F64;
    return needed;
}

// Adds the evidence of a pass to the layout, and says whether the cells are stored as it now calls for.
static bool review_pass(Job *job) {
    Layout *layout = &job->layout;
    for (int i = 0; i < ts_threads(); i++)
        for (size_t k = 0; job->workers[i] && k < job->count; k++)
            layout->columns[k].seen |= job->workers[i]->seen[k];
    ts_decide_columns(layout->columns, layout->count, layout->decimal);
    bool same = job->matrix == is_matrix(layout);
    if (layout->dialect.comments && layout->columns[0].dtype == TS_STR && !job->stores[0].certain)
        same = layout->dialect.comments = false;
    for (size_t first = 0; same && first < job->count; first += group_width(job)) {
        DType stored;
        result_dtype(&layout->columns[first], group_width(job), &stored);
        same = stored == job->stores[first].dtype;
    }
    for (size_t i = 0; i < job->count; i++)
        same &= job->stores[i].dtype == TS_STR || job->stores[i].decimal_comma == layout->columns[i].decimal_comma;
    return same;
}

static bool parse_until_stable(Job *job, const Blob *blob) {
    for (;;) {
        if (!start_pass(job, blob) || !ts_parallel(job->chunks.count, parse_chunk, job))
            return false;
        if (job->failed_chunk == INT64_MAX) {
            if (review_pass(job))
                return ts_check_columns(job->layout.columns, job->count, job->layout.decimal);
        } else if (!add_extra_columns(job)) {
            return ts_fail_as(job->status, "%s", job->message);
        }
    }
}

// Closes the gaps that skipped lines left between the chunks.
static void close_gaps(Job *job) {
    int64_t rows = 0;
    for (int64_t i = 0; i < job->chunks.count; i++) {
        size_t from = (size_t)job->chunks.items[i].first_row, count = (size_t)job->findings[i].rows;
        for (size_t first = 0; from != (size_t)rows && first < job->count; first += group_width(job)) {
            const Store *store = &job->stores[first];
            memmove(store->first + (size_t)rows * store->stride, store->first + from * store->stride,
                    count * store->stride);
        }
        rows += job->findings[i].rows;
    }
    job->length = rows;
}

static void convert_to_integers(void *context, int64_t index, int worker) {
    (void)worker;
    const Tensor *tensor = context;
    for (int64_t i = index * CONVERSION_BLOCK; i < ts_min((index + 1) * CONVERSION_BLOCK, tensor->size); i++) {
        double real;
        memcpy(&real, tensor->data + i * (int64_t)sizeof real, sizeof real);
        ((int64_t *)tensor->data)[i] = (int64_t)real;
    }
}

static Tensor *take_group(Job *job, size_t first) {
    Store *store = &job->stores[first];
    DType stored, dtype = result_dtype(&job->layout.columns[first], group_width(job), &stored);
    Shape shape = {job->matrix ? 2 : 1, {job->length, (int64_t)job->count}};
    Tensor *tensor =
        ts_adopt((ElementType){dtype, dtype == TS_I64 || dtype == TS_F64}, &shape, store->block, store->first);
    store->block = NULL;
    if (tensor && stored != dtype)
        ts_parallel_whole(ts_pieces(tensor->size, CONVERSION_BLOCK), convert_to_integers, tensor);
    return tensor;
}

static bool take_table(Job *job, Table *table) {
    size_t count = job->matrix ? 1 : job->count;
    if (!(table->columns = ts_alloc_zeroed(count, sizeof(Tensor *))) ||
        (job->layout.header && !(table->names = ts_alloc_zeroed(count, sizeof(String *)))))
        return false;
    table->count = count;
    close_gaps(job);
    for (size_t i = 0; i < count; i++) {
        if (!(table->columns[i] = take_group(job, i)))
            return false;
        if (table->names)
            table->names[i] = ts_string_retain(job->layout.columns[i].name);
    }
    return true;
}

static void warn_of_findings(const Job *job, Warner warner) {
    Findings all = {0};
    for (const Findings *found = job->findings; found < job->findings + job->chunks.count; found++) {
        all.first_blank = all.first_blank ? all.first_blank : found->first_blank;
        if (found->rows > 0) {
            all.last_row = found->last_row;
            all.ends_in_total = found->ends_in_total;
        }
    }
    ts_warn_of_layout(warner, &job->layout);
    if (job->count == 1 && all.first_blank && all.first_blank < all.last_row)
        ts_warn_of_blank(warner, all.first_blank);
    if (all.ends_in_total)
        ts_warn_of_total(warner, all.last_row);
    for (size_t i = 0; i < job->count; i++) {
        Evidence seen = job->layout.columns[i].seen;
        if (job->stores[i].dtype == TS_F64 && (seen & SEEN_BIG) && !(seen & SEEN_FRACTION)) {
            ts_table_warn(
                warner,
                "column %zu is f64, which rounds its largest integers; --text %zu (text= in load) keeps their digits",
                i + 1, i + 1);
            break;
        }
    }
}

static bool detect_from_start(Input *input, const TableOptions *options, Layout *layout) {
    if (!ts_input_skip_lines(input, options->skip) || !ts_input_fill(input, LAYOUT_BYTES))
        return false;
    while (ts_detect_layout(input, options, layout)) {
        if (ts_layout_is_settled(layout, input))
            return true;
        size_t length = input->length;
        if (!ts_input_extend(input, 0) || !ts_input_fill(input, 2 * length))
            return false;
    }
    return false;
}

static bool empty_table(Table *table) {
    table->columns = ts_alloc_zeroed(1, sizeof(Tensor *));
    table->count = table->columns != NULL;
    return table->columns && (table->columns[0] = ts_new((ElementType){TS_F64, true}, TS_SHAPE(0)));
}

bool ts_read_table(Input *input, const TableOptions *options, Table *table) {
    Job job = {.lock = PTHREAD_MUTEX_INITIALIZER};
    Blob *blob = NULL;
    bool ok = detect_from_start(input, options, &job.layout);
    if (ok && job.layout.count == 0) {
        ok = empty_table(table);
    } else if (ok) {
        ok = (blob = ts_blob_of_input(input)) && parse_until_stable(&job, blob) && take_table(&job, table);
        if (ok)
            warn_of_findings(&job, (Warner){options, input->name});
    }
    free_pass(&job);
    ts_layout_free(&job.layout);
    ts_blob_release(blob);
    return ok;
}

void ts_table_free(Table *table) {
    for (size_t i = 0; i < table->count; i++) {
        ts_release(table->columns[i]);
        ts_string_release(table->names ? table->names[i] : NULL);
    }
    ts_free(table->columns);
    ts_free(table->names);
    *table = (Table){0};
}

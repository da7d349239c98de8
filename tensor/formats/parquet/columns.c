// The columns of a Parquet file as tensors, each of which is decoded on all threads when it is first used.
#include "tensor/core/coded_text.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/parquet/decode.h"
#include "tensor/formats/parquet/tasks.h"

// A long chunk is shared among several tasks. Each reads the dictionary and the headers before its own pages again.
enum { MIN_TASK_VALUES = 1 << 18, MAX_TASKS_OF_CHUNK = 16 };

typedef struct {
    DataSource source;
    ParquetFile *file;
    const ParquetColumn *column;
    size_t first_group, group_count;
} StoredColumn;

typedef struct {
    size_t group;
    int64_t first, end; // among the chunk's values
    char *elements;     // of the chunk
    // Once it is done:
    int worker;
    ElementRange decoded;
} ChunkTask;

typedef struct {
    ChunkDecoder *decoders;
    ChunkTask *tasks;
    size_t count, capacity;
    int32_t
        *merged_codes[TS_MAX_THREADS]; // for each worker but the first: what its codes are in the first's dictionary
} ColumnJob;

static int64_t count_rows(const StoredColumn *stored, size_t groups) {
    const ParquetFile *file = stored->file;
    return ts_parquet_rows_before(file, stored->first_group + groups) -
           ts_parquet_rows_before(file, stored->first_group);
}

static bool plan_tasks(ColumnJob *job, const StoredColumn *stored, char *elements, size_t element_bytes) {
    const ParquetColumn *column = stored->column;
    for (size_t i = 0; i < stored->group_count; i++) {
        size_t group = stored->first_group + i;
        int64_t values = ts_parquet_chunk(stored->file, group, column)->values;
        int64_t parts = column->is_list ? 1 : ts_clamp(values / MIN_TASK_VALUES, 1, MAX_TASKS_OF_CHUNK);
        if (!ts_reserve(&job->tasks, &job->capacity, job->count + (size_t)parts, sizeof *job->tasks))
            return false;
        char *start = elements + (size_t)(count_rows(stored, i) * column->width) * element_bytes;
        for (int64_t part = 0; part < parts; part++)
            job->tasks[job->count++] = (ChunkTask){
                .group = group, .first = values * part / parts, .end = values * (part + 1) / parts, .elements = start};
    }
    return true;
}

static bool decode_task(void *context, int64_t index, int worker) {
    ColumnJob *job = context;
    ChunkTask *task = &job->tasks[index];
    task->worker = worker;
    return ts_decode_chunk(&job->decoders[worker], task->group, task->first, task->end, task->elements, &task->decoded);
}

static bool run_job(ColumnJob *job, const StoredColumn *stored, bool makes_codes, void *elements) {
    const ParquetColumn *column = stored->column;
    if (column->refusal)
        return ts_fail("%s", column->refusal->bytes);
    if (!ts_prepare_chunks(stored->file, column, stored->first_group, stored->group_count))
        return false;
    job->decoders = ts_decoders_new(stored->file, column, makes_codes);
    size_t element_bytes = makes_codes ? sizeof(int32_t) : (size_t)ts_dtype_size(column->dtype);
    if (!job->decoders || !plan_tasks(job, stored, elements, element_bytes))
        return false;
    bool ok = ts_parallel_checked((int64_t)job->count, decode_task, job);
    // A change explains any damage that was found.
    return ts_blob_unchanged(stored->file->blob) && ok;
}

static bool finish_job(ColumnJob *job, const StoredColumn *stored, bool ok) {
    ts_decoders_free(job->decoders);
    ts_free(job->tasks);
    for (int i = 0; i < ts_threads(); i++)
        ts_free(job->merged_codes[i]);
    const String *file = stored->file->blob->name;
    const String *name = stored->column->name;
    if (!ok && ts_error_status() != TS_INTERRUPTED)
        ts_error_prefix("%s: column %s: ", TS_ESCAPE(file->bytes, file->length), TS_QUOTE(name->bytes, name->length));
    return ok;
}

static bool read_elements(DataSource *source, void *data, size_t bytes) {
    (void)bytes;
    const StoredColumn *stored = (StoredColumn *)source;
    ColumnJob job = {0};
    return finish_job(&job, stored, run_job(&job, stored, false, data));
}

static bool merge_dictionary(Dictionary *merged, const Dictionary *other, int32_t *codes) {
    enum { BATCH = 1024 };
    TextSpan spans[BATCH];
    for (size_t first = 0; first < other->count; first += BATCH) {
        size_t count = (size_t)ts_min(BATCH, (int64_t)(other->count - first));
        for (size_t i = 0; i < count; i++)
            spans[i] = (TextSpan){other->strings[first + i]->bytes, other->strings[first + i]->length};
        if (!ts_keep_going() || !ts_dictionary_add_spans(merged, spans, count, codes + first))
            return false;
    }
    return true;
}

static void recode_task(void *context, int64_t index, int worker) {
    (void)worker;
    const ColumnJob *job = context;
    const ChunkTask *task = &job->tasks[index];
    const int32_t *merged = job->merged_codes[task->worker];
    int32_t *codes = (int32_t *)(void *)task->elements;
    for (int64_t i = task->decoded.first; merged && i < task->decoded.end; i++)
        codes[i] = merged[codes[i]];
}

// Each worker has coded its tasks in a dictionary of its own. The first takes in the others, whose tasks are recoded.
static Tensor *merge_dictionaries(ColumnJob *job) {
    Dictionary *merged = &job->decoders[0].distinct;
    for (int i = 1; i < ts_threads(); i++) {
        Dictionary *other = &job->decoders[i].distinct;
        job->merged_codes[i] = ts_alloc_array(other->count, sizeof(int32_t));
        if (!job->merged_codes[i] || !merge_dictionary(merged, other, job->merged_codes[i]))
            return NULL;
        ts_dictionary_free(other);
    }
    return ts_parallel((int64_t)job->count, recode_task, job) ? ts_dictionary_text(merged) : NULL;
}

static bool read_coding(DataSource *source, TextCoding *coding) {
    const StoredColumn *stored = (StoredColumn *)source;
    ColumnJob job = {0};
    coding->codes = ts_new(ts_strong(TS_I32), TS_SHAPE(count_rows(stored, stored->group_count)));
    if (coding->codes && run_job(&job, stored, true, coding->codes->data))
        coding->dictionary = merge_dictionaries(&job);
    if (coding->dictionary || ts_error_status() != TS_DECLINED)
        return finish_job(&job, stored, coding->dictionary != NULL);
    ts_error_clear();
    ts_coding_release(coding);
    source->read_coding = NULL;
    return finish_job(&job, stored, true);
}

static void release_column(DataSource *source) {
    ts_parquet_release(((StoredColumn *)source)->file);
    ts_free(source);
}

// Numbers are strong, as in every binary format. Booleans are weak, or they would make f32 of what they multiply.
static Tensor *stored_column(ParquetFile *file, const ParquetColumn *column, size_t first_group, size_t count) {
    StoredColumn *stored = ts_alloc(sizeof *stored);
    if (!stored)
        return NULL;
    file->refs++;
    *stored = (StoredColumn){{.read = read_elements, .release = release_column}, file, column, first_group, count};
    if (column->dtype == TS_STR && !column->is_list)
        stored->source.read_coding = read_coding;
    Shape shape = {.rank = column->is_list ? 2 : 1, .dim = {count_rows(stored, count), column->width}};
    return ts_from_source((ElementType){column->dtype, .weak = column->dtype == TS_BOOL}, &shape, &stored->source);
}

bool ts_parquet_columns(ParquetFile *file, size_t first, size_t count, Bundle *columns) {
    assert(first + count <= file->group_count);
    for (size_t i = 0; i < file->column_count; i++) {
        const ParquetColumn *column = &file->columns[i];
        if (!ts_bundle_add(columns, ts_string_retain(column->name), stored_column(file, column, first, count)))
            return false;
    }
    return true;
}

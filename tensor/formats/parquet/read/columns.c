// The columns of a Parquet file as tensors, each of which is decoded on all threads when it is first used.
#include <math.h>
#include <stdio.h>

#include "tensor/core/text/coded_text.h"
#include "tensor/core/text/utf8.h"
#include "tensor/core/unreadable.h"
#include "tensor/formats/parquet/read/decode.h"
#include "tensor/formats/parquet/tasks.h"

// A long chunk is shared among several tasks. Each reads the dictionary and the headers before its own pages again.
enum { MIN_TASK_VALUES = 1 << 18, MAX_TASKS_OF_CHUNK = 16 };

// The rows that some row groups of one file give to a column.
typedef struct {
    ParquetFile *file;
    ParquetColumn column; // a copy, since nulls in another file can change the dtype
    size_t first_group, group_count;
} ColumnPart;

typedef struct {
    DataSource source;
    int64_t rows;
    size_t count;
    ColumnPart parts[];
} StoredColumn;

typedef struct {
    const ColumnPart *part;
    size_t group;
    int64_t first, end; // among the chunk's values
    char *elements;     // of the chunk
    bool is_rounded;
} ChunkTask;

typedef struct {
    ChunkDecoder *decoders;
    ChunkTask *tasks;
    size_t count, capacity;
} ColumnJob;

static int64_t count_rows(const ColumnPart *part) {
    return ts_parquet_rows_before(part->file, part->first_group + part->group_count) -
           ts_parquet_rows_before(part->file, part->first_group);
}

typedef struct {
    char text[TS_MESSAGE_MAX];
} ColumnMessage;

// A message about a column may come long after its file was opened, so it names both.
static ColumnMessage about_column(const ParquetFile *file, const ParquetColumn *column, const char *what) {
    const String *path = file->blob->name;
    const String *name = column->name;
    ColumnMessage message;
    snprintf(message.text, sizeof message.text, "%s: column %s: %.1000s", TS_ESCAPE(path->bytes, path->length),
             TS_QUOTE(name->bytes, name->length), what);
    return message;
}

static bool blame_column(const ParquetFile *file, const ParquetColumn *column) {
    if (ts_error_status() != TS_INTERRUPTED)
        ts_error_prefix("%s", about_column(file, column, "").text);
    return false;
}

// The part's elements start at `*elements`, and that moves past them.
static bool plan_tasks(ColumnJob *job, const ColumnPart *part, size_t element_bytes, char **elements) {
    const ParquetColumn *column = &part->column;
    if (!ts_prepare_chunks(part->file, column, part->first_group, part->group_count))
        return blame_column(part->file, column);
    for (size_t group = part->first_group; group < part->first_group + part->group_count; group++) {
        int64_t values = ts_parquet_chunk(part->file, group, column)->values;
        int64_t tasks = column->is_list ? 1 : ts_clamp(values / MIN_TASK_VALUES, 1, MAX_TASKS_OF_CHUNK);
        if (!ts_reserve(&job->tasks, &job->capacity, job->count + (size_t)tasks, sizeof *job->tasks))
            return false;
        ChunkTask task = {.part = part, .group = group, .elements = *elements};
        for (int64_t i = 1; i <= tasks; i++) {
            task.first = task.end;
            task.end = i == tasks ? values : values / tasks * i;
            job->tasks[job->count++] = task;
        }
        *elements += (size_t)(part->file->groups[group].rows * column->width) * element_bytes;
    }
    return true;
}

static bool decode_task(void *context, int64_t index, int worker) {
    ColumnJob *job = context;
    const ChunkTask *task = &job->tasks[index];
    ChunkDecoder *decoder = &job->decoders[worker];
    decoder->file = task->part->file;
    decoder->column = &task->part->column;
    if (ts_decode_chunk(decoder, task->group, task->first, task->end, task->elements))
        return true;
    return blame_column(decoder->file, decoder->column);
}

// Whether it has integers that are read as f64, and may be too long for that.
static bool may_be_rounded(const ParquetColumn *column) {
    if (column->meaning == STORED_DECIMAL)
        return column->scale == 0;
    return column->meaning == STORED_INTEGER && column->physical == PHYSICAL_INT64 && column->dtype == TS_F64;
}

// From 2^53 on, several integers share one double.
static void find_rounding_task(void *context, int64_t index, int worker) {
    (void)worker;
    ChunkTask *task = &((ColumnJob *)context)->tasks[index];
    const ParquetColumn *column = &task->part->column;
    if (!may_be_rounded(column))
        return;
    const double *numbers = (const double *)(void *)task->elements;
    int64_t end = column->is_list ? task->part->file->groups[task->group].rows * column->width : task->end;
    int64_t at = task->first;
    while (at < end && !(fabs(numbers[at]) >= 0x1p53))
        at++;
    task->is_rounded = at < end;
}

static void warn_of_rounding(const ColumnPart *part) {
    const InputListener *listener = &part->file->listener;
    const String *name = part->column.name;
    char message[TS_MESSAGE_MAX];
    snprintf(
        message, sizeof message,
        "column %s has %s, so it is f64, which rounds its largest integers; as strings they would keep their digits",
        TS_QUOTE(name->bytes, name->length), part->column.meaning == STORED_DECIMAL ? "decimals" : "nulls");
    if (listener->warn)
        listener->warn(listener->context, part->file->blob->name, message);
}

// Statistics could tell when the file is opened, but would warn of columns that are never used, and not every file has
// them.
static bool check_rounding(ColumnJob *job, const StoredColumn *stored) {
    bool is_at_risk = false;
    for (size_t i = 0; i < stored->count; i++)
        is_at_risk |= may_be_rounded(&stored->parts[i].column);
    if (is_at_risk && !ts_parallel((int64_t)job->count, find_rounding_task, job))
        return false;
    for (size_t i = 0; i < job->count; i++) {
        if (job->tasks[i].is_rounded) {
            warn_of_rounding(job->tasks[i].part);
            break;
        }
    }
    return true;
}

static bool run_job(ColumnJob *job, const StoredColumn *stored, SharedDictionary *shared, char *elements) {
    const ColumnPart *parts = stored->parts;
    size_t element_bytes = shared ? sizeof(int32_t) : (size_t)ts_dtype_size(parts->column.dtype);
    for (size_t i = 0; i < stored->count; i++)
        if (!plan_tasks(job, &parts[i], element_bytes, &elements))
            return false;
    job->decoders = ts_decoders_new(parts->file, &parts->column, shared);
    bool ok = job->decoders && ts_parallel_checked((int64_t)job->count, decode_task, job);
    // A change also explains any damage that was found.
    for (size_t i = 0; i < stored->count; i++)
        if (!ts_blob_unchanged(parts[i].file->blob))
            return blame_column(parts[i].file, &parts[i].column);
    return ok;
}

static bool decode_column(const StoredColumn *stored, SharedDictionary *shared, char *elements) {
    ColumnJob job = {0};
    bool ok = run_job(&job, stored, shared, elements) && check_rounding(&job, stored);
    ts_decoders_free(job.decoders);
    ts_free(job.tasks);
    return ok;
}

static bool read_elements(DataSource *source, void *data, size_t bytes) {
    (void)bytes;
    return decode_column((StoredColumn *)source, NULL, data);
}

static bool read_coding(DataSource *source, TextCoding *coding) {
    const StoredColumn *stored = (StoredColumn *)source;
    SharedDictionary shared = {.lock = PTHREAD_RWLOCK_INITIALIZER};
    coding->codes = ts_new(ts_strong(TS_I32), TS_SHAPE(stored->rows));
    if (coding->codes && decode_column(stored, &shared, coding->codes->data))
        coding->dictionary = ts_dictionary_text(&shared.dictionary);
    ts_dictionary_free(&shared.dictionary);
    if (coding->dictionary || ts_error_status() != TS_DECLINED)
        return coding->dictionary != NULL;
    ts_error_clear();
    ts_coding_release(coding);
    source->read_coding = NULL;
    return true;
}

static void release_column(DataSource *source) {
    StoredColumn *stored = (StoredColumn *)source;
    for (size_t i = 0; i < stored->count; i++)
        ts_parquet_release(stored->parts[i].file);
    ts_free(stored);
}

// With room for so many parts.
static StoredColumn *new_column(size_t parts) {
    StoredColumn *stored = ts_alloc(sizeof *stored + parts * sizeof *stored->parts);
    if (stored)
        *stored = (StoredColumn){.source = {.read = read_elements, .release = release_column}};
    return stored;
}

static void add_part(StoredColumn *stored, ColumnPart part, DType dtype) {
    part.file->refs++;
    part.column.dtype = dtype;
    stored->parts[stored->count++] = part;
    stored->rows += count_rows(&part);
}

// Takes over the column. Numbers are strong, as in every binary format. Booleans are weak, or they would make f32 of
// what they multiply.
static Tensor *tensor_of(StoredColumn *stored) {
    const ParquetColumn *column = &stored->parts->column;
    if (column->dtype == TS_STR && !column->is_list)
        stored->source.read_coding = read_coding;
    Shape shape = {.rank = column->is_list ? 2 : 1, .dim = {stored->rows, column->width}};
    return ts_from_source((ElementType){column->dtype, .weak = column->dtype == TS_BOOL}, &shape, &stored->source);
}

static Tensor *unreadable_column(int64_t rows, const char *why) {
    return ts_unreadable(ts_strong(TS_F64), TS_SHAPE(rows), why);
}

static Tensor *column_of_part(ColumnPart part) {
    const String *refusal = part.column.refusal;
    if (refusal)
        return unreadable_column(count_rows(&part), about_column(part.file, &part.column, refusal->bytes).text);
    StoredColumn *stored = new_column(1);
    if (!stored)
        return NULL;
    add_part(stored, part, part.column.dtype);
    return tensor_of(stored);
}

bool ts_parquet_columns(ParquetFile *file, size_t first, size_t count, Bundle *columns) {
    assert(first + count <= file->group_count);
    for (size_t i = 0; i < file->column_count; i++) {
        ColumnPart part = {file, file->columns[i], first, count};
        if (!ts_bundle_add(columns, ts_string_retain(part.column.name), column_of_part(part)))
            return false;
    }
    return true;
}

// The one part of a whole column that is still unread, or NULL.
static const ColumnPart *unread_part(const Tensor *tensor) {
    const DataSource *source = tensor->buffer ? tensor->buffer->source : NULL;
    if (!source || source->read != read_elements)
        return NULL;
    const StoredColumn *stored = (const StoredColumn *)source;
    bool is_whole = tensor->contiguous && ts_bytes(tensor) == tensor->buffer->bytes;
    return is_whole && stored->count == 1 ? stored->parts : NULL;
}

// Integers and booleans can be read as f64, and the type that has only nulls as anything that has a gap.
static bool find_common_dtype(Tensor *const *columns, size_t count, DType *common) {
    bool has_f64 = false;
    for (size_t i = 0; i < count; i++)
        has_f64 |= columns[i]->dtype == TS_F64;
    *common = TS_DTYPE_COUNT;
    for (size_t i = 0; i < count; i++) {
        if (unread_part(columns[i])->column.meaning == STORED_NULL)
            continue;
        DType dtype = has_f64 && ts_is_exact(columns[i]->dtype) ? TS_F64 : columns[i]->dtype;
        if (*common != TS_DTYPE_COUNT && *common != dtype)
            return false;
        *common = dtype;
    }
    if (*common == TS_DTYPE_COUNT)
        *common = TS_F64;
    return true;
}

// Says whether there is a reason why the columns cannot be read as one.
static bool find_misfit(Tensor *const *columns, size_t count, ColumnMessage *why) {
    for (size_t i = 0; i < count; i++) {
        const String *unreadable = ts_why_unreadable(columns[i]);
        if (unreadable) {
            snprintf(why->text, sizeof why->text, "%s", unreadable->bytes);
            return true;
        }
        const ColumnPart *first = unread_part(columns[0]);
        const ColumnPart *part = unread_part(columns[i]);
        if (part->column.is_list == first->column.is_list && part->column.width == first->column.width)
            continue;
        const String *path = first->file->blob->name;
        snprintf(why->text, sizeof why->text, "its shape is %s, but in %s it is %s", TS_SHOW(&columns[i]->shape),
                 TS_ESCAPE(path->bytes, path->length), TS_SHOW(&columns[0]->shape));
        *why = about_column(part->file, &part->column, why->text);
        return true;
    }
    return false;
}

bool ts_parquet_concat(Tensor *const *columns, size_t count, Tensor **joined) {
    assert(count > 0);
    *joined = NULL;
    int64_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_unread = ts_rank(columns[i]) > 0 && (unread_part(columns[i]) || ts_why_unreadable(columns[i]));
        if (!is_unread || __builtin_add_overflow(rows, ts_dim(columns[i], 0), &rows))
            return true;
    }
    ColumnMessage why;
    if (find_misfit(columns, count, &why)) {
        *joined = unreadable_column(rows, why.text);
        return *joined != NULL;
    }
    DType dtype;
    if (!find_common_dtype(columns, count, &dtype))
        return true;
    StoredColumn *stored = new_column(count);
    if (!stored)
        return false;
    for (size_t i = 0; i < count; i++)
        add_part(stored, *unread_part(columns[i]), dtype);
    *joined = tensor_of(stored);
    return *joined != NULL;
}

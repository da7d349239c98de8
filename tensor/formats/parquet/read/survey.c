// The dtype and the shape of each column, which a tensor must have before its data is read.
//
// Integers and booleans with nulls are f64, and a list's length is its matrix's width. The footer's statistics usually
// tell both. Where they do not, the column's levels are read now.
#include <inttypes.h>

#include "tensor/core/text/utf8.h"
#include "tensor/formats/parquet/read/decode.h"
#include "tensor/formats/parquet/tasks.h"

typedef struct {
    ChunkDecoder *decoders;
    ListWalk *lists; // for each row group
    atomic_bool has_nulls;
} ColumnScan;

static bool scan_task(void *context, int64_t index, int worker) {
    ColumnScan *scan = context;
    ChunkDecoder *decoder = &scan->decoders[worker];
    size_t group = (size_t)index;
    if (!decoder->column->is_list && ts_parquet_chunk(decoder->file, group, decoder->column)->nulls == 0)
        return true;
    bool has_nulls;
    if (!ts_scan_chunk(decoder, group, &has_nulls))
        return false;
    scan->lists[group] = decoder->lists;
    if (has_nulls)
        scan->has_nulls = true;
    return true;
}

static bool combine_lists(ParquetColumn *column, const ListWalk *lists, size_t count, bool *has_gaps) {
    int64_t width = -1;
    bool has_null_lists = false;
    *has_gaps = false;
    for (size_t i = 0; i < count; i++) {
        if (!ts_lists_agree(&width, lists[i].width))
            return false;
        has_null_lists |= lists[i].has_null_lists;
        *has_gaps |= lists[i].has_null_items;
    }
    column->width = ts_max(width, 0);
    *has_gaps |= has_null_lists && width > 0;
    return true;
}

static bool scan_levels(const ParquetFile *file, ParquetColumn *column, bool *has_gaps) {
    if (!ts_prepare_chunks(file, column, 0, file->group_count))
        return false;
    ColumnScan scan = {.decoders = ts_decoders_new(file, column, NULL),
                       .lists = ts_alloc_array(file->group_count, sizeof *scan.lists)};
    bool ok = scan.decoders && scan.lists && ts_parallel_checked((int64_t)file->group_count, scan_task, &scan);
    *has_gaps = scan.has_nulls;
    if (ok && column->is_list)
        ok = combine_lists(column, scan.lists, file->group_count, has_gaps);
    ts_decoders_free(scan.decoders);
    ts_free(scan.lists);
    return ok;
}

static bool find_nulls(const ParquetFile *file, ParquetColumn *column, bool *has_gaps) {
    bool all_counted = true;
    for (size_t group = 0; group < file->group_count; group++) {
        int64_t nulls = ts_parquet_chunk(file, group, column)->nulls;
        *has_gaps |= nulls > 0;
        all_counted &= nulls >= 0;
    }
    return *has_gaps || all_counted || scan_levels(file, column, has_gaps);
}

// Without nulls, the counts of values give the width, and decoding checks that each list has it. An empty list counts
// as one value, so a width of 1 is not certain. Nor is any with few rows, whose counts may fit by chance.
static bool measure_lists(const ParquetFile *file, ParquetColumn *column, bool *has_gaps) {
    enum { FEW_ROWS = 256 };
    if (ts_parquet_rows_before(file, file->group_count) <= FEW_ROWS)
        return scan_levels(file, column, has_gaps);
    for (size_t group = 0; group < file->group_count; group++) {
        const ParquetChunk *chunk = ts_parquet_chunk(file, group, column);
        int64_t rows = file->groups[group].rows;
        if (group == 0)
            column->width = chunk->values / rows;
        bool fits = chunk->values % rows == 0 && chunk->values / rows == column->width;
        if (!fits || chunk->nulls != 0 || column->width == 1)
            return scan_levels(file, column, has_gaps);
    }
    return true;
}

// A flat column has a value for each row, and a nested one at least that.
static bool check_counts(const ParquetFile *file, const ParquetColumn *column) {
    bool is_flat = !column->is_list && !column->refusal;
    for (size_t group = 0; group < file->group_count; group++) {
        const ParquetChunk *chunk = ts_parquet_chunk(file, group, column);
        int64_t rows = file->groups[group].rows;
        if (!chunk->is_encrypted && (is_flat ? chunk->values != rows : chunk->values < rows))
            return ts_fail("row group %zu claims %" PRId64 " rows, but %" PRId64 " values of column %s", group + 1,
                           rows, chunk->values, TS_QUOTE(column->name->bytes, column->name->length));
    }
    return true;
}

static bool survey_column(const ParquetFile *file, ParquetColumn *column) {
    for (size_t group = 0; group < file->group_count; group++)
        if (ts_parquet_chunk(file, group, column)->is_encrypted)
            return ts_fail("it is encrypted, and so is not read; save a copy without encryption");
    column->dtype = column->stored_dtype;
    bool lacks_gap = ts_is_exact(column->dtype);
    bool has_gaps = false;
    if (column->is_list && !measure_lists(file, column, &has_gaps))
        return false;
    if (!column->is_list && lacks_gap && column->max_definition > 0 && !find_nulls(file, column, &has_gaps))
        return false;
    if (lacks_gap && has_gaps)
        column->dtype = TS_F64;
    int64_t size;
    return ts_shape_size(TS_SHAPE(ts_parquet_rows_before(file, file->group_count), column->width), &size);
}

bool ts_parquet_survey(ParquetFile *file) {
    for (size_t i = 0; i < file->column_count; i++) {
        ParquetColumn *column = &file->columns[i];
        if (column->leaf < file->leaf_count && !check_counts(file, column))
            return false;
        if (!column->refusal && !survey_column(file, column) && !ts_parquet_refuse_column(column))
            return false;
    }
    return true;
}

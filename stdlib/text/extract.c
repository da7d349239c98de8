// `text.extract`: a table of what a pattern's named groups take from lines.
//
// Threads match blocks of lines, noting where each cell lies and what it shows of its column. Once that has settled
// the dtypes, they fill the columns: numbers a block at a time, and each column of text into one dictionary.
#include <stdatomic.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/dataset.h"
#include "stdlib/text/matcher.h"
#include "tensor/core/pool.h"
#include "tensor/core/text/coded_text.h"
#include "tensor/formats/tables/column.h"

enum { BLOCK_LINES = 4096, BATCH_ROWS = 256 };

// Lines have no delimiter that would make a decimal comma likely, so numbers are read as between commas.
static const DecimalOption DECIMAL = TS_DECIMAL_POINT;

// Half the size of a TextSpan, of which there would be one for every cell.
typedef struct {
    uint32_t start, length;
} PlaceInLine;

typedef struct {
    Evidence seen;
    int digits; // the most that a number had
} CellsSeen;

typedef struct {
    int64_t first_row, rows;
    const char **lines; // of each row
    CellsSeen *columns;
    bool matched;
} LineBlock;

typedef struct {
    uint32_t group;
    DType dtype;
    Tensor *values; // a temporary; for text, the codes
    Dictionary dictionary;
    bool coded; // all its text is in the dictionary
} ExtractedColumn;

typedef struct {
    Pattern pattern;
    String *const *lines;
    int64_t line_count;
    ExtractedColumn *columns;
    int64_t column_count;
    LineBlock *blocks;
    int64_t block_count;
    PlaceInLine *places; // by column, and then by block and row, with room for every line
    Matcher *matchers;   // one for each thread, opened on first need
    int matcher_count;
    atomic_bool failed;
} Extraction;

static bool find_columns(Extraction *job, const String *source) {
    job->columns = ts_alloc_zeroed(job->pattern.group_count, sizeof *job->columns);
    if (!job->columns)
        return false;
    for (uint32_t number = 1; number <= job->pattern.group_count; number++)
        if (job->pattern.groups[number].name)
            job->columns[job->column_count++].group = number;
    if (job->column_count == 0)
        return ts_fail("the pattern %s has no named group to make a column of; write one as `(?<name>...)`",
                       TS_QUOTE(ts_string_bytes(source), ts_string_length(source)));
    return true;
}

static int64_t lines_in_block(const Extraction *job, int64_t index) {
    return ts_min(BLOCK_LINES, job->line_count - index * BLOCK_LINES);
}

static PlaceInLine *places_of(const Extraction *job, int64_t index, int64_t column) {
    return job->places + column * job->line_count + index * BLOCK_LINES;
}

static TextSpan text_at(const LineBlock *block, const PlaceInLine *places, int64_t row) {
    return (TextSpan){block->lines[row] + places[row].start, places[row].length};
}

// As in a file, blanks around a number do not count.
static Evidence judge(TextSpan text, ParsedNumber *number) {
    TableCell cell = {.text = text.bytes, .length = text.length};
    while (cell.length > 0 && ts_is_one_of(cell.text[cell.length - 1], " \t"))
        cell.length--;
    for (; cell.length > 0 && ts_is_one_of(cell.text[0], " \t"); cell.length--)
        cell.text++;
    cell.plain = ts_parse_number(cell.text, cell.length, &cell.number);
    return ts_judge_cell(&cell, DECIMAL, false, number);
}

static void add_row(const Extraction *job, int64_t index, const Matcher *matcher) {
    LineBlock *block = &job->blocks[index];
    const char *line = matcher->subject.bytes;
    for (int64_t i = 0; i < job->column_count; i++) {
        TextSpan text = matcher_named_group(matcher, job->columns[i].group);
        places_of(job, index, i)[block->rows] = (PlaceInLine){(uint32_t)(text.bytes - line), (uint32_t)text.length};
        CellsSeen *cells = &block->columns[i];
        if (cells->seen & SEEN_TEXT)
            continue;
        ParsedNumber number;
        cells->seen |= judge(text, &number);
        cells->digits = (int)ts_max(cells->digits, number.digits);
    }
    block->lines[block->rows++] = line;
}

static void free_block(LineBlock *block) {
    ts_free(block->lines);
    ts_free(block->columns);
    *block = (LineBlock){0};
}

static bool match_block(Extraction *job, int64_t index, Matcher *matcher) {
    if (!matcher->offsets) {
        matcher_close(matcher);
        if (!matcher_open(matcher, &job->pattern))
            return false;
    }
    LineBlock *block = &job->blocks[index];
    int64_t count = lines_in_block(job, index);
    free_block(block);
    block->lines = ts_alloc_array((size_t)count, sizeof *block->lines);
    block->columns = ts_alloc_zeroed((size_t)job->column_count, sizeof *block->columns);
    if (!block->lines || !block->columns)
        return false;
    for (int64_t i = index * BLOCK_LINES; i < index * BLOCK_LINES + count; i++) {
        TextSpan line = text_of(job->lines[i]);
        if (line.length > UINT32_MAX)
            return ts_fail("line %lld is longer than 4 GB", (long long)i + 1);
        matcher_start(matcher, line);
        MatchResult result = matcher_next(matcher);
        if (result == MATCH_FAILED && ts_error_status() == TS_INVALID)
            ts_error_prefix("line %lld: ", (long long)i + 1);
        if (result == MATCH_FAILED)
            return false;
        if (result == MATCH_FOUND)
            add_row(job, index, matcher);
    }
    block->matched = true;
    return true;
}

// An error belongs to its thread. So a task that fails only stops the others, and what is left is then done in order.
static void match_task(void *context, int64_t index, int worker) {
    Extraction *job = context;
    if (!job->failed && !match_block(job, index, &job->matchers[worker]))
        job->failed = true;
}

static bool match_lines(Extraction *job, int64_t *rows) {
    int64_t blocks = ts_pieces(job->line_count, BLOCK_LINES);
    job->blocks = ts_alloc_zeroed((size_t)blocks, sizeof *job->blocks);
    job->matchers = ts_alloc_zeroed((size_t)ts_threads(), sizeof *job->matchers);
    job->places = ts_alloc_array((size_t)job->line_count, (size_t)job->column_count * sizeof *job->places);
    if (!job->blocks || !job->matchers || !job->places)
        return false;
    job->block_count = blocks;
    job->matcher_count = ts_threads();
    size_t bytes = 0;
    for (int64_t i = 0; i < job->line_count && !job->pattern.tried_machine_code; i++) {
        bytes += ts_string_length(job->lines[i]);
        pattern_expect_bytes(&job->pattern, bytes);
    }
    if (blocks > 1 && !ts_parallel(blocks, match_task, job))
        return false;
    *rows = 0;
    for (int64_t i = 0; i < blocks; i++) {
        if (!job->blocks[i].matched && !match_block(job, i, job->matchers))
            return false;
        job->blocks[i].first_row = *rows;
        *rows += job->blocks[i].rows;
    }
    return true;
}

static bool allocate_column(const Extraction *job, int64_t position, int64_t rows) {
    CellsSeen all = {0};
    for (int64_t i = 0; i < job->block_count; i++) {
        all.seen |= job->blocks[i].columns[position].seen;
        all.digits = (int)ts_max(all.digits, job->blocks[i].columns[position].digits);
    }
    ExtractedColumn *column = &job->columns[position];
    column->dtype = ts_column_dtype(all.seen, false);
    ElementType type = column->dtype == TS_STR ? ts_strong(TS_I32) : ts_weak(column->dtype);
    column->values = ts_tmp(ts_new(type, TS_SHAPE(rows)));
    if (!column->values)
        return false;
    if (column->dtype == TS_I64 || column->dtype == TS_F64)
        column->values->text_digits = (uint8_t)all.digits;
    return true;
}

static void read_numbers(const Extraction *job, int64_t index, int64_t position) {
    const LineBlock *block = &job->blocks[index];
    const PlaceInLine *places = places_of(job, index, position);
    const Tensor *values = job->columns[position].values;
    for (int64_t row = 0; row < block->rows; row++) {
        ParsedNumber number;
        judge(text_at(block, places, row), &number);
        if (values->dtype == TS_F64)
            ((double *)values->data)[block->first_row + row] = number.real;
        else if (values->dtype == TS_I64)
            ((int64_t *)values->data)[block->first_row + row] = number.integer;
        else
            ((bool *)values->data)[block->first_row + row] = number.integer != 0;
    }
}

static bool code_text(const Extraction *job, int64_t position) {
    ExtractedColumn *column = &job->columns[position];
    int32_t *codes = (int32_t *)column->values->data;
    for (int64_t index = 0; index < job->block_count; index++) {
        const LineBlock *block = &job->blocks[index];
        const PlaceInLine *places = places_of(job, index, position);
        for (int64_t first = 0; first < block->rows; first += BATCH_ROWS) {
            TextSpan texts[BATCH_ROWS];
            int64_t count = ts_min(BATCH_ROWS, block->rows - first);
            for (int64_t i = 0; i < count; i++)
                texts[i] = text_at(block, places, first + i);
            if (!ts_dictionary_add_spans(&column->dictionary, texts, (size_t)count, codes + block->first_row + first))
                return false;
        }
        if (!ts_keep_going())
            return false;
    }
    return true;
}

static void text_task(void *context, int64_t position, int worker) {
    (void)worker;
    const Extraction *job = context;
    if (job->columns[position].dtype == TS_STR)
        job->columns[position].coded = code_text(job, position);
}

static void numbers_task(void *context, int64_t index, int worker) {
    (void)worker;
    const Extraction *job = context;
    for (int64_t i = 0; i < job->column_count; i++)
        if (job->columns[i].dtype != TS_STR)
            read_numbers(job, index, i);
}

static Tensor *finish_column(const Extraction *job, int64_t position) {
    const ExtractedColumn *column = &job->columns[position];
    if (column->dtype != TS_STR)
        return ts_retain(column->values);
    if (!column->coded && !code_text(job, position))
        return NULL;
    return ts_coded_text((TextCoding){ts_dictionary_text(&column->dictionary), ts_retain(column->values)});
}

static Value extract_table(Extraction *job) {
    int64_t rows;
    if (!match_lines(job, &rows))
        return FAILED;
    for (int64_t i = 0; i < job->column_count; i++)
        if (!allocate_column(job, i, rows))
            return FAILED;
    if (!ts_parallel(job->block_count, numbers_task, job))
        return FAILED;
    if (job->block_count > 1 && !ts_parallel(job->column_count, text_task, job))
        return FAILED;
    Value table = record_new();
    for (int64_t i = 0; i < job->column_count && !value_failed(table); i++) {
        const char *name = job->pattern.groups[job->columns[i].group].name;
        if (!record_set(&table, name, value_tensor(finish_column(job, i))))
            value_replace(&table, FAILED);
    }
    return table;
}

static void free_extraction(Extraction *job) {
    for (int64_t i = 0; i < job->block_count; i++)
        free_block(&job->blocks[i]);
    for (int64_t i = 0; i < job->column_count; i++)
        ts_dictionary_free(&job->columns[i].dictionary);
    for (int i = 0; i < job->matcher_count; i++)
        matcher_close(&job->matchers[i]);
    ts_free(job->blocks);
    ts_free(job->places);
    ts_free(job->columns);
    ts_free(job->matchers);
    pattern_free(&job->pattern);
}

// A line ends at LF or at CR LF.
static bool add_lines_of(TextSpan text, TextList *lines) {
    for (size_t at = 0; at < text.length;) {
        size_t end = text_find(text, at, (TextSpan){"\n", 1});
        if (end == TEXT_NOT_FOUND)
            end = text.length;
        size_t length = end - at;
        if (length > 0 && text.bytes[end - 1] == '\r')
            length--;
        if (!text_list_add(lines, text.bytes + at, length))
            return false;
        at = end + 1;
    }
    return true;
}

static bool add_line(Value line, TextList *lines) {
    String *string;
    if (!value_to_string(line, &string)) {
        ts_error_prefix("line %zu: ", lines->count + 1);
        return false;
    }
    return text_list_add(lines, ts_string_bytes(string), ts_string_length(string));
}

static bool add_elements(Vm *vm, Value dataset, TextList *lines) {
    Value pass = pass_start(dataset, NULL, false);
    bool ok = !value_failed(pass);
    while (ok) {
        Value line = pass_next(vm, pass_of(pass));
        if (line.kind == VALUE_ABSENT)
            break;
        ok = !value_failed(line) && add_line(line, lines);
        value_release(line);
    }
    value_release(pass);
    return ok;
}

static bool add_items(const Tuple *tuple, TextList *lines) {
    for (size_t i = 0; i < tuple->count; i++)
        if (!add_line(tuple->items[i], lines))
            return false;
    return true;
}

static const Tensor *tmp_lines(Invocation *call) {
    Value given = call->args[0];
    TextList lines = {0};
    if (value_is_dataset(given))
        return tmp_tensor_of(text_list_finish(&lines, add_elements(call->vm, given, &lines)));
    if (given.kind == VALUE_TUPLE)
        return tmp_tensor_of(text_list_finish(&lines, add_items(given.as.tuple, &lines)));
    const Tensor *text = tmp_text_argument(call, 0);
    if (!text || ts_rank(text) == 1)
        return text;
    if (ts_rank(text) > 1) {
        arg_fail(call, 0, "a vector of lines or one string");
        return NULL;
    }
    return tmp_tensor_of(text_list_finish(&lines, add_lines_of(text_of(*(String **)text->data), &lines)));
}

static Value builtin_extract(Invocation *call) {
    if (value_is_dataset(call->args[0]) && !call->running)
        return library_defer(call);
    String *source;
    if (!arg_string(call, 1, &source))
        return FAILED;
    Extraction job = {0};
    const Tensor *lines = NULL;
    if (pattern_compile(&job.pattern, source) && find_columns(&job, source))
        lines = tmp_lines(call);
    Value table = FAILED;
    if (lines) {
        job.lines = (String *const *)lines->data;
        job.line_count = lines->size;
        table = extract_table(&job);
    }
    free_extraction(&job);
    return table;
}

static const LibraryRow rows[] = {
    {.signature = "text.extract(lines, pattern)",
     .effect = EFFECT_DEPENDS,
     .function = builtin_extract,
     .doc = "A table with a row for each line in which a regular expression is found, and a column for each of its "
            "named groups, `(?<name>…)`. Columns are typed as in a CSV file, and a group that took no part is a gap. "
            "`lines` is a vector or a tuple of strings, or one string that is cut at its line breaks. On a dataset of "
            "lines it returns an action.",
     .example = "text.extract([\"GET 200\", \"junk\", \"PUT 404\"], r\"(?<verb>\\w+) (?<status>\\d+)\")",
     .result = "{verb: [\"GET\", \"PUT\"], status: [200, 404]}"},
};
const LibraryTopic extract_topic = LIBRARY_TOPIC("Text", rows);

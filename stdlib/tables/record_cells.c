#include "stdlib/tables/record_cells.h"

#include <math.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "stdlib/files/json/json.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

bool cells_add(Cells *cells, int64_t row, Value value) {
    assert(cells->count == 0 || cells->rows[cells->count - 1] < row);
    if (value.kind == VALUE_NONE)
        return true;
    if (!ts_reserve(&cells->values, &cells->capacity, cells->count + 1, sizeof value))
        return false;
    if (!ts_reserve(&cells->rows, &cells->rows_capacity, cells->count + 1, sizeof row))
        return false;
    cells->values[cells->count] = value;
    cells->rows[cells->count] = row;
    cells->count++;
    return true;
}

void cells_free(Cells *cells) {
    ts_free(cells->values);
    ts_free(cells->rows);
    *cells = (Cells){0};
}

void fields_free(Fields *fields) {
    for (size_t i = 0; i < fields->count; i++)
        cells_free(&fields->cells[i]);
    ts_free(fields->cells);
    value_release(fields->keys);
}

// The key is added if it is new. `guess` is its position in a row, which is most often its position here too.
static Cells *cells_of_key(Fields *fields, const Key *key, size_t guess) {
    const RecordLayout *layout = fields->keys.as.record->layout;
    if (guess < fields->count && layout->keys[guess].name == key->name)
        return &fields->cells[guess];
    int64_t position = layout_find_key(layout, key);
    if (position >= 0)
        return &fields->cells[position];
    if (!ts_reserve(&fields->cells, &fields->capacity, fields->count + 1, sizeof(Cells)))
        return NULL;
    if (!record_set_key(&fields->keys, key, NONE))
        return NULL;
    fields->cells[fields->count] = (Cells){0};
    return &fields->cells[fields->count++];
}

static bool add_record(Fields *fields, int64_t row, const Record *record) {
    for (size_t i = 0; i < record->count; i++) {
        Cells *cells = cells_of_key(fields, &record->layout->keys[i], i);
        if (!cells || !cells_add(cells, row, record->values[i]))
            return false;
    }
    return ts_keep_going();
}

bool cells_split_records(Cells *cells, Fields *fields) {
    fields->keys = record_new();
    if (value_failed(fields->keys))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < cells->count; i++) {
        if (cells->values[i].kind == VALUE_RECORD) {
            if (!add_record(fields, cells->rows[i], cells->values[i].as.record))
                return false;
            continue;
        }
        cells->values[kept] = cells->values[i];
        cells->rows[kept] = cells->rows[i];
        kept++;
    }
    cells->count = kept;
    return true;
}

bool cells_add_items(Cells *cells, const Value *items, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!cells_add(cells, (int64_t)i, items[i]))
            return false;
    return true;
}

Tensor *gap_of_type(ElementType type) {
    if (type.dtype == TS_STR)
        return ts_text("", 0);
    if (type.dtype == TS_DATETIME)
        return ts_from_data(type, &(Shape){0}, &(int64_t){TS_MISSING_TIME});
    if (ts_is_exact(type.dtype))
        return ts_float(NAN);
    return ts_scalar(type, NAN);
}

Tensor *widen_for_gaps(Tensor *x) {
    if (x && ts_is_exact(x->dtype))
        return ts_convert(x, ts_weak(TS_F64));
    return ts_retain(x);
}

// For each row, the position of its cell, or the count of the cells if it has none.
static Tensor *positions_of_rows(const Cells *cells, int64_t length) {
    Tensor *positions = ts_new(ts_weak(TS_I64), TS_SHAPE(length));
    if (!positions)
        return NULL;
    int64_t *position = (int64_t *)positions->data;
    for (int64_t row = 0; row < length; row++)
        position[row] = (int64_t)cells->count;
    for (size_t i = 0; i < cells->count; i++)
        position[cells->rows[i]] = (int64_t)i;
    return positions;
}

// `stacked` has a row for each cell. Ordinary operations do this, so that the cells may be traced.
static Tensor *spread_over_rows(Tensor *stacked, const Cells *cells, int64_t length) {
    if (!stacked || (int64_t)cells->count == length)
        return ts_retain(stacked);
    TmpMark mark = ts_tmp_mark();
    Shape one_row = stacked->shape;
    one_row.dim[0] = 1;
    Tensor *gap = ts_tmp(gap_of_type(ts_type(stacked)));
    Tensor *parts[] = {ts_tmp(widen_for_gaps(stacked)), ts_tmp(ts_broadcast_to(gap, &one_row))};
    Tensor *choices = ts_tmp(ts_concat(parts, 2, 0));
    return ts_tmp_end(mark, ts_gather(choices, ts_tmp(positions_of_rows(cells, length)), 0));
}

// The text of a cell, in a sink in memory. NaN has none, being a gap.
static bool write_cell(Sink *sink, Value cell) {
    if (cell.kind == VALUE_DTYPE) {
        ts_sink_text(sink, ts_dtype_name(cell.as.dtype));
        return true;
    }
    if (!value_is_tensor(cell) || (cell.kind == VALUE_TENSOR && ts_rank(cell.as.tensor) > 0))
        return json_write(sink, cell);
    Tensor *scalar = value_to_tensor(cell);
    bool ok = ts_force(scalar);
    bool is_gap = ok && ts_is_float(scalar->dtype) && isnan(ts_load_f64(scalar->dtype, scalar->data));
    if (ok && !is_gap)
        ts_sink_element(sink, scalar->dtype, scalar->data);
    ts_release(scalar);
    return ok;
}

static bool store_text(Value cell, Sink *scratch, String **element) {
    if (value_is_string(cell)) {
        if (!value_to_string(cell, element))
            return false;
        ts_string_retain(*element);
        return true;
    }
    scratch->length = 0;
    if (!write_cell(scratch, cell) || !ts_sink_ok(scratch))
        return false;
    if (scratch->length == 0)
        return true;
    *element = ts_string_new(scratch->data, scratch->length);
    return *element;
}

static Tensor *text_column(const Cells *cells, int64_t length) {
    Tensor *column = ts_new(ts_strong(TS_STR), TS_SHAPE(length));
    if (!column)
        return NULL;
    String **elements = (String **)column->data;
    Sink scratch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < cells->count; i++)
        ok = store_text(cells->values[i], &scratch, &elements[cells->rows[i]]) && ts_keep_going();
    ts_sink_free(&scratch);
    if (ok)
        return column;
    ts_release(column);
    return NULL;
}

// The kinds of cell, as bits. An array has the kind of its elements.
enum { BOOLEAN = 1, INTEGER = 2, FRACTION = 4, TEXT = 8, TIME = 16, OTHER = 32 };

typedef struct {
    unsigned kinds;
    const Shape *shape; // of the first
    bool ragged;        // another has another shape
    bool symbolic;
} CellSurvey;

static unsigned kind_of_dtype(DType dtype) {
    if (ts_is_integer(dtype))
        return INTEGER;
    if (ts_is_inexact(dtype))
        return FRACTION;
    if (dtype == TS_BOOL)
        return BOOLEAN;
    return dtype == TS_STR ? TEXT : TIME;
}

static unsigned kind_of_cell(Value cell) {
    switch (cell.kind) {
    case VALUE_BOOL: return BOOLEAN;
    case VALUE_INT: return INTEGER;
    case VALUE_FLOAT: return FRACTION;
    case VALUE_TENSOR: return kind_of_dtype(cell.as.tensor->dtype);
    default: return OTHER;
    }
}

static CellSurvey survey_cells(const Cells *cells) {
    static const Shape scalar = {0};
    CellSurvey survey = {.shape = &scalar};
    for (size_t i = 0; i < cells->count; i++) {
        Value cell = cells->values[i];
        const Shape *shape = cell.kind == VALUE_TENSOR ? &cell.as.tensor->shape : &scalar;
        if (i == 0)
            survey.shape = shape;
        survey.ragged |= !ts_shape_equal(shape, survey.shape);
        survey.symbolic |= cell.kind == VALUE_TENSOR && cell.as.tensor->symbolic;
        survey.kinds |= kind_of_cell(cell);
    }
    return survey;
}

// Among other integers, any long one counts, so that a column of ids has one dtype whatever their last digits are.
// Among fractions it is a measurement, and counts only if it would change.
static bool is_too_long(uint64_t magnitude, bool among_fractions) {
    if (magnitude < UINT64_C(1) << DBL_MANT_DIG)
        return false;
    uint64_t significant = magnitude >> __builtin_ctzll(magnitude);
    return !among_fractions || significant >= UINT64_C(1) << DBL_MANT_DIG;
}

static uint64_t magnitude_of(int64_t integer) {
    return integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
}

static bool find_long_element(Tensor *tensor, bool among_fractions, bool *found) {
    if (!ts_is_wide_integer(tensor->dtype) || tensor->symbolic)
        return true;
    if (!ts_force(tensor))
        return false;
    for (int64_t i = 0; i < tensor->size; i++) {
        int64_t bits = *(const int64_t *)ts_element(tensor, i);
        *found |= is_too_long(tensor->dtype == TS_U64 ? (uint64_t)bits : magnitude_of(bits), among_fractions);
    }
    return true;
}

// Whether stacking would make a float of an integer that has too many digits for one.
static bool would_round(const Cells *cells, const CellSurvey *survey, int64_t length, bool *rounds) {
    *rounds = false;
    bool among_fractions = survey->kinds & FRACTION;
    bool become_floats = among_fractions || (int64_t)cells->count < length;
    if (!become_floats || survey->symbolic || survey->kinds & ~(INTEGER | FRACTION))
        return true;
    for (size_t i = 0; i < cells->count && !*rounds; i++) {
        Value cell = cells->values[i];
        if (cell.kind == VALUE_INT)
            *rounds = is_too_long(magnitude_of(cell.as.integer), among_fractions);
        if (cell.kind == VALUE_TENSOR && !find_long_element(cell.as.tensor, among_fractions, rounds))
            return false;
    }
    return true;
}

static Tensor *stack_surveyed(const Cells *cells, const CellSurvey *survey, int64_t length) {
    bool rounds;
    if (!would_round(cells, survey, length, &rounds))
        return NULL;
    bool are_strings = survey->kinds == TEXT && survey->shape->rank == 0 && !survey->symbolic;
    if (!survey->ragged && (rounds || are_strings))
        return text_column(cells, length);
    TmpMark mark = ts_tmp_mark();
    Tensor *stacked = tmp_tensor_of(sequence_stack(cells->values, cells->count));
    return ts_tmp_end(mark, spread_over_rows(stacked, cells, length));
}

Tensor *cells_stack(const Cells *cells, int64_t length) {
    assert(cells->count > 0);
    CellSurvey survey = survey_cells(cells);
    return stack_surveyed(cells, &survey, length);
}

static bool are_of_one_kind(unsigned kinds) {
    return kinds == BOOLEAN || kinds == TEXT || kinds == TIME || (kinds & ~(INTEGER | FRACTION)) == 0;
}

// Arrays with no elements would make a column with nothing to show.
static bool can_be_row_of_matrix(const Shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dim[axis] == 0)
            return false;
    return shape->rank < TS_MAX_RANK;
}

Tensor *cells_column(const Cells *cells, int64_t length, bool flat) {
    if (cells->count == 0 && !flat)
        return ts_full(ts_weak(TS_F64), TS_SHAPE(length), NAN);
    CellSurvey survey = survey_cells(cells);
    if (survey.ragged || !are_of_one_kind(survey.kinds) || !can_be_row_of_matrix(survey.shape))
        return text_column(cells, length);
    bool booleans_with_gaps = survey.kinds == BOOLEAN && (int64_t)cells->count < length;
    if (flat && (survey.shape->rank > 0 || booleans_with_gaps || cells->count == 0))
        return text_column(cells, length);
    return stack_surveyed(cells, &survey, length);
}

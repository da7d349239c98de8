// The fields of times, and rounding them down.
#include <math.h>

#include "interpreter/values/record.h"
#include "stdlib/time/functions.h"
#include "tensor/core/pool.h"
#include "tensor/graph/op.h"

// ---- Times from times

typedef struct TimeMap TimeMap;
struct TimeMap {
    int64_t (*function)(const TimeMap *map, int64_t time);
    const Zone *zone;
    TimeUnit unit;
    const Tensor *in;
    int64_t *out;
};

static void map_task(void *context, int64_t index, int worker) {
    (void)worker;
    const TimeMap *map = context;
    const int64_t *times = (void *)map->in->data;
    int64_t end = ts_min((index + 1) * TIME_TASK_ELEMENTS, map->in->size);
    for (int64_t i = index * TIME_TASK_ELEMENTS; i < end; i++)
        map->out[i] = zone_takes(times[i]) ? map->function(map, times[i]) : TS_MISSING_TIME;
}

static Tensor *tmp_mapped(TimeMap map) {
    Tensor *result = ts_tmp(ts_new(ts_strong(TS_DATETIME), &map.in->shape));
    if (!result)
        return NULL;
    map.out = (void *)result->data;
    if (!ts_parallel(ts_pieces(result->size, TIME_TASK_ELEMENTS), map_task, &map))
        return NULL;
    return result;
}

static int64_t to_local(const TimeMap *map, int64_t time) {
    return time + zone_offset(map->zone, time);
}

static int64_t floor_local(TimeUnit unit, int64_t local) {
    if (unit.months == 0)
        return local - ts_floor_remainder(local - unit.origin, unit.length);
    CivilTime date = ts_date_from_days(ts_floor_quotient(local, TS_DAY));
    int month = date.month - (date.month - 1) % unit.months;
    return ts_days_from_date(date.year, month, 1) * TS_DAY;
}

// A day starts once, even if its first hour is repeated. But an hour that is repeated is two hours.
static int64_t start_of_period(const TimeMap *map, int64_t time) {
    const Zone *zone = map->zone;
    int64_t offset = zone_offset(zone, time);
    int64_t start = floor_local(map->unit, time + offset);
    if (!zone->days)
        return start - offset;
    bool is_whole_days = map->unit.length % TS_DAY == 0;
    if (!is_whole_days && zone_offset(zone, start - offset) == offset)
        return start - offset;
    return zone_time_reaching(zone, start);
}

Tensor *time_floor(const Tensor *times, TimeUnit unit, const Zone *zone) {
    assert(unit.months > 0 ? 12 % unit.months == 0 && unit.length == 0 : unit.length > 0);
    return ts_retain(tmp_mapped((TimeMap){.function = start_of_period, .zone = zone, .unit = unit, .in = times}));
}

// ---- Fields

typedef enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, WEEKDAY, FIELD_COUNT } TimeField;

// Few programs want all seven, so each is found on first use.
typedef struct {
    DataSource source;
    Tensor *locals;
    TimeField field;
    bool as_floats; // which have NaN for a gap
    void *out;
} FieldSource;

static int field_of(int64_t local, TimeField field) {
    int64_t days = ts_floor_quotient(local, TS_DAY);
    int64_t since_midnight = ts_floor_remainder(local, TS_DAY);
    switch (field) {
    case YEAR: return ts_date_from_days(days).year;
    case MONTH: return ts_date_from_days(days).month;
    case DAY: return ts_date_from_days(days).day;
    case HOUR: return (int)(since_midnight / TS_HOUR);
    case MINUTE: return (int)(since_midnight / TS_MINUTE % 60);
    case SECOND: return (int)(since_midnight / TS_SECOND % 60);
    default: return ts_weekday(days);
    }
}

static void field_task(void *context, int64_t index, int worker) {
    (void)worker;
    const FieldSource *source = context;
    const int64_t *locals = (void *)source->locals->data;
    int64_t end = ts_min((index + 1) * TIME_TASK_ELEMENTS, source->locals->size);
    for (int64_t i = index * TIME_TASK_ELEMENTS; i < end; i++) {
        if (!source->as_floats)
            ((int64_t *)source->out)[i] = field_of(locals[i], source->field);
        else if (locals[i] == TS_MISSING_TIME)
            ((double *)source->out)[i] = NAN;
        else
            ((double *)source->out)[i] = field_of(locals[i], source->field);
    }
}

static bool read_field(DataSource *base, void *data, size_t bytes) {
    FieldSource *source = (FieldSource *)base;
    assert(bytes == ts_bytes(source->locals));
    (void)bytes;
    source->out = data;
    return ts_parallel(ts_pieces(source->locals->size, TIME_TASK_ELEMENTS), field_task, source);
}

static void release_field(DataSource *source) {
    ts_release(((FieldSource *)source)->locals);
    ts_free(source);
}

static Value field_value(Tensor *locals, TimeField field, bool as_floats) {
    FieldSource *source = ts_alloc(sizeof *source);
    if (!source)
        return FAILED;
    *source = (FieldSource){{.read = read_field, .release = release_field}, ts_retain(locals), field, as_floats, NULL};
    Tensor *column = ts_tmp(ts_from_source(ts_weak(as_floats ? TS_F64 : TS_I64), &locals->shape, &source->source));
    // A single number is found now, so that it is unboxed as others are.
    if (ts_rank(locals) == 0 && !ts_force(column))
        return FAILED;
    return value_tensor(ts_retain(column));
}

static bool has_gap(const Tensor *times) {
    bool found = false;
    for (int64_t i = 0; i < times->size; i++)
        found |= ((const int64_t *)(void *)times->data)[i] == TS_MISSING_TIME;
    return found;
}

Value time_parts(const Tensor *times, const Zone *zone) {
    static const char names[FIELD_COUNT][8] = {"year", "month", "day", "hour", "minute", "second", "weekday"};
    Tensor *locals = tmp_mapped((TimeMap){.function = to_local, .zone = zone, .in = times});
    if (!locals)
        return FAILED;
    bool as_floats = has_gap(locals);
    Value parts = record_new();
    for (TimeField field = 0; field < FIELD_COUNT && !value_failed(parts); field++)
        if (!record_set(&parts, names[field], field_value(locals, field, as_floats)))
            value_replace(&parts, FAILED);
    return parts;
}

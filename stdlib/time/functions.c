// The `time` namespace.
#include "stdlib/time/functions.h"

#include <math.h>
#include <string.h>

#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "stdlib/time/scan.h"
#include "tensor/ops/elementwise/times.h"

// Datetimes, or ISO text as in a comparison. `[]` is an empty list of them too.
static Tensor *arg_times(Invocation *call, int i) {
    Tensor *x = arg_tensor(call, i);
    if (!x)
        return NULL;
    if (x->size == 0)
        return ts_tmp(ts_new(ts_strong(TS_DATETIME), &x->shape));
    if (ts_is_number(x->dtype)) {
        arg_fail(call, i, "of datetime, as `time.parse` and `time.from_seconds` give");
        return NULL;
    }
    return ts_tmp(ts_cast(x, TS_DATETIME));
}

static Tensor *arg_time_values(Invocation *call, int i) {
    return ts_tmp(ts_values(arg_times(call, i)));
}

static const char *arg_pattern(const Invocation *call, int i) {
    const char *pattern = arg_text(call, i);
    if (pattern && strlen(pattern) > TIME_MAX_TEXT)
        return ts_fail_null("`format` has %zu bytes, and the limit is %d", strlen(pattern), TIME_MAX_TEXT);
    return pattern;
}

static bool arg_open_zone(const Invocation *call, int i, const Tensor *times, Zone *zone) {
    const char *name = arg_text(call, i);
    return name && zone_open(zone, name, times->size);
}

static bool arg_unit(const Invocation *call, int i, TimeUnit *unit) {
    static const char *const names[] = {"year", "quarter", "month", "week", "day", "hour", "minute", "second", NULL};
    static const TimeUnit units[] = {
        {.months = 12},     {.months = 3},       {.months = 1},         {.length = 7 * TS_DAY, .origin = 4 * TS_DAY},
        {.length = TS_DAY}, {.length = TS_HOUR}, {.length = TS_MINUTE}, {.length = TS_SECOND}};
    if (value_is_string(call->args[i])) {
        int choice;
        if (!arg_choice(call, i, names, &choice))
            return false;
        *unit = units[choice];
        return true;
    }
    double seconds;
    if (!value_is_real(call->args[i]))
        return arg_fail(call, i, "a name such as \"day\", or a number of seconds");
    if (!arg_float(call, i, &seconds))
        return false;
    if (!(seconds >= 1e-6 && seconds <= 1e9))
        return arg_fail(call, i, "from 1e-6 to 1e9 seconds");
    *unit = (TimeUnit){.length = llround(seconds * TS_SECOND)};
    return true;
}

static Value builtin_parse(Invocation *call) {
    Tensor *text = arg_tensor(call, 0);
    if (!text)
        return FAILED;
    if (text->dtype == TS_BOOL || ts_is_complex(text->dtype))
        return arg_reject(call, 0, "a string or a tensor of strings");
    const char *pattern = NULL;
    if (!arg_is_none(call, 1)) {
        pattern = arg_pattern(call, 1);
        if (!pattern)
            return FAILED;
    }
    Zone zone;
    if (!arg_open_zone(call, 2, text, &zone))
        return FAILED;
    // The same column is text in a CSV file, and of datetime in a Parquet file.
    Tensor *times = ts_is_time(text) ? ts_retain(text) : time_parse(text, pattern, &zone);
    zone_close(&zone);
    return value_tensor(times);
}

static Value builtin_format(Invocation *call) {
    const Tensor *times = arg_time_values(call, 0);
    const char *pattern = times ? arg_pattern(call, 1) : NULL;
    Zone zone;
    if (!pattern || !arg_open_zone(call, 2, times, &zone))
        return FAILED;
    Tensor *text = time_format(times, pattern, &zone);
    zone_close(&zone);
    return value_tensor(text);
}

static Value builtin_parts(Invocation *call) {
    const Tensor *times = arg_time_values(call, 0);
    Zone zone;
    if (!times || !arg_open_zone(call, 1, times, &zone))
        return FAILED;
    Value parts = time_parts(times, &zone);
    zone_close(&zone);
    return parts;
}

static Value builtin_floor(Invocation *call) {
    const Tensor *times = arg_time_values(call, 0);
    TimeUnit unit = {0};
    Zone zone;
    if (!times || !arg_unit(call, 1, &unit) || !arg_open_zone(call, 2, times, &zone))
        return FAILED;
    Tensor *starts = time_floor(times, unit, &zone);
    zone_close(&zone);
    return value_tensor(starts);
}

static Value builtin_seconds(Invocation *call) {
    return value_tensor(ts_time_seconds(arg_times(call, 0)));
}

static Value builtin_from_seconds(Invocation *call) {
    Tensor *seconds = arg_tensor(call, 0);
    if (seconds && !ts_is_real(seconds->dtype))
        return arg_reject(call, 0, "real numbers");
    return value_tensor(ts_time_from_seconds(seconds));
}

static const LibraryRow rows[] = {
    {.signature = "time.parse(s, format=none, zone=\"UTC\")",
     .each_element = true,
     .function = builtin_parse,
     .doc = "The `datetime` of each string, and a gap for `\"\"`. ISO 8601, RFC 2822, the times of web-server logs and "
            "dates with English month names need no `format`, nor do day, month and year in an order that the column "
            "settles. `format` is strptime's, with `%f` for a fraction. A time that gives no offset is in `zone`.",
     .example = "time.parse([\"1 Mar 2024 9:30 PM\", \"2024-03-01T09:30:00+01:00\"])",
     .result = "[2024-03-01T21:30:00Z, 2024-03-01T08:30:00Z]"},
    {.signature = "time.format(t, format, zone=\"UTC\")",
     .each_element = true,
     .function = builtin_format,
     .doc = "Each datetime as a string, by a format of strftime's, in English. `%f` is the microseconds, `%:z` an "
            "offset with a colon, and a gap gives `\"\"`.",
     .example = "time.format(time.parse(\"2024-03-01 09:30\"), \"%a %H:%M %Z\", zone=\"Asia/Tokyo\")",
     .result = "\"Fri 18:30 JST\""},
    {.signature = "time.parts(t, zone=\"UTC\")",
     .each_element = true,
     .function = builtin_parts,
     .doc = "A record of `year`, `month`, `day`, `hour`, `minute`, `second` and `weekday`, in which Monday is 1. They "
            "are whole numbers: `i64`, or if there is a gap, `f64` with NaN there.",
     .example = "time.parts(time.parse(\"2024-03-01 09:30\"))",
     .result = "{year: 2024, month: 3, day: 1, hour: 9, minute: 30, second: 0, weekday: 5}"},
    {.signature = "time.floor(t, unit, zone=\"UTC\")",
     .each_element = true,
     .function = builtin_floor,
     .doc = "The start of each datetime's \"year\", \"quarter\", \"month\", \"week\", \"day\", \"hour\", \"minute\" or "
            "\"second\", by the clocks of `zone`. Weeks start on Monday. A number is a unit of that many seconds, "
            "counted from the start of 1970.",
     .example = "time.floor(time.parse([\"2024-03-01 09:30\", \"2024-02-28\"]), \"month\")",
     .result = "[2024-03-01, 2024-02-01]"},
    {.signature = "time.from_seconds(x)",
     .function = builtin_from_seconds,
     .doc =
         "The datetime that many seconds after the start of 1970 in UTC, to the nearest microsecond. NaN gives a gap.",
     .example = "time.from_seconds(1_700_000_000)",
     .result = "2023-11-14T22:13:20Z"},
    {.signature = "time.seconds(t)",
     .function = builtin_seconds,
     .doc = "The seconds from the start of 1970 in UTC to each datetime, as `f64`. A gap gives NaN.",
     .example = "time.seconds(time.parse(\"1970-01-02\"))",
     .result = "86400.0"},
};

const LibraryTopic time_topic = LIBRARY_TOPIC("Time", rows);

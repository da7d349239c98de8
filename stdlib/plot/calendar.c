// Chooses the ticks of an axis of times, on the calendar and the clock of UTC.
#include <stdio.h>
#include <string.h>

#include "stdlib/plot/axis.h"
#include "tensor/core/time/datetime.h"

enum { MONTHS = 12 };

// The ends stay this far inside the range of an int64_t, which leaves room for a step beyond them.
static const double MAX_TIME = 9e18;
static const double MEAN_MONTH = 365.2425 * TS_DAY / MONTHS;
// Each end has this part of the range to spare, so that no point lies on the frame.
static const double PADDING = 0.015;

// One of the two is 0, since months have no fixed length.
typedef struct {
    int64_t microseconds, months;
} TimeStep;

// The next longer step that people count in.
static TimeStep longer_step(TimeStep step) {
    static const int64_t fixed[] = {
        2 * TS_SECOND, 5 * TS_SECOND,  10 * TS_SECOND, 15 * TS_SECOND, 30 * TS_SECOND, TS_MINUTE,   2 * TS_MINUTE,
        5 * TS_MINUTE, 10 * TS_MINUTE, 15 * TS_MINUTE, 30 * TS_MINUTE, TS_HOUR,        2 * TS_HOUR, 3 * TS_HOUR,
        6 * TS_HOUR,   12 * TS_HOUR,   TS_DAY,         2 * TS_DAY,     3 * TS_DAY,     7 * TS_DAY,  14 * TS_DAY,
    };
    if (step.months >= MONTHS)
        return (TimeStep){.months = MONTHS * llround(axis_round_step(1.5 * (double)step.months / MONTHS))};
    if (step.months > 0)
        return (TimeStep){.months = step.months < 3 ? step.months + 1 : 2 * step.months};
    if (step.microseconds < TS_SECOND)
        return (TimeStep){.microseconds = llround(axis_round_step(1.5 * (double)step.microseconds))};
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++)
        if (fixed[i] > step.microseconds)
            return (TimeStep){.microseconds = fixed[i]};
    return (TimeStep){.months = 1};
}

static double mean_length(TimeStep step) {
    return (double)step.microseconds + (double)step.months * MEAN_MONTH;
}

// In months from the start of the year 0. The time is a double, since it may lie beyond the last that there is.
static double start_of_month(int64_t month) {
    int year = (int)ts_floor_quotient(month, MONTHS);
    return (double)ts_days_from_date(year, (int)ts_floor_remainder(month, MONTHS) + 1, 1) * TS_DAY;
}

// The nth tick after the last one that is not after `low`.
static double nth_tick(int64_t low, TimeStep step, int n) {
    if (step.months > 0) {
        CivilTime civil = ts_civil_from_time(low);
        int64_t month = (int64_t)civil.year * MONTHS + civil.month - 1;
        return start_of_month(month - ts_floor_remainder(month, step.months) + n * step.months);
    }
    // Steps count from a Monday's midnight, which suits weeks and all that is shorter.
    int64_t past = ts_floor_remainder(low - 4 * TS_DAY, step.microseconds);
    return (double)(low - past + n * step.microseconds);
}

static void place_ticks(PlotAxis *axis, TimeStep step) {
    axis->count = 0;
    for (int n = 0; n < AXIS_MAX_TICKS; n++) {
        double time = nth_tick((int64_t)axis->low, step, n);
        if (time >= axis->low && time <= axis->high)
            axis->ticks[axis->count++].value = time;
    }
}

// Labels are ISO 8601, as far as the step needs.
static void write_label(Tick *tick, TimeStep step) {
    char text[TS_TIME_TEXT_MAX];
    int64_t time = (int64_t)tick->value;
    // Centuries from 1970 a double has no room for microseconds, so it may lie just before its round time.
    int64_t unit = step.months > 0 ? TS_DAY : ts_min(step.microseconds, TS_SECOND);
    time = ts_floor_quotient(time + unit / 2, unit) * unit;
    int length = (int)ts_format_time(text, time, true);
    if (step.months > 0)
        length -= (int)strlen(step.months >= MONTHS ? "-01-01" : "-01");
    if (step.months > 0 || step.microseconds >= TS_DAY) {
        snprintf(tick->label, sizeof tick->label, "%.*s", length, text);
        return;
    }
    snprintf(tick->date, sizeof tick->date, "%.*s", length, text);
    CivilTime civil = ts_civil_from_time(time);
    length = snprintf(tick->label, sizeof tick->label, "%02d:%02d:%02d.%06d", civil.hour, civil.minute, civil.second,
                      civil.microsecond);
    for (int64_t place = 10; place <= unit; place *= 10)
        length--;
    if (step.microseconds >= TS_SECOND)
        length = (int)strlen(step.microseconds >= TS_MINUTE ? "00:00" : "00:00:00");
    tick->label[length] = '\0';
}

void axis_choose_times(PlotAxis *axis, DataRange extent, int intervals) {
    double padding = (extent.high - extent.low) * PADDING;
    axis->low = fmin(fmax(extent.low - padding, -MAX_TIME), MAX_TIME - TS_DAY);
    axis->high = fmax(fmin(extent.high + padding, MAX_TIME), TS_DAY - MAX_TIME);
    TimeStep step = {.microseconds = extent.whole ? TS_DAY : 1};
    TimeStep shorter = step;
    while (mean_length(step) * intervals < axis->high - axis->low) {
        shorter = step;
        step = longer_step(step);
    }
    place_ticks(axis, step);
    if (axis->count < 2) {
        step = shorter;
        place_ticks(axis, step);
    }
    for (int i = 0; i < axis->count; i++)
        write_label(&axis->ticks[i], step);
    for (int i = axis->count - 1; i > 0; i--)
        if (strcmp(axis->ticks[i].date, axis->ticks[i - 1].date) == 0)
            axis->ticks[i].date[0] = '\0';
}

// A zone's clocks are taken to change at most once in two days, as those of the tz database do.
#include "stdlib/time/zone.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tensor/core/text/utf8.h"
#include "tensor/core/time/iso_8601.h"

enum { MIN_CACHED_DAYS = 16, MAX_CACHED_DAYS = 1 << 16 };

// A cached day is one word, so that threads can share it: the day above its offset in seconds, each with this bias. No
// day is then 0, and the offset of one on which the clocks change is.
enum { BIAS = 1 << 30, CLOCKS_CHANGE = -BIAS };

static bool is_zone_file(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    char magic[4];
    bool is_zone = read(descriptor, magic, sizeof magic) == sizeof magic && memcmp(magic, "TZif", sizeof magic) == 0;
    close(descriptor);
    return is_zone;
}

// The C library takes a zone that it does not know for UTC, so the file is looked for here. Gives the value for TZ.
static bool find_zone(const char *name, char setting[PATH_MAX]) {
    const char *folder = getenv("TZDIR");
    if (!folder || !*folder)
        folder = "/usr/share/zoneinfo";
    int length = snprintf(setting, PATH_MAX, ":%s/%s", folder, name);
    if (length < PATH_MAX && !strstr(name, "..") && is_zone_file(setting + 1))
        return true;
    return ts_fail("there is no zone %s in %s\n"
                   "hint: a zone is \"UTC\", an offset such as \"+05:30\", or a name of the package tzdata such as "
                   "\"Europe/Paris\"",
                   TS_QUOTE(name, strlen(name)), TS_ESCAPE(folder, strlen(folder)));
}

static bool enter_zone(Zone *zone, const char *setting) {
    const char *former = getenv("TZ");
    if (former) {
        zone->former_tz = ts_string_new(former, strlen(former));
        if (!zone->former_tz)
            return false;
    }
    if (setenv("TZ", setting, 1) != 0)
        return ts_fail_as(TS_NO_MEMORY, "out of memory");
    tzset();
    return true;
}

bool zone_open(Zone *zone, const char *name, int64_t times) {
    *zone = (Zone){.name = name, .day_count = MIN_CACHED_DAYS};
    if (strcasecmp(name, "UTC") == 0)
        return true;
    TimeCursor cursor = {name, name + strlen(name)};
    WrittenTime written;
    if (ts_scan_offset(&cursor, &written) && cursor.at == cursor.end) {
        zone->fixed_offset = written.offset * TS_SECOND;
        return true;
    }
    char setting[PATH_MAX];
    if (!find_zone(name, setting))
        return false;
    while (zone->day_count < MAX_CACHED_DAYS && (int64_t)zone->day_count < times)
        zone->day_count *= 2;
    zone->days = ts_alloc_zeroed(zone->day_count, sizeof *zone->days);
    if (zone->days && enter_zone(zone, setting))
        return true;
    ts_free(zone->days);
    ts_string_release(zone->former_tz);
    return false;
}

void zone_close(Zone *zone) {
    if (!zone->days)
        return;
    if (zone->former_tz)
        setenv("TZ", zone->former_tz->bytes, 1);
    else
        unsetenv("TZ");
    ts_free(zone->days);
    ts_string_release(zone->former_tz);
}

static struct tm ask_system(int64_t time) {
    time_t seconds = ts_floor_quotient(time, TS_SECOND);
    struct tm fields = {.tm_zone = ""};
    localtime_r(&seconds, &fields);
    return fields;
}

static uint64_t describe_day(int64_t day) {
    int64_t offset = ask_system(day * TS_DAY).tm_gmtoff;
    if (ask_system((day + 1) * TS_DAY - 1).tm_gmtoff != offset)
        offset = CLOCKS_CHANGE;
    return (uint64_t)(day + BIAS) << 32 | (uint32_t)(offset + BIAS);
}

int64_t zone_look_up(const Zone *zone, int64_t time) {
    int64_t day = ts_floor_quotient(time, TS_DAY);
    _Atomic uint64_t *slot = &zone->days[(size_t)day & (zone->day_count - 1)];
    uint64_t word = atomic_load_explicit(slot, memory_order_relaxed);
    if (word >> 32 != (uint64_t)(day + BIAS)) {
        word = describe_day(day);
        atomic_store_explicit(slot, word, memory_order_relaxed);
    }
    int64_t offset = (int64_t)(uint32_t)word - BIAS;
    if (offset == CLOCKS_CHANGE)
        offset = ask_system(time).tm_gmtoff;
    return offset * TS_SECOND;
}

const char *zone_abbreviation(const Zone *zone, int64_t time) {
    if (zone->days)
        return ask_system(time).tm_zone;
    return zone->fixed_offset == 0 ? "UTC" : zone->name;
}

// What a local time is by the offsets of a day before it and of a day after. They differ only near a change.
typedef struct {
    int64_t by_old, by_new;
} ZoneCandidates;

static ZoneCandidates candidates_for(const Zone *zone, int64_t local) {
    return (ZoneCandidates){local - zone_offset(zone, local - TS_DAY), local - zone_offset(zone, local + TS_DAY)};
}

static int64_t local_at(const Zone *zone, int64_t time) {
    return time + zone_offset(zone, time);
}

int64_t zone_time_of(const Zone *zone, int64_t local) {
    ZoneCandidates times = candidates_for(zone, local);
    if (times.by_old == times.by_new || local_at(zone, times.by_old) == local)
        return times.by_old;
    if (local_at(zone, times.by_new) == local)
        return times.by_new;
    return times.by_old;
}

int64_t zone_time_reaching(const Zone *zone, int64_t local) {
    int64_t late = zone_time_of(zone, local);
    if (local_at(zone, late) == local)
        return late;
    // The clocks skipped it, at a whole second that bisection finds.
    int64_t before = ts_floor_quotient(candidates_for(zone, local).by_new, TS_SECOND);
    int64_t after = ts_floor_quotient(late, TS_SECOND);
    while (after - before > 1) {
        int64_t middle = before + (after - before) / 2;
        if (local_at(zone, middle * TS_SECOND) < local)
            before = middle;
        else
            after = middle;
    }
    return after * TS_SECOND;
}

static bool goes_by(const Zone *zone, int64_t time, const char *abbreviation, size_t length) {
    const char *own = zone_abbreviation(zone, time);
    return strlen(own) == length && memcmp(own, abbreviation, length) == 0;
}

bool zone_time_called(const Zone *zone, int64_t local, const char *abbreviation, size_t length, int64_t *time) {
    ZoneCandidates times = candidates_for(zone, local);
    *time = zone_time_of(zone, local);
    if (goes_by(zone, *time, abbreviation, length))
        return true;
    *time = *time == times.by_old ? times.by_new : times.by_old;
    return goes_by(zone, *time, abbreviation, length);
}

// Time zones. A *local* time is what a zone's clocks show, held as the time at which UTC's show the same.
//
// The C library reads the system's zones, but only the one that TZ names. So one zone is open at a time, and TZ is
// changed meanwhile. Tasks may use an open zone.
#ifndef STDLIB_TIME_ZONE_H
#define STDLIB_TIME_ZONE_H

#include <stdatomic.h>

#include "tensor/core/time/datetime.h"

typedef struct {
    const char *name;
    int64_t fixed_offset;
    // The offsets of the days that have been asked about, or NULL if the offset is fixed.
    _Atomic uint64_t *days;
    size_t day_count;  // a power of two
    String *former_tz; // NULL if it was not set
} Zone;

// The name is "UTC", an offset such as "+05:30", or that of one of the system's zones, and is borrowed. `times` says
// about how many will be looked up. Only a zone that opened is closed.
bool zone_open(Zone *zone, const char *name, int64_t times);
void zone_close(Zone *zone);

// Whether a time leaves room to add offsets and to round. A gap does not, nor do the infinities of some files.
static inline bool zone_takes(int64_t time) {
    const int64_t limit = INT64_MAX - 100 * 366 * TS_DAY;
    return time > -limit && time < limit;
}

int64_t zone_look_up(const Zone *zone, int64_t time);

// What is added to a time to give the local one.
static inline int64_t zone_offset(const Zone *zone, int64_t time) {
    return zone->days ? zone_look_up(zone, time) : zone->fixed_offset;
}

// Such as "CEST".
const char *zone_abbreviation(const Zone *zone, int64_t time);

// The time of a local one. If the clocks showed it twice, that is the first. If they skipped it, it is read as if they
// had not yet changed.
int64_t zone_time_of(const Zone *zone, int64_t local);

// The first time at which the clocks show that local time or a later one.
int64_t zone_time_reaching(const Zone *zone, int64_t local);

// The time of a local one, if the zone went by that abbreviation then.
bool zone_time_called(const Zone *zone, int64_t local, const char *abbreviation, size_t length, int64_t *time);

#endif

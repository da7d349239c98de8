#include "tensor/core/compiling.h"

#include <pthread.h>
#include <stdlib.h>

static bool compiling = true;

static pthread_once_t environment_once = PTHREAD_ONCE_INIT;
static int64_t native_after = NATIVE_WHEN_REPAID;

_Thread_local FILE *ts_native_listing;

bool ts_compiling_enabled(void) {
    return compiling;
}

void ts_set_compiling(bool enabled) {
    compiling = enabled;
}

static void read_environment(void) {
    const char *setting = getenv("TSL_NATIVE_AFTER");
    if (setting && *setting >= '0' && *setting <= '9')
        native_after = strtoll(setting, NULL, 10);
}

int64_t ts_native_after(void) {
    pthread_once(&environment_once, read_environment);
    return native_after;
}

void ts_set_native_after(int64_t work) {
    pthread_once(&environment_once, read_environment);
    native_after = work;
}

#include "tensor/core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_PREFIXES = 8 };

static _Thread_local struct {
    Status status;
    int prefixes;
    char message[TS_MESSAGE_MAX];
} current;

atomic_bool ts_interrupt_flag;

void ts_error_set(Status status, const char *format, ...) {
    char message[TS_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(current.message, message, strlen(message) + 1);
    current.status = status;
    current.prefixes = 0;
}

void ts_error_prefix(const char *format, ...) {
    char prefix[TS_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    int prefixes = current.prefixes;
    if (prefixes > MAX_PREFIXES)
        return;
    ts_error_set(current.status, "%s%s", prefixes < MAX_PREFIXES ? prefix : "…: ", current.message);
    current.prefixes = prefixes + 1;
}

Status ts_error_status(void) {
    return current.status;
}

const char *ts_error_message(void) {
    return current.message;
}

void ts_error_clear(void) {
    current.status = TS_OK;
    current.prefixes = 0;
    current.message[0] = '\0';
}

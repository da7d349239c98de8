#include "tensor/core/compiling.h"

static bool compiling = true;

bool ts_compiling_enabled(void) {
    return compiling;
}

void ts_set_compiling(bool enabled) {
    compiling = enabled;
}

// libFuzzer's entry points. $TSL_FUZZ_TARGET names the target: see scripts/fuzz.
#include <stdlib.h>

#include "tensor/core/pool.h"
#include "tests/faults/bounded.h"
#include "tests/fuzz/targets.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static const FuzzTarget *target;

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    const char *name = getenv("TSL_FUZZ_TARGET");
    if (!name || !(target = fuzz_target_named(name)) || !bounded_setup(false)) {
        fputs("TSL_FUZZ_TARGET must name a target\n", stderr);
        exit(EXIT_FAILURE);
    }
    ts_set_threads(1);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    fuzz_try(target, (const char *)bytes, length);
    return 0;
}

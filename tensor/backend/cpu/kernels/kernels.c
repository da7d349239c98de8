#include "tensor/backend/cpu/kernels/kernels.h"

#include <string.h>

#include "tensor/core/error.h"

extern const Kernels ts_table_baseline;

const Kernels *ts_kernels = &ts_table_baseline;

#ifdef __x86_64__
extern const Kernels ts_table_avx2, ts_table_avx512;

const Kernels *ts_supported_kernels(int index) {
    __builtin_cpu_init();
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    switch (index) {
    case 0: return &ts_table_baseline;
    case 1: return avx2 ? &ts_table_avx2 : NULL;
    case 2: return avx512 ? &ts_table_avx512 : NULL;
    default: return NULL;
    }
}
#else
const Kernels *ts_supported_kernels(int index) {
    return index == 0 ? &ts_table_baseline : NULL;
}
#endif

__attribute__((constructor)) static void select_best(void) {
    for (int i = 0; ts_supported_kernels(i); i++)
        ts_kernels = ts_supported_kernels(i);
}

bool ts_select_isa(const char *name) {
    for (int i = 0; ts_supported_kernels(i); i++) {
        if (strcmp(ts_supported_kernels(i)->isa, name) == 0) {
            ts_kernels = ts_supported_kernels(i);
            return true;
        }
    }
    if (strcmp(name, "avx2") == 0 || strcmp(name, "avx512") == 0)
        return ts_fail("this processor has no %s instructions", name);
    return ts_fail("unknown instruction set \"%s\": the choices are baseline, avx2 and avx512", name);
}

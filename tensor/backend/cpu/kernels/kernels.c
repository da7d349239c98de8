#include "tensor/backend/cpu/kernels/kernels.h"

#include <assert.h>
#include <string.h>

#include "tensor/core/error.h"

extern const Kernels ts_table_baseline;

const Kernels *ts_kernels = &ts_table_baseline;

#ifdef __x86_64__
#include <cpuid.h>

extern const Kernels ts_table_avx2, ts_table_avx512;

static const Kernels *const tables[] = {&ts_table_baseline, &ts_table_avx2, &ts_table_avx512};

// The __builtin_cpu_supports of Clang 14 does not know this feature.
static bool has_f16c(void) {
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

// These two must ask for every feature that AVX2_CFLAGS and AVX512_CFLAGS let the compiler use. A virtual machine can
// hide any one of them.
static bool runs_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && has_f16c();
}

static bool runs_avx512(void) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

// Each set needs all the features of the one before it.
static int count_supported(void) {
    __builtin_cpu_init();
    if (!runs_avx2())
        return 1;
    return runs_avx512() ? 3 : 2;
}
#else
static const Kernels *const tables[] = {&ts_table_baseline};

static int count_supported(void) {
    return 1;
}
#endif

static int supported_count = 1;

__attribute__((constructor)) static void select_best(void) {
    supported_count = count_supported();
    ts_kernels = tables[supported_count - 1];
}

const Kernels *ts_supported_kernels(int index) {
    return index < supported_count ? tables[index] : NULL;
}

bool ts_select_isa(const char *name) {
    assert(supported_count <= (int)(sizeof tables / sizeof *tables));
    for (int i = 0; i < supported_count; i++) {
        if (strcmp(tables[i]->isa, name) == 0) {
            ts_kernels = tables[i];
            return true;
        }
    }
    if (strcmp(name, "avx2") == 0 || strcmp(name, "avx512") == 0)
        return ts_fail("this processor has no %s instructions", name);
    return ts_fail("unknown instruction set \"%s\": the choices are baseline, avx2 and avx512", name);
}

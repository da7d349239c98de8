#include "tensor/core/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"

// The first number in a control file, divided by the second if there is one. "max" and -1 mean no limit.
static double read_limit(const char *folder, const char *name) {
    char path[PATH_MAX], line[64];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return INFINITY;
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    bool has_line = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    if (!has_line)
        return INFINITY;
    char *rest;
    long long amount = strtoll(line, &rest, 10);
    if (amount <= 0)
        return INFINITY;
    long long period = strtoll(rest, NULL, 10);
    if (period <= 0)
        return (double)amount;
    return (double)amount / (double)period;
}

// The tightest limit from this process's version 2 group up to the root.
static double unified_limit(const char *name) {
    char folder[PATH_MAX] = CGROUPS;
    char line[PATH_MAX - sizeof CGROUPS];
    FILE *file = fopen("/proc/self/cgroup", "re");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, "0::/", 4) == 0)
            snprintf(folder, sizeof folder, CGROUPS "%.*s", (int)strcspn(line + 3, "\n"), line + 3);
    if (file)
        fclose(file);
    double limit = read_limit(folder, name);
    while (strlen(folder) > strlen(CGROUPS)) {
        *strrchr(folder, '/') = '\0';
        limit = fmin(limit, read_limit(folder, name));
    }
    return limit;
}

static long allowed_cpus(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return sysconf(_SC_NPROCESSORS_ONLN);
}

// The control groups of version 1 keep the quota and its period in separate files.
int ts_machine_cpus(void) {
    double quota = unified_limit("cpu.max");
    double period = read_limit(CGROUPS "/cpu", "cpu.cfs_period_us");
    if (isfinite(period))
        quota = fmin(quota, read_limit(CGROUPS "/cpu", "cpu.cfs_quota_us") / period);
    double cpus = fmin((double)allowed_cpus(), ceil(quota));
    return (int)fmax(1, cpus);
}

size_t ts_machine_memory(void) {
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    bytes = fmin(bytes, unified_limit("memory.max"));
    return (size_t)fmin(bytes, read_limit(CGROUPS "/memory", "memory.limit_in_bytes"));
}

double ts_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

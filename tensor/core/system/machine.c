#include "tensor/core/system/machine.h"

#include <assert.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tensor/core/system/cgroup.h"

static int online_cpus(void) {
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

// The size of the affinity mask of a process, or with 0 of this thread.
static int allowed_cpus(pid_t process) {
    cpu_set_t allowed;
    if (sched_getaffinity(process, sizeof allowed, &allowed) != 0)
        return online_cpus();
    return CPU_COUNT(&allowed);
}

int ts_machine_cpus(void) {
    return ts_machine_cpu_share(1, false);
}

// A parent with no more CPUs than this process is a wrapper that was bound with it, and tells nothing of the launcher.
static int launcher_cpus(int own) {
    int parent = allowed_cpus(getppid());
    if (parent <= own)
        return online_cpus();
    return parent;
}

int ts_machine_cpu_share(int processes, bool bound) {
    assert(processes >= 1);
    int own = allowed_cpus(0);
    int shared = bound ? launcher_cpus(own) : own;
    double usable = fmin(shared, ceil(ts_cgroup_cpus("")));
    return (int)fmax(1, fmin(own, usable / processes));
}

size_t ts_machine_memory(void) {
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (size_t)fmin(bytes, ts_cgroup_memory(""));
}

double ts_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

bool ts_find_beside_program(const char *name, char *path, size_t capacity) {
    ssize_t length = readlink("/proc/self/exe", path, capacity);
    char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    if (!slash || (size_t)(slash + 1 - path) + strlen(name) >= capacity)
        return false;
    strcpy(slash + 1, name);
    return access(path, F_OK) == 0;
}

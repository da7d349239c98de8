// The limits that Linux's control groups, of either version, put on this process. A group is also bound by every group
// above it, so each of these is the tightest limit on the way up, or infinity if there is none.
//
// `root` is the folder that holds `proc` and `sys`: "" for the machine's own.
#ifndef TENSOR_CORE_SYSTEM_CGROUP_H
#define TENSOR_CORE_SYSTEM_CGROUP_H

// The quota of processor time, in CPUs. It may be a fraction.
double ts_cgroup_cpus(const char *root);

// In bytes.
double ts_cgroup_memory(const char *root);

#endif

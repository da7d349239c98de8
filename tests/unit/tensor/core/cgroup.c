// The limits of control groups, read from made-up copies of /proc and /sys.
#include "tensor/core/system/cgroup.h"

#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/unit/test.h"

#define V1_UNLIMITED "9223372036854771712\n"

static char root[PATH_MAX / 2];

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path + strlen(root) + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void make_machine(const char *groups, const char *mounts) {
    snprintf(root, sizeof root, "%s/tsl-cgroup-XXXXXX", P_tmpdir);
    ck_assert(mkdtemp(root));
    put("proc/self/cgroup", groups);
    put("proc/self/mountinfo", mounts);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_machine(void) {
    ck_assert_int_eq(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

TEST(version_1_takes_the_tightest_group_above_the_process) {
    make_machine("5:cpuset:/other\n4:memory:/jobs/7/step\n3:cpu,cpuacct:/jobs/7\n1:name=systemd:/\n",
                 "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                 "30 20 0:25 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
                 "31 20 0:26 / /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
                 "32 20 0:27 / /sys/fs/cgroup/memory rw shared:10 - cgroup cgroup rw,memory\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", V1_UNLIMITED);
    put("sys/fs/cgroup/memory/jobs/7/memory.limit_in_bytes", "3000\n");
    put("sys/fs/cgroup/memory/jobs/7/step/memory.limit_in_bytes", V1_UNLIMITED);
    put("sys/fs/cgroup/memory/jobs/8/memory.limit_in_bytes", "10\n");
    put("sys/fs/cgroup/cpu,cpuacct/jobs/cpu.cfs_quota_us", "125000\n");
    put("sys/fs/cgroup/cpu,cpuacct/jobs/cpu.cfs_period_us", "50000\n");
    put("sys/fs/cgroup/cpu,cpuacct/jobs/7/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu,cpuacct/jobs/7/cpu.cfs_period_us", "100000\n");
    ck_assert_double_eq(ts_cgroup_memory(root), 3000);
    ck_assert_double_eq(ts_cgroup_cpus(root), 2.5);

    put("sys/fs/cgroup/memory/jobs/7/step/memory.limit_in_bytes", "2000\n");
    put("sys/fs/cgroup/cpu,cpuacct/jobs/7/cpu.cfs_quota_us", "50000\n");
    ck_assert_double_eq(ts_cgroup_memory(root), 2000);
    ck_assert_double_eq(ts_cgroup_cpus(root), 0.5);
    remove_machine();
}
END_TEST

TEST(a_container_sees_only_its_part_of_the_tree) {
    make_machine("4:memory:/pod a\\x2db/inner\n",
                 "32 20 0:27 /pod\\040a\\134x2db /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
    ck_assert_double_eq(ts_cgroup_memory(root), 5000);
    put("sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "4000\n");
    ck_assert_double_eq(ts_cgroup_memory(root), 4000);
    put("sys/fs/cgroup/memory/memory.stat", "cache 1\nhierarchical_memory_limit 1000\nhierarchical_memsw_limit 2\n");
    ck_assert_double_eq(ts_cgroup_memory(root), 1000);
    put("proc/self/cgroup", "4:memory:/elsewhere\n");
    ck_assert_double_eq(ts_cgroup_memory(root), 1000);
    remove_machine();
}
END_TEST

TEST(version_2_is_read_wherever_it_is_mounted) {
    make_machine("1:name=systemd:/\n0::/user/session:1\n",
                 "42 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 none rw\n");
    put("sys/fs/cgroup/unified/user/session:1/memory.max", "max\n");
    put("sys/fs/cgroup/unified/user/session:1/cpu.max", "max 100000\n");
    ck_assert(isinf(ts_cgroup_memory(root)) && isinf(ts_cgroup_cpus(root)));
    put("sys/fs/cgroup/unified/user/memory.max", "7000\n");
    put("sys/fs/cgroup/unified/cpu.max", "400000 100000\n");
    ck_assert_double_eq(ts_cgroup_memory(root), 7000);
    ck_assert_double_eq(ts_cgroup_cpus(root), 4);
    put("sys/fs/cgroup/unified/user/session:1/cpu.max", "150000 100000\n");
    ck_assert_double_eq(ts_cgroup_cpus(root), 1.5);
    remove_machine();
}
END_TEST

TEST(files_that_make_no_sense_set_no_limit) {
    make_machine("\n:\n4:memory\n0::\n", " - \n1 - cgroup2\n1 2 - cgroup2 a b\n1 2 3 / /x rw - cgroup2 a b\n");
    put("x/memory.max", "");
    ck_assert(isinf(ts_cgroup_memory(root)) && isinf(ts_cgroup_cpus(root)));
    remove_machine();
    ck_assert(isinf(ts_cgroup_memory(root)) && isinf(ts_cgroup_cpus(root)));
}
END_TEST

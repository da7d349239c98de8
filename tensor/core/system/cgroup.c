#include "tensor/core/system/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Version 2 has one tree of groups. Version 1 has one for each controller, or for a few together.
typedef struct {
    const char *controller; // "" for version 2
    double (*read_limit)(const char *folder);
} Hierarchy;

typedef struct {
    char path[PATH_MAX];
    size_t mount_length; // of the part that is the mount point, above which no group can be seen
} GroupFolder;

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return NULL;
    return fopen(path, "re");
}

// The first number of a text, divided by the second if there is one. "max" and -1 mean no limit.
static double parse_limit(const char *text) {
    char *rest;
    long long amount = strtoll(text, &rest, 10);
    if (amount <= 0)
        return INFINITY;
    long long period = strtoll(rest, NULL, 10);
    if (period <= 0)
        return (double)amount;
    return (double)amount / (double)period;
}

// The limit on the first line of a control file that starts with `key`.
static double read_setting(const char *folder, const char *name, const char *key) {
    FILE *file = open_in(folder, name);
    if (!file)
        return INFINITY;
    char line[128];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    if (!found)
        return INFINITY;
    return parse_limit(line + strlen(key));
}

// Whether a word is in a list with commas, as "cpu" is in "cpu,cpuacct". The empty word is only in the empty list.
static bool is_listed(const char *word, const char *list) {
    for (;;) {
        size_t length = strcspn(list, ",");
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
        if (!list[length])
            return false;
        list += length + 1;
    }
}

// The process's group, as a path from the top of its hierarchy. Each line of the file is "ID:CONTROLLERS:PATH".
static bool find_group(const char *root, const char *controller, char group[PATH_MAX]) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return false;
    char line[PATH_MAX];
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        found = rest && is_listed(controller, controllers);
        if (found)
            snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    fclose(file);
    return found;
}

// The list of mounts has a blank or a backslash in a path as a backslash and three octal digits.
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)strtol((char[]){from[1], from[2], from[3], '\0'}, NULL, 8);
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return path;
}

typedef struct {
    const char *top; // the group that the mount point shows
    const char *point, *type, *options;
} Mount;

// Cuts up a line of the form "ID PARENT DEVICE TOP POINT … - TYPE SOURCE OPTIONS".
static bool parse_mount(char *line, Mount *mount) {
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    tail += strlen(" - ");
    mount->type = strsep(&tail, " ");
    strsep(&tail, " ");
    mount->options = strsep(&tail, "\n");
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    char *top = strsep(&line, " ");
    char *point = strsep(&line, " ");
    if (!point || !mount->options)
        return false;
    mount->top = unescape(top);
    mount->point = unescape(point);
    return true;
}

static bool mounts_hierarchy(const Mount *mount, const char *controller) {
    if (!*controller)
        return strcmp(mount->type, "cgroup2") == 0;
    return strcmp(mount->type, "cgroup") == 0 && is_listed(controller, mount->options);
}

// A container is often given only its own part of the tree, while its group is still named from the top of the whole.
// If the group is not in that part at all, the part's own top is the best guess.
static const char *path_below(const char *top, const char *group) {
    size_t length = strlen(top);
    if (strcmp(top, "/") == 0)
        length = 0;
    if (strncmp(group, top, length) != 0 || group[length] != '/' || strcmp(group, "/") == 0)
        return "";
    return group + length;
}

// Of several mounts, the one that shows most of the groups above this one is taken.
static bool find_folder(const char *root, const char *controller, const char *group, GroupFolder *folder) {
    FILE *file = open_in(root, "proc/self/mountinfo");
    if (!file)
        return false;
    char line[PATH_MAX];
    bool found = false;
    size_t longest = 0;
    while (fgets(line, sizeof line, file)) {
        Mount mount;
        if (!parse_mount(line, &mount) || !mounts_hierarchy(&mount, controller))
            continue;
        const char *below = path_below(mount.top, group);
        if (strlen(below) < longest)
            continue;
        longest = strlen(below);
        found = snprintf(folder->path, PATH_MAX, "%s%s%s", root, mount.point, below) < PATH_MAX;
        folder->mount_length = strlen(root) + strlen(mount.point);
    }
    fclose(file);
    return found;
}

static double tightest_limit(const char *root, Hierarchy hierarchy) {
    char group[PATH_MAX];
    GroupFolder folder;
    if (!find_group(root, hierarchy.controller, group) || !find_folder(root, hierarchy.controller, group, &folder))
        return INFINITY;
    double limit = hierarchy.read_limit(folder.path);
    while (strlen(folder.path) > folder.mount_length) {
        *strrchr(folder.path, '/') = '\0';
        limit = fmin(limit, hierarchy.read_limit(folder.path));
    }
    return limit;
}

static double cpus_v1(const char *folder) {
    double quota = read_setting(folder, "cpu.cfs_quota_us", "");
    if (isinf(quota))
        return INFINITY;
    double period = read_setting(folder, "cpu.cfs_period_us", "");
    if (isinf(period))
        return INFINITY;
    return quota / period;
}

static double cpus_v2(const char *folder) {
    return read_setting(folder, "cpu.max", "");
}

// The statistics also tell the limit of the groups that are out of sight, above the mount point.
static double memory_v1(const char *folder) {
    double own = read_setting(folder, "memory.limit_in_bytes", "");
    double inherited = read_setting(folder, "memory.stat", "hierarchical_memory_limit ");
    return fmin(own, inherited);
}

static double memory_v2(const char *folder) {
    return read_setting(folder, "memory.max", "");
}

double ts_cgroup_cpus(const char *root) {
    return fmin(tightest_limit(root, (Hierarchy){"cpu", cpus_v1}), tightest_limit(root, (Hierarchy){"", cpus_v2}));
}

double ts_cgroup_memory(const char *root) {
    return fmin(tightest_limit(root, (Hierarchy){"memory", memory_v1}),
                tightest_limit(root, (Hierarchy){"", memory_v2}));
}

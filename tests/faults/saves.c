// `save` is killed, or runs out of room, at every point. The file must then be the old one or the new one, whole.
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/sweep.h"

// A long file is cut at this many places, times the effort, and a shorter one after every byte.
enum { CUTS = 100, MAX_PROGRAM = 256, UNTRACEABLE = 77 };

typedef struct {
    const char *name, *old, *new;
} Save;

static const Save saves[] = {
    {"a.safetensors", "{a: 1}", "{a: range(9000), b: \"x\"}"},
    {"a.npz", "{a: 1}", "{a: range(9000), b: [1.5]}"},
    {"a.npy", "[1]", "range(9000)"},
    {"a.parquet", "{a: [1]}", "{a: range(9000), b: sqrt(range(9000))}"},
    {"a.csv", "{a: [1]}", "{a: range(15000)}"},
    {"a.json", "1", "(1, \"x\")"},
    {"a.png", "zeros([1, 1], u8)", "cast(eye(9), u8)"},
};

static bool run_save(Vm *vm, const Save *save, const char *value) {
    char program[MAX_PROGRAM];
    snprintf(program, sizeof program, "save(\"%s\", %s)", save->name, value);
    return sweep_run(vm, program, false, &(Value){0}) == SESSION_DONE;
}

typedef struct {
    char *bytes;
    size_t length;
} Contents;

static Contents saved(Vm *vm, const Save *save, const char *value) {
    Contents contents;
    sweep_require(run_save(vm, save, value), "it fails by itself: %s", ts_error_message());
    contents.bytes = sweep_read(save->name, &contents.length);
    return contents;
}

static bool file_is(const Save *save, Contents contents) {
    size_t length;
    char *bytes = sweep_read(save->name, &length);
    bool same = length == contents.length && memcmp(bytes, contents.bytes, length) == 0;
    free(bytes);
    return same;
}

static bool has_litter(void) {
    glob_t found;
    bool any = glob(".tsl*", 0, NULL, &found) == 0;
    globfree(&found);
    return any;
}

// A limit on the size of files makes a write fail part of the way through, as a full disk does.
static void fill_disk(const void *context) {
    const Save *save = context;
    Vm *vm = sweep_session();
    Contents new = saved(vm, save, save->new), old = saved(vm, save, save->old);
    struct rlimit usual;
    sweep_require(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR, "cannot set a limit");
    for (size_t room = new.length - 1; room < new.length; room -= 1 + new.length / CUTS / (size_t)sweep_effort()) {
        sweep_case("room for %zu bytes", room);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});
        bool done = run_save(vm, save, save->new);
        setrlimit(RLIMIT_FSIZE, &usual);
        sweep_require(!done && ts_error_status() == TS_IO, "it did not fail as it should: %s", ts_error_message());
        sweep_require(file_is(save, old) && !has_litter(), "the folder has changed");
    }
    free(old.bytes);
    free(new.bytes);
    session_free(vm);
}

// Kills a save as it enters or leaves a system call, and gives its status. Between calls it cannot touch the disk.
static int kill_at(Vm *vm, const Save *save, int stops) {
    pid_t child = fork();
    sweep_require(child >= 0, "cannot fork");
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(UNTRACEABLE);
        raise(SIGSTOP);
        _exit(run_save(vm, save, save->new) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = 0;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        if (stops-- > 0)
            ptrace(PTRACE_SYSCALL, child, NULL, NULL);
        else
            kill(child, SIGKILL);
    }
    return status;
}

static void kill_save(const void *context) {
    const Save *save = context;
    Vm *vm = sweep_session();
    Contents new = saved(vm, save, save->new), old = saved(vm, save, save->old);
    int status = SIGKILL;
    for (int stops = 0; WIFSIGNALED(status); stops++) {
        sweep_case("stop %d", stops);
        status = kill_at(vm, save, stops);
        sweep_require(WIFSIGNALED(status) || WEXITSTATUS(status) != UNTRACEABLE, "this system does not allow ptrace");
        sweep_require(file_is(save, new) || (WIFSIGNALED(status) && file_is(save, old)), "the file is not whole");
    }
    free(old.bytes);
    free(new.bytes);
    session_free(vm);
}

TEST(a_full_disk_leaves_the_old_file) {
    for (size_t i = 0; i < sizeof saves / sizeof *saves; i++)
        sweep_part(saves[i].name, fill_disk, &saves[i]);
    sweep_finish("saves without room");
}
END_TEST

TEST(a_killed_save_leaves_a_whole_file) {
    for (size_t i = 0; i < sizeof saves / sizeof *saves; i++)
        sweep_part(saves[i].name, kill_save, &saves[i]);
    sweep_finish("killed saves");
}
END_TEST

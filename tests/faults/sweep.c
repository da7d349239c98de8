#include "tests/faults/sweep.h"

#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stdlib/topics.h"
#include "tensor/backend/cpu/native/units.h"
#include "tensor/core/pool.h"
#include "tests/faults/bounded.h"

enum { MAX_DESCRIPTION = 512, LOG_SHOWN = 6000, OPEN_FOLDERS = 8 };

// Parts write this, and it outlives them.
static struct {
    unsigned long long cases;
    char description[MAX_DESCRIPTION];
} * progress;
static int failed_parts;
static const char *part_folder; // only a part has one

int sweep_effort(void) {
    const char *text = getenv("TSL_EFFORT");
    long effort = text ? strtol(text, NULL, 10) : 1;
    return effort > 1 && effort < INT16_MAX ? (int)effort : 1;
}

void sweep_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(progress->description, MAX_DESCRIPTION, format, arguments);
    va_end(arguments);
    progress->cases++;
    // The log is left with what the latest case wrote.
    if (lseek(STDERR_FILENO, 0, SEEK_CUR) > 0 && ftruncate(STDERR_FILENO, 0) == 0)
        lseek(STDERR_FILENO, 0, SEEK_SET);
}

void sweep_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(EXIT_FAILURE);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind;
    return place->level > 0 ? remove(path) : 0;
}

static bool empty(const char *folder) {
    return nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0;
}

void sweep_empty_folder(void) {
    sweep_require(empty(part_folder), "cannot empty the folder");
}

static int lowest_free_descriptor(void) {
    int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    return descriptor;
}

static void be_part(const char *folder, FILE *log, void (*part)(const void *), const void *context) {
    size_t live = ts_memory_live();
    part_folder = folder;
    sweep_require(dup2(fileno(log), STDERR_FILENO) >= 0 && chdir(folder) == 0 && bounded_setup(true), "cannot start");
    int descriptor = lowest_free_descriptor();
    part(context);
    ts_pool_stop();
    sweep_require(ts_memory_live() == live, "in all, %zu bytes were left allocated", ts_memory_live() - live);
    sweep_require(lowest_free_descriptor() == descriptor, "in all, a file was left open");
    ts_native_finish();
    exit(EXIT_SUCCESS);
}

static void report(const char *title, int status, FILE *log) {
    char text[LOG_SHOWN];
    rewind(log);
    int length = (int)fread(text, 1, sizeof text, log);
    fprintf(stderr, "FAILED %s (%s) at %s\n%.*s\n", title, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "error",
            progress->description, length, text);
    failed_parts++;
}

void sweep_part(const char *title, void (*part)(const void *context), const void *context) {
    if (!progress)
        progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const char *only = getenv("TSL_ONLY");
    if (only && !strstr(title, only))
        return;
    char folder[] = "/tmp/tsl-faults-XXXXXX";
    FILE *log = tmpfile();
    ck_assert(progress != MAP_FAILED && log && mkdtemp(folder) && fflush(NULL) == 0);
    strcpy(progress->description, "its start");
    pid_t child = fork();
    if (child == 0)
        be_part(folder, log, part, context);
    int status;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    if (status != 0)
        report(title, status, log);
    ck_assert(fclose(log) == 0 && empty(folder) && rmdir(folder) == 0);
}

void sweep_rows(void (*part)(const void *row)) {
    for (const LibraryTopic *const *topic = stdlib_topics; *topic; topic++)
        for (const LibraryRow *row = (*topic)->rows; row < (*topic)->rows + (*topic)->count; row++)
            if (*row->signature != '_' && strchr(row->signature, '('))
                sweep_part(row->signature, part, row);
}

void sweep_programs(const char *name, void (*part)(const void *text)) {
    static const char separator[] = "\n# --- ";
    char title[MAX_DESCRIPTION], *file = sweep_read(sweep_path(name), &(size_t){0});
    for (char *next = strstr(file, separator); next;) {
        char *text = next + 1;
        if ((next = strstr(text, separator)))
            *next = '\0';
        snprintf(title, sizeof title, "%.*s", (int)strcspn(text, "\n"), text);
        sweep_part(title, part, text);
    }
    free(file);
}

void sweep_finish(const char *cases) {
    printf("%llu %s\n", progress->cases, cases);
    ck_assert_msg(failed_parts == 0, "%d parts failed", failed_parts);
    ck_assert(progress->cases > 0 || getenv("TSL_ONLY"));
}

const char *sweep_path(const char *name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", TESTS_FOLDER, name);
    return path;
}

char *sweep_read(const char *path, size_t *length) {
    FILE *file = fopen(path, "rb");
    sweep_require(file && fseek(file, 0, SEEK_END) == 0, "cannot read %s", path);
    *length = (size_t)ftell(file);
    rewind(file);
    char *text = calloc(*length + 1, 1);
    sweep_require(text && fread(text, 1, *length, file) == *length && fclose(file) == 0, "cannot read %s", path);
    return text;
}

Vm *sweep_session(void) {
    Vm *vm = bounded_session(stdlib_topics);
    sweep_require(vm && session_bind(vm, "args", value_tensor(ts_new(ts_strong(TS_STR), TS_SHAPE(0)))), "no session");
    return vm;
}

SessionOutcome sweep_run(Vm *vm, const char *text, bool interactive, Value *result) {
    SessionInput input = {.path = "sweep", .text = text, .length = strlen(text), .interactive = interactive};
    return session_run(vm, &input, result);
}

Value sweep_value(Vm *vm, const char *text) {
    Value result;
    SessionOutcome outcome = sweep_run(vm, text, true, &result);
    if (outcome == SESSION_FAILED)
        session_report(vm);
    sweep_require(outcome == SESSION_DONE, "this did not run: %.200s", text);
    return result;
}

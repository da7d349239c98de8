// Joining a job, agreeing with the other ranks, and leaving it.
#include "stdlib/mpi/job.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "interpreter/library/library.h"
#include "interpreter/vm/vm.h"
#include "stdlib/mpi/launch.h"
#include "tensor/core/pool.h"
#include "tensor/core/system/machine.h"
#include "tensor/core/system/shared_object.h"
#include "tensor/formats/io/sink.h"

// An intent is the text in which a rank says what it is about to do. This is how much of two long ones is shown: from
// their start, and before and after their first difference.
enum { SHOWN_START = 30, SHOWN_BEFORE = 50, SHOWN_AFTER = 50 };

// The job is the process's and not a session's: mpirun makes each process one rank, and MPI starts only once.
static struct {
    JobLaunch launch;
    int rank, size;          // 0 and 1 unless the launch is joinable
    const MpiPlugin *plugin; // NULL until the job is joined
    bool abandoned;
} job = {.launch.size = 1, .size = 1};

void job_prepare(void) {
    job.launch = launch_detect();
    if (job.launch.local_size > 1)
        ts_set_threads(ts_machine_cpu_share(job.launch.local_size, job.launch.bound));
    if (job.launch.joinable) {
        job.rank = job.launch.rank;
        job.size = job.launch.size;
    }
}

int job_rank(void) {
    return job.rank;
}

int job_size(void) {
    return job.size;
}

const MpiPlugin *job_plugin(void) {
    return job.plugin;
}

// The plug-in lies beside a binary that has not been installed.
static const char *find_plugin(void) {
    static char beside[PATH_MAX];
    static const char installed[] = PKGLIBDIR "/" MPI_PLUGIN_FILE;
    if (ts_find_beside_program(MPI_PLUGIN_FILE, beside, sizeof beside))
        return beside;
    if (access(installed, F_OK) == 0)
        return installed;
    ts_error_set(TS_IO,
                 "%s started %d ranks, but " MPI_PLUGIN_FILE " is neither beside tsl nor in " PKGLIBDIR HINT
                 "install Open MPI (Debian: libopenmpi-dev), and configure and build tsl again",
                 job.launch.launcher, job.size);
    return NULL;
}

bool job_check_joinable(void) {
    const JobLaunch *launch = &job.launch;
    if (launch->size == 1 || launch->joinable)
        return true;
    return ts_fail("%s started this process as rank %d of a job (%s=%s), which tsl cannot join" HINT
                   "start it with Open MPI's `mpirun` (Debian: mpirun.openmpi), or with `srun --mpi=pmix`",
                   launch->launcher, launch->rank, launch->variable, getenv(launch->variable));
}

// Where Open MPI does not find the launcher, it makes a job of this process alone, and does not complain.
static bool start_plugin(const MpiPlugin *plugin) {
    int rank, size;
    plugin->start(&rank, &size);
    job.launch.joinable = rank == job.rank && size == job.size;
    if (!job_check_joinable())
        return false;
    job.plugin = plugin;
    return true;
}

bool job_join(void) {
    if (!job_check_joinable())
        return false;
    if (job.plugin || job.size == 1)
        return true;
    SharedObject library = {.file = find_plugin(), .package = "openmpi-bin"};
    if (!library.file)
        return false;
    MpiPluginEntry *entry = (MpiPluginEntry *)ts_shared_function(&library, MPI_PLUGIN_ENTRY);
    if (!entry)
        return false;
    return start_plugin(entry());
}

void gathered_free(Gathered *all) {
    ts_free(all->bytes);
    ts_free(all->bounds);
    *all = (Gathered){0};
}

bool job_gather(const void *own, size_t length, Gathered *all) {
    *all = (Gathered){.bounds = ts_alloc_zeroed(2 * (size_t)job.size + 1, sizeof(int64_t))};
    if (!all->bounds)
        return false;
    int64_t *lengths = all->bounds + job.size + 1;
    job.plugin->all_gather(&(int64_t){(int64_t)length}, lengths, sizeof *lengths);
    for (int rank = 0; rank < job.size; rank++)
        all->bounds[rank + 1] = all->bounds[rank] + lengths[rank];
    all->bytes = ts_alloc((size_t)all->bounds[job.size]);
    if (!all->bytes) {
        gathered_free(all);
        return false;
    }
    job.plugin->all_gather_uneven(own, all->bytes, lengths);
    return true;
}

static void show_intent(Sink *message, const Gathered *intents, int rank, int64_t difference) {
    const char *text = intents->bytes + intents->bounds[rank];
    int64_t length = intents->bounds[rank + 1] - intents->bounds[rank];
    int64_t first = difference - SHOWN_BEFORE;
    int64_t end = ts_min(length, difference + SHOWN_AFTER);
    ts_sink_printf(message, "rank %d ", rank);
    if (first > SHOWN_START)
        ts_sink_printf(message, "%.*s ... ", SHOWN_START, text);
    else
        first = 0;
    ts_sink_printf(message, "%.*s%s", (int)(end - first), text + first, end < length ? " ..." : "");
}

static bool fail_disagreement(const char *intent, size_t length, int other) {
    Gathered intents;
    if (!job_gather(intent, length, &intents))
        return false;
    const int64_t *bounds = intents.bounds;
    int64_t shorter = ts_min(bounds[1], bounds[other + 1] - bounds[other]);
    int64_t same = 0;
    while (same < shorter && intents.bytes[same] == intents.bytes[bounds[other] + same])
        same++;
    Sink message = {0};
    show_intent(&message, &intents, 0, same);
    ts_sink_text(&message, ", but ");
    show_intent(&message, &intents, other, same);
    if (ts_sink_cstring(&message))
        ts_error_set(TS_INVALID, "the ranks disagree: %s", message.data);
    ts_sink_free(&message);
    gathered_free(&intents);
    return false;
}

bool job_agree(Vm *vm, const char *intent, size_t length) {
    if (job.abandoned)
        return ts_fail("an earlier mpi call failed on rank %d, so the job cannot go on", job.rank);
    // What was printed must not be lost if mpirun ends this rank while it waits.
    ts_sink_drain(vm_output(vm));
    if (!job_join())
        return false;
    // Only hashes are sent, unless they differ.
    uint64_t *hashes = ts_alloc_array((size_t)job.size, sizeof *hashes);
    if (!hashes)
        return false;
    job.plugin->all_gather(&(uint64_t){ts_hash_bytes(intent, length)}, hashes, sizeof *hashes);
    int other = 1;
    while (other < job.size && hashes[other] == hashes[0])
        other++;
    ts_free(hashes);
    if (other < job.size)
        return fail_disagreement(intent, length, other);
    return true;
}

void job_abandon(void) {
    job.abandoned = true;
}

bool job_check_piped_program(size_t length) {
    if (job.size > 1 && length == 0)
        return ts_fail("rank %d has no program, because mpirun gives standard input to one rank alone" HINT
                       "name a script, or give the program with -e",
                       job.rank);
    return true;
}

// A rank that has not joined yet must do so if another one might, as that would wait for it for ever.
bool job_leave(Vm *vm, bool interactive) {
    static const char intent[] = "has finished";
    bool programs_differ = interactive || job.launch.programs_differ;
    if (job.size == 1 || !(job.plugin || programs_differ || library_was_used(vm, "mpi")))
        return true;
    if (!job_agree(vm, intent, strlen(intent)))
        return false;
    job.plugin->finish();
    return true;
}

#include "stdlib/mpi/launch.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/core/shape.h"

enum { NOT_GIVEN = -1 };

static int from_environment(const char *name) {
    const char *text = getenv(name);
    if (!text)
        return NOT_GIVEN;
    char *end;
    long number = strtol(text, &end, 10);
    if (end == text || *end || number < 0 || number > INT_MAX)
        return NOT_GIVEN;
    return (int)number;
}

// Gives whether the two variables describe a rank of a job.
static bool read_place(const char *rank_variable, const char *size_variable, JobLaunch *launch) {
    launch->variable = size_variable;
    launch->rank = from_environment(rank_variable);
    launch->size = from_environment(size_variable);
    return launch->rank >= 0 && launch->rank < launch->size;
}

static bool detect_open_mpi(JobLaunch *launch) {
    if (!read_place("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", launch))
        return false;
    launch->launcher = "mpirun";
    launch->local_size = from_environment("OMPI_COMM_WORLD_LOCAL_SIZE");
    launch->bound = from_environment("OMPI_MCA_orte_bound_at_launch") == 1;
    launch->joinable = true;
    launch->programs_differ = from_environment("OMPI_NUM_APP_CTX") > 1;
    return true;
}

// Hydra is the launcher of MPICH and its descendants, such as Intel MPI. With `-pmi-port` it keeps the size to itself.
static bool detect_hydra(JobLaunch *launch) {
    if (!read_place("PMI_RANK", "PMI_SIZE", launch)) {
        launch->variable = "PMI_ID";
        launch->rank = from_environment(launch->variable);
        launch->size = LAUNCH_SIZE_UNKNOWN;
        if (launch->rank == NOT_GIVEN || !getenv("PMI_PORT"))
            return false;
    }
    launch->launcher = "a PMI launcher, such as MPICH's,";
    launch->local_size = from_environment("MPI_LOCALNRANKS");
    launch->bound = from_environment("HYDRA_USER_PROVIDED_BINDING") == 1;
    return true;
}

// The list is of the form "2(x3),1": two tasks on each of three nodes, and one on the fourth.
static int slurm_tasks_on_node(const char *list, long node) {
    while (list && node >= 0) {
        char *rest;
        long tasks = strtol(list, &rest, 10);
        long nodes = 1;
        if (strncmp(rest, "(x", 2) == 0)
            nodes = ts_max(1, strtol(rest + 2, NULL, 10));
        if (node < nodes)
            return (int)ts_clamp(tasks, 0, INT_MAX);
        node -= nodes;
        list = strchr(rest, ',');
        if (list)
            list++;
    }
    return NOT_GIVEN;
}

// The script of `sbatch` and the shell of `salloc` also have SLURM_NTASKS, and are task 0, but each runs only once.
// What `srun` starts belongs to a numbered step; the ids of those two, if they are given, are beyond INT_MAX.
static bool read_slurm_place(JobLaunch *launch) {
    if (read_place("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", launch))
        return true;
    if (!read_place("SLURM_PROCID", "SLURM_NTASKS", launch))
        return false;
    return launch->rank > 0 || from_environment("SLURM_STEP_ID") != NOT_GIVEN;
}

static bool detect_slurm(JobLaunch *launch) {
    if (!read_slurm_place(launch))
        return false;
    const char *binding = getenv("SLURM_CPU_BIND_TYPE");
    launch->launcher = "srun";
    launch->local_size = slurm_tasks_on_node(getenv("SLURM_STEP_TASKS_PER_NODE"), from_environment("SLURM_NODEID"));
    launch->bound = binding && *binding && strcmp(binding, "none") != 0;
    launch->joinable = getenv("PMIX_RANK") != NULL;
    return true;
}

// `srun --mpi=pmi2` sets Hydra's variables beside its own. Hydra itself, under Slurm, sets MPI_LOCALNRANKS too.
static bool detect_slurm_with_pmi(JobLaunch *launch) {
    if (getenv("MPI_LOCALNRANKS") || !detect_slurm(launch))
        return false;
    return launch->size == from_environment("PMI_SIZE");
}

// PMIx tells the size only to those who connect to it.
static bool detect_pmix(JobLaunch *launch) {
    launch->launcher = "a PMIx launcher";
    launch->variable = "PMIX_RANK";
    launch->rank = from_environment(launch->variable);
    launch->size = LAUNCH_SIZE_UNKNOWN;
    return launch->rank != NOT_GIVEN;
}

// Inside a Slurm job, the other launchers have `srun` start one helper on each node, whose variables the ranks inherit.
// So they are asked first.
JobLaunch launch_detect(void) {
    static bool (*const detectors[])(JobLaunch *) = {detect_open_mpi, detect_slurm_with_pmi, detect_hydra, detect_slurm,
                                                     detect_pmix};
    for (size_t i = 0; i < sizeof detectors / sizeof *detectors; i++) {
        JobLaunch launch = {0};
        if (detectors[i](&launch)) {
            launch.local_size = (int)ts_max(1, launch.local_size);
            return launch;
        }
    }
    return (JobLaunch){.size = 1, .local_size = 1};
}

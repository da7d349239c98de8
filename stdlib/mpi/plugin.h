// What the interpreter needs of MPI. It comes from a plug-in, so that tsl itself neither needs MPI nor waits for it.
//
// If one of these fails, MPI ends the job with a message of its own.
#ifndef STDLIB_MPI_PLUGIN_H
#define STDLIB_MPI_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#define MPI_PLUGIN_FILE "tsl-mpi.so"
#define MPI_PLUGIN_ENTRY "tsl_mpi_plugin_2" // The number changes whenever MpiPlugin does.

// Sets out[i] from a[i] and b[i], as an element-wise kernel does. Their order must not matter.
typedef void (*MpiCombine)(void *out, const void *a, const void *b, const void *unused, int64_t count);

typedef struct {
    void (*start)(int *rank, int *size);
    void (*finish)(void);
    void (*all_reduce)(void *data, int64_t count, int element_bytes, MpiCombine combine);
    void (*broadcast)(void *data, int64_t bytes, int root);
    // Every rank's bytes, one after another. For all_gather they are few, and as many on each.
    void (*all_gather)(const void *own, void *all, int bytes);
    void (*all_gather_uneven)(const void *own, void *all, const int64_t *bytes);
} MpiPlugin;

typedef const MpiPlugin *MpiPluginEntry(void);
MpiPluginEntry tsl_mpi_plugin_2;

#endif

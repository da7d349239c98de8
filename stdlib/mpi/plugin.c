// The plug-in, and the only file that knows MPI.
//
// Elements are combined by the interpreter's own kernels, because MPI's have no 16-bit floats and may lose a NaN.
#include "stdlib/mpi/plugin.h"

#include <mpi.h>
#include <string.h>

// MPI counts in ints, so anything longer goes in pieces.
enum { PIECE_BYTES = 1 << 30 };

static int own_rank, rank_count;
static MPI_Op combining;
static MpiCombine current_combine;

static void apply_combine(void *in, void *in_out, int *count, MPI_Datatype *type) {
    (void)type;
    current_combine(in_out, in_out, in, NULL, *count);
}

static void start(int *rank, int *size) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    MPI_Op_create(apply_combine, 1, &combining);
    *rank = own_rank;
    *size = rank_count;
}

static void finish(void) {
    MPI_Op_free(&combining);
    MPI_Finalize();
}

static int piece(int64_t left, int max_count) {
    return left < max_count ? (int)left : max_count;
}

static void all_reduce(void *data, int64_t count, int element_bytes, MpiCombine combine) {
    MPI_Datatype element;
    MPI_Type_contiguous(element_bytes, MPI_BYTE, &element);
    MPI_Type_commit(&element);
    current_combine = combine;
    int max_count = PIECE_BYTES / element_bytes;
    for (int64_t done = 0; done < count; done += max_count)
        MPI_Allreduce(MPI_IN_PLACE, (char *)data + done * element_bytes, piece(count - done, max_count), element,
                      combining, MPI_COMM_WORLD);
    MPI_Type_free(&element);
}

static void broadcast(void *data, int64_t bytes, int root) {
    for (int64_t done = 0; done < bytes; done += PIECE_BYTES)
        MPI_Bcast((char *)data + done, piece(bytes - done, PIECE_BYTES), MPI_BYTE, root, MPI_COMM_WORLD);
}

static void all_gather(const void *own, void *all, int bytes) {
    MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD);
}

// MPI's own call for this cannot place a part beyond 2 GB.
static void all_gather_uneven(const void *own, void *all, const int64_t *bytes) {
    char *part = all;
    for (int rank = 0; rank < rank_count; rank++) {
        if (rank == own_rank && bytes[rank] > 0)
            memcpy(part, own, (size_t)bytes[rank]);
        broadcast(part, bytes[rank], rank);
        part += bytes[rank];
    }
}

const MpiPlugin *tsl_mpi_plugin_2(void) {
    static const MpiPlugin plugin = {start, finish, all_reduce, broadcast, all_gather, all_gather_uneven};
    return &plugin;
}

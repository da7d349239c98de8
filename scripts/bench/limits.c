// Measures what one core can do at most. One copy runs on each core at the same time.
//   limits                 prints the seconds that an f32 operation takes; a multiply-add is two
//   limits READ WRITTEN    prints the seconds that it takes to read and to write that many bytes
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#if defined __AVX512F__
enum { VECTOR_BYTES = 64 };
#elif defined __AVX__
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

typedef float FloatLanes __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t WordLanes __attribute__((vector_size(VECTOR_BYTES)));

// So many independent sums hide the latency of a multiply-add.
enum { CHAINS = 12, ROUNDS = 200000, CHAIN_OPERATIONS = 2 * ROUNDS * (int)(VECTOR_BYTES / sizeof(float)) };

// Reads and writes take turns in pieces of about this size, as they do in a kernel.
enum { PIECE_BYTES = 1024, STREAMS = 4 };

enum { MAX_TRIALS = 200 };
static const double trial_seconds = 0.04;

typedef struct {
    const WordLanes *from;
    WordLanes *to;
    size_t read, written; // in vectors
} Traffic;

typedef void Trial(const Traffic *traffic);

// Keeps the compiler from dropping the work.
static volatile double sink;

static void multiply_and_add(const Traffic *traffic) {
    (void)traffic;
    FloatLanes factor = (FloatLanes){0} + (float)sink;
    FloatLanes sums[CHAINS];
    for (int i = 0; i < CHAINS; i++)
        sums[i] = factor + (float)i;
    for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * factor + 1;
    }
    for (int i = 1; i < CHAINS; i++)
        sums[0] += sums[i];
    sink = sums[0][0] < 0;
}

// One stream alone does not keep the memory busy, so each is a part of the whole.
static void move_in_turns(const Traffic *traffic) {
    size_t pieces = (traffic->read + traffic->written) * VECTOR_BYTES / PIECE_BYTES + 1;
    size_t stream_length = traffic->read / STREAMS;
    size_t read_step = stream_length / pieces + 1;
    size_t write_step = traffic->written / pieces + 1;
    WordLanes seen = {0};
    for (size_t read = 0, written = 0; read < stream_length || written < traffic->written;) {
        for (size_t end = read + read_step; read < end && read < stream_length; read++) {
            const WordLanes *from = traffic->from + read;
            seen ^= (from[0] ^ from[stream_length]) ^ (from[2 * stream_length] ^ from[3 * stream_length]);
        }
        for (size_t end = written + write_step; written < end && written < traffic->written; written++)
            traffic->to[written] = seen;
    }
    sink = seen[0] == 1;
}

// The C library may write without first reading what it overwrites.
static void move_by_the_library(const Traffic *traffic) {
    size_t copied = traffic->read < traffic->written ? traffic->read : traffic->written;
    memcpy(traffic->to, traffic->from, copied * VECTOR_BYTES);
    memset(traffic->to + copied, 1, (traffic->written - copied) * VECTOR_BYTES);
    move_in_turns(&(Traffic){.from = traffic->from + copied, .read = traffic->read - copied});
}

static double seconds_now(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int compare_seconds(const void *a, const void *b) {
    double difference = *(const double *)a - *(const double *)b;
    return (difference > 0) - (difference < 0);
}

static double median_seconds(Trial *trial, const Traffic *traffic) {
    double times[MAX_TRIALS];
    size_t count = 0;
    for (double spent = 0; count < 5 || (count < MAX_TRIALS && spent < trial_seconds); count++) {
        double start = seconds_now();
        trial(traffic);
        times[count] = seconds_now() - start;
        spent += times[count];
    }
    qsort(times, count, sizeof *times, compare_seconds);
    return times[count / 2];
}

static WordLanes *touched_vectors(size_t count) {
    enum { HUGE_PAGE = 2 << 20 };
    size_t bytes = (count * VECTOR_BYTES / HUGE_PAGE + 1) * HUGE_PAGE;
    WordLanes *vectors = aligned_alloc(HUGE_PAGE, bytes);
    if (!vectors) {
        perror("limits");
        exit(EXIT_FAILURE);
    }
    madvise(vectors, bytes, MADV_HUGEPAGE);
    return memset(vectors, 2, bytes);
}

static double traffic_seconds(size_t read_bytes, size_t written_bytes) {
    Traffic traffic = {.read = read_bytes / VECTOR_BYTES, .written = written_bytes / VECTOR_BYTES};
    WordLanes *from = touched_vectors(traffic.read);
    traffic.from = from;
    traffic.to = touched_vectors(traffic.written);
    double in_turns = median_seconds(move_in_turns, &traffic);
    double by_the_library = median_seconds(move_by_the_library, &traffic);
    free(from);
    free(traffic.to);
    return in_turns < by_the_library ? in_turns : by_the_library;
}

int main(int argc, char **argv) {
    if (argc == 3)
        printf("%g\n", traffic_seconds(strtoull(argv[1], NULL, 10), strtoull(argv[2], NULL, 10)));
    else
        printf("%g\n", median_seconds(multiply_and_add, NULL) / CHAINS / CHAIN_OPERATIONS);
    return EXIT_SUCCESS;
}

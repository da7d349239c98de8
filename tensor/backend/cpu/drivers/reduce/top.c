// A kernel makes a short list of the elements that may come first, and only those are sorted. A long row is cut into
// pieces that stay in the cache, and the winners of the pieces are sorted once more.
#include "tensor/backend/cpu/drivers/reduce/top.h"

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/chunks.h"
#include "tensor/backend/cpu/drivers/reduce/positions.h"
#include "tensor/backend/cpu/drivers/rows.h"
#include "tensor/backend/cpu/kernels/order.h"

enum {
    MIN_LENGTH = 32, // a shorter row is quicker to sort whole
    MIN_PIECE = 1 << 14,
    PIECE_RATIO = 32, // of a piece's length to the places wanted, at least
    MAX_WANTED = 1 << 16,
};

typedef struct {
    SortRequest request;
    const char *x;
    int64_t wanted;
    int64_t pieces, piece_length; // of a row; the last one takes what is over
    int64_t count, per_task, tasks;
    int64_t *winners; // `wanted` for each piece
    int64_t *scratch, longest;
} TopJob;

bool ts_top_is_few(const SortRequest *request, int64_t wanted) {
    if (!ts_key_is_whole(request->dtype))
        return wanted == 1;
    return request->length >= MIN_LENGTH && wanted <= ts_min(request->length / TS_SHORTLIST_RATIO, MAX_WANTED);
}

// The position of the first least, or greatest, of elements that have to be compared.
static int64_t find_first(const SortRequest *request, const char *x, int64_t length) {
    int64_t best = 0;
    for (int64_t i = 1; i < length; i++) {
        int order = ts_order_compare(request->dtype, x, i, x, best);
        if (order != 0 && (order > 0) == request->descending)
            best = i;
    }
    return best;
}

static void find_in_piece(const TopJob *job, int64_t piece, int64_t *positions, int64_t *keys) {
    SortRequest request = job->request;
    int64_t column = piece % job->pieces;
    int64_t first = column * job->piece_length;
    const char *x = job->x + (piece / job->pieces * request.length + first) * ts_dtype_size(request.dtype);
    request.length = column == job->pieces - 1 ? request.length - first : job->piece_length;
    request.shared = false;
    if (ts_key_is_whole(request.dtype)) {
        const KeyKernels *kernels = ts_key_kernels(request.dtype);
        kernels->encode(keys, request.dtype, x, request.length, request.descending);
        int64_t listed = kernels->shortlist(positions, keys, request.length, job->wanted);
        if (!ts_keep_going() || !ts_sort_listed(positions, keys, listed, x, &request))
            return;
    } else {
        positions[0] = find_first(&request, x, request.length);
    }
    for (int64_t i = 0; i < job->wanted; i++)
        job->winners[piece * job->wanted + i] = first + positions[i];
}

static void top_task(void *context, int64_t index, int worker) {
    const TopJob *job = context;
    int64_t *scratch = job->scratch + ts_scratch_area(job->tasks, index, worker) * 2 * (size_t)job->longest;
    int64_t end = ts_min((index + 1) * job->per_task, job->count);
    for (int64_t piece = index * job->per_task; piece < end; piece++)
        find_in_piece(job, piece, scratch, scratch + job->longest);
}

static bool find_winners(TopJob *job) {
    job->per_task = ts_rows_per_task(job->piece_length);
    job->tasks = ts_pieces(job->count, job->per_task);
    job->longest = job->piece_length + job->request.length % job->pieces;
    job->scratch = ts_alloc_array(2 * (size_t)job->longest, (size_t)ts_scratch_areas(job->tasks) * sizeof(int64_t));
    bool ok = job->scratch && ts_parallel(job->tasks, top_task, job);
    ts_free(job->scratch);
    return ok;
}

bool ts_find_top(int64_t *out, int64_t wanted, const void *x, int64_t rows, const SortRequest *request) {
    assert(ts_top_is_few(request, wanted));
    TopJob job = {.request = *request, .x = x, .wanted = wanted, .winners = out};
    job.pieces = ts_max(1, request->length / ts_max(MIN_PIECE, PIECE_RATIO * wanted));
    job.piece_length = request->length / job.pieces;
    job.count = rows * job.pieces;
    if (job.pieces == 1)
        return find_winners(&job);
    // After the winners comes the scratch memory for sorting those of one row.
    int64_t finalists = job.pieces * wanted;
    job.winners = ts_alloc_array((size_t)((rows + 1) * finalists), sizeof(int64_t));
    bool ok = job.winners && find_winners(&job);
    job.request.shared = true;
    for (int64_t row = 0; ok && row < rows; row++) {
        int64_t *positions = job.winners + row * finalists;
        const char *elements = job.x + row * request->length * ts_dtype_size(request->dtype);
        ok = ts_sort_listed(positions, job.winners + rows * finalists, finalists, elements, &job.request);
        memcpy(out + row * wanted, positions, (size_t)wanted * sizeof *out);
    }
    ts_free(job.winners);
    return ok;
}

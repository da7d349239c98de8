// Sorting rows, for their elements or for their positions. Short rows are taken many at a time.
#include <stdalign.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/chunks.h"
#include "tensor/backend/cpu/drivers/reduce/positions.h"
#include "tensor/backend/cpu/drivers/reduce/top.h"
#include "tensor/backend/cpu/kernels/order.h"
#include "tensor/backend/primitives/reduce.h"

enum {
    BATCH_ELEMENTS = 1 << 12,
    MIN_SHARED_LENGTH = 1 << 15,
    ROWS_PER_THREAD = 4, // with fewer, the threads share each long row
};

typedef struct SortJob {
    SortRequest request;
    const Tensor *x;
    Tensor *out;
    const int64_t *ranks; // as they were given; NULL for the leading places
    int64_t width;        // of a row of the result
    int64_t rows, rows_per_batch, batches;
    char *scratch;
    int64_t scratch_bytes; // for each thread
    bool (*sort_batch)(const struct SortJob *job, int64_t first_row, int64_t rows, char *scratch);
} SortJob;

// ---- Elements

// A pass between elements and their keys.
typedef struct {
    const SortRequest *request;
    char *elements, *keys;
    atomic_bool is_lossy;
} CodingPass;

static void encode_chunk(void *context, int64_t first, int64_t end) {
    CodingPass *pass = context;
    DType dtype = pass->request->dtype;
    const KeyKernels *kernels = ts_key_kernels(dtype);
    const char *elements = pass->elements + first * ts_dtype_size(dtype);
    if (kernels->encode(pass->keys + first * kernels->bytes, dtype, elements, end - first, pass->request->descending))
        pass->is_lossy = true;
}

static void decode_chunk(void *context, int64_t first, int64_t end) {
    const CodingPass *pass = context;
    DType dtype = pass->request->dtype;
    const KeyKernels *kernels = ts_key_kernels(dtype);
    char *elements = pass->elements + first * ts_dtype_size(dtype);
    kernels->decode(elements, dtype, pass->keys + first * kernels->bytes, end - first, pass->request->descending);
}

// Zeros are equal whatever their signs, and so are NaNs whatever their bits. A stable sort keeps each kind in its
// order, which their keys cannot tell. So they are copied from the input once their places are known.
static const double ambiguous_values[] = {0, NAN};

// Copies the first `count` elements of a row whose magnitudes, as bits, are from `least` to `greatest`, or as many as
// there are. Each element is written whether or not it stays, which spares a branch that cannot be predicted.
static inline __attribute__((always_inline)) void collect_of(size_t bytes, char *out, int64_t count, const char *row,
                                                             int64_t length, uint64_t least, uint64_t greatest) {
    uint64_t magnitude_bits = UINT64_MAX >> (65 - 8 * bytes);
    int64_t found = 0;
    FOR_EACH_POLLED (i, length) {
        uint64_t bits = 0;
        memcpy(&bits, row + (size_t)i * bytes, bytes);
        memcpy(out + (size_t)found * bytes, &bits, bytes);
        found += (bits & magnitude_bits) - least <= greatest - least;
        if (found == count)
            return;
    }
}

// Collects the zeros or the NaNs, as `value` is one or the other.
static void collect(const SortRequest *request, char *out, int64_t count, const char *row, const char *value) {
    uint64_t least = 0;
    uint64_t greatest = 0;
    if (isnan(ts_load_f64(request->dtype, value))) {
        alignas(double) char infinity[sizeof least] = {0};
        ts_store_f64(request->dtype, infinity, INFINITY);
        memcpy(&least, infinity, sizeof least);
        least++;
        greatest = INT64_MAX;
    }
    switch (ts_dtype_size(request->dtype)) {
    case 2: collect_of(2, out, count, row, request->length, least, greatest); break;
    case 4: collect_of(4, out, count, row, request->length, least, greatest); break;
    default: collect_of(8, out, count, row, request->length, least, greatest); break;
    }
}

// How many elements of a sorted row come before `value` or, with `or_equal`, do not come after it.
static int64_t place_of(const SortRequest *request, const char *sorted, const char *value, bool or_equal) {
    int64_t low = 0;
    for (int64_t high = request->length; low < high;) {
        int64_t middle = low + (high - low) / 2;
        int order = ts_order_compare(request->dtype, sorted, middle, value, 0);
        if (order == 0 ? or_equal : (order > 0) == request->descending)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void restore_sorted(const SortRequest *request, char *sorted, const char *row, const char *value) {
    int64_t first = place_of(request, sorted, value, false);
    int64_t count = place_of(request, sorted, value, true) - first;
    if (count > 0)
        collect(request, sorted + first * ts_dtype_size(request->dtype), count, row, value);
}

// The row's keys are needed no longer, and make room for the equal elements.
static void restore_picked(const SortJob *job, char *picked, char *keys, const char *row, const char *value) {
    const SortRequest *request = &job->request;
    int64_t bytes = ts_dtype_size(request->dtype);
    int64_t before = -1;
    for (int64_t i = 0; i < job->width && !ts_interrupt_requested(); i++) {
        if (ts_order_compare(request->dtype, picked, i, value, 0) != 0)
            continue;
        if (before < 0) {
            uint64_t flip = -(uint64_t)request->descending;
            uint64_t key = ts_order_key(request->dtype, value, 0) ^ flip;
            before = 0;
            FOR_EACH_POLLED (j, request->length)
                before += (ts_order_key(request->dtype, row, j) ^ flip) < key;
            collect(request, keys, request->length, row, value);
        }
        memcpy(picked + i * bytes, keys + (job->ranks[i] - before) * bytes, (size_t)bytes);
    }
}

static void restore_ambiguous(const SortJob *job, char *out, char *keys, const char *x, int64_t rows) {
    const SortRequest *request = &job->request;
    int64_t bytes = ts_dtype_size(request->dtype);
    for (size_t kind = 0; kind < sizeof ambiguous_values / sizeof ambiguous_values[0]; kind++) {
        alignas(double) char value[sizeof(double)];
        ts_store_f64(request->dtype, value, ambiguous_values[kind]);
        for (int64_t i = 0; i < rows; i++) {
            const char *row = x + i * request->length * bytes;
            if (job->ranks)
                restore_picked(job, out + i * job->width * bytes, keys, row, value);
            else
                restore_sorted(request, out + i * job->width * bytes, row, value);
        }
    }
}

// Copies the wanted places of some sorted rows of keys or positions.
static void pick(const SortJob *job, void *out, const void *sorted, int64_t rows, int bytes) {
    for (int64_t row = 0; row < rows; row++) {
        FOR_EACH_POLLED (i, job->width) {
            int64_t place = row * job->request.length + (job->ranks ? job->ranks[i] : i);
            if (bytes == sizeof(int32_t))
                ((int32_t *)out)[row * job->width + i] = ((const int32_t *)sorted)[place];
            else
                ((int64_t *)out)[row * job->width + i] = ((const int64_t *)sorted)[place];
        }
    }
}

// The keys lie in the result, if that is like them, and otherwise in the scratch memory. Those picked come after them.
static bool sort_elements(const SortJob *job, int64_t first_row, int64_t rows, char *scratch) {
    const SortRequest *request = &job->request;
    const KeyKernels *kernels = ts_key_kernels(request->dtype);
    int64_t bytes = ts_dtype_size(request->dtype);
    char *x = job->x->data + first_row * request->length * bytes;
    char *out = job->out->data + first_row * job->width * bytes;
    char *keys = job->scratch_bytes > 0 ? scratch : out;
    CodingPass pass = {.request = request, .elements = x, .keys = keys};
    if (!ts_each_chunk(rows * request->length, TS_CHUNK, encode_chunk, &pass) ||
        !ts_sort_keys(kernels, keys, rows, request))
        return false;
    if (job->ranks) {
        pass.keys += rows * request->length * kernels->bytes;
        pick(job, pass.keys, keys, rows, kernels->bytes);
    }
    pass.elements = out;
    if (!ts_each_chunk(rows * job->width, TS_CHUNK, decode_chunk, &pass))
        return false;
    if (pass.is_lossy)
        restore_ambiguous(job, out, keys, x, rows);
    return ts_keep_going();
}

// ---- Positions

// The scratch memory has a row for ties and then, unless the result can hold it, the whole order.
static bool sort_positions(const SortJob *job, int64_t first_row, int64_t rows, char *scratch) {
    int64_t length = job->request.length;
    const char *x = job->x->data + first_row * length * ts_dtype_size(job->x->dtype);
    int64_t *out = ts_i64_elements(job->out) + first_row * job->width;
    int64_t *ties = (int64_t *)(void *)scratch;
    if (!job->ranks && job->width == length)
        return ts_sort_positions(out, ties, x, rows, &job->request);
    if (!ts_sort_positions(ties + length, ties, x, rows, &job->request))
        return false;
    pick(job, out, ties + length, rows, sizeof *out);
    return ts_keep_going();
}

// ---- Both

static SortJob describe_job(const Call *call, Tensor *out) {
    const SortAttrs *attrs = call->attrs;
    const Tensor *x = call->in[0];
    assert(x->contiguous);
    SortJob job = {.request = {.dtype = x->dtype, .length = ts_dim(x, -1), .descending = attrs->descending},
                   .x = x,
                   .out = out,
                   .width = ts_dim(out, -1)};
    if (call->count > 1)
        job.ranks = ts_i64_elements(call->in[1]);
    job.rows = out->size / job.width;
    job.rows_per_batch = ts_min(job.rows, ts_pieces(BATCH_ELEMENTS, ts_max(job.request.length, job.width)));
    job.batches = ts_pieces(job.rows, job.rows_per_batch);
    job.request.shared = job.request.length >= MIN_SHARED_LENGTH && job.rows < ROWS_PER_THREAD * ts_threads();
    return job;
}

// The job's ranks in rising order, each with so many neighbours on both sides, for ts_free.
static int64_t *list_ranks(SortJob *job, int neighbours) {
    int64_t each = 2 * neighbours + 1;
    int64_t count = job->width * each;
    int64_t *ranks = ts_alloc_array((size_t)count, sizeof *ranks);
    if (!ranks)
        return NULL;
    FOR_EACH_POLLED (i, count)
        ranks[i] = ts_clamp(job->ranks[i / each] + i % each - neighbours, 0, job->request.length - 1);
    if (!ts_keep_going() || !ts_sort_keys(&ts_kernels->sort->wide, ranks, 1, &(SortRequest){.length = count})) {
        ts_free(ranks);
        return NULL;
    }
    job->request.ranks = ranks;
    job->request.rank_count = count;
    return ranks;
}

static void batch_task(void *context, int64_t index, int worker) {
    const SortJob *job = context;
    int64_t first_row = index * job->rows_per_batch;
    char *scratch = job->scratch + ts_scratch_area(job->batches, index, worker) * (size_t)job->scratch_bytes;
    job->sort_batch(job, first_row, ts_min(job->rows_per_batch, job->rows - first_row), scratch);
}

static bool run_batches(SortJob *job, int neighbours) {
    int64_t *ranks = NULL;
    if (job->ranks) {
        ranks = list_ranks(job, neighbours);
        if (!ranks)
            return false;
    }
    job->scratch_bytes = ts_whole_lines(job->scratch_bytes);
    int areas = job->request.shared ? 1 : ts_scratch_areas(job->batches);
    job->scratch = ts_alloc_array((size_t)areas, (size_t)job->scratch_bytes);
    bool ok = job->scratch != NULL;
    for (int64_t row = 0; ok && job->request.shared && row < job->rows; row++)
        ok = job->sort_batch(job, row, 1, job->scratch);
    if (ok && !job->request.shared)
        ok = ts_parallel(job->batches, batch_task, job);
    ts_free(job->scratch);
    ts_free(ranks);
    return ok;
}

bool ts_cpu_sort(const Call *call, Tensor *out) {
    SortJob job = describe_job(call, out);
    int64_t key_bytes = ts_key_kernels(out->dtype)->bytes;
    assert(ts_is_real(out->dtype) && (job.ranks || job.width == job.request.length));
    job.sort_batch = sort_elements;
    if (job.ranks)
        job.scratch_bytes = job.rows_per_batch * (job.request.length + job.width) * key_bytes;
    else if (key_bytes != ts_dtype_size(out->dtype))
        job.scratch_bytes = job.rows_per_batch * job.request.length * key_bytes;
    return run_batches(&job, 0);
}

bool ts_cpu_argsort(const Call *call, Tensor *out) {
    SortJob job = describe_job(call, out);
    if (!job.ranks && ts_top_is_few(&job.request, job.width))
        return ts_find_top(ts_i64_elements(out), job.width, job.x->data, job.rows, &job.request);
    int64_t scratch_rows = 1;
    if (job.ranks || job.width < job.request.length)
        scratch_rows += job.rows_per_batch;
    job.sort_batch = sort_positions;
    job.scratch_bytes = scratch_rows * job.request.length * (int64_t)sizeof(int64_t);
    return run_batches(&job, 1);
}
